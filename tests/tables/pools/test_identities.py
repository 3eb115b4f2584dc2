"""Pools and clusters are never cut up, merged or counted twice unasked, nor chosen by their result."""

import numpy as np
import pytest
from helpers import FAULTS, cli, close, only, read_rows, real_file, refused
from reading_tools import advised

import poolwise
from poolwise.errors import as_flag

MIXED = FAULTS / "mixed_pools.csv"


def columns_of(path):
    rows = read_rows(path)
    return {name: [row[name] for row in rows] for name in rows[0]}


def stops(message, data, command=poolwise.estimate, **options):
    with refused(message) as caught:
        command(data, **options)
    return caught.value.worded(as_flag)


def test_pools_of_one_row_need_their_size():
    stops("--size 'Pool Size'", FAULTS / "size_named.csv", pool_id="pool")
    stops("have one row", {"pool": [1, 2, 3], "n": [50] * 3, "result": [1, 0, 0]}, pool_id="pool")
    row = only(poolwise.estimate(FAULTS / "size_named.csv", pool_id="pool", size="Pool Size", estimator="mle"))
    assert row["estimate"] == close(1 - (2 / 3) ** (1 / 50), 1e-9)


@pytest.mark.parametrize("size", [None, 2])
@pytest.mark.parametrize(
    ("command", "options"),
    [
        (poolwise.estimate, {"by": "habitat", "totals": True}),
        (poolwise.estimate, {"where": "habitat=wood"}),
        (poolwise.estimate, {"cluster": "habitat"}),
        (poolwise.compare, {"between": "habitat"}),
        (poolwise.check, {"by": "habitat"}),
        (poolwise.regress, {"formula": "result ~ 1", "cluster": "habitat"}),
        (poolwise.vector_index, {"species": "habitat", "traps": {"habitat": ["wood"], "catch": [9]}}),
    ],
)
def test_a_mixed_pool_is_not_cut_up(command, options, size):
    stops("--pool-id", MIXED, command, pool_id="pool", size=size, **options)


def test_mixed_pools_count_whole():
    for options in ({}, {"by": "habitat", "merge": "any=wood,meadow"}):
        row = only(poolwise.estimate(MIXED, pool_id="pool", estimator="mle", **options))
        assert row["estimate"] == close(1 - 0.75**0.5, 1e-9)
    stops("--pool-id sex", FAULTS / "mixed_pools_sized.csv", pool_id="pool", by="sex")
    declared = poolwise.estimate(FAULTS / "mixed_pools_sized.csv", pool_id=["pool", "sex"], by="sex")
    assert declared["pools"].tolist() == [3, 3]


def test_a_lone_slip_does_not_make_mixed_pools_separate():
    data = columns_of(MIXED)
    data["result"][-1] = "1"
    stops("--pool-id habitat", data, pool_id="pool", by="habitat", size=2)


def test_a_pool_is_not_cut_between_weeks():
    data = {"pool": [1, 1, 2, 2], "day": ["2025-07-01", "2025-07-09"] * 2, "result": [1, 1, 0, 0]}
    stops("--pool-id day", data, pool_id="pool", date="day")
    assert only(poolwise.estimate(data, pool_id="pool", date="day", period="month"))["pools"] == 2


@pytest.mark.parametrize("seed", range(10))
def test_reused_ids_are_separate_pools_but_excuse_no_mixed_pool(seed):
    site, pool, sex = np.indices((3, 30, 2)).reshape(3, -1)
    results = np.random.default_rng(seed).random(90) < 0.3
    data = {"site": site, "pool": pool, "sex": sex, "result": np.repeat(results, 2)}
    for pool_id in ("pool", ["site", "pool"]):
        found = poolwise.estimate(data, pool_id=pool_id, by="site", totals=True)
        assert (found["pools"][-1], found["positives"][-1], found["individuals"][-1]) == (90, results.sum(), 180)
        assert only(poolwise.estimate(data, pool_id=pool_id, where="site=1"))["positives"] == results[30:60].sum()
        stops("--pool-id sex", data, pool_id=pool_id, by=["site", "sex"], size=2)
        stops("only some rows", data, pool_id=pool_id, where=["site=1", "sex=0"], size=2)
        stops("only some rows", data, pool_id=pool_id, by="site", where="sex=0", size=2)


