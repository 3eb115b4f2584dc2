"""Strata that are solved together get the answers that each would get alone."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

import poolwise

ASSAYS = [
    {},
    {"sensitivity": 0.8, "specificity": 0.97},
    {"dilution": "10=0.88,50=0.8", "specificity": 0.99},
]


def made_up(strata, sizes, most_pools, seed):
    random = np.random.default_rng(seed)
    stratum = np.repeat(np.arange(strata), random.integers(1, most_pools, strata))
    size, prevalence = random.choice(sizes, len(stratum)), np.exp(random.uniform(-6, -0.5, strata))[stratum]
    return {"g": stratum, "size": size, "result": random.random(len(size)) < 0.95 - 0.93 * (1 - prevalence) ** size}


@pytest.mark.parametrize("assay", ASSAYS)
@pytest.mark.parametrize("method", [{}, {"prior": "jeffreys"}, {"estimator": "firth"}, {"interval": "mid-p"}])
def test_a_batch_agrees_with_its_strata_one_by_one(method, assay):
    data = made_up(400, [2, 10, 25, 50], 16, seed=1)
    together = poolwise.estimate(data, by="g", **method, **assay)
    for stratum in range(0, 400, 40):
        alone = poolwise.estimate({name: each[data["g"] == stratum] for name, each in data.items()}, **method, **assay)
        for column in ("estimate", "lower", "upper"):
            assert together[column][stratum] == pytest.approx(alone[column][0], rel=1e-8, abs=1e-14)


@pytest.mark.parametrize(("se", "sp"), [(1, 1), (0.7, 0.95)])
def test_exact_tails_are_those_of_listing_every_outcome(se, sp):
    """With the imperfect test, some of these outcomes have two peaks, so that their score would rank them wrongly."""
    sizes, pools, threshold = np.array([1, 7, 50]), np.array([3, 2, 5]), 0.04
    outcomes = np.array(list(itertools.product(*map(range, pools + 1))))

    def probability(positives, p):
        return stats.binom.pmf(positives, pools, se - (se + sp - 1) * (1 - p) ** sizes).prod(axis=-1)

    def score(p, positives):
        slope = (se + sp - 1) * (1 - p) ** sizes
        return (sizes * slope * (positives / (se - slope) - (pools - positives) / (1 - se + slope))).sum()

    def mle(positives):
        grid = np.concatenate([[0], np.geomspace(1e-5, 0.999, 400), [1]])
        best = probability(positives, grid[:, None]).argmax()
        if best in (0, len(grid) - 1):
            return grid[best]
        return optimize.brentq(score, grid[best - 1], grid[best + 1], args=(positives,), xtol=1e-15)

    mles = np.array([mle(each) for each in outcomes])
    data = {
        "g": np.repeat(np.arange(len(outcomes)), 3),
        "size": np.tile(sizes, len(outcomes)),
        "pools": np.tile(pools, len(outcomes)),
        "positives": outcomes.ravel(),
    }
    options = {"pools": "pools", "positives": "positives", "sensitivity": se, "specificity": sp}
    found = poolwise.estimate(data, by="g", interval="exact", threshold=threshold, **options)
    inside = np.flatnonzero((mles > 0) & (mles < 1))
    expected = [probability(outcomes[mles <= mles[each] * (1 + 1e-10)], threshold).sum() for each in inside]
    assert found["p_value"][inside] == pytest.approx(expected, rel=1e-9)
