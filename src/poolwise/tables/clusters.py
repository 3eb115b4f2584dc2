"""A table of pools reduced to counts for each innermost cluster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from poolwise.core.counts import Counts
from poolwise.tables.layout import Layout
from poolwise.tables.pools import open_sheet, read_pools
from poolwise.tables.sheet import Sheet
from poolwise.tables.strata import Grouping, Strata, read_strata


def check_cluster_labels(sheet: Sheet, name: str) -> None:
    sheet.check(
        name, sheet[name].missing(), f"is no cluster. Fill it in, or leave such rows out with --where {name}!=,NA"
    )


def read_clusters(data: Any, layout: Layout, grouping: Grouping, names: Sequence[str]) -> tuple[Sheet, Strata, Counts]:
    """A cluster is a stratum's labels followed by its own, so a name reused under another parent is another cluster."""
    sheet, size_field = open_sheet(data, layout, grouping.wanted() | dict.fromkeys(names, "cluster"))
    found, cluster = read_strata(sheet, replace(grouping, by=(*grouping.by, *names)))
    clusters, order = found.over([*grouping.names, *names])
    pools = read_pools(sheet, layout, size_field, order[cluster])
    for name in names:
        check_cluster_labels(sheet, name)
    return sheet, clusters, pools.counts(pools.stratum, clusters.count)
