"""The joint posterior of mu and the SDs, on a grid that closes in on it."""

from dataclasses import dataclass

import numpy as np

from poolwise.core.arrays import Floats
from poolwise.core.grids import Grid
from poolwise.inference.clusters.nesting import NestedLikelihood, Nesting

_MU_RANGE, _LOG_SD_RANGE = (-400.0, 400.0), (-12.0, 5.0)
_LOG_DROP = 13.0
_MOST_PASSES = 12


@dataclass(frozen=True)
class ClusterPrior:
    """Student t priors, as (df, mean, scale), on mu and (folded at 0) on the total SD.

    The levels' shares of the total variance are uniform.
    """

    intercept: tuple[float, ...] = (3, 0, 4)
    sd: tuple[float, ...] = (3, 0, 2.5)

    def log_density(self, mu: Floats, sds: list[Floats]) -> Floats:
        """In mu and the log SDs, with axes (innermost SD, ..., outermost SD, mu)."""
        axes = np.meshgrid(*sds[::-1], indexing="ij", sparse=True)
        total = np.sqrt(sum(axis**2 for axis in axes))
        jacobian = sum(2 * np.log(axis) for axis in axes) - (2 * len(sds) - 1) * np.log(total)
        return (_log_student(total, *self.sd) + jacobian)[..., None] + _log_student(mu, *self.intercept)


def _log_student(x: Floats, df: float, mean: float, scale: float) -> Floats:
    return -(df + 1) / 2 * np.log1p(((x - mean) / scale) ** 2 / df)


@dataclass(frozen=True)
class JointPosterior:
    """`mass` sums to 1, with axes (innermost SD, ..., outermost SD, mu); `sds` runs from the outermost."""

    mu: Floats
    sds: list[Floats]
    mass: Floats


def _evaluated(nesting: Nesting, prior: ClusterPrior, grids: list[Grid]) -> JointPosterior:
    mu, sds = grids[-1].points, [np.exp(grid.points) for grid in grids[-2::-1]]
    logs = NestedLikelihood(nesting, mu, sds).log_likelihood() + prior.log_density(mu, sds)
    logs += sum(np.meshgrid(*(np.log(grid.step) for grid in grids), indexing="ij", sparse=True))
    mass = np.exp(np.maximum(logs - logs.max(), -200))
    return JointPosterior(mu, sds, mass / mass.sum())


def _closer(grid: Grid, mass: Floats, limits: tuple[float, float]) -> tuple[tuple[float, float, float, float], bool]:
    """A range, centre and spread for one axis's margin, and whether the grid already suited it."""
    points, held = grid.points, np.flatnonzero(mass > mass.max() * np.exp(-_LOG_DROP))
    width = points[-1] - points[0]
    low = max(points[held[0] - 1] if held[0] else points[0] - width / 2, limits[0])
    high = min(points[held[-1] + 1] if held[-1] < len(mass) - 1 else points[-1] + width / 2, limits[1])
    edges = np.concatenate([points[:1], (points[1:] + points[:-1]) / 2, points[-1:]])
    first, centre, third = np.interp([0.25, 0.5, 0.75], np.append(0, mass.cumsum()), edges)
    spills = (low < points[0] - 1e-9 and mass[0] > 1e-4) or (high > points[-1] + 1e-9 and mass[-1] > 1e-4)
    return (low, high, centre, third - first), bool(mass.max() < 0.6 and not spills)


def joint_posterior(nesting: Nesting, prior: ClusterPrior) -> JointPosterior:
    levels = len(nesting.parents)
    centre = nesting.overall[0]
    boxes = [(*_LOG_SD_RANGE, -0.5, 1.0)] * levels + [(*_MU_RANGE, centre, 0.5)]

    def grids(sd_points: int, mu_points: int) -> list[Grid]:
        on_sds = [Grid.between(low, high, middle, 1.5 * spread, sd_points) for low, high, middle, spread in boxes[:-1]]
        return [*on_sds, Grid.between(*boxes[-1][:3], 0.7 * boxes[-1][3], mu_points)]

    for _ in range(_MOST_PASSES):
        coarse = grids(11, 40)
        mass = _evaluated(nesting, prior, coarse).mass
        margins = [
            mass.sum(axis=tuple(other for other in range(levels + 1) if other != axis)) for axis in range(levels + 1)
        ]
        limits = [_LOG_SD_RANGE] * levels + [_MU_RANGE]
        found = [_closer(*axis) for axis in zip(coarse, margins, limits, strict=True)]
        boxes = [box for box, _ in found]
        if all(suited for _, suited in found):
            break
    # Data that say little leave the priors' long tails in place, and those take more points.
    vague = boxes[-1][1] - boxes[-1][0] > 100
    points = ((80, 240), (36, 240), (20, 160)) if vague else ((40, 120), (24, 80), (18, 80))
    return _evaluated(nesting, prior, grids(*points[levels - 1]))
