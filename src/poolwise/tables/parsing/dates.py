"""Dates as people write them, and the calendar periods that they fall in."""

import re
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIODS, Time, period_label

if TYPE_CHECKING:
    from poolwise.tables.rows.selection import Selection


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
_NOT_A_DATE = "is not a date that exists, or is spelled in an unknown way. Write it as 2025-07-14"


def _date(year: str, month: str | int, day: str) -> date | None:
    # Two-digit years follow POSIX: 69 to 99 are in the 1900s.
    full = int(year) if len(year) == 4 else int(year) + (1900 if int(year) > 68 else 2000)
    try:
        return date(full, int(month), int(day)) if 1900 <= full <= 2200 else None
    except ValueError:
        return None


def readings(value: Any) -> tuple[date | None, date | None, str]:
    """A cell read day first and month first, and its separator if the order matters at all."""
    day: date | None = None
    if isinstance(value, date) and cells.text(value):
        day = value.date() if isinstance(value, datetime) else value
        return day, day, ""
    cell = _WEEKDAY.sub("", _TIME.sub("", cells.text(value).casefold())).replace(" de ", " ")
    if found := _YEAR_LAST.fullmatch(cell):
        first, separator, second, year = found.groups()
        return _date(year, second, first), _date(year, first, second), separator + "y" * (len(year) == 2)
    if found := _SERIAL.fullmatch(cell):
        day = _EXCEL_EPOCH + timedelta(int(found[1]))
    elif found := _YEAR_FIRST.fullmatch(cell):
        day = _date(found[1], found[3] or found[5], found[4] or found[6])
    elif found := next(filter(None, (pattern.fullmatch(cell) for pattern in _NAMED)), None):
        months = {n for names in _MONTHS for n, name in enumerate(names.split(), 1) if name.startswith(found["month"])}
        day = _date(found["year"], months.pop(), found["day"]) if len(months) == 1 else None
    return day, day, ""


def read_dates(sheet: "Selection", name: str, day_first: bool | None) -> Column:
    """The column as dates, None where missing.

    Without `day_first`, the order comes from cells with the same separator that fit one order only.
    """
    column = sheet[name]
    items = column.items
    options = [readings(value) for value in items]
    shown: dict[str, set[bool]] = {}
    for as_day, as_month, separator in options:
        if (as_day is None) != (as_month is None):
            shown.setdefault(separator, set()).add(as_month is None)
    dates: list[date | None] = []
    problems = {}
    for code, (as_day, as_month, separator) in enumerate(options):
        # 24-07-14 may also have its year first, so other cells settle nothing about it.
        orders = {day_first} if day_first is not None else set() if separator == "-y" else shown.get(separator, set())
        dates.append(as_day if True in orders else as_month)
        if as_day is None and as_month is None:
            if not cells.is_missing(items[code]):
                problems[code] = _NOT_A_DATE
        elif sheet.counts_from_1904 and _SERIAL.fullmatch(cells.text(items[code])):
            problems[code] = "may count days from 1900 or, as its workbook does, from 1904. Format the cell as a date"
        elif len(orders) == 2 and as_day != as_month:
            problems[code] = "is in a column with both day-first and month-first dates. Write them as 2025-07-14"
        elif not orders and (as_day != as_month or separator == "-y"):
            problems[code] = "can be read in more than one order. Give --day-first or --month-first"
        elif dates[-1] is None:
            problems[code] = f"is not a date with the {'day' if day_first else 'month'} first"
    sheet.check_values(name, problems)
    return Column(column.codes, dates)


def read_periods(sheet: "Selection", name: str, period: str, day_first: bool | None) -> Column:
    dates = read_dates(sheet, name, day_first)
    unit, period_of = PERIODS[period]
    periods = [period_of(day) if day else None for day in dates.values]
    labels = [period_label(unit, each) if each else None for each in periods]
    return Column(dates.codes, labels, time=Time.of_calendar(unit, filter(None, periods)))
