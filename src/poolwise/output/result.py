"""The result that users hold: its contents, and the ways to read, convert, plot and save them."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from poolwise.numerics.floats import usual_floats
from poolwise.output.contents import Contents

if TYPE_CHECKING:
    import pandas
    import polars
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROWS_IN_A_REPR = 40


@dataclass(frozen=True, eq=False, repr=False)
class Result(Contents):
    """An immutable table. `result["estimate"]` is a column; blanks are NaN there and null in every export.

    `summary` says the answer in words, and `method` how it was reached. `accounts` says where each row of the input
    went, and `notices` what else deserves a look. `record` holds the command, the filters and the assay.
    `Contents` says how to make one.
    """

    @property
    def columns(self) -> list[str]:
        return self.table.columns

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows of the pool table were left out, by reason."""
        skipped: Counter[str] = Counter()
        for place, account in enumerate(self.accounts):
            if place and not account.is_stacked:
                break
            skipped.update(account.skipped)
        return dict(skipped)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.table[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.table)

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns as lists of plain Python values."""
        return self.table.to_dict()

    def to_polars(self) -> "polars.DataFrame":
        from poolwise.output.files.frames import as_polars

        return as_polars(self.table)

    def to_pandas(self) -> "pandas.DataFrame":
        from poolwise.output.files.frames import as_pandas

        return as_pandas(self.table)

    @usual_floats
    def write(self, path: str | os.PathLike[str]) -> None:
        """Save as .csv, .json, .geojson, .parquet, .xlsx, .html, .png, .svg or .pdf: whole, or not at all."""
        from poolwise.output.files.writing import write

        write(self, Path(path), self._sources)

    def plot(self, ax: "Axes | None" = None, *, number: int = 0) -> "Figure":
        """A matplotlib figure, of a kind chosen to fit the result. Given `ax`, it is drawn there.

        A result with a map has that first, and its usual plot as `number=1`.
        """
        from poolwise.output.files.images import figure_of

        return figure_of(self, number, axes=ax)

    def __repr__(self) -> str:
        from poolwise.output.files.text import as_table

        return as_table(self, _ROWS_IN_A_REPR)

    def _repr_html_(self) -> str:
        from poolwise.output.files.html import fragment

        return fragment(self, _ROWS_IN_A_REPR)
