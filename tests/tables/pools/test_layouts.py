"""Totals only, Ct values and unknown sizes."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import FAULTS, cli, close, csv_rows, only, real_file, refused
from reading_tools import read, tally

import poolwise

TOTALS = {"pools": "pools_run", "positives": "pools_pos"}


def mle(positives, pools, size):
    return 1 - (1 - positives / pools) ** (1 / size)


def test_totals_give_the_exact_mir_and_the_mle_of_equal_pools():
    options = TOTALS | {"individuals": "insects_tested", "by": "district", "per": 1000}
    result = poolwise.estimate(FAULTS / "totals_only.csv", **options, estimator=["mir", "mle"])
    assert result["estimate"] == pytest.approx([4.0, 4.2056, 2.0, 2.0496], abs=5e-5)
    assert result.summary.endswith("taken as nearly equal, of 25 individuals.")
    assert "Pool sizes were not known" in result.method
    typed = cli(
        "estimate", "--positives", 4, "--pools", 40, "--individuals", 1000, "--estimator", "mle", "--format", "csv"
    )
    assert float(csv_rows(typed.stdout)[0]["estimate"]) == close(mle(4, 40, 25), 1e-9)


def test_uneven_totals_become_two_neighbouring_sizes():
    by_hand = poolwise.estimate(positives=[3, 1], pools=[7, 3], size=[10, 11])
    assert only(poolwise.estimate(positives=4, pools=10, individuals=103)) == only(by_hand)


def test_any_totals_keep_their_pools_positives_and_individuals():
    random = np.random.default_rng(1)
    pools = random.integers(1, 60, 500)
    individuals, positives = random.integers(pools, 50 * pools + 1), random.integers(0, pools + 1)
    table = {"g": np.arange(500), "n": pools, "y": positives, "total": individuals}
    result = poolwise.estimate(table, by="g", pools="n", positives="y", individuals="total", estimator="mir")
    assert [result[name].tolist() for name in ("pools", "positives", "individuals")] == [
        each.tolist() for each in (pools, positives, individuals)
    ]
    assert result["estimate"] == close(positives / individuals, 1e-12)


def test_totals_serve_the_other_commands():
    sized = {"zone": list("aabb"), "site": list("pqrs"), "n": [40, 20, 30, 10], "y": [4, 1, 9, 2], "k": [25, 10, 8, 50]}
    table = sized | {"total": [1000, 200, 240, 500]}
    for command, options, column in (
        (poolwise.compare, {"between": "zone"}, "lower"),
        (poolwise.regress, {"formula": "y ~ zone"}, "estimate"),
        (poolwise.estimate, {"cluster": "site"}, "upper"),
        (poolwise.vector_index, {"traps": {"catch": [900, 1500]}}, "upper"),
    ):
        results = [
            command(table, pools="n", positives="y", **options, **size)
            for size in ({"size": "k"}, {"individuals": "total"})
        ]
        assert results[1][column] == close(results[0][column], 1e-9)
        assert results[0].summary.endswith("Each pool held 8 to 50 individuals.")
        assert "nearly equal, of 8 to 50 individuals. Where over a tenth are positive" in results[1].summary
    assert poolwise.check(table, pools="n", positives="y", size="k").summary.endswith("8 to 50 individuals.")
    with refused("no pool's own size"):
        poolwise.check(table, pools="n", positives="y", individuals="total")


def test_a_total_is_not_taken_for_a_size():
    with refused("--individuals insects_tested in place of --size"):
        poolwise.estimate(FAULTS / "totals_only.csv", **TOTALS, size="insects_tested")
    unnamed = {"n": [40, 20, 9], "y": [4, 1, 0], "k": [1000, 430, 260]}
    with refused("rises with the number of pools.*name the column 'pool size'"):
        poolwise.estimate(unnamed, pools="n", positives="y", size="k")
    renamed = poolwise.estimate(unnamed | {"pool size": unnamed["k"]}, pools="n", positives="y", size="pool size")
    assert only(renamed)["individuals"] == 50_940
    assert "individuals=" in renamed.notices[0]
    for pools, sizes in (([2, 4, 10], [5, 10, 25]), ([8, 8, 8], [10, 100, 1000])):
        assert not poolwise.estimate(
            {"n": pools, "y": [1, 1, 1], "k": sizes}, pools="n", positives="y", size="k"
        ).notices


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"individuals": 25}, "from 1 to"),
        ({"individuals": 1000, "size": 25}, "cannot go with --size"),
        ({"individuals": 1000, "positives": [1, 2], "pools": [10, 30]}, "each entry, or of all"),
        ({"data": {"y": [4], "t": [25]}, "positives": "y", "individuals": "t"}, "fewer individuals than pools"),
        ({"data": {"size": [5]}, "positives": None, "pools": None, "individuals": 5}, "needs --pools"),
    ],
)
def test_impossible_totals_stop(options, message):
    with refused(message):
        poolwise.estimate(**{"positives": 4, "pools": 40} | options)


def test_a_row_of_sums_and_an_unknown_total_are_skipped():
    text = "county,n,y,t\nA,40,4,1000\nB,20,1,500\nTotal,60,5,1500\n"
    assert only(read(text, pools="n", positives="y", individuals="t"))["individuals"] == 1500
    result = read("n,y,t\n40,4,1000\n20,1,NA\n", pools="n", positives="y", individuals="t")
    assert result.notices == ("Pools skipped for an unknown size: 20 (1 positive, 19 negative).",)


def test_cts_up_to_the_cut_off_are_positive():
    for name, label in (("ct.csv", None), ("ct_blank.csv", "=negative")):
        row = only(poolwise.estimate(FAULTS / name, result="ct", ct_max=35, label=label, estimator="mle"))
        assert (row["positives"], row["pools"], row["estimate"]) == (2, 10, close(0.022067, 2e-5))
    with refused("row 5.*a blank may be a negative pool or one that has not been run.*=negative.*=skip"):
        poolwise.estimate(FAULTS / "ct_blank.csv", result="ct", ct_max=35)
    assert tally(poolwise.estimate(FAULTS / "ct_blank.csv", result="ct", ct_max=35, label="=skip")) == (2, 3)
    with refused("--ct-max"):
        poolwise.estimate(FAULTS / "ct.csv", result="ct")


def test_cts_as_instruments_write_them():
    positive = ["24,613", "35", "35.0", "1", "<15", "Positive"]
    negative = ["35,01", "Undetermined", "UNDET", "No Ct", "no cq", ">40", "> 35", "≥45", "0", "0,00", "-", "neg"]
    text = "size;result\n" + "".join(f"10;{cell}\n" for cell in [*positive, *negative, "pending"])
    result = read(text, ct_max=35)
    assert (tally(result), result.skipped) == ((6, 18), {"pending": 1})


@pytest.mark.parametrize("cell", ["N/A", "NaN", "ND", ">30", "<38", "24613", "-1"])
def test_a_ct_with_two_readings_stops_until_it_is_labelled(cell):
    text = f"size,result\n10,20\n10,{cell}\n"
    with refused("--label"):
        read(text, ct_max=35, label="=negative")
    assert tally(read(text, ct_max=35, label=f"{cell}=negative")) == (1, 2)


def test_a_row_with_no_pool_needs_no_ct():
    assert tally(read("site,size,result\na,10,20\nb,0,\nc,,\nd,10,0\n", ct_max=35)) == (1, 2)


def test_fort_collins_cts():
    path = real_file("fort-collins-2025/wnv-s_*")
    frame = pl.read_csv(path, null_values="NA", infer_schema_length=None).filter(pl.col("total") > 0).drop_nulls("cq")
    result = poolwise.estimate(path, size="total", result="cq", ct_max=35, label="NA=skip")
    assert tally(result) == (frame["cq"].is_between(0, 35, closed="right").sum(), len(frame))


def test_an_unknown_size_is_skipped_however_it_was_saved():
    path, parquet = FAULTS / "size_na.csv", io.BytesIO()
    pl.read_csv(path, null_values="NA").write_parquet(parquet)
    for data in (path, pd.read_csv(path), io.BytesIO(parquet.getvalue())):
        result = poolwise.estimate(data, estimator="mle")
        assert (tally(result), only(result)["estimate"]) == ((1, 4), close(0.014281, 5e-5))
        assert result.skipped == {"unknown size": 1}
        assert result.notices == ("Pools skipped for an unknown size: 1 (0 positive, 1 negative).",)


def test_a_pool_of_unknown_size_counts_once():
    result = read("id,size,a,b\np,NA,1,1\np,NA,1,1\nq,5,0,1\nr,5,0,0\n", pool_id="id", result=["a", "b"])
    assert result.notices == ("Pools skipped for an unknown size: 1 (1 positive, 0 negative).",)
    assert result.skipped == {"unknown size": 2}


def test_sizes_that_are_known_only_for_positives_stop():
    text = "size,result\n" + "20,1\n" * 3 + "NA,0\n" * 9
    with refused("only for positive pools.*--allow-dependent size"):
        read(text)
    assert tally(read(text, allow_dependent="size")) == (3, 3)
    with refused("no tested pool's size"):
        read("size,result\nNA,0\n")
