"""Searching whole numbers (pool sizes, mostly) for the least score, when each trial is costly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.ranking import Table, stacked

# A large-sample score is off by a share that falls as 1 / positives. A size stays in the running while its score
# is within 1% + 200 / positives of the best, and never when it is over twenty times worse.
_LEAST_MARGIN, _MARGIN_AT_ONE_POSITIVE, _MOST_MARGIN = 0.01, 200, 20


def close_in(trial: Callable[[Ints], Table], score: str, low: int, high: int, at_once: int = 7) -> Table:
    """Try a geometric ladder of numbers, then a finer one around the best, until its neighbours are tried.

    `trial` gives one row for each number, and all those rows are returned. If there are no more than `at_once`
    numbers, all are tried. Otherwise the least is sure to be found only if the score has one valley.
    """
    tables: list[Table] = []
    tried = np.zeros(0, dtype=np.int64)
    while True:
        fresh = _next_to_try(low, high, at_once, tried)
        if not len(fresh):
            return stacked(tables)
        tables.append(trial(fresh))
        tried = np.concatenate([tried, fresh])
        best = tried[np.argmin(np.concatenate([table[score] for table in tables]))]
        tried_below = tried[tried < best].max(initial=low - 1)
        tried_above = tried[tried > best].min(initial=high + 1)
        low, high = int(min(tried_below + 1, best)), int(max(tried_above - 1, best))


def _next_to_try(low: int, high: int, at_once: int, tried: Ints) -> Ints:
    if high - low >= at_once:
        ladder = np.geomspace(low, high, at_once).round().astype(np.int64)
        fresh = np.setdiff1d(ladder, tried)
        if len(fresh):
            return fresh
    return np.setdiff1d(np.arange(low, high + 1), tried)


@dataclass(frozen=True)
class SizeRange:
    """Pool sizes worth an exact look, and the positive pools that the roughly best of them expects."""

    low: int
    high: int
    positives: float


def promising_sizes(sizes: Ints, rough_score: Floats, rough_positives: Floats) -> SizeRange:
    """The sizes that could beat the one with the least large-sample score."""
    best = int(np.argmin(rough_score))
    positives = float(rough_positives[best])
    margin: float = _MOST_MARGIN
    if positives * _MOST_MARGIN > _MARGIN_AT_ONE_POSITIVE:
        margin = _MARGIN_AT_ONE_POSITIVE / positives
    near = sizes[rough_score <= rough_score[best] * (1 + _LEAST_MARGIN + margin)]
    return SizeRange(int(near[0]), int(near[-1]), positives)
