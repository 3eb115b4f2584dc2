"""Inputs in which a pool, a test or a catch could count twice."""

import numpy as np
import polars as pl
import pytest
from helpers import refused

import poolwise

VISITS = {"species": "species", "visit": ["trap", "date"]}


def table(text):
    return pl.read_csv(text.replace(" ", "\n").encode())


def season(seed, rows=200):
    random = np.random.default_rng(seed)
    columns = {"zone": ["N", "S"], "date": ["2025-07-01", "2025-07-08"], "size": [10, 25, 50], "result": [0, 0, 0, 1]}
    return pl.DataFrame({name: random.choice(values, rows) for name, values in columns.items()})


@pytest.mark.parametrize("rows", [200, 60_000])
def test_a_cumulative_export_stops_the_run(rows):
    pools = season(0, rows).with_row_index("tube")
    files = [pools.head(120), pools.reverse()]
    with refused("seem to overlap.*120"):
        poolwise.estimate(files)
    assert poolwise.estimate(files, where="file!=(blank)")["pools"] == rows + 120


@pytest.mark.parametrize("seed", range(10))
def test_two_labs_whose_rows_are_alike_by_chance_do_not(seed):
    assert poolwise.estimate([season(seed, 30), season(seed + 10, 30)])["pools"] == 60


def test_totals_with_a_row_for_each_virus():
    totals = table("virus,run,n,pos WNV,40,1000,4 SLEV,40,1000,1 WNV,20,500,1 SLEV,20,500,0")
    options = {"individuals": "n", "pools": "run", "positives": "pos"}
    with refused("a row for each pool and 'virus'"):
        poolwise.estimate(totals, **options)
    assert list(poolwise.estimate(totals, **options, by="virus")["pools"]) == [60, 60]
    assert poolwise.estimate(totals, **options, where="virus=WNV,SLEV")["pools"] == 120


def test_one_joined_result_serves_one_pool():
    field, lab = table("site,pool,size A,P1,10 B,P1,20 A,P2,30"), table("pool,result P1,1 P2,0")
    for ids in ([], ["site", "pool"]):
        with refused("would serve several pools"):
            poolwise.estimate(field, join=lab, on="pool", pool_id=ids)
    assert poolwise.estimate(field.drop("size", "site"), join=lab, on="pool", pool_id="pool", size=5)["pools"] == 2


def test_a_lost_positive_does_not_leave_its_pool_negative():
    field, lab = table("pool,size P1,10 P2,20 P3,30"), table("pool,virus P1,WNV Pool3,WNV")
    with refused("would leave their pools negative"):
        poolwise.estimate(field, join=lab, on="pool", positive_for="virus", result="virus", label="=negative")


def test_a_day_joins_a_time_on_it():
    field, lab = (
        table("date,size 2025-08-01T09:30,10 2025-08-02T00:00,20"),
        table("date,result 2025-08-01,1 2025-08-02,0"),
    )
    assert poolwise.estimate(field, join=lab, on="date")["pools"] == 2


def test_a_corrected_catch_in_a_second_file():
    pools = table("trap,date,species,size,result T1,2025-07-01,pip,50,1")
    traps = [table(f"trap,date,species,catch T1,2025-07-01,pip,{catch}") for catch in (80, 85)]
    with refused("gives another catch"):
        poolwise.vector_index(pools, traps=traps, **VISITS)
    assert poolwise.vector_index(pools, traps=traps, **VISITS, repeats="add")["caught"][-1] == 165


@pytest.mark.parametrize("choice", [{"by": "virus"}, {"where": "virus=WNV"}])
@pytest.mark.parametrize("one_sheet", [True, False])
def test_one_catch_serves_a_row_for_each_virus(one_sheet, choice):
    sheet = table(
        "trap,date,species,virus,catch,size,result T1,2025-07-01,pip,WNV,80,50,pos T1,2025-07-01,pip,SLEV,80,50,neg "
        "T2,2025-07-01,,,0,, T3,2025-07-01,pip,WNV,40,40,neg T3,2025-07-01,pip,SLEV,40,40,neg T4,2025-07-01,pip,,8,,"
    )
    tables = {"data": sheet, "repeats": "once"}
    if not one_sheet:
        tables = {"data": sheet.drop_nulls(), "traps": sheet.select("trap", "date", "species", "catch").unique()}
    last = list(poolwise.vector_index(**tables, **VISITS, **choice))[-1]
    assert (last.get("virus", "WNV"), last["caught"], last["trap_nights"], last["pools"]) == ("WNV", 128, 4, 2)
