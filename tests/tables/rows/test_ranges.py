"""Filters that bound a number or a date, and filters that the pools share with the traps."""

import io
from datetime import date

import numpy as np
import pytest
from helpers import only, refused
from reading_tools import advised, read, refusal

import poolwise

DAYS = "day,size,result\n2025-07-31,1,0\n8/2/2025,2,1\n8/3/2025,4,0\n8/14/2025,8,0\n"
WEEKS = "week,size,result\n2024-W52,1,0\n2025-W09,2,1\n2025w10,4,0\n"


def kept(table, where, **options):
    """The sizes are powers of two, so their sum says which rows are left."""
    return only(read(table, where=where, **options))["individuals"]


@pytest.mark.parametrize(
    ("table", "where", "expected"),
    [
        (DAYS, "size>=4", 12),
        (DAYS, "size > 4", 8),
        (DAYS, ["size>1", "size<=4"], 6),
        (DAYS, {"size<": 2.5}, 3),
        (DAYS, {"day>=": date(2025, 8, 3)}, 12),
        (DAYS, "day<2 Aug 2025", 1),
        (DAYS, "day<=2025-07", 1),
        (DAYS, "day>2025-07", 14),
        (DAYS, "day>=2025-W32", 12),
        (DAYS, "day<=2025-W31", 3),
        (WEEKS, "week<2025-W10", 3),
        (WEEKS, "week>=2025-03-02", 4),
        ("t;size;result\n-1,5;1;0\n9,5;2;0\n10;4;1\n", "t<9,75", 3),
        ("ct,size,result\n>40,1,0\n<5,2,0\n", "ct=>40", 1),
        ("age>5,size,result\nyes,1,0\nno,2,0\n", "age>5=yes", 1),
    ],
)
def test_bounds(table, where, expected):
    assert kept(table, where) == expected


def test_weeks_are_those_of_the_period():
    # Sunday 3 August starts the CDC's week 32, and ends ISO's week 31.
    assert kept(DAYS, "day>=2025-W32", date="day", period="isoweek") == 8


def test_a_week_that_the_bound_divides_stops():
    with refused("row 4.*both sides of the bound.*as a week"):
        kept(WEEKS, "week>=2025-03-05")


def test_a_row_of_sums_is_told_under_a_range_of_sizes():
    assert kept("site,size,result\nA,1,1\nB,2,0\nC,4,0\nTotal,7,\n", "size>1") == 6


def test_blanks_are_skipped_and_counted():
    result = read("t,size,result\n5,1,0\n,2,1\nNA,4,0\n1,8,0\n", where="t>2")
    assert str(result.accounts[0]) == "The file: 4 rows read, 1 used, 2 skipped (no t: 2), 1 filtered out."


def test_an_unreadable_cell_stops_until_it_is_left_out():
    table = "t,size,result\n5,1,0\nwarm,2,1\n1,4,0\n"
    message = refusal(kept, table, "t>2")
    assert "row 3, column 't': 'warm' is not a number" in message
    assert kept(table, ["t>2", advised(message, "--where")[-1]]) == 1
    with refused("bound of the column's own kind"):
        kept(DAYS, "day>=2025")


def test_dates_in_no_known_order_stop():
    table = "day,x,size,result\n7/8/2025,1,1,0\n9/8/2025,1,2,1\n7/9/2025,2,4,0\n9/9/2025,2,8,1\n9/9/2025,2,8,0\n"
    with refused("--day-first"):
        kept(table, "day>=2025-09-01")
    assert kept(table, "day>=2025-09-01", day_first=True) == 20
    fit = poolwise.regress(io.StringIO(table), formula="result ~ 1", where="day>=2025-09-01", month_first=True)
    assert fit.accounts[0].used == 3


@pytest.mark.parametrize("where", ["size>=", "size>many", "day>7/8/2025", "size>1,000", "size>1.000", ">3", "size>99"])
def test_a_bound_that_is_unclear_or_leaves_nothing_stops(where):
    with refused("--where"):
        kept(DAYS, where)


@pytest.mark.parametrize("seed", range(5))
def test_a_bound_and_its_opposite_share_the_rows(seed):
    random = np.random.default_rng(seed)
    x = random.choice([np.nan, -1.5, 0, 2, 7.25], 50)
    data = {"x": x, "size": np.full(50, 5), "result": random.integers(0, 2, 50)}
    for where, expected in {"x>=2": x >= 2, "x<2": x < 2, "x>0": x > 0, "x<=0": x <= 0}.items():
        (account,) = poolwise.estimate(data, where=where).accounts
        assert (account.used, account.skipped["no x"]) == (expected.sum(), np.isnan(x).sum())


@pytest.mark.parametrize(
    ("flag", "expected"), [("size<=4", 6), ("size>=1", 15), ("size!=4", 10), ("size=1", 1), ("day<2025-08-03", 2)]
)
def test_bounds_add_up_over_a_config(tmp_path, flag, expected):
    (config := tmp_path / "a.toml").write_text('where = ["size>1"]\n')
    assert kept(DAYS, flag, config=config) == expected


POOLS = "week,sex,size,result\n30,F,10,1\n31,F,10,0\n31,F,10,1\n31,M,10,0\n"
TRAPS = "trap,week,sex,mass,catch\nA,30,F,2,100\nA,31,F,2,10\nA,31,M,,7\nB,31,M,1,5\n"


def index(**options):
    return poolwise.vector_index(io.StringIO(POOLS), traps=io.StringIO(TRAPS), visit=["trap", "week"], **options)


def test_a_filter_on_both_tables_is_given_once():
    once = index(where=["week>=31", "sex=F"])
    assert (only(once)["abundance"], only(once)["pools"]) == (5, 2)
    assert list(once) == list(index(where=["week>=31", "sex=F"], traps_where="week>=31", catch_where="sex=F"))
    assert "chose among the rows of The file too, by 'week', 'sex'" in " ".join(once.notices)


def test_the_traps_own_filter_on_that_column_stands():
    assert only(index(where="week=31", traps_where="week=30,31"))["abundance"] == pytest.approx(122 / 3)


def test_a_range_on_the_catch_keeps_the_effort_and_tells_of_blanks():
    result = index(catch_where="mass>=2")
    assert only(result)["abundance"] == pytest.approx(110 / 3)
    assert "blank in 'mass' (1)" in " ".join(result.notices)


def test_in_one_sheet_a_filter_on_the_test_does_not_drop_empty_traps_unasked():
    def one_sheet(**options):
        sheet = "trap,zone,lab,catch,size,result\nT1,N,A,30,10,1\nT2,N,B,30,10,0\nT3,N,,0,,\nT4,S,A,100,10,0\n"
        return only(poolwise.vector_index(io.StringIO(sheet), visit="trap", **options))["abundance"]

    assert one_sheet(where="zone=N") == 20
    alike, every = advised(refusal(one_sheet, where="lab=A"), "--traps-where")
    assert (one_sheet(where="lab=A", traps_where=alike), one_sheet(where="lab=A", traps_where=every)) == (65, 40)
