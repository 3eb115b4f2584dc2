import numpy as np
import pandas as pd
import pytest
from helpers import close, only, real_file, sample

import poolwise
from poolwise import InputError

POOLS = {"zone": list("AAAB"), "spp": ["pip", "pip", "tar", "pip"], "size": [10, 10, 10, 10], "result": [1, 0, 0, 0]}
LONG = {
    "zone": list("AAAAC"),
    "trap": [1, 1, 2, 2, 3],
    "spp": ["Pip", "tar", "Pip", "tar", "tar"],
    "catch": [30, 4, 10, 0, 6],
    "nights": [2, 2, 3, 3, 1],
}
OPTIONS = {"species": "spp", "visit": "trap", "nights": "nights", "by": "zone"}


def keyed(result, *names):
    return {tuple(row[name] for name in names): row for row in result}


def test_the_index_is_abundance_times_rate():
    result = poolwise.vector_index(POOLS, traps=LONG, **OPTIONS, per=1000)
    rows, rate = keyed(result, "zone", "spp"), sample(1, 2, 10)["estimate"]
    pip = rows["A", "pip"]
    assert (pip["trap_nights"], pip["abundance"], pip["rate"], pip["vector_index"]) == close(
        (5, 8, 1000 * rate, 8 * rate), 1e-9
    )
    assert pip["lower"] < 8 * pip["rate_lower"] / 1000 < 8 * pip["rate_upper"] / 1000 < pip["upper"]
    assert rows["A", "total"]["vector_index"] == pip["vector_index"]
    assert (rows["B", "pip"]["vector_index"], rows["B", "pip"]["note"]) == (None, "no positives; no trap data")
    assert (rows["C", "pip"]["vector_index"], rows["C", "pip"]["note"]) == (0, "not caught")
    assert rows["C", "total"]["vector_index"] is None
    assert [notice.split(",")[0] for notice in result.notices] == ["Only in the pool table", "Only in the trap table"]


def test_a_column_for_each_species_under_other_names():
    wide = {"Area": list("AAC"), "Cx p": [30, 10, 0], "Cx t": [4, 0, 6], "nights": [2, 3, 1]}
    options = OPTIONS | {"visit": None, "catch": ["pip=Cx p", "tar=Cx t"], "traps_column": "zone=Area"}
    assert (
        poolwise.vector_index(POOLS, traps=wide, **options).to_dict()
        == poolwise.vector_index(POOLS, traps=LONG, **OPTIONS).to_dict()
    )


def test_without_species_they_are_merged_first():
    row = only(poolwise.vector_index(POOLS, traps=LONG, visit="trap", nights="nights", trap_count=2))
    assert row["vector_index"] == close(50 / 12 * sample(1, 4, 10)["estimate"], 1e-9)


def test_effort_is_never_lost_or_doubled():
    def pip(traps=LONG, **options):
        result = poolwise.vector_index(POOLS, traps=traps, **OPTIONS | {"by": None} | options)
        return keyed(result, "spp")["pip",], result.notices

    assert pip(traps_where="spp=pip")[0]["trap_nights"] == pip(catch_where="zone=C")[0]["trap_nights"] == 6
    repeated, notices = pip({name: [*values, values[0]] for name, values in LONG.items()})
    assert (repeated["trap_nights"], repeated["caught"]) == (6, 70)
    assert "1 repeated trap row" in notices[0]
    assert pip(LONG | {"catch": [30, 4, None, 0, 6]})[0]["abundance"] == 10
    assert "--traps-where" in pip(where="zone=A")[1][0]
    for options, message in (
        ({"visit": None}, "--visit"),
        ({"species": None, "by": "spp"}, "--species"),
        ({"traps": LONG | {"nights": [2, 1, 3, 3, 1]}}, "another effort"),
    ):
        with pytest.raises(InputError, match=message):
            pip(**options)


def test_totals_come_from_the_pools():
    rows = keyed(poolwise.vector_index(POOLS, traps=LONG, **OPTIONS, totals=True), "zone", "spp")
    assert rows["total", "pip"]["vector_index"] == close(40 / 6 * sample(1, 3, 10)["estimate"], 1e-9)
    rates = keyed(poolwise.estimate(POOLS, by=["zone", "spp"], totals=True), "zone", "spp")
    assert len(rates) == 8
    assert rates["total", "total"]["upper"] == close(sample(1, 4, 10)["upper"], 1e-9)


