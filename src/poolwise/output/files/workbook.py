"""A result as an Excel workbook, with sheets for the results, the skipped rows and the method."""

import io
import math
from datetime import date, datetime
from typing import Any

import numpy as np
import xlsxwriter
from numpy.typing import NDArray

from poolwise.errors import InputError, as_flag
from poolwise.output.contents import Contents
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable, plain_values

_MOST_ROWS = 2**20 - 1
# Like the plots, a workbook carries no date of its own, so that one result always gives the same file.
_UNDATED = datetime(2000, 1, 1)
# Excel has no earlier dates.
_EPOCH_YEAR = 1900
_DIGITS, _MOST_DECIMALS = 3, 7
_SMALL_QUANTILE = 0.1
# Widths are in letters, and the height in points.
_NUMBER_WIDTH, _PADDING, _WIDEST_COLUMN = 9, 2, 60
_LABEL_WIDTH, _PROSE_WIDTH = 12, 110
_LINE_HEIGHT = 15


def _number_format(values: NDArray[Any]) -> str:
    """Enough decimals to show three digits of a column's small values."""
    if values.dtype.kind != "f":
        return "General"
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return "General"
    small = np.quantile(sizes, _SMALL_QUANTILE)
    decimals = _DIGITS - 1 - math.floor(math.log10(small))
    if decimals > _MOST_DECIMALS:
        return "0.00E+00"
    return "#,##0" if (sizes % 1 == 0).all() else "#,##0." + "0" * max(decimals, 1)


def _column_width(name: str, values: NDArray[Any]) -> int:
    longest = max(map(len, map(str, set(values.tolist()))), default=0) if values.dtype == object else _NUMBER_WIDTH
    # A heading also needs room for its filter's button.
    return min(max(longest, len(name) + _PADDING) + _PADDING, _WIDEST_COLUMN)


def _column_format(table: ResultTable, name: str) -> str:
    """Limits take their estimate's format."""
    meaning = table.meaning(name)
    if meaning.role is Role.PLACE:
        return "0.00000"
    is_limit = meaning.role in (Role.LOWER, Role.UPPER) and meaning.of in table.values
    return _number_format(table[meaning.of or name] if is_limit else table[name])


def _add_table(book: Any, title: str, table: ResultTable) -> None:
    sheet = book.add_worksheet(title)
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EEF2"})
    day = book.add_format({"num_format": "yyyy-mm-dd", "align": "left"})
    for column, (name, values) in enumerate(table.values.items()):
        style = book.add_format({"num_format": _column_format(table, name)})
        cells = plain_values(values)
        sheet.write_string(0, column, name, heading)
        # The typed writers, as `write` would make a formula of "=1+1" and a link of an address.
        for row, value in enumerate(cells, 1):
            if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
                sheet.write_number(row, column, value, style)
            elif isinstance(value, date) and value.year > _EPOCH_YEAR:
                sheet.write_datetime(row, column, value, day)
            elif value is not None:
                sheet.write_string(row, column, str(value))
        sheet.set_column(column, column, _column_width(name, values))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(cells), len(table.columns) - 1)


def _skipped_rows(result: Contents) -> dict[str, NDArray[Any]]:
    sources, reasons, rows = [], [], []
    for account in result.accounts:
        for reason, skipped in account.skipped_rows.items():
            sources.append(account.source)
            reasons.append(reason)
            rows.append(skipped)
    lengths = list(map(len, rows))
    table = {
        "source": np.repeat(np.array(sources, dtype=object), lengths),
        "row": np.concatenate([np.zeros(0, dtype=int), *rows]),
        "reason": np.repeat(np.array(reasons, dtype=object), lengths),
    }
    return {name: values[:_MOST_ROWS] for name, values in table.items()}


def _add_method(book: Any, result: Contents) -> None:
    sheet = book.add_worksheet("Method")
    sheet.set_column(0, 0, _LABEL_WIDTH, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, _PROSE_WIDTH, book.add_format({"text_wrap": True, "valign": "top"}))
    entries = [("Result", result.title), ("Summary", result.summary), ("Method", result.method)]
    entries += result.record.entries.items()
    entries += [("Rows", str(account)) for account in result.accounts]
    entries += [("Notice", notice) for notice in result.worded_notices(as_flag)]
    for row, (label, words) in enumerate(entry for entry in entries if entry[1]):
        sheet.write_string(row, 0, label)
        sheet.write_string(row, 1, words)
        sheet.set_row(row, _LINE_HEIGHT * (1 + len(words) // _PROSE_WIDTH))


def as_workbook(result: Contents) -> bytes:
    tables = {"Results": result.table, **result.more_tables}
    rows = max(map(len, tables.values()))
    if rows > _MOST_ROWS:
        raise InputError(
            f"A sheet holds {_MOST_ROWS:,} rows, and this has {rows:,}.", "output", "Write .csv or .parquet."
        )
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"created": _UNDATED})
        for title, table in tables.items():
            _add_table(book, title, table)
        _add_table(book, "Skipped rows", ResultTable(_skipped_rows(result)))
        _add_method(book, result)
    return buffer.getvalue()
