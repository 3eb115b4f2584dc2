"""Periods sorted into seasons, so that the years can be laid over each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.inference.smoothing.seasons import cuts_of
from poolwise.model.positions import Calendar
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing.periods import NO_YEAR, Period

STEPS_A_YEAR = {"week": 53, "month": 12}


@dataclass(frozen=True)
class Years:
    """By row: its `season`, from 0, and its `slot`, the time since the seasons' start. `names` are by season."""

    season: Ints
    slot: Ints
    names: list[str]

    @classmethod
    def of(cls, periods: Sequence[Period], unit: str, is_tested: Flags) -> "Years":
        """A southern summer is one season. Where sampling never stops, the seasons are the calendar's years."""
        year, step = np.array(periods).T
        steps = STEPS_A_YEAR.get(unit, 0)
        years, year_number = np.unique(year, return_inverse=True)
        by_calendar = cls(year_number, step - step.min(), [str(each) for each in years])
        if (year == NO_YEAR).any() or step.min() < 1 or step.max() > steps:
            return by_calendar
        # Years in which nothing was sampled are closed up, but for one, which keeps their neighbours apart.
        year_number = np.append(0, np.diff(years).clip(max=2).cumsum())[year_number]
        number = year_number * steps + step - 1
        calendar = Calendar(unit, np.tile(np.arange(steps), year_number.max() + 1))
        cut, *other_cuts = cuts_of(calendar, number[is_tested] if is_tested.any() else number, number)
        if other_cuts:
            return by_calendar._with_forecast_run_on(is_tested, steps)
        season, slot = cut.season[number], cut.slot[number]
        return cls(season, slot, [_name(year[season == each]) for each in range(season.max() + 1)])

    def _with_forecast_run_on(self, is_tested: Flags, steps: int) -> "Years":
        """A forecast that passes New Year continues the year that was tested."""
        last = len(self.names) - 1
        is_last = self.season == last
        if last == 0 or is_tested[is_last].any() or int(self.names[-1]) != int(self.names[-2]) + 1:
            return self
        return Years(self.season.clip(max=last - 1), np.where(is_last, self.slot + steps, self.slot), self.names[:-1])


def _name(years: Ints) -> str:
    first, last = years.min(), years.max()
    return str(first) if first == last else f"{first}\N{EN DASH}{last % 100:02}"
