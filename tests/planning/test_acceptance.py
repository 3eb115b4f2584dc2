"""Plans for lots: the risks of one in use, and the search with dilution or an uncertain accuracy."""

import numpy as np
import pytest
from helpers import close, only, refused
from scipy import integrate, special, stats

from poolwise import plan

IN_USE = {"pools": 30, "size": 20, "accept": 4}


def test_a_plan_in_use_has_binomial_risks_and_a_curve():
    result = plan.accept(**IN_USE, good=0.002, bad=0.02, sensitivity=0.9, specificity=0.99, cost_individual=0.5)

    def passes(p):
        return stats.binom.cdf(4, 30, 0.9 - 0.89 * (1 - p) ** 20)

    row, curve, (line,) = only(result), result.more_tables["Chance of acceptance"], result.pictures[0][0].lines
    assert [row["producer_risk"], row["consumer_risk"]] == close([1 - passes(0.002), passes(0.02)], 1e-11)
    assert row["cost"] == 330
    assert len(curve) == 10
    assert curve["prob_accept"] == close(passes(curve["prevalence"]), 1e-8)
    assert line.y == close(passes(line.x), 1e-10)


def test_the_lots_need_not_be_named():
    result = plan.accept(pools=10, size=100, accept=0)
    assert f"one at {100 * (1 - 0.05 ** (1 / 1000)):.3g}% only 5%" in result.summary
    assert "consumer_risk" not in result.columns
    assert only(plan.accept(pools=10, size=100, accept=0, good=0))["producer_risk"] == 0


def test_a_curve_holds_only_chances_that_some_lot_has():
    result = plan.accept(pools=4, size=5, accept=1, sensitivity=0.6, specificity=0.8)
    least, most = stats.binom.cdf(1, 4, [0.6, 0.2])
    assert result.more_tables["Chance of acceptance"]["prob_accept"] == close([most, 0.75, 0.5, 0.25], 1e-12)
    assert least > 0.1
    assert "A clean lot passes 81.9% of the time, and even a wholly infected one over 5%" in result.summary


def test_dilution_is_summed_over_the_infected_members():
    j = np.arange(1, 21)
    found = np.interp(np.log(20 / j), np.log([1, 5, 20]), [0.95, 0.9, 0.6])
    positive = 0.02 * 0.98**20 + stats.binom.pmf(j, 20, 0.02) @ found
    row = only(plan.accept(**IN_USE, bad=0.02, sensitivity=0.95, specificity=0.98, dilution="5=0.9,20=0.6"))
    assert row["consumer_risk"] == close(stats.binom.cdf(4, 30, positive), 1e-11)


@pytest.mark.parametrize(("pools", "accept"), [(30, 8), (1000, 290)])
def test_one_uncertain_accuracy_serves_all_pools(pools, accept):
    clean = 0.98**20
    nodes, weights = special.roots_sh_legendre(150)

    def passes(se):
        positive = se * (1 - clean) + 0.2 * nodes * clean
        return stats.beta.pdf(se, 46, 6) * (weights @ stats.binom.cdf(accept, pools, positive))

    row = only(plan.accept(pools=pools, size=20, accept=accept, bad=0.02, sensitivity="45/50", specificity="0.8..1"))
    assert row["consumer_risk"] == close(integrate.quad(passes, 0, 1, epsabs=1e-13)[0], 1e-9)


def test_with_an_uncertain_accuracy_the_plan_is_the_smallest():
    nodes, weights = special.roots_sh_legendre(60)
    se = 0.6 + 0.35 * nodes

    def smallest(size):
        good, bad = (se - (se - 0.02) * (1 - p) ** size for p in (0.01, 0.05))
        for pools in range(1, 200):
            accept = np.arange(pools + 1)[:, None]
            suits = (stats.binom.sf(accept, pools, good) @ weights <= 0.05) & (
                stats.binom.cdf(accept, pools, bad) @ weights <= 0.05
            )
            if suits.any():
                return pools, size, suits.argmax()
        return np.inf, size, 0

    result = plan.accept(good=0.01, bad=0.05, max_size=16, sensitivity="0.6..0.95", specificity=0.98)
    assert [(row["pools"], row["size"], row["accept"]) for row in result] == sorted(map(smallest, range(8, 17)))[:5]


@pytest.mark.parametrize("seed", range(5))
def test_no_size_that_is_passed_over_would_have_been_shown(seed):
    random = np.random.default_rng(seed)
    good = 10 ** random.uniform(-3, -1.3)
    options = {"good": good, "bad": good * random.uniform(2, 6), "cost_individual": random.choice([0, 0.2])}
    options |= {"sensitivity": 0.9, "producer_risk": random.uniform(0.01, 0.5), "consumer_risk": 0.1}
    each = [only(plan.accept(**options, size=size)) for size in range(1, 26)]
    each.sort(key=lambda row: (round(row["cost"], 6), row["individuals"]))
    assert list(plan.accept(**options, max_size=25)) == each[:5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pools": 10, "size": 5}, "--pools needs --accept"),
        ({"accept": 0, "size": 5}, "--accept needs --pools"),
        ({"pools": 10, "accept": 0}, "needs --size"),
        (IN_USE | {"accept": 30}, "every lot would pass"),
        (IN_USE | {"consumer_risk": 0.1}, "nothing to choose"),
        (IN_USE | {"good": 0.1, "bad": 0.01}, "higher prevalence"),
        (IN_USE | {"dilution": "10=0.9"}, "20"),
        (IN_USE | {"pools": 2000, "sensitivity": "45/50"}, "up to 1,000 pools"),
        ({"good": 0.01}, "--bad is needed"),
        ({"good": 0.01, "bad": 0.013, "size": 50, "sensitivity": "0.5..1"}, "validate the test on more"),
    ],
)
def test_bad_input_is_refused(options, message):
    with refused(message):
        plan.accept(**options)


def test_pools_that_a_config_file_gives_other_plans_are_passed_over(tmp_path):
    config = tmp_path / "plan.toml"
    config.write_text("[plan]\npools = 40\nsize = 100\n[plan.accept]\ngood = 5e-4\nbad = 5e-3\nproducer_risk = 0.1\n")
    assert only(plan.accept(config=config))["pools"] == 10
    assert only(plan.accept(config=config, accept=3))["pools"] == 40
