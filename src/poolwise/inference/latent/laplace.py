"""A latent Gaussian model, fitted by the Laplace approximation. It knows no kind of term.

Each observed site of the grid has the predictor eta = f + e, where f = Z b is the sum of the terms and e is independent
noise with the SD s. Around the current eta, the site's log likelihood is taken as r * eta - w * eta^2 / 2, where w is
its information and r = w * eta + score. Integrating e out then leaves the same form in f, with w and r both times

    kept = 1 / (1 + s^2 w)

So b is normal, with the precision Z' (kept w) Z + 1 / SD^2 and the mean that solves it for Z' (kept r). That mean is
a Newton step to the joint mode. The posterior is skewed, and its mean lies further by the solution for l''' v / 2
in place of r, where v is the variance of eta.

The SDs maximise the Laplace approximation to their posterior. With that `shift` from mode to mean, its gradient in a
term's log SD is

    (b'b + 2 b'shift) / SD^2 - the term's effective number of coefficients

Each round takes one Newton step in eta, and one in the log SDs with their average information.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.inference.latent.design import LatentDesign
from poolwise.numerics.arrays import Floats, Ints, sums
from poolwise.numerics.arrowhead import Arrowhead, Inverse

# Each SD has a Gamma prior of this scale.
_SD_SCALE = 0.5
_MOST_ROUNDS, _ROUNDS_AT_A_PACE = 120, 15
# The SDs wait until a step moves no site's predictor by more than this.
_NEAR_MODE = 1.0
# It has converged once no predictor moves further, and the SDs' step promises no more log posterior, than these.
_PREDICTOR_TOLERANCE, _GAIN_TOLERANCE = 0.05, 0.05
_LONGEST_STEP, _LONGEST_LOG_SD_STEP = 3.0, 0.7
# Added to the information about each log SD. It keeps the steps of terms that the data barely see in check.
_DAMPING = 1.0


class Sites(NamedTuple):
    """The log likelihood at each site: its score, its information (not negative), and its third derivative."""

    score: Floats
    information: Floats
    third: Floats


@dataclass(frozen=True)
class LatentModel:
    """`sites` are the observed places on the flattened grid, and `likelihood` takes the predictor at each.

    It also takes the predictor's latest variance, which it may average over.
    """

    design: LatentDesign
    sites: Ints
    likelihood: Callable[[Floats, Floats], Sites]
    noise_shape: float = 1.0

    def on_grid(self, by_site: Floats) -> Floats:
        values = np.zeros(self.design.shape)
        values.ravel()[self.sites] = by_site
        return values

    def at_sites(self, on_grid: Floats) -> Floats:
        return on_grid.ravel()[self.sites]


class _Solution(NamedTuple):
    """The coefficients b, their sum f on the grid, and the noise e at the sites."""

    coefficients: Floats
    smooth: Floats
    noise: Floats


class Laplace:
    """The normal approximation around a predictor at the sites. `sds` are the terms', and last the noise's."""

    def __init__(self, model: LatentModel, sds: Floats, predictor: Floats, variance: Floats) -> None:
        self.model, self.sds, self._design = model, sds, model.design
        self._likelihood = model.likelihood(predictor, variance)
        self._noise_variance, weight = sds[-1] ** 2, self._likelihood.information
        self._kept = 1 / (1 + self._noise_variance * weight)
        self._weight = self._kept * weight
        self._precision = sds[self._design.term_of] ** -2.0
        matrix = self._design.information(model.on_grid(self._weight))
        matrix.add_to_diagonal(self._precision)
        self.inverse = Inverse(matrix)
        self._response = weight * predictor + self._likelihood.score
        self._mode = self._solved(self._response)
        self.mode = model.at_sites(self._mode.smooth) + self._mode.noise

    def _solved(self, response: Floats) -> _Solution:
        coefficients = self.inverse.times(self._design.projected(self.model.on_grid(self._kept * response)))
        smooth = self._design.predictor(coefficients)
        residual = self._kept * response - self._weight * self.model.at_sites(smooth)
        return _Solution(coefficients, smooth, self._noise_variance * residual)

    @property
    def mode_on_grid(self) -> Floats:
        return self._mode.smooth + self.model.on_grid(self._mode.noise)

    @cached_property
    def covariance(self) -> Arrowhead:
        """Of the coefficients."""
        return self.inverse.on_arrowhead()

    @cached_property
    def smooth_variance(self) -> Floats:
        """Of f, on the grid."""
        return self._design.variance(self.covariance)

    @cached_property
    def kept(self) -> Floats:
        """On the grid: the share of a change in f that is left in eta, once the site's own results have their say."""
        return 1 - self.model.on_grid(1 - self._kept)

    @cached_property
    def variance(self) -> Floats:
        """Of eta, on the grid."""
        return self.kept**2 * self.smooth_variance + self.kept * self._noise_variance

    @property
    def noise_variance_error(self) -> float:
        """The standard error of s^2, whose information is half the sum of (kept w)^2. Its prior bounds it."""
        return float((self._weight @ self._weight / 2 + _SD_SCALE**-4) ** -0.5)

    @cached_property
    def _skew(self) -> Floats:
        return self._likelihood.third * self.model.at_sites(self.variance) / 2

    @cached_property
    def _shift(self) -> _Solution:
        return self._solved(self._skew)

    @property
    def mean(self) -> Floats:
        """Of eta, on the grid."""
        return self.mode_on_grid + self._shift.smooth + self.model.on_grid(self._shift.noise)

    def from_the_others(self) -> tuple[Floats, Floats]:
        """The mean and variance of eta on the grid, each without that site's own results.

        Dividing a site's factor out of the normal f leaves the variance v / (1 - w v), and moves the mean back by
        that times the site's residual.
        """
        mean, weight = self._mode.smooth + self._shift.smooth, self.model.on_grid(self._weight)
        variance = self.smooth_variance / (1 - weight * self.smooth_variance)
        residual = self.model.on_grid(self._kept * (self._response + self._skew)) - weight * mean
        return mean - variance * residual, variance + self._noise_variance

    def sd_step(self) -> tuple[Floats, float]:
        """Newton's step in the log SDs, and the gain in their log posterior that it promises."""
        is_free = np.array([term.fixed_sd is None for term in self._design.terms] + [True])
        # A Gamma prior on the SD has the log density shape * log SD - SD / scale in the log SD.
        shapes = np.array([term.sd_shape for term in self._design.terms] + [self.model.noise_shape])
        gradient = (self._sd_gradient() + shapes - self.sds / _SD_SCALE)[is_free]
        information = self._sd_information() + np.diag(self.sds / _SD_SCALE + _DAMPING * shapes)
        step = np.zeros(len(self.sds))
        step[is_free] = np.linalg.solve(information[np.ix_(is_free, is_free)], gradient)
        return step.clip(-_LONGEST_LOG_SD_STEP, _LONGEST_LOG_SD_STEP), float(gradient @ step[is_free] / 2)

    def _sd_gradient(self) -> Floats:
        b, e = self._mode.coefficients, self._mode.noise
        second_moments = b * (b + 2 * self._shift.coefficients) + self.covariance.diagonal()
        of_terms = sums(self._design.term_of, self._precision * second_moments - 1, len(self._design.terms))
        leverage = self._weight * self.model.at_sites(self.smooth_variance)
        effective = self._noise_variance * self._weight @ (1 - leverage)
        return np.append(of_terms, e @ (e + 2 * self._shift.noise) / self._noise_variance - effective)

    def _sd_information(self) -> Floats:
        """2 X'PX, where X has a column for what each term adds to the predictor, and P is the precision of the data.

        It is worked among the coefficients, where a term's column is its b / SD^2, and the noise's is -Z'We.
        """
        b, e, term_of = self._mode.coefficients, self._mode.noise, self._design.term_of
        columns = np.zeros((len(b), len(self.sds)))
        columns[np.arange(len(b)), term_of] = self._precision * b
        columns[:, -1] = -self._design.projected(self.model.on_grid(self._weight * e))
        squares = np.append(b @ columns[:, :-1], self._weight @ e**2)
        return 2 * (np.diag(squares) - columns.T @ self.inverse.times(columns))


class NotConverged(Exception):
    """The rounds ran out."""


def fit_latent(model: LatentModel, predictor: Floats, sds: Floats) -> Laplace:
    """From a start for the predictor at the sites, and for the SDs."""
    variance = np.zeros(len(predictor))
    for round_number in range(_MOST_ROUNDS):
        found = Laplace(model, sds, predictor, variance)
        moved = np.abs(found.mode - predictor).max()
        # Late steps are shortened, which settles a fit that swings from side to side.
        share = 1 / (1 + round_number // _ROUNDS_AT_A_PACE)
        predictor = predictor + share * (found.mode - predictor).clip(-_LONGEST_STEP, _LONGEST_STEP)
        if moved > _NEAR_MODE:
            continue
        step, gain = found.sd_step()
        variance += (model.at_sites(found.variance) - variance) / 2
        if moved < _PREDICTOR_TOLERANCE and gain < _GAIN_TOLERANCE:
            return found
        if gain >= _GAIN_TOLERANCE:
            sds = sds * np.exp(share * step)
    raise NotConverged
