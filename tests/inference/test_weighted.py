"""Totals weighted by each stratum's population."""

import numpy as np
import pytest
from helpers import close, refused
from scipy import special, stats

import poolwise

REGIONS = {"region": ["A", "B", "C"], "people": [700_000, 270_000, 30_000], "y": [1, 4, 31]}
COUNTS = {"positives": "y", "pools": 100, "size": 25}
WEIGHTED = {"by": "region", "totals": True, "weight": "people"}


def weighted(data=REGIONS, **options):
    return poolwise.estimate(data, **(COUNTS | WEIGHTED | options))


def test_a_small_hot_region_does_not_decide_the_verdict():
    assert poolwise.estimate(REGIONS, **COUNTS, by="region", totals=True, threshold=0.003)["verdict"][-1] == "above"
    result = weighted(threshold=0.003)
    *regions, total = result
    assert total["estimate"] == close(np.dot([0.7, 0.27, 0.03], [row["estimate"] for row in regions]), 1e-8)
    assert (total["verdict"], total["population"], total["note"]) == ("below", 1_000_000, "weighted")
    assert total["prob_below"] > 0.975
    assert "population-weighted prevalence is 0.116%" in result.summary
    assert "below the threshold of 0.3%. Single strata: 1 above" in result.summary
    assert "weighted by" in result.method
    assert "as one sample" not in result.method


def test_two_strata_match_a_brute_force_profile():
    y, shares, means = (3, 12), (0.8, 0.2), np.linspace(1e-6, 0.012, 3000)
    part = np.linspace(1e-4, 1 - 1e-4, 1500)[:, None]
    strata = part * means / shares[0], (1 - part) * means / shares[1]
    logs = sum(stats.binom.logpmf(count, 100, 1 - (1 - p) ** 25) for count, p in zip(y, strata, strict=True))
    likelihood = logs.max(axis=0)
    posterior = (logs + sum(stats.beta.logpdf(p, 1, 13) for p in strata)).max(axis=0)
    below = (np.exp(posterior).cumsum() - np.exp(posterior) / 2) / np.exp(posterior).sum()
    lower = means[posterior > posterior.max() - stats.chi2.ppf(0.95, 1) / 2][0]
    *_, total = weighted({"region": ["A", "B"], "people": [8, 2], "y": y}, threshold=0.003)
    assert total["estimate"] == close(means[posterior.argmax()], 3e-3)
    assert [total["lower"], total["upper"]] == close([lower, np.interp(0.975, below, means)], 5e-3)
    assert total["upper"] >= means[likelihood > likelihood.max() - stats.chi2.ppf(0.95, 1) / 2][-1]
    assert total["prob_below"] == pytest.approx(np.interp(0.003, means, below), abs=2e-3)


def test_a_clean_survey_is_bounded_by_its_least_sampled_population():
    *_, total = weighted(REGIONS | {"y": [0, 0, 0]})
    assert (total["estimate"], total["lower"]) == (0, 0)
    assert total["upper"] == close(0.7 * (1 - 0.05 ** (1 / 2500)), 5e-3)


def test_a_saturated_stratum_may_be_wholly_infected():
    assert weighted(REGIONS | {"y": [1, 4, 100]})["upper"][-1] > 0.03


def test_one_sided_bounds():
    both, upper, lower = (list(weighted(bound=bound))[-1] for bound in ("both", "upper", "lower"))
    assert (upper["lower"], lower["upper"]) == (0, 1)
    assert both["lower"] < lower["lower"] < both["estimate"] < upper["upper"] < both["upper"]


@pytest.mark.parametrize("prevalences", [[0.0005, 0.002, 0.02], [0.0003, 0, 0.001], [0.01, 0.02, 0.005]])
def test_coverage(prevalences):
    runs, chance = 1000, 1 - (1 - np.array(prevalences)) ** 25
    y = np.random.default_rng(1).binomial(100, np.tile(chance, runs))
    data = {"run": np.repeat(np.arange(runs), 3), "region": REGIONS["region"] * runs, "y": y}
    with_people = data | {"people": REGIONS["people"] * runs}
    found = weighted(with_people, by=["run", "region"])
    rows, truth = (found["region"] == "total") & (found["run"] != "total"), np.dot([0.7, 0.27, 0.03], prevalences)
    assert ((found["lower"][rows] <= truth) & (truth <= found["upper"][rows])).mean() >= 0.93


@pytest.mark.parametrize(
    ("people", "message"),
    [([7, None, 1], "no population"), ([7, -2, 1], "negative"), ([7, "x", 1], "not a number"), ([0, 0, 0], "is 0")],
)
def test_a_bad_population_is_refused(people, message):
    with refused(message):
        weighted(REGIONS | {"people": people})


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
def test_a_stratum_has_one_population(options):
    with refused("of the same stratum"):
        weighted(REGIONS | {"region": ["A", "A", "B"], "site": [1, 2, 3]}, **options)


@pytest.mark.parametrize(
    "options",
    [{"totals": False}, {"prior": "smooth"}, {"prior": "learn"}, {"estimator": "mle"}, {"interval": "wald"}],
)
def test_what_cannot_be_weighted_is_refused(options):
    with refused("--weight"):
        weighted(**options)


def test_an_untested_stratum_blanks_the_total_unless_it_has_no_population():
    data = REGIONS | {"y": [1, 4, None]}
    result = weighted(data, threshold=0.003)
    assert np.isnan(result["upper"][-1])
    assert (result["verdict"][-1], result["note"][-1]) == (None, "part of the population was not tested")
    without = weighted(data, where="region!=C")["upper"][-1]
    assert weighted(data | {"people": [700_000, 270_000, 0]})["upper"][-1] == close(without, 1e-12)


