"""Each layout reads the same however it was saved, and on the page."""

import csv
import io

import openpyxl
import pandas as pd
import polars as pl
import pytest
from web_helpers import Client, text_of

import poolwise
from poolwise.web.tasks import TASKS

LAYOUTS = {
    "totals": (
        {"n": [40, 20, 7], "y": [4, 1, 0], "total": [1003, 500, 7]},
        {"pools": "n", "positives": "y", "individuals": "total"},
        "5 of 67 pools tested positive (1,510 individuals)",
    ),
    "columns": (
        {"size": [5, 5, 9], "a": [1, None, 0], "b": [0, 1, 1]},
        {"result": ["a", "b"]},
        "1 of 2 pools tested positive for a, 2 of 3 pools for b",
    ),
    "named Cts": (
        {"size": [5, 5, 9, 9, 4], "ct": [24.613, 35.0, 36.9, None, 0.0], "v": ["WNV", "EEE, WNV", None, None, None]},
        {"result": "ct", "ct_max": 35, "label": "=negative", "positive_for": "v"},
        "1 of 5 pools tested positive for EEE, 2 of 5 pools for WNV",
    ),
    "one sheet": (
        {"trap": ["T1", "T1", "T2"], "caught": [80, None, 0], "size": [50, 30, None], "result": [1, 0, None]},
        {"catch": "caught", "visit": "trap"},
        "80 caught in 2 trap nights; 1 of 2 pools tested positive",
    ),
}
every_layout = pytest.mark.parametrize(("table", "options", "headline"), LAYOUTS.values(), ids=LAYOUTS)


def as_text(table, separator=",", decimal="."):
    stream = io.StringIO()
    cells = [["" if cell is None else str(cell).replace(".", decimal) for cell in column] for column in table.values()]
    csv.writer(stream, delimiter=separator).writerows([table, *zip(*cells, strict=True)])
    return io.BytesIO(stream.getvalue().encode())


def as_workbook(table):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["A title"], list(table), *zip(*table.values(), strict=True)):
        book.active.append(row)
    book.save(stream)
    return io.BytesIO(stream.getvalue())


def as_parquet(table):
    pl.DataFrame(table).write_parquet(stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


@every_layout
def test_every_format_reads_alike(table, options, headline):
    command = poolwise.vector_index if "catch" in options else poolwise.estimate
    expected = command(table, **options)
    assert headline in expected.summary
    texts = as_text(table), as_text(table, ";", ","), as_text(table, "\t", ","), as_text(table, "|")
    for data in (*texts, as_workbook(table), as_parquet(table), pd.DataFrame(table), pl.DataFrame(table)):
        assert command(data, **options).to_dict() == expected.to_dict()


@every_layout
def test_the_page_reads_it(table, options, headline):
    client, task = Client(), TASKS["vector-index" if "catch" in options else "estimate"]
    entries = [entry for name, value in options.items() for entry in task.controls[name].filled(value)]
    entries.append(("data", client.upload(as_text(table).getvalue())))
    assert headline in text_of(client.answer(task.address, entries))
