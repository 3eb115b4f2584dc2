"""A number, Ct, day or period reads back as itself, however it was written."""

import datetime as dt
import random
from decimal import Decimal

import pytest
from helpers import refused
from reading_tools import read

import poolwise
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.ct import ct_meaning
from poolwise.tables.parsing.dates import readings
from poolwise.tables.parsing.periods import PERIODS, period_label
from poolwise.tables.parsing.weeks import first_day, last_day, written_period

FULL_WIDTH = {ord("0") + digit: 0xFF10 + digit for digit in range(10)}


def some_days(count):
    rng = random.Random(1)
    return [dt.date(1970, 1, 1) + dt.timedelta(rng.randrange(35_000)) for _ in range(count)]


@pytest.mark.parametrize(
    ("thousands", "decimal"), [("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ","), ("'", ".")]
)
def test_numbers(thousands, decimal):
    rng = random.Random(1)
    for _ in range(1000):
        exact = Decimal(rng.randint(-(10**9), 10**9) // 10 ** rng.randint(0, 8)).scaleb(-rng.randint(0, 5))
        text = f"{exact:,f}".translate({ord(","): thousands, ord("."): decimal})
        assert cells.number(text, decimal) == cells.number(text.translate(FULL_WIDTH), decimal) == float(exact)
        assert cells.number(text + " %", decimal) == float(exact / 100)


def test_a_row_on_a_bound_that_is_a_percentage():
    assert read("size,result,share\n10,1,0.011\n10,0,0.5\n", where="share>=1.1%")["pools"][0] == 2


@pytest.mark.parametrize("mark", ["\N{SUPERSCRIPT ONE}", "\N{SUBSCRIPT TWO}", "\N{CIRCLED DIGIT THREE}"])
def test_a_footnotes_mark_is_no_digit(mark):
    with refused("is not a number"):
        read(f"size,result\n25{mark},1\n10,0\n")
    with refused("must be a plain number"):
        poolwise.estimate(positives=1, pools=10, size=5, per=f"10{mark}")
    assert ct_meaning(f"9{mark}", 35) is None


def test_cts():
    rng = random.Random(1)
    for _ in range(500):
        ct = round(rng.uniform(5, 45), rng.randint(0, 3))
        spellings = [ct, str(ct), f" {ct:.3f} ".replace(".", ","), str(ct).translate(FULL_WIDTH)]
        assert {ct_meaning(each, 35) for each in spellings} == {"positive" if ct <= 35 else "negative"}


@pytest.mark.parametrize("clock", ["", " 00:00:00", " 9:05 PM", "T23:59:59.5+02:00"])
def test_days(clock):
    for day in some_days(100):
        for form in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y"):
            assert readings(day.strftime(form) + clock)[:2] == (day, day)
        for form in ("%d/%m/%Y", "%d.%m.%y"):
            assert readings(day.strftime(form) + clock).day_first == day
        assert readings(day.strftime("%m/%d/%Y") + clock).month_first == day


@pytest.mark.parametrize("day", [dt.date.min, dt.date.max])
def test_a_databases_day_for_unknown(day):
    with refused("is not a date"):
        poolwise.estimate({"date": [day], "size": [5], "result": [1]}, date="date")


@pytest.mark.parametrize("system", ["epiweek", "isoweek", "month"])
def test_periods(system):
    unit, period_of = PERIODS[system]
    for day in some_days(500):
        period = period_of(day)
        assert written_period(period_label(unit, period)) == (unit, period)
        assert first_day(unit, period, system) <= day <= last_day(unit, period, system)


def test_a_closing_full_stop_is_pointed_out():
    result = read("species,size,result\npipiens,10,1\npipiens.,10,0\n", by="species")
    assert any("differ only in spelling" in notice for notice in result.notices)
