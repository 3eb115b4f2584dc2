"""A regression's posterior: for each of many values of the SDs, a normal for all coefficients and effects.

The SDs are integrated by importance sampling, at evenly spread points of a Student's t around their posterior mode,
on the log scale. A coefficient's skew comes from the exact likelihood along the line on which the others are at their
conditional means, as in the simplified Laplace approximation of Rue, Martino and Chopin (2009).
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from poolwise.inference.latent.effects import Mode
from poolwise.inference.latent.mixed import FIRST_SD, MixedLikelihood, climb
from poolwise.numerics.arrays import Floats
from poolwise.progress import track

COEFFICIENT_SD, INTERCEPT_SD, SPREAD_SD = 2.5, 10.0, 1.5
# Points for one SD, and at most. Many rows leave the SDs little doubt, and get fewer.
_POINTS, _MOST_POINTS, _FEWEST_POINTS, _POINTS_TIMES_ROWS = 64, 512, 32, 4 * 10**6
_DEGREES_OF_FREEDOM, _WIDER = 4, 1.15
_NEGLIGIBLE = 30
_STANDARD_STEPS = np.linspace(-9, 9, 25)
_FINE_STEPS, _HALVINGS, _STEEP, _SLIGHT, _LEAST_GROWTH = 721, 6, 0.7, 8, -0.9


def weak_factor(x: Floats) -> Floats:
    """F with beta = F u for standard normal u, given a row of x for each covariate.

    A covariate of two values changes the predictor with the SD 2.5, and so does a rise of two SDs in any other. The
    predictor at the covariates' means has the SD 10, which each has where there is no intercept.
    """
    ranges = np.ptp(x, axis=1)
    if ranges.all():
        return np.diag(INTERCEPT_SD / np.abs(x).max(axis=1))
    has_two = ((x == x.min(axis=1, keepdims=True)) | (x == x.max(axis=1, keepdims=True))).all(axis=1)
    intercept, units = int(np.argmin(ranges)), np.where(has_two, ranges, 2 * x.std(axis=1))
    sds = np.divide(COEFFICIENT_SD, units, out=np.zeros(len(x)), where=ranges > 0)
    factor = np.diag(sds)
    factor[intercept] = -x.mean(axis=1) * sds / x[intercept, 0]
    factor[intercept, intercept] = INTERCEPT_SD / abs(x[intercept, 0])
    return factor


@dataclass(frozen=True)
class Mixture:
    """Values of theta with their weights. `centre` is the most likely one."""

    likelihood: MixedLikelihood
    thetas: Floats
    weights: Floats
    centre: Floats

    def modes(self) -> Iterator[tuple[Mode, list[Floats]]]:
        """With each one's factors. They are found afresh, since to keep them all could take much memory."""
        start = self.likelihood.mode(self.centre).u
        for theta in track(list(self.thetas), "Averaging"):
            yield self.likelihood.mode(theta, start), self.likelihood.factors(theta)


