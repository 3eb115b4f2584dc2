"""A Beta prior learned from all the strata, by their marginal likelihood (Luo 2012, equation 2.2):

    m_i(alpha, beta) = integral of L_i(p) Beta(p; alpha, beta) dp

Alpha and beta get a posterior of their own, on a grid, proportional to their prior times the product of the m_i.
Stratum i's prior is the mixture of Betas with those weights divided by m_i. So its interval carries the doubt about
alpha and beta, and counts no pool twice.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.strata.factors import BetaMixture
from poolwise.inference.strata.priors import Prior
from poolwise.model.counts import Counts
from poolwise.model.kernel import Kernel, likelihood_table
from poolwise.model.scale import U_ONE, U_ZERO, prevalence
from poolwise.numerics.arrays import NEGLIGIBLE_LOG, Floats, Ints, relative_exp
from poolwise.progress import in_parallel

FEWEST_STRATA = 3
# Strata are taken to differ by at least 10%: pooled data can rarely show less, and a tighter prior would
# let intervals collapse. Likelihoods are tabulated in bins of u, and for the fit tempered, to that resolution.
_ALPHA_RANGE = (0.02, 100.0)
_BIN_WIDTH = 0.1
_MOST_POSITIVES = 100
# The bins go down to this many infected individuals in the largest stratum, and the mean to this many in all.
_FEWEST_IN_A_STRATUM, _FEWEST_IN_ALL = 0.003, 0.01
_HIGHEST_LOG_ODDS = 3.0
# A Beta's upper tail is too light for real hot spots, which it would shrink too far. So each stratum has
# this chance of coming instead from a broad Beta with this many times the mean.
_OUTLIER_SHARE, _OUTLIER_FACTOR = 0.1, 4.0

# The grid of (log odds of the mean, log alpha), and the fall in the log posterior at which its points are dropped.
_GRID_POINTS, _LOG_DROP = 13, 8.0
# The grid closes in until what it holds fills this share of it. Where that reaches an edge, it grows by some cells.
_FILLED, _GROWTH, _MOST_PASSES = 0.45, 5, 20
_FEW_STRATA, _MANY_STRATA = 100, 4000
_SAMPLED_STRATA, _STRATA_AT_A_TIME = 2000, 4096


def _binned_likelihoods(counts: Counts, edges: Floats) -> Floats:
    """Each stratum's likelihood (a row) below the edges, between each pair, and above them."""
    informative = np.minimum(counts.total_positives, counts.total_pools - counts.total_positives)
    tempered = counts.scaled(_MOST_POSITIVES / np.maximum(informative, _MOST_POSITIVES))
    well_below = max(edges[0] - 3, U_ZERO)
    u = np.concatenate([[well_below], (edges[1:] + edges[:-1]) / 2, [U_ONE]])
    return relative_exp(likelihood_table(tempered, u), axis=1)[0]


def _binned_priors(edges: Floats, alpha: Floats, beta: Floats) -> Floats:
    """Each prior's mass (a column) in the same bins. The product of the two tables is m."""
    from scipy.special import betainc

    from_cdf = np.diff(betainc(alpha, beta, prevalence(edges)[:, None]), axis=0, prepend=0, append=1)
    from_survival = -np.diff(betainc(beta, alpha, np.exp(-np.exp(edges))[:, None]), axis=0, prepend=1, append=0)
    # Differences of whichever tail is small keep the precision that an outlying stratum needs.
    return np.maximum(np.where(from_cdf.cumsum(axis=0) < 0.5, from_cdf, from_survival), np.exp(NEGLIGIBLE_LOG))


def _shapes(points: Floats) -> tuple[Floats, Floats]:
    """Alpha and beta from the log odds of the mean and log alpha, which are nearly independent."""
    log_odds, log_alpha = points
    return np.exp(log_alpha), np.exp(log_alpha - log_odds)


@dataclass(frozen=True, eq=False)
class LearnedPrior(Prior):
    """`weight` is the posterior of each (alpha, beta), from that many `strata`."""

    alpha: Floats
    beta: Floats
    weight: Floats
    edges: Floats
    strata: int
    learned: ClassVar[bool] = True

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        from scipy.special import betaln, log_softmax

        marginal = _binned_likelihoods(counts, self.edges) @ _binned_priors(self.edges, self.alpha, self.beta)
        from_others = log_softmax(np.log(self.weight) - np.log(marginal), axis=1)
        as_outlier = np.full(counts.strata, np.log(_OUTLIER_SHARE))
        log_weight = np.column_stack([from_others + np.log1p(-_OUTLIER_SHARE), as_outlier])
        typical_alpha, typical_beta = self.typical_shapes
        alpha = np.append(self.alpha, 1.0)
        beta = np.append(self.beta, max(typical_beta / typical_alpha / _OUTLIER_FACTOR, 1.0))
        return kernel.with_factor(BetaMixture(alpha, beta, np.ascontiguousarray((log_weight - betaln(alpha, beta)).T)))

    @property
    def typical_shapes(self) -> tuple[float, float]:
        """The geometric means of alpha and beta."""
        return float(np.exp(self.weight @ np.log(self.alpha))), float(np.exp(self.weight @ np.log(self.beta)))

    def typical_range(self, share: float) -> tuple[float, float]:
        """The central range that holds this share of the strata."""
        from scipy.special import betaincinv

        low, high = betaincinv(*self.typical_shapes, [(1 - share) / 2, (1 + share) / 2])
        return low, high

    def __str__(self) -> str:
        return "learn (beta:{:.3g},{:.4g})".format(*self.typical_shapes)


