"""Intervals for pools of one size: a binomial interval for the share of positive pools, mapped to p.

Each function gives the limit for that share, an upper one for z > 0 and a lower one for z < 0.
"""

from typing import Any

import numpy as np

from poolwise.numerics.arrays import TINY, Floats, Ints, Rows
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.roots import first_true, maximise, secant

_DEVIATES_TRIED = 33
_BLAKER_TOLERANCE = 1e-13


def _with_ends(limit: Floats, x: Floats, n: Floats, z: Any) -> Floats:
    return np.where((x == 0) & (z < 0), 0.0, np.where((x == n) & (z > 0), 1.0, limit.clip(0, 1)))


def clopper_pearson(x: Floats, n: Floats, z: float) -> Floats:
    """The share at which x or fewer (x or more, for a lower limit) have the tail's probability: a Beta quantile."""
    from scipy.special import betainccinv, betaincinv, ndtr

    if z > 0:
        return _with_ends(betainccinv(x + 1, np.maximum(n - x, 1), ndtr(-z)), x, n, z)
    return _with_ends(betaincinv(np.maximum(x, 1), n - x + 1, ndtr(z)), x, n, z)


def agresti_coull(x: Floats, n: Floats, z: Any) -> Floats:
    """Wald's limit, after adding z^2 / 2 positives and as many negatives."""
    centre = (x + z * z / 2) / (n + z * z)
    return _with_ends(centre + z * np.sqrt(centre * (1 - centre) / (n + z * z)), x, n, z)


def cai_formula(x: Floats, n: Floats, z: Any, centre_z: Any) -> Floats:
    """Cai's second-order corrected limit, as binGroup2 gives it. In Cai's own, `centre_z` is z.

    With s = x / n and h = z^2 / 3 + 1 / 6, it is (x + h) / (n + 2 h) + z sqrt(V / n), where

        V = s (1 - s) + (z^2 / 18 + 7 / 36 - s (1 - s) (13 z^2 + 17) / 18) / n
    """
    shift = centre_z**2 / 3 + 1 / 6
    spread = x / n * (1 - x / n)
    variance = spread + (z * z / 18 + 7 / 36 - (13 * z * z + 17) / 18 * spread) / n
    return _with_ends((x + shift) / (n + 2 * shift) + z * np.sqrt(np.maximum(variance, 0) / n), x, n, z)


def second_order(x: Floats, n: Floats, z: Any) -> Floats:
    """With few pools Cai's formula turns back as z grows; the limit then stays at its furthest."""
    side = np.where(z > 0, 1.0, -1.0)

    def outward(deviate: Floats) -> Floats:
        return side * cai_formula(x, n, side * deviate, deviate)

    _, furthest = maximise(outward, np.full(len(x), TINY), np.full(len(x), np.abs(z)), _DEVIATES_TRIED)
    return side * furthest


def blaker(x: Floats, n: Floats, z: float) -> Floats:
    """Blaker's two-sided interval: the outermost shares whose acceptability reaches alpha.

    Acceptability is the observed tail plus the largest opposite tail that does not exceed it. Going inward from the
    Clopper-Pearson limit, it reaches alpha either smoothly or at the point where the opposite tail gains one more
    count, so one bracketed root finds it.
    """
    from scipy.special import ndtr, ndtri

    alpha = 2 * ndtr(-abs(z))
    upward = z > 0

    def tails(other: Any, share: Floats, rows: Rows) -> tuple[Floats, Floats]:
        """The observed tail, and the opposite tail that holds `other` counts."""
        if upward:
            return at_most(x[rows], n[rows], share), at_least(n[rows] + 1 - other, n[rows], share)
        return at_least(x[rows], n[rows], share), at_most(other - 1, n[rows], share)

    outer = clopper_pearson(x, n, z)
    inner = clopper_pearson(x, n, np.copysign(max(-ndtri(alpha), TINY), z))

    def outweighs(other: Ints, rows: Ints) -> Any:
        return tails(other, outer[rows], rows)[1] > alpha / 2

    room = (n - x if upward else x).astype(np.int64)
    guess = room - 2 * abs(z) * np.sqrt(x * (n - x) / n)
    other = first_true(outweighs, np.ones_like(room), room + 1, guess.astype(np.int64))

    def acceptance(log_share: Floats, rows: Rows) -> Floats:
        own, opposite = tails(other[rows] - 1, np.exp(log_share), rows)
        larger = tails(other[rows], np.exp(log_share), rows)[1]
        return np.maximum(own + opposite - alpha, own - larger) * (-1 if upward else 1)

    low, high = np.log(np.maximum((inner, outer) if upward else (outer, inner), TINY))
    return _with_ends(np.exp(secant(acceptance, low, high, tolerance=_BLAKER_TOLERANCE)), x, n, z)
