"""Strata whose individuals were pooled together."""

import numpy as np
import pytest
from helpers import FAULTS, refused
from protocol_tools import IDS, dorfman, enumerated, joint_chances, long_table, pools_only, simulated
from scipy import optimize, stats

import poolwise

MIXED = {"pool_id": "pool", "by": "zone", "mixed_pools": True}
COUNTED = {**MIXED, "members": "n"}
DROP = stats.chi2.ppf(0.95, 1) / 2


def parts_table(members, results):
    """`members` is (pools, strata)."""
    pool, zone = np.nonzero(members)
    return {"pool": pool, "zone": zone, "n": members[pool, zone], "result": np.asarray(results, dtype=int)[pool]}


def made_up(p, pools, seed, se=1.0, sp=1.0):
    random = np.random.default_rng(seed)
    members = random.multinomial(10, random.dirichlet(np.full(len(p), 0.7), pools))
    clean = ((1 - np.array(p)) ** members).prod(axis=1)
    return members, random.random(pools) < se * (1 - clean) + (1 - sp) * clean


def highest(log_likelihood, strata, held=None, at=None):
    bounds = [(at, at) if each == held else (1e-12, 0.9) for each in range(strata)]
    settings = {"bounds": bounds, "method": "L-BFGS-B", "options": {"ftol": 1e-15, "gtol": 1e-9}}
    fits = [
        optimize.minimize(lambda p: -log_likelihood(p), np.full(strata, start), **settings) for start in (0.02, 0.3)
    ]
    best = min(fits, key=lambda fit: fit.fun)
    return best.x, -best.fun


def assert_profile_limits(found, log_likelihood):
    best, top = highest(log_likelihood, len(found))
    assert found["estimate"] == pytest.approx(best, abs=2e-5)
    for stratum, row in enumerate(found):
        for limit in (row["lower"], row["upper"]):
            drop = top - highest(log_likelihood, len(found), stratum, max(limit, 1e-12))[1]
            assert drop == pytest.approx(DROP, abs=2e-3) if 0 < limit < 1 else drop <= DROP


@pytest.mark.parametrize(("se", "sp"), [(1, 1), (0.9, 0.97)])
@pytest.mark.parametrize("p", [(0.02, 0.1), (0.0, 0.03, 0.12)])
def test_estimates_and_limits_are_those_of_the_joint_likelihood(p, se, sp):
    members, positive = made_up(p, 80, 1, se, sp)

    def log_likelihood(p):
        clean = np.exp(members @ np.log1p(-p))
        return np.log(
            np.where(positive, se * (1 - clean) + (1 - sp) * clean, (1 - se) * (1 - clean) + sp * clean)
        ).sum()

    found = poolwise.estimate(
        parts_table(members, positive), **COUNTED, sensitivity=se, specificity=sp, estimator="mle"
    )
    assert_profile_limits(found, log_likelihood)
    assert found["individuals"].tolist() == members.sum(axis=0).tolist()
    assert f"{positive.sum()} of 80 pools tested positive (800 individuals" in found.summary


@pytest.mark.parametrize("dilution", [None, "4=0.6"])
def test_retests_of_mixed_pools_against_enumeration(dilution):
    random = np.random.default_rng(3)
    zone = random.integers(0, 2, 120)
    infected, groups = random.random(120) < np.where(zone, 0.25, 0.1), np.arange(120).reshape(-1, 4)
    runs = [simulated(dorfman, [np.arange(4)], infected[members], random, 0.9, 0.95) for members in groups]
    retained = (lambda d: 1 - np.log(d) / np.log(4) / 3) if dilution else (lambda d: 1.0)
    listed = [enumerated(*run, 0.9, 0.95, retained) for run in runs]
    chances = np.array([chance for _, chance in listed])
    tests = [members[test] for members, run in zip(groups, runs, strict=True) for test in run[0]]
    table = long_table(tests, np.concatenate([run[1] for run in runs]), zone=zone)
    options = {"sensitivity": 0.9, "specificity": 0.95, "dilution": dilution, "estimator": "mle"}
    found = poolwise.estimate(table, **IDS, by="zone", mixed_pools=True, **options)
    assert_profile_limits(
        found, lambda p: np.log(joint_chances(listed[0][0], chances, p[zone[groups]]).sum(axis=1)).sum()
    )


