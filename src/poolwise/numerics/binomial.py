"""Binomial probabilities, accurate for any number of trials.

The mass function is written as its value at the count's own share, x / n, less the deviance from that share:

    log P(X = x) = r(n) - r(x) - r(n - x) - D(x, n p) - D(n - x, n q)

where r(x) = log x! - (x log x - x) and D(x, m) = x log(x / m) - (x - m). This is Loader's form, which R's dbinom uses.
No term is large, whereas differences of log factorials lose all precision at 10^12 trials.
"""

import math
from typing import Any

import numpy as np

from poolwise.numerics.arrays import Floats

# From here on, three terms of Stirling's series are right to 2e-14.
_STIRLING_FROM = 32
_TABULATED = 2048
# A mean of 0 is raised to this, by which any count can still be divided.
_LEAST_MEAN = 1e-280
_UNDERFLOW = -700.0


def _stirling(x: Floats) -> Floats:
    """r(x) = log(2 pi x) / 2 + 1 / (12 x) - 1 / (360 x^3) + 1 / (1260 x^5) - ..."""
    return np.log(2 * np.pi * x) / 2 + (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x


_REMAINDERS = np.append(
    [math.lgamma(x + 1) - x * math.log(max(x, 1)) + x for x in range(_STIRLING_FROM)],
    _stirling(np.arange(_STIRLING_FROM, _TABULATED, dtype=float)),
)


def _remainder(x: Floats) -> Floats:
    """r(x), for whole numbers."""
    if x.max(initial=0) < _TABULATED:
        return _REMAINDERS.take(x.astype(np.intp))
    return np.where(x < _TABULATED, _remainder(np.minimum(x, _TABULATED - 1)), _stirling(np.maximum(x, _TABULATED)))


def _x_log_ratio(count: Floats, mean: Any) -> Floats:
    """x log(x / m). A count of 0 multiplies its logarithm, so any finite one will do there."""
    mean = np.maximum(mean, _LEAST_MEAN)
    return count * np.log1p((np.maximum(count, 1) - mean) / mean)


class Binomial:
    """The mass function at some counts, ready for any chance. A count above its trials has probability 0."""

    def __init__(self, counts: Floats, trials: Any) -> None:
        self._trials = np.asarray(trials, dtype=float)
        self._possible = counts <= trials
        self._successes, self._failures = counts, np.maximum(trials - counts, 0)
        self._at_own_share = _remainder(self._trials) - _remainder(counts) - _remainder(self._failures)

    def pmf(self, success: Any, failure: Any) -> Floats:
        """Both chances are given, so that each can have its full relative precision."""
        successes, failures = self._trials * success, self._trials * failure
        # The two terms x - m of the deviances cancel, but for the rounding of the two means.
        rounding = (np.maximum(successes, failures) - self._trials) + np.minimum(successes, failures)
        logs = (
            self._at_own_share
            - rounding
            - _x_log_ratio(self._successes, successes)
            - _x_log_ratio(self._failures, failures)
        )
        return np.exp(np.maximum(logs, _UNDERFLOW)) * (self._possible & (logs > _UNDERFLOW))


def binomial_pmf(counts: Floats, trials: Any, success: Any, failure: Any) -> Floats:
    return Binomial(counts, trials).pmf(success, failure)


def log_choose(trials: Floats, count: Floats) -> Floats:
    """The log of the binomial coefficient: r(n) - r(x) - r(n - x) + x log(n / x) + (n - x) log(n / (n - x))."""
    rest = trials - count
    entropy = count * np.log1p(rest / np.maximum(count, 1)) + rest * np.log1p(count / np.maximum(rest, 1))
    return _remainder(trials) - _remainder(count) - _remainder(rest) + entropy


def likely_counts(trials: Any, chance: Any, spread: float = 12.0) -> tuple[Floats, Floats]:
    """The least and greatest counts outside which lies less probability than `spread` normal SDs leave."""
    mean = trials * chance
    # The second term allows for the long tail of a count whose mean is small.
    reach = spread * np.sqrt(mean * (1 - chance)) + spread * spread / 5
    return np.maximum(np.floor(mean - reach), 0), np.minimum(np.ceil(mean + reach), trials)


def binomial_table(trials: Any, success: Any, failure: Any, spread: float, most: int) -> tuple[Floats, Floats]:
    """The likely counts and their probabilities, one column for each of the trials and chances.

    Where over `most` counts are likely, every so-manyth stands for its neighbours. That is the trapezoid rule on a
    bell curve, which leaves the mean of any smooth function exact.
    """
    trials, success, failure = np.broadcast_arrays(trials, success, failure)
    low, high = likely_counts(trials, success, spread)
    stride = np.ceil((high - low + 1) / most)
    counts = low + stride * np.arange(((high - low) // stride).max() + 1)[:, None]
    pmf = binomial_pmf(counts, trials, success, failure)
    return counts, pmf / pmf.sum(axis=0) * (counts <= high)


def at_most(count: Any, trials: Any, chance: Any) -> Floats:
    """P(X <= count) = 1 - I(chance; count + 1, trials - count), with I the regularised incomplete beta function."""
    from scipy.special import betaincc

    inside = betaincc(np.maximum(count + 1.0, 1), np.maximum(trials - count, 1.0), chance)
    return np.where(count < 0, 0.0, np.where(count >= trials, 1.0, inside))


def at_least(count: Any, trials: Any, chance: Any) -> Floats:
    """P(X >= count) = I(chance; count, trials - count + 1)."""
    from scipy.special import betainc

    inside = betainc(np.maximum(count, 1.0), np.maximum(trials - count + 1.0, 1), chance)
    return np.where(count <= 0, 1.0, np.where(count > trials, 0.0, inside))
