"""A quantity that the user gives either as a column or as a number."""

from typing import Any

from poolwise.numerics.arrays import Flags
from poolwise.tables.rows.selection import Selection

Field = str | tuple[float, ...]
"""A column's name, or numbers that hold for every row."""


def read_field(selection: Selection, field: Field | None, *, whole: bool, among: Flags | bool = True) -> Any:
    """A number for each row, or one that stands for all: 1 if none was given. Only rows `among` are checked."""
    if isinstance(field, str):
        return selection.numbers(field, whole, among)
    return field[0] if field else 1.0
