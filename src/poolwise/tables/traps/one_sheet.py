"""Catches that stand in the pool table, beside the results."""

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools.results import holds_no_pool
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.identities import loose_identities
from poolwise.tables.rows.selection import Selection
from poolwise.tables.traps.layout import USUAL_CATCH, TrapLayout


def check_has_catches(pools: Selection, layout: TrapLayout) -> None:
    if layout.catches == USUAL_CATCH and not pools.table.has(USUAL_CATCH[0][1]):
        raise InputError(
            "A vector index needs the traps' catches.",
            "traps",
            f"Give their table with {mention('traps')} or, if {pools.name} holds them too, name their column with "
            f"{mention('catch')}.",
        )


def skip_empty_traps(pools: Selection, size_field: Field | None, column: str) -> None:
    """An empty trap's row has no pool. Its blank in that column must not make a species or target without a name."""
    pools.skip({"not tested": pools[column].missing() & holds_no_pool(pools, size_field)})


def further_pools(visit: Ints, species: Column | None, counts: Floats) -> Flags:
    """The rows with no catch, where another row has that of their visit and species."""
    rows = len(visit)
    entry = group(rows, (visit, rows), loose_identities(species))[0] if species else visit
    has_catch = ~np.isnan(counts).all(axis=0)
    return np.asarray(~has_catch & np.isin(entry, entry[has_catch]))


def empty_trap_notices(name: str, visit: Ints, catch: Floats) -> list[str]:
    """A lab's sheet often lacks the traps that gave it no pool. `visit` and `catch` are by row."""
    if (np.bincount(visit, catch) == 0).any():
        return []
    return [f"{name} has no empty trap. If some were left out for lack of a pool, the abundance is too high."]
