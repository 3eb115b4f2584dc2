"""A selection's column of dates."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any, NamedTuple

from poolwise.errors import mention
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.dates import Readings, is_serial_number, readings, shown_orders
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.table import Table

_NOT_A_DATE = Problem("is not a date that exists, or is spelled in an unknown way", "Write it as 2025-07-14.")
_TWO_EPOCHS = Problem("may count days from 1900 or, as its workbook does, from 1904", "Format the cell as a date.")
_BOTH_ORDERS = Problem("is in a column with both day-first and month-first dates", "Write them as 2025-07-14.")
UNKNOWN_ORDER = Problem(
    "can be read in more than one order", f"Give {mention('day_first')} or {mention('month_first')}."
)


class Dates(NamedTuple):
    """A column's distinct values as dates, None where missing, and by code what is wrong with any others."""

    dates: list[date | None]
    problems: dict[int, Problem]


def distinct_dates(
    table: Table, position: int, column: Column, day_first: bool | None, is_alone: bool = False
) -> Dates:
    """Among several files, each keeps the order that it shows, and `day_first` is for those that show none."""
    found = Dates([None] * len(column.values), {})
    for piece in table.pieces(position, column):
        dates, problems = _file_dates(piece.table, piece.column.items, day_first, is_alone)
        codes = piece.codes.tolist()
        for code, day in zip(codes, dates, strict=True):
            found.dates[code] = day
        found.problems.update({codes[own]: problem for own, problem in problems.items()})
    return found


def selected_dates(selection: Selection, name: str, day_first: bool | None) -> Dates:
    table = selection.table
    return distinct_dates(table, selection.positions[name], selection[name], day_first, table.files()[0] is table)


def read_dates(selection: Selection, name: str, day_first: bool | None, but: Collection[int] = ()) -> Column:
    """The column as dates, None where missing. The values with the codes `but` are something else, and also None."""
    dates, problems = selected_dates(selection, name, day_first)
    selection.check_values(name, {code: problem for code, problem in problems.items() if code not in but})
    return Column(selection[name].codes, dates)


def _orders(values: Sequence[Readings], day_first: bool | None, is_alone: bool) -> list[set[bool]]:
    """For each value, the orders that there is reason to read it in: True is day first."""
    shown = shown_orders(values)
    if day_first is None:
        return shown
    return [orders if len(orders) == 1 and not is_alone else {day_first} for orders in shown]


def _file_dates(table: Table, items: list[Any], day_first: bool | None, is_alone: bool) -> Dates:
    values = [readings(item) for item in items]
    dates: list[date | None] = []
    problems = {}
    for code, (value, orders) in enumerate(zip(values, _orders(values, day_first, is_alone), strict=True)):
        day = value.day_first if True in orders else value.month_first
        dates.append(day)
        order_matters = value.day_first != value.month_first
        if value.day_first is None and value.month_first is None:
            if not cells.is_missing(items[code]):
                problems[code] = _NOT_A_DATE
        elif table.counts_from_1904 and is_serial_number(items[code]):
            problems[code] = _TWO_EPOCHS
        elif len(orders) > 1 and order_matters:
            problems[code] = _BOTH_ORDERS
        elif not orders and (order_matters or value.may_start_with_the_year):
            problems[code] = UNKNOWN_ORDER
        elif day is None:
            problems[code] = Problem(f"is not a date with the {'day' if day_first else 'month'} first")
    return Dates(dates, problems)
