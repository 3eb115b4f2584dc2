"""A summary opens with its answer, in words that suit every interface."""

import re

import pytest
from recipes import recipe_results

import poolwise

COUNTED = {"positives": "positive", "pools": 30, "size": 10}


def test_one_sample_opens_with_its_estimate_and_verdict():
    summary = poolwise.estimate(positives=0, pools=60, size=100, threshold="0.05%").summary
    # 1 - 0.05^(1 / 6000) = 0.0499%
    assert summary.startswith(
        "The estimated prevalence is 0% (95% interval 0% to 0.0499%), which is below the threshold of 0.05%. 0 of 60"
    )


def test_all_positive_pools_give_only_a_lower_limit():
    summary = poolwise.estimate(positives=10, pools=10, size=5).summary
    assert summary.startswith("Every pool was positive, so the data give only a lower limit")
    assert "test smaller pools" in summary
    assert "smaller" not in poolwise.estimate(positives=10, pools=10, size=1).summary
    strata = poolwise.estimate({"site": ["a", "b"], "positive": [30, 2]}, by="site", **COUNTED)
    assert "Every pool there was positive" in strata.summary


@pytest.mark.parametrize("totals", [False, True])
def test_strata_open_with_the_latest_periods_highest(totals):
    data = {"site": list("abab"), "year": [2024, 2024, 2025, 2025], "week": [40, 40, 9, 9], "positive": [25, 0, 0, 12]}
    options = {"by": ["site", "year", "week"], "threshold": "2%", "estimator": "mle", "totals": totals}
    summary = poolwise.estimate(data, **options, **COUNTED).summary
    # 1 - (18 / 30)^(1 / 10) = 4.98%
    assert summary.startswith("In year 2025, week 9 the highest estimated prevalence, in b, is 4.98% (95% interval")
    assert "week 9: 1 above, 1 below, 0 inconclusive. In all periods: 2 above, 2 below, 0 inconclusive." in summary


@pytest.mark.parametrize(
    ("positives", "compared", "regressed"),
    [
        ([2, 20], "The prevalence is clearly lower in a than in b", "is clearly higher with site[b]."),
        ([20, 2], "The prevalence is clearly higher in a than in b", "is clearly lower with site[b]."),
        ([5, 6], "The data show no clear difference between a and b", "No term clearly matters"),
    ],
)
def test_groups_open_with_whether_they_differ(positives, compared, regressed):
    data = {"site": ["a", "b"], "positive": positives}
    assert poolwise.compare(data, between="site", **COUNTED).summary.startswith(compared)
    assert regressed in poolwise.regress(data, formula="positive ~ site", pools=30, size=10).summary[:80]


def test_risk_opens_with_its_error_and_coverage():
    # For single individuals the MLE's error is sqrt(0.5 * 0.5 / 100).
    summary = poolwise.risk(prevalence=0.5, pools=100, size=1, estimator="mle").summary
    assert summary.startswith("At a prevalence of 50%, the estimate is typically off by 5%, and the 95% interval")


def test_no_words_spell_a_flag_or_a_command():
    for command, result in recipe_results().items():
        notes = result["note"].tolist() if "note" in result.columns else []
        words = " ".join(filter(None, [result.summary, result.method, *result.notices, *notes]))
        assert not re.search(r"(?<!\w)--[a-z]|poolwise [a-z]", words), command


def test_a_regressions_other_tables_name_their_extremes():
    options = {"data": poolwise.example(table="survey"), "formula": "result ~ rain + (1 | village)"}
    effects, fitted, covariance = (poolwise.regress(**options, show=it) for it in ("effects", "fitted", "covariance"))
    lowest, *_, highest = sorted(effects, key=lambda row: row["estimate"])
    assert f"({lowest['cluster']}) to {highest['estimate']:.2f} ({highest['cluster']})" in effects.summary
    assert f"in row {max(fitted, key=lambda row: abs(row['residual']))['row']}," in fitted.summary
    (intercept, both, _), (_, rain, _), _ = covariance["covariance"].reshape(3, 3)
    assert "(Intercept) and rain" in covariance.summary
    assert f"correlation {both / (intercept * rain) ** 0.5:.2f}." in covariance.summary
