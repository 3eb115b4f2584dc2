"""Small inputs on which other tools have failed."""

import numpy as np
import pytest
from helpers import ANY_SIZE_INTERVALS, BAYESIAN_INTERVALS, close, only, refused, sample
from scipy import stats

import poolwise
from poolwise import plan


def limits(row):
    return row["lower"], row["upper"]


def test_a_pool_of_one_is_never_dropped():
    result = poolwise.estimate({"size": [1, 4, 15], "result": [1, 0, 0]}, estimator="mle,firth")
    assert result["estimate"].tolist() == close([0.05, 0.039591], 2e-5)


def test_pending_pools_are_skipped_and_counted():
    result = poolwise.estimate({"result": ["Confirmed"] + ["Negative"] * 3 + ["Pending"] * 4}, size=50, estimator="mle")
    assert (only(result)["estimate"], only(result)["pools"]) == close((0.00573712, 4), 1e-6)
    assert result.skipped == {"pending": 4}


def test_no_positives():
    assert sample(0, 10, 50)["estimate"] == 0 < sample(0, 10, 50)["upper"]
    assert sample(0, 10, 50, interval="exact")["upper"] == close(0.007351, 1e-4)


def test_all_positive_beside_other_strata():
    options = {"by": "g", "positives": "y", "pools": 3, "size": 50}
    full, other = poolwise.estimate({"g": [1, 2], "y": [3, 1]}, **options)
    assert (full["note"], full["upper"]) == ("all positive", 1)
    assert limits(other) == close(limits(sample(1, 3, 50)), 1e-9)
    assert poolwise.estimate({"g": [1, 2], "y": [3, 1]}, **options, interval="exact")["lower"][0] == close(
        0.006894, 1e-4
    )


def test_one_row():
    result = poolwise.estimate({"size": [25], "result": ["TRUE"]}, interval="exact")
    assert (
        " ".join(result.columns)
        == "pools positives individuals estimate lower upper note per level estimator interval prior"
    )
    assert limits(only(result)) == close((0.001012, 1), 5e-4)


def test_an_empty_stratum_is_blank():
    data = {"g": ["A"] * 50 + ["B"], "size": [20] * 50 + [0], "result": [1] * 20 + [0] * 31}
    a, b = poolwise.estimate(data, by="g", estimator="mle")
    assert a["estimate"] == close(0.025218, 2e-5)
    assert (b["note"], b["estimate"], *limits(b)) == ("not tested", None, None, None)
    with refused("size of a positive pool"):
        poolwise.estimate({"size": [0], "result": [1]})


def test_any_results_in_any_order():
    rows = [only(poolwise.estimate({"result": results}, size=5)) for results in ([1, 0, 0], [0, 0, 1], [0, 0, 0])]
    assert rows[0] == rows[1] != rows[2]


def test_the_level_reaches_every_stratum():
    for row in poolwise.estimate(
        {"g": [1, 2], "y": [3, 3]}, by="g", positives="y", pools=20, size=25, level="90%", interval="exact"
    ):
        assert limits(row) == close((0.001722, 0.016702), 3e-4)


@pytest.mark.parametrize(
    ("counts", "options", "expected"),
    [
        ((2, 10, 1000), {"interval": "likelihood"}, (0.00022312, 0.00003704, 0.00069179)),
        (([3, 0], [3, 1], [200, 1]), {"interval": "likelihood"}, (0.031487, 0.003677, 0.85882)),
        ((1, 100, 10), {"interval": "exact", "sensitivity": 0.9, "specificity": 0.95}, (0, 0, 0.000526)),
        ((1, 5000, 200), {"sensitivity": 0.8, "specificity": 0.95}, (0, None, None)),
        ((19, 20, 10), {"sensitivity": 0.9, "estimator": "mode"}, (None, None, 1)),
        ((19, 20, 10), {"sensitivity": 0.9, "interval": "exact"}, (None, 0.16475, 1)),
        ((1, 100, 50), {"level": 0.99}, (None, 1.0965e-7, 1.3566e-3)),
        ((3, 20, 25), {"interval": "likelihood"}, (None, 0.001614, 0.016745)),
        ((3, 20, 25), {"like": "poolscreen"}, (None, 0.001254, 0.018734)),
    ],
)
def test_published_figures(counts, options, expected):
    row = sample(*counts, **{"estimator": "mle"} | options)
    for found, value in zip((row["estimate"], *limits(row)), expected, strict=True):
        assert value is None or found == close(value, 1e-3 if value == 0.000526 else 4e-4)


