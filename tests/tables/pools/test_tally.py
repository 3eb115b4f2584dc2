"""The tally of rows into cells, against one kept in a dictionary."""

from collections import Counter

import numpy as np
import pytest

from poolwise.model.assay import Assay
from poolwise.tables.pools.tally import Pools


@pytest.mark.parametrize("seed", range(60))
def test_cells_hold_what_their_rows_do(seed):
    rng = np.random.default_rng(seed)
    rows, units = int(rng.choice([0, 1, 200])), int(rng.choice([1, 4, 5000]))

    def column_or_number(*choices):
        return rng.choice(choices, rows) if rng.random() < 0.6 else rng.choice(choices)

    unit, size = rng.integers(0, units, rows), column_or_number(1.0, 7.0, 1e6)
    pools, positives = column_or_number(2.0, 3.0), rng.choice([0.0, 1.0, 2.0], rows)
    se, sp = column_or_number(0.8, 1.0), column_or_number(0.9, 0.99)
    tested, positive = Counter(), Counter()
    for *cell, its_pools, its_positives in zip(*np.broadcast_arrays(unit, size, se, sp, pools, positives), strict=True):
        tested[tuple(cell)] += its_pools
        positive[tuple(cell)] += its_positives
    found = Pools(unit, size, pools, positives, Assay(se, sp)).counts(unit, units)
    fields = found.stratum, found.size, found.sensitivity, found.specificity, found.pools, found.positives
    assert list(zip(*fields, strict=True)) == [(*cell, tested[cell], positive[cell]) for cell in sorted(tested)]
