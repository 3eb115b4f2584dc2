"""A table as a polars or pandas frame. Either library is imported only when it is asked for."""

from typing import TYPE_CHECKING

from poolwise.forks import need_polars
from poolwise.output.table import ResultTable

if TYPE_CHECKING:
    import pandas
    import polars


def as_polars(table: ResultTable) -> "polars.DataFrame":
    import polars as pl

    need_polars("A polars frame or a Parquet file")
    series = []
    for name, values in table.values.items():
        if values.dtype != object:
            series.append(pl.Series(name, values, nan_to_null=True))
            continue
        items = values.tolist()
        is_all_blank = all(item is None for item in items)
        series.append(pl.Series(name, items, pl.String if is_all_blank else None))
    return pl.DataFrame(series)


def as_pandas(table: ResultTable) -> "pandas.DataFrame":
    import pandas as pd

    columns = {name: values.tolist() if values.dtype == object else values for name, values in table.values.items()}
    return pd.DataFrame(columns)
