"""Polars and pandas frames as tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, quoted
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing.column import Column
from poolwise.tables.sources.table import LONGEST_CAUSE, Table, holds_ids, holds_stem
from poolwise.tables.sources.text_codes import coded_texts

# A shorter series is coded faster by Python than by polars.
_SHORT_SERIES = 2000


def any_of(stems: Sequence[str]) -> str:
    """The pattern of a text that holds one of these runs of letters, in any case."""
    return f"(?i){'|'.join(stems)}"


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
            raise InputError(
                f"{self.name} cannot be read ({str(error).splitlines()[0][:LONGEST_CAUSE]}).", "data"
            ) from None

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

    def texts(self, position: int) -> Any:
        import polars as pl

        (series,) = self._series([position])
        is_plain = series.dtype in (pl.String, pl.Categorical, pl.Enum) or series.dtype.is_integer()
        return series.cast(pl.String) if is_plain else super().texts(position)

    def blank_rows(self, position: int) -> Flags:
        import polars as pl

        (series,) = self._series([position])
        if series.dtype == pl.String:
            return (series.str.strip_chars() == "").fill_null(True).to_numpy()
        if series.dtype.is_float():
            series = series.fill_nan(None)
        return series.is_null().to_numpy() if series.has_nulls() else np.zeros(len(series), dtype=bool)

    def label_column(self, position: int) -> Column | None:
        (series,) = self._series([position])
        if series.dtype.is_nested() or series.dtype.is_object() or holds_ids(series.n_unique(), len(series)):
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
        if len(series) < _SHORT_SERIES or dtype in (pl.Object, pl.Null):
            return Column.of(series.to_list())
        filled = series.drop_nulls()
        if dtype == pl.String:
            codes, values = coded_texts(filled)
        else:
            values = filled.unique()
            codes = filled.replace_strict(values, np.arange(len(values)), return_dtype=pl.Int32).to_numpy()
        if not series.has_nulls():
            return Column(codes, values.to_list())
        every_code = np.full(len(series), len(values), dtype=np.int32)
        every_code[series.is_not_null().to_numpy()] = codes
        return Column(every_code, [*values.to_list(), None])

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        import polars as pl

        wanted = pl.Series(rows, dtype=pl.get_index_type()).implode()
        numbered = self.data.lazy().head(int(rows[-1]) + 1).with_row_index("\0")
        return self._collected(numbered.filter(pl.col("\0").is_in(wanted)).drop("\0")).rows()


class PandasTable(Table):
    """`data` is a pandas frame."""

    def length(self) -> int:
        return len(self.data)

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
                    if holds_stem(column.values, stems):
                        found[position] = column
        return found

    def rows(self, rows: Ints) -> list[Sequence[Any]]:
        part = self.data.iloc[rows].astype(object)
        return part.where(part.notna(), None).to_numpy().tolist()
