"""A file with slips or damage in it gives a result or an InputError."""

import io
import json
import random
import re
import zipfile
from contextlib import suppress

import pytest
import tomli_w
from helpers import refused
from workbook_tools import ods, ods_cell, xlsx

import poolwise
from poolwise.tables.geography.geojson import read_areas

POOLS = [
    ["date", "zone", "trap", "rain", "lat", "lon", "size", "result", "ct", "catch", "risk"],
    ["2025-07-14", "N", "T1", "1.5", "40.1", "-99.5", "10", "1", "24.5", "12", "0.01"],
    ["2025-07-14", "S", "T2", "3", "40.2", "-99.6", "25", "0", "No Ct", "25", "2%"],
    ["2025-07-21", "N", "T1", "0.2", "40.1", "-99.5", "20", "0", ">40", "30", "0.1"],
    ["2025-07-21", "S", "T2", "2", "40.2", "-99.6", "5", "1", "31", "5", "0.05"],
]
SLIPS = [
    "", " ", "NA", "-", "0", "-1", "0.5", "1,5", "1.000", "1e300", "1e-320", "inf", "9" * 30, "9" * 5000, "5%", "Total",
    "size", '"', "\0", "=A1", "#REF!", "2025-W53", "2025-13", "0001-01-01", "2200-12-31", "31/2/25", "45000", "x" * 300,
    "\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT THREE}", "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "\ufdd0",
]  # fmt: skip
ZONES = {"zone": ["N", "S"], "people": [10, 20]}
READERS = {
    "periods": lambda file: poolwise.estimate(file, by="zone", date="date", where="rain>=0", as_of="2025-W40"),
    "cts": lambda file: poolwise.estimate(file, result="ct", ct_max=35, pool_id=["trap", "date"]),
    "places": lambda file: poolwise.estimate(file, lat="lat", lon="lon", where="date>2025-01"),
    "counts": lambda file: poolwise.estimate(file, positives="result", pools="size", individuals="catch", by="trap"),
    "joins": lambda file: poolwise.estimate(file, join=ZONES, on="zone", by="zone", weight="people", totals=True),
    "traps": lambda file: poolwise.vector_index(file, visit=["trap", "date"], by="zone", date="date", nights="rain"),
    "covariates": lambda file: poolwise.regress(file, formula="result ~ scale(rain)"),
    "risks": lambda file: poolwise.plan.screen(risks=file),
}


def with_slips(rng):
    rows = [list(row) for row in POOLS]
    for _ in range(rng.randint(1, 6)):
        row = rng.choice(rows[1:])
        row[rng.randrange(len(row))] = rng.choice(SLIPS)
    separator = rng.choice(",;\t")
    return "".join(separator.join(row) + "\n" for row in rows).encode()


def with_damaged_markup(rng, book):
    """One attribute or value in the workbook's XML is changed."""
    values = ["", "0", "-1", "x", "1.5", "1e400", "99999", "A0", "XFD1048576", "A1:XFD1048576", "B3:A1", "9" * 30]
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        target = rng.choice([name for name in old.namelist() if re.search("content.xml|sheet1|workbook.xml$", name)])
        for name in old.namelist():
            xml = old.read(name).decode()
            if name == target:
                found = rng.choice(list(re.finditer(r'(?<==")(?!http|urn)[^"]*|(?<=<v>)[^<]*', xml)))
                xml = xml[: found.start()] + rng.choice(values) + xml[found.end() :]
            new.writestr(name, xml)
    return stream.getvalue()


def books():
    rows = [["zone", "size", "result", "risk", "note"], ["N", 10, 1, 0.1, "#N/A"], [None, 20, 0, 0.2, "=A1"]]
    repeated = (
        '<table:table-row table:number-rows-repeated="2"><table:table-cell table:number-columns-repeated="5"/>'
        '<table:table-cell table:number-columns-repeated="2" table:number-rows-spanned="2" calcext:value-type="error" '
        'office:value-type="percentage" office:value="1"><text:p>#REF!</text:p></table:table-cell></table:table-row>'
    )
    return xlsx(rows, [(1, 2, 0, 0)]), ods(rows, [(1, 2, 0, 0)], repeated)


def with_one_change(rng, node):
    if isinstance(node, dict | list) and node and rng.random() < 0.9:
        changed = node.copy()
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        changed[key] = with_one_change(rng, node[key])
        return changed
    return rng.choice([None, True, 0, 1e308, 10**400, "", "x", "12", [], {}, [[]], [node], [node, node], {"type": 1}])


RING = [[0, 40], [1, 40], [1, 41], [0, 40]]
SHAPES = [{"type": "Polygon", "coordinates": [RING]}, {"type": "MultiPolygon", "coordinates": [[RING, RING]]}]
AREAS = {
    "type": "FeatureCollection",
    "features": [{"properties": {"name": "N"}, "geometry": {"type": "GeometryCollection", "geometries": SHAPES}}],
}

CONFIG = {"by": ["zone"], "per": 1000, "where": {"size>=": 5}, "estimate": {"merge": ["A=N,S"], "sensitivity": "45/50"}}


@pytest.mark.parametrize("reader", READERS)
def test_slips_in_cells(reader):
    rng, refusals = random.Random(1), 0
    for _ in range(40):
        try:
            READERS[reader](io.BytesIO(with_slips(rng)))
        except poolwise.InputError:
            refusals += 1
    assert 0 < refusals < 40


@pytest.mark.parametrize("book", books(), ids=["xlsx", "ods"])
def test_damaged_markup_is_refused_or_adds_no_pool(book):
    rng, read = random.Random(1), 0
    for _ in range(120):
        with suppress(poolwise.InputError):
            assert poolwise.estimate(io.BytesIO(with_damaged_markup(rng, book)))["pools"][0] <= 2
            read += 1
    assert 0 < read < 120


@pytest.mark.parametrize(("repeats", "cause"), [("0", "damaged"), ("9" * 12, "nearly all empty")])
def test_an_error_cell_repeated_never_or_without_end(repeats, cause):
    row = f'<table:table-row table:number-rows-repeated="{repeats}">{ods_cell("#REF!", "")}</table:table-row>'
    with refused(cause):
        poolwise.estimate(io.BytesIO(ods([["size", "result"], [10, 1]], more=row)))


def test_areas_with_a_part_replaced():
    rng, read = random.Random(1), 0
    for _ in range(500):
        with suppress(poolwise.InputError):
            areas = read_areas(io.BytesIO(json.dumps(with_one_change(rng, AREAS)).encode()))
            assert all(area.corners.shape[1] == 2 and abs(area.corners).max() <= 180 for area in areas.shapes)
            read += 1
    assert 0 < read < 500


def test_a_config_with_a_part_replaced():
    rng, read = random.Random(1), 0
    table = dict(zip(POOLS[0], map(list, zip(*POOLS[1:], strict=True)), strict=True))
    for _ in range(150):
        try:
            text = tomli_w.dumps(with_one_change(rng, CONFIG))
        except (TypeError, AttributeError):
            # TOML has no null, and is a table at the top.
            continue
        with suppress(poolwise.InputError):
            assert poolwise.estimate(table, config=io.BytesIO(text.encode()))["pools"].sum() <= 4
            read += 1
    assert read > 10
