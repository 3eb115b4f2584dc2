"""A table for someone who does not code."""

import re

import numpy as np
import pytest
from recipes import recipe_results

import poolwise
from poolwise.output.cell_text import number_text
from poolwise.output.readable import Readable
from poolwise.output.roles import Role

USERS_COLUMNS = {"zone", "region", "herd", "animal", "age", "trap", "species", "rain", "village", "site"}
WEEKS = {
    "site": ["T10", "T2", "T10", "T2", "North Bay", "North Bay"],
    "year": [2024, 2024, 2025, 2025, 2024, 2025],
    "week": [40, 40, 9, 9, 40, 9],
    "positive": [0, 9, 2, 0, 1, 0],
    "pools": [40, 10, 10, 0, 10, 10],
}


@pytest.fixture(scope="module")
def weeks():
    options = {"positives": "positive", "pools": "pools", "size": 10, "per": 100, "threshold": 1}
    return Readable.of(poolwise.estimate(WEEKS, by=["site", "week", "year"], **options).table)


def texts(table, rows, *columns):
    return [" ".join(row[column][0] for column in columns) for row in table.cells(rows)]


def first_row(result):
    table = Readable.of(result.table)
    return dict(zip((column.heading for column in table.columns), table.cells([0])[0], strict=True))


def test_every_column_of_every_recipe_is_in_plain_words():
    for command, result in recipe_results().items():
        for table in (result.table, *result.more_tables.values()):
            readable = Readable.of(table)
            for column in readable.columns:
                is_users = column.name in table.labels and column.name in USERS_COLUMNS
                assert column.meaning or is_users, (command, column.name)
            assert all(heading[0].isupper() or heading[:2] == "p-" for heading, _ in readable.settings), command
            assert sorted(readable.rows()) == list(range(len(table)))
            cells = [text for row in readable.cells(readable.rows()[:50]) for cell in row for text in cell]
            assert not [text for text in cells if re.search(r"\de-\d|\bnan\b|None", text)], command
            limits = set(table.named(Role.LOWER, Role.UPPER))
            assert not limits & {column.name for column in readable.columns}


def test_the_answer_follows_the_labels(weeks):
    headings = [column.heading for column in weeks.columns]
    assert headings[:6] == ["site", "week", "year", "Prevalence (%)", "Verdict", "Pools"]
    assert weeks.settings == [("Confidence level", "95%"), ("Threshold (%)", "1")]


def test_the_latest_rows_with_an_estimate_come_first(weeks):
    expected = ["North Bay 2025", "T10 2025", "North Bay 2024", "T2 2024", "T10 2024", "T2 2025"]
    assert texts(weeks, weeks.rows(), 0, 2) == expected


def test_sorting_is_by_value_with_blanks_last(weeks):
    estimates = weeks.table["estimate"]
    for falling in (False, True):
        *known, blank = estimates[weeks.rows(3, falling)]
        assert known == sorted(known, reverse=falling)
        assert np.isnan(blank)
        assert texts(weeks, weeks.rows(4, falling), 4)[-1] == ""
    assert texts(weeks, weeks.rows(0), 0)[::2] == ["North Bay", "T2", "T10"]


def test_a_search_needs_each_word_in_any_column_and_case(weeks):
    assert texts(weeks, weeks.rows(search="2025  bay NORTH"), 0, 2) == ["North Bay 2025"]
    assert texts(weeks, weeks.rows(search="Above"), 0, 2) == ["T2 2024"]
    assert texts(weeks, weeks.rows(search="not tested"), 0, 2) == ["T2 2025"]
    assert not len(weeks.rows(search=".* t10"))


@pytest.mark.parametrize(
    ("per", "heading", "text"),
    [(1, "Prevalence (%)", "1.89"), (100, "Prevalence (%)", "1.89"), (1000, "Prevalence (per 1,000)", "18.9")],
)
def test_an_estimate_is_in_the_unit_of_its_heading(per, heading, text):
    # 1 - (21 / 24)^(1 / 7) = 0.018895
    assert first_row(poolwise.estimate(positives=3, pools=24, size=7, per=per, estimator="mle"))[heading][0] == text


def test_a_plan_reads_in_percentages():
    row = first_row(poolwise.plan.precision(prevalence="1%", width="1%", size=20))
    assert row["Chance all positive"] == ("under 0.1%", "")
    assert 0.98 < float(row["Width of interval"][0].removesuffix("%")) <= 1


@pytest.mark.parametrize("name", ["width", "coverage", "prevalence", "threshold", "difference", "estimate_lower"])
def test_a_users_column_is_never_taken_for_ours(name):
    data = {name: [0.5, 0.5, 2.5, 2.5], "result": [0, 1, 1, 0]}
    table = Readable.of(poolwise.estimate(data, by=name, size=5).table)
    assert [(column.heading, bool(column.meaning)) for column in table.columns[:2]] == [
        (name, False),
        ("Prevalence (%)", True),
    ]
    assert texts(table, table.rows(), 0) == ["0.5", "2.5"]


def test_methods_that_differ_between_rows_are_in_words():
    row = first_row(poolwise.estimate(positives=3, pools=24, size=7, estimator="mean,mle", prior="beta:1,99"))
    assert row["Estimator"][0] == "posterior mean"
    assert row["Prior"][0] == "a prevalence of about 1%, held as firmly as if 100 individuals had been tested"


def test_rounding_never_crosses_the_threshold():
    for value in np.random.default_rng(0).normal(0.75, 0.002, 200):
        assert (float(number_text(value, 0.75)) >= 0.75) == (value >= 0.75)
