"""A regression with random effects or a prior, fitted: its parameters as users read them, and its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.inference.latent.laplace import Laplace
from poolwise.inference.latent.rows import Effect, RowDesign
from poolwise.inference.regression import bayes
from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.mixed import MixedLikelihood, with_coefficients
from poolwise.inference.regression.plain import RegressionFit, averaged_logit
from poolwise.inference.regression.priors import SPREAD_SD
from poolwise.inference.regression.random_part import RandomPart
from poolwise.model.links import LINKS
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.normal import normal_quantile
from poolwise.numerics.roots import newton
from poolwise.progress import track

# The prior SD that stands for no prior, and the step of a derivative.
_FLAT_SD, _STEP = 100.0, 1e-6
# A quantile of a mixture lies within this many SDs of some component's mean.
_FAR = 9
_SHORTER, _MOST_SHORTENINGS = 0.85, 20
# A predictor whose SD is below this is near enough to normal.
_SKEWED_SD = 0.3


def _mixture_quantile(means: Floats, sds: Floats, weights: Floats, probability: float) -> Floats:
    """Of each row's mixture of normals, given as (components, rows)."""
    from scipy.special import ndtr

    sds = np.maximum(sds, _STEP)

    def excess(point: Floats, rows: Rows) -> tuple[Floats, Floats]:
        z = (point - means[:, rows]) / sds[:, rows]
        density = np.exp(-z * z / 2) / (np.sqrt(2 * np.pi) * sds[:, rows])
        return weights @ ndtr(z) - probability, weights @ density

    low, high = (means - _FAR * sds).min(axis=0), (means + _FAR * sds).max(axis=0)
    return newton(excess, low, high, weights @ (means + sds * normal_quantile(probability)))


class Moments(NamedTuple):
    """Of a combination of the coefficients and effects, for each row. All but `estimate` are by value of theta."""

    estimate: Floats
    modes: Floats
    means: Floats
    sds: Floats


