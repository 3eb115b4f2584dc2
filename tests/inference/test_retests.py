"""Protocols with retests, through the public functions."""

import numpy as np
import polars as pl
import pytest
from helpers import REFERENCE, cli, csv_rows, only, reference, refused
from protocol_tools import IDS, array_of, dorfman, enumerated, halving, joint_chances, long_table, simulated
from scipy import optimize

import poolwise

ACCURACY = {"sensitivity": 0.9, "specificity": 0.95}
IN_THE_FILE = {
    "test_id": "test",
    "individual_id": "individual",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
}
SMALL = [[0, 1, 2, 3], [0, 1], [2, 3], [0], [1], [4, 5, 6], [4, 7], [7], [8, 9]], [1, 1, 0, 1, 0, 1, 1, 0, 0]
GRID = (np.arange(2000) + 0.5)[:, None] / 2000


def survey(name):
    tests, people = (
        pl.read_csv(REFERENCE / f"retests_{part}.csv").filter(dataset=name) for part in ("tests", "individuals")
    )
    return tests.join(people, on="individual")


def made_up(scheme, size, groups, p, seed, **columns):
    random = np.random.default_rng(seed)
    infected = random.random(size * groups) < p
    return long_table(
        *simulated(scheme, np.arange(size * groups).reshape(-1, size), infected, random, **ACCURACY), **columns
    )


@pytest.mark.parametrize("name", ["dorfman", "hier3", "halving", "array"])
def test_the_reference_fits(name):
    table, (shared,) = survey(name), reference("retests", dataset=name, model="prevalence")
    found = only(poolwise.estimate(table, **IN_THE_FILE, estimator="mle"))
    assert found["estimate"] == pytest.approx(float(shared["estimate"]), abs=1e-7)
    assert (found["interval"], found["pools"]) == ("likelihood", table["test"].n_unique())
    assert found["individuals"] == table["individual"].n_unique()
    constant = poolwise.regress(table, formula="result ~ 1", **IN_THE_FILE)
    p = found["estimate"]
    assert constant.loglik == pytest.approx(float(shared["loglik"]), abs=1e-6)
    assert constant["se"][0] * p * (1 - p) == pytest.approx(float(shared["se"]), abs=1e-7)

    fit = poolwise.regress(table.sample(fraction=1, shuffle=True, seed=1), formula="result ~ x1 + x2", **IN_THE_FILE)
    rows = reference("retests", dataset=name, model="logit")
    for column in ("estimate", "se"):
        assert fit[column] == pytest.approx([float(row[column]) for row in rows], abs=1e-5)
    assert fit.loglik == pytest.approx(float(rows[0]["loglik"]), abs=1e-6)


@pytest.mark.parametrize("more", [{}, {"dilution": "ct:33,2,38"}])
def test_a_column_of_retests_is_the_same_as_their_rows(more):
    long = survey("dorfman")
    own = long.filter(stage=2).select("individual", own="result")
    wide = long.filter(stage=1).join(own, on="individual", how="left")
    accuracy = {"sensitivity": 0.95, "specificity": 0.98, "retest_sensitivity": 0.98, "retest_specificity": 0.99}
    options = {"pool_id": "test", "retest": "own", **accuracy, **more}
    for function, extra in ((poolwise.estimate, {}), (poolwise.regress, {"formula": "result ~ x1"})):
        ours, theirs = function(wide, **options, **extra), function(long, **IN_THE_FILE, **more, **extra)
        for column in ("estimate", "lower", "upper"):
            assert ours[column] == pytest.approx(theirs[column], rel=1e-7)


