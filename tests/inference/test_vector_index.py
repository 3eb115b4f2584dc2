import numpy as np
import pandas as pd
import pytest
from helpers import FAULTS, close, only, real_file, refused, sample

import poolwise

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
    twice = {name: [*values, values[0]] for name, values in LONG.items()}
    added, once = (pip(twice, repeats=choice)[0] for choice in ("add", "once"))
    assert (added["trap_nights"], added["caught"], once["trap_nights"], once["caught"]) == (6, 70, 6, 40)
    assert pip(LONG | {"catch": [30, 4, None, 0, 6]})[0]["abundance"] == 10
    assert pip(where="zone=A", traps_where="zone=A")[0]["trap_nights"] == 5
    assert pip(where="zone=A")[0]["trap_nights"] == pip(where="zone=A", by="zone", totals=True)[0]["trap_nights"] == 5
    assert pip(where="zone=A", traps_where="zone=A,C")[0]["trap_nights"] == 6
    for options, message in (
        ({"visit": None}, "--visit"),
        ({"species": None, "by": "spp"}, "--species"),
        ({"traps": LONG | {"nights": [2, 1, 3, 3, 1]}}, "another effort"),
    ):
        with refused(message):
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


@pytest.mark.parametrize(("nights", "shape", "p"), [(4, 0.5, 0.02), (10, 0.3, 0.02), (4, 0.5, 0.01)])
def test_the_interval_covers_with_skewed_catches(nights, shape, p):
    random, runs = np.random.default_rng(3), 10_000
    catch = random.poisson(random.gamma(shape, 100 / shape, (runs, nights)))
    count = catch.sum(axis=1) // 10
    pools = {"run": np.arange(runs), "n": count, "y": random.binomial(count, 1 - (1 - p) ** 10)}
    traps = {"run": np.repeat(np.arange(runs), nights), "catch": catch.ravel()}
    result = poolwise.vector_index(pools, traps=traps, by="run", positives="y", pools="n", size=10)
    assert ((result["lower"] <= 100 * p) & (100 * p <= result["upper"])).mean() >= 0.92


def test_a_clean_result_allows_for_doubt_about_the_abundance():
    """One visit is an exponential catch. With it, no positive has a chance of 1 / (1 + mean): 5% at a mean of 19."""
    row = only(poolwise.vector_index({"size": [50] * 20, "result": [0] * 20}, traps={"catch": [1000]}))
    assert row["upper"] / (row["abundance"] * row["rate_upper"]) == close(19 / np.log(20), 1e-9)


def test_an_upper_bound_has_no_lower_limit_even_in_the_total():
    pools = {"spp": ["a", "b"], "y": [10, 10]}
    traps = {"trap": np.repeat(range(9), 2), "spp": ["a", "b"] * 9, "catch": [100] * 18}
    options = {"positives": "y", "pools": 30, "size": 20, "species": "spp", "visit": "trap"}
    result = poolwise.vector_index(pools, traps=traps, **options, bound="upper", threshold=0.1)
    assert result["lower"].tolist() == [0, 0, 0]
    assert "above" not in result["verdict"]


def test_more_tested_than_caught_is_never_below():
    result = poolwise.vector_index(
        FAULTS / "vi_pools.csv",
        traps=FAULTS / "traps_lacking_species.csv",
        species="species",
        visit="trap",
        threshold=50,
    )
    assert result["verdict"].tolist() == ["inconclusive", "below", "inconclusive"]
    assert ["more tested than caught" in note for note in result["note"]] == [True, False, True]


def test_a_spare_catch_in_one_zone_does_not_hide_a_short_one_from_the_total():
    pools = {"zone": list("AB"), "size": [40, 40], "result": [0, 0]}
    traps = {"zone": list("AAAABBBB"), "trap": range(8), "catch": [1] * 4 + [30] * 4}
    result = poolwise.vector_index(pools, traps=traps, visit="trap", by="zone", totals=True, threshold=50)
    assert result["verdict"].tolist() == ["inconclusive", "below", "inconclusive"]
    assert ["more tested than caught" in (note or "") for note in result["note"]] == [True, False, True]


