"""Tables of retests and mixed pools as laboratories keep them, and the advice given where one is in doubt."""

import numpy as np
import polars as pl
import pytest
from helpers import only, refused
from protocol_tools import array_of, dorfman, long_table, simulated

import poolwise

WIDE = {"pool_id": "pool", "retest": "own"}
LONG = {"test_id": "test", "individual_id": "id"}
PARTS = {"pool_id": "pool", "by": "age", "mixed_pools": True, "members": "n"}
# The first 6 of 20 pools of 5 are positive and retested, which shows all 8 infected. So the MLE is 8 in 100.
INFECTED = [0, 1, 5, 6, 10, 15, 20, 25]
SHARE = pytest.approx(0.08)


def wide(positive="positive", negative="negative", clean_pool="negative", clean_retest=None):
    own = [positive if i in INFECTED else negative if clean_retest is None else clean_retest for i in range(30)]
    return pl.DataFrame({
        "pool": [f"P{i // 5}" for i in range(100)], "id": [f"a{i}" for i in range(100)],
        "herd": ["AB"[i // 5 % 2] for i in range(100)], "result": [positive] * 30 + [clean_pool] * 70,
        "own": own + [""] * 70,
    })  # fmt: skip


def long():
    pools = wide().select("id", "herd", "result", test="pool", stage=pl.lit("pool"), date=pl.lit("2025-06-07"))
    singles = wide()[:30].select(
        "id", "herd", result="own", test="S" + pl.col("id"), stage=pl.lit("single"), date=pl.lit("2025-06-09")
    )
    return pl.concat([pools, singles])


def changed(data, rows, **cells):
    return data.with_columns(**{name: pl.when(rows).then(cell).otherwise(name) for name, cell in cells.items()})


def mle(data, **options):
    return only(poolwise.estimate(data, **options, estimator="mle"))["estimate"]


def regressed(data, **options):
    return poolwise.regress(data, formula="result ~ herd", **options)["estimate"]


IS_RETEST = pl.col("stage") == "single"
BLANK = pl.lit("")


@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_label_for_blanks_makes_no_retests(blank):
    data = wide(clean_pool=blank).with_columns(pl.col("own").replace("", blank))
    options = WIDE | {"sensitivity": 0.8, "specificity": 0.98}
    for fit in (mle, regressed):
        assert fit(data, **options, label=f"{blank}=negative") == pytest.approx(fit(wide(), **options))


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ({"clean_pool": ""}, {"label": "=negative"}, "mean what --label says"),
        ({"positive": "28.5"}, {"ct_max": 38}, "no signal.*--label =skip"),
        ({}, {}, "only positive ones are given.*--label =skip"),
    ],
)
def test_a_blank_retest_of_a_positive_pool_that_may_be_negative(words, options, message):
    with refused(message):
        mle(wide(**words, clean_retest=""), **WIDE, **options)
    assert mle(wide(**words, clean_retest="negative"), **WIDE, **options) == SHARE
    # With the others unknown, 8 are infected and 70 clean.
    assert mle(wide(**words, clean_retest="not tested"), **WIDE, **options) == pytest.approx(8 / 78)
    if "label" not in options:
        assert mle(wide(**words, clean_retest=""), **WIDE, **options, label="=skip") == pytest.approx(8 / 78)


def test_retests_are_read_as_cts():
    assert mle(wide("31.2", "39.5", "Undetermined"), **WIDE, ct_max=38) == SHARE
    assert mle(wide("31.2", "No Ct", ""), **WIDE, ct_max=38, label="=negative") == SHARE


@pytest.mark.parametrize("word", ["", "pending"])
@pytest.mark.parametrize("size", [{}, {"size": 5}])
def test_retests_count_where_their_pool_has_no_result(word, size):
    data = changed(wide(), pl.col("pool") == "P3", result=pl.lit(word))
    assert mle(data, **WIDE, **size) == SHARE
    rows = changed(long(), pl.col("test") == "P3", result=pl.lit(word))
    rows = rows.with_columns(se=pl.when(IS_RETEST).then(0.99).otherwise(0.8))
    for fit in (mle, regressed):
        ours = fit(data, **WIDE, **size, sensitivity=0.8, retest_sensitivity=0.99)
        assert ours == pytest.approx(fit(rows, **LONG, sensitivity="se"), rel=1e-6)


