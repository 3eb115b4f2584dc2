"""Several targets: each must read as if the table held it alone."""

import numpy as np
import polars as pl
import pytest
from helpers import FAULTS, close, only, real_file, refused
from reading_tools import read, tally

import poolwise

VIRUSES = FAULTS / "virus_on_positives.csv"


def by_target(result, name="target"):
    return {row[name]: (row["positives"], row["pools"]) for row in result}


def test_a_column_for_each_target():
    result = poolwise.estimate(FAULTS / "two_targets.csv", result=["virus_a", "virus_b"], estimator="mle")
    assert result["estimate"] == close([0.049800, 0.022067], 2e-5)
    assert "2 of 5 pools tested positive for virus_a, 1 of 5 pools for virus_b" in result.summary
    assert (result.accounts[0].read, result.accounts[0].used) == (5, 5)


def test_targets_named_on_positive_rows():
    result = poolwise.estimate(VIRUSES, positive_for="virus", estimator="mle")
    assert by_target(result) == {"EEE": (4, 20), "WNV": (3, 20)}
    assert result["estimate"][1] == close(0.006480, 1e-4)
    for where in ("target=WNV", "virus=wnv", "target!=EEE"):
        assert by_target(poolwise.estimate(VIRUSES, positive_for="virus", where=where)) == {"WNV": (3, 20)}
    assert by_target(poolwise.estimate(VIRUSES, positive_for="virus", by="virus"), "virus") == by_target(result)
    with refused("--positive-for virus"):
        poolwise.estimate(VIRUSES, where="virus=WNV")
    with refused("holds 'EEE', 'WNV'"):
        poolwise.estimate(VIRUSES, positive_for="virus", where="target=WVN")


@pytest.mark.parametrize("cell", ["EEE, WNV", "wnv/eee", "EEE + WNV", "EEE and WNV", "EEE;WNV", "EEE\nWNV", "EEE WNV"])
def test_two_targets_in_a_cell(cell):
    table = {"result": [1, 1, 1, 0, 0, 0], "v": ["WNV", "EEE", cell, "N/A", "-", None]}
    assert by_target(poolwise.estimate(table, size=5, positive_for="v")) == {"EEE": (2, 6), "WNV": (2, 6)}


def test_a_blank_under_one_target_keeps_the_pool_for_another():
    result = read(
        "z,size,a,b\nx,5,1,\nx,5,,0\nx,5,pending,\nx,0,0,0\ny,5,1,1\nx,5,0,1\n", result=["a", "b"], where="z=x"
    )
    assert by_target(result) == {"a": (1, 2), "b": (1, 2)}
    account = result.accounts[0]
    assert (account.read, account.used, account.filtered) == (6, 3, 1)
    assert {reason: rows.tolist() for reason, rows in account.skipped_rows.items()} == {
        "empty pool": [5],
        "pending": [4],
    }
    assert result.notices == ("Rows with no result for one target, but used for another: 1 for 'a', 1 for 'b'.",)
    with refused("'x' is not a number. Correct"):
        read("size,a,b\nx,1,0\n", result=["a", "b"])


def test_merged_targets_count_a_pool_once():
    assert by_target(poolwise.estimate(VIRUSES, positive_for="virus", merge="any=WNV,EEE")) == {"any": (6, 20)}
    table = {"result": [1, 1, 0], "v": ["WNV", "WNV (weak)", ""]}
    with refused(r"--merge 'WNV=WNV \(weak\)'"):
        poolwise.estimate(table, size=5, positive_for="v")
    joined = poolwise.estimate(table, size=5, positive_for="v", merge="WNV=WNV (weak)", where="target=WNV")
    assert (by_target(joined), joined.notices) == ({"WNV": (2, 3)}, ())
    assert len(poolwise.estimate(table, size=5, positive_for="v", merge="WNV (weak)=WNV (weak)")) == 2


