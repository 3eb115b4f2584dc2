"""The sizes, results and assay of the chosen rows, checked."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.errors import mention, options_renamed
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags, Floats, Ints, group, sums
from poolwise.tables.parsing import headings
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.pools import ids
from poolwise.tables.pools.choosing import select_pools
from poolwise.tables.pools.hidden_retests import check_pools_are_independent
from poolwise.tables.pools.individuals import read_individuals
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.results import positives_of, read_outcomes, read_retests, reasons_to_skip
from poolwise.tables.pools.sizes import account_for_unknown, read_sizes
from poolwise.tables.pools.tally import Pools
from poolwise.tables.pools.target_rows import TargetRows
from poolwise.tables.rows.fields import Field, check_fields, read_field
from poolwise.tables.rows.identities import Key, check_agreement, check_one_file, identities, varies_within
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.reading import read_strata
from poolwise.tables.strata.strata import Strata

_UNCERTAIN = re.compile(r"\d ?(/|%?\.\.) ?\d|beta:")


def _read_accuracy(selection: Selection, field: Field, what: str) -> Any:
    if isinstance(field, str) and not selection[field].numeric:
        remedy = f"A column takes exact figures. To allow for doubt, give it as {mention(what)} itself, for all pools."
        is_study = selection[field].where(lambda cell: bool(_UNCERTAIN.search(str(cell))))
        selection.check(field, is_study, f"is an uncertain {what}", remedy)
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


def _target_keys(selection: Selection, labels: Mapping[str, Key]) -> list[Key]:
    """What tells the tests for one target from those for another, which may have the same ids and members."""
    if isinstance(selection, TargetRows):
        return [identities(selection[selection.target])]
    return [key for name, key in labels.items() if headings.names_targets(name)]


def _number_pools(
    selection: Selection,
    layout: Layout,
    named: Ints,
    stratum: Ints,
    labels: Mapping[str, Key],
    positives: Floats,
    size: Any,
) -> tuple[Ints, Ints]:
    """Each row's pool, and each pool's first row. `named` numbers the rows' ids."""
    rows = len(selection)
    if layout.mixed:
        return group(rows, *_target_keys(selection, labels), (named, rows))
    of_one_test = named
    if isinstance(selection, TargetRows):
        of_one_test = group(rows, identities(selection[selection.target]), (named, rows))[0]
    ids.check_strata(selection, layout, of_one_test, labels, positives, size)
    return group(rows, (stratum, int(stratum.max()) + 1), (of_one_test, rows))


def _check_sizes_of_mixed_pools(
    selection: Selection, layout: Layout, name: str, pool: Ints, size: Floats, positives: Floats
) -> None:
    """`size` is NaN where it is unknown, and 0 in a row with no result."""
    if layout.rows_are_parts:
        cause = "is no number of members, though the pool's result came from them too"
        selection.check(name, np.isnan(size), cause, "Fill it in, or blank the result in all of the pool's rows.")
        is_empty = sums(pool, size, len(pool))[pool] == 0
        selection.check(name, is_empty & (positives > 0), "leaves a positive pool empty", "Correct it or the result.")
    else:
        remedy = (
            f"If it counts each row's part of the pool, give {mention('members', name)} in place of {mention('size')}."
        )
        selection.check(name, varies_within(pool, np.nan_to_num(size))[pool], "differs between a pool's rows", remedy)


def _pending(selection: Selection, layout: Layout, is_pending: Any, stratum: Ints, pool: Ints | None) -> Ints:
    """The stratum of each pool that awaits its result. Rows that share an id are one, and a blank is no id."""
    rows = np.flatnonzero(is_pending)
    if pool is None or not len(rows):
        return stratum[rows]
    lacks_id = np.any([selection[name].missing()[rows] for name in layout.pool_id], axis=0)
    with_id = rows[~lacks_id]
    first_rows = with_id[np.unique(pool[with_id], return_index=True)[1]]
    return stratum[np.append(first_rows, rows[lacks_id])]


def _check_rows_agree(selection: Selection, layout: Layout, first: Ints, **fields: Any) -> None:
    thing = "test" if layout.individual_id else "pool"
    check_agreement(selection, layout.pool_id[0], first, thing, "pool_id", **fields)


def _check_rows_of_pools(
    selection: Selection,
    layout: Layout,
    size_field: Field | None,
    pool: Ints,
    first: Ints,
    size: Any,
    positives: Floats,
) -> None:
    """The rows under one id must tell of one pool. `first` is each pool's first row."""
    check_one_file(selection, layout.pool_id[0], first[pool])
    _check_rows_agree(selection, layout, first[pool], result=positives)
    if layout.mixed and isinstance(size_field, str) and not layout.has_retests:
        tested_size = np.where(np.isnan(positives), 0, size)
        _check_sizes_of_mixed_pools(selection, layout, size_field, pool, tested_size, positives)
    if not layout.rows_are_parts:
        _check_rows_agree(selection, layout, first[pool], size=size)
    if not (layout.mixed or layout.individual_id):
        ids.check_not_reused(selection, layout, pool, positives, None if size_field is None else size)