def test_lone_retests_keep_their_own_accuracy():
    data = changed(wide(), pl.col("own") != "", result=BLANK)
    with refused("Only pools with no result have retests"):
        mle(data, **WIDE, sensitivity="45/50", retest_sensitivity=1)
    assert mle(data, **WIDE, sensitivity=1, retest_sensitivity=1) == SHARE


@pytest.mark.parametrize("sized", [False, True])
def test_retests_are_not_taken_for_independent_pools(sized):
    data = long().with_columns(size=pl.len().over("test")) if sized else long()
    for run in (mle, regressed, poolwise.check):
        with refused("give --test-id test and --individual-id id.*--allow-dependent id"):
            run(data, pool_id="test")
    assert mle(data, **LONG) == SHARE
    if sized:
        assert only(poolwise.estimate(data, pool_id="test", allow_dependent="id"))["individuals"] == 130
    else:
        with refused("size of its pool.*--test-id and --individual-id"):
            mle(data.drop("id"), pool_id="test")


@pytest.mark.parametrize(("protocol", "wells"), [(dorfman, 8), (array_of(8), 96), (array_of(6), 36)])
@pytest.mark.parametrize("plates", [3, 700])
def test_retests_of_wells_that_start_again_on_each_plate(protocol, wells, plates):
    infected = np.isin(np.arange(wells), [1, 7])
    one = pl.DataFrame(long_table(*simulated(protocol, [np.arange(wells)], infected, np.random.default_rng(0))))
    data = one.rename({"who": "well"}).join(pl.DataFrame({"plate": range(plates)}), how="cross")
    with refused("--test-id plate and --test-id test and --individual-id plate and --individual-id well"):
        mle(data, pool_id=["plate", "test"])
    if plates == 3:
        assert mle(data, test_id=["plate", "test"], individual_id=["plate", "well"]) == pytest.approx(2 / wells)


