"""A first look at a file, for interfaces that offer its columns in lists."""

import io
from dataclasses import dataclass

from poolwise.tables.parsing import cells
from poolwise.tables.sources.opening import WORKBOOK_MARKS, open_table

_ROWS = 5
# The columns that a command looks for unless it is told of others.
_USUAL = ("size", "result")


class NamedBytes(io.BytesIO):
    """A file's contents, which any command takes as its data."""

    def __init__(self, name: str, contents: bytes) -> None:
        super().__init__(contents)
        self.name = name


@dataclass(frozen=True)
class Preview:
    """`sheets` are a workbook's visible sheets, with the one that is shown unasked first."""

    sheets: list[str]
    header: list[str]
    rows: list[list[str]]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.header)))

    def named(self, name: str) -> str:
        """The column with that name, in whatever case and spacing, or ''."""
        return next((title for title in self.columns if cells.key(title) == cells.key(name)), "")


def preview(name: str, contents: bytes, sheet: str | None, encoding: str | None = None) -> Preview:
    sheets = []
    if contents.startswith(WORKBOOK_MARKS):
        from poolwise.tables.sources.workbook import Workbook

        book = Workbook(contents, name)
        sheets = book.ranked_titles(_USUAL)
        table = book.table(sheet if sheet in sheets else sheets[0], _USUAL)
    else:
        table = open_table(NamedBytes(name, contents), _USUAL, encoding=encoding)
    rows = [list(map(cells.text, row[: len(table.header)])) for row in table.head(_ROWS)]
    return Preview(sheets, list(map(cells.text, table.header)), rows)