@pytest.mark.parametrize("options", [{}, {"estimator": "mle"}, {"prior": "jeffreys", "threshold": 0.02}])
def test_strata_that_share_no_pool_and_the_total_are_as_without_the_option(options):
    members, positive = made_up((0.02, 0.1), 30, 2)
    members = np.block([[members, np.zeros((30, 1), int)], [np.zeros((12, 2), int), np.arange(1, 13)[:, None]]])
    positive = np.append(positive, np.arange(12) % 5 == 0)
    found = poolwise.estimate(parts_table(members, positive), **COUNTED, totals=True, **options)
    same = options | {"interval": "likelihood"} if "estimator" in options else options
    for row, pools in ((2, slice(30, None)), (3, slice(None))):
        (alone,) = poolwise.estimate({"size": members[pools].sum(axis=1), "result": positive[pools] * 1}, **same)
        assert {name: list(found)[row][name] for name in alone} == alone
    assert found["note"].tolist() == ["mixed pools", "mixed pools", None, None]


def test_a_stratum_whose_pools_are_all_pending():
    table = parts_table(*made_up((0.02, 0.1), 30, 2))
    pending = {"pool": 99, "zone": 2, "n": 5, "result": np.nan}
    found = poolwise.estimate({name: np.append(table[name], pending[name]) for name in table}, **COUNTED)
    assert found["note"][2] == "not tested"
    assert list(found)[:2] == list(poolwise.estimate(table, **COUNTED))


def test_a_row_for_each_member_is_the_same_as_their_count():
    counted = parts_table(*made_up((0.02, 0.1), 30, 2))
    each = {name: np.repeat(values, counted["n"]) for name, values in counted.items() if name != "n"}
    assert list(poolwise.estimate(each, **MIXED)) == list(poolwise.estimate(counted, **COUNTED))


def test_strata_that_are_always_pooled_alike_get_limits_but_no_estimate():
    found = poolwise.estimate(parts_table(np.tile([4, 6], (40, 1)), np.arange(40) < 10), **COUNTED, threshold=0.01)
    assert np.isnan([found["estimate"], found["prob_below"]]).all()
    assert found["lower"].tolist() == [0, 0]
    assert found["verdict"].tolist() == ["inconclusive"] * 2
    assert "cannot be told apart" in found["note"][0]
    # Either could hold all of the infection.
    alone = [poolwise.estimate(positives=10, pools=40, size=k, estimator="mle", interval="likelihood") for k in (4, 6)]
    assert found["upper"] == pytest.approx([each["upper"][0] for each in alone], rel=1e-4)


def test_clean_mixed_pools_bound_each_stratum_by_its_own_individuals():
    found = poolwise.estimate(parts_table(np.tile([4, 6], (40, 1)), [0] * 40), **COUNTED)
    assert found["estimate"].tolist() == [0, 0]
    assert found["upper"] == pytest.approx(1 - 0.05 ** (1 / np.array([160, 240])), rel=1e-4)


def test_pools_that_are_all_positive_bound_nothing():
    found = poolwise.estimate(parts_table(made_up((0.5, 0.5), 12, 0)[0].clip(1), [1] * 12), **COUNTED)
    assert (found["lower"].tolist(), found["upper"].tolist()) == ([0, 0], [1, 1])


