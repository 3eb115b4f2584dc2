"""Expectations over a standard normal Z, as sums over nodes: E[f(Z)] = sum of weight * f(node).

The trapezoid rule serves any smooth f. For one with no singularity within d of the real line, its error with a
step h is about exp(-2 pi d / h), and for a Gaussian peak of SD s it is about 2 exp(-2 pi^2 s^2 / h^2).
Gauss-Hermite nodes need fewer points, but only once they are moved to where f has its peak.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats

# Beyond this many SDs lies a mass of 1e-17.
_REACH = 8.5
_FURTHEST_SHIFT = 13.0
# For the normal density alone the error is then 6e-18.
_LONGEST_STEP = 0.7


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