def test_one_pool_tested_for_several_viruses():
    data = {"pool": [1, 1, 2, 2], "virus": ["WNV", "SLE"] * 2, "size": [9] * 4, "result": [1, 0, 0, 0]}
    assert poolwise.estimate(data, pool_id="pool", by="virus")["positives"].tolist() == [0, 1]
    assert only(poolwise.estimate(data, pool_id="pool", where="virus=WNV"))["pools"] == 2
    stops("--totals would count", data, pool_id="pool", by="virus", totals=True)


def test_vectorsurv_pools():
    pools = real_file("vectorsurv-sample/sample_pools.csv")
    options = {"pool_id": "id", "result": "test_status_name"}
    row = only(poolwise.estimate(pools, **options, size="num_count", where="test_target_acronym=WNV", per=1000))
    assert round(row["estimate"], 2) == 2.14
    assert poolwise.estimate(pools, **options, size="num_count", by="test_target_acronym")["pools"].sum() == 2495
    stops("--size num_count", pools, **options, where="test_target_acronym=WNV")


@pytest.mark.parametrize("spellings", [("P1", "p1"), ("P 1", "P1"), ("7", "7.0"), ("07", "7"), ("P-1", "P_01")])
def test_two_spellings_are_neither_one_nor_two_unasked(spellings):
    data = {"id": [*spellings, "x", "x"], "size": [5] * 4, "result": [1, 1, 0, 0]}
    stops("spell them alike", data, pool_id="id")
    if spellings == ("7", "7.0"):
        # As labels these are one, for clusters as for strata.
        assert only(poolwise.estimate(data, cluster="id"))["clusters"] == 2
    else:
        stops("--merge", data, cluster="id")
    stops("spell them alike", data, poolwise.regress, formula="result ~ 1", cluster="id")


def test_ids_that_only_look_alike_stay_apart():
    ids = ["1_11", "11_1", "111", "1.1", "1.10", "1.01", "A+", "A-", "10", "100", "-1", "1"]
    assert only(poolwise.estimate({"id": ids, "result": [0] * 12}, pool_id="id", size=5))["pools"] == 12


def test_merge_joins_the_spellings_of_a_cluster():
    data = {"village": ["Ada", "ada", "Bo", "Bo"], "size": [5] * 4, "result": [1, 0, 0, 0]}
    assert only(poolwise.estimate(data, cluster="village", merge="Ada=Ada,ada"))["clusters"] == 2


def test_a_regression_does_not_merge_villages_of_two_regions():
    data = {"region": list("NNNNSSSS"), "village": [1, 1, 2, 2] * 2, "size": [5] * 8, "result": [1, 0] * 4}
    stops("more than one 'region'", data, poolwise.regress, formula="result ~ region", cluster="village")


def test_the_advice_for_a_missing_covariate_works():
    path, options = FAULTS / "missing_covariate.csv", {"pool_id": "pool", "formula": "result ~ mass"}
    for tried in ({}, {"where": "mass!=,NA"}, {"where": "mass!=,NA", "size": 2}):
        advice = advised(stops("whole pools", path, poolwise.regress, **options, **tried), "--where")[0]
        assert poolwise.regress(path, **options, where=advice)["estimate"] == close([-0.71150, -0.037940], 1e-4)
    lacking = {name: values[:3] + values[4:] for name, values in columns_of(path).items()}
    stops("not as many as its size", lacking, poolwise.regress, **options, size=2)


