"""Mixed, smooth and Bayesian regression, against glmmTMB's fits, brute force and known truths."""

import numpy as np
import polars as pl
import pytest
from helpers import CHICAGO, REFERENCE, cli, real_file, reference, refused

import poolwise

POOLS = pl.read_csv(REFERENCE / "mixed_input.csv")
OUR_NAMES = {"intercept": "(Intercept)", "sd_site_x": "sd(x | site)", "cor_site": "cor((Intercept), x | site)"}


def fit(terms, data=POOLS, **options):
    return poolwise.regress(data, formula=f"result ~ {terms}", link="cloglog", **options)


def drawn(eta, seed=0, size=25, **columns):
    result = np.random.default_rng(seed).random(len(eta)) > np.exp(-size * np.exp(eta))
    return pl.DataFrame(columns | {"size": np.full(len(eta), size), "result": result})


@pytest.fixture(scope="module")
def crossed():
    return fit("x + z + (1 | site) + (1 | week)")


@pytest.mark.parametrize("model", ["crossed", "nested", "slope", "full"])
def test_it_matches_the_reference(model):
    rows = reference("mixed", model=model)
    found = fit("x + z + " + rows[0]["random"])
    ours = {row["term"].replace("region:site", "site"): row for row in found}
    assert len(ours) == len(rows)
    assert found.loglik == pytest.approx(float(rows[0]["loglik"]), abs=1e-3)
    for row in rows:
        name = OUR_NAMES.get(row["term"]) or (f"sd({row['term'][3:]})" if "sd_" in row["term"] else row["term"])
        assert ours[name]["estimate"] == pytest.approx(float(row["estimate"]), abs=1e-3)
        assert not row["se"] or ours[name]["se"] == pytest.approx(float(row["se"]), abs=1e-3)


def test_the_effects_match_the_reference(crossed):
    ours = {(row["factor"], row["cluster"]): row["estimate"] for row in crossed.effects()}
    theirs = {(row["factor"], row["level"]): float(row["mode"]) for row in reference("mixed_modes")}
    assert ours == pytest.approx(theirs, abs=1e-3)


def test_each_kind_of_prediction(crossed):
    row, (b0, bx, bz, *sds) = POOLS.head(1), crossed["estimate"]
    effects = {(each["factor"], each["cluster"]): each["estimate"] for each in crossed.effects()}
    eta = b0 + bx * row["x"][0] + bz * row["z"][0]
    z = np.linspace(-8, 8, 2001)
    expected = {
        "new": -np.expm1(-np.exp(eta)),
        "known": -np.expm1(-np.exp(eta + effects["site", row["site"][0]] + effects["week", str(row["week"][0])])),
        "population": np.average(-np.expm1(-np.exp(eta + np.hypot(*sds) * z)), weights=np.exp(-z * z / 2)),
    }
    found = {whom: crossed.predict(row, predict_for=whom) for whom in expected}
    assert {whom: each["estimate"][0] for whom, each in found.items()} == pytest.approx(expected, rel=1e-5)
    widths = [np.log(found[whom]["upper"] / found[whom]["lower"])[0] for whom in ("population", "known", "new")]
    assert widths == sorted(widths)
    assert crossed.fitted()["prevalence"][0] == pytest.approx(expected["known"])
    assert np.sqrt(np.diag(crossed.covariance)) == pytest.approx(crossed["se"])
    with refused("never saw"):
        crossed.predict(row.with_columns(site=pl.lit("elsewhere")), predict_for="known")


def test_residuals_are_pearsons_in_the_order_of_the_file():
    found = fit("x + (1 | site)").fitted()
    chance = 1 - (1 - found["prevalence"]) ** POOLS["size"].to_numpy()
    assert found["residual"] == pytest.approx((POOLS["result"].to_numpy() - chance) / np.sqrt(chance * (1 - chance)))


def test_cluster_is_a_random_intercept():
    assert fit("x", cluster="site").to_dict() == fit("x + (1 | site)").to_dict()
    assert fit("x", cluster=["region", "site"]).to_dict() == fit("x + (1 | region/site)").to_dict()


