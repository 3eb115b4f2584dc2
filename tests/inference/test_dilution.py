"""Dilution against its defining sum, through every command that takes it."""

import numpy as np
import pytest
from helpers import close, first, only, refused, sample
from scipy import integrate, optimize, stats

import poolwise

SE, SP = 0.98, 0.995
TABLE = "10=0.93,50=0.8"
CURVES = TABLE, "ct:30,3,37"
COUNTS = {"positives": [1, 6, 14], "pools": [30, 40, 25], "size": [1, 12, 50]}


def assay(curve=TABLE):
    return {"sensitivity": SE, "specificity": SP, "dilution": curve}


def sensitivity(dilution, curve):
    if curve == TABLE:
        return np.interp(np.log(dilution), np.log([1, 10, 50]), [SE, 0.93, 0.8])
    mean, sd, limit = map(float, curve[3:].split(","))
    return SE * stats.norm.cdf((limit - np.log2(dilution) - mean) / sd)


def chance(p, k, curve=TABLE, sp=SP):
    j = np.arange(1, k + 1)
    return (1 - sp) * (1 - p) ** k + stats.binom.pmf(j, k, p) @ sensitivity(k / j, curve)


def loglik(p, curve=TABLE):
    return sum(stats.binom.logpmf(y, m, chance(p, k, curve)) for y, m, k in zip(*COUNTS.values(), strict=True))


def slope(function, p, step=1e-4):
    near, far = (function(p * (1 + n * step)) - function(p * (1 - n * step)) for n in (1, 2))
    return (8 * near - far) / (12 * p * step)


def information(p, curve):
    chances = [(m, lambda q, k=k: chance(q, k, curve)) for m, k in zip(COUNTS["pools"], COUNTS["size"], strict=True)]
    return sum(m * slope(pi, p) ** 2 / (pi(p) * (1 - pi(p))) for m, pi in chances)


@pytest.mark.parametrize("curve", CURVES)
def test_the_maximum_and_its_limits_solve_their_equations(curve):
    mle = optimize.brentq(lambda p: slope(lambda q: loglik(q, curve), p), 0.005, 0.1, xtol=1e-14)
    row = sample(**COUNTS, **assay(curve), estimator="mle", interval="likelihood")
    assert row["estimate"] == close(mle, 1e-7)
    for limit in ("lower", "upper"):
        assert 2 * (loglik(mle, curve) - loglik(row[limit], curve)) == close(stats.chi2.ppf(0.95, 1), 1e-7)
    upper = sample(**COUNTS, **assay(curve), estimator="mle", interval="score")["upper"]
    standardised = slope(lambda p: loglik(p, curve), upper) / np.sqrt(information(upper, curve))
    assert standardised == close(stats.norm.ppf(0.025), 1e-7)


@pytest.mark.parametrize(("curve", "prior"), [(TABLE, "beta:1,20"), ("ct:30,3,37", "jeffreys")])
def test_the_posterior_is_the_integral_of_the_defining_sum(curve, prior):
    def density(p):
        weight = np.sqrt(information(p, curve)) if prior == "jeffreys" else stats.beta.pdf(p, 1, 20)
        return np.exp(loglik(p, curve)) * weight

    def integral(function, top=0.3):
        return integrate.fixed_quad(np.vectorize(function), 1e-4, top, n=100)[0]

    found, total = poolwise.posterior(**COUNTS, **assay(curve), prior=prior), integral(density)
    assert found.mean() == close(integral(lambda p: p * density(p)) / total, 1e-7)
    assert found.cdf(0.02) == close(integral(density, 0.02) / total, 1e-7)
    assert abs(slope(lambda p: np.log(density(p)), found.mode(), 1e-2) * found.mode()) < 1e-5


@pytest.mark.parametrize("size", [1, 7, 50, 3000])
def test_one_size_inverts_the_chance(size):
    curve = "ct:30,3,37" if size < 100 else "ct:20,3,37"
    row = sample(9, 40, size, **assay(curve), estimator="mle", interval="exact")
    assert chance(row["estimate"], size, curve) == close(9 / 40, 1e-7)
    assert chance(row["upper"], size, curve) == close(stats.beta.ppf(0.975, 10, 31), 1e-7)


@pytest.mark.parametrize("estimator", ["mode", "mean", "mle", "firth", "gart"])
@pytest.mark.parametrize("positives", [[0, 0, 0], [1, 6, 14], [30, 40, 25]])
def test_a_curve_that_loses_nothing_changes_nothing(estimator, positives):
    counts = COUNTS | {"positives": positives, "sensitivity": 0.9, "specificity": 0.99, "estimator": estimator}
    flat, plain = sample(**counts, dilution={50: 0.9}), sample(**counts)
    assert [flat[name] for name in ("estimate", "lower", "upper")] == close(
        [plain[name] for name in ("estimate", "lower", "upper")], 1e-6
    )


