"""Each plan, carried out and analysed through the public functions."""

import itertools

import numpy as np
import pytest
from helpers import close, first, only, refused
from scipy import stats

import poolwise
from poolwise import plan
from poolwise.planning.designs.clustered.surveys import _sample_of_outcomes

SURVEY = {"prevalence": "0.05%", "threshold": "0.25%", "icc": 0.005, "size": 25, "variation": "beta"}
SURVEY |= {"cost_cluster": 100, "cost_pool": 10, "cost_individual": 0.2}


def cluster_surveys(row, prevalence, icc, runs, **options):
    """A stratified sample of surveys: every hundredth of many, in order of their positives."""
    random, shape = np.random.default_rng(1), (100 * runs, row["clusters"])
    p = random.beta(prevalence * (1 / icc - 1), (1 - prevalence) * (1 / icc - 1), shape)
    y = random.binomial(row["pools_per_cluster"], 1 - (1 - p) ** row["size"])
    y = y[np.lexsort(((y > 0).sum(axis=1), y.sum(axis=1)))[50::100]]
    data = dict(zip(("run", "c"), np.indices(y.shape).reshape(2, -1), strict=True)) | {"y": y.ravel()}
    pools = {"positives": "y", "pools": row["pools_per_cluster"], "size": row["size"]}
    return poolwise.estimate(data, by="run", cluster="c", **pools, **options)


def test_a_clustered_plan_delivers_its_power():
    row = first(plan.power(**SURVEY))
    assert row["power"] >= 0.8
    verdicts = cluster_surveys(row, 0.0005, 0.005, 120, threshold=0.0025)["verdict"]
    assert (verdicts == "below").mean() == pytest.approx(row["power"], abs=0.05)


def test_a_clustered_plan_delivers_its_width():
    row = only(plan.precision(prevalence=0.03, icc=0.01, size=10, pools_per_cluster=6, width=0.02, variation="beta"))
    found = cluster_surveys(row, 0.03, 0.01, 40)
    assert 0.02 >= row["width"] == close((found["upper"] - found["lower"]).mean(), 0.1)


