"""What verdicts mean, and whether the advice on an inconclusive one settles it."""

import math
import re

import pytest

import poolwise
from poolwise.output.narrative.verdicts import verdict_explanation


def advice(**options):
    result = poolwise.estimate(**options)
    assert result["verdict"][0] == "inconclusive"
    return verdict_explanation(result)[-1]


def more(text, noun):
    return int(re.search(rf"([\d,]+) more {noun}", text)[1].replace(",", ""))


def test_only_the_verdicts_that_occur_are_explained():
    assert verdict_explanation(poolwise.estimate(positives=1, pools=10, size=10)) == []
    (text,) = verdict_explanation(poolwise.estimate(positives=0, pools=100, size=10, threshold="1%", level=0.9))
    assert text.startswith("Below: the whole 90% interval")


@pytest.mark.parametrize("per", [1, 1000])
@pytest.mark.parametrize(
    ("positives", "pools", "size", "threshold", "options"),
    [
        (0, 10, 25, "0.5%", {}),
        (0, 20, 100, "0.05%", {"interval": "exact"}),
        (1, 20, 25, "0.5%", {}),
        (3, 24, 7, "1%", {}),
        (3, 24, 7, "3%", {"bound": "upper"}),
        (12, 60, 20, "1.5%", {"level": 0.9}),
        (30, 40, 10, "10%", {}),
        (6, 50, 10, "2%", {"sensitivity": 0.9, "specificity": 0.97}),
        (10, 50, 5, "7%", {"sensitivity": "470/500", "specificity": "990/1000"}),
    ],
)
def test_the_pools_advised_settle_it_and_a_third_of_them_do_not(positives, pools, size, threshold, options, per):
    options = options | {"size": size, "threshold": threshold, "per": per}
    extra = more(advice(positives=positives, pools=pools, **options), "pool")

    def verdict(total):
        return poolwise.estimate(positives=round(positives * total / pools), pools=total, **options)["verdict"][0]

    assert verdict(pools + extra) != "inconclusive"
    assert verdict(pools + extra // 3) == "inconclusive"


def test_the_clusters_advised_settle_it():
    def survey(copies):
        positives = [0, 1, 0, 3, 1, 0] * copies
        data = {"village": list(range(len(positives))), "positive": positives}
        return {"data": data, "cluster": "village", "positives": "positive", "pools": 8, "size": 10, "threshold": "3%"}

    extra = more(advice(**survey(1)), "cluster")
    assert poolwise.estimate(**survey(1 + math.ceil(extra / 6)))["verdict"][0] == "below"
    with_each = verdict_explanation(poolwise.estimate(**survey(1), per_cluster=True))[-1]
    assert re.findall(r"(\d+) more cluster", with_each) == [str(extra)]


def test_the_trapping_advised_settles_an_index():
    def index(copies):
        pools = {"size": [20] * 6 * copies, "result": [1, 0, 0, 0, 0, 0] * copies}
        return poolwise.vector_index(pools, traps={"catch": [50, 10, 40, 20] * copies}, threshold=0.75)

    extra = more(verdict_explanation(index(1))[-1], "trap night")
    assert index(1 + math.ceil(extra / 4))["verdict"][0] == "below"


def test_doubt_about_the_test_needs_validation_and_not_pools():
    survey = {"size": 5, "threshold": "7%", "positives": 100, "pools": 400}
    assert "validate the test" in advice(**survey, sensitivity="9/10")
    assert "validate the test" in advice(**survey | {"positives": 1000, "pools": 4000}, sensitivity="9/10")
    assert "more pools of the same size" in advice(**survey, sensitivity="900/1000")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"positives": 3, "threshold": "1.9%"}, "too near the threshold"),
        ({"positives": 24, "threshold": "60%"}, "test smaller pools"),
        ({"positives": 3, "threshold": "1%", "bound": "upper"}, "ask for both limits"),
        ({"positives": 3, "threshold": "1%", "prior": "beta:1,100"}, "cannot be told"),
    ],
)
def test_no_number_is_given_where_none_would_hold(options, words):
    assert words in advice(pools=24, size=7, **options)


def test_advice_is_for_the_latest_period():
    data = {"site": list("abab"), "week": [9, 9, 10, 10], "positive": [0, 0, 0, 15]}
    result = poolwise.estimate(data, by=["site", "week"], positives="positive", pools=20, size=10, threshold="1%")
    assert re.search(
        r"in week 10, 1 is inconclusive.* more pools of the same size for a\.$", verdict_explanation(result)[-1]
    )
