"""The kinds of opened table: Python columns, polars frames and pandas frames."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from poolwise.core.arrays import Ints
from poolwise.core.errors import InputError, flag, listed, quoted
from poolwise.tables import cells
from poolwise.tables.column import Column

HEADER_SEARCH_ROWS = 200


@dataclass
class Table(ABC):
    """`first_row` is the number by which a user knows the first row of data.

    `typed` is false where every cell arrives as text. `separator` is that of a text file.
    """

    name: str
    header: list[str]
    data: Any
    first_row: int = 1
    typed: bool = True
    separator: str | None = None
    notices: list[str] = field(default_factory=list)

    @abstractmethod
    def columns(self, positions: list[int]) -> list[Column]: ...

    @abstractmethod
    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        """Every cell of a few rows."""

    def head(self, count: int) -> list[Sequence[Any]]:
        return self.rows(np.arange(count))

    def has(self, name: str) -> bool:
        return cells.key(name) in map(cells.key, self.header)

    def position(self, name: str, option: str) -> int:
        found = [i for i, title in enumerate(self.header) if title == name]
        found = found or [i for i, title in enumerate(self.header) if cells.key(title) == cells.key(name)]
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {quoted(name)}. Rename all but one.", option)
        if not found:
            titles = listed(filter(None, map(cells.text, self.header)), 60) or "none"
            raise InputError(
                f"{self.name} has no column {quoted(name)} for {flag(option)}. Name one of its columns: {titles}.",
                option,
            )
        return found[0]


def find_header(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The first row that holds all the names or else the likeliest header: how well it fits, and its index."""
    wanted = set(map(cells.key, names))
    best, index = (-1, -1), 0
    for i, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        titles = set(map(cells.key, row)) - {""}
        if wanted and wanted <= titles:
            return (len(wanted), len(titles)), i
        if (fit := (len(wanted & titles), sum(any(map(str.isalpha, title)) for title in titles))) > best:
            best, index = fit, i
    return best, index


class ListTable(Table):
    """`data` is a list of columns."""

    def columns(self, positions: list[int]) -> list[Column]:
        try:
            return [Column.of(self.data[position]) for position in positions]
        except TypeError as error:
            raise InputError(f"{self.name} has a cell that is not a single value ({error}).") from None

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        return [[column[row] for column in self.data] for row in rows if row < len(self.data[0])]


class PolarsTable(Table):
    """`data` is a polars frame, eager or lazy."""

    def columns(self, positions: list[int]) -> list[Column]:
        return [self._column(series) for series in self._series(positions)]

    def _series(self, positions: list[int]) -> list[Any]:
        import polars as pl

        if isinstance(self.data, pl.DataFrame):
            return [self.data.to_series(position) for position in positions]
        try:
            return self.data.select(pl.nth(positions)).collect().get_columns()
        except pl.exceptions.ComputeError as error:
            raise self._unreadable(error) from None

    def _column(self, series: Any) -> Column:
        import polars as pl

        dtype = series.dtype
        if dtype.is_float() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128) and not series.has_nulls()):
            return Column.of(series.to_numpy())
        if dtype == pl.Boolean and not series.has_nulls():
            return Column.of(series.to_numpy())
        if dtype.is_nested():
            raise InputError(f"{self.name}: column {quoted(series.name)} holds lists, not single values.")
        if dtype in (pl.Categorical, pl.Enum):
            return replace(self._column(series.cast(pl.String)), categorical=True)
        if len(series) < 2000 or dtype in (pl.Object, pl.Null):
            return Column.of(series.to_list())
        if dtype == pl.String:
            # Categories of its own, so that the codes run from 0 whatever else the process has read.
            categories = pl.Categories.random()
            coded = series.cast(pl.Categorical(categories))
            codes, values = coded.to_physical(), categories.to_series()
        else:
            values = series.drop_nulls().unique()
            codes = series.replace_strict(values, np.arange(len(values)), default=None, return_dtype=pl.Int32)
        return Column(
            codes.fill_null(len(values)).cast(pl.Int32).to_numpy(), values.to_list() + [None] * series.has_nulls()
        )

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        import polars as pl

        wanted = pl.Series(rows, dtype=pl.get_index_type()).implode()
        numbered = self.data.lazy().head(int(rows[-1]) + 1).with_row_index("\0")
        try:
            return numbered.filter(pl.col("\0").is_in(wanted)).drop("\0").collect().rows()
        except pl.exceptions.ComputeError as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(
            f"{self.name} cannot be read ({str(error).splitlines()[0][:120]}). Look for a stray quote.", "data"
        )


class PandasTable(Table):
    """`data` is a pandas frame."""

    def columns(self, positions: list[int]) -> list[Column]:
        unique = self.data.columns.is_unique
        return [self._column(self.data[self.data.columns[i]] if unique else self.data.iloc[:, i]) for i in positions]

    def _column(self, series: Any) -> Column:
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufb":
            return Column.of(series.to_numpy())
        try:
            codes, values = series.factorize()
        except TypeError:
            raise InputError(f"{self.name}: column {quoted(series.name)} holds lists, not single values.") from None
        blanks = codes < 0
        items = values.tolist() + [None] * bool(blanks.any())
        return Column(np.where(blanks, len(values), codes), items, series.dtype.name == "category")

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        part = self.data.iloc[rows].astype(object)
        return part.where(part.notna(), None).to_numpy().tolist()
