"""Periods from years and weeks or written as such, `as_of`, and coordinates."""

import datetime as dt

import pytest
from epiweeks import Week
from helpers import refused

import poolwise
from poolwise.tables.parsing.periods import Period
from poolwise.tables.parsing.weeks import first_day, following

THREE = {"size": [10, 20, 30], "result": [1, 0, 0]}


def periods(columns, **options):
    return poolwise.estimate(THREE | columns, **options)["period"].tolist()


@pytest.mark.parametrize(("system", "theirs"), [("epiweek", "cdc"), ("isoweek", "iso")])
def test_weeks_follow_their_calendar(system, theirs):
    period, week = Period(1999, 1), Week(1999, 1, theirs)
    for _ in range(1600):
        assert (period, first_day("week", period, system)) == (week.weektuple(), week.startdate())
        period, week = following("week", period, system), week + 1


def test_year_and_week_or_written_periods():
    weeks = ["2024-W53", "2025-W03", "2025-W10"]
    assert periods({"y": ["2024", "2025.0", "2025"], "w": [53, "W3", "10"]}, year="y", week="w") == weeks
    assert periods({"d": ["2024-W53", "2025w3", "2025-03-05"]}, date="d") == weeks
    assert periods({"d": ["2025-03", "2025/4", "2025-03"]}, date="d") == ["2025-03", "2025-04"]
    assert periods({"d": weeks}, date="d", period="year") == ["2024", "2025"]


@pytest.mark.parametrize(
    ("message", "columns", "options"),
    [
        ("'54' is not a week", {"y": [2025] * 3, "w": [1, 2, 54]}, {"year": "y", "week": "w"}),
        ("'25' is not a year", {"y": [25] * 3, "w": [1, 2, 3]}, {"year": "y", "week": "w"}),
        ("--year needs --week", {"y": [2025] * 3}, {"year": "y"}),
        ("both weeks and months", {"d": ["2025-W03", "2025-03", "2025-03"]}, {"date": "d"}),
        ("cannot be made into months", {"d": ["2025-W03"] * 3}, {"date": "d", "period": "month"}),
        ("must be a day such as", {"d": ["2025-W03"] * 3}, {"date": "d", "as_of": "03/04/2025"}),
        ("must be a day such as", {"d": ["2025-W03"] * 3}, {"date": "d", "as_of": "25-08-14"}),
        ("no rows up to 2024-12-31", {"d": ["2025-W03"] * 3}, {"date": "d", "as_of": 2024}),
        ("--as-of needs --date", {}, {"as_of": "2025-W03"}),
        ("swap --lat and --lon", {"a": [-105.1] * 3, "b": [40.5] * 3}, {"lat": "a", "lon": "b"}),
        ("not a latitude.*WGS 84", {"a": [4480000] * 3, "b": [490000] * 3}, {"lat": "a", "lon": "b"}),
    ],
)
def test_refusals(message, columns, options):
    with refused(message):
        poolwise.estimate(THREE | columns, **options)


def test_as_of_accounts_for_every_row_and_ignores_later_faults():
    data = {"d": ["2025-07-01", None, "2025-07-03"], "size": [10, 20, "many"], "result": [1, 0, 0]}
    result = poolwise.estimate(data, date="d", as_of=dt.date(2025, 7, 2))
    assert (result["pools"].tolist(), result.skipped, result.accounts[0].filtered) == ([1], {"no date": 1}, 1)


def test_as_of_serves_every_command_with_dates():
    pools, traps = poolwise.example(), poolwise.example(table="traps")
    options = {"date": "date", "as_of": "2024-07"}
    index = poolwise.vector_index(pools, traps=traps, species="species", visit=["trap", "date"], **options)
    assert [account.filtered > 0 for account in index.accounts] == [True, True]
    for found in (
        index,
        poolwise.compare(pools, between="zone", **options),
        poolwise.estimate(pools, cluster="zone", **options),
    ):
        assert max(found["period"]) == "2024-W31"
    assert poolwise.check(pools, **options).accounts[0].used == index.accounts[0].used


def test_a_stratum_lies_at_the_centre_of_its_rows():
    data = THREE | {"trap": ["a", "a", "b"], "y": [-17.0, -17.2, 0], "x": [179.9, -179.7, 0]}
    found = poolwise.estimate(data, by="trap", lat="y", lon="x", totals=True).to_dict()
    assert (found["lat"][:2], found["lon"][:2]) == ([pytest.approx(-17.1), None], [pytest.approx(-179.9), None])
