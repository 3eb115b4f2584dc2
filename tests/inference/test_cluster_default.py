"""The cluster model under its default priors."""

import numpy as np
import pytest
from helpers import FAULTS, close, only, real_file, refused
from scipy import optimize, special, stats

import poolwise

COUNTS = {"positives": "y", "pools": "n"}
LIMITS = ("estimate", "lower", "upper")


def test_clean_villages_are_not_called_below():
    options = {"positives": "positives", "pools": 3, "size": 25, "threshold": "0.05%"}
    for cluster in ("village", None):
        row = only(poolwise.estimate(FAULTS / "clean_villages.csv", cluster=cluster, **options))
        assert row["upper"] >= 0.0006654
        assert (row["estimate"], row["verdict"]) == (0, "inconclusive")


@pytest.mark.parametrize("assay", [{}, {"sensitivity": 0.9, "specificity": 0.99}])
@pytest.mark.parametrize(
    ("y", "n", "size"),
    [([0] * 3, [20] * 3, [25] * 3), ([1, 0, 2], [30] * 3, [50] * 3), ([3, 0], [3, 1], [200, 1]), ([5], [5], [10])],
)
def test_with_no_spread_it_is_the_unclustered_default(y, n, size, assay):
    data = {"c": range(len(y)), "y": y, "n": n, "size": size}
    row = only(poolwise.estimate(data, **COUNTS, cluster="c", sd_prior="100,0,0.01", threshold=0.002, **assay))
    plain = only(poolwise.estimate(data, **COUNTS, estimator="median", threshold=0.002, **assay))
    names = ("lower", "upper", "estimate")[: 3 if any(y) else 2]
    # With false positives, a clean survey's floor is measured from the chance of a clean result at 0, not from 1.
    assert [row[name] for name in names] == close([plain[name] for name in names], 0.003 if any(y) else 0.01)
    assert row["prob_below"] == pytest.approx(plain["prob_below"], abs=1e-3)


def brute_force(y, n, size, levels):
    """The likelihood of the mean on a plain grid. With two levels, each pair of sites is one village."""
    z = np.linspace(-8, 10, 91)
    weight, logit, mu = special.softmax(-z * z / 2), np.arange(-13, 4, 0.02), np.arange(-90, 45, 0.1)
    likelihood = np.zeros(len(logit))

    def blurred(logs, sd):
        return np.log(weight @ np.exp(np.interp(mu + sd * z[:, None], mu, logs).clip(-600)) + 1e-300)

    sites = {count: stats.binom.logpmf(count, n, 1 - special.expit(-mu) ** size).clip(-300) for count in set(y)}
    for x in np.arange(0.04, np.arcsinh(20), 0.08):
        sd = np.sinh(x)
        prior = np.cosh(x) * (np.exp(-((sd / 2.4) ** 4)) + 0.005 * (1 + sd**2 / 2.5**2 / 3) ** -2)
        means = special.logit((special.expit(mu[:, None] + sd * z) @ weight).clip(0, 1 - 1e-15))
        for share in [0] if levels == 1 else np.arange(0.05, 1, 0.1):
            inner = {count: blurred(logs, sd * np.sqrt(1 - share)) for count, logs in sites.items()}
            villages = [inner[a] + inner[b] for a, b in zip(y[::2], y[1::2], strict=True)]
            logs = sum(blurred(village, sd * np.sqrt(share)) if share else village for village in villages)
            likelihood += prior * np.exp(np.interp(logit, means, logs))
    return special.expit(logit), likelihood


