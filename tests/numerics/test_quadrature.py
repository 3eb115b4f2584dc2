"""Each rule against integrals that have a closed form."""

import numpy as np
import pytest
from scipy import special, stats

from poolwise.numerics.arrays import EVERY
from poolwise.numerics.gaussian import adapted, hermite_rule, trapezoid_rule
from poolwise.numerics.grids import Focus, Grid
from poolwise.numerics.interpolation import Interpolation, refinement
from poolwise.numerics.panels import PanelDistributions, Panels, refined

SHAPES = np.array([1.0, 3.0, 50.0, 2000.0])


@pytest.fixture(scope="module")
def log_gammas():
    """The logs of Gamma variables, from panels that know only where the peaks are."""
    peak = np.log(SHAPES)
    edges = np.stack([peak - 45, peak, peak + 5], axis=1)
    panels = Panels(np.repeat(np.arange(4), 2), edges[:, :-1].ravel(), edges[:, 1:].ravel())

    def log_density(panels):
        u, owner = panels.nodes(), panels.owner
        return SHAPES[owner] * u - np.exp(u) - special.gammaln(SHAPES[owner])

    return PanelDistributions(*refined(panels, log_density, lambda _: 1e-12, np.full(4, 1e-11)), np.zeros(4))


def test_panels_give_the_integral_and_the_mean(log_gammas):
    assert log_gammas.integral == pytest.approx(1, rel=1e-10)
    assert log_gammas.expectation(lambda u, _: u) == pytest.approx(special.digamma(SHAPES), rel=1e-10)


@pytest.mark.parametrize("share", [1e-4, 0.025, 0.5, 0.975, 0.9999])
def test_panels_give_probabilities_and_quantiles(log_gammas, share):
    point = np.log(stats.gamma.ppf(share, SHAPES))
    cdf, pdf = log_gammas.cdf_and_pdf(point, EVERY)
    assert cdf == pytest.approx(share, rel=1e-7)
    assert pdf == pytest.approx(stats.loggamma.pdf(point, SHAPES), rel=1e-6)
    assert log_gammas.mass_above(point, EVERY) == pytest.approx(1 - share, rel=1e-7)
    assert log_gammas.quantile(np.full(4, share), EVERY) == pytest.approx(point, abs=1e-7)


@pytest.mark.parametrize("sd", [0.1, 1, 3, 8])
def test_the_trapezoid_rule_gives_the_log_normal_mean(sd):
    nodes, weights = trapezoid_rule(1 / sd, shift=sd)
    assert weights @ np.exp(sd * nodes) == pytest.approx(np.exp(sd * sd / 2), rel=1e-12)


def test_adapted_nodes_are_exact_for_a_normal_likelihood():
    y, error = np.array([-4.0, 0.5, 9.0]), np.array([0.01, 1.0, 0.2])
    z, log_weight = adapted(hermite_rule(5), y / (1 + error**2), error / np.hypot(1, error))
    found = special.logsumexp(stats.norm.logpdf(y, z, error) + log_weight, axis=0)
    assert found == pytest.approx(stats.norm.logpdf(y, 0, np.hypot(1, error)), rel=1e-12)


def test_a_stretched_grid_integrates_a_sharp_and_a_broad_peak():
    grid = Grid.dense_at(-60, 60, [Focus(0, 2.5, 0.2), Focus(3, 0.1, 0.005)])
    assert grid.step @ (stats.norm.pdf(grid.points, 3, 0.01) + stats.norm.pdf(grid.points, 0, 5)) == pytest.approx(2)
    assert len(grid.points) < 400


def test_interpolation_is_exact_for_a_rising_cubic():
    points, targets = np.sort(np.random.default_rng(0).uniform(0, 2, (3, 12))), np.linspace(-1, 3, 30)
    interpolation = Interpolation(points, targets)
    assert interpolation.of(points**3 + points) == pytest.approx(interpolation.inside**3 + interpolation.inside)
    assert refinement(8, 5)[1] @ np.arange(8.0) ** 3 == pytest.approx((np.arange(36) / 5) ** 3)
