"""Seeded properties that hold for every method."""

import numpy as np
import pytest
from helpers import ANY_SIZE_INTERVALS, BAYESIAN_INTERVALS, only

import poolwise

INTERVALS = [*BAYESIAN_INTERVALS, *ANY_SIZE_INTERVALS, "blaker", "agresti-coull", "soc"]
ESTIMATORS = ["mode", "mean", "median", "relative", "mean-approx", "relative-approx", "mle", "firth", "gart", "mir"]
METHODS = [{"interval": name} for name in INTERVALS] + [{"estimator": name} for name in ESTIMATORS[1:]]
METHODS += [{"prior": prior} for prior in ("jeffreys", "beta:0.3,0.6", "pool-beta:2,3,10")] + [{"prior_absent": 0.3}]
METHODS += [{"like": name} for name in ("cdc-addin", "pooledinfrate", "pooltestr", "poolscreen", "bingroup2")]
CASES = [
    m | assay
    for m in METHODS
    for assay in ({}, {"sensitivity": 0.85, "specificity": 0.97})
    if not (assay and "mir" in m.values())
]
COLUMNS = ("estimate", "lower", "upper")


def random_counts(seed, strata=40):
    random, rows = np.random.default_rng(seed), []
    for stratum in range(strata):
        p = 10 ** random.uniform(-3.5, 0)
        for size in random.choice([1, 2, 5, 10, 50, 1000], random.integers(1, 4), replace=False):
            pools = random.integers(1, 9)
            rows.append((stratum, size, pools, random.binomial(pools, 1 - (1 - p) ** size if stratum % 4 else 0.5)))
    return dict(zip(("g", "size", "n", "y"), np.array(rows).T, strict=True))


def run(data, **options):
    result = poolwise.estimate(data, by="g", **({"positives": "y", "pools": "n"} if "y" in data else {}), **options)
    return np.array([result[name] for name in COLUMNS])


@pytest.mark.parametrize("options", CASES, ids=str)
def test_limits_are_ordered_and_widen_with_the_level(options):
    data = random_counts(1, 40 if "exact" in str(options) or "mid-p" in str(options) else 400)
    tables = np.array([run(data, level=level, **options) for level in (0.8, 0.9, 0.95, 0.99, 0.999)])
    served = ~np.isnan(tables).any(axis=(0, 1))
    assert served.all() or options.get("interval") in ("blaker", "agresti-coull", "soc")
    estimate, lower, upper = tables[:, :, served].swapaxes(0, 1)
    assert ((estimate >= 0) & (estimate <= 1) & (lower >= 0) & (lower <= upper) & (upper <= 1)).all()
    assert (np.diff(upper - lower, axis=0) >= -1e-9).all()


@pytest.mark.parametrize("options", CASES, ids=str)
def test_the_form_and_the_company_of_the_rows_change_nothing(options):
    data = random_counts(2)
    batch = run(data, **options)
    cell = np.repeat(np.arange(len(data["n"])), data["n"])
    result = np.concatenate([np.arange(n) < y for n, y in zip(data["n"], data["y"], strict=True)])
    order = np.random.default_rng(0).permutation(len(cell))
    rows = {"g": data["g"][cell][order], "size": data["size"][cell][order], "result": result[order]}
    np.testing.assert_array_equal(run(rows, **options), batch)
    for stratum in np.flatnonzero(~np.isnan(batch[2]))[:12]:
        alone = run({name: values[data["g"] == stratum] for name, values in data.items()}, **options)
        np.testing.assert_allclose(alone[:, 0], batch[:, stratum], rtol=1e-8, atol=1e-30)


def test_strata_that_are_solved_once_or_in_blocks_keep_their_own_answers():
    random = np.random.default_rng(3)
    data = {
        "g": np.repeat(np.arange(12_000), 3),
        "size": random.integers(1, 25, 36_000),
        "result": random.random(36_000) < 0.2,
    }
    batch = run(data)
    for stratum in random.integers(0, 12_000, 40):
        alone = only(poolwise.estimate({name: values[3 * stratum : 3 * stratum + 3] for name, values in data.items()}))
        np.testing.assert_allclose([alone[name] for name in COLUMNS], batch[:, stratum], rtol=1e-8)
