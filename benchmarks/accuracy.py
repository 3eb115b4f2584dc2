"""An uncertain accuracy beside JAGS, and what it and dilution cost on many strata."""

import csv
from pathlib import Path

import numpy as np
from tools import has_peer, made_up_pools, print_table, r_seconds, seconds

import poolwise

INPUT = Path(__file__).parents[1] / "tests" / "reference" / "accuracy_input.csv"
MODEL = """model {
  for (i in 1:length(size)) { positives[i] ~ dbin(se - (se + sp - 1) * pow(1 - p, size[i]), pools[i]) }
  se ~ dbeta(se_a, se_b); sp ~ dbeta(sp_a, sp_b); p ~ dbeta(p_a, p_b)
}"""
STUDY = {"sensitivity": "45/50", "specificity": "98/100"}


def by_jags(rows):
    """20,000 draws, after 1,000 to adapt."""
    counts = [f"{name} = c({', '.join(row[name] for row in rows)})" for name in ("size", "pools", "positives")]
    shapes = [f"{name} = {value}" for name, value in rows[0].items() if name.endswith(("_a", "_b"))]
    model = f"jags.model(textConnection('{MODEL}'), list({', '.join(counts + shapes)}), quiet = TRUE)"
    return r_seconds("rjags", f"quantile(coda.samples({model}, 'p', 20000, progress.bar = 'none')[[1]])")


def one_sample():
    with INPUT.open() as file:
        every = list(csv.DictReader(file))
    for name in dict.fromkeys(row["dataset"] for row in every):
        rows = [row for row in every if row["dataset"] == name]
        se, sp, prior = (f"beta:{rows[0][f'{each}_a']},{rows[0][f'{each}_b']}" for each in ("se", "sp", "p"))
        options = {each: [int(row[each]) for row in rows] for each in ("size", "pools", "positives")}
        options |= {"sensitivity": se, "specificity": sp, "prior": prior, "interval": "equal-tailed"}
        ours = seconds(lambda options=options: poolwise.estimate(**options))
        theirs = by_jags(rows) if has_peer("rjags") else np.nan
        yield name, theirs, ours, theirs / ours


def many_strata():
    pools = made_up_pools(1000, 30)
    tests = {
        "Known accuracy": {"sensitivity": 0.9, "specificity": 0.98},
        "Uncertain accuracy": STUDY,
        "Dilution": {"dilution": "10=0.88,50=0.8"},
        "Both": STUDY | {"dilution": "10=0.88,50=0.8"},
    }
    for name, options in tests.items():
        yield name, seconds(lambda options=options: poolwise.estimate(pools, by="g", **options))


def coverage():
    """Exact, over the outcomes and the accuracy."""
    prevalences = np.geomspace(0.0005, 0.2, 12)
    tests = {
        "45/50 and 98/100": STUDY,
        "9/10 and 20/20": {"sensitivity": "9/10", "specificity": "20/20"},
        "0.6..0.95 and 1": {"sensitivity": "0.6..0.95"},
        "ct:32,3,38": {"dilution": "ct:32,3,38"},
    }
    for name, options in tests.items():
        found = poolwise.risk(prevalence=prevalences, pools=[10, 40, 200], size=[5, 25], **options)["coverage"]
        yield name, found.min(), found.mean()


def main(folder, only=""):
    if only in "one sample":
        print_table("One sample", ["Reference case", "JAGS, s", "poolwise, s", "Ratio"], one_sample())
    if only in "strata":
        print_table("1,000 strata of 30 pools", ["Test", "Seconds"], many_strata())
    if only in "coverage":
        print_table("Coverage of the default interval", ["Test", "Lowest", "Mean"], coverage())
