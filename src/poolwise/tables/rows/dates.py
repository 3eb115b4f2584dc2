"""A selection's column of dates."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date

from poolwise.errors import mention
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.dates import Readings, is_serial_number, readings
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.rows.selection import Selection

_NOT_A_DATE = Problem("is not a date that exists, or is spelled in an unknown way", "Write it as 2025-07-14.")
_TWO_EPOCHS = Problem("may count days from 1900 or, as its workbook does, from 1904", "Format the cell as a date.")
_BOTH_ORDERS = Problem("is in a column with both day-first and month-first dates", "Write them as 2025-07-14.")
_UNKNOWN_ORDER = Problem(
    "can be read in more than one order", f"Give {mention('day_first')} or {mention('month_first')}."
)


def _orders(values: Sequence[Readings], day_first: bool | None) -> list[set[bool]]:
    """For each value, the orders that there is reason to read it in: True is day first.

    Without `day_first`, the reason is a cell of the same style that fits one order only.
    """
    if day_first is not None:
        return [{day_first} for _ in values]
    shown = defaultdict(set)
    for value in values:
        fits_one_order = (value.day_first is None) != (value.month_first is None)
        if fits_one_order and not value.may_start_with_the_year:
            shown[value.style].add(value.month_first is None)
    return [shown[value.style] for value in values]


def read_dates(selection: Selection, name: str, day_first: bool | None, but: Collection[int] = ()) -> Column:
    """The column as dates, None where missing. The values with the codes `but` are something else, and also None."""
    column = selection[name]
    items = column.items
    values = [readings(item) for item in items]
    dates: list[date | None] = []
    problems = {}
    for code, (value, orders) in enumerate(zip(values, _orders(values, day_first), strict=True)):
        day = value.day_first if True in orders else value.month_first
        dates.append(day)
        order_matters = value.day_first != value.month_first
        if value.day_first is None and value.month_first is None:
            if not cells.is_missing(items[code]) and code not in but:
                problems[code] = _NOT_A_DATE
        elif selection.table.counts_from_1904 and is_serial_number(items[code]):
            problems[code] = _TWO_EPOCHS
        elif len(orders) > 1 and order_matters:
            problems[code] = _BOTH_ORDERS
        elif not orders and (order_matters or value.may_start_with_the_year):
            problems[code] = _UNKNOWN_ORDER
        elif day is None:
            problems[code] = Problem(f"is not a date with the {'day' if day_first else 'month'} first")
    selection.check_values(name, problems)
    return Column(column.codes, dates)
