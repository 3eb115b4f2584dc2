"""Where strata are, and how far ahead to forecast them."""

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.inputs import Boundaries, Whole
from poolwise.errors import mention

SECTION = "Place and forecast"
MOST_AHEAD = 26


class PlaceOptions(Options, section=SECTION):
    lat: Option[str, str | None] = Option(
        parse.name, "COL", "Latitude", "A column of latitudes, in degrees (WGS 84). Blanks are allowed.",
        needs=("lon",), column_of="data",
    )  # fmt: skip
    lon: Option[str, str | None] = Option(
        parse.name, "COL", "Longitude", "A column of longitudes.", needs=("lat",), column_of="data"
    )


class AreaOptions(Options, section=SECTION):
    areas: Option[Boundaries, Boundaries | None] = Option(
        parse.boundaries, "FILE.geojson", "Areas", "Boundaries to draw on the map, in degrees (WGS 84).",
        needs=("data",), is_file=True, is_table=False,
    )  # fmt: skip
    area_name: Option[str, str | None] = Option(
        parse.name, "PROPERTY", "Name of an area",
        f"Shade the areas: this property of each holds its label in a {mention('by')} column.", needs=("areas",),
    )  # fmt: skip


class MapOptions(PlaceOptions, AreaOptions):
    """All that puts strata on a map."""


class ForecastOption(Options, section=SECTION):
    ahead: Option[Whole, int | None] = Option(
        parse.whole(0, MOST_AHEAD), "N", "Periods to forecast",
        f"With {mention('prior', 'smooth')}, add rows for the next N periods.", needs=("date", "week"), unit="periods",
    )  # fmt: skip
