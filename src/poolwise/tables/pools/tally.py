"""The pools that were tested, and their tally by stratum, size and assay."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from poolwise.errors import MAX_POOLS, InputError, mention
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints, renumber, sums

if TYPE_CHECKING:
    from poolwise.tables.pools.members import Members


def _distinct_assays(assay: Assay) -> tuple[Ints, Floats, Floats]:
    """A number for each row's assay, and the sensitivity and specificity that each number stands for."""
    # As complex numbers, the pairs are sorted by sensitivity and then by specificity.
    pairs, numbers = np.unique(assay.sensitivity + 1j * np.asarray(assay.specificity), return_inverse=True)
    return numbers, pairs.real, pairs.imag


def _tallied(cell: Ints, pools: Any, positives: Any) -> tuple[Ints, Floats, Floats]:
    """The distinct cells in order, with the pools and positives of each.

    Millions of rows are sorted several times sooner than they are scattered over a table of their cells.
    """
    in_order = np.sort(cell)
    bounds = np.flatnonzero(np.concatenate([[True], in_order[1:] != in_order[:-1], [len(cell) > 0]]))
    cells = in_order[bounds[:-1]]

    def total(count: Any) -> Floats:
        if not np.ndim(count):
            rows = np.subtract(bounds[1:], bounds[:-1], dtype=float)
            return np.multiply(rows, count, out=rows)
        counted = np.flatnonzero(count > 0)
        counted = counted[np.argsort(cell[counted])]
        return sums(np.searchsorted(cells, cell[counted]), count[counted], len(cells))

    return cells, total(pools), total(positives)


@dataclass(frozen=True)
class Pools:
    """The tested pools, one entry for each row still in the selection; a number stands for every row.

    With pool ids, `pool` numbers each row's pool, and only a pool's first row counts in `pools`.
    `from_totals` says that `size` is the mean of the row's pools, and need not be whole. With retests or mixed
    pools, `members` says who was in which test. `pending` has the stratum of each pool that awaits its result.
    """

    stratum: Ints
    size: Any
    pools: Any
    positives: Any
    assay: Assay
    pool: Ints | None = None
    from_totals: bool = False
    members: "Members | None" = None
    pending: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))

    def _in_whole_sizes(self, unit: Ints) -> "Pools":
        """Each row as pools of k and of k + 1 that hold exactly its individuals, in the stratum `unit`.

        The positives are shared as the individuals are, since a pool's chance is nearly in proportion to its size.
        """
        size, pools, positives = np.broadcast_arrays(self.size, self.pools, self.positives)
        individuals = np.rint(size * pools)
        small_size, large_pools = np.divmod(individuals, pools)
        small_pools = pools - large_pools
        share_in_large = large_pools * (small_size + 1) / individuals
        large_positives = np.clip(np.rint(positives * share_in_large), positives - small_pools, large_pools)
        used = np.append(small_pools, large_pools) > 0

        def both(small: Any, large: Any) -> Any:
            return np.append(small, large)[used] if np.ndim(small) else small

        rows = np.arange(len(size))
        return Pools(
            both(unit, unit),
            both(small_size, small_size + 1),
            both(small_pools, large_pools),
            both(positives - large_positives, large_positives),
            self.assay.indexed(both(rows, rows)),
        )

    def counts(self, unit: Ints, units: int) -> Counts:
        """Tally into cells, for rows sorted into `units` strata or clusters."""
        if self.members:
            return self.members.counts(unit, units)
        if self.from_totals:
            whole = self._in_whole_sizes(unit)
            return whole.counts(whole.stratum, units)
        # A cell is one number, whose digits are its unit, its size and its assay.
        size = np.asarray(self.size).astype(np.int32)
        sizes = int(size.max(initial=0)) + 1
        cell = np.multiply(unit, sizes, dtype=np.int32 if units * sizes < 2**31 else np.int64)
        cell += size
        if np.ndim(self.assay.sensitivity) or np.ndim(self.assay.specificity):
            assay, se, sp = _distinct_assays(self.assay)
            # There may be too many assays for a third digit, until the first two have been renumbered.
            cell, unit_and_size = renumber(cell, units * sizes)
            cells, pools, positives = _tallied(cell * len(se) + assay, self.pools, self.positives)
            cells, assay = unit_and_size[cells // len(se)], cells % len(se)
            se, sp = se[assay], sp[assay]
        else:
            cells, pools, positives = _tallied(cell, self.pools, self.positives)
            # One number serves all cells, and takes no more room than one.
            accuracy = np.array([[self.assay.sensitivity], [self.assay.specificity]], dtype=float)
            se, sp = np.broadcast_to(accuracy, (2, len(cells)))
        if pools.sum() > MAX_POOLS:
            raise InputError(
                f"There are over {MAX_POOLS:.0e} pools, which is the limit.", "pools", f"Check {mention('pools')}."
            )
        # Each is written straight in its final type, as there may be millions.
        del cell
        unit_of_cell = np.floor_divide(cells, sizes, out=np.empty(len(cells), np.intp))
        size_of_cell = np.remainder(cells, sizes, out=np.empty(len(cells)))
        test = self.assay.dilution, self.assay.doubt
        counts = Counts(units, unit_of_cell, size_of_cell, pools, positives, se, sp, *test)
        counts.assay.check_sizes(counts.size)
        return counts