def test_a_pools_members_give_the_pools_fit():
    pools = POOLS.head(500).with_columns(size=pl.lit(2))
    members = pl.concat([pools, pools])
    whole, parts = (
        fit("x + (1 | site) + (1 | week)", pools),
        fit("x + (1 | site) + (1 | week)", members, pool_id="pool"),
    )
    assert parts["estimate"] == pytest.approx(whole["estimate"], abs=2e-3)


def test_a_variance_of_0_is_reported_as_that():
    twins = pl.concat([POOLS.head(800).with_columns(copy=pl.lit(name)) for name in "abc"])
    found = fit("x + (1 | site) + (1 | copy)", twins)
    assert (found["estimate"][-1], found["lower"][-1]) == (0, 0)
    assert "'sd(copy)' at the end of its range" in found.notices[-1]


def test_a_test_between_random_terms_compares_like_with_like(crossed):
    test = crossed.lr_test(fit("x + z + (1 | site)"))
    twins = pl.concat([POOLS.head(800).with_columns(copy=pl.lit(name)) for name in "ab"])
    assert (test["lr_df"][0], test["lr_p_value"][0] < 1e-6) == (1, True)
    assert fit("x + (1|site) + (1|copy)", twins, against="~ x + (1|site)")["lr_statistic"][0] < 1e-3


@pytest.mark.parametrize("term", ["s(x)", "s(x, k=6)", "s(x, cyclic=1)", "s(x, y)"])
@pytest.mark.parametrize("prior", [None, "weak"])
def test_a_smooth_finds_a_curve(term, prior):
    x, y = np.random.default_rng(1).random((2, 8000))
    curve = fit(term, drawn(-4.5 + np.sin(2 * np.pi * x), x=x, y=y), prior=prior).curve("x")
    truth = -np.expm1(-np.exp(-4.5 + np.sin(2 * np.pi * curve["x"])))
    assert ((curve["lower"] < truth) & (truth < curve["upper"])).mean() > 0.85
    assert np.median(np.abs(np.log(curve["estimate"] / truth))) < 0.15


def grid_quantiles(values, mass):
    return np.interp([0.5, 0.025, 0.975], (mass.cumsum() - mass / 2) / mass.sum(), values)


def test_under_separation_the_posterior_is_that_of_brute_force():
    counts = {"g": ["a", "b"], "result": [12, 0], "n": [60, 25]}
    a, b = np.meshgrid(np.linspace(-7, -3, 500), np.linspace(-14, 4, 900), indexing="ij")
    log = 12 * np.log(-np.expm1(-20 * np.exp(a))) - 48 * 20 * np.exp(a) - 25 * 20 * np.exp(a + b)
    mass = np.exp(log - (b / 2.5) ** 2 / 2 - ((a + b / 2) / 10) ** 2 / 2)
    with refused("--prior weak"):
        fit("g", counts, pools="n", size=20)
    found = fit("g", counts, pools="n", size=20, prior="weak")
    for term, expected in enumerate([grid_quantiles(a[:, 0], mass.sum(1)), grid_quantiles(b[0], mass.sum(0))]):
        ours = [found[name][term] for name in ("estimate", "lower", "upper")]
        assert ours == pytest.approx(expected, abs=0.1 * found["se"][term])


def test_with_few_sites_the_posterior_is_that_of_brute_force():
    positives = np.array([0, 1, 2, 2, 4, 7, 1, 3])
    a, sd, z = np.linspace(-10, -1, 240), np.linspace(0.005, 5, 240), np.linspace(-6, 6, 121)
    exposure = 20 * np.exp(a[:, None, None] + sd[:, None] * z)
    mass = np.exp(-((a[:, None] / 10) ** 2) / 2 - (sd / 1.5) ** 2 / 2)
    for y in positives:
        mass *= ((-np.expm1(-exposure)) ** y * np.exp(-(15 - y) * exposure - z * z / 2)).sum(axis=2)
    found = fit("1 + (1 | site)", {"site": np.arange(8), "result": positives}, pools=15, size=20, prior="weak")
    for term, expected in enumerate([grid_quantiles(a, mass.sum(1)), grid_quantiles(sd, mass.sum(0))]):
        ours = [found[name][term] for name in ("estimate", "lower", "upper")]
        assert ours == pytest.approx(expected, abs=0.2 * found["se"][term])