@dataclass(frozen=True)
class Learn(Prior):
    """Asks for a prior learned from the strata."""

    from_the_strata = True

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        cause = f"{mention('prior', self)} needs the strata of a file, so it cannot be used here."
        raise InputError(cause, "prior", "Give beta:A,B.")

    def fitted(self, counts: Counts) -> Prior:
        solved, representative = counts.distinct()
        copies = np.bincount(representative, minlength=counts.strata)[solved]
        if copies.sum() < FEWEST_STRATA:
            raise InputError(
                f"{mention('prior', self)} needs at least {FEWEST_STRATA} tested strata to learn from.",
                "prior",
                f"Leave {mention('prior')} out, or give a file and divide it into strata.",
            )
        if not 0 < counts.positives.sum() < counts.pools.sum():
            raise InputError(
                f"{mention('prior', self)} needs both positive and negative pools to learn from.",
                "prior",
                f"Leave {mention('prior')} out: the default gives each stratum a sound bound.",
            )
        lowest_edge = np.log(_FEWEST_IN_A_STRATUM / counts.individuals.max())
        edges = np.arange(U_ONE, lowest_edge - _BIN_WIDTH, -_BIN_WIDTH)[::-1]
        table = _binned_likelihoods(counts.take(solved), edges)
        limits = np.array(
            [[np.log(_FEWEST_IN_ALL / counts.individuals.sum()), _HIGHEST_LOG_ODDS], np.log(_ALPHA_RANGE)]
        )
        points, weight = _hyperposterior(table, copies, edges, limits)
        if copies.sum() > _MANY_STRATA:
            points, weight = _sigma_points(points, weight)
        return LearnedPrior(*_shapes(points), weight, edges, int(copies.sum()))

    def __str__(self) -> str:
        return "learn"


def _on_grid(table: Floats, copies: Ints, edges: Floats, box: Floats, mean_points: int) -> tuple[Floats, Floats]:
    """The points of a grid over the box that hold any of the posterior, and their weights.

    The log odds of the mean are flat a priori, and alpha / (1 + alpha) is uniform, so log alpha is logistic.
    """
    counts = mean_points, _GRID_POINTS
    midpoints = (np.linspace(low, high, 2 * count + 1)[1::2] for (low, high), count in zip(box, counts, strict=True))
    points = np.stack(np.meshgrid(*midpoints, indexing="ij")).reshape(2, -1)
    log_prior = -2 * np.logaddexp(points[1] / 2, -points[1] / 2)
    priors = _binned_priors(edges, *_shapes(points))

    def log_marginal(block: slice) -> Floats:
        return copies[block].astype(float) @ np.log(table[block] @ priors)

    blocks = [slice(start, start + _STRATA_AT_A_TIME) for start in range(0, len(table), _STRATA_AT_A_TIME)]
    logs = log_prior + sum(in_parallel(log_marginal, blocks, "Learning the prior"))
    held = logs > logs.max() - _LOG_DROP
    weight = np.exp(logs[held] - logs.max())
    return points[:, held], weight / weight.sum()


def _hyperposterior(table: Floats, copies: Ints, edges: Floats, limits: Floats) -> tuple[Floats, Floats]:
    """The posterior of the prior's shape, on a grid that closes in on it. `limits` has a (low, high) for each axis."""
    box = limits.copy()
    # A sample of many strata finds the neighbourhood cheaply; all of them then settle it.
    strides = [len(table) // _SAMPLED_STRATA, 1] if len(table) > 4 * _SAMPLED_STRATA else [1]
    for stride in strides:
        for _ in range(_MOST_PASSES):
            points, weight = _on_grid(table[::stride], copies[::stride], edges, box, _GRID_POINTS)
            held = np.stack([points.min(axis=1), points.max(axis=1)], axis=1)
            cell = np.diff(box) / _GRID_POINTS
            spills = (np.abs(held - box) < cell) & (box != limits)
            if not spills.any() and (np.diff(held) >= _FILLED * np.diff(box)).all():
                break
            margin = np.where(spills, _GROWTH, 1) * cell
            box = (held + margin * [-1, 1]).clip(limits[:, :1], limits[:, 1:])
    if copies.sum() < _FEW_STRATA:
        # The mean is then sharp where alpha is large and vague where it is small, which takes a finer grid.
        return _on_grid(table, copies, edges, box, 3 * _GRID_POINTS)
    return points, weight


def _sigma_points(points: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Three points with the same mean and covariance: enough once thousands of strata have spoken."""
    mean = points @ weight
    centred = points - mean[:, None]
    variances, axes = np.linalg.eigh((centred * weight) @ centred.T)
    angles = 2 * np.pi * np.arange(3) / 3
    triangle = np.sqrt(2) * np.stack([np.cos(angles), np.sin(angles)])
    return mean[:, None] + (axes * np.sqrt(np.maximum(variances, 0))) @ triangle, np.full(3, 1 / 3)
