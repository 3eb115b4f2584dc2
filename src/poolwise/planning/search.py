"""Searching whole numbers (pool sizes, mostly) when each trial is costly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poolwise.model.assay import Assay
from poolwise.model.information import pool_information
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats, Ints

Table: TypeAlias = dict[str, NDArray[Any]]

OPTIONS_SHOWN = 5
# With every pool infected, the results say nothing and a finite estimate is a constant. A size that makes it land
# near the truth would look precise, so no design is advised in which that outcome has more than this chance.
MOST_SATURATED = 0.05


@dataclass(frozen=True)
class Costs:
    individual: float = 0.0
    pool: float = 1.0
    cluster: float = 0.0
    period: float = 0.0

    def of(self, pools: Any, size: Any) -> Any:
        return pools * (self.pool + self.individual * size)


def variance_per_pool(prevalence: Any, size: Any, assay: Assay) -> Floats:
    """The large-sample variance of the MLE, times the number of pools. Plans use it only as a first guess."""
    return (1 - prevalence) ** 2 / pool_information(assay, size, hazard(prevalence))


def stacked(tables: list[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def rows_of(table: Table, rows: Any) -> Table:
    return {name: values[rows] for name, values in table.items()}


def ranked(table: Table, *keys: str) -> Table:
    """Sorted by the first key, then by the next. Rounding does not break a tie."""
    return rows_of(table, np.lexsort([table[key].astype(np.float32) for key in reversed(keys)]))


def close_in(trial: Callable[[Ints], Table], score: str, low: int, high: int, at_once: int = 7) -> Table:
    """Try a geometric ladder of numbers, then a finer one around the best, until its neighbours are tried.

    `trial` gives one row for each number. If there are no more than `at_once`, all are tried.
    """
    tables: list[Table] = []
    tried = np.zeros(0, dtype=np.int64)
    while True:
        few = high - low < at_once
        ladder = np.arange(low, high + 1) if few else np.geomspace(low, high, at_once).round().astype(np.int64)
        if not len(fresh := np.setdiff1d(ladder, tried)) and not len(
            fresh := np.setdiff1d(np.arange(low, high + 1), tried)
        ):
            return stacked(tables)
        tables.append(trial(fresh))
        tried = np.concatenate([tried, fresh])
        best = tried[np.argmin(np.concatenate([table[score] for table in tables]))]
        low = int(min(tried[tried < best].max(initial=low - 1) + 1, best))
        high = int(max(tried[tried > best].min(initial=high + 1) - 1, best))


def promising(sizes: Ints, rough_score: Floats, rough_positives: Floats) -> tuple[int, int, float]:
    """The range of sizes that could beat the roughly best one, and the positives that it expects.

    The more positives, the better the large-sample guess, and the narrower the range.
    """
    best = int(np.argmin(rough_score))
    near = sizes[rough_score <= rough_score[best] * (1.01 + min(20, 200 / max(rough_positives[best], 1e-9)))]
    return int(near[0]), int(near[-1]), float(rough_positives[best])
