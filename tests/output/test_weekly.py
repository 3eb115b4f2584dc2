"""The weekly report, against the commands that it is built from and a programme's published tables."""

import datetime as dt
import io
import re

import numpy as np
import openpyxl
import polars as pl
import pytest
from helpers import CHICAGO, read_rows, real_file, refused

import poolwise

POOLS, TRAPS = (poolwise.example(table=name).to_polars() for name in ("seasons", "season-traps"))
ZONES = {"by": "zone", "date": "date"}
INDEX = ZONES | {"traps": TRAPS, "species": "species", "visit": ["trap", "date"]}
LAST = "2025-W33"


def row(result, **labels):
    return result.to_polars().filter(**labels).row(0, named=True)


def page(result, folder):
    result.write(folder / "week.html")
    return (folder / "week.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def full():
    return poolwise.report(POOLS, **INDEX, lat="lat", lon="lon", threshold=0.3, subtotal="North=NE,NW")


@pytest.mark.parametrize(("area", "zone", "merge"), [("SE", "SE", []), ("All", "total", []), ("North", "N", "N=NE,NW")])
def test_its_figures_are_those_of_vector_index(full, area, zone, merge):
    ours = row(full, area=area, species="total")
    for name, options in (("vector_index", {}), ("smoothed", {"prior": "smooth", "ahead": 2})):
        index = poolwise.vector_index(POOLS, **INDEX, totals=True, merge=merge, **options)
        theirs = row(index, zone=zone, period=LAST, species="total")
        assert [ours[name], ours[f"{name}_upper"]] == pytest.approx([theirs["vector_index"], theirs["upper"]])
        assert (ours["caught"], ours["pools"]) == (theirs["caught"], theirs["pools"])


def test_the_first_screen_names_the_week_and_what_is_over(full):
    assert full.period == "Week 33 of 2025: 10 to 16 August 2025"
    totals = full.to_polars().filter(species="total")
    assert f"highest in {totals.filter(kind='area').sort('vector_index')['area'][-1]}," in full.sentences[1]
    over = set(totals.filter(pl.col("vector_index") >= 0.3, pl.col("kind") != "all")["area"])
    assert set(re.findall(r"in (\w+) \(", full.sentences[3])) == over != set()
    assert totals["area"].to_list() == ["NE", "NW", "North", "SE", "SW", "All"]
    assert not full.caveats


def test_as_of_is_the_report_that_was_made_then():
    early = [table.filter(pl.col("date") <= "2024-08-03") for table in (POOLS, TRAPS)]
    then, rerun = (
        poolwise.report(early[0], **INDEX | {"traps": early[1]}),
        poolwise.report(POOLS, **INDEX, as_of="2024-W31"),
    )
    assert rerun.summary == then.summary
    assert rerun.to_dict() == then.to_dict()


@pytest.mark.parametrize(
    "threshold", [{"threshold": "1%"}, {"threshold": 0.01, "per": 1}, {"threshold": 10, "per": 1000}]
)
def test_a_prevalence_threshold_in_any_units(threshold):
    ours = row(poolwise.report(POOLS, **ZONES, **threshold, estimator="firth"), area="SE")
    theirs = row(poolwise.estimate(POOLS, **ZONES, threshold=0.01), zone="SE", period=LAST)
    assert ours["prob_over"] == pytest.approx(1 - theirs["prob_below"])
    assert ours["threshold"] / ours["per"] == pytest.approx(0.01)


def test_a_spike_that_smoothing_doubts_is_said():
    last = pl.col("date") >= "2025-08-10"
    quiet = POOLS.with_columns(result=pl.when(last).then(pl.lit("negative")).otherwise("result")).filter(
        ~last | (pl.col("zone") != "NE")
    )
    spike = (
        POOLS.filter(last, zone="NE")
        .head(2)
        .with_columns(size=pl.lit(5, pl.Int64), result=pl.Series(["positive", "negative"]))
    )
    result = poolwise.report(pl.concat([quiet, spike]), **ZONES, threshold="5%")
    assert [text.partition(":")[0] for text in result.disagreements if "opposite sides" in text] == ["NE"]


def test_pending_results_give_no_all_clear(tmp_path):
    waiting = (pl.col("date") >= "2025-08-10") & (pl.col("zone") == "SE") & (pl.col("species") == "tarsalis")
    pools = POOLS.with_columns(result=pl.when(waiting).then(pl.lit("pending")).otherwise("result"))
    result = poolwise.report(pools, **INDEX, threshold=1.2)
    assert "wherever it was measured in full" in result.sentences[-1]
    assert result.caveats[0] == f"Results are pending for {POOLS.filter(waiting).height} pools of this week, from SE."
    assert "The index in SE lacks a species" in result.summary
    assert result.more_tables["Season"]["incomplete"][-1] == "SE"
    assert "*</td>" in page(result, tmp_path)


def test_a_zone_named_all_is_not_the_total():
    result = poolwise.report(POOLS, **ZONES, merge="All=NE")
    assert (
        result.more_tables["Season"]["All"][-1]
        == row(result, kind="all")["rate"]
        != row(result, area="All (area)")["rate"]
    )


def test_a_map_of_no_positives(tmp_path):
    assert "The map" in page(poolwise.report(POOLS.with_columns(result=0), **ZONES, lat="lat", lon="lon"), tmp_path)


def test_traps_that_did_not_report_or_have_no_place():
    gone, unplaced = POOLS.filter(pl.col("date") >= "2025-08-10")["trap"].unique().sort()[:2]
    keep = (pl.col("trap") != gone) | (pl.col("date") < "2025-08-10")
    pools = POOLS.filter(keep).with_columns(pl.when(pl.col("trap") != unplaced).then(pl.col("lat", "lon")))
    result = poolwise.report(pools, **INDEX | {"traps": TRAPS.filter(keep)}, lat="lat", lon="lon")
    assert [name.rpartition(" ")[2] for name in result.more_tables["Traps that did not report"]["trap"]] == [gone]
    assert result.checks[-1].endswith(f"{unplaced}.")
    assert row(result, area="All", species="total")["pools"] == pools.filter(pl.col("date") >= "2025-08-10").height


@pytest.mark.parametrize(
    "pools",
    [
        POOLS.filter(pl.col("date") >= "2025"),
        POOLS.filter(pl.col("date") >= "2025-08-10"),
        POOLS.with_columns(result=0),
    ],
    ids=["one season", "one week", "no positives"],
)
def test_what_does_not_apply_is_left_out(pools, tmp_path):
    text = page(poolwise.report(pools, **ZONES, threshold="1%"), tmp_path)
    assert not re.search(r"\bnan\b|\bNone\b(?! of)|The map|Chance above usual", re.sub('src=".*?"', "", text))


def test_the_files_hold_text_as_text_and_dates_as_dates(tmp_path):
    hostile = '=1+1<script>"'
    pools = POOLS.with_columns(pl.col("zone").replace("NE", hostile))
    result = poolwise.report(
        io.BytesIO(pools.write_csv().encode()), **ZONES, title=hostile, trap="trap", lat="lat", lon="lon"
    )
    text = page(result, tmp_path)
    assert "<script" not in text
    assert not re.search(r'(src|href)="(?!data:)', text)
    result.write(tmp_path / "week.xlsx")
    book = openpyxl.load_workbook(tmp_path / "week.xlsx")
    assert (book["Results"]["A2"].value, book["Results"]["A2"].data_type) == (hostile, "s")
    assert list(book["Season"].values)[-1][:3] == (LAST, dt.datetime(2025, 8, 10), dt.datetime(2025, 8, 16))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "zone"}, "when the pools"),
        (ZONES | {"subtotal": "N=NE,XX"}, "'XX'"),
        (ZONES | {"subtotal": ["N=NE,NW", "E=NE,SE"]}, "twice"),
        (ZONES | {"subtotal": "SE=NE,NW"}, "in use"),
        (ZONES | {"visit": "trap"}, "needs"),
        (ZONES | {"threshold": 0.5}, "a share or a percentage"),
        (INDEX | {"threshold": "1%"}, "no percentage"),
        (ZONES | {"result": ["result", "other"]}, "one target"),
    ],
)
def test_what_it_refuses(options, message):
    with refused(message):
        poolwise.report(POOLS.with_columns(other="result"), **options)


