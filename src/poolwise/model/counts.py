"""Pooled results reduced to counts: the input of every method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from poolwise.model.accuracy import Doubt
from poolwise.model.assay import Assay
from poolwise.model.dilution import Dilution
from poolwise.model.tabulated import Tabulated
from poolwise.numerics.arrays import Flags, Floats, Ints, coded, group, runs, sums

if TYPE_CHECKING:
    from poolwise.model.polynomials import Polynomials

_BLOCK_STRATA = 4096
_BLOCK_CELLS = 2**17
# Strata whose numbers of cells differ by less than this, or by less than a factor of 2, are of like width.
_LIKE_WIDTH = 64
# With fewer strata, looking for equal ones costs more than solving them all.
_FEWEST_TO_COMPARE = 32


@dataclass(frozen=True)
class Counts:
    """A batch of strata. A stratum is a run of cells; a cell holds its pools of one size and assay.

    The arrays have one entry a cell, sorted by stratum and then by size. No cell is empty, but a
    stratum may have no cell. A single sample is a batch of one, and so is each outcome of a design.

    `dilution` and `doubt` are the assay's, and hold for every cell.

    Where pools come in clusters, `integrated` is the log likelihood of each stratum's mean prevalence, with
    the clusters integrated out. It then takes the place of the likelihood of independent pools.

    Where tests share individuals or mix strata, the cells only say what was tested. The likelihood is then
    `polynomials` or `integrated`. `finest` holds each individual once, in the test that says most of it, and stands in
    for the design wherever a prior or a guard needs one.
    """

    strata: int
    stratum: Ints
    size: Floats
    pools: Floats
    positives: Floats
    sensitivity: Floats
    specificity: Floats
    dilution: Dilution | None = None
    doubt: Doubt | None = None
    integrated: Tabulated | None = None
    finest: "Counts | None" = None
    polynomials: "Polynomials | None" = None

    @classmethod
    def of(cls, size: ArrayLike, pools: ArrayLike, positives: ArrayLike, assay: Assay) -> "Counts":
        """From arrays that broadcast to (strata, cells), with distinct sizes rising along the cells."""
        fields = np.broadcast_arrays(np.atleast_2d(size), pools, positives, assay.sensitivity, assay.specificity)
        strata, cells = fields[0].shape
        size, pools, positives, se, sp = (field.astype(float).ravel() for field in fields)
        return cls(
            strata, np.repeat(np.arange(strata), cells), size, pools, positives, se, sp, assay.dilution, assay.doubt
        )

    @classmethod
    def joined(cls, batches: Sequence["Counts"]) -> "Counts":
        """The strata of several batches of one test, end to end."""
        starts = np.cumsum([0, *(batch.strata for batch in batches)])
        stratum = np.concatenate([b.stratum + start for b, start in zip(batches, starts, strict=False)])
        fields = zip(*(batch._fields for batch in batches), strict=True)
        size, pools, positives, se, sp = (np.concatenate(field) for field in fields)
        tables = [batch.integrated for batch in batches if batch.integrated]
        integrated = Tabulated.joined(tables) if tables else None
        finest = cls.joined([batch.design for batch in batches]) if any(batch.finest for batch in batches) else None
        return cls(int(starts[-1]), stratum, size, pools, positives, se, sp, *batches[0]._test, integrated, finest)

    @property
    def design(self) -> "Counts":
        """Pools that share no individual."""
        return self.finest or self

    @property
    def _fields(self) -> tuple[Floats, ...]:
        return self.size, self.pools, self.positives, self.sensitivity, self.specificity

    @property
    def _test(self) -> tuple[Dilution | None, Doubt | None]:
        return self.dilution, self.doubt

    @property
    def assay(self) -> Assay:
        return Assay(self.sensitivity, self.specificity, *self._test)

    @cached_property
    def cells(self) -> Ints:
        """The number of cells in each stratum."""
        return np.bincount(self.stratum, minlength=self.strata)

    @cached_property
    def first_cell(self) -> Ints:
        return self.cells.cumsum() - self.cells

    @cached_property
    def _all_tested(self) -> bool:
        return bool(self.cells.all())

    @cached_property
    def total_pools(self) -> Floats:
        return self.total(self.pools)

    @cached_property
    def total_positives(self) -> Floats:
        return self.total(self.positives)

    @cached_property
    def individuals(self) -> Floats:
        return self.finest.individuals if self.finest else self.total(self.pools * self.size)

    @cached_property
    def typical_size(self) -> Floats:
        """The size of the pool that the average individual is in: the sum of k^2 over the sum of k."""
        design = self.design
        return design.total(design.pools * design.size**2) / design.individuals

    @cached_property
    def imperfect(self) -> Flags:
        """The strata in which some pool had an imperfect test."""
        flawed = (self.sensitivity * self.specificity < 1) | (self.dilution is not None)
        return self.total(flawed) > 0 if flawed.any() else np.zeros(self.strata, dtype=bool)

    def total(self, per_cell: Any) -> Floats:
        if self.strata > 1 and self._all_tested:
            # Adding up runs is several times quicker, but it cannot take an empty one.
            return np.add.reduceat(per_cell, self.first_cell, dtype=float)
        return sums(self.stratum, per_cell, self.strata)

    def take(self, strata: Ints) -> "Counts":
        stratum, place = runs(self.cells[strata])
        cell = self.first_cell[strata][stratum] + place
        size, pools, positives, se, sp = (field[cell] for field in self._fields)
        integrated = self.integrated.take(strata) if self.integrated else None
        finest = self.finest.take(strata) if self.finest else None
        polynomials = self.polynomials.take(strata) if self.polynomials else None
        return Counts(
            len(strata), stratum, size, pools, positives, se, sp, *self._test, integrated, finest, polynomials
        )

    def unclustered(self) -> "Counts":
        """The same pools, taken as independent."""
        return replace(self, integrated=None) if self.integrated else self

    def without_empty_cells(self) -> "Counts":
        kept = self.pools > 0
        size, pools, positives, se, sp = (field[kept] for field in self._fields)
        return Counts(self.strata, self.stratum[kept], size, pools, positives, se, sp, *self._test, self.integrated)

    def negative_pools(self) -> "Counts":
        """The negative pools alone, taken as independent."""
        negatives = replace(self, pools=self.pools - self.positives, positives=0 * self.positives, integrated=None)
        return negatives.without_empty_cells()

    def scaled(self, factor: Floats) -> "Counts":
        """The same shares of positives, with `factor` times the information in each stratum."""
        scale = factor[self.stratum]
        pools, positives = self.pools * scale, self.positives * scale
        polynomials = self.polynomials.scaled(factor) if self.polynomials else None
        return replace(self, pools=pools, positives=positives, polynomials=polynomials)

    def kinds(self, into: Ints, strata: int) -> tuple[Ints, Ints]:
        """Numbers the cells that `merged` would make one, and gives the first cell of each number."""
        keys = map(coded, (self.size, self.sensitivity, self.specificity))
        return group(len(self.size), (into[self.stratum], strata), *keys)

    def merged(self, into: Ints, strata: int) -> "Counts":
        """Pool the strata: stratum i becomes part of stratum `into[i]`."""
        cell, first = self.kinds(into, strata)
        pools, positives = (sums(cell, field, len(first)) for field in (self.pools, self.positives))
        accuracy = self.sensitivity[first], self.specificity[first]
        merged = Counts(strata, into[self.stratum[first]], self.size[first], pools, positives, *accuracy, *self._test)
        if not self.finest:
            return merged
        polynomials = self.polynomials.merged(into, strata) if self.polynomials else None
        return replace(merged, finest=self.finest.merged(into, strata), polynomials=polynomials)

    def padded(self, keep: Flags, *fields: tuple[Floats, float]) -> list[Floats]:
        """The kept cells of each (field, filler) as a table with one column a stratum."""
        if self.strata == 1:
            return [field[keep][:, None] for field, _ in fields]
        cell = keep.nonzero()[0]
        widths = np.bincount(self.stratum[cell], minlength=self.strata)
        stratum, place = runs(widths)
        slot = place * self.strata + stratum
        tables = [np.full((widths.max(), self.strata), filler) for _, filler in fields]
        for table, (field, _) in zip(tables, fields, strict=True):
            table.ravel()[slot] = field[cell]
        return tables

    def distinct(self) -> tuple[Ints, Ints]:
        """Equal strata need solving once. Gives the tested ones to solve, and each stratum's representative."""
        own = np.arange(self.strata)
        if self.strata < _FEWEST_TO_COMPARE or self.integrated or self.finest:
            return own[self.cells > 0], own
        _, first, which = np.unique(self._fingerprints(), return_index=True, return_inverse=True)
        representative = first[which]
        # Equal fingerprints only suggest equal counts, so each match is checked cell by cell.
        representative = np.where(self.cells[representative] == self.cells, representative, own)
        if len(matched := np.flatnonzero(representative != own)):
            ours, theirs = self.take(matched), self.take(representative[matched])
            differences = sum(a != b for a, b in zip(ours._fields, theirs._fields, strict=True))
            unlike = matched[ours.total(differences) > 0]
            representative[unlike] = unlike
        return own[(representative == own) & (self.cells > 0)], representative

    def _fingerprints(self) -> Floats:
        """A number for each stratum. The irrational constants keep unlike counts from giving the same one."""
        # In place, as there may be millions of cells.
        mark = np.pi * self.pools
        for field in (self.size, self.sensitivity, self.specificity):
            mark += field
        np.sqrt(mark, out=mark)
        return np.euler_gamma * self.total(mark) + self.total(np.multiply(mark, self.positives, out=mark))

    def blocks(self, strata: Ints) -> list[Ints]:
        """Split strata into blocks of like width, so that padding wastes little, and of bounded size."""
        if len(strata) <= 1:
            return [strata] if len(strata) else []
        width = self.cells[strata]
        width_class, positive_cells = np.log2(width + _LIKE_WIDTH).astype(int), self.total(self.positives > 0)[strata]
        order = np.lexsort((positive_cells, width_class))
        strata, width = strata[order], width[order]
        blocks, start = [], 0
        while start < len(strata):
            widest = np.maximum.accumulate(width[start : start + _BLOCK_STRATA])
            padded_cells = widest * np.arange(1, len(widest) + 1)
            length = max(1, int(np.count_nonzero(padded_cells <= _BLOCK_CELLS)))
            blocks.append(strata[start : start + length])
            start += length
        return blocks
