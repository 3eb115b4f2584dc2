"""The period that a report is about: its season, and the areas in the order of their lines."""

import datetime as dt
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.errors import InputError
from poolwise.output.display import BLANK
from poolwise.output.figures.years import Years
from poolwise.output.narrative.vector_index import UNEVEN
from poolwise.output.weekly.readings import Area, Cell, Interval, Readings
from poolwise.tables.parsing import cells, weeks
from poolwise.tables.parsing.periods import TOTAL, Period, period_label

AREA, SUBTOTAL, ALL = "area", "subtotal", "all"


@dataclass(frozen=True)
class Subtotal:
    """`members` are the keys of labels in the first column of areas. In `readings` they are merged under `name`."""

    name: str
    members: set[str]
    readings: Readings


@dataclass(frozen=True, eq=False)
class Line:
    """An area, a subtotal or all of them: its `kind`."""

    area: Area
    kind: str
    readings: Readings
    members: tuple[Area, ...] = ()
    """The areas that were merged for a subtotal."""

    @property
    def name(self) -> str:
        if self.kind == ALL:
            return "All"
        name = " / ".join(label or BLANK for label in self.area if label != TOTAL)
        return f"{name} ({self.kind})" if name.casefold() == ALL else name


@dataclass(frozen=True)
class ThisPeriod:
    """`slots` gives each period's season, and its time since the seasons' start. `threshold` is as the figures are."""

    readings: Readings
    period: Period
    lines: list[Line]
    slots: dict[Period, tuple[int, int]]
    threshold: float | None
    per: float
    level: float

    @classmethod
    def of(
        cls, readings: Readings, subtotals: list[Subtotal], threshold: float | None, per: float, level: float
    ) -> "ThisPeriod":
        """The last period that has a result."""
        record = readings.record
        pools = record.result.table["pools"]
        tested = {cell.period for row, cell in record.cells.items() if pools[row] > 0}
        if not tested:
            raise InputError("No pool has both a date and a result.", "date", "Check the column of dates.")
        period = max(tested)
        periods = sorted({cell.period for cell in record.cells.values() if cell.period <= period})
        years = Years.of(periods, record.timing.unit, np.array([each in tested for each in periods]))
        slots = dict(zip(periods, zip(years.season.tolist(), years.slot.tolist(), strict=True), strict=True))
        season = {each for each in periods if slots[each][0] == slots[period][0]}
        active = {cell.area for cell in record.cells.values() if cell.period in season}
        areas = [area for area in record.areas if area in active]
        return cls(readings, period, _lines(areas, readings, subtotals), slots, threshold, per, level)

    @property
    def unit(self) -> str:
        return self.readings.record.timing.unit

    @property
    def has_index(self) -> bool:
        return self.readings.index is not None

    @property
    def overall(self) -> Line:
        return self.lines[-1]

    @cached_property
    def season(self) -> list[Period]:
        return [period for period, (season, _) in self.slots.items() if season == self.slots[self.period][0]]

    @cached_property
    def ahead(self) -> list[Period]:
        return sorted({each for each in self.readings.smoothed_rates.timing.periods if each and each > self.period})

    def cell(self, line: Line) -> Cell:
        return Cell(line.area, self.period)

    def measured(self, line: Line) -> Interval:
        return line.readings.measured(self.cell(line))

    def _is_uneven(self, line: Line, period: Period) -> bool:
        """A subtotal's areas were merged before its index was found, which hides one that only one table has."""
        index = self.readings.index
        return index is not None and any(index.is_in_one_table_only(Cell(area, period)) for area in line.members)

    def is_incomplete(self, line: Line, period: Period) -> bool:
        """Whether an index lacks a species that was caught, a part of the catch, or an area that only one table has."""
        return line.readings.record.lacks_a_part(Cell(line.area, period)) or self._is_uneven(line, period)

    def prob_over(self, line: Line) -> float:
        return math.nan if self._is_uneven(line, self.period) else line.readings.prob_over(self.cell(line))

    def note(self, line: Line, cell: Cell) -> str | None:
        own = line.readings.record.get(cell, "note", "not tested")
        if self._is_uneven(line, cell.period) and line.readings.measured(cell).is_known and UNEVEN not in (own or ""):
            return f"{own}; {UNEVEN}" if own else UNEVEN
        return own

    def label(self, period: Period) -> str:
        return period_label(self.unit, period)

    def days(self, period: Period) -> tuple[dt.date, dt.date]:
        system = self.readings.record.system
        return weeks.first_day(self.unit, period, system), weeks.last_day(self.unit, period, system)


def _lines(areas: list[Area], readings: Readings, subtotals: list[Subtotal]) -> list[Line]:
    """Each subtotal follows its members. Of several columns, a total is kept only if it is over the last ones."""
    lines = []
    for area in areas:
        named = [label for label in area if label != TOTAL]
        if named and list(area[: len(named)]) == named:
            lines.append(Line(area, AREA if len(named) == len(area) else SUBTOTAL, readings))
    columns, ordered = len(areas[0]), []
    for subtotal in subtotals:
        if members := [line for line in lines if cells.key(line.area[0]) in subtotal.members]:
            label = subtotal.name, *[TOTAL] * (columns - 1)
            merged = tuple(line.area for line in members if line.kind == AREA)
            ordered += [*members, Line(label, SUBTOTAL, subtotal.readings, merged)]
            lines = [line for line in lines if cells.key(line.area[0]) not in subtotal.members]
    return [*ordered, *lines, Line((TOTAL,) * columns, ALL, readings)]
