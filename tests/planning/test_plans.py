import numpy as np
import pytest
from helpers import close, first, only, refused
from scipy import special, stats

import poolwise
from poolwise import plan


def surveys(row, prevalence, runs=4000, seed=1, **options):
    """The plan carried out many times, and each survey estimated."""
    assay = {name: options[name] for name in ("sensitivity", "specificity") if name in options}
    pools = poolwise.simulate(
        prevalence=prevalence, pools=row["pools"], size=row["size"], runs=runs, seed=seed, **assay
    )
    return poolwise.estimate(pools, by="run", **options)


@pytest.mark.parametrize(
    ("truth", "threshold", "size"), [(0.003, 0.01, 20), (0.02, 0.01, 50), (0.001, 0.004, 1), (0.0098, 0.01, 20)]
)
def test_the_first_and_the_stable_count_on_the_saw(truth, threshold, size):
    row = only(plan.power(prevalence=truth, threshold=threshold, size=size, interval="exact"))
    pools, (true, null) = np.arange(1, 2 * row["stable_pools"]), 1 - (1 - np.array([truth, threshold])) ** size
    if truth < threshold:
        power = stats.binom.cdf(stats.binom.ppf(0.025, pools, null) - 1, pools, true)
    else:
        power = stats.binom.sf(stats.binom.isf(0.025, pools, null), pools, true)
    assert (row["pools"], row["stable_pools"]) == (pools[power >= 0.8][0], pools[power < 0.8][-1] + 1)


@pytest.mark.parametrize(
    ("truth", "threshold", "size", "goal"),
    [(0.0547, 0.01095, 3, 0.5), (0.3, 0.12, 2, 0.9), (0.08, 0.25, 5, 0.95), (0.4, 0.2, 1, 0.7)],
)
def test_the_saw_of_the_default_interval_where_samples_stop_being_coarse(truth, threshold, size, goal):
    row = only(plan.power(prevalence=truth, threshold=threshold, size=size, power=goal))
    pools, positives = (each[1:] for each in np.tril_indices(2 * row["stable_pools"]))
    surveys = {"survey": np.arange(len(pools)), "m": pools, "y": positives}
    verdict = poolwise.estimate(surveys, by="survey", pools="m", positives="y", size=size, threshold=threshold)[
        "verdict"
    ]
    chance = stats.binom.pmf(positives, pools, 1 - (1 - truth) ** size)
    reached = np.bincount(pools, chance * (verdict == ("below" if truth < threshold else "above"))) >= goal
    assert (row["pools"], row["stable_pools"]) == (np.argmax(reached), np.flatnonzero(~reached)[-1] + 1)


def test_a_power_plan_delivers_its_verdicts():
    assay = {"sensitivity": 0.9, "specificity": 0.995}
    row = first(plan.power(prevalence=0.003, threshold=0.01, max_size=12, **assay))
    assert (surveys(row, 0.003, threshold=0.01, **assay)["verdict"] == "below").mean() == pytest.approx(
        row["power"], abs=0.02
    )


def test_a_two_group_plan_delivers_its_differences():
    row = only(plan.power(prevalence=0.01, versus=0.04, size=10))
    pools = poolwise.simulate(prevalence=[0.01, 0.04], pools=row["pools"], size=10, runs=1500, seed=1)
    apart = poolwise.compare(pools, between="prevalence", by="run")["upper"] < 0
    assert apart.mean() == pytest.approx(row["power"], abs=0.03)
    assert (
        row["power"] >= 0.8 > only(plan.power(prevalence=0.01, versus=0.04, size=10, pools=row["pools"] - 1))["power"]
    )


def test_a_precision_plan_is_the_cheapest_and_delivers_its_width():
    options = plan.precision(prevalence=0.02, width=0.03, max_size=25, cost_individual=0.2)
    row, table = first(options), poolwise.risk(prevalence=0.02, pools=range(5, 70), size=range(1, 26))
    cost = table["pools"] * (1 + 0.2 * table["size"])
    assert row["cost"] == pytest.approx(cost[table["width"] <= 0.03].min())
    assert (np.diff(options["cost"]) >= -1e-9).all()
    assert row["prob_all_positive"] == close((1 - 0.98 ** row["size"]) ** row["pools"], 1e-9)
    found = surveys(row, 0.02)
    assert (found["upper"] - found["lower"]).mean() == close(row["width"], 0.02)


def test_precision_over_a_range_for_a_budget_and_for_many_pools():
    row = first(plan.precision(prevalence="0.005..0.03", budget=200, cost_individual=0.1))
    assert 200 - (1 + 0.1 * row["size"]) < row["cost"] <= 200
    assert row["mse"] == close(
        poolwise.risk(prevalence=[0.005, 0.03], pools=row["pools"], size=row["size"])["mse"].max(), 1e-9
    )
    many = first(plan.precision(prevalence=0.01, width=0.0003, size=20))
    fewer, enough = poolwise.risk(prevalence=0.01, pools=[many["pools"] - 1, many["pools"]], size=20)["width"]
    assert fewer > 0.0003 >= enough
    assert many["pools"] > 90_000


def test_a_size_that_saturates_is_not_offered_as_precise():
    assert (plan.precision(prevalence=0.01, pools=10, max_size=2000)["prob_all_positive"] <= 0.05).all()


