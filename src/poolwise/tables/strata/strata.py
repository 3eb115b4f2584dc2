"""The strata that combinations of labels make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.numerics.arrays import Floats, Ints, group
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.labels import label_array


@dataclass(frozen=True)
class Strata:
    """Sorted combinations of labels. Each column has one row a stratum, as have any `coordinates` and `weights`."""

    count: int
    columns: dict[str, Column]
    coordinates: Floats | None = None
    weights: Floats | None = None

    @classmethod
    def of(cls, columns: Mapping[str, Column], rows: int) -> tuple["Strata", Ints]:
        """The strata that tidy label columns make, and each row's stratum."""
        if not columns:
            return cls(1, {}), np.zeros(rows, dtype=np.intp)
        if len(columns) == 1:
            # Its codes are in order already, so millions of rows need not be grouped.
            ((name, column),) = columns.items()
            if len(used := column.used_codes()) == len(column.values):
                return cls(len(used), {name: column.recoded(used)}), column.codes.astype(np.intp)
        stratum, first = group(rows, *((column.codes, max(len(column.values), 1)) for column in columns.values()))
        return cls(len(first), {name: column.take(first) for name, column in columns.items()}), stratum

    def over(self, names: Sequence[str]) -> tuple["Strata", Ints]:
        """The coarser strata that only these columns make, and which of them each stratum is in."""
        return Strata.of({name: self.columns[name] for name in names}, self.count)

    def take(self, strata: Ints) -> "Strata":
        columns = {name: column.take(strata) for name, column in self.columns.items()}
        coordinates = None if self.coordinates is None else self.coordinates[strata]
        return Strata(len(strata), columns, coordinates, None if self.weights is None else self.weights[strata])

    def labels(self) -> dict[str, NDArray[Any]]:
        return {name: label_array(column) for name, column in self.columns.items()}
