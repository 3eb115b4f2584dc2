import math

import mpmath
import numpy as np
import pytest
from helpers import close, only, read_rows, reference, refused, sample
from scipy import stats

import poolwise

ESTIMATORS = {"1": "mean", "2": "relative", "1_approx": "mean-approx", "2_approx": "relative-approx"}


def test_all_eight_estimators_and_the_marginal():
    rows = reference("thesis_estimators")
    assert len(rows) == 78
    for row in rows:
        counts = {name: row[name] for name in ("positives", "pools", "size")}
        for family, prior in (("b", "beta"), ("ib", "pool-beta")):
            result = poolwise.estimate(
                **counts, prior=f"{prior}:{row['alpha']},{row['beta']}", estimator=list(ESTIMATORS.values())
            )
            assert result["estimate"].tolist() == close(
                [min(float(row[family + name]), 1) for name in ESTIMATORS], 1e-9
            ), row
        marginal = np.exp(poolwise.posterior(**counts, prior=f"beta:{row['alpha']},{row['beta']}").log_evidence())
        assert marginal == close(float(row["marginal"]), 1e-9)


def test_thousands_of_positive_pools_match_the_sums_in_many_digits():
    y, m, k, alpha, beta = 1500, 4000, 10, 2, 50
    with mpmath.workdps(2200):

        def total(term):
            return mpmath.fsum(
                (-1) ** j * math.comb(y, j) * term(mpmath.mpf(k * (m + j - y) + beta)) for j in range(y + 1)
            )

        b1 = total(lambda c: 2 / (c * (c + 1) * (c + 2))) / total(lambda c: 1 / (c * (c + 1)))
        b2 = total(lambda c: 1 / (c * (c + 1))) / total(lambda c: 1 / c)
        approximate = alpha * total(lambda c: c**-3) / total(lambda c: c**-2)
    found = poolwise.estimate(
        positives=y, pools=m, size=k, prior=f"beta:{alpha},{beta}", estimator="mean,relative,mean-approx"
    )
    assert found["estimate"].tolist() == close([float(b1), float(b2), float(approximate)], 1e-9)


@pytest.mark.parametrize(
    ("estimator", "expected"), [("mean", 3 / 193), ("relative", 2 / 192), ("relative-approx", 2 / 192)]
)
def test_with_no_positive_pool_pooling_changes_nothing(estimator, expected):
    """Section 2.3."""
    for pools, size in ((15, 10), (150, 1)):
        assert sample(0, pools, size, prior="beta:3,40", estimator=estimator)["estimate"] == close(expected, 1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "beta:0,5"}, "alpha must be above 0"),
        ({"positives": [9, 1]}, "more positives"),
        ({"prior": "jeffreys", "estimator": "mean-approx"}, "beta or pool-beta"),
        ({"prior": "pool-beta:1,5,10", "estimator": "relative-approx"}, "all of the prior's size"),
        ({"prior": "pool-beta:1,5"}, "say which size"),
    ],
)
def test_impossible_requests(options, message):
    with refused(message):
        poolwise.estimate(**{"positives": [1, 1], "pools": [5, 5], "size": [10, 20]} | options)


def b1_mse(p, m, k, beta):
    c = k * (m - np.arange(m + 1)) + beta
    return stats.binom.pmf(np.arange(m + 1), m, 1 - (1 - p) ** k) @ (1 - np.cumprod(c / (c + 1)) - p) ** 2


def test_the_best_beta_for_a_known_prevalence():
    plan = poolwise.plan.prior(prevalence=0.01, pools=25, size=10)
    row, betas = only(plan), np.arange(150, 200, 0.01)
    assert row["beta"] == pytest.approx(betas[np.argmin([b1_mse(0.01, 25, 10, beta) for beta in betas])], abs=0.02)
    assert row["mse"] == close(b1_mse(0.01, 25, 10, row["beta"]), 1e-9)
    assert "assumes" in plan.summary
    assert f"prior is {row['prior']}" in plan.summary


@pytest.mark.parametrize("family", ["beta", "pool-beta"])
@pytest.mark.parametrize("estimator", ESTIMATORS.values())
def test_each_estimator_has_its_own_best_beta(family, estimator):
    design = {"prevalence": 0.02, "pools": 20, "size": 10, "estimator": estimator}
    best = only(poolwise.plan.prior(**design, alpha=2, prior=family))
    mse = [
        only(poolwise.risk(**design, prior=f"{family}:2,{best['beta'] * factor}"))["mse"] for factor in (1, 0.98, 1.02)
    ]
    assert mse[0] == close(best["mse"], 1e-8)
    assert mse[0] < min(mse[1:])


def test_the_prior_for_a_range_is_best_in_the_worst_case():
    def ratios(prior, prevalence):
        design = {"prevalence": prevalence, "pools": 25, "size": 10}
        return poolwise.risk(**design, prior=prior)["mse"] / poolwise.risk(**design)["mse"]

    row, grid = only(poolwise.plan.prior(prevalence="0.002..0.02", pools=25, size=10)), np.geomspace(0.002, 0.02, 21)
    assert ratios(row["prior"], grid).max() == close(row["mse_ratio"], 1e-3)
    for alpha, beta in ((1.2, 1), (0.8, 1), (1, 1.1), (1, 0.9), (1.3, 1.3), (0.7, 0.7)):
        assert ratios(f"beta:{row['alpha'] * alpha},{row['beta'] * beta}", grid).max() > row["mse_ratio"]
    assert ratios(row["prior"], [row["loses_below"], row["loses_above"]]).tolist() == close([1, 1], 1e-5)


def test_the_prior_for_a_belief():
    row = only(poolwise.plan.prior(guess="0.5%", at_most="2%"))
    assert (row["alpha"] - 1) / (row["alpha"] + row["beta"] - 2) == close(0.005, 1e-4)
    assert stats.beta.cdf(0.02, row["alpha"], row["beta"]) == close(0.95, 1e-5)


def test_reproduce_writes_the_study(tmp_path):
    agreement = poolwise.reproduce(output=tmp_path)
    assert (agreement["cells"][7:].sum(), agreement["within_4_errors"][7:].sum()) == (675, 673)
    assert (len(list(tmp_path.glob("table_*.csv"))), len(list(tmp_path.glob("figure_*.png")))) == (19, 5)
    assert (tmp_path / "index.html").read_text().count("<img") == 7
    rows = read_rows(tmp_path / "table_02.csv")
    assert len(rows) == 75
    for row in rows:
        k, m, p, beta = (float(row[name]) for name in ("k", "m", "p", "beta"))
        assert abs(beta - float(row["printed_beta"])) <= 8
        assert float(row["mse_b1"]) == close(b1_mse(p, int(m), k, beta), 1e-9)
        assert b1_mse(p, int(m), k, beta) <= min(b1_mse(p, int(m), k, beta + step) for step in (-1, 1))
    ratios = {row["p"]: float(row["beta_for_0.01"]) for row in read_rows(tmp_path / "wrong_beta.csv")}
    assert ratios["0.01"] == pytest.approx(0.39, abs=0.01)
    assert ratios["0.05"] == pytest.approx(1.84, abs=0.05)


def test_the_thesis_procedure_agrees_with_the_printed_tables():
    agreement = poolwise.reproduce(simulate=10000, seed=3)
    assert agreement["within_4_errors"][7:].sum() >= 665
    assert agreement.to_dict() == poolwise.reproduce(simulate=10000, seed=3).to_dict()
