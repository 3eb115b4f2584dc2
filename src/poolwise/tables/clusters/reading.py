"""A table of pools reduced to counts for each innermost cluster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, quoted
from poolwise.model.counts import Counts
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools.choosing import select_pools
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.reading import read_pools, stratum_keys
from poolwise.tables.rows.identities import number_things, spells_a_day_twice
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.reading import read_strata
from poolwise.tables.strata.strata import Strata
from poolwise.tables.strata.weights import read_weights, weighed


def check_cluster_labels(selection: Selection, name: str) -> None:
    selection.check(
        name, selection[name].missing(), "is no cluster", selection.or_leave_out("Fill it in", f"{name}!=,NA")
    )


def _check_one_spelling(selection: Selection, labels: dict[str, Column], names: Sequence[str]) -> None:
    """Within each parent, no cluster may go by two spellings."""
    parents = {
        name: Column(column.codes, np.arange(len(column.values)))
        for name, column in labels.items()
        if name not in names
    }
    for name in names:
        if spells_a_day_twice(name, labels[name]):
            raise InputError(
                f"{selection.name}: column {quoted(name)} spells one day in two ways, which would make two clusters "
                "of it.",
                "cluster",
                "Write its dates as 2025-07-14.",
            )
        parents[name] = labels[name]
        number_things(selection, parents, "cluster", can_merge=True)


def read_clusters(
    data: Any, layout: Layout, grouping: Grouping, names: Sequence[str]
) -> tuple[Selection, Strata, Counts]:
    """A cluster is a stratum's labels followed by its own, so a name reused under another parent is another cluster."""
    selection, size_field = select_pools(data, layout, grouping.wanted() | dict.fromkeys(names, "cluster"), grouping)
    found, cluster = read_strata(selection, replace(grouping, by=(*grouping.by, *names), weight=None))
    clusters, order = found.over([*grouping.names, *names])
    if grouping.weight:
        stratum = found.over(grouping.names)[1][cluster]
        clusters = weighed(clusters, order[cluster], read_weights(selection, grouping, stratum))
    _check_one_spelling(selection, {name: column.take(cluster) for name, column in found.columns.items()}, names)
    pools = read_pools(selection, layout, size_field, order[cluster], stratum_keys(found, cluster, layout, grouping))
    for name in names:
        check_cluster_labels(selection, name)
    return selection, clusters, pools.counts(pools.stratum, clusters.count)
