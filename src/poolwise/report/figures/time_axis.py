"""An axis of periods, on which the off-season shrinks to a gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from poolwise.numerics.arrays import Floats, Ints
from poolwise.tables.parsing.periods import NO_YEAR, Period

_WEEKS_A_YEAR, _MONTHS_A_YEAR = 52, 12
_GAP_BETWEEN_SEASONS, _LONGEST_GAP = 3, 60
# With more years than this, the ticks name the years and not their weeks or months.
_MOST_YEARS_IN_DETAIL = 2
_LETTERS_ACROSS_A_FIGURE = 80


def _distance(period: Period, following: Period, unit: str) -> int:
    if following.year == period.year:
        return min(following.step - period.step, _LONGEST_GAP)
    ends_its_year = period.step >= (_WEEKS_A_YEAR if unit == "week" else _MONTHS_A_YEAR)
    return 1 if ends_its_year and following == Period(period.year + 1, 1) else _GAP_BETWEEN_SEASONS


@dataclass(frozen=True)
class TimeAxis:
    """Places run from 0 up to `length`. Each row has its `place`, and `ticks` are labels by place."""

    place: Ints
    length: int
    ticks: dict[int, str]
    name: str

    @classmethod
    def of(cls, periods: Sequence[Period], unit: str) -> "TimeAxis":
        distinct = sorted(set(periods))
        place = {distinct[0]: 0}
        for period, following in pairwise(distinct):
            place[following] = place[period] + _distance(period, following, unit)
        year_starts: dict[int, int] = {}
        for period in distinct:
            year_starts.setdefault(period.year, place[period])
        if len(year_starts) > _MOST_YEARS_IN_DETAIL:
            ticks = {at: str(year) for year, at in year_starts.items()}
            name = f"{unit}s sampled, by year"
        else:
            ticks = {at: str(period.step) for period, at in place.items()}
            name = unit if NO_YEAR in year_starts else f"{unit} of {' and '.join(map(str, year_starts))}"
        return cls(np.array([place[period] for period in periods]), place[distinct[-1]] + 1, ticks, name)

    def series(self, values: Floats, rows: list[int]) -> Floats:
        """These rows' values at their places, and NaN at the others."""
        full = np.full(self.length, np.nan)
        full[self.place[rows]] = values[rows]
        return full

    def ticks_that_fit(self, panels_across: int) -> dict[int, str]:
        """The last tick, and each earlier one whose label has room."""
        kept = [max(self.ticks)]
        for at in sorted(self.ticks, reverse=True):
            room_needed = self.length * panels_across * len(self.ticks[at]) / _LETTERS_ACROSS_A_FIGURE
            if kept[-1] - at >= room_needed:
                kept.append(at)
        return {at: self.ticks[at] for at in kept}
