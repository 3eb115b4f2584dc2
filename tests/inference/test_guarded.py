"""The default interval never says less than the data allow, and every row names what made it."""

import itertools
import re

import numpy as np
import pytest
from helpers import cli, close, first, only, sample
from oracles import last_with_chance
from scipy import stats

import poolwise


def test_a_clean_survey_reaches_the_prevalence_at_which_it_has_the_chance_left_over():
    assert sample(0, 1, 10)["upper"] == close(0.25887, 2e-5)
    random = np.random.default_rng(1)
    for _ in range(30):
        size, level = np.unique(random.integers(1, 200, 3)), random.choice([0.8, 0.95, 0.99])
        pools = random.integers(1, 30, len(size))
        assay = {"sensitivity": random.choice([1, 0.9, 0.6]), "specificity": random.choice([1, 0.999])}
        for bound in ("both", "upper"):
            upper = sample(0 * pools, pools, size, level=level, bound=bound, **assay)["upper"]
            assert upper >= (1 - 1e-8) * last_with_chance(1 - level, True, 0 * pools, pools, size, **assay)


def test_positive_pools_beside_a_clean_survey_never_lower_its_limit():
    for pools, large in itertools.product((1, 3, 10), (50, 200, 1000)):
        assert sample([0, 5], [pools, 5], [2, large])["upper"] >= (1 - 0.05 ** (1 / (2 * pools))) * (1 - 1e-12)


HARDEST = [([1], [1]), ([1], [10]), ([2], [1]), ([5], [2]), ([6], [10]), ([7], [7]), ([23], [2]), ([60], [50])]
HARDEST += [([2, 3], [1, 200]), ([9, 1], [1, 200]), ([2, 5], [1, 2]), ([2, 4, 13], [1, 2, 200])]


@pytest.mark.parametrize(("pools", "size"), HARDEST, ids=str)
def test_exact_coverage_is_at_least_ninety_percent(pools, size):
    outcomes = np.array(list(itertools.product(*(range(count + 1) for count in pools))))
    lower, upper = np.array([[sample(y, pools, size)[end] for end in ("lower", "upper")] for y in outcomes]).T
    # Coverage is least just outside a limit.
    p = np.concatenate([lower[lower > 0] * (1 - 1e-7), upper[upper < 0.999] * (1 + 1e-7)])
    infected = 1 - (1 - p[:, None]) ** np.array(size)
    chance = stats.binom.pmf(outcomes, pools, infected[:, None]).prod(axis=2)
    coverage = (chance * ((lower <= p[:, None]) & (p[:, None] <= upper))).sum(axis=1)
    assert coverage[infected @ pools <= 0.9 * sum(pools)].min() >= 0.9


def test_the_minimum_infection_rate_gets_its_own_interval():
    for options in ({}, {"like": "cdc-addin"}):
        row = sample(80, 100, 10, estimator="mir", **options)
        assert (row["estimate"], row["lower"], row["upper"]) == close((0.08, 0.06319, 0.09681), 1e-4)
    for positives, size in itertools.product((0, 1, 9, 10), (1, 10, 50)):
        row = sample(positives, 10, size, estimator="mir")
        assert row["lower"] <= row["estimate"] <= row["upper"]


@pytest.mark.parametrize(
    "options",
    [{"like": name} for name in ("pooledinfrate", "poolscreen", "pooltestr", "cdc-addin", "bingroup2")]
    + [{"estimator": "firth"}, {"estimator": "mle,mir"}, {"like": "bingroup2", "interval": "soc"}]
    + [{"estimator": "mle", "sensitivity": 0.7, "specificity": 0.8}],
    ids=str,
)
def test_every_row_can_be_made_again_from_what_it_names(options):
    data = {"g": list("abcde"), "y": [0, 3, 4, 2, 0], "n": [6, 20, 4, 9, 100], "size": [10, 25, 20, 1, 5]}
    assay = {name: options[name] for name in ("sensitivity", "specificity") if name in options}
    for row in poolwise.estimate(data, by="g", positives="y", pools="n", **options):
        named = {name: row.get(name) for name in ("estimator", "interval", "prior", "bound")}
        again = sample(row["positives"], row["pools"], row["individuals"] // row["pools"], **named, **assay)
        assert [again[name] for name in ("estimate", "lower", "upper")] == close(
            [row[name] for name in ("estimate", "lower", "upper")], 1e-9
        )


def test_the_methods_text_names_what_was_used():
    def method(positives, pools, size, like):
        return poolwise.estimate(positives=positives, pools=pools, size=size, like=like).method

    assert "Wilson" in method(0, 6, 10, "pooledinfrate")
    assert "skewness" not in method(0, 6, 10, "pooledinfrate")
    assert "PoolScreen" in method(3, 20, 25, "poolscreen")
    assert "maximum likelihood; its 95% one-sided upper bound" in method(0, 10, 20, "pooltestr")
    assert only(poolwise.risk(prevalence=0.01, pools=5, size=5, like="poolscreen"))["like"] == "poolscreen"


def test_verdicts_are_counted_once_for_each_stratum():
    data = {"g": list("abc"), "y": [0, 1, 30]}
    for options in ({"totals": True}, {"estimator": "mode,firth"}, {"totals": True, "prior": "learn"}):
        result = poolwise.estimate(data, by="g", positives="y", pools=50, size=20, threshold=0.01, **options)
        assert "Against the threshold of 1%: 1 above, 2 below, 0 inconclusive." in result.summary
        assert "in 3 strata)" in result.summary
    assert result["prior"][-1] == "default" != first(result)["prior"]


def test_a_trillion_pools_are_summed_at_once():
    row = only(poolwise.risk(prevalence=0.01, pools=10**12, size=10))
    assert (row["mse"], row["coverage"]) == close(((1 - 0.99**10) / (1e14 * 0.99**8), 0.95), 2e-4)
    flags = "--prevalence 0.0000001 --population 1000000000 --sensitivity 0.5 --max-size 1000000"
    assert "Testing 61 pools" in cli("plan", "detect", *flags.split()).stdout


def test_a_vector_index_names_the_prior_of_each_row():
    tables = {"traps": poolwise.example(table="traps"), "species": "species", "visit": ["trap", "date"]}
    result = poolwise.vector_index(poolwise.example(), **tables, by="zone", prior="learn", totals=True, threshold=0.2)
    assert [prior == "default" for prior in result["prior"]] == (result["zone"] == "total").tolist()
    assert sum(map(int, re.findall(r"(\d+) (?:above|below|inconclusive)", result.summary))) == 3
