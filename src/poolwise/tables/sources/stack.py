"""Several tables as one, stacked by the names of their columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from poolwise.errors import InputError, quoted
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.sources.stacked_columns import stacked_column
from poolwise.tables.sources.table import Piece, Table

FILE = "file"
"""The column that names each row's file, where an option asks for it and no file has one of that name."""


def _stack_name(tables: Sequence[Table]) -> str:
    if len(tables) == 2:
        return f"{tables[0].name} with {tables[1].name}"
    return f"{tables[0].name} with {len(tables) - 1} more tables"


def _aligned(tables: Sequence[Table]) -> tuple[list[str], list[dict[int, int]]]:
    """Every title, and for each table its own position by that in the stack."""
    header: list[str] = []
    stacked: dict[tuple[str, int], int] = {}
    positions = []
    for table in tables:
        seen: Counter[str] = Counter()
        own = {}
        for position, title in enumerate(table.header):
            key = cells.key(title)
            seen[key] += 1
            if (key, seen[key]) not in stacked:
                stacked[key, seen[key]] = len(header)
                header.append(title)
            own[stacked[key, seen[key]]] = position
        positions.append(own)
    return header, positions


def _filled_with(value: Any, rows: int) -> Column:
    return Column(np.zeros(rows, dtype=np.intp), [value])


class StackedTable(Table):
    """A column that an option names must be in every file. Any other is blank where a file lacks it."""

    def __init__(self, tables: Sequence[Table], names_files: bool) -> None:
        header, self._positions = _aligned(tables)
        super().__init__(_stack_name(tables), header, None, typed=all(table.typed for table in tables))
        self.notices = [notice for table in tables for notice in table.notices]
        self._tables = list(tables)
        self._file_position = None
        if names_files and not self.has(FILE):
            self._file_position = len(header)
            header.append(FILE)
        self._lengths: list[int] = []
        # The search for sums asks for the same columns once for each file.
        self._columns: dict[int, tuple[Column, list[Piece]]] = {}
        self._labels: dict[int, Column | None] = {}
        self._blanks: dict[int, Flags] = {}
        self._holding: dict[tuple[str, ...], dict[int, Column]] = {}

    def _shares(self, position: int) -> list[tuple[Table, int | None, int]]:
        """Each file, with its own position for the column and its number of rows."""
        lengths = np.diff(self.file_starts()).tolist()
        return [
            (table, own.get(position), rows)
            for table, own, rows in zip(self._tables, self._positions, lengths, strict=True)
        ]

    def _absent(self, table: Table, position: int, rows: int) -> Column:
        return _filled_with(table.name if position == self._file_position else None, rows)

    def files(self) -> list[Table]:
        return self._tables

    def file_starts(self) -> Ints:
        self._lengths = self._lengths or [table.length() for table in self._tables]
        return np.cumsum([0, *self._lengths])

    def length(self) -> int:
        return int(self.file_starts()[-1])

    def locate(self, row: int, position: int | None = None) -> tuple[str, int]:
        starts = self.file_starts()
        place = int(np.searchsorted(starts, row, side="right")) - 1
        return self._tables[place].locate(row - int(starts[place]))

    def position(self, name: str, option: str) -> int:
        if self._file_position is not None and cells.key(name) == FILE:
            return self._file_position
        found: set[int] = set()
        for table, positions in zip(self._tables, self._positions, strict=True):
            own = table.position(name, option)
            found.update(stacked for stacked, position in positions.items() if position == own)
        if len(found) > 1:
            raise InputError(f"{self.name} has several columns like {quoted(name)}.", option, "Rename all but one.")
        return found.pop()

    def check_cells(self, options: Mapping[int, str]) -> None:
        for table, own in zip(self._tables, self._positions, strict=True):
            table.check_cells({own[position]: option for position, option in options.items() if position in own})

    def columns(self, positions: list[int]) -> list[Column]:
        if new := [position for position in positions if position not in self._columns]:
            self._load(new)
        return [self._columns[position][0] for position in positions]

    def _load(self, positions: list[int]) -> None:
        """Each file is read once for all of these columns."""
        loaded = []
        for table, own in zip(self._tables, self._positions, strict=True):
            held = [position for position in positions if position in own]
            columns = table.columns([own[position] for position in held]) if held else []
            loaded.append(dict(zip(held, columns, strict=True)))
        if not self._lengths and all(loaded):
            self._lengths = [len(next(iter(columns.values())).codes) for columns in loaded]
        for position in positions:
            self._columns[position] = self._stacked(position, [columns.get(position) for columns in loaded])

    def _stacked(self, position: int, columns: Sequence[Column | None]) -> tuple[Column, list[Piece]]:
        filled = [
            column or self._absent(table, position, rows)
            for column, (table, _, rows) in zip(columns, self._shares(position), strict=True)
        ]
        return stacked_column(self._tables, filled)

    def pieces(self, position: int, column: Column) -> list[Piece]:
        return self._columns[position][1]

    def texts(self, position: int) -> Any:
        import polars as pl

        if position == self._file_position:
            return super().texts(position)
        pairs = zip(self._tables, self._positions, strict=True)
        return pl.concat([table.texts(own[position]) for table, own in pairs])

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        starts = self.file_starts()
        found: list[Sequence[Any]] = []
        for place, (table, own) in enumerate(zip(self._tables, self._positions, strict=True)):
            its_rows = rows[(rows >= starts[place]) & (rows < starts[place + 1])] - starts[place]
            for row in table.rows(its_rows) if len(its_rows) else ():
                found.append([row[own[position]] if position in own else None for position in range(len(self.header))])
        return found

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        if tuple(stems) not in self._holding:
            found = []
            for table, own in zip(self._tables, self._positions, strict=True):
                holding = table.columns_holding(stems)
                found.append({stacked: holding[position] for stacked, position in own.items() if position in holding})
            self._holding[tuple(stems)] = {
                position: self._stacked(position, [columns.get(position) for columns in found])[0]
                for position in sorted(set().union(*found))
            }
        return self._holding[tuple(stems)]

    def blank_rows(self, position: int) -> Flags:
        if position not in self._blanks:
            shares = self._shares(position)
            blanks = [np.ones(rows, bool) if own is None else table.blank_rows(own) for table, own, rows in shares]
            self._blanks[position] = np.concatenate(blanks)
        return self._blanks[position]

    def label_column(self, position: int) -> Column | None:
        if position not in self._labels:
            columns = [
                self._absent(table, position, rows) if own is None else table.label_column(own)
                for table, own, rows in self._shares(position)
            ]
            self._labels[position] = self._stacked(position, columns)[0] if all(columns) else None
        return self._labels[position]
