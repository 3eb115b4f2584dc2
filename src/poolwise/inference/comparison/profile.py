"""Profile-likelihood limits for a difference or ratio, and the likelihood-ratio test across groups."""

import numpy as np

from poolwise.core.arrays import Floats, Ints, sums
from poolwise.core.counts import Counts
from poolwise.core.peaks import fall_point
from poolwise.core.roots import maximise
from poolwise.core.scale import prevalence
from poolwise.inference.comparison.contrasts import Contrast
from poolwise.inference.fit import Fit


def profile_limit(fit: Fit, first: Ints, second: Ints, contrast: Contrast, z: float) -> Floats:
    """The furthest contrast, on its scale, at which the two log likelihoods have fallen by z ** 2 / 2 in all.

    An angle shares that fall between the groups, and each goes as far as its share allows. Groups with no
    positives or only positives then need no rule of their own.
    """

    def moved(groups: Ints, share: Floats, upward: bool) -> Floats:
        rows = np.broadcast_to(groups, share.shape).ravel()
        deviate = abs(z) * np.where(share > 1e-6, share, 0).ravel()
        u = fall_point(fit.likelihood.take(rows), fit.peaks.take(rows), deviate, upward)
        return contrast.scale(prevalence(u)).reshape(share.shape)

    def reach(angle: Floats) -> Floats:
        return np.sign(z) * (moved(first, np.cos(angle), z > 0) - moved(second, np.sin(angle), z < 0))

    points = 5 if fit.likelihood.unimodal else 17
    return np.sign(z) * maximise(reach, np.zeros(len(first)), np.full(len(first), np.pi / 2), points)[1]


def highest_likelihood(counts: Counts) -> Floats:
    """Up to a constant that adds over pools."""
    height = np.zeros(counts.strata)
    for block in counts.blocks((counts.cells > 0).nonzero()[0]):
        height[block] = Fit(counts.take(block)).peaks.highest()[1]
    return height


def signed_root(fit: Fit, first: Ints, second: Ints) -> Floats:
    """The root of the likelihood-ratio statistic that a pair is alike: positive where the first's MLE is higher."""
    pair = np.arange(len(first))
    joined = fit.counts.take(np.concatenate([first, second])).merged(np.concatenate([pair, pair]), len(pair))
    height = fit.peaks.highest()[1]
    gain = height[first] + height[second] - highest_likelihood(joined)
    return np.sign(fit.mle[first] - fit.mle[second]) * np.sqrt(2 * np.maximum(gain, 0))


def homogeneity_test(counts: Counts, family: Ints, families: int) -> tuple[Floats, Floats, Floats]:
    """Whether the groups of each family share one prevalence: the statistic, its df and the p-value."""
    from scipy.special import chdtrc

    apart = sums(family, highest_likelihood(counts), families)
    statistic = 2 * np.maximum(apart - highest_likelihood(counts.merged(family, families)), 0)
    df = sums(family, counts.cells > 0, families) - 1
    statistic[df < 1] = df[df < 1] = np.nan
    return statistic, df, chdtrc(df, statistic)
