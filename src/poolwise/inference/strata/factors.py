"""The densities of priors that are sums, as factors of a kernel: Jeffreys's prior, and a mixture of Betas."""

from dataclasses import dataclass

import numpy as np

from poolwise.model.assay import Assay, Response
from poolwise.model.counts import Counts
from poolwise.model.information import SATURATED, pool_response
from poolwise.model.terms import Terms, aligned
from poolwise.numerics.arrays import Floats, Rows, relative_exp, weighted_sum
from poolwise.numerics.derivatives import Derivatives, log_of_sum


@dataclass(frozen=True, slots=True)
class RootInformation:
    """Jeffreys's prior on t: log sqrt(I), where I is the sum of `weight` times each cell's information about x.

    With a = pi' / pi and b = pi' / (1 - pi), the log of a cell's information has these derivatives in its exposure x:

        g = b - a - 2 d        g' = a (d + a) - b (d - b) - 2 d'

    where d is the response's decay. An uncertain accuracy is taken at its mean.

    Past `saturation`, I would underflow. It then falls like exp(-decay * t), and is continued so.
    """

    size: Floats
    weight: Floats
    assay: Assay
    saturation: Floats
    decay: Floats

    @classmethod
    def of(cls, counts: Counts) -> "RootInformation":
        # A negative result that is never wrong has a chance that falls as fast as the slope, and so halves the decay.
        decay = counts.assay.saturating_size(counts.size) * np.where(counts.sensitivity == 1, 1, 2)
        fields = [(counts.size, 1.0), (counts.pools * counts.size**2, 0.0), (decay, np.inf)]
        if counts.imperfect.any():
            fields += [(counts.sensitivity, 1.0), (counts.specificity, 1.0)]
        size, weight, decay, *accuracy = counts.padded(counts.pools > 0, *fields)
        slowest = decay.min(axis=0)
        return cls(size, weight, counts.assay.at(*accuracy or (1.0, 1.0)), SATURATED / slowest, slowest)

    @property
    def cost(self) -> int:
        return len(self.size)

    def take(self, rows: Rows) -> "RootInformation":
        assay = self.assay.indexed((slice(None), rows))
        return RootInformation(self.size[:, rows], self.weight[:, rows], assay, self.saturation[rows], self.decay[rows])

    def _response(self, t: Floats) -> Response:
        assay = self.assay if t.ndim == 1 else self.assay.indexed((slice(None), None))
        return pool_response(assay, aligned(self.size, t), t)

    def value(self, t: Floats) -> Floats:
        within = np.minimum(t, self.saturation)
        information = weighted_sum(self.weight, self._response(within).information)
        return (np.log(information) - self.decay * (t - within)) / 2

    def derivatives(self, t: Floats) -> Derivatives:
        within = np.minimum(t, self.saturation)
        response, x = self._response(within), aligned(self.size, t) * within
        xa, b = x * response.slope / response.positive, response.slope / response.negative
        # In u, where dx/du = x.
        d = response.decay
        first = x * (b - 2 * d) - xa
        second = first + xa * (x * d + xa) - x * x * (b * (d - b) + 2 * response.decay_slope)
        found = log_of_sum(aligned(self.weight, t) * response.information, first, second)
        is_beyond, fall = t > within, -self.decay * t
        first, second = np.where(is_beyond, fall, found.first), np.where(is_beyond, fall, found.second)
        return Derivatives(found.value - self.decay * (t - within), first, second).times(0.5)


@dataclass(frozen=True, slots=True)
class BetaMixture:
    """The log density in t of a mixture of Betas on p, where each stratum has its own weights:

    log of the sum of exp(log_weight + (alpha - 1) log p - beta t)
    """

    alpha: Floats
    beta: Floats
    log_weight: Floats

    @property
    def cost(self) -> int:
        return len(self.log_weight)

    def take(self, rows: Rows) -> "BetaMixture":
        return BetaMixture(self.alpha, self.beta, self.log_weight[:, rows])

    def _exponents(self, log_p: Floats, t: Floats) -> Floats:
        """(alpha - 1) log p - beta t for each component. It is linear, so it serves for derivatives too."""
        coefficients = np.column_stack([self.alpha - 1, -self.beta])
        return (coefficients @ np.stack([log_p.ravel(), t.ravel()])).reshape(-1, *t.shape)

    def _components(self, log_p: Floats, t: Floats) -> tuple[Floats, Floats]:
        logs = self._exponents(log_p, t)
        logs += aligned(self.log_weight, t)
        return relative_exp(logs, axis=0)

    def value(self, t: Floats) -> Floats:
        components, log_scale = self._components(np.log(-np.expm1(-t)), t)
        return np.log(components.sum(axis=0)) + log_scale

    def derivatives(self, t: Floats) -> Derivatives:
        one = np.ones((1, t.shape[-1]))
        log_p = Terms(positive=True, size=one, weight=one).derivatives(t)
        components, log_scale = self._components(log_p.value, t)
        found = log_of_sum(components, self._exponents(log_p.first, t), self._exponents(log_p.second, t))
        return found._replace(value=found.value + log_scale)
