"""Large inputs, as whole processes, and the cost of each method."""

from pathlib import Path

import polars as pl
from tools import command_line, made_up_pools, made_up_survey, print_table, seconds, time_and_memory

import poolwise
from poolwise.api.options.estimators import ESTIMATORS
from poolwise.inference.strata.intervals import INTERVALS
from poolwise.thesis.printed import recomputed

OF_OTHER_TOOLS = ("unpooled-wilson", "poolscreen-likelihood", "bingroup2-soc")
FORT_COLLINS = Path(__file__).parents[2] / "shared" / "data" / "fort-collins-2025"


def processes(folder):
    path, out = folder / "data.csv", ["-o", folder / "out.csv"]

    def measured(name, *arguments):
        return name, *sorted(time_and_memory(command_line(*arguments)) for _ in range(3))[1]

    for strata, name in ((30_000, "1 million rows, 30,000 strata"), (300_000, "10 million rows, 300,000 strata")):
        words = {
            "g": "trap " + pl.col("g").cast(str),
            "result": pl.col("result").replace_strict({0: "negative", 1: "positive"}),
        }
        made_up_pools(strata, 34).head(strata * 100 // 3).with_columns(**words).write_csv(path)
        yield measured(name, "estimate", path, "--by", "g", *out)
    made_up_pools(100_000, 10).write_csv(path)
    yield measured("`--prior learn`, 100,000 strata", "estimate", path, "--by", "g", "--prior", "learn", *out)
    made_up_survey(1000, 10, 100).write_csv(path)
    name = "1 million pools, 10,000 clusters: {}"
    yield measured(name.format("one level"), "estimate", path, "--cluster", "site", *out)
    yield measured(name.format("two levels"), "estimate", path, "--cluster", "village", "--cluster", "site", *out)
    yield measured(
        name.format("regression"), "regress", path, "--formula", "result ~ region + x", "--cluster", "site", *out
    )
    yield measured("`reproduce --simulate 10000`, all files", "reproduce", "--simulate", 10000, "-o", folder / "study")
    for copies in (1, 10) if FORT_COLLINS.exists() else ():
        for name in ("wnv-s", "culex"):
            table = pl.read_csv(FORT_COLLINS / f"{name}_database_update.csv", infer_schema=False)
            pl.concat(table.with_columns(pl.col("zone", "trap_id") + str(copy)) for copy in range(copies)).write_csv(
                folder / f"{name}.csv"
            )
        options = (
            "--size total --result test_code --species spp --catch total --visit trap_id --visit trap_date --by zone "
            "--date trap_date --repeats once"
        )
        for ending in ("xlsx", "html"):
            files = [folder / "wnv-s.csv", "--traps", folder / "culex.csv", "-o", folder / f"out.{ending}"]
            yield measured(
                f"Fort Collins x {copies}, vector index to .{ending}", "vector-index", *files, *options.split()
            )


def methods():
    mixed = made_up_pools(1000, 30)
    one_size = " (one size)", mixed.with_columns(size=25)
    three_sizes = " (three sizes)", mixed.with_columns(size=pl.col("size") // 17 * 15 + 10)
    # These intervals cannot take pools of any sizes.
    tables = dict.fromkeys(("blaker", "agresti-coull", "soc"), one_size)
    tables |= dict.fromkeys(("exact", "mid-p"), three_sizes)
    choices = [{}]
    choices += [{"estimator": name} for name in list(ESTIMATORS)[1:]]
    choices += [{"interval": name} for name in list(INTERVALS)[1:] if name not in OF_OTHER_TOOLS]
    choices += [{"prior": prior} for prior in ("beta:0.5,100", "pool-beta:1,9,25", "jeffreys", "learn")]
    choices += [{"prior_absent": 0.2}]

    def milliseconds(data, **options):
        return 1000 * seconds(lambda: poolwise.estimate(data, by="g", **options), 0.2)

    for options in choices:
        sizes, data = tables.get(options.get("interval"), ("", mixed))
        label = " ".join(f"`--{key.replace('_', '-')} {value}`" for key, value in options.items()) or "default"
        perfect = milliseconds(data, **options)
        if "mir" in options.values():
            yield label + sizes, perfect, ""
        else:
            yield label + sizes, perfect, milliseconds(data, sensitivity=0.9, specificity=0.99, **options)


def main(folder, only=""):
    if only in "processes":
        print_table("Large inputs", ["Whole process", "Seconds", "Peak MB"], processes(folder))
        print(f"\nThe thesis's 225 optimal betas and 675 MSEs take {seconds(recomputed):.2g} s to compute.")
    if only in "methods":
        print_table("Each method", ["1,000 strata of 30 pools", "Perfect test, ms", "Imperfect test, ms"], methods())
