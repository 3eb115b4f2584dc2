"""Degrees as kilometres on a flat map, and the places that lie far from all the rest."""

from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Flags, Floats

KM_A_DEGREE = 111.195
# A place is far off if it is this many times as far from the middle as nine in ten are. A few places vary more.
_TIMES_AS_FAR, _TIMES_AS_FAR_AMONG_FEW, _FEW = 4, 12, 8
_MOST_FAR_OFF = 0.1


def _within_half_a_turn(degrees: Floats) -> Floats:
    return (degrees + 180) % 360 - 180


@dataclass(frozen=True)
class Plane:
    """The equirectangular projection, which is true to scale at the latitude of its centre.

    Coordinates are rows of latitude and longitude. Points are rows of kilometres east and north of the centre.
    """

    lat: float
    lon: float

    @classmethod
    def around(cls, coordinates: Floats) -> "Plane":
        """Centred on the median, on whichever side of the date line that is."""
        north, east = coordinates.T
        roughly = np.degrees(np.angle(np.exp(1j * np.radians(east)).sum()))
        return cls(float(np.median(north)), float(roughly + np.median(_within_half_a_turn(east - roughly))))

    def _scaled(self, north: Floats, east_of_centre: Floats) -> Floats:
        return KM_A_DEGREE * np.column_stack([east_of_centre * np.cos(np.radians(self.lat)), north - self.lat])

    def points(self, coordinates: Floats) -> Floats:
        return self._scaled(coordinates[:, 0], _within_half_a_turn(coordinates[:, 1] - self.lon))

    def ring(self, coordinates: Floats) -> Floats:
        """As `points`, but kept in one piece where it passes the far side of the earth."""
        east = np.unwrap(coordinates[:, 1] - self.lon, period=360)
        return self._scaled(coordinates[:, 0], east - 360 * np.round(east.mean() / 360))

    def km_to(self, coordinates: Floats) -> Floats:
        """The great-circle distances from the centre, by the haversine formula."""
        north, east = np.radians(coordinates).T
        lat, lon = np.radians([self.lat, self.lon])
        haversine = np.sin((north - lat) / 2) ** 2 + np.cos(north) * np.cos(lat) * np.sin((east - lon) / 2) ** 2
        return KM_A_DEGREE * np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def far_off(coordinates: Floats) -> Flags:
    """The few places, if any, that would shrink a map of the others to a dot."""
    places = np.unique(coordinates, axis=0)
    if len(places) < 3:
        return np.zeros(len(coordinates), dtype=bool)
    plane = Plane.around(places)
    most = max(1, int(_MOST_FAR_OFF * len(places)))
    reach_of_the_rest = np.sort(plane.km_to(places))[-most - 1]
    times = _TIMES_AS_FAR if len(places) > _FEW else _TIMES_AS_FAR_AMONG_FEW
    return plane.km_to(coordinates) > times * reach_of_the_rest