def test_a_random_catch_without_clustering_delivers_its_width():
    row, random = (
        only(plan.precision(prevalence=0.02, catch=12, size=10, periods=1, width=0.03)),
        np.random.default_rng(1),
    )
    catch = random.poisson(12, (2000, row["clusters"])).ravel()
    size, pools = np.append(np.full(len(catch), 10), catch % 10), np.append(catch // 10, np.ones(len(catch)))
    data = {"run": np.arange(len(size)) % 2000, "size": size, "n": pools}
    data["y"] = random.binomial(pools.astype(int), 1 - 0.98**size)
    found = poolwise.estimate(data, by="run", positives="y", pools="n")
    assert (found["upper"] - found["lower"]).mean() == close(row["width"], 0.03)


@pytest.mark.parametrize("icc", [0.1, 0.2, 0.4])
def test_a_sample_of_outcomes_keeps_the_rare_hot_clusters(icc):
    pools, positives = (each[3:].astype(float) for each in np.tril_indices(120))
    a, b = 0.01 * (1 / icc - 1), 0.99 * (1 / icc - 1)
    chance = stats.nbinom.pmf(pools, 5, 0.1) * stats.betabinom.pmf(positives, pools, a, b)
    kept, weight = _sample_of_outcomes(chance, pools, positives, 10 * pools)
    assert len(kept) < len(chance) / 10
    for power in (0, 1, 2, 4):
        assert weight @ (positives / pools)[kept] ** power == close(chance @ (positives / pools) ** power, 0.02)


def test_given_clusters_get_the_cheapest_design_that_reaches_the_goal():
    for goal in (None, 0.78):
        row = first(plan.power(**SURVEY, clusters=100, power=goal))
        fewer = only(plan.power(**SURVEY, clusters=100, pools_per_cluster=row["pools_per_cluster"] - 1))
        assert fewer["power"] < (goal or 0.8) <= row["power"]
    with refused("No design of 10 clusters reaches that"):
        plan.power(**SURVEY, clusters=10, power=0.8)
    assert "comes nearest" in plan.power(**SURVEY, clusters=10).summary
    options = {"prevalence": 0.005, "icc": 0.01, "size": 10, "clusters": 30}
    row = first(plan.detect(**options, confidence=0.9))
    assert only(plan.detect(**options, pools_per_cluster=row["pools_per_cluster"] - 1))["confidence"] < 0.9
    assert row["confidence"] >= 0.9
    assert first(plan.precision(**options, width=0.015))["width"] <= 0.015


@pytest.mark.parametrize("clusters", [None, 5, 8])
def test_clustered_detection_is_within_a_hundredth_of_the_cheapest_design(clusters):
    # With a Beta, the chance that n individuals are all clean is B(a, b + n) / B(a, b).
    a, b = 0.002 * 99, 0.998 * 99
    pools, size = np.meshgrid(np.arange(1, 21), np.arange(1, 101))
    needed = np.log(0.05) / stats.betabinom.logpmf(0, pools * size, a, b)
    count = np.where(needed <= clusters, clusters, np.inf) if clusters else np.ceil(needed)
    costs = {"cost_cluster": 100, "cost_individual": 0.2}
    row = first(plan.detect(prevalence=0.002, icc=0.01, variation="beta", clusters=clusters, **costs))
    assert row["cost"] == close((count * (100 + pools + 0.2 * pools * size)).min(), 0.01)


def test_clustered_power_is_sought_on_the_first_tooth():
    design = {"prevalence": 0.002, "threshold": 0.01, "icc": 0.03, "size": 30, "pools_per_cluster": 2}
    assert only(plan.power(**design, clusters=68))["power"] < 0.8 < only(plan.power(**design, clusters=56))["power"]
    assert only(plan.power(**design, cost_cluster=30))["clusters"] <= 56


def test_a_budget_buys_whole_clusters():
    options = {"prevalence": "0.5%", "icc": 0.02, "cost_cluster": 40}
    for like in (None, "poolpower"):
        row = first(plan.precision(**options, budget=100, like=like))
        assert (row["clusters"], row["pools_per_cluster"], row["cost"]) == (2, 10, 100)
    assert row["width"] == close(0.0282, 0.01)
    assert first(plan.precision(**options, budget=50))["cost"] <= 50
    with refused("at least a cost of 42"):
        plan.precision(**options, budget=41)


def outcomes(row, prevalence, sensitivity=1, specificity=1, **_):
    y = np.arange(row["pools"] + 1)
    chance = sensitivity - (sensitivity + specificity - 1) * (1 - prevalence) ** row["size"]
    return y, stats.binom.pmf(y, row["pools"], chance)


def power_by_listing(pools, size, truth, threshold, **method):
    y, chance = outcomes({"pools": pools, "size": size}, truth, **method)
    found = poolwise.estimate({"y": y}, by="y", positives="y", pools=pools, size=size, threshold=threshold, **method)
    return chance @ (found["verdict"] == ("below" if truth < threshold else "above"))


ASSAYS = [{}, {"sensitivity": 0.9}, {"sensitivity": 0.85, "specificity": 0.97}]


@pytest.mark.parametrize("interval", ["guarded", "wald", "skew-score", "likelihood", "exact"])
@pytest.mark.parametrize(
    ("truth", "threshold", "bound"), [(0.125, 0.0625, "lower"), (0.001, 0.01, "both"), (0.04, 0.1, "upper")]
)
def test_power_is_the_sum_over_all_outcomes(truth, threshold, bound, interval):
    for assay in ASSAYS:
        method = {"bound": bound, "interval": interval, **assay}
        row = only(plan.power(prevalence=truth, threshold=threshold, size=20, **method))
        listed = power_by_listing(row["pools"], 20, truth, threshold, **method)
        assert 0.8 <= row["power"] == pytest.approx(listed, abs=1e-4)


def test_the_first_count_is_found_where_blakers_limits_turn_back():
    method = {"interval": "blaker", "sensitivity": 0.85}
    reached = [pools for pools in range(1, 45) if power_by_listing(pools, 25, 0.002, 0.01, **method) >= 0.8]
    assert reached[1] > reached[0] + 1
    assert only(plan.power(prevalence=0.002, threshold=0.01, size=25, **method))["pools"] == reached[0]


def test_a_few_large_pools_are_found_where_they_are_cheapest():
    assert max(power_by_listing(2, size, 0.01, 0.05, bound="upper") for size in range(1, 101)) < 0.8
    row = first(plan.power(prevalence=0.01, threshold=0.05, bound="upper"))
    assert row["pools"] == 3
    assert 0.8 <= row["power"] == close(power_by_listing(3, row["size"], 0.01, 0.05, bound="upper"), 1e-6)


@pytest.mark.parametrize("interval", ["guarded", "wald", "skew-score"])
def test_two_group_power_is_the_sum_over_all_pairs(interval):
    for assay in ASSAYS:
        row = only(plan.power(prevalence=0.13, versus=0.04, size=20, pools=16, interval=interval, **assay))
        y, higher, lower = *outcomes(row, 0.13, **assay), outcomes(row, 0.04, **assay)[1]
        pairs = np.array(list(itertools.product(y, y)))
        data = {"pair": np.arange(pairs.size) // 2, "g": np.arange(pairs.size) % 2, "y": pairs.ravel()}
        found = poolwise.compare(
            data, between="g", by="pair", positives="y", pools=16, size=20, interval=interval, **assay
        )
        assert row["power"] == pytest.approx(np.outer(higher, lower).ravel() @ (found["lower"] > 0), abs=0.005)


def test_no_saturated_design_is_advised_and_a_fixed_one_is_called_so():
    assert only(plan.precision(prevalence="1%", size=100, mse=1e-4))["prob_all_positive"] <= 0.05
    for row in plan.precision(prevalence="2%", mse=2e-4, sensitivity=0.5):
        assert (1 - 0.98 ** row["size"]) ** row["pools"] <= 0.05
    for fixed in ({"size": 100, "pools": 1}, {"size": 100, "budget": 2}):
        assert "saturated" in plan.precision(prevalence="1%", **fixed).summary
    assert "saturated" in plan.precision(prevalence="1%", icc=0.01, size=200, pools_per_cluster=2, clusters=2).summary


@pytest.mark.parametrize("goal", [{"mse": 2e-4}, {"mse": 2e-5}, {"width": 0.08}], ids=str)
@pytest.mark.parametrize("size", [None, 10, 60])
def test_a_worse_test_never_needs_fewer_pools(goal, size):
    for name, values in (("sensitivity", (1, 0.99, 0.9, 0.7, 0.5)), ("specificity", (1, 0.99, 0.9, 0.8))):
        options = {"prevalence": "2%", "size": size, "max_size": 60, **goal}
        assert (np.diff([first(plan.precision(**options, **{name: value}))["pools"] for value in values]) >= 0).all()
