"""The chance of finding an infection. Only an infected pool that tests positive counts as a find.

For m pools of k from a large population,

    confidence = 1 - (1 - Se (1 - (1 - p)^k))^m

A false alarm is any positive pool where there is no infection, which has the chance 1 - Sp^m. With Sp = 1, the
confidence is one less the type II error of PoolPoweR's `detection_errors`; that also counts false positives as finds.
Dilution lowers the chance of a find as `model.assay` says, and both chances are averaged over an uncertain accuracy.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import MAX_POOLS, InputError, mention
from poolwise.model.accuracy import Doubt
from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import TINY, Flags, Floats, Ints
from poolwise.numerics.binomial import binomial_table
from poolwise.numerics.roots import first_true
from poolwise.planning.costs import ROUNDING_SLACK, Costs
from poolwise.planning.ranking import OPTIONS_SHOWN, Table, best_options, rows_of
from poolwise.planning.search import close_in

USUAL_CONFIDENCE = 0.95
# The number of working tests is summed over this many SDs, at this many counts at most. The summand is smooth.
_SDS, _MOST_COUNTS = 12.0, 300
_SIZES_AT_ONCE_IF_FINITE = 200
# A confidence that equals the goal, as 95 of 100 individuals do, must not miss it by a rounding error.
_CONFIDENCE_SLACK = 1e-13


def log_miss_chance(prevalence: Any, size: Any, assay: Assay) -> Floats:
    """The log of the chance that one pool is no find, taken from whichever chance is the more precise."""
    found, missed = replace(assay, specificity=1.0).chances(size, hazard(prevalence))
    return np.where(found < 0.5, np.log1p(-np.minimum(found, 0.5)), np.log(np.maximum(missed, TINY)))


def false_alarm_chance(pools: Any, assay: Assay) -> Floats:
    # Subtracting from 0, unlike negating, gives a perfect test 0 and not -0.
    return assay.averaged(lambda known: 0.0 - np.expm1(pools * np.log(known.specificity)))


def _any_infected(sampled: Floats, population: int, infected: int) -> Floats:
    """The hypergeometric chance that n drawn from N include any of the D infected:

    1 - C(N - n, D) / C(N, D) = 1 - B(N - D + 1, D) / B(N - n - D + 1, D)
    """
    from scipy.special import betaln

    left = population - sampled
    log_none = betaln(population - infected + 1.0, infected) - betaln(np.maximum(left - infected + 1, 1), infected)
    return np.where(left >= infected, -np.expm1(log_none), 1.0)


@dataclass(frozen=True)
class Detection:
    """A finite `population` is sampled without replacement, and holds at least one infected individual."""

    prevalence: float
    assay: Assay
    population: int | None = None

    @property
    def infected(self) -> int:
        """In the finite population."""
        return max(1, math.ceil((self.population or 0) * self.prevalence - ROUNDING_SLACK))

    def confidence(self, pools: Ints, size: Ints) -> Floats:
        def given(known: Assay) -> Floats:
            if self.population is None:
                return -np.expm1(pools * log_miss_chance(self.prevalence, size, known))
            return self._finite_confidence(pools, size, self.population, known.sensitivity)

        # The specificity has no part in a find.
        sensitivity = self.assay.doubt and self.assay.doubt.sensitivity
        return replace(self.assay, doubt=Doubt(sensitivity) if sensitivity else None).averaged(given)

    def _finite_confidence(self, pools: Ints, size: Ints, population: int, works: float) -> Floats:
        """Say that each test works with chance Se, whatever is in its pool.

        The infection is then found if any is among the members of the pools whose tests work. So the confidence is
        a hypergeometric chance, averaged over the binomial number of those pools.
        """
        full_pools = np.minimum(pools, population // size)
        in_last_pool = np.minimum(pools * size, population) - full_pools * size
        working, probability = binomial_table(full_pools, works, 1 - works, _SDS, _MOST_COUNTS)
        if_last_works = _any_infected(working * size + in_last_pool, population, self.infected)
        if_last_fails = _any_infected(working * size, population, self.infected)
        return (probability * (works * if_last_works + (1 - works) * if_last_fails)).sum(axis=0)

    def most_pools(self, size: Ints) -> Ints:
        """A last, smaller pool takes what is left of a population."""
        if self.population is None:
            return np.full(len(size), MAX_POOLS)
        return (self.population + size - 1) // size

    def _described(self, pools: Ints, size: Ints, costs: Costs) -> Table:
        individuals = pools * size
        if self.population:
            individuals = np.minimum(individuals, self.population)
        return {
            "pools": pools,
            "size": size,
            "individuals": individuals,
            "cost": pools * costs.pool + individuals * costs.individual,
            "confidence": self.confidence(pools, size),
            "prob_false_alarm": false_alarm_chance(pools, self.assay),
        }

    def _pools_needed(self, size: Ints, goal: float) -> Ints:
        """More than `most_pools` if the goal is out of reach."""

        def reaches(pools: Ints, rows: Ints) -> Flags:
            return self.confidence(pools, size[rows]) >= goal - _CONFIDENCE_SLACK

        most = self.most_pools(size)
        if_infinite = np.ceil(np.log1p(-goal) / log_miss_chance(self.prevalence, size, self.assay.at_mean))
        return first_true(reaches, np.ones_like(size), most, np.minimum(if_infinite, most).astype(np.int64))

    def cheapest(self, sizes: Ints, costs: Costs, goal: float) -> Table:
        def trial(size: Ints) -> Table:
            pools, most = self._pools_needed(size, goal), self.most_pools(size)
            table = self._described(np.minimum(pools, most), size, costs)
            return table | {"cost": np.where(pools <= most, table["cost"], np.inf)}

        at_once = _SIZES_AT_ONCE_IF_FINITE if self.population else len(sizes)
        table = close_in(trial, "cost", sizes[0], sizes[-1], at_once)
        reached = np.isfinite(table["cost"])
        if not reached.any():
            whole = "Testing the whole population" if self.population else f"The limit of {MAX_POOLS:.0e} pools"
            raise InputError(
                f"{whole} gives only {table['confidence'].max():.2%} confidence.",
                "confidence",
                f"Ask for that much at most, or use a more sensitive test or a higher {mention('prevalence')}.",
            )
        return best_options(rows_of(table, reached), "cost")

    def best(self, sizes: Ints, costs: Costs, pools: int) -> Table:
        """For a given number of pools, the largest sizes that the population can fill, or with dilution the surest."""
        possible = sizes[self.most_pools(sizes) >= pools]
        if not len(possible):
            raise InputError(
                f"Those pools hold more individuals than {mention('population')}.",
                "pools",
                "Give fewer or smaller pools.",
            )
        by_merit = possible[::-1]
        if self.assay.dilution:
            by_merit = possible[np.argsort(log_miss_chance(self.prevalence, possible, self.assay.at_mean), stable=True)]
        best = by_merit[:OPTIONS_SHOWN]
        return self._described(np.full(len(best), pools), best, costs)
