import numpy as np
import pytest
from helpers import close, counts_of, reference, sample
from oracles import BrutePosterior, guarded_limits, loglik, mle
from scipy import integrate, stats

import poolwise

PRIORS = [
    "default",
    "jeffreys",
    "beta:0.5,0.5",
    "beta:0.1,3",
    "beta:2,50",
    "beta:1.2,1.1",
    "beta:30,1e4",
    "pool-beta:0.4,0.7,10",
]
ASSAYS = [(1, 1), (1, 1), (0.9, 1), (1, 0.97), (0.8, 0.95), (0.999, 0.9999)]


def test_every_reference_row():
    for row in reference("posterior"):
        options = counts_of(row) | {name: row[name] for name in ("prior", "sensitivity", "specificity")}
        one, level = poolwise.posterior(**options), float(row["level"])
        found = dict(
            zip(
                ("equal_tailed_lower", "equal_tailed_upper", "hpd_lower", "hpd_upper"),
                one.interval(level) + one.hpd(level),
                strict=True,
            )
        )
        found |= {"mode": one.mode(), "mean": one.mean(), "median": one.median(), "sd": one.std()}
        for name, value in found.items():
            assert not row[name] or value == close(float(row[name]), 1e-7), (name, row)
        guarded = sample(**options, level=level, estimator="mean", interval="guarded")
        counts, assay = counts_of(row), {name: float(row[name]) for name in ("sensitivity", "specificity")}
        lower, upper = guarded_limits(
            float(row["hpd_lower"]), max(float(row["hpd_upper"]), float(row["likelihood_upper"])), level, counts, assay
        )
        assert (guarded["estimate"], guarded["lower"], guarded["upper"]) == close(
            (float(row["mean"]), lower, upper), 1e-7
        )


def random_case(seed):
    random = np.random.default_rng(seed)
    size = np.unique(np.round(10 ** random.uniform(0, random.choice([1, 2, 6]), random.integers(1, 5))))
    pools = np.round(10 ** random.uniform(0, random.choice([0.5, 2, 7]), len(size)))
    se, sp = ASSAYS[random.integers(len(ASSAYS))]
    # Some sizes get a prevalence of their own, which makes discordant data and second modes.
    p = np.minimum(10 ** random.uniform(-3, 1.5, len(size) if seed % 3 == 0 else 1) / random.choice(size), 0.99)
    positives = random.binomial(pools.astype(int), np.clip(se - (se + sp - 1) * (1 - p) ** size, 0, 1))
    counts = {"positives": positives.tolist(), "pools": pools.tolist(), "size": size.tolist()}
    return counts | {"prior": PRIORS[seed % len(PRIORS)], "sensitivity": se, "specificity": sp}


def check_against_brute_force(case, level):
    brute = BrutePosterior(**case)
    tails = sample(**case, level=level, estimator="median", interval="equal-tailed")
    quantiles = [brute.quantile(q) for q in (0.5, (1 - level) / 2, (1 + level) / 2)]
    assert [tails["estimate"], tails["lower"], tails["upper"]] == close(quantiles, 1e-7)
    shortest, mean = sample(**case, level=level, estimator="mean", interval="hpd"), brute.expect(lambda p: p)
    assert shortest["estimate"] == close(mean, 1e-7)
    lower, upper = brute.hpd(level)
    assert shortest["upper"] == close(upper, 1e-7)
    assert shortest["lower"] == pytest.approx(lower, rel=1e-7, abs=1e-20 * upper)
    assert poolwise.posterior(**case).std() == close(np.sqrt(brute.expect(lambda p: (p - mean) ** 2)), 1e-7)


