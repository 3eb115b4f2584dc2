"""Each stratum's place in time, from the columns that were found to tell it when they were read."""

from dataclasses import dataclass

from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import UNITS, Period
from poolwise.tables.strata.strata import Strata


def _periods(column: Column) -> list[Period | None] | None:
    if column.time is None or column.time.periods is None:
        return None
    by_code = [column.time.periods.get(cells.text(label)) for label in column.items]
    return [by_code[code] for code in column.codes.tolist()]


def _time_columns(strata: Strata) -> list[str]:
    """A calendar if there is one; else the column with the finest unit, and then any other that tells the year."""
    times = {name: column.time for name, column in strata.columns.items() if column.time}
    if calendars := [name for name, time in times.items() if time.is_calendar]:
        return calendars[:1]
    finest_first = sorted(times, key=lambda name: UNITS.index(times[name].unit))
    years = [name for name, time in times.items() if time.years is not None]
    return list(dict.fromkeys(finest_first[:1] + years[:1]))


@dataclass(frozen=True)
class Timing:
    """The stratum `columns` that together tell time, and each stratum's period: None for a blank or a total."""

    columns: list[str]
    unit: str
    periods: list[Period | None]

    @classmethod
    def of(cls, strata: Strata) -> "Timing | None":
        """None unless the strata can be laid along an axis of time."""
        names = _time_columns(strata)
        if not names:
            return None
        finest = strata.columns[names[0]]
        periods = _periods(finest)
        if finest.time is None or periods is None:
            return None
        if len(names) > 1:
            years = _periods(strata.columns[names[1]])
            if years is None:
                return None
            pairs = zip(years, periods, strict=True)
            periods = [Period(year.step, period.step) if year and period else None for year, period in pairs]
        return cls(names, finest.time.unit, periods)
