"""The likelihood of strata whose test is diluted, as a factor of a kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.observation import LEAST_EXPOSURE, Tests
from poolwise.model.shared_points import Kinds, SharedPoints, SumOverCells
from poolwise.numerics.arrays import Floats, Ints, Rows, coded, group, run_starts
from poolwise.numerics.derivatives import Derivatives


class _Cells(NamedTuple):
    """All strata's cells end to end, with the `first` of each stratum."""

    tests: Tests
    weight: Floats
    stratum: Ints
    first: Ints


def _chances(assay: Assay, size: Any, exposure: Floats) -> tuple[Floats, Floats]:
    return assay.chances(size, np.maximum(exposure, LEAST_EXPOSURE) / size)


@dataclass(frozen=True)
class Diluted(SumOverCells):
    """As (cells, strata) tables. A pool's exposure is its `weight` times the hazard."""

    weight: Floats
    size: Floats
    pools: Floats
    positives: Floats
    assay: Assay

    @classmethod
    def of(cls, counts: Counts, weight: Floats) -> "Diluted":
        ones = ((field, 1.0) for field in (weight, counts.size, counts.sensitivity, counts.specificity))
        weight, size, se, sp, *results = counts.padded(
            counts.pools > 0, *ones, (counts.pools, 0.0), (counts.positives, 0.0)
        )
        return cls(weight, size, results[0], results[1], counts.assay.at(se, sp))

    @property
    def cost(self) -> int:
        """Its own sums go a size at a time, and gain nothing from smaller parts."""
        return 1

    def take(self, rows: Rows) -> "Diluted":
        weight, size, pools, positives = (
            table[:, rows] for table in (self.weight, self.size, self.pools, self.positives)
        )
        return Diluted(weight, size, pools, positives, self.assay.indexed((slice(None), rows)))

    @cached_property
    def kinds(self) -> Kinds | None:
        """A cell's positive pools are of one kind, and its negative pools of another."""
        pools = np.vstack([self.positives, self.pools - self.positives])
        result = np.vstack([np.ones_like(self.pools), np.zeros_like(self.pools)])
        fields = self.weight, self.size, self.assay.sensitivity, self.assay.specificity
        return Kinds.of(pools, result, *(np.vstack([field, field]) for field in fields))

    def _one_pool_each(self, kinds: Kinds) -> "Diluted":
        result, weight, size, se, sp = kinds.fields
        return Diluted(weight, size, np.ones_like(size), result, self.assay.at(se, sp))

    def shared_value(self, kinds: Kinds, points: SharedPoints) -> Floats:
        """Kinds that differ only in their result take their chances from one sum."""
        result, *cell = kinds.fields
        which, first = group(result.size, *(coded(field[0]) for field in cell))
        weight, size, se, sp = (field[0, first] for field in cell)

        def log_chance(t: Floats) -> Floats:
            positive, negative = _chances(self.assay.at(se, sp), size, weight * t[:, first])
            return np.log(np.where(result, positive[:, which], negative[:, which]))

        return kinds.total(log_chance, points)

    def shared_slope(self, kinds: Kinds, points: SharedPoints) -> Floats:
        return kinds.total(lambda t: self._one_pool_each(kinds).derivatives(t).first, points)

    @cached_property
    def _unpadded(self) -> _Cells:
        is_kept = self.pools > 0
        # A stratum with no pool keeps one empty cell, so that it has a sum.
        is_kept[:1] = True
        stratum, cell = is_kept.T.nonzero()
        kept = cell, stratum
        tests = Tests(self.pools[kept], self.positives[kept], self.assay.indexed(kept), self.size[kept])
        return _Cells(tests, self.weight[kept], stratum, run_starts(stratum))

    def value(self, t: Floats) -> Floats:
        tests, weight, stratum, first = self._unpadded
        positive, negative = _chances(tests.assay, tests.size, weight * t[..., stratum])
        logs = tests.positives * np.log(positive) + (tests.pools - tests.positives) * np.log(negative)
        return np.add.reduceat(logs, first, axis=-1)

    def derivatives(self, t: Floats) -> Derivatives:
        tests, weight, stratum, first = self._unpadded
        exposure = weight * t[..., stratum]
        found = tests.pool_by_pool(exposure).through(Derivatives(exposure, exposure, exposure))
        return Derivatives(*(np.add.reduceat(part, first, axis=-1) for part in found))
