"""Profile-likelihood limits for a difference or ratio, and the likelihood-ratio test across groups."""

import numpy as np

from poolwise.inference.compare.contrasts import Contrast
from poolwise.inference.compare.shared_assay import SharedAssay
from poolwise.inference.strata.fit import Fit
from poolwise.model.counts import Counts
from poolwise.model.peaks import drop_point
from poolwise.model.scale import U_ONE, U_ZERO, prevalence
from poolwise.numerics.arrays import EVERY, Floats, Ints, Rows, sums
from poolwise.numerics.roots import maximise

# With this many infected individuals expected, a prevalence is as good as 0.
_UNSEEN = 1e-4
# A cosine or sine below this is the 0 at an end of the range.
_LEAST_SHARE = 1e-6
# The points that `maximise` starts from: angles for likelihoods with one peak or several, and common prevalences.
_ANGLES, _ANGLES_FOR_SEVERAL_PEAKS, _PREVALENCES = 5, 17, 129


def profile_limit(
    fit: Fit, first: Ints, second: Ints, contrast: Contrast, z: float, error_ratio: Floats | float = 1.0
) -> Floats:
    """The furthest contrast, on its scale, at which the two log likelihoods have fallen by z ** 2 / 2 in all.

    One group falls by (z cos a)^2 / 2 and the other by (z sin a)^2 / 2, each going as far as that allows, and the
    angle a is the one that parts them most. Groups with no positives or only positives then need no rule of their own.
    Each pair's z is multiplied by its `error_ratio`.
    """

    def moved(groups: Ints, share: Floats, upward: bool) -> Floats:
        deviate = abs(z) * error_ratio * np.where(share > _LEAST_SHARE, share, 0)
        of_pair: Rows = EVERY
        if (deviate == deviate[:, :1]).all():
            # The search starts from the same angles for every pair, so each group need move only once.
            groups, of_pair = np.unique(groups, return_inverse=True)
            deviate = deviate[:, : len(groups)]
        rows = np.broadcast_to(groups, deviate.shape).ravel()
        u = drop_point(fit.likelihood.take(rows), fit.peaks.take(rows), deviate.ravel(), upward)
        return contrast.scale(prevalence(u)).reshape(deviate.shape)[:, of_pair]

    def reach(angle: Floats) -> Floats:
        return np.sign(z) * (moved(first, np.cos(angle), z > 0) - moved(second, np.sin(angle), z < 0))

    points = _ANGLES if fit.likelihood.unimodal else _ANGLES_FOR_SEVERAL_PEAKS
    return np.sign(z) * maximise(reach, np.zeros(len(first)), np.full(len(first), np.pi / 2), points)[1]


def highest_likelihood(counts: Counts) -> Floats:
    """Of each stratum's results, pool by pool, so that it adds over strata."""
    height = np.zeros(counts.strata)
    for block in counts.blocks((counts.cells > 0).nonzero()[0]):
        height[block] = Fit(counts.take(block)).peaks.highest().height
    return height


def highest_in_common(counts: Counts, family: Ints, families: int) -> Floats:
    """The highest likelihood of each family's groups if they share one prevalence."""
    if not counts.integrated:
        return highest_likelihood(counts.merged(family, families))
    # Clustered groups each keep their own spread, so their likelihoods add but their pools do not merge.
    tested = np.flatnonzero(counts.cells > 0)
    fit, family = Fit(counts.take(tested)), family[tested]
    peak = np.maximum(fit.peaks.highest().location, np.log(_UNSEEN / fit.counts.individuals))
    low, high = np.full(families, U_ONE), np.full(families, U_ZERO)
    np.minimum.at(low, family, peak)
    np.maximum.at(high, family, peak)

    def together(u: Floats) -> Floats:
        return np.stack([sums(family, row, families) for row in fit.likelihood.value(u[:, family])])

    return maximise(together, np.minimum(low, high), high, _PREVALENCES)[1]


def signed_root(fit: Fit, first: Ints, second: Ints) -> Floats:
    """The root of the likelihood-ratio statistic that a pair is alike: positive where the first's MLE is higher."""
    pair = np.arange(len(first))
    both = fit.counts.take(np.concatenate([first, second]))
    height = fit.peaks.highest().height
    gain = height[first] + height[second] - highest_in_common(both, np.concatenate([pair, pair]), len(pair))
    return np.sign(fit.mle[first] - fit.mle[second]) * np.sqrt(2 * np.maximum(gain, 0))


def _highest_apart(counts: Counts, family: Ints, families: int) -> Floats:
    """The highest likelihood of each family's groups if each has its own prevalence. A lone group's is not needed."""
    if not counts.doubt:
        return sums(family, highest_likelihood(counts), families)
    heights, tested = np.zeros(families), np.flatnonzero(counts.cells > 0)
    shared = SharedAssay(Fit(counts.take(tested)))
    for number in np.flatnonzero(np.bincount(family[tested]) > 1):
        heights[number] = shared.highest(np.flatnonzero(family[tested] == number))
    return heights


def homogeneity_test(counts: Counts, family: Ints, families: int) -> tuple[Floats, Floats, Floats]:
    """Whether the groups of each family share one prevalence: the statistic, its df and the p-value.

    The statistic is twice the log likelihood that is gained by giving each its own, and is taken as chi-squared.
    """
    from scipy.special import chdtrc

    apart = _highest_apart(counts, family, families)
    statistic = 2 * np.maximum(apart - highest_in_common(counts, family, families), 0)
    df = sums(family, counts.cells > 0, families) - 1
    statistic[df < 1] = df[df < 1] = np.nan
    return statistic, df, chdtrc(df, statistic)
