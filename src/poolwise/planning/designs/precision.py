"""Designs for a given precision, or the most precise design for a given outlay.

Precision is measured by an exact sum over the outcomes, for the method that will analyse the survey:

    width = E[upper - lower]        mse = E[(estimate - p)^2]

The width of a one-sided bound is its distance from the true p. With the MLE and a perfect test, these are the
criteria of binGroup2's `gtWidth` and `designEst`. Large-sample formulas only start the search, but with an
uncertain accuracy, whose sums are slow, they choose the size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.numerics.roots import first_true
from poolwise.planning.costs import ROUNDING_SLACK, Costs
from poolwise.planning.large_sample import MOST_POOLS_WITH_DOUBT, lasting_variance, variance_per_pool, width_in_errors
from poolwise.planning.outcomes import one_size
from poolwise.planning.ranking import Table, best_options, rows_of
from poolwise.planning.risk import mean_squared_error
from poolwise.planning.saturation import fewest_unsaturated
from poolwise.planning.search import close_in, promising_sizes

Measure: TypeAlias = Literal["mse", "width"]

MOST_POOLS = 10**7
# Each measure, raised to this, falls as 1 / pools in large samples.
_EXPONENT = {"width": 2, "mse": 1}
_RANGE_POINTS = 5
# Once the count of positives has this variance, large-sample figures are good to well within a fifth. Prevalences
# whose large-sample variance is below that share of the worst can then be left out.
_LARGE_VARIANCE, _SHARE_OF_WORST = 500, 0.8
# A size is kept if its large-sample need is this little over the limit, since its exact need may be under.
_NEAR_THE_LIMIT = 1.05
# With few positives the measures are jagged in the size, so as many sizes are tried as these outcomes allow.
_FEW_POSITIVES, _OUTCOMES_AT_ONCE, _LEAST_AT_ONCE = 300, 20_000, 7
# A guess at the pools is rescaled so many times, each time by this factor at most.
_RESCALINGS, _MOST_RESCALING = 2, 2


def prevalences_between(low: float, high: float) -> Floats:
    """Those at which a plan for a range is judged."""
    return np.geomspace(low, high, _RANGE_POINTS if low < high else 1)


def measure_text(name: str, value: float, digits: int) -> str:
    """For a message. Every measure but the MSE is a share, and is given as a percentage."""
    if name == "mse":
        return f"{value:.{digits}g}"
    return np.format_float_positional(100 * value, digits, fractional=False, trim="-") + "%"


@dataclass(frozen=True)
class Precision:
    """A measure is its worst value over the `prevalences`, which rise."""

    method: Method
    assay: Assay
    prevalences: Floats
    costs: Costs
    sizes: Ints

    @property
    def most_pools(self) -> int:
        return MOST_POOLS_WITH_DOUBT if self.assay.doubt else MOST_POOLS

    def measure(self, name: Measure, pools: Ints, size: Ints) -> Floats:
        """For each design of so many pools of that size."""
        prevalences = self._possibly_worst(pools, size)
        truth = np.repeat(prevalences, len(size))
        every_pools, every_size = np.tile(pools, len(prevalences)), np.tile(size, len(prevalences))
        outcomes = one_size(truth, every_pools, every_size, self.assay, for_mse=name == "mse", for_smooth_mean=True)
        # This refuses a method that is not defined for the design.
        self.method.fitted(outcomes.counts)
        if name == "mse":
            values = mean_squared_error(self.method, outcomes, truth)
        else:
            limits = replace(self.method, estimator=None).apply(outcomes.counts)
            upper = truth[outcomes.case] if self.method.bound == "lower" else limits["upper"]
            lower = truth[outcomes.case] if self.method.bound == "upper" else limits["lower"]
            values = outcomes.mean(upper - lower)
        return values.reshape(len(prevalences), len(size)).max(axis=0)

    def saturation(self, pools: Any, size: Any) -> Floats:
        """The chance that every pool is infected. An imperfect test hides that outcome, but says no more in it."""
        return Assay().positive_chance(self.prevalences[-1], size) ** pools

    def cheapest(self, name: Measure, goal: float) -> Table:
        """The designs of least cost whose measure is at most the goal."""

        def trial(size: Ints) -> Table:
            pools = self._pools_needed(name, goal, size)
            cost = np.where(pools <= self.most_pools, self.costs.of(pools, size), np.inf)
            return {"pools": pools, "size": size, "cost": cost}

        rough_pools = self._rough_pools(name, goal, self.sizes)
        possible = rough_pools <= _NEAR_THE_LIMIT * self.most_pools
        if possible.any():
            sizes, rough_pools = self.sizes[possible], rough_pools[possible]
            table = self._search(trial, "cost", sizes, self.costs.of(rough_pools, sizes), rough_pools)
            if len(table["size"]):
                return self._described(table, "cost")
        least = self._rough(name, self.most_pools, self.sizes).min() ** (1 / _EXPONENT[name])
        if self.assay.doubt:
            raise InputError(
                f"With the accuracy this uncertain, no design of up to {self.most_pools:,} pools reaches that; the "
                f"least {name} is about {measure_text(name, least, 2)}.",
                name,
                "Ask for less, or validate the test on more specimens.",
            )
        if least >= 1:
            cause = "At that prevalence nearly every pool of that size is positive, so no number of them will do."
            raise InputError(cause, "size", f"Give a smaller {mention('size')}, or leave it out.")
        raise InputError(
            f"No design of up to {self.most_pools:,} pools reaches that; the least {name} is about "
            f"{measure_text(name, least, 2)}.",
            name,
            "Ask for less, or allow another pool size.",
        )

    def best_for_pools(self, name: Measure, pools: int) -> Table:
        """The sizes of least measure. If all saturate, the smallest is the least bad."""
        sizes = self.sizes[pools >= self._fewest_pools(self.sizes)]
        return self._best(name, sizes if len(sizes) else self.sizes[:1], lambda size: np.full(len(size), pools))

    def best_for_budget(self, name: Measure, budget: float) -> Table:
        """The sizes of least measure, each with as many pools as the budget buys."""

        def bought(size: Ints) -> Ints:
            pools = np.floor(budget / self.costs.of(1, size) + ROUNDING_SLACK)
            return np.minimum(pools, self.most_pools).astype(np.int64)

        # A size that the user fixed is reported even if it saturates.
        fewest = self._fewest_pools(self.sizes)
        sizes = self.sizes[bought(self.sizes) >= (fewest if len(self.sizes) > 1 else 1)]
        if not len(sizes):
            raise InputError(
                f"That is too little to estimate anything: it takes at least {fewest[0]:.0f} of the smallest pools, "
                f"at a cost of {self.costs.of(fewest[0], self.sizes[0]):g}.",
                "budget",
            )
        return self._best(name, sizes, bought)

    def _best(self, name: Measure, sizes: Ints, pools_at: Callable[[Ints], Ints]) -> Table:
        def trial(size: Ints) -> Table:
            pools = pools_at(size)
            return {"pools": pools, "size": size, name: self.measure(name, pools, size)}

        pools = pools_at(sizes).astype(float)
        return self._described(self._search(trial, name, sizes, self._rough(name, pools, sizes), pools), name)

    def _possibly_worst(self, pools: Ints, size: Ints) -> Floats:
        """The prevalences at which one of these designs could have its worst measure."""
        if len(self.prevalences) == 1 or self.assay.doubt:
            return self.prevalences
        chance = self.assay.at_mean.positive_chance(self.prevalences[:, None], size)
        if (pools * chance * (1 - chance)).min() < _LARGE_VARIANCE:
            return self.prevalences
        variance = variance_per_pool(self.prevalences[:, None], size, self.assay)
        return self.prevalences[(variance > _SHARE_OF_WORST * variance.max(axis=0)).any(axis=1)]

    def _one_pool(self, name: Measure, size: Ints) -> Floats:
        """The large-sample MSE, or squared width, times the number of pools."""
        return self._in_units(name, variance_per_pool(self.prevalences[:, None], size, self.assay))

    def _lasting(self, name: Measure, size: Ints) -> Floats | float:
        """The part of the MSE, or squared width, that an uncertain accuracy leaves however many the pools."""
        if not self.assay.doubt:
            return 0.0
        return self._in_units(name, lasting_variance(self.prevalences[:, None], size, self.assay))

    def _in_units(self, name: Measure, variance: Floats) -> Floats:
        worst = variance.max(axis=0)
        return worst if name == "mse" else worst * width_in_errors(self.method.level, self.method.bound) ** 2

    def _rough(self, name: Measure, pools: Any, size: Ints) -> Floats:
        return self._one_pool(name, size) / pools + self._lasting(name, size)

    def _fewest_pools(self, size: Ints) -> Floats:
        """The pools that keep saturation rare."""
        return fewest_unsaturated(np.exp(-size * hazard(self.prevalences[-1])))

    def _rough_pools(self, name: Measure, goal: float, size: Ints) -> Floats:
        left_to_pools = np.maximum(goal ** _EXPONENT[name] - self._lasting(name, size), 0)
        with np.errstate(divide="ignore"):
            return np.maximum(np.ceil(self._one_pool(name, size) / left_to_pools), self._fewest_pools(size))

    def _pools_for_an_imperfect_test(self, goal: float, size: Ints) -> Floats:
        """A poor test leaves the estimate to its prior, and that can pass for a small MSE.

        So it must have the pools that a perfect test needs, and more in proportion to the information that it loses.
        """
        perfect = replace(self, assay=Assay())
        loss = self._one_pool("mse", size) / perfect._one_pool("mse", size)
        return np.ceil(perfect._pools_needed("mse", goal, size) * loss - ROUNDING_SLACK)

    def _pools_needed(self, name: Measure, goal: float, size: Ints) -> Ints:
        """For each size, the fewest pools whose measure is at most the goal; over the limit if none is."""

        def reaches(pools: Ints, rows: Ints) -> Flags:
            return self.measure(name, pools, size[rows]) <= goal

        if name == "mse" and not self.assay.perfect:
            floor = self._pools_for_an_imperfect_test(goal, size)
        else:
            floor = self._fewest_pools(size)
        fewest = floor.clip(1, self.most_pools).astype(np.int64)
        guess = self._rough_pools(name, goal, size).clip(fewest, self.most_pools).astype(np.int64)
        for _ in range(_RESCALINGS):
            factor = (np.maximum(self.measure(name, guess, size), 0) / goal) ** _EXPONENT[name]
            factor = factor.clip(1 / _MOST_RESCALING, _MOST_RESCALING)
            guess = np.ceil(guess * factor).clip(fewest, self.most_pools).astype(np.int64)
        return first_true(reaches, fewest, np.full(len(size), self.most_pools), guess)

    def _search(
        self, trial: Callable[[Ints], Table], score: str, sizes: Ints, rough_score: Floats, rough_pools: Floats
    ) -> Table:
        """The trials with a finite score, among the sizes that the large-sample score makes promising."""
        chance = self.assay.at_mean.positive_chance(self.prevalences[-1], sizes)
        promising = promising_sizes(sizes, rough_score, rough_pools * chance * (1 - chance))
        at_once = _LEAST_AT_ONCE
        if promising.positives < _FEW_POSITIVES:
            # Seven SDs on each side of the mean, and the tails' allowance.
            outcomes_a_size = (14 * np.sqrt(promising.positives) + 20) * len(self.prevalences)
            at_once = max(at_once, int(_OUTCOMES_AT_ONCE / outcomes_a_size))
        if self.assay.doubt:
            table = trial(sizes[[np.argmin(rough_score)]])
        else:
            table = close_in(trial, score, promising.low, promising.high, at_once)
        return rows_of(table, np.isfinite(table[score]))

    def _described(self, trials: Table, score: str) -> Table:
        pools, size = trials["pools"], trials["size"]
        outlay = {"pools": pools, "size": size, "individuals": pools * size, "cost": self.costs.of(pools, size)}
        best = best_options(outlay | trials, score)
        pools, size = best["pools"], best["size"]
        return {name: best[name] for name in outlay} | {
            "width": best["width"] if "width" in best else self.measure("width", pools, size),
            "mse": best["mse"] if "mse" in best else self.measure("mse", pools, size),
            "prob_all_positive": self.assay.averaged(
                lambda known: known.positive_chance(self.prevalences[-1], size) ** pools
            ),
        }
