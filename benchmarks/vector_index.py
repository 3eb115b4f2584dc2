"""Seeded simulations of the vector index's interval: how often it holds the truth, and how wide it is."""

import numpy as np
from tools import print_table

import poolwise

POOL_SIZE = 50
TWO_SPECIES = ((1, 0.01, 1.5), (3, 0.01, 1.5), (10, 0.001, 1.5), (10, 0.01, 1.5), (10, 0.01, 0.5), (40, 0.02, 1.5))
SKEWED = (
    (4, 0.02, 0.5),
    (10, 0.02, 0.3),
    (4, 0.01, 0.5),
    (10, 0.004, 0.3),
    (4, 0.02, 1.5),
    (10, 0.02, 1.5),
    (40, 0.02, 0.3),
)


def coverage(result, truth, rows=slice(None)):
    return ((result["lower"][rows] <= truth) & (truth <= result["upper"][rows])).mean()


def width(result, truth, rows=slice(None)):
    return np.nanmedian(result["upper"][rows] - result["lower"][rows]) / truth


def two_species(random, runs=4000):
    """Catches that rise and fall together. Up to 50 of each are tested, as one pool."""
    for nights, p, shape in TWO_SPECIES:
        catch = random.poisson(random.gamma(shape, 1 / shape, (runs, nights, 1)) * [40, 15])
        run, trap, species = np.indices(catch.shape).reshape(3, -1)
        size = np.minimum(catch.ravel(), POOL_SIZE)
        pools = {"run": run, "s": species, "size": size, "result": random.binomial(size, p * (1 + species)) > 0}
        visits = {"run": run, "trap": trap, "s": species, "catch": catch.ravel()}
        result = poolwise.vector_index(pools, traps=visits, by="run", species="s", visit=["run", "trap"])
        one, total = result["s"] == "0", result["s"] == "total"
        yield (
            nights,
            p,
            shape,
            coverage(result, 40 * p, one),
            coverage(result, 70 * p, total),
            width(result, 70 * p, total),
        )


def skewed_catches(random, runs=10_000, mean_catch=100):
    """Every mosquito is tested, in pools of up to 50, so that the doubt is mostly about the abundance."""
    for nights, p, shape in SKEWED:
        catch = random.poisson(random.gamma(shape, mean_catch / shape, runs * nights))
        run = np.repeat(np.arange(runs), nights)
        full, rest = np.divmod(catch, POOL_SIZE)
        size = np.concatenate([np.full(len(run), POOL_SIZE), rest])
        count = np.concatenate([full, np.ones(len(run), dtype=int)])
        pools = {"run": np.tile(run, 2), "size": size, "n": count, "y": random.binomial(count, 1 - (1 - p) ** size)}
        result = poolwise.vector_index(pools, traps={"run": run, "catch": catch}, by="run", positives="y", pools="n")
        yield nights, p, shape, coverage(result, mean_catch * p), width(result, mean_catch * p)


def main(folder, only=""):
    if only in "species":
        header = ["Trap nights", "Prevalence", "Gamma shape of catches", "One species", "Total", "Median width / total"]
        print_table("Coverage of the vector index", header, two_species(np.random.default_rng(1)))
    if only in "skewed":
        header = ["Trap nights", "Prevalence", "Gamma shape of catches", "Coverage", "Median width / index"]
        print_table("The vector index with skewed catches", header, skewed_catches(np.random.default_rng(1)))
