"""An uncertain sensitivity and specificity, against reference posteriors and against plain sums over a fine grid."""

import numpy as np
import pytest
from helpers import close, first, only, reference, refused, sample
from scipy import optimize, special, stats

import poolwise

STUDY = {"sensitivity": "45/50", "specificity": "97/100"}


def grid(points=60, se=(46, 6), sp=(98, 4)):
    """Sensitivities, specificities and weights, by Gauss-Legendre's rule over nearly all of each Beta."""
    x, w = special.roots_legendre(points)
    axes = []
    for shape in (se, sp):
        low = stats.beta.ppf(1e-12, *shape)
        values = low + (1 - low) * (x + 1) / 2
        axes.append((values, w * (1 - low) / 2 * stats.beta.pdf(values, *shape)))
    return np.repeat(axes[0][0], points), np.tile(axes[1][0], points), np.outer(axes[0][1], axes[1][1]).ravel()


SE, SP, WEIGHT = grid()


def chance(p, size):
    clean = (1 - np.asarray(p)[..., None]) ** size
    return SE * (1 - clean) + (1 - SP) * clean


def by_node(p, positives, pools, size):
    return stats.binom.pmf(positives, pools, chance(p, size))


@pytest.mark.parametrize("expected", reference("accuracy"), ids=lambda row: row["dataset"])
def test_reference_posteriors(expected):
    rows = reference("accuracy_input", dataset=expected["dataset"])
    counts = {name: [int(row[name]) for row in rows] for name in ("size", "pools", "positives")}
    se, sp, prior = (f"beta:{rows[0][f'{name}_a']},{rows[0][f'{name}_b']}" for name in ("se", "sp", "p"))
    found = poolwise.posterior(**counts, sensitivity=se, specificity=sp, prior=prior)
    assert [found.mean(), *found.ppf([0.5, 0.025, 0.975])] == close(
        [float(expected[name]) for name in ("mean", "median", "q025", "q975")], 1e-3
    )


def test_a_range_is_uniform_and_one_figure_may_be_known():
    p, se = np.linspace(0, 0.2, 4001)[:, None], np.linspace(0.6, 0.95, 701)
    density = np.trapezoid(stats.binom.pmf(29, 200, 0.01 + (se - 0.01) * (1 - (1 - p) ** 5)), axis=1)
    found = poolwise.posterior(
        positives=29, pools=200, size=5, sensitivity="60%..95%", specificity=0.99, prior="beta:1,1"
    )
    assert found.mean() == close(np.trapezoid(p[:, 0] * density) / np.trapezoid(density), 1e-4)


def test_the_maximum_and_its_limits_are_the_integrated_likelihoods():
    def loglik(p):
        return np.log(by_node(p, 35, 200, 10) @ WEIGHT)

    best = optimize.minimize_scalar(lambda p: -loglik(p), bounds=(0.005, 0.05), options={"xatol": 1e-9})
    row = sample(35, 200, 10, **STUDY, estimator="mle")
    assert row["interval"] == "likelihood"
    assert row["estimate"] == close(best.x, 1e-3)
    assert [loglik(row["lower"]), loglik(row["upper"])] == pytest.approx([-best.fun - 1.92073] * 2, abs=2e-3)


def test_where_the_data_cannot_bound_the_prevalence_the_answer_shows_it():
    counts = {"positives": 75, "pools": 100, "size": 10}
    assert poolwise.posterior(**counts, sensitivity=0.9, prior="beta:1,1").ppf(0.975) < 0.25
    assert poolwise.posterior(**counts, sensitivity="45/50", prior="beta:1,1").ppf(0.975) > 0.9
    result = poolwise.estimate(**counts, sensitivity="45/50", threshold=0.5)
    assert (only(result)["upper"], only(result)["verdict"]) == (1, "inconclusive")
    assert "no upper limit" in only(result)["note"]
    assert "no upper limit" in result.summary


def test_each_stratum_and_total_is_what_it_is_alone():
    random = np.random.default_rng(1)
    pools = random.choice([5, 40, 900], 40)
    data = {"zone": range(40), "size": random.choice([1, 10, 50], 40), "pools": pools, "y": random.binomial(pools, 0.1)}
    *rows, total = poolwise.estimate(data, positives="y", pools="pools", by="zone", totals=True, **STUDY)
    alone = [sample(data["y"][n], pools[n], data["size"][n], **STUDY) for n in range(0, 40, 5)]
    for row, expected in zip(
        [*rows[::5], total], [*alone, sample(data["y"], pools, data["size"], **STUDY)], strict=True
    ):
        for name in ("estimate", "lower", "upper"):
            assert row[name] == pytest.approx(expected[name], abs=2e-3 * expected["upper"])


