"""Labels, and the strata that their combinations make."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.core.arrays import Ints, group, renumber
from poolwise.core.errors import InputError, listed, quoted
from poolwise.tables import cells
from poolwise.tables.column import Column
from poolwise.tables.sheet import Sheet

PERIOD = "period"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class Merge:
    """Give several labels one name, in one column or in whichever holds them."""

    new: str
    old: tuple[str, ...]
    column: str | None = None


@dataclass(frozen=True)
class Grouping:
    """How rows are sorted into strata."""

    by: tuple[str, ...] = ()
    date: str | None = None
    period: str | None = None
    day_first: bool | None = None
    merges: tuple[Merge, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*self.by, *[PERIOD] * bool(self.date)]

    def wanted(self) -> dict[str, str]:
        return dict.fromkeys(self.by, "by") | ({self.date: "date"} if self.date else {})


def tidy_labels(column: Column, typed: bool) -> Column:
    """Labels that differ only in spacing become one; their codes follow natural order, with a blank last.

    A frame's values keep their type. Text becomes whole numbers only where that loses nothing.
    """
    if column.numeric and not column.blank_values().any():
        codes, used = renumber(column.codes, len(column.values))
        return Column(codes, column.values[used])
    used = np.flatnonzero(np.bincount(column.codes))
    items = column.items
    originals = [items[code] for code in used.tolist()]
    texts = list(map(cells.text, originals))
    value_of = dict(zip(texts, originals, strict=True))
    blank = value_of.pop("", ...) is not ...
    labels = list(value_of)
    labels = [labels[i] for i in cells.natural_order(labels)]
    values: list[Any] = labels
    if not typed and all(map(_INTEGER.fullmatch, labels)):
        values = list(map(int, labels))
    elif typed and len(kinds := set(map(type, value_of.values()))) == 1 and issubclass(kinds.pop(), int | float | date):
        values = [value_of[label] for label in labels]
    rank = {label: code for code, label in enumerate([*labels, ""])}
    recoded = np.zeros(len(items), dtype=np.int32)
    recoded[used] = np.fromiter(map(rank.__getitem__, texts), np.int32, len(texts))
    return Column(recoded[column.codes], values + [None] * blank)


def merged_labels(columns: Mapping[str, Column], merges: Sequence[Merge], notices: list[str]) -> dict[str, Column]:
    result = dict(columns)
    new_names: dict[tuple[str | None, str], str] = {}
    for merge in merges:
        for label in merge.old:
            if new_names.setdefault((merge.column, cells.key(label)), merge.new) != merge.new:
                raise InputError(f"--merge gives the label {quoted(label)} two new names. Give it one.", "merge")
    for merge in merges:
        old = {cells.key(label) for label in (*merge.old, ",".join(merge.old))}
        names = [name for name in result if merge.column is None or cells.key(name) == cells.key(merge.column)]
        if not names:
            raise InputError(
                "--merge must be about a column that makes the strata. Name that column with --by.", "merge"
            )
        holders = [name for name in names if old.intersection(map(cells.key, result[name].items))]
        if len(holders) > 1:
            raise InputError(
                f"{listed(holders)} all hold labels to merge into {quoted(merge.new)}. "
                "Say which column: --merge COLUMN:NEW=OLD,OLD.",
                "merge",
            )
        seen = {cells.key(value) for name in holders for value in result[name].items}
        if cells.key(",".join(merge.old)) not in seen and (
            unseen := [x for x in merge.old if cells.key(x) not in seen]
        ):
            notices.append(f"No row has the label {listed(unseen)} that --merge names.")
        for name in holders:
            column = result[name]
            result[name] = Column(column.codes, [merge.new if cells.key(v) in old else v for v in column.items])
    return result


def label_columns(sheet: Sheet, grouping: Grouping) -> dict[str, Column]:
    """The columns that make the strata, not yet merged or tidied."""
    columns = {name: sheet[name] for name in grouping.by}
    if grouping.date:
        from poolwise.tables.dates import read_periods

        columns[PERIOD] = read_periods(sheet, grouping.date, grouping.period or "epiweek", grouping.day_first)
    return columns


@dataclass(frozen=True)
class Strata:
    """Sorted combinations of labels. Each column has one row a stratum."""

    count: int
    columns: dict[str, Column]

    @classmethod
    def of(cls, columns: Mapping[str, Column], rows: int) -> tuple["Strata", Ints]:
        """The strata that tidy label columns make, and each row's stratum."""
        if not columns:
            return cls(1, {}), np.zeros(rows, dtype=np.intp)
        stratum, first = group(rows, *((column.codes, max(len(column.values), 1)) for column in columns.values()))
        return cls(len(first), {name: column.take(first) for name, column in columns.items()}), stratum

    def over(self, names: Sequence[str]) -> tuple["Strata", Ints]:
        """The coarser strata that only these columns make, and which of them each stratum is in."""
        return Strata.of({name: self.columns[name] for name in names}, self.count)

    def take(self, strata: Ints) -> "Strata":
        return Strata(len(strata), {name: column.take(strata) for name, column in self.columns.items()})

    def labels(self) -> dict[str, NDArray[Any]]:
        return {name: label_array(column) for name, column in self.columns.items()}


def label_array(column: Column) -> NDArray[Any]:
    values = column.values if column.numeric else np.fromiter(column.values, object, len(column.values))
    return values[column.codes]


def case_notices(columns: Mapping[str, Column]) -> list[str]:
    """Labels such as AA and Aa may be different things, so they stay apart; but the user should know."""
    notices = []
    for name, column in columns.items():
        words = [] if column.numeric else [value for value in column.values if isinstance(value, str)]
        last = {word.casefold(): word for word in words}
        if len(last) < len(words):
            word = next(word for word in words if last[word.casefold()] != word)
            notices.append(
                f"Labels in {quoted(name)} that differ only in case, such as {listed([word, last[word.casefold()]])}, "
                "are separate strata. To join them, use --merge."
            )
    return notices


def read_strata(sheet: Sheet, grouping: Grouping) -> tuple[Strata, Ints]:
    merged = merged_labels(label_columns(sheet, grouping), grouping.merges, sheet.notices)
    columns = {name: tidy_labels(column, sheet.typed or name == PERIOD) for name, column in merged.items()}
    sheet.notices += case_notices(columns)
    for name in grouping.by if sheet.is_workbook else ():
        if columns[name].values[-1] is None:
            sheet.notices.append(
                f"Rows with no label in {quoted(name)} are one stratum. If its cells are merged, fill them in."
            )
    return Strata.of(columns, len(sheet))


def stacked_labels(ours: Column, theirs: Column) -> Column:
    """Two tables' labels as one column, where a label of `theirs` takes our spelling of it."""
    texts = [cells.text(value) for value in ours.items]
    exact = dict(zip(texts, ours.items, strict=True))
    loose = {cells.key(text): value for text, value in exact.items()}
    matched = [exact.get(text := cells.text(value), loose.get(cells.key(text), value)) for value in theirs.items]
    return Column(np.concatenate([ours.codes, theirs.codes + len(texts)]), ours.items + matched)
