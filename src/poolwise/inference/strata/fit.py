"""One block of strata with whatever has been worked out about it, shared by estimators and intervals."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from poolwise.inference.strata.posterior import Posteriors
from poolwise.inference.strata.priors import DefaultPrior, Prior
from poolwise.model.counts import Counts
from poolwise.model.information import Design
from poolwise.model.kernel import Kernel, likelihood
from poolwise.model.peaks import Peaks, drop_point, find_peaks
from poolwise.model.scale import U_ONE, prevalence, searchable
from poolwise.numerics.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Fit:
    """Every stratum here has a pool, or a prior of its own. `absent` and `tail` are as in `Posteriors`."""

    counts: Counts
    prior: Prior = field(default_factory=DefaultPrior)
    absent: float = 0.0
    tail: float = 0.02

    def take(self, strata: Ints) -> "Fit":
        return Fit(self.counts.take(strata), self.prior.take(strata), self.absent, self.tail)

    def with_prior(self, prior: Prior) -> "Fit":
        """It keeps the likelihood, which is costly where the accuracy has to be integrated out."""
        other = replace(self, prior=prior)
        vars(other)["likelihood"] = self.likelihood  # where cached_property looks
        return other

    @property
    def one_size(self) -> bool:
        """Whether each stratum is a single cell, for which much has a closed form."""
        return len(self.counts.size) == self.counts.strata and not (
            self.counts.integrated or self.counts.doubt or self.counts.finest
        )

    @cached_property
    def likelihood(self) -> Kernel:
        return likelihood(self.counts)

    @cached_property
    def peaks(self) -> Peaks:
        return find_peaks(self.likelihood)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.counts)

    @cached_property
    def posterior(self) -> Posteriors:
        return Posteriors(self.counts, self.likelihood, self.prior, self.absent, self.tail)

    @cached_property
    def mle(self) -> Floats:
        """The prevalence of highest likelihood, 0 and 1 included."""
        counts = self.counts
        if self.one_size:
            return counts.assay.prevalence(counts.positives / counts.pools, counts.size)
        return prevalence(self.peaks.highest().location)

    def likelihood_limit(self, z: float) -> Floats:
        """The highest prevalence (lowest, for z < 0) whose log likelihood is within z ** 2 / 2 of the best."""
        return prevalence(drop_point(self.likelihood, self.peaks, abs(z), z > 0))

    def unbounded(self, alpha: float) -> Flags:
        """Whether doubt about the sensitivity leaves a prevalence of 1 at least alpha times as likely as the best.

        The likelihood is then level from where every pool is infected, so no limit short of 1 rests on the data.
        """
        if not (self.counts.doubt and self.counts.doubt.sensitivity):
            return np.zeros(self.counts.strata, dtype=bool)
        # Most strata have a rough guess that is already far likelier, and need no search for the best.
        guess = np.log((self.counts.total_positives + 0.5) / self.counts.individuals)
        at_one, at_guess = self.likelihood.value(np.stack(np.broadcast_arrays(U_ONE, guess)))
        best = self.peaks.highest().height if (at_one >= at_guess + np.log(alpha)).any() else at_guess
        return at_one >= best + np.log(alpha)

    def likelihood_z(self, p: float) -> Floats:
        """The signed root of the likelihood-ratio statistic for p: positive where the data lie above it."""
        drop = self.peaks.highest().height - self.likelihood.value(searchable(np.full(self.counts.strata, p)))
        return np.sign(self.mle - p) * np.sqrt(2 * np.maximum(drop, 0))