def test_firths_estimate_removes_most_of_the_bias():
    options = {"prevalence": 0.03, "pools": 60, "size": 20, "estimator": "mle,firth"}
    mle, firth = poolwise.risk(**options, **assay("ct:33,2,37"), interval="score")["bias"]
    assert abs(firth) < abs(mle) / 10


def test_a_regression_on_groups_gives_each_groups_maximum():
    data = {"zone": list("aaabbb"), "size": [1, 12, 50] * 2, "pools": [30, 40, 25] * 2, "y": [1, 6, 14, 3, 12, 20]}
    fit = poolwise.regress(data, formula="y ~ zone", pools="pools", **assay())
    counts = {"positives": "y", "pools": "pools", **assay()}
    by_zone = poolwise.estimate(data, by="zone", estimator="mle", interval="likelihood", **counts)["estimate"]
    assert fit.predict({"zone": ["a", "b"]})["estimate"] == close(by_zone, 1e-6)
    curvature = slope(lambda p: slope(loglik, p, 1e-3), by_zone[0], 1e-3)
    assert fit["se"][0] == close(1 / np.sqrt(-curvature) / (by_zone[0] * (1 - by_zone[0])), 1e-5)
    compared = only(poolwise.compare(data, between="zone", estimator="mle", interval="likelihood", **counts))
    assert compared["difference"] == close(by_zone[0] - by_zone[1], 1e-7)


def test_check_points_to_dilution_and_is_content_with_the_true_curve():
    test = {"dilution": "ct:33,2,37"}
    pools = poolwise.simulate(prevalence=0.01, pools=3000, size=[2, 10, 50], seed=1, **test)
    plain, diluted = poolwise.check(pools), poolwise.check(pools, **test)
    assert plain["p_value"][0] < 1e-6 < 0.05 < diluted["p_value"][0]
    assert "dilution" in " ".join(plain.notices)
    assert not diluted.notices
    for options in ({}, {"cluster": "site"}, {"by": "site", "prior": "smooth"}, {"by": "site", "prior": "learn"}):
        table = {"size": pools["size"], "result": pools["result"], "site": [f"s{n % 12}" for n in range(9000)]}
        assert np.median(poolwise.estimate(table, **test, **options)["estimate"]) == close(0.01, 0.15)


def test_plans_find_the_size_at_which_dilution_costs_more_than_it_saves():
    curve, sizes = "ct:30,3,37", np.arange(1, 401)
    plan = poolwise.plan.detect(prevalence=0.001, pools=20, max_size=400, **assay("ct:35,1,37"))
    finds = np.array([chance(0.001, k, "ct:35,1,37", sp=1) for k in sizes[:22]])
    assert first(plan)["size"] == sizes[finds.argmax()]
    assert first(plan)["confidence"] == close(1 - (1 - finds.max()) ** 20, 1e-9)
    assert "Larger pools cost more" in plan.notices[0]
    power = first(poolwise.plan.power(prevalence=0.003, threshold=0.01, size=40, **assay(curve)))
    assert power["power"] == close(
        stats.binom.cdf(power["most_positives"], power["pools"], chance(0.003, 40, curve)), 1e-9
    )
    limited = poolwise.plan.precision(prevalence=0.001, pools=50, **assay())
    assert first(limited)["size"] == 50
    assert "goes no further" in limited.notices[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dilution": "10=0.9"}, "pools of 20, but --dilution goes only up to 10"),
        ({"dilution": "10=0.8,50=0.9"}, "rises with dilution"),
        ({"dilution": "10=0.8,10=0.7"}, "twice"),
        ({"dilution": "1=0.9,50=0.8"}, "undiluted sensitivity is --sensitivity"),
        ({"dilution": "50=0,8"}, "dot for decimals"),
        ({"dilution": "50=28/30"}, "known share"),
        ({"dilution": "50=80"}, "0.95 or 95%"),
        ({"dilution": "ct:30,3"}, "ct:MEAN,SD,LIMIT"),
        ({"dilution": "ct:30,0,37"}, "above 0"),
        ({"dilution": "50=0.95", "sensitivity": 0.9}, "above the 0.9 of --sensitivity"),
        ({"dilution": "ct:38,1,37", "specificity": 0.99}, "no likelier to test positive than a clean one"),
        ({"dilution": "50=0.9", "estimator": "mir"}, "imperfect"),
    ],
)
def test_impossible_input_is_refused(options, message):
    with refused(message):
        sample(3, 20, 20, **options)
