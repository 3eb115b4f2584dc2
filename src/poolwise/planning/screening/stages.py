"""The best split of a pool over three or four stages, with parts of any sizes.

What a part needs and finds depends on the pools that it lies in, but not on how the rest of them is split. So the best
split is a knapsack, solved by dynamic programming over the specimens t that are still to be placed:

    best[t] = the least, over sizes k, of score[k] + best[t - k]

With four stages, the score of a part is that of its own best split. A part of 1 is tested once, so a stage that does
not help drops out.

The score is the tests. Where designs are ranked by finds, the aim is a ratio, cost / found. That is least where the
least of cost - ratio * found is 0, and putting each answer's ratio back in gets there in a few rounds (Dinkelbach's
method).
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.planning.costs import ROUNDING_SLACK
from poolwise.planning.screening.chains import Tester, binomial_counts, chance, chance_if_infected, passed_down
from poolwise.planning.screening.protocols import Pool
from poolwise.planning.screening.setting import Candidates, Setting, individual_in_tests

# Second-stage pools of so many sizes are split in one go, which saves steps and takes little memory.
_SIZES_AT_ONCE = 12


class Parts(NamedTuple):
    """With the axes (first pool, size of the part - 1): a part's tests, its own included, and its finds."""

    tests: Floats
    found: Floats
    allowed: Flags

    @classmethod
    def none(cls, pools: int, sizes: int) -> "Parts":
        return cls(np.zeros((pools, sizes)), np.zeros((pools, sizes)), np.zeros((pools, sizes), dtype=bool))


class Split(NamedTuple):
    """For each first pool: how many parts of each size to use, their totals, and whether any split is allowed."""

    uses: Ints
    tests: Floats
    found: Floats
    allowed: Flags


def best_split(parts: Parts, totals: Ints, worth: Floats) -> Split:
    """For pools of the sizes `totals`, which do not fall. `worth` is each row's price of a find, in tests."""
    score = np.where(parts.allowed, parts.tests - worth[:, None] * parts.found, np.inf)
    rows, most = np.arange(len(totals)), int(totals[-1])
    best, last_part = np.zeros((len(rows), most + 1)), np.ones((len(rows), most + 1), dtype=np.int64)
    for placed, first_row in enumerate(np.searchsorted(totals, np.arange(1, most + 1)).tolist(), start=1):
        largest = min(placed, score.shape[1])
        ways = score[first_row:, :largest] + best[first_row:, placed - largest : placed][:, ::-1]
        choice = ways.argmin(axis=1)
        last_part[first_row:, placed] = choice + 1
        best[first_row:, placed] = ways[rows[: len(ways)], choice]

    uses, left = np.zeros(score.shape, dtype=np.int64), totals.copy()
    while len(unfinished := left.nonzero()[0]):
        size = last_part[unfinished, left[unfinished]]
        uses[unfinished, size - 1] += 1
        left[unfinished] -= size
    allowed = np.isfinite(best[rows, totals])
    return Split(uses, (uses * parts.tests).sum(axis=1), (uses * parts.found).sum(axis=1), allowed)


def _sizes_used(uses: Ints) -> list[int]:
    """Largest first."""
    return np.repeat(np.arange(1, len(uses) + 1), uses)[::-1].tolist()


@dataclass(frozen=True)
class _Middle:
    """The ways to split a second-stage pool of one size, under each first pool from `first_row` on."""

    first_row: int
    parts: Parts


