"""The rows of a table that a command will use, with an account of those that it will not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NoReturn

import numpy as np

from poolwise.core.arrays import Flags, Floats, Ints
from poolwise.core.errors import InputError, flag, listed, quoted
from poolwise.tables import cells
from poolwise.tables.column import Column
from poolwise.tables.table import Table

_SPREADSHEET_ROWS = 2**20
_TOTAL = re.compile(r"(grand)?totals?:?|sum:?")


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
        return MappingProxyType({reason: len(rows) for reason, rows in self.skipped_rows.items()})

    @property
    def used(self) -> int:
        return self.read - self.filtered - sum(self.skipped.values())

    def __str__(self) -> str:
        parts = [f"{self.read:,} rows read", f"{self.used:,} used"]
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
        if not table.typed and self._read <= _SPREADSHEET_ROWS:
            self._skip_total_row(table)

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

    def _skip_total_row(self, table: Table) -> None:
        last = np.arange(len(self)) == len(self) - 1
        words = filter(None, map(cells.key, table.rows(self.row_numbers(last) - self._first_row)[0]))
        if len(self) > 1 and _TOTAL.fullmatch(next(words, "")):
            self.skip({"total row": last})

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
        return RowAccount(self.name, self._read, self._filtered, MappingProxyType(dict(self._skipped)))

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

    def parsed_numbers(self, name: str, whole: bool = False) -> tuple[Floats, dict[int, str]]:
        """The column's distinct values as numbers, NaN where missing, and what is wrong with any others."""
        column = self[name]
        if column.numeric:
            values = column.values.astype(float)
            return values, dict.fromkeys(np.isinf(values).nonzero()[0].tolist(), "is not a finite number")
        texts = [cells.text(int(value) if isinstance(value, bool) else value) for value in column.values]
        # A semicolon file comes from a country where 1.000 may be a thousand and 1,000 may be one.
        usual = ("," if not whole else None) if self._separator == ";" else "."
        decimal = cells.decimal_mark(texts)
        values, problems = np.full(len(texts), np.nan), {}
        for code, cell in enumerate(texts):
            doubtful = self._separator != "," and (("," in cell) != (usual == ","))
            try:
                values[code] = cells.number(cell, decimal or (None if doubtful else usual))
            except ValueError as error:
                problems[code] = str(error)
        return values, problems

    def numbers(self, name: str, whole: bool = False, among: Flags | bool = True) -> Floats:
        """One number a row, NaN where missing. Only the rows `among` have to make sense."""
        values, problems = self.parsed_numbers(name, whole)
        if whole:
            unfit = ((values < 0) | (values > np.floor(values))).nonzero()[0].tolist()
            problems |= dict.fromkeys(
                unfit, "is not a whole number of 0 or more. Correct it, or leave the row out with --where"
            )
        self.check_values(name, problems, among)
        return values[self[name].codes]
