"""Whether the prevalence is rising, and whether it is above the usual.

Each is the chance that a difference of log hazards is positive, under the latent model's normal posterior, which knows
how far neighbours move together. That model would flatten a hot spot. So where a stratum's exact posterior lies
elsewhere, its mean is moved towards that, and the square of the move is added to its variance.

The fit takes the strata's independent noise as known, and few pools seldom tell a little noise from none. So each
chance is averaged over the fitted noise and a larger one.
"""

from typing import NamedTuple

import numpy as np

from poolwise.model.positions import Positions
from poolwise.numerics.arrays import Floats, Ints

# The latent model's mean is kept within this many SDs of the exact posterior's.
_LEEWAY = 0.5
_WEIGHT_OF_MORE_NOISE = 1 / 3
_MOST_STEPS_IN_A_YEAR = 53


class Moments(NamedTuple):
    """By stratum: the estimate of p, and the mean and variance of u. `moved` adds to it, and `unseen` may."""

    prevalence: Floats
    mean: Floats
    latent_variance: Floats
    moved: Floats
    unseen: Floats

    @classmethod
    def of(
        cls, prevalence: Floats, exact: tuple[Floats, Floats], latent: tuple[Floats, Floats], unseen: Floats
    ) -> "Moments":
        """From a mean and a variance of each kind."""
        leeway = _LEEWAY * np.sqrt(exact[1])
        mean = np.clip(latent[0], exact[0] - leeway, exact[0] + leeway)
        return cls(prevalence, mean, latent[1], (mean - latent[0]) ** 2, unseen)


def _prob_positive(mean: Floats, variance: Floats, unseen: Floats) -> Floats:
    from scipy.special import ndtr

    fitted, noisier = ndtr(mean / np.sqrt(variance)), ndtr(mean / np.sqrt(variance + unseen))
    return fitted + _WEIGHT_OF_MORE_NOISE * (noisier - fitted)


def previous_strata(positions: Positions) -> Ints:
    """Each stratum's counterpart in the period before, or itself where there is none."""
    key = positions.series * (positions.period.max() + 2) + positions.period
    order = np.argsort(key)
    found = order[np.searchsorted(key[order], key - 1)]
    return np.where(key[found] == key - 1, found, np.arange(len(key)))


def prob_rising(moments: Moments, previous: Ints, covariance: Floats) -> Floats:
    """`covariance` is the latent model's, between each stratum and the previous."""
    variance, rise = moments.latent_variance + moments.moved, moments.mean - moments.mean[previous]
    unseen = moments.unseen + moments.unseen[previous]
    return _prob_positive(rise, variance + variance[previous] - 2 * covariance, unseen)


class EarlierYears:
    """Sums over the strata of the same series, at the same time of year, in earlier years. Week 53 looks to week 52."""

    def __init__(self, positions: Positions) -> None:
        calendar = positions.calendar
        assert calendar
        step, periods = calendar.step[positions.period], len(calendar.step)
        is_week_53 = step == _MOST_STEPS_IN_A_YEAR - 1
        run = positions.series * _MOST_STEPS_IN_A_YEAR + step
        self._order = np.argsort(run * periods + positions.period)
        keys = (run * periods + positions.period)[self._order]
        wanted = (run - is_week_53) * periods
        self._start = np.searchsorted(keys, wanted)
        self.count = np.searchsorted(keys, wanted + positions.period - is_week_53) - self._start

    def total(self, values: Floats) -> Floats:
        total = np.zeros(len(values))
        for year in range(self.count.max()):
            strata = np.flatnonzero(self.count > year)
            total[strata] += values[self._order[self._start[strata] + year]]
        return np.where(self.count > 0, total, np.nan)

    def mean(self, values: Floats) -> Floats:
        """Of the values that are not NaN."""
        years = self.total((~np.isnan(values)).astype(float))
        return self.total(np.nan_to_num(values)) / np.where(years > 0, years, np.nan)


def usual_and_prob_above(positions: Positions, moments: Moments, variances: Floats) -> tuple[Floats, Floats]:
    """The mean prevalence at that time of year in earlier years, and the chance that this one's is higher.

    `variances` are those of `SmoothModel.variances_between_seasons`. In the log of a mean, each year counts by its
    share of that mean.
    """
    earlier = EarlierYears(positions)
    years = np.maximum(earlier.count, 1)
    t = np.exp(moments.mean + moments.latent_variance / 2)
    total = earlier.total(t)
    own = variances[0] + moments.moved
    # The mean of a log is the log of the mean less half the variance. That common to all years does not average out.
    common = np.maximum(moments.latent_variance - variances[0], 0)
    variance_of_usual = earlier.total(t * t * own) / total**2
    log_usual = np.log(total / years) - (variance_of_usual + earlier.total(t * common) / total) / 2
    unseen = moments.unseen + earlier.total(t * t * moments.unseen) / total**2
    above = _prob_positive(moments.mean - log_usual, own + variances[1] + variance_of_usual, unseen)
    return earlier.mean(moments.prevalence), above
