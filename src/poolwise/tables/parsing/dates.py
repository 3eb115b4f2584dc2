"""Dates as people write them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta
from typing import Any, NamedTuple

from poolwise.tables.parsing import cells
from poolwise.tables.parsing.weeks import FIRST_YEAR, LAST_YEAR

_MONTHS = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
)
_CLOCK = r"(?:[01]?\d|2[0-3])(?::[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?| ?[ap]\.?m\.?)"
_TIME = re.compile(rf"(?:,? (?:at )?|(?<=\d)t){_CLOCK}(?: ?(?:z|utc|[a-z]{{2,3}}t|[+-]\d\d(?::?\d\d)?))?$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ")
_SERIAL = re.compile(r"([1-5]\d{4})(?:[.,]\d+)?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:([-/.])(\d\d?)\2(\d\d?)|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH, _YEAR, _GAP = r"(?P<month>[a-zäéû]{3,10})", r"(?P<year>\d{4}|\d\d)", r"[-/., ]"
_NAMED = [
    re.compile(f"{_DAY}{_GAP}*{_MONTH}{_GAP}*{_YEAR}"),
    re.compile(f"{_MONTH}{_GAP}*{_DAY}{_GAP}+{_YEAR}"),
    re.compile(rf"(?P<year>\d{{4}}){_GAP}*{_MONTH}{_GAP}*{_DAY}"),
]
_EXCEL_EPOCH = date(1899, 12, 30)
# Two-digit years follow POSIX: 69 to 99 are in the 1900s.
_LAST_SHORT_YEAR_OF_THE_2000S = 68


class Readings(NamedTuple):
    """A cell read in each order, or None where that makes no date.

    Where the order matters, `style` is the cell's separator and whether its year has two digits.
    """

    day_first: date | None
    month_first: date | None
    style: tuple[str, bool] | None = None

    @property
    def may_start_with_the_year(self) -> bool:
        """As 24-07-14 may."""
        return self.style == ("-", True)

    @property
    def sole_day(self) -> date | None:
        """The day, if the cell can mean no other."""
        days = {self.day_first, self.month_first} - {None}
        return days.pop() if len(days) == 1 and not self.may_start_with_the_year else None


def _date(year: str, month: str | int, day: str) -> date | None:
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000 if full_year <= _LAST_SHORT_YEAR_OF_THE_2000S else 1900
    try:
        return date(full_year, int(month), int(day)) if FIRST_YEAR <= full_year <= LAST_YEAR else None
    except ValueError:
        return None


def _month(start: str) -> int | None:
    """The month whose name starts so, unless there are several."""
    months = {month for names in _MONTHS for month, name in enumerate(names.split(), 1) if name.startswith(start)}
    return months.pop() if len(months) == 1 else None


def _unambiguous_date(cell: str) -> date | None:
    if found := _SERIAL.fullmatch(cell):
        return _EXCEL_EPOCH + timedelta(int(found[1]))
    if found := _YEAR_FIRST.fullmatch(cell):
        return _date(found[1], found[3] or found[5], found[4] or found[6])
    for pattern in _NAMED:
        if found := pattern.fullmatch(cell):
            month = _month(found["month"])
            return _date(found["year"], month, found["day"]) if month else None
    return None


def is_serial_number(value: Any) -> bool:
    """Whether a cell is a spreadsheet's count of days."""
    return bool(_SERIAL.fullmatch(cells.text(value)))


def readings(value: Any) -> Readings:
    day: date | None
    if isinstance(value, date) and cells.text(value):
        day = value.date() if isinstance(value, datetime) else value
        # Databases write the calendar's first or last day for an unknown one.
        return Readings(day, day) if MINYEAR < day.year < MAXYEAR else Readings(None, None)
    cell = _WEEKDAY.sub("", _TIME.sub("", cells.text(value).casefold())).replace(" de ", " ")
    if found := _YEAR_LAST.fullmatch(cell):
        first, separator, second, year = found.groups()
        return Readings(_date(year, second, first), _date(year, first, second), (separator, len(year) == 2))
    day = _unambiguous_date(cell)
    return Readings(day, day)


def shown_orders(values: Sequence[Readings]) -> list[set[bool]]:
    """For each value, the orders that cells of its style show, by fitting no other: True is day first."""
    shown = defaultdict(set)
    for value in values:
        fits_one_order = (value.day_first is None) != (value.month_first is None)
        if fits_one_order and not value.may_start_with_the_year:
            shown[value.style].add(value.month_first is None)
    return [shown[value.style] for value in values]
