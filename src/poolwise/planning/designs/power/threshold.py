"""Power against a threshold: the chance that the interval lies wholly on the true side of it.

The limits of nearly every method rise with the count of positives, Y ~ Binomial(m, pi). The verdict then turns at a
critical count c, and power is one tail:

    P(Y < c) for a prevalence below the threshold        P(Y >= c) for one above

For one-sided bounds and a perfect test, it is the power of binGroup2's `gtPower`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.inference.strata.guarded import FEW_POOLS, SMALL_POOL
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints, run_starts
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.roots import first_true
from poolwise.planning.designs.power.curve import LEAST_GAP, MOST_POOLS, PowerCurve, first_and_stable
from poolwise.planning.outcomes import Outcomes, one_size
from poolwise.planning.ranking import Table

# No verdict is likely before a survey expects this many negative pools.
_LEAST_NEGATIVES = 3
# The search starts from these multiples of the large-sample guess. The 0 stands for one pool.
_LADDER = np.array([0, 0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 4, 16, 64])
_NEGATIVES_NEAR_COARSE = FEW_POOLS * np.linspace(0.4, 2.4, 241)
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

    def _between(self, ends: Ints) -> Ints:
        """The least and the most that a critical count can be in each gap, given the counts at its two ends.

        Blaker's limits can move the wrong way as a pool is added, which takes the count one further.
        """
        slack = int(self.method.interval == "blaker")
        return np.stack([ends.min(axis=0) - slack, ends.max(axis=0) + slack])

    def _may_cross(self, critical: Ints, pools: Ints, size: Ints, goal: float) -> Flags:
        """Whether the power could cross the goal inside each gap, whose two ends are the rows of the tables.

        In a gap, the critical count lies between those at its ends. A tail moves one way with that count and the other
        way with the pools, so two corners bound it. The same holds if negative pools are counted, which near
        saturation gives the closer bounds.
        """
        by_positives = self._between(critical)[::-1]
        by_negatives = pools - self._between(pools - critical)[::-1]
        left, right = np.stack(
            [self._tail(corners, pools, size) >= goal for corners in (by_positives, by_negatives)], 1
        )
        return (left != right).all(axis=0)

    def _ladders(self, sizes: Ints, goal: float) -> tuple[Ints, Ints]:
        """The numbers of pools to start from, in order, and which of the sizes each is for.

        The critical count can fall back where the guarded interval stops taking a sample as coarse, so the rungs
        crowd there.
        """
        rough, negative = np.minimum(self.rough_pools(sizes, goal), MOST_POOLS), 1 - self.other_chance(sizes)
        near_coarse = np.outer((sizes < SMALL_POOL) / np.maximum(negative, LEAST_GAP), _NEGATIVES_NEAR_COARSE)
        ladders = np.hstack([np.outer(rough, _LADDER), np.minimum(near_coarse, _LADDER[-1] * rough[:, None])])
        ladders = np.sort(np.ceil(ladders).clip(1, 2 * MOST_POOLS).astype(np.int64))
        row, rung = np.diff(ladders, prepend=0).nonzero()
        return row, ladders[row, rung]

    def pools_needed(self, sizes: Ints, goal: float) -> tuple[Ints, Ints]:
        """The gaps in a ladder of numbers of pools are halved, until none could hide the first or the last crossing."""
        row, pools = self._ladders(sizes, goal)
        last = np.maximum.reduceat(pools, run_starts(row))
        critical = self._critical(pools, sizes[row])
        while True:
            first, stable = first_and_stable(row, pools, self._tail(critical, pools, sizes[row]) >= goal)
            is_outer = (pools < first[row]) | (pools + 1 >= stable[row])
            left = np.flatnonzero((np.diff(row) == 0) & (np.diff(pools) > 1) & is_outer[:-1])
            ends = np.stack([left, left + 1])
            ends = ends[:, self._may_cross(critical[ends], pools[ends], sizes[row[left]], goal)]
            if not ends.size:
                return first, np.where(stable > last, MOST_POOLS + 1, stable)
            right, middle, (least, most) = ends[1], pools[ends].sum(axis=0) // 2, self._between(critical[ends])
            # A search that finds nothing gives one more than its upper end, so `most` itself need not be tried.
            found = self._critical(middle, sizes[row[right]], (least.clip(0), np.minimum(most - 1, middle)))
            row, pools = np.insert(row, right, row[right]), np.insert(pools, right, middle)
            critical = np.insert(critical, right, found)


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

    def pools_needed(self, sizes: Ints, goal: float) -> tuple[Ints, Ints]:
        return self._needed_near_crossings(sizes, goal, before=_TEETH_REACH, after=_TEETH_REACH)
