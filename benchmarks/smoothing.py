"""Smoothing and forecasts: on real pools, on known truths, and at scale. All through the public functions."""

import time
from pathlib import Path

import numpy as np
import polars as pl
from tools import RSCRIPT, command_line, has_peer, print_table, run, time_and_memory

import poolwise

DATA = Path(__file__).parents[2] / "shared" / "data"
CHICAGO, FORT_COLLINS = DATA / "chicago-portal" / "wnv.csv", DATA / "fort-collins-2025" / "wnv-s_database_update.csv"
TIME = {"year": "year", "week": "week"}
PLACE = {"lat": "lat", "lon": "lon"}
THRESHOLD = 0.005


def programmes():
    """Each one's pools, our options, and the like terms for bam."""
    fort_collins = (
        pl.read_csv(FORT_COLLINS, null_values="NA", infer_schema_length=None)
        .select("year", "week", "zone", size="total", result="test_code", species="spp", trap="trap_id", kind="method")
        .filter(pl.col("size") > 0, pl.col("result").is_not_null(), pl.col("year") >= 2015)
    )
    chicago = pl.read_csv(CHICAGO).select(
        year="SEASON YEAR", week="WEEK", size="NUMBER OF MOSQUITOES", result=(pl.col("RESULT") == "positive").cast(int),
        species="SPECIES", trap="TRAP", kind="TRAP_TYPE", lat="LATITUDE", lon="LONGITUDE",
    )  # fmt: skip
    common = "s(week) + s(week, season, bs='fs') + s(trap, bs='re') + " + " + ".join(
        f"s(week, {name}, bs='fs', k=5) + s({name}, season, bs='re')" for name in ("species", "kind")
    )
    zones = "s(week, zone, bs='fs', k=5) + s(zone, season, bs='re')"
    field = "s(lon, lat) + ti(lon, lat, season, d=c(2, 1), bs=c('tp', 're'), k=c(10, 5))"
    return {
        "Fort Collins": (fort_collins, {"by": ["zone", "trap", "species", "kind"]}, f"{common} + {zones}"),
        "Chicago": (chicago, {"by": ["trap", "species", "kind"], **PLACE}, f"{common} + {field}"),
    }


def log_loss(result, chance):
    chance = np.clip(chance, 1e-4, 1 - 1e-4)
    return -np.mean(np.log(np.where(result, chance, 1 - chance)))


def held_out_loss(pools, used, held_out, **options):
    """Pools that are not used are left pending, so that their strata still get a row."""
    known = pools.with_columns(result=pl.when(pl.Series(used)).then("result"))
    start = time.perf_counter()
    found = poolwise.estimate(known, **TIME, **options)
    seconds = time.perf_counter() - start
    by = [*options.get("by", []), "period"]
    rows = pools.filter(held_out).with_columns(
        period=pl.format("{}-W{}", "year", pl.col("week").cast(str).str.zfill(2))
    )
    rows = rows.join(found.to_polars().select(*by, "estimate"), on=by, how="left", nulls_equal=True)
    overall = poolwise.estimate(pools.filter(used))["estimate"][0]
    chance = 1 - (1 - rows["estimate"].fill_null(overall).to_numpy()) ** rows["size"].to_numpy()
    return log_loss(rows["result"].to_numpy(), chance), seconds


def by_bam(folder, pools, held_out, terms):
    if not has_peer("mgcv"):
        return np.nan, np.nan
    pools.with_columns(held_out=held_out.astype(int)).write_csv(folder / "bam.csv")
    command = [RSCRIPT, Path(__file__).with_suffix(".R"), folder / "bam.csv", terms]
    seconds, *chance = map(float, run(command).split())
    return log_loss(pools.filter(held_out)["result"].to_numpy(), chance), seconds


