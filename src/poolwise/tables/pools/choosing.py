"""Opening a table of pools, and choosing its rows in a way that cannot bias the result."""

from collections.abc import Mapping
from typing import Any

from poolwise.errors import InputError, mention, quoted
from poolwise.tables.parsing import headings
from poolwise.tables.pools import ids
from poolwise.tables.pools.dependence import check_independent
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.results import known_results
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import apply_filters
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.doubts import check_settled
from poolwise.tables.rows.sums.skipping import skip_sums
from poolwise.tables.sources.opening import open_table
from poolwise.tables.sources.table import Table

_USUAL_SIZE_COLUMN = "size"


def _size_field(table: Table, layout: Layout) -> Field | None:
    """Where the sizes are: None if a pool's size is its number of rows."""
    if layout.size is not None:
        return layout.size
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


def select_pools(data: Any, layout: Layout, also: Mapping[str, str]) -> tuple[Selection, Field | None]:
    """The filtered rows, and where their sizes are. `also` maps further columns to the options that name them."""
    wanted = layout.wanted() | dict(also)
    needed = [_USUAL_SIZE_COLUMN, *wanted] if layout.size is None and not layout.pool_id else list(wanted)
    if not needed:
        raise InputError("No option names a column of the data.", "data", "Name one, or leave the data out.")
    table = open_table(data, needed, layout.sheet, layout.encoding)
    size_field = _size_field(table, layout)
    if layout.size is None and size_field:
        wanted = {_USUAL_SIZE_COLUMN: "size"} | wanted
    selection = Selection(table, wanted)
    doubts = skip_sums(selection)

    dividers = [(name, option) for name, option in also.items() if option not in ("retest", "lat", "lon")]
    if layout.filters or dividers:
        results = known_results(selection, layout)
        check_independent(selection, layout, dividers, results)
        if layout.pool_id and layout.filters:
            strata = [name for name, option in dividers if option != "formula"]
            ids.check_filters(selection, layout, strata, results, sized=size_field is not None)
    apply_filters(selection, layout.filters, "where")
    check_settled(selection, doubts, layout.filters)
    return selection, size_field
