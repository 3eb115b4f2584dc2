"""What every kind of power shares: a saw-toothed curve in the number of pools, and a large-sample guess at it.

The guess is that of a z-test on the share of positive pools, whose chances under the null and the alternative
are a gap apart, with the SDs s0 and s1 for one pool:

    pools = ((z s0 + z_power s1) / gap)^2
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags, Floats, Ints, run_starts
from poolwise.numerics.normal import limit_z, normal_quantile
from poolwise.numerics.roots import first_true
from poolwise.planning.ranking import Table
from poolwise.progress import track

USUAL_POWER = 0.8
MOST_POOLS = 10**6
# Chances closer than this differ only by rounding.
LEAST_GAP = 1e-12
# Past this many pools, the crossing that is found stands for the first and the last.
_MOST_POOLS_FOR_TEETH = 1000
# The guess is rescaled once, by this factor at most. The floor keeps the divisor positive where power is near 0.
_MOST_RESCALING, _LEAST_SHIFT = 2, 0.1


@dataclass(frozen=True)
class PowerCurve(ABC):
    """`other` is the threshold, or the second group's prevalence."""

    method: Method
    assay: Assay
    prevalence: float
    other: float

    groups: ClassVar[int] = 1
    most_pools: ClassVar[int] = MOST_POOLS

    @abstractmethod
    def power(self, pools: Ints, size: Ints) -> Floats:
        """For each design of so many pools (in each group) of that size."""

    @abstractmethod
    def rough_pools(self, size: Ints, goal: float) -> Floats:
        """The large-sample guess at the pools that reach the goal."""

    @abstractmethod
    def pools_needed(self, sizes: Ints, goal: float) -> tuple[Ints, Ints]:
        """The first count that reaches the goal, and the one from which it stays; over the limit if none does."""

    @abstractmethod
    def decision_rule(self, pools: Ints, size: Ints) -> Table:
        """The least or the most positive pools, or both, that give the right verdict."""

    @property
    def z(self) -> float:
        return limit_z(self.method.level, self.method.bound)

    def chance(self, size: Any) -> Floats:
        """Of a positive pool, at the true prevalence."""
        return self.assay.at_mean.positive_chance(self.prevalence, size)

    def other_chance(self, size: Any) -> Floats:
        return self.assay.at_mean.positive_chance(self.other, size)

    def _z_test_pools(self, size: Ints, null_variance: Floats, variance: Floats, goal: float) -> Floats:
        spread = np.maximum(self.z * np.sqrt(null_variance) + normal_quantile(goal) * np.sqrt(variance), 0)
        gap = np.abs(self.chance(size) - self.other_chance(size))
        pools = np.maximum(spread / np.maximum(gap, LEAST_GAP), 1) ** 2
        return np.where(gap > LEAST_GAP, pools, np.inf)

    def _needed_near_crossings(self, sizes: Ints, goal: float, before: int, after: int) -> tuple[Ints, Ints]:
        """`pools_needed`, judged from so many counts before and after one at which the power crosses the goal."""
        found = [self._near_a_crossing(size, goal, before, after) for size in track(sizes.tolist(), "Trying sizes")]
        first, stable = np.hstack(found)
        return first, stable

    def _near_a_crossing(self, size: int, goal: float, before: int, after: int) -> tuple[Ints, Ints]:
        from scipy.special import ndtri

        known: dict[int, float] = {}

        def power(pools: Ints) -> Floats:
            fresh = sorted(set(pools.tolist()) - known.keys())
            if fresh:
                known.update(zip(fresh, self.power(np.array(fresh), np.full(len(fresh), size)), strict=True))
            return np.array([known[count] for count in pools.tolist()])

        # z + z_power grows as the square root of the pools.
        guess = np.ceil(np.minimum(self.rough_pools(np.array([size]), goal), self.most_pools)).astype(np.int64)
        factor = ((self.z + ndtri(goal)) / np.maximum(self.z + ndtri(power(guess)), _LEAST_SHIFT)) ** 2
        guess = np.ceil(guess * factor.clip(1 / _MOST_RESCALING, _MOST_RESCALING)).astype(np.int64)

        crossings = first_true(lambda pools, _: power(pools) >= goal, np.array([1]), np.array([self.most_pools]), guess)
        crossing = int(crossings[0])
        if crossing > _MOST_POOLS_FOR_TEETH:
            return crossings, crossings
        pools = np.arange(max(crossing - before, 1), crossing + after + 1)
        return first_and_stable(np.zeros_like(pools), pools, power(pools) >= goal)


def first_and_stable(curve: Ints, pools: Ints, reached: Flags) -> tuple[Ints, Ints]:
    """The first count of pools that reaches the goal, and the one after the last that does not.

    The curves lie end to end, each with its counts in order. Where none reaches it, both are one past the last.
    """
    starts = run_starts(curve)
    stable = np.maximum.reduceat(np.where(reached, pools[starts][curve], pools + 1), starts)
    return np.minimum.reduceat(np.where(reached, pools, stable[curve]), starts), stable
