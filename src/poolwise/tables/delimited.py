"""CSV and its relatives, in whatever encoding and with whatever separator they were saved."""

import codecs
import csv
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from poolwise.core.errors import InputError, quoted
from poolwise.tables.table import HEADER_SEARCH_ROWS, ListTable, PolarsTable, Table, find_header

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_SEPARATORS = ",;\t|"
# Up to this size the csv module has finished before polars has been imported. Once it is, polars wins sooner.
_SMALL_FILE = 2**21
_HEAD = 2**18


def _decoded(raw: bytes, name: str, encoding: str | None) -> str:
    if encoding:
        try:
            return codecs.decode(raw, encoding).removeprefix("\ufeff")
        except (LookupError, ValueError, TypeError) as error:
            raise InputError(f"{name} cannot be read as {quoted(encoding)}: {error}.", "encoding") from None
    from charset_normalizer import from_bytes

    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # Its ranking takes symbols such as the euro sign for noise, but text is never valid UTF-8 by chance.
    match = next((m for m in matches if m.encoding == "utf_8" and b"\0" not in raw[:4]), matches.best())
    if match is None:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8, or give --encoding.",
            "encoding",
        )
    return str(match)


def _records(text: str, separator: str, strict: bool = False) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)


def _head(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # With the wrong separator, a quote can swallow the file; the rows before it still count.
    with suppress(csv.Error):
        rows.extend(islice(_records(text, separator), HEADER_SEARCH_ROWS))
    return rows or [[]]


def _too_wide(name: str, row: int, separator: str) -> InputError:
    return InputError(
        f"{name}, row {row} has more cells than the header. Put quotes around text that holds {separator!r}, "
        "or give the extra column a name."
    )


def _checked(records: Iterator[list[str]], table: Table) -> Iterator[list[str]]:
    row, width = table.first_row - 1, len(table.header)
    try:
        for row, record in enumerate(records, table.first_row):
            if len(record) > width and "".join(record[width:]).strip():
                raise _too_wide(table.name, row, table.separator or ",")
            yield record
    except csv.Error as error:
        raise InputError(f"{table.name}, row {row + 1} is not valid CSV ({error}). Look for a stray quote.") from None


def _parsed(text: str, table: Table, header_index: int) -> list[Sequence[str]]:
    """Every column below the header, by the csv module."""
    records = _records(text, table.separator or ",", strict=True)
    try:
        next(islice(records, header_index, None), None)
    except csv.Error as error:
        raise InputError(f"{table.name} is not valid CSV near its header ({error}). Look for a stray quote.") from None
    padded = zip_longest(table.header, *_checked(records, table), fillvalue="")
    return [column[1:] for column in islice(padded, len(table.header))]


class _ScannedText(PolarsTable):
    """A large file. Its scan has one column more than the header, which catches rows that are too wide."""

    def _series(self, positions: list[int]) -> list[Any]:
        *series, extra = super()._series([*positions, len(self.header)])
        if extra.null_count() < len(extra) and len(rows := (extra.str.strip_chars() != "").arg_true()):
            raise _too_wide(self.name, self.first_row + rows[0], self.separator or ",")
        return series


def _scanned(text: str, table: Table, header_index: int) -> Table | None:
    """The file as a polars scan, unless its quoting is of a kind that only the csv module reads."""
    import polars as pl

    separator, start = table.separator or ",", text[:_HEAD]
    records = _records(start, separator)
    next(islice(records, header_index, None), None)
    if '"' in text:
        # A quote in the middle of a cell, or after a space.
        loose = rf'[^{separator}\r\n"]"[^{separator}\r\n"]'
        if pl.Series([text]).str.contains(loose).item():
            return None
    scan = pl.scan_csv(
        text.encode(),
        has_header=False,
        separator=separator,
        skip_lines=records.line_num,
        eol_char="\n" if "\n" in start else "\r",
        schema={str(position): pl.String for position in range(len(table.header) + 1)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    return _ScannedText(table.name, table.header, scan, table.first_row, False, separator)


def open_delimited(raw: bytes, name: str, wanted: Sequence[str], encoding: str | None) -> Table:
    text = _decoded(raw, name, encoding)
    start = text[:_HEAD]
    heads = {separator: _head(start, separator) for separator in [s for s in _SEPARATORS if s in start] or [","]}
    found = {separator: find_header(head, wanted) for separator, head in heads.items()}
    separator = max(found, key=lambda separator: found[separator][0])
    index = found[separator][1]
    table = ListTable(name, heads[separator][index], [], index + 2, False, separator)
    small = _SMALL_FILE // 32 if "polars" in sys.modules else _SMALL_FILE
    if len(text) > small and (scanned := _scanned(text, table, index)):
        return scanned
    table.data = _parsed(text, table, index)
    return table
