"""Pool results generated from a known prevalence."""

from collections.abc import Sequence

import numpy as np

from poolwise.errors import MAX_OUTCOMES, InputError, mention
from poolwise.model.assay import Assay
from poolwise.planning.ranking import Table

MOST_ROWS = 5 * MAX_OUTCOMES


def simulated_pools(
    prevalences: Sequence[float], pools: Sequence[int], sizes: Sequence[int], assay: Assay, runs: int, seed: int
) -> Table:
    """One row for each run, prevalence and pool. `pools` is one number for all sizes, or one for each."""
    if len(pools) not in (1, len(sizes)):
        raise InputError(f"{mention('pools')} must be one number, or one for each {mention('size')}.", "pools")
    pools_of_size = np.broadcast_to(pools, len(sizes))
    if runs * len(prevalences) * int(pools_of_size.sum()) > MOST_ROWS:
        raise InputError(f"That makes over {MOST_ROWS:,} rows, the limit.", "pools", "Ask for fewer pools or runs.")
    grids = np.meshgrid(np.arange(1, runs + 1), prevalences, np.repeat(sizes, pools_of_size), indexing="ij")
    run, prevalence, size = (grid.ravel() for grid in grids)
    generator = np.random.default_rng(seed)
    of_each_run = assay.drawn(generator, (runs,)).indexed(run - 1)
    positive = generator.random(len(run)) < of_each_run.positive_chance(prevalence, size)
    return {"run": run, "prevalence": prevalence, "size": size, "result": positive.astype(np.int64)}
