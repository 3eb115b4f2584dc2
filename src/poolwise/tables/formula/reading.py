"""A table of pools, or of their members, with covariates: checked, and sorted by cluster and pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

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
from poolwise.tables.pools.ids import how_to_leave_out
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.reading import read_pools
from poolwise.tables.pools.results import read_retests
from poolwise.tables.pools.tally import Pools
from poolwise.tables.pools.target_rows import TargetRows
from poolwise.tables.rows.identities import check_agreement, id_column, identities, number_things, varies_within
from poolwise.tables.rows.selection import Selection


@dataclass(frozen=True)
class Retest:
    """The column of individual results, and their test's accuracy where it is not the pool's."""

    column: str
    sensitivity: float | None
    specificity: float | None


@dataclass(frozen=True)
class CovariateTable:
    """`order` sorts the selection's rows; the other arrays are in that order. See `Observations` for their meaning.

    `tally` counts the pools by size, with a stratum for each of the `targets`, if there are any. `clusters` numbers
    the unsorted rows for each random term's columns, and `cluster` the sorted ones for those that they are `sorted_by`.
    """

    selection: Selection
    order: Ints
    weight: Floats
    pools: Counts
    pool: Ints | None
    cluster: Ints | None
    retested: Ints | None
    retests: Counts | None
    tally: Counts
    targets: Column | None
    clusters: dict[tuple[str, ...], Ints]
    sorted_by: tuple[str, ...] | None
    from_totals: bool = False

    @property
    def observations(self) -> Observations:
        retests = Tests.of(self.retests) if self.retests else None
        return Observations(self.weight, Tests.of(self.pools), self.pool, self.retested, retests)

    def matrix(self, coding: Coding) -> tuple[list[str], Floats]:
        names, x = coding.matrix(self.selection)
        return names, x[self.order]

    def signature(self) -> bytes:
        """Equal for two tables of the same results, sizes and assays, however they are clustered."""
        pool = np.arange(len(self.order)) if self.pool is None else self.pool
        tests, retested = self.pools, np.zeros((2, len(pool)))
        if self.retests:
            retested[:, self.retested] = self.retests.positives + 1, self.retests.assay.youden
        fields = [values[pool] for values in (tests.pools, tests.positives, tests.sensitivity, tests.specificity)]
        by_row = np.array([self.weight, *fields, *retested])[:, np.argsort(self.order)]
        return by_row.tobytes() + repr((tests.dilution, tests.doubt)).encode()


def _tests(rows: Ints, size: Any, pools: Any, positives: Floats, assay: Assay) -> Counts:
    fields = (size, pools, positives, assay.sensitivity, assay.specificity)
    k, count, positive, se, sp = (np.asarray(each[rows] if np.ndim(each) else each)[..., None] for each in fields)
    return Counts.of(k, count, positive, replace(assay, sensitivity=se, specificity=sp))


def _read_retests(
    selection: Selection, layout: Layout, pools: Pools, first: Ints, retest: Retest
) -> tuple[Floats, Assay]:
    assert pools.pool is not None
    results = read_retests(selection, retest.column, layout)
    assay = Assay(retest.sensitivity or pools.assay.sensitivity, retest.specificity or pools.assay.specificity)
    if np.any(assay.youden <= 0):
        raise InputError("The retest's sensitivity and specificity must add up to more than 1.", "retest_sensitivity")
    positive = pools.positives[first][pools.pool] > 0
    cleared = np.bincount(pools.pool, ~((results == 0) & (assay.sensitivity == 1)))[pools.pool] == 0
    impossible = positive & cleared & (pools.assay.specificity == 1)
    impossible |= ~positive & (results == 1) & (assay.specificity == 1) & (pools.assay.sensitivity == 1)
    selection.check(
        retest.column,
        impossible,
        "contradicts its pool's result, which a perfect test cannot",
        f"Give {mention('sensitivity')} and {mention('specificity')}.",
    )
    return results, assay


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


def read_covariate_table(
    data: Any, layout: Layout, formulas: Sequence[Formula], retest: Retest | None
) -> CovariateTable:
    covariates = {variable.column: "formula" for formula in formulas for variable in formula.variables}
    groups = list(dict.fromkeys(term.columns for formula in formulas for term in formula.random))
    extra = {name: "cluster" for columns in groups for name in columns} | ({retest.column: "retest"} if retest else {})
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
    tally = pools.counts(pools.stratum, len(targets.codes) if targets else 1)
    size = pools.size + np.zeros(rows)
    if pools.pool is None or not layout.pool_id:
        order = np.arange(rows) if cluster is None else np.argsort(cluster, kind="stable")
        tests = _tests(order, size, pools.pools, pools.positives, pools.assay)
        in_order = None if cluster is None else cluster[order]
        return CovariateTable(
            selection, order, size[order], tests, None, in_order, None, None, tally, targets, clusters, sorted_by,
            pools.from_totals,
        )  # fmt: skip

    if layout.dilution or (retest and layout.doubt):
        cause = f"{mention('dilution')}, and retests of uncertain accuracy, need one row for each pool."
        raise InputError(cause, "pool_id", f"Leave {mention('pool_id')} out.")
    first, members = group(rows, (pools.pool, rows))[1], np.bincount(pools.pool)[pools.pool]
    for each in clusters.values():
        check_agreement(selection, layout.pool_id[0], first[pools.pool], "pool", "pool_id", cluster=each)
    _check_no_missing_member(selection, layout, list(covariates))
    # Once any row describes an individual, a pool that lacks a row lacks that member's covariates.
    if retest or any(varies_within(pools.pool, identities(selection[name])[0]).any() for name in covariates):
        selection.check(
            layout.pool_id[0],
            members != size,
            "is a pool whose rows are not as many as its size",
            "Give one row for each member, or leave out such pools "
            f"{how_to_leave_out(selection, layout, members != size)}.",
        )
    order = np.lexsort((pools.pool,) if cluster is None else (pools.pool, cluster))
    new_pool = np.diff(pools.pool[order], prepend=-1) != 0
    retested = retests = None
    if retest:
        results, assay = _read_retests(selection, layout, pools, first, retest)
        found = np.flatnonzero(~np.isnan(results[order]))
        if len(found):
            retested, retests = found, _tests(order[found], 1, 1, results, assay)
    tests = _tests(order[new_pool], size, 1, pools.positives, pools.assay)
    return CovariateTable(
        selection,
        order,
        (size / members)[order],
        tests,
        new_pool.cumsum() - 1,
        None if cluster is None else cluster[order],
        retested,
        retests,
        tally,
        targets,
        clusters,
        sorted_by,
    )
