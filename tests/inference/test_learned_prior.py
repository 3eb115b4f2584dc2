import numpy as np
import pytest
from helpers import close, refused
from scipy import special, stats

import poolwise


def learned(positives, pools, size, **options):
    data = {"g": np.arange(len(positives)), "y": positives}
    return poolwise.estimate(data, by="g", positives="y", pools=pools, size=size, **{"prior": "learn"} | options)


def test_it_matches_the_hierarchical_model_by_brute_force():
    """With pools of one, each stratum's posterior is a mixture of Betas over the hyperparameters."""
    y, n = np.array([0, 1, 1, 2, 4, 7, 12, 3]), 200
    log_odds, log_alpha = (
        v.ravel() for v in np.meshgrid(np.linspace(-9, 3, 241), np.linspace(np.log(0.02), np.log(100), 201))
    )
    alpha, beta = np.exp(log_alpha), np.exp(log_alpha - log_odds)
    evidence, y = stats.betabinom.pmf(y[:, None], n, alpha, beta), y[:, None]
    joint = special.softmax(np.log(evidence).sum(axis=0) + np.log(alpha / (1 + alpha) ** 2))
    # Each stratum's prior is what the others support, with a tenth on a broad Beta of four times the odds.
    others = joint / evidence / (joint / evidence).sum(axis=1, keepdims=True)
    alpha, beta = np.append(alpha, 1), np.append(beta, np.exp(-joint @ log_odds) / 4)
    weight = np.column_stack([0.9 * others, [0.1] * len(y)]) * stats.betabinom.pmf(y, n, alpha, beta)
    weight /= weight.sum(axis=1, keepdims=True)
    result = learned(y[:, 0], n, 1, interval="equal-tailed")
    np.testing.assert_allclose(result["estimate"], ((y + alpha) / (n + alpha + beta) * weight).sum(axis=1), rtol=0.01)
    below = (stats.beta.cdf(result["upper"][:, None], y + alpha, n - y + beta) * weight).sum(axis=1)
    np.testing.assert_allclose(below, 0.975, atol=0.001)


@pytest.mark.parametrize("strata", [1000, 6000])
def test_it_recovers_the_prior_and_beats_firth(strata):
    random = np.random.default_rng(1)
    truth = random.beta(2, 300, strata)
    positives = random.binomial(20, 1 - (1 - truth) ** 20)
    result, firth = learned(positives, 20, 20), learned(positives, 20, 20, prior=None, estimator="firth")
    alpha, beta = map(float, result["prior"][0].removeprefix("learn (beta:").removesuffix(")").split(","))
    assert (alpha, beta) == close((2, 300), 0.2)
    assert "Learned from" in result.notices[0]
    assert ((result["estimate"] - truth) ** 2).mean() < 0.65 * ((firth["estimate"] - truth) ** 2).mean()
    assert 0.93 < ((result["lower"] <= truth) & (truth <= result["upper"])).mean() < 0.97


def test_intervals_do_not_collapse_when_strata_are_alike():
    result = learned([5] * 200, 30, 20)
    assert (result["upper"] / result["lower"] > 1.3).all()


@pytest.mark.parametrize(("positives", "message"), [([0, 0, 0, 0], "both positive and negative"), ([3], "at least 3")])
def test_too_little_to_learn_from(positives, message):
    with refused(message):
        learned(positives, 10, 10)


def test_totals_are_not_shrunk():
    total = list(learned([1, 4, 9], 20, 10, totals=True))[-1]
    assert (total["g"], total["prior"]) == ("total", "default")
    assert total["estimate"] == close(poolwise.posterior(positives=14, pools=60, size=10).mean(), 1e-9)
