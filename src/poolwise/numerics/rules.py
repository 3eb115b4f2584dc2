"""Gauss rules for the mean of a polynomial in a chance."""

import math

import numpy as np

from poolwise.numerics.arrays import Floats

# A product of d chances is within 1e-12 of a polynomial of degree 8 sqrt(d), which half as many nodes integrate.
_NODES_BY_ROOT_OF_DEGREE = 4
# Values that spread less than this are one value.
_LEAST_SPREAD = 1e-14


def gauss_order(degree: int) -> int:
    """The nodes needed for the chance of an event that rests on so many trials: n are exact to degree 2 n - 1."""
    return min(degree // 2 + 1, math.ceil(_NODES_BY_ROOT_OF_DEGREE * math.sqrt(degree)))


def condensed(weights: Floats, values: Floats, order: int) -> tuple[Floats, Floats]:
    """The Gauss rule of a distribution on many values: at most `order` weights and nodes, with the same moments.

    Stieltjes's recurrence gives the distribution's orthonormal polynomials, at the values:

        b[k] P[k + 1](x) = (x - a[k]) P[k](x) - b[k - 1] P[k - 1](x)

    The nodes are the eigenvalues of the tridiagonal matrix of a and b, and the weights are the squares of its
    eigenvectors' first entries.
    """
    if len(values) <= order:
        return weights, values
    diagonal: list[float] = []
    beside = [0.0]
    previous, current = np.zeros_like(values), np.sqrt(weights)
    while len(diagonal) < order:
        following = values * current - beside[-1] * previous
        diagonal.append(float(following @ current))
        following -= diagonal[-1] * current
        beside.append(math.sqrt(following @ following))
        if beside[-1] < _LEAST_SPREAD:
            break
        previous, current = current, following / beside[-1]
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside[1:-1], k=-1))
    return vectors[0] ** 2, nodes.clip(values.min(), values.max())
