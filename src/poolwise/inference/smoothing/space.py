"""A smooth field over the places that were sampled."""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.latent.terms import leading_basis, matern
from poolwise.numerics.arrays import Floats

_EARTH_RADIUS_KM = 6371.0
_FEWEST_PLACES = 3
# The field's scale is this many times the places' median distance from their centre.
_SCALE_PER_RADIUS = 0.7
# The basis is found at no more places than this, and carried to the rest by kriging.
_MOST_KNOTS = 200
_SHARE_KEPT, _MOST_PATTERNS = 0.95, 24


@dataclass(frozen=True)
class Field:
    """`basis` has a row for each series, which is 0 where it has no coordinates. The broadest patterns come first."""

    basis: Floats
    scale_km: float


def points_km(coordinates: Floats) -> Floats:
    """Points in space. The chord between two is all but their distance, and has no seam at a pole or the date line."""
    latitude, longitude = np.radians(coordinates).T
    across = np.cos(latitude)
    return _EARTH_RADIUS_KM * np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def _distances(points: Floats, others: Floats) -> Floats:
    return np.linalg.norm(points[:, None] - others, axis=2)


def _spread_out(points: Floats) -> Floats:
    """Up to the most knots, each as far as can be from those before it."""
    if len(points) <= _MOST_KNOTS:
        return points
    chosen, nearest = [0], np.full(len(points), np.inf)
    while len(chosen) < _MOST_KNOTS:
        nearest = np.minimum(nearest, _distances(points, points[chosen[-1:]])[:, 0])
        chosen.append(int(nearest.argmax()))
    return points[chosen]


def field_over(coordinates: Floats) -> Field | None:
    """A Matern field, or None where too few places are known."""
    is_known = ~np.isnan(coordinates).any(axis=1)
    places, place = np.unique(coordinates[is_known], axis=0, return_inverse=True)
    if len(places) < _FEWEST_PLACES:
        return None
    points = points_km(places)
    scale = _SCALE_PER_RADIUS * float(np.median(_distances(points, np.median(points, axis=0)[None])))
    knots = _spread_out(points)
    at_knots = leading_basis(matern(_distances(knots, knots), scale), _SHARE_KEPT, _MOST_PATTERNS)
    # An eigenvector is carried to any point by the correlations with it, over its eigenvalue (Nystrom's formula).
    at_places = matern(_distances(points, knots), scale) @ at_knots / (at_knots**2).sum(axis=0)
    basis = np.zeros((len(coordinates), at_places.shape[1]))
    basis[is_known] = at_places[place.ravel()]
    return Field(basis, scale)
