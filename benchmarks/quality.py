"""Seeded simulations of the learned prior."""

from pathlib import Path

import numpy as np
import polars as pl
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