@pytest.mark.parametrize("positives", [0, 40])
def test_a_prediction_has_the_skew_of_its_posterior(positives):
    a = np.linspace(-60, 60, 40001)
    exposure = 20 * np.exp(a.clip(max=10))
    mass = np.exp(positives * np.log(-np.expm1(-exposure)) - (40 - positives) * exposure - (a / 10) ** 2 / 2)
    found = fit("1", {"result": [positives]}, pools=40, size=20, prior="weak").predict({"x": [0]})
    limit, place = ("upper", 2) if not positives else ("lower", 1)
    assert np.log(-np.log1p(-found[limit][0])) == pytest.approx(grid_quantiles(a, mass)[place], abs=0.25)


def test_the_weak_prior_ignores_a_covariates_units():
    pools = POOLS.head(600)
    plain, scaled = (
        fit("x + (1 + x | region)", each, prior="weak") for each in (pools, pools.with_columns(pl.col("x") * 1000))
    )
    assert scaled["upper"] * [1, 1000, 1, 1000, 1] == pytest.approx(plain["upper"], rel=1e-3)


def test_chicago_with_its_rare_levels():
    options = CHICAGO | {"formula": "RESULT ~ SPECIES + TRAP_TYPE"}
    with refused("Separation.*--prior weak"):
        poolwise.regress(real_file("chicago-portal/wnv.csv"), **options)
    found = poolwise.regress(real_file("chicago-portal/wnv.csv"), **options, prior="weak")
    assert "SPECIES[CULEX PIPIENS]" in found["term"]
    assert np.isfinite([found["lower"], found["upper"]]).all()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("x + (1 | site) + (1 | site)", "twice"),
        ("x + (0 | site)", "a term"),
        ("x:s(week)", "added with"),
        ("x - (1 | site)", "added with"),
        ("s(z)", "distinct values"),
        ("s(x, week, cyclic=52)", "k=SIZE"),
        ("s(x, k=1000)", "up to 100"),
        ("s(region)", "number"),
        ("x + (region | week)", "the limit"),
    ],
)
def test_what_it_refuses(terms, message):
    with refused(message):
        fit(terms)


def test_a_config_files_prior_is_for_the_command_that_has_it(tmp_path):
    POOLS.write_csv(tmp_path / "pools.csv")
    for prior, is_bayesian in (("smooth", False), ("weak", True)):
        (config := tmp_path / "c.toml").write_text(f'file = "pools.csv"\nprior = "{prior}"\nprior_absent = 0.1')
        assert ("prior" in poolwise.regress(config=config, formula="result ~ x").columns) == is_bayesian
    assert poolwise.estimate(config=config)["prior"][0] == "default"


@pytest.mark.parametrize("flag", ["--show=effects", "--show=fitted", "--show=covariance", "--curve=x"])
def test_each_table_from_the_command_line(flag, tmp_path):
    cli("regress", REFERENCE / "mixed_input.csv", "--formula", "result ~ x + (1|site)", flag, "-o", tmp_path / "t.html")
    assert "<td" in (tmp_path / "t.html").read_text(encoding="utf-8")


def test_aics_are_advised_only_between_like_approximations():
    survey, villages = poolwise.example(table="survey"), "result ~ rain + (1 | village)"
    with refused("Compare their AIC"):
        poolwise.regress(survey, formula=villages, against="result ~ region + (1 | village)")
    sites = "result ~ region + (1 | village) + (1 | village:site)"
    with refused("Nor can their AICs be compared"):
        poolwise.regress(survey, formula=villages, against=sites)
    for each in (villages, sites):
        assert poolwise.regress(survey, formula=f"{sites} + rain", against=each)["lr_df"][0] > 0