def test_a_pool_with_a_row_for_each_virus_found():
    text = "id,size,result,v\np,5,1,WNV\np,5,1,EEE\nq,5,1,WNV\nr,5,0,\n"
    assert by_target(read(text, pool_id="id", positive_for="v")) == {"EEE": (1, 3), "WNV": (2, 3)}


def test_the_names_may_be_the_only_result():
    text = "size,v\n5,WNV\n5,negative\n5,\n5,pending\n"
    with refused("--label =negative"):
        read(text, result="v", positive_for="v")
    assert by_target(read(text, result="v", positive_for="v", label="=negative")) == {"WNV": (1, 3)}


def test_a_table_with_no_positive_still_has_an_answer():
    text = "size,result,v\n5,0,\n5,0,\n"
    assert by_target(read(text, positive_for="v")) == {"any": (0, 2)}
    assert by_target(read(text, positive_for="v", where="target=WNV")) == {"WNV": (0, 2)}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("size,result,v\n5,1,\n5,1,WNV\n", {"positive_for": "v"}, "row 2.*does not say what"),
        ("size,result,v\n5,0,WNV\n5,1,WNV\n", {"positive_for": "v"}, "--by v in place of --positive-for"),
        ("size,a,b,target\n5,0,1,x\n", {"result": ["a", "b"], "by": "target"}, "Rename that column"),
        ("size,a,b\n5,0,1\n", {"result": ["a", "A"]}, "twice"),
        ("size,a,b\n5,0,1\n", {"result": ["a", "b"], "totals": True}, "never adds up targets"),
        ("size,a,b\n5,0,1\n", {"result": ["a", "b"], "cluster": "target"}, "stands for the targets"),
        ("size,a,b\n5,0,1\n5,1,0\n", {"result": ["a", "b"], "where": "b=1"}, "for their result"),
        ("size,y,v\n5,1,WNV\n", {"positives": "y", "pools": 3, "positive_for": "v"}, "one result a row"),
    ],
)
def test_unclear_targets_stop(text, options, message):
    with refused(message):
        read(text, **options)


@pytest.fixture(scope="module")
def season():
    random = np.random.default_rng(1)
    week, site = (each.ravel() for each in np.indices((12, 6, 4))[:2])
    size = random.integers(5, 40, len(week))
    a, b = (random.random(len(week)) > (1 - p) ** size for p in (0.002 * (1 + week), 0.008))
    names = [
        ", ".join(name for name, found in zip("ab", both, strict=True) if found) for both in zip(a, b, strict=True)
    ]
    columns = {"year": 0 * week + 2025, "week": week + 20, "site": site, "zone": np.array(["N", "S"])[site % 2]}
    return columns | {"id": np.arange(len(week)), "size": size, "a": a, "b": b, "result": a | b, "found": names}


WEEKS = {"year": "year", "week": "week"}
TRAPS = {"traps": {"zone": ["N", "N", "S"], "catch": [4000, 2000, 5000]}}


@pytest.mark.parametrize("layout", [{"result": ["a", "b"]}, {"positive_for": "found"}])
@pytest.mark.parametrize(
    ("command", "options"),
    [
        (poolwise.estimate, {"by": "zone", "totals": True, "pool_id": "id", "as_of": "2025-W28", **WEEKS}),
        (poolwise.estimate, {"by": "zone", "prior": "smooth", "ahead": 1, "totals": True, **WEEKS}),
        (poolwise.estimate, {"by": "zone", "cluster": "site", "totals": True}),
        (poolwise.estimate, {"lat": "site", "lon": "site"}),
        (poolwise.compare, {"between": "zone"}),
        (poolwise.vector_index, {"by": "zone", "totals": True, **TRAPS}),
    ],
)
def test_each_target_reads_as_it_would_alone(season, layout, command, options):
    together = command(season, **layout, **options)
    assert set(together["target"]) == {"a", "b"}
    for target in "ab":
        alone = command(season, result=target, **options)
        for column in ("lower", "upper"):
            assert together[column][together["target"] == target] == close(alone[column], 1e-6)
        assert list(map(str, together.accounts)) == list(map(str, alone.accounts))


