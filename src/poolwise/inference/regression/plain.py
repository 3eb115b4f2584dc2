"""Regression of the individual prevalence on covariates, by maximum likelihood, and prediction from the fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, listed
from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.profile import Profile
from poolwise.model.links import LINKS, Link
from poolwise.model.observation import Observations
from poolwise.numerics.arrays import Floats
from poolwise.numerics.ascent import Expansion, Objective, Summit, ascend, no_lower_than, scattered_starts
from poolwise.numerics.gaussian import trapezoid_rule

LARGEST_SD = 15.0
# Further starts, for a likelihood that may have several maxima. Rival maxima are a trouble of small tables, so
# the starts grow fewer as the rows grow many.
_MOST_STARTS, _STARTS_TIMES_ROWS = 48, 20_000
# Retests tell nearly who is infected, and the likelihood of knowing that has one maximum. With them, further starts
# are needed only where some row's predictor has a standard error above this.
_WELL_KNOWN = 0.7
# A covariate is redundant if the earlier ones leave less than the first share of it. Those that give more than the
# second are named.
_COLLINEAR, _INVOLVED = 1e-9, 1e-6
# The step in the predictor with which a prediction is averaged over clusters. It suits the sharpest link, cloglog.
_PREDICTOR_STEP = 0.25
_LARGEST_HAZARD = 600
_ESTIMATE_AND_LIMITS = np.array([[0], [-1], [1]])


class Separation(Exception):
    """The likelihood keeps rising as the coefficients move along `direction`."""

    def __init__(self, direction: Floats) -> None:
        self.direction = direction


@dataclass(frozen=True)
class RegressionFit:
    """The coefficients, and then a parameter for each entry of `is_correlation`: an SD, or else a correlation.

    `unclustered` is the log likelihood without a lone random intercept. A Bayesian fit has `samples`: for each
    parameter, values with their weights.
    """

    link: str
    parameters: Floats
    covariance: Floats
    loglik: float
    unclustered: float | None = None
    is_correlation: tuple[bool, ...] = ()
    samples: list[tuple[Floats, Floats]] | None = None
    profile: Profile | None = None
    """Where the likelihood may be far from a parabola, the coefficients' limits and tests come from this."""

    def predict(self, x: Floats, z: float) -> Floats:
        """Three rows: the prevalence for each row of x, and its Wald limits on the scale of the predictor."""
        if self.unclustered is not None:
            return self._averaged_over_clusters(x, z)
        eta = x @ self.parameters + _ESTIMATE_AND_LIMITS * z * self._standard_error(x)
        return -np.expm1(-LINKS[self.link](eta).value)

    def _standard_error(self, gradient: Floats) -> Floats:
        """By the delta method: sqrt(g' V g) for each row g."""
        return np.sqrt(((gradient @ self.covariance) * gradient).sum(axis=1))

    def _averaged_over_clusters(self, x: Floats, z: float) -> Floats:
        """P = E[p(eta + sd Z)], with limits on its logit."""
        from scipy.special import expit

        eta, sd = x @ self.parameters[:-1], self.parameters[-1]
        infected, clean, slope_in_eta, slope_in_sd = _averages(LINKS[self.link], eta, sd)
        gradient_of_logit = np.column_stack([x * slope_in_eta[:, None], slope_in_sd]) / (infected * clean)[:, None]
        return expit(np.log(infected / clean) + _ESTIMATE_AND_LIMITS * z * self._standard_error(gradient_of_logit))


def _averages(link: Link, eta: Floats, sd: Floats | float) -> Floats:
    """Four rows: E[p(eta + sd Z)], 1 less that, and its slopes in eta and sd. That of p = 1 - exp(-t) is exp(-t) t'."""
    found, widest = np.zeros((4, len(eta))), float(np.max(sd))
    rule = trapezoid_rule(_PREDICTOR_STEP / widest if widest else np.inf, shift=widest)
    for node, weight in zip(*rule, strict=True):
        hazard = link(eta + sd * node)
        clean = np.exp(-np.minimum(hazard.value, _LARGEST_HAZARD))
        found += weight * np.array([-np.expm1(-hazard.value), clean, clean * hazard.first, clean * hazard.first * node])
    return found


def averaged_logit(link: Link, eta: Floats, sd: Floats) -> Floats:
    infected, clean, _, _ = _averages(link, eta, sd)
    return np.log(infected / clean)