def test_pools_from_other_traps_can_explain_more_tested_than_caught():
    pools = {"method": ["L", "G"], "size": [40, 40], "result": [0, 0]}
    traps = {"trap": [1, 2, 3, 4, 5], "method": list("LLLLG"), "catch": [10, 10, 10, 10, 40]}

    def row(threshold):
        return only(poolwise.vector_index(pools, traps=traps, traps_where="method=L", threshold=threshold))

    upper = row(1)["upper"]
    assert (row(1.9 * upper)["verdict"], row(2.1 * upper)["verdict"]) == ("inconclusive", "below")


def test_a_total_over_strata_that_one_table_lacks_is_never_below():
    rows = keyed(poolwise.vector_index(POOLS, traps=LONG, **OPTIONS, totals=True, threshold=1000), "zone", "spp")
    assert (rows["A", "pip"]["verdict"], rows["total", "pip"]["verdict"]) == ("below", "inconclusive")
    assert "lack pools or traps" in rows["total", "total"]["note"]


def fort_collins(where=(), **options):
    return poolwise.vector_index(
        real_file("fort-collins-2025/wnv-s*"),
        traps=real_file("fort-collins-2025/culex*"),
        size="total",
        result="test_code",
        species="spp",
        catch="total",
        visit=["trap_id", "trap_date"],
        by="zone",
        where=where,
        traps_where=[*where, "method=L", "trap_status!=malfunction"],
        estimator="firth",
        **options,
    )


def test_fort_collins_week_33():
    result = fort_collins(["year=2025", "week=33"])
    rows = keyed(result, "zone", "spp")
    assert (rows["NE", "Pipiens"]["abundance"], rows["NE", "Tarsalis"]["abundance"]) == (9.0, 6.3)
    be = rows["BE", "Tarsalis"]
    assert (be["abundance"], be["rate"], round(be["vector_index"], 2)) == close((60.8, 0.0100304, 0.61), 1e-5)


def test_fort_collins_lists_some_visits_twice():
    with refused("--repeats"):
        fort_collins(date="trap_date")
    rows = keyed(fort_collins(date="trap_date", repeats="once"), "zone", "period", "spp")
    assert round(rows["NE", "2019-W35", "total"]["vector_index"], 3) == 0.697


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
        pool_id="id",
        traps_where="trap_problem_bit=FALSE",
        repeats="add",
    )
    assert "154,343 caught in 15,950 trap nights" in result.summary
    frame = pd.read_csv(traps).query("not trap_problem_bit")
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


@pytest.mark.parametrize("method", [{}, {"estimator": "firth"}, {"bound": "upper"}])
def test_no_limit_of_a_total_is_under_that_of_a_species(method):
    random = np.random.default_rng(3)
    zone, trap, spp = np.indices((200, 3, 2)).reshape(3, -1)
    catch = random.negative_binomial(0.5, np.where(spp, 0.01, 0.05))
    traps = {"zone": zone, "trap": trap, "spp": spp, "catch": catch}
    size = np.minimum(catch, 50)[catch > 0]
    pools = {"zone": zone[catch > 0], "spp": spp[catch > 0], "size": size}
    pools["result"] = (random.random(len(size)) < 1 - 0.98**size).astype(int)
    result = poolwise.vector_index(pools, traps=traps, species="spp", visit="trap", by="zone", **method)
    frame = result.to_pandas()
    is_total = frame["spp"] == "total"
    for limit in ("lower", "upper"):
        highest = frame[~is_total].groupby("zone")[limit].max()
        totals = frame[is_total].set_index("zone")[limit].dropna()
        assert len(totals) > 150
        assert (totals >= highest[totals.index]).all()


def test_a_third_spelling_joins_neither_of_two_strata():
    pools = {"zone": ["North", "north"], "size": [10, 10], "result": [1, 0]}
    result = poolwise.vector_index(pools, traps={"zone": ["NORTH", "North"], "catch": [70, 5]}, by="zone")
    assert {row["zone"]: row["caught"] for row in result if row["caught"]} == {"NORTH": 70, "North": 5}
