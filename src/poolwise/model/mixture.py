"""Kernel factors that are logs of sums: Jeffreys's prior, and a mixture of Beta priors."""

from dataclasses import dataclass

import numpy as np

from poolwise.model.counts import Counts
from poolwise.model.likelihood import LARGEST_EXPOSURE, Slopes, Terms, aligned, result_terms, weighted
from poolwise.numerics.arrays import Floats, Rows


def _log_sum_slopes(parts: Floats, first: Floats, second: Floats) -> Slopes:
    """The slopes of log(sum of parts), from the slopes of each part's log."""
    total = parts.sum(axis=0)
    mean = weighted(parts, first) / total
    first = first - mean
    return np.log(total), mean, weighted(parts, second + first * first) / total


@dataclass(frozen=True, slots=True)
class RootInformation:
    """Half the log of the Fisher information in t, less the exponential decay that all cells share.

    A cell's information is pools * slope ** 2 / (P(positive) * P(negative)).
    """

    weight: Floats
    decay: Floats
    results: tuple[Terms, ...]

    @classmethod
    def of(cls, counts: Counts) -> tuple["RootInformation", Floats]:
        """The factor, and the rate of the decay that it leaves out."""
        se, sp, every = counts.sensitivity, counts.specificity, counts.pools > 0
        certain = se == 1
        weight = counts.pools * (counts.size * counts.assay.youden) ** 2 / (se * sp)
        decay = counts.size * np.where(certain, 1, 2)
        weight, decay, error = counts.padded(
            every, (weight, 0.0), (decay, np.inf), (np.where(certain, 1, (1 - se) / sp), 1.0)
        )
        slowest = decay.min(axis=0)
        results = [result_terms(counts, True, every, counts.pools)]
        if not certain.all():
            results.append(Terms(False, results[0].size, weight, error))
        return cls(weight, np.where(weight > 0, decay - slowest, 0), tuple(results)), slowest / 2

    @property
    def size(self) -> Floats:
        return self.weight

    def take(self, rows: Rows) -> "RootInformation":
        return RootInformation(self.weight[:, rows], self.decay[:, rows], tuple(r.take(rows) for r in self.results))

    def _parts(self, t: Floats) -> tuple[Floats, Floats, Floats, list[Floats]]:
        decayed = np.maximum(aligned(self.decay, t) * -t, -LARGEST_EXPOSURE)
        parts = np.exp(decayed) * aligned(self.weight, t)
        x = self.results[0].exposure(t)
        chances = [result.chance(x, t) for result in self.results]
        for chance in chances:
            parts /= chance
        return parts, decayed, x, chances

    def value(self, t: Floats) -> Floats:
        return 0.5 * np.log(self._parts(t)[0].sum(axis=0))

    def slopes(self, t: Floats) -> Slopes:
        parts, first, x, chances = self._parts(t)
        second = first
        for result, chance in zip(self.results, chances, strict=True):
            more = result.steepness(x, t, chance)
            first, second = first - more[0], second - more[1]
        value, first, second = _log_sum_slopes(parts, first, second)
        return 0.5 * value, 0.5 * first, 0.5 * second


@dataclass(frozen=True, slots=True)
class BetaMixture:
    """The log density in t of a mixture of Betas on p. Each stratum has its own weights."""

    alpha: Floats
    beta: Floats
    log_weight: Floats

    @property
    def size(self) -> Floats:
        return self.log_weight

    def take(self, rows: Rows) -> "BetaMixture":
        return BetaMixture(self.alpha, self.beta, self.log_weight[:, rows])

    def _combined(self, log_p: Floats, t: Floats) -> Floats:
        coefficients = np.column_stack([self.alpha - 1, -self.beta])
        return (coefficients @ np.stack([log_p.ravel(), t.ravel()])).reshape(-1, *t.shape)

    def _parts(self, log_p: Floats, t: Floats) -> tuple[Floats, Floats]:
        logs = self._combined(log_p, t)
        logs += aligned(self.log_weight, t)
        top = logs.max(axis=0)
        logs -= top
        return np.exp(np.maximum(logs, -LARGEST_EXPOSURE, out=logs), out=logs), top

    def value(self, t: Floats) -> Floats:
        parts, top = self._parts(np.log(-np.expm1(-t)), t)
        return np.log(parts.sum(axis=0)) + top

    def slopes(self, t: Floats) -> Slopes:
        one = np.ones((1, t.shape[-1]))
        log_p, first, second = Terms(True, one, one).slopes(t)
        parts, top = self._parts(log_p, t)
        value, first, second = _log_sum_slopes(parts, self._combined(first, t), self._combined(second, t))
        return value + top, first, second