@pytest.mark.parametrize("levels", [1, 2])
@pytest.mark.parametrize("y", [[0, 1, 5, 2, 0, 9, 3, 1, 4, 0, 2, 6], [0] * 11 + [1]], ids=["many", "one"])
def test_it_matches_brute_force(y, levels):
    p, likelihood = brute_force(y, 15, 10, levels)

    def distribution(beta):
        mass = likelihood * p * (1 - p) ** beta
        return (mass.cumsum() - mass / 2) / mass.sum()

    def width(below):
        return np.diff(np.interp([below, below + 0.95], distribution(5.5), p))[0]

    below = optimize.minimize_scalar(width, bounds=(0, 0.05), options={"xatol": 1e-7}).x
    median, lower, upper = np.interp([0.5, below, below + 0.95], distribution(5.5), p)
    upper = max(upper, np.interp(0.95, distribution(1), p), p[likelihood > likelihood.max() * np.exp(-1.92)][-1])
    data = {"village": np.arange(12) // 2, "site": np.arange(12), "y": y}
    row = only(poolwise.estimate(data, positives="y", pools=15, size=10, cluster=["village", "site"][-levels:]))
    # The oracle's own grid is good to about 1%, and its shortest interval's lower end to less.
    assert (row["estimate"], row["upper"]) == close((median, upper), 0.01)
    assert row["lower"] == pytest.approx(lower, abs=0.02 * median)


def test_clusters_of_one_design_never_lower_the_upper_limit():
    random = np.random.default_rng(2)
    for clusters, pools in ((2, 5), (10, 1), (40, 3), (5000, 1)):
        p = special.expit(random.uniform(-9, -2, (6, 1)) + random.normal(size=(6, clusters)))
        run, cluster = np.indices(p.shape).reshape(2, -1)
        data = {"run": run, "c": cluster, "y": random.binomial(pools, 1 - (1 - p.ravel()) ** 25)}
        ours, plain = (
            poolwise.estimate(data, by="run", positives="y", pools=pools, size=25, cluster=c) for c in ("c", None)
        )
        assert (ours["upper"] >= plain["upper"]).all()
        assert (ours["lower"] <= ours["estimate"]).all()


def test_extreme_clustering_is_followed():
    path, options = real_file("frozen*/*.csv"), {"positives": "numPos", "pools": 13, "size": 5}
    ours, theirs = (
        only(poolwise.estimate(path, cluster="batch.scrambled", like=like, **options)) for like in (None, "pooltestr")
    )
    assert theirs["estimate"] == close(0.00113, 0.01)
    assert ours["lower"] < theirs["estimate"] < ours["upper"]
    assert ours["icc_batch.scrambled"] > 0.3


def villages():
    region, year, village = np.indices((3, 2, 30)).reshape(3, -1)
    return {"region": region, "year": year + 2024, "village": village + 1, "y": (village + year) % 4 // 2}


def test_totals_never_merge_or_split_clusters_unasked():
    options = {"positives": "y", "pools": 3, "size": 25, "cluster": "village", "totals": True}
    with refused("--clusters-across region=same.*--clusters-across region=different"):
        poolwise.estimate(villages(), by="region", **options)
    for across, clusters in (("region=different", 90), ({"Region": "same"}, 30)):
        assert poolwise.estimate(villages(), by="region", clusters_across=across, **options)["clusters"][-1] == clusters
    with refused("more than one year"):
        poolwise.estimate(villages(), by=["region", "year"], clusters_across="region=different", **options)
    both = poolwise.estimate(
        villages(), by=["region", "year"], clusters_across=["region=different", "year=same"], **options
    )
    named = villages() | {"village": villages()["village"] + 100 * villages()["region"]}
    assert both["clusters"].tolist() == [30] * 9 + [90] * 3
    assert both["upper"][-1] == close(poolwise.estimate(named, by="region", **options)["upper"][-1], 1e-9)


def test_clustered_groups_are_compared_by_their_own_posteriors():
    random = np.random.default_rng(3)
    group = np.repeat([0, 1], 25)
    p = special.expit(-5 + 1.5 * group + random.normal(0, 0.8, 50))
    data = {"g": group, "c": np.arange(50), "y": random.binomial(6, 1 - (1 - p) ** 20)}
    options = {"positives": "y", "pools": 6, "size": 20}
    row, plain = (only(poolwise.compare(data, between="g", cluster=c, **options)) for c in ("c", None))
    assert [row["first_estimate"], row["second_estimate"]] == close(
        poolwise.estimate(data, by="g", cluster="c", **options)["estimate"].tolist(), 1e-9
    )
    cuts = np.geomspace(0.002, 0.3, 16)
    cdfs = np.array([poolwise.estimate(data, by="g", cluster="c", threshold=t, **options)["prob_below"] for t in cuts])
    deviates = [
        np.interp(np.linspace(0, 15, 3000), np.arange(16), stats.norm.ppf(c.clip(1e-9, 1 - 1e-9))) for c in cdfs.T
    ]
    first, second = stats.norm.cdf(deviates)
    assert row["prob_greater"] == pytest.approx(np.trapezoid(second, first), abs=0.003)
    assert row["lower"] < plain["lower"] < plain["upper"] < row["upper"]
    assert plain["lr_p_value"] < row["lr_p_value"] < 0.2
    reused = data | {"c": data["c"] % 25}
    with refused("--clusters-across"):
        poolwise.compare(reused, between="g", cluster="c", **options)
    assert only(poolwise.compare(reused, between="g", cluster="c", clusters_across="g=different", **options)) == row


def test_a_cluster_spelled_in_two_ways_across_strata_stops_the_totals():
    data = {"year": [1, 1, 2, 2], "village": ["Ada", "Bo", "ada", "Cy"], "y": [0, 1, 2, 0]}
    options = {"by": "year", "cluster": "village", "totals": True, "positives": "y", "pools": 3, "size": 5}
    with refused("may be one"):
        poolwise.estimate(data, **options)
    assert poolwise.estimate(data, **options, merge="Ada=ada", clusters_across="year=same")["clusters"][-1] == 3


def test_a_cluster_is_not_cleared_by_the_prior():
    survey = {"site": ["A"], "positives": [0]}
    result = poolwise.estimate(survey, positives="positives", pools=10, size=25, cluster="site", per_cluster=True)
    assert result["upper"][0] >= 1 - 0.05 ** (1 / 250) - 1e-12
