"""Quotes that make valid CSV of the wrong table: a ditto or inch mark opens a cell, and the next one closes it."""

import re
from collections.abc import Mapping

from poolwise.errors import InputError
from poolwise.tables.parsing import cells
from poolwise.tables.sources.table import Table

_LINE_END = re.compile(r"\r\n|\r|\n")
_QUOTE = '"'


def spans_lines(record: list[str]) -> bool:
    return bool(_LINE_END.search("".join(record)))


def check_paired_dittos(table: Table, row: int, short_record: list[str]) -> None:
    """Two ditto marks side by side read as one cell that holds the separator, and shift the rest of their row."""
    separator = table.separator or ","
    if any(cell.strip(" ")[:1] == separator == cell.strip(" ")[-1:] for cell in short_record):
        raise InputError(
            f"{table.name}, row {row} has a stray quote, such as a ditto mark, that joins its cells.",
            remedy="Write out the value that the mark stands for.",
        )


def _lines_as_written(record: list[str], separator: str) -> list[list[str]]:
    """The cells of each line of a record, had the quotes around its line ends been ordinary characters."""
    written = [f'"{cell}"' if _LINE_END.search(cell) else cell.replace(separator, " ") for cell in record]
    return [line.split(separator) for line in _LINE_END.split(separator.join(written))]


def _is_like_a_row(line: list[str], width: int, known: Mapping[int, set[str]]) -> bool:
    """Whether a line has data in the columns that are used. `known` gives the values of each such column."""
    if len(line) <= max(known):
        return False
    texts = {position: line[position].strip() for position in known}
    filled = {position: text for position, text in texts.items() if text.strip(_QUOTE)}
    fitting = sum(
        cells.is_number(text) or cells.key(text) in cells.RESULT_WORDS or text in known[position]
        for position, text in filled.items()
    )
    has_ditto = _QUOTE in map(str.strip, line)
    return fitting > len(filled) / 2 or (has_ditto and (fitting > 0 or len(line) == width))


def check_swallowed_rows(
    table: Table, records: Mapping[int, list[str]], used: list[int], rows_expected: int = 1
) -> None:
    """A note may take several lines, but no more of them may look like rows than the record should hold."""
    separator = table.separator or ","
    split = {row: _lines_as_written(record, separator) for row, record in records.items()}
    spanning = {row: lines for row, lines in split.items() if len(lines) > 1}
    if not (spanning and used):
        return
    known = {position: set(column.items) for position, column in zip(used, table.columns(used), strict=True)}
    for row, lines in spanning.items():
        if sum(_is_like_a_row(line, len(table.header), known) for line in lines) > rows_expected:
            raise InputError(
                f"{table.name}, row {row} has a stray quote, such as a ditto mark, that makes one row of "
                f"{len(lines):,} lines.",
                remedy="Remove the mark, or write out its value; if the cell is a note, put it on one line.",
            )
