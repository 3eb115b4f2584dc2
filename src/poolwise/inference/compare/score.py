"""Score limits for a difference of prevalences: Biggerstaff's (2008), as PooledInfRate computes them.

For a trial difference, the two prevalences are those of highest likelihood with that difference. There each group
has a standardised score Z, a skewness g, a bias b and a standard error s. With S = hypot(s1, s2) and w = s / S:

    statistic = w1 Z1 - w2 Z2        skewness = w1^3 g1 - w2^3 g2        bias = (w2^2 b1 - w1^2 b2) / S

A group whose prevalence sits at 0 has no variance, and drops out.
"""

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.score import ScoreTest, beyond_limit
from poolwise.model.information import Score
from poolwise.model.scale import U_ZERO, searchable
from poolwise.numerics.arrays import EVERY, Floats, Ints, Rows
from poolwise.numerics.derivatives import Derivatives
from poolwise.numerics.roots import newton, next_crossing

_WIDEST_GAP = 1 - 1e-12
_BELOW_ONE = np.nextafter(1, 0)
# The search goes out in standard errors of the difference, up to this size, and later in this share of its distance.
_LONGEST_UNIT, _GROWTH = 0.2, 0.4


def _likelihood_in_p(fit: Fit, groups: Ints, p: Floats) -> Derivatives:
    """u = log(-log(1 - p)) has the derivatives u' = 1 / (t (1 - p)) and u'' = (t - 1) u'^2."""
    p = np.minimum(p, _BELOW_ONE)
    u = searchable(p)
    t = np.exp(u)
    slope = 1 / (t * (1 - p))
    return fit.likelihood.take(groups).derivatives(u).through(Derivatives(u, slope, (t - 1) * slope**2))


def _constrained_mle(fit: Fit, lesser: Ints, greater: Ints, gap: Floats, start: Floats) -> Floats:
    """The log of the lesser prevalence, when the likelihood is highest given the gap between the two."""

    def descent(log_p: Floats, rows: Rows) -> tuple[Floats, Floats]:
        p = np.exp(log_p)
        both = _likelihood_in_p(fit, lesser[rows], p).plus(_likelihood_in_p(fit, greater[rows], p + gap[rows]))
        # In log p. A rising slope is left out of the curvature, which would otherwise turn Newton's step around.
        return -both.first * p, -(both.second * p + np.minimum(both.first, 0)) * p

    found = np.full(len(gap), U_ZERO)
    above_zero = (descent(found, EVERY)[0] < 0).nonzero()[0]
    highest = np.log1p(-gap[above_zero])
    start = np.minimum(start[above_zero], highest - 0.1)
    found[above_zero] = newton(lambda log_p, rows: descent(log_p, above_zero[rows]), U_ZERO, highest, start)
    return found


def _combined(one: Score, two: Score, test: ScoreTest) -> tuple[Floats, Floats | float]:
    """The statistic and its skewness."""
    error = np.hypot(one.standard_error, two.standard_error)
    w1, w2 = one.standard_error / error, two.standard_error / error
    statistic = w1 * one.standardised - w2 * two.standardised
    if test.bias:
        statistic -= (w2**2 * one.bias - w1**2 * two.bias) / error
    return statistic, w1**3 * one.skewness - w2**3 * two.skewness if test.skew else 0.0


def score_limit(fit: Fit, first: Ints, second: Ints, test: ScoreTest, z: float) -> Floats:
    """The first difference, going out from that of the MLEs, that the test rejects."""
    centre = fit.mle[first] - fit.mle[second]
    error = np.maximum(Score(fit.design, searchable(fit.mle)).standard_error, 1 / fit.counts.individuals)
    unit = np.minimum(np.hypot(error[first], error[second]), _LONGEST_UNIT)
    # Each constrained fit starts from the last.
    start = np.log(np.minimum(fit.mle[first], fit.mle[second]) + unit / 10)

    def rejection(distance: Floats, rows: Rows) -> Floats:
        a, b = first[rows], second[rows]
        gap = (centre[rows] + distance * unit[rows]).clip(-_WIDEST_GAP, _WIDEST_GAP)
        lesser, greater = np.where(gap < 0, a, b), np.where(gap < 0, b, a)
        log_p = _constrained_mle(fit, lesser, greater, np.abs(gap), start[rows])
        start[rows] = np.where(log_p > U_ZERO, log_p, start[rows])
        p1, p2 = np.minimum(np.exp(log_p) + np.maximum([gap, -gap], 0), 1)
        one, two = Score(fit.design.take(a), searchable(p1)), Score(fit.design.take(b), searchable(p2))
        return beyond_limit(*_combined(one, two, test), z)

    def onward(distance: Floats, rows: Ints) -> Floats:
        further = distance + np.sign(z) * np.maximum(1.0, _GROWTH * np.abs(distance))
        return further.clip((-1 - centre[rows]) / unit[rows], (1 - centre[rows]) / unit[rows])

    return (centre + unit * next_crossing(rejection, np.zeros(len(first)), onward, z > 0)).clip(-1, 1)