def held_out_pools(folder, random, splits=3):
    for name, (pools, options, terms) in programmes().items():
        found = []
        for _ in range(splits):
            held_out, quarter = random.random((2, len(pools))) < 0.25
            firth = min(
                held_out_loss(pools, ~held_out, held_out, estimator="firth", by=by)[0] for by in ([], ["species"])
            )
            few = held_out_loss(pools, ~held_out & quarter, held_out, prior="smooth", **options)[0]
            ours = held_out_loss(pools, ~held_out, held_out, prior="smooth", **options)
            found.append((firth, few, *ours, *by_bam(folder, pools, held_out, terms)))
        firth, few, ours, seconds, bam, bam_seconds = np.mean(found, axis=0)
        yield name, *(f"{loss:.4f}" for loss in (firth, few, ours, bam)), seconds, bam_seconds, bam_seconds / seconds


def real_time(folder, random):
    for name, (pools, options, _) in programmes().items():
        found = poolwise.backtest(pools, **TIME, **options).to_polars()
        for (ahead,), rows in found.group_by("ahead", maintain_order=True):
            loss = dict(zip(rows["method"], rows["log_loss"], strict=True))
            rivals = "smoothed", "this week, all strata", "last week, all strata", "earlier years, all strata"
            yield name, ahead, *(f"{loss[each]:.3f}" if each in loss else "" for each in rivals)


def true_prevalences(kind, random, year, week, zone):
    """With axes (year, week, zone), and which of them are hot spots."""
    shape = len(year), len(week), len(zone)
    peak = random.normal(33, 1.5, (shape[0], 1, 1))
    effects = [
        random.normal(0, sd, size)
        for sd, size in ((0.6, peak.shape), (0.35, shape[2]), (0.25, (shape[0], 1, shape[2])))
    ]
    truth = 0.008 * np.exp(sum(effects) - ((week[:, None] - peak) / 3.5) ** 2 / 2)
    is_spot = (random.random(shape) < 0.03) & (kind == "Spots")
    if kind == "Rough":
        truth *= random.lognormal(0, 0.6, shape)
    if kind == "No pattern":
        truth = random.lognormal(np.log(0.003), 1, shape)
    return np.minimum(np.where(is_spot, np.maximum(6 * truth, 0.01), truth), 0.5), is_spot


def simulated(kind, random, pools):
    """One run on the real pool sizes: a row for each tested stratum."""
    axes = [np.unique(pools[name].to_numpy()) for name in ("year", "week", "zone")]
    truth, is_spot = true_prevalences(kind, random, *axes)

    def places(*columns):
        return tuple(np.searchsorted(axis, np.asarray(column)) for axis, column in zip(axes, columns, strict=True))

    positive = random.binomial(pools["size"], truth[places(pools["year"], pools["week"], pools["zone"])]) > 0
    options = {"by": "zone", "threshold": THRESHOLD, **TIME}
    data = pools.with_columns(result=positive)
    ours = poolwise.estimate(data, prior="smooth", **options).to_polars().filter(pl.col("pools") > 0)
    theirs = poolwise.estimate(data, estimator="firth", **options)
    year, week, zone = places(*(ours["period"].str.slice(*part).cast(int) for part in ((0, 4), (6, 2))), ours["zone"])
    usual = (truth.cumsum(axis=0) - truth) / np.maximum(np.arange(len(truth)), 1)[:, None, None]
    here = truth[year, week, zone]
    return ours.with_columns(
        truth=here, is_spot=is_spot[year, week, zone], firth=theirs["estimate"], kind=pl.lit(kind),
        decided=theirs["verdict"] != "inconclusive", covered=(pl.col("lower") <= here) & (pl.col("upper") >= here),
        rose=here > truth[year, week - 1, zone], was_above=here > usual[year, week, zone],
    )  # fmt: skip


def worst_calibration(rows, chance, outcome):
    """The largest gap between the mean chance and the share that came true, in fifths of the range with 100 rows."""
    groups = rows.drop_nulls(chance).group_by((pl.col(chance) * 5).floor().clip(0, 4).alias("fifth"))
    gaps = groups.agg(pl.len(), gap=(pl.col(chance).mean() - pl.col(outcome).mean()).abs())
    return gaps.filter(pl.col("len") >= 100)["gap"].max()


