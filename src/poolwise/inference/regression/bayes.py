"""A regression's posterior: for each of many values of the SDs, a normal for all coefficients and effects.

The SDs are integrated by importance sampling, at evenly spread points of a Student's t around their posterior mode,
on the log scale. A coefficient's skew comes from the exact likelihood along the line on which the others are at their
conditional means, as in the simplified Laplace approximation of Rue, Martino and Chopin (2009).
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.inference.latent.laplace import Laplace
from poolwise.inference.regression.mixed import MixedLikelihood, WeakFit, climb, coefficients_at
from poolwise.inference.regression.priors import weak_spreads
from poolwise.numerics.arrays import Floats
from poolwise.progress import track

# Points for one SD, and at most. Many rows leave the SDs little doubt, and get fewer.
_POINTS, _MOST_POINTS, _FEWEST_POINTS, _POINTS_TIMES_ROWS = 64, 512, 32, 4 * 10**6
_DEGREES_OF_FREEDOM, _WIDER = 4, 1.15
# A fall in the log density.
_NEGLIGIBLE = 30
# A shape is worked out at these SDs from the mode, and interpolated to so many.
_STANDARD_STEPS, _FINE_STEPS = np.linspace(-9, 9, 25), 721
# A step is halved up to so many times while its log density departs from the normal's by the second, unless it has
# fallen by the third.
_HALVINGS, _STEEP, _SLIGHT = 6, 0.7, 8
# Keeps log(1 + v dw) finite.
_LEAST_GROWTH = -0.9


@dataclass(frozen=True)
class Mixture:
    """Values of theta with their weights. `centre` is the most likely one. `starts` has u at each one's mode."""

    likelihood: MixedLikelihood
    thetas: Floats
    weights: Floats
    centre: Floats
    starts: Floats

    def modes(self) -> Iterator[Laplace]:
        """Each is worked out again from its u, since to keep them whole could take much memory."""
        for theta, start in track(list(zip(self.thetas, self.starts, strict=True)), "Averaging"):
            yield self.likelihood.mode(theta, start)


class _Solved(NamedTuple):
    """What is kept of the mode at one value of theta. The coefficients are normal there."""

    theta: Floats
    u: Floats
    log_weight: float
    beta: Floats
    covariance: Floats

    @classmethod
    def of(cls, theta: Floats, mode: Laplace, log_weight: float, factor: Floats) -> "_Solved":
        beta, covariance, _ = coefficients_at(mode, factor)
        return cls(theta, mode.u, log_weight, beta, covariance)


def posterior(weak: WeakFit, factor: Floats) -> tuple[Mixture, "Coefficients"]:
    """The coefficients to report are beta = factor u."""
    if len(weak.latent.theta):
        centre, solved = _importance_sample(weak, factor)
    else:
        centre = np.zeros(0)
        solved = [_Solved.of(centre, weak.likelihood.mode(centre, weak.latent.laplace.u), 0.0, factor)]
    thetas, starts, log_weights, modes, covariances = map(np.array, zip(*solved, strict=True))
    weights = np.exp(log_weights - log_weights.max())
    kept = weights > np.exp(-_NEGLIGIBLE / 2)
    mixture = Mixture(weak.likelihood, thetas[kept], weights[kept] / weights[kept].sum(), centre, starts[kept])
    return mixture, Coefficients.of(mixture, factor, modes[kept], covariances[kept])


def _importance_sample(weak: WeakFit, factor: Floats) -> tuple[Floats, list[_Solved]]:
    """The most likely theta, and the points around it. The search at each starts from the nearest one before it."""
    from scipy.special import stdtrit
    from scipy.stats import qmc

    likelihood, first = weak.likelihood, weak.latent
    count, prior = len(first.theta), weak_spreads(likelihood.spreads)

    def log_posterior(point: Floats) -> tuple[float, Floats]:
        value, gradient = likelihood.value_and_gradient(prior.theta(point))
        return value + prior.log_density(point), prior.posterior_gradient(prior.theta(point), gradient)

    information = prior.posterior_information(first.theta, first.laplace.spread_information())
    summit = climb(log_posterior, prior.point(first.theta), information)
    centre = prior.theta(summit.parameters)

    most = min(_POINTS * 2 ** (count - 1), _MOST_POINTS, max(_POINTS_TIMES_ROWS // likelihood.model.x.shape[1], 1))
    points = 2 ** int(np.log2(max(most, _FEWEST_POINTS)))
    deviates = stdtrit(_DEGREES_OF_FREEDOM, qmc.Sobol(count, scramble=False).random(points) + 0.5 / points)
    log_weights = (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(deviates**2 / _DEGREES_OF_FREEDOM).sum(axis=1)
    sample = summit.parameters + _WIDER * deviates @ np.linalg.cholesky(np.linalg.inv(-summit.hessian)).T
    log_priors = np.array([prior.log_density(point) for point in sample])
    possible = np.flatnonzero(log_priors > prior.log_density(summit.parameters) - _NEGLIGIBLE)
    solved = [_Solved.of(centre, likelihood.mode(centre), -np.inf, factor)]
    places = np.vstack([np.zeros(count), deviates[possible]])
    for number in track(possible.tolist(), "Weighing"):
        nearest = solved[np.linalg.norm(places[: len(solved)] - deviates[number], axis=1).argmin()]
        theta = prior.theta(sample[number])
        mode = likelihood.mode_near(theta, nearest.theta, nearest.u)
        solved.append(_Solved.of(theta, mode, log_weights[number] + log_priors[number] + mode.log_likelihood, factor))
    return centre, solved[1:]


def shape(mode: Laplace, direction: Floats) -> tuple[Floats, Floats]:
    """A grid of SDs from a combination's mode, and its mass at each. One SD of it moves u by `direction`.

    The others are integrated out at each step: a row whose information rises by dw, and whose predictor has the
    variance v given the combination, adds -log(1 + v dw) / 2. To first order dw is -l''' times its move, and it
    loses no more than it has. Further orders are left out, as the others would move to undo them.
    """
    from scipy.interpolate import PchipInterpolator

    moves = mode.loadings.predictor(direction)
    left_over = np.maximum(mode.variance - moves**2, 0)

    def beside_normal(step: float) -> float:
        u, found = mode.u + step * direction, mode.model.likelihood(mode.eta + step * moves)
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
    def of(cls, mixture: Mixture, factor: Floats, at: Floats, covariances: Floats) -> "Coefficients":
        """`at` and `covariances` give their normal distribution at each value of theta."""
        centre = mixture.likelihood.mode(mixture.centre)
        _, covariance, with_u = coefficients_at(centre, factor)
        sds = np.sqrt(np.diag(covariance))
        shapes = [shape(centre, direction) for direction in (with_u / sds).T]
        scales = np.sqrt(np.einsum("kii->ki", covariances))
        samples = [
            ((at[:, [term]] + scales[:, [term]] * steps).ravel(), np.outer(mixture.weights, mass).ravel())
            for term, (steps, mass) in enumerate(shapes)
        ]
        shifts = np.array([steps @ mass for steps, mass in shapes])
        widths = np.sqrt([steps**2 @ mass for steps, mass in shapes] - shifts**2)
        within = np.einsum("k,kij->ij", mixture.weights, covariances) * np.outer(widths, widths)
        return cls(samples, at + scales * shifts, within)
