"""The chance of finding an infection. Only an infected pool that tests positive counts as a find."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.errors import MAX_POOLS, InputError
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.binomial import binomial_table
from poolwise.numerics.roots import first_true
from poolwise.planning.search import OPTIONS_SHOWN, Costs, Table, close_in, ranked, rows_of

_MOST_COUNTS = 300


def log_miss_chance(prevalence: Any, size: Any, sensitivity: float) -> Floats:
    """For one pool."""
    with np.errstate(divide="ignore"):
        exposure = -size * np.log1p(-prevalence)
    found, missed = Assay(sensitivity, 1.0).chances(exposure)
    return np.where(found < 0.5, np.log1p(-np.minimum(found, 0.5)), np.log(np.maximum(missed, 1e-300)))


@dataclass(frozen=True)
class Detection:
    """A finite `population` is sampled without replacement, and holds at least one infected individual."""

    prevalence: float
    assay: Assay
    population: int | None = None

    @property
    def infected(self) -> int:
        return max(1, math.ceil((self.population or 0) * self.prevalence - 1e-9))

    def confidence(self, pools: Ints, size: Ints) -> Floats:
        if self.population is None:
            return -np.expm1(pools * log_miss_chance(self.prevalence, size, self.assay.sensitivity))
        from scipy.special import betaln

        # Whether a pool's test would work does not depend on what is in it. The infection is missed when
        # all the pools with working tests are clean, which is hypergeometric.
        works, total, infected = self.assay.sensitivity, float(self.population), self.infected
        full = np.minimum(pools, self.population // size)
        rest = np.minimum(pools * size, total) - full * size

        def found_among(sampled: Floats) -> Floats:
            left = total - sampled
            clean = betaln(total - infected + 1, infected) - betaln(np.maximum(left - infected + 1, 1), infected)
            return np.where(left >= infected, -np.expm1(clean), 1.0)

        working, chance = binomial_table(full, works, 1 - works, 12.0, _MOST_COUNTS)
        found = works * found_among(working * size + rest) + (1 - works) * found_among(working * size)
        return (chance * found).sum(axis=0)

    def _most_pools(self, size: Ints) -> Ints:
        """A last, smaller pool takes what is left of a population."""
        return np.full(len(size), MAX_POOLS) if self.population is None else -(-self.population // size)

    def _described(self, pools: Ints, size: Ints, costs: Costs) -> Table:
        individuals = np.minimum(pools * size, self.population or np.iinfo(np.int64).max)
        return {
            "pools": pools,
            "size": size,
            "individuals": individuals,
            "cost": pools * costs.pool + individuals * costs.individual,
            "confidence": self.confidence(pools, size),
            "prob_false_alarm": 0.0 - np.expm1(pools * np.log(self.assay.specificity)),
        }

    def cheapest(self, sizes: Ints, costs: Costs, goal: float) -> Table:
        def trial(size: Ints) -> Table:
            most = self._most_pools(size)
            guess = np.minimum(
                np.ceil(np.log1p(-goal) / log_miss_chance(self.prevalence, size, self.assay.sensitivity)), most
            )
            reaches = lambda pools, rows: self.confidence(pools, size[rows]) >= goal - 1e-13  # noqa: E731
            pools = first_true(reaches, np.ones_like(size), most, guess.astype(np.int64))
            table = self._described(np.minimum(pools, most), size, costs)
            return table | {"cost": np.where(pools <= most, table["cost"], np.inf)}

        table = close_in(trial, "cost", sizes[0], sizes[-1], 200 if self.population else len(sizes))
        if not (reached := np.isfinite(table["cost"])).any():
            whole = "Testing the whole population" if self.population else f"The limit of {MAX_POOLS:.0e} pools"
            raise InputError(
                f"{whole} gives only {table['confidence'].max():.2%} confidence. Ask for that much at most, "
                "or use a more sensitive test or a higher --prevalence.",
                "confidence",
            )
        return rows_of(ranked(rows_of(table, reached), "cost", "individuals"), slice(OPTIONS_SHOWN))

    def achieved(self, sizes: Ints, costs: Costs, pools: int) -> Table:
        sizes = sizes[self._most_pools(sizes) >= pools][::-1][:OPTIONS_SHOWN]
        if not len(sizes):
            raise InputError(
                "Those pools hold more individuals than --population. Give fewer or smaller pools.", "pools"
            )
        return self._described(np.full(len(sizes), pools), sizes, costs)