def test_a_comparison_shares_one_assay():
    p = np.linspace(0.00005, 0.09995, 1000)
    likelihood = (by_node(p, 150, 600, 10) * WEIGHT) @ by_node(p, 110, 600, 10).T
    mass, difference, ratio = likelihood / likelihood.sum(), p[:, None] - p, p[:, None] / p
    data = {"zone": ["a", "b"], "y": [150, 110]}
    options = {"between": "zone", "positives": "y", "pools": 600, "size": 10, **STUDY}
    row = only(poolwise.compare(data, **options, prior="beta:1,1"))
    assert row["prob_greater"] == pytest.approx(np.tril(mass, -1).sum() + np.trace(mass) / 2, abs=1e-4)
    assert mass[ratio < row["ratio_upper"]].sum() == pytest.approx(0.975, abs=5e-4)
    assert mass[difference < row["lower"]].sum() == pytest.approx(0.025, abs=1.5e-3)

    row = only(poolwise.compare(data, **options, estimator="mle"))
    likely = likelihood > likelihood.max() * np.exp(-1.92073)
    assert [row["lower"], row["upper"]] == pytest.approx([difference[likely].min(), difference[likely].max()], abs=1e-4)
    assert row["ratio_upper"] == close(ratio[likely].max(), 3e-3)
    assert row["lr_statistic"] == pytest.approx(2 * np.log(likelihood.max() / likelihood.diagonal().max()), abs=5e-3)


def test_a_regression_maximises_the_integrated_likelihood():
    x, y = np.linspace(-1, 1, 6), np.array([6, 9, 14, 17, 30, 41])
    fit = poolwise.regress({"x": x, "y": y}, formula="y ~ x", pools=80, size=10, **STUDY)

    def loglik(beta):
        return np.log(by_node(special.expit(beta[0] + beta[1] * x), y[:, None], 80, 10).prod(axis=0) @ WEIGHT)

    best = optimize.minimize(lambda beta: -loglik(beta), [-4, 1], method="Nelder-Mead", tol=1e-7)
    assert fit["estimate"] == pytest.approx(best.x, abs=1e-3)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-3)
    steps = 1e-3 * np.eye(2)
    hessian = [
        [sum(s * t * loglik(best.x + s * a + t * b) for s in (1, -1) for t in (1, -1)) for a in steps] for b in steps
    ]
    assert fit["se"] == close(np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / -4e-6))), 2e-3)


def test_risk_averages_over_the_accuracy_and_the_default_interval_covers():
    found = poolwise.risk(prevalence=[0.001, 0.01, 0.03, 0.1], pools=[20, 300], size=10, **STUDY)
    assert found["coverage"].min() > 0.93
    uppers = poolwise.estimate({"y": range(21), "n": range(21)}, positives="y", pools=20, size=10, by="n", **STUDY)
    probability = by_node(0.01, np.arange(21)[:, None], 20, 10) @ WEIGHT
    assert found["width"][2] == close(probability @ (uppers["upper"] - uppers["lower"]), 1e-3)
    design = {"prevalence": 0.02, "design": "12x5+10x20", "estimator": "median", **STUDY}
    exact, simulated = only(poolwise.risk(**design)), only(poolwise.risk(**design, simulate=3000))
    assert abs(exact["width"] - simulated["width"]) < 3.5 * simulated["width_se"]


def test_plans_keep_their_promise_on_average_over_the_accuracy():
    plan = first(poolwise.plan.detect(prevalence=0.01, size=10, **STUDY))
    confidence = [1 - (1 - SE * (1 - 0.99**10)) ** pools @ WEIGHT for pools in (plan["pools"] - 1, plan["pools"])]
    assert confidence[0] < 0.95 < confidence[1] == close(plan["confidence"], 1e-7)
    assert plan["prob_false_alarm"] == close(1 - SP ** plan["pools"] @ WEIGHT, 1e-7)

    plan = first(poolwise.plan.power(prevalence=0.003, threshold=0.01, size=30, **STUDY))
    verdicts = [
        sample(plan["most_positives"] + n, plan["pools"], 30, threshold=0.01, **STUDY)["verdict"] for n in (0, 1)
    ]
    assert verdicts == ["below", "inconclusive"]
    assert (
        0.8
        < plan["power"]
        == close(stats.binom.cdf(plan["most_positives"], plan["pools"], chance(0.003, 30)) @ WEIGHT, 1e-5)
    )

    plan = first(poolwise.plan.precision(prevalence=0.01, width=0.01, **STUDY))
    width = only(poolwise.risk(prevalence=0.01, pools=plan["pools"], size=plan["size"], **STUDY))["width"]
    assert 0.0097 < width < 0.01
    with refused("validate the test on more specimens"):
        poolwise.plan.precision(prevalence=0.01, width=0.001, **STUDY)


