"""A quantity that the user gives either as a column or as a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from poolwise.numerics.arrays import Flags
from poolwise.tables.rows.selection import Selection

Field = str | tuple[float, ...]
"""A column's name, or numbers that hold for every row."""


def read_field(selection: Selection, field: Field | None, *, whole: bool, among: Flags | bool = True) -> Any:
    """A number for each row, or one that stands for all: 1 if none was given. Only rows `among` are checked."""
    if isinstance(field, str):
        return selection.numbers(field, whole, among)
    return field[0] if field else 1.0


def check_fields(
    selection: Selection, fields: Sequence[Field | None], where: Any, cause: str, remedy: str = ""
) -> None:
    """Stop at the marked rows, and blame the first of the fields that is a column."""
    columns = [name for name in fields if isinstance(name, str)]
    if columns and np.any(where):
        selection.fail(columns[0], np.broadcast_to(where, len(selection)), cause, remedy)