def test_a_catch_counts_once(season):
    assert "11,000 caught in 3 " in poolwise.vector_index(season, result=["a", "b"], by="zone", **TRAPS).summary


def test_targets_can_be_compared(season):
    found = only(poolwise.compare(season, result=["a", "b"], between="target", estimator="mle"))
    a, b = (only(poolwise.estimate(season, result=name, estimator="mle"))["estimate"] for name in "ab")
    assert found["difference"] == close(a - b, 1e-9)


def test_a_regression_takes_the_target_as_a_term(season):
    both = poolwise.regress(season, result=["a", "b"], formula="result ~ target * week")
    assert both.loglik == close(sum(poolwise.regress(season, formula=f"{name} ~ week").loglik for name in "ab"), 1e-9)
    assert len(both.predict({"target": ["a", "b"], "week": [25, 25]})) == 2
    with refused("lacks 'target'.*--where target=a"):
        poolwise.regress(season, positive_for="found", formula="result ~ week")
    one = poolwise.regress(season, positive_for="found", formula="result ~ week", where="target=a")
    assert one.loglik == close(poolwise.regress(season, formula="a ~ week").loglik, 1e-12)


@pytest.mark.parametrize(("command", "options"), [(poolwise.check, {}), (poolwise.backtest, {"ahead": 0, **WEEKS})])
def test_one_answer_for_all_strata_takes_one_target(season, command, options):
    with refused("one target at a time.*--where target=a"):
        command(season, result=["a", "b"], **options)
    chosen = command(season, result=["a", "b"], where="target=a", **options)
    assert chosen.summary == command(season, result="a", **options).summary


def test_a_row_for_each_target_is_not_added_up_either():
    result = read("virus,zone,size,result\nA,n,5,1\nB,n,5,0\nA,s,5,0\nB,s,5,0\n", by=["virus", "zone"], totals=True)
    assert (set(result["virus"]), result["pools"].max()) == ({"A", "B"}, 2)


def test_stacked_files_keep_their_own_accounts(tmp_path):
    (tmp_path / "one.csv").write_text("id,size,a,b\np,5,1,\nq,5,,\n")
    (tmp_path / "two.csv").write_text("B;A;size;id\n1;0;5;r\n0;0;NA;s\n0;0;5;t\n")
    result = poolwise.estimate([tmp_path / "one.csv", tmp_path / "two.csv"], result=["a", "b"], pool_id="id")
    assert by_target(result) == {"a": (1, 3), "b": (1, 2)}
    assert [(account.read, account.used) for account in result.accounts] == [(2, 1), (3, 2)]


def test_a_flag_replaces_a_config_files_layout(tmp_path):
    config = tmp_path / "job.toml"
    config.write_text('result = ["virus_a", "virus_b"]\nsize = "size"\n')
    assert len(poolwise.estimate(FAULTS / "two_targets.csv", config=config)) == 2
    assert tally(poolwise.estimate({"y": [4]}, positives="y", pools=40, individuals=1000, config=config)) == (4, 40)


def test_the_bats_genera():
    options = {"sheet": "Dataset 1", "size": 3, "result": "Coronavirus detected", "positive_for": "Genus"}
    assert by_target(poolwise.estimate(real_file("bats-*/*.xlsx"), **options)) == {
        "alpha": (29, 721),
        "beta": (78, 721),
    }


def test_vectorsurv_totals_stay_within_a_virus():
    path = real_file("vectorsurv-sample/sample_pools.csv")
    options = {"size": "num_count", "result": "test_status_name", "by": ["test_target_acronym", "surv_year"]}
    result = poolwise.estimate(path, **options, totals=True)
    totals = {
        row["test_target_acronym"]: row["pools"] for row in result if row["surv_year"] == "total" and row["pools"]
    }
    tested = pl.read_csv(path, infer_schema=False).filter(pl.col("test_status_name").is_in(["Negative", "Confirmed"]))
    assert totals == dict(tested["test_target_acronym"].value_counts().rows())
