"""The observation model against its definition, and every derivative against finite differences."""

import itertools

import numpy as np
import pytest
from scipy import stats

from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.random_intercept import RandomIntercept
from poolwise.inference.strata.factors import BetaMixture, RootInformation
from poolwise.model import observation
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.information import Design, Score
from poolwise.model.kernel import Kernel, likelihood, log_orderings
from poolwise.model.links import LINKS, cloglog
from poolwise.model.observation import Observations
from poolwise.model.tabulated import Tabulated

ASSAYS = [Assay(), Assay(0.9, 1.0), Assay(1.0, 0.97), Assay(0.8, 0.95)]
SIZES, POOLS = np.array([1.0, 7, 50]), np.array([4.0, 9, 6])
STEP = 1e-4


def counts_with(assay):
    return Counts.of(SIZES, POOLS, np.random.default_rng(0).integers(0, POOLS + 1, (20, 3)), assay)


def positive_chance(assay, p, size):
    return assay.sensitivity * (1 - (1 - p) ** size) + (1 - assay.specificity) * (1 - p) ** size


def assert_derivatives(function, x):
    below, (_, first, second), above = function(x - STEP), function(x), function(x + STEP)
    assert first == pytest.approx((above[0] - below[0]) / (2 * STEP), rel=1e-6, abs=1e-7)
    assert second == pytest.approx((above[1] - below[1]) / (2 * STEP), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("assay", ASSAYS)
def test_the_kernel_is_the_observation_model_for_one_prevalence(assay):
    counts, u = counts_with(assay), np.linspace(-12, 1, 20)
    general = Observations(counts.size, observation.Tests.of(counts)).log_likelihood(cloglog(u[counts.stratum]))
    value, first, second = likelihood(counts).derivatives(u)
    assert value + log_orderings(counts) == pytest.approx(counts.total(general.value), rel=1e-12)
    assert first == pytest.approx(counts.total(general.score), rel=1e-10, abs=1e-12)
    assert second == pytest.approx(counts.total(general.curvature), rel=1e-10, abs=1e-12)


@pytest.mark.parametrize("assay", ASSAYS)
def test_the_likelihood_is_the_probability_of_the_counts_under_any_assay(assay):
    counts, p = counts_with(assay), 0.02
    expected = counts.total(stats.binom.logpmf(counts.positives, counts.pools, positive_chance(assay, p, counts.size)))
    found = likelihood(counts).value(np.full(20, np.log(-np.log1p(-p)))) + log_orderings(counts)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("assay", ASSAYS)
def test_the_moments_of_the_score_over_all_outcomes(assay):
    outcomes = np.array(list(itertools.product(*(range(int(m) + 1) for m in POOLS))))
    counts, p = Counts.of(SIZES, POOLS, outcomes, assay), 0.03
    chance = stats.binom.pmf(outcomes, POOLS, positive_chance(assay, p, SIZES)).prod(axis=1)
    u = np.full(counts.strata, np.log(-np.log1p(-p)))
    score = Score(Design.of(counts), u)
    assert score.value == pytest.approx(likelihood(counts).derivatives(u).first / np.exp(u))
    assert chance @ score.value**2 == pytest.approx(score.information[0])
    assert chance @ score.standardised**3 == pytest.approx(score.skewness[0])
    assert RootInformation.of(counts).value(np.exp(u)) == pytest.approx(np.log(score.information) / 2)


@pytest.mark.parametrize("assay", ASSAYS)
def test_derivatives_of_kernels(assay):
    counts, u = counts_with(assay), np.linspace(-9, 4.5, 20)
    mixture = BetaMixture(np.array([0.5, 3]), np.array([40.0, 900]), np.log(np.full((2, 20), 0.5)))
    assert_derivatives(likelihood(counts).tilted(3.0, 1.5).with_positives(0.5, 10).derivatives, u)
    for factor in (RootInformation.of(counts), mixture):
        kernel = Kernel.flat(counts).with_factor(factor)
        assert_derivatives(kernel.derivatives, u)
        assert kernel.value(u) == pytest.approx(kernel.derivatives(u).value)


def test_derivatives_of_a_tabulated_likelihood():
    span = -12.0, -1.0, -5.0, 1.0
    points = Tabulated.points(*span)
    table = Tabulated.of((4 * points - 600 * np.exp(points))[None], *span)
    u = np.array([[-14.0], [-7.3], [-5.1], [-4.2]])
    assert table.value(np.exp(u[1:])) == pytest.approx(4 * u[1:] - 600 * np.exp(u[1:]), abs=1e-3)
    assert_derivatives(lambda u: table.derivatives(np.exp(u)), u)


@pytest.mark.parametrize("link", LINKS)
def test_derivatives_of_links(link):
    assert_derivatives(LINKS[link], np.linspace(-7, 3, 21))


def pools_of_three(assay):
    pools = observation.Tests(np.ones(4), np.array([1.0, 0, 1, 0]), assay)
    return Observations(np.ones(12), pools, np.repeat(np.arange(4), 3))


@pytest.mark.parametrize("assay", ASSAYS)
@pytest.mark.parametrize("clustered", [False, True])
def test_gradient_and_hessian_of_a_regression(assay, clustered):
    model = LinearModel(pools_of_three(assay), np.stack([np.ones(12), np.linspace(-1, 1, 12)]), LINKS["logit"])
    at = np.array([-1.5, 0.4])
    if clustered:
        model, at = RandomIntercept(model, np.repeat([0, 1], 6), 1.0, evenly=True), np.append(at, 0.8)
    here = model.expand(at)
    for axis, step in enumerate(STEP * np.eye(len(at))):
        above, below = model.expand(at + step), model.expand(at - step)
        assert here.gradient[axis] == pytest.approx((above.value - below.value) / (2 * STEP), abs=1e-6)
        assert here.hessian[axis] == pytest.approx((above.gradient - below.gradient) / (2 * STEP), abs=1e-6)
