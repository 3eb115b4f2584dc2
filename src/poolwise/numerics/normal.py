"""The normal distribution. For one number it needs no scipy, which small jobs do not load."""

import math
from statistics import NormalDist

import numpy as np

from poolwise.numerics.arrays import TINY, Floats


def normal_quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


def normal_deviates(probabilities: Floats, least_tail: float = TINY) -> Floats:
    """Normal quantiles, kept finite. On this scale most CDFs are nearly straight, which suits a root finder."""
    from scipy.special import ndtri

    return ndtri(probabilities.clip(least_tail, min(1 - least_tail, np.nextafter(1, 0))))


def two_sided_z(level: float) -> float:
    return -normal_quantile((1 - level) / 2)


def limit_z(level: float, bound: str) -> float:
    """The normal deviate of each limit that `bound` asks for."""
    return two_sided_z(level) if bound == "both" else normal_quantile(level)
