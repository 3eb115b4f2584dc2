"""Opening a table of pools, and choosing its rows in a way that cannot bias the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.tables.joins.review import check_one_pool_a_result, review_joins
from poolwise.tables.parsing import headings
from poolwise.tables.pools import ids
from poolwise.tables.pools.dependence import check_independent
from poolwise.tables.pools.doubles import check_no_overlap, check_not_a_row_a_target
from poolwise.tables.pools.individuals import check_filters_keep_individuals
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.results import known_results
from poolwise.tables.pools.targets import check_one_meaning, rows_by_target
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import apply_filters
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.doubts import check_settled
from poolwise.tables.rows.sums.skipping import skip_sums
from poolwise.tables.sources.several import open_stack
from poolwise.tables.sources.table import Table
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.reading import keep_known_rows

_USUAL_SIZE_COLUMN = "size"


def _size_field(table: Table, layout: Layout) -> Field | None:
    """Where the sizes or their totals are: None if a pool's size is its number of rows."""
    if given := layout.size or layout.individuals:
        return given
    if not layout.pool_id or table.has(_USUAL_SIZE_COLUMN):
        return _USUAL_SIZE_COLUMN
    title = next(filter(headings.is_pool_size, table.header), None)
    if title is not None:
        raise InputError(
            f"{table.name} seems to have its pool sizes in {quoted(title)}, but without {mention('size')} a pool's "
            "size is its number of rows.",
            "size",
            f"Give {mention('size', title)}, or rename that column if it is something else.",
        )
    return None


def select_pools(
    data: Any, layout: Layout, also: Mapping[str, str], grouping: Grouping | None = None
) -> tuple[Selection, Field | None]:
    """The filtered rows, once for each target if there are several, and where their sizes are.

    `also` maps further columns to the options that name them. `grouping` is that of the strata, if there are any.
    """
    if layout.targets:
        also = {name: option for name, option in also.items() if name != layout.targets.name}
    wanted = layout.wanted() | dict(also)
    size_is_given = bool(layout.size or layout.individuals)
    needed = list(wanted) if size_is_given or layout.pool_id else [_USUAL_SIZE_COLUMN, *wanted]
    if not needed:
        raise InputError("No option names a column of the data.", "data", "Name one, or leave the data out.")
    table = layout.joins.joined(open_stack(data, layout.joins.sure_columns(needed), layout.sheet, layout.encoding))
    size_field = _size_field(table, layout)
    if layout.targets:
        check_one_meaning(table, layout, layout.targets)
    if size_field and not size_is_given:
        wanted = {_USUAL_SIZE_COLUMN: "size"} | wanted
        if wanted[_USUAL_SIZE_COLUMN] == "where":
            # A range of sizes must not hide from the search for sums that these are the sizes.
            wanted[_USUAL_SIZE_COLUMN] = "size"
    selection = Selection(table, wanted)
    doubts = skip_sums(selection)
    review_joins(selection, names_positives=bool(layout.positive_for))

    dividers = [(name, option) for name, option in also.items() if option not in ("retest", "lat", "lon", "weight")]
    strata = [name for name, option in dividers if option != "formula"]
    if layout.filters or dividers:
        results = known_results(selection, layout)
        for of_one_column in results:
            check_independent(selection, layout, dividers, of_one_column)
        if layout.pool_id and layout.filters:
            ids.check_filters(selection, layout, strata, np.fmax.reduce(results), sized=size_field is not None)
        if layout.individual_id and layout.filters:
            check_filters_keep_individuals(selection, layout, np.fmax.reduce(results))
    apply_filters(selection, layout.filters, "where")
    check_settled(selection, doubts, layout.filters)
    check_one_pool_a_result(selection, layout.pool_id)
    if grouping:
        keep_known_rows(selection, grouping)
    if not layout.pool_id:
        check_no_overlap(selection)
    if not layout.pool_id and not layout.targets:
        check_not_a_row_a_target(selection, [name for name in (size_field, layout.pools) if isinstance(name, str)])
    if layout.targets:
        selection = rows_by_target(selection, layout, size_field, strata, grouping.merges if grouping else ())
    return selection, size_field
