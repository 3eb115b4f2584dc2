"""The pools' sizes: given for each row, unknown, or known only from a total of individuals."""

from typing import Any

import numpy as np

from poolwise.errors import MAX_SIZE, InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.parsing import cells, headings
from poolwise.tables.pools.dependence import filled_only_for
from poolwise.tables.pools.layout import Layout
from poolwise.tables.rows.fields import Field, check_fields, read_field
from poolwise.tables.rows.selection import Selection

# Totals rise with the pools, so that dividing by the pools takes away much of their spread, on the log scale.
_SPREAD_LEFT = 0.6
# That may be chance in fewer rows than this, unless the sizes are also larger than pools usually are.
_ROWS_BEYOND_CHANCE = 6
_LARGEST_USUAL_POOL = 200


def _rises_with_pools(size: Floats, pools: Floats) -> bool:
    is_proportional = np.log(size / pools).std() < _SPREAD_LEFT * np.log(size).std()
    rows = len(np.unique(size + 1j * pools))
    return bool(is_proportional and (rows >= _ROWS_BEYOND_CHANCE or size.max() > _LARGEST_USUAL_POOL))


def _check_not_totals(selection: Selection, name: str, size: Floats, pools: Floats) -> None:
    """Totals taken for sizes would make the prevalence many times too low. The arrays are of the tested rows."""
    if not (pools > 1).any() or (size < pools).any():
        return
    says_size = headings.is_size_of_one_pool(name)
    if not says_size and headings.mentions(name, headings.TOTAL):
        evidence = "by its name"
    elif _rises_with_pools(size, pools):
        evidence = "as it rises with the number of pools"
    else:
        return
    cause = (
        f"{selection.name}: column {quoted(name)} seems, {evidence}, to count the individuals in all of a row's pools."
    )
    remedy = f"If so, give {mention('individuals', name)} in place of {mention('size')}"
    if says_size:
        selection.notices.append(f"{cause} {remedy}.")
    else:
        raise InputError(cause, "size", f"{remedy}; if it is the size of each pool, name the column 'pool size'.")


def _mean_sizes(selection: Selection, layout: Layout, pools: Any, tested: Flags) -> Floats:
    individuals = read_field(selection, layout.individuals, whole=True, among=tested) + np.zeros(len(selection))
    fields = layout.individuals, layout.pools, layout.positives
    remedy = f"Correct it or, for the size of each pool, give {mention('size')} in place of {mention('individuals')}."
    check_fields(selection, fields, tested & (individuals < pools), "gives fewer individuals than pools", remedy)
    check_fields(selection, fields, tested & (individuals > 0) & (pools == 0), "gives individuals but no pool", remedy)
    size = individuals / np.maximum(pools, 1)
    check_fields(selection, fields, tested & (size > MAX_SIZE), f"gives pools of over {MAX_SIZE:,}, the limit")
    return size


def read_sizes(selection: Selection, layout: Layout, field: Field | None, pools: Any, positives: Floats) -> Any:
    """Each row's pool size, NaN if unknown, or one for all. From a total of individuals it is the mean size."""
    tested = ~np.isnan(positives)
    # The parts of a mixed pool are checked together, once it is known which they are.
    if isinstance(field, str) and not selection.typed and not layout.rows_are_parts:
        # A blank in a file may stand for the size above it. In a frame, it is the only way to say NA.
        blank = selection[field].blank_values()[selection[field].codes]
        remedy = selection.or_leave_out("Fill it in, write NA if it is unknown")
        if layout.has_retests:
            remedy = "Fill it in."
        elif layout.pool_id:
            remedy = "Fill it in or, if it is unknown, write NA in all of the pool's rows."
        what = "pool size" if layout.individuals is None else "number of individuals"
        selection.check(field, tested & blank & (pools != 0), f"is no {what}", remedy)
    if layout.individuals is not None:
        return _mean_sizes(selection, layout, pools, tested)
    size = read_field(selection, field, whole=True, among=tested)
    if isinstance(field, str):
        if np.ndim(pools) or pools > 1:
            used = tested & (size > 0) & (pools > 0)
            _check_not_totals(selection, field, size[used], np.broadcast_to(pools, len(size))[used])
        selection.check(field, tested & (size > MAX_SIZE), f"is over {MAX_SIZE:,}, the limit for a pool's size")
        if not layout.rows_are_parts:
            impossible = (size == 0) & (positives > 0)
            selection.check(field, impossible, "is the size of a positive pool", "Correct the size or the result.")
    return size


def _check_unknown_by_chance(selection: Selection, layout: Layout, name: str, unknown: Flags, positive: Flags) -> None:
    if unknown.all():
        raise InputError(
            f"{selection.name}: column {quoted(name)} gives no tested pool's size.",
            selection.wanted[name],
            "Name another column, or give a number.",
        )
    if cells.key(name) in map(cells.key, layout.allow_dependent):
        return
    known_tally, unknown_tally = (np.bincount(positive[rows], minlength=2) for rows in (~unknown, unknown))
    if word := filled_only_for(known_tally, unknown_tally, of_the_test=False):
        raise InputError(
            f"{selection.name}: column {quoted(name)} is filled in only for {word} pools, so skipping the others "
            "would decide the prevalence.",
            selection.wanted[name],
            f"Fill it in, or give the usual size as a number with {mention('size')}. To skip them all the same, give "
            f"{mention('allow_dependent', name)}.",
        )


def account_for_unknown(
    selection: Selection, layout: Layout, name: str, unknown: Flags, pools: Any, positives: Floats, pool: Ints | None
) -> None:
    """Say how many of the pools of `unknown` size were positive, and stop if leaving them out would bias the rest."""
    rows = np.flatnonzero(~np.isnan(positives) & (pools != 0))
    # A pool may have a row for each member, and has one for each target.
    identity = selection.table_rows(rows) if pool is None else pool[rows]
    _, first, which = np.unique(identity, return_index=True, return_inverse=True)
    found = np.zeros(len(first))
    np.maximum.at(found, which, positives[rows])
    is_unknown, tested = unknown[rows[first]], np.broadcast_to(pools, len(selection))[rows[first]]
    _check_unknown_by_chance(selection, layout, name, is_unknown, found > 0)
    skipped, positive = tested[is_unknown].sum(), found[is_unknown].sum()
    selection.notices.append(
        f"Pools skipped for an unknown size: {skipped:,.0f} ({positive:,.0f} positive, {skipped - positive:,.0f} "
        "negative)."
    )
