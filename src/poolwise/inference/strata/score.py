"""Intervals from the normal approximation: to the score, or to an estimate.

In the terms of `model.information`, score limits solve

    U / sqrt(I) - b - gamma (z^2 - 1) / 6 = -z

with or without the bias b and the skewness gamma. They are Gart's (1991) and Hepworth's (2005), as in PooledInfRate,
which subtracts b on the scale of p.

As for every interval, z > 0 asks for an upper limit and z < 0 for a lower one.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from poolwise.inference.strata.estimators import mir
from poolwise.inference.strata.fit import Fit
from poolwise.model.information import Score
from poolwise.model.scale import prevalence, searchable
from poolwise.numerics.arrays import EVERY, Floats, Rows
from poolwise.numerics.roots import next_crossing


def skew_corrected(statistic: Floats, skewness: Any) -> Floats:
    """The normal deviate w that solves statistic - skewness * (w^2 - 1) / 6 = w.

    The quadratic's root is written so that it stays exact as the skewness goes to 0.
    """
    shifted = statistic + skewness / 6
    return 2 * shifted / (1 + np.sqrt(np.maximum(1 + 4 * shifted * skewness / 6, 0)))


def beyond_limit(statistic: Floats, skewness: Any, z: float) -> Floats:
    """Rises through 0 where a falling statistic passes the skew-corrected limit for the deviate z.

    Past z * skewness = 3 the correction turns back, and would narrow the interval; it is held there.
    """
    held = z / np.maximum(skewness * (z / 3), 1)
    return skewness * (held * held - 1) / 6 - statistic - held


@dataclass(frozen=True)
class ScoreTest:
    """The standardised score, with or without its corrections for skewness and bias."""

    skew: bool = False
    bias: bool = False

    def _parts(self, score: Score) -> tuple[Floats, Any]:
        statistic = score.standardised - score.bias if self.bias else score.standardised
        return statistic, score.skewness if self.skew else 0

    def limit(self, fit: Fit, z: float) -> Floats:
        """The first prevalence, going out from the MLE, that the test rejects."""

        def rejection(u: Floats, rows: Rows) -> Floats:
            return beyond_limit(*self._parts(Score(fit.design.take(rows), u)), z)

        start = searchable(fit.mle)
        limit = next_crossing(rejection, start, partial(fit.design.onward, upward=z > 0), z > 0)
        if fit.counts.imperfect.any():
            # An MLE at 0 or 1 can itself be rejected, and a root beyond it belongs to another peak.
            limit = np.where(z * rejection(start, EVERY) >= 0, start, limit)
        return prevalence(limit)

    def z(self, fit: Fit, p: float) -> Floats:
        return skew_corrected(*self._parts(Score(fit.design, searchable(np.full(fit.counts.strata, p)))))


def wald_parts(fit: Fit) -> tuple[Floats, Floats]:
    """The MLE and its standard error."""
    return fit.mle, Score(fit.design, searchable(fit.mle)).standard_error


def mir_parts(fit: Fit) -> tuple[Floats, Floats]:
    """The minimum infection rate, and its standard error as a plain binomial share."""
    rate = mir(fit)
    return rate, np.sqrt(rate * (1 - rate) / fit.counts.individuals)
