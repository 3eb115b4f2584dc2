"""A result's columns have roles, and it may hold several tables and figures."""

import pickle

import numpy as np
import openpyxl
import pytest

import poolwise
from poolwise.errors import as_flag, mention
from poolwise.output.figures.pictures import Chart, Forest, Line, Plot, Season
from poolwise.output.roles import Role, estimate_roles
from poolwise.output.table import ResultTable

WEEKS = {"year": [2024, 2024, 2025, 2025], "week": [30, 31, 30, 31], "site": list("abab"), "result": [0, 1, 0, 0]}


def two_of_each():
    main = ResultTable({"x": np.array([1.0, 2.0]), "remark": np.array([None, None])}, {"remark": Role.NOTE})
    other = ResultTable({"trap": np.array(["T9"], dtype=object), "cut": np.array([0.5])}, {"cut": Role.SETTING})
    figures = (
        Plot(lambda table: [Chart("x", "y", [Line("", table["x"], table["x"])])]),
        Plot.of(Forest(["T9"], np.ones(1), np.zeros(1), np.full(1, 2.0), "risk"), "Ranked traps"),
    )
    notices = (f"Try {mention('pool_id', 'Tube no')}.",)
    return poolwise.Result("Week", main, figures=figures, more_tables={"Hot spots": other}, notices=notices)


@pytest.mark.parametrize("result", [two_of_each(), pickle.loads(pickle.dumps(two_of_each()))])
def test_files_with_room_show_every_table(result, tmp_path):
    for ending in ("csv", "html", "xlsx"):
        result.write(tmp_path / f"out.{ending}")
    page, book = (tmp_path / "out.html").read_text(), openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (tmp_path / "out.csv").read_text() == "x,remark\n1.0,\n2.0,\n"
    assert (page.count("<table>"), page.count("<img"), "Ranked traps" in page) == (2, 2, True)
    assert list(book["Hot spots"].values) == [("trap", "cut"), ("T9", 0.5)]
    assert repr(result) == "x\n-\n1\n2\n\nHot spots\n\ntrap\n----\nT9\n\ncut 0.5"

    assert result.notices == ("Try pool_id='Tube no'.",)
    assert result.worded_notices(as_flag) == ("Try --pool-id 'Tube no'.",)
    assert "Try --pool-id" in page
    assert ("Notice", "Try --pool-id 'Tube no'.") in book["Method"].values
    assert "Try pool_id=" in result._repr_html_()


def test_limits_belong_to_their_estimate():
    columns = {name: np.array([value]) for value, name in enumerate("abcdef")}
    table = ResultTable(columns, estimate_roles("a", "b", "c") | estimate_roles("d", "e", "f"))
    assert (table.limits("a"), table.limits("d")) == ((1, 2), (4, 5))


@pytest.mark.parametrize("options", [{}, {"totals": True}, {"cluster": "site", "per_cluster": True}])
def test_time_travels_with_the_strata(options):
    result = poolwise.estimate(WEEKS, size=10, by=["year", "week"], **options)
    assert result.table.named(Role.TIME) == ["year", "week"]
    assert set(result.pictures[0].periods) == {(2024, 30), (2024, 31), (2025, 30), (2025, 31)}


def test_periods_of_two_tables_share_one_axis():
    pools = {"date": ["2024-11-05", "2024-12-05", "2025-01-05"], "result": [0, 1, 0]}
    traps = {"date": [*pools["date"], "2025-02-05"], "catch": [20, 30, 40, 0]}
    result = poolwise.vector_index(pools, traps=traps, size=10, date="date", period="month")
    assert result.pictures[0].periods == [(2024, 11), (2024, 12), (2025, 1), (2025, 2)]


def test_a_stratum_is_not_taken_for_the_column_whose_name_it_has():
    result = poolwise.estimate(WEEKS | {"history": list("xxxx")}, size=10, by=["year", "week", "history"])
    assert isinstance(result.pictures[0], Season)
    assert result.pictures[0].history is None
