"""Each trap night and each catch counts once, or the run stops and says how to settle it."""

import numpy as np
import pytest
from helpers import FAULTS, refused

import poolwise

POOLS = FAULTS / "vi_pools.csv"
PIPIENS = FAULTS / "vi_pools_one_species.csv"


def effort(traps, pools=POOLS, **options):
    """The catch and the trap nights of the last row, which is the total."""
    result = poolwise.vector_index(pools, traps=traps, **options)
    return result["caught"][-1], result["trap_nights"][-1]


def stops(message, traps, **options):
    with refused(message):
        effort(traps, **options)


def test_rows_for_each_sex_or_taxon_are_not_nights():
    by_sex = {"pools": PIPIENS, "species": "species", "catch_where": "sex=female"}
    stops("--visit", FAULTS / "traps_by_sex.csv", **by_sex)
    assert effort(FAULTS / "traps_by_sex.csv", **by_sex, visit="trap") == (80, 2)
    stops("--visit", FAULTS / "traps_taxon.csv")
    assert effort(FAULTS / "traps_taxon.csv", visit="trap") == (120, 2)


@pytest.mark.parametrize("labels", [["gravid", "unfed"], [1, 2], ["F", "M"]])
@pytest.mark.parametrize(
    ("trap", "names"), [("trap", [1, 2, 3]), ("Falle", ["T1", "T2", "T3"]), ("piège", list("abc"))]
)
def test_parts_of_visits_are_told_by_the_shape_of_the_table(trap, names, labels):
    traps = {trap: np.repeat(names, 2), "xyz": labels * 3, "record": range(6), "catch": [5, 9, 7, 7, 0, 3]}
    stops("--visit", traps)
    assert effort(traps, visit=trap) == (31, 3)


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"trap": list("aabbcc"), "week": [1, 2] * 3, "weather": ["dry", "wet", "wet", "dry", "dry", "dry"]},
        {"Falle": ["T1", "T2", "T3"] * 2, "Tag": ["2025-07-01"] * 3 + ["2025-07-08"] * 3},
        {"zone": list("AAABBB"), "temperature": [20.5, 21, 19, 22, 18, 25]},
        {"zone": list("AAABBB"), "weather": ["dry", "dry", "wet", "dry", "wet", "wet"]},
        {"site": list("aabbcc"), "trap_type": ["light", "gravid"] * 3},
        {"trap": list("aaabbb")},
    ],
)
def test_a_row_a_visit_needs_no_option(columns):
    assert effort(columns | {"catch": [5, 9, 7, 7, 0, 3]}) == (31, 6)


def test_spellings_of_a_visit():
    options = {"species": "species", "visit": ["trap", "date"]}
    stops("spell them alike", FAULTS / "traps_case.csv", **options)
    assert effort(FAULTS / "traps_dates.csv", **options) == (60, 1)
    traps = {"trap": [1, 1], "date": ["2025-07-04", "7/4/2025"], "species": ["pipiens", "tarsalis"], "catch": [4, 2]}
    stops("--month-first", traps, **options)
    assert effort(traps, **options, month_first=True) == (6, 1)
    assert effort(traps | {"date": ["7/3/2025", "7/4/2025"]}, **options) == (6, 2)


def test_repeated_rows_need_a_choice():
    traps, options = FAULTS / "traps_repeated.csv", {"pools": PIPIENS, "species": "species", "visit": "trap"}
    stops("--repeats once", traps, **options)
    assert effort(traps, **options, repeats="once") == (70, 2)
    assert effort(traps, **options, repeats="add") == (140, 2)
    assert poolwise.vector_index(PIPIENS, traps=traps, visit="trap", repeats="once").accounts[1].skipped == {
        "repeated": 2
    }
    stops("needs --visit", traps, repeats="once")


def test_equal_catches_of_two_sexes_are_no_repeats():
    traps = {"trap": [1, 1, 2, 2], "catch": [4, 4, 6, 6]}
    assert effort(traps | {"x": ["F", "M"] * 2}, visit="trap", repeats="once") == (20, 2)
    for copies in ({"week": [34, 35] * 2}, {"record": [1, 2, 3, 4]}, {"lure": ["CO2", "light"] * 2}):
        stops("--repeats", traps | copies, visit="trap")


def test_a_visit_that_spans_dates_lacks_a_column():
    traps = {"trap": [1, 1, 2, 2], "when": ["2025-07-01", "2025-07-02"] * 2, "catch": [4, 5, 6, 7]}
    stops("--visit when", traps, visit="trap")
    stops("--visit when", traps, visit="trap", repeats="add")
    assert effort(traps, visit=["trap", "when"]) == (22, 4)


def test_a_filter_on_part_of_the_catch_keeps_the_effort():
    traps = {"trap": [1, 2, 3], "sex": list("ffm"), "catch": [4, 5, 6]}
    stops("--catch-where", traps, visit="trap", traps_where="sex=f")
    assert effort(traps, visit="trap", catch_where="sex=f") == (9, 3)