def test_the_chance_that_an_index_is_below_is_calibrated():
    random, strata, traps = np.random.default_rng(1), 1500, 10
    abundance, rate = random.uniform(10, 60, strata), random.lognormal(np.log(0.01), 1, strata).clip(max=0.06)
    zone = np.repeat(np.arange(strata), traps)
    catch = random.negative_binomial(2, 2 / (2 + abundance[zone]))
    pools = {"zone": zone, "size": catch, "result": random.binomial(catch, rate[zone]) > 0}
    chance = poolwise.vector_index(pools, traps={"zone": zone, "catch": catch}, by="zone", threshold=0.4)["prob_below"]
    for low in (0, 0.25, 0.5, 0.75):
        some = (chance >= low) & (chance <= low + 0.25)
        assert (abundance * rate < 0.4)[some].mean() == pytest.approx(chance[some].mean(), abs=0.1)


def test_fort_collins_week_33():
    pools, traps = (real_file(f"fort-collins-2025/{name}_database_update.csv") for name in ("wnv-s", "culex"))
    result = poolwise.report(
        pools, traps=traps, size="total", result="test_code", species="spp", catch="total", by="zone", year="year",
        week="week", visit=["trap_id", "trap_date", "zone", "week"], repeats="once", estimator="firth",
        traps_where=["method=L", "trap_status!=malfunction"], subtotal="FC=NW,NE,SE,SW",
        where="total>1",  # The published rates leave out pools of one.
    )  # fmt: skip
    tables = [read_rows(real_file(f"fort-collins-2025/table{number}a.csv")) for number in (1, 2, 3)]
    for index, catches, rates in zip(*tables, strict=True):
        for species in ("Pipiens", "Tarsalis") if index["zone"] != "NA" else ():
            ours = row(result, area=index["zone"], species=species)
            assert (ours["caught"], ours["trap_nights"]) == (
                int(catches[f"collected_{species}"]),
                int(catches["trap_L"]),
            )
            assert (ours["rate"] or 0) == pytest.approx(float(rates[f"pir_{species}"]), abs=0.051)
            assert (ours["vector_index"] or 0) == pytest.approx(float(index[f"vi_{species}"]), abs=0.0051)


