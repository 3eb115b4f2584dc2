"""The rows of a table that a command will use, with an account of those that it will not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from poolwise.core.arrays import Flags, Floats, Ints
from poolwise.core.errors import InputError, flag, listed, quoted
from poolwise.tables import cells
from poolwise.tables.column import Column
from poolwise.tables.table import Table

_SPREADSHEET_ROWS = 2**20
_TOTAL = re.compile(r"(.+ |sub-?)?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Filter:
    """Keep the rows whose column holds (or, if `negated`, does not hold) one of the values."""

    column: str
    values: tuple[str, ...]
    negated: bool = False


@dataclass(frozen=True)
class RowAccount:
    """Where each row of a table went: used + skipped + filtered = read. Wholly empty rows are not rows."""

    source: str
    read: int
    filtered: int
    skipped_rows: Mapping[str, Ints] = field(repr=False)

    @property
    def skipped(self) -> Mapping[str, int]:
        return {reason: len(rows) for reason, rows in self.skipped_rows.items()}

    @property
    def used(self) -> int:
        return self.read - self.filtered - sum(self.skipped.values())

    def __str__(self) -> str:
        parts = [f"{self.read:,} row{'s' * (self.read != 1)} read", f"{self.used:,} used"]
        if reasons := ", ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items()):
            parts.append(f"{sum(self.skipped.values()):,} skipped ({reasons})")
        if self.filtered:
            parts.append(f"{self.filtered:,} filtered out")
        return f"{self.source}: {', '.join(parts)}."


class Sheet:
    """The wanted columns of a table. `wanted` maps each name to the option that asked for it."""

    def __init__(self, table: Table, wanted: Mapping[str, str]) -> None:
        self.name, self.typed, self.notices = table.name, table.typed, list(table.notices)
        self._separator, self._first_row, self._options = table.separator, table.first_row, wanted
        positions = {name: table.position(name, option) for name, option in wanted.items()}
        distinct = list(dict.fromkeys(positions.values()))
        loaded = dict(zip(distinct, table.columns(distinct), strict=True))
        self._columns = {name: loaded[position] for name, position in positions.items()}
        self._table = table
        self._index: Ints | None = None
        self._length = len(loaded[distinct[0]].codes)
        self._skipped: dict[str, Ints] = {}
        self._filtered = 0
        self._drop_empty_rows(table)
        self._read = len(self)
        if not self._read:
            raise InputError(f"{self.name} has no rows below its header.", "data")
        if (not table.typed or "positives" in wanted.values()) and self._read <= _SPREADSHEET_ROWS:
            self._skip_sums(table)

    @property
    def is_workbook(self) -> bool:
        return not self.typed and self._separator is None

    def has(self, name: str) -> bool:
        """Whether the table has such a column, wanted or not."""
        return self._table.has(name)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def _drop_empty_rows(self, table: Table) -> None:
        empty: Flags | bool = True
        for column in self._columns.values():
            if not (blank := column.blank_values()).any():
                return
            empty = empty & blank[column.codes]
        if len(rows := np.flatnonzero(empty)):
            keep = np.ones(len(self), dtype=bool)
            keep[rows] = [any(map(cells.text, row)) for row in table.rows(rows)]
            self._keep(keep)

    def _skip_sums(self, table: Table) -> None:
        """Spreadsheets carry rows of sums, which say so in their first column or, at the foot, their first cell."""
        labels = self._table.columns([0])[0]
        is_sum = np.zeros(len(self), dtype=bool)
        if not labels.numeric:
            words = [isinstance(v, str) and "total" in v.lower() and _TOTAL.fullmatch(v.strip()) for v in labels.values]
            is_sum = np.array(list(map(bool, words)))[labels.codes][self.row_numbers(~is_sum) - self._first_row]
        foot = table.rows(self.row_numbers(np.arange(len(self)) >= len(self) - 3) - self._first_row)
        is_sum[-3:] |= [bool(_TOTAL.fullmatch(next(filter(None, map(cells.text, row)), ""))) for row in foot]
        if not is_sum.all():
            self.skip({"total row": is_sum})

    def _keep(self, keep: Flags) -> None:
        rows = keep.nonzero()[0]
        self._columns = {name: column.take(rows) for name, column in self._columns.items()}
        self._index, self._length = rows if self._index is None else self._index[rows], len(rows)

    def row_numbers(self, where: Flags) -> Ints:
        return (where.nonzero()[0] if self._index is None else self._index[where]) + self._first_row

    def skip(self, reasons: Mapping[str, Flags]) -> Flags:
        """Leave rows out, each for the first reason that fits it. Returns which rows stay."""
        keep = np.ones(len(self), dtype=bool)
        for reason, where in reasons.items():
            if (where := where & keep).any():
                self._skipped[reason] = np.append(self._skipped.get(reason, []), self.row_numbers(where)).astype(int)
                keep &= ~where
        if not keep.all():
            self._keep(keep)
        return keep

    def passes(self, rule: Filter, option: str | None = None) -> Flags:
        """The rows that a filter keeps. Given its option, complain if it keeps none or names a stranger."""
        column = self[rule.column]
        keys = [cells.key(value) for value in column.items]
        wanted = {cells.key(value): value for value in rule.values}
        if (whole := cells.key(",".join(rule.values))) in keys and not whole.replace(",", "").isdecimal():
            wanted = {whole: whole}
        keep = np.array([key in wanted for key in keys], dtype=bool)[column.codes] != rule.negated
        if option and not keep.any():
            items = column.items
            held = sorted({cells.text(items[code]) for code in np.unique(column.codes)[:1000]})
            raise InputError(
                f"{flag(option)} leaves no rows of {self.name}. Column {quoted(rule.column)} holds {listed(held)}.",
                option,
            )
        if option and (unseen := [wanted[key] for key in wanted.keys() - set(keys)]):
            self.notices.append(f"No row of {self.name} has {listed(sorted(unseen))} in column {quoted(rule.column)}.")
        return keep

    def filter(self, filters: Sequence[Filter], option: str) -> None:
        for rule in filters:
            keep = self.passes(rule, option)
            self._filtered += len(self) - int(keep.sum())
            self._keep(keep)

    def every_column(self) -> list[Column]:
        """All of the table's columns, wanted or not."""
        rows = slice(None) if self._index is None else self._index
        return [column.take(rows) for column in self._table.columns(list(range(len(self._table.header))))]

    def account(self) -> RowAccount:
        return RowAccount(self.name, self._read, self._filtered, dict(self._skipped))

    def fail(self, name: str, where: Flags, problem: str) -> NoReturn:
        """Stop at the first of the marked rows, naming its row, column and value."""
        cell, more = self[name].cell(int(where.argmax())), int(where.sum()) - 1
        others = f" {more:,} more {'row has' if more == 1 else 'rows have'} such a value." if more else ""
        value = quoted(cell) if cell else "a blank"
        raise InputError(
            f"{self.name}, row {self.row_numbers(where)[0]}, column {quoted(name)}: {value} {problem}.{others}",
            self._options[name],
        )

    def check(self, name: str, where: Flags, problem: str) -> None:
        if where.any():
            self.fail(name, where, problem)

    def check_values(self, name: str, problems: Mapping[int, str], among: Flags | bool = True) -> None:
        """`check`, for problems found with a column's distinct values (by code)."""
        codes = self[name].codes
        if problems and (where := np.isin(codes, list(problems)) & among).any():
            self.fail(name, where, problems[int(codes[where.argmax()])])

    def parsed_numbers(self, name: str, counting: bool = False) -> tuple[Floats, dict[int, str]]:
        """The column's distinct values as numbers, NaN where missing, and what is wrong with any others."""
        column = self[name]
        if column.numeric:
            values = column.values.astype(float)
            return values, dict.fromkeys(np.isinf(values).nonzero()[0].tolist(), "is not a finite number")
        texts = [cells.text(int(value) if isinstance(value, bool) else value) for value in column.values]
        shown = cells.decimal_mark(texts)
        values, problems = np.full(len(texts), np.nan), {}
        for code, cell in enumerate(texts):
            try:
                values[code] = cells.number(cell, self._decimal_mark(cell, shown, counting))
            except ValueError as error:
                problems[code] = str(error)
        return values, problems

    def _decimal_mark(self, cell: str, shown: str | None, counting: bool) -> str | None:
        """What settles a cell like 1.000 or 1,000; None if nothing does. `shown` is the mark of its column."""
        if self._separator is None and "." in cell:
            return "."  # A number cell of a workbook or frame always prints so.
        if shown or self._separator == ",":
            return shown or "."
        usual = "," if self._separator == ";" else "."
        return usual if usual in cell and not counting else None

    def numbers(self, name: str, whole: bool = False, among: Flags | bool = True, counting: bool = False) -> Floats:
        """One number a row, NaN where missing. Only the rows `among` have to make sense."""
        values, problems = self.parsed_numbers(name, whole or counting)
        if whole:
            unfit = ((values < 0) | (values > np.floor(values))).nonzero()[0].tolist()
            problems |= dict.fromkeys(
                unfit, "is not a whole number of 0 or more. Correct it, or leave the row out with --where"
            )
        self.check_values(name, problems, among)
        return values[self[name].codes]
