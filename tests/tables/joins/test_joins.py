"""Columns that are looked up in other tables."""

import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from helpers import cli, csv_rows, only, refused
from reading_tools import tally

import poolwise
from poolwise.api.preview import NamedBytes

FIELD = "pool,trap,size\nP1,T1,10\nP2,T1,10\nP3,T2,10\nP4,T3,10\n"
LAB = "Sample;Result\nP3;neg\nP1;pos\nP2;neg\nP9;pos\n"
SITES = "trap,zone,lat,lon\nT1,North,40.5,-105.1\nT2,South,40.4,-105\nT3,South,40.3,-105\nT8,West,40,-106\n"


def named(name, text):
    return NamedBytes(f"{name}.csv", text.encode())


def joined(field=FIELD, lab=LAB, on="pool=sample", **options):
    return poolwise.estimate(named("field", field), join=named("lab", lab), on=on, **options)


def test_rows_without_a_partner_are_counted_on_both_sides():
    result = joined()
    assert tally(result) == (1, 3)
    assert list(map(str, result.accounts)) == [
        "field.csv: 4 rows read, 3 used, 1 skipped (not tested: 1).",
        "lab.csv: 4 rows read, 3 used, 1 skipped (unmatched: 1).",
    ]
    assert result.skipped == {"not tested": 1}
    notices = " ".join(result.notices)
    assert "match no row of lab.csv (1)" in notices
    assert "Results in lab.csv that match no row of field.csv (1) were left out. The first is in row 5" in notices


def test_two_joins_on_the_command_line(tmp_path):
    for name, text in (("field", FIELD), ("lab", LAB), ("sites", SITES)):
        (tmp_path / f"{name}.csv").write_text(text)
    joins = "--join lab.csv --on pool=sample --join sites.csv --on trap"
    done = cli("estimate", "field.csv", *f"{joins} --by zone --format csv".split(), cwd=tmp_path)
    assert [(row["zone"], row["positives"], row["pools"]) for row in csv_rows(done.stdout)] == [
        ("North", "1", "2"),
        ("South", "0", "1"),
    ]
    (config := tmp_path / "a.toml").write_text(
        'file = "field.csv"\njoin = ["lab.csv", "sites.csv"]\non = ["pool=sample", "trap"]\nwhere = "lat>40.45"\n'
    )
    assert tally(poolwise.estimate(config=config)) == (1, 2)


def test_a_key_may_come_from_an_earlier_join_and_two_may_share_a_name():
    tables = [LAB.replace("Sample", "id"), SITES.replace("trap", "id"), "zone,district\nNorth,A\nSouth,A\n"]
    on = ["pool=id", "trap=id", "zone"]
    row = only(poolwise.estimate(io.StringIO(FIELD), join=list(map(io.StringIO, tables)), on=on, by="district"))
    assert (row["district"], row["pools"]) == ("A", 3)


def test_joined_columns_serve_as_covariates_and_coordinates():
    counts = {"trap": ["T1", "T2"], "positive": [4, 12]}
    fit = poolwise.regress(counts, join=io.StringIO(SITES), on="trap", formula="positive ~ zone", pools=40, size=1)
    assert fit["odds_ratio"][1] == pytest.approx((12 / 28) / (4 / 36))
    options = {"positives": "positive", "pools": 40, "size": 1, "by": "trap", "lat": "lat", "lon": "lon"}
    assert list(poolwise.estimate(counts, join=io.StringIO(SITES), on="trap", **options)["lat"]) == [40.5, 40.4]


def test_a_repeated_key_counts_once_or_stops():
    result = joined(lab="sample,result,plate\nP1,pos,1\nP2,neg,1\n\nP1 ,pos,2\n")
    assert tally(result) == (1, 2)
    assert (result.accounts[1].read, result.accounts[1].skipped) == (3, {"repeated key": 1})
    lab = "sample,trap,result\nP1,T1,pos\nP1,T2,neg\n"
    with refused("lab.csv repeats the key 'P1' with another 'result': 'pos' in row 2, 'neg' in row 3.*another --on"):
        joined(lab=lab)
    assert tally(joined(lab=lab, on=["pool=sample", "trap"])) == (1, 1)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("P 1", "p_1"), ("33", "33.0"), ("2025-07-14", "14.07.2025"), ("Zürich", "ZU\u0308RICH"), ("0", "0")],
)
def test_keys_match_as_labels_do(ours, theirs):
    assert tally(joined(f"k,size\n{ours},10\n", f"k,result\n{theirs},1\n", on="k")) == (1, 1)


