"""The pools that were tested, and their tally by stratum, size and assay."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.errors import MAX_POOLS, InputError, mention
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints, group, sums


@dataclass(frozen=True)
class Pools:
    """The tested pools, one entry for each row still in the selection; a number stands for every row.

    With pool ids, `pool` numbers each row's pool, and only a pool's first row counts in `pools`.
    """

    stratum: Ints
    size: Any
    pools: Any
    positives: Any
    assay: Assay
    pool: Ints | None = None

    def counts(self, unit: Ints, units: int) -> Counts:
        """Tally into cells, for rows sorted into `units` strata or clusters."""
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
        return Counts(units, unit[first], size[first], pools, positives, se, sp)
