"""Retests and mixed pools: their speed beside the R packages, and how often their default intervals cover.

The surveys that are timed are those of tests/reference. Name `peers`, `arrays`, `sizes` or `coverage` to run one part.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from peers import row
from tools import print_table, r_seconds, seconds

import poolwise

TESTS = Path(__file__).parent.parent / "tests"
sys.path.append(str(TESTS))
from protocol_tools import IDS, array_of, dorfman, halving, long_table, pools_only, simulated  # noqa: E402

HEADER = ["Work", "Peer", "Peer, s", "poolwise, s", "Ratio", "Target"]
OPTIONS = {"test_id": "test", "individual_id": "individual", "sensitivity": "sensitivity", "specificity": "specificity"}
FORMULA = "result ~ x1 + x2"
ERRING = {"sensitivity": 0.9, "specificity": 0.98}
# gtReg is stopped after this many seconds, and its ratio is then a lower bound.
LONGEST_WAIT = 600
# The peer's baseline seconds, for the prevalence and for the regression.
SURVEYS = {
    "dorfman": ("Dorfman", 1.58, 3.32),
    "hier3": ("three stages", 1.96, 3.66),
    "halving": ("halving", 1.67, 3.86),
    "array": ("arrays", 1.38, 2.09),
}
# groupTesting takes a row for each test: its result, size, accuracy and assay, and then its members.
AS_MATRIX = """
d <- read.csv('{path}'); widest <- max(table(d$test))
gt <- t(sapply(split(d, d$test), function(t) c(t$result[1], nrow(t), t$sensitivity[1], t$specificity[1],
  1 + (nrow(t) == 1), t$individual, rep(-9, widest - nrow(t)))))
people <- d[!duplicated(d$individual), ]; X <- with(people[order(people$individual), ], cbind(1, x1, x2))
"""


def survey(name):
    tests, people = (pl.read_csv(TESTS / "reference" / f"retests_{part}.csv") for part in ("tests", "individuals"))
    return tests.filter(dataset=name).join(people.filter(dataset=name).drop("dataset"), on="individual")


def beside_grouptesting(folder):
    for name, (label, *baselines) in SURVEYS.items():
        data, path = survey(name), folder / "tests.csv"
        data.write_csv(path)
        jobs = {
            "Prevalence": (partial(poolwise.estimate, data), "prop.gt(0.05, gt, covariance = TRUE, tracing = FALSE)"),
            "Regression": (
                partial(poolwise.regress, data, formula=FORMULA),
                "glm.gt(c(-3, 0, 0), gt, X, plogis, dlogis, function(e) dlogis(e) * (1 - 2 * plogis(e)), "
                "covariance = TRUE, tracing = FALSE)",
            ),
        }
        for (work, (ours, call)), baseline in zip(jobs.items(), baselines, strict=True):
            theirs = partial(r_seconds, "groupTesting", call, AS_MATRIX.format(path=path))
            yield row(f"{work}, {label}", 100, "groupTesting", seconds(partial(ours, **OPTIONS)), theirs, baseline)


def beside_bingroup2(folder):
    """gtReg takes a row for each well."""
    data, path = survey("array"), folder / "wells.csv"
    wells = data.filter(role="row").select("individual", "block", "x1", "x2", rown="test", row="result")
    wells = wells.join(data.filter(role="column").select("individual", coln="test", column="result"), on="individual")
    wells = wells.join(data.filter(role="individual").select("individual", own="result"), on="individual", how="left")
    wells.with_columns(pl.col("rown", "coln").rank("dense").over("block")).sort("block", "coln", "rown").write_csv(path)
    call = (
        "gtReg('array', cbind(column, row) ~ x1 + x2, d, coln = coln, rown = rown, arrayn = block, retest = own, "
        "sens = 0.95, spec = 0.98, sens.ind = 0.98, spec.ind = 0.99)"
    )
    call = f"{{setTimeLimit(elapsed = {LONGEST_WAIT}, transient = TRUE); try({call}); setTimeLimit()}}"
    theirs = partial(r_seconds, "binGroup2", call, f"d <- read.csv('{path}')")
    ours = seconds(lambda: poolwise.regress(data, formula=FORMULA, **OPTIONS))
    yield row("Regression, arrays", 500, "binGroup2", ours, theirs, LONGEST_WAIT)


def made_up(scheme, size, p, accuracy, **columns):
    """`p` is each individual's."""
    random = np.random.default_rng(1)
    groups = np.arange(len(p)).reshape(-1, size)
    return pl.DataFrame(
        long_table(*simulated(scheme, groups, random.random(len(p)) < p, random, **accuracy), **columns)
    )


