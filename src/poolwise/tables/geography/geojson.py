"""Reading areas from GeoJSON (RFC 7946)."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Floats
from poolwise.tables.geography.areas import Area, Areas, Polygon
from poolwise.tables.sources.opening import contents_of

_MOST_BYTES = 200 * 10**6
_EXPORT = "In QGIS, use Export > Save Features As, with the format GeoJSON and the CRS EPSG:4326."
# Files that were converted from another projection overshoot 180 degrees by a rounding error.
_SLACK_DEGREES = 1e-6
_FEWEST_CORNERS = 3


def _document(source: Any) -> tuple[Any, str]:
    source = getattr(source, "__geo_interface__", source)
    if isinstance(source, Mapping):
        return source, "The GeoJSON"
    try:
        raw, name = contents_of(source)
    except InputError as error:
        raise error.renamed({"data": "areas"}) from None
    if len(raw) > _MOST_BYTES:
        raise InputError(f"{name} is over 200 MB, the limit for areas.", "areas", "Simplify it, or keep fewer areas.")
    try:
        return json.loads(raw), name
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not a whole GeoJSON file in UTF-8.", "areas", _EXPORT) from None


def _ring(positions: Any, *, is_hole: bool) -> Floats:
    """Closed, and turned as the standard asks: older files may run either way. A height is dropped."""
    ring = np.array([(position[1], position[0]) for position in positions], dtype=float)
    if len(ring) < _FEWEST_CORNERS or not np.isfinite(ring).all():
        raise ValueError("not a ring")
    if (ring[0] != ring[-1]).any():
        ring = np.vstack([ring, ring[0]])
    north, east = (ring - ring[0]).T
    # The shoelace formula.
    is_clockwise = (east[:-1] * north[1:] - east[1:] * north[:-1]).sum() < 0
    return ring if is_clockwise == is_hole else ring[::-1]


def _polygons(geometry: Any) -> Iterator[Polygon]:
    """Points and lines have none."""
    kind = geometry["type"] if geometry else None
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _polygons(member)
    elif kind in ("Polygon", "MultiPolygon"):
        parts = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
        for rings in filter(None, parts):
            yield [_ring(ring, is_hole=number > 0) for number, ring in enumerate(rings)]


def _features(document: Any, name: str) -> list[Any]:
    kind = document.get("type") if isinstance(document, Mapping) else None
    if kind == "FeatureCollection" and isinstance(document.get("features"), list | tuple):
        return list(document["features"])
    if kind == "Feature":
        return [document]
    if kind in ("Polygon", "MultiPolygon", "GeometryCollection"):
        return [{"geometry": document}]
    raise InputError(f"{name} is not GeoJSON with polygons.", "areas", _EXPORT)


def _check_are_degrees(shapes: list[Area], name: str) -> None:
    corners = np.concatenate([ring for area in shapes for polygon in area.polygons for ring in polygon])
    north, east = np.abs(corners).max(axis=0) - _SLACK_DEGREES
    if north <= 90 and east <= 180:
        return
    if north <= 180 and east <= 90:
        raise InputError(
            f"{name} has latitude before longitude, and GeoJSON has longitude first.",
            "areas",
            "Swap them: QGIS has the tool Swap X and Y Coordinates.",
        )
    y, x = corners[np.abs(corners).max(axis=1).argmax()]
    raise InputError(f"{name} has projected coordinates, such as {x:.0f}, {y:.0f}, and not degrees.", "areas", _EXPORT)


def read_areas(source: Any) -> Areas:
    """From a path, an open file, a dict, or anything with a `__geo_interface__`, such as a GeoDataFrame."""
    document, name = _document(source)
    shapes = []
    for number, feature in enumerate(_features(document, name), 1):
        try:
            area = Area(list(_polygons(feature["geometry"])), dict(feature.get("properties") or {}))
        except (LookupError, TypeError, ValueError, OverflowError):
            raise InputError(f"Feature {number:,} of {name} is not a valid shape.", "areas", _EXPORT) from None
        if area.polygons:
            shapes.append(area)
    if not shapes:
        raise InputError(f"{name} has no polygons.", "areas", "Give a layer of boundaries, and not of points or lines.")
    _check_are_degrees(shapes, name)
    return Areas(name, shapes)
