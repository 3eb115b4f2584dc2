"""`compare` for groups that were sampled in the same clusters."""

import numpy as np
import pytest
from helpers import first, refused
from scipy import special, stats

import poolwise
from poolwise.inference.compare.contrasts import DIFFERENCE, RATIO
from poolwise.inference.compare.convolution import Convolution
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.priors import Beta
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts

OPTIONS = {"between": "visit", "cluster": "site", "positives": "y", "pools": 40, "size": 10}


def survey(sites=30):
    generator = np.random.default_rng(3)
    p = special.expit(np.array([[-4.6], [-4]]) + 1.2 * generator.normal(size=sites))
    positives = generator.binomial(40, 1 - (1 - p) ** 10).ravel()
    return {"visit": np.repeat(["after", "before"], sites), "site": np.tile(np.arange(sites), 2), "y": positives}


@pytest.mark.parametrize("correlation", [-0.6, 0.5, 0.95])
def test_the_copula_against_draws(correlation):
    density = Fit(Counts.of(1, 50, [[4], [9]], Assay()), Beta(1, 1)).posterior.density
    convolution = Convolution(density, np.array([0]), np.array([1]), correlation)
    deviates = np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 100_000)
    one, other = stats.beta([5, 10], [47, 42]).ppf(special.ndtr(deviates)).T
    for contrast, draws in ((DIFFERENCE, one - other), (RATIO, np.log(one / other))):
        for z in (-1.96, 1.96):
            assert (draws < convolution.limit(contrast, z)).mean() == pytest.approx(special.ndtr(z), abs=0.002)


def test_shared_sites_show_a_fall_that_their_spread_would_hide():
    same, different = (
        first(poolwise.compare(survey(), clusters_across=f"visit={meaning}", **OPTIONS))
        for meaning in ("same", "different")
    )
    assert same["difference"] == different["difference"]
    assert different["ratio_lower"] < same["ratio_lower"] < np.exp(-0.6) < same["ratio_upper"] < 1
    assert different["ratio_upper"] > 1
    assert same["lr_p_value"] is None


def test_sites_are_matched_by_name_within_each_stratum():
    data, generator = survey(), np.random.default_rng(0)
    alone = poolwise.compare(data, clusters_across="visit=same", **OPTIONS)
    renamed = data | {"site": np.append(np.arange(30), np.arange(30, 60))}
    order = generator.permutation(120)
    both = {name: np.append(data[name], renamed[name])[order] for name in data}
    both["zone"] = np.repeat(["a", "b"], 60)[order]
    found = poolwise.compare(both, by="zone", clusters_across="visit=same", **OPTIONS)
    assert found["correlation"] == pytest.approx([alone["correlation"][0], 0])
    assert found["upper"] == pytest.approx([alone["upper"][0], poolwise.compare(renamed, **OPTIONS)["upper"][0]])
    with refused("only that one can share clusters"):
        poolwise.compare(both, by="zone", clusters_across="zone=same", **OPTIONS)


@pytest.mark.parametrize("positives", [[0] * 20, [0] * 10 + [5, 1] + [0] * 8, [40] * 20])
def test_results_that_do_not_vary_show_no_correlation(positives):
    row = first(poolwise.compare(survey(10) | {"y": positives}, clusters_across="visit=same", **OPTIONS))
    assert row["correlation"] == 0
    assert row["lower"] <= row["difference"] <= row["upper"]
