"""A stratum's prior: the prediction from the other strata, with tails.

A normal prior alone would flatten a real hot spot into its neighbours. So where the others predict the log hazard u
with mean m and SD s, the prior is a mixture of three normals:

- the prediction itself;
- a departure from it, with an extra SD, and a centre lowered so that it hardly raises the mean prevalence;
- an outbreak that ignores time and place, around twice the overall rate.

The outbreaks' share is the most that the data allow, up to a limit. Few strata cannot rule them out, so it is then
large and guards against a false "below". Many quiet strata make it small, so that it does not inflate their estimates.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from poolwise.inference.strata.priors import Prior
from poolwise.model.counts import Counts
from poolwise.model.kernel import Kernel, likelihood_table
from poolwise.model.terms import aligned
from poolwise.numerics.arrays import TINY, Floats, Ints, Rows, columns_of, relative_exp
from poolwise.numerics.derivatives import Derivatives, log_of_sum

DEPARTURE_SHARE, _DEPARTURE_SD, _DEPARTURE_SHIFT = 0.14, 1.3, -0.7
_OUTBREAK_SHIFT, _OUTBREAK_SD = 0.8, 0.9
_OUTBREAK_SHARES = np.arange(0.005, 0.0601, 0.0025)
# The fall in log likelihood at a 99% limit.
_SHARE_DROP = 3.3
# The share is learned from up to so many strata, on a grid of u around the overall rate. Likelihoods are tempered,
# and priors widened, to what its step resolves.
_STRATA_SAMPLED, _GRID_STEP, _GRID_RANGE, _MOST_POSITIVES = 8000, 0.25, (-9, 5), 16


@dataclass(frozen=True, slots=True)
class _NormalMixture:
    """The log density of u, from (components, strata) tables. `log_height` is log(weight / sd)."""

    mean: Floats
    precision: Floats
    log_height: Floats

    @property
    def cost(self) -> int:
        return len(self.mean)

    def take(self, rows: Rows) -> "_NormalMixture":
        return _NormalMixture(*(columns_of(table, rows) for table in (self.mean, self.precision, self.log_height)))

    def _logs_and_slopes(self, t: Floats) -> tuple[Floats, Floats]:
        distance = np.log(t) - aligned(self.mean, t)
        slopes = -aligned(self.precision, t) * distance
        return aligned(self.log_height, t) + slopes * distance / 2, slopes

    def value(self, t: Floats) -> Floats:
        components, log_scale = relative_exp(self._logs_and_slopes(t)[0], axis=0)
        return np.log(components.sum(axis=0)) + log_scale

    def derivatives(self, t: Floats) -> Derivatives:
        logs, slopes = self._logs_and_slopes(t)
        components, log_scale = relative_exp(logs, axis=0)
        found = log_of_sum(components, slopes, -aligned(self.precision, t))
        return found._replace(value=found.value + log_scale)


@dataclass(frozen=True, eq=False)
class PredictedPrior(Prior):
    """An entry for each stratum: m, s, the overall log hazard, and the outbreaks' share."""

    mean: Floats
    sd: Floats
    overall: Floats
    outbreak_share: Floats
    learned: ClassVar[bool] = True
    per_stratum: ClassVar[bool] = True

    @classmethod
    def of(cls, counts: Counts, mean: Floats, sd: Floats, overall: float) -> "PredictedPrior":
        prior = cls(mean, sd, np.full(len(mean), overall), np.zeros(len(mean)))
        tested = np.flatnonzero(counts.cells > 0)
        sample = tested[:: len(tested) // _STRATA_SAMPLED + 1]
        return replace(
            prior, outbreak_share=np.full(len(mean), prior.take(sample)._most_outbreaks(counts.take(sample)))
        )

    @property
    def fields(self) -> Floats:
        return np.stack([self.mean, self.sd, self.overall, self.outbreak_share])

    def take(self, strata: Ints) -> "PredictedPrior":
        return PredictedPrior(self.mean[strata], self.sd[strata], self.overall[strata], self.outbreak_share[strata])

    def _components(self) -> tuple[Floats, Floats]:
        """Their means and SDs."""
        means = np.stack([self.mean, self.mean + _DEPARTURE_SHIFT, self.overall + _OUTBREAK_SHIFT])
        return means, np.stack([self.sd, np.hypot(self.sd, _DEPARTURE_SD), np.full(len(self.sd), _OUTBREAK_SD)])

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        (means, sds), usual = self._components(), 1 - self.outbreak_share
        weights = np.stack([usual * (1 - DEPARTURE_SHARE), usual * DEPARTURE_SHARE, self.outbreak_share])
        # The search for peaks must start below the prediction, however few individuals were tested.
        kernel = replace(kernel, individuals=np.maximum(kernel.individuals, np.exp(-means.min(axis=0)) / 5))
        return kernel.with_factor(_NormalMixture(means, sds**-2, np.log(weights / sds))).tilted(power=-1)

    def _most_outbreaks(self, counts: Counts) -> float:
        """The upper likelihood limit of the share, where each stratum's results are judged by its own prior."""
        u = self.overall[0] + np.arange(*_GRID_RANGE, _GRID_STEP)
        informative = np.minimum(counts.total_positives, counts.total_pools - counts.total_positives)
        tempered = counts.scaled(_MOST_POSITIVES / np.maximum(informative, _MOST_POSITIVES))
        likelihoods = relative_exp(likelihood_table(tempered, u), axis=1)[0]
        evidence = []
        for mean, sd in zip(*self._components(), strict=True):
            prior = relative_exp(-((u - mean[:, None]) ** 2) / (2 * np.maximum(sd, _GRID_STEP)[:, None] ** 2), axis=1)[
                0
            ]
            evidence.append(np.einsum("su,su->s", prior, likelihoods) / prior.sum(axis=1))
        usual = (1 - DEPARTURE_SHARE) * evidence[0] + DEPARTURE_SHARE * evidence[1]
        shares = _OUTBREAK_SHARES[:, None]
        logs = np.log(np.maximum((1 - shares) * usual + shares * evidence[2], TINY)).sum(axis=1)
        return float(_OUTBREAK_SHARES[logs >= logs.max() - _SHARE_DROP].max())

    def __str__(self) -> str:
        return "smooth"
