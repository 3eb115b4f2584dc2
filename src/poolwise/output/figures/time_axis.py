"""An axis of periods, on which the years lie over each other or, if each has only a few, end to end."""

import calendar
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.output.figures.years import Years
from poolwise.tables.parsing.periods import NO_YEAR, Period

_WEEKS_A_YEAR, _MONTHS_A_YEAR = 52, 12
_GAP_BETWEEN_SEASONS, _LONGEST_GAP = 3, 60
# With more years than this, the ticks name the years and not their weeks or months.
_MOST_YEARS_IN_DETAIL = 2
_LETTERS_ACROSS_A_FIGURE = 80
# Years with fewer periods than this make no curves of their own.
_FEWEST_TO_OVERLAY = 3
_LEAP_WEEK = 53


def _distance(period: Period, following: Period, unit: str) -> int:
    if following.year == period.year:
        return min(following.step - period.step, _LONGEST_GAP)
    ends_its_year = period.step >= (_WEEKS_A_YEAR if unit == "week" else _MONTHS_A_YEAR)
    return 1 if ends_its_year and following == Period(period.year + 1, 1) else _GAP_BETWEEN_SEASONS


@dataclass(frozen=True)
class TimeAxis:
    """Places run from 0 up to `length`. Each row has its `place`, and `ticks` are labels by place.

    Each row is also in a `season`, which `seasons` names. The last is the latest. End to end, there is only one.
    """

    place: Ints
    length: int
    ticks: dict[int, str]
    name: str
    season: Ints
    seasons: list[str]
    leap_week: int | None = None

    @classmethod
    def of(cls, periods: Sequence[Period], unit: str, is_tested: Flags) -> "TimeAxis":
        years = Years.of(periods, unit, is_tested)
        has_years = all(period.year != NO_YEAR for period in periods)
        if not has_years or len(set(periods)) < _FEWEST_TO_OVERLAY * len(years.names):
            return cls._end_to_end(periods, unit)
        slots, first, slot_of_row = np.unique(years.slot, return_index=True, return_inverse=True)
        steps = np.array([periods[row].step for row in first])
        # Week 53 takes up no room unless some year has it.
        skips_leap_week = (np.diff(steps) < 0) & (steps[:-1] < _LEAP_WEEK) & (unit == "week")
        places = np.append(0, (np.diff(slots) - skips_leap_week).clip(1, _LONGEST_GAP).cumsum())
        step_at = dict(zip(places.tolist(), steps.tolist(), strict=True))
        are_months = unit == "month" and 1 <= steps.min() <= steps.max() <= _MONTHS_A_YEAR
        ticks = {at: calendar.month_abbr[step] if are_months else str(step) for at, step in step_at.items()}
        leap_week = next((at for at, step in step_at.items() if step == _LEAP_WEEK), None)
        name = f"{unit} of {years.names[0]}" if len(years.names) == 1 else unit
        return cls(places[slot_of_row], int(places[-1]) + 1, ticks, name, years.season, years.names, leap_week)

    @classmethod
    def _end_to_end(cls, periods: Sequence[Period], unit: str) -> "TimeAxis":
        """The off-season shrinks to a gap."""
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
        places = np.array([place[period] for period in periods])
        return cls(places, place[distinct[-1]] + 1, ticks, name, np.zeros_like(places), [""])

    def series(self, values: Floats, rows: Ints) -> Floats:
        """These rows' values at their places, and NaN at the others."""
        full = np.full(self.length, np.nan)
        full[self.place[rows]] = values[rows]
        return full

    def line(self, values: Floats, rows: Ints) -> tuple[Ints, Floats]:
        """Places and values for a line, which breaks where a period is missing, but not for want of a week 53."""
        places, full = np.arange(self.length), self.series(values, rows)
        kept = (places != self.leap_week) | ~np.isnan(full)
        return places[kept], full[kept]

    def ticks_that_fit(self, panels_across: float) -> dict[int, str]:
        """The last tick, and each earlier one whose label has room."""
        kept = [max(self.ticks)]
        for at in sorted(self.ticks, reverse=True):
            room_needed = self.length * panels_across * len(self.ticks[at]) / _LETTERS_ACROSS_A_FIGURE
            if kept[-1] - at >= room_needed:
                kept.append(at)
        return {at: self.ticks[at] for at in sorted(kept)}
