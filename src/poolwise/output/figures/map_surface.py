"""Shading between places: plain interpolation, and only where tested places are near."""

from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Floats

_FEWEST_PLACES, _MOST_PLACES = 8, 1500
_CELLS_ACROSS = 90
# A place reaches this many times the usual distance to its second neighbour, and at most this share of the map.
_REACH, _LONGEST_REACH = 1.6, 0.22
# A place alone gives a support of at most 1, so it takes two or more to be shaded.
LEAST_SUPPORT = 1.02


@dataclass(frozen=True)
class Surface:
    """Values on the grid of `x` and `y`. They count only where the `support` is over `LEAST_SUPPORT`."""

    x: Floats
    y: Floats
    value: Floats
    support: Floats


def reach_of(points: Floats) -> float | None:
    """How far a place's value is carried. None where places are too few to interpolate, or so many as to fill a map."""
    points = np.unique(points, axis=0)
    if not _FEWEST_PLACES <= len(points) <= _MOST_PLACES:
        return None
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    usual = np.median(np.partition(distances, 2, axis=1)[:, 2])
    return float(min(_REACH * usual, _LONGEST_REACH * distances.max()))


def surface_over(points: Floats, values: Floats, reach: float, low: Floats, high: Floats) -> Surface:
    """Inverse-distance weighting over the frame from `low` to `high`. It never leaves the range of the values."""
    cell = (high - low).max() / _CELLS_ACROSS
    x, y = (np.arange(start - cell, end + 2 * cell, cell) for start, end in zip(low, high, strict=True))
    weighted, weights, support = np.zeros((3, len(y), len(x)))
    for (east, north), value in zip(points, values, strict=True):
        squared = ((x - east) ** 2 + (y[:, None] - north) ** 2) / reach**2
        # The constant rounds off the peak at the place itself.
        weight = 1 / (squared + 0.1) ** 3
        weighted += weight * value
        weights += weight
        support += (1 - squared).clip(min=0)
    return Surface(x, y, weighted / weights, support)
