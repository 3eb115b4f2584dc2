"""A Beta prior learned from all the strata, by their marginal likelihood (Luo's equation 2.2).

Alpha and beta get a posterior of their own, on a grid. Each stratum's prior is then the mixture of Betas
that the other strata support, so its interval carries the doubt about them and counts no pool twice.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.strata.priors import Prior
from poolwise.model.counts import Counts
from poolwise.model.likelihood import Kernel, likelihood
from poolwise.model.mixture import BetaMixture
from poolwise.model.scale import U_ONE, U_ZERO, prevalence
from poolwise.numerics.arrays import Floats, Ints
from poolwise.progress import in_parallel

FEWEST_STRATA = 3
# Strata are taken to differ by at least 10%: pooled data can rarely show less, and a tighter prior would
# let intervals collapse. Likelihoods are tabulated, and for the fit tempered, to that resolution.
_ALPHA_RANGE = (0.02, 100.0)
_STEP = 0.1
_MOST_POSITIVES = 100
_GRID = 13
# A Beta's upper tail is too light for real hot spots, which it would shrink too far. So each stratum has
# this chance of coming instead from a broad Beta with this many times the mean.
_OUTLIER_SHARE, _OUTLIER_FACTOR = 0.1, 4.0
_LOG_DROP = 8.0
_FEW_STRATA, _MANY_STRATA = 100, 4000


def _likelihood_table(counts: Counts, edges: Floats) -> Floats:
    """Each stratum's likelihood (a row) below the edges, between each pair, and above them."""
    informative = np.minimum(counts.total_positives, counts.total_pools - counts.total_positives)
    tempered = counts.scaled(_MOST_POSITIVES / np.maximum(informative, _MOST_POSITIVES))
    u = np.concatenate([[max(edges[0] - 3, U_ZERO)], (edges[1:] + edges[:-1]) / 2, [U_ONE]])[:, None]
    table = np.empty((counts.strata, len(u)))
    for block in counts.blocks(np.arange(counts.strata)):
        logs = likelihood(tempered.take(block)).value(np.broadcast_to(u, (len(u), len(block))))
        table[block] = np.exp(np.maximum(logs - logs.max(axis=0), -200)).T
    return table


def _prior_masses(edges: Floats, alpha: Floats, beta: Floats) -> Floats:
    """Each prior's mass (a column) in the stretches of `_likelihood_table`. Their product is the evidence."""
    from scipy.special import betainc

    below = np.diff(betainc(alpha, beta, prevalence(edges)[:, None]), axis=0, prepend=0, append=1)
    above = -np.diff(betainc(beta, alpha, np.exp(-np.exp(edges))[:, None]), axis=0, prepend=1, append=0)
    # Differences of whichever tail is small keep the precision that an outlying stratum needs.
    return np.maximum(np.where(below.cumsum(axis=0) < 0.5, below, above), 1e-100)


def _shapes(points: Floats) -> tuple[Floats, Floats]:
    """Alpha and beta from the log odds of the mean and log alpha, which are nearly independent."""
    return np.exp(points[1]), np.exp(points[1] - points[0])


