"""The figures of several results, looked up by area, species and period."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from poolwise.errors import InputError, mention, quoted
from poolwise.output.contents import Contents
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.labels import as_typed
from poolwise.tables.parsing.periods import TOTAL, Period
from poolwise.tables.strata.timing import Timing

Area: TypeAlias = tuple[str, ...]
"""A label of each column of areas. There may be no such column."""
_SUM = "\0"


class Cell(NamedTuple):
    area: Area
    period: Period
    species: str = TOTAL


class Interval(NamedTuple):
    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    def excludes(self, value: float) -> bool:
        return value < self.lower or value > self.upper


def _key(label: str) -> str:
    """Two tables may spell a label in two ways. A user's 'Total' is no roll-up."""
    return _SUM if label == TOTAL else cells.key(label)


def _check_told_apart(column: str, labels: list[str]) -> None:
    """Labels with one key would be given each other's figures. As a slip, one would also split an area's pools."""
    first: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (other := first.setdefault(_key(label), label)) != label:
            raise InputError(
                f"Column {quoted(column)} has {quoted(other)} and {quoted(label)}, which may be one label or two.",
                "merge",
                f"If they are one, give {mention('merge', f'{other}={as_typed([other, label])}')}. If not, give them "
                "names that differ in more than case or spacing.",
            )


class Lookup:
    """A result whose first `areas` label columns tell the area. One more may tell the species, and one the target."""

    def __init__(self, result: Contents, areas: int, target: str | None) -> None:
        self.result, self.target, table = result, target, result.table
        assert table.strata
        timing = Timing.of(table.strata)
        assert timing
        self.timing, self.system = timing, getattr(table.strata.columns[timing.columns[0]].time, "system", None)
        names = [name for name in table.labels if name not in (*timing.columns, target)]
        self.area_columns, self.species_column = names[:areas], next(iter(names[areas:]), None)
        labels = [list(map(cells.text, table[name].tolist())) for name in names]
        if not self.species_column:
            labels.append([TOTAL] * len(table))
        for name, column in zip(names, labels, strict=False):
            _check_told_apart(name, column)
        self._keys = {label: _key(label) for column in labels for label in set(column)}
        rows = zip(timing.periods, *labels, strict=True)
        self.cells = {row: Cell(tuple(area), period, kind) for row, (period, *area, kind) in enumerate(rows) if period}
        self._rows = {self._key_of(cell): row for row, cell in self.cells.items()}

    def _key_of(self, cell: Cell) -> tuple[Any, ...]:
        return cell.period, *(self._keys.get(label) or _key(label) for label in (*cell.area, cell.species))

    @property
    def areas(self) -> list[Area]:
        return list(dict.fromkeys(cell.area for cell in self.cells.values()))

    @property
    def pending_rows(self) -> int:
        """In all periods."""
        return sum(account.skipped.get("pending", 0) for account in self.result.accounts)

    @cached_property
    def _pending(self) -> Counter[tuple[Any, ...]]:
        pending = self.result._pending
        if pending is None:
            return Counter()
        timing = Timing.of(pending)
        assert timing
        # The result may have renamed its label columns, but it keeps their order.
        named = dict(zip(self.result.table.labels, pending.columns.values(), strict=True))
        return Counter(
            self._key_of(Cell(tuple(named[name].cell(pool) for name in self.area_columns), period))
            for pool, period in enumerate(timing.periods)
            if period
        )

    def pending_pools(self, cell: Cell) -> int:
        """Of a single area, with its species together."""
        return self._pending[self._key_of(cell)]

    def lacks_a_part(self, cell: Cell) -> bool:
        row, lacks = self._rows.get(self._key_of(cell)), self.result._lacks_a_part
        return row is not None and lacks is not None and bool(lacks[row])

    def is_in_one_table_only(self, cell: Cell) -> bool:
        """Of an index: whether there are pools but no traps, or a catch but no pools."""
        is_trapped = self.get(cell, "trap_nights") > 0
        return not is_trapped if self.get(cell, "pools", 0) else bool(self.get(cell, "caught") > 0)

    def get(self, cell: Cell, column: str, otherwise: Any = math.nan) -> Any:
        row, columns = self._rows.get(self._key_of(cell)), self.result.table.values
        return otherwise if row is None or column not in columns else columns[column].item(row)

    def interval(self, cell: Cell, estimate: str) -> Interval:
        limits = ("rate_lower", "rate_upper") if estimate == "rate" else ("lower", "upper")
        return Interval(*(self.get(cell, name) for name in (estimate, *limits)))

    def smoothed(self, cell: Cell, estimate: str) -> Interval:
        """Unknown where the row kept its own estimate."""
        return self.interval(cell, estimate) if self.get(cell, "prior") == "smooth" else Interval()


@dataclass(frozen=True)
class Readings:
    """`chances` has the probability of being below the threshold. With traps, `rates` have the species merged."""

    rates: Lookup
    smoothed_rates: Lookup
    chances: Lookup
    index: Lookup | None = None
    smoothed_index: Lookup | None = None

    @property
    def record(self) -> Lookup:
        """The figures of record: the index if there are traps, and otherwise the rate."""
        return self.index or self.rates

    def measured(self, cell: Cell) -> Interval:
        return self.record.interval(cell, "vector_index" if self.index else "estimate")

    def smoothed(self, cell: Cell) -> Interval:
        if self.smoothed_index:
            return self.smoothed_index.smoothed(cell, "vector_index")
        return self.smoothed_rates.smoothed(cell, "estimate")

    def rate(self, cell: Cell) -> Interval:
        if self.index and cell.species != TOTAL:
            return self.index.interval(cell, "rate")
        return self.rates.interval(cell, "estimate")

    def prob_over(self, cell: Cell) -> float:
        return float(1 - self.chances.get(cell, "prob_below")) if self.measured(cell).is_known else math.nan

    def change(self, cell: Cell, column: str) -> float:
        """Of the smoothed rate: `prob_rising` or `prob_above_usual`."""
        source = self.smoothed_index if self.smoothed_index and cell.species != TOTAL else self.smoothed_rates
        return float(source.get(cell, column))

    def forecast(self, now: Cell, period: Period) -> Interval:
        """An index is this period's smoothed one times the forecast change in the rate, so catches stay as they are."""
        later = self.smoothed_rates.smoothed(now._replace(period=period), "estimate")
        if not self.index:
            return later
        scale = self.smoothed(now).value / self.smoothed_rates.smoothed(now, "estimate").value
        return Interval(*(scale * value for value in later))