def test_a_stratum_does_not_split_a_visit_unasked():
    pools, traps = {"g": ["a", "b"], "size": [5, 5], "result": [0, 0]}, {"trap": [1, 1, 2], "g": list("aba")}
    traps["catch"] = [4, 5, 6]
    stops("--visit g", traps, pools=pools, visit="trap", by="g")
    assert effort(traps, pools=pools, visit=["trap", "g"], by="g") == (5, 1)
    assert effort(traps, pools=pools, visit="trap", species="g") == (15, 2)
    assert effort(traps, pools=pools, visit="trap", by="g", merge="c=a,b") == (15, 2)


def test_species_with_no_name_in_common():
    traps = {"trap": [1, 2], "species": ["Cx pip"] * 2, "catch": [40, 50]}
    stops("--merge", traps, pools=PIPIENS, species="species")
    assert effort(traps, pools=PIPIENS, species="species", merge="pipiens=Cx pip") == (90, 2)


def test_a_blank_catch_is_zero_only_where_zeros_are_not_written():
    options = {"species": "species", "catch": ["pipiens=a", "tarsalis=b"]}
    assert effort({"a": [4, None, 6], "b": [1, 2, 3]}, **options) == (16, 3)
    stops("NA", {"a": [4, None, 0], "b": [1, 2, 3]}, **options)
    stops("NA", {"trap": [1, 2, 3], "a": [4, None, None], "b": [1, 2, None]}, **options)
    assert effort({"a": [4, "NA", 0], "b": [1, 2, 3]}, **options) == (8, 2)


def test_errors_in_the_trap_table_advise_its_own_options():
    traps = {"catch": ["4", "lots"]}
    stops("with --traps-where", traps)
    assert effort(traps, traps_where="catch!=lots") == (4, 1)


@pytest.mark.parametrize("seed", range(10))
def test_row_order_and_copies_change_nothing(seed):
    random = np.random.default_rng(seed)
    trap, day, species, sex = np.indices((4, 3, 2, 2)).reshape(4, -1)
    catch = random.poisson(2, len(trap))
    rows = random.permutation(np.concatenate([np.arange(len(trap)), random.choice(len(trap), 10)]))
    spellings = np.array([[f"2025-07-{14 + d}", f"7/{14 + d}/2025"] for d in range(3)])
    traps = {
        "trap": trap[rows],
        "date": spellings[day[rows], random.integers(2, size=len(rows))],
        "species": np.array(["pipiens", "tarsalis"])[species[rows]],
        "sex": sex[rows],
        "catch": catch[rows],
    }
    assert effort(traps, species="species", visit=["trap", "date"], repeats="once") == (catch.sum(), 12)


def test_two_settings_on_one_day_are_not_merged_unasked():
    traps = {"trap": [1, 1], "set": ["2025-07-14 06:00", "2025-07-14 18:00"], "catch": [4, 5]}
    stops("time of day", traps, visit=["trap", "set"])
    assert effort(traps | {"hour": [6, 18]}, visit=["trap", "set", "hour"]) == (9, 2)


@pytest.mark.parametrize("column", ["zone", "county", "agency", "trap_type", "address"])
def test_trap_numbers_that_are_reused_elsewhere(column):
    traps = {column: ["N", "N", "S", "S"], "trap": [1, 2, 1, 2], "catch": [40, 30, 25, 35]}
    stops(f"--visit {column}", traps, pools=PIPIENS, visit="trap")
    assert effort(traps, PIPIENS, visit=["trap", column]) == (130, 4)


def test_a_column_of_effort_is_not_ignored_unasked():
    traps = {"catch": [140, 35], "Nights": [2, 3]}
    stops("--nights Nights", traps, pools=PIPIENS)
    assert effort(traps, PIPIENS, nights="Nights") == (175, 5)
    assert effort(traps, PIPIENS, nights=1) == (175, 2)


def two_species_in(*traps):
    """Each pair of names is one trap's two rows."""
    table = {"trap": traps, "date": ["2025-08-12"] * len(traps), "species": ["a", "b"] * (len(traps) // 2)}
    table["catch"] = list(range(10, 10 + len(traps)))
    pools = {"species": ["a", "b"], "size": [5, 5], "result": [1, 0]}
    return poolwise.vector_index(pools, traps=table, species="species", visit=["trap", "date"])


@pytest.mark.parametrize("slip", ["R-1.", "Ŕ-1"])
def test_a_full_stop_or_an_accent_adds_no_night(slip):
    with refused("may be the visit written 'R-1'"):
        two_species_in("R-1", slip, "R-2", "R-2")


def test_blank_traps_do_not_become_one():
    with refused("column 'trap': a blank does not say which rows are one visit"):
        two_species_in("A", "A", "B", "B", None, None, None, None)
