"""What users ask of a cluster model: the mean prevalence, the ICCs, and each cluster's own prevalence."""

from functools import cache

import numpy as np

from poolwise.inference.clusters.joint_grid import JointPosterior
from poolwise.inference.clusters.nested_likelihood import LOGIT_REACH, NestedLikelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import total_sd
from poolwise.model.logit_normal import logit_mean
from poolwise.numerics.arrays import TINY, Floats, Rows
from poolwise.numerics.gaussian import Smoother
from poolwise.numerics.grids import Focus, Grid
from poolwise.numerics.interpolation import refinement
from poolwise.numerics.normal import normal_deviates
from poolwise.numerics.roots import secant

# A grid is refined to about this many points, by a factor within this range.
_FINE_POINTS, _REFINEMENT = 300_000, (3, 100)
# The lines, and then the points, that are left out hold less than this mass in all.
_LINES_LEFT_OUT, _POINTS_LEFT_OUT = 1e-6, 1e-7
_LEAST_STRETCH = 1e-9
_QUANTILE_TOLERANCE = 1e-6
_FURTHEST_LOGIT = 150.0
# Sums of masses are good to about this, so no smaller tail is told from 0.
_LEAST_TAIL = 1e-15
# Floors that keep logits finite where the posterior has no mass.
_LEAST_MOMENT, _LEAST_MEAN, _ICC_RANGE = 1e-60, 1e-22, (1e-20, 1 - 1e-9)


class Distribution:
    """The posterior of a quantity whose logit is known at each point of the grid.

    The grid is refined along the axis on which the quantity moves most. Each point's mass is then spread evenly over
    the stretch of logits that it stands for, so that the CDF is no staircase.
    """

    def __init__(self, logit: Floats, mass: Floats) -> None:
        movement = [(np.abs(np.gradient(logit, axis=axis)) * mass).sum() for axis in range(mass.ndim)]
        axis = int(np.argmax(movement))
        logit, mass = (np.moveaxis(table, axis, -1).reshape(-1, mass.shape[axis]) for table in (logit, mass))
        lines = mass.sum(axis=1) > _LINES_LEFT_OUT / len(mass)
        for_mass, for_values = refinement(mass.shape[1], int(np.clip(_FINE_POINTS / mass[lines].size, *_REFINEMENT)))
        logit, mass = logit[lines] @ for_values.T, mass[lines] @ for_mass.T
        kept = np.abs(mass) > _POINTS_LEFT_OUT / mass.size
        self._logit, self._mass = logit[kept], mass[kept] / mass[kept].sum()
        self._per_stretch = 1 / np.maximum(np.abs(np.gradient(logit, axis=1)[kept]), _LEAST_STRETCH)

    def _mass_below(self, logit: float) -> float:
        share_less_half = ((logit - self._logit) * self._per_stretch).clip(-0.5, 0.5)
        return float(np.clip(self._mass @ share_less_half + 0.5, 0, 1))

    def quantile(self, probability: Floats) -> Floats:
        from scipy.special import expit

        wanted = normal_deviates(probability, 10 * _LEAST_TAIL)

        def excess(logits: Floats, rows: Rows) -> Floats:
            return normal_deviates(np.array([self._mass_below(x) for x in logits]), _LEAST_TAIL) - wanted[rows]

        low, high = (np.full(len(probability), end) for end in (self._logit.min(), self._logit.max()))
        return expit(secant(excess, low, high, tolerance=_QUANTILE_TOLERANCE))

    def cdf(self, value: float) -> float:
        return self._mass_below(np.log(value / (1 - value)))


@cache
def _moment_grid() -> tuple[Grid, Smoother]:
    grid = Grid.dense_at(-LOGIT_REACH, LOGIT_REACH, [Focus(centre=-6.0, scale=8.0, step=0.35)])
    return grid, Smoother(grid, grid.points)


def prevalence_and_iccs(
    posterior: JointPosterior, with_prevalence: bool
) -> tuple[Distribution | None, list[Distribution]]:
    """The mean over clusters, P; and for each level, ICC = (E[m^2] - P^2) / (P (1 - P)).

    There m is the mean of p within a cluster of that level. All these are functions of the logit, from which the
    levels are averaged out in turn, innermost first.
    """
    from scipy.special import expit

    grid, smoother = _moment_grid()
    # The last two rows are the means of p and of 1 - p. Each level puts the square of its m in front.
    moments = expit(np.stack([grid.points, -grid.points]))
    for sds in posterior.sds[::-1]:
        moments = np.concatenate([moments[-2:-1] ** 2, moments])
        flat = moments.reshape(-1, len(grid.points))
        averaged = [np.maximum(flat @ smoother.matrix(sd).T, _LEAST_MOMENT).reshape(moments.shape) for sd in sds]
        moments = np.stack(averaged, axis=-2)
    mean_squares, (mean, rest) = moments[:-2], np.maximum(moments[-2:], _LEAST_MEAN)
    iccs = ((mean_squares - mean**2) / (mean * rest)).clip(*_ICC_RANGE)
    at_mu = Smoother(grid, posterior.mu).matrix(0).T
    prevalence = Distribution(np.log(mean / rest) @ at_mu, posterior.mass) if with_prevalence else None
    return prevalence, [Distribution(np.log(icc / (1 - icc)) @ at_mu, posterior.mass) for icc in iccs]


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
    means = logit_mean(logits, inner_sd) + (edges - logits)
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
    axis = len(posterior.sds) - 1 - level
    margin = np.moveaxis(posterior.mass, axis, 0).reshape(len(posterior.sds[level]), -1).sum(axis=1)
    low_sd = posterior.sds[level][np.searchsorted(margin.cumsum(), 0.05)]
    model = NestedLikelihood(nesting, posterior.mu, posterior.sds, np.hypot(low_sd, nesting.overall[1]), level)
    if level == len(posterior.sds) - 1:
        deviates = _deviates_at_edges(model.cluster_masses(posterior.mass))
    else:
        deviates = _outer_deviates(model, posterior, level)

    edges = _edges(model.grids[level])
    quantiles = np.array([np.interp(normal_deviates(probabilities), row, edges) for row in deviates]).T
    at_threshold = [np.interp(logit(threshold or 0.5), edges, row) for row in deviates]
    return expit(quantiles), ndtr(at_threshold)
