"""What it costs to know only the totals: seeded surveys, analysed with their pools' sizes and without.

python benchmarks/run.py totals pools.csv COLUMN   draws the sizes from that column, and not from the example's
"""

import numpy as np
import polars as pl
from tools import print_table

import poolwise

RUNS = 2000
DESIGNS = [(pools, prevalence) for pools in (40, 400) for prevalence in (0.001, 0.005, 0.01, 0.02, 0.05)]


def surveys(sizes, random):
    for pools, prevalence in DESIGNS:
        size = random.choice(sizes, (RUNS, pools))
        positive = random.random(size.shape) > (1 - prevalence) ** size
        each = {"run": np.repeat(np.arange(RUNS), pools), "size": size.ravel(), "result": positive.ravel()}
        totals = {"run": np.arange(RUNS), "y": positive.sum(axis=1), "total": size.sum(axis=1)}
        known = poolwise.estimate(each, by="run")
        equal = poolwise.estimate(totals, by="run", positives="y", pools=pools, individuals="total")
        ratio = equal["estimate"].mean() / known["estimate"].mean()
        mir_ratio = (totals["y"] / totals["total"]).mean() / known["estimate"].mean()
        covered = [((found["lower"] <= prevalence) & (prevalence <= found["upper"])).mean() for found in (known, equal)]
        yield pools, prevalence, f"{positive.mean():.0%}", ratio, mir_ratio, *covered


def main(folder, path="", column="size"):
    sizes = pl.read_csv(path, columns=[column])[column].to_numpy() if path else poolwise.example()[column]
    sizes = sizes[sizes > 0]
    title = f"Totals only: sizes of {sizes.min()} to {sizes.max()}, mean {sizes.mean():.1f}, SD {sizes.std():.1f}"
    header = ["Pools", "Prevalence", "Pools positive", "From totals / from sizes", "MIR / from sizes"]
    header += ["Coverage from sizes", "Coverage from totals"]
    print_table(title, header, surveys(sizes, np.random.default_rng(1)))
