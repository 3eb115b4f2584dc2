"""A regression with random effects or a prior. The latent engine fits it, and one of three steps refines that.

The likelihood is taken to its maximum, by quadrature for a lone random intercept and otherwise by Laplace's
approximation. Or the posterior is averaged over the spreads.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.inference.regression import bayes
from poolwise.inference.regression.mixed import WeakFit, maximum_likelihood
from poolwise.inference.regression.mixed_fit import MixedFit
from poolwise.inference.regression.plain import RegressionFit, Whitened, constant_prevalence, fixed_maximum
from poolwise.inference.regression.priors import weak_factor
from poolwise.inference.regression.random_intercept import exact_maximum
from poolwise.inference.regression.random_part import RandomPart
from poolwise.model.observation import Observations
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.ascent import Summit

# An SD below this is on its way to 0.
_LEAST_SD = 1e-3
# Of the delta method's derivatives.
_STEP = 1e-6


@dataclass(frozen=True)
class MixedModel:
    """`x` has a column for each of the names."""

    observations: Observations
    x: Floats
    names: list[str]
    link: str
    random: RandomPart

    @cached_property
    def _whitened(self) -> Whitened:
        return Whitened.of(self.observations, self.x, self.names, self.link)

    def _weak_fit(self, beta: Floats) -> WeakFit:
        factor = np.linalg.solve(self._whitened.to_original, weak_factor(self.x.T))
        return WeakFit.of(self._whitened.model, self.random.inside(self.random.effects), factor, beta)

    def by_laplace(self) -> MixedFit:
        model = self._whitened.model
        plain = fixed_maximum(model)
        self._whitened.refuse_ridge(plain)
        weak = self._weak_fit(plain.parameters)
        return self._at(maximum_likelihood(model, self.random.inside(self.random.effects), weak))

    def by_quadrature(self, cluster: Ints) -> MixedFit:
        """For a lone random intercept, whose clusters are in order."""
        model = self._whitened.model
        plain = fixed_maximum(model)
        # With a perfect test, separation without clusters is separation with them too.
        if not self.observations.imperfect:
            self._whitened.refuse_ridge(plain)
        weak = self._weak_fit(plain.parameters if plain.ridge is None else constant_prevalence(model))
        summit = exact_maximum(model, self.link, cluster, weak.parameters, plain)
        self._whitened.refuse_ridge(summit)
        return self._at(summit, unclustered=plain.value)

    def _at(self, summit: Summit, unclustered: float | None = None) -> MixedFit:
        """The covariance of the SDs and correlations is by the delta method."""
        random, to_original, count = self.random, self._whitened.to_original, len(self.names)
        beta, theta = np.split(summit.parameters, [count])
        covariance = np.linalg.inv(-summit.hessian)
        slopes = np.pad(to_original, (0, len(theta)))
        for place, step in enumerate(np.diag(np.copysign(_STEP, theta)), count):
            slopes[count:, place] = (random.reported(theta + step) - random.reported(theta)) / step.sum()
        theta = np.where(np.abs(theta) < _LEAST_SD, 0, theta)
        parameters, reported = np.append(to_original @ beta, random.reported(theta)), slopes @ covariance @ slopes.T
        summary = RegressionFit(self.link, parameters, reported, summit.value, unclustered, random.is_correlation)
        return MixedFit(summary, self._whitened.model, to_original, random, theta, covariance[count:, count:])

    def bayesian(self) -> MixedFit:
        """The parameters are posterior medians, and `samples` give their limits."""
        model, random = self._whitened.model, self.random
        mixture, coefficients = bayes.posterior(self._weak_fit(constant_prevalence(model)), weak_factor(self.x.T))
        spreads = np.array([random.reported(theta) for theta in mixture.thetas])
        samples = [*coefficients.samples, *((values, mixture.weights) for values in spreads.T)]
        means = np.column_stack([coefficients.means, spreads])
        deviations = means - mixture.weights @ means
        covariance = (deviations.T * mixture.weights) @ deviations + np.pad(coefficients.within, (0, spreads.shape[1]))
        medians = np.array([bayes.quantiles(*sample, np.array(0.5)) for sample in samples])
        summary = RegressionFit(self.link, medians, covariance, np.nan, None, random.is_correlation, samples)
        return MixedFit(summary, model, self._whitened.to_original, random, mixture.centre, posterior=mixture)
