"""Binomial probabilities over runs of counts, accurate for any number of trials."""

from typing import Any

import numpy as np

from poolwise.numerics.arrays import Floats

_LOG_FACTORIALS = np.append(0, np.log(np.arange(1, 256)).cumsum())


def likely_counts(trials: Any, chance: Any, spread: float = 12.0) -> tuple[Floats, Floats]:
    """The least and greatest counts outside which lies less probability than `spread` normal SDs leave."""
    mean = trials * chance
    reach = spread * np.sqrt(mean * (1 - chance)) + spread * spread / 5
    return np.maximum(np.floor(mean - reach), 0), np.minimum(np.ceil(mean + reach), trials)


def binomial_pmf(counts: Floats, trials: Any, success: Any, failure: Any) -> Floats:
    """Probabilities of counts that rise by one down the first axis and hold all the mass that matters.

    Built from the ratios of neighbours, which stay exact where differences of log-gammas would not.
    Counts above `trials` get probability 0, so columns of unlike length can share a table.
    """
    with np.errstate(divide="ignore"):
        log_odds = np.log(np.maximum(success, 1e-300)) - np.log(np.maximum(failure, 1e-300))
        ratios = np.log(np.maximum(trials - counts + 1, 0) / np.maximum(counts, 1)) + log_odds
    ratios[0] = 0
    logs = ratios.cumsum(axis=0)
    logs -= logs.max(axis=0)
    pmf = np.exp(np.maximum(logs, -700)) * (logs > -700)
    return pmf / pmf.sum(axis=0)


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
    if (thinned := stride > 1).any():
        pmf[:, thinned] = _stirling_pmf(counts[:, thinned], trials[thinned], success[thinned], failure[thinned])
    return counts, pmf * (counts <= high)


def _stirling_pmf(counts: Floats, trials: Floats, success: Floats, failure: Floats) -> Floats:
    """For many successes and failures. Each x of them, with mean m, adds -x log(x / m) - log(x) / 2 - 1 / (12 x)."""
    logs = np.zeros(counts.shape)
    for count, mean in ((counts, trials * success), (trials - counts, trials * failure)):
        x = np.maximum(count, 0.5)
        logs -= x * np.log1p((x - mean) / mean) - (x - mean) + np.log(x) / 2 + 1 / (12 * x)
    pmf = np.exp(np.maximum(logs - logs.max(axis=0), -700))
    return pmf / pmf.sum(axis=0)


def log_choose(trials: Floats, count: Floats) -> Floats:
    """The log of the binomial coefficient. Small ones come from a table, so that small jobs need not load scipy."""
    if trials.max(initial=0) < len(_LOG_FACTORIALS):
        n, x = trials.astype(int), count.astype(int)
        return _LOG_FACTORIALS[n] - _LOG_FACTORIALS[x] - _LOG_FACTORIALS[n - x]
    from scipy.special import betaln

    return -np.log1p(trials) - betaln(count + 1, trials - count + 1)


def at_most(count: Any, trials: Any, chance: Any) -> Floats:
    """P(Y <= count)."""
    from scipy.special import betaincc

    inside = betaincc(np.maximum(count + 1.0, 1), np.maximum(trials - count, 1.0), chance)
    return np.where(count < 0, 0.0, np.where(count >= trials, 1.0, inside))


def at_least(count: Any, trials: Any, chance: Any) -> Floats:
    """P(Y >= count)."""
    from scipy.special import betainc

    inside = betainc(np.maximum(count, 1.0), np.maximum(trials - count + 1.0, 1), chance)
    return np.where(count <= 0, 1.0, np.where(count > trials, 0.0, inside))
