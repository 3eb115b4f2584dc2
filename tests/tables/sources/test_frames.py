"""A long column of a frame is coded by polars or by sorting, and must come out as a short one does."""

import datetime as dt
import random

import polars as pl
import pytest

from poolwise.tables.sources import text_codes
from poolwise.tables.sources.frames import PolarsTable


def coded(values, dtype):
    (column,) = PolarsTable("t", ["a"], pl.DataFrame({"a": pl.Series(values, dtype=dtype)})).columns([0])
    assert [column.values[code] for code in column.codes] == values
    assert len(column.values) == len(set(values))
    return column.values


@pytest.mark.parametrize("distinct", [1, 30, 30_000])
@pytest.mark.parametrize("hashes", [2**63, 5000])
def test_texts_keep_their_rows_and_their_order_even_where_hashes_clash(distinct, hashes, monkeypatch):
    monkeypatch.setattr(text_codes, "_hashes", lambda texts, seed: texts.hash(seed).to_numpy() % hashes)
    monkeypatch.setattr(text_codes, "_ROWS_AT_A_TIME", 7000)
    rng = random.Random(1)
    texts = ["", *(f"trap {rng.randrange(distinct)}" for _ in range(40_000))]
    assert coded(texts, pl.String) == list(dict.fromkeys(texts))
    assert coded([None, *texts, None], pl.String) == [*dict.fromkeys(texts), None]


@pytest.mark.parametrize(
    ("value", "dtype"), [("a", pl.String), (dt.date(2025, 7, 1), pl.Date), (True, pl.Boolean), (3, pl.Int8)]
)
def test_a_column_that_is_partly_or_wholly_blank(value, dtype):
    assert coded([None, value] * 2000, dtype) == [value, None]
    assert coded([None] * 4000, dtype) == [None]