def posterior(likelihood: MixedLikelihood) -> Mixture:
    """Each entry of theta has a normal prior of SD 1.5, folded at 0 on the diagonal."""
    from scipy.special import stdtrit
    from scipy.stats import qmc

    logged = likelihood.spreads.is_diagonal
    if not (count := len(logged)):
        return Mixture(likelihood, np.zeros((1, 0)), np.ones(1), np.zeros(0))

    def theta_of(point: Floats) -> Floats:
        return np.where(logged, np.exp(point), point)

    def log_prior(point: Floats) -> float:
        return float(point @ logged - (theta_of(point) ** 2).sum() / (2 * SPREAD_SD**2))

    def log_posterior(point: Floats) -> tuple[float, Floats]:
        theta = theta_of(point)
        value, gradient = likelihood.value_and_gradient(theta)
        return value + log_prior(point), (gradient - theta / SPREAD_SD**2) * np.where(logged, theta, 1) + logged

    start, slopes = np.log(FIRST_SD) * logged, np.where(logged, FIRST_SD, 1)
    information = likelihood.rough_information(theta_of(start)) * np.outer(slopes, slopes) + np.eye(count)
    summit = climb(log_posterior, start, information)

    most = min(_POINTS * 2 ** (count - 1), _MOST_POINTS, max(_POINTS_TIMES_ROWS // likelihood.model.x.shape[1], 1))
    points = 2 ** int(np.log2(max(most, _FEWEST_POINTS)))
    deviates = stdtrit(_DEGREES_OF_FREEDOM, qmc.Sobol(count, scramble=False).random(points) + 0.5 / points)
    log_weights = (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(deviates**2 / _DEGREES_OF_FREEDOM).sum(axis=1)
    sample = summit.parameters + _WIDER * deviates @ np.linalg.cholesky(np.linalg.inv(-summit.hessian)).T
    u = likelihood.mode(theta_of(summit.parameters)).u
    for number, point in enumerate(track(sample, "Weighing")):
        is_possible = log_prior(point) > log_prior(summit.parameters) - _NEGLIGIBLE
        log_weights[number] += (
            log_prior(point) + likelihood.mode(theta_of(point), u).laplace if is_possible else -np.inf
        )
    weights = np.exp(log_weights - log_weights.max())
    kept = weights > np.exp(-_NEGLIGIBLE / 2)
    return Mixture(likelihood, theta_of(sample[kept]), weights[kept] / weights[kept].sum(), theta_of(summit.parameters))


def _coefficients(mode: Mode, factor: Floats) -> tuple[Floats, Floats]:
    """The mode of beta, and the covariance of every u with it."""
    of_beta = np.zeros((len(mode.u), len(factor)))
    of_beta[-len(factor) :] = factor.T
    return mode.u @ of_beta, mode.inverse.times(of_beta)


def shape(mode: Mode, direction: Floats) -> tuple[Floats, Floats]:
    """A grid of SDs from a combination's mode, and its mass at each. One SD of it moves u by `direction`.

    The others are integrated out at each step: a row whose information rises by dw, and whose predictor has the
    variance v given the combination, adds -log(1 + v dw) / 2. To first order dw is -l''' times its move, and it
    loses no more than it has. Further orders are left out, as the others would move to undo them.
    """
    from scipy.interpolate import PchipInterpolator

    moves = mode.loadings.predictor(direction)
    left_over = np.maximum(mode.variance - moves**2, 0)

    def beside_normal(step: float) -> float:
        u, found = mode.u + step * direction, mode.model.in_predictor(mode.eta + step * moves)
        rise = np.maximum(-mode.third * step * moves, -np.abs(mode.found.curvature))
        growth = np.maximum(left_over * rise, _LEAST_GROWTH)
        log = (found.value - mode.found.value).sum() - (u @ u - mode.u @ mode.u) / 2 - np.log1p(growth).sum() / 2
        return float(max(log, -10 * _NEGLIGIBLE) + step * step / 2)

    known = {step: beside_normal(step) for step in _STANDARD_STEPS.tolist()}
    # Where the likelihood ends in a cliff, the steps there are halved.
    for _ in range(_HALVINGS):
        for low, high in itertools.pairwise(sorted(known)):
            matters = max(known[low] - low * low / 2, known[high] - high * high / 2) > -_SLIGHT
            if matters and abs(known[low] - known[high]) > _STEEP:
                known[(low + high) / 2] = beside_normal((low + high) / 2)
    steps = np.linspace(_STANDARD_STEPS[0], _STANDARD_STEPS[-1], _FINE_STEPS)
    mass = np.exp(PchipInterpolator(*np.array(sorted(known.items())).T)(steps) - steps**2 / 2)
    return steps, mass / mass.sum()


def quantiles(values: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """Of a weighted sample."""
    order = np.argsort(values)
    return np.interp(probabilities, weights[order].cumsum() - weights[order] / 2, values[order])


@dataclass(frozen=True)
class Coefficients:
    """Each coefficient as a weighted sample, with their mean by value of theta, and their covariance given theta."""

    samples: list[tuple[Floats, Floats]]
    means: Floats
    within: Floats

    @classmethod
    def of(cls, mixture: Mixture, factor: Floats) -> "Coefficients":
        centre = mixture.likelihood.mode(mixture.centre)
        with_u = _coefficients(centre, factor)[1]
        sds = np.sqrt(np.diag(factor @ with_u[-len(factor) :]))
        shapes = [shape(centre, direction) for direction in (with_u / sds).T]
        modes, covariances = [], []
        for mode, _ in mixture.modes():
            beta, with_u = _coefficients(mode, factor)
            modes.append(beta)
            covariances.append(factor @ with_u[-len(factor) :])
        at, scales = np.array(modes), np.sqrt(np.einsum("kii->ki", covariances))
        samples = [
            ((at[:, [term]] + scales[:, [term]] * steps).ravel(), np.outer(mixture.weights, mass).ravel())
            for term, (steps, mass) in enumerate(shapes)
        ]
        shifts = np.array([steps @ mass for steps, mass in shapes])
        widths = np.sqrt([steps**2 @ mass for steps, mass in shapes] - shifts**2)
        within = np.einsum("k,kij->ij", mixture.weights, covariances) * np.outer(widths, widths)
        return cls(samples, at + scales * shifts, within)
