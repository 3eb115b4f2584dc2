"""Coverage of population-weighted totals, in seeded surveys run through `poolwise.estimate`.

python benchmarks/run.py weights TEXT   runs only the designs whose names hold that text
"""

import numpy as np
from scipy import optimize, special
from tools import print_table

import poolwise

SIZE = 25
BATCH, PLAIN_BATCHES = 100, 20
# Name, populations, prevalences, and each stratum's pools.
PLAIN = [
    ("70/27/3, the smallest hot", [70, 27, 3], [0.0005, 0.002, 0.02], [60, 60, 60]),
    ("70/27/3, the largest barely sampled", [70, 27, 3], [0.004, 0.001, 0.001], [10, 100, 100]),
    ("70/27/3, nearly clean", [70, 27, 3], [0.0003, 0, 0.001], [60, 60, 60]),
    ("70/27/3, common", [70, 27, 3], [0.02, 0.04, 0.01], [100, 100, 100]),
    ("20 strata, sparse", range(1, 21), [0.001] * 20, [20] * 20),
    ("20 strata of 6 pools", range(1, 21), [0.015] * 20, [6] * 20),
]
# The same, after the number of batches, with each stratum's clusters of 6 pools, and the SD of their logits.
CLUSTERED = [
    ("70/27/3, the smallest hot", 2, [70, 27, 3], [0.0005, 0.002, 0.02], [15, 15, 15], 1.0),
    ("70/27/3, common", 2, [70, 27, 3], [0.01, 0.02, 0.005], [20, 20, 20], 0.5),
    ("70/27/3, wide spread", 2, [70, 27, 3], [0.01, 0.003, 0.02], [15, 15, 15], 1.5),
    ("6 strata", 1, range(1, 7), [0.008] * 6, [10] * 6, 1.0),
]


def typical_logit(mean, sd):
    """The centre of the clusters' logits, if their prevalences have that mean."""
    z, mass = special.roots_hermitenorm(60)
    return optimize.brentq(lambda mu: special.expit(mu + sd * z) @ mass / mass.sum() - mean, -30, 5)


def totals(random, runs, populations, prevalences, units, sd=None):
    """Each run is a year, which gets its own total. Gives the truth, the totals and the share of clean strata."""
    populations, rows = np.array(populations), np.ones(len(units), dtype=int) if sd is None else np.array(units)
    region = np.tile(np.repeat(np.arange(len(units)), rows), runs)
    if sd is None:
        p, pools, options = np.array(prevalences)[region], np.array(units)[region], {}
    else:
        logits = np.array([typical_logit(mean, sd) for mean in prevalences])[region]
        p, pools = special.expit(logits + sd * random.normal(size=len(region))), np.full(len(region), 6)
        options = {"cluster": "site"}
    data = {"year": 1901 + np.repeat(np.arange(runs), rows.sum()), "region": region, "site": np.arange(len(region))}
    data |= {"people": populations[region], "m": pools, "y": random.binomial(pools, 1 - (1 - p) ** SIZE)}
    options |= {"positives": "y", "pools": "m", "size": SIZE, "by": ["year", "region"]}
    found = poolwise.estimate(data, totals=True, weight="people", **options)
    is_total = found["region"] == "total"
    assert is_total.sum() == runs
    truth = populations @ np.array(prevalences) / populations.sum()
    clean = (found["positives"][~is_total] == 0).mean()
    return truth, *(found[name][is_total] for name in ("estimate", "lower", "upper")), clean


def row(name, batches, *design):
    random = np.random.default_rng(1)
    parts = [totals(random, BATCH, *design) for _ in range(batches)]
    truth, clean = parts[0][0], np.mean([part[-1] for part in parts])
    estimate, lower, upper = (np.concatenate([part[place] for part in parts]) for place in (1, 2, 3))
    covered = ((lower <= truth) & (truth <= upper)).mean()
    shares = covered, (lower > truth).mean(), (upper < truth).mean()
    return name, len(estimate), truth, f"{clean:.0%}", estimate.mean() / truth, *shares, np.median(upper) / truth


def main(folder, only=""):
    header = ["Design", "Surveys", "Prevalence", "Clean strata", "Mean estimate / truth", "Coverage"]
    header += ["Wholly above", "Wholly below", "Median upper / truth"]
    designs = [(f"Plain: {name}", PLAIN_BATCHES, *design) for name, *design in PLAIN]
    designs += [(f"Clustered: {name}", *design) for name, *design in CLUSTERED]
    print_table("Weighted totals", header, (row(*design) for design in designs if only in design[0]))
