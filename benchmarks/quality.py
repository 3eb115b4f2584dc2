"""Seeded simulations of what cannot be summed exactly: the learned prior, clusters and the vector index."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import special
from tools import print_table

import poolwise

CHICAGO = Path(__file__).parents[2] / "shared" / "data" / "chicago-portal" / "wnv.csv"


def covered(result, truth):
    return (result["lower"] <= truth) & (truth <= result["upper"])


def chicago():
    table = pl.read_csv(CHICAGO)
    stratum = table.select(pl.struct("SEASON YEAR", "WEEK", "SPECIES").rank("dense") - 1).to_series().to_numpy()
    return stratum, table["NUMBER OF MOSQUITOES"].to_numpy(), (table["RESULT"] == "positive").to_numpy()


def learned_prior(random, stratum, size):
    strata = stratum.max() + 1
    laws = {
        "log-normal": lambda: np.minimum(random.lognormal(np.log(0.003), 1, strata), 0.5),
        "all alike": lambda: np.full(strata, 0.003),
        "80% at 0.001, 20% at 0.02": lambda: np.where(random.random(strata) < 0.8, 0.001, 0.02),
    }
    for (name, law), (count, runs) in ((law, design) for law in laws.items() for design in ((strata, 20), (10, 200))):
        errors, hits, large = [], [], []
        for _ in range(runs):
            truth, chosen = law(), np.sort(random.choice(strata, count, replace=False))
            rows = np.isin(stratum, chosen)
            data = {
                "g": stratum[rows],
                "size": size[rows],
                "result": random.binomial(size[rows], truth[stratum[rows]]) > 0,
            }
            if data["result"].any():
                ours, firth = (
                    poolwise.estimate(data, by="g", **options)
                    for options in ({"prior": "learn"}, {"estimator": "firth"})
                )
                errors.append([(result["estimate"] - truth[chosen]) ** 2 for result in (ours, firth)])
                hits.append(covered(ours, truth[chosen]))
                large.append(ours["individuals"] >= 100)
        errors, large = np.hstack(errors), np.concatenate(large)
        yield (
            name,
            count,
            len(hits),
            np.divide(*errors.mean(axis=1)),
            np.divide(*errors[:, large].mean(axis=1)),
            np.mean(hits),
        )


def brier_scores(random, stratum, size, result):
    seen = random.random(len(size)) < 0.5
    held_out = ~seen & np.isin(stratum, stratum[seen])
    for options in ({"prior": "learn"}, {"estimator": "firth"}):
        fit = poolwise.estimate({"g": stratum[seen], "size": size[seen], "result": result[seen]}, by="g", **options)
        p = fit["estimate"][np.searchsorted(fit["g"], stratum[held_out])]
        yield np.mean((1 - (1 - p) ** size[held_out] - result[held_out]) ** 2)


def clusters(random, runs=400):
    z = np.linspace(-8, 8, 1601)
    for villages, sites, sds in ((20, 1, (0.5, 0)), (20, 1, (1.5, 0)), (50, 1, (1, 0)), (20, 3, (0.8, 0.6))):
        truth = special.expit(-4.5 + np.hypot(*sds) * z) @ special.softmax(-z * z / 2)
        logit = (
            -4.5
            + sds[0] * random.normal(size=(runs, villages, 1))
            + sds[1] * random.normal(size=(runs, villages, sites))
        )
        data = dict(zip(("run", "village", "site"), np.indices(logit.shape).reshape(3, -1), strict=True))
        data["y"] = random.binomial(10, 1 - special.expit(-logit.ravel()) ** 25)
        fits = (
            poolwise.estimate(data, by="run", positives="y", pools=10, size=25, cluster=c)
            for c in (["village", "site"][: 1 + (sites > 1)], None)
        )
        yield (
            f"{villages} x {sites}",
            " and ".join(map(str, filter(None, sds))),
            *(covered(fit, truth).mean() for fit in fits),
        )


def vector_index(random, runs=4000):
    for traps, p, shape in (
        (1, 0.01, 1.5),
        (3, 0.01, 1.5),
        (10, 0.001, 1.5),
        (10, 0.01, 1.5),
        (10, 0.01, 0.5),
        (40, 0.02, 1.5),
    ):
        catch = random.poisson(random.gamma(shape, 1 / shape, (runs, traps, 1)) * [40, 15])
        run, trap, species = np.indices(catch.shape).reshape(3, -1)
        size = np.minimum(catch.ravel(), 50)
        pools = {"run": run, "s": species, "size": size, "result": random.binomial(size, p * (1 + species)) > 0}
        visits = {"run": run, "trap": trap, "s": species, "catch": catch.ravel()}
        result = poolwise.vector_index(pools, traps=visits, by="run", species="s", visit="trap")
        yield (
            traps,
            p,
            shape,
            *(covered(result, truth)[result["s"] == name].mean() for name, truth in (("0", 40 * p), ("total", 70 * p))),
        )


def main(folder, only=""):
    if CHICAGO.exists() and only in "learn":
        stratum, size, result = chicago()
        header = ["Prevalences", "Strata", "Runs", "MSE / Firth's", "The same, 100+ mosquitoes", "Coverage"]
        print_table("The learned prior", header, learned_prior(np.random.default_rng(1), stratum, size))
        scores = brier_scores(np.random.default_rng(1), stratum, size, result)
        print(
            "\nWith half of the real pools held out, the Brier score is {:.4f} against Firth's {:.4f}.".format(*scores)
        )
    elif only in "learn":
        print("\nThe learned prior's simulations need ../shared/data/chicago-portal, which is absent.")
    if only in "clusters":
        header = ["Villages x sites", "SD of the logit", "With `--cluster`", "Without"]
        print_table("Coverage in clustered surveys", header, clusters(np.random.default_rng(1)))
    if only in "index":
        header = ["Trap nights", "Prevalence", "Gamma shape of catches", "One species", "Total"]
        print_table("Coverage of the vector index", header, vector_index(np.random.default_rng(1)))
