"""The pools that were tested, and their tally by stratum, size and assay."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from poolwise.errors import MAX_POOLS, InputError, mention
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints, group, sums

if TYPE_CHECKING:
    from poolwise.tables.pools.members import Members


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
        rows = len(unit)
        size = self.size if np.ndim(self.size) else np.full(rows, self.size)
        keys = [(unit, units), (size.astype(np.int32), int(size.max(initial=0)) + 1)]
        assay = self.assay.sensitivity, self.assay.specificity
        for values in filter(np.ndim, assay):
            distinct, codes = np.unique(values, return_inverse=True)
            keys.append((codes, max(len(distinct), 1)))
        cell, first = group(rows, *keys)

        def total(count: Any) -> Floats:
            return sums(cell, count, len(first)) if np.ndim(count) else np.bincount(cell) * count

        pools, positives = total(self.pools), total(self.positives)
        if pools.sum() > MAX_POOLS:
            raise InputError(
                f"There are over {MAX_POOLS:.0e} pools, which is the limit.", "pools", f"Check {mention('pools')}."
            )
        se, sp = (values[first] if np.ndim(values) else np.full(len(first), values) for values in assay)
        counts = Counts(
            units, unit[first], size[first], pools, positives, se, sp, self.assay.dilution, self.assay.doubt
        )
        counts.assay.check_sizes(counts.size)
        return counts
