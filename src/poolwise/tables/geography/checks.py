"""Coordinates that are possible, but are not where the places are. Most often the two were swapped."""

import re

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Floats
from poolwise.tables.geography.areas import Areas
from poolwise.tables.geography.plane import Plane, far_off

# Nothing lives in the middle of Antarctica, and there is no land north of Greenland. Penguins are sampled.
_SOUTHMOST_LIFE, _NORTHMOST_LAND, _ANTARCTIC = -80, 84, -60
_LATITUDE, _LONGITUDE = (
    re.compile(r"(?<![a-z])lat(itude)?(?![a-z])"),
    re.compile(r"(?<![a-z])(long?|lng|longitude)(?![a-z])"),
)
# A place is near areas if it is within their bounds, widened by their own size or by this.
_NEAR_KM = 20
_EXAMPLES = 3
_SWAP = f"Swap {mention('lat')} and {mention('lon')}."


def _where(coordinates: Floats) -> str:
    centre = Plane.around(coordinates)
    return f"latitude {centre.lat:.2f}, longitude {centre.lon:.2f}"


def _is_near(coordinates: Floats, others: Floats) -> Flags:
    plane = Plane.around(others)
    points, bounded = plane.points(coordinates), plane.points(others)
    margin = max(np.ptp(bounded, axis=0).max(), _NEAR_KM)
    return ((points >= bounded.min(axis=0) - margin) & (points <= bounded.max(axis=0) + margin)).all(axis=1)


def check_places(places: Floats, lat: str, lon: str) -> tuple[str, ...]:
    """Stops where the columns `lat` and `lon` must be swapped, and gives a notice where they may be."""
    north, east = places.T
    if (np.abs(east) <= 90).all():
        if (north < _SOUTHMOST_LIFE).all() or (north > _NORTHMOST_LAND).all():
            raise InputError(f"All the places are near a pole, at about {_where(places)}.", "lat", _SWAP)
        if (north < _ANTARCTIC).all():
            return (f"All the places are in the Antarctic, at about {_where(places)}. Is that wrong? {_SWAP}",)
        if _LONGITUDE.search(lat.casefold()) and _LATITUDE.search(lon.casefold()):
            return (
                f"Latitudes were read from {quoted(lat)}, and longitudes from {quoted(lon)}. Is that wrong? {_SWAP}",
            )
    return _far_off_notices(places)


def _far_off_notices(places: Floats) -> tuple[str, ...]:
    is_far = far_off(places)
    far, rest = places[is_far], places[~is_far]
    if not len(far):
        return ()
    is_astray = ~_is_near(far, rest)
    slips = {
        "latitude and longitude were swapped": far[:, ::-1],
        "the longitude had the other sign": far * [1, -1],
        "the latitude had the other sign": far * [-1, 1],
    }
    notices = []
    for slip, corrected in slips.items():
        fits = is_astray & _is_near(corrected, rest)
        if fits.any():
            written = listed((f"{north:.10g}, {east:.10g}" for north, east in far[fits]), _EXAMPLES)
            notices.append(
                f"Far from the other places: {written}, which would be among them if {slip}. Check the table."
            )
    return tuple(notices)


def check_areas_are_near(areas: Areas, places: Floats) -> None:
    corners = np.concatenate([area.corners for area in areas.shapes])
    if _is_near(places, corners).any() or _is_near(corners, places[~far_off(places)]).any():
        return
    cause = f"The areas of {areas.source} lie around {_where(corners)}, far from the places, around {_where(places)}."
    if _is_near(places[:, ::-1], corners).any():
        remedy = f"One has latitude and longitude swapped. {_SWAP} If those are right, put longitude first in the file."
        raise InputError(cause, "areas", remedy)
    raise InputError(cause, "areas", "Check that it is the right file, and the signs: west and south are negative.")
