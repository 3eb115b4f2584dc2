"""Power against a threshold: the chance that the interval lies wholly on the true side of it.

The limits of nearly every method rise with the count of positives, Y ~ Binomial(m, pi). The verdict then turns at a
critical count c, and power is one tail:

    P(Y < c) for a prevalence below the threshold        P(Y >= c) for one above

For one-sided bounds and a perfect test, it is the power of binGroup2's `gtPower`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.roots import first_true
from poolwise.planning.designs.power.curve import LEAST_GAP, MOST_POOLS, PowerCurve, first_and_stable
from poolwise.planning.outcomes import Outcomes, one_size
from poolwise.planning.ranking import Table

_OUT_OF_REACH = MOST_POOLS + 1, MOST_POOLS + 1
# No verdict is likely before a survey expects this many negative pools.
_LEAST_NEGATIVES = 3
# The large-sample guess is probed at these multiples and their reciprocals: from 0.2% off to 65 times.
_PROBES = 1 + 2.0 ** np.arange(-9, 6.1, 0.5)
# The critical count is found at about this many numbers of pools before any gap between them is halved.
_FIRST_KNOTS = 256
# Verdicts turn back only near no positives or near saturation. A survey never gets there if it expects to be this
# many standard errors away.
_FAR_FROM_THE_ENDS = 12
# A tail and a full sum that differ by less than this give the same power, as it is printed.
_AGREEMENT = 1e-4
# The counts of pools, on each side of a crossing, at which a listed power is looked at for teeth.
_TEETH_REACH = 30


class ThresholdPower(PowerCurve):
    """Power as one binomial tail. `ListedPower` checks that, and takes over where it does not hold."""

    @property
    def _below(self) -> bool:
        return self.prevalence < self.other

    def _is_right(self, counts: Counts) -> Flags:
        """Whether each survey's verdict is the true one."""
        limits = replace(self.method, estimator=None).fitted(counts).apply(counts)
        return limits["upper"] < self.other if self._below else limits["lower"] > self.other

    def _critical(self, pools: Ints, size: Ints, between: tuple[Ints, Ints] | None = None) -> Ints:
        """The least count whose verdict is not `below` (or, for a prevalence above the threshold, is `above`)."""

        def turned(positives: Ints, rows: Ints) -> Flags:
            right = self._is_right(Counts.of(size[rows, None], pools[rows, None], positives[:, None], self.assay))
            return ~right if self._below else right

        null = self.other_chance(size)
        z = -self.z if self._below else self.z
        guess = pools * null + z * np.sqrt(pools * null * (1 - null)) + 0.5
        low, high = between or (np.zeros_like(pools), pools)
        return first_true(turned, low, high, guess.astype(np.int64))

    def _tail(self, critical: Ints, pools: Ints, size: Any) -> Floats:
        def given(known: Assay) -> Floats:
            chance = known.positive_chance(self.prevalence, size)
            return at_most(critical - 1, pools, chance) if self._below else at_least(critical, pools, chance)

        return self.assay.averaged(given)

    def power(self, pools: Ints, size: Ints) -> Floats:
        return self._tail(self._critical(pools, size), pools, size)

    def decision_rule(self, pools: Ints, size: Ints) -> Table:
        critical = self._critical(pools, size)
        return {"most_positives": critical - 1} if self._below else {"least_positives": critical}

    def rough_pools(self, size: Ints, goal: float) -> Floats:
        true, null = self.chance(size), self.other_chance(size)
        negative = np.maximum(1 - np.minimum(true, null), LEAST_GAP)
        by_z_test = self._z_test_pools(size, null * (1 - null), true * (1 - true), goal)
        return np.maximum(by_z_test, _LEAST_NEGATIVES / negative)

    def _every_critical(self, pools: Ints, size: int) -> Ints:
        """For consecutive numbers of pools. Where the critical count is the same at two, it is so between them."""
        stride = max(len(pools) // _FIRST_KNOTS, 1)
        knots = np.union1d(np.arange(0, len(pools), stride), [len(pools) - 1])
        critical = np.zeros(len(pools), dtype=np.int64)
        critical[knots] = self._critical(pools[knots], np.full(len(knots), size))
        while True:
            unsettled = np.flatnonzero((np.diff(knots) > 1) & (np.diff(critical[knots]) != 0))
            if not len(unsettled):
                break
            left, right = knots[unsettled], knots[unsettled + 1]
            middle = (left + right) // 2
            least, most = np.sort([critical[left], critical[right]], axis=0)
            # A search that finds nothing gives one more than its upper end, so `most` itself need not be tried.
            between = least, np.minimum(most - 1, pools[middle])
            critical[middle] = self._critical(pools[middle], np.full(len(middle), size), between)
            knots = np.sort(np.append(knots, middle))
        knot_before = knots[np.searchsorted(knots, np.arange(len(pools)), "right") - 1]
        return critical[knot_before]

    def pools_needed(self, size: int, goal: float) -> tuple[int, int]:
        rough = min(self.rough_pools(np.array([size]), goal)[0], MOST_POOLS)
        probes = np.ceil(rough * np.append(_PROBES, 1 / _PROBES))
        probes = np.unique(probes.clip(1, 2 * MOST_POOLS).astype(np.int64))
        # One positive more or less bounds the teeth of the saw. Only the stretch in which those bounds straddle
        # the goal needs a full look.
        critical = self._critical(probes, np.full(len(probes), size))
        floor, ceiling = np.sort([self._tail(critical + step, probes, size) for step in (-1, 1)], axis=0)
        if ceiling[-1] < goal:
            return _OUT_OF_REACH
        first_hopeful = int(np.argmax(ceiling >= goal))
        last_unsure = np.flatnonzero(floor < goal).max(initial=-1)
        low = probes[first_hopeful - 1] if first_hopeful else 1
        high = probes[min(last_unsure + 1, len(probes) - 1)]

        pools = np.arange(low, high + 1)
        reached = self._tail(self._every_critical(pools, size), pools, size) >= goal
        return first_and_stable(pools, reached) if reached[-1] else _OUT_OF_REACH


class ListedPower(ThresholdPower):
    """Power summed over every likely outcome, for verdicts that turn more than once.

    Wald limits do: they widen without end as the share of positives nears the test's sensitivity.
    """

    def _outcomes(self, pools: Ints, size: Ints) -> Outcomes:
        return one_size(self.prevalence, pools, size, self.assay, for_mse=False)

    def power(self, pools: Ints, size: Ints) -> Floats:
        outcomes = self._outcomes(pools, size)
        return outcomes.mean(self._is_right(outcomes.counts))

    def confirms(self, plan: Table) -> bool:
        """Whether a plan made by critical counts has the power that it says, at its first and its stable count."""
        pools, size = plan["pools"], plan["size"]
        chance = self.chance(size)
        to_nearer_end = np.minimum(
            chance - (1 - self.assay.specificity), self.assay.positive_chance(1.0, size) - chance
        )
        doubtful = to_nearer_end < _FAR_FROM_THE_ENDS * np.sqrt(chance * (1 - chance) / pools)
        if not doubtful.any():
            return True
        pools = np.append(pools[doubtful], plan.get("stable_pools", pools)[doubtful])
        size = np.tile(size[doubtful], 2)
        as_a_tail = ThresholdPower(self.method, self.assay, self.prevalence, self.other).power(pools, size)
        return bool(np.abs(self.power(pools, size) - as_a_tail).max() < _AGREEMENT)

    def decision_rule(self, pools: Ints, size: Ints) -> Table:
        outcomes = self._outcomes(pools, size)
        right = self._is_right(outcomes.counts)
        case, positives = outcomes.case[right], outcomes.counts.positives[right].astype(np.int64)
        least, most = pools + 1, np.full(len(pools), -1)
        np.minimum.at(least, case, positives)
        np.maximum.at(most, case, positives)
        return {"least_positives": least, "most_positives": most}

    def pools_needed(self, size: int, goal: float) -> tuple[int, int]:
        return self._needed_near_a_crossing(size, goal, before=_TEETH_REACH, after=_TEETH_REACH)
