"""A first look at files, for interfaces that offer their columns and labels in lists."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from poolwise.tables.parsing import cells
from poolwise.tables.sources.opening import WORKBOOK_MARKS
from poolwise.tables.sources.several import open_stack
from poolwise.tables.sources.table import Table
from poolwise.tables.suggestions import likely_columns

MOST_LABELS = 300
_ROWS_SHOWN, _ROWS_SAMPLED = 4, 200
# The columns that a command looks for unless it is told of others.
_USUAL = ("size", "result")


class NamedBytes(io.BytesIO):
    """A file's contents, which any command takes as its data."""

    def __init__(self, name: str, contents: bytes) -> None:
        super().__init__(contents)
        self.name = name


@dataclass(frozen=True)
class HeldFile:
    name: str
    contents: bytes

    def opened(self) -> NamedBytes:
        return NamedBytes(self.name, self.contents)

    @cached_property
    def sheets(self) -> list[str]:
        """A workbook's visible sheets, with the likeliest first."""
        if not self.contents.startswith(WORKBOOK_MARKS):
            return []
        from poolwise.tables.sources.workbook import Workbook

        return Workbook(self.contents, self.name).ranked_titles(_USUAL)


def _texts(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [list(map(cells.text, row)) for row in rows]


class Preview:
    """`top` holds the first rows of the file, and `header_row` says which of them is the header.

    Commands find the header by the names of their columns, and a preview finds a chosen one in the same way.
    """

    def __init__(self, files: Sequence[HeldFile], sheets: Sequence[str], encoding: str | None, header: int | None):
        def opened(titles: Sequence[str]) -> Table:
            return open_stack([file.opened() for file in files], titles, sheets, encoding)

        self._table = table = opened(_USUAL)
        self.top = _texts([*table.above, table.header, *table.head(_ROWS_SHOWN)])
        self.header_row = len(table.above)
        if header is not None and header != self.header_row and any(*self.top[header : header + 1] or [[]]):
            self._table, self.header_row = opened(list(filter(None, self.top[header]))), header
        self.columns = list(dict.fromkeys(filter(None, map(cells.text, self._table.header))))
        self._labels: dict[str, list[str] | None] = {}

    def named(self, name: str) -> str | None:
        """The column with that name, in whatever case and spacing."""
        alike = (title for title in self.columns if cells.key(title) == cells.key(name))
        return name if name in self.columns else next(alike, None)

    @cached_property
    def likely(self) -> dict[str, str]:
        """By what it seems to hold, each column's heading."""
        titles, rows = list(map(cells.text, self._table.header)), self._table.head(_ROWS_SAMPLED)
        sampled = {title: [row[at] for row in rows if at < len(row)] for at, title in enumerate(titles) if title}
        return likely_columns(sampled)

    def labels(self, column: str) -> list[str] | None:
        """A column's distinct values, in order. None if they are too many to list."""
        if column not in self._labels:
            position = list(map(cells.text, self._table.header)).index(column)
            values = self._table.columns([position])[0].items
            labels = list(dict.fromkeys(map(cells.text, values[: 2 * MOST_LABELS])))
            is_few = len(labels) <= MOST_LABELS and len(values) <= 2 * MOST_LABELS
            self._labels[column] = [labels[place] for place in cells.natural_order(labels)] if is_few else None
        return self._labels[column]