def test_a_chicago_week_is_a_small_file(tmp_path):
    result = poolwise.report(
        real_file("chicago-portal/wnv.csv"), **CHICAGO, year="SEASON YEAR", week="WEEK", as_of="2016-W32", trap="TRAP",
        lat="LATITUDE", lon="LONGITUDE",
    )  # fmt: skip
    assert len(result.more_tables["Hot spots"]) == 10
    assert len(page(result, tmp_path)) < 2e6


@pytest.mark.parametrize("by", [{}, {"by": "zone"}, {"by": "zone", "species": "species", "merge": "East=NE,SE"}])
def test_pending_pools_are_counted_once_and_need_no_size(by):
    waiting = pl.col("date").is_between(pl.lit("2025-08-03"), pl.lit("2025-08-16")) & (pl.col("zone") == "SE")
    pools = POOLS.filter(pl.col("date") >= "2025").with_row_index("tube")
    pools = pools.with_columns(
        result=pl.when(waiting).then(pl.lit("pending")).otherwise("result"), size=pl.when(~waiting).then("size")
    )
    expected = f"Results are pending for {pools.filter(waiting, pl.col('date') >= '2025-08-10').height} pools"
    assert poolwise.report(pools, date="date", **by).caveats[0].startswith(expected)
    two_rows_each = pl.concat([pools, pools.filter(waiting)])
    assert poolwise.report(two_rows_each, date="date", pool_id="tube", **by).caveats[0].startswith(expected)


