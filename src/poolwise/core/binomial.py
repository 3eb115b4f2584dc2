"""Binomial probabilities over runs of counts, accurate for any number of trials."""

from typing import Any

import numpy as np

from poolwise.core.arrays import Floats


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
