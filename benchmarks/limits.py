"""How each command grows at ten times the size, and each stated limit, from just inside and just outside.

python benchmarks/run.py limits growth            every command; a further word picks some by name
python benchmarks/run.py limits stated labels     the limits with `labels` in their names
python benchmarks/run.py limits files             the largest files, which take minutes and gigabytes of disk

A request is a function of a size. It writes its tables in the folder, and returns the command's words.
"""

import shlex
import shutil
import zipfile
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
from capped import GIGABYTE, capped
from protocols import ERRING, array_of, dorfman, halving, made_up, pools_only
from tools import made_up_pools, made_up_survey, print_table

MOST_SECONDS, MOST_GIGABYTES = 60, 4
SECONDS_FOR_FILES, GIGABYTES_FOR_FILES = 600, 16
IDS = "--test-id test --individual-id who"
KNOWN, UNCERTAIN = "--sensitivity 0.9 --specificity 0.98", "--sensitivity 45/50 --specificity 196/200"
DILUTED = f"{KNOWN} --dilution ct:28,2,42"
RETESTS, BY_GROUP = f"estimate data.csv {IDS}", "--formula 'result ~ x + (1 | group)'"
SMOOTHED = "estimate data.csv --prior smooth"
TRAPS = "--traps traps.csv --visit trap --visit date --date date --by zone"


def typed(words):
    return lambda folder, n: words.format(n=n)


def on_table(make, words):
    def request(folder, n):
        make(n).write_csv(folder / "data.csv")
        return words.format(n=n)

    return request


def strata(count, each=10):
    return made_up_pools(count, each, prevalence=0.02)