def test_the_default_interval_covers():
    random, surveys, p = np.random.default_rng(0), 100, np.array([0.0, 0.02, 0.08])
    kind = np.concatenate([random.choice(3, 10, p=random.dirichlet([0.7] * 3)) for _ in range(surveys * 40)])
    tested = simulated(pools_only, np.arange(len(kind)).reshape(-1, 10), random.random(len(kind)) < p[kind], random)
    table = long_table(*tested, kind=kind, survey=np.arange(len(kind)) // 400)
    found = poolwise.estimate(table, **IDS, by=["survey", "kind"], mixed_pools=True)
    assert np.mean((found["lower"] <= p[found["kind"]]) & (p[found["kind"]] <= found["upper"])) >= 0.93


def test_the_advice_for_mixed_pools_works():
    with refused("--mixed-pools"):
        poolwise.estimate(FAULTS / "mixed_pools.csv", pool_id="pool", by="habitat")
    assert len(poolwise.estimate(FAULTS / "mixed_pools.csv", pool_id="pool", by="habitat", mixed_pools=True)) == 2
    table = parts_table(*made_up((0.02, 0.1), 30, 2))
    with refused("each would count as one individual.*--members n"):
        poolwise.estimate(table, **MIXED)
    table["size"] = table.pop("n")
    with refused("differs between a pool's rows.*--members size"):
        poolwise.estimate(table, **MIXED)
    assert poolwise.estimate(table, **MIXED, members="size")["individuals"].sum() == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "firth"}, "cannot allow for retests or mixed pools"),
        ({"interval": "exact"}, "cannot allow for retests or mixed pools"),
        ({"prior": "learn"}, "takes the strata as independent"),
        ({"prior": "smooth"}, "takes the strata as independent"),
        ({"prior_absent": 0.1}, "cannot go with --mixed-pools"),
        ({"cluster": "pool"}, "cannot go with --mixed-pools"),
        ({"sensitivity": "45/50"}, "--mixed-pools cannot allow for an uncertain"),
        ({"where": "zone=0"}, "keeps only some rows"),
        ({"size": 10}, "--size cannot go with --members"),
    ],
)
def test_what_cannot_take_mixed_pools_refuses_them(options, message):
    with refused(message):
        poolwise.estimate(parts_table(*made_up((0.02, 0.1), 30, 2)), **COUNTED, **options)


def test_too_many_linked_strata_are_refused():
    with refused("link 100 strata.*the limit is 60"):
        poolwise.estimate(parts_table(np.eye(99, 100, dtype=int) + np.eye(99, 100, 1, dtype=int), [0] * 99), **COUNTED)


@pytest.mark.parametrize("accuracy", [{}, {"sensitivity": 0.9, "specificity": 0.98}])
def test_with_many_strata_the_limits_are_where_the_profile_has_fallen(accuracy):
    """The other strata are put at their best by a general optimiser, on the likelihood written out."""
    random = np.random.default_rng(5)
    kind = random.integers(0, 6, 900)
    infected = random.random(900) < np.array([0.0, 0.01, 0.03, 0.05, 0.08, 0.12])[kind]
    tests, results = simulated(pools_only, np.arange(900).reshape(-1, 6), infected, random, **accuracy)
    options = {"by": "kind", "mixed_pools": True, "estimator": "mle", "interval": "likelihood"}
    found = poolwise.estimate(long_table(tests, results, kind=kind), **IDS, **options, **accuracy)
    members = np.array([np.bincount(kind[each], minlength=6) for each in tests])

    def deviance(p):
        clean = np.prod((1 - p) ** members, axis=1)
        positive = accuracy.get("sensitivity", 1) * (1 - clean) + (1 - accuracy.get("specificity", 1)) * clean
        return -2 * np.log(np.where(results, positive, 1 - positive)).sum()

    for held, upper in enumerate(found["upper"]):
        bounds = [(upper, upper) if each == held else (1e-9, 0.5) for each in range(6)]
        best = optimize.minimize(deviance, np.full(6, 0.04), bounds=bounds, tol=1e-12)
        assert best.fun - deviance(found["estimate"]) == pytest.approx(2 * DROP, abs=2e-3)