@pytest.mark.parametrize("dilution", [None, "4=0.6"])
def test_the_posterior_and_each_individuals_chance_against_enumeration(dilution):
    retained = (lambda d: 1 - np.log(d) / np.log(4) / 3) if dilution else (lambda d: 1.0)
    states, chance = enumerated(*SMALL, *ACCURACY.values(), retained)
    joint = joint_chances(states, chance, GRID) * (1 - GRID) ** 2
    options = {**IDS, **ACCURACY, "dilution": dilution, "prior": "beta:1,3"}
    found = poolwise.posterior(long_table(*SMALL), **options)
    assert found.mean() == pytest.approx(joint.sum(axis=1) @ GRID[:, 0] / joint.sum(), rel=1e-5)
    assert found.log_evidence() == pytest.approx(np.log(3 * joint.sum(axis=1).mean()), abs=1e-5)
    each = poolwise.estimate(long_table(*SMALL), **options, show="individuals")
    assert each["who"].tolist() == list(range(10))
    assert each["prob_infected"] == pytest.approx(joint.sum(axis=0) @ states / joint.sum(), abs=1e-5)


def test_an_uncertain_sensitivity_against_enumeration():
    nodes, weights = np.polynomial.legendre.leggauss(8)
    states = enumerated(*SMALL, 1, 1)[0]
    chance = sum(weight * enumerated(*SMALL, 0.8 + 0.15 * x, 0.95)[1] for x, weight in zip(nodes, weights, strict=True))
    joint, table = joint_chances(states, chance, GRID), long_table(*SMALL)
    options = {**IDS, "sensitivity": "0.65..0.95", "specificity": 0.95}
    assert poolwise.posterior(table, **options, prior="beta:1,1").mean() == pytest.approx(
        joint.sum(axis=1) @ GRID[:, 0] / joint.sum(), rel=1e-3
    )
    each = poolwise.estimate(table, **options, prior="beta:1,1", show="individuals")
    assert each["prob_infected"] == pytest.approx(joint.sum(axis=0) @ states / joint.sum(), abs=1e-3)
    fit = poolwise.regress(table, **options, formula="result ~ 1")
    assert fit.loglik == pytest.approx(np.log(joint.sum(axis=1).max() / 2), abs=1e-3)


def test_a_retests_own_accuracy_stays_known_beside_an_uncertain_one():
    table = {"pool": [1, 1, 2, 2, 3, 3], "result": [1, 1, 0, 0, 1, 1], "own": [1, 0, None, None, 0, 0]}
    tests, results = [[0, 1], [2, 3], [4, 5], [0], [1], [4], [5]], [1, 0, 1, 1, 0, 0, 0]
    nodes, weights = np.polynomial.legendre.leggauss(4)
    listed = [enumerated(tests, results, [0.7 + 0.2 * x] * 3 + [0.99] * 4, 0.9) for x in nodes]
    joint = joint_chances(listed[0][0], weights @ [chance for _, chance in listed], GRID).sum(axis=1)
    accuracy = {"sensitivity": "0.5..0.9", "specificity": 0.9, "retest_sensitivity": 0.99}
    found = poolwise.posterior(table, pool_id="pool", retest="own", **accuracy, prior="beta:1,1")
    assert found.mean() == pytest.approx(joint @ GRID[:, 0] / joint.sum(), rel=1e-3)


def test_with_a_perfect_test_retests_count_the_infected():
    random, infected = np.random.default_rng(0), np.arange(240) % 37 == 0
    zone = np.arange(240) // 80
    table = long_table(*simulated(halving, np.arange(240).reshape(-1, 8), infected, random), zone=zone)
    alone = {"zone": zone, "result": infected * 1}
    method = {"estimator": "mle", "interval": "likelihood"}
    calls = [
        (poolwise.estimate, {"by": "zone", "totals": True, "threshold": 0.05, "prior": "beta:1,4", **method}),
        (poolwise.estimate, {"by": "zone", "prior": "beta:0.5,4", "prior_absent": 0.1}),
        (poolwise.compare, {"between": "zone", **method}),
        (poolwise.compare, {"between": "zone", "prior": "beta:1,4"}),
        (poolwise.vector_index, {"by": "zone", "traps": {"zone": [0, 1, 2], "catch": [90, 99, 85]}, **method}),
    ]
    for function, options in calls:
        ours, theirs = function(table, **IDS, **options), function(alone, size=1, **options)
        # The default prior follows the pools' sizes.
        shared = set(theirs.columns) - (set() if "prior" in options else {"prob_greater"})
        for name in (name for name in shared if theirs[name].dtype.kind == "f"):
            assert ours[name] == pytest.approx(theirs[name], rel=1e-5, abs=1e-9, nan_ok=True), name
    assert poolwise.estimate(table, **IDS, by="zone", show="individuals")["prob_infected"].tolist() == infected.tolist()