@pytest.mark.parametrize(
    "interval",
    [*BAYESIAN_INTERVALS, *ANY_SIZE_INTERVALS],
)
def test_high_prevalence_intervals_have_width_and_hold_their_estimate(interval):
    row = sample([16, 19, 20], 20, [1, 2, 3], estimator="mir" if interval == "mir" else "mle", interval=interval)
    assert row["lower"] < row["estimate"] < row["upper"]


def test_the_score_interval_for_individuals_is_wilsons():
    assert limits(sample(5, 10, 1, interval="score")) == close(
        tuple(stats.binomtest(5, 10).proportion_ci(method="wilson")), 1e-9
    )


def test_a_difference_of_rare_prevalences():
    row = only(
        poolwise.compare(
            {"g": [1, 2], "y": [10, 1]}, between="g", positives="y", pools=5000, size=200, interval="skew-score"
        )
    )
    assert limits(row) == close((2.97e-6, 1.70e-5), 3e-3)


def test_a_stop_treatment_verdict():
    default, exact = (sample(0, 60, 100, threshold="0.05%", interval=interval) for interval in (None, "exact"))
    assert (default["upper"], exact["upper"]) == close((0.000499, 0.000615), 1e-3)
    assert (default["verdict"], exact["verdict"]) == ("below", "inconclusive")
    assert sample(0, 60, 100, threshold=0.5, per=1000)["prob_below"] == default["prob_below"]


def test_a_pool_whose_rows_disagree():
    with refused("'P1' is one pool"):
        poolwise.estimate({"id": ["P1", "P1"], "size": [5, 5], "result": [1, 0]}, pool_id="id")


def test_the_year_belongs_to_the_week():
    def period(day, kind):
        return only(poolwise.estimate({"d": [day], "result": [0]}, size=1, date="d", period=kind))["period"]

    days = ("2024-01-02", "2024-12-30", "2021-01-02", "2024-07-14")
    assert [period(day, "epiweek") for day in days] == ["2024-W01", "2025-W01", "2020-W53", "2024-W29"]
    assert period(days[-1], "isoweek") == "2024-W28"


@pytest.mark.parametrize("empty", [("A", 0), (None, 0), (None, None)])
def test_an_empty_trap_counts_and_an_untested_species_is_blank(empty):
    traps = {"trap": [1, 1, 2], "species": ["A", "B", empty[0]], "catch": [10, 20, empty[1]]}
    pools = {"species": ["A", "A"], "size": [5, 5], "result": [1, 0]}
    a, b, total = poolwise.vector_index(pools, traps=traps, species="species", visit="trap", threshold=100)
    assert (a["trap_nights"], a["abundance"], b["abundance"]) == (2, 5, 10)
    assert (b["rate"], b["vector_index"], b["note"]) == (None, None, "caught but not tested")
    assert total["vector_index"] == a["vector_index"]
    assert (a["verdict"], total["verdict"], total["note"]) == (
        "below",
        "inconclusive",
        "lacks B: caught but not tested",
    )


def test_site_names_reused_under_other_villages():
    data = {"village": list("AABB"), "site": [1, 2, 1, 2], "y": [1, 0, 3, 2]}
    reused, unique = (
        only(poolwise.estimate(data | {"site": site}, positives="y", pools=9, size=10, cluster=["village", "site"]))
        for site in (data["site"], [1, 2, 3, 4])
    )
    assert reused["clusters"] == 4
    assert reused == unique


def test_the_estimate_is_the_mean_over_sites():
    p = np.repeat([0.002, 0.1], [300, 100])
    data = {"site": np.arange(400), "y": np.random.default_rng(1).binomial(10, 1 - (1 - p) ** 5)}
    row = only(poolwise.estimate(data, positives="y", pools=10, size=5, cluster="site"))
    assert 0.01 < row["lower"] < 0.0265 < row["upper"]


def test_false_positives_are_not_detections():
    assert only(plan.detect(prevalence=0.01, size=5, sensitivity=0.9, specificity=0.95))["pools"] == 67
    assert only(plan.detect(prevalence=0.01, size=10, sensitivity=0.9))["pools"] == 34
    assert only(plan.detect(prevalence=0.01, size=10, sensitivity=0.9, pools=30))["confidence"] == close(0.9328, 1e-4)
