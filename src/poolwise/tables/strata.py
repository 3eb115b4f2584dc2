"""Labels, and the strata that their combinations make."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import InputError, listed, quoted
from poolwise.numerics.arrays import Ints, group, renumber
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import Labels, Match, are_different_codes, label_texts, look_alikes
from poolwise.tables.parsing.periods import PERIOD, Time, written_time
from poolwise.tables.rows.selection import Selection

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
    """Labels that differ only in spacing, or as 33 and 33.0, become one; their codes follow natural order.

    A blank comes last. A frame's values keep their type. Text becomes whole numbers only where that loses nothing.
    """
    if column.numeric and not column.blank_values().any():
        codes, used = renumber(column.codes, len(column.values))
        return Column(codes, column.values[used])
    used = np.flatnonzero(np.bincount(column.codes))
    items = column.items
    originals = [items[code] for code in used.tolist()]
    texts = label_texts(originals)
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


def stratum_column(name: str, column: Column, typed: bool) -> Column:
    """The tidy labels, with what they say about time. Periods that were made from dates know that already."""
    tidy = tidy_labels(column, typed)
    return replace(tidy, time=column.time or written_time(name, tidy.values))


def _check_spellings(merge: Merge, name: str, match: Match, named: set[str]) -> None:
    for value, spellings in match.other_spellings.items():
        if others := [label for label in spellings if label not in named]:
            raise InputError(
                f"Column {quoted(name)} has {listed(others)}, which may be {quoted(value)} spelled another way. If so, "
                f"give --merge {merge.new + '=' + ','.join([*merge.old, *others])!r}; if not, add --merge "
                f"{others[0] + '=' + others[0]!r} to keep it apart.",
                "merge",
            )


def merged_labels(columns: Mapping[str, Column], merges: Sequence[Merge], notices: list[str]) -> dict[str, Column]:
    result = dict(columns)
    named = {cells.text(label) for merge in merges for label in (*merge.old, merge.new)}
    new_names: dict[tuple[str, str], str] = {}
    for merge in merges:
        names = [name for name in result if merge.column is None or cells.key(name) == cells.key(merge.column)]
        if not names:
            raise InputError(
                "--merge must be about a column that makes the strata. Name that column with --by.", "merge"
            )
        for name in names:
            for label in Labels(columns[name].items).match(merge.old).labels:
                if new_names.setdefault((name, label), merge.new) != merge.new:
                    raise InputError(f"--merge gives the label {quoted(label)} two new names. Give it one.", "merge")
        labels = {name: Labels(result[name].items) for name in names}
        matches = {name: labels[name].match(merge.old) for name in names}
        holders = [name for name, match in matches.items() if match.labels or match.other_spellings]
        if len(holders) > 1:
            raise InputError(
                f"{listed(holders)} all hold labels to merge into {quoted(merge.new)}. "
                "Say which column: --merge COLUMN:NEW=OLD,OLD.",
                "merge",
            )
        name = (holders or names)[0]
        column, match = result[name], matches[name]
        rows = labels[name].rows(column.codes)
        _check_spellings(merge, name, match, named | match.labels | {label for label in rows if not rows[label]})
        if match.unseen:
            notices.append(f"No row has the label {listed(match.unseen)} that --merge names.")
        if holders:
            merged = zip(column.items, labels[name].marked(match.labels), strict=True)
            result[name] = Column(column.codes, [merge.new if is_merged else value for value, is_merged in merged])
    return result


def label_columns(sheet: Selection, grouping: Grouping) -> dict[str, Column]:
    """The columns that make the strata, not yet merged or tidied."""
    columns = {name: sheet[name] for name in grouping.by}
    if grouping.date:
        from poolwise.tables.parsing.dates import read_periods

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
        if pair := look_alikes(words):
            difference = "case" if pair[0].casefold() == pair[1].casefold() else "spelling"
            notices.append(
                f"Labels in {quoted(name)} that differ only in {difference}, such as {listed(pair)}, "
                "are separate strata. To join them, use --merge."
            )
    return notices


def read_strata(sheet: Selection, grouping: Grouping) -> tuple[Strata, Ints]:
    merged = merged_labels(label_columns(sheet, grouping), grouping.merges, sheet.notices)
    columns = {name: stratum_column(name, column, sheet.typed or name == PERIOD) for name, column in merged.items()}
    sheet.notices += case_notices(columns)
    return Strata.of(columns, len(sheet))


def stacked_labels(ours: Column, theirs: Column) -> Column:
    """Two tables' labels as one column, where a label of `theirs` takes our spelling of it."""
    texts = [cells.text(value) for value in ours.items]
    exact = dict(zip(texts, ours.items, strict=True))
    loose = {cells.key(text): text for text in exact}
    matched = []
    for value in theirs.items:
        text = cells.text(value)
        alike = loose.get(cells.key(text))
        if text not in exact and alike is not None and not are_different_codes(text, alike):
            text = alike
        matched.append(exact.get(text, value))
    time = None
    if ours.time and theirs.time:
        periods = {**(ours.time.periods or {}), **(theirs.time.periods or {})}
        time = Time.of_calendar(ours.time.unit, periods.values())
    return Column(np.concatenate([ours.codes, theirs.codes + len(texts)]), ours.items + matched, time=time)