def test_history_is_the_same_week_in_earlier_years():
    data = {"day": ["2021-07-14", "2023-07-12", "2024-07-10", "2024-07-17", "2025-07-09"], "y": [9, 1, 3, 7, 5]}
    result = poolwise.estimate(data, date="day", positives="y", pools=20, size=10, history=3)
    assert result["history_years"].tolist() == [0, 1, 2, 0, 2]
    assert result["history"][4] == close(result["estimate"][1:3].mean(), 1e-12)


@pytest.mark.parametrize(("traps", "p"), [(3, 0.01), (10, 0.003), (30, 0.02)])
def test_the_interval_covers(traps, p):
    random, runs = np.random.default_rng(1), 600
    shared = random.gamma(1.5, 1 / 1.5, (runs, traps, 1))
    catch = random.poisson(shared * [40, 15])
    run, trap, species = np.indices(catch.shape).reshape(3, -1)
    size = np.minimum(catch.ravel(), 50)
    pools = {"run": run, "s": species, "size": size, "result": random.binomial(size, p * (1 + species)) > 0}
    result = poolwise.vector_index(
        pools,
        traps={"run": run, "trap": trap, "s": species, "catch": catch.ravel()},
        by="run",
        species="s",
        visit="trap",
    )
    for name, truth in (("0", 40 * p), ("total", 70 * p)):
        rows = result["s"] == name
        assert ((result["lower"][rows] <= truth) & (truth <= result["upper"][rows])).mean() > 0.92


def test_fort_collins_week_33():
    week = ["year=2025", "week=33"]
    result = poolwise.vector_index(
        real_file("fort-collins-2025/wnv-s*"),
        traps=real_file("fort-collins-2025/culex*"),
        size="total",
        result="test_code",
        species="spp",
        catch="total",
        visit=["trap_id", "trap_date"],
        by="zone",
        where=week,
        traps_where=[*week, "method=L", "trap_status!=malfunction"],
        estimator="firth",
    )
    rows = keyed(result, "zone", "spp")
    assert (rows["NE", "Pipiens"]["abundance"], rows["NE", "Tarsalis"]["abundance"]) == (9.0, 6.3)
    be = rows["BE", "Tarsalis"]
    assert (be["abundance"], be["rate"], round(be["vector_index"], 2)) == close((60.8, 0.0100304, 0.61), 1e-5)


def test_the_vectorsurv_layout():
    traps = real_file("vectorsurv-sample/sample_collections.csv")
    result = poolwise.vector_index(
        traps.with_name("sample_pools.csv"),
        traps=traps,
        size="num_count",
        result="test_status_name",
        where="test_target_acronym=WNV",
        species="species_display_name",
        catch="num_count",
        visit="collection_id",
        nights="trap_nights",
        trap_count="num_trap",
        catch_where="sex_type=female",
    )
    frame = pd.read_csv(traps)
    visits, caught = (
        frame.drop_duplicates("collection_id"),
        frame.query("sex_type == 'female' and species_display_name == 'Cx tarsalis'"),
    )
    expected = caught["num_count"].sum() / (visits["num_trap"] @ visits["trap_nights"])
    assert keyed(result, "species_display_name")["Cx tarsalis",]["abundance"] == close(expected, 1e-12)


def test_the_2014_layout():
    traps = real_file("fort-collins-2014*/traps*")
    result = poolwise.vector_index(
        traps.with_name("pools.derived.csv"),
        traps=traps,
        size="Total",
        result="Test Result (CSU enters)",
        species="Spp",
        catch=["tarsalis=Cx tarsalis", "pipiens=Cx pipiens"],
        by="Zone",
        date="Trap Date",
    )
    expected = pd.read_csv(traps).query("Zone == 'SE'")["Cx tarsalis"].mean()
    assert keyed(result, "Zone", "period", "Spp")["SE", "2014-W30", "tarsalis"]["abundance"] == close(expected, 1e-12)