@dataclass(frozen=True)
class MixedFit:
    """`model` has whitened covariates, which `to_original` turns back. `theta` is at its most likely value.

    A fit by maximum likelihood has `beta` and the `theta_covariance`, and a Bayesian one its `posterior`.
    """

    summary: RegressionFit
    model: LinearModel
    to_original: Floats
    random: RandomPart
    theta: Floats
    theta_covariance: Floats | None = None
    posterior: bayes.Mixture | None = None

    @cached_property
    def _mixture(self) -> bayes.Mixture:
        """For maximum likelihood, points that have the mean and covariance of theta."""
        if self.posterior:
            return self.posterior
        assert self.theta_covariance is not None
        flat = _FLAT_SD * np.eye(len(self.model.x))
        likelihood = with_coefficients(self.model, self.random.inside(self.random.effects), flat)
        variances, axes = np.linalg.eigh(self.theta_covariance)
        steps = (axes * np.sqrt(len(self.theta) * variances.clip(0, SPREAD_SD**2))).T
        # Beside a boundary the likelihood is flat at first and then steep, and a step must not go far down it.
        lowest = likelihood.mode(self.theta).log_likelihood - (1 + len(self.theta)) / 2

        def shortened(step: Floats) -> tuple[Floats, Floats]:
            for times in range(_MOST_SHORTENINGS):
                theta = self.theta + _SHORTER**times * step
                mode = likelihood.mode(theta)
                if mode.log_likelihood > lowest:
                    return theta, mode.u
            return self.theta, likelihood.mode(self.theta).u

        thetas, starts = map(np.array, zip(*map(shortened, [*steps, *-steps]), strict=True))
        return bayes.Mixture(likelihood, thetas, np.full(len(thetas), 1 / len(thetas)), self.theta, starts)

    @cached_property
    def _at_the_maximum(self) -> Laplace:
        likelihood = MixedLikelihood(self.model, self.random.inside(self.random.effects))
        beta = np.linalg.solve(self.to_original, self.summary.parameters[: len(self.to_original)])
        return likelihood.mode(np.append(beta, self.theta))

    def _rows(self, x: Floats, effects: Sequence[Effect]) -> list[Effect]:
        return [*self.random.inside(effects), Effect(np.zeros(len(x), dtype=np.intp), 1, (x @ self.to_original).T)]

    def moments(self, x: Floats, effects: Sequence[Effect]) -> Moments:
        """Of x . beta plus the effects. With maximum likelihood, the means are centred on its estimate."""
        rows, found = self._rows(x, effects), []
        for mode in self._mixture.modes():
            loadings = RowDesign(rows).loadings(mode.given.factors)
            sds = np.sqrt(loadings.variance(mode.covariance))
            found.append((loadings.predictor(mode.u), loadings.predictor(mode.shift.u), sds))
        modes, shifts, sds = np.array(found).transpose(1, 0, 2)
        # The shift is a first term only, and overshoots where the likelihood is flat on one side.
        means = modes + shifts.clip(-sds, sds)
        mean = self._mixture.weights @ means
        if self.posterior:
            return Moments(mean, modes, means, sds)
        estimate = self.estimate(x, effects)
        return Moments(estimate, modes, means + estimate - mean, sds)

    def estimate(self, x: Floats, effects: Sequence[Effect]) -> Floats:
        """The posterior mean, or else the value at the maximum with each effect at its mode."""
        if self.posterior:
            return self.moments(x, effects).estimate
        loadings = RowDesign(self.random.inside(effects)).loadings(self.random.spreads.factors(self.theta))
        return x @ self.summary.parameters[: x.shape[1]] + loadings.predictor(self._at_the_maximum.u)

    def with_errors(self, x: Floats, effects: Sequence[Effect]) -> tuple[Floats, Floats]:
        estimate, _, means, sds = self.moments(x, effects)
        return estimate, np.sqrt(self._mixture.weights @ (sds**2 + (means - estimate) ** 2))

    def _quantiles(self, rows: Sequence[Effect], moments: Moments, probabilities: Floats) -> Floats:
        """Of the predictor given theta, as (probabilities, thetas, rows). A wide posterior is given its skew."""
        found = moments.means + moments.sds * np.array(list(map(normal_quantile, probabilities)))[:, None, None]
        if not self.posterior:
            return found
        centre = self.posterior.likelihood.mode(self.theta)
        loadings = RowDesign(rows).loadings(centre.given.factors)
        wide = np.flatnonzero(self.posterior.weights @ moments.sds > _SKEWED_SD)
        alike = np.column_stack([moments.estimate[wide], moments.sds[0, wide]])
        _, firsts, same = np.unique(alike, axis=0, return_index=True, return_inverse=True)
        for number, row in enumerate(track(wide[firsts].tolist(), "Predicting")):
            combination = loadings.projected((np.arange(len(moments.estimate)) == row).astype(float))
            with_u = centre.inverse.times(combination)
            steps = bayes.quantiles(*bayes.shape(centre, with_u / np.sqrt(combination @ with_u)), probabilities)
            these = wide[same.ravel() == number]
            found[:, :, these] = moments.modes[:, these] + moments.sds[:, these] * steps[:, None, None]
        return found

    def _between(self, theta: Floats, effects: Sequence[Effect], rows: int) -> Floats:
        """The SD between clusters at each row's covariates."""
        variance = np.zeros(rows)
        for effect, factor in zip(effects, self.random.factors(theta), strict=True):
            if not effect.one_sd:
                variance += ((factor.T @ effect.z) ** 2).sum(axis=0)
        return np.sqrt(variance)

    def predict(self, x: Floats, effects: Sequence[Effect], whom: str, level: float) -> Floats:
        """Three rows: the prevalence and its limits, for `known` clusters, a `new` one, or the `population`.

        For each of the three, each theta gives a normal that agrees with its own posterior at that quantile.
        """
        from scipy.special import expit

        link, mixture, tail = LINKS[self.summary.link], self._mixture, (1 - level) / 2
        probabilities = np.array([0.5, tail, 1 - tail])
        own = [each if each.one_sd or whom == "known" else replace(each, z=np.zeros_like(each.z)) for each in effects]
        moments = self.moments(x, own)
        between = np.array([self._between(theta, effects, len(x)) for theta in mixture.thetas])

        def averaged(eta: Floats) -> Floats:
            return np.array([averaged_logit(link, *each) for each in zip(eta, between, strict=True)])

        found, given_theta = np.zeros((3, len(x))), self._quantiles(self._rows(x, own), moments, probabilities)
        for place, (probability, points) in enumerate(zip(probabilities, given_theta, strict=True)):
            sds = moments.sds
            if whom == "population":
                points, raised = averaged(points), averaged(points + _STEP)
                sds = sds * (raised - points) / _STEP
            means = points - sds * normal_quantile(probability)
            sds = np.hypot(sds, between) if whom == "new" else sds
            found[place] = _mixture_quantile(means, sds, mixture.weights, probability)
        if not self.posterior and whom == "population":
            found += averaged_logit(link, moments.estimate, self._between(self.theta, effects, len(x))) - found[0]
        elif not self.posterior:
            found += moments.estimate - found[0]
        return expit(found) if whom == "population" else -np.expm1(-link(found).value)
