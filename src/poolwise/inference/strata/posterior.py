"""The posterior of the prevalence, for a block of strata.

A prior gives its density in the hazard t. That of u = log t is t times it, and that of p is exp(t) times it.
With prior mass A at p = 0, the posterior there is A L(0) / (A L(0) + (1 - A) * the integral of L times the prior).
"""

from functools import cached_property

import numpy as np

from poolwise.inference.strata.hpd import shortest_interval
from poolwise.inference.strata.priors import Prior
from poolwise.model.counts import Counts
from poolwise.model.density import FULL, ROUGH, Density
from poolwise.model.kernel import Kernel, log_orderings
from poolwise.model.peaks import Peaks, find_peaks
from poolwise.model.scale import U_ZERO, log_hazard, prevalence
from poolwise.numerics.arrays import TINY, Floats, Ints

_USUAL_TAIL = 0.02
# Near 0 a density in u is exp(order * u), and E[1/p] is finite if that order exceeds 1 by more than rounding.
_LEAST_ORDER = 1 + 1e-12


def mean_prevalence(density: Density) -> Floats:
    return density.expectation(lambda u, _: prevalence(u)).clip(0, 1)


def harmonic_mean(in_u: Kernel) -> Floats:
    """1 / E[1/p], which is the mean once the density is divided by p; 0 where E[1/p] is infinite."""
    result = np.zeros(in_u.strata)
    finite = (in_u.derivatives(np.full(in_u.strata, U_ZERO)).first > _LEAST_ORDER).nonzero()[0]
    if len(finite):
        result[finite] = mean_prevalence(Density(in_u.take(finite).with_positives(-1, 1)))
    return result


class Posteriors:
    """Likelihood times prior. `absent` is prior mass at p = 0; `tail` the least probability of interest."""

    def __init__(
        self, counts: Counts, likelihood: Kernel, prior: Prior, absent: float = 0.0, tail: float = _USUAL_TAIL
    ) -> None:
        self.counts, self.likelihood, self.prior = counts, likelihood, prior
        self._absent, self._tail = absent, min(tail, _USUAL_TAIL)
        self._in_t = prior.times(likelihood, counts)

    @cached_property
    def density(self) -> Density:
        """Of u, given that p is not 0."""
        return Density(self._in_t.tilted(power=1), self._tail, ROUGH if self.prior.per_stratum else FULL)

    @cached_property
    def in_p(self) -> Kernel:
        """The log density of p, up to the same constant."""
        return self._in_t.tilted(rate=-1)

    @cached_property
    def peaks(self) -> Peaks:
        return find_peaks(self.in_p)

    @cached_property
    def _log_masses(self) -> tuple[Floats, Floats]:
        """Prior times likelihood, at p = 0 and summed over p > 0."""
        counts = self.counts
        impossible = counts.total((counts.positives > 0) & (counts.specificity == 1)) > 0
        at_zero = np.where(impossible, -np.inf, self.likelihood.value(np.full(counts.strata, U_ZERO)))
        elsewhere = self.density.log_integral - self.prior.log_integral(counts)
        with np.errstate(divide="ignore"):
            return at_zero + np.log(self._absent), elsewhere + np.log1p(-self._absent)

    @cached_property
    def prob_absent(self) -> Floats:
        if not self._absent:
            return np.zeros(self.counts.strata)
        return np.exp(self._log_masses[0] - np.logaddexp(*self._log_masses))

    @cached_property
    def prob_present(self) -> Floats:
        if not self._absent:
            return np.ones(self.counts.strata)
        return np.maximum(np.exp(self._log_masses[1] - np.logaddexp(*self._log_masses)), TINY)

    def log_evidence(self) -> Floats:
        """The log of the marginal probability of the counts: Luo's equation 2.2."""
        return np.logaddexp(*self._log_masses) + log_orderings(self.counts)

    def mode(self) -> Floats:
        mode = prevalence(self.peaks.highest().location)
        return np.where(self.prob_absent < 0.5, mode, 0.0) if self._absent else mode

    def mean(self) -> Floats:
        return self.prob_present * mean_prevalence(self.density)

    def std(self) -> Floats:
        mean = self.mean()

        def squared_error(u: Floats, stratum: Ints) -> Floats:
            return (prevalence(u) - mean[stratum]) ** 2

        return np.sqrt(self.prob_present * self.density.expectation(squared_error) + self.prob_absent * mean**2)

    def log_hazard_moments(self) -> tuple[Floats, Floats]:
        """The mean and variance of u, given that p is not 0."""
        mean = self.density.expectation(lambda u, _: u)
        return mean, self.density.expectation(lambda u, stratum: (u - mean[stratum]) ** 2)

    def relative(self) -> Floats:
        """The best estimate under the loss (p - a) ** 2 / p: Luo's Theorem 2.1."""
        return np.where(self.prob_absent == 0, harmonic_mean(self._in_t.tilted(power=1)), 0.0)

    def cdf(self, p: Floats) -> Floats:
        return np.minimum(self.prob_absent + self.prob_present * self.density.cdf(log_hazard(p)), 1)

    def quantile(self, probability: Floats | float) -> Floats:
        return prevalence(self.density.quantile((probability - self.prob_absent) / self.prob_present))

    def hpd(self, level: float) -> Floats:
        """The shortest interval of that mass, as a (2, strata) table."""
        if not self._absent:
            return prevalence(
                shortest_interval(self.density, self.in_p, self.peaks, np.full(self.counts.strata, level))
            )
        # It either leaves out the mass at 0, if the rest is enough, or starts there.
        reachable = level < self.prob_present
        mass = np.where(reachable, level / self.prob_present, level)
        apart = prevalence(shortest_interval(self.density, self.in_p, self.peaks, mass))
        from_zero = self.quantile(level)
        shorter = reachable & (apart[1] - apart[0] < from_zero)
        return np.where(shorter, apart, [np.zeros_like(from_zero), from_zero])
