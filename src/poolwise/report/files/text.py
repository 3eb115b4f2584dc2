"""A result as text: a table for the terminal, CSV or JSON."""

import csv
import json
import math
import re
import textwrap
from collections.abc import Iterator
from typing import Any, TextIO

from poolwise.report.display import Display
from poolwise.report.result import Result, plain_values

_ROWS_AT_A_TIME = 20_000
_LOOKS_LIKE_A_FORMULA = re.compile(r"(?![+-]\d+([.,]\d+)?$)\s*[=+\-@]|[\t\r]")


def printable(text: str) -> str:
    """Control characters in users' text would otherwise steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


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


def as_table(result: Result, most_rows: int | None = None) -> str:
    display = Display.of(result, most_rows)
    columns = zip(display.header, display.columns, display.numeric, strict=True)
    aligned = [_aligned([title, *cells], right) for title, cells, right in columns]
    lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
    if display.hidden_rows:
        lines.append(f"... and {display.hidden_rows:,} more rows")
    summary = textwrap.fill(printable(result.summary), 100, break_on_hyphens=False, break_long_words=False)
    captions = [printable(caption) for caption in (display.caption, result.record.caption) if caption]
    return "\n\n".join(filter(None, [summary, "\n".join(lines), "\n".join(captions)]))


def _as_text_cell(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return "'" + value if isinstance(value, str) and _LOOKS_LIKE_A_FORMULA.match(value) else value


def _chunks(result: Result) -> Iterator[list[list[Any]]]:
    for start in range(0, len(result), _ROWS_AT_A_TIME):
        yield [plain_values(result[name][start : start + _ROWS_AT_A_TIME]) for name in result.columns]


def write_csv(result: Result, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_as_text_cell, result.columns))
    for columns in _chunks(result):
        for position, name in enumerate(result.columns):
            if result[name].dtype == object:
                safe = {value: _as_text_cell(value) for value in set(columns[position])}
                columns[position] = list(map(safe.__getitem__, columns[position]))
        writer.writerows(zip(*columns, strict=True))


def write_json(result: Result, stream: TextIO) -> None:
    """A list with one object a row. JSON has no infinity, so that is null, like a blank."""
    encode = json.JSONEncoder(default=str).encode
    separator = "[\n"
    for columns in _chunks(result):
        finite = [[None if v in (math.inf, -math.inf) else v for v in column] for column in columns]
        rows = (encode(dict(zip(result.columns, row, strict=True))) for row in zip(*finite, strict=True))
        stream.write(separator + ",\n".join(rows))
        separator = ",\n"
    stream.write("\n]\n")


def write_table(result: Result, stream: TextIO) -> None:
    stream.write(as_table(result) + "\n")


FORMATS = {"table": write_table, "csv": write_csv, "json": write_json}