def test_a_dilution_table_moves_with_an_uncertain_sensitivity():
    scaled = sample(20, 100, 10, sensitivity="0.8..1", dilution="10=0.45", estimator="median", prior="beta:1,30")
    j, p, se = np.arange(1, 11), np.linspace(0, 0.2, 2001), np.linspace(0.8, 1, 201)
    retained = np.interp(np.log(10 / j), np.log([1, 10]), [1, 0.5])
    pi = np.outer(stats.binom.pmf(j, 10, p[:, None]) @ retained, se)
    density = np.trapezoid(stats.binom.pmf(20, 100, pi), axis=1) * (1 - p) ** 29
    assert scaled["estimate"] == close(np.interp(0.5, (density.cumsum() - density / 2) / density.sum(), p), 1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivity": "46/45"}, "out of all the specimens"),
        ({"sensitivity": "0/45"}, "at least 1"),
        ({"sensitivity": "4.5/50"}, "whole number"),
        ({"sensitivity": "beta:3"}, "beta:A,B"),
        ({"sensitivity": "0.95..0.6"}, "rising range"),
        ({"sensitivity": "0.6-0.95"}, "two dots"),
        ({"sensitivity": "60..95"}, "0.95 or 95%"),
        ({"sensitivity": "5/50", "specificity": "20/50"}, "add up to more than 1"),
        ({"estimator": "firth"}, "--estimator firth cannot allow for an uncertain"),
        ({"interval": "exact"}, "--interval exact cannot allow"),
        ({"like": "pooltestr"}, "--like cannot allow"),
        ({"prior": "learn", "by": "zone"}, "--prior learn cannot allow"),
        ({"prior": "smooth", "by": "zone"}, "--prior smooth cannot allow"),
        ({"cluster": "zone"}, "--cluster cannot allow"),
        ({"by": "zone", "totals": True, "weight": "people"}, "--weight cannot allow"),
        ({"pools": 10**6}, "may have 100,000 pools"),
    ],
)
def test_what_is_impossible_or_has_no_method_is_refused(options, message):
    data = {"zone": ["a", "b"], "y": [3, 5], "people": [1, 2]}
    with refused(message):
        poolwise.estimate(data, **{"positives": "y", "pools": 30, "size": 10, "sensitivity": "45/50"} | options)


@pytest.mark.parametrize("specificity", ["90/100", "99/100", "0.9..1"])
def test_a_clean_survey_that_belies_the_validation_keeps_its_bound(specificity):
    assert sample(0, 5000, 10, specificity=specificity)["upper"] == close(-np.log(0.05) / 50_000, 0.01)


def test_too_few_positives_for_the_specificity_are_noted():
    least = int(stats.betabinom.ppf(0.001, 2000, 11, 91))
    assert "check the specificity" in sample(least - 1, 2000, 10, specificity="90/100")["note"]
    assert sample(least, 2000, 10, specificity="90/100")["note"] is None


@pytest.mark.parametrize("accuracy", [{"sensitivity": poolwise.Beta(46, 6)}, STUDY, {"specificity": "0.9..1"}])
@pytest.mark.parametrize("size", [1, 100])
def test_the_maximum_is_at_an_end_where_every_result_is_alike(accuracy, size):
    assert [sample(positives, 50, size, **accuracy, estimator="mle")["estimate"] for positives in (0, 50)] == [0, 1]
    assert sample(0, 50, size, **accuracy)["estimate"] == 0


@pytest.mark.parametrize("estimator", ["mle", "mode", "mean", "median"])
def test_one_group_tells_the_other_about_the_test(estimator):
    """Alone, the first group's positives could all be false alarms. The second shows that they are not."""
    p, sp = np.linspace(0, 0.02, 801), np.linspace(0.9, 0.99999, 1000)
    pi = 1 - sp * (1 - p[:, None]) ** 10
    joint = (stats.binom.pmf(100, 1000, pi) * stats.beta.pdf(sp, 19, 3)) @ stats.binom.pmf(20, 1000, pi).T
    marginal = joint.sum(axis=1) - joint[:, 0] / 2
    expected = {
        "mean": p @ marginal / marginal.sum(),
        "median": np.interp(0.5, (marginal.cumsum() - marginal / 2) / marginal.sum(), p),
    }
    options = {"estimator": estimator} | ({} if estimator == "mle" else {"prior": "beta:1,1"})
    data = {"zone": ["a", "b"], "y": [100, 20]}
    row = only(
        poolwise.compare(data, between="zone", positives="y", pools=1000, size=10, specificity="18/20", **options)
    )
    assert row["first_estimate"] == close(expected.get(estimator, p[joint.max(axis=1).argmax()]), 3e-3)
    assert row["lower"] < row["difference"] < row["upper"]


def test_a_regression_whose_likelihood_levels_off_gets_profile_limits():
    data = {"g": ["a", "b"], "y": [190, 60]}
    fit = poolwise.regress(data, formula="y ~ g", pools=200, size=10, sensitivity="0.6..0.99")
    assert (fit["upper"][0], fit["lower"][1]) == (np.inf, -np.inf)
    assert fit["p_value"][1] < 1e-20
    se, intercept = np.linspace(0.6, 0.99, 2000)[:, None], np.linspace(-2.5, 1, 700)
    first, second = (se * (1 - special.expit(-eta) ** 10) for eta in (intercept, intercept + fit["upper"][1]))
    best = (stats.binom.pmf(190, 200, first) * stats.binom.pmf(60, 200, second)).mean(axis=0).max()
    assert fit.loglik - np.log(best) == pytest.approx(1.92, abs=0.01)
