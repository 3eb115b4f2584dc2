"""A large text file, read by polars if all its rows are so plain that the csv module would read them alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from poolwise.progress import in_parallel
from poolwise.tables.parsing.column import Column
from poolwise.tables.sources.frames import PolarsTable, any_of
from poolwise.tables.sources.table import Table, holds_stem

# The pattern of plain rows grows with the header, and must stay within the regex engine's limit.
_WIDEST_SCAN = 500
# In parts of about this many characters, a file is searched on several cores, and never copied whole.
_PART = 2**22


def _holds(pattern: str, part: bytes) -> bool:
    import polars as pl

    return pl.Series([part]).cast(pl.String).str.contains(pattern).item()


def _each_holds(pattern: str, parts: Sequence[bytes]) -> Iterator[bool]:
    return in_parallel(partial(_holds, pattern), parts, "Reading")


@dataclass
class ScannedText(PolarsTable):
    """`data` is a lazy scan of the `parts`. A column that has been read is kept, since each reading scans them all."""

    parts: Sequence[bytes] = field(default=(), repr=False)
    loaded: dict[int, Column] = field(default_factory=dict, repr=False)

    def columns(self, positions: list[int]) -> list[Column]:
        if new := [position for position in dict.fromkeys(positions) if position not in self.loaded]:
            self.loaded.update(zip(new, super().columns(new), strict=True))
        return [self.loaded[position] for position in positions]

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        if len(self.loaded) < len(self.header):
            return super().columns_holding(stems)
        # The distinct values are far fewer than the rows.
        columns = sorted(self.loaded.items())
        return {place: column for place, column in columns if holds_stem(column.values, stems, are_distinct=True)}

    def _text_positions(self, stems: Sequence[str]) -> list[int]:
        return super()._text_positions(stems) if any(_each_holds(any_of(stems), self.parts)) else []


def _plain_rows(separator: str, width: int) -> str:
    """The pattern of a text that polars and the csv module read alike.

    Each row is one line, ended by LF or CR LF, with nothing but separators past the header's width. A cell has no
    quote and no leading space, or else is wholly quoted and does not start with the separator or a space before it.
    """
    mark = rf"\x{ord(separator):02x}"
    bare = rf'[^"{mark}\r\n\x00 ][^"{mark}\r\n\x00]*'
    wholly_quoted = rf'"(?: *(?:[^"{mark}\r\n\x00 ]|"")(?:[^"\r\n\x00]|"")*| *)"'
    cell = f"(?:{bare}|{wholly_quoted})?"
    row = f"{cell}(?:{mark}{cell}){{0,{width - 1}}}{mark}*"
    return rf"\A(?:{row}\r?\n)*\z"


def _parts(text: str, start: int, header: str) -> Iterator[bytes]:
    """The text from `start` on, as CSV files of whole lines.

    Under a header of ours, polars cannot take the first cell for a byte order mark or a compressed file.
    """
    while start < len(text):
        line_end = text.find("\n", start + _PART)
        end = line_end + 1 if line_end >= 0 else len(text)
        closing = "" if text[end - 1] == "\n" else "\n"
        yield f"{header}\n{text[start:end]}{closing}".encode()
        start = end


def scanned(text: str, start: int, table: Table) -> Table | None:
    """The table with the rows that begin at `start`, unless one of them is not plain."""
    import polars as pl

    separator, names = table.separator or ",", [str(position) for position in range(len(table.header))]
    if not 0 < len(names) <= _WIDEST_SCAN:
        return None
    parts = list(_parts(text, start, separator.join(names)))
    if not parts or not all(_each_holds(_plain_rows(separator, len(names)), parts)):
        return None
    scan = pl.scan_csv(parts, separator=separator, schema=dict.fromkeys(names, pl.String), truncate_ragged_lines=True)
    return ScannedText(table.name, table.header, scan.fill_null(""), table.first_row, False, separator, parts=parts)
