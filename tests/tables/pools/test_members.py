"""Tables with a row for each test and member."""

import numpy as np
import pytest
from helpers import only, refused
from protocol_tools import IDS, array_of, long_table, simulated

import poolwise

ROWS = [
    ("P1", "a", 1, 1), ("P1", "b", 1, 1), ("P2", "c", 0, 1), ("P2", "d", 0, 1), ("Ra", "a", 1, 2), ("Rb", "b", 0, 2),
]  # fmt: skip


def table(rows=ROWS, **more):
    return dict(zip(("test", "who", "result", "stage"), map(list, zip(*rows, strict=True)), strict=True)) | more


def mle(data, **options):
    return only(poolwise.estimate(data, **(IDS | options), estimator="mle"))["estimate"]


def test_a_test_that_is_pending_is_left_out_whole():
    found = poolwise.estimate(
        table([*ROWS, ("P3", "e", "pending", 1), ("P3", "a", "pending", 1)]), **IDS, estimator="mle"
    )
    assert (found.skipped, found["individuals"][0]) == ({"pending": 2}, 4)
    assert found["estimate"][0] == pytest.approx(0.25)


def test_each_target_has_its_own_protocol():
    data = table(other=[1, 1, 0, 0, 1, 1])
    assert poolwise.estimate(data, **IDS, result=["result", "other"], estimator="mle")["estimate"] == pytest.approx(
        [0.5, 0.25]
    )
    rows = table(ROWS * 2, virus=["SLE"] * 6 + ["WNV"] * 6)
    assert poolwise.estimate(rows, **IDS, by="virus", estimator="mle")["estimate"] == pytest.approx([0.25, 0.25])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (table([*ROWS, ("P1", "a", 1, 1)]), {}, "'a' is in the test 'P1' twice, here and in row 1"),
        (table([*ROWS, ("P1", "e", 0, 1)]), {}, "'P1' is one test, but has another result.*--test-id"),
        (table([*ROWS, ("P3", None, 0, 1)]), {}, "is no individual's id"),
        (table([*ROWS, ("R2", "A", 1, 2)]), {}, "may be the individual written 'a'"),
        (table(zone=list("xxyyzx")), {"by": "zone"}, "'a' is one individual, but has another 'zone' in row 1"),
        (table(zone=list("xyyyxy")), {"by": "zone"}, "several groups of 'zone'.*--mixed-pools"),
        (table(se=[0.9, 0.8, 0.9, 0.9, 1, 1]), {"sensitivity": "se"}, "'P1' is one test, but has another sensitivity"),
        (table(size=[3, 3, 2, 2, 1, 1]), {}, "'P1' is a pool whose rows are not as many as its size"),
        (table(), {"where": "who!=a"}, "keeps only some rows"),
        (table(), {"where": "stage=2"}, "'P1' is a positive pool that --where drops while it keeps its retests"),
        (table(), {"pool_id": "test"}, "--pool-id cannot go with --test-id"),
        (table(), {"individual_id": None}, "--test-id needs --individual-id"),
        (
            table([(test, who, 0, 1) for test in range(30) for who in "ab"]),
            {},
            "in over 24 tests.*another --individual-id",
        ),
        (table([*ROWS, ("Rc", "c", 1, 2)]), {}, "the test 'Rc' is positive, but .* negative 'P2', which a perfect"),
        (table([*ROWS[:4], ("Ra", "a", 0, 2), ROWS[5]]), {}, "the test 'P1' is positive, but .* negative 'Ra', 'Rb'"),
        (
            table([*ROWS, ("Rc", "c", 1, 2), ("Rd", "d", 1, 2)]),
            {"dilution": "2=0.8"},
            "'Rc' is positive.* negative 'P2'",
        ),
    ],
)
def test_a_fault_is_named(data, options, message):
    with refused(message):
        mle(data, **options)


def test_the_first_pools_alone_can_be_kept():
    assert mle(table(), where="stage=1", allow_dependent="stage") == pytest.approx(1 - 0.5**0.5)
    assert mle(table(), where="test!=Ra,Rb") == pytest.approx(1 - 0.5**0.5)
    assert mle(table(), test_id=None, individual_id=None, pool_id="test", where="stage=1") == pytest.approx(
        1 - 0.5**0.5
    )


def test_a_covariate_or_cluster_that_differs_within_an_individual_or_test():
    with refused("'a' is one individual, but has another 'x' in row 1"):
        poolwise.regress(table(x=[1, 2, 3, 4, 5, 2]), **IDS, formula="result ~ x")
    with refused("'P1' is one test, but has another cluster"):
        poolwise.regress(table(site=list("uvvvuv")), **IDS, formula="result ~ (1 | site)")


def test_wells_that_start_again_on_each_plate():
    data = table(ROWS * 2, plate=[1] * 6 + [2] * 6)
    with refused("under more than one 'plate'.*--individual-id plate"):
        mle(data, test_id=["plate", "test"])
    found = poolwise.estimate(data, test_id=["plate", "test"], individual_id=["who", "plate"])
    assert found["individuals"][0] == 8
    data["who"] = [f"{who}{plate}" for who, plate in zip(data["who"], data["plate"], strict=True)]
    assert mle(data, test_id=["plate", "test"]) == pytest.approx(0.25)


@pytest.mark.parametrize(
    "function", [poolwise.estimate, lambda data, **options: poolwise.regress(data, formula="result ~ 1", **options)]
)
@pytest.mark.parametrize(
    ("rows", "wells", "dilution", "message"),
    [(16, 384, None, "too tangled for an exact likelihood"), (8, 96, "12=0.8", "exact likelihood with --dilution")],
)
def test_a_protocol_too_tangled_is_refused(function, rows, wells, dilution, message):
    infected = np.arange(wells) == 5
    data = long_table(*simulated(array_of(rows), [np.arange(wells)], infected, np.random.default_rng(0)))
    with refused(message):
        function(data, **IDS, dilution=dilution)
    # With the columns left out, what remains is nested.
    data["kind"] = np.where((data["test"] >= rows) & (data["test"] < rows + wells // rows), "column", "other")
    assert len(function(data, **IDS, dilution=dilution, where="kind!=column", allow_dependent="kind")) == 1
