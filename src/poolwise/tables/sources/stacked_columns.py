"""One column of several files, laid end to end."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolwise.numerics.arrays import Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.dates import is_serial_number, readings, shown_orders
from poolwise.tables.parsing.labels import seem_to_be_dates
from poolwise.tables.sources.table import Piece, Table

# Such as 1,250 and 7/8/2025, which two files may mean differently.
_DEPENDS_ON_ITS_FILE = re.compile(r"\d[.,]\d{3}(?!\d)|(?<!\d)\d\d?[-/.] ?\d\d?[-/.] ?\d\d")
_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d+,\d+\s*")


def stacked_column(tables: Sequence[Table], columns: Sequence[Column]) -> tuple[Column, list[Piece]]:
    """The column of the stack, and each file's share of its values."""
    kinds = {column.values.dtype.kind if column.numeric else None for column in columns}
    values: Any
    if len(kinds) == 1 and None not in kinds:
        values = np.unique(np.concatenate([column.values for column in columns]))
        recodings = [np.searchsorted(values, column.values) for column in columns]
    else:
        spelled = _in_one_decimal_mark(_in_one_date_order([column.items for column in columns]))
        values, recodings = _shared_values(tables, spelled)
    codes = np.concatenate([new[column.codes] for new, column in zip(recodings, columns, strict=True)])
    order = tuple(dict.fromkeys(level for column in columns for level in column.order))
    stacked = Column(codes, values, any(column.categorical for column in columns), order)
    return stacked, list(map(Piece, tables, columns, recodings))


def _shared_values(tables: Sequence[Table], files: Sequence[list[Any]]) -> tuple[list[Any], list[Ints]]:
    """The distinct values, and each file's codes for its own. One whose meaning depends on its file is not shared."""
    codes: dict[Any, int] = {}
    recodings: list[Ints] = []
    for place, (table, values) in enumerate(zip(tables, files, strict=True)):
        keys = [_Unshared((place, value)) if _depends_on(table, value) else value for value in values]
        recodings.append(np.array([codes.setdefault(key, len(codes)) for key in keys], dtype=np.intp))
    return [key[1] if isinstance(key, _Unshared) else key for key in codes], recodings


class _Unshared(tuple[int, Any]):
    """A file's place in the stack, and one of its values."""


def _depends_on(table: Table, value: Any) -> bool:
    if table.counts_from_1904 and is_serial_number(value):
        return True
    return isinstance(value, str) and _DEPENDS_ON_ITS_FILE.search(value) is not None


def _in_one_date_order(files: list[list[Any]]) -> list[list[Any]]:
    """Where one file puts the day first and another the month, 7/8/2025 is two labels. Both are then written out."""
    if sum(map(seem_to_be_dates, files)) < 2:
        return files
    read = [list(map(readings, values)) for values in files]
    orders = list(map(shown_orders, read))
    if len({order for file in orders for shown in file for order in shown}) < 2:
        return files
    respelled = [list(values) for values in files]
    for values, found, shown in zip(respelled, read, orders, strict=True):
        for code, value in enumerate(values):
            day = found[code].day_first if True in shown[code] else found[code].month_first
            if day and len(shown[code]) == 1 and ":" not in value:
                values[code] = day.isoformat()
    return respelled


def _in_one_decimal_mark(files: list[list[Any]]) -> list[list[Any]]:
    """As labels, 0,5 in one file and 0.5 in another are one."""
    with_commas = list(map(_has_decimal_commas, files))
    if all(with_commas):
        return files
    return [
        list(map(_with_a_point, values)) if has_commas else values
        for values, has_commas in zip(files, with_commas, strict=True)
    ]


def _has_decimal_commas(values: list[Any]) -> bool:
    if not all(cells.is_missing(value) or cells.is_number(cells.text(value)) for value in values):
        return False
    return cells.decimal_mark(value.strip() for value in values if isinstance(value, str)) == ","


def _with_a_point(value: Any) -> Any:
    return value.replace(",", ".") if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value) else value
