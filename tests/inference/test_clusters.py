import numpy as np
import polars as pl
import pytest
from helpers import REFERENCE, close, only, reference, refused
from oracles import loglik
from scipy import optimize, signal, special, stats

import poolwise
from poolwise.inference.clusters import method
from poolwise.inference.clusters.joint_grid import joint_posterior

INPUT = pl.read_csv(REFERENCE / "cluster_input.csv")
COUNTS = {"positives": "y", "pools": "n"}


@pytest.mark.parametrize(
    "row", reference("cluster"), ids=lambda row: f"{row['dataset']}-{row['seed']}-{row['icc_level']}"
)
def test_agrees_with_pooltestr_within_its_noise(row):
    levels = row["hierarchy"].split()
    data = INPUT.filter(dataset=row["dataset"])
    found = only(poolwise.estimate(data, cluster=levels, threshold=row["upper"], like="pooltestr"))
    if row["dataset"] == "all_negative":
        # One seed only, so its noise is taken as that of a 95% quantile from 1,000 effective draws.
        assert (found["estimate"], found["lower"]) == (0, 0)
        assert found["prob_below"] == pytest.approx(0.95, abs=np.sqrt(0.95 * 0.05 / 1000))
    else:
        # Its seeds differ by 1% in the median and by 4% to 7% in the limits.
        assert found["estimate"] == close(float(row["estimate"]), 0.035)
        assert (found["lower"], found["upper"]) == close((float(row["lower"]), float(row["upper"])), 0.08)
    # At outer levels the peer approximates the inner mean; the next test and brute force cover those.
    if row["icc_level"] == levels[-1]:
        assert found[f"icc_{levels[-1]}_upper"] == close(float(row["icc_upper"]), 0.08)
        if row["dataset"] != "all_negative":
            assert found[f"icc_{levels[-1]}"] == close(float(row["icc"]), 0.08)


@pytest.mark.parametrize("row", reference("cluster", hierarchy="village site", icc_level="village", seed="2"))
def test_pooltestrs_outer_icc_is_its_approximation_applied_to_our_posterior(row, monkeypatch):
    posteriors = []
    monkeypatch.setattr(
        method, "joint_posterior", lambda *args: posteriors.append(joint_posterior(*args)) or posteriors[0]
    )
    poolwise.estimate(INPUT.filter(dataset=row["dataset"]), cluster=["village", "site"], like="pooltestr")
    inner, outer, mu = (axis[..., None] for axis in np.ix_(*posteriors[0].sds[::-1], posteriors[0].mu))
    z = np.linspace(-7, 7, 57)
    weight = special.softmax(-z * z / 2)
    mean = (special.expit(mu + np.hypot(inner, outer) * z) @ weight).clip(1e-100, 1 - 1e-12)
    shrink = special.logit((special.expit(inner + inner * z) @ weight)[..., None]) / inner
    icc = (special.expit(shrink * (mu + outer * z)) - mean[..., None]) ** 2 @ weight / (mean * (1 - mean))
    expected = [float(row[name]) for name in ("icc", "icc_lower", "icc_upper")]
    assert weighted_quantiles(icc, posteriors[0].mass, [0.5, 0.025, 0.975]).tolist() == close(expected, 0.08)


def weighted_quantiles(values, weight, shares):
    order = np.argsort(values.ravel())
    weight = weight.ravel()[order]
    return np.interp(shares, (weight.cumsum() - weight / 2) / weight.sum(), values.ravel()[order])


def rising_quantiles(values, weight, shares):
    """For values that rise along each row, so that each row's CDF can be interpolated."""
    rows = list(zip(np.log(np.maximum(values, 1e-300)), weight.cumsum(axis=1) - weight / 2, strict=True))

    def excess(x, share):
        return sum(np.interp(x, np.maximum.accumulate(logs), cdf) for logs, cdf in rows) - share

    return [np.exp(optimize.brentq(excess, -12, 0, (share,), xtol=1e-7)) for share in shares]


ETA = np.arange(-40, 25, 0.02)


def smoothed(log_values, sd):
    """log E[exp(f(eta + sd Z))] on the even grid, by direct convolution."""
    # For these smooth functions, nodes a quarter of an SD apart and at most 0.1 lose nothing.
    stride = int(np.clip(sd / 4 / 0.02, 1, 5))
    reach = stride * (int(7 * sd / 0.02 / stride) + 1)
    kernel = special.softmax(-((np.arange(-reach, reach + 1, stride) * 0.02 / sd) ** 2) / 2)
    padded, found = np.pad(np.exp(log_values.clip(-600)), reach, mode="edge"), np.empty(len(log_values))
    for start in range(stride):
        found[start::stride] = np.convolve(padded[start::stride], kernel, "valid")
    return np.log(found + 1e-300)