def fitted_values(observations: Observations, link: str, eta: Floats) -> Floats:
    """Three rows: the prevalence, the pool's chance pi to test positive, and (y - m pi) / sqrt(m pi (1 - pi))."""
    hazard, tests = LINKS[link](eta).value, observations.at_mean.tests
    response = observations.at_mean.response(hazard)
    excess = tests.positives * response.negative - (tests.pools - tests.positives) * response.positive
    by_pool = np.array([response.positive, excess / np.sqrt(tests.pools * response.positive * response.negative)])
    return np.vstack([-np.expm1(-hazard), by_pool if observations.pool is None else by_pool[:, observations.pool]])


@dataclass(frozen=True)
class Whitened:
    """A model with whitened covariates, whose coefficients `to_original` turns back."""

    model: LinearModel
    to_original: Floats

    @classmethod
    def of(cls, observations: Observations, x: Floats, names: list[str], link: str) -> "Whitened":
        """`x` has a column for each of the names."""
        to_original = whitening(x, names)
        return cls(LinearModel(observations, to_original.T @ x.T, LINKS[link]), to_original)

    def refuse_ridge(self, summit: Summit) -> None:
        if summit.ridge is not None:
            in_coefficients, in_spreads = np.split(summit.ridge, [len(self.to_original)])
            raise Separation(np.append(self.to_original @ in_coefficients, in_spreads))

    def fit_at(self, summit: Summit, link: str) -> RegressionFit:
        """The covariance is the inverse of the observed information."""
        self.refuse_ridge(summit)
        covariance = self.to_original @ np.linalg.inv(-summit.hessian) @ self.to_original.T
        return RegressionFit(link, self.to_original @ summit.parameters, covariance, summit.value)


def fit_regression(observations: Observations, x: Floats, names: list[str], link: str) -> RegressionFit:
    """Without random effects."""
    whitened = Whitened.of(observations, x, names, link)
    return whitened.fit_at(fixed_maximum(whitened.model), link)


def whitening(x: Floats, names: list[str]) -> Floats:
    """A matrix that makes the covariates orthonormal on average, so that their units do not matter.

    With x = QR it is sqrt(rows) / R. The diagonal of R is what each covariate adds to those before it.
    """
    triangle = np.asarray(np.linalg.qr(x, mode="r"))
    lengths, added = np.linalg.norm(triangle, axis=0), np.zeros(len(names))
    added[: len(triangle)] = np.abs(np.diag(triangle))
    if (is_redundant := added <= _COLLINEAR * lengths).any():
        term = int(np.argmax(is_redundant))
        shares = np.abs(np.linalg.solve(triangle[:term, :term], triangle[:term, term])) * lengths[:term]
        others = [name for name, share in zip(names, shares, strict=False) if share > _INVOLVED * lengths[term]]
        cause = f"is collinear with {listed(others)}" if others else "is 0 in every row"
        raise InputError(
            f"The term {names[term]!r} {cause}, so its effect cannot be estimated.",
            "formula",
            "Drop it from the formula.",
        )
    return np.linalg.inv(triangle) * np.sqrt(len(x))


def constant_prevalence(model: LinearModel) -> Floats:
    """Coefficients that give every row about the overall prevalence, for whitened covariates."""
    tests = model.observations.tests
    share = (tests.positives.sum() + 0.5) / (tests.pools.sum() + 1)
    hazard = -np.log1p(-share) / model.observations.mean_size
    eta = np.linspace(-30, 5, 141)
    return model.x.mean(axis=1) * np.interp(np.log(hazard), np.log(model.link(eta).value), eta)


def objective(expand: Callable[[Floats], Expansion], x: Floats, error: float = 0.0) -> Objective:
    """A step is as long as the most that it moves any row's predictor, or the SD, which follows the coefficients."""
    count = len(x)

    def length(step: Floats) -> float:
        return float(max(np.abs(step[:count] @ x).max(), np.abs(step[count:]).sum()))

    return Objective(expand, length, error, lambda parameters: bool(np.abs(parameters[count:]).sum() > LARGEST_SD))


def _is_well_known(summit: Summit, x: Floats) -> bool:
    if summit.ridge is not None:
        return False
    return bool((x * (np.linalg.inv(-summit.hessian) @ x)).sum(axis=0).max() < _WELL_KNOWN**2)


def fixed_maximum(model: LinearModel) -> Summit:
    centre, goal = constant_prevalence(model), objective(model.expand, model.x)
    first = ascend(goal, centre)
    if not model.observations.imperfect or (model.observations.has_retests and _is_well_known(first, model.x)):
        return first
    further = scattered_starts(centre, min(_MOST_STARTS, max(2, _STARTS_TIMES_ROWS // model.x.shape[1])))
    return no_lower_than(first, goal, further)
