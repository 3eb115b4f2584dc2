"""The kinds of opened table: Python columns, polars frames and pandas frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column

# A column with more distinct values than this, and than half its rows, holds ids or measurements.
_FEW_VALUES = 1000


def any_of(stems: Sequence[str]) -> str:
    """The pattern of a text that holds one of these runs of letters, in any case."""
    return f"(?i){'|'.join(stems)}"


def _holds_stem(values: Any, stems: Sequence[str]) -> bool:
    try:
        distinct = set(values)
    except TypeError:
        return False
    text = "\n".join([value for value in distinct if isinstance(value, str)]).lower()
    return any(stem in text for stem in stems)


def _holds_ids(distinct: int, rows: int) -> bool:
    return distinct > max(_FEW_VALUES, rows / 2)


@dataclass
class Table(ABC):
    """`first_row` is the number by which a user knows the first row of data.

    `typed` is false where a column has no type of its own. `separator` is that of a text file.
    `counts_from_1904` marks a workbook whose dates count days from 1904, not 1900.
    """

    name: str
    header: list[str]
    data: Any
    first_row: int = 1
    typed: bool = True
    separator: str | None = None
    notices: list[str] = field(default_factory=list)
    counts_from_1904: bool = False

    @abstractmethod
    def columns(self, positions: list[int]) -> list[Column]: ...

    @abstractmethod
    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        """Every cell of a few rows."""

    def head(self, count: int) -> list[Sequence[Any]]:
        return self.rows(np.arange(count))

    @abstractmethod
    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        """By position, the columns with a cell that holds one of the stems. Their other cells may be left blank."""

    def blank_rows(self, position: int) -> Flags:
        column = self.columns([position])[0]
        return column.blank_values()[column.codes]

    def label_column(self, position: int) -> Column | None:
        """The column, unless it holds ids or something else by which rows cannot be grouped."""
        try:
            column = self.columns([position])[0]
        except InputError:
            return None
        return None if _holds_ids(len(column.values), len(column.codes)) else column

    def check_cells(self, options: Mapping[int, str]) -> None:  # noqa: B027
        """Stop at a cell that has no one value for the option that uses its column. Only workbooks have such cells."""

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
                f"{self.name} has no column {quoted(name)} for {mention(option)}. Name one of its columns: {titles}.",
                option,
            )
        return found[0]


class ListTable(Table):
    """`data` is a list of columns."""

    def columns(self, positions: list[int]) -> list[Column]:
        try:
            return [Column.of(self.data[position]) for position in positions]
        except TypeError as error:
            raise InputError(f"{self.name} has a cell that is not a single value ({error}).") from None

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        return [[column[row] for column in self.data] for row in rows if self.data and row < len(self.data[0])]

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        found = {}
        for position, values in enumerate(self.data):
            may_be_text = not isinstance(values, np.ndarray) or values.dtype.kind in "OUT"
            if may_be_text and _holds_stem(values, stems):
                found[position] = self.columns([position])[0]
        return found


class PolarsTable(Table):
    """`data` is a polars frame, eager or lazy."""

    def columns(self, positions: list[int]) -> list[Column]:
        return [self._column(series) for series in self._series(positions)]

    def _series(self, positions: list[int]) -> list[Any]:
        import polars as pl

        if isinstance(self.data, pl.DataFrame):
            return [self.data.to_series(position) for position in positions]
        return self._collected(self.data.select(pl.nth(positions))).get_columns()

    def _collected(self, query: Any) -> Any:
        import polars as pl

        try:
            return query.collect()
        except pl.exceptions.ComputeError as error:
            raise InputError(f"{self.name} cannot be read ({str(error).splitlines()[0][:120]}).", "data") from None

    def _text_positions(self, stems: Sequence[str]) -> list[int]:
        """The positions of the columns that hold one of the stems."""
        import polars as pl

        types = self.data.collect_schema().dtypes()
        texts = [position for position, dtype in enumerate(types) if dtype in (pl.String, pl.Categorical, pl.Enum)]
        if not texts:
            return []
        holds = pl.nth(texts).cast(pl.String).str.contains(any_of(stems)).any()
        found = self._collected(self.data.lazy().select(holds)).row(0)
        return [position for position, is_found in zip(texts, found, strict=True) if is_found]

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        import polars as pl

        found = {}
        for position in self._text_positions(stems):
            text = pl.nth(position).cast(pl.String)
            query = self.data.lazy().select(pl.when(text.str.contains(any_of(stems))).then(text))
            found[position] = self._column(self._collected(query).to_series())
        return found

    def blank_rows(self, position: int) -> Flags:
        import polars as pl

        (series,) = self._series([position])
        if series.dtype == pl.String:
            return (series.str.strip_chars() == "").fill_null(True).to_numpy()
        return (series.fill_nan(None) if series.dtype.is_float() else series).is_null().to_numpy()

    def label_column(self, position: int) -> Column | None:
        (series,) = self._series([position])
        if series.dtype.is_nested() or series.dtype.is_object() or _holds_ids(series.n_unique(), len(series)):
            return None
        return self._column(series)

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
            order = tuple(dtype.categories) if dtype == pl.Enum else ()
            return replace(self._column(series.cast(pl.String)), categorical=True, order=order)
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
        return self._collected(numbered.filter(pl.col("\0").is_in(wanted)).drop("\0")).rows()


class PandasTable(Table):
    """`data` is a pandas frame."""

    def columns(self, positions: list[int]) -> list[Column]:
        unique = self.data.columns.is_unique
        return [self._column(self.data[self.data.columns[i]] if unique else self.data.iloc[:, i]) for i in positions]

    def _column(self, series: Any) -> Column:
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufb":
            return Column.of(series.to_numpy())
        if series.dtype.name in ("Float32", "float[pyarrow]"):
            return Column.of(series.to_numpy(np.float32, na_value=np.nan))
        try:
            codes, values = series.factorize()
        except TypeError:
            raise InputError(f"{self.name}: column {quoted(series.name)} holds lists, not single values.") from None
        blanks = codes < 0
        items = [*values.tolist(), None] if blanks.any() else values.tolist()
        categorical = series.dtype.name == "category"
        order = tuple(series.cat.categories) if categorical and series.cat.ordered else ()
        return Column(np.where(blanks, len(values), codes), items, categorical, order)

    def columns_holding(self, stems: Sequence[str]) -> dict[int, Column]:
        found = {}
        for position, dtype in enumerate(self.data.dtypes):
            if dtype.kind in "OU":
                # A column of lists cannot be coded, and holds no labels.
                with suppress(InputError):
                    column = self.columns([position])[0]
                    if _holds_stem(column.values, stems):
                        found[position] = column
        return found

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        part = self.data.iloc[rows].astype(object)
        return part.where(part.notna(), None).to_numpy().tolist()
