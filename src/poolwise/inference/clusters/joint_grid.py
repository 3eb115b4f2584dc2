"""The joint posterior of mu and the SDs, on a grid that closes in on it."""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.clusters.logit_normal import logit_mean
from poolwise.inference.clusters.nesting import NestedLikelihood, Nesting
from poolwise.inference.clusters.priors import ClusterPrior, total_sd
from poolwise.inference.strata.priors import default_beta
from poolwise.numerics.arrays import Floats
from poolwise.numerics.grids import Grid

# The ranges of the log SDs and of mu. A t prior on mu leaves longer tails than a prior on the mean prevalence.
_RANGES = (-12.0, 3.0), (-150.0, 150.0)
_LONG_RANGES = (-12.0, 5.0), (-400.0, 400.0)
LOG_DROP = 13.0
_MOST_PASSES = 12


@dataclass(frozen=True)
class JointPosterior:
    """The tables have the axes (innermost SD, ..., outermost SD, mu); `sds` runs from the outermost.

    `mass` sums to 1. `reach` is what the grid has to cover: that mass, and as much again from a flat prior, since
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
    reach: Floats


def _normalised(logs: Floats) -> Floats:
    mass = np.exp(np.maximum(logs - logs.max(), -200))
    return mass / mass.sum()


def _evaluated(nesting: Nesting, prior: ClusterPrior, grids: list[Grid]) -> JointPosterior:
    *sd_grids, mu_grid = grids
    mu, sds = mu_grid.points, [np.exp(grid.points) for grid in sd_grids[::-1]]
    likelihood = NestedLikelihood(nesting, mu, sds)
    log_likelihood = likelihood.log_likelihood()
    log_steps = sum(np.meshgrid(*(np.log(grid.step) for grid in sd_grids), indexing="ij", sparse=True))
    log_sd_mass = prior.log_sd_density(sds) + log_steps
    logs = log_likelihood + log_sd_mass[..., None]
    if prior.intercept:
        logit = None
        mass = reach = _normalised(logs + prior.intercept.log_density(mu) + np.log(mu_grid.step))
    else:
        # Beta(1, b) on P has the density P (1 - P)^b in logit P, whose steps follow from those of mu.
        logit = logit_mean(mu, total_sd(sds))
        logs += np.log(np.gradient(logit, mu, axis=-1, edge_order=1) * mu_grid.step) - np.logaddexp(0, -logit)
        log_clean = -np.logaddexp(0, logit)
        mass = _normalised(logs + default_beta(nesting.typical_size) * log_clean)
        reach = (mass + _normalised(logs + log_clean)) / 2
    return JointPosterior(mu, sds, likelihood, log_likelihood, log_sd_mass, logit, mass, reach)


def _closer(grid: Grid, mass: Floats, limits: tuple[float, float]) -> tuple[tuple[float, float, float, float], bool]:
    """A range, centre and spread for one axis's margin, and whether the grid already suited it."""
    points, held = grid.points, np.flatnonzero(mass > mass.max() * np.exp(-LOG_DROP))
    width = points[-1] - points[0]
    low = max(points[held[0] - 1] if held[0] else points[0] - width / 2, limits[0])
    high = min(points[held[-1] + 1] if held[-1] < len(mass) - 1 else points[-1] + width / 2, limits[1])
    edges = np.concatenate([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]])
    first, centre, third = np.interp([0.25, 0.5, 0.75], np.append(0, mass.cumsum()), edges)
    spills = (low < points[0] - 1e-9 and mass[0] > 1e-4) or (high > points[-1] + 1e-9 and mass[-1] > 1e-4)
    return (low, high, centre, third - first), bool(mass.max() < 0.6 and not spills)


def joint_posterior(nesting: Nesting, prior: ClusterPrior, finer: int = 1) -> JointPosterior:
    """`finer` multiplies the number of points for each SD."""
    levels = len(nesting.parents)
    sd_range, mu_range = _LONG_RANGES if prior.intercept else _RANGES
    boxes = [(*sd_range, -0.5, 1.0)] * levels + [(*mu_range, nesting.overall[0], 0.5)]

    def grids(sd_points: int, mu_points: int) -> list[Grid]:
        on_sds = [Grid.between(low, high, middle, 1.5 * spread, sd_points) for low, high, middle, spread in boxes[:-1]]
        return [*on_sds, Grid.between(*boxes[-1][:3], 0.7 * boxes[-1][3], mu_points)]

    for _ in range(_MOST_PASSES):
        coarse = grids(11, 40)
        reach = _evaluated(nesting, prior, coarse).reach
        margins = [
            reach.sum(axis=tuple(other for other in range(levels + 1) if other != axis)) for axis in range(levels + 1)
        ]
        limits = [sd_range] * levels + [mu_range]
        found = [_closer(*axis) for axis in zip(coarse, margins, limits, strict=True)]
        boxes = [box for box, _ in found]
        if all(suited for _, suited in found):
            break
    # Data that say little leave the t priors' long tails in place, and those take more points.
    vague = prior.intercept and boxes[-1][1] - boxes[-1][0] > 100
    points = ((80, 240), (36, 240), (20, 160)) if vague else ((40, 120), (24, 80), (18, 80))
    sd_points, mu_points = points[levels - 1]
    return _evaluated(nesting, prior, grids(finer * sd_points, mu_points))
