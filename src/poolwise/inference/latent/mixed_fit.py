"""A regression with random effects or a prior, fitted: its parameters as users read them, and its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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

MOST_SHARED, _MOST_CROSSINGS = 2000, 2 * 10**7
# An SD below this is on its way to 0. The prior SD that stands for no prior, and the step of a derivative.
_LEAST_SD, _FLAT_SD, _STEP = 1e-3, 100.0, 1e-6
_BISECTIONS, _FAR = 40, 9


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


def _mixture_quantiles(means: Floats, sds: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """Of a mixture of normals, given as (components, rows), by bisection: (probabilities, rows)."""
    from scipy.special import ndtr

    found = []
    for probability in probabilities:
        low, high = (means - _FAR * sds).min(axis=0), (means + _FAR * sds).max(axis=0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_below = weights @ ndtr((middle - means) / sds) < probability
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        found.append(low)
    return np.array(found)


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
        thetas = self.theta + np.concatenate([steps, -steps])
        return bayes.Mixture(likelihood, thetas, np.full(len(thetas), 1 / len(thetas)), self.theta)

    @cached_property
    def _at_the_maximum(self) -> Mode:
        likelihood = MixedLikelihood(self.model, self.random.inside(self.random.effects))
        beta = np.linalg.solve(self.to_original, self.summary.parameters[: len(self.to_original)])
        return likelihood.mode(np.append(beta, self.theta))

    def moments(self, x: Floats, effects: Sequence[Effect]) -> tuple[Floats, Floats, Floats]:
        """Of x . beta plus the effects, for each row: its estimate, and its mean and SD for each value of theta."""
        rows = [*self.random.inside(effects), Effect(np.zeros(len(x), dtype=np.intp), 1, (x @ self.to_original).T)]
        means, sds = [], []
        for mode, factors in self._mixture.modes():
            loadings = Loadings.of(rows, factors)
            means.append(loadings.predictor(mode.u + mode.shift))
            sds.append(np.sqrt(loadings.variance(loadings.covariances(mode.inverse.on_arrowhead()))))
        mean = self._mixture.weights @ np.array(means)
        if self.posterior:
            return mean, np.array(means), np.array(sds)
        at_modes = Loadings.of(rows[:-1], self.random.spreads.factors(self.theta)).predictor(self._at_the_maximum.u)
        estimate = x @ self.summary.parameters[: x.shape[1]] + at_modes
        return estimate, np.array(means) + estimate - mean, np.array(sds)

    def with_errors(self, x: Floats, effects: Sequence[Effect]) -> tuple[Floats, Floats]:
        estimate, means, sds = self.moments(x, effects)
        return estimate, np.sqrt(self._mixture.weights @ (sds**2 + (means - estimate) ** 2))

    def _between(self, theta: Floats, effects: Sequence[Effect], rows: int) -> Floats:
        """The SD between clusters at each row's covariates."""
        pairs = zip(effects, self.random.factors(theta), strict=True)
        return np.sqrt(sum((((f.T @ e.z) ** 2).sum(axis=0) for e, f in pairs if not e.one_sd), np.zeros(rows)))

    def predict(self, x: Floats, effects: Sequence[Effect], whom: str, level: float) -> Floats:
        """Three rows: the prevalence and its limits, for `known` clusters, a `new` one, or the `population`."""
        from scipy.special import expit

        link, mixture, tail = LINKS[self.summary.link], self._mixture, (1 - level) / 2
        probabilities = np.array([0.5, tail, 1 - tail])
        own = [each if each.one_sd or whom == "known" else replace(each, z=0 * each.z) for each in effects]
        estimate, means, sds = self.moments(x, own)
        between = np.array([self._between(theta, effects, len(x)) for theta in mixture.thetas])
        if whom == "population":
            centres = np.array([averaged_logit(link, *each) for each in zip(means, between, strict=True)])
            raised = np.array([averaged_logit(link, *each) for each in zip(means + _STEP, between, strict=True)])
            found = _mixture_quantiles(centres, sds * (raised - centres) / _STEP, mixture.weights, probabilities)
            if not self.posterior:
                found[0] = averaged_logit(link, estimate, self._between(self.theta, effects, len(x)))
            return expit(found)
        found = _mixture_quantiles(
            means, np.hypot(sds, between) if whom == "new" else sds, mixture.weights, probabilities
        )
        if not self.posterior:
            found[0] = estimate
        return -np.expm1(-link(found).value)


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