def read_pools(
    selection: Selection, layout: Layout, size_field: Field | None, stratum: Ints, labels: Mapping[str, Key]
) -> Pools:
    """Check the rows, and skip those that are untested or empty. `labels` are what made the strata."""
    positives, pools, reasons = _read_positives(selection, layout, size_field)
    tested = ~np.isnan(positives)
    size = read_sizes(selection, layout, size_field, pools, positives)
    rows_read, pool, named, individual = len(selection), None, None, None
    if layout.pool_id:
        named = ids.read_ids(selection, layout, tested)
        if layout.individual_id:
            individual = read_individuals(selection, layout, tested, labels, _target_keys(selection, labels))
        pool, first = _number_pools(selection, layout, named, stratum, labels, positives, size)
        _check_rows_of_pools(selection, layout, size_field, pool, first, size, positives)
    empty = (size == 0) | (pools == 0)
    pending = _pending(selection, layout, reasons.get("pending", False) & np.logical_not(empty), stratum, pool)
    if np.any(empty):
        reasons = {"no members" if layout.rows_are_parts else "empty pool": np.broadcast_to(empty, rows_read)} | reasons
    if isinstance(size_field, str) and (unknown := np.isnan(size) & tested & ~empty).any():
        account_for_unknown(
            selection, layout, size_field, unknown, pools, positives, _whole_pools(selection, named, pool)
        )
        reasons["unknown size"] = unknown
    retests, alone = None, np.zeros(rows_read, dtype=bool)
    if layout.retest and pool is not None:
        retests = read_retests(selection, layout.retest.column, layout, pool, positives)
        # Where a pool has no result, a member's own test still counts, as a pool of one.
        alone = ~tested & ~np.isnan(retests)
        reasons = {reason: marked & ~alone for reason, marked in reasons.items()}
        pool = np.where(alone, rows_read + np.arange(rows_read), pool)
        size, positives = np.where(alone, 1.0, size), np.where(alone, retests, positives)
    if reasons:
        keep = selection.skip(reasons)
        if not keep.all():
            stratum, size, pools, positives, pool = (_kept(v, keep) for v in (stratum, size, pools, positives, pool))
            individual, retests, alone = (_kept(v, keep) for v in (individual, retests, alone))
            labels = {name: (codes[keep], span) for name, (codes, span) in labels.items()}
    assay = _read_assay(selection, layout)
    if pool is None or not len(selection):
        return Pools(
            stratum, size, pools, positives, assay, from_totals=layout.individuals is not None, pending=pending
        )

    # Each pool counts once, in the first of its rows that is left.
    pool, first = group(len(selection), (pool, int(pool.max()) + 1))
    accuracy = {"sensitivity": assay.sensitivity, "specificity": assay.specificity}
    _check_rows_agree(selection, layout, first[pool], **accuracy)
    if not (layout.individual_id or layout.rows_are_parts):
        targets = _target_keys(selection, labels)
        check_pools_are_independent(selection, layout, pool, positives[first] > 0, stratum, targets)
    if size_field is None:
        size = ids.sizes_from_rows(selection, layout, pool, alone)
    pools = (first[pool] == np.arange(len(pool))).astype(float)
    found = Pools(stratum, size, pools, positives * pools, assay, pool, pending=pending)
    if not (layout.has_retests or layout.mixed):
        return found
    # Most tables have no retests, and start sooner without their model.
    from poolwise.tables.pools.members import PoolRows, check_rows_are_individuals, read_members

    rows = PoolRows(pool, stratum, size, positives, assay, retests, alone)
    if size_field is None and not layout.has_retests:
        check_rows_are_individuals(selection, rows)
    return replace(found, members=read_members(selection, layout, rows, individual))


def _without_stray_strata(strata: Strata, pools: Pools, target: str | None) -> tuple[Strata, Pools]:
    """A line with no label and no result, such as a row of units or a footnote, makes no stratum."""
    labels = [column for name, column in strata.columns.items() if name != target]
    if not labels:
        return strata, pools
    is_stray = np.all([column.blank_values()[column.codes] for column in labels], axis=0)
    if is_stray.any():
        is_stray[pools.stratum] = False
    if not is_stray.any() or is_stray.all():
        return strata, pools
    renumbered = np.cumsum(~is_stray) - 1
    pending = renumbered[pools.pending[~is_stray[pools.pending]]]
    return strata.take(np.flatnonzero(~is_stray)), replace(pools, stratum=renumbered[pools.stratum], pending=pending)


def read_table(
    data: Any, layout: Layout, grouping: Grouping, also: Mapping[str, str] | None = None
) -> tuple[Selection, Strata, Pools]:
    with options_renamed(layout.spelled_as):
        selection, size_field = select_pools(data, layout, grouping.wanted() | dict(also or {}), grouping)
        strata, stratum = read_strata(selection, grouping)
        labels = stratum_keys(strata, stratum, layout, grouping)
        pools = read_pools(selection, layout, size_field, stratum, labels)
        return selection, *_without_stray_strata(strata, pools, grouping.target)
