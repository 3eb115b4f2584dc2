"""An opened table, whatever it came from, and its plainest kind: Python columns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column

# A column with more distinct values than this, and than half its rows, holds ids or measurements.
_FEW_VALUES = 1000
LONGEST_CAUSE = 120
"""How much of a library's own error a message repeats."""


def holds_stem(values: Any, stems: Sequence[str], are_distinct: bool = False) -> bool:
    try:
        distinct = values if are_distinct else set(values)
    except TypeError:
        return False
    text = "\n".join([value for value in distinct if isinstance(value, str)]).lower()
    return any(stem in text for stem in stems)


def holds_ids(distinct: int, rows: int) -> bool:
    return distinct > max(_FEW_VALUES, rows / 2)


class Piece(NamedTuple):
    """One file's share of a column: the file, the column as it has it, and the whole column's code for each value.

    A file's separator and other cells settle what its numbers and dates mean, so each piece is parsed alone.
    """

    table: "Table"
    column: Column
    codes: Ints


@dataclass
class Table(ABC):
    """`first_row` is the number by which a user knows the first row of data.

    `typed` is false where a column has no type of its own. `separator` is that of a text file.
    `counts_from_1904` marks a workbook whose dates count days from 1904, not 1900.
    """

    name: str
    header: list[str]
    data: Any
    first_row: int = 1
    typed: bool = True
    separator: str | None = None
    notices: list[str] = field(default_factory=list)
    counts_from_1904: bool = False
    above: Sequence[Sequence[Any]] = ()
    """The rows of a file that stand above its header."""

    @abstractmethod
    def columns(self, positions: list[int]) -> list[Column]: ...

    @abstractmethod
    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        """Every cell of a few rows."""

    def head(self, count: int) -> list[Sequence[Any]]:
        return self.rows(np.arange(count))

    @abstractmethod
    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        """By position, the columns with a cell that holds one of the stems. Their other cells may be left blank."""

    def length(self) -> int:
        return len(self.blank_rows(0)) if self.header else 0

    def files(self) -> list["Table"]:
        """The files or sheets whose rows these are."""
        return [self]

    def file_starts(self) -> Ints:
        """The row at which each of the files starts, and then the number of rows."""
        return np.array([0, self.length()])

    def locate(self, row: int, position: int | None = None) -> tuple[str, int]:
        """The file, and the number there, by which a user knows a row (from 0) or its cell at `position`."""
        return self.name, row + self.first_row

    def pieces(self, position: int, column: Column) -> list[Piece]:
        """Where the values come from of `column`, which has been read from that position."""
        return [Piece(self, column, np.arange(len(column.values)))]

    def texts(self, position: int) -> Any:
        """A column as a polars series of text, whose spacing may not have been tidied."""
        import polars as pl

        (column,) = self.columns([position])
        return pl.Series(list(map(cells.text, column.items)), dtype=pl.String).gather(column.codes)

    def blank_rows(self, position: int) -> Flags:
        column = self.columns([position])[0]
        return column.blank_values()[column.codes]

    def label_column(self, position: int) -> Column | None:
        """The column, unless it holds ids or something else by which rows cannot be grouped."""
        try:
            column = self.columns([position])[0]
        except InputError:
            return None
        return None if holds_ids(len(column.values), len(column.codes)) else column

    def check_cells(self, options: Mapping[int, str]) -> None:  # noqa: B027
        """Stop at a cell that has no one value for the option that uses its column. Only workbooks have such cells."""

    def shown_as_percent(self, position: int) -> Mapping[int, float] | None:
        """By row, what a number is out of if its format shows a % sign. None where formats cannot be read."""
        return {}

    def has(self, name: str) -> bool:
        return cells.key(name) in map(cells.key, self.header)

    def position(self, name: str, option: str) -> int:
        found = [i for i, title in enumerate(self.header) if title == name]
        found = found or [i for i, title in enumerate(self.header) if cells.key(title) == cells.key(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns named {quoted(name)}.", option, "Rename all but one."
            )
        if not found:
            titles = listed(filter(None, map(cells.text, self.header)), 60) or "none"
            raise InputError(
                f"{self.name} has no column {quoted(name)} for {mention(option)}.",
                option,
                f"Add it beside {titles}." if option == "predict" else f"Name one of its columns: {titles}.",
            )
        return found[0]


class ListTable(Table):
    """`data` is a list of columns. Several checks read each, so what was made of one is kept."""

    @cached_property
    def _columns(self) -> dict[int, Column]:
        return {}

    @cached_property
    def _holding(self) -> dict[tuple[str, ...], dict[int, Column]]:
        return {}

    def length(self) -> int:
        return len(self.data[0]) if self.data else 0

    def columns(self, positions: list[int]) -> list[Column]:
        try:
            self._columns.update({new: Column.of(self.data[new]) for new in positions if new not in self._columns})
        except TypeError as error:
            raise InputError(f"{self.name} has a cell that is not a single value ({error}).") from None
        return [self._columns[position] for position in positions]

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        return [[column[row] for column in self.data] for row in rows if self.data and row < len(self.data[0])]

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        if tuple(stems) not in self._holding:
            found = {}
            for position, values in enumerate(self.data):
                may_be_text = not isinstance(values, np.ndarray) or values.dtype.kind in "OUT"
                if may_be_text and holds_stem(values, stems):
                    found[position] = self.columns([position])[0]
            self._holding[tuple(stems)] = found
        return dict(self._holding[tuple(stems)])
