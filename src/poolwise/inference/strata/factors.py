"""The densities of priors that are sums, as factors of a kernel: Jeffreys's prior, and a mixture of Betas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.model.assay import Assay, Response
from poolwise.model.counts import Counts
from poolwise.model.information import SATURATED, pool_response
from poolwise.model.shared_points import Kinds, SharedPoints, SumOverCells
from poolwise.model.terms import Terms, aligned
from poolwise.numerics.arrays import TINY, Floats, Rows, columns_of, relative_exp, weighted_sum
from poolwise.numerics.derivatives import Derivatives, log_of_sum


@dataclass(frozen=True)
class RootInformation(SumOverCells):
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
        size, weight = columns_of(self.size, rows), columns_of(self.weight, rows)
        return RootInformation(size, weight, assay, self.saturation[rows], self.decay[rows])

    def value(self, t: Floats) -> Floats:
        within = np.minimum(t, self.saturation)
        information = weighted_sum(self.weight, _response(self.assay, self.size, within).information)
        return (np.log(information) - self.decay * (t - within)) / 2

    def derivatives(self, t: Floats) -> Derivatives:
        within = np.minimum(t, self.saturation)
        information, first, second = _information_by_cell(self.assay, self.size, within)
        found = log_of_sum(aligned(self.weight, t) * information, first, second)
        is_beyond, fall = t > within, -self.decay * t
        first, second = np.where(is_beyond, fall, found.first), np.where(is_beyond, fall, found.second)
        return Derivatives(found.value - self.decay * (t - within), first, second).times(0.5)

    @cached_property
    def kinds(self) -> Kinds | None:
        if self.assay.perfect:
            return Kinds.of(self.weight, self.size)
        return Kinds.of(self.weight, self.size, self.assay.sensitivity, self.assay.specificity)

    def _of_kinds(self, kinds: Kinds) -> tuple[Assay, Floats]:
        size, *accuracy = kinds.fields
        return self.assay.at(*accuracy or (1.0, 1.0)), size

    def _shared_information(self, kinds: Kinds, points: SharedPoints) -> Floats:
        """It holds only up to each stratum's saturation, and is kept above 0 beyond."""
        assay, size = self._of_kinds(kinds)
        return np.maximum(kinds.total(lambda t: _response(assay, size, t).information[0], points), TINY)

    @cached_property
    def _at_saturation(self) -> Floats:
        return self.value(self.saturation)

    def shared_value(self, kinds: Kinds, points: SharedPoints) -> Floats:
        value, strata = np.log(self._shared_information(kinds, points)) / 2, points.strata
        beyond = points.each_t - self.saturation[strata]
        return np.where(beyond > 0, self._at_saturation[strata] - self.decay[strata] / 2 * beyond, value)

    def shared_slope(self, kinds: Kinds, points: SharedPoints) -> Floats:
        def slope_of_information(t: Floats) -> Floats:
            information, first, _ = _information_by_cell(*self._of_kinds(kinds), t)
            return information[0] * first[0]

        t, strata = points.each_t, points.strata
        slope = kinds.total(slope_of_information, points) / self._shared_information(kinds, points)
        return np.where(t > self.saturation[strata], -self.decay[strata] * t, slope) / 2


def _response(assay: Assay, size: Floats, t: Floats) -> Response:
    """Of each cell, down a new first axis."""
    return pool_response(assay if t.ndim == 1 else assay.indexed((slice(None), None)), aligned(size, t), t)


def _information_by_cell(assay: Assay, size: Floats, t: Floats) -> tuple[Floats, Floats, Floats]:
    """With the derivatives of its log in u, where dx/du = x."""
    response, x = _response(assay, size, t), aligned(size, t) * t
    xa, b, d = x * response.slope / response.positive, response.slope / response.negative, response.decay
    first = x * (b - 2 * d) - xa
    second = first + xa * (x * d + xa) - x * x * (b * (d - b) + 2 * response.decay_slope)
    return response.information, first, second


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
