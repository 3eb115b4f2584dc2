"""Designs as the rows of a table, and the few best that a plan shows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = dict[str, NDArray[Any]]

OPTIONS_SHOWN = 5


def stacked(tables: list[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def rows_of(table: Table, rows: Any) -> Table:
    return {name: values[rows] for name, values in table.items()}


def best_options(table: Table, score: str) -> Table:
    """The designs of least score, best first. In a tie, the one that needs fewer individuals wins."""
    # Single precision, so that rounding errors do not break a tie.
    order = np.lexsort([table["individuals"].astype(np.float32), table[score].astype(np.float32)])
    return rows_of(table, order[:OPTIONS_SHOWN])