@dataclass(frozen=True, eq=False)
class LearnedPrior(Prior):
    alpha: Floats
    beta: Floats
    weight: Floats
    edges: Floats
    strata: int
    learned: ClassVar[bool] = True

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        from scipy.special import betaln, log_softmax

        evidence = np.log(_likelihood_table(counts, self.edges) @ _prior_masses(self.edges, self.alpha, self.beta))
        log_weight = log_softmax(np.log(self.weight) - evidence, axis=1) + np.log1p(-_OUTLIER_SHARE)
        log_weight = np.column_stack([log_weight, np.full(counts.strata, np.log(_OUTLIER_SHARE))])
        typical_alpha, typical_beta = self.typical_shapes
        alpha = np.append(self.alpha, 1.0)
        beta = np.append(self.beta, max(typical_beta / typical_alpha / _OUTLIER_FACTOR, 1.0))
        return kernel.with_factor(BetaMixture(alpha, beta, np.ascontiguousarray((log_weight - betaln(alpha, beta)).T)))

    @property
    def typical_shapes(self) -> tuple[float, float]:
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

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        raise InputError("--prior learn needs the strata of a file, so it cannot be used here. Give beta:A,B.", "prior")

    def fitted(self, counts: Counts) -> Prior:
        solved, twin = counts.distinct()
        copies = np.bincount(twin, minlength=counts.strata)[solved]
        if copies.sum() < FEWEST_STRATA:
            raise InputError(
                f"--prior learn needs at least {FEWEST_STRATA} tested strata to learn from. Add --by, or leave "
                "--prior out.",
                "prior",
            )
        if not 0 < counts.positives.sum() < counts.pools.sum():
            raise InputError(
                "--prior learn needs both positive and negative pools to learn from. Leave --prior out: "
                "the default gives each stratum a sound bound.",
                "prior",
            )
        edges = np.arange(U_ONE, np.log(0.003 / counts.individuals.max()) - _STEP, -_STEP)[::-1]
        table = _likelihood_table(counts.take(solved), edges)
        rarest = np.log(0.01 / counts.individuals.sum())
        points, weight = _hyperposterior(table, copies, edges, rarest)
        if copies.sum() > _MANY_STRATA:
            points, weight = _sigma_points(points, weight)
        return LearnedPrior(*_shapes(points), weight, edges, int(copies.sum()))

    def __str__(self) -> str:
        return "learn"


def _hyperposterior(table: Floats, copies: Ints, edges: Floats, rarest: float) -> tuple[Floats, Floats]:
    """Grid points that hold the posterior of the prior's shape, and their weights.

    The log odds of the mean are flat a priori, and alpha / (1 + alpha) is uniform.
    """
    limits = np.array([[rarest, 3.0], np.log(_ALPHA_RANGE)])
    box = limits.copy()

    def on_grid(rows: slice, mean_points: int) -> tuple[Floats, Floats]:
        axes = (np.linspace(a, b, 2 * count + 1)[1::2] for (a, b), count in zip(box, (mean_points, _GRID), strict=True))
        points = np.stack(np.meshgrid(*axes, indexing="ij")).reshape(2, -1)
        prior = -2 * np.logaddexp(points[1] / 2, -points[1] / 2)
        masses, part, repeats = _prior_masses(edges, *_shapes(points)), table[rows], copies[rows]
        blocks = [slice(start, start + 4096) for start in range(0, len(part), 4096)]
        logs = prior + sum(
            in_parallel(lambda block: repeats[block] @ np.log(part[block] @ masses), blocks, "Learning the prior")
        )
        held = logs > logs.max() - _LOG_DROP
        return points[:, held], np.exp(logs[held] - logs.max())

    # A sample of the strata finds the neighbourhood cheaply; all of them then settle it.
    samples = [slice(None, None, len(table) // 2000)] if len(table) > 8000 else []
    for rows in [*samples, slice(None)]:
        for _ in range(20):
            points, weight = on_grid(rows, _GRID)
            held, cell = np.stack([points.min(axis=1), points.max(axis=1)], axis=1), np.diff(box) / _GRID
            spills = (np.abs(held - box) < cell) & (box != limits)
            if not spills.any() and (np.diff(held) >= 0.45 * np.diff(box)).all():
                break
            box = (held + np.where(spills, 5, 1) * cell * [-1, 1]).clip(limits[:, :1], limits[:, 1:])
    if copies.sum() < _FEW_STRATA:
        # The mean is then sharp where alpha is large and vague where it is small, which takes a finer grid.
        points, weight = on_grid(slice(None), 3 * _GRID)
    return points, weight / weight.sum()


def _sigma_points(points: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Three points with the same mean and covariance: enough once thousands of strata have spoken."""
    mean = points @ weight
    values, vectors = np.linalg.eigh(((points.T - mean).T * weight) @ (points.T - mean))
    angles = 2 * np.pi * np.arange(3) / 3
    spread = vectors * np.sqrt(2 * np.maximum(values, 0)) @ np.stack([np.cos(angles), np.sin(angles)])
    return mean[:, None] + spread, np.full(3, 1 / 3)