def in_pairs(count):
    return strata(2 * count).with_columns(side=pl.col("g") % 2, g=pl.col("g") // 2)


def survey(villages):
    return made_up_survey(villages, 5, 10)


def seasons(traps, weeks=15, years=4):
    """A pool from each trap in each week."""
    days = [date(2020 + year, 6, 1) + timedelta(weeks=week) for year in range(years) for week in range(weeks)]
    pools = strata(traps, len(days)).sort("g").rename({"g": "trap"})
    return pools.with_columns(date=pl.Series(days * traps), zone=pl.col("trap") % 4)


def with_traps(words):
    def request(folder, traps):
        pools = seasons(traps)
        pools.write_csv(folder / "data.csv")
        pools.select("trap", "date", "zone", catch="size").write_csv(folder / "traps.csv")
        return words

    return request


def grid_of_labels(combinations):
    """Few of the combinations were tested: each series once, in one of 50 weeks of 20 years."""
    periods, series = 50 * 20, combinations // 1000
    number = pl.col("g") % periods
    times = {"year": 2000 + number // 50, "week": 1 + number % 50}
    return strata(series, 3).with_columns(a=pl.col("g") % 200, b=pl.col("g") // 200, **times)


def retested(scheme, size, groups=1, p=0.03):
    individuals = np.arange(size * groups)
    x = np.random.default_rng(2).normal(size=len(individuals))
    return made_up(scheme, size, np.full(len(x), p), ERRING, x=x, group=individuals // size)


def plates(count):
    return retested(array_of(8), 96, count)


def square(side):
    return retested(array_of(side), side * side)


def chain(individuals):
    """Each is pooled with the next, which links them all."""
    test = np.repeat(np.arange(individuals - 1), 2)
    return pl.DataFrame({"test": test, "who": test + np.arange(len(test)) % 2, "result": (test % 50 < 2) * 1})


def one_tested_often(tests):
    return pl.DataFrame({"test": np.arange(tests + 1), "who": [0] * tests + [1], "result": [1] * tests + [0]})


def mixed(count, individuals=None):
    random = np.random.default_rng(2)
    kind = random.integers(0, count, individuals or 100 * count)
    return made_up(pools_only, 10, random.uniform(0.005, 0.06, count)[kind], ERRING, kind=kind)


def four_sizes(pools):
    return pl.DataFrame({"size": [5, 10, 25, 50], "pools": pools, "positives": [1, 2, 5, 9]})


def targets(results):
    """Of 100 targets."""
    rows = np.arange(results // 100)
    return pl.DataFrame({"size": 10, "result": 1, "found": [f"t{row % 100}" for row in rows]})


def specimens(count):
    return pl.DataFrame({"risk": np.random.default_rng(1).beta(1, 40, count)})


def text_file(folder, size):
    """Rows of about 100 bytes, as a laboratory's are."""
    block = "".join(f"{row % 50 + 1},{int(row % 9 == 0)},trap {row % 97},{'x' * 85}\n" for row in range(10_000))
    with (folder / "data.csv").open("w") as file:
        file.write("size,result,g,notes\n")
        file.writelines(block for _ in range(size // len(block)))
    return "estimate data.csv --by g"


def workbook(folder, size):
    """A real one, whose rows are repeated until it unpacks to that size."""
    strata(100).write_excel(folder / "small.xlsx")
    block = b"<row><c><v>1</v></c><c><v>10</v></c><c><v>0</v></c>" + b"<c><v>123456.789</v></c>" * 45 + b"</row>"
    with (
        zipfile.ZipFile(folder / "small.xlsx") as small,
        zipfile.ZipFile(folder / "data.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as large,
    ):
        for name in small.namelist():
            before, end_of_rows, after = small.read(name).partition(b"</sheetData>")
            with large.open(name, "w") as part:
                part.write(before)
                for _ in range(size // (1000 * len(block)) if end_of_rows else 0):
                    part.write(1000 * block)
                part.write(end_of_rows + after)
    return "estimate data.xlsx"


CLUSTERED = "--icc 0.02 --cost-individual 1 --cost-pool 4 --cost-cluster 40"
# Each with its smaller size, and what that counts.
GROWTH = {
    "estimate": (3000, "strata", on_table(strata, "estimate data.csv --by g -o out.csv")),
    "estimate --cluster": (40, "villages", on_table(survey, "estimate data.csv --cluster village --cluster site")),
    "estimate --prior smooth": (50, "traps", on_table(seasons, f"{SMOOTHED} --by trap --date date")),
    "estimate, retests": (2000, "pools", on_table(partial(retested, dorfman, 5), f"{RETESTS} {KNOWN}")),
    "estimate --mixed-pools": (
        1000, "individuals", on_table(partial(mixed, 6), f"{RETESTS} {KNOWN} --by kind --mixed-pools")
    ),
    "compare": (300, "pairs", on_table(in_pairs, "compare data.csv --between side --by g")),
    "check": (1000, "strata", on_table(strata, "check data.csv --by g")),
    "vector-index": (100, "traps", with_traps(f"vector-index data.csv {TRAPS}")),
    "report": (30, "traps", with_traps(f"report data.csv {TRAPS} --threshold 0.5 -o out.html")),
    "backtest": (5, "traps", on_table(seasons, "backtest data.csv --by trap --date date --seasons 1")),
    "regress": (400, "villages", on_table(survey, "regress data.csv --formula 'result ~ region + x'")),
    "regress, mixed": (100, "villages", on_table(survey, "regress data.csv --formula 'result ~ x + (1|village/site)'")),
    "regress, uncertain": (60, "villages", on_table(survey, f"regress data.csv --formula 'result ~ x' {UNCERTAIN}")),
    "regress, plates": (14, "plates", on_table(plates, f"regress data.csv {IDS} {KNOWN} {BY_GROUP}")),
    "risk": (100, "pools of each size", typed("risk --prevalence 1% --design {n}x50+{n}x10")),
    "simulate": (100, "runs", typed("simulate --prevalence 1% --pools 1000 --size 10 --runs {n} -o out.csv")),
    "reproduce": (1000, "surveys", typed("reproduce --simulate {n}")),
    "plan precision": (10_000, "to spend", typed("plan precision --prevalence 1% --budget {n} --cost-individual 0.1")),
    "plan precision --icc": (5000, "to spend", typed(f"plan precision --prevalence 1% --budget {{n}} {CLUSTERED}")),
    "plan power": (300, "pools", typed("plan power --prevalence 1% --versus 1.2% --pools {n} --size 20")),
    "plan detect": (10_000, "individuals", typed("plan detect --prevalence 0.1% --population {n}")),
    "plan accept": (100, "in a pool", typed("plan accept --good 0.1% --bad 0.2% --max-size {n}")),
    "plan screen": (30, "in a pool", typed("plan screen --prevalence 0.1% --scheme best --max-size {n}")),
    "plan screen --risks": (5000, "specimens", on_table(specimens, "plan screen --risks data.csv -o out.csv")),
    "plan prior": (100, "pools", typed("plan prior --prevalence 0.002..0.02 --pools {n} --size 10")),
}  # fmt: skip

# Each with a size just inside, and one just outside.
STATED = {
    "Individuals in a pool": (10**6, 10**6 + 1, typed("estimate --positives 3 --pools 20 --size {n}")),
    "Pools": (10**12, 10**12 + 1, typed("estimate --positives 1000000 --pools {n} --size 10")),
    "Pools of each of four sizes, exact limits (10⁷ outcomes)": (
        55, 56, on_table(four_sizes, "estimate data.csv --positives positives --pools pools --interval exact")
    ),
    "Pools of each of four sizes, risk (10⁷ outcomes)": (
        55, 70, typed("risk --prevalence 3% --design {n}x20+{n}x22+{n}x24+{n}x26")
    ),
    "Groups to compare (10⁶ pairs)": (1414, 1415, on_table(strata, "compare data.csv --between g -o out.parquet")),
    "Groups, uncertain (2,000 pairs)": (63, 64, on_table(strata, f"compare data.csv --between g {UNCERTAIN}")),
    "Clusters": (100_000, 100_001, on_table(partial(strata, each=3), "estimate data.csv --cluster g")),
    "Side of an array": (13, 14, on_table(square, f"{RETESTS} {KNOWN}")),
    "Side of an array, diluted": (5, 6, on_table(square, f"{RETESTS} {DILUTED}")),
    "Halving, diluted": (64, 256, on_table(partial(retested, halving), f"{RETESTS} {DILUTED}")),
    "Individuals in linked tests": (5000, 5001, on_table(chain, f"{RETESTS} {KNOWN}")),
    "Tests of one individual": (24, 25, on_table(one_tested_often, f"{RETESTS} {KNOWN}")),
    "Plates, both figures uncertain": (19, 30, on_table(plates, f"{RETESTS} {UNCERTAIN}")),
    "Plates, one figure uncertain": (
        70, 100, on_table(plates, f"{RETESTS} --sensitivity 45/50 --specificity 0.98")
    ),
    "Strata that share pools": (60, 61, on_table(mixed, f"{RETESTS} {KNOWN} --by kind --mixed-pools")),
    "Pools, uncertain": (100_000, 100_001, typed(f"estimate --positives 20000 --pools {{n}} --size 10 {UNCERTAIN}")),
    "Pools in a plan for precision, uncertain": (
        10_000, 100_001, typed(f"plan precision --prevalence 1% --pools {{n}} --size 10 {UNCERTAIN}")
    ),
    "Pools in a plan for power, uncertain": (
        10_000, 100_001, typed(f"plan power --prevalence 1% --threshold 1.5% --pools {{n}} --size 10 {UNCERTAIN}")
    ),
    "Size of a diluted pool": (10_000, 10_001, typed(f"estimate --positives 3 --pools 9 --size {{n}} {DILUTED}")),
    "Periods ahead": (26, 27, on_table(lambda _: seasons(20), f"{SMOOTHED} --by trap --date date --ahead {{n}}")),
    "Smoothed labels": (5000, 5001, on_table(partial(seasons, weeks=5, years=2), f"{SMOOTHED} --by trap --date date")),
    "Smoothed labels times periods": (
        17 * 10**6, 21 * 10**6, on_table(grid_of_labels, f"{SMOOTHED} --by a --by b --year year --week week")
    ),
    "Rows times targets": (5 * 10**7, 5 * 10**7 + 100, on_table(targets, "estimate data.csv --positive-for found")),
}  # fmt: skip
FILES = {
    "Bytes of a text file": (int(3.99 * GIGABYTE), int(4.01 * GIGABYTE), text_file),
    "Bytes of a workbook, unpacked": (int(0.99 * GIGABYTE), int(1.01 * GIGABYTE), workbook),
}


def tried(request, folder, size, *caps):
    """In a folder of its own, since the tables may be large."""
    own = folder / "request"
    own.mkdir()
    try:
        return capped(shlex.split(request(own, size)), own, *caps)
    finally:
        shutil.rmtree(own)


def in_words(run, expected):
    """Anything else is said in full."""
    return expected if run.outcome == expected else f"**{run.outcome}** {run.message}"


def growth(folder, only):
    for name, (size, unit, request) in GROWTH.items():
        if only in name:
            small, large = (tried(request, folder, each, MOST_SECONDS, MOST_GIGABYTES) for each in (size, 10 * size))
            outcome = in_words(large if small.outcome == "answered" else small, "answered")
            yield f"`{name}`", f"{size:,} {unit}", small.seconds, large.seconds, large.megabytes, outcome


def both_sides(limits, folder, only, *caps):
    for name, (within, beyond, request) in limits.items():
        if only in name:
            inside, outside = (tried(request, folder, size, *caps) for size in (within, beyond))
            inner = f"{within:,}", in_words(inside, "answered"), inside.seconds, inside.megabytes
            yield name, *inner, f"{beyond:,}", in_words(outside, "refused"), outside.seconds


def main(folder, part="", only=""):
    if part in ("", "growth"):
        header = ["Command", "Size", "Processor seconds", "At ten times", "Peak MB there", "Outcome"]
        print_table("Growth", header, growth(folder, only))
    header = ["Limit", "Inside", "Outcome", "Processor seconds", "Peak MB", "Outside", "Outcome", "Processor seconds"]
    if part in ("", "stated"):
        print_table("The stated limits", header, both_sides(STATED, folder, only, MOST_SECONDS, MOST_GIGABYTES))
    if part == "files":
        print_table("Files", header, both_sides(FILES, folder, only, SECONDS_FOR_FILES, GIGABYTES_FOR_FILES))
