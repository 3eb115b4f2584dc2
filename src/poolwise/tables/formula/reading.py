"""A table of pools, or of their members, with covariates: checked, and sorted by cluster and pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.observation import Observations, Tests
from poolwise.numerics.arrays import Floats, Ints, group
from poolwise.tables.clusters.reading import check_cluster_labels
from poolwise.tables.formula.covariates import Coding
from poolwise.tables.formula.parser import Formula
from poolwise.tables.parsing import headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools.choosing import select_pools
from poolwise.tables.pools.ids import check_a_row_a_member, how_to_leave_out
from poolwise.tables.pools.individuals import check_same_in_all_rows
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.reading import read_pools
from poolwise.tables.pools.target_rows import TargetRows
from poolwise.tables.rows.identities import check_agreement, id_column, identities, number_things, varies_within
from poolwise.tables.rows.selection import Selection

# Most tables have no retests, and start sooner without their model. So it is imported where it is used.
if TYPE_CHECKING:
    from poolwise.tables.pools.members import Members


@dataclass(frozen=True)
class CovariateTable:
    """`order` sorts the selection's rows; the other arrays are in that order. See `Observations` for their meaning.

    `tally` counts the pools by size, with a stratum for each of the `targets`, if there are any. `clusters` numbers
    the unsorted rows for each random term's columns, and `cluster` the sorted ones for those that they are `sorted_by`.

    With `members`, each row is one of their individuals. Where those have ids, `pools` are all the tests, in no order.
    """

    selection: Selection
    order: Ints
    weight: Floats
    pools: Counts
    pool: Ints | None
    cluster: Ints | None
    members: "Members | None"
    tally: Counts
    targets: Column | None
    clusters: dict[tuple[str, ...], Ints]
    sorted_by: tuple[str, ...] | None
    from_totals: bool = False

    @property
    def pools_alone(self) -> Observations:
        """Without any retests. Individuals that have ids have no one pool."""
        if self.members and self.pools.dilution:
            from poolwise.model.protocols.observations import DilutedPools

            return DilutedPools(self.weight, Tests.of(self.pools), self.pool)
        return Observations(self.weight, Tests.of(self.pools), self.pool)

    @cached_property
    def observations(self) -> Observations:
        if not self.members:
            return self.pools_alone
        from poolwise.model.protocols.observations import ProtocolObservations

        with self.members.refusing_tangles(self.order):
            return ProtocolObservations.of(self.members.protocol.of_members(self.order))

    def matrix(self, coding: Coding) -> tuple[list[str], Floats]:
        names, x = coding.matrix(self.selection)
        return names, x[self.order]

    def signature(self) -> bytes:
        """Equal for two tables of the same results, sizes and assays, however they are clustered."""
        tests = self.pools
        if self.members:
            protocol = self.members.protocol
            accuracy = protocol.assay.sensitivity, protocol.assay.specificity
            fields = [protocol.test, protocol.member, protocol.positive, *map(np.asarray, accuracy)]
        else:
            pool = np.arange(len(self.order)) if self.pool is None else self.pool
            by_pool = tests.pools, tests.positives, tests.sensitivity, tests.specificity
            fields = [each[np.argsort(self.order)] for each in (self.weight, *(values[pool] for values in by_pool))]
        return b"".join(each.tobytes() for each in fields) + repr((tests.dilution, tests.doubt)).encode()


def _tests(rows: Ints, size: Any, pools: Any, positives: Floats, assay: Assay) -> Counts:
    fields = (size, pools, positives, assay.sensitivity, assay.specificity)
    k, count, positive, se, sp = (np.asarray(each[rows] if np.ndim(each) else each)[..., None] for each in fields)
    return Counts.of(k, count, positive, replace(assay, sensitivity=se, specificity=sp))


def _read_clusters(selection: Selection, columns: tuple[str, ...], others: Sequence[str]) -> Ints:
    for name in columns:
        check_cluster_labels(selection, name)
    cluster = number_things(selection, {name: id_column(selection, name, None) for name in columns}, "cluster")
    if not cluster.max():
        raise InputError(
            f"There is one cluster only in {quoted(name)}, so the spread between clusters is unknown.",
            "cluster",
            f"Leave out {mention('cluster')}, or that random term.",
        )
    # A site may be seen in several years or hold several species, but it lies in one region.
    for area in others:
        if headings.names_only(area, headings.AREA) and headings.mentions(name, headings.SPOT):
            selection.check(
                name,
                varies_within(cluster, identities(selection[area])[0])[cluster],
                f"stands in more than one {quoted(area)}, and would count as one cluster",
                f"Give each cluster a label of its own, such as North-1 and South-1, or write (1 | {area}:{name}); if "
                "it is indeed one cluster, name the column 'cluster'.",
            )
    return cluster


def _check_no_missing_member(selection: Selection, layout: Layout, covariates: Sequence[str]) -> None:
    """A member cannot be left out alone, since the pool's result came from it too."""
    missing = {name: selection[name].missing() for name in covariates}
    for name, rows in missing.items():
        if rows.any():
            advice = how_to_leave_out(selection, layout, np.any(list(missing.values()), axis=0))
            selection.fail(name, rows, "is a missing covariate", f"Fill it in, or leave out whole pools {advice}.")


