"""A regression with random effects or a prior, fitted: its parameters as users read them, and its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.latent import bayes
from poolwise.inference.latent.effects import Effect, Loadings, Mode
from poolwise.inference.latent.linear_model import LinearModel
from poolwise.inference.latent.mixed import MixedLikelihood, Spreads, maximum_likelihood, with_coefficients
from poolwise.inference.latent.regression import RegressionFit, averaged_logit, fit_regression, whitening
from poolwise.model.links import LINKS
from poolwise.model.observation import Observations
from poolwise.numerics.arrays import Floats
from poolwise.numerics.normal import normal_quantile
from poolwise.progress import track

MOST_SHARED, _MOST_CROSSINGS = 2000, 2 * 10**7
# An SD below this is on its way to 0. The prior SD that stands for no prior, and the step of a derivative.
_LEAST_SD, _FLAT_SD, _STEP = 1e-3, 100.0, 1e-6
_BISECTIONS, _FAR = 40, 9
_SHORTER, _MOST_SHORTENINGS = 0.85, 20
# A predictor whose SD is below this is near enough to normal.
_SKEWED_SD = 0.3


@dataclass(frozen=True)
class RandomPart:
    """The effects in the formula's order. Inside, each has whitened covariates, and that with most levels is first."""

    effects: Sequence[Effect]
    to_original: list[Floats]
    order: list[int]

    @classmethod
    def of(cls, effects: Sequence[Effect], names: Sequence[list[str]]) -> "RandomPart":
        order = sorted(range(len(effects)), key=lambda place: (effects[place].levels == 1, -effects[place].size))
        shared = sum(effects[place].size for place in order[1:])
        if shared > MOST_SHARED or (order and shared * effects[order[0]].size > _MOST_CROSSINGS):
            raise InputError(
                f"Beside its largest random term, a formula may have {MOST_SHARED:,} effects, and their number times "
                f"that term's may be {_MOST_CROSSINGS:,}. Here are {shared:,} beside {effects[order[0]].size:,}.",
                "formula",
                "Leave a random term out.",
            )
        pairs = zip(effects, names, strict=True)
        return cls(effects, [np.eye(len(e.z)) if e.one_sd else whitening(e.z.T, each) for e, each in pairs], order)

    def inside(self, effects: Sequence[Effect]) -> list[Effect]:
        return [replace(effects[place], z=self.to_original[place].T @ effects[place].z) for place in self.order]

    @cached_property
    def spreads(self) -> Spreads:
        return Spreads.of([self.effects[place] for place in self.order])

    def factors(self, theta: Floats) -> list[Floats]:
        """In the formula's order and units."""
        inside = dict(zip(self.order, self.spreads.factors(theta), strict=True))
        return [each @ inside[place] for place, each in enumerate(self.to_original)]

    def reported(self, theta: Floats) -> Floats:
        """For each effect its SDs, and then their correlations, which are NaN beside an SD of 0."""
        values = [np.zeros(0)]
        for effect, factor in zip(self.effects, self.factors(theta), strict=True):
            sds = np.linalg.norm(factor, axis=1)
            i, j = np.triu_indices(len(sds), 1)
            with np.errstate(invalid="ignore"):
                values += [sds[:1]] if effect.one_sd else [sds, (factor @ factor.T)[i, j] / (sds[i] * sds[j])]
        return np.concatenate(values)

    @property
    def is_correlation(self) -> tuple[bool, ...]:
        sizes = [1 if effect.one_sd else len(effect.z) for effect in self.effects]
        return tuple(place >= d for d in sizes for place in range(d * (d + 1) // 2))


def _mixture_quantile(means: Floats, sds: Floats, weights: Floats, probability: float) -> Floats:
    """Of each row's mixture of normals, given as (components, rows), by bisection."""
    from scipy.special import ndtr

    sds = np.maximum(sds, _STEP)
    low, high = (means - _FAR * sds).min(axis=0), (means + _FAR * sds).max(axis=0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_below = weights @ ndtr((middle - means) / sds) < probability
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return low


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
        steps = (axes * np.sqrt(len(self.theta) * variances.clip(0, bayes.SPREAD_SD**2))).T
        # Beside a boundary the likelihood is flat at first and then steep, and a step must not go far down it.
        lowest, thetas = likelihood.mode(self.theta).laplace - (1 + len(self.theta)) / 2, []
        for step in (*steps, *-steps):
            points = (self.theta + _SHORTER**times * step for times in range(_MOST_SHORTENINGS))
            thetas.append(next((each for each in points if likelihood.mode(each).laplace > lowest), self.theta))
        return bayes.Mixture(likelihood, np.array(thetas), np.full(len(thetas), 1 / len(thetas)), self.theta)

    @cached_property
    def _at_the_maximum(self) -> Mode:
        likelihood = MixedLikelihood(self.model, self.random.inside(self.random.effects))
        beta = np.linalg.solve(self.to_original, self.summary.parameters[: len(self.to_original)])
        return likelihood.mode(np.append(beta, self.theta))

    def _rows(self, x: Floats, effects: Sequence[Effect]) -> list[Effect]:
        return [*self.random.inside(effects), Effect(np.zeros(len(x), dtype=np.intp), 1, (x @ self.to_original).T)]

    def moments(self, x: Floats, effects: Sequence[Effect]) -> Moments:
        """Of x . beta plus the effects. With maximum likelihood, the means are centred on its estimate."""
        rows, found = self._rows(x, effects), []
        for mode, factors in self._mixture.modes():
            loadings = Loadings.of(rows, factors)
            variance = loadings.variance(loadings.covariances(mode.inverse.on_arrowhead()))
            found.append((loadings.predictor(mode.u), loadings.predictor(mode.shift), np.sqrt(variance)))
        modes, shifts, sds = np.array(found).transpose(1, 0, 2)
        # The shift is a first term only, and overshoots where the likelihood is flat on one side.
        means = modes + shifts.clip(-sds, sds)
        mean = self._mixture.weights @ means
        if self.posterior:
            return Moments(mean, modes, means, sds)
        at_modes = Loadings.of(rows[:-1], self.random.spreads.factors(self.theta)).predictor(self._at_the_maximum.u)
        estimate = x @ self.summary.parameters[: x.shape[1]] + at_modes
        return Moments(estimate, modes, means + estimate - mean, sds)

    def with_errors(self, x: Floats, effects: Sequence[Effect]) -> tuple[Floats, Floats]:
        estimate, _, means, sds = self.moments(x, effects)
        return estimate, np.sqrt(self._mixture.weights @ (sds**2 + (means - estimate) ** 2))

    def _quantiles(self, rows: Sequence[Effect], moments: Moments, probabilities: Floats) -> Floats:
        """Of the predictor given theta, as (probabilities, thetas, rows). A wide posterior is given its skew."""
        found = moments.means + moments.sds * np.array(list(map(normal_quantile, probabilities)))[:, None, None]
        if not self.posterior:
            return found
        centre = self.posterior.likelihood.mode(self.theta)
        loadings = Loadings.of(rows, self.posterior.likelihood.factors(self.theta))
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
        pairs = zip(effects, self.random.factors(theta), strict=True)
        return np.sqrt(sum((((f.T @ e.z) ** 2).sum(axis=0) for e, f in pairs if not e.one_sd), np.zeros(rows)))

    def predict(self, x: Floats, effects: Sequence[Effect], whom: str, level: float) -> Floats:
        """Three rows: the prevalence and its limits, for `known` clusters, a `new` one, or the `population`.

        For each of the three, each theta gives a normal that agrees with its own posterior at that quantile.
        """
        from scipy.special import expit

        link, mixture, tail = LINKS[self.summary.link], self._mixture, (1 - level) / 2
        probabilities = np.array([0.5, tail, 1 - tail])
        own = [each if each.one_sd or whom == "known" else replace(each, z=0 * each.z) for each in effects]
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


def _whitened(observations: Observations, x: Floats, names: list[str], link: str) -> tuple[LinearModel, Floats]:
    to_original = whitening(x, names)
    return LinearModel(observations, to_original.T @ x.T, LINKS[link]), to_original


def fit_mixed(observations: Observations, x: Floats, names: list[str], link: str, random: RandomPart) -> MixedFit:
    """By maximum likelihood. The covariance of the SDs and correlations is by the delta method."""
    plain, (model, to_original) = fit_regression(observations, x, names, link), _whitened(observations, x, names, link)
    likelihood = MixedLikelihood(model, random.inside(random.effects))
    summit = maximum_likelihood(likelihood, np.linalg.solve(to_original, plain.parameters))
    (beta, theta), count = np.split(summit.parameters, [len(names)]), len(names)
    covariance = np.linalg.inv(-summit.hessian)
    slopes = np.zeros(covariance.shape)
    slopes[:count, :count] = to_original
    for place, step in enumerate(np.diag(np.copysign(_STEP, theta)), count):
        slopes[count:, place] = (random.reported(theta + step) - random.reported(theta)) / step.sum()
    theta = np.where(np.abs(theta) < _LEAST_SD, 0, theta)
    parameters = np.append(to_original @ beta, random.reported(theta))
    summary = RegressionFit(link, parameters, slopes @ covariance @ slopes.T, summit.value, None, random.is_correlation)
    return MixedFit(summary, model, to_original, random, theta, covariance[count:, count:])


def around(fit: RegressionFit, observations: Observations, x: Floats, names: list[str], random: RandomPart) -> MixedFit:
    """The clusters' effects at the parameters of a random intercept that was fitted by quadrature."""
    return MixedFit(
        fit, *_whitened(observations, x, names, fit.link), random, fit.parameters[-1:], fit.covariance[-1:, -1:]
    )


def fit_bayesian(observations: Observations, x: Floats, names: list[str], link: str, random: RandomPart) -> MixedFit:
    """The parameters are posterior medians, and `samples` give their limits."""
    model, to_original = _whitened(observations, x, names, link)
    factor = bayes.weak_factor(x.T)
    effects = random.inside(random.effects)
    mixture = bayes.posterior(with_coefficients(model, effects, np.linalg.solve(to_original, factor)))
    coefficients = bayes.Coefficients.of(mixture, factor)
    spreads = np.array([random.reported(theta) for theta in mixture.thetas])
    samples = [*coefficients.samples, *((values, mixture.weights) for values in spreads.T)]
    means = np.column_stack([coefficients.means, spreads])
    deviations = means - mixture.weights @ means
    covariance = (deviations.T * mixture.weights) @ deviations + np.pad(coefficients.within, (0, spreads.shape[1]))
    medians = np.array([bayes.quantiles(*sample, np.array(0.5)) for sample in samples])
    summary = RegressionFit(link, medians, covariance, np.nan, None, random.is_correlation, samples)
    return MixedFit(summary, model, to_original, random, mixture.centre, posterior=mixture)
