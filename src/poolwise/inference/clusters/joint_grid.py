"""The joint posterior of mu and the SDs, on a grid that closes in on it.

A coarse grid is evaluated, each axis is narrowed to where its margin has mass, and so on until the grid suits the
posterior. A fine grid over the same ranges then gives the answer.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.inference.clusters.innermost import Innermost
from poolwise.inference.clusters.moments import logit_of_mean
from poolwise.inference.clusters.nested_likelihood import NestedLikelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import ClusterPrior, total_sd
from poolwise.inference.strata.priors import default_beta
from poolwise.numerics.arrays import Floats, relative_exp
from poolwise.numerics.grids import Grid

LOG_DROP = 13.0
"""Points this far below the highest log mass are outside the posterior."""

# The limits of the log SDs and of mu. A t prior on mu leaves longer tails than a prior on the mean prevalence.
_LIMITS = (-12.0, 3.0), (-150.0, 150.0)
_LONG_LIMITS = (-12.0, 5.0), (-400.0, 400.0)
# Points for each SD and for mu: while closing in, and at last for one, two or three levels.
_COARSE_POINTS = (11, 40)
_FINE_POINTS = ((40, 120), (24, 80), (18, 80))
# Data that say little leave the t priors' long tails in place, and those take more points.
_VAGUE_RANGE, _VAGUE_POINTS = 100, ((80, 240), (36, 240), (20, 160))
# The steps are even within this many interquartile ranges of the median.
_EVEN_FOR_SD, _EVEN_FOR_MU = 1.5, 0.7
# A grid suits a margin if no point holds more than the first share, and no end that could move more than the second.
_MOST_AT_A_POINT, _MOST_AT_AN_END = 0.6, 1e-4
_MOST_PASSES = 12


@dataclass(frozen=True)
class JointPosterior:
    """The tables have the axes (innermost SD, ..., outermost SD, mu); `sds` runs from the outermost.

    `mass` sums to 1. `to_cover` is what the grid has to hold: that mass, and as much again from a flat prior, since
    a guarded limit may lie where only the likelihood goes. `log_sd_mass` is the prior's, and lacks the last axis.
    `logit_mean` is known only under a prior on the mean prevalence.
    """

    mu: Floats
    sds: list[Floats]
    likelihood: NestedLikelihood
    log_likelihood: Floats
    log_sd_mass: Floats
    logit_mean: Floats | None
    mass: Floats
    to_cover: Floats


class _Axis(NamedTuple):
    """Where a margin has its mass."""

    low: float
    high: float
    median: float
    quartile_range: float

    def grid(self, even_within: float, points: int) -> Grid:
        return Grid.between(self.low, self.high, self.median, even_within * self.quartile_range, points)


def margin_of(mass: Floats, axis: int) -> Floats:
    """The sum over every other axis."""
    return mass.sum(axis=tuple(other for other in range(mass.ndim) if other != axis))


def _normalised(logs: Floats) -> Floats:
    mass = relative_exp(logs)[0]
    return mass / mass.sum()


def _evaluated(nesting: Nesting, innermost: Innermost, prior: ClusterPrior, grids: list[Grid]) -> JointPosterior:
    *log_sd_grids, mu_grid = grids
    mu, sds = mu_grid.points, [np.exp(grid.points) for grid in log_sd_grids[::-1]]
    likelihood = NestedLikelihood(nesting, innermost, mu, sds, sharpest={})
    log_likelihood = likelihood.log_likelihood()
    log_steps = sum(np.meshgrid(*(np.log(grid.step) for grid in log_sd_grids), indexing="ij", sparse=True))
    log_sd_mass = prior.log_sd_density(sds) + log_steps
    logs = log_likelihood + log_sd_mass[..., None]
    if prior.intercept:
        logit = None
        mass = to_cover = _normalised(logs + prior.intercept.log_density(mu) + np.log(mu_grid.step))
    else:
        # Beta(1, b) on the mean P has the density P (1 - P)^b in logit P, whose steps follow from those of mu.
        logit = logit_of_mean(mu, total_sd(sds))
        log_mean = np.minimum(logit, 0) - np.log1p(np.exp(-np.abs(logit)))
        log_rest = log_mean - logit
        logs += np.log(np.gradient(logit, mu, axis=-1, edge_order=1) * mu_grid.step) + log_mean
        mass = _normalised(logs + default_beta(nesting.typical_size) * log_rest)
        to_cover = (mass + _normalised(logs + log_rest)) / 2
    return JointPosterior(mu, sds, likelihood, log_likelihood, log_sd_mass, logit, mass, to_cover)


def _closer(grid: Grid, margin: Floats, limits: tuple[float, float]) -> tuple[_Axis, bool]:
    """The next range for an axis, and whether its grid already suited the margin."""
    points, held = grid.points, np.flatnonzero(margin > margin.max() * np.exp(-LOG_DROP))
    # One point beyond those held or, at an end, half the range again.
    half_range = (points[-1] - points[0]) / 2
    extended = np.concatenate([[points[0] - half_range], points, [points[-1] + half_range]])
    low, high = max(extended[held[0]], limits[0]), min(extended[held[-1] + 2], limits[1])
    edges = np.concatenate([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]])
    first, median, third = np.interp([0.25, 0.5, 0.75], np.append(0, margin.cumsum()), edges)
    can_move = np.array([points[0] - low, high - points[-1]]) > 1e-9
    spills = (can_move & (margin[[0, -1]] > _MOST_AT_AN_END)).any()
    return _Axis(low, high, median, third - first), bool(margin.max() < _MOST_AT_A_POINT and not spills)


def _grids(axes: list[_Axis], sd_points: int, mu_points: int) -> list[Grid]:
    return [*(axis.grid(_EVEN_FOR_SD, sd_points) for axis in axes[:-1]), axes[-1].grid(_EVEN_FOR_MU, mu_points)]


def joint_posterior(nesting: Nesting, prior: ClusterPrior, finer: int = 1) -> JointPosterior:
    """`finer` multiplies the number of points for each SD."""
    levels, innermost = len(nesting.parents), Innermost.of(nesting)
    sd_limits, mu_limits = _LONG_LIMITS if prior.intercept else _LIMITS
    limits = [sd_limits] * levels + [mu_limits]
    axes = [_Axis(*sd_limits, median=-0.5, quartile_range=1.0)] * levels
    axes.append(_Axis(*mu_limits, median=nesting.overall[0], quartile_range=0.5))
    for _ in range(_MOST_PASSES):
        grids = _grids(axes, *_COARSE_POINTS)
        mass = _evaluated(nesting, innermost, prior, grids).to_cover
        margins = [margin_of(mass, axis) for axis in range(mass.ndim)]
        found = [_closer(*each) for each in zip(grids, margins, limits, strict=True)]
        axes = [axis for axis, _ in found]
        if all(suited for _, suited in found):
            break
    is_vague = prior.intercept and axes[-1].high - axes[-1].low > _VAGUE_RANGE
    sd_points, mu_points = (_VAGUE_POINTS if is_vague else _FINE_POINTS)[levels - 1]
    return _evaluated(nesting, innermost, prior, _grids(axes, finer * sd_points, mu_points))
