"""A vector index from one table, which holds both the catches and the results."""

import io

import pytest
from helpers import close, refused

import poolwise

SHEET = """trap,date,species,catch,size,result
T1,2025-07-01,pipiens,80,50,positive
T1,2025-07-01,pipiens,{again},30,negative
T1,2025-07-01,tarsalis,10,10,negative
T2,2025-07-01,pipiens,40,40,{last}
T3,2025-07-01,,0,,
"""
OPTIONS = {"species": "species", "visit": ["trap", "date"], "estimator": "mir"}


def index(text, **options):
    return poolwise.vector_index(io.BytesIO(text.encode()), **OPTIONS | options)


@pytest.mark.parametrize(("again", "repeats"), [("", None), ("80", "once")])
def test_a_catch_counts_once_however_many_pools_it_gave(again, repeats):
    result = index(SHEET.format(again=again, last="negative"), repeats=repeats)
    assert result["species"].tolist() == ["pipiens", "tarsalis", "total"]
    # 120 pipiens in 3 nights, and 1 positive among 120.
    assert result["vector_index"] == close([1 / 3, 0, 1 / 3], 1e-12)
    assert [(account.read, account.used) for account in result.accounts] == [(5, 4), (5, 4)]
    assert not result.notices


def test_a_repeated_catch_is_not_guessed_at():
    with refused("--repeats once"):
        index(SHEET.format(again=80, last="negative"))


@pytest.mark.parametrize("where", [None, "result!=pending"])
def test_a_pool_without_a_result_keeps_its_catch(where):
    result = index(SHEET.format(again="", last="pending"), where=where)
    assert result["vector_index"][0] == close(40 / 80, 1e-12)


def test_a_filter_chooses_traps_and_pools_alike():
    result = index(SHEET.format(again="", last="negative"), where="trap!=T2")
    assert result["vector_index"][0] == close(40 / 80, 1e-12)


def test_choosing_a_species_keeps_every_night():
    result = index(SHEET.format(again="", last="negative"), where="species=pipiens")
    assert result["vector_index"][0] == close(1 / 3, 1e-12)


def test_the_pools_may_be_the_catch():
    text = "trap,date,species,size,result,virus\nT1,2025-07-01,p,50,1,WNV\n"
    text += "T1,2025-07-01,p,50,0,\nT2,2025-07-01,p,20,1,EEE\n"
    result = index(text, catch="size", repeats="add", positive_for="virus", where="virus=WNV")
    assert result["vector_index"][0] == close(1 / 2, 1e-12)
    assert "has no empty trap" in result.notices[0]
    with refused("--traps or.*--catch"):
        index(text)


def test_a_note_below_the_table_is_no_empty_trap():
    text = SHEET.format(again="", last="negative") + "Counted on Tuesday,,,,,\n"
    with refused("row 7.*may be a note or an empty trap.*--traps-where"):
        index(text)
    assert index(text, traps_where="trap!=Counted on Tuesday")["vector_index"][0] == close(1 / 3, 1e-12)
