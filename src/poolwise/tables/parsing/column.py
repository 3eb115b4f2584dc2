"""A column as codes and distinct values, so that each value is parsed once however many rows hold it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.numerics.arrays import Flags, Ints, Rows, renumber
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.periods import Time

_LONGEST_WORD_FOR_NOTHING = max(map(len, cells.MISSING))


def _is_missing(value: Any) -> bool:
    # Ids can run to millions, and no word for nothing is long.
    if isinstance(value, str) and len(value.strip()) > _LONGEST_WORD_FOR_NOTHING:
        return False
    return cells.is_missing(value)


@dataclass(frozen=True, slots=True)
class Column:
    """Row i holds `values[codes[i]]`. `values` is a sorted array for numbers, and a list otherwise.

    `categorical` says that a frame declared it so, whatever its values look like. `order` lists its levels, if the
    frame gave them an order. `time` is what the labels of a stratum column say about time, if anything.
    """

    codes: Ints
    values: Any
    categorical: bool = False
    order: tuple[Any, ...] = ()
    time: Time | None = None

    @classmethod
    def of(cls, column: Sequence[Any] | NDArray[Any]) -> "Column":
        if isinstance(column, np.ndarray):
            if hasattr(column, "mask"):
                return cls.of(column.tolist())
            if column.dtype.kind in "iub" and len(column) and column.min() >= 0 and column.max() < 2**31:
                codes, values = renumber(column.astype(np.intp, copy=False), int(column.max()) + 1)
                return cls(codes, values.astype(column.dtype))
            if column.dtype.kind in "iuf":
                values, codes = np.unique(column, return_inverse=True)
                if column.dtype.kind == "f" and column.dtype.itemsize < 8:
                    # By way of its text, or a short float's 0.1 would become 0.10000000149.
                    values = values.astype(str).astype(float)
                return cls(codes, values)
            column = (column.astype("datetime64[us]") if column.dtype.kind == "M" else column).tolist()
        index = {value: code for code, value in enumerate(dict.fromkeys(column))}
        return cls(np.fromiter(map(index.__getitem__, column), np.intp, len(column)), list(index))

    @property
    def numeric(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def items(self) -> list[Any]:
        return self.values.tolist() if self.numeric else self.values

    def take(self, rows: Rows | Flags) -> "Column":
        return self.recoded(self.codes[rows])

    def recoded(self, codes: Ints) -> "Column":
        """Other rows of the same values."""
        return Column(codes, self.values, self.categorical, self.order, self.time)

    def used_codes(self) -> Ints:
        """The codes that some row has, in order."""
        is_used = np.zeros(len(self.values), dtype=bool)
        is_used[self.codes] = True
        return np.flatnonzero(is_used)

    def used_texts(self) -> list[str]:
        """The distinct texts that the rows hold."""
        items = self.items
        return list(dict.fromkeys(cells.text(items[code]) for code in self.used_codes().tolist()))

    def cell(self, row: int) -> str:
        value = self.values[self.codes[row]]
        return cells.text(value.item() if self.numeric else value)

    def where(self, holds: Callable[[Any], bool]) -> Flags:
        return np.array([holds(value) for value in self.items], dtype=bool)[self.codes]

    def missing(self) -> Flags:
        """The rows that hold nothing, or a word for nothing such as NA."""
        if self.numeric:
            return self.blank_values()[self.codes]
        return self.where(_is_missing)

    def blank_values(self) -> Flags:
        if self.numeric:
            return np.isnan(self.values)
        return np.array([not v.strip() if isinstance(v, str) else not cells.text(v) for v in self.values], bool)
