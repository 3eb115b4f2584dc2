"""The rows of a table that a command will use, with an account of those that it will not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NoReturn

import numpy as np

from poolwise.errors import InputError, as_flag, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import Labels
from poolwise.tables.rows.sums import MEASURES, Doubt, find_sums
from poolwise.tables.sources.table import Table

_TRUTH = {"true": "1", "false": "0"}
_MOST_LISTED = 30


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


class Selection:
    """The wanted columns of a table. `wanted` maps each name to the option that asked for it.

    Rows that are plainly sums of others are skipped at once. `filter` stops at any that may or may not be.
    """

    def __init__(self, table: Table, wanted: Mapping[str, str], keep_empty_rows: bool = False) -> None:
        self.name, self.typed, self.notices = table.name, table.typed, list(table.notices)
        self._separator, self._first_row, self._options = table.separator, table.first_row, wanted
        positions = {name: table.position(name, option) for name, option in wanted.items()}
        options = {positions[name]: option for name, option in wanted.items()}
        table.check_cells(options)
        distinct = list(dict.fromkeys(positions.values()))
        loaded = dict(zip(distinct, table.columns(distinct), strict=True))
        self._columns = {name: loaded[position] for name, position in positions.items()}
        self._table = table
        self._index: Ints | None = None
        self._length = len(loaded[distinct[0]].codes)
        self._skipped: dict[str, Ints] = {}
        self._filtered = 0
        self._positions = positions
        self._rules: list[Filter] = []
        if not keep_empty_rows:
            self._drop_empty_rows(table)
        self._read = len(self)
        if not self._read:
            raise InputError(f"{self.name} has no rows below its header.", "data")
        self._doubts = self._skip_sums()

    @property
    def header(self) -> list[str]:
        return self._table.header

    @property
    def counts_from_1904(self) -> bool:
        return self._table.counts_from_1904

    @property
    def where_option(self) -> str | None:
        """The option that chooses this table's rows. The rows to predict have none."""
        if "predict" in self._options.values():
            return None
        return "traps_where" if "catch" in self._options.values() else "where"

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

    def _skip_sums(self) -> list[Doubt]:
        measures = {name: option for name, option in self._options.items() if option in MEASURES}
        if not measures:
            return []
        sums, doubts = find_sums(
            self._table,
            self._index,
            len(self),
            columns={self._positions[name]: column for name, column in self._columns.items()},
            measures={self._positions[name]: option for name, option in measures.items()},
            numbers={self._positions[name]: self.parsed_numbers(name)[0] for name in measures},
        )
        self.skip({"total row": sums, "footnote": self._footnotes(list(measures))})
        return doubts

    def _footnotes(self, measures: list[str]) -> Flags:
        """Rows of one cell that stand apart, below an empty row and below all the numbers."""
        notes = np.zeros(len(self), dtype=bool)
        if self._index is None or not len(gaps := np.flatnonzero(np.diff(self._index) > 1)):
            return notes
        start = int(gaps[-1]) + 1
        if len(self) - start <= _MOST_LISTED and not any(
            self[name].cell(row) for name in measures for row in range(start, len(self))
        ):
            notes[start:] = [sum(map(bool, map(cells.text, row))) == 1 for row in self._table.rows(self._index[start:])]
        return notes

    def _check_doubtful_sums(self) -> None:
        """A row that may be a sum must be dropped by a filter, or kept by one that names its label."""
        if not self._doubts:
            return
        rows = self.row_numbers(np.ones(len(self), dtype=bool)) - self._first_row
        for doubt in self._doubts:
            if self._is_kept_by_name(doubt):
                rows = np.setdiff1d(rows, doubt.rows, assume_unique=True)
        for doubt in self._doubts:
            if len(unsettled := np.intersect1d(rows, doubt.rows, assume_unique=True)):
                raise self._doubtful_sum(doubt, int(unsettled[0]) + self._first_row)

    def _is_kept_by_name(self, doubt: Doubt) -> bool:
        # Any row that is left has passed the filter, so its label is among those listed.
        return any(not rule.negated and self._positions[rule.column] == doubt.position for rule in self._rules)

    def _doubtful_sum(self, doubt: Doubt, row: int) -> InputError:
        option = self.where_option or "where"
        label = f"the label {quoted(doubt.labels[0])}" if doubt.labels[0] else "no label"
        problem = f"{self.name}, row {row} may be a sum of other rows: it has {label}, {doubt.reason}."
        if doubt.position is None:
            return InputError(f"{problem} If it is a sum, delete it; if not, move it among the other rows.", "data")
        if not (title := cells.text(self._table.header[doubt.position])):
            return InputError(f"{problem} If it is a sum, delete it; if not, give it another label.", "data")
        column = self._table.label_column(doubt.position)
        labels = list(dict.fromkeys(map(cells.text, column.items))) if column else []
        keep = "give it another label"
        if 0 < len(labels) <= _MOST_LISTED and not any("," in label for label in labels):
            keep = f"list the labels to keep: {mention(option)} {title + '=' + ','.join(labels)!r}"
        drop = f"give {mention(option)} {title + '!=' + ','.join(doubt.labels)!r}"
        if doubt.is_shared or len(doubt.labels) > _MOST_LISTED:
            drop = "delete it"
        return InputError(f"{problem} If it is a sum, {drop}. If not, {keep}.", option)

    def _check_second_header(self, name: str) -> None:
        """Below a header in another order, a filter would test the wrong column and drop every row."""
        titles = set(map(cells.text, self._table.header)) - {"", cells.text(self._table.header[self._positions[name]])}
        is_title = self[name].where(lambda value: isinstance(value, str) and value.strip() in titles)
        if is_title.any():
            row = self._table.rows(self.row_numbers(is_title)[:1] - self._first_row)[0]
            if set(map(cells.key, self._options)) <= set(map(cells.key, row)):
                self.fail(name, is_title, "starts a second table with its columns in another order. Make the two one")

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
        """The rows that a filter keeps. Given its option, complain if it keeps none or its labels are unclear."""
        column = self[rule.column]
        labels = Labels(column.items)
        match = labels.match(rule.values)
        keep = labels.marked(match.labels)[column.codes] != rule.negated
        if not option:
            return keep
        rows = labels.rows(column.codes)
        position = self._positions[rule.column]
        siblings = [other for other in self._rules if self._positions[other.column] == position]
        named = match.labels | {cells.text(value) for other in siblings for value in other.values}
        for value, spellings in match.other_spellings.items():
            if unnamed := [label for label in spellings if rows[label] and label not in named]:
                raise self._unclear_label(rule, option, value, unnamed, is_exact=value in match.labels)
        if not keep.any():
            held = sorted(label for label, count in rows.items() if count)
            raise InputError(
                f"{mention(option)} leaves no rows of {self.name}. Column {quoted(rule.column)} holds {listed(held)}.",
                option,
            )
        for value, codes in match.similar_codes.items():
            if unnamed := [label for label in codes if rows[label] and label not in named]:
                self.notices.append(
                    f"{as_flag(option)} took {quoted(value)} to differ from {listed(unnamed)} (rows: "
                    f"{sum(rows[label] for label in unnamed):,}) in {quoted(rule.column)}. "
                    "If they are one, list them all."
                )
        if match.unseen:
            self.notices.append(f"No row of {self.name} has {listed(match.unseen)} in column {quoted(rule.column)}.")
        return keep

    def _unclear_label(self, rule: Filter, option: str, value: str, others: list[str], is_exact: bool) -> InputError:
        same, opposite = ("!=", "=") if rule.negated else ("=", "!=")
        together = rule.column + same + ",".join([*rule.values, *others])
        apart = "spell the one that you mean as the table does"
        if is_exact and rule.negated:
            apart = f"list the labels to keep, and these among them, in a further {mention(option)} {rule.column}=..."
        elif is_exact:
            apart = f"add {mention(option)} {rule.column + opposite + ','.join(others)!r}"
        if is_exact and rule not in self._rules:
            apart = "give them names that differ more"
        return InputError(
            f"{self.name}, column {quoted(rule.column)} has {listed(others)}, which may be {quoted(value)} "
            f"spelled another way. If so, give {mention(option)} {together!r}; if not, {apart}.",
            option,
        )

    def filter(self, filters: Sequence[Filter], option: str) -> None:
        self._rules += filters
        for rule in filters:
            self._check_second_header(rule.column)
            keep = self.passes(rule, option)
            self._filtered += len(self) - int(keep.sum())
            self._keep(keep)
        self._check_doubtful_sums()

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
        if self.where_option is None:
            problem = problem.partition(", or leave")[0]
        elif self.where_option == "traps_where":
            problem = problem.replace("out with --where", "out with --traps-where")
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
        if self._options[name] == "positives":
            texts = [_TRUTH.get(text.lower(), text) for text in texts]
        is_text = [isinstance(value, str) for value in column.values]
        shown = cells.decimal_mark(compress(texts, is_text))
        values, problems = np.full(len(texts), np.nan), {}
        for code, cell in enumerate(texts):
            # A number cell of a workbook or frame always prints with a point.
            mark = self._decimal_mark(cell, shown, counting) if is_text[code] else "."
            try:
                values[code] = cells.number(cell, mark)
            except ValueError as error:
                problems[code] = str(error)
        return values, problems

    def _decimal_mark(self, cell: str, shown: str | None, counting: bool) -> str | None:
        """What settles a cell like 1.000 or 1,000; None if nothing does. `shown` is the mark of its column."""
        if shown or (self._separator == "," and len(self._table.header) > 1):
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
