"""The latent engine against the same model written out as dense matrices."""

import numpy as np
import pytest
from scipy import optimize

from poolwise.inference.latent.design import LatentDesign
from poolwise.inference.latent.laplace import Laplace, LatentModel, Sites, fit_latent
from poolwise.inference.latent.terms import Term, indicators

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
DESIGN = LatentDesign(TERMS, SEGMENTS)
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
    return lambda eta, _: Sites(counts - np.exp(eta), np.exp(eta), -np.exp(eta))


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
    model = LatentModel(DESIGN, SITES, lambda eta, _: Sites(weight * (y - eta), weight, 0 * eta))
    found = Laplace(model, SDS, 0 * y, 0 * y)
    prior = prior_covariance(SDS)

    def kriged(used):
        sites = SITES[used]
        gain = np.linalg.solve(prior[np.ix_(sites, sites)] + np.diag(1 / weight[used]), prior[sites]).T
        return gain @ y[used], prior - gain @ prior[sites]

    mean, covariance = kriged(np.arange(len(SITES)))
    assert found.mean.ravel() == pytest.approx(mean)
    assert found.variance.ravel() == pytest.approx(np.diag(covariance))
    earlier = DESIGN.covariance_with(found.covariance, np.array([0, 0, 1, 2])) * found.kept * np.roll(found.kept, 1, 1)
    assert earlier[:, 1:].ravel() == pytest.approx(
        np.append(np.zeros(SERIES), np.diag(covariance, SERIES)).reshape(DESIGN.shape)[:, 1:].ravel()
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
    found = fit_latent(
        LatentModel(DESIGN, SITES, poisson(COUNTS)), np.zeros(len(SITES)), np.append(2.0, np.full(6, 1.0))
    )
    assert log_posterior(np.log(found.sds[1:])) > -best.fun - 0.1
    assert found.mode == pytest.approx(laplace_log_likelihood(found.sds)[1], abs=0.005)


def test_the_mean_is_nearer_the_truth_than_the_mode():
    design = LatentDesign([Term("overall", np.ones((1, 1)), np.ones((1, 1)), True, fixed_sd=2.0)], 1)
    eta, found = np.linspace(-12, 6, 2000), None
    density = np.exp(3 * eta - np.exp(eta) - eta**2 / (2 * 4.25))
    for _ in range(8):
        model = LatentModel(design, np.array([0]), poisson(3))
        found = Laplace(model, np.array([2.0, 0.5]), found.mode if found else np.ones(1), np.zeros(1))
    truth = density @ eta / density.sum()
    assert abs(found.mean.item() - truth) < 0.01 < 0.1 < abs(found.mode.item() - truth)