@pytest.mark.parametrize("seed", [*range(48), 1042, 1155, 1175, 1245, 1412])
def test_unseen_inputs_match_brute_force(seed):
    check_against_brute_force(random_case(seed), (0.95, 0.8, 0.999)[seed // 8 % 3])


@pytest.mark.parametrize(
    "case",
    [
        {"positives": [3_000_000], "pools": [10**7], "size": [20]},
        {"positives": [1], "pools": [1000], "size": [10**6]},
        {"positives": [990], "pools": [1000], "size": [1]},
        {"positives": [5], "pools": [5], "size": [10**6], "prior": "beta:0.5,0.5"},
        {
            "positives": [9, 3],
            "pools": [20, 12],
            "size": [1, 200],
            "prior": "beta:1,1",
            "sensitivity": 0.7,
            "specificity": 0.9,
        },
    ],
    ids=["millions of positives", "one in a billion", "nearly everyone", "spike at 1", "two modes"],
)
def test_extremes_match_brute_force(case):
    check_against_brute_force(case, 0.95)


@pytest.mark.parametrize("seed", range(30))
def test_likelihood_limits_solve_their_equation(seed):
    case = random_case(100 + seed)
    del case["prior"]
    row = sample(**case, estimator="mle", interval="likelihood")

    def height(p):
        return loglik(np.clip(p, 1e-30, 1 - 1e-16), **case)

    assert height(row["estimate"]) >= height(mle(**case)) - 1e-7
    for limit in (row["lower"], row["upper"]):
        drop = 2 * (height(row["estimate"]) - height(limit))
        assert drop == pytest.approx(3.8414588, abs=1e-5) if 0 < limit < 1 - 1e-9 else drop < 3.85


def test_individual_testing_is_scipys_beta():
    ours, theirs = poolwise.posterior(positives=4, pools=30, size=1, prior=poolwise.Beta(2, 5)), stats.beta(6, 31)
    p, q = np.array([[0.001, 0.1], [0.4, 0.8]]), [1e-12, 0.3, 1 - 1e-6]
    for name, at in (("pdf", p), ("logpdf", p), ("cdf", p), ("sf", p), ("ppf", q)):
        np.testing.assert_allclose(getattr(ours, name)(at), getattr(theirs, name)(at), rtol=1e-7)
    assert [ours.pdf(x) for x in (-1, 0, 1, 2)] == [0, 0, 0, 0]
    assert [ours.cdf(-1), ours.cdf(0), ours.cdf(1), ours.ppf(0), ours.ppf(1)] == [0, 0, 1, 0, 1]
    assert ours.var() == close(theirs.var(), 1e-9)
    assert np.exp(ours.log_evidence()) == close(stats.betabinom.pmf(4, 30, 2, 5), 1e-9)
    assert stats.kstest(ours.rvs(5000, random_state=1), theirs.cdf).pvalue > 0.01
    assert ours.rvs(random_state=2) == ours.rvs(random_state=2)


def test_density_at_the_edges_has_its_limit():
    assert poolwise.posterior(positives=0, pools=5, size=4, prior="beta:1,3").pdf(0) == close(23, 1e-9)
    assert poolwise.posterior(positives=0, pools=5, size=4, prior="jeffreys").pdf(0) == np.inf


def test_jeffreys_evidence_is_beta_binomial_for_one_size():
    evidence = poolwise.posterior(positives=3, pools=24, size=7, prior="jeffreys").log_evidence()
    assert evidence == close(stats.betabinom.logpmf(3, 24, 0.5, 0.5), 1e-9)


def test_mass_at_zero():
    absent = 1 / (1 + (1 / 0.3 - 1) * 50 / (50 + 200))
    row = sample(0, 20, 10, prior="beta:1,50", prior_absent=0.3, threshold=0.001)
    assert row["prob_absent"] == close(absent, 1e-9)
    assert row["estimate"] == close((1 - absent) / 251, 1e-9)
    assert (row["lower"], row["upper"]) == close((0, stats.beta.ppf((0.95 - absent) / (1 - absent), 1, 250)), 1e-8)
    assert row["prob_below"] == close(absent + (1 - absent) * stats.beta.cdf(0.001, 1, 250), 1e-9)
    assert sample(1, 20, 10, prior_absent=0.3)["prob_absent"] == 0


def test_a_false_positive_leaves_absence_possible():
    assay = {"sensitivity": 0.9, "specificity": 0.95}
    elsewhere = integrate.quad(
        lambda p: np.exp(loglik(p, [1], [20], [10], **assay)) * stats.beta.pdf(p, 1, 50), 0, 1, epsabs=0
    )[0]
    at_zero = 0.05 * 0.95**19
    row = sample(1, 20, 10, prior="beta:1,50", prior_absent=0.5, **assay)
    assert row["prob_absent"] == close(at_zero / (at_zero + elsewhere), 1e-7)


def test_one_sided_bounds_are_guarded():
    counts = {"positives": [30, 2], "pools": [30, 6], "size": [200, 1]}
    upper = sample(**counts, bound="upper")["upper"]
    assert 2 * (loglik(mle(**counts), **counts) - loglik(upper, **counts)) >= stats.norm.ppf(0.95) ** 2
    assert stats.binom.pmf(2, 6, upper) == close(0.05, 1e-7)
    assert sample([3, 0], [3, 1], [200, 1], bound="upper")["upper"] == close(0.95, 1e-9)
    assert sample(0, 10, 50, bound="lower")["lower"] == 0
    assert sample(0, 10, 50, bound="upper")["upper"] == close(1 - 0.05 ** (1 / 500), 1e-8)
    assert 1 - (1 - sample(1, 1, 50, bound="lower")["lower"]) ** 50 == close(0.05, 1e-7)


def test_the_default_mode_is_firths_estimate_for_one_size():
    for assay in ({}, {"sensitivity": 1 - 1e-12}):
        assert sample(3, 24, 7, **assay)["estimate"] == close(1 - (1 - 3 / (24 + 6 / 14)) ** (1 / 7), 1e-9)


def test_the_limit_of_a_trillion_pools():
    row = sample(3 * 10**11, 10**12, 10)
    p, error = 1 - 0.7**0.1, np.sqrt(0.21e-12) / (10 * 0.7**0.9)
    assert (row["estimate"], row["lower"], row["upper"]) == close((p, p - 1.959964 * error, p + 1.959964 * error), 1e-8)
    assert sample(10**12 - 1, 10**12, 10, prior="beta:1,10")["upper"] < 1
    assert sample(0, 10**12, 10**6)["upper"] == close(-np.log(0.05) * 1e-18, 1e-7)
