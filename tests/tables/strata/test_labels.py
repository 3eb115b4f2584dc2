"""--where, --by and --merge agree on what one label is, in files and frames."""

import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import FAULTS, only
from reading_tools import advised, read, refusal, tally

import poolwise


def table(*labels):
    """The first row is the only positive."""
    return "g,size,result\n" + "".join(f'"{label}",10,{int(not row)}\n' for row, label in enumerate(labels))


@pytest.mark.parametrize(("name", "column", "value"), [("genotypes", "genotype", "AA"), ("site_codes", "site", "1_11")])
def test_a_code_matches_only_itself(name, column, value):
    path = FAULTS / f"{name}.csv"
    result = poolwise.estimate(path, where=f"{column}={value}")
    assert (tally(result), "(rows: 2)" in result.notices[0]) == ((0, 2), True)
    assert tally(poolwise.estimate(path, where=f"{column}!={value}")) == (2, 2)
    for row in poolwise.estimate(path, by=column):
        assert only(poolwise.estimate(path, where={column: row[column]}))["pools"] == row["pools"]
    merged = poolwise.estimate(path, by=column, merge=f"zz={value}")
    assert (len(merged), merged["pools"][-1]) == (3, 2)


def test_a_code_never_stands_for_a_missing_one():
    assert "leaves no rows" in refusal(read, table("111", "11_1"), where="g=1_11")
    assert "leaves no rows" in refusal(read, table("Aa", "BB"), where="g=AA")
    assert "leaves no rows" in refusal(read, table("11 1", "1E2"), where="g=1 11,100")
    assert "'1.10'" in refusal(read, table("1.10", "1.2"), where="g=1.1")
    assert tally(read(table(10**19, 10**19 + 1), where=f"g={10**19}")) == (1, 1)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("pipiens", "Pipiens"),
        ("F", "f"),
        ("Cx pip", "Cx_pip"),
        ("2025-07-14", "7/14/2025"),
        ("2025-07-08", "7/8/2025"),
        ("7", "07"),
    ],
)
def test_another_spelling_stops_with_advice_that_works_both_ways(one, other):
    text = table(one, other, other, "x")
    together, apart = advised(refusal(read, text, where=f"g={one}"), "--where")
    assert tally(read(text, where=together)) == (1, 3)
    assert tally(read(text, where=[f"g={one}", apart])) == (1, 1)
    (together,) = advised(refusal(read, text, where=f"g!={one}"), "--where")
    assert tally(read(text, where=together)) == (0, 1)
    assert tally(read(text, where=[f"g!={one}", f"g={other},x"])) == (0, 3)
    together, apart = advised(refusal(read, text, by="g", merge=f"z={one}"), "--merge")
    assert read(text, by="g", merge=together)["pools"].tolist() == [1, 3]
    assert read(text, by="g", merge=[f"z={one}", apart])["pools"].tolist() == [2, 1, 1]
    assert read(text, by="g", merge=f"{one}={other}")["pools"].tolist() == [3, 1]


@pytest.mark.parametrize(
    ("label", "value"),
    [
        ("pipiens", " PIPIENS"),
        ("33.0", "33"),
        ("33", "33.0"),
        ("7/14/2025", "2025-07-14"),
        ("0.50", "0.5"),
        ("a, b", "A,b"),
    ],
)
def test_a_value_finds_the_only_label_that_fits(label, value):
    assert tally(read(table(label, "x"), where=f"g={value}")) == (1, 1)


def test_a_value_that_fits_several_labels_or_days_stops():
    assert "'pipiens', 'Pipiens'" in refusal(read, table("pipiens", "Pipiens"), where="g=PIPIENS")
    assert "'7/8/2025'" in refusal(read, table("7/8/2025", "x"), where="g=2025-07-08")
    assert tally(read(table("7/8/2025", "8/7/2025"), where="g=7/8/2025")) == (1, 1)


def test_needless_decimals_make_no_new_label():
    text = table("33", "33.0", "34")
    assert read(text, by="g")["pools"].tolist() == [2, 1]
    assert tally(read(text, where="g=33")) == tally(read(text, where="g=33.0")) == (1, 2)


def test_characters_that_cannot_be_seen_make_no_new_label():
    assert read(table("Süd", "Süd\0", "\ufeffSüd", "Süd\u200b"), by="g")["pools"].tolist() == [4]


def test_two_spellings_of_a_day_are_pointed_out():
    assert "differ only in spelling" in read(table("2025-07-14", "7/14/2025"), by="g").notices[0]


def test_typed_columns_match_as_their_text():
    days = [dt.datetime(2025, 7, day, tzinfo=dt.UTC) for day in (14, 15)]
    columns = {"size": [10, 10], "result": [Decimal("1.000"), Decimal("0.000")], "day": days}
    columns |= {"dose": [Decimal("0.100"), Decimal("20")], "short": np.array([0.1, 0.2], np.float32)}
    frame = pd.DataFrame(columns)
    for data in (columns, frame, frame.astype({"short": "Float32"}), dict(frame.items()), pl.DataFrame(columns)):
        for rule in ("dose=0.1", "short=0.1", "day=2025-07-14", "day=2025-07-14 00:00:00+00:00"):
            assert tally(poolwise.estimate(data, where=rule)) == (1, 1)
        assert poolwise.estimate(data, by="short")["short"].tolist() == [0.1, 0.2]


def test_a_frame_as_dicts_or_with_an_index():
    frame = pd.read_csv(io.StringIO(table("a", "a", "b")))
    expected = poolwise.estimate(frame, by="g").to_dict()
    for data in (frame.to_dict(), frame.to_dict("series"), frame.set_index("g"), frame.set_index(["g", "size"])):
        assert poolwise.estimate(data, by="g").to_dict() == expected
    assert "one value a row" in refusal(poolwise.estimate, {"size": {5, 10}, "result": [1, 0]})
