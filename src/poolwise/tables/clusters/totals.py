"""Which clusters of different strata are one and the same, as a total over those strata has to know."""

from collections.abc import Sequence

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import group
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.rows.identities import loose_identities
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.strata import Strata


def _meanings(grouping: Grouping, across: Sequence[tuple[str, bool]]) -> dict[str, bool]:
    names = {cells.key(grouping.time_column): PERIOD} if grouping.time_column else {}
    names |= {cells.key(name): name for name in grouping.names}
    same: dict[str, bool] = {}
    for name, meaning in across:
        if cells.key(name) not in names:
            raise InputError(
                f"{mention('clusters_across')} names {quoted(name)}, which is not one of the strata: "
                f"{listed(grouping.names)}.",
                "clusters_across",
            )
        if same.setdefault(names[cells.key(name)], meaning) != meaning:
            raise InputError(
                f"{mention('clusters_across')} gives {quoted(name)} two meanings.", "clusters_across", "Give it one."
            )
    return same


def _check_one_spelling(clusters: Strata, name: str) -> None:
    others = [(column.codes, len(column.values)) for other, column in clusters.columns.items() if other != name]
    alike, first = group(clusters.count, *others, loose_identities(clusters.columns[name]))
    again = np.flatnonzero(first[alike] != np.arange(clusters.count))
    if len(again):
        spellings = listed(clusters.columns[name].cell(row) for row in (first[alike[again[0]]], again[0]))
        raise InputError(
            f"The clusters {spellings} may be one.",
            "cluster",
            f"If so, join them with {mention('merge', 'NEW=OLD,OLD')}; if not, rename one.",
        )


def told_apart(
    clusters: Strata, grouping: Grouping, levels: Sequence[str], across: Sequence[tuple[str, bool]]
) -> Strata:
    """The clusters, with the outermost level renamed wherever one name stands for different clusters.

    Villages 1 to 30 of each region are different clusters, and villages 1 to 30 of each year the same ones.
    The table cannot say which, so `across` must, for each stratum column across which a name recurs.
    """
    same, outermost = _meanings(grouping, across), levels[0]
    different = [name for name in grouping.names if same.get(name) is False]
    distinct, which = clusters.over([*different, outermost])
    _check_one_spelling(distinct, outermost)
    for name in (name for name in grouping.names if name not in same):
        finer, _ = clusters.over([*different, outermost, name])
        if finer.count > distinct.count:
            holder = finer.over([*different, outermost])[1]
            example = finer.columns[outermost].cell(int(np.argmax(np.bincount(holder)[holder] > 1)))
            raise InputError(
                f"The {outermost} {quoted(example)} is in more than one {name}, and may or may not be one cluster.",
                "clusters_across",
                f"Give {mention('clusters_across', name + '=same')} if those were sampled again, or "
                f"{mention('clusters_across', name + '=different')} if only the name is reused.",
            )
    if not different:
        return clusters
    parts = [distinct.columns[name] for name in (*different, outermost)]
    labels = [" / ".join(column.cell(row) for column in parts) for row in range(distinct.count)]
    return Strata(clusters.count, clusters.columns | {outermost: Column(which, labels)})