def test_what_a_map_learned_of_one_target_is_no_notice():
    pools = POOLS.filter(pl.col("date") >= "2025").with_columns(other="result")
    result = poolwise.report(pools, **ZONES, result=["result", "other"], where="target=other", lat="lat", lon="lon")
    assert "Hot spots" in result.more_tables
    assert not [notice for notice in result.notices if "learned" in notice]


@pytest.mark.parametrize("slip", ["oldtown", "OLD TOWN"])
def test_areas_spelled_alike_never_share_their_figures(slip):
    pools = {"zone": ["Old Town", slip, "South"], "date": ["2025-08-12"] * 3, "n": [20, 2, 10], "y": [8, 0, 1]}
    options = {"by": "zone", "date": "date", "pools": "n", "positives": "y", "size": 25}
    with refused("may be one label or two. If they are one, give --merge"):
        poolwise.report(pools, **options)
    merged = poolwise.report(pools, **options, merge=f"Old Town=Old Town,{slip}")
    assert (row(merged, area="Old Town")["pools"], row(merged, area="Old Town")["positives"]) == (22, 8)


def test_a_subtotal_takes_both_spellings_of_the_trap_table():
    traps = TRAPS.with_columns(zone=pl.when(pl.col("trap") == "T01").then(pl.lit("ne")).otherwise("zone"))
    found = poolwise.report(POOLS, **(INDEX | {"traps": traps}), subtotal="North=NE,NW")
    clean = poolwise.report(POOLS, **INDEX, subtotal="North=NE,NW")
    assert row(found, area="North", species="total") == row(clean, area="North", species="total")


def test_coordinates_may_come_from_the_trap_table(full):
    traps = TRAPS.join(POOLS.select("trap", "lat", "lon").unique(), on="trap", maintain_order="left")
    pools, options = POOLS.drop("lat", "lon"), INDEX | {"traps": traps, "lat": "lat", "lon": "lon"}
    with refused("If the coordinates are in the trap table, add that table with --join"):
        poolwise.report(pools, **options)
    found = poolwise.report(pools, **options, join=traps, on="trap")
    assert found.more_tables["Hot spots"]["lat"].tolist() == full.more_tables["Hot spots"]["lat"].tolist()


def three_areas(pools_of_b=3, catch_of_b=100):
    """In one week. B alone has positives."""
    pools = {"zone": ["A", "B", "C"], "date": ["2025-08-12"] * 3, "n": [3, pools_of_b, 3], "y": [0, pools_of_b // 2, 0]}
    traps = {"zone": ["A", "B", "C"], "date": ["2025-08-12"] * 3, "catch": [100, catch_of_b, 100]}
    options = {"pools": "n", "positives": "y", "size": 25, "threshold": 1, "subtotal": "AB=A,B"}
    return poolwise.report(pools, traps=traps, **ZONES, **options)


def test_no_all_clear_where_more_were_tested_than_caught():
    summary = three_areas(catch_of_b=5).summary
    assert "under the threshold of 1 wherever it was measured in full" in summary
    assert "The index in B rests on a catch that is smaller than the number tested" in summary


def test_a_subtotal_that_lacks_an_area_says_so():
    assert row(three_areas(), area="AB")["prob_over"] is not None
    found = three_areas(pools_of_b=0)
    for area in ("AB", "All"):
        assert row(found, area=area)["prob_over"] is None
        assert "covers strata that lack pools or traps" in row(found, area=area)["note"]
    assert found.more_tables["Season"]["incomplete"].tolist() == ["B, AB, All"]


def test_areas_of_one_name_keep_their_own_chances():
    pools = {"zone": ["(blank)", None], "date": ["2025-08-12"] * 2, "y": [9, 0]}
    found = poolwise.report(pools, **ZONES, pools=20, positives="y", size=10, threshold="1%")
    assert re.search(r"in \(blank\) \([\d.]+%; over 99% likely to be truly over", found.summary)