def _read_targets(selection: Selection, formula: Formula) -> tuple[Column | None, Ints]:
    """The targets, if the table has that layout, and the number of each row's."""
    if not isinstance(selection, TargetRows):
        return None, np.zeros(len(selection), dtype=np.intp)
    column = selection[selection.target]
    target, first = group(len(selection), (column.codes, len(column.values)))
    if len(first) > 1 and selection.target not in (variable.column for variable in formula.variables):
        raise InputError(
            f"The formula lacks {quoted(selection.target)}, so each pool would count once for each of "
            f"{len(first)} targets.",
            "formula",
            f"Add it, as in 'result ~ {selection.target} * zone', or choose one with "
            f"{mention('where', f'{selection.target}={column.cell(0)}')}.",
        )
    return column.take(first), target


def _of_individuals(members: "Members", table: CovariateTable, covariates: Sequence[str]) -> CovariateTable:
    """From a table with a row for each test and member, one with a row for each individual."""
    from poolwise.model.protocols.observations import in_units

    selection, protocol = members.selection, members.protocol
    described = {name: identities(selection[name])[0] for name in covariates}
    described |= {":".join(columns): cluster for columns, cluster in table.clusters.items()}
    check_same_in_all_rows(selection, members.layout, members.individual, described)
    clusters = {columns: cluster[members.row] for columns, cluster in table.clusters.items()}
    order = in_units(protocol, clusters[table.sorted_by]) if table.sorted_by else in_units(protocol)
    return replace(
        table,
        selection=selection.of_rows(members.row),
        order=order,
        weight=np.ones(len(order)),
        pool=None,
        cluster=clusters[table.sorted_by][order] if table.sorted_by else None,
        clusters=clusters,
    )


def read_covariate_table(data: Any, layout: Layout, formulas: Sequence[Formula]) -> CovariateTable:
    covariates = {variable.column: "formula" for formula in formulas for variable in formula.variables}
    groups = list(dict.fromkeys(term.columns for formula in formulas for term in formula.random))
    extra = {name: "cluster" for columns in groups for name in columns}
    selection, size_field = select_pools(data, layout, covariates | extra)
    targets, target = _read_targets(selection, formulas[0])
    pools = read_pools(selection, layout, size_field, target, {})
    rows = len(selection)
    if not rows:
        raise InputError(
            f"{selection.name} has no tested pool.", "data", f"Check the result column, and {mention('where')}."
        )
    others = [*covariates, *(name for columns in groups for name in columns)]
    clusters = {columns: _read_clusters(selection, columns, others) for columns in groups}
    sorted_by = next((formula.lone_cluster for formula in formulas if formula.lone_cluster), None)
    cluster = clusters[sorted_by] if sorted_by else None
    tally = replace(pools, members=None).counts(pools.stratum, len(targets.codes) if targets else 1)
    size = pools.size + np.zeros(rows)
    if pools.pool is None or not layout.pool_id:
        order = np.arange(rows) if cluster is None else np.argsort(cluster, kind="stable")
        tests = _tests(order, size, pools.pools, pools.positives, pools.assay)
        in_order = None if cluster is None else cluster[order]
        return CovariateTable(
            selection, order, size[order], tests, None, in_order, None, tally, targets, clusters, sorted_by,
            pools.from_totals,
        )  # fmt: skip

    first, own_rows = group(rows, (pools.pool, rows))[1], np.bincount(pools.pool)[pools.pool]
    for each in clusters.values():
        check_agreement(
            selection,
            layout.pool_id[0],
            first[pools.pool],
            "test" if layout.individual_id else "pool",
            "pool_id",
            cluster=each,
        )
    _check_no_missing_member(selection, layout, list(covariates))
    members = pools.members
    # Once any row describes an individual, a pool that lacks a row lacks that member's covariates.
    if not members and any(varies_within(pools.pool, identities(selection[name])[0]).any() for name in covariates):
        check_a_row_a_member(selection, layout, own_rows != size)
        if layout.dilution:
            from poolwise.tables.pools.members import PoolRows, read_members

            members = read_members(
                selection, layout, PoolRows(pools.pool, pools.stratum, size, pools.positives, pools.assay)
            )
    order = np.lexsort((pools.pool,) if cluster is None else (pools.pool, cluster))
    new_pool = np.diff(pools.pool[order], prepend=-1) != 0
    table = CovariateTable(
        selection,
        order,
        (size / own_rows)[order],
        _tests(order[new_pool], size, 1, pools.positives, pools.assay),
        new_pool.cumsum() - 1,
        None if cluster is None else cluster[order],
        members,
        tally,
        targets,
        clusters,
        sorted_by,
    )
    return _of_individuals(members, table, list(covariates)) if members and layout.individual_id else table
