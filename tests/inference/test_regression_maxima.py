"""With an imperfect test the likelihood can have several maxima. The fit is the highest, or there is none."""

import numpy as np
import pytest
from helpers import FAULTS
from scipy import optimize, special, stats

import poolwise
from poolwise import InputError

ASSAY = {"sensitivity": 0.9, "specificity": 0.95}
Z = np.linspace(-8, 8, 1601)[:, None]


def plain_loglik(parameters, data):
    """Written out from the model; a third parameter is the SD, integrated on a fine grid."""
    clustered = len(parameters) == 3
    eta = parameters[0] + parameters[1] * data["x"] + (parameters[2] * Z if clustered else 0)
    positive = 0.9 - 0.85 * special.expit(-eta) ** data["size"]
    logs = np.log(np.where(data["result"] == 1, positive, 1 - positive))
    if not clustered:
        return logs.sum()
    by_cluster = logs @ (data["g"][:, None] == np.unique(data["g"]))
    return special.logsumexp(by_cluster + stats.norm.logpdf(Z), axis=0, b=0.01).sum()


def brute_force(data, clustered):
    axes = (
        [np.linspace(-20, 12, 7), np.linspace(-14, 14, 6), [1, 4, 9]] if clustered else [np.linspace(-40, 40, 41)] * 2
    )
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))
    starts = sorted(grid, key=lambda point: -plain_loglik(point, data))[:3]
    bounds = [(-60, 60), (-60, 60), (0, 14)][: len(axes)]
    return max(-optimize.minimize(lambda p: -plain_loglik(p, data), start, bounds=bounds).fun for start in starts)


def small_survey(seed, clustered):
    random = np.random.default_rng(seed)
    data = {"g": np.repeat(np.arange(5), 6), "x": random.normal(size=30), "size": random.choice([1, 5, 25, 50], 30)}
    eta = -2.5 + data["x"] + (2 * random.normal(size=5)[data["g"]] if clustered else 0)
    return data | {"result": (random.random(30) < 0.9 - 0.85 * special.expit(-eta) ** data["size"]).astype(int)}


def test_two_maxima():
    fit = poolwise.regress(FAULTS / "two_maxima.csv", formula="result~x", cluster="g", **ASSAY)
    assert (fit.loglik, fit["estimate"][-1]) == (pytest.approx(-12.051, abs=1e-3), pytest.approx(9.2, abs=0.05))


@pytest.mark.parametrize(("clustered", "surveys"), [(False, 20), (True, 6)])
def test_a_fit_is_as_high_as_brute_force_finds(clustered, surveys):
    fitted = 0
    for seed in range(surveys):
        data = small_survey(seed, clustered)
        try:
            fit = poolwise.regress(data, formula="result~x", cluster="g" if clustered else None, **ASSAY)
        except InputError:
            continue
        fitted += 1
        assert fit.loglik == pytest.approx(plain_loglik(fit["estimate"], data), abs=1e-4)
        assert fit.loglik > brute_force(data, clustered) - 1e-3, seed
    assert fitted >= surveys / 2


@pytest.mark.parametrize("seed", range(12))
def test_clusters_that_barely_differ_have_a_small_sd(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 51, 4000)
    data = {"site": np.arange(4000) // 100, "size": size, "result": (random.random(4000) < 1 - 0.995**size).astype(int)}
    clustered, plain = (poolwise.regress(data, formula="result ~ 1", cluster=name) for name in ("site", None))
    assert clustered.loglik >= plain.loglik - 1e-6
