"""A check of the model: does positivity rise with pool size as it should?

Let a pool of k be infected with chance 1 - exp(-t * k ** g), with each stratum its own t. The model says
g = 1. Dilution, or infected individuals that come in clumps, makes g smaller.
"""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.model.counts import Counts
from poolwise.model.diluted import Diluted
from poolwise.model.kernel import Kernel, likelihood
from poolwise.model.peaks import find_peaks
from poolwise.model.scale import U_END
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.normal import normal_cdf, two_sided_z
from poolwise.numerics.roots import maximise, secant

_EXPONENTS = np.array([-1.0]), np.array([3.0])
# Log likelihoods this close are level.
_LEVEL_WITH = 1e-6
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class SizeCheck:
    """`counts` holds the strata that say anything about g, and `expected` their cells' positives if g = 1.

    The exponent is NaN where the likelihood has no peak inside the range searched, and a limit where it lies outside.
    """

    exponent: float
    lower: float
    upper: float
    p_value: float
    counts: Counts
    expected: Floats


def _likelihood(counts: Counts, exponent: float) -> Kernel:
    """Dilution goes by the true size, whatever the exponent."""
    effective = replace(counts, size=counts.size**exponent)
    if counts.dilution:
        return Kernel.of_factor(effective, Diluted.of(counts, effective.size))
    return likelihood(effective)


def _best_fit(counts: Counts, exponent: float) -> tuple[Floats, float]:
    """Each stratum's best log hazard, and the log likelihood of them all."""
    u, height = np.empty(counts.strata), 0.0
    for block in counts.blocks(np.arange(counts.strata)):
        u[block], heights, _ = find_peaks(_likelihood(counts.take(block), exponent), U_END).highest()
        height += heights.sum()
    return u, height


def _expected(counts: Counts, u: Floats) -> Floats:
    return counts.pools * counts.assay.chances(counts.size, np.exp(u)[counts.stratum])[0]


def unchecked_sizes(counts: Counts) -> SizeCheck:
    """The expected positives alone, where no stratum says anything about g."""
    counts = counts.take(np.flatnonzero(counts.cells))
    return SizeCheck(np.nan, np.nan, np.nan, np.nan, counts, _expected(counts, _best_fit(counts, 1.0)[0]))


def check_sizes(counts: Counts, level: float) -> SizeCheck | None:
    """The likelihood-ratio test of g = 1, with profile limits for g. None if no stratum says anything about it."""
    varied = counts.total(counts.size != counts.size[counts.first_cell[counts.stratum]]) > 0
    telling = varied & (counts.total_positives > 0) & (counts.total_positives < counts.total_pools)
    if not telling.any():
        return None
    counts = counts.take(telling.nonzero()[0])
    profile = np.vectorize(lambda exponent: _best_fit(counts, exponent)[1], otypes=[float])
    best, height = maximise(profile, *_EXPONENTS)
    cut = height - two_sided_z(level) ** 2 / 2

    def shortfall(exponent: Floats, rows: Rows) -> Floats:
        return np.array([-1, 1])[rows] * (cut - profile(exponent))

    lower, upper = secant(
        shortfall, np.append(_EXPONENTS[0], best), np.append(best, _EXPONENTS[1]), tolerance=_TOLERANCE
    )
    at_ends = profile(np.concatenate(_EXPONENTS))
    lower, upper = np.where(at_ends >= cut, np.nan, [lower, upper])
    exponent = np.nan if at_ends.max() >= height[0] - _LEVEL_WITH else best[0]
    u, modelled = _best_fit(counts, 1.0)
    p_value = 2 * normal_cdf(-np.sqrt(2 * max(height[0] - modelled, 0)))
    return SizeCheck(exponent, lower, upper, p_value, counts, _expected(counts, u))
