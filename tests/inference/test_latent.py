"""The latent engine against the same model written out as dense matrices."""

import numpy as np
import pytest
from scipy import optimize

from poolwise.inference.latent.fitter import exact_mode, fit_latent
from poolwise.inference.latent.grid import GridDesign
from poolwise.inference.latent.laplace import Laplace
from poolwise.inference.latent.model import LatentModel
from poolwise.inference.latent.rows import Effect, RowDesign
from poolwise.inference.latent.spreads import Spread, SpreadPrior, Spreads
from poolwise.inference.latent.terms import Term, indicators
from poolwise.model.observation import LogLikelihood

SEGMENTS, PERIODS, SERIES = 3, 4, 15
RANDOM = np.random.default_rng(0)
EVERYTHING, FLAT = np.ones((SERIES, 1)), np.ones((PERIODS, 1))
LEVELS, FIELD = indicators(np.arange(SERIES) % 14), RANDOM.normal(size=(SERIES, 2))
TERMS = [
    Term("overall", FLAT, EVERYTHING, True, fixed_sd=2.0),
    Term("curve", RANDOM.normal(size=(PERIODS, 3)) / 2, EVERYTHING, False),
    Term("year", FLAT, EVERYTHING, False),
    Term("levels", FLAT, LEVELS, True),
    Term("own levels", RANDOM.normal(size=(PERIODS, 2)) / 2, LEVELS, False),
    Term("field", RANDOM.normal(size=(PERIODS, 2)) / 2, FIELD, True),
]
SHAPE = SEGMENTS, PERIODS, SERIES
SPREADS = Spreads([term.spread for term in TERMS], has_noise=True)
GAMMA = SpreadPrior(SPREADS.is_diagonal, np.ones(6), rate=2)
SITES = np.flatnonzero(RANDOM.random(SEGMENTS * PERIODS * SERIES) < 0.7)
SDS = np.array([2.0, 0.5, 0.3, 0.6, 0.2, 0.4, 0.35])


def prior_covariance(sds):
    """Of the predictor on the whole grid, from the definition of each term."""
    total = sds[-1] ** 2 * np.eye(SEGMENTS * PERIODS * SERIES)
    for term, sd in zip(TERMS, sds, strict=False):
        loadings = term.loadings @ np.eye(term.loadings.shape[1])
        between_segments = np.ones((SEGMENTS, SEGMENTS)) if term.shared else np.eye(SEGMENTS)
        total += sd**2 * np.kron(between_segments, np.kron(term.curves @ term.curves.T, loadings @ loadings.T))
    return total


def poisson(counts):
    return lambda eta: LogLikelihood(counts * eta - np.exp(eta), counts - np.exp(eta), -np.exp(eta))


def on_grid(sites):
    return GridDesign(TERMS, SEGMENTS, np.unravel_index(sites, SHAPE))


COUNTS = RANDOM.poisson(
    np.exp(1 + RANDOM.multivariate_normal(np.zeros(180), prior_covariance(SDS * np.r_[0, [1] * 6])))
)[SITES]


def laplace_log_likelihood(sds):
    covariance, eta = prior_covariance(sds)[np.ix_(SITES, SITES)], np.log(COUNTS + 0.5)
    precision = np.linalg.inv(covariance)
    for _ in range(12):
        eta = eta + np.linalg.solve(precision + np.diag(np.exp(eta)), COUNTS - np.exp(eta) - precision @ eta)
    log_determinant = np.linalg.slogdet(np.eye(len(eta)) + covariance * np.exp(eta))[1]
    return COUNTS @ eta - np.exp(eta).sum() - eta @ precision @ eta / 2 - log_determinant / 2, eta


