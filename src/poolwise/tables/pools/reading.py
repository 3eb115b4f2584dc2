"""The sizes, results and assay of the chosen rows, checked."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from poolwise.errors import MAX_SIZE
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.pools import ids
from poolwise.tables.pools.choosing import select_pools
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.results import read_results
from poolwise.tables.pools.tally import Pools
from poolwise.tables.rows.fields import Field, read_field
from poolwise.tables.rows.identities import Key, check_agreement
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.reading import read_strata
from poolwise.tables.strata.strata import Strata


def _check(selection: Selection, fields: Sequence[Field | None], where: Any, cause: str, remedy: str = "") -> None:
    """Blame the first of the fields that is a column."""
    columns = [name for name in fields if isinstance(name, str)]
    if columns and np.any(where):
        selection.fail(columns[0], np.broadcast_to(where, len(selection)), cause, remedy)


def _read_accuracy(selection: Selection, field: Field, what: str) -> Any:
    values = read_field(selection, field, whole=False)
    if isinstance(field, str):
        selection.check(field, ~((values > 0) & (values <= 1)), f"is not a {what} from 0 to 1", "Write 0.95 or 95%.")
    return values


def _read_assay(selection: Selection, layout: Layout) -> Assay:
    sensitivity = _read_accuracy(selection, layout.sensitivity, "sensitivity")
    specificity = _read_accuracy(selection, layout.specificity, "specificity")
    assay = Assay(sensitivity, specificity)
    cause = "is too low: sensitivity and specificity must add up to more than 1, or the test says nothing"
    _check(selection, (layout.sensitivity, layout.specificity), assay.youden <= 0, cause)
    return assay


def _read_outcomes(selection: Selection, layout: Layout) -> tuple[Floats, Any, dict[str, Flags]]:
    """Each row's positives (NaN if untested) and pools, and the untested rows by reason."""
    if layout.result:
        positives, reasons = read_results(selection, layout.result, layout.words)
        return positives, 1.0, reasons
    positives = read_field(selection, layout.positives, whole=True) + np.zeros(len(selection))
    tested = ~np.isnan(positives)
    pools = read_field(selection, layout.pools, whole=True, among=tested)
    _check(selection, [layout.pools], tested & np.isnan(pools), "is no number of pools", "Fill it in.")
    too_many = positives > pools
    _check(selection, [layout.positives, layout.pools], too_many, "gives more positives than pools", "Correct it.")
    return positives, pools, {"not tested": ~tested}


def _read_sizes(selection: Selection, field: Field | None, positives: Floats, tested: Flags) -> Any:
    size = read_field(selection, field, whole=True, among=tested)
    if isinstance(field, str):
        selection.check(field, tested & np.isnan(size), "is no pool size", selection.or_leave_out("Fill it in"))
        selection.check(field, tested & (size > MAX_SIZE), f"is over {MAX_SIZE:,}, the limit for a pool's size")
        impossible = (size == 0) & (positives > 0)
        selection.check(field, impossible, "is the size of a positive pool", "Correct the size or the result.")
    return size


def _kept(values: Any, keep: Flags) -> Any:
    """A number that stands for every row stays as it is."""
    return values[keep] if np.ndim(values) else values


def stratum_keys(strata: Strata, stratum: Ints, layout: Layout, grouping: Grouping) -> dict[str, Key]:
    """Each row's labels, under the table's own names for the columns. Only pool ids need them."""
    if not layout.pool_id:
        return {}
    keys = {name: (column.codes[stratum], len(column.values)) for name, column in strata.columns.items()}
    if grouping.time_column:
        periods = keys.pop(PERIOD)
        keys.setdefault(grouping.time_column, periods)
    return keys


def read_pools(
    selection: Selection, layout: Layout, size_field: Field | None, stratum: Ints, labels: Mapping[str, Key]
) -> Pools:
    """Check the rows, and skip those that are untested or empty. `labels` are what made the strata."""
    positives, pools, reasons = _read_outcomes(selection, layout)
    tested = ~np.isnan(positives)
    size = _read_sizes(selection, size_field, positives, tested)
    rows_read, pool = len(selection), None
    if layout.pool_id:
        named = ids.read_ids(selection, layout, tested)
        ids.check_strata(selection, layout, named, labels, positives, size)
        pool, first = group(rows_read, (stratum, int(stratum.max()) + 1), (named, rows_read))
        check_agreement(selection, layout.pool_id[0], first[pool], "pool", "pool_id", result=positives, size=size)
        ids.check_not_reused(selection, layout, pool, positives, None if size_field is None else size)

    empty = (size == 0) | (pools == 0)
    if np.any(empty):
        reasons = {"empty pool": np.broadcast_to(empty, rows_read)} | reasons
    if reasons:
        keep = selection.skip(reasons)
        if not keep.all():
            stratum, size, pools, positives, pool = (_kept(v, keep) for v in (stratum, size, pools, positives, pool))
    assay = _read_assay(selection, layout)
    if pool is None or not len(selection):
        return Pools(stratum, size, pools, positives, assay)

    # Each pool counts once, in the first of its rows that is left.
    pool, first = group(len(selection), (pool, rows_read))
    accuracy = {"sensitivity": assay.sensitivity, "specificity": assay.specificity}
    check_agreement(selection, layout.pool_id[0], first[pool], "pool", "pool_id", **accuracy)
    if size_field is None:
        size = ids.sizes_from_rows(selection, layout, pool)
    pools = (first[pool] == np.arange(len(pool))).astype(float)
    return Pools(stratum, size, pools, positives * pools, assay, pool)


def read_table(
    data: Any, layout: Layout, grouping: Grouping, also: Mapping[str, str] | None = None
) -> tuple[Selection, Strata, Pools]:
    selection, size_field = select_pools(data, layout, grouping.wanted() | dict(also or {}))
    strata, stratum = read_strata(selection, grouping)
    labels = stratum_keys(strata, stratum, layout, grouping)
    return selection, strata, read_pools(selection, layout, size_field, stratum, labels)
