"""CSV and its relatives, in whatever encoding and with whatever separator they were saved.

The csv module defines how a file reads. For speed, polars takes a large file, but only one of plain rows.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from poolwise.errors import InputError, mention, quoted
from poolwise.forks import can_use_polars
from poolwise.tables.parsing import cells
from poolwise.tables.sources.header import HEADER_SEARCH_ROWS, find_header
from poolwise.tables.sources.quotes import check_paired_dittos, check_swallowed_rows, spans_lines
from poolwise.tables.sources.scanning import scanned
from poolwise.tables.sources.table import ListTable, Table

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATORS = ",;\t|"
# Up to this size the csv module has finished before polars has been imported.
_SMALL_FILE = 2**22
# Once it has been, polars is the quicker from about this size.
_SMALL_PART = 2**18
_HEAD = 2**18
# Rows are turned into columns a few at a time, before the garbage collector has cause to walk them.
_BATCH = 256
_LONGEST_CELL = 2**31 - 1


def _decoded(raw: bytes, name: str, encoding: str | None) -> str:
    import chardet

    chosen = encoding or chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw))["encoding"]
    if chosen is None:
        raise InputError(
            f"{name} holds bytes that are not text.",
            "data",
            f"Save the table as CSV UTF-8 or xlsx; if it is text, give {mention('encoding')}.",
        )
    try:
        return raw.decode(chosen).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{name} cannot be read as {quoted(chosen)}: {error}.",
            "encoding",
            f"Save it as CSV UTF-8, or give its {mention('encoding')}.",
        ) from None


def _records(lines: Iterator[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _head(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # With the wrong separator, a quote can swallow the file; the rows before it still count.
    with suppress(csv.Error):
        rows.extend(islice(_records(io.StringIO(text, newline=""), separator), HEADER_SEARCH_ROWS))
    return rows or [[]]


def _body_start(head: str, table: Table) -> int:
    """How many characters the titles and the header take."""
    stream = io.StringIO(head, newline="")
    try:
        list(islice(_records(stream, table.separator or ",", strict=True), table.first_row - 1))
    except csv.Error as error:
        raise InputError(
            f"{table.name} is not valid CSV near its header ({error}).", remedy="Look for a stray quote."
        ) from None
    return stream.tell()


def _check_width(table: Table, row: int, record: list[str]) -> None:
    width = len(table.header)
    if len(record) < width:
        check_paired_dittos(table, row, record)
    elif "".join(record[width:]).strip():
        raise InputError(
            f"{table.name}, row {row} has more cells than the header.",
            remedy=f"Put quotes around text that holds {table.separator!r}, or give the extra column a name.",
        )


def _parsed(body: str, table: Table) -> tuple[list[list[str]], dict[int, list[str]]]:
    """Every column below the header, by the csv module; and by their number, the rows that take several lines."""
    # StringIO would hold four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(body.encode()), "utf-8", newline="")
    records = _records(lines, table.separator or ",", strict=True)
    columns: list[list[str]] = [[] for _ in table.header]
    spanning: dict[int, list[str]] = {}
    first_row = table.first_row
    while True:
        batch: list[list[str]] = []
        lines_before = records.line_num
        try:
            batch.extend(islice(records, _BATCH))
        except csv.Error as error:
            raise InputError(
                f"{table.name}, row {first_row + len(batch)} is not valid CSV ({error}).",
                remedy="Look for a stray quote.",
            ) from None
        if not batch:
            return columns, spanning
        if set(map(len, batch)) != {len(columns)}:
            for row, record in enumerate(batch, first_row):
                _check_width(table, row, record)
        if records.line_num - lines_before > len(batch):
            spanning |= {row: record for row, record in enumerate(batch, first_row) if spans_lines(record)}
        # The header goes first so that every column is there, however short the rows.
        for column, part in zip(columns, zip_longest(table.header, *batch, fillvalue=""), strict=False):
            column.extend(part[1:])
        first_row += len(batch)


def _check_last_row(tail: str, table: Table, used: list[int]) -> None:
    """A file that was cut off ends, with no line end, in a row that is shorter than the one before."""
    lines = tail.splitlines()[-2:]
    if not used or len(lines) < 2 or tail.endswith(("\n", "\r")):
        return
    before, last = (_head(line, table.separator or ",")[0] for line in lines)
    is_footnote = len(last) < 2 and not cells.is_number(lines[-1])
    if len(last) <= max(used) < len(before) and not is_footnote and lines[-1].count('"') % 2 == 0:
        raise InputError(
            f"{table.name} ends in the middle of a row ({quoted(lines[-1])}), so it may have been cut off.",
            "data",
            "Fetch it again; if it is whole, end its last line.",
        )


def open_delimited(raw: bytes, name: str, wanted: Sequence[str], encoding: str | None, bytes_beside: int = 0) -> Table:
    """`bytes_beside` is the size of the other files that are read with this one."""
    # The csv module's limit on a cell is the whole process's, and polars has none.
    csv.field_size_limit(_LONGEST_CELL)
    text = _decoded(raw, name, encoding)
    start = text[:_HEAD]
    heads = {separator: _head(start, separator) for separator in [s for s in _SEPARATORS if s in start] or [","]}
    found = {separator: find_header(head, wanted) for separator, head in heads.items()}
    separator = max(found, key=lambda separator: found[separator][0])
    index = found[separator][1]
    table: Table = ListTable(name, heads[separator][index], [], index + 2, False, separator)
    body_start = _body_start(start, table)
    keys = set(map(cells.key, wanted))
    used = [position for position, title in enumerate(table.header) if cells.key(title) in keys]
    length = len(text) - body_start
    is_large = length > _SMALL_FILE or (length > _SMALL_PART and length + bytes_beside > _SMALL_FILE)
    if is_large and can_use_polars() and (scan := scanned(text, body_start, table)):
        table = scan
    else:
        table.data, spanning = _parsed(text[body_start:], table)
        check_swallowed_rows(table, spanning, used)
    check_swallowed_rows(table, {index + 1: table.header}, used, rows_expected=0)
    _check_last_row(text[max(body_start, len(text) - _HEAD) :], table, used)
    table.above = heads[separator][:index]
    return table
