"""A result as text: a table for the terminal, CSV or JSON."""

import csv
import json
import math
import re
import textwrap
from collections.abc import Iterator
from typing import Any, TextIO

from numpy.typing import NDArray

from poolwise.forks import can_use_polars
from poolwise.output.contents import Contents
from poolwise.output.display import Display, printable
from poolwise.output.table import ResultTable, plain_values

_LINE_WIDTH = 100
_ROWS_AT_A_TIME = 20_000
# From about here, polars saves more time in writing numbers than it takes to import.
_MANY_ROWS = 100_000
_LOOKS_LIKE_A_FORMULA = re.compile(r"(?![+-]\d+([.,]\d+)?$)\s*[=+\-@]|[\t\r]")


def _aligned(cells: list[str], right: bool) -> list[str]:
    cells = list(map(printable, cells))
    if all(map(str.isascii, cells)):
        lengths = list(map(len, cells))
    else:
        from rich.cells import cell_len

        lengths = list(map(cell_len, cells))
    width = max(lengths)
    gaps = (" " * (width - length) for length in lengths)
    title, *body = (gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True))
    return [title, "-" * width, *body]


def _grid(display: Display) -> str:
    columns = zip(display.header, display.columns, display.numeric, strict=True)
    aligned = [_aligned([title, *cells], right) for title, cells, right in columns]
    lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
    if display.hidden_rows:
        lines.append(f"... and {display.hidden_rows:,} more rows")
    return "\n".join(lines)


def as_table(result: Contents, most_rows: int | None = None) -> str:
    display = Display.of(result.table, most_rows)
    summary = textwrap.fill(printable(result.summary), _LINE_WIDTH, break_on_hyphens=False, break_long_words=False)
    captions = [printable(caption) for caption in (display.caption, result.record.caption) if caption]
    paragraphs = [summary, _grid(display), "\n".join(captions)]
    for title, table in result.more_tables.items():
        display = Display.of(table, most_rows)
        paragraphs += [printable(title), _grid(display), printable(display.caption)]
    return "\n\n".join(filter(None, paragraphs))


def _as_text_cell(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + value if isinstance(value, str) and _LOOKS_LIKE_A_FORMULA.match(value) else value


def _chunks(table: ResultTable) -> Iterator[list[NDArray[Any]]]:
    for start in range(0, len(table), _ROWS_AT_A_TIME):
        yield [table[name][start : start + _ROWS_AT_A_TIME] for name in table.columns]


def _csv_cells(values: NDArray[Any]) -> list[Any]:
    """Numbers as they are, and all else as text. None is a blank."""
    cells = plain_values(values)
    if values.dtype.kind in "iuf":
        return cells
    texts = {value: None if value is None else str(_as_text_cell(value)) or None for value in set(cells)}
    return list(map(texts.__getitem__, cells))


def _csv_lines_by_polars(columns: list[NDArray[Any]]) -> str:
    """The cells that the csv module would write, except that a number such as 1e-05 may be 0.00001."""
    import polars as pl

    series = {}
    for position, values in enumerate(columns):
        if values.dtype.kind in "iuf":
            series[str(position)] = pl.Series(values, nan_to_null=True)
        else:
            series[str(position)] = pl.Series(_csv_cells(values), dtype=pl.String)
    return pl.DataFrame(series).write_csv(include_header=False)


def write_csv(result: Contents, stream: TextIO) -> None:
    table = result.table
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_as_text_cell, table.columns))
    for columns in _chunks(table):
        if len(table) > _MANY_ROWS and can_use_polars():
            stream.write(_csv_lines_by_polars(columns))
        else:
            writer.writerows(zip(*map(_csv_cells, columns), strict=True))


def json_rows(table: ResultTable) -> Iterator[str]:
    """One object a row. JSON has no infinity, so that is null, like a blank."""
    encode = json.JSONEncoder(default=str).encode
    for columns in _chunks(table):
        finite = [[None if v in (math.inf, -math.inf) else v for v in plain_values(column)] for column in columns]
        yield from (encode(dict(zip(table.columns, row, strict=True))) for row in zip(*finite, strict=True))


def write_json(result: Contents, stream: TextIO) -> None:
    separator = "[\n"
    for row in json_rows(result.table):
        stream.write(separator + row)
        separator = ",\n"
    stream.write("\n]\n")


def write_table(result: Contents, stream: TextIO) -> None:
    stream.write(as_table(result) + "\n")


FORMATS = {"table": write_table, "csv": write_csv, "json": write_json}
