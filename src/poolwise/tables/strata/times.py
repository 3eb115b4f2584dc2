"""Each row's period, from a column of dates or from a year and a week; and the rows that came in after some time."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.numerics.arrays import Ints, group
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import NO_YEAR, PERIODS, Period, Time, period_label
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.parsing.weeks import FIRST_YEAR, LAST_YEAR, first_day, written_period
from poolwise.tables.rows.dates import read_dates
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import AsOf, Grouping

_NUMBER = re.compile(r"(?:w(?:eek|k)? ?)?(\d{1,4})(?:\.0+)?", re.IGNORECASE)
_USUAL_PERIOD = {"week": "epiweek", "month": "month"}


@dataclass(frozen=True)
class _Times:
    """Row i has the time `values[codes[i]]`: a day, a period of that `unit`, or None. `unit` is None for days alone."""

    codes: Ints
    values: list[date | Period | None]
    unit: str | None


def _whole_numbers(selection: Selection, name: str, low: int, high: int, what: str) -> list[int | None]:
    numbers: list[int | None] = []
    problems = {}
    for code, item in enumerate(selection[name].items):
        found = _NUMBER.fullmatch(cells.text(item))
        numbers.append(int(found[1]) if found and low <= int(found[1]) <= high else None)
        if numbers[-1] is None and not cells.is_missing(item):
            problems[code] = Problem(f"is not a {what} from {low} to {high}", selection.or_leave_out("Correct it"))
    selection.check_values(name, problems)
    return numbers


def _from_year_and_week(selection: Selection, year: str, week: str) -> _Times:
    years = _whole_numbers(selection, year, FIRST_YEAR, LAST_YEAR, "year")
    weeks = _whole_numbers(selection, week, 1, 53, "week")
    year_codes, week_codes = selection[year].codes, selection[week].codes
    codes, first = group(len(selection), (year_codes, len(years)), (week_codes, len(weeks)))
    pairs = [(years[a], weeks[b]) for a, b in zip(year_codes[first], week_codes[first], strict=True)]
    return _Times(codes, [Period(a, b) if a and b else None for a, b in pairs], "week")


def _from_dates(selection: Selection, name: str, day_first: bool | None) -> _Times:
    column = selection[name]
    written = {
        code: found
        for code, item in enumerate(column.items)
        if isinstance(item, str) and (found := written_period(cells.text(item)))
    }
    days = read_dates(selection, name, day_first, but=written).values
    used = [code for code in column.used_codes().tolist() if code in written]
    unit = written[used[0]][0] if used else None
    other_unit = Problem("is in a column with both weeks and months", "Write them all in one way.")
    selection.check_values(name, {code: other_unit for code in used if written[code][0] != unit})
    periods = {code: period for code, (its_unit, period) in written.items() if its_unit == unit}
    return _Times(column.codes, [periods.get(code, day) for code, day in enumerate(days)], unit)


def _read_times(selection: Selection, grouping: Grouping) -> _Times:
    if grouping.year and grouping.week:
        return _from_year_and_week(selection, grouping.year, grouping.week)
    assert grouping.date
    return _from_dates(selection, grouping.date, grouping.day_first)


def read_periods(selection: Selection, grouping: Grouping) -> Column:
    """Weeks or months that are written as such stay as they are, or are gathered into years."""
    times = _read_times(selection, grouping)
    system = grouping.period or _USUAL_PERIOD[times.unit or "week"]
    unit, period_of = PERIODS[system]
    if times.unit and unit not in (times.unit, "year"):
        raise InputError(
            f"{selection.name} gives {times.unit}s, which cannot be made into {unit}s.",
            "period",
            f"Leave {mention('period')} out, or use a column of days.",
        )

    def period(time: date | Period) -> Period:
        if isinstance(time, date):
            return period_of(time)
        return Period(NO_YEAR, time.year) if unit == "year" else time

    periods = [period(time) if time else None for time in times.values]
    labels = {each: period_label(unit, each) for each in set(periods) if each}
    # Whether written weeks are CDC's or ISO's is not known, unless the user said.
    known_system = grouping.period if times.unit else system
    time = Time.of_calendar(unit, {label: each for each, label in labels.items()}, known_system)
    return Column(times.codes, [labels[each] if each else None for each in periods], time=time)


def leave_out_later(selection: Selection, grouping: Grouping, as_of: AsOf) -> None:
    """Keep only what was known at `as_of`. A week or month counts if it had begun by then."""
    times, last_day = _read_times(selection, grouping), as_of.last_day(grouping.period)

    def is_known(time: date | Period) -> bool:
        if isinstance(time, date):
            return time <= last_day
        if times.unit == as_of.unit and isinstance(as_of.time, Period):
            return time <= as_of.time
        return first_day(times.unit or "", time, grouping.period) <= last_day

    dated = selection.skip({"no date": np.array([time is None for time in times.values])[times.codes]})
    selection.filter(np.array([bool(time and is_known(time)) for time in times.values])[times.codes[dated]])
    if not len(selection):
        raise InputError(
            f"{selection.name} has no rows up to {last_day}.", "as_of", f"Give a later {mention('as_of')}."
        )
