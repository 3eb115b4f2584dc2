"""Each cluster's own prevalence, which borrows from the other clusters."""

import numpy as np

from poolwise.inference.clusters.innermost import Innermost
from poolwise.inference.clusters.joint_grid import JointPosterior, margin_of
from poolwise.inference.clusters.moments import logit_of_mean
from poolwise.inference.clusters.nested_likelihood import NestedLikelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import total_sd
from poolwise.numerics.arrays import TINY, Floats
from poolwise.numerics.grids import Grid
from poolwise.numerics.normal import normal_deviates

_FURTHEST_LOGIT = 150.0
# Sums of masses are good to about this, so no smaller tail is told from 0.
_LEAST_TAIL = 1e-15
# A low SD is this quantile of its posterior.
_LOW = 0.05


def _edges(grid: Grid) -> Floats:
    return (grid.points[1:] + grid.points[:-1]) / 2 - np.diff(grid.step) / 8


def _deviates_at_edges(mass: Floats) -> Floats:
    """Each row's CDF as a normal deviate, by the midpoint rule with its Euler-Maclaurin correction."""
    mass = mass / np.maximum(mass.sum(axis=1, keepdims=True), TINY)
    cdf = np.maximum.accumulate(mass.cumsum(axis=1)[:, :-1] + np.diff(mass, axis=1) / 24, axis=1)
    return normal_deviates(cdf, _LEAST_TAIL)


def _outer_deviates(model: NestedLikelihood, posterior: JointPosterior, level: int) -> Floats:
    """An outer cluster's prevalence is the mean over the clusters within it, so it depends on their SDs.

    Its CDF is found for each value of those, and the CDFs are then mixed.
    """
    from scipy.special import ndtr

    edges = _edges(model.grids[level])
    inner_sd = total_sd(posterior.sds[level + 1 :])
    # Beyond this the mean is 0 or 1 to rounding.
    logits = edges.clip(-_FURTHEST_LOGIT, _FURTHEST_LOGIT)
    means = logit_of_mean(logits, inner_sd) + (edges - logits)
    cdf, total = np.zeros((1, len(edges))), np.zeros((1, 1))
    for sd_indices, mass in model.outer_masses(posterior.mass, level):
        # Where, among the edges, the cluster's logit must be for its mean to be at each edge.
        position = np.interp(edges, means[sd_indices], np.arange(len(edges)))
        below = np.minimum(position.astype(np.intp), len(edges) - 2)
        deviates, beyond = _deviates_at_edges(mass), position - below
        weight = mass.sum(axis=1, keepdims=True)
        cdf = cdf + weight * ndtr((1 - beyond) * deviates[:, below] + beyond * deviates[:, below + 1])
        total = total + weight
    return normal_deviates(np.maximum.accumulate(cdf / total, axis=1), _LEAST_TAIL)


def cluster_quantiles(
    nesting: Nesting, posterior: JointPosterior, level: int, probabilities: Floats, threshold: float | None
) -> tuple[Floats, Floats]:
    """The prevalence of each cluster of a level: a row for each quantile, and its chance to be below the threshold."""
    from scipy.special import expit, logit, ndtr

    # A cluster's posterior is no sharper than a low SD of its level and the doubt about the mean make it.
    levels_within = len(posterior.sds) - 1 - level
    low_sd = posterior.sds[level][np.searchsorted(margin_of(posterior.mass, levels_within).cumsum(), _LOW)]
    sharpest = float(np.hypot(low_sd, nesting.overall[1]))
    innermost = Innermost.of(nesting) if levels_within else Innermost.of(nesting, sharpest)
    model = NestedLikelihood(nesting, innermost, posterior.mu, posterior.sds, {level: sharpest})
    if not levels_within:
        deviates = _deviates_at_edges(model.cluster_masses(posterior.mass))
    else:
        deviates = _outer_deviates(model, posterior, level)

    edges = _edges(model.grids[level])
    wanted, threshold_logit = normal_deviates(probabilities), logit(threshold or 0.5)
    quantiles = np.array([np.interp(wanted, row, edges) for row in deviates]).T
    at_threshold = [np.interp(threshold_logit, edges, row) for row in deviates]
    return expit(quantiles), ndtr(at_threshold)
