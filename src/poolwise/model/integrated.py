"""Each stratum's likelihood with an uncertain accuracy integrated out:

    L(p) = the integral of L(p, Se, Sp) over the distributions of Se and Sp

It is found with its slope at knots of u, and is a cubic between them. Gauss's rule is raised in order until its result
settles, and knots are added until the cubics foretell the values between. All strata share the knots and the nodes, so
the work is one product of matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.model.accuracy import Doubt, Nodes
from poolwise.model.assay import LARGEST_EXPOSURE, needs_known_accuracy
from poolwise.model.counts import Counts
from poolwise.model.scale import U_ONE
from poolwise.numerics.arrays import Flags, Floats, Ints, Rows, relative_exp
from poolwise.numerics.derivatives import Derivatives
from poolwise.numerics.interpolation import hermite_cubic

MOST_POOLS = 100_000
ORDERS = (4, 6, 9, 14, 21, 32, 48, 72, 108, 162, 243, 364, 546, 820, 1230)
# The error allowed in the log likelihood at its peak. Where it has fallen by d, exp(d / _LENIENCE) times that is.
_TOLERANCE, _LENIENCE = 1.5e-3, 2.5
# Halving an interval leaves its cubics this share of their error.
_SHARE_ONCE_HALVED = 1 / 16
_FIRST_STEP, _MOST_HALVINGS = 0.3, 10
# A knot that stays this far below the peak, even with twice its last change, is not worked out again.
_HOPELESS = 60.0
# The knots start where infection adds this share to the positives that the likelihood can tell from none.
_UNSEEN = 1e-2
# A slope below this is rounding, which would pass for peaks where every pool is infected.
_LEVEL = 1e-10
_ELEMENTS_AT_ONCE = 2**17
# A protocol's coefficients are found again at each node. At the usual order they may take this many numbers.
_USUAL_ORDER, _MOST_PROTOCOL_WORK = 21, 4 * 10**10

Integrand = Callable[[Ints, Floats, Nodes], tuple[Floats, Floats]]
"""The log likelihood of some strata and its slope in u, with the axes (stratum, u, node)."""


def _too_rough(error: Floats, height: Floats, top: Floats, tolerance: float = _TOLERANCE) -> Flags:
    """An error may hide as much height again."""
    return error * np.exp(np.minimum(height + error - top, 0) / _LENIENCE) > tolerance


def has_settled(log_likelihood: Floats, before: Floats, tolerance: float = _TOLERANCE) -> bool:
    """Whether one order's values confirm those of the one before."""
    error = np.abs(log_likelihood - before)
    return not _too_rough(error, log_likelihood, log_likelihood.max(), tolerance).any()


@dataclass(frozen=True)
class Integrated:
    """A factor of a kernel. `values` and `slopes` have a row for each table, and stratum i uses table `which[i]`.

    Below the knots it is a whole power of t, times exp(c t).
    """

    knots: Floats
    values: Floats
    slopes: Floats
    which: Ints

    @property
    def cost(self) -> int:
        return 4

    def take(self, rows: Rows) -> "Integrated":
        return replace(self, which=self.which[rows])

    def value(self, t: Floats) -> Floats:
        return self.derivatives(t).value

    def derivatives(self, t: Floats) -> Derivatives:
        u, knots = np.log(t), self.knots
        inside = u.clip(knots[0], knots[-1])
        piece = np.searchsorted(knots[1:-1], inside)
        left, width = self.which * len(knots) + piece, knots[piece + 1] - knots[piece]
        ends = np.stack([left, left + 1])
        found = hermite_cubic(self.values.take(ends), self.slopes.take(ends), width, (inside - knots[piece]) / width)
        # On a level stretch the cubic's slope is only rounding, but the sign of the knot's is right.
        first = np.where(np.abs(found.first) < _LEVEL, self.slopes.take(left), found.first)
        if (inside == u).all():
            return found._replace(first=first)
        below, power = np.minimum(u - knots[0], 0), np.rint(self.slopes[self.which, 0])
        rest = self.slopes[self.which, 0] - power
        value, in_tail = found.value + power * below + rest * np.expm1(below), rest * np.exp(below)
        second = np.where(below < 0, in_tail, np.where(u < knots[-1], found.second, 0))
        return Derivatives(value, np.where(below < 0, power + in_tail, first), second)


def _without_overshoot(knots: Floats, values: Floats, slopes: Floats) -> Floats:
    """A cubic is monotone if neither slope is over three times its rise (Fritsch and Carlson, 1980).

    Else it would raise a false peak where the likelihood levels off. Beside a true turn, the slopes stay as they are.
    """
    is_monotone = slopes[:, :-1] * slopes[:, 1:] >= 0
    steepest = np.where(is_monotone, np.maximum(3 * np.abs(np.diff(values)) / np.diff(knots), _LEVEL / 2), np.inf)
    beyond = np.full((len(values), 1), np.inf)
    bound = np.minimum(np.hstack([beyond, steepest]), np.hstack([steepest, beyond]))
    return slopes.clip(-bound, bound)


