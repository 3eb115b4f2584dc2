"""Stacking and joining a million rows, beside reading them from one file."""

import resource

import numpy as np
import polars as pl
from tools import command_line, made_up_pools, print_table, time_and_memory

ROWS, TRAPS, ZONES = 1_000_000, 10_000, 1000
RUNS = 5


def write_files(folder):
    pools = made_up_pools(TRAPS, ROWS // TRAPS).with_row_index("pool")
    whole = pools.select(
        pool="P" + pl.col("pool").cast(str),
        trap="trap " + pl.col("g").cast(str),
        zone="zone " + (pl.col("g") % ZONES).cast(str),
        size="size",
        result=pl.col("result").replace_strict({0: "negative", 1: "positive"}),
    )
    whole.write_csv(folder / "whole.csv")
    for parts in (2, 10):
        for number, part in enumerate(whole.iter_slices(ROWS // parts)):
            part.select(np.roll(part.columns, number).tolist()).write_csv(folder / f"{number}_of_{parts}.csv")
    whole.drop("zone").write_csv(folder / "no_zone.csv")
    whole.select("trap", "zone").unique().write_csv(folder / "sites.csv")
    whole.drop("result").write_csv(folder / "field.csv")
    whole.select("pool", "result").sample(fraction=0.99, shuffle=True, seed=1).write_csv(folder / "lab.csv")


def measured(arguments):
    """Seconds, CPU seconds and peak megabytes."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, megabytes = time_and_memory(command_line("estimate", *arguments, "--by", "zone", "--format", "csv"))
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes


def main(folder):
    write_files(folder)
    jobs = {
        "One file": [folder / "whole.csv"],
        "Stacked from 2 files": sorted(folder.glob("*_of_2.csv")),
        "Stacked from 10 files": sorted(folder.glob("*_of_10.csv")),
        "Zones joined from 10,000 traps": [folder / "no_zone.csv", "--join", folder / "sites.csv", "--on", "trap"],
        "Results joined from 990,000 lab rows": [folder / "field.csv", "--join", folder / "lab.csv", "--on", "pool"],
    }
    # The jobs take turns, so that a busy spell falls on them all.
    medians = np.median([list(map(measured, jobs.values())) for _ in range(RUNS)], axis=0)
    rows = [
        (name, seconds, seconds / medians[0, 0], cpu, cpu / medians[0, 1], megabytes)
        for name, (seconds, cpu, megabytes) in zip(jobs, medians, strict=True)
    ]
    header = ["1 million pools, 1,000 strata", "Seconds", "Ratio", "CPU seconds", "Ratio", "Peak MB"]
    print_table("Stacks and joins", header, rows)
