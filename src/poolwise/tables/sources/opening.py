"""Opening whatever was passed as data: a path, a file object, a frame or a dict of columns."""

import os
import sys
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.forks import need_polars
from poolwise.tables.sources.formats import check_format
from poolwise.tables.sources.frames import PandasTable, PolarsTable
from poolwise.tables.sources.table import LONGEST_CAUSE, ListTable, Table

MAX_FILE = 4 * 10**9
_PIECE = 2**24
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_MARK = b"PAR1"


def path_of(data: Any) -> Path | None:
    is_path = isinstance(data, str | os.PathLike) and str(data) != "-"
    return Path(os.path.expanduser(data)) if is_path else None


def _read_stream(stream: Any, name: str) -> bytes:
    pieces, total = [], 0
    while piece := stream.read(_PIECE):
        pieces.append(piece.encode() if isinstance(piece, str) else piece)
        total += len(piece)
        if total > MAX_FILE:
            raise _too_large(name)
    return b"".join(pieces)


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is over 4 GB, the limit for a file.", "data", "Split it, or reduce it to counts.")


def contents_of(data: Any) -> tuple[bytes, str]:
    if (path := path_of(data)) is None:
        piped = isinstance(data, str)
        name = "Standard input" if piped else str(getattr(data, "name", "The file"))
        return _read_stream(sys.stdin.buffer if piped else data, name), name
    if "\0" in str(path):
        raise InputError(f"{quoted(path)} is no path, since it holds a null character.", "data", "Check the path.")
    try:
        if path.stat().st_size > MAX_FILE:
            raise _too_large(path.name)
        with path.open("rb") as stream:
            return stream.read() if path.is_file() else _read_stream(stream, path.name), path.name
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.", "data", "Check the path.") from None


def _values(table: Table) -> list[Any]:
    """The cells of a table's first column."""
    column = table.columns([0])[0]
    items = column.items
    return [items[code] for code in column.codes.tolist()]


def _from_pandas(frame: Any) -> Table:
    """An index that has a name or holds labels is read as columns, as it is once the frame is saved."""
    index = frame.index
    levels = {}
    for level, name in enumerate(index.names):
        title = f"level_{level}" if name is None else str(name)
        is_row_number = name is None and index.get_level_values(level).dtype.kind != "O"
        if not is_row_number and title not in frame.columns:
            levels[title] = index.get_level_values(level)
    if levels:
        frame = frame.assign(**levels)
    return PandasTable("The data", [str(title) for title in frame.columns.tolist()], frame)


def _from_dict(data: Mapping[Any, Any]) -> Table:
    # A frame's to_dict() gives each column as a dict from a row's name to its value.
    keyed = [column for column in data.values() if isinstance(column, Mapping)]
    row_names = list(dict.fromkeys(row for column in keyed for row in column))
    columns = []
    for name, column in data.items():
        is_sequence = hasattr(column, "__len__") and not isinstance(column, str | bytes | Set)
        if not is_sequence or getattr(column, "ndim", 1) != 1:
            raise InputError(f"Column {quoted(name)} must be a list or array, with one value a row.", "data")
        if isinstance(column, Mapping):
            column = [column.get(row) for row in row_names]
        elif hasattr(column, "iloc"):
            column = _values(PandasTable("The data", [str(name)], column.to_frame()))
        columns.append(column if isinstance(column, np.ndarray | list) else list(column))
    if len(lengths := {len(column) for column in columns}) > 1:
        raise InputError(f"The columns differ in length ({min(lengths)} to {max(lengths)} rows).", "data")
    return ListTable("The data", list(map(str, data)), columns)


def _from_parquet(raw: bytes, name: str) -> Table:
    import polars as pl

    need_polars("Reading Parquet")
    try:
        frame = pl.read_parquet(raw)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet ({str(error)[:LONGEST_CAUSE]}).", "data") from None
    return PolarsTable(name, frame.columns, frame)


@dataclass(frozen=True)
class Loaded:
    """What was passed as `data`, with its name and, if it is a file, its bytes and the size of those beside it."""

    data: Any
    name: str
    raw: bytes = field(default=b"", repr=False)
    is_file: bool = False
    bytes_beside: int = 0

    @property
    def is_workbook(self) -> bool:
        return self.raw.startswith(WORKBOOK_MARKS)

    @property
    def is_text(self) -> bool:
        return self.is_file and not self.raw.startswith((*WORKBOOK_MARKS, _PARQUET_MARK))


def load(data: Any) -> Loaded:
    if not isinstance(data, str | os.PathLike) and not callable(getattr(type(data), "read", None)):
        return Loaded(data, "The data")
    raw, name = contents_of(data)
    check_format(raw, name)
    return Loaded(data, name, raw, is_file=True)


def open_table(data: Any, wanted: Sequence[str], sheet: str | None = None, encoding: str | None = None) -> Table:
    """`wanted` names the columns by which the header row is recognised."""
    return open_loaded(load(data), wanted, sheet, encoding)


def open_loaded(source: Loaded, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Table:
    raw, name = source.raw, source.name
    if sheet is not None and not source.is_workbook:
        raise InputError(f"{name} is not a workbook, so it has no sheets.", "sheet", f"Leave out {mention('sheet')}.")
    if encoding is not None and not source.is_text:
        raise InputError(f"{name} is not a text file.", "encoding", f"Leave out {mention('encoding')}.")
    if source.is_workbook:
        from poolwise.tables.sources.workbook import open_workbook

        return open_workbook(raw, name, wanted, sheet)
    if raw.startswith(_PARQUET_MARK):
        return _from_parquet(raw, name)
    if source.is_file:
        from poolwise.tables.sources.delimited import open_delimited

        if not raw or raw.isspace():
            raise InputError(f"{name} is empty.", "data", "It needs a header row, and rows below that.")
        return open_delimited(raw, name, wanted, encoding, source.bytes_beside)
    table = _from_memory(source.data)
    table.name = name
    return table


def _from_memory(data: Any) -> Table:
    if callable(getattr(type(data), "to_polars", None)):
        need_polars(f"Reading a {type(data).__name__}")
        data = data.to_polars()
    if isinstance(data, Mapping):
        return _from_dict(data)
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame | polars.LazyFrame):
        need_polars("Reading a polars frame")
        return PolarsTable("The data", data.collect_schema().names(), data)
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        return _from_pandas(data)
    raise InputError(
        f"The data must be a path, a pandas or polars frame, or a dict of columns, not {type(data).__name__}.", "data"
    )
