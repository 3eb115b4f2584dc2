"""What users ask of a cluster model: the mean prevalence, the ICCs, and each cluster's own prevalence."""

from functools import cache

import numpy as np

from poolwise.inference.clusters.joint_grid import JointPosterior
from poolwise.inference.clusters.nesting import LOGIT_REACH, NestedLikelihood, Nesting
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.grids import Grid, Smoother, refinement
from poolwise.numerics.roots import secant

_FINE_POINTS = 300_000


class Distribution:
    """The posterior of a quantity whose logit is known at each point of the grid."""

    def __init__(self, logit: Floats, mass: Floats) -> None:
        # Refine along the axis on which the quantity moves most, so that its CDF is no staircase.
        axis = int(np.argmax([(np.abs(np.gradient(logit, axis=a)) * mass).sum() for a in range(mass.ndim)]))
        logit, mass = (np.moveaxis(table, axis, -1).reshape(-1, mass.shape[axis]) for table in (logit, mass))
        lines = mass.sum(axis=1) > 1e-6 / len(mass)
        for_mass, for_values = refinement(mass.shape[1], int(np.clip(_FINE_POINTS / mass[lines].size, 3, 100)))
        logit, mass = logit[lines] @ for_values.T, mass[lines] @ for_mass.T
        matters = np.abs(mass) > 1e-7 / mass.size
        self._logit, self._mass = logit[matters], mass[matters] / mass[matters].sum()
        self._steepness = 1 / np.maximum(np.abs(np.gradient(logit, axis=1)[matters]), 1e-9)

    def _below(self, logit: float) -> float:
        """Each point's mass is spread evenly over the stretch that it stands for."""
        return float(np.clip(self._mass @ ((logit - self._logit) * self._steepness).clip(-0.5, 0.5) + 0.5, 0, 1))

    def quantile(self, probability: Floats) -> Floats:
        from scipy.special import expit, ndtri

        def excess(logit: Floats, rows: Rows) -> Floats:
            below = np.array([self._below(x) for x in logit])
            return ndtri(below.clip(1e-15, 1 - 1e-15)) - ndtri(probability[rows].clip(1e-14, 1 - 1e-14))

        low, high = (np.full(len(probability), end) for end in (self._logit.min(), self._logit.max()))
        return expit(secant(excess, low, high, tolerance=1e-6))

    def cdf(self, value: float) -> float:
        return self._below(np.log(value / (1 - value)))


@cache
def _moment_grid() -> tuple[Grid, Smoother]:
    grid = Grid.dense_at(-LOGIT_REACH, LOGIT_REACH, [(-6.0, 8.0, 0.35)])
    return grid, Smoother(grid, grid.points)


def prevalence_and_iccs(
    posterior: JointPosterior, with_prevalence: bool
) -> tuple[Distribution | None, list[Distribution]]:
    """The mean over clusters, P; and for each level, Var(E[p | clusters down to it]) / (P (1 - P))."""
    from scipy.special import expit

    grid, smoother = _moment_grid()
    # The last two rows are the means of p and of 1 - p. Each level adds a row for the mean of the square.
    moments = expit(np.stack([grid.points, -grid.points]))
    for sds in posterior.sds[::-1]:
        moments = np.concatenate([moments[-2:-1] ** 2, moments])
        flat = moments.reshape(-1, len(grid.points))
        smoothed = [np.maximum(flat @ smoother.matrix(sd).T, 1e-60).reshape(moments.shape) for sd in sds]
        moments = np.stack(smoothed, axis=-2)
    squares, mean, rest = moments[:-2], np.maximum(moments[-2], 1e-22), np.maximum(moments[-1], 1e-22)
    iccs = ((squares - mean**2) / (mean * rest)).clip(1e-20, 1 - 1e-9)
    at_mu = Smoother(grid, posterior.mu).matrix(0).T
    prevalence = Distribution(np.log(mean / rest) @ at_mu, posterior.mass) if with_prevalence else None
    return prevalence, [Distribution(np.log(icc / (1 - icc)) @ at_mu, posterior.mass) for icc in iccs]


def cluster_quantiles(
    nesting: Nesting, posterior: JointPosterior, probabilities: Floats, threshold: float | None
) -> tuple[Floats, Floats]:
    """Each innermost cluster's prevalence: its quantiles, one row a probability, and its chance to be below the
    threshold.
    """
    from scipy.special import expit, ndtr, ndtri

    margin = posterior.mass.reshape(len(posterior.mass), -1).sum(axis=1)
    small_sd = posterior.sds[-1][np.searchsorted(margin.cumsum(), 0.05)]
    overall = nesting.overall[1]
    model = NestedLikelihood(nesting, posterior.mu, posterior.sds, np.hypot(small_sd, overall))
    mass = model.cluster_masses(posterior.mass)
    mass /= mass.sum(axis=1, keepdims=True)
    # The CDF between points, by the corrected midpoint rule; on the normal scale it is nearly straight.
    cdf = np.maximum.accumulate(mass.cumsum(axis=1)[:, :-1] + np.diff(mass, axis=1) / 24, axis=1)
    points, step = model.grid.points, model.grid.step
    deviates, edges = ndtri(cdf.clip(1e-15, 1 - 1e-15)), (points[1:] + points[:-1]) / 2 - np.diff(step) / 8
    quantiles = np.array([np.interp(ndtri(probabilities), row, edges) for row in deviates]).T
    cut = np.log(threshold / (1 - threshold)) if threshold else 0.0
    return expit(quantiles), ndtr([np.interp(cut, edges, row) for row in deviates])