def test_with_normal_results_it_is_kriging():
    y, weight = RANDOM.normal(size=len(SITES)), RANDOM.uniform(0.5, 9, len(SITES))
    every_y, every_weight = (np.bincount(SITES, values, 180) for values in (y, weight))
    model = LatentModel(
        on_grid(np.arange(180)), SPREADS, lambda eta: LogLikelihood(eta, every_weight * (every_y - eta), -every_weight)
    )
    found = Laplace(model, model.given(SDS[1:]), np.zeros(180), model.likelihood(np.zeros(180)))
    prior = prior_covariance(SDS)

    def kriged(used):
        sites = SITES[used]
        gain = np.linalg.solve(prior[np.ix_(sites, sites)] + np.diag(1 / weight[used]), prior[sites]).T
        return gain @ y[used], prior - gain @ prior[sites]

    mean, covariance = kriged(np.arange(len(SITES)))
    assert found.mean.ravel() == pytest.approx(mean)
    assert found.variance.ravel() == pytest.approx(np.diag(covariance))
    earlier = found.loadings.covariance_with(found.covariance, np.array([0, 0, 1, 2]))
    assert (earlier * found.kept * np.roll(found.kept, SERIES)).reshape(SHAPE)[:, 1:].ravel() == pytest.approx(
        np.append(np.zeros(SERIES), np.diag(covariance, SERIES)).reshape(SHAPE)[:, 1:].ravel()
    )
    from_others = [values.ravel() for values in found.from_the_others()]
    for left_out in range(0, len(SITES), 17):
        mean, covariance = kriged(np.delete(np.arange(len(SITES)), left_out))
        site = SITES[left_out]
        assert (from_others[0][site], from_others[1][site]) == pytest.approx((mean[site], covariance[site, site]))


def test_the_sds_maximise_the_laplace_approximation():
    def log_posterior(log_sds):
        sds = np.append(2.0, np.exp(log_sds))
        return laplace_log_likelihood(sds)[0] + (log_sds - sds[1:] / 0.5).sum()

    best = optimize.minimize(lambda x: -log_posterior(x), np.log(SDS[1:]), method="L-BFGS-B", tol=1e-7)
    model = LatentModel(on_grid(SITES), SPREADS, poisson(COUNTS))
    sds, found, has_settled = fit_latent(model, GAMMA, np.zeros(len(SITES)), np.ones(6))
    assert has_settled
    assert log_posterior(np.log(sds)) > -best.fun - 0.1
    assert found.mode == pytest.approx(laplace_log_likelihood(np.append(2.0, sds))[1], abs=0.005)


def test_the_same_terms_on_rows_give_the_same_fit():
    segment, period, series = np.unravel_index(SITES, SHAPE)
    effects, spreads = [], []
    for term in TERMS:
        loadings = term.loadings @ np.eye(term.loadings.shape[1])
        z = np.einsum("ri,rk->ikr", term.curves[period], loadings[series]).reshape(-1, len(SITES))
        effects.append(Effect(0 * segment, 1, z, True) if term.shared else Effect(segment, SEGMENTS, z, True))
        spreads.append(Spread.fixed(term.fixed_sd * np.eye(len(z))) if term.fixed_sd else effects[-1].spread)
    models = (
        LatentModel(on_grid(SITES), SPREADS, poisson(COUNTS)),
        LatentModel(RowDesign(effects), Spreads(spreads, has_noise=True), poisson(COUNTS)),
    )
    grid, rows = (fit_latent(model, GAMMA, np.zeros(len(SITES)), np.ones(6)) for model in models)
    assert rows.theta == pytest.approx(grid.theta)
    assert rows.laplace.mean == pytest.approx(grid.laplace.mean)
    assert rows.laplace.variance == pytest.approx(grid.laplace.variance)


def test_the_gradient_of_correlated_spreads_is_that_of_the_laplace_approximation():
    segment, period, series = np.unravel_index(SITES, SHAPE)
    effects = [Effect(series, SERIES, np.stack([period**0.0, period / 3])), Effect(segment, 3, period[None] ** 0.0)]
    model = LatentModel(RowDesign(effects), Spreads([effect.spread for effect in effects]), poisson(COUNTS))

    def mode(theta):
        return exact_mode(model, model.given(theta, 1.0), np.zeros(33))

    theta = np.array([0.6, -0.3, 0.2, 0.4])
    rises = [mode(theta + step).log_likelihood - mode(theta - step).log_likelihood for step in 1e-4 * np.eye(4)]
    assert mode(theta).spread_gradient() == pytest.approx(np.array(rises) / 2e-4, rel=1e-3)


def test_the_mean_is_nearer_the_truth_than_the_mode():
    term = Term("overall", np.ones((1, 1)), np.ones((1, 1)), True, fixed_sd=2.0)
    model = LatentModel(GridDesign([term], 1, ([0], [0], [0])), Spreads([term.spread], has_noise=True), poisson(3))
    eta, mode = np.linspace(-12, 6, 2000), np.ones(1)
    density = np.exp(3 * eta - np.exp(eta) - eta**2 / (2 * 4.25))
    for _ in range(8):
        found = Laplace(model, model.given(np.array([0.5])), mode, model.likelihood(mode))
        mode = found.mode
    truth = density @ eta / density.sum()
    assert abs(found.mean.item() - truth) < 0.01 < 0.1 < abs(found.mode.item() - truth)
