"""One sheet of a workbook as a table, with its errors as text and its merged cells filled in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from python_calamine import CellError

from poolwise.errors import InputError, mention, quoted
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.sources.header import HEADER_SEARCH_ROWS
from poolwise.tables.sources.markup import Block, Cell, Markup, cell_name
from poolwise.tables.sources.table import ListTable, Table

# A count that is merged over several cells may be that of each, or of all together.
_COUNTS = ("positives", "pools", "individuals", "catch")
_SPREADSHEET_DIGITS, _TYPED_DIGITS = 15, 10

Percentages = Callable[[], dict[Cell, float] | None]
"""Reads the cells that are shown with a % sign, which few commands need."""


def _plain(value: Any) -> Any:
    """A cell as the same table has it in CSV, except that numbers and dates keep their type."""
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return value


def _without_noise(value: Any) -> Any:
    """A formula's 3.0000000000000004 as the 3 that a spreadsheet shows. Other numbers keep every digit."""
    if not isinstance(value, float) or value.is_integer():
        return value
    shown = float(f"{value:.{_SPREADSHEET_DIGITS}g}")
    return shown if shown == float(f"{value:.{_TYPED_DIGITS}g}") else value


def _is_filled(value: Any) -> bool:
    return value is not None and value != ""


def _block_name(block: Block) -> str:
    return ":".join(map(cell_name, block))


@dataclass
class _WorkbookTable(ListTable):
    """`merges` are the merged ranges whose value was repeated, and `unsaved` the formulas without one."""

    merges: list[Block] = field(default_factory=list)
    unsaved: list[Cell] = field(default_factory=list)
    percentages: Percentages = field(kw_only=True)

    def shown_as_percent(self, position: int) -> Mapping[int, float] | None:
        if (found := self.percentages()) is None:
            return None
        by_row = {row: out_of for (row, column), out_of in found.items() if column == position}
        for (top, left), (bottom, right) in self.merges:
            if left <= position <= right and (top, left) in found:
                by_row |= dict.fromkeys(range(top, bottom + 1), found[top, left])
        return {row + 1 - self.first_row: out_of for row, out_of in by_row.items()}

    def columns(self, positions: list[int]) -> list[Column]:
        return [Column(column.codes, list(map(_without_noise, column.values))) for column in super().columns(positions)]

    def check_cells(self, options: Mapping[int, str]) -> None:
        for cell in self.unsaved:
            if cell[1] in options:
                raise InputError(
                    f"{self.name}, cell {cell_name(cell)} is a formula with no saved value.",
                    options[cell[1]],
                    "Open the workbook in a spreadsheet, have it recalculate, and save it.",
                )
        merged_rows: dict[tuple[int, int], set[str]] = {}
        for block in self.merges:
            (top, left), (bottom, right) = block
            covered = {options[column] for column in range(left, right + 1) if column in options}
            is_count = cells.is_number(cells.text(self.data[left][top + 1 - self.first_row]))
            if is_count and (counts := sorted(covered.intersection(_COUNTS))):
                raise InputError(
                    f"{self.name}, cells {_block_name(block)} are merged, so their count for {mention(counts[0])} may "
                    "be that of each cell or of all.",
                    counts[0],
                    "Unmerge them, and give each its own.",
                )
            together = merged_rows.setdefault((top, bottom), set())
            together |= covered
            if headings.names_only(self.header[left], headings.POOL):
                together.add("id")
            if (
                bottom > top
                and "result" in together
                and together & {"size", "id"}
                and "pool_id" not in options.values()
            ):
                raise InputError(
                    f"{self.name}, rows {top + 1} to {bottom + 1} have one merged "
                    f"{'size' if 'size' in together else 'pool id'} and one merged result "
                    f"({quoted(_block_name(block))}).",
                    "pool_id",
                    f"If they are one pool, name a column of ids with {mention('pool_id')}; if each is a pool, "
                    "unmerge the cells and fill them in.",
                )


class Worksheet:
    """`rows` start at cell A1, and are equally long."""

    def __init__(self, name: str, rows: list[list[Any]], markup: Markup) -> None:
        self._name, self._rows, self._markup = name, rows, markup
        for cell, text in markup.errors.items():
            self._put(cell, text)
        for cell in markup.unsaved:
            self._put(cell, "=")

    def _put(self, cell: Cell, text: str) -> None:
        """Set a cell that the library took to be empty, and so may have left outside the rows."""
        row, column = cell
        width = len(self._rows[0]) if self._rows else 0
        self._rows += [[None] * width for _ in range(row + 1 - len(self._rows))]
        if column >= width:
            for values in self._rows:
                values += [None] * (column + 1 - width)
        self._rows[row][column] = text

    def _merges(self) -> list[Block]:
        """The merged ranges that have a value, cut to the rows and columns that there are."""
        last_row, last_column = len(self._rows) - 1, len(self._rows[0]) - 1 if self._rows else -1
        return [
            ((top, left), (min(bottom, last_row), min(right, last_column)))
            for (top, left), (bottom, right) in self._markup.merges
            if top <= last_row and left <= last_column and _is_filled(self._rows[top][left])
        ]

    def head(self) -> list[list[Any]]:
        """The rows that may be the header. A title that is merged downwards stands in each of its rows."""
        head = [list(map(_plain, row)) for row in self._rows[:HEADER_SEARCH_ROWS]]
        for (top, left), (bottom, _) in self._merges():
            for row in head[top + 1 : bottom + 1]:
                row[left] = head[top][left]
        return head

    def has_rows_below(self, index: int) -> bool:
        return any(any(map(_is_filled, row)) for row in self._rows[index + 1 :])

    def _fill(self, columns: list[list[Any]], first: int) -> list[Block]:
        """Repeat each merged value in the rows from `first` on. Returns the ranges in which it was repeated.

        A row with nothing else in it is left alone: it is a heading, or the lower half of one tall row.
        """
        filled = []
        for block in self._merges():
            (top, left), (bottom, right) = block
            if top < first:
                continue
            own = [row for row in range(top, bottom + 1) if self._has_cells_beside(row, left, right)]
            targets = [(row, column) for row in own for column in range(left, right + 1) if (row, column) != block[0]]
            for row, column in targets:
                columns[column][row - first] = columns[left][top - first]
            if targets:
                filled.append(block)
        return filled

    def _has_cells_beside(self, row: int, left: int, right: int) -> bool:
        return any(map(_is_filled, self._rows[row][:left] + self._rows[row][right + 1 :]))

    def table(self, header_index: int, percentages: Percentages) -> Table:
        header = [cells.text(title) for title in self.head()[header_index]]
        first = header_index + 1
        columns = [_plain_column(column) for column in zip(*self._rows[first:], strict=True)] or [[] for _ in header]
        return _WorkbookTable(
            self._name,
            header,
            columns,
            first_row=first + 1,
            typed=False,
            counts_from_1904=self._markup.counts_from_1904,
            above=self.head()[:header_index],
            merges=self._fill(columns, first),
            unsaved=[cell for cell in self._markup.unsaved if cell[0] >= first],
            percentages=percentages,
        )


def _plain_column(values: Sequence[Any]) -> list[Any]:
    is_plain = {bool, CellError}.isdisjoint(map(type, values))
    return list(values if is_plain else map(_plain, values))
