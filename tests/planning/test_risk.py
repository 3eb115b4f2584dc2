import itertools

import numpy as np
import pytest
from helpers import close, only, refused, sample
from scipy import stats

import poolwise


def test_each_combination_is_a_sum_over_outcomes():
    result = poolwise.risk(prevalence=[0.01, 0.2], pools="8,15", size="5,20", estimator="mle,mode", interval="exact")
    assert [(r["prevalence"], r["pools"], r["size"], r["estimator"]) for r in result] == list(
        itertools.product([0.01, 0.2], [8, 15], [5, 20], ["mle", "mode"])
    )
    for row in result:
        p, m, k = row["prevalence"], row["pools"], row["size"]
        y = np.arange(m + 1)
        chance = stats.binom.pmf(y, m, 1 - (1 - p) ** k)
        estimate = 1 - (1 - y / (m + (row["estimator"] == "mode") * (k - 1) / (2 * k))) ** (1 / k)
        lower, upper = 1 - (1 - np.array([stats.binomtest(x, m).proportion_ci() for x in y]).T) ** (1 / k)
        expected = [
            chance @ values
            for values in (estimate - p, (estimate - p) ** 2, (lower <= p) & (p <= upper), upper - lower)
        ]
        assert [row[name] for name in ("bias", "mse", "coverage", "width")] == close(expected, 1e-6)


def test_mixed_sizes_with_an_imperfect_test():
    assay, mse, coverage = {"sensitivity": 0.9, "specificity": 0.98}, 0, 0
    for y in itertools.product(range(4), range(5)):
        chance = stats.binom.pmf(y, [3, 4], 0.9 - 0.88 * 0.97 ** np.array([50, 5])).prod()
        row = sample(y, [3, 4], [50, 5], **assay)
        mse, coverage = (
            mse + chance * (row["estimate"] - 0.03) ** 2,
            coverage + chance * (row["lower"] <= 0.03 <= row["upper"]),
        )
    row = only(poolwise.risk(prevalence=0.03, design="3x50+4x5", **assay))
    assert (row["mse"], row["coverage"]) == close((mse, coverage), 1e-8)


@pytest.mark.parametrize("design", [{"pools": 25, "size": 10}, {"design": "5x50+10x10"}])
def test_simulation_agrees_within_its_standard_errors(design):
    exact, simulated = (
        only(poolwise.risk(prevalence=0.01, **design, **more)) for more in ({}, {"simulate": 20_000, "seed": 5})
    )
    assert simulated == only(poolwise.risk(prevalence=0.01, **design, simulate=20_000, seed=5))
    for name in ("bias", "mse", "coverage", "width"):
        assert 0 < abs(simulated[name] - exact[name]) < 4 * simulated[f"{name}_se"]
    assert simulated["coverage_se"] == close(np.sqrt(exact["coverage"] * (1 - exact["coverage"]) / 20_000), 0.1)


def test_a_design_too_large_to_list_can_be_simulated():
    design = "+".join(f"40x{size}" for size in range(5, 60, 5))
    with refused("--simulate"):
        poolwise.risk(prevalence=0.02, design=design)
    assert only(poolwise.risk(prevalence=0.02, design=design, simulate=2000))["coverage"] == pytest.approx(
        0.95, abs=0.02
    )


def test_many_pools_reach_the_large_sample_variance():
    row = only(poolwise.risk(prevalence=0.01, pools=10**7, size=20))
    assert row["mse"] == close((1 - 0.99**20) / (1e7 * 400 * 0.99**18), 1e-5)
    assert row["coverage"] == pytest.approx(0.95, abs=2e-4)


def test_simulated_pools_are_seeded_and_can_be_estimated():
    options = {"prevalence": [0.01, 0.05], "pools": 20_000, "size": 10, "sensitivity": 0.9}
    pools = poolwise.simulate(**options, seed=1)
    assert (
        pools.to_dict()
        == poolwise.simulate(**options, seed=1).to_dict()
        != poolwise.simulate(**options, seed=2).to_dict()
    )
    for row in poolwise.estimate(pools, by="prevalence", sensitivity=0.9, level=0.999):
        assert row["lower"] < row["prevalence"] < row["upper"]


def test_with_no_infection_a_perfect_test_never_errs():
    for design in ("4x4", "3x50+4x5"):
        row = only(poolwise.risk(prevalence=0, design=design, estimator="mle"))
        assert (row["bias"], row["mse"], row["coverage"]) == (0, 0, 1)


@pytest.mark.parametrize(("prevalence", "size"), [(0.02, 10), (0.06, 25)])
def test_a_plan_with_an_uncertain_accuracy_has_the_figures_of_the_full_sum(prevalence, size):
    """The plan lists only some of the outcomes, unless they near saturation as the second design's do."""
    design = {"prevalence": prevalence, "pools": 500, "size": size, "sensitivity": "45/50"}
    plan, full = poolwise.plan.precision(**design), poolwise.risk(**design)
    for measure in ("width", "mse"):
        assert plan[measure][0] == pytest.approx(full[measure][0], rel=2e-4)


def test_a_mixed_design_gives_each_prevalence_what_it_gives_alone():
    prevalences = [0.002, 0.03, 0.2]
    together = poolwise.risk(prevalence=prevalences, design="6x50+4x10+2x1")
    for row, prevalence in enumerate(prevalences):
        alone = poolwise.risk(prevalence=prevalence, design="6x50+4x10+2x1")
        for measure in ("bias", "mse", "coverage", "width"):
            assert together[measure][row] == pytest.approx(alone[measure][0], rel=1e-6)
