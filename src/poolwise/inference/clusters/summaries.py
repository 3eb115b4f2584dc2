"""What users ask of a cluster model: the mean prevalence, the ICCs, and each cluster's own prevalence."""

from functools import cache

import numpy as np

from poolwise.inference.clusters.joint_grid import JointPosterior
from poolwise.inference.clusters.nested_likelihood import LOGIT_REACH, NestedLikelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.numerics.arrays import Floats, Rows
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


def cluster_quantiles(
    nesting: Nesting, posterior: JointPosterior, probabilities: Floats, threshold: float | None
) -> tuple[Floats, Floats]:
    """Each innermost cluster's prevalence: a row for each quantile, and its chance to be below the threshold."""
    from scipy.special import expit, logit, ndtr

    # A cluster's posterior is no sharper than a low innermost SD and the doubt about the mean make it.
    innermost_margin = posterior.mass.reshape(len(posterior.mass), -1).sum(axis=1)
    low_sd = posterior.sds[-1][np.searchsorted(innermost_margin.cumsum(), 0.05)]
    model = NestedLikelihood(nesting, posterior.mu, posterior.sds, sharpest=np.hypot(low_sd, nesting.overall[1]))
    mass = model.cluster_masses(posterior.mass)
    mass /= mass.sum(axis=1, keepdims=True)

    # The CDF between points, by the midpoint rule with its Euler-Maclaurin correction.
    cdf = np.maximum.accumulate(mass.cumsum(axis=1)[:, :-1] + np.diff(mass, axis=1) / 24, axis=1)
    points, step = model.grid.points, model.grid.step
    edges = (points[1:] + points[:-1]) / 2 - np.diff(step) / 8
    deviates = normal_deviates(cdf, _LEAST_TAIL)
    quantiles = np.array([np.interp(normal_deviates(probabilities), row, edges) for row in deviates]).T
    at_threshold = [np.interp(logit(threshold or 0.5), edges, row) for row in deviates]
    return expit(quantiles), ndtr(at_threshold)