def _log_of_mean(logs: Floats, slopes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of exp(logs) along the last axis, and its slope."""
    terms, log_scale = relative_exp(logs, axis=-1)
    mass = terms @ weights
    return log_scale + np.log(mass), (terms * slopes) @ weights / mass


class _Quadrature:
    """`cost` is the numbers that the integrand works through for each u and node, besides one for each stratum."""

    def __init__(self, integrand: Integrand, doubt: Doubt, strata: int, cost: int) -> None:
        self._integrand, self._doubt, self._cost = integrand, doubt, cost
        self.top, self._rung = np.full((strata, 1), -np.inf), np.zeros(strata, dtype=np.intp)

    def _of_order(self, rows: Ints, u: Floats, order: int) -> Floats:
        """Values and slopes, as (2, rows, u)."""
        nodes = self._doubt.nodes(order)
        nodes_at_once = max(_ELEMENTS_AT_ONCE // (len(rows) + self._cost), ORDERS[1] ** 2)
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
            settled = ~is_first & ~_too_rough(error, better[0], top).any(axis=1)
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


def check_pools(pools: Floats) -> None:
    if pools.max() > MOST_POOLS:
        raise InputError(
            f"With an uncertain accuracy a stratum may have {MOST_POOLS:,} pools, and one has {pools.max():,.0f}.",
            "sensitivity",
            "Divide it into strata, or try the ends of the accuracy's range as numbers.",
        )


def integrate(integrand: Integrand, doubt: Doubt, strata: int, least_hazard: float, cost: int) -> Integrated:
    """`least_hazard` is about the least that any stratum could tell from 0."""
    quadrature, lowest = _Quadrature(integrand, doubt, strata, cost), np.log(_UNSEEN * least_hazard)
    knots = np.linspace(lowest, U_ONE, 2 * int((U_ONE - lowest) / (2 * _FIRST_STEP)) + 3)
    found, middles = quadrature.at(knots), np.arange(1, len(knots), 2)
    for _ in range(_MOST_HALVINGS):
        # Each newest knot is held against the cubic through its two neighbours.
        values, slopes = found[:, :, [middles - 1, middles + 1]].swapaxes(1, 2)
        width, (value, slope) = knots[middles + 1] - knots[middles - 1], found[:, :, middles]
        foretold = hermite_cubic(values, slopes, width, 0.5)
        error = np.abs(value - foretold.value) + np.abs(slope - foretold.first) * width / 4
        height = np.maximum(values.max(axis=0), value)
        rough = middles[_too_rough(error * _SHARE_ONCE_HALVED, height, quadrature.top).any(axis=0)]
        if not len(rough):
            break
        before = np.column_stack([rough, rough + 1]).ravel()
        new = (knots[before - 1] + knots[before]) / 2
        knots, found = np.insert(knots, before, new), np.insert(found, before, quadrature.at(new), axis=2)
        middles = before + np.arange(len(before))
    return Integrated(knots, found[0], _without_overshoot(knots, *found), np.arange(strata))


@dataclass(frozen=True)
class IndependentPools:
    """The integrand for strata of counts. Pools of one size and assay are a kind, whose chances all strata share."""

    counts: Counts

    @cached_property
    def _kinds(self) -> tuple[Counts, Floats]:
        """A cell for each kind, and each stratum's positives and then its negatives of each."""
        counts = self.counts
        if counts.strata == 1:
            return counts, np.stack([counts.positives, counts.pools - counts.positives])[:, None]
        kind, first = counts.kinds(np.zeros(counts.strata, dtype=np.intp), 1)
        results = np.zeros((2, counts.strata, len(first)))
        np.add.at(results[0], (counts.stratum, kind), counts.positives)
        np.add.at(results[1], (counts.stratum, kind), counts.pools - counts.positives)
        return counts.merged(np.zeros(counts.strata, dtype=np.intp), 1), results

    @property
    def cost(self) -> int:
        return 2 * len(self._kinds[0].size)

    def __call__(self, rows: Ints, u: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        kinds, results = self._kinds
        used = np.flatnonzero(results[:, rows].any(axis=(0, 1)))
        positives, negatives = results[:, rows[:, None], used]
        assay, size = kinds.assay.indexed((used, None, None)), kinds.size[used, None, None]
        exposure = np.minimum(assay.saturating_size(size) * np.exp(u)[:, None], LARGEST_EXPOSURE)
        exposure = exposure * size / assay.saturating_size(size)
        response = assay.at(nodes.sensitivity, nodes.specificity).response(size, exposure)
        slope, shape = response.slope * exposure, (len(rows), len(u), len(nodes.weights))

        def total(of_positive: Floats, of_negative: Floats) -> Floats:
            summed = positives @ of_positive.reshape(len(used), -1) + negatives @ of_negative.reshape(len(used), -1)
            return summed.reshape(shape)

        logs = total(np.log(response.positive), np.log(response.negative))
        return logs, total(slope / response.positive, -slope / response.negative)


def integrand_of(counts: Counts) -> Integrand:
    if not counts.polynomials:
        return IndependentPools(counts)
    assert counts.doubt
    if counts.polynomials.coefficients.work * len(counts.doubt.nodes(_USUAL_ORDER).weights) > _MOST_PROTOCOL_WORK:
        raise needs_known_accuracy("The likelihood of so many large arrays or retested pools")
    return counts.polynomials.at_nodes


def with_accuracy_integrated(counts: Counts) -> Integrated:
    assert counts.doubt
    check_pools(counts.total_pools)
    # One infected individual shows, and so does a rise in pools' chances by a share of the false alarms'.
    false_alarm = (1 - counts.specificity)[counts.specificity < 1].min(initial=1)
    least_hazard = min(
        1 / counts.individuals.max(), false_alarm / counts.total(counts.positives * counts.size).max(initial=1)
    )
    integrand = integrand_of(counts)
    cost = integrand.cost if isinstance(integrand, IndependentPools) else 1
    return integrate(integrand, counts.doubt, counts.strata, least_hazard, cost)
