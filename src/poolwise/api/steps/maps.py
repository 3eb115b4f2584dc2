"""A result whose strata have coordinates or areas gets a map as its first figure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from poolwise.api.options.smoothing import AreaOptions, MapOptions
from poolwise.errors import mention
from poolwise.output.narrative.maps import NO_COORDINATES
from poolwise.output.result import Result


def check_areas_have_a_use(options: MapOptions) -> None:
    if not options.lat and not options.area_name:
        remedy = f"Give {mention('area_name')} to shade them, or {mention('lat')} and {mention('lon')}."
        options.refuse(AreaOptions.areas, reason="has nothing to show", remedy=remedy)


def with_map(
    result: Result, options: MapOptions, value: str, quantity: str, totalled: Sequence[str], threshold: float | None
) -> Result:
    """`value` is the column to map, and `quantity` its name in a title. The columns `totalled` may have roll-ups."""
    if not options.lat and not options.has(AreaOptions.areas):
        return result
    # Most calls have no map, and start sooner without these.
    from poolwise.output.figures.places import Subject, map_plot
    from poolwise.tables.geography.areas import matched
    from poolwise.tables.geography.checks import check_areas_are_near, check_places
    from poolwise.tables.geography.geojson import read_areas

    table, strata = result.table, result.table.strata
    assert strata
    places = np.empty((0, 2))
    if strata.coordinates is not None:
        places = np.unique(strata.coordinates[~np.isnan(strata.coordinates[:, 0])], axis=0)
    notices: tuple[str, ...] = ()
    if options.lat and options.lon and len(places):
        notices += check_places(places, options.lat, options.lon)
    if options.has(AreaOptions.areas):
        areas = read_areas(options.areas)
        if len(places):
            check_areas_are_near(areas, places)
        if options.area_name:
            areas = matched(areas, strata, options.area_name)
        check_areas_have_a_use(options)
        table, notices = replace(table, areas=areas), notices + areas.notices
    if not len(places) and not options.area_name:
        return replace(result, notices=(*result.notices, NO_COORDINATES))
    plot = map_plot(table, Subject(value, quantity, totalled, threshold))
    figures = (plot, *result.figures) if plot else result.figures
    return replace(result, table=table, figures=figures, notices=result.notices + notices)