def known_truths(random, runs=40):
    pools = programmes()["Fort Collins"][0].filter(pl.col("year") >= 2021)
    kinds = {"Smooth": runs, "Rough": runs, "Spots": 3 * runs, "No pattern": runs}
    return {kind: pl.concat([simulated(kind, random, pools) for _ in range(count)]) for kind, count in kinds.items()}


def truth_rows(found):
    for kind, rows in found.items():
        errors = [((rows[name] - rows["truth"]) ** 2).mean() for name in ("estimate", "firth")]
        verdicts = (rows["verdict"] != "inconclusive").mean() / rows["decided"].mean()
        gaps = worst_calibration(rows, "prob_rising", "rose"), worst_calibration(rows, "prob_above_usual", "was_above")
        yield kind, errors[0] / errors[1], rows["covered"].mean(), verdicts, *gaps


def hot_spot_rows(found):
    spots = found["Spots"].filter("is_spot")
    for name, rows in (("All", spots), ("With 500 mosquitoes or more", spots.filter(pl.col("individuals") >= 500))):
        yield name, len(rows), rows["covered"].mean(), (rows["verdict"] == "below").mean()


def large_programme(path, random, years, traps=2000, pools_a_year=33_334):
    rows = years * pools_a_year
    north, east = random.uniform(0, 1, (2, traps))
    trap, year, week, size = (random.integers(*span, rows) for span in ((0, traps), (0, years), (20, 42), (1, 51)))
    risk = (
        np.sin(6 * north[trap]) * np.cos(5 * east[trap]) + random.normal(0, 0.5, years)[year] - ((week - 33) / 5) ** 2
    )
    columns = {"trap": trap, "year": 2010 + year, "week": week, "lat": 35 + north[trap], "lon": east[trap] - 100}
    pl.DataFrame(columns | {"size": size, "result": random.binomial(size, 0.005 * np.exp(risk)) > 0}).write_csv(path)
    return path


def whole_process(*arguments):
    return time_and_memory(command_line(*arguments))


def speeds(folder, random):
    chicago = [CHICAGO, "--size", "NUMBER OF MOSQUITOES", "--year", "SEASON YEAR", "--week", "WEEK", "--by", "TRAP"]
    chicago += ["--lat", "LATITUDE", "--lon", "LONGITUDE", "-o", folder / "out.csv"]
    yield "Chicago by trap, with coordinates", *whole_process("estimate", *chicago, "--prior", "smooth")
    yield "The same, a backtest of three seasons", *whole_process("backtest", *chicago)
    options = [f"--{name}={name}" for name in (*TIME, *PLACE)] + [
        "--by=trap",
        "--prior=smooth",
        "-o",
        folder / "out.csv",
    ]
    for years in (5, 15):
        path = large_programme(folder / "large.csv", random, years)
        yield f"2,000 traps, {years} years, {years / 30:.2f} million pools", *whole_process("estimate", path, *options)


def main(folder, only=""):
    random = np.random.default_rng(14)
    if only in "held-out":
        header = ["", "Firth's best", "Smoothed, from a quarter", "Smoothed", "bam", "Seconds", "bam's", "Ratio"]
        print_table("Smoothing: held-out pools", header, held_out_pools(folder, random))
    if only in "real-time":
        header = ["", "Weeks ahead", "Smoothed", "This week's rate", "The last known", "Earlier years"]
        print_table("Smoothing: in real time", header, real_time(folder, random))
    if only in "truths":
        found = known_truths(random)
        header = ["Truth", "MSE / Firth's", "Coverage", "Verdicts / CDC's", "`prob_rising`", "`prob_above_usual`"]
        print_table("Smoothing: known truths", header, truth_rows(found))
        print_table("Smoothing: hot spots", ["Hot spots", "Strata", "Covered", "Called `below`"], hot_spot_rows(found))
    if only in "speed":
        print_table("Smoothing: speed", ["Whole process", "Seconds", "Peak MB"], speeds(folder, random))