@pytest.mark.parametrize("seed", range(60))
def test_independent_pools_with_recurring_values_run(seed):
    random = np.random.default_rng(seed)
    pools = int(random.choice([4, 12, 40]))
    size = random.choice([[5], [2, 3, 10], [4, 12], [1, 6, 6, 6]][seed % 4], pools)
    size[: pools // 2 + 1] = size.max()
    pool = np.repeat(np.arange(pools), size)
    rows = np.arange(len(pool))
    data = {
        "pool": pool, "result": (random.random(pools) < random.choice([0.2, 0.7]))[pool], "id": rows,
        "place": rows - (size.cumsum() - size)[pool], "well": rows % 96, "owner": random.integers(0, 60, len(rows)),
        "weight": random.normal(50, 10, len(rows)).round(1), "mother": random.permutation(rows) // 2,
    }  # fmt: skip
    assert only(poolwise.estimate(data, pool_id="pool"))["individuals"] == len(rows)


def test_retests_under_new_ids():
    data = changed(long(), IS_RETEST, id="r" + pl.col("id"))
    with refused("30 single tests are just as many.*--allow-dependent id"):
        mle(data, **LONG)
    assert only(poolwise.estimate(data, **LONG, allow_dependent="id"))["individuals"] == 130
    assert "is in two tests" in " ".join(poolwise.estimate(data[:-1], **LONG).notices)
    assert not poolwise.estimate(long(), **LONG).notices


def test_no_advice_parts_retests_from_their_pools():
    with refused("date on which its specimen was collected") as caught:
        mle(long(), **LONG, date="date")
    assert "individual_id" not in caught.value.remedy
    assert mle(long().with_columns(date=pl.lit("2025-06-05")), **LONG, date="date") == SHARE
    with refused("another 'stage'") as caught:
        mle(long(), **LONG, by="stage")
    assert "individual_id" not in caught.value.remedy
    twice = pl.concat([long().with_columns(test=lab + pl.col("test"), lab=pl.lit(lab)) for lab in "xy"])
    with refused("--individual-id lab"):
        mle(twice, **LONG, by="lab")
    found = poolwise.estimate(twice, test_id="test", individual_id=["id", "lab"], by="lab", estimator="mle")
    assert found["estimate"] == SHARE


def test_a_filter_keeps_all_of_an_individuals_tests():
    with refused("keeps some and drops this one.*Give it one 'herd'"):
        mle(changed(long(), IS_RETEST, herd=BLANK), **LONG, where="herd=A")
    assert mle(long(), **LONG, where="herd=A") == pytest.approx(4 / 50)
    with refused("--allow-dependent stage"):
        mle(long(), **LONG, where="stage=pool")
    assert mle(long(), **LONG, where="stage=pool", allow_dependent="stage") == pytest.approx(1 - 0.7**0.2)
    viruses = pl.concat([long().with_columns(virus=pl.lit(name)) for name in ("WNV", "SLE")])
    assert mle(viruses, **LONG, where="virus=WNV") == SHARE


def parts(tmp_path, cows="3", result="1"):
    lines = ["pool,age,n,result", f"P0,calf,2,{result}", f"P0,cow,{cows},{result}"]
    for i in range(1, 12):
        lines += [f"P{i},calf,{1 + i % 4},{int(i < 4)}", f"P{i},cow,{4 - i % 4},{int(i < 4)}"]
    (path := tmp_path / "parts.csv").write_text("\n".join(lines) + "\n")
    return path


def test_a_filter_on_mixed_pools_is_to_be_removed(tmp_path):
    for by, advice in (("age", "Remove that filter, and read"), (None, "Remove that filter, add --by age, and read")):
        with refused(advice) as caught:
            poolwise.estimate(parts(tmp_path), **(PARTS | {"by": by}), where="age=calf")
        assert "pool_id" not in caught.value.remedy
    assert poolwise.estimate(parts(tmp_path), **PARTS)["pools"].tolist() == [12, 12]


def test_a_part_of_a_mixed_pool_that_is_blank_or_empty(tmp_path):
    for cows in ("", "NA"):
        with refused("Fill it in, or blank the result in all"):
            poolwise.estimate(parts(tmp_path, cows), **PARTS)
        assert poolwise.estimate(parts(tmp_path, cows, result=""), **PARTS)["pools"].tolist() == [11, 11]
    found = poolwise.estimate(parts(tmp_path, "0"), **PARTS)
    assert (found.skipped, found["positives"].tolist()) == ({"no members": 1}, [4, 3])
    with refused("leaves a positive pool empty"):
        poolwise.estimate(changed(pl.read_csv(parts(tmp_path)), pl.col("pool") == "P0", n=0), **PARTS)


def test_mixed_pools_with_retests_are_called_tests():
    data = wide().with_columns(age=pl.int_range(100) % 3 == 0)
    assert "14 of 50 tests" in poolwise.estimate(data, **WIDE, by="age", mixed_pools=True).summary
    assert "6 of 20 pools" in poolwise.estimate(data, pool_id="pool", by="age", mixed_pools=True).summary


@pytest.mark.parametrize("strata", [{"by": "herd"}, {"by": "herd", "date": "date", "totals": True}])
def test_a_stray_line_makes_no_stratum(tmp_path, strata):
    data = long().with_columns(date=pl.lit("2025-06-05"))
    (path := tmp_path / "fenced.csv").write_text(f"```csv\n{data.write_csv()}```\n")
    found, clean = (poolwise.estimate(each, **LONG, **strata) for each in (path, data))
    assert (found["estimate"].tolist(), found.skipped) == (clean["estimate"].tolist(), {"not tested": 1})
