"""Power against a threshold, averaged over an uncertain accuracy that the analysis also allows for.

More pools do not shrink that doubt, so the power has a ceiling. The z-test that guesses at the pools adds the variance
that the accuracy gives a pool's chance to that of the share of positives.
"""

from typing import Any, ClassVar

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.numerics.normal import normal_quantile
from poolwise.numerics.roots import first_true
from poolwise.planning.designs.power.threshold import ThresholdPower
from poolwise.planning.large_sample import MOST_POOLS_WITH_DOUBT, variance_from_accuracy

# The counts of pools, on each side of a crossing, at which the power is looked at for teeth.
_TEETH_REACH = 30


class UncertainPower(ThresholdPower):
    most_pools: ClassVar[int] = MOST_POOLS_WITH_DOUBT

    def rough_deviate(self, pools: Any, size: Ints) -> Floats:
        """Of the power."""
        null, true = (
            np.sqrt(chance * (1 - chance) / pools + variance_from_accuracy(prevalence, size, self.assay))
            for chance, prevalence in ((self.other_chance(size), self.other), (self.chance(size), self.prevalence))
        )
        return (np.abs(self.chance(size) - self.other_chance(size)) - self.z * null) / true

    def rough_pools(self, size: Ints, goal: float) -> Floats:
        def reaches(pools: Ints, rows: Ints) -> Flags:
            return self.rough_deviate(pools, size[rows]) >= normal_quantile(goal)

        ones = np.ones_like(size)
        return np.maximum(first_true(reaches, ones, self.most_pools * ones, ones), super().rough_pools(size, goal))

    def pools_needed(self, sizes: Ints, goal: float) -> tuple[Ints, Ints]:
        return self._needed_near_crossings(sizes, goal, before=_TEETH_REACH, after=_TEETH_REACH)
