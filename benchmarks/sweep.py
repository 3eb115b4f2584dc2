"""Ordinary requests for every command, drawn at random: the slowest of them, and any that crashed.

python benchmarks/run.py sweep                  five requests from each recipe
python benchmarks/run.py sweep plan 20 7        twenty from each recipe with `plan` in its name, with the seed 7

A recipe is a list. A text in it is always given, and of a tuple one entry is drawn, which may be a list again.
"""

import os
import random
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path

from capped import capped
from tools import print_table

import poolwise

EXAMPLES = Path(poolwise.__file__).parent / "examples"
REAL = Path(os.environ.get("POOLWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
REAL_FILES = {
    "chicago.csv": "chicago-portal/wnv.csv",
    "collins.csv": "fort-collins-2025/wnv-s_database_update.csv",
    "collins-traps.csv": "fort-collins-2025/culex_database_update.csv",
    "vectorsurv.csv": "vectorsurv-sample/sample_pools.csv",
    "seafood.csv": "frozen-seafood-australia/deidentified_frozen_seafood.csv",
}
MOST_SECONDS, SLOWEST_SHOWN = 12, 15


def one_of(flag, *values):
    return tuple(f"{flag} {value}" for value in values)


def sometimes(*choices):
    """One of them, half of the time."""
    return ("", choices)


KNOWN = ("--sensitivity 0.95", "--sensitivity 0.9 --specificity 0.99")
DILUTED = ("--dilution ct:33,2,38", "--dilution 10=0.93,50=0.8,100=0.7")
UNCERTAIN = ("--sensitivity 47/50", "--sensitivity 47/50 --specificity 995/1000")
KNOWN_TEST, ANY_TEST = sometimes(KNOWN, KNOWN, DILUTED), sometimes(KNOWN, KNOWN, DILUTED, UNCERTAIN)
METHOD = sometimes(
    one_of("--estimator", "mean", "median", "mle", "firth"),
    one_of("--interval", "hpd", "equal-tailed", "skew-score", "likelihood", "exact"),
    one_of("--prior", "jeffreys", "beta:1,100"),
    "--bound upper",
)
OUTPUT = sometimes("-o out.csv", "-o out.xlsx", "-o out.html")

CHICAGO = "chicago.csv --size 'NUMBER OF MOSQUITOES'"
CHICAGO_WEEKS = "--year 'SEASON YEAR' --week WEEK"
COLLINS = "collins.csv --size total --result test_code"
COLLINS_TRAPS = (
    "--traps collins-traps.csv --catch total --species spp --visit trap_id --visit trap_date --visit zone "
    "--repeats once"
)
VECTORSURV = "vectorsurv.csv --size num_count --result test_status_name --where test_target_acronym=WNV"
SEAFOOD = "seafood.csv --positives numPos --pools 13 --size 5"
RETESTS = "retests.csv --test-id test --individual-id animal"
STRATA = (
    ["pools.csv", sometimes("--by zone", "--by zone --by species", "--by zone --date date")],
    ["seasons.csv --date date", one_of("--by", "zone", "trap"), sometimes("--by species")],
    [CHICAGO, sometimes("--by SPECIES", "--by TRAP"), sometimes(CHICAGO_WEEKS)],
    [COLLINS, sometimes("--by zone", "--by zone --by spp"), sometimes("--date trap_date")],
    [VECTORSURV, one_of("--by", "surv_year", "species_display_name")],
    [SEAFOOD, sometimes("--by year.scrambled")],
)
SERIES = (
    ["seasons.csv --date date", ("--by zone", "--by zone --by species", "--by trap --lat lat --lon lon")],
    [CHICAGO, CHICAGO_WEEKS, sometimes("--by SPECIES", "--by TRAP --lat LATITUDE --lon LONGITUDE")],
    [COLLINS, "--date trap_date", ("--by zone", "--by zone --by spp", "--by trap_id")],
)
CLUSTERS = (
    ["survey.csv --cluster village", sometimes("--cluster site"), sometimes("--by region", "--per-cluster")],
    [CHICAGO, "--cluster TRAP", sometimes("--by 'SEASON YEAR'", "--by SPECIES")],
    [COLLINS, "--cluster trap_id", sometimes("--by year", "--by zone")],
)
GROUPS = (
    ["pools.csv --between", ("zone", "species", "species --by zone", "trap")],
    [CHICAGO, "--between", ("SPECIES", "'SEASON YEAR'", "TRAP_TYPE")],
    [COLLINS, "--between", ("zone", "spp --by year")],
)
TRAPS = (
    "pools.csv --traps traps.csv --species species --visit trap --visit date --date date",
    "seasons.csv --traps season-traps.csv --species species --visit trap --visit date --date date",
    f"{COLLINS} {COLLINS_TRAPS} --date trap_date",
)


def formulas(*terms, result="result"):
    return one_of("--formula", *(f"'{result} ~ {each}'" for each in terms))


FIXED_MODELS = (
    ["survey.csv", formulas("region", "region * scale(rain)"), sometimes("--against 'result ~ 1'", "--show fitted")],
    [CHICAGO, formulas("WEEK", "WEEK + log(WEEK)")],
    [COLLINS, formulas("spp + week", "spp + zone", result="test_code")],
)
MIXED_MODELS = (
    [
        "survey.csv",
        formulas("rain + (1 | village)", "region + rain + (1 | village/site)", "s(rain) + (1 | village)"),
        sometimes("--curve rain", "--show effects"),
    ],
    [CHICAGO, formulas("s(WEEK)", "WEEK + (1 | TRAP)", "s(WEEK) + (1 | TRAP)")],
    [COLLINS, formulas("spp + (1 | trap_id)", "s(week) + (1 | year) + (1 | zone)", result="test_code")],
)

PREVALENCE = one_of("--prevalence", "0.1%", "0.5%", "1%", "5%")
PREVALENCE_OR_RANGE = (PREVALENCE, one_of("--prevalence", "0.5%..2%", "0.1%..1%"))
SIZE = one_of("--size", 5, 10, 25, 50)
POOLS = one_of("--pools", 10, 30, 100, 500)
SIZE_OR_COSTS = (SIZE, "--cost-pool 20 --cost-individual 1", "")
PRECISION = ("--margin 0.5%", "--relative-margin 0.3", "--width 1%", "--budget 2000")
THRESHOLD = (
    "--prevalence 0.3% --threshold 1%",
    "--prevalence 0.05% --threshold 0.1%",
    "--prevalence 5% --threshold 2%",
)
CLUSTERED = [
    one_of("--icc", 0.005, 0.02, 0.1),
    "--cost-individual 1 --cost-pool 4 --cost-cluster 40",
    sometimes(SIZE, [SIZE, "--pools-per-cluster 4"], "--catch 30 --catch-variance 200", "--variation beta"),
]
LOTS = ("--good 0.05% --bad 0.5%", "--good 0.1% --bad 0.2%", "--good 1% --bad 5%", "--good 10% --bad 20%")
MIXED_SIZES = one_of("--design", "3x50+2x10+1x1", "20x50+10x25+10x10", "40x50+5x30+5x20+5x10", "100x25+50x10")
SCHEME = one_of("--scheme", "dorfman", "three-stage", "four-stage", "halving", "array", "array-master", "best")

RECIPES = {
    "estimate, typed": ["estimate", one_of("--positives", 0, 3, 9), POOLS, SIZE, METHOD, ANY_TEST],
    "estimate, strata": ["estimate", STRATA, METHOD, ANY_TEST, sometimes("--threshold 1%", "--totals"), OUTPUT],
    "estimate, learned": ["estimate", SERIES, one_of("--prior", "learn", "smooth", "smooth --ahead 2"), KNOWN_TEST],
    "estimate, clusters": ["estimate", CLUSTERS, KNOWN_TEST],
    "estimate, retests": ["estimate", RETESTS, sometimes("--by herd", "--show individuals"), (KNOWN[1], UNCERTAIN[1])],
    "estimate, mixed pools": ["estimate mixed.csv --pool-id pool --by age --mixed-pools --members animals", KNOWN_TEST],
    "compare": ["compare", GROUPS, ANY_TEST],
    "check": ["check", STRATA, KNOWN_TEST],
    "vector-index": ["vector-index", TRAPS, sometimes("--by zone"), sometimes("--prior smooth"), ANY_TEST, OUTPUT],
    "report": ["report", TRAPS, "--by zone --threshold 0.75", KNOWN_TEST, OUTPUT],
    "backtest": ["backtest", SERIES[0], "--seasons 1"],
    "regress, fixed": ["regress", FIXED_MODELS, sometimes("--link cloglog", "--prior weak"), ANY_TEST],
    "regress, mixed": ["regress", MIXED_MODELS, sometimes("--link cloglog", "--prior weak"), KNOWN_TEST],
    "risk": ["risk --prevalence 0.002,0.01,0.03", ([POOLS, SIZE], MIXED_SIZES, MIXED_SIZES), METHOD, ANY_TEST],
    "simulate": ["simulate", PREVALENCE, POOLS, SIZE, sometimes("--runs 100"), ANY_TEST],
    "reproduce": ["reproduce", sometimes("--simulate 1000")],
    "example": ["example", one_of("--table", "pools", "survey", "seasons")],
    "plan precision": ["plan precision", PREVALENCE_OR_RANGE, PRECISION, SIZE_OR_COSTS, METHOD, ANY_TEST],
    "plan precision, clusters": ["plan precision", PREVALENCE, PRECISION, CLUSTERED, KNOWN_TEST],
    "plan power": ["plan power", (THRESHOLD, "--prevalence 1% --versus 2%"), SIZE_OR_COSTS, METHOD, ANY_TEST],
    "plan power, clusters": ["plan power", (THRESHOLD, "--prevalence 1% --versus 2%"), CLUSTERED, KNOWN_TEST],
    "plan detect": ["plan detect", PREVALENCE, (SIZE_OR_COSTS, "--population 5000", CLUSTERED), ANY_TEST],
    "plan accept": ["plan accept", LOTS, SIZE_OR_COSTS, ANY_TEST],
    "plan screen": ["plan screen", PREVALENCE_OR_RANGE, SCHEME, sometimes("--max-size 32"), ANY_TEST],
    "plan prior": ["plan prior", one_of("--prevalence", "1%", "0.002..0.02"), POOLS, SIZE, ANY_TEST],
}


def drawn(recipe, generator):
    """The words of one request."""
    if isinstance(recipe, str):
        return shlex.split(recipe)
    if isinstance(recipe, tuple):
        return drawn(generator.choice(recipe), generator)
    return [word for part in recipe for word in drawn(part, generator)]


def requests(only, each, seed):
    """Each recipe has its own generator, so that it draws the same whichever others are run."""
    for name, recipe in RECIPES.items():
        if only in name:
            generator = random.Random(f"{name} {seed}")
            yield from dict.fromkeys(tuple(drawn(recipe, generator)) for _ in range(each))


def main(folder, only="", each=5, seed=1):
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    absent = {name for name, path in REAL_FILES.items() if not (REAL / path).exists()}
    for name in REAL_FILES.keys() - absent:
        shutil.copy(REAL / REAL_FILES[name], folder / name)

    runs = {}
    for words in requests(only, int(each), seed):
        if absent.isdisjoint(words):
            request, run = shlex.join(words), capped(words, folder, MOST_SECONDS)
            runs["`" + request.replace("|", r"\|") + "`"] = run
            reason = "" if run.outcome == "answered" else run.message
            print(f"{run.seconds:5.1f} s  {run.outcome}  {request}  {reason}", file=sys.stderr, flush=True)

    slowest = sorted(runs.items(), key=lambda pair: -pair[1].seconds)[:SLOWEST_SHOWN]
    rows = [(request, run.seconds, run.megabytes, run.outcome) for request, run in slowest]
    print_table("The slowest ordinary requests", ["Request", "Processor seconds", "Peak MB", "Outcome"], rows)
    outcomes = Counter(run.outcome for run in runs.values())
    print(f"\nOf {len(runs)} requests: " + ", ".join(f"{count} {name}" for name, count in outcomes.items()) + ".")
    if crashes := [(request, run.message) for request, run in runs.items() if run.outcome == "crashed"]:
        print_table("Crashes", ["Request", "Error"], crashes)