def test_detection_matches_simulation():
    row = only(plan.detect(prevalence=0.01, size=10, sensitivity=0.9))
    assert (surveys(row, 0.01, sensitivity=0.9)["positives"] > 0).mean() == pytest.approx(row["confidence"], abs=0.012)


def test_detection_in_a_finite_population():
    row = only(plan.detect(prevalence=0.01, size=10, population=500))
    miss = stats.hypergeom.pmf(0, 500, 5, 10 * np.array([row["pools"], row["pools"] - 1]))
    assert 1 - row["confidence"] == close(miss[0], 1e-9)
    assert miss[0] <= 0.05 < miss[1]
    random = np.random.default_rng(1)
    infected = (
        (random.permuted(np.tile(np.arange(200) < 6, (40_000, 1)), axis=1)[:, :120]).reshape(-1, 12, 10).any(axis=2)
    )
    found = (infected & (random.random(infected.shape) < 0.6)).any(axis=1).mean()
    assert only(plan.detect(prevalence=0.03, size=10, population=200, pools=12, sensitivity=0.6))[
        "confidence"
    ] == pytest.approx(found, abs=0.005)


@pytest.mark.parametrize(
    ("good", "bad", "size", "se", "sp"),
    [(0.0005, 0.005, 100, 1, 1), (0.01, 0.02, 20, 0.9, 0.98), (0, 0.01, 30, 0.95, 1), (0.01, 0.013, 50, 1, 1)],
)
def test_an_acceptance_plan_is_the_smallest_that_meets_both_risks(good, bad, size, se, sp):
    row = only(
        plan.accept(
            good=good, bad=bad, size=size, producer_risk=0.1, consumer_risk=0.05, sensitivity=se, specificity=sp
        )
    )
    pools, (low, high) = np.arange(1, 2000), se - (se - (1 - sp)) * (1 - np.array([good, bad])) ** size
    accept = stats.binom.ppf(0.9, pools, low)
    works = stats.binom.cdf(accept, pools, high) <= 0.05
    assert (row["pools"], row["accept"]) == (pools[works][0], accept[works][0])
    accepted = surveys(row, bad, runs=2000, sensitivity=se, specificity=sp)["positives"] <= row["accept"]
    assert accepted.mean() == pytest.approx(row["consumer_risk"], abs=0.015)


def test_screening_matches_a_simulated_laboratory():
    row, random = first(plan.screen(prevalence=0.03, sensitivity=0.9, specificity=0.95)), np.random.default_rng(1)
    sick = random.random((300_000, row["size"])) < 0.03
    pooled = random.random(len(sick)) < np.where(sick.any(axis=1), 0.9, 0.05)
    called = pooled[:, None] & (random.random(sick.shape) < np.where(sick, 0.9, 0.05))
    names = ("tests_per_individual", "sensitivity", "specificity", "positive_predictive_value")
    expected = [1 / row["size"] + pooled.mean(), called[sick].mean(), 1 - called[~sick].mean(), sick[called].mean()]
    assert [row[name] for name in names] == close(expected, 0.01)
    assert "does not pay" in plan.screen(prevalence=0.35, sensitivity=0.9).summary


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (plan.precision, {"prevalence": 0.01, "width": 1e-7}, "least width is about"),
        (plan.precision, {"prevalence": 0.01, "budget": 0.5}, "at a cost of"),
        (plan.power, {"prevalence": 0.009999, "threshold": 0.01}, "which have power"),
        (plan.detect, {"prevalence": 0.01, "population": 100, "sensitivity": 0.8}, "only 80.00% confidence"),
        (plan.accept, {"good": 0.01, "bad": 0.010001}, "further apart"),
        (plan.precision, {"prevalence": 0.01, "icc": 0.1, "pools_per_cluster": 1, "size": 10}, "two or more"),
    ],
)
def test_a_goal_out_of_reach_says_what_is_not(function, options, message):
    with refused(message):
        function(**options)


def test_a_rare_prevalence_gets_the_right_logit_normal():
    from scipy import optimize

    z = np.linspace(-12, 12, 24_001)
    weight = stats.norm.pdf(z) * 0.001

    def law(p, icc):
        def gaps(x):
            u = special.expit(x[0] + x[1] * z)
            return np.log([weight @ u / p, weight @ (u - p) ** 2 / (icc * p * (1 - p))])

        centre, sd = optimize.fsolve(gaps, [-17, 3.4], xtol=1e-12)
        return special.expit(centre + sd * z)

    def outcomes(p, icc):
        return stats.binom.pmf(np.arange(4)[:, None], 3, -np.expm1(50 * np.log1p(-law(p, icc) * (1 - 1e-16)))) @ weight

    slopes = (
        np.array(
            [outcomes(1.001e-5, 0.01) - outcomes(0.999e-5, 0.01), outcomes(1e-5, 0.01001) - outcomes(1e-5, 0.00999)]
        )
        / 2e-8
    )
    variance = np.linalg.inv(slopes / outcomes(1e-5, 0.01) @ slopes.T)[0, 0]
    found = plan.precision(prevalence=1e-5, icc=0.01, size=50, pools_per_cluster=3, clusters=1, like="poolpower")
    assert only(found)["mse"] == close(variance, 1e-4)