def sizes():
    x = np.random.default_rng(2).normal(size=9600)
    for label, scheme, size in (("100 plates of 96", array_of(8), 96), ("Halving 300 pools of 32", halving, 32)):
        data = made_up(scheme, size, 1 / (1 + np.exp(4 - x)), ERRING, x=x)
        calls = poolwise.estimate, partial(poolwise.regress, formula="result ~ x")
        yield label, *(seconds(partial(call, data, **IDS, **ERRING)) for call in calls)


def covered(found, p):
    return (found["lower"] <= p) & (p <= found["upper"])


def coverage_with_retests(surveys=2000):
    schemes = {"Dorfman, 5": (dorfman, 5), "Halving, 8": (halving, 8), "Arrays, 5 x 5": (array_of(5), 25)}
    for label, (scheme, size) in schemes.items():
        shares = []
        for individuals, accuracy in ((200, {}), (200, ERRING), (600, ERRING)):
            for p in (0.005, 0.02, 0.05, 0.15):
                count = surveys * individuals
                data = made_up(scheme, size, np.full(count, p), accuracy, survey=np.arange(count) // individuals)
                shares.append(covered(poolwise.estimate(data, **IDS, **accuracy, by="survey"), p).mean())
        yield label, min(shares), np.mean(shares)


def coverage_with_mixed_pools(surveys=1000):
    random = np.random.default_rng(3)
    cases = {
        "Mixed: 40 pools of 10": (pools_only, 40, (0.02, 0.08), {}, 1.0),
        "Mixed: 15 pools": (pools_only, 15, (0.02, 0.08), {}, 1.0),
        "Mixed: a clean and a rare stratum": (pools_only, 40, (0.0, 0.005, 0.08), {}, 1.0),
        "Mixed: a test that errs": (pools_only, 60, (0.02, 0.08), ERRING, 1.0),
        "Mixed: nearly alike in every pool": (pools_only, 40, (0.02, 0.08), {}, 50.0),
        "Mixed: alike in every pool": (pools_only, 40, (0.02, 0.08), {}, None),
        "Mixed: with Dorfman's retests": (dorfman, 20, (0.02, 0.08), ERRING, 1.0),
    }
    for label, (scheme, pools, prevalences, accuracy, evenness) in cases.items():
        p, count = np.array(prevalences), surveys * pools
        if evenness:
            members = random.multinomial(10, random.dirichlet(np.full(len(p), evenness), count))
        else:
            members = np.tile([4, 6], (count, 1))
        kind = np.repeat(np.tile(np.arange(len(p)), count), members.ravel())
        data = made_up(scheme, 10, p[kind], accuracy, kind=kind, survey=np.arange(len(kind)) // (10 * pools))
        found = poolwise.estimate(data, **IDS, **accuracy, by=["survey", "kind"], mixed_pools=True)
        shares = np.bincount(found["kind"], covered(found, p[found["kind"]])) / np.bincount(found["kind"])
        yield label, shares.min(), shares.mean()


def main(folder, only=""):
    if only in "peers":
        print_table("Retests, beside groupTesting", HEADER, beside_grouptesting(folder))
    if only in "arrays":
        print_table("Arrays, beside binGroup2", HEADER, beside_bingroup2(folder))
    if only in "sizes":
        print_table("Large protocols", ["9,600 individuals", "estimate, s", "regress, s"], sizes())
    if only in "coverage":
        header = ["Design", "Least coverage", "Mean"]
        print_table("Coverage with retests", header, coverage_with_retests())
        print_table("Coverage with mixed pools", header, coverage_with_mixed_pools())
