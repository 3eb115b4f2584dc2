"""The latitude and longitude of each row, and of the strata that the rows make."""

from collections.abc import Mapping

import numpy as np

from poolwise.errors import mention
from poolwise.numerics.arrays import Floats, Ints, group, sums
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.rows.selection import Selection

PLACE = "place"
"""The name of the stratum column that coordinates make, where no other column says what a place is."""

# About 10 cm.
_DECIMALS = 6


def read_coordinates(selection: Selection, lat: str, lon: str) -> Floats:
    """A row for each: degrees north and east, or NaN. Zero for both is how many devices write a missing position."""
    north, east = selection.numbers(lat), selection.numbers(lon)
    remedy = "Give degrees (WGS 84), such as 41.88 and -87.63."
    if np.any(np.abs(north) > 90) and not np.any(np.abs(east) > 90) and not np.any(np.abs(north) > 180):
        remedy = f"It looks like a longitude: swap {mention('lat')} and {mention('lon')}."
    selection.check(lat, np.abs(north) > 90, "is not a latitude from -90 to 90", remedy)
    selection.check(lon, np.abs(east) > 180, "is not a longitude from -180 to 180", remedy)
    is_unknown = np.isnan(north) | np.isnan(east) | ((north == 0) & (east == 0))
    return np.where(is_unknown[:, None], np.nan, np.column_stack([north, east]))


def place_labels(coordinates: Floats) -> Column:
    """Such as "41.88, -87.63", and None where unknown."""
    rounded = np.nan_to_num(coordinates.round(_DECIMALS), nan=np.inf)
    places, codes = np.unique(rounded[:, 0] + 1j * np.minimum(rounded[:, 1], 999), return_inverse=True)
    labels = [f"{place.real:.10g}, {place.imag:.10g}" if np.isfinite(place.real) else None for place in places]
    return Column(codes, labels)


def centres(coordinates: Floats, member_of: Ints, count: int) -> Floats:
    """The mean of each group's known coordinates. Longitudes are averaged as angles, for the date line's sake."""
    is_known = ~np.isnan(coordinates[:, 0])
    member_of, (north, east) = member_of[is_known], coordinates[is_known].T
    members = np.bincount(member_of, minlength=count)
    sine, cosine = (sums(member_of, part(np.radians(east)), count) for part in (np.sin, np.cos))
    found = np.column_stack(
        [sums(member_of, north, count) / np.maximum(members, 1), np.degrees(np.arctan2(sine, cosine))]
    )
    return np.where(members[:, None] > 0, found.round(_DECIMALS), np.nan)


def series_of(columns: Mapping[str, Column], rows: int) -> tuple[Ints, Ints]:
    """Rows that differ only in their period are one series. Gives each row's, and each series' first row."""
    return group(rows, *((column.codes, len(column.values)) for name, column in columns.items() if name != PERIOD))


def stratum_coordinates(columns: Mapping[str, Column], strata: int, stratum: Ints, coordinates: Floats) -> Floats:
    """A series stays in one place: the centre of all its rows. `stratum` and `coordinates` are by row."""
    series, first = series_of(columns, strata)
    return centres(coordinates, series[stratum], len(first))[series]


def common_place(coordinates: Floats, member_of: Ints, count: int) -> Floats:
    """Each group's place, if all its members that have one are there."""
    centre = centres(coordinates, member_of, count)
    is_elsewhere = (np.abs(coordinates - centre[member_of]) > 2 * 10.0**-_DECIMALS).any(axis=1)
    return np.where(np.bincount(member_of, is_elsewhere, count)[:, None] > 0, np.nan, centre)
