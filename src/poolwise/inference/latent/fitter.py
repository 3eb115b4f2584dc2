"""The fit of a latent Gaussian model: the most likely spreads, and the normal approximation there.

Each round takes one Newton step in the predictor, and one in the spreads with their average information. That is
as near as smoothing needs. A regression reports its spreads, so it goes on from there with `exact_mode`.
"""

from typing import NamedTuple

import numpy as np

from poolwise.inference.latent.laplace import Laplace
from poolwise.inference.latent.model import Given, LatentModel
from poolwise.inference.latent.spreads import SpreadPrior
from poolwise.numerics.arrays import Floats

_MOST_ROUNDS, _ROUNDS_AT_A_PACE = 120, 15
# The spreads wait until a step moves no row's predictor by more than this.
_NEAR_MODE = 1.0
# It has settled once no predictor moves further, and the spreads' step promises no more log posterior, than these.
_PREDICTOR_TOLERANCE, _GAIN_TOLERANCE = 0.05, 0.05
_LONGEST_STEP, _LONGEST_SPREAD_STEP = 3.0, 0.7
_EXACT_STEP, _ROUNDING = 1e-6, 1e-12


class NotConverged(Exception):
    """The rounds ran out."""


class LatentFit(NamedTuple):
    theta: Floats
    laplace: Laplace
    has_settled: bool


def _spread_step(here: Laplace, prior: SpreadPrior, theta: Floats) -> tuple[Floats, float]:
    """Newton's step in the prior's point, and the gain in the log posterior that it promises."""
    gradient = prior.posterior_gradient(theta, here.spread_gradient())
    step = np.linalg.solve(prior.posterior_information(theta, here.spread_information()), gradient)
    return step.clip(-_LONGEST_SPREAD_STEP, _LONGEST_SPREAD_STEP), float(gradient @ step / 2)


def fit_latent(model: LatentModel, prior: SpreadPrior, eta: Floats, theta: Floats) -> LatentFit:
    """From a start for each row's predictor, and for the spreads."""
    variance, given = np.zeros(len(eta)), model.given(theta)
    for round_number in range(_MOST_ROUNDS):
        found = model.averaged(eta, variance) if model.averaged else model.likelihood(eta)
        fit = LatentFit(theta, Laplace(model, given, eta, found), has_settled=False)
        move = fit.laplace.mode - eta
        # A row of which the likelihood says nothing only follows the others.
        moved = np.abs(move).max(where=(found.score != 0) | (found.curvature != 0), initial=0)
        # Late steps are shortened, which settles a fit that swings from side to side.
        share = 1 / (1 + round_number // _ROUNDS_AT_A_PACE)
        eta = eta + share * move.clip(-_LONGEST_STEP, _LONGEST_STEP)
        if moved > _NEAR_MODE:
            continue
        step, gain = _spread_step(fit.laplace, prior, theta)
        variance += (fit.laplace.variance - variance) / 2
        if moved < _PREDICTOR_TOLERANCE and gain < _GAIN_TOLERANCE:
            return fit._replace(has_settled=True)
        if gain >= _GAIN_TOLERANCE:
            theta = prior.theta(prior.point(theta) + share * step)
            given = model.given(theta)
    return fit


def exact_mode(model: LatentModel, given: Given, u: Floats) -> Laplace:
    """For a model without noise: the predictor's steps alone, from `u` to the very mode. One that loses is halved."""
    best = -np.inf
    step: Floats = np.zeros(len(u))
    for _ in range(_MOST_ROUNDS):
        trial = u + step
        eta = given.offset + given.loadings.predictor(trial)
        found = model.likelihood(eta)
        value = found.value.sum() - trial @ trial / 2
        if not value >= best - _ROUNDING * abs(best):
            step = step / 2
            continue
        u, best, here = trial, value, Laplace(model, given, eta, found, trial)
        moved = np.abs(here.step.terms).max()
        if max(moved, np.abs(here.step.u).max()) < _EXACT_STEP and here.is_concave:
            return here
        step = here.step.u * _LONGEST_STEP / max(moved, _LONGEST_STEP)
    raise NotConverged
