"""The rows of a table that a command will use, with an account of those that it will not."""

import copy
from collections.abc import Mapping
from itertools import pairwise
from typing import NoReturn

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.rows.account import RowAccount
from poolwise.tables.rows.numbers import distinct_numbers
from poolwise.tables.sources.table import Table


class Selection:
    """The wanted columns of a table, cut to the rows that are still in use.

    `wanted` maps each column's name to the option that asked for it, and `positions` to its place in the table.
    `index` lists the table's rows (from 0) that are still in use, or is None while all are.
    `joined_accounts` are those of the tables in which columns were looked up.
    """

    def __init__(self, table: Table, wanted: Mapping[str, str], keep_empty_rows: bool = False) -> None:
        self.table, self.wanted = table, wanted
        self.name, self.typed, self.notices = table.name, table.typed, list(table.notices)
        self.positions = {name: table.position(name, option) for name, option in wanted.items()}
        table.check_cells({self.positions[name]: option for name, option in wanted.items()})
        distinct = list(dict.fromkeys(self.positions.values()))
        loaded = dict(zip(distinct, table.columns(distinct), strict=True))
        self._columns = {name: loaded[position] for name, position in self.positions.items()}
        self._subject = ""
        self.index: Ints | None = None
        self._length = len(loaded[distinct[0]].codes)
        self._skipped: dict[str, Ints] = {}
        self._starts = table.file_starts() if len(table.files()) > 1 else np.array([0, self._length])
        self._filtered = np.zeros(len(table.files()), dtype=int)
        self.joined_accounts: list[RowAccount] = []
        if not keep_empty_rows:
            self._drop_empty_rows()
        self._read = self._rows_in_each_file()
        if not len(self):
            raise InputError(f"{self.name} has no rows below its header.", "data")

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def read_as(self, subject: str) -> None:
        """Tell this reading of a table from another, in messages and accounts."""
        self._subject = f" ({subject})"
        self.name += self._subject

    def in_use(self, column: Column) -> Column:
        """One of the table's whole columns, cut to these rows."""
        return column if self.index is None else column.take(self.index)

    def every_column(self) -> list[Column]:
        """All of the table's columns, wanted or not."""
        return [self.in_use(column) for column in self.table.columns(list(range(len(self.table.header))))]

    def table_rows(self, rows: Ints) -> Ints:
        """Where some of these rows stand in the table, from 0."""
        return rows if self.index is None else self.index[rows]

    def locate(self, row: int, name: str | None = None) -> tuple[str, int]:
        """The file, and the number there, by which a user knows one of these rows or its cell in that column."""
        return self.table.locate(int(self.table_rows(np.array([row]))[0]), self.positions.get(name or ""))

    def row_name(self, row: int, name: str | None = None) -> str:
        file, number = self.locate(row, name)
        return f"{file}, row {number}"

    # Stacked files

    def file_of_rows(self) -> Ints:
        return np.searchsorted(self._starts, self.table_rows(np.arange(len(self))), side="right") - 1

    def _rows_in_each_file(self) -> Ints:
        files = len(self.table.files())
        return np.array([len(self)]) if files == 1 else np.bincount(self.file_of_rows(), minlength=files)

    def by_file(self) -> list["Selection"]:
        """Each file's rows, in order, to be looked at alone."""
        if len(self.table.files()) == 1:
            return [self]
        parts = []
        for start, end in pairwise(np.cumsum([0, *self._rows_in_each_file()])):
            if end > start:
                parts.append(self.of_rows(np.arange(start, end)))
        return parts

    def of_rows(self, rows: Ints) -> "Selection":
        """Some of the rows, to be looked at alone. The account is still that of all."""
        part = copy.copy(self)
        part._take(rows)
        return part

    # Leaving rows out

    def _keep(self, keep: Flags) -> None:
        self._take(keep.nonzero()[0])

    def _take(self, rows: Ints) -> None:
        self._columns = {name: column.take(rows) for name, column in self._columns.items()}
        self.index, self._length = self.table_rows(rows), len(rows)

    def _drop_empty_rows(self) -> None:
        empty: Flags | bool = True
        for column in self._columns.values():
            blank = column.blank_values()
            if not blank.any():
                return
            empty = empty & blank[column.codes]
        rows = np.flatnonzero(empty)
        if len(rows):
            keep = np.ones(len(self), dtype=bool)
            keep[rows] = [any(map(cells.text, row)) for row in self.table.rows(rows)]
            self._keep(keep)

    def skip(self, reasons: Mapping[str, Flags]) -> Flags:
        """Leave rows out, each for the first reason that fits it. Returns which rows stay."""
        keep = np.ones(len(self), dtype=bool)
        for reason, marked in reasons.items():
            skipped = marked & keep
            if skipped.any():
                self._skipped[reason] = np.append(
                    self._skipped.get(reason, []), self.table_rows(skipped.nonzero()[0])
                ).astype(int)
                keep &= ~skipped
        if not keep.all():
            self._keep(keep)
        return keep

    def filter(self, keep: Flags) -> None:
        """Leave rows out because the user asked for that."""
        before = self._rows_in_each_file()
        self._keep(keep)
        self._filtered += before - self._rows_in_each_file()

    def accounts(self) -> list[RowAccount]:
        """One for each file, and then one for each joined table."""
        accounts = []
        for place, file in enumerate(self.table.files()):
            start, end = self._starts[place : place + 2]
            own = {reason: rows[(rows >= start) & (rows < end)] for reason, rows in self._skipped.items()}
            skipped = {reason: rows - start + file.first_row for reason, rows in own.items() if len(rows)}
            read, filtered = int(self._read[place]), int(self._filtered[place])
            accounts.append(RowAccount(file.name + self._subject, read, filtered, skipped, is_stacked=place > 0))
        return accounts + self.joined_accounts

    # Stopping at a cell

    def fail(self, name: str, where: Flags, cause: str, remedy: str = "") -> NoReturn:
        """Stop at the first of the marked rows. `cause` continues a sentence that names its row, column and value."""
        cell = self[name].cell(int(where.argmax()))
        value = quoted(cell) if cell else "a blank"
        sentences = f"{self.row_name(int(where.argmax()), name)}, column {quoted(name)}: {value} {cause}."
        if more := int(where.sum()) - 1:
            sentences += f" {more:,} more {'row has' if more == 1 else 'rows have'} such a value."
        raise InputError(sentences, self.wanted[name], remedy)

    def check(self, name: str, where: Flags, cause: str, remedy: str = "") -> None:
        if where.any():
            self.fail(name, where, cause, remedy)

    def check_values(self, name: str, problems: Mapping[int, Problem], among: Flags | bool = True) -> None:
        """`check`, for problems found with a column's distinct values (by code)."""
        if not problems:
            return
        codes = self[name].codes
        where = np.isin(codes, list(problems)) & among
        if where.any():
            self.fail(name, where, *problems[int(codes[where.argmax()])])

    def or_leave_out(self, remedy: str, rule: str | None = None) -> str:
        """The remedy as a sentence, with a filter (`rule`, if one is known) as the other way out."""
        if "predict" in self.wanted.values():
            # No option filters the rows to predict.
            return f"{remedy}."
        return f"{remedy}, or leave {'such rows' if rule else 'the row'} out with {mention('where', rule)}."

    # Numbers

    def parsed_numbers(self, name: str, counting: bool = False) -> tuple[Floats, dict[int, Problem]]:
        """The column's distinct values as numbers, NaN where missing, and what is wrong with any others."""
        not_a_number = Problem("is not a number", self.or_leave_out("Correct it"))
        true_is_one = self.wanted[name] == "positives"
        values, problems = np.full(len(self[name].values), np.nan), {}
        for file, column, codes in self.table.pieces(self.positions[name], self[name]):
            values[codes], found = distinct_numbers(
                column, file, not_a_number, counting=counting, true_is_one=true_is_one
            )
            problems.update({int(codes[own]): problem for own, problem in found.items()})
        return values, problems

    def numbers(self, name: str, whole: bool = False, among: Flags | bool = True, counting: bool = False) -> Floats:
        """One number a row, NaN where missing. Only the rows `among` have to make sense."""
        values, problems = self.parsed_numbers(name, whole or counting)
        if whole:
            unfit = np.flatnonzero((values < 0) | (values > np.floor(values))).tolist()
            problem = Problem("is not a whole number of 0 or more", self.or_leave_out("Correct it"))
            problems |= dict.fromkeys(unfit, problem)
        self.check_values(name, problems, among)
        return values[self[name].codes]
