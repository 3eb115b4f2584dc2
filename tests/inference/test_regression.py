import itertools
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import REFERENCE, close, only, reference, refused
from oracles import normal_mean
from scipy import special, stats

import poolwise

POOLS = pl.read_csv(REFERENCE / "regression_pool_input.csv")
MEMBERS = pl.read_csv(REFERENCE / "regression_individual_input.csv")
SMALL, FORMULA = POOLS.filter(dataset="small"), "result ~ region + x"


def fits(name, *keys):
    return [list(rows) for _, rows in itertools.groupby(reference(name), lambda row: [row[key] for key in keys])]


def column(rows, name):
    return [float(row[name]) for row in rows]


@pytest.mark.parametrize("rows", fits("regression_pool", "dataset", "link", "model"))
def test_pool_covariates_match_the_reference(rows):
    cluster = "site" if rows[0]["model"] == "mixed" else None
    fit = poolwise.regress(
        POOLS.filter(dataset=rows[0]["dataset"]), formula=FORMULA, link=rows[0]["link"], cluster=cluster
    )
    assert [re.sub(r"[][]", "", term) for term in fit["term"]] == [row["term"] for row in rows]
    np.testing.assert_allclose(fit["estimate"], column(rows, "estimate_recomputed"), atol=1e-4)
    np.testing.assert_allclose(fit["se"], column(rows, "se_observed_recomputed"), atol=1e-4)
    assert fit.loglik == pytest.approx(float(rows[0]["loglik_recomputed"]), abs=1e-4)
    assert fit.aic == pytest.approx(2 * len(rows) - 2 * fit.loglik)


@pytest.mark.parametrize("rows", fits("regression_individual", "dataset", "link", "uses_retests"))
def test_individual_covariates_match_the_reference(rows):
    options = {name: rows[0][name] for name in ("link", "sensitivity", "specificity")}
    options |= {
        "formula": "pool_result ~ x1 + x2",
        "pool_id": "pool",
        "retest": "retest" if rows[0]["uses_retests"] == "TRUE" else None,
    }
    data = MEMBERS.filter(dataset=rows[0]["dataset"]).sample(fraction=1, shuffle=True, seed=1)
    if max(column(rows, "se")) > 100:
        # The peer stops on a ridge, with a standard error in the hundreds: that maximum does not exist.
        with refused("Separation: 'x2'"):
            poolwise.regress(data, **options)
        return
    fit = poolwise.regress(data, **options)
    np.testing.assert_allclose([fit["estimate"], fit["se"]], [column(rows, "estimate"), column(rows, "se")], atol=1e-3)
    assert fit.loglik == pytest.approx(float(rows[0]["loglik_recomputed"]), abs=1e-5)


