"""Expectations over a standard normal Z, as sums over nodes: E[f(Z)] = sum of weight * f(node).

The trapezoid rule serves any smooth f. For one with no singularity within d of the real line, its error with a
step h is about exp(-2 pi d / h), and for a Gaussian peak of SD s it is about 2 exp(-2 pi^2 s^2 / h^2).
Gauss-Hermite nodes need fewer points, but only once they are moved to where f has its peak.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import NEGLIGIBLE_LOG, Flags, Floats
from poolwise.numerics.grids import STENCIL, Grid

# Beyond this many SDs lies a mass of 1e-17.
_REACH = 8.5
_FURTHEST_SHIFT = 13.0
# For the normal density alone the error is then 6e-18.
_LONGEST_STEP = 0.7
# A grid resolves a Gaussian of at least this many steps to 2e-7.
_RESOLVED = 0.9
_NORMAL_MOMENTS = np.array([1.0, 0, 1, 0, 3, 0, 15, 0, 105])


class Rule(NamedTuple):
    nodes: Floats
    weights: Floats


def trapezoid_rule(step: float, shift: float = 0.0) -> Rule:
    """Evenly spaced nodes. `shift` takes them further up, for an f that grows like exp(shift * z)."""
    step = min(step, _LONGEST_STEP)
    nodes = step * np.arange(-np.ceil(_REACH / step), np.ceil((_REACH + min(shift, _FURTHEST_SHIFT)) / step) + 1)
    density = np.exp(-nodes * nodes / 2)
    return Rule(nodes, density / density.sum())


@cache
def hermite_rule(count: int) -> Rule:
    """Gauss-Hermite nodes, exact for a polynomial of degree below 2 * count."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return Rule(nodes, weights / weights.sum())


def adapted(rule: Rule, mode: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """A rule moved to each peak, as (nodes, peaks) tables of nodes and log weights.

    With z = mode + scale * x, E[f(Z)] = E[f(z) * scale * phi(z) / phi(x)] over a standard normal x.
    """
    x = rule.nodes[:, None]
    z = mode + scale * x
    return z, np.log(rule.weights)[:, None] + np.log(scale) + (x * x - z * z) / 2


class Smoother:
    """Matrices that take a function on a grid to E[f(target + sd * Z)] at each target.

    That is the trapezoid rule on the grid's own points. A Gaussian too narrow for it is applied to the polynomial
    through the nearest points instead, whose expectation follows from the normal moments.
    """

    def __init__(self, grid: Grid, targets: Floats) -> None:
        self._grid = grid
        self._exponent = -0.5 * (grid.points - targets[:, None]) ** 2
        count = len(grid.points)
        nearest = np.interp(targets, grid.points, np.arange(count)).round().astype(int)
        self._step = grid.step[nearest]
        self._stencil = (nearest - STENCIL // 2).clip(0, count - STENCIL)[:, None] + np.arange(STENCIL)
        offsets = (grid.points[self._stencil] - targets[:, None]) / self._step[:, None]
        vandermonde = offsets[:, None, :] ** np.arange(STENCIL)[:, None]
        self._weights_from_moments = np.linalg.inv(vandermonde)

    def is_narrow(self, sd: float) -> Flags:
        """The targets at which the grid cannot resolve that Gaussian."""
        return sd < _RESOLVED * self._step

    def matrix(self, sd: float) -> Floats:
        matrix = np.zeros(self._exponent.shape)
        is_narrow = self.is_narrow(sd)
        if not is_narrow.all():
            weights = np.exp(np.maximum(self._exponent[~is_narrow] / (sd * sd), NEGLIGIBLE_LOG)) * self._grid.step
            matrix[~is_narrow] = weights / weights.sum(axis=1, keepdims=True)
        narrow = is_narrow.nonzero()[0]
        moments = _NORMAL_MOMENTS * (sd / self._step[narrow, None]) ** np.arange(STENCIL)
        weights = np.einsum("tij,tj->ti", self._weights_from_moments[narrow], moments)
        matrix[narrow[:, None], self._stencil[narrow]] = weights
        return matrix
