"""Calendar periods, and what the labels of a stratum column say about time."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from poolwise.tables.parsing import cells

PERIOD = "period"
"""The name of the stratum column that dates make."""
TOTAL = "total"
"""The label of a roll-up."""
NO_YEAR = 0


class Period(NamedTuple):
    """The week or month `step` of a year. Periods sort in order of time.

    Steps that do not start again each year, as years themselves do not, have `NO_YEAR`.
    """

    year: int
    step: int


@dataclass(frozen=True)
class Time:
    """What a stratum column says about time, by the text of its labels.

    `unit` is week, month, year or period. `periods` is None unless every label has a place on an axis of time: one
    such as 12+ has none. If the column tells the year, `years` splits each label that does into its year and the
    rest. `is_calendar` says that the column tells the time by itself, with no column of years beside it.
    `system` is the way in which days were sorted into its periods, if that is known.
    """

    unit: str
    periods: Mapping[str, Period] | None
    years: Mapping[str, tuple[int, Hashable]] | None
    is_calendar: bool
    system: str | None = None

    @classmethod
    def of_calendar(cls, unit: str, periods: Mapping[str, Period], system: str | None = None) -> "Time":
        """For periods that were made from dates, given by their labels."""
        years = {label: (period.step, 0) if unit == "year" else period for label, period in periods.items()}
        return cls(unit, periods, years, is_calendar=True, system=system)


def _epiweek(day: date) -> Period:
    from epiweeks import Week

    week = Week.fromdate(day, system="cdc")
    return Period(week.year, week.week)


PERIODS: dict[str, tuple[str, Callable[[date], Period]]] = {
    "epiweek": ("week", _epiweek),
    "isoweek": ("week", lambda day: Period(*day.isocalendar()[:2])),
    "month": ("month", lambda day: Period(day.year, day.month)),
    "year": ("year", lambda day: Period(NO_YEAR, day.year)),
}
"""Each way to sort days into periods: its unit, and the period of a day."""

_LABELS = {"week": "{year}-W{step:02}", "month": "{year}-{step:02}", "year": "{step}"}
_WHOLE = re.compile(r"(?P<year>)(?P<step>-?\d{1,9})")
_WRITTEN_PERIODS = {
    "week": re.compile(r"(?P<year>\d{4})-W(?P<step>\d\d?)"),
    "month": re.compile(r"(?P<year>\d{4})-(?P<step>0?[1-9]|1[0-2])"),
    "year": re.compile(r"(?P<year>)(?P<step>\d{4})"),
    "period": _WHOLE,
}
_YEAR_AND_REST = re.compile(r"(\d{4})(-W?\d\d)?")
UNITS = ("week", "month", "year")
"""The finest first."""


def period_label(unit: str, period: Period) -> str:
    return _LABELS[unit].format(year=period.year, step=period.step)


def _periods(labels: Collection[str], form: re.Pattern[str]) -> dict[str, Period] | None:
    periods = {}
    for label in labels:
        if not (found := form.fullmatch(label)):
            return None
        periods[label] = Period(int(found["year"] or NO_YEAR), int(found["step"]))
    return periods


def _years(labels: Collection[str]) -> dict[str, tuple[int, Hashable]]:
    matches = {label: _YEAR_AND_REST.fullmatch(label) for label in labels}
    return {label: (int(found[1]), found[2]) for label, found in matches.items() if found}


def written_time(heading: str, values: Iterable[object]) -> Time | None:
    """The time that a user's own column tells, if its heading is period or names a week, a month or a year.

    >>> written_time("period", ["2025-W33"]).periods, written_time("Week no", [9, "12+"]).periods
    ({'2025-W33': Period(year=2025, step=33)}, None)
    """
    units = [unit for unit in UNITS if unit in heading.casefold()]
    if heading != PERIOD and not units:
        return None
    labels = set(map(cells.text, values)) - {"", TOTAL}
    if heading != PERIOD:
        return Time(units[0], _periods(labels, _WHOLE), _years(labels) if "year" in units else None, is_calendar=False)
    for unit, form in _WRITTEN_PERIODS.items():
        if (periods := _periods(labels, form)) is not None:
            return Time(unit, periods, _years(labels), is_calendar=True)
    return Time("period", None, _years(labels), is_calendar=True)
