"""Each stratum's likelihood with an uncertain accuracy integrated out:

    L(p) = the integral of L(p, Se, Sp) over the distributions of Se and Sp

It is found with its slope at knots of u, which all strata share, and is a cubic between them. Knots are added until
the cubics foretell the values between.
"""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError
from poolwise.model.accuracy import Doubt
from poolwise.model.accuracy_quadrature import Integrand, Quadrature, too_rough
from poolwise.model.counts import Counts
from poolwise.model.integrands import IndependentPools, integrand_of
from poolwise.model.scale import U_ONE
from poolwise.numerics.arrays import Floats, Ints, Rows
from poolwise.numerics.derivatives import Derivatives
from poolwise.numerics.interpolation import hermite_cubic

MOST_POOLS = 100_000
# Halving an interval leaves its cubics this share of their error.
_SHARE_ONCE_HALVED = 1 / 16
_FIRST_STEP, _MOST_HALVINGS = 0.3, 10
# The knots start where infection adds this share to the positives that the likelihood can tell from none.
_UNSEEN = 1e-2
# A slope below this is rounding, which would pass for peaks where every pool is infected.
_LEVEL = 1e-10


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


def check_pools(pools: Floats) -> None:
    if pools.max() > MOST_POOLS:
        raise InputError(
            f"With an uncertain accuracy a stratum may have {MOST_POOLS:,} pools, and one has {pools.max():,.0f}.",
            "sensitivity",
            "Divide it into strata, or try the ends of the accuracy's range as numbers.",
        )


def integrate(integrand: Integrand, doubt: Doubt, strata: int, least_hazard: float, cost: int) -> Integrated:
    """`least_hazard` is about the least that any stratum could tell from 0."""
    quadrature, lowest = Quadrature(integrand, doubt, strata, cost), np.log(_UNSEEN * least_hazard)
    knots = np.linspace(lowest, U_ONE, 2 * int((U_ONE - lowest) / (2 * _FIRST_STEP)) + 3)
    found, middles = quadrature.at(knots), np.arange(1, len(knots), 2)
    for _ in range(_MOST_HALVINGS):
        # Each newest knot is held against the cubic through its two neighbours.
        values, slopes = found[:, :, [middles - 1, middles + 1]].swapaxes(1, 2)
        width, (value, slope) = knots[middles + 1] - knots[middles - 1], found[:, :, middles]
        foretold = hermite_cubic(values, slopes, width, 0.5)
        error = np.abs(value - foretold.value) + np.abs(slope - foretold.first) * width / 4
        height = np.maximum(values.max(axis=0), value)
        rough = middles[too_rough(error * _SHARE_ONCE_HALVED, height, quadrature.top).any(axis=0)]
        if not len(rough):
            break
        before = np.column_stack([rough, rough + 1]).ravel()
        new = (knots[before - 1] + knots[before]) / 2
        knots, found = np.insert(knots, before, new), np.insert(found, before, quadrature.at(new), axis=2)
        middles = before + np.arange(len(before))
    return Integrated(knots, found[0], _without_overshoot(knots, *found), np.arange(strata))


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
