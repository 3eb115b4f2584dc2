"""Each group's posterior CDF as short polynomials, which are quick to look up for its many pairs."""

import numpy as np

from poolwise.model.density import Density
from poolwise.numerics.arrays import Floats, Ints

# A panel of the density is cut into so many cells. Three SDs out, the tail is then right to about 1e-6 of its size.
_CELLS = 12
# A panel's own ends might round to outside it, where it has no density.
_INSET = 1e-8
_POINTS_AT_ONCE = 10_000
# Each cell has the quintic with the true value and slope at its ends and its middle.
_KNOTS, _POWERS = np.array([[0.0], [0.5], [1.0]]), np.arange(6)
_TO_QUINTIC = np.linalg.inv(np.vstack([_KNOTS**_POWERS, _POWERS * _KNOTS ** np.maximum(_POWERS - 1, 0)]))


class CdfTable:
    """`edges` has a row for each group: the values of u between its panels, with the last repeated to fill the row."""

    def __init__(self, density: Density) -> None:
        edges = density.edges()
        low, width = edges[:-1], np.diff(edges, axis=0)
        shares = np.linspace(_INSET, 1 - _INSET, 2 * _CELLS + 1)
        # With the axes (knot, panel, group), and then (value or slope, cell, panel, group).
        u = low + shares[:, None, None] * width
        parts = np.array_split(u.reshape(-1, u.shape[-1]), u.size // _POINTS_AT_ONCE + 1)
        cdf, pdf = np.concatenate([density.cdf_and_pdf(part) for part in parts], axis=1).reshape(2, *u.shape)
        slope = pdf * width / _CELLS
        known = np.stack([each[knots] for each in (cdf, slope) for knots in np.s_[:-1:2, 1::2, 2::2]])
        self._quintics = np.tensordot(_TO_QUINTIC, known, axes=1).transpose(0, 3, 2, 1).reshape(len(_POWERS), -1)
        self._slopes = self._quintics[1:] * _POWERS[1:, None]
        self.edges, self._panels = np.ascontiguousarray(edges.T), len(low)
        self._low = low.T.ravel()
        self._cells_per_u = np.divide(_CELLS, width, out=np.zeros(width.shape), where=width > 0).T.ravel()

    def panel(self, group: Ints, edges_passed: Ints) -> Ints:
        """The number of a group's panel that follows so many of its edges, or else of its nearest."""
        return group * self._panels + (edges_passed - 1).clip(0, self._panels - 1)

    def _located(self, u: Floats, panel: Ints) -> tuple[Ints, Floats]:
        """The cell, and the share of the way across it."""
        with np.errstate(invalid="ignore"):
            position = (u - self._low[panel]) * self._cells_per_u[panel]
        # fmax also takes the NaN of an infinite u in a panel of no width.
        position = np.minimum(np.fmax(position, 0), _CELLS * (1 - _INSET))
        whole = np.floor(position)
        return whole.astype(np.intp) + panel * _CELLS, position - whole

    def cdf(self, u: Floats, panel: Ints) -> Floats:
        return _polynomial(self._quintics, *self._located(u, panel))

    def relative_pdf(self, u: Floats, panel: Ints) -> Floats:
        """Up to a factor for each panel."""
        return _polynomial(self._slopes, *self._located(u, panel))


def _polynomial(coefficients: Floats, cell: Ints, x: Floats) -> Floats:
    """By Horner's rule, from a (power, cell) table."""
    total = coefficients[-1].take(cell)
    for row in coefficients[-2::-1]:
        total *= x
        total += row.take(cell)
    return total
