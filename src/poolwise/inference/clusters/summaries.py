"""What users ask of a whole cluster model: the mean prevalence and the ICCs."""

from functools import lru_cache

import numpy as np

from poolwise.inference.clusters.joint_grid import JointPosterior
from poolwise.inference.clusters.moments import moment_grid, moments_on_grid
from poolwise.inference.clusters.smoother import Smoother
from poolwise.numerics.arrays import EVERY, Floats
from poolwise.numerics.interpolation import refinement

# A grid is refined until the logit moves about this far at a step, or it has so many points, by a factor in this range.
_FINE_STEP, _MOST_POINTS, _REFINEMENT = 0.25, 100_000, (4, 100)
# The lines, and then the points, that are left out hold less than this mass in all.
_LINES_LEFT_OUT, _POINTS_LEFT_OUT = 1e-5, 1e-6
_LEAST_STRETCH = 1e-6
# Floors that keep logits finite where the posterior has no mass.
_LEAST_MOMENT, _LEAST_MEAN, _ICC_RANGE = 1e-60, 1e-22, (1e-20, 1 - 1e-9)


@lru_cache(maxsize=32)
def _refinement(count: int, factor: int) -> tuple[Floats, Floats]:
    """The matrices for masses and for values, which also undo the blur of spreading each mass over its step.

    That adds 1/12 of a squared step to the variance. Taking away 1/24 of the masses' second differences removes as
    much, and adding the same to the values keeps the mean where it was.
    """
    for_mass, for_values = refinement(count, factor)
    for_mass[1:-1] -= np.diff(for_mass, n=2, axis=0) / 24
    for_values[1:-1] += np.diff(for_values, n=2, axis=0) / 24
    return for_mass, for_values


class Distribution:
    """The posterior of a quantity whose logit is known at each point of the grid.

    The grid is refined along the axis on which the quantity moves most. Each point's mass is then spread evenly over
    the stretch of logits that it stands for, so that the CDF is straight between the stretches' ends.
    """

    def __init__(self, logit: Floats, mass: Floats) -> None:
        movement = [(np.abs(np.gradient(logit, axis=axis)) * mass).sum() for axis in range(mass.ndim)]
        axis = int(np.argmax(movement))
        logit, mass = (np.moveaxis(table, axis, -1).reshape(-1, mass.shape[axis]) for table in (logit, mass))
        lines = mass.sum(axis=1) > _LINES_LEFT_OUT / len(mass)
        factor = min(movement[axis] / _FINE_STEP, _MOST_POINTS / mass[lines].size)
        for_mass, for_values = _refinement(mass.shape[1], int(np.clip(factor, *_REFINEMENT)))
        logit, mass = logit[lines] @ for_values.T, mass[lines] @ for_mass.T
        kept = np.abs(mass) > _POINTS_LEFT_OUT / mass.size
        stretch = np.maximum(np.abs(np.gradient(logit, axis=1)[kept]), _LEAST_STRETCH)
        middle, density = logit[kept], mass[kept] / stretch

        # The whole density steps up at the start of each stretch, and down again at its end.
        ends = np.concatenate([middle - stretch / 2, middle + stretch / 2])
        order = np.argsort(ends)
        self._logits = ends[order]
        between_ends = np.concatenate([density, -density])[order].cumsum()[:-1]
        below = np.append(0, (between_ends * np.diff(self._logits)).cumsum())
        self._cdf = np.maximum.accumulate(below / below[-1]).clip(max=1)

    def quantile(self, probability: Floats) -> Floats:
        from scipy.special import expit

        return expit(np.interp(probability, self._cdf, self._logits))

    def cdf(self, value: float) -> float:
        return float(np.interp(np.log(value / (1 - value)), self._logits, self._cdf))


def prevalence_and_iccs(
    posterior: JointPosterior, with_prevalence: bool
) -> tuple[Distribution | None, list[Distribution]]:
    """The mean over clusters, P; and for each level, ICC = (E[m^2] - P^2) / (P (1 - P)).

    There m is the mean of p within a cluster of that level. All these are functions of the logit, from which the
    levels are averaged out in turn, innermost first.
    """
    grid = moment_grid()
    at_mu = Smoother(grid, posterior.mu).interpolation()
    # The outermost average is needed only at the points around mu.
    around_mu = at_mu.any(axis=1)
    at_mu = at_mu[around_mu]
    # The last two rows are the means of p and of 1 - p. Each level puts the square of its m in front.
    *outer_sds, innermost_sds = posterior.sds
    moments = moments_on_grid(innermost_sds, EVERY if outer_sds else np.flatnonzero(around_mu))
    for level, sds in reversed(list(enumerate(outer_sds))):
        moments = np.maximum(np.concatenate([moments[-2:-1] ** 2, moments]), _LEAST_MOMENT)
        smoother = Smoother(grid, grid.points if level else grid.points[around_mu])
        averaged = moments.reshape(-1, len(grid.points)) @ smoother.matrices(sds)
        moments = np.moveaxis(averaged.reshape(len(sds), *moments.shape[:-1], -1), 0, -2)
    mean_squares, (mean, rest) = moments[:-2], np.maximum(moments[-2:], _LEAST_MEAN)
    iccs = ((mean_squares - mean**2) / (mean * rest)).clip(*_ICC_RANGE)
    prevalence = Distribution(np.log(mean / rest) @ at_mu, posterior.mass) if with_prevalence else None
    return prevalence, [Distribution(np.log(icc / (1 - icc)) @ at_mu, posterior.mass) for icc in iccs]
