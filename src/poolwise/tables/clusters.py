"""A table of pools reduced to counts for each innermost cluster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, quoted
from poolwise.model.counts import Counts
from poolwise.tables.layout import Layout
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools import open_sheet, read_pools, stratum_keys
from poolwise.tables.rows.identities import number_things, spells_a_day_twice
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata import Grouping, Strata, read_strata


def check_cluster_labels(sheet: Selection, name: str) -> None:
    sheet.check(
        name, sheet[name].missing(), f"is no cluster. Fill it in, or leave such rows out with --where {name}!=,NA"
    )


def _check_one_spelling(sheet: Selection, labels: dict[str, Column], names: Sequence[str]) -> None:
    """Within each parent, no cluster may go by two spellings."""
    parents = {
        name: Column(column.codes, np.arange(len(column.values)))
        for name, column in labels.items()
        if name not in names
    }
    for name in names:
        if spells_a_day_twice(name, labels[name]):
            raise InputError(
                f"{sheet.name}: column {quoted(name)} spells one day in two ways, which would make two clusters of it. "
                "Write its dates as 2025-07-14.",
                "cluster",
            )
        parents[name] = labels[name]
        number_things(sheet, parents, "cluster", " or join them with --merge NEW=OLD,OLD")


def read_clusters(
    data: Any, layout: Layout, grouping: Grouping, names: Sequence[str]
) -> tuple[Selection, Strata, Counts]:
    """A cluster is a stratum's labels followed by its own, so a name reused under another parent is another cluster."""
    sheet, size_field = open_sheet(data, layout, grouping.wanted() | dict.fromkeys(names, "cluster"))
    found, cluster = read_strata(sheet, replace(grouping, by=(*grouping.by, *names)))
    clusters, order = found.over([*grouping.names, *names])
    _check_one_spelling(sheet, {name: column.take(cluster) for name, column in found.columns.items()}, names)
    pools = read_pools(sheet, layout, size_field, order[cluster], stratum_keys(found, cluster, layout, grouping))
    for name in names:
        check_cluster_labels(sheet, name)
    return sheet, clusters, pools.counts(pools.stratum, clusters.count)
