"""A result as GeoJSON (RFC 7946): a feature for each row, with the row's columns as its properties."""

import json
from typing import Any, BinaryIO

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.output.contents import Contents
from poolwise.output.files.text import json_rows
from poolwise.output.table import ResultTable
from poolwise.tables.geography.areas import Area

# About a centimetre.
_DECIMALS = 7


def _encoded(kind: str, coordinates: Any) -> str:
    return json.dumps({"type": kind, "coordinates": coordinates}, separators=(",", ":"))


def _shape(area: Area) -> str:
    """Always a MultiPolygon, since a GIS wants one kind of geometry in a layer."""
    polygons = [[ring[:, ::-1].round(_DECIMALS).tolist() for ring in polygon] for polygon in area.polygons]
    return _encoded("MultiPolygon", polygons)


def _geometries(table: ResultTable) -> list[str]:
    """Each row's area if it has one of its own, and otherwise its point. Longitude comes first."""
    if table.areas and table.areas.of_stratum is not None:
        numbers = table.areas.of_stratum.tolist()
        shapes = {number: _shape(table.areas.shapes[number]) for number in set(numbers) if number >= 0}
        return [shapes.get(number, "null") for number in numbers]
    if table.strata and table.strata.coordinates is not None:
        places = table.strata.coordinates.tolist()
        return ["null" if np.isnan(lat) else _encoded("Point", [lon, lat]) for lat, lon in places]
    raise InputError(
        "This result has no places, so it cannot be written as GeoJSON.",
        "output",
        f"Write it as a table, or run estimate or vector-index with {mention('lat')} and {mention('lon')}, or with "
        f"{mention('areas')} and {mention('area_name')}.",
    )


def write_geojson(result: Contents, stream: BinaryIO) -> None:
    """The filters, the assay and the command go in a member of their own, as section 6.1 allows."""
    geometries = _geometries(result.table)
    about = {"title": result.title} | {label.lower(): text for label, text in result.record.entries.items()}
    stream.write(f'{{"type": "FeatureCollection", "poolwise": {json.dumps(about)}, "features": ['.encode())
    separator = "\n"
    for geometry, row in zip(geometries, json_rows(result.table), strict=True):
        stream.write(f'{separator}{{"type": "Feature", "geometry": {geometry}, "properties": {row}}}'.encode())
        separator = ",\n"
    stream.write(b"\n]}\n")
