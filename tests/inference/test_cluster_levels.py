"""Each cluster's own estimate, at every level."""

import numpy as np
import pytest
from helpers import close, refused
from scipy import special, stats

import poolwise

POSITIVES = np.array([[0, 1, 2], [5, 9, 3], [2, 0, 4], [1, 1, 7]])
SITES = {"village": np.repeat(list("ABCD"), 3), "site": [1, 2, 3] * 4, "y": POSITIVES.ravel()}
OPTIONS = {"positives": "y", "pools": 15, "size": 10, "cluster": ["village", "site"], "per_cluster": True}


def test_a_village_matches_brute_force():
    eta, sds = np.arange(-16, 6, 0.05), np.exp(np.arange(-4.5, 2, 0.13))
    blurs = [special.softmax(-(((eta[:, None] - eta) / sd) ** 2) / 2, axis=1) for sd in sds]
    sites = stats.binom.pmf(POSITIVES[..., None], 15, 1 - special.expit(-eta) ** 10)
    means, masses = [], []
    for inner, within in zip(sds, blurs, strict=True):
        villages, mass = (sites @ within.T).prod(axis=1), 0
        for outer, between in zip(sds, blurs, strict=True):
            total = np.hypot(inner, outer)
            prior = stats.t.pdf(total, 3, 0, 2.5) * (inner * outer) ** 2 / total**3 * stats.t.pdf(eta, 3, 0, 4)
            others = np.delete(villages @ between.T, 1, axis=0).prod(axis=0)
            mass = mass + ((prior * others) @ between) * villages[1]
        means.append(within @ special.expit(eta))
        masses.append(mass)
    p = np.geomspace(1e-3, 0.9, 2000)
    cdf = sum(np.interp(p, mean, mass.cumsum() - mass / 2) for mean, mass in zip(means, masses, strict=True))
    cdf /= np.sum(masses)
    rows = poolwise.estimate(SITES, **OPTIONS, like="pooltestr", threshold=0.04)
    (row,) = (row for row in rows if (row["village"], row["site"]) == ("B", "total"))
    assert [row["estimate"], row["lower"], row["upper"]] == close(np.interp([0.5, 0.025, 0.975], cdf, p).tolist(), 0.01)
    assert row["prob_below"] == pytest.approx(np.interp(0.04, p, cdf), abs=5e-3)
    assert (row["pools"], row["positives"], row["clusters"]) == (45, 17, 3)


def test_one_level_can_be_shown_alone():
    every = poolwise.estimate(SITES, **OPTIONS)
    assert every["site"].tolist() == ["1", "2", "3", "total"] * 4 + ["total"]
    is_village = (every["site"] == "total") & (every["village"] != "total")
    assert (
        poolwise.estimate(SITES, **OPTIONS, cluster_level="site")["upper"].tolist()
        == every["upper"][~is_village].tolist()
    )
    assert poolwise.estimate(SITES, **OPTIONS, cluster_level="village")["village"].tolist() == [*"ABCD", "total"]
    with refused("one of the levels"):
        poolwise.estimate(SITES, **OPTIONS, cluster_level="y")


def test_three_levels_with_an_untested_village():
    y = [None] * 3 + POSITIVES.ravel()[3:].tolist()
    data = SITES | {"district": ["N"] * 6 + ["S"] * 6, "y": y}
    rows = list(poolwise.estimate(data, **OPTIONS | {"cluster": ["district", "village", "site"]}))
    assert len(rows) == 12 + 4 + 2 + 1
    assert all(row["lower"] < row["estimate"] < row["upper"] for row in rows if row["pools"])
    assert [row["note"] for row in rows if not row["pools"]] == ["not tested"] * 4
    north, south = (row["estimate"] for row in rows[:-1] if row["village"] == "total")
    assert north > south