def site_logs(y, n, size, **assay):
    logs = loglik(special.expit(ETA), [y], [n], [size], **assay)
    return logs - logs.max()


@pytest.mark.parametrize("assay", [{}, {"sensitivity": 0.9, "specificity": 0.99}])
def test_one_level_matches_brute_force(assay):
    y = [0, 1, 5, 2, 0, 9, 3, 1, 4, 0, 2, 6]
    sites, sds = [site_logs(count, 15, 10, **assay) for count in y], np.arange(0.05, 3.2, 0.01) ** 2
    given_sd = np.array([[smoothed(site, sd) for site in sites] for sd in sds])
    logs = (
        given_sd.sum(axis=1)
        + stats.t.logpdf(ETA, 3, 0, 4)
        + (stats.t.logpdf(sds, 3, 0, 2.5) + np.log(sds) / 2)[:, None]
    )
    weight = special.softmax(logs)
    mean, square = (np.exp([smoothed(power * special.log_expit(ETA), sd) for sd in sds]) for power in (1, 2))
    data = {"site": list(range(12)), "y": y}
    *own, row = poolwise.estimate(
        data,
        positives="y",
        pools=15,
        size=10,
        cluster="site",
        per_cluster=True,
        threshold=0.03,
        like="pooltestr",
        **assay,
    )
    shares = [0.5, 0.025, 0.975]
    assert [row["estimate"], row["lower"], row["upper"]] == close(rising_quantiles(mean, weight, shares), 1e-3)
    iccs = weighted_quantiles((square - mean**2) / (mean * (1 - mean) + 1e-300), weight, shares)
    assert [row["icc_site"], row["icc_site_lower"], row["icc_site_upper"]] == close(iccs.tolist(), 5e-3)
    assert row["prob_below"] == pytest.approx(weight[mean < 0.03].sum(), abs=1e-3)
    for site in (0, 5):
        mass = sum(
            np.exp(smoothed(logs[i] - logs.max() - given_sd[i, site], sd) + sites[site]) for i, sd in enumerate(sds)
        )
        expected = special.expit(weighted_quantiles(ETA, mass, shares))
        assert [own[site]["estimate"], own[site]["lower"], own[site]["upper"]] == close(expected.tolist(), 5e-3)


def test_no_positives_match_brute_force_far_into_the_tails():
    eta, sds = np.arange(-700, 100, 0.05), np.exp(np.arange(-6, 5, 0.1))

    def blurred(values, sd):
        reach = int(7 * sd / 0.05) + 1
        kernel = stats.norm.pdf(np.arange(-reach, reach + 1) * 0.05 / sd)
        return signal.fftconvolve(np.pad(values, reach, mode="edge"), kernel / kernel.sum(), "valid").clip(0)

    weight = np.array([blurred(special.expit(-eta) ** 100, sd) ** 20 * stats.t.pdf(sd, 3, 0, 2.5) * sd for sd in sds])
    weight *= stats.t.pdf(eta, 3, 0, 4)
    expected = rising_quantiles(
        np.array([blurred(special.expit(eta), sd) for sd in sds]), weight / weight.sum(), [0.95]
    )
    row = only(
        poolwise.estimate(
            {"c": range(20), "y": [0] * 20}, positives="y", pools=5, size=20, cluster="c", like="pooltestr"
        )
    )
    assert row["upper"] == close(expected[0], 1e-3)


def test_two_levels_match_brute_force():
    """In polar coordinates, where the prior on the two SDs is plain."""
    y = np.array([[0, 1], [5, 8], [2, 0], [3, 9], [1, 1], [0, 0], [4, 2], [7, 5]])
    sites = {count: site_logs(count, 15, 10) for count in np.unique(y)}
    logs, means, iccs = [], [], []
    for total in np.arange(0.08, 10, 0.16):
        mean = np.exp(smoothed(special.log_expit(ETA), total))
        for x, w in zip(*np.polynomial.legendre.leggauss(12), strict=True):
            angle = (x + 1) * np.pi / 4
            outer, inner = total * np.cos(angle), total * np.sin(angle)
            within = {count: smoothed(site, inner) for count, site in sites.items()}
            prior = stats.t.logpdf(ETA, 3, 0, 4) + stats.t.logpdf(total, 3, 0, 2.5) + np.log(w * np.sin(2 * angle))
            logs.append(prior + sum(smoothed(within[a] + within[b], outer) for a, b in y))
            square = np.exp(smoothed(2 * smoothed(special.log_expit(ETA), inner), outer))
            means.append(mean)
            iccs.append((square - mean**2) / (mean * (1 - mean) + 1e-300))
    weight = special.softmax(logs)
    data = {"village": np.repeat(np.arange(8), 2), "site": [1, 2] * 8, "y": y.ravel()}
    row = only(poolwise.estimate(data, positives="y", pools=15, size=10, cluster=["village", "site"], like="pooltestr"))
    expected = np.array(rising_quantiles(np.array(means), weight, [0.5, 0.025, 0.975]))
    assert [row["estimate"], row["lower"], row["upper"]] == close(expected.tolist(), 1e-3)
    assert [row["icc_village"], row["icc_village_upper"]] == close(
        weighted_quantiles(np.array(iccs), weight, [0.5, 0.975]).tolist(), 1e-2
    )


