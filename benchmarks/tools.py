"""Timing poolwise and its peers, making up inputs, and printing tables."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import polars as pl

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
# Byte code must be cached, as it is for users, or start-up times are inflated.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

_R_TIMER = """
suppressPackageStartupMessages(library({package})); set.seed(1); {setup}
once <- function() {{
  start <- Sys.time(); result <- {call}; as.numeric(Sys.time() - start, units = "secs")
}}
times <- once()
while (sum(times) < 3 && length(times) < 200) times <- c(times, once())
cat("\\n", median(times), "\\n")
"""


def seconds(work, budget=1.0):
    """The median of repeated runs after a first one, which loads libraries."""
    work()
    times = []
    while not times or (sum(times) < budget and len(times) < 500):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def run(command):
    return subprocess.run(list(map(str, command)), env=ENVIRONMENT, check=True, capture_output=True, text=True).stdout


def command_line(*arguments):
    return [sys.executable, "-m", "poolwise", *arguments]


def time_and_memory(command):
    """Seconds and peak megabytes of one whole process, started from a small one so that its peak is its own."""
    script = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], "
        "check=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)"
    )
    return tuple(map(float, run([sys.executable, "-c", script, *command]).split()[-2:]))


def has_peer(package):
    probe = [RSCRIPT, "-e", f"cat(nzchar(system.file(package = '{package}')))"]
    return bool(shutil.which(RSCRIPT)) and run(probe) == "TRUE"


def r_seconds(package, call, setup=""):
    return float(run([RSCRIPT, "-e", _R_TIMER.format(package=package, setup=setup, call=call)]).split()[-1])


def made_up_pools(strata, each, prevalence=0.005, seed=1):
    """Pools of 1 to 50, in random order."""
    random = np.random.default_rng(seed)
    stratum, size = random.permutation(np.repeat(np.arange(strata), each)), random.integers(1, 51, strata * each)
    return pl.DataFrame(
        {"g": stratum, "size": size, "result": (random.random(len(size)) < 1 - (1 - prevalence) ** size) * 1}
    )


def made_up_survey(villages, sites, each, seed=1):
    """Pools from sites within villages, with two covariates."""
    random = np.random.default_rng(seed)
    site = np.repeat(np.arange(villages * sites), each)
    x, size, region = random.normal(size=len(site)), random.integers(1, 51, len(site)), site // sites % 3
    effect = random.normal(0, 0.5, villages)[site // sites] + random.normal(0, 0.4, villages * sites)[site]
    clean = (1 + np.exp(-4.6 + 0.3 * region + 0.4 * x + effect)) ** -size
    columns = {
        "village": site // sites,
        "site": site,
        "region": np.array(list("ABC"))[region],
        "x": x.round(4),
        "size": size,
    }
    return pl.DataFrame(columns | {"result": (random.random(len(site)) > clean) * 1})


def print_table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:,.0f}" if cell >= 1000 else f"{cell:.3g}" for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
