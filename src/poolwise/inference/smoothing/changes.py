"""Whether the prevalence is rising, and whether it is above the usual.

Each is the chance that a difference of log hazards is positive, taken as normal. Its mean comes from the strata's
exact posteriors. Its variance is the latent model's, which knows how far neighbours move together, plus a part of
what the prior's tails have added to each stratum's own variance.
"""

from typing import NamedTuple

import numpy as np

from poolwise.model.positions import Positions
from poolwise.model.scale import log_hazard
from poolwise.numerics.arrays import Floats, Ints, sums

# The tails put much variance far out, where it hardly changes the chance of a sign. With this share of it,
# benchmarks/smoothing.py finds both chances calibrated.
_TAIL_SHARE = 0.25


class Moments(NamedTuple):
    """By stratum: the posterior mean of p, the mean and variance of u, and the latent model's variance of u."""

    prevalence: Floats
    mean: Floats
    variance: Floats
    latent_variance: Floats

    @property
    def from_tails(self) -> Floats:
        return _TAIL_SHARE * np.maximum(self.variance - self.latent_variance, 0)


def previous_strata(positions: Positions) -> Ints:
    """Each stratum's counterpart in the period before, or itself where there is none."""
    key = positions.series * (positions.period.max() + 2) + positions.period
    order = np.argsort(key)
    found = order[np.searchsorted(key[order], key - 1)]
    return np.where(key[found] == key - 1, found, np.arange(len(key)))


def prob_rising(moments: Moments, previous: Ints, covariance: Floats) -> Floats:
    """`covariance` is the latent model's, between each stratum and the previous."""
    from scipy.special import ndtr

    variance = moments.latent_variance + moments.from_tails
    return ndtr((moments.mean - moments.mean[previous]) / np.sqrt(variance + variance[previous] - 2 * covariance))


class _EarlierYears:
    """Sums over the strata of the same series, at the same time of year, in earlier years. Week 53 looks to week 52."""

    def __init__(self, positions: Positions) -> None:
        calendar = positions.calendar
        assert calendar
        step, periods = calendar.step[positions.period], len(calendar.step)
        is_week_53 = step == 52
        run = positions.series * 53 + step
        self._order = np.argsort(run * periods + positions.period)
        keys = (run * periods + positions.period)[self._order]
        wanted = (run - is_week_53) * periods
        self._start = np.searchsorted(keys, wanted)
        self.count = np.searchsorted(keys, wanted + positions.period - is_week_53) - self._start

    def total(self, values: Floats) -> Floats:
        total = np.zeros(len(values))
        for year in range(self.count.max()):
            strata = np.flatnonzero(self.count > year)
            total += sums(strata, values[self._order[self._start[strata] + year]], len(values))
        return np.where(self.count > 0, total, np.nan)


def usual_and_prob_above(positions: Positions, moments: Moments, variances: Floats) -> tuple[Floats, Floats]:
    """The mean prevalence at that time of year in earlier years, and the chance that this one's is higher.

    `variances` are those of `SmoothModel.variances_between_seasons`. In the log of a mean, each year counts by its
    share of that mean.
    """
    from scipy.special import ndtr

    earlier, p = _EarlierYears(positions), moments.prevalence
    total = earlier.total(p)
    usual = total / np.maximum(earlier.count, 1)
    own = variances[0] + moments.from_tails
    # The mean of a log is the log of the mean less half the variance. That common to all years does not average out.
    common = np.maximum(moments.latent_variance - variances[0], 0)
    variance_of_usual = earlier.total(p * p * own) / total**2
    log_usual = log_hazard(usual) - (variance_of_usual + earlier.total(p * common) / total) / 2
    return usual, ndtr((moments.mean - log_usual) / np.sqrt(own + variances[1] + variance_of_usual))
