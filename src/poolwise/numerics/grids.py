"""Smoothly stretched grids, on which the trapezoid rule keeps its accuracy with few points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import newton

STENCIL = 9
"""The points in a local polynomial. A grid runs half as many past each end of its range."""

_FAR = 1e6
_ROUGH_POINTS = 200


class Focus(NamedTuple):
    """Steps of `step` within `scale` of `centre`, and growing ones beyond."""

    centre: float
    scale: float
    step: float


@dataclass(frozen=True)
class Grid:
    """Evenly spaced on some smooth scale, so `step` times a function sums to its integral."""

    points: Floats
    step: Floats

    @classmethod
    def between(cls, low: float, high: float, centre: float, scale: float, count: int) -> "Grid":
        """The points centre + scale * sinh(x), for evenly spaced x."""
        first, last = np.arcsinh((np.array([low, high]) - centre) / scale)
        x, spacing = np.linspace(first, last, count, retstep=True)
        return cls(centre + scale * np.sinh(x), scale * np.cosh(x) * spacing)

    @classmethod
    def dense_at(cls, low: float, high: float, foci: list[Focus]) -> "Grid":
        """A grid as fine as each focus asks. The first is the coarsest.

        Its points are where this index is a whole number:

            index(x) = sum over the foci of (scale / step) * asinh((x - centre) / scale)
        """
        # A finer focus is taken away again where its steps have grown as long as the first one's.
        coarsest = foci[0].step
        fading = [Focus(centre, scale * coarsest / step, -coarsest) for centre, scale, step in foci[1:]]
        centres, scales, steps = np.array(foci + fading).T[:, :, None]

        def index_and_density(points: Floats) -> tuple[Floats, Floats]:
            x = (points - centres) / scales
            return (scales / steps * np.arcsinh(x)).sum(axis=0), (1 / (steps * np.hypot(1, x))).sum(axis=0)

        first, last = index_and_density(np.array([low, high]))[0]
        wanted = np.arange(np.floor(first) - STENCIL // 2, last + STENCIL // 2 + 1)

        def excess(points: Floats, rows: Rows) -> tuple[Floats, Floats]:
            index, density = index_and_density(points)
            return index - wanted[rows], density

        rough = cls.between(low, high, foci[-1].centre, foci[-1].scale, _ROUGH_POINTS).points
        points = newton(excess, -_FAR, _FAR, start=np.interp(wanted, index_and_density(rough)[0], rough))
        return cls(points, 1 / index_and_density(points)[1])
