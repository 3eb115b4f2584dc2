"""The bases of smooth terms. Their coefficients are independent with one SD, which is the penalty on wiggliness.

A plain smooth is Wood's (2003) thin plate regression spline, without the straight line or plane, which is among the
fixed terms. A cyclic one is a Fourier series under the same penalty on the second derivative.
"""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Floats
from poolwise.tables.formula.parser import Smooth

_USUAL_SIZES, _MOST_KNOTS, _ROWS_AT_A_TIME = {1: 10, 2: 30}, 400, 5000


def _kernel(points: Floats, knots: Floats) -> Floats:
    """r^3 on a line, and r^2 log r on a plane."""
    r = np.linalg.norm(points[:, None] - knots, axis=2)
    return r**3 if points.shape[1] == 1 else r * r * np.log(np.where(r > 0, r, 1))


def _plane(points: Floats) -> Floats:
    return np.column_stack([np.ones(len(points)), points])


def _thin_plate(knots: Floats, size: int) -> Floats:
    """The combinations of the kernels at the knots that have a penalty of 1 and no part in the plane."""
    values, vectors = np.linalg.eigh(_kernel(knots, knots))
    largest = np.argsort(-np.abs(values))[:size]
    values, vectors = values[largest], vectors[:, largest]
    free = np.linalg.qr(vectors.T @ _plane(knots), mode="complete")[0][:, knots.shape[1] + 1 :]
    penalties, axes = np.linalg.eigh(free.T @ (values[:, None] * free))
    return vectors @ free @ axes / np.sqrt(np.abs(penalties))


@dataclass(frozen=True)
class Basis:
    """Points are moved by `centre` and divided by `unit`. The fixed terms' part, `trend`, is taken out of a curve."""

    smooth: Smooth
    centre: Floats
    unit: float
    knots: Floats
    weights: Floats
    trend: Floats | None = None
    scale: float = 1.0

    @classmethod
    def learned(cls, smooth: Smooth, points: Floats) -> "Basis":
        """Scaled so that the curve's SD over these points is that of its coefficients."""
        distinct, dimensions = np.unique(points, axis=0), points.shape[1]
        size = min(smooth.size or _USUAL_SIZES[dimensions], len(distinct))
        if size < dimensions + 2:
            cause = f"{smooth} needs {dimensions + 2} or more distinct values, and a k as large."
            raise InputError(cause, "formula", "Use the column as it is.")
        centre, unit = points.mean(axis=0), float(np.ptp(points, axis=0).max())
        knots = (
            distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), _MOST_KNOTS)).astype(int)] - centre
        ) / unit
        weights = np.arange(1.0, size // 2 + 1) if smooth.period else _thin_plate(knots, size)
        basis = cls(smooth, centre, unit, knots, weights)
        curves = basis.at(points).T
        trend = np.linalg.lstsq(basis._fixed(points), curves, rcond=None)[0]
        left = curves - basis._fixed(points) @ trend
        return replace(basis, trend=trend, scale=float(np.sqrt((left**2).sum(axis=1).mean())))

    def _fixed(self, points: Floats) -> Floats:
        return np.ones((len(points), 1)) if self.smooth.period else _plane((points - self.centre) / self.unit)

    def _curves(self, points: Floats) -> Floats:
        if self.smooth.period:
            angles = 2 * np.pi * points / self.smooth.period * self.weights
            return np.column_stack([np.cos(angles), np.sin(angles)]) / np.tile(self.weights**2, 2)
        return _kernel((points - self.centre) / self.unit, self.knots) @ self.weights

    def at(self, points: Floats) -> Floats:
        """A row for each curve."""
        distinct, place = np.unique(points, axis=0, return_inverse=True)
        parts = np.array_split(distinct, len(distinct) // _ROWS_AT_A_TIME + 1)
        curves = np.concatenate([self._curves(part) for part in parts])
        if self.trend is not None:
            curves -= self._fixed(distinct) @ self.trend
        return np.ascontiguousarray(curves[place.ravel()].T) / self.scale
