"""The one result type: a table, with what a reader needs to know about it."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import InputError, listed
from poolwise.numerics.floats import usual_floats
from poolwise.report.files.inputs import Source
from poolwise.report.record import Record
from poolwise.tables.rows.selection import RowAccount

if TYPE_CHECKING:
    import pandas
    import polars
    from matplotlib.figure import Figure

    from poolwise.report.figures.pictures import Picture

_ROWS_IN_A_REPR = 40


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An immutable table. `result["estimate"]` is a column; blanks are NaN there and null in every export.

    `summary` says the answer in words, and `method` how it was reached. `settings` names the columns
    that a printed table states once, in its caption. `accounts` says where each row of the input went,
    and `notices` what else deserves a look. `record` holds the command, the filters and the assay.
    """

    title: str
    _table: Mapping[str, NDArray[Any]]
    settings: tuple[str, ...] = ()
    summary: str = ""
    method: str = ""
    accounts: tuple[RowAccount, ...] = ()
    notices: tuple[str, ...] = ()
    _sources: tuple[Source, ...] = ()
    _picture: Callable[["Result"], "Picture"] | None = field(default=None)
    record: Record = field(default_factory=Record)

    def __post_init__(self) -> None:
        for values in self._table.values():
            values.setflags(write=False)

    def __getstate__(self) -> dict[str, Any]:
        # A picture is made by a function that may be local to a command. What it makes is plain data.
        return vars(self) | {"_picture": partial(_ready_made, self.picture) if self._picture else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def columns(self) -> list[str]:
        return list(self._table)

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows of the pool table were left out, by reason."""
        return dict(self.accounts[0].skipped) if self.accounts else {}

    def __len__(self) -> int:
        return len(next(iter(self._table.values())))

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self._table:
            raise KeyError(f"{column!r} is not one of the columns: {listed(self._table)}")
        return self._table[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self._table, row, strict=True)) for row in zip(*self.to_dict().values(), strict=True))

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns as lists of plain Python values."""
        return {name: plain_values(values) for name, values in self._table.items()}

    def to_polars(self) -> "polars.DataFrame":
        import polars as pl

        def series(name: str, values: NDArray[Any]) -> "polars.Series":
            if values.dtype != object:
                return pl.Series(name, values, nan_to_null=True)
            items = values.tolist()
            return pl.Series(name, items, None if any(item is not None for item in items) else pl.String)

        return pl.DataFrame([series(name, values) for name, values in self._table.items()])

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas as pd

        return pd.DataFrame({name: v.tolist() if v.dtype == object else v for name, v in self._table.items()})

    @usual_floats
    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as .csv, .json, .parquet, .xlsx, .html, .png, .svg or .pdf. The file appears whole or not at all."""
        from poolwise.report.files.writing import write

        write(self, Path(path), self._sources)

    @cached_property
    @usual_floats
    def picture(self) -> "Picture | None":
        return self._picture(self) if self._picture else None

    def plot(self) -> "Figure":
        """A matplotlib figure, of a kind chosen to fit the result."""
        from poolwise.report.figures.plots import draw

        if self.picture is None:
            raise InputError("This result has no plot. Write it as a table.")
        return draw(self.picture, self.title, self.record.caption)

    def __repr__(self) -> str:
        from poolwise.report.files.text import as_table

        return as_table(self, _ROWS_IN_A_REPR)

    def _repr_html_(self) -> str:
        from poolwise.report.files.html import fragment

        return fragment(self, _ROWS_IN_A_REPR)


def _ready_made(picture: Any, _: Result) -> "Picture":
    return picture


def plain_values(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
        return np.where(blank, None, values).tolist()  # type: ignore[call-overload]
    return values.tolist()


def constant(value: Any, rows: int) -> NDArray[Any]:
    """A column that holds one value."""
    return np.full(rows, value, dtype=object if value is None or isinstance(value, str) else None)