@pytest.mark.parametrize("prior", [None, "jeffreys", "learn"])
def test_a_stratum_without_retests_gives_what_its_pools_do(prior):
    tests = [*np.arange(120).reshape(-1, 4).tolist(), [0], [1], [2], [3]]
    table = long_table(tests, [1] + [0] * 25 + [1, 0, 0, 0] + [1, 0, 0, 0], zone=np.arange(120) // 40)
    found = poolwise.estimate(table, **IDS, by="zone", prior=prior, **ACCURACY)
    if prior == "learn":
        assert (found["lower"] <= found["estimate"]).all()
        assert found["estimate"][1] < found["estimate"][0] < found["upper"][0]
        return
    plain = poolwise.estimate(
        {"zone": [1, 2], "y": [0, 1]}, by="zone", positives="y", pools=10, size=4, prior=prior, **ACCURACY
    )
    for column in ("estimate", "lower", "upper"):
        assert found[column][1:] == pytest.approx(plain[column], rel=1e-6, abs=1e-12)


def test_an_earlier_posterior_keeps_its_retests():
    first, second = made_up(dorfman, 5, 20, 0.1, 1), made_up(halving, 4, 20, 0.1, 2)
    both = {name: np.append(first[name], second[name] + (1000 if name != "result" else 0)) for name in first}
    earlier = poolwise.posterior(first, **IDS, **ACCURACY, prior="beta:1,5")
    assert poolwise.posterior(second, **IDS, **ACCURACY, prior=earlier).mean() == pytest.approx(
        poolwise.posterior(both, **IDS, **ACCURACY, prior="beta:1,5").mean(), rel=1e-8
    )


def test_groups_compared_under_one_uncertain_test_approach_those_under_a_known_one():
    table = made_up(dorfman, 5, 60, 0.08, 3, zone=np.arange(300) // 150)
    known = only(poolwise.compare(table, between="zone", **IDS, **ACCURACY))
    nearly = only(poolwise.compare(table, between="zone", **IDS, sensitivity="0.899..0.901", specificity=0.95))
    for column in ("difference", "lower", "upper", "prob_greater"):
        assert nearly[column] == pytest.approx(known[column], abs=2e-3)


@pytest.mark.parametrize(("scheme", "size"), [(dorfman, 5), (halving, 8), (array_of(4), 16)])
def test_the_default_interval_covers(scheme, size):
    surveys, p = 600, 0.04
    table = made_up(scheme, size, surveys * 160 // size, p, 0, survey=np.arange(surveys * 160) // 160)
    found = poolwise.estimate(table, **IDS, **ACCURACY, by="survey")
    assert np.mean((found["lower"] <= p) & (p <= found["upper"])) >= 0.93


def test_diluted_pools_whose_members_differ():
    random = np.random.default_rng(5)
    x, result = random.normal(size=(60, 3)), random.random(60) < 0.4
    table = {"pool": np.arange(180) // 3, "x": x.ravel(), "result": np.repeat(result, 3) * 1}
    fit = poolwise.regress(table, formula="result ~ x", pool_id="pool", dilution="3=0.6", specificity=0.98)
    listed = enumerated([[0, 1, 2]], [1], 1, 0.98, lambda d: 1 - 0.4 * np.log(d) / np.log(3))

    def chance_positive(beta):
        return joint_chances(*listed, 1 / (1 + np.exp(-beta[0] - beta[1] * x))).sum(axis=1)

    best = optimize.minimize(lambda beta: -np.log(np.abs(1 - result - chance_positive(beta))).sum(), [-1, 0], tol=1e-7)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-7)
    assert fit.fitted()["chance_positive"][::3] == pytest.approx(chance_positive(fit["estimate"]), abs=1e-10)


@pytest.mark.parametrize("terms", ["(1 | site)", "(1 | site) + (1 | year)"])
@pytest.mark.parametrize("prior", [None, "weak"])
def test_random_effects_where_retests_reveal_everyone(terms, prior):
    """A perfect test, and each doubtful well retested: the likelihood is that of testing all alone."""
    random = np.random.default_rng(4)
    site, year, x = np.arange(1080) // 90, np.arange(1080) // 9 % 5, random.normal(size=1080)
    eta = -1.8 + 0.6 * x + random.normal(0, 0.8, 12)[site] + np.linspace(-0.8, 0.8, 5)[year]
    infected = random.random(1080) < 1 / (1 + np.exp(-eta))
    columns = {"site": site, "year": year, "x": x}
    table = long_table(*simulated(array_of(3), np.arange(1080).reshape(-1, 9), infected, random), **columns)
    options = {"formula": f"result ~ x + {terms}", "prior": prior}
    ours, theirs = (
        poolwise.regress(table, **IDS, **options),
        poolwise.regress(columns | {"result": infected * 1}, size=1, **options),
    )
    assert ours["estimate"] == pytest.approx(theirs["estimate"], abs=0.05 if prior else 2e-3)
    assert ours.individuals()["prob_infected"][np.argsort(ours.individuals()["who"])] == pytest.approx(
        infected * 1.0, abs=1e-9
    )


def test_a_regression_gives_each_individuals_chance():
    x = np.linspace(-1, 1, 10)
    fit = poolwise.regress(long_table(*SMALL, x=x), formula="result ~ x", **IDS, **ACCURACY)
    p = 1 / (1 + np.exp(-fit["estimate"][0] - fit["estimate"][1] * x))
    states, chance = enumerated(*SMALL, *ACCURACY.values())
    joint = joint_chances(states, chance, p)
    assert fit.individuals()["prevalence"] == pytest.approx(p, abs=1e-9)
    assert fit.individuals()["prob_infected"] == pytest.approx(joint @ states / joint.sum(), abs=1e-9)
    assert fit.lr_test(poolwise.regress(long_table(*SMALL), formula="result ~ 1", **IDS, **ACCURACY))["lr_df"] == 1
    with refused("no residuals.*--show individuals"):
        fit.fitted()


def test_the_command_line_lists_individuals(tmp_path):
    path = tmp_path / "wells.csv"
    path.write_text("pool;result;own\nA;pos;neg\nA;pos;pos\nB;neg;\nB;neg;\n")
    done = cli("estimate", path, "--pool-id", "pool", "--retest", "own", "--show", "individuals", "--format", "csv")
    found = [(row["row"], row["pool"], float(row["prob_infected"])) for row in csv_rows(done.stdout)]
    assert found == [("2", "A", 0), ("3", "A", 1), ("4", "B", 0), ("5", "B", 0)]


@pytest.mark.parametrize(
    ("function", "options"),
    [
        *((poolwise.estimate, {"estimator": name}) for name in ("firth", "gart", "mir", "mean-approx")),
        *((poolwise.estimate, {"interval": name}) for name in ("score", "skew-score", "wald", "exact", "blaker")),
        (poolwise.estimate, {"like": "pooltestr"}),
        (poolwise.estimate, {"prior": "smooth", "by": "zone"}),
        (poolwise.estimate, {"cluster": "zone"}),
        (poolwise.compare, {"between": "zone", "interval": "score"}),
        (poolwise.compare, {"between": "zone", "cluster": "site"}),
        (poolwise.vector_index, {"traps": {"catch": [200]}, "estimator": "firth"}),
        (poolwise.check, {}),
        (poolwise.backtest, {"date": "date"}),
        (poolwise.report, {"date": "date"}),
    ],
)
def test_what_needs_independent_pools_refuses_retests(function, options):
    columns = {"zone": np.arange(100) // 50, "site": np.arange(100) // 10, "date": ["2025-08-05"] * 100}
    with refused("needs independent pools, and cannot allow for retests"):
        function(made_up(dorfman, 5, 20, 0.1, 0, **columns), **IDS, **ACCURACY, **options)
