"""Smoothly stretched grids: sums, interpolation and Gaussian smoothing on them, all as matrices."""

import itertools
from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints, Rows
from poolwise.numerics.roots import newton

_STENCIL = 9
_PEAK_HEIGHT = 0.1
# The trapezoid rule is all but exact for a Gaussian at least this many steps wide.
_RESOLVED = 0.9
_NORMAL_MOMENTS = np.array([1.0, 0, 1, 0, 3, 0, 15, 0, 105])


@dataclass(frozen=True)
class Grid:
    """Evenly spaced on some smooth scale, so `step` times a function sums to its integral."""

    points: Floats
    step: Floats

    @classmethod
    def between(cls, low: float, high: float, centre: float, scale: float, count: int) -> "Grid":
        """Even steps within `scale` of the centre, and growing ones beyond."""
        first, last = np.arcsinh((np.array([low, high]) - centre) / scale)
        x, spacing = np.linspace(first, last, count, retstep=True)
        return cls(centre + scale * np.sinh(x), scale * np.cosh(x) * spacing)

    @classmethod
    def dense_at(cls, low: float, high: float, places: list[tuple[float, float, float]]) -> "Grid":
        """For each (centre, scale, step), steps no longer than that around the centre. The first is the coarsest."""
        # A finer place hands over to the first where its own steps have grown as long.
        fading = [(c, s * places[0][2] / h, -places[0][2]) for c, s, h in places[1:]]
        centre, scale, step = np.array(places + fading).T[:, :, None]

        def index(points: Floats) -> tuple[Floats, Floats]:
            x = (points - centre) / scale
            return (scale / step * np.arcsinh(x)).sum(axis=0), (1 / (step * np.hypot(1, x))).sum(axis=0)

        ends = index(np.array([low, high]))[0]
        wanted = np.arange(np.floor(ends[0]) - _STENCIL // 2, ends[1] + _STENCIL // 2 + 1)

        def excess(points: Floats, rows: Rows) -> tuple[Floats, Floats]:
            place, density = index(points)
            return place - wanted[rows], density

        rough = cls.between(low, high, *places[-1][:2], 200).points
        start = np.interp(wanted, index(rough)[0], rough)
        points = newton(excess, -1e6, 1e6, start)
        return cls(points, 1 / index(points)[1])


def _stencils(points: Floats, step: Floats, targets: Floats) -> tuple[Ints, Floats, Floats]:
    """For each target: the points around it, the local step, and the map from moments to their weights."""
    nearest = np.interp(targets, points, np.arange(len(points))).round().astype(int)
    columns = (nearest - _STENCIL // 2).clip(0, len(points) - _STENCIL)[:, None] + np.arange(_STENCIL)
    offsets = (points[columns] - targets[:, None]) / step[nearest, None]
    return columns, step[nearest], np.linalg.inv(offsets[:, None, :] ** np.arange(_STENCIL)[:, None])


class Smoother:
    """Matrices that take a function on a grid to E[f(target + sd * Z)] at each target."""

    def __init__(self, grid: Grid, targets: Floats) -> None:
        self._grid, self._half_square = grid, -0.5 * (grid.points - targets[:, None]) ** 2
        self._columns, self._step, self._from_moments = _stencils(grid.points, grid.step, targets)

    def is_narrow(self, sd: float) -> Flags:
        """The targets at which the grid cannot resolve that Gaussian."""
        return sd < _RESOLVED * self._step

    def matrix(self, sd: float) -> Floats:
        matrix = np.zeros(self._half_square.shape)
        wide = ~self.is_narrow(sd)
        if wide.any():
            rows = np.exp(np.maximum(self._half_square[wide] / (sd * sd), -230)) * self._grid.step
            matrix[wide] = rows / rows.sum(axis=1, keepdims=True)
        # A Gaussian narrower than a step is applied to the polynomial through the nearest points.
        narrow = (~wide).nonzero()[0]
        moments = _NORMAL_MOMENTS * (sd / self._step[narrow, None]) ** np.arange(_STENCIL)
        matrix[narrow[:, None], self._columns[narrow]] = np.einsum("tij,tj->ti", self._from_moments[narrow], moments)
        return matrix


def refinement(count: int, factor: int) -> tuple[Floats, Floats]:
    """Matrices onto a grid `factor` times finer: for masses that vanish at both ends, and for smooth values."""
    index = np.arange(count, dtype=float)
    finer = np.arange((count - 1) * factor + 1) / factor
    left = np.minimum(finer.astype(int), count - 2)
    columns = (left - 1).clip(0, count - 4)[:, None] + np.arange(4)
    x = (finer - columns[:, 0])[:, None]
    cubic = np.hstack(
        [
            -(x - 1) * (x - 2) * (x - 3) / 6,
            x * (x - 2) * (x - 3) / 2,
            -x * (x - 1) * (x - 3) / 2,
            x * (x - 1) * (x - 2) / 6,
        ]
    )
    smooth = np.zeros((len(finer), count))
    np.put_along_axis(smooth, columns, cubic, axis=1)
    return np.sinc(finer[:, None] - index) / factor, smooth


class Interpolation:
    """From values at each row's own rising points to values at common targets.

    It uses Lagrange's cubic through the four nearest points. Beyond a row's ends it gives the value at the end.
    """

    def __init__(self, points: Floats, targets: Floats) -> None:
        rows, count = points.shape
        self.inside = np.clip(targets, points[:, :1], points[:, -1:])
        above = np.stack([np.searchsorted(row, targets) for row in points])
        first = np.clip(above - 2, 0, count - 4) + count * np.arange(rows)[:, None]
        self._nearest = first + np.arange(4)[:, None, None]
        x = points.ravel()[self._nearest]
        self._weights = np.ones(x.shape)
        for i, j in itertools.permutations(range(4), 2):
            self._weights[i] *= (self.inside - x[j]) / (x[i] - x[j])

    def of(self, values: Floats) -> Floats:
        """From the axes (..., rows, points) to (..., rows, targets)."""
        flat = values.reshape(*values.shape[:-2], -1)
        four = flat[..., self._nearest]
        cubic = np.einsum("...krt,krt->...rt", four, self._weights)
        # Beside a steep fall a cubic overshoots. It may pass its four points only where they show a peak.
        outer, inner = (np.maximum(four[..., a, :, :], four[..., b, :, :]) for a, b in ((0, 3), (1, 2)))
        return np.where(inner > outer + _PEAK_HEIGHT, cubic, np.minimum(cubic, np.maximum(outer, inner) + _PEAK_HEIGHT))
