"""The days that a period covers, and periods as people write them."""

import re
from collections.abc import Collection
from datetime import date, timedelta

from poolwise.tables.parsing.periods import NO_YEAR, Period

FIRST_YEAR, LAST_YEAR = 1900, 2200
_WRITTEN = {
    "week": re.compile(r"(?P<year>\d{4})[- ]?w(?:eek|k)? ?(?P<step>\d\d?)", re.IGNORECASE),
    "month": re.compile(r"(?P<year>\d{4})[-/](?P<step>0?[1-9]|1[0-2])"),
}


def written_period(text: str) -> tuple[str, Period] | None:
    """The unit and period of a text such as 2025-W33 or 2025-03.

    >>> written_period("2025w7"), written_period("2025-03"), written_period("2025-W54")
    (('week', Period(year=2025, step=7)), ('month', Period(year=2025, step=3)), None)
    """
    for unit, form in _WRITTEN.items():
        found = form.fullmatch(text)
        if found and FIRST_YEAR <= int(found["year"]) <= LAST_YEAR and 1 <= int(found["step"]) <= 53:
            return unit, Period(int(found["year"]), int(found["step"]))
    return None


def first_day(unit: str, period: Period, system: str | None) -> date:
    """Week 1 is the one with 4 January in it. An ISO week starts on Monday, and any other on Sunday."""
    if unit == "year":
        return date(period.step, 1, 1)
    if unit == "month":
        return date(period.year, period.step, 1)
    fourth = date(period.year, 1, 4)
    into_week = fourth.weekday() if system == "isoweek" else fourth.isoweekday() % 7
    return fourth + timedelta(days=7 * (period.step - 1) - into_week)


def last_day(unit: str, period: Period, system: str | None) -> date:
    if unit == "week":
        return first_day(unit, period, system) + timedelta(days=6)
    return first_day(unit, following(unit, period, system), system) - timedelta(days=1)


def following(unit: str, period: Period, system: str | None, known: Collection[Period] = ()) -> Period:
    """A year has a week 53 if its `system` of weeks says so, or if that is among the `known` periods."""
    if unit == "year":
        return Period(NO_YEAR, period.step + 1)
    after, new_year = Period(period.year, period.step + 1), Period(period.year + 1, 1)
    if unit == "month":
        return after if after.step <= 12 else new_year
    in_calendar = system is not None and first_day(unit, after, system) < first_day(unit, new_year, system)
    return after if after.step <= 52 or in_calendar or after in known else new_year