def test_each_year_has_its_own_total_and_a_missing_region_blanks_it():
    data = {name: values + values[:2] for name, values in REGIONS.items()} | {"year": [2024] * 3 + [2025] * 2}
    totals = [row for row in weighted(data, by=["year", "region"]) if row["region"] == "total"]
    assert [row["year"] for row in totals] == [2024, 2025]
    assert totals[0]["upper"] == close(weighted()["upper"][-1], 1e-9)
    assert totals[1]["note"] == "part of the population was not tested"
    with refused("periods of time"):
        weighted(data | {"people": [5] * 5}, by="year")


def test_populations_may_be_joined_and_none_is_lost(tmp_path):
    pools, census = {name: REGIONS[name] for name in ("region", "y")}, tmp_path / "census.csv"
    listed = "region,people\nA,700000\nB,270000\nC,30000\n"
    census.write_text(listed + "D,500\n")
    with refused("a population but no pool: .D."):
        weighted(pools, join=census, on="region")
    census.write_text(listed + "D,0\nTotal,1000000\n")
    assert weighted(pools, join=census, on="region")["upper"][-1] == weighted()["upper"][-1]


def test_a_population_repeated_for_each_species_is_pointed_out():
    data = {name: values * 2 for name, values in REGIONS.items()} | {"species": list("xxxyyy")}
    assert any("is the same for each" in notice for notice in weighted(data, by=["region", "species"]).notices)


def test_clusters_widen_the_weighted_interval():
    data = {"region": list("AAAAAABBBBBB"), "site": range(12), "people": [9] * 6 + [1] * 6}
    data["y"] = [0, 1, 9, 0, 2, 12, 30, 5, 41, 18, 9, 25]
    *_, plain = weighted(data)
    large, small, total = weighted(data, cluster="site", threshold=0.002)
    assert total["lower"] < plain["lower"] < plain["upper"] < total["upper"]
    assert total["estimate"] == close(0.9 * large["estimate"] + 0.1 * small["estimate"], 0.15)
    assert (total["clusters"], total["verdict"]) == (12, "inconclusive")
    assert list(weighted(data, cluster="site", per_cluster=True))[-1]["upper"] == close(total["upper"], 1e-3)


def test_coverage_with_clusters():
    runs, sites, logits, random = 50, 8, np.array([-6.5, -4.0]), np.random.default_rng(1)
    region = np.tile(np.repeat([0, 1], sites), runs)
    y = random.binomial(6, 1 - special.expit(-random.normal(logits[region], 1)) ** 25)
    data = {"year": 1901 + np.arange(len(y)) // (2 * sites), "region": region, "site": np.arange(len(y)), "y": y}
    found = weighted(data | {"people": np.array([9, 1])[region]}, by=["year", "region"], pools=6, cluster="site")
    truth = np.dot([0.9, 0.1], [stats.norm(logit).expect(special.expit) for logit in logits])
    rows = found["region"] == "total"
    assert ((found["lower"][rows] <= truth) & (truth <= found["upper"][rows])).mean() >= 0.93


def test_weighted_strata_must_not_share_clusters():
    data = {"region": list("AABB"), "site": [1, 2, 1, 2], "people": [9, 9, 1, 1], "y": [1, 2, 3, 4]}
    with refused("own clusters"):
        weighted(data, cluster="site", clusters_across="region=same")
    assert weighted(data, cluster="site", clusters_across="region=different")["clusters"][-1] == 4


def test_merged_labels_may_be_one_population_or_two():
    regions = {"r": ["A", "B", "C"], "w": [10, 10, 20], "x": [20, 20, 1]}
    options = {"positives": "x", "pools": 30, "size": 25, "by": "r", "totals": True, "weight": "w"}
    with refused("may be one or may add up"):
        poolwise.estimate(regions, **options, merge="AB=A,B")
    assert poolwise.estimate(regions, **options, merge="North=A")["population"][-1] == 40


def test_a_test_that_misses_leaves_the_total_within_its_strata():
    found = poolwise.estimate(
        {"r": ["A", "B"], "w": [1, 2], "x": [1, 17]}, positives="x", pools=30, size=25, by="r", totals=True, weight="w",
        sensitivity=0.8, specificity=0.95,
    )  # fmt: skip
    assert found["estimate"][-1] < found["upper"][-1] < found["upper"][1]


@pytest.mark.parametrize("name", ["round", "visit", "SurveyRound"])
def test_rounds_of_a_survey_do_not_add_the_same_people_twice(name):
    data = {column: values * 2 for column, values in REGIONS.items()} | {name: ["before"] * 3 + ["later"] * 3}
    totals = [row for row in weighted(data, by=[name, "region"]) if row["note"] == "weighted"]
    assert [(row[name], row["population"]) for row in totals] == [("before", 1_000_000), ("later", 1_000_000)]
    with refused("periods of time"):
        weighted(data | {"people": [5] * 6}, by=name)


@pytest.mark.parametrize("name", ["birth_year", "Age in months"])
def test_ages_divide_a_population_though_they_are_counted_in_time(name):
    by_region = weighted(REGIONS, by="region")
    by_age = weighted(REGIONS | {name: [1990, 2000, 2010]}, by=name)
    assert by_age["population"][-1] == 1_000_000
    assert by_age["estimate"][-1] == pytest.approx(by_region["estimate"][-1])