@pytest.mark.parametrize("rest", ["", "none", "-", "NA", "not detected", "nothing found"])
@pytest.mark.parametrize("options", [{"where": "found=WNV"}, {"where": "found!=EEE"}])
def test_a_filter_filled_in_only_for_positives(rest, options):
    data = {"found": ["WNV"] * 3 + ["EEE"] * 3 + [rest] * 14, "result": [1] * 6 + [0] * 14}
    stops("--allow-dependent found", data, size=25, **options)


def test_the_advice_for_a_virus_named_only_on_positives_works():
    path = FAULTS / "virus_on_positives.csv"
    stops("only for positive pools", path, where="virus=WNV")
    stops("only for positive pools", path, by="virus")
    stops("only for positive pools", path, poolwise.compare, between="virus")
    labels = ["WNV=positive", "EEE, WNV=positive", "EEE=negative", "=negative"]
    row = only(poolwise.estimate(path, result="virus", label=labels, estimator="mle"))
    assert row["estimate"] == close(1 - (17 / 20) ** (1 / 25), 1e-9)
    meant = poolwise.vector_index(path, traps={"catch": [500]}, where="virus=WNV", allow_dependent="virus")
    assert only(meant)["pools"] == 2


def test_other_columns_that_follow_the_result():
    data = {
        "result": ["pos"] * 4 + ["neg"] * 8 + ["pending"],
        "Ct": [21.5, 30.1, 33, 28] + [45] * 8 + [None],
        "box": [None] * 4 + ["a", "b"] * 4 + [None],
    }
    for where in ("result=pos", "result!=neg", "Ct!=45", "box=a"):
        stops("decide the prevalence", data, size=5, where=where)
    assert only(poolwise.estimate(data, size=5, where="result!=pending"))["pools"] == 12
    stops("decide the prevalence", {"y": [0, 1, 2]}, positives="y", pools=5, size=5, where="y!=0")


def test_fort_collins_cq():
    stops(
        "--allow-dependent cq",
        real_file("fort-collins-2025/wnv-s*"),
        size="total",
        result="test_code",
        where="cq!=55.55",
    )


def test_honest_tables_run_however_their_results_fall():
    random = np.random.default_rng(1)
    for _ in range(300):
        rows = random.integers(2, 13)
        data = {"g": ["a", *random.choice(["a", "b", "c"], rows - 1)], "result": random.random(rows) < random.random()}
        assert poolwise.estimate(data, size=5, by="g")["pools"].sum() == rows
        assert only(poolwise.estimate(data, size=5, where="g=a"))["pools"] == data["g"].count("a")


def test_pool_id_repeats_on_the_command_line_and_may_be_text_in_a_config(tmp_path):
    (tmp_path / "one.toml").write_text('pool_id = "pool"\n')
    assert only(poolwise.estimate(MIXED, config=tmp_path / "one.toml"))["pools"] == 8
    both = cli("estimate", MIXED, "--pool-id", "pool", "--pool-id", "habitat", "--size", "1")
    assert "4 of 16 pools" in both.stdout + both.stderr


def test_ids_reused_in_a_clean_survey():
    sized = {"pool": [1, 2, 1, 2], "date": ["2025-07-01"] * 2 + ["2025-07-08"] * 2, "size": [50] * 4, "result": [0] * 4}
    stops("--pool-id date", sized, pool_id="pool")
    assert only(poolwise.estimate(sized, pool_id=["pool", "date"]))["pools"] == 4
    members = {"pool": [1, 1, 2, 2] * 2, "site": ["A"] * 4 + ["B"] * 4, "result": [0] * 8}
    stops("--pool-id site", members, pool_id="pool")
    mixed = {"pool": [1, 1, 2, 2], "site": ["A", "B"] * 2, "result": [0] * 4}
    assert only(poolwise.estimate(mixed, pool_id="pool"))["pools"] == 2


def test_a_result_on_the_first_row_only():
    stops("Repeat it in all of the pool's rows", {"pool": [1, 1, 2, 2], "result": [1, None, 0, None]}, pool_id="pool")
