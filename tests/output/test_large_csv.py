"""A long table is written by polars, and must hold the cells that the csv module writes."""

import datetime as dt

import pytest
from helpers import read_rows

import poolwise
from poolwise.output.files import text

LABELS = [
    ["=1+1", 'say "x", or', "Süd", None, "-3", "a;b"],
    [dt.date(2025, 7, day) for day in range(1, 7)],
    [0.5, 1e-7, 2.0, 1e22, None, -1.5],
    [True, False] * 3,
]


def value(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


@pytest.mark.parametrize("labels", LABELS)
def test_length_changes_no_cell(labels, tmp_path, monkeypatch):
    data = {"g": labels, "size": [10**6, 5, 5, 5, 5, 5], "result": [0, 1, 0, 1, 0, None]}
    result, tables = poolwise.estimate(data, by="g", threshold=0.01), []
    for limit in (10**9, 0):
        monkeypatch.setattr(text, "_MANY_ROWS", limit)
        result.write(path := tmp_path / f"{limit}.csv")
        tables.append([{name: value(cell) for name, cell in row.items()} for row in read_rows(path)])
    assert tables[0] == tables[1]
    assert len(tables[0]) == len(set(labels))
