"""A table with the columns of another beside its own. It keeps its rows, each once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Ints, group
from poolwise.tables.joins.keys import NO_KEY, Side, shared_codes
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import label_texts
from poolwise.tables.sources.table import Piece, Table

NO_ROW = -1
SHADOWED = "joined."
"""Goes before the title of a joined column that the table has already."""


def label_codes(column: Column) -> Ints:
    """Equal for rows that have one label."""
    return column.codes if column.numeric else Column.of(label_texts(column.values)).codes[column.codes]


def _with_a_blank(column: Column) -> tuple[Any, int]:
    """The column's values with a blank among them, and the code of that."""
    if (blank := column.blank_values()).any():
        return column.values, int(blank.argmax())
    if column.numeric and column.values.dtype.kind == "f":
        return np.append(column.values, np.nan), len(column.values)
    return [*column.items, None], len(column.values)


class JoinedTable(Table):
    """`match` is the row of `lookup` for each row of `main`, or `NO_ROW`: the joined cells are then blank.

    `first` is, for each row of `lookup`, the first with its key, or `NO_ROW` if no row of `main` has that key.
    `added` gives each joined column's position in `lookup`, by its position here. `keys` pairs the key columns.
    """

    def __init__(self, main: Table, lookup: Table, on: Sequence[tuple[str, str]], day_first: bool | None) -> None:
        super().__init__(main.name, list(main.header), None, typed=main.typed and lookup.typed)
        self.notices = [*main.notices, *lookup.notices]
        self.main, self.lookup = main, lookup
        self.keys = [(main.position(ours, "on"), lookup.position(theirs, "on")) for ours, theirs in on]
        main.check_cells({ours: "on" for ours, _ in self.keys})
        lookup.check_cells({theirs: "on" for _, theirs in self.keys})
        self.respelled: dict[str, str] = {}
        self.match, self.first = self._matched_rows(day_first)
        self.added: dict[int, int] = {}
        for position, title in enumerate(lookup.header):
            is_our_key = main.has(title) and any(position == theirs for _, theirs in self.keys)
            if cells.text(title) and not is_our_key:
                while main.has(title):
                    title = SHADOWED + title
                self.added[len(self.header)] = position
                self.header.append(title)
        self._loaded: dict[int, Column] = {}

    def _matched_rows(self, day_first: bool | None) -> tuple[Ints, Ints]:
        parts = []
        for ours, theirs in self.keys:
            keys = shared_codes(Side(self.main, ours), Side(self.lookup, theirs), day_first)
            self.respelled |= keys.respelled
            parts.append((np.concatenate([keys.theirs, keys.ours]), keys.span))
        their_rows, rows = len(keys.theirs), len(parts[0][0])
        # Their rows come first, so a group that has one of them starts with it.
        key, first_of_key = group(rows, *((codes - NO_KEY, span + 1) for codes, span in parts))
        first = first_of_key[key]
        is_blank = np.any([codes == NO_KEY for codes, _ in parts], axis=0)
        first[is_blank | (first >= their_rows)] = NO_ROW
        is_ours = np.bincount(key[their_rows:], minlength=len(first_of_key)) > 0
        return first[their_rows:], np.where(is_ours[key[:their_rows]], first[:their_rows], NO_ROW)

    def files(self) -> list[Table]:
        return self.main.files()

    def file_starts(self) -> Ints:
        return self.main.file_starts() if len(self.files()) > 1 else np.array([0, self.length()])

    def length(self) -> int:
        return len(self.match)

    def locate(self, row: int, position: int | None = None) -> tuple[str, int]:
        if position not in self.added:
            return self.main.locate(row, position)
        if self.match[row] != NO_ROW:
            return self.lookup.locate(int(self.match[row]))
        name, number = self.main.locate(row)
        return f"{name} (unmatched in {self.lookup.name})", number

    def position(self, name: str, option: str) -> int:
        return self.main.position(name, option) if self.main.has(name) else super().position(name, option)

    def check_cells(self, options: Mapping[int, str]) -> None:
        self.main.check_cells({place: option for place, option in options.items() if place not in self.added})
        self.lookup.check_cells({self.added[place]: option for place, option in options.items() if place in self.added})
        self._load([place for place in options if place in self.added])
        for place in options.keys() & self.added.keys():
            self._check_repeats_agree(place)

    def _check_repeats_agree(self, position: int) -> None:
        repeats = self.repeats()
        if not len(repeats):
            return
        column = self._loaded[position]
        labels = label_codes(column)
        if not len(differing := repeats[labels[repeats] != labels[self.first[repeats]]]):
            return
        rows = np.array([self.first[differing[0]], differing[0]])
        (row,) = self.lookup.rows(rows[:1])
        key = ", ".join(quoted(cells.text(row[theirs])) for _, theirs in self.keys)
        one, other = (f"{quoted(column.cell(row))} in row {self.lookup.locate(int(row))[1]}" for row in rows)
        raise InputError(
            f"{self.lookup.name} repeats the key {key} with another {quoted(self.header[position])}: {one}, {other}.",
            "on",
            f"Keep one of those rows, or add the column that tells them apart with another {mention('on')}. If it "
            "has a row for each pool and target, give it as the data, and join the other table.",
        )

    def repeats(self) -> Ints:
        """The rows of `lookup` that are matched, but not the first with their key."""
        return np.flatnonzero((self.first != NO_ROW) & (self.first != np.arange(len(self.first))))

    def _load(self, positions: list[int]) -> None:
        if new := [position for position in positions if position not in self._loaded]:
            self._loaded |= zip(new, self.lookup.columns([self.added[position] for position in new]), strict=True)

    def _looked_up(self, column: Column) -> Column:
        if self.match.min(initial=0) != NO_ROW:
            return column.take(self.match)
        values, blank = _with_a_blank(column)
        # NO_ROW is -1, which takes the code that is added at the end.
        return Column(np.append(column.codes, blank)[self.match], values, column.categorical, column.order)

    def columns(self, positions: list[int]) -> list[Column]:
        own = [position for position in positions if position not in self.added]
        joined = [position for position in positions if position in self.added]
        self._load(joined)
        found = dict(zip(own, self.main.columns(own) if own else [], strict=True))
        found |= {position: self._looked_up(self._loaded[position]) for position in joined}
        return [found[position] for position in positions]

    def pieces(self, position: int, column: Column) -> list[Piece]:
        if position not in self.added:
            return self.main.pieces(position, column)
        return self.lookup.pieces(self.added[position], self._loaded[position])

    def texts(self, position: int) -> Any:
        return super().texts(position) if position in self.added else self.main.texts(position)

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        matched = np.setdiff1d(self.match[rows], [NO_ROW])
        theirs = dict(zip(matched.tolist(), self.lookup.rows(matched) if len(matched) else [], strict=True))
        blank = [None] * len(self.lookup.header)
        return [
            [*own, *(theirs.get(match, blank)[position] for position in self.added.values())]
            for own, match in zip(self.main.rows(rows), self.match[rows].tolist(), strict=True)
        ]

    # A row of sums is told by its own labels, and not by those that were looked up for it.

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        return self.main.columns_holding(stems)

    def blank_rows(self, position: int) -> Flags:
        return super().blank_rows(position) if position in self.added else self.main.blank_rows(position)

    def label_column(self, position: int) -> Column | None:
        return None if position in self.added else self.main.label_column(position)