def test_a_random_intercept_with_individuals_and_retests_is_the_integral():
    random = np.random.default_rng(2)
    site, x = np.repeat(np.arange(12), 40), random.normal(size=480)
    sick = random.random(480) < special.expit(-2.5 + 0.7 * x + 1.3 * random.normal(size=12)[site])
    pooled = random.random(120) < np.where(sick.reshape(-1, 4).any(axis=1), 0.9, 0.03)
    retest = np.where(np.repeat(pooled, 4), random.random(480) < np.where(sick, 0.9, 0.03), np.nan)
    data = {"site": site, "pool": np.arange(480) // 4, "x": x, "result": np.repeat(pooled, 4), "retest": retest}
    fit = poolwise.regress(
        data, formula="result ~ x", pool_id="pool", retest="retest", cluster="site", sensitivity=0.9, specificity=0.97
    )

    def loglik(a, b, sd):
        z = np.linspace(-8, 8, 401)[:, None]
        p = special.expit(a + b * x + sd * z)
        if_sick, if_well = (np.select([retest == 1, retest == 0], [chance, 1 - chance], 1) for chance in (0.9, 0.03))
        every, clean = ((if_well * (1 - p) + if_sick * p * k).reshape(401, -1, 4).prod(axis=2) for k in (1, 0))
        pools = np.where(pooled, 0.9, 0.1) * (every - clean) + np.where(pooled, 0.03, 0.97) * clean
        return np.log((pools.reshape(401, 12, -1).prod(axis=2) * stats.norm.pdf(z)).sum(axis=0) * 0.04).sum()

    best, steps = fit["estimate"], 1e-3 * np.eye(3)
    assert fit.loglik == pytest.approx(loglik(*best), abs=1e-5)
    np.testing.assert_allclose([loglik(*best + step) - loglik(*best - step) for step in steps], 0, atol=1e-6)
    bend = [
        [loglik(*best + a + b) - loglik(*best + a - b) - loglik(*best - a + b) + loglik(*best - a - b) for a in steps]
        for b in steps
    ]
    np.testing.assert_allclose(fit["se"], np.sqrt(np.diag(np.linalg.inv(-np.array(bend) / 4e-6))), rtol=1e-3)


def test_predictions_are_means_over_clusters():
    fit = poolwise.regress(POOLS.filter(dataset="medium"), formula=FORMULA, cluster="site")
    a, b, _, slope, sd = fit["estimate"]
    row = only(fit.predict({"region": ["B"], "x": [0.5]}, per=1000))
    assert row["estimate"] == close(1000 * normal_mean(lambda z: special.expit(a + b + 0.5 * slope + sd * z)), 1e-7)
    assert row["lower"] < row["estimate"] < row["upper"]
    plain = poolwise.regress(SMALL, formula=FORMULA)
    baseline = only(plain.predict({"region": ["A"], "x": [0]}))
    assert (baseline["lower"], baseline["upper"]) == close(
        special.expit([plain["lower"][0], plain["upper"][0]]).tolist(), 1e-9
    )
    with refused("'Z' is a level that the fit never saw"):
        plain.predict({"region": ["Z"], "x": [0]})


def test_likelihood_ratio_tests():
    full, small = (poolwise.regress(SMALL, formula=formula) for formula in (FORMULA, "result ~ x"))
    test = only(full.lr_test(small))
    assert test["lr_p_value"] == close(stats.chi2.sf(2 * (full.loglik - small.loglik), 2), 1e-9)
    assert poolwise.regress(SMALL, formula=FORMULA, against="result ~ x")["lr_p_value"][0] == test["lr_p_value"]
    mixed = poolwise.regress(SMALL, formula=FORMULA, cluster="site")
    assert only(mixed.lr_test(full))["lr_p_value"] == close(
        stats.chi2.sf(2 * (mixed.loglik - full.loglik), 1) / 2, 1e-9
    )
    for other, message in (
        (poolwise.regress(SMALL, formula="result ~ region"), "Neither"),
        (poolwise.regress(SMALL[1:], formula=FORMULA), "differ"),
    ):
        with refused(message):
            small.lr_test(other)


def test_no_spread_between_clusters_gives_an_sd_of_zero():
    data = POOLS.filter(dataset="no_cluster")
    mixed, fixed = (poolwise.regress(data, formula=FORMULA, cluster=cluster) for cluster in ("site", None))
    np.testing.assert_allclose(mixed["estimate"], [*fixed["estimate"], 0], atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("result ~ 0 + region", "region[A] region[B] region[C]"),
        ("result ~ region * x", "(Intercept) region[B] region[C] x region[B]:x region[C]:x"),
        ("result ~ region:x", "(Intercept) region[A]:x region[B]:x region[C]:x"),
        ("`result` ~ C(region, 'B') + I(x^2) + log(size) - 1 + 1", "(Intercept) region[A] region[C] I(x^2) log(size)"),
    ],
)
def test_formulas(formula, terms):
    assert poolwise.regress(SMALL, formula=formula)["term"].tolist() == terms.split()


def test_units_and_declared_categories():
    base = poolwise.regress(SMALL, formula=FORMULA)
    frame = pd.DataFrame(SMALL.to_dict(as_series=False))
    frame = frame.assign(
        x=frame["x"] * 1e6 + 3e8, region=frame["region"].map({"A": 1, "B": 2, "C": 3}).astype("category")
    )
    np.testing.assert_allclose(poolwise.regress(frame, formula=FORMULA)["p_value"][1:], base["p_value"][1:], rtol=1e-6)


@pytest.mark.parametrize(
    ("data", "formula", "message"),
    [
        (POOLS.filter(dataset="separated"), FORMULA, "Separation: 'region.C.'.*region = C has too few positive"),
        (SMALL.with_columns(twice=2 * pl.col("x")), FORMULA + " + twice", "'twice' is collinear with 'x'"),
        (
            SMALL.with_columns(x=pl.when(pl.col("x") < 2).then("x")),
            FORMULA,
            r"row \d+, column 'x': a blank is a missing covariate",
        ),
        (
            SMALL.with_columns(x=pl.col("x").cast(str).replace("0.0556", "0.o556")),
            FORMULA,
            "row 1, column 'x': '0.o556' is not a number",
        ),
        (SMALL, "result ~ log(x)", "gives no usable log"),
        (SMALL, "result ~ __import__('os').getcwd()", "known transform"),
        (SMALL, "result ~ x * (1 | g)", "added with"),
        (SMALL, "result ~ rain", "no column 'rain'"),
    ],
)
def test_what_cannot_be_fitted_is_named(data, formula, message):
    with refused(message):
        poolwise.regress(data, formula=formula)
