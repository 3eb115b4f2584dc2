"""Rows of sums are told by label and arithmetic together."""

import io
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import FAULTS
from reading_tools import advised, read, refusal, tally

import poolwise
from poolwise.tables.rows.sums.addition import Addition

COUNTS = {"pools": "pools", "positives": "positives", "size": 10}
ZONES = "zone,pools,positives\nA,20,2\nB,20,3\n"


def test_subtotals_in_a_later_column(monkeypatch):
    path = FAULTS / "subtotals.csv"
    for limit in (10**9, 0):
        monkeypatch.setattr("poolwise.tables.sources.delimited._SMALL_FILE", limit)
        for data in (path, pd.read_csv(path), pl.read_csv(path), pl.scan_csv(path), pd.read_csv(path).to_dict("list")):
            result = poolwise.estimate(data, **COUNTS, by="year")
            assert (result["pools"].tolist(), result.skipped) == ([40, 40], {"total row": 2})
    assert tally(poolwise.estimate(FAULTS / "sum_row.csv", **COUNTS)) == (5, 40)


@pytest.mark.parametrize(
    "label", ["Sum", "Overall", "Gesamt", "TOTAL:", "Grand Total", "All zones", "Total 2024", "Summe", "合計"]
)
def test_a_sum_above_or_below(label):
    assert tally(read(f"{ZONES}{label},40,5\n", **COUNTS)) == (5, 40)
    assert tally(read(ZONES.replace("A,", f"{label},40,5\nA,"), **COUNTS)) == (5, 40)


@pytest.mark.parametrize(
    "text",
    [
        ZONES + ",40,5\n",
        ZONES + "Total,60,9\n",
        ZONES + "Mean,20,2\n",
        ZONES + "A total,30,4\n",
        "pools,positives,zone\n20,2,A\n20,3,B\n40,5,\n",
    ],
)
def test_a_doubtful_row_stops_with_advice_that_works_both_ways(text):
    drop, keep = advised(refusal(read, text, **COUNTS), "--where")
    frame = pd.read_csv(io.StringIO(text))
    assert tally(read(text, **COUNTS, where=drop)) == (5, 40)
    assert tally(read(text, **COUNTS, where=keep)) == (frame["positives"].sum(), frame["pools"].sum())


def test_blank_subtotals_and_their_grand_total():
    text = (
        "year,zone,pools,positives\n1,A,20,2\n1,B,20,3\n1,,40,5\n2,A,5,1\n2,,5,1\n3,A,6,0\n3,B,7,1\n3,,13,1\n,,58,7\n"
    )
    drop = advised(refusal(read, text, **COUNTS), "--where")[0]
    assert tally(read(text, **COUNTS, where=drop)) == (7, 58)


def test_a_blank_sum_among_other_blanks_is_not_left_to_a_filter():
    text = "year,pools,positives\n2024,20,2\n,20,4\n,5,1\n,45,7\n"
    message = refusal(read, text, **COUNTS)
    assert "row 5 may be a sum" in message
    assert "If it is a sum, delete it" in message
    assert tally(read(text, **COUNTS, where=advised(message, "--where"))) == (14, 90)


def test_rows_that_only_look_like_sums_are_data():
    assert tally(poolwise.estimate(FAULTS / "total_is_a_label.csv", by="test")) == (1, 3)
    assert tally(read(ZONES + "C,40,5\n", **COUNTS)) == (10, 80)
    assert tally(read(ZONES + ",30,1\n", **COUNTS)) == (6, 70)
    assert tally(read(ZONES + "Aflatoxin total,50,4\n", **COUNTS)) == (9, 90)
    assert tally(read("zone,pools,positives,note\nA,20,2,x\nB,20,3,y\nC,40,5,\n", **COUNTS)) == (10, 80)
    assert tally(read("assay,size,result\nIgM,10,neg\nTotal,10,pos\nIgM,10,neg\nIgG,10,neg\n")) == (1, 4)
    assert tally(read("size,result,note\n10,0,wet\n10,0,dry\n20,0,\n")) == (0, 3)
    assert tally(read("assay,size,result\nTotal,10,1\nTotal,10,0\n")) == (1, 2)
    assert tally(read("note,size,result\n,10,neg\n,10,neg\nall dead,20,neg\n")) == (0, 3)


def test_a_grand_total_covers_labels_with_the_word():
    assert tally(read(ZONES + "Aflatoxin total,50,4\nTotal,90,9\n", **COUNTS)) == (9, 90)


@pytest.mark.parametrize("row", ["Sum,35,1", "Total,35,", "Total,,1", "Total,35,1/3"])
def test_a_sum_of_single_pools(row):
    assert tally(read(f"id,size,result\na,10,1\nb,10,0\nc,15,0\n{row}\n")) == (1, 3)


def test_margins_in_a_frames_index():
    frame = pd.DataFrame({"pools": [20, 20], "positives": [2, 3]})
    frame.loc["Total"] = frame.sum()
    assert tally(poolwise.estimate(frame, **COUNTS)) == (5, 40)


