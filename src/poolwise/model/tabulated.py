"""A log likelihood known only at grid points, as a smooth function of u = log t for each stratum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poolwise.numerics.arrays import Floats, Ints, Rows
from poolwise.numerics.derivatives import Derivatives
from poolwise.numerics.grids import Grid

POINTS = 96
# About the error of the interpolation, which no integral over it need beat.
INTERPOLATION_ERROR = 2e-5


@dataclass(frozen=True)
class Tabulated:
    """Piecewise cubics in x, where u = centre + scale * sinh(x); straight lines in u beyond the grid.

    `grids` has the rows centre, scale, first x and step in x, and `cubics` the axes (power, table, piece).
    Stratum i uses table `which[i]`, so that choosing strata copies no table.
    """

    grids: Floats
    cubics: Floats
    which: Ints

    @staticmethod
    def points(low: float, high: float, centre: float, scale: float) -> Floats:
        """The values of u at which `of` needs the function."""
        return Grid.between(low, high, centre, scale, POINTS).points

    @classmethod
    def of(
        cls, values: Floats, low: float, high: float, centre: float, scale: float, slopes: Floats | None = None
    ) -> "Tabulated":
        """From one row of values for each stratum, all on one grid, and their slopes in u if those are known.

        The cubics are Hermite's. For a piece that rises by r, with the slopes s0 and s1 at its ends:

            f(x) = f(0) + s0 x + (3 r - 2 s0 - s1) x^2 + (s0 + s1 - 2 r) x^3
        """
        first, last = np.arcsinh((np.array([low, high]) - centre) / scale)
        grid = np.array([centre, scale, first, (last - first) / (POINTS - 1)])
        rise = np.diff(values, axis=1)
        if slopes is None:
            slope = np.gradient(values, axis=1)
        else:
            slope = slopes * Grid.between(low, high, centre, scale, POINTS).step
        # A cubic is monotone if its slopes are at most 3 r. That limit, with one unit of slack, stops overshoots.
        steepest = 1 + 3 * np.minimum(np.abs(rise[:, :-1]), np.abs(rise[:, 1:]))
        slope[:, 1:-1] = slope[:, 1:-1].clip(-steepest, steepest)
        # Beyond the grid the likelihood may fall or stay level, but has no more peaks.
        slope[:, 0], slope[:, -1] = np.maximum(slope[:, 0], 0), np.minimum(slope[:, -1], 0)
        left, right = slope[:, :-1], slope[:, 1:]
        cubics = np.stack([values[:, :-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise])
        return cls(np.repeat(grid[:, None], len(values), axis=1), cubics, np.arange(len(values)))

    @classmethod
    def joined(cls, parts: Sequence["Tabulated"]) -> "Tabulated":
        grids = np.concatenate([part.grids[:, part.which] for part in parts], axis=1)
        cubics = np.concatenate([part.cubics[:, part.which] for part in parts], axis=1)
        return cls(grids, cubics, np.arange(grids.shape[1]))

    @property
    def cost(self) -> int:
        """A cubic's coefficients."""
        return 4

    def take(self, rows: Rows) -> "Tabulated":
        return replace(self, which=self.which[rows])

    def value(self, t: Floats) -> Floats:
        return self.derivatives(t).value

    def derivatives(self, t: Floats) -> Derivatives:
        centre, scale, first, step = self.grids[:, self.which]
        # sinh(x), and the nearest value of it on the grid.
        offset = (np.log(t) - centre) / scale
        inside = np.clip(offset, np.sinh(first), np.sinh(first + step * (POINTS - 1)))
        position = (np.arcsinh(inside) - first) / step
        piece = np.minimum(position.astype(np.intp), POINTS - 2)
        x = position - piece
        a, b, c, d = self.cubics.reshape(4, -1).take(self.which * (POINTS - 1) + piece, axis=1)
        # The chain rule, for x counted in steps.
        cosh = np.sqrt(1 + inside * inside)
        du_dx = scale * step * cosh
        slope = (b + x * (2 * c + 3 * d * x)) / du_dx
        curvature = (2 * c + 6 * d * x) / du_dx**2 - slope * inside / (scale * cosh * cosh)
        value = a + x * (b + x * (c + x * d)) + slope * scale * (offset - inside)
        return Derivatives(value, slope, np.where(offset == inside, curvature, 0))
