"""Mixed and Bayesian regression: beside glmer, glmmTMB and mgcv, at scale, and the coverage with few sites."""

import subprocess
from pathlib import Path

import numpy as np
import polars as pl
from tools import RSCRIPT, command_line, has_peer, print_table, r_seconds, run, seconds, time_and_memory

import poolwise

INPUT = Path(__file__).parents[1] / "tests" / "reference" / "mixed_input.csv"
MODELS = ("(1|site) + (1|week)", "(1|region/site)", "(1+x|site)", "(1|region) + (1+x|site) + (1|week)")
SMOOTHS = {"s(x)": "s(x)", "s(x, cyclic=1)": "s(x, bs='cc', k=11)", "s(x, y)": "s(x, y)"}


def tested(random, columns, eta):
    size = random.integers(5, 51, len(eta))
    return pl.DataFrame(columns | {"size": size, "result": (random.random(len(eta)) > np.exp(-size * np.exp(eta))) * 1})


def peer_seconds(package, call):
    """NaN where the peer stops with an error."""
    try:
        return r_seconds(package, call, f"d <- read.csv('{INPUT}')")
    except subprocess.CalledProcessError:
        return np.nan


def beside_the_peers():
    pools = pl.read_csv(INPUT)
    for terms in MODELS:
        ours = seconds(lambda terms=terms: poolwise.regress(pools, formula=f"result ~ x + z + {terms}", link="cloglog"))
        call = f"(result ~ x + z + {terms} + offset(log(size)), data = d, family = binomial('cloglog'))"
        peers = (("lme4", "glmer"), ("glmmTMB", "glmmTMB"))
        theirs = [peer_seconds(package, name + call) for package, name in peers]
        yield f"`{terms}`".replace("|", "\\|"), *theirs, ours, np.nanmin(theirs) / ours


def beside_mgcv(folder, random):
    """The largest gap between the two predictors, and the ratio of their standard errors, over the fitted points."""
    x, y = random.random((2, 3000))
    for ours, theirs in SMOOTHS.items():
        eta = -5 + np.sin(2 * np.pi * x) + ("y)" in ours) * np.cos(3 * y)
        (pools := tested(random, {"x": x, "y": y}, eta)).write_csv(folder / "gam.csv")
        script = (
            f"d <- read.csv('{folder / 'gam.csv'}'); m <- mgcv::gam(result ~ {theirs}, offset = log(size), data = d, "
            f"family = binomial('cloglog'), method = 'REML'{', knots = list(x = 0:1)' if 'cc' in theirs else ''}); "
            "cat(unlist(predict(m, d, se.fit = TRUE, unconditional = TRUE)))"
        )
        fit, se = np.array(run([RSCRIPT, "-e", script]).split(), dtype=float).reshape(2, -1)
        found = poolwise.regress(pools, formula=f"result ~ {ours}", link="cloglog").predict(pools)
        estimate, lower, upper = (np.log(-np.log1p(-found[name])) for name in ("estimate", "lower", "upper"))
        yield f"`{ours}`", np.abs((estimate - fit) / se).max(), np.median((upper - lower) / (2 * 1.96) / se)


def at_scale(folder, random, rows=200_000):
    site, week, x = random.integers(0, 5000, rows), random.integers(0, 200, rows), random.normal(size=rows)
    eta = -5.5 + 0.3 * x + random.normal(0, 0.8, 5000)[site] + random.normal(0, 0.4, 200)[week]
    tested(random, {"site": site, "week": week, "x": x}, eta).write_csv(folder / "large.csv")
    command = ["regress", folder / "large.csv", "--formula", "result ~ x + (1|site) + (1|week)", "-o", folder / "o.csv"]
    yield "By maximum likelihood", *time_and_memory(command_line(*command))
    yield "With `--prior weak`", *time_and_memory(command_line(*command, "--prior", "weak"))


def coverage(sd, runs=3000):
    """Ten sites of 20 pools. `x` is a trait of the pool, and `w` of the site."""
    random, site, held = np.random.default_rng(17), np.repeat(np.arange(10), 20), []
    for _ in range(runs):
        x, w = random.normal(size=200), site % 2
        eta = -5 + 0.4 * x + 0.5 * w + random.normal(0, sd, 10)[site]
        pools = tested(random, {"site": site, "x": x, "w": w}, eta)
        fit = poolwise.regress(pools, formula="result ~ x + w + (1|site)", link="cloglog", prior="weak")
        truth = np.array([-5, 0.4, 0.5, sd])
        held.append((fit["lower"] <= truth) & (truth <= fit["upper"]))
    return sd, *np.mean(held, axis=0)


def main(folder, only=""):
    random = np.random.default_rng(17)
    if only in "peers" and all(map(has_peer, ("lme4", "glmmTMB", "mgcv"))):
        print_table(
            "Mixed models", ["Random terms", "glmer, s", "glmmTMB, s", "poolwise, s", "Ratio"], beside_the_peers()
        )
        print_table("Smooth terms", ["Term", "Largest gap, in mgcv's SEs", "SE / mgcv's"], beside_mgcv(folder, random))
    if only in "scale":
        print_table("200,000 pools", ["5,000 sites by 200 weeks", "Seconds", "Peak MB"], at_scale(folder, random))
    if only in "coverage":
        print_table(
            "Coverage",
            ["SD between sites", "Intercept", "Pool's trait", "Site's trait", "SD"],
            map(coverage, (0.3, 1.0)),
        )
