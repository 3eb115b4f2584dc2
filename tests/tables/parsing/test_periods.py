"""What a stratum column's heading and labels say about time."""

import pytest

from poolwise.tables.parsing.periods import written_time


@pytest.mark.parametrize(
    ("heading", "labels", "unit", "periods"),
    [
        ("period", ["2025-W09", None, "total"], "week", {"2025-W09": (2025, 9)}),
        ("period", ["2024-12", "2025-1"], "month", {"2024-12": (2024, 12), "2025-1": (2025, 1)}),
        ("period", [-1, 2025], "period", {"-1": (0, -1), "2025": (0, 2025)}),
        ("period", ["2025-W09", "early"], "period", None),
        ("SEASON YEAR", [2016.0], "year", {"2016": (0, 2016)}),
        ("week_of_year", [33], "week", {"33": (0, 33)}),
        ("age_months", [6, "12+"], "month", None),
    ],
)
def test_labels_have_a_place_only_if_all_do(heading, labels, unit, periods):
    time = written_time(heading, labels)
    assert (time.unit, time.periods) == (unit, periods)


def test_years_in_another_column_tell_no_time():
    assert written_time("site", [2024, 2025]) is None