class _Search:
    def __init__(self, setting: Setting, firsts: Ints, stages: int) -> None:
        # A test that misses nothing sets no trap, and then every split is open.
        self.setting = replace(setting, guarded=setting.guarded and setting.can_miss)
        self.firsts, largest = firsts, int(firsts[-1])
        self.tester = Tester.of(setting.assay, stages, largest, setting.prevalences[-1])
        self.counts = binomial_counts(setting.prevalences, np.arange(largest + 1), self.tester.cap)
        self.positive = self.tester.positives(np.maximum(np.arange(largest + 1), 1))

        self.seconds = Parts.none(len(firsts), largest - 1)
        for row, first in enumerate(firsts.tolist()):
            for whole, own in zip(self.seconds, self._last_parts(first, self.positive[first][None]), strict=True):
                whole[row, : first - 1] = own[0]
        self.middles = {size: self._middle(size) for size in range(2, largest)} if stages == 4 else {}

    def _last_parts(self, size: int, reach: Floats, within: Ints | None = None) -> Parts:
        """Parts whose members are next tested alone, of a pool that has a `reach` under each first pool."""
        setting, tester, part = self.setting, self.tester, np.arange(1, size)
        is_pooled = part > 1
        part_reach = passed_down(reach[:, None], self.counts[size - part]) * self.positive[part]
        tested = tester.average(chance(reach, self.counts[size])).mean(axis=-1)
        positive = tester.average(chance(part_reach, self.counts[part])).mean(axis=-1)
        own_test = np.where(is_pooled[:, None, None], tester.sensitivity, 1.0)
        sensitivity = tester.average(chance_if_infected(part_reach, self.counts[part - 1]) * own_test)

        pool_pays = setting.pays(size, part, None if within is None else within[:, None])
        part_pays = setting.pays(part, 1, within=size) | ~is_pooled
        return Parts(
            tested[:, None] + np.where(is_pooled, part * positive, 0),
            part * setting.found(sensitivity),
            pool_pays & part_pays & setting.is_sensitive(sensitivity),
        )

    def _middle(self, size: int) -> _Middle:
        first_row = int(np.searchsorted(self.firsts, size, side="right"))
        firsts = self.firsts[first_row:]
        reach = passed_down(self.positive[firsts], self.counts[firsts - size]) * self.positive[size]
        return _Middle(first_row, self._last_parts(size, reach, within=firsts))

    def _split_middles(self, sizes: list[int], worth: Floats) -> dict[int, Split]:
        """The rows of all these sizes, which rise, are stacked and solved together."""
        middles = [self.middles[size] for size in sizes]
        heights = [len(middle.parts.tests) for middle in middles]
        places = [slice(start, stop) for start, stop in pairwise(accumulate(heights, initial=0))]
        parts = Parts.none(sum(heights), sizes[-1] - 1)
        for size, middle, place in zip(sizes, middles, places, strict=True):
            for whole, own in zip(parts, middle.parts, strict=True):
                whole[place, : size - 1] = own
        worths = np.concatenate([worth[middle.first_row :] for middle in middles])
        split = best_split(parts, np.repeat(sizes, heights), worths)
        return {size: Split._make(each[place] for each in split) for size, place in zip(sizes, places, strict=True)}

    def solve(self, worth: Floats) -> tuple[Split, dict[int, Split]]:
        """The split of each first pool, and by size those of its parts."""
        seconds = deepcopy(self.seconds)
        inner: dict[int, Split] = {}
        sizes = list(self.middles)
        for start in range(0, len(sizes), _SIZES_AT_ONCE):
            inner |= self._split_middles(sizes[start : start + _SIZES_AT_ONCE], worth)
        for size, split in inner.items():
            rows = slice(self.middles[size].first_row, None)
            firsts = self.firsts[rows]
            # A part of 1 has its own test and no other.
            seconds.tests[rows, size - 1] = self.seconds.tests[rows, 0] + split.tests
            seconds.found[rows, size - 1] = split.found
            seconds.allowed[rows, size - 1] = split.allowed & self.setting.pays(firsts, size)
        return best_split(seconds, self.firsts, worth), inner

    def protocol(self, row: int, outer: Split, inner: dict[int, Split]) -> Pool:
        def part(size: int) -> Pool:
            if size not in inner:
                return Pool(size)
            return Pool.of(map(Pool, _sizes_used(inner[size].uses[row - self.middles[size].first_row])))

        return Pool.of(map(part, _sizes_used(outer.uses[row])))


def staged_candidates(setting: Setting, sizes: Ints, stages: int) -> Candidates:
    """The best protocol of up to so many stages, for each size of first pool. The sizes are 2 or more."""
    search = _Search(setting, sizes, stages)
    outer, inner = search.solve(worth=np.zeros(len(sizes)))
    if setting.by_finds:
        worth, collection = np.full(len(sizes), np.inf), sizes * individual_in_tests(setting.costs)
        while True:
            usable = outer.allowed & (outer.found > 0)
            ratio = np.divide(collection + 1 + outer.tests, outer.found, out=np.zeros(len(sizes)), where=usable)
            if (ratio >= worth * (1 - ROUNDING_SLACK)).all():
                break
            worth = np.minimum(ratio, worth)
            outer, inner = search.solve(worth)

    rows = outer.allowed.nonzero()[0]
    tests, found = (1 + outer.tests) / sizes, outer.found / sizes
    return Candidates(sizes[rows], tests[rows], found[rows], lambda row: search.protocol(rows[row], outer, inner))
