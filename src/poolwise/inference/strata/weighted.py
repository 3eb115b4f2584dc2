"""The population-weighted prevalence T = sum(w p) of independent strata, whose shares w sum to 1.

The strata are profiled out: the height of T's curve is the highest that the product of the strata's curves gets
among all prevalences with that weighted mean. Summing their posteriors instead would add each stratum's prior to the
total, about one positive pool a stratum.

A curve is held by its two flanks: the prevalences at which its log has fallen by z^2 / 2, for each z of a ladder. Falls
add, so two strata share a fall of z as z cos(a) and z sin(a), and the flank of their sum is the furthest over all a.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.strata.estimators import MEDIAN
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.model.kernel import Kernel
from poolwise.model.peaks import Peaks, drop_point
from poolwise.model.scale import prevalence
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.normal import two_sided_z

# The ladder is dense near 0, since each of many strata takes a small part of a fall.
_LADDER = 7.5 * np.linspace(0, 1, 61) ** 2
_ANGLES = np.linspace(0, np.pi / 2, 33)
_FINE_LADDER = np.linspace(0, _LADDER[-1], 1500)
# The rows of a table of flanks. Lower flanks are negated, so that the furthest is always the greatest.
_POSTERIOR_LOWER, _POSTERIOR_UPPER, _LIKELIHOOD_LOWER, _LIKELIHOOD_UPPER = range(4)


def _between_rungs(z: Floats) -> tuple[Ints, Floats]:
    """The rung below each z, and how far z is from it to the next."""
    position = np.interp(z, _LADDER, np.arange(len(_LADDER)))
    rung = np.minimum(position.astype(np.intp), len(_LADDER) - 2)
    return rung, position - rung


def _flanks_of(kernel: Kernel, peaks: Peaks) -> list[Floats]:
    """The lower and the upper flank, each as (strata, ladder)."""
    top = peaks.highest().location
    lower, upper = ([top, *(drop_point(kernel, peaks, z, upward) for z in _LADDER[1:])] for upward in (False, True))
    return [-prevalence(np.stack(lower, axis=1)), prevalence(np.stack(upper, axis=1))]


def _strata_flanks(counts: Counts, method: Method, strata: Ints) -> Floats:
    """With axes (stratum, flank, ladder); NaN but for those strata."""
    flanks = np.full((counts.strata, 4, len(_LADDER)), np.nan)
    for block in counts.blocks(strata):
        fit = method.fit(counts.take(block))
        found = _flanks_of(fit.posterior.in_p, fit.posterior.peaks) + _flanks_of(fit.likelihood, fit.peaks)
        flanks[block] = np.stack(found, axis=1)
    return flanks


def _summed(flanks: Floats) -> Floats:
    """The flanks of the sum of these strata. Adding them by halves keeps the errors of interpolation few."""
    if len(flanks) == 1:
        return flanks[0]
    half = len(flanks) // 2
    total = np.zeros((4, len(_ANGLES), len(_LADDER)))
    for part, split in ((flanks[:half], np.cos(_ANGLES)), (flanks[half:], np.sin(_ANGLES))):
        summed = _summed(part)
        rung, beyond = _between_rungs(np.outer(split, _LADDER))
        total += (1 - beyond) * summed[:, rung] + beyond * summed[:, rung + 1]
    return total.max(axis=1)


@dataclass(frozen=True)
class _Curve:
    """A function of T, from the prevalences on its two flanks."""

    lower: Floats
    upper: Floats

    def limits(self, z: float) -> tuple[float, float]:
        """Where its log has fallen by z^2 / 2. A negative z, from a one-sided level under a half, swaps the sides."""
        lower, upper = (float(np.interp(abs(z), _LADDER, flank)) for flank in (self.lower, self.upper))
        return (lower, upper) if z >= 0 else (upper, lower)

    def _as_distribution(self) -> tuple[Floats, Floats]:
        """Rising values of T, and the share of the area that is below each."""
        lower, upper = (np.interp(_FINE_LADDER, _LADDER, flank) for flank in (self.lower, self.upper))
        points = np.concatenate([lower[::-1], upper])
        heights = np.exp(-(np.concatenate([_FINE_LADDER[::-1], _FINE_LADDER]) ** 2) / 2)
        area = np.append(0, np.cumsum(np.diff(points) * (heights[1:] + heights[:-1]) / 2))
        return points, area / area[-1]

    def quantile(self, probability: float) -> float:
        points, below = self._as_distribution()
        return float(np.interp(probability, below, points))

    def cdf(self, value: float) -> float:
        return float(np.interp(value, *self._as_distribution()))


def _summaries(flanks: Floats, method: Method, is_clean: bool, mean_upper: float) -> dict[str, float]:
    """The limits are the posterior's, widened so that the prior supplies no bound that the data do not.

    A test that misses leaves the likelihood level up to a prevalence of 1, and its area there says nothing. So the
    limit by area goes no higher than `mean_upper`, the weighted mean of the strata's own limits.
    """
    posterior = _Curve(-flanks[_POSTERIOR_LOWER], flanks[_POSTERIOR_UPPER])
    likelihood = _Curve(-flanks[_LIKELIHOOD_LOWER], flanks[_LIKELIHOOD_UPPER])
    alpha = 1 - method.level
    tail = alpha / 2 if method.bound == "both" else alpha
    z = np.sign(0.5 - tail) * two_sided_z(abs(1 - 2 * tail))

    lower = min(posterior.quantile(tail), posterior.limits(z)[0], likelihood.limits(z)[0])
    # A clean survey's limit is where the likelihood has fallen to alpha, which is the exact bound of one stratum.
    own_upper = likelihood.limits(np.sqrt(-2 * np.log(alpha)))[1] if is_clean else posterior.quantile(1 - tail)
    upper = max(own_upper, likelihood.limits(z)[1], min(likelihood.quantile(1 - alpha), mean_upper))
    estimate = posterior.quantile(0.5) if method.estimator == MEDIAN and not is_clean else float(posterior.upper[0])
    found = {
        "estimate": estimate,
        "lower": 0.0 if method.bound == "upper" else max(0.0, lower),
        "upper": 1.0 if method.bound == "lower" else min(upper, 1.0),
    }
    if method.threshold is not None:
        found["prob_below"] = posterior.cdf(method.threshold)
    return found


def weighted_means(
    counts: Counts, method: Method, weights: Floats, uppers: Floats, totals: list[Ints]
) -> list[dict[str, float]]:
    """The estimate, limits and `prob_below` of each total, from its list of tested strata with weights above 0."""
    if not totals:
        return []
    flanks = _strata_flanks(counts, method, np.unique(np.concatenate(totals)))
    positives = counts.total_positives
    found = []
    for strata in totals:
        shares = weights[strata] / weights[strata].sum()
        summed = _summed(flanks[strata] * shares[:, None, None])
        found.append(_summaries(summed, method, not positives[strata].any(), float(shares @ uppers[strata])))
    return found