@pytest.mark.parametrize(("ours", "theirs"), [("AA", "Aa"), ("1_11", "11_1"), ("", ""), ("NA", "NA")])
def test_other_codes_and_blanks_match_nothing(ours, theirs):
    assert tally(joined(f"k,size\n{ours},10\nx,10\n", f"k,result\n{theirs},1\nx,0\n", on="k")) == (0, 1)


def test_a_key_with_an_unclear_partner_stops():
    with refused("has 'p1', which may be 'P1' of field.csv spelled another way"):
        joined(lab="sample,result\nP1,neg\np1,pos\n")
    with refused("has '7', which may be '007'"):
        joined("k,size\n007,10\n", "k,result\n7,1\n", on="k")
    assert tally(joined("k,size\nA,10\na,10\n", "k,result\na,1\nA,0\n", on="k")) == (1, 2)


def test_each_table_keeps_its_own_dates_and_numbers():
    field = "day,result\n7/8/2025,1\n7/14/2025,0\n"
    lab = "day;size\n8/7/2025;1.000\n7/8/2025;3\n14/7/2025;5,0\n"
    assert only(joined(field, lab, on="day"))["individuals"] == 1005
    with refused("lab.csv, row 2, column 'day'.*--day-first"):
        joined(field, "day;size\n8/7/2025;9\n", on="day")
    result = joined(field, "day;size\n8/7/2025;9\n", on="day", day_first=True, where="size>0")
    assert only(result)["individuals"] == 9


def test_a_message_names_the_row_of_the_joined_table():
    with refused("^lab.csv, row 3, column 'result': 'weak'"):
        joined(lab="sample,result\nP2,neg\nP1,weak\n")


def test_a_column_that_both_have():
    lab = "sample,result,trap\nP1,pos,X\nP2,neg,X\n"
    result = joined(lab=lab, by="trap")
    assert result["trap"][0] == "T1"
    assert "name the column 'joined.trap'" in " ".join(result.notices)
    assert joined(lab=lab, by="joined.trap")["joined.trap"][0] == "X"
    field = "pool,size,result\nP1,10,\nP2,10,neg\n"
    with refused("have a column 'result', and they differ.*'joined.result'"):
        joined(field, lab)
    assert tally(joined(field, lab, result="joined.result")) == (1, 2)


@pytest.mark.parametrize(
    ("on", "message"),
    [
        ((), "--join needs --on"),
        ("pool", "lab.csv has no column 'pool' for --on"),
        ("tube=sample", "field.csv has no column 'tube' for --on"),
        (["pool=sample", "trap"], "lab.csv has no column 'trap'"),
        ("trap=sample", "No row of field.csv matches one of lab.csv. Its keys start 'T1', 'T2', and theirs 'P3'"),
    ],
)
def test_wrong_keys(on, message):
    with refused(message):
        joined(on=on)


def test_two_sheets_of_one_workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for title, rows in {"Lab": [["pool", "result"], [2, 1], [1, 0]], "Field": [["pool", "size"], [2, 9]]}.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    with refused("several sheets.*--join-sheet"):
        poolwise.estimate(path, join=path, on="pool")
    assert tally(poolwise.estimate(path, join=path, on="pool", join_sheet="Lab")) == (1, 1)


def test_the_trap_table_gets_the_columns_that_it_needs():
    def index(**options):
        traps = named("traps", "station,catch\nT1,10\nT1,30\nT2,100\n")
        joins = {"join": [named("lab", LAB), named("sites", SITES)], "on": ["pool=sample", "trap"]}
        return poolwise.vector_index(
            named("field", FIELD), traps=traps, traps_column="trap=station", **joins, **options
        )

    assert list(index(by="zone")["abundance"]) == [20, 100]
    assert only(index(where="zone=North"))["abundance"] == 20
    assert [account.source for account in index().accounts] == ["field.csv", "lab.csv", "sites.csv", "traps.csv"]


@pytest.mark.parametrize("seed", range(8))
def test_a_join_agrees_with_that_of_polars(seed):
    random = np.random.default_rng(seed)
    pools = pl.DataFrame({name: random.integers(1, 7, 80) for name in ("site", "year", "size")})
    pools = pools.with_columns(result=random.integers(0, 2, 80))
    sites = pools.select("site", "year").unique(maintain_order=True).sample(fraction=0.8, shuffle=True, seed=seed)
    sites = sites.with_columns(zone=random.choice(["N", "S"], len(sites)))
    expected = poolwise.estimate(pools.join(sites, on=["site", "year"], how="left"), by="zone")
    lookup = io.StringIO(pl.concat([sites, sites[:5]]).write_csv(separator=";"))
    result = poolwise.estimate([pools[:30], pools[30:]], join=lookup, on=["site", "year"], by="zone")
    assert list(result) == list(expected)
    assert [account.used for account in result.accounts] == [30, 50, len(sites)]
