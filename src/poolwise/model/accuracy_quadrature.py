"""The mean of a likelihood over an uncertain accuracy, by Gauss's rule, raised in order until its result settles."""

from collections.abc import Callable

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.model.accuracy import Doubt, Nodes
from poolwise.numerics.arrays import Flags, Floats, Ints, relative_exp

ORDERS = (4, 6, 9, 14, 21, 32, 48, 72, 108, 162, 243, 364, 546, 820, 1230)
# The error allowed in the log likelihood at its peak. Where it has fallen by d, exp(d / _LENIENCE) times that is.
_TOLERANCE, _LENIENCE = 1.5e-3, 2.5
# A point that stays this far below the peak, even with twice its last change, is not worked out again.
_HOPELESS = 60.0
_ELEMENTS_AT_ONCE = 2**17
# Nodes, counted once for each point. With few strata, the upper limit keeps the working arrays in cache.
_NODES_AT_ONCE = (36, 10_000)

Integrand = Callable[[Ints, Floats, Nodes], tuple[Floats, Floats]]
"""The log likelihood of some strata and its slope in u, with the axes (stratum, u, node)."""


def too_rough(error: Floats, height: Floats, top: Floats, tolerance: float = _TOLERANCE) -> Flags:
    """An error may hide as much height again."""
    return error * np.exp(np.minimum(height + error - top, 0) / _LENIENCE) > tolerance


def has_settled(log_likelihood: Floats, before: Floats, tolerance: float = _TOLERANCE) -> bool:
    """Whether one order's values confirm those of the one before."""
    error = np.abs(log_likelihood - before)
    return not too_rough(error, log_likelihood, log_likelihood.max(), tolerance).any()


def _log_of_mean(logs: Floats, slopes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of exp(logs) along the last axis, and its slope."""
    terms, log_scale = relative_exp(logs, axis=-1)
    mass = terms @ weights
    return log_scale + np.log(mass), (terms * slopes) @ weights / mass


class Quadrature:
    """`cost` is the numbers that the integrand works through for each u and node, besides one for each stratum."""

    def __init__(self, integrand: Integrand, doubt: Doubt, strata: int, cost: int) -> None:
        self._integrand, self._doubt, self._cost = integrand, doubt, cost
        self.top, self._rung = np.full((strata, 1), -np.inf), np.zeros(strata, dtype=np.intp)

    def _of_order(self, rows: Ints, u: Floats, order: int) -> Floats:
        """Values and slopes, as (2, rows, u)."""
        nodes = self._doubt.nodes(order)
        nodes_at_once = int(np.clip(_ELEMENTS_AT_ONCE // (len(rows) + self._cost), *_NODES_AT_ONCE))
        points_at_once = max(nodes_at_once // len(nodes.weights), 1)
        found = np.empty((2, len(rows), len(u)))
        for first_point in range(0, len(u), points_at_once):
            points = slice(first_point, first_point + points_at_once)
            starts = range(0, len(nodes.weights), nodes_at_once)
            parts = [self._summed(rows, u[points], nodes.take(slice(at, at + nodes_at_once))) for at in starts]
            if len(parts) > 1:
                logs, slopes = np.stack(parts, axis=-1)
                parts = [_log_of_mean(logs, slopes, np.ones(len(parts)))]
            found[:, :, points] = parts[0]
        return found

    def _summed(self, rows: Ints, u: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        return _log_of_mean(*self._integrand(rows, u, nodes), nodes.weights)

    def at(self, u: Floats) -> Floats:
        """Each stratum's values and slopes. Its rule starts from the order at which it last settled."""
        found, unsettled = np.zeros((2, len(self.top), len(u))), np.ones(len(self.top), dtype=bool)
        first_rung, matters = self._rung.copy(), np.ones(found.shape[1:], dtype=bool)
        for rung in range(first_rung.min(), len(ORDERS)):
            if not len(rows := np.flatnonzero(unsettled & (first_rung <= rung))):
                continue
            points = np.flatnonzero(matters[rows].any(axis=0))
            better, cells = self._of_order(rows, u[points], ORDERS[rung]), (rows[:, None], points)
            error = np.abs(better[0] - found[0][cells])
            found[0][cells], found[1][cells] = better
            top = np.maximum(self.top[rows], better[0].max(axis=1, keepdims=True))
            is_first = first_rung[rows] == rung
            matters[cells] = is_first[:, None] | (better[0] + 2 * error > top - _HOPELESS)
            settled = ~is_first & ~too_rough(error, better[0], top).any(axis=1)
            done = rows[settled]
            unsettled[done], self.top[done], self._rung[done] = False, top[settled], rung - 1
            if not unsettled.any():
                return found
        raise too_sharp()


def too_sharp() -> InputError:
    return InputError(
        "The pools are so many, or so far from what the validation allows, that the accuracy cannot be integrated.",
        "sensitivity",
        f"Check {mention('sensitivity')} and {mention('specificity')}. Then try the ends of their ranges as numbers.",
    )
