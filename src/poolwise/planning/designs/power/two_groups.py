"""Power for two groups with the same pools: the chance that the interval for their difference is right of 0.

Let X and Y be the positive pools in the groups of lower and of higher prevalence. For each x, the groups are told
apart from some critical count c(x) on, so

    power = sum over x of P(X = x) P(Y >= c(x))
"""

from typing import ClassVar

import numpy as np

from poolwise.inference.compare.pairs import pair_blocks
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints, runs, sums
from poolwise.numerics.binomial import at_least
from poolwise.numerics.roots import first_true
from poolwise.planning.designs.power.curve import PowerCurve
from poolwise.planning.outcomes import one_size
from poolwise.planning.ranking import Table

# Rarer outcomes of the lower group cannot show in a printed power.
_NEGLIGIBLE = 1e-8
# Designs with more pairs of outcomes than this are too large for Wald limits to turn back.
_MOST_PAIRS = 200_000
# The teeth of two groups mostly cancel, so only a few counts of pools around a crossing are looked at.
_TEETH_BEFORE, _TEETH_AFTER = 3, 5


class TwoGroupPower(PowerCurve):
    groups: ClassVar[int] = 2

    def _told_apart(self, higher: Ints | Floats, lower: Floats, pools: Ints, size: Ints) -> Flags:
        """For each pair of surveys with these positives, the verdict of `compare`."""
        positives = np.concatenate([higher, lower])
        counts = Counts.of(np.tile(size, 2)[:, None], np.tile(pools, 2)[:, None], positives[:, None], self.assay)
        first = np.arange(len(lower))
        apart = np.zeros(len(lower), dtype=bool)
        for block, pairs in pair_blocks(self.method.fitted(counts), counts, first, first + len(lower)):
            apart[block] = pairs.clearly_greater(self.z)
        return apart

    def _critical(self, lower: Floats, pools: Ints, size: Ints) -> Ints:
        """c(x), for each count x in the lower group."""

        def told_apart(higher: Ints, rows: Ints) -> Flags:
            return self._told_apart(higher, lower[rows], pools[rows], size[rows])

        # The difference between two values of arcsin(sqrt(share)) has a variance of about 1 / (2 pools).
        angle = np.arcsin(np.sqrt(lower / pools)) + self.z / np.sqrt(2 * pools)
        guess = pools * np.sin(np.minimum(angle, np.pi / 2)) ** 2 + 1
        return first_true(told_apart, lower.astype(np.int64) + 1, pools, guess.astype(np.int64))

    def power(self, pools: Ints, size: Ints) -> Floats:
        low_prevalence, high_prevalence = sorted((self.prevalence, self.other))
        lower = one_size(low_prevalence, pools, size, self.assay, for_mse=False)
        likely = lower.probability > _NEGLIGIBLE
        case, x, chance_of_x = lower.case[likely], lower.counts.positives[likely], lower.probability[likely]

        if self.method.interval == "wald":
            # Its limits widen again near saturation, so there is no critical count and every pair is listed.
            higher = one_size(high_prevalence, pools, size, self.assay, for_mse=False)
            partners = np.bincount(higher.case, minlength=len(pools))
            if partners[case].sum() < _MOST_PAIRS:
                row, place = runs(partners[case])
                pair_case = case[row]
                partner = np.searchsorted(higher.case, pair_case) + place
                apart = self._told_apart(higher.counts.positives[partner], x[row], pools[pair_case], size[pair_case])
                return sums(pair_case, chance_of_x[row] * higher.probability[partner] * apart, len(pools))

        critical = self._critical(x, pools[case], size[case])
        tail = at_least(critical, pools[case], self.assay.positive_chance(high_prevalence, size[case]))
        return sums(case, chance_of_x * tail, len(pools))

    def decision_rule(self, pools: Ints, size: Ints) -> Table:
        """No one count decides."""
        return {}

    def rough_pools(self, size: Ints, goal: float) -> Floats:
        first, second = self.chance(size), self.other_chance(size)
        midway = (first + second) / 2
        return self._z_test_pools(size, 2 * midway * (1 - midway), first * (1 - first) + second * (1 - second), goal)

    def pools_needed(self, sizes: Ints, goal: float) -> tuple[Ints, Ints]:
        return self._needed_near_crossings(sizes, goal, before=_TEETH_BEFORE, after=_TEETH_AFTER)
