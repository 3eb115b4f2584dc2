"""`check` tests batches for clustering, against every way to deal their positives."""

import itertools

import numpy as np
import pytest
from helpers import first

import poolwise
from poolwise.inference.dispersion import dispersion_of
from poolwise.model.assay import Assay

COUNTED = {"positives": "y", "pools": "m", "size": 5}
CLUMPED = {"batch": list(range(60)), "y": [9, 7, 8] + [0] * 57, "m": [13] * 60}


@pytest.mark.parametrize(("pools", "positives"), [([2, 3, 4, 5], [0, 3, 0, 1]), ([1, 6, 2], [1, 1, 2])])
def test_against_enumeration(pools, positives):
    pools, positives = np.array(pools), np.array(positives)
    batch, expected = np.repeat(np.arange(len(pools)), pools), pools * positives.sum() / pools.sum()
    deals = [np.bincount(deal, minlength=len(pools)) for deal in itertools.combinations(batch, positives.sum())]
    squares, observed = ((deals - expected) ** 2).sum(axis=1), ((positives - expected) ** 2).sum()
    found = dispersion_of(0 * pools, 5, pools, positives, Assay())
    assert found.moments == pytest.approx((squares.mean(), squares.var()))
    row, exact = first(poolwise.check({"y": positives, "m": pools}, **COUNTED)), (squares > observed - 1e-9).mean()
    assert row["dispersion"] == pytest.approx(observed / squares.mean())
    assert row["dispersion_p_value"] == pytest.approx(exact, abs=4 * np.sqrt(exact * (1 - exact) / 2000))


def test_one_pool_size_gets_advice_that_works():
    result = poolwise.check(CLUMPED, **COUNTED)
    assert result.summary.startswith("The positive pools are clustered")
    assert "`cluster`" in result.notices[0]
    assert first(result)["exponent"] is None
    plain, clustered = poolwise.estimate(CLUMPED, **COUNTED), poolwise.estimate(CLUMPED, cluster="batch", **COUNTED)
    assert clustered["upper"][0] > 2 * plain["upper"][0]


def test_neither_strata_nor_dilution_pass_for_clustering():
    table = {"y": [20, 21, 19, 2, 3, 2], "m": [40] * 6, "k": [5, 5, 5, 50, 50, 50]}
    assert first(poolwise.check(table, **COUNTED))["dispersion_p_value"] < 0.01
    assert first(poolwise.check(table, by="k", **COUNTED))["dispersion_p_value"] > 0.5
    assert first(poolwise.check(table, **COUNTED | {"size": "k"}))["dispersion_p_value"] > 0.5


def test_a_long_table_is_judged_by_its_moments():
    generator = np.random.default_rng(1)
    for chance, is_clustered in ((0.1, False), (generator.beta(2, 18, 6000), True)):
        result = poolwise.check({"y": generator.binomial(8, chance, 6000), "m": [8] * 6000}, **COUNTED)
        assert "chi-square" in result.method
        assert bool(result.notices) == is_clustered


def test_estimate_speaks_of_plain_clustering_only():
    assert "clustered" in poolwise.estimate(CLUMPED, **COUNTED).notices[0]
    assert not poolwise.estimate(CLUMPED, by="batch", **COUNTED).notices
    assert not poolwise.estimate(CLUMPED | {"y": [2] + [0] * 59}, **COUNTED).notices
