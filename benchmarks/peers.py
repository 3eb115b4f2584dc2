"""poolwise beside the R packages, on the same inputs in the same run.

Install the peers yourself, and set RSCRIPT if their Rscript is not the one on the PATH. Where one is missing,
its row says so and uses the baseline: seconds measured earlier, on other hardware, for a like input.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from tools import RSCRIPT, command_line, has_peer, made_up_pools, made_up_survey, print_table, r_seconds, run, seconds

import poolwise
from poolwise import plan

CLUSTERS = Path(__file__).parent.parent / "tests" / "reference" / "cluster_input.csv"


@dataclass
class Job:
    """`call` is R code, in which `d` is the data. `scale` multiplies the time of a peer that got only a part."""

    name: str
    target: int
    ours: object
    package: str
    call: str
    baseline: float
    data: object = None
    scale: int = 1


def members(count=10_000):
    random = np.random.default_rng(1)
    x1, x2 = random.normal(size=count).round(4), random.integers(0, 2, count)
    sick = random.random(count) < 1 / (1 + np.exp(3.5 - x1 - 0.7 * x2))
    pooled = np.repeat(sick.reshape(-1, 10).any(axis=1), 10)
    frame = pl.DataFrame(
        {"pool": np.arange(count) // 10 + 1, "x1": x1, "x2": x2, "result": pooled * 1, "retest": sick * 1}
    )
    return frame.with_columns(retest=pl.when(pl.col("result") == 1).then("retest"))


def estimation_jobs():
    many, one, groups = made_up_pools(1000, 30), made_up_pools(1, 200), made_up_pools(50, 30, 0.01)
    grouped = "pooledBin(result ~ size | g, data = d)"
    exact = {
        "positives": [0, 1, 2, 3, 6],
        "pools": 10,
        "size": [1, 5, 10, 25, 50],
        "interval": "exact",
        "estimator": "mle",
    }
    yield Job(
        "1,000 strata, default",
        400,
        lambda: poolwise.estimate(many, by="g").to_polars(),
        "PooledInfRate",
        grouped,
        6.5,
        many,
    )
    yield Job(
        "1,000 strata, Firth",
        400,
        lambda: poolwise.estimate(many, by="g", estimator="firth").to_polars(),
        "PooledInfRate",
        grouped,
        6.5,
        many,
    )
    yield Job(
        "1,000 strata, Jeffreys (peer: 20, times 50)",
        4000,
        lambda: poolwise.estimate(many, by="g", prior="jeffreys").to_polars(),
        "PoolTestR",
        "PoolPrev(d, result, size, g)",
        205,
        many.filter(pl.col("g") < 20),
        50,
    )
    yield Job(
        "One sample of 200 pools",
        4,
        lambda: poolwise.estimate(one),
        "binGroup2",
        "propCI(d$result, d$size, rep(1, 200), ci.method = 'skew-score')",
        0.0027,
        one,
    )
    yield Job(
        "Exact interval, 5 sizes x 10 pools",
        100,
        lambda: poolwise.estimate(**exact),
        "binGroup2",
        "propCI(c(0, 1, 2, 3, 6), c(1, 5, 10, 25, 50), rep(10, 5), ci.method = 'exact')",
        115,
    )
    yield Job(
        "All pairs of 50 groups",
        20,
        lambda: poolwise.compare(groups, between="g", estimator="firth"),
        "PooledInfRate",
        "pooledBinDiff(result ~ size | g, data = d)",
        np.nan,
        groups,
    )


def planning_jobs():
    costs = {"prevalence": 0.01, "icc": 0.01, "cost_individual": 1, "cost_pool": 4, "cost_cluster": 40}
    theirs = "prevalence = 0.01, correlation = 0.01, cost_unit = 1, cost_pool = 4, cost_cluster = 40"
    yield Job(
        "Size of least MSE",
        10,
        lambda: plan.precision(prevalence=0.01, pools=100, max_size=200, estimator="mle"),
        "binGroup2",
        "designEst(n = 100, smax = 200, p.tr = 0.01)",
        0.036,
    )
    yield Job(
        "Pools for power",
        10,
        lambda: plan.power(prevalence=0.007, threshold=0.01, size=20, bound="upper", interval="exact"),
        "binGroup2",
        "designPower(n = 500, s = 20, fixed = 's', delta = 0.003, p.hyp = 0.01, alternative = 'less')",
        0.73,
    )
    yield Job(
        "Clustered design: size",
        50,
        lambda: plan.precision(**costs, pools_per_cluster=3, max_size=50),
        "PoolPoweR",
        f"optimise_s_prevalence(pool_number = 3, {theirs})",
        1.3,
    )
    yield Job(
        "Clustered design: size and number",
        50,
        lambda: plan.precision(**costs, max_size=50),
        "PoolPoweR",
        f"optimise_sN_prevalence({theirs})",
        6.0,
    )
    # At an ICC of 0.01 the peer fails with a random catch.
    wider, theirs = costs | {"icc": 0.05}, theirs.replace("correlation = 0.01", "correlation = 0.05")
    yield Job(
        "Clustered design: random catch",
        50,
        lambda: plan.precision(
            **wider, catch=20, catch_variance=60, cost_period=10, pooling="target-number", variation="beta"
        ),
        "PoolPoweR",
        f"optimise_random_prevalence(20, 60, pool_target_number, cost_period = 10, form = 'beta', {theirs})",
        106,
    )


def model_jobs():
    for name, label, baseline in (
        ("big", "Two levels, 1,000 pools", 14.3),
        ("all_negative", "Two levels, 120 negative pools", 92),
    ):
        data = pl.read_csv(CLUSTERS).filter(dataset=name)
        yield Job(
            label,
            30,
            lambda data=data: poolwise.estimate(data, cluster=["village", "site"]),
            "PoolTestR",
            "HierPoolPrev(d, result, size, c('village', 'site'))",
            baseline,
            data,
        )
    pools, people, formula = made_up_survey(100, 1, 100), members(), "result ~ region + x"
    yield Job(
        "Regression, 10,000 pools",
        2,
        lambda: poolwise.regress(pools, formula=formula),
        "PoolTestR",
        f"PoolReg({formula}, d, size)",
        0.032,
        pools,
    )
    yield Job(
        "The same, 100 site intercepts",
        10,
        lambda: poolwise.regress(pools, formula=formula, cluster="site"),
        "PoolTestR",
        f"PoolReg({formula} + (1 | site), d, size)",
        2.2,
        pools,
    )
    options, call = (
        {"formula": "result ~ x1 + x2", "pool_id": "pool"},
        "gtReg(formula = result ~ x1 + x2, data = d, groupn = pool{})",
    )
    yield Job(
        "Regression, 10,000 individuals",
        10,
        lambda: poolwise.regress(people, **options),
        "binGroup2",
        call.format(""),
        0.55,
        people,
    )
    yield Job(
        "The same, with retests",
        10,
        lambda: poolwise.regress(people, **options, retest="retest"),
        "binGroup2",
        call.format(", retest = retest, method = 'Xie'"),
        1.2,
        people,
    )


def row(name, target, package, ours, theirs, baseline):
    installed = has_peer(package)
    theirs = theirs() if installed else baseline
    peer = package if installed else f"{package} (not installed: baseline)"
    return name, peer, theirs, ours, theirs / ours, target


def rows(folder, only):
    path = folder / "data.csv"
    for job in (*estimation_jobs(), *planning_jobs(), *model_jobs()):
        if only in job.name:
            if job.data is not None:
                job.data.write_csv(path)
            setup = "" if job.data is None else f"d <- read.csv('{path}')"
            yield row(
                job.name,
                job.target,
                job.package,
                seconds(job.ours),
                lambda job=job, setup=setup: job.scale * r_seconds(job.package, job.call, setup),
                job.baseline,
            )
    name = "Whole process, 10,000 rows"
    if only in name:
        made_up_pools(200, 50).write_csv(path)
        script = (
            f"library(PooledInfRate); d <- read.csv('{path}'); write.csv(as.data.frame(pooledBin(result ~ size | g, "
            f"data = d)), '{folder}/r.csv')"
        )
        ours = seconds(lambda: run(command_line("estimate", path, "--by", "g", "-o", folder / "out.csv")), 3)
        yield row(name, 2, "PooledInfRate", ours, lambda: seconds(lambda: run([RSCRIPT, "-e", script]), 3), 0.70)


def main(folder, only=""):
    print_table("Beside the peers", ["Work", "Peer", "Peer, s", "poolwise, s", "Ratio", "Target"], rows(folder, only))
