"""A mixed model on the latent engine: its fit under weak priors, and from there the maximum of its likelihood.

The likelihood's parameters are the coefficients beta and the spreads theta. These may take either sign, which keeps it
smooth through an SD of 0. With v the variance of each row's predictor, w its information, and s the shift from its
mode to its mean, the gradient in beta is X (score + l''' v / 2 - w s).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from poolwise.inference.latent.fitter import LatentFit, NotConverged, exact_mode, fit_latent
from poolwise.inference.latent.laplace import Laplace
from poolwise.inference.latent.model import LatentModel
from poolwise.inference.latent.rows import Effect, RowDesign
from poolwise.inference.latent.spreads import Spread, Spreads
from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.plain import LARGEST_SD
from poolwise.inference.regression.priors import weak_spreads
from poolwise.numerics.arrays import Floats
from poolwise.numerics.ascent import Summit, ascend_by_gradient

FIRST_SD = 0.5
# The error that the search for a mode leaves in the log likelihood, and the step of a numerical gradient.
_ERROR, _STEP = 1e-5, 1e-3
# The gradient divides by each SD, so they are kept this far from 0.
_LEAST_SD = 1e-6


class MixedLikelihood:
    """The last effects may have `known` factors, as coefficients with a prior do. Each mode starts the next search."""

    def __init__(self, model: LinearModel, effects: Sequence[Effect], known: Sequence[Floats] = ()) -> None:
        self.model = model
        learned = [effect.spread for effect in effects[: len(effects) - len(known)]]
        self.spreads = Spreads([*learned, *map(Spread.fixed, known)])
        self.latent = LatentModel(RowDesign(effects), self.spreads, model.in_predictor)
        self.last_u: Floats = np.zeros(sum(effect.size for effect in effects))

    def mode(self, parameters: Floats, start: Floats | None = None) -> Laplace:
        beta, theta = parameters[: len(self.model.x)], parameters[len(self.model.x) :]
        given = self.latent.given(self._away_from_zero(theta), beta @ self.model.x)
        found = exact_mode(self.latent, given, self.last_u if start is None else start)
        self.last_u = found.u
        return found

    def mode_near(self, theta: Floats, other_theta: Floats, other_u: Floats) -> Laplace:
        """For a model whose parameters are theta alone. It starts with the effects, F u, of the mode at another."""
        start = other_u.copy()
        factors = (self.spreads.factors(self._away_from_zero(each)) for each in (theta, other_theta))
        for places, factor, its_factor in zip(self.latent.design.places, *factors, strict=True):
            start[places] = other_u[places] @ np.linalg.solve(factor, its_factor).T
        return self.mode(theta, start)

    def _away_from_zero(self, theta: Floats) -> Floats:
        return np.where(self.spreads.is_diagonal & (np.abs(theta) < _LEAST_SD), _LEAST_SD, theta)

    def value_and_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        try:
            mode = self.mode(parameters)
            if mode.found.coupling:
                return mode.log_likelihood, self._numerical_gradient(parameters)
        except NotConverged:
            return -np.inf, np.zeros(len(parameters))
        in_beta = self.model.x @ (mode.found.score + mode.shift.residual)
        return mode.log_likelihood, np.append(in_beta, mode.spread_gradient())

    def _numerical_gradient(self, parameters: Floats) -> Floats:
        def value(point: Floats) -> float:
            return self.mode(point).log_likelihood

        rises = [value(parameters + step) - value(parameters - step) for step in _STEP * np.eye(len(parameters))]
        return np.array(rises) / (2 * _STEP)


def with_coefficients(model: LinearModel, effects: Sequence[Effect], factor: Floats) -> MixedLikelihood:
    """The model with its coefficients as one more effect, beta = factor u. Its parameters are theta alone."""
    coefficients = Effect(np.zeros(model.x.shape[1], dtype=np.intp), 1, model.x)
    return MixedLikelihood(replace(model, x=model.x[:0]), [*effects, coefficients], [factor])


def coefficients_at(mode: Laplace, factor: Floats) -> tuple[Floats, Floats, Floats]:
    """For such a model: the mode of beta, its covariance, and the covariance of every u with it."""
    of_beta = np.zeros((len(mode.u), len(factor)))
    of_beta[-len(factor) :] = factor.T
    with_u = mode.inverse.times(of_beta)
    return mode.u @ of_beta, factor @ with_u[-len(factor) :], with_u


@dataclass(frozen=True)
class WeakFit:
    """The engine's fit under weak priors, which every fit with random effects refines.

    The priors keep it finite under separation, and away from an SD of 0.
    """

    likelihood: MixedLikelihood
    factor: Floats
    latent: LatentFit

    @classmethod
    def of(cls, model: LinearModel, effects: Sequence[Effect], factor: Floats, beta: Floats) -> "WeakFit":
        """From a start for the coefficients, whose prior is beta = factor u."""
        likelihood = with_coefficients(model, effects, factor)
        prior = weak_spreads(likelihood.spreads)
        fit = fit_latent(likelihood.latent, prior, beta @ model.x, FIRST_SD * prior.is_diagonal)
        likelihood.last_u = fit.laplace.u
        return cls(likelihood, factor, fit)

    @property
    def parameters(self) -> Floats:
        return np.append(self.factor @ self.latent.laplace.u[-len(self.factor) :], self.latent.theta)

    @property
    def information(self) -> Floats:
        """Roughly, about the parameters."""
        count, mode = len(self.factor), self.latent.laplace
        information = np.pad(mode.spread_information() + np.eye(len(self.latent.theta)), (count, 0))
        information[:count, :count] = np.linalg.inv(coefficients_at(mode, self.factor)[1])
        return information


def climb(function: Callable[[Floats], tuple[float, Floats]], start: Floats, information: Floats) -> Summit:
    """The maximum, or NotConverged."""
    summit = ascend_by_gradient(function, start, information, _ERROR, LARGEST_SD * 10)
    if summit.ridge is not None or not np.isfinite(summit.value):
        raise NotConverged
    return summit


def maximum_likelihood(model: LinearModel, effects: Sequence[Effect], weak: WeakFit) -> Summit:
    likelihood = MixedLikelihood(model, effects)
    likelihood.last_u = weak.latent.laplace.u[: -len(model.x)]
    summit = climb(likelihood.value_and_gradient, weak.parameters, weak.information)
    if np.abs(summit.parameters[len(model.x) :]).max() > LARGEST_SD:
        raise NotConverged
    return summit
