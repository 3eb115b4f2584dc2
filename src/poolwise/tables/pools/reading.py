"""The sizes, results and assay of the chosen rows, checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.pools import ids
from poolwise.tables.pools.choosing import select_pools
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.results import positives_of, read_outcomes, reasons_to_skip
from poolwise.tables.pools.sizes import account_for_unknown, read_sizes
from poolwise.tables.pools.tally import Pools
from poolwise.tables.pools.target_rows import TargetRows
from poolwise.tables.rows.fields import Field, check_fields, read_field
from poolwise.tables.rows.identities import Key, check_agreement, check_one_file, identities
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.reading import read_strata
from poolwise.tables.strata.strata import Strata


def _read_accuracy(selection: Selection, field: Field, what: str) -> Any:
    values = read_field(selection, field, whole=False)
    if isinstance(field, str):
        selection.check(field, ~((values > 0) & (values <= 1)), f"is not a {what} from 0 to 1", "Write 0.95 or 95%.")
    return values


def _read_assay(selection: Selection, layout: Layout) -> Assay:
    sensitivity = _read_accuracy(selection, layout.sensitivity, "sensitivity")
    specificity = _read_accuracy(selection, layout.specificity, "specificity")
    assay = Assay(sensitivity, specificity, layout.dilution, layout.doubt)
    cause = "is too low: sensitivity and specificity must add up to more than 1, or the test says nothing"
    check_fields(selection, (layout.sensitivity, layout.specificity), assay.youden <= 0, cause)
    return assay


def _read_positives(
    selection: Selection, layout: Layout, size_field: Field | None
) -> tuple[Floats, Any, dict[str, Flags]]:
    """Each row's positives (NaN if untested) and pools, and the untested rows by reason."""
    if isinstance(selection, TargetRows):
        return positives_of(selection.outcomes), 1.0, reasons_to_skip(selection.outcomes)
    if layout.results:
        outcomes = read_outcomes(selection, layout.results[0], layout, size_field)
        return positives_of(outcomes), 1.0, reasons_to_skip(outcomes)
    positives = read_field(selection, layout.positives, whole=True) + np.zeros(len(selection))
    tested = ~np.isnan(positives)
    pools = read_field(selection, layout.pools, whole=True, among=tested)
    check_fields(selection, [layout.pools], tested & np.isnan(pools), "is no number of pools", "Fill it in.")
    too_many = positives > pools
    check_fields(
        selection, [layout.positives, layout.pools], too_many, "gives more positives than pools", "Correct it."
    )
    return positives, pools, {"not tested": ~tested}


def _kept(values: Any, keep: Flags) -> Any:
    """A number that stands for every row stays as it is."""
    return values[keep] if np.ndim(values) else values


def _whole_pools(selection: Selection, named: Ints | None, pool: Ints | None) -> Ints | None:
    """With pool ids, a number for each pool that is the same under every target."""
    return named if isinstance(selection, TargetRows) else pool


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
    positives, pools, reasons = _read_positives(selection, layout, size_field)
    tested = ~np.isnan(positives)
    size = read_sizes(selection, layout, size_field, pools, positives)
    rows_read, pool, named = len(selection), None, None
    if layout.pool_id:
        named = ids.read_ids(selection, layout, tested)
        of_one_test = named
        if isinstance(selection, TargetRows):
            of_one_test = group(rows_read, identities(selection[selection.target]), (named, rows_read))[0]
        ids.check_strata(selection, layout, of_one_test, labels, positives, size)
        pool, first = group(rows_read, (stratum, int(stratum.max()) + 1), (of_one_test, rows_read))
        check_one_file(selection, layout.pool_id[0], first[pool])
        check_agreement(selection, layout.pool_id[0], first[pool], "pool", "pool_id", result=positives, size=size)
        ids.check_not_reused(selection, layout, pool, positives, None if size_field is None else size)

    empty = (size == 0) | (pools == 0)
    if np.any(empty):
        reasons = {"empty pool": np.broadcast_to(empty, rows_read)} | reasons
    if isinstance(size_field, str) and (unknown := np.isnan(size) & tested & ~empty).any():
        account_for_unknown(
            selection, layout, size_field, unknown, pools, positives, _whole_pools(selection, named, pool)
        )
        reasons["unknown size"] = unknown
    if reasons:
        keep = selection.skip(reasons)
        if not keep.all():
            stratum, size, pools, positives, pool = (_kept(v, keep) for v in (stratum, size, pools, positives, pool))
    assay = _read_assay(selection, layout)
    if pool is None or not len(selection):
        return Pools(stratum, size, pools, positives, assay, from_totals=layout.individuals is not None)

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
    selection, size_field = select_pools(data, layout, grouping.wanted() | dict(also or {}), grouping)
    strata, stratum = read_strata(selection, grouping)
    labels = stratum_keys(strata, stratum, layout, grouping)
    return selection, strata, read_pools(selection, layout, size_field, stratum, labels)