def test_sums_in_the_trap_table():
    def abundance(text, **options):
        pools = {"size": [10], "result": [1]}
        return poolwise.vector_index(pools, traps=io.BytesIO(text.encode()), **options)["abundance"][0]

    assert abundance("trap,catch\na,10\nb,30\nSum,40\n") == 20
    drop, keep = advised(refusal(abundance, "trap,catch\na,10\nb,50\n,60\n"), "--traps-where")
    assert [abundance("trap,catch\na,10\nb,50\n,60\n", traps_where=rule) for rule in (drop, keep)] == [30, 40]


def test_runs_with_their_sums_beyond_one_batch():
    rng = random.Random(1)
    runs = [[rng.randint(1, 9) for _ in range(rng.randint(1, 4))] for _ in range(3000)]
    values = np.array([value for run in runs for value in (sum(run), *run)], dtype=float)
    every_row = np.ones(len(values), dtype=bool)
    assert [values[run[1:]].tolist() for run in Addition([values]).runs_with_sums(every_row)] == runs
    values[-1] += 0.5
    assert not Addition([values]).runs_with_sums(every_row)


def test_a_sum_below_a_million_rows():
    rows = 2**20 + 1
    frame = pl.DataFrame({"zone": ["A"] * rows + ["Sum"], "pools": [2] * rows + [2 * rows]})
    assert tally(poolwise.estimate(frame.with_columns(positives=pl.col("pools") // 2), **COUNTS)) == (rows, 2 * rows)


@pytest.mark.parametrize("seed", range(40))
def test_any_layout_of_sums_leaves_the_counts_alone(seed):
    rng = random.Random(seed)
    rows = [
        [year, zone, rng.randint(5, 9), rng.randint(0, 4)]
        for year in ("2024", "2025")
        for zone in "ABC"[: 2 + seed % 2]
    ]

    def total(labels, column=None, value=None):
        return [*labels, *np.sum([row[2:] for row in rows if column is None or row[column] == value], axis=0)]

    word, lines = rng.choice(["Total", "Subtotal", "Sum", "Gesamt"]), []
    style = rng.choice([("{}", word), ("{} " + word, ""), (word, "")])
    above = rng.random() < 0.5
    for year in ("2024", "2025"):
        own, subtotal = [row for row in rows if row[0] == year], total([part.format(year) for part in style], 0, year)
        lines += [subtotal, *own] if above else [*own, subtotal]
    if rng.random() < 0.5:
        lines += [total([word, zone], 1, zone) for zone in "AB"]
    if rng.random() < 0.5:
        lines.append(total(["Grand total", ""]))
    text = "year,zone,pools,positives\n" + "".join(",".join(map(str, line)) + "\n" for line in lines)
    assert tally(read(text, **COUNTS)) == tuple(total([])[::-1])


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("zone,pools,positives\nA,21,0\nB,34,1\nStatewide,55,1\n", (1, 55)),
        ("zone,pools,positives\nYTD,40,0\nA,20,0\nB,20,0\n", (0, 40)),
        ("zone,pools,positives\nA,21,0\nB,34,1\n\nColorado,55,1\n", (1, 55)),
        ("zone,pools,positives\nA,1,0\nB,2,1\nC,3,0\nD,4,0\nE,7,1\nColorado,17,2\n", (2, 17)),
        ("zone,pools,positives\nNorth,30,3\na,20,1\nb,10,2\nSouth,40,1\nc,15,0\nd,25,1\n", (4, 70)),
        ("zone,pools,positives\na,20,1\nb,10,2\nNorth,30,3\nc,15,0\nd,25,1\nSouth,40,1\n", (4, 70)),
    ],
)
def test_sums_that_only_the_layout_shows(text, right):
    message = refusal(read, text, **COUNTS)
    assert tally(read(text, **COUNTS, where=advised(message, "--where")[0])) == right


def test_a_pivot_table_does_not_pass_once_its_grand_total_is_dropped():
    text = "zone,pools,positives\nNorth,30,3\na,20,1\nb,10,2\nSouth,40,1\nc,15,0\nd,25,1\nGrand Total,70,4\n"
    assert "zone!=North,South" in refusal(read, text, **COUNTS, where="zone!=Grand Total")
    assert tally(read(text, **COUNTS, where="zone!=Grand Total,North,South")) == (4, 70)


def test_a_sum_below_an_empty_row_in_a_table_without_labels():
    assert "row 5 may be a sum" in refusal(read, "pools,positives\n21,0\n34,1\n\n55,1\n", **COUNTS)
    assert "row 5 may be a sum" in refusal(read, "size,result\n10,1\n12,0\n\n22,1\n")
    assert tally(read("pools,positives\n21,0\n34,1\n55,1\n", **COUNTS)) == (2, 110)


def test_a_footnote_is_no_stratum():
    result = read("zone,size,result\nA,10,1\nB,10,0\n\n* Tested by RT-PCR\n", by="zone")
    assert (result["zone"].tolist(), result.skipped) == (["A", "B"], {"footnote": 1})
