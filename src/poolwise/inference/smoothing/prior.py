"""A stratum's prior: the prediction from the other strata, with tails.

A normal prior alone would flatten a real hot spot into its neighbours. So where the others predict the log hazard u
with mean m and SD s, the prior is a mixture of four normals:

- the prediction itself;
- a dip below it, as at the edges of a season;
- a flare-up to several times the prediction;
- an outbreak that ignores time and place, at a few times the overall rate, up to 150 times the prediction.

The share of outbreaks, and with it that of flare-ups, is the most that the data allow, up to a limit. Few strata cannot
rule them out, so it is then large and guards against a false "below". Many quiet strata make it small, so that it does
not inflate their estimates. The constants were chosen on the known truths of benchmarks/smoothing.py.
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

# Shifts and extra SDs, in u.
_DIP_SHARE, _DIP_SHIFT, _DIP_SD = 0.08, -1.2, 1.2
_FLARES_PER_OUTBREAK, _FLARE_SHIFT, _FLARE_SD = 0.6, 1.5, 0.55
_OUTBREAK_SHIFT, _OUTBREAK_SD, _FURTHEST_OUTBREAK = 1.0, 0.85, 5.0
_OUTBREAK_SHARES = np.arange(0.0025, 0.0701, 0.0025)
# The fall in log likelihood at three standard errors.
_SHARE_DROP = 4.5
# The share is learned from up to so many strata, on a grid of u around the overall rate. Likelihoods are tempered,
# and priors widened, to what its step resolves.
_STRATA_SAMPLED, _GRID_STEP, _GRID_RANGE, _MOST_POSITIVES = 8000, 0.25, (-9, 5), 16


def _weights(outbreak_share: Floats) -> Floats:
    flare_share = _FLARES_PER_OUTBREAK * outbreak_share
    usual = 1 - outbreak_share - flare_share
    return np.stack([usual * (1 - _DIP_SHARE), usual * _DIP_SHARE, flare_share, outbreak_share])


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
        share = prior.take(sample)._most_outbreaks(counts.take(sample))
        return replace(prior, outbreak_share=np.full(len(mean), share))

    @property
    def fields(self) -> Floats:
        return np.stack([self.mean, self.sd, self.overall, self.outbreak_share])

    def take(self, strata: Ints) -> "PredictedPrior":
        return PredictedPrior(self.mean[strata], self.sd[strata], self.overall[strata], self.outbreak_share[strata])

    def _components(self) -> tuple[Floats, Floats]:
        """Their means and SDs: the prediction, the dip, the flare-up and the outbreak."""
        ones = np.ones(len(self.mean))
        means = (
            self.mean,
            self.mean + _DIP_SHIFT,
            self.mean + _FLARE_SHIFT,
            np.minimum(self.overall + _OUTBREAK_SHIFT, self.mean + _FURTHEST_OUTBREAK),
        )
        sds = self.sd, np.hypot(self.sd, _DIP_SD), np.hypot(self.sd, _FLARE_SD), _OUTBREAK_SD * ones
        return np.stack(means), np.stack(sds)

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        (means, sds), weights = self._components(), _weights(self.outbreak_share)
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
            z = (u - mean[:, None]) / np.maximum(sd, _GRID_STEP)[:, None]
            prior = relative_exp(-z * z / 2, axis=1)[0]
            evidence.append(np.einsum("su,su->s", prior, likelihoods) / prior.sum(axis=1))
        logs = np.log(np.maximum(_weights(_OUTBREAK_SHARES).T @ np.array(evidence), TINY)).sum(axis=1)
        return float(_OUTBREAK_SHARES[logs >= logs.max() - _SHARE_DROP].max())

    def __str__(self) -> str:
        return "smooth"