def test_three_levels_recover_the_truth():
    random = np.random.default_rng(4)
    region, village, site = (values.ravel() for values in np.indices((30, 4, 3)))
    logit = (
        -4
        + 0.6 * random.normal(size=30)[region]
        + 0.5 * random.normal(size=(30, 4))[region, village]
        + 0.4 * random.normal(size=360)
    )
    data = {"a": region, "b": village, "c": site, "y": random.binomial(20, 1 - special.expit(-logit) ** 10)}
    options = {"positives": "y", "pools": 20, "size": 10, "cluster": ["a", "b", "c"]}
    row = only(poolwise.estimate(data, **options))
    assert row["lower"] < special.expit(logit).mean() < row["upper"]
    assert 0 < row["icc_a"] < row["icc_b"] < row["icc_c"] < 0.1
    assert row == only(poolwise.estimate({name: values[::-1] for name, values in data.items()}, **options))


def test_strata_totals_and_priors():
    small = INPUT.filter(dataset="small")
    both = pl.concat(
        [small.with_columns(g=pl.lit("a")), INPUT.filter(dataset="all_negative").with_columns(g=pl.lit("b"))]
    )
    a, b, total = poolwise.estimate(both, by="g", cluster="village", totals=True, clusters_across="g=different")
    # Sums over a batch of strata round differently from those over one.
    assert a["upper"] == close(only(poolwise.estimate(small, cluster="village"))["upper"], 1e-14)
    assert (b["estimate"], b["lower"], b["note"], total["pools"]) == (0, 0, "no positives", len(both))
    tight = only(poolwise.estimate(small, cluster="village", sd_prior="100,0,0.01", intercept_prior="100,0,100"))
    plain = only(poolwise.estimate(small, prior="beta:1e-6,1e-6", estimator="median", interval="equal-tailed"))
    assert (tight["estimate"], tight["upper"]) == close((plain["estimate"], plain["upper"]), 3e-3)


@pytest.mark.parametrize(
    ("data", "note"),
    [
        ({"c": [1], "y": [3], "n": [20]}, "one cluster"),
        ({"c": list(range(20)), "y": [1, 0, 0, 0] * 5, "n": [1] * 20}, "one pool a cluster"),
        ({"c": [1, 2, 3], "y": [4, 4, 4], "n": [4, 4, 4]}, "all positive"),
    ],
)
def test_designs_that_say_little_get_a_wide_answer_and_a_note(data, note):
    row, plain = (only(poolwise.estimate(data, **COUNTS, size=10, cluster=cluster)) for cluster in ("c", None))
    assert note in row["note"]
    assert row["lower"] < row["estimate"] < row["upper"]
    assert row["upper"] >= plain["upper"]


@pytest.mark.parametrize("like", [None, "pooltestr"])
def test_huge_clusters_behave_like_known_logits(like):
    logit = stats.norm.ppf((np.arange(30) + 0.5) / 30, -4, 0.5)
    rows = []
    for pools in (10**5, 10**9):
        data = {"c": np.arange(30), "y": np.round(pools * (1 - special.expit(-logit) ** 10))}
        rows.append(only(poolwise.estimate(data, positives="y", pools=pools, size=10, cluster="c", like=like)))
    if like:
        assert rows[0]["estimate"] == close(special.expit(logit).mean(), 0.02)
    assert rows[0]["lower"] < special.expit(logit).mean() < rows[0]["upper"]
    assert [rows[1][end] for end in ("lower", "upper")] == close([rows[0][end] for end in ("lower", "upper")], 1e-3)


def test_a_missing_cluster_is_named():
    with refused(r"row 2, column 'c': a blank is no cluster"):
        poolwise.estimate({"c": ["a", None], "size": [5, 5], "result": [0, 1]}, cluster="c")
