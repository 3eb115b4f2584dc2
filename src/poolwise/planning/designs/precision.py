"""Designs for a given precision, or the most precise design for a given outlay, by exact sums."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.model.scale import limit_z
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.numerics.roots import first_true
from poolwise.planning.outcomes import Outcomes, one_size
from poolwise.planning.risk import mean_squared_error
from poolwise.planning.search import (
    MOST_SATURATED,
    OPTIONS_SHOWN,
    Costs,
    Table,
    close_in,
    promising,
    ranked,
    rows_of,
    variance_per_pool,
)

MOST_POOLS = 10**7
_OUTCOMES_AT_ONCE = 20_000
# Each measure, to this power, falls in proportion to the pools.
_POWERS = {"width": 2, "mse": 1}


def width_in_errors(level: float, bound: str) -> float:
    """An interval's width, or a one-sided bound's distance from the truth, in standard errors."""
    return limit_z(level, bound) * (2 if bound == "both" else 1)


@dataclass(frozen=True)
class Precision:
    """A measure (`width` or `mse`) is its worst value over the `prevalences`."""

    method: Method
    assay: Assay
    prevalences: Floats
    costs: Costs
    sizes: Ints

    def _cases(self, pools: Ints, size: Ints, for_mse: bool) -> tuple[Outcomes, Floats]:
        truth, count = np.repeat(self.prevalences, len(size)), len(self.prevalences)
        outcomes = one_size(truth, np.tile(pools, count), np.tile(size, count), self.assay, for_mse)
        self.method.fitted(outcomes.counts)
        return outcomes, truth

    def _could_be_worst(self, pools: Ints, size: Ints) -> Flags:
        """With many positives and negatives, the large-sample variance rules out most of the prevalences."""
        rough = variance_per_pool(self.prevalences[:, None], size, self.assay)
        chance = self.assay.positive_chance(self.prevalences[:, None], size)
        few = (pools * chance * (1 - chance)).min() < 500
        return np.asarray((rough > 0.8 * rough.max(axis=0)).any(axis=1) | few)

    def measure(self, name: str, pools: Ints, size: Ints) -> Floats:
        """The width of a one-sided bound is its distance from the true prevalence."""
        if len(self.prevalences) > 1 and not (contenders := self._could_be_worst(pools, size)).all():
            return replace(self, prevalences=self.prevalences[contenders]).measure(name, pools, size)
        outcomes, truth = self._cases(pools, size, name == "mse")
        if name == "mse":
            values = mean_squared_error(self.method, outcomes, truth)
        else:
            found = replace(self.method, estimator=None).apply(outcomes.counts)
            upper = truth[outcomes.case] if self.method.bound == "lower" else found["upper"]
            values = outcomes.mean(upper - (truth[outcomes.case] if self.method.bound == "upper" else found["lower"]))
        return values.reshape(-1, len(size)).max(axis=0)

    def _rough(self, name: str, size: Ints) -> Floats:
        """The variance from one pool, as a squared width or an MSE."""
        factor = width_in_errors(self.method.level, self.method.bound)
        return variance_per_pool(self.prevalences[:, None], size, self.assay).max(axis=0) * (
            factor**2 if name == "width" else 1
        )

    def _all_positive(self, pools: Any, size: Ints) -> Floats:
        return self.assay.positive_chance(self.prevalences[-1], size) ** pools

    def saturation(self, pools: Any, size: Any) -> Floats:
        """The chance that every pool is infected. An imperfect test hides that outcome, but says no more in it."""
        return Assay().positive_chance(self.prevalences[-1], size) ** pools

    def _fewest_pools(self, size: Ints) -> Floats:
        """The pools that keep saturation rare."""
        clean = Assay().chances(-size * np.log1p(-self.prevalences[-1]))[1].clip(1e-15, 1 - 1e-15)
        return np.ceil(np.log(MOST_SATURATED) / np.log1p(-clean))

    def _search(self, trial: Any, score: str, sizes: Ints, rough_score: Floats, rough_pools: Floats) -> Table:
        chance = self.assay.positive_chance(self.prevalences[-1], sizes)
        low, high, positives = promising(sizes, rough_score, rough_pools * chance * (1 - chance))
        at_once = _OUTCOMES_AT_ONCE / (14 * np.sqrt(positives) + 20) / len(self.prevalences)
        table = close_in(trial, score, low, high, int(max(7, at_once if positives < 300 else 0)))
        return rows_of(table, np.isfinite(table[score]))

    def _described(self, table: Table, *order: str) -> Table:
        pools, size = table["pools"], table["size"]
        table = {"pools": pools, "size": size, "individuals": pools * size, "cost": self.costs.of(pools, size)} | table
        table = rows_of(ranked(table, *order, "individuals"), slice(OPTIONS_SHOWN))
        pools, size = table["pools"], table["size"]
        measures = {
            name: table.pop(name) if name in table else self.measure(name, pools, size) for name in ("width", "mse")
        }
        return table | measures | {"prob_all_positive": self._all_positive(pools, size)}

    def _rough_pools(self, name: str, goal: float, size: Ints) -> Floats:
        return np.maximum(np.ceil(self._rough(name, size) / goal ** _POWERS[name]), self._fewest_pools(size))

    def _pools_needed(self, name: str, goal: float, size: Ints) -> Ints:
        """For each size, the fewest pools whose measure is at most the goal; over the limit if none is."""
        fewest = np.minimum(self._fewest_pools(size), MOST_POOLS).astype(np.int64)
        if name == "mse" and not self.assay.perfect:
            # A poor test leaves the estimate to its prior, and that can pass for a small error. So it must have
            # the pools that a perfect test needs, and more in proportion to the information that it loses.
            perfect = replace(self, assay=Assay())
            loss = self._rough(name, size) / perfect._rough(name, size)
            fewest = np.ceil(perfect._pools_needed(name, goal, size) * loss - 1e-9).clip(1, MOST_POOLS).astype(np.int64)
        guess = self._rough_pools(name, goal, size).clip(fewest, MOST_POOLS).astype(np.int64)
        for _ in range(2):
            change = (np.maximum(self.measure(name, guess, size), 0) / goal) ** _POWERS[name]
            guess = np.ceil(guess * change.clip(0.5, 2)).clip(fewest, MOST_POOLS).astype(np.int64)
        most = np.full(len(size), MOST_POOLS)
        return first_true(lambda pools, rows: self.measure(name, pools, size[rows]) <= goal, fewest, most, guess)

    def cheapest(self, name: str, goal: float) -> Table:
        def trial(size: Ints) -> Table:
            pools = self._pools_needed(name, goal, size)
            cost = np.where(pools <= MOST_POOLS, self.costs.of(pools, size), np.inf)
            return {"pools": pools, "size": size, "cost": cost}

        rough = self._rough_pools(name, goal, self.sizes)
        sizes, rough = self.sizes[rough <= 1.05 * MOST_POOLS], rough[rough <= 1.05 * MOST_POOLS]
        table = self._search(trial, "cost", sizes, self.costs.of(rough, sizes), rough) if len(sizes) else {}
        if not len(table.get("size", ())):
            best = (self._rough(name, self.sizes).min() / MOST_POOLS) ** (1 / _POWERS[name])
            raise InputError(
                f"No design of up to {MOST_POOLS:,} pools reaches that; the least {name} is about {best:.2g}. "
                "Ask for less, or allow another pool size.",
                name,
            )
        return self._described(table, "cost")

    def best(self, name: str, pools: int | None, budget: float | None) -> Table:
        """The size of least measure, for a number of pools or for as many as a budget buys."""

        def affordable(size: Ints) -> Ints:
            bought = np.full(len(size), pools) if pools else np.floor((budget or 0) / self.costs.of(1, size) + 1e-9)
            return bought.astype(np.int64) if pools else np.minimum(bought, MOST_POOLS).astype(np.int64)

        def trial(size: Ints) -> Table:
            return {"pools": affordable(size), "size": size, name: self.measure(name, affordable(size), size)}

        sizes = self.sizes[affordable(self.sizes) >= self._fewest_pools(self.sizes)]
        if not len(sizes) and (pools or len(self.sizes) == 1):
            # The user's own limits leave only saturated designs, of which the least bad is reported as such.
            sizes = self.sizes[:1][affordable(self.sizes[:1]) >= 1]
        if not len(sizes):
            needed = self._fewest_pools(self.sizes[:1])[0]
            raise InputError(
                f"That is too little to estimate anything: it takes at least {needed:.0f} of the smallest pools, "
                f"at a cost of {self.costs.of(needed, self.sizes[0]):g}.",
                "pools" if pools else "budget",
            )
        rough = self._rough(name, sizes) / affordable(sizes)
        return self._described(self._search(trial, name, sizes, rough, affordable(sizes) * 1.0), name)
