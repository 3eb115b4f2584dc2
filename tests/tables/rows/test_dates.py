"""Dates as people write them, and the periods that they fall in."""

import datetime as dt

import pandas as pd
from helpers import only, refused

import poolwise


def months(*days, **options):
    return poolwise.estimate({"d": list(days), "result": [0] * len(days)}, size=1, date="d", period="month", **options)[
        "period"
    ].tolist()


def test_one_day_in_many_spellings():
    spellings = [
        "2024-07-14",
        "2024/7/14",
        "20240714",
        "2024-07-14T23:30:00+02:00",
        "07/14/2024 12:07:00 AM",
        "7/14/24",
        "14.07.2024 08:00",
    ]
    spellings += [
        "14 July 2024",
        "Sun, Jul 14th, 2024",
        "14-Jul-24",
        "14 juillet 2024",
        "45487",
        45487.5,
        dt.date(2024, 7, 14),
        pd.Timestamp("2024-07-14 10:00"),
    ]
    result = poolwise.estimate({"d": spellings, "result": [0] * len(spellings)}, size=1, date="d")
    assert only(result)["period"] == "2024-W29"
    assert months("2024-07-14", None, "NA", pd.NaT) == ["2024-07", None]


def test_day_and_month_are_never_guessed():
    assert months("03/04/2025", "25/12/2025") == ["2025-04", "2025-12"]
    assert months("03/04/2025", day_first=True) == ["2025-04"]
    assert months("03/04/2025", month_first=True) == ["2025-03"]
    for days, message in (
        (["03/04/2025"], "--day-first or --month-first"),
        (["03.04.2025", "12/25/2025"], "--day-first or --month-first"),
        (["24-07-14"], "--day-first or --month-first"),
        (["13/01/2025", "01/13/2025"], "both day-first and month-first"),
        (["2025-02-30"], "not a date"),
        (["2025"], "not a date"),
    ):
        with refused(message):
            months(*days)
    with refused("not a date with the month first"):
        months("25/12/2025", month_first=True)
