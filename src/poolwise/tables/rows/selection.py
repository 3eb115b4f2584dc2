"""The rows of a table that a command will use, with an account of those that it will not."""

from collections.abc import Mapping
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
    """

    def __init__(self, table: Table, wanted: Mapping[str, str], keep_empty_rows: bool = False) -> None:
        self.table, self.wanted = table, wanted
        self.name, self.typed, self.notices = table.name, table.typed, list(table.notices)
        self.positions = {name: table.position(name, option) for name, option in wanted.items()}
        table.check_cells({self.positions[name]: option for name, option in wanted.items()})
        distinct = list(dict.fromkeys(self.positions.values()))
        loaded = dict(zip(distinct, table.columns(distinct), strict=True))
        self._columns = {name: loaded[position] for name, position in self.positions.items()}
        self.index: Ints | None = None
        self._length = len(loaded[distinct[0]].codes)
        self._skipped: dict[str, Ints] = {}
        self._filtered = 0
        if not keep_empty_rows:
            self._drop_empty_rows()
        self._read = len(self)
        if not self._read:
            raise InputError(f"{self.name} has no rows below its header.", "data")

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def in_use(self, column: Column) -> Column:
        """One of the table's whole columns, cut to these rows."""
        return column if self.index is None else column.take(self.index)

    def every_column(self) -> list[Column]:
        """All of the table's columns, wanted or not."""
        return [self.in_use(column) for column in self.table.columns(list(range(len(self.table.header))))]

    def table_rows(self, rows: Ints) -> Ints:
        """Where some of these rows stand in the table, from 0."""
        return rows if self.index is None else self.index[rows]

    def row_numbers(self, where: Flags) -> Ints:
        """The numbers by which a user knows the marked rows."""
        return self.table_rows(where.nonzero()[0]) + self.table.first_row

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
                self._skipped[reason] = np.append(self._skipped.get(reason, []), self.row_numbers(skipped)).astype(int)
                keep &= ~skipped
        if not keep.all():
            self._keep(keep)
        return keep

    def filter(self, keep: Flags) -> None:
        """Leave rows out because the user asked for that."""
        self._filtered += len(self) - int(keep.sum())
        self._keep(keep)

    def account(self) -> RowAccount:
        return RowAccount(self.name, self._read, self._filtered, dict(self._skipped))

    # Stopping at a cell

    def fail(self, name: str, where: Flags, cause: str, remedy: str = "") -> NoReturn:
        """Stop at the first of the marked rows. `cause` continues a sentence that names its row, column and value."""
        cell = self[name].cell(int(where.argmax()))
        value = quoted(cell) if cell else "a blank"
        sentences = f"{self.name}, row {self.row_numbers(where)[0]}, column {quoted(name)}: {value} {cause}."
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
        return distinct_numbers(self[name], self.table, not_a_number, counting=counting, true_is_one=true_is_one)

    def numbers(self, name: str, whole: bool = False, among: Flags | bool = True, counting: bool = False) -> Floats:
        """One number a row, NaN where missing. Only the rows `among` have to make sense."""
        values, problems = self.parsed_numbers(name, whole or counting)
        if whole:
            unfit = np.flatnonzero((values < 0) | (values > np.floor(values))).tolist()
            problem = Problem("is not a whole number of 0 or more", self.or_leave_out("Correct it"))
            problems |= dict.fromkeys(unfit, problem)
        self.check_values(name, problems, among)
        return values[self[name].codes]
