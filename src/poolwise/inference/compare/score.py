"""Score limits for a difference (Gart and Nam 1990; Biggerstaff 2008)."""

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.score import ScoreTest, beyond_limit
from poolwise.model.information import Score
from poolwise.model.scale import U_ZERO, searchable
from poolwise.numerics.arrays import EVERY, Floats, Ints, Rows
from poolwise.numerics.roots import newton, next_crossing

_WIDEST = 1 - 1e-12


def _constrained(fit: Fit, lesser: Ints, greater: Ints, gap: Floats, start: Floats) -> Floats:
    """The log of the lesser prevalence, when the likelihood is highest given the gap between the two."""

    def descent(log_p: Floats, rows: Rows) -> tuple[Floats, Floats]:
        low, slope, bend = np.exp(log_p), np.zeros(1), np.zeros(1)
        for groups, p in ((lesser[rows], low), (greater[rows], low + gap[rows])):
            u = searchable(p := np.minimum(p, 1 - 1e-16))
            _, first, second = fit.likelihood.take(groups).slopes(u)
            t, stretch = np.exp(u), 1 / (np.exp(u) * (1 - p))
            slope, bend = slope + first * stretch, bend + (second - first + first * t) * stretch**2
        return -slope * low, -(bend * low + np.minimum(slope, 0)) * low

    found = np.full(len(gap), U_ZERO)
    inside = (descent(found, EVERY)[0] < 0).nonzero()[0]
    top = np.log1p(-gap[inside])
    found[inside] = newton(lambda x, rows: descent(x, inside[rows]), U_ZERO, top, np.minimum(start[inside], top - 0.1))
    return found


def score_limit(fit: Fit, first: Ints, second: Ints, test: ScoreTest, z: float) -> Floats:
    """The first difference, going out from that of the MLEs, that the test rejects.

    Each group's score is weighted by its variance, so one whose prevalence sits at 0 drops out.
    """
    centre = fit.mle[first] - fit.mle[second]
    error = np.maximum(Score(fit.design, searchable(fit.mle)).standard_error, 1 / fit.counts.individuals)
    unit = np.minimum(np.hypot(error[first], error[second]), 0.2)
    last = np.log(np.minimum(fit.mle[first], fit.mle[second]) + 0.1 * unit)

    def rejection(x: Floats, rows: Rows) -> Floats:
        a, b, gap = first[rows], second[rows], (centre[rows] + x * unit[rows]).clip(-_WIDEST, _WIDEST)
        log_low = _constrained(fit, np.where(gap < 0, a, b), np.where(gap < 0, b, a), np.abs(gap), last[rows])
        last[rows] = np.where(log_low > U_ZERO, log_low, last[rows])
        one, two = (
            Score(fit.design.take(groups), searchable(np.minimum(np.exp(log_low) + np.maximum(side * gap, 0), 1)))
            for groups, side in ((a, 1), (b, -1))
        )
        spread = np.hypot(one.standard_error, two.standard_error)
        w1, w2 = one.standard_error / spread, two.standard_error / spread
        statistic = w1 * one.standardised - w2 * two.standardised
        if test.bias:
            statistic -= (w2 * w2 * one.bias - w1 * w1 * two.bias) / spread
        skewness = w1**3 * one.skewness - w2**3 * two.skewness if test.skew else 0
        return beyond_limit(statistic, skewness, z)

    def onward(x: Floats, rows: Ints) -> Floats:
        further = x + np.sign(z) * np.maximum(1.0, 0.4 * np.abs(x))
        return further.clip((-1 - centre[rows]) / unit[rows], (1 - centre[rows]) / unit[rows])

    return (centre + unit * next_crossing(rejection, np.zeros(len(first)), onward, z > 0)).clip(-1, 1)
