"""The guarded interval: posterior limits, widened until the prior supplies no bound that the data do not.

Each limit is the furthest of these, where alpha = 1 - level:

1. The posterior's own: the shortest interval, or a quantile for a one-sided bound.
2. The likelihood-ratio limit, for an upper limit and for a one-sided lower bound.
3. The floor, for an upper limit: the prevalence at which the negative pools would all be negative with chance
   alpha. It is the exact bound of a clean survey, and positive pools beside them must not lower it.
4. For a one-sided bound, or in a coarse sample: the last prevalence at which the observed counts have the chance
   of that limit's tail.

With the first two alone, exact coverage of 95% intervals falls to 0.78. benchmarks/coverage.py shows that with
all four it stays above 0.90.

With retests or mixed pools, the finest pools give the floor, and say how far the fourth limit lets the likelihood fall.
"""

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.priors import Beta
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.kernel import log_orderings
from poolwise.model.peaks import drop_point
from poolwise.model.scale import prevalence, searchable
from poolwise.numerics.arrays import Flags, Floats
from poolwise.numerics.normal import normal_cdf, two_sided_z

# A sample is coarse if it has few negative pools, too small for the prior to lean towards 0. Enumeration set both
# numbers: past them, coverage needs no help.
FEW_POOLS = 20
SMALL_POOL = 8
# Of Gauss's rule over an uncertain accuracy. It only finds the strata that may need the floor.
_ORDER_OF_FLOOR = 4


def _last_likely(counts: Counts, chance: float, upward: bool) -> Floats:
    """The highest (or lowest) prevalence at which the counts have that chance; NaN if they have it nowhere."""
    fit = Fit(counts if counts.finest else counts.unclustered())
    design = Fit(counts.finest) if counts.finest else fit
    headroom = design.peaks.highest().height + log_orderings(design.counts) - np.log(chance)
    deviate = np.sqrt(2 * np.maximum(headroom, 0))
    return np.where(headroom > 0, prevalence(drop_point(fit.likelihood, fit.peaks, deviate, upward)), np.nan)


def _log_chance_of_negatives(counts: Counts, p: Floats) -> Floats:
    """That the negative pools would all be negative."""
    t = np.exp(searchable(p))[counts.stratum]

    def log_chance(assay: Assay) -> Floats:
        negative = np.maximum(assay.chances(counts.size, t)[1], np.finfo(float).tiny)
        return counts.total((counts.pools - counts.positives) * np.log(negative))

    if not counts.doubt:
        return log_chance(counts.assay)
    nodes = counts.doubt.nodes(_ORDER_OF_FLOOR)
    logs = np.array([log_chance(assay) for assay in counts.assay.at_each(nodes)])
    return np.logaddexp.reduce(logs + np.log(nodes.weights)[:, None])


def _with_floor(counts: Counts, upper: Floats, alpha: float) -> Floats:
    """For a perfect test the floor is 1 - alpha^(1/n), with n the individuals in negative pools."""
    negatives = counts.pools - counts.positives
    cleared = counts.total(negatives * counts.size)
    with np.errstate(divide="ignore"):
        floor = -np.expm1(np.log(alpha) / cleared)
    floored = np.where(counts.imperfect, upper, np.maximum(upper, floor))
    if counts.imperfect.any():
        too_low = counts.imperfect & (upper < 1) & (_log_chance_of_negatives(counts, upper) > np.log(alpha))
        floored[too_low] = 1
        if len(rows := np.flatnonzero(too_low & (cleared > 0))):
            floored[rows] = np.fmax(upper[rows], _last_likely(counts.take(rows).negative_pools(), alpha, upward=True))
    return floored


def _with_room_for_clusters(fit: Fit, upper: Floats, alpha: float) -> Floats:
    """A survey may have missed the few bad clusters, which gives the likelihood of the mean a long upper tail.

    The default prior would cut that short. So a clean survey gets its floor from this likelihood too, and any
    other survey at least the one-sided bound of a flat prior.
    """
    if not fit.counts.integrated or fit.counts.finest:
        return upper
    clean_limit = fit.likelihood_limit(np.sqrt(-2 * np.log(alpha)))
    flat_limit = Fit(fit.counts, Beta(1, 1)).posterior.quantile(1 - alpha)
    return np.maximum(upper, np.where(fit.counts.total_positives == 0, clean_limit, flat_limit))


def _guarded_upper(fit: Fit, upper: Floats, alpha: float) -> Floats:
    if fit.counts.doubt:
        upper = np.where(fit.unbounded(alpha), 1.0, upper)
    return _with_floor(fit.counts.design, _with_room_for_clusters(fit, upper, alpha), alpha)


def _widened_for_counts(counts: Counts, limit: Floats, tail: float, upward: bool, among: Flags | bool = True) -> Floats:
    if len(rows := np.flatnonzero(among & (counts.total_positives > 0))):
        further = np.fmax if upward else np.fmin
        limit = limit.copy()
        limit[rows] = further(limit[rows], _last_likely(counts.take(rows), tail, upward))
    return limit


def guarded_bound(fit: Fit, z: float) -> Floats:
    """The one-sided bound: upper for z > 0, and lower for z < 0."""
    alpha, upward = normal_cdf(-abs(z)), z > 0
    further = np.maximum if upward else np.minimum
    bound = further(fit.posterior.quantile(normal_cdf(z)), fit.likelihood_limit(z))
    if upward:
        bound = _guarded_upper(fit, bound, alpha)
    return _widened_for_counts(fit.counts, bound, alpha, upward)


def guarded_interval(fit: Fit, level: float) -> tuple[Floats, Floats]:
    counts, alpha = fit.counts, 1 - level
    lower, upper = fit.posterior.hpd(level)
    upper = np.maximum(upper, fit.likelihood_limit(two_sided_z(level)))
    upper = _guarded_upper(fit, upper, alpha)
    if counts.finest and counts.integrated:
        # The other strata were not integrated out, so the posterior alone may be too sure that this one has any.
        lower = np.minimum(lower, fit.likelihood_limit(-two_sided_z(level)))
    negative_pools = counts.design.total_pools - counts.design.total_positives
    coarse = (negative_pools < FEW_POOLS) & (counts.typical_size < SMALL_POOL)
    lower = _widened_for_counts(counts, lower, alpha / 2, False, coarse)
    return lower, _widened_for_counts(counts, upper, alpha / 2, True, coarse)
