"""Maps, the areas on them, and GeoJSON."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import CHICAGO, cli, real_file, refused
from matplotlib.backends.backend_agg import FigureCanvasAgg

import poolwise
from poolwise.output.figures.map_surface import LEAST_SUPPORT, reach_of, surface_over
from poolwise.output.figures.pictures import Forest, Map
from poolwise.output.files.images import rendered

PLACED = {"lat": "lat", "lon": "lon"}
COLUMNS = ("zone", "trap", "species", "date", "lat", "lon", "result")
EARLIER, LATEST = "2025-08-05", "2025-08-12"
ROWS = [
    ("West", "A", "pipiens", EARLIER, 60.00, 10.00, 1),
    ("West", "A", "pipiens", LATEST, 60.00, 10.00, 0),
    ("West", "A", "tarsalis", LATEST, 60.00, 10.00, 1),
    ("West", "A", "tarsalis", LATEST, 60.00, 10.00, 0),
    ("West", "B", "pipiens", LATEST, 60.10, 10.00, 0),
    ("East", "C", "pipiens", LATEST, 60.00, 10.20, 0),
    ("East", "D", "pipiens", EARLIER, 60.08, 10.18, 0),
    ("East", "E", "pipiens", LATEST, None, None, 1),
    ("East", "C", "pipiens", "2025-08-19", 60.00, 10.20, "pending"),
]


def pools(rows=ROWS):
    return dict(zip(COLUMNS, map(list, zip(*rows, strict=True)), strict=True))


def estimate(rows=ROWS, **options):
    return poolwise.estimate(pools(rows), **{"size": 10, "date": "date", "by": "trap", "estimator": "mir"} | options)


def box(west, south, width, height):
    """Clockwise, as files older than the standard may have it."""
    east, north = west + width, south + height
    return [[west, south], [west, north], [east, north], [east, south], [west, south]]


def areas(**shapes):
    features = [
        {"type": "Feature", "properties": {"NAME": name}, "geometry": {"type": "MultiPolygon", "coordinates": parts}}
        for name, parts in shapes.items()
    ]
    return {"type": "FeatureCollection", "features": features}


ZONES = areas(
    west=[[box(9.9, 59.95, 0.2, 0.2), box(9.95, 60.0, 0.1, 0.1)]],
    East=[[box(10.1, 59.95, 0.15, 0.2)], [box(10.3, 60.0, 0.05, 0.05)]],
)


def words_on(figure):
    return " ".join(" ".join(text.get_text() for text in [*figure.texts, *figure.axes[0].texts]).split())


def by_name(picture, values):
    return dict(zip(picture.names, values.tolist(), strict=True))


def written(result, folder):
    result.write(folder / "out.geojson")
    return json.loads((folder / "out.geojson").read_text(), parse_constant=pytest.fail)["features"]


def test_the_map_is_of_the_last_period_with_tested_pools():
    result = estimate(**PLACED)
    picture = result.pictures[0]
    assert [type(each) for each in result.pictures] == [Map, Forest]
    assert by_name(picture, picture.value) == pytest.approx({"A": 1 / 30, "B": 0, "C": 0, "D": np.nan}, nan_ok=True)
    assert by_name(picture, picture.is_positive) == {"A": True, "B": False, "C": False, "D": False}
    assert by_name(picture, picture.is_tested) == {"A": True, "B": True, "C": True, "D": False}
    words = words_on(pickle.loads(pickle.dumps(result)).plot())
    assert "Prevalence by trap, week 33 of 2025" in words
    assert "1 tested place with no coordinates (1 positive): E." in words
    assert "A: 3.3%" in words
    assert "interpolation" not in words


def test_a_place_with_several_species_shows_their_total_or_else_the_highest():
    options = {"by": ["zone", "species", "trap"], **PLACED}
    highest, total = estimate(**options).pictures[0], estimate(totals=True, **options).pictures[0]
    assert (highest.names, total.names) == (["A", "B", "C", "D"],) * 2
    assert (highest.value[0], total.value[0]) == pytest.approx((1 / 20, 1 / 30))
    assert (highest.which[0], total.which[0]) == ("tarsalis", "")
    assert "highest of its rows by species." in highest.notes[0]
    assert not any("highest of" in note for note in total.notes)


def test_traps_that_are_numbered_within_their_zones_stay_apart():
    rows = [(zone, {"C": "A", "D": "B"}.get(trap, trap), *rest) for zone, trap, *rest in ROWS]
    assert len(estimate(rows, by=["zone", "trap"], **PLACED).pictures[0].names) == 4


def test_a_forecast_is_not_mapped_and_a_vector_index_is():
    seasons, options = poolwise.example(table="seasons"), {"by": "trap", "date": "date", **PLACED}
    smoothed = poolwise.estimate(seasons, prior="smooth", ahead=2, **options)
    assert smoothed.figures[0].title == "Smoothed prevalence by trap, week 33 of 2025"
    assert smoothed.pictures[0].value.tolist() == smoothed["estimate"][smoothed["period"] == "2025-W33"].tolist()
    assert "plain interpolation" in words_on(smoothed.plot())
    traps = poolwise.example(table="season-traps")
    index = poolwise.vector_index(seasons, traps=traps, species="species", visit=["trap", "date"], **options)
    totals = (index["period"] == "2025-W33") & (index["species"] == "total")
    assert index.pictures[0].value.tolist() == index["vector_index"][totals].tolist()


@pytest.mark.parametrize("shift", [0, 169.9])
def test_the_map_is_true_to_scale_on_either_side_of_the_date_line(shift):
    rows = [(*row[:5], row[5] and (row[5] + shift + 180) % 360 - 180, row[6]) for row in ROWS]
    axes = estimate(rows, **PLACED).plot().axes[0]
    points = np.unique(np.concatenate([each.get_offsets() for each in axes.collections]), axis=0)
    # At 60 degrees north, a tenth of a degree of latitude and a fifth of a degree of longitude are both 11.1 km.
    assert np.ptp(points, axis=0) == pytest.approx([11.12, 11.12], rel=0.005)
    assert np.ptp(axes.transData.transform(points), axis=0) == pytest.approx(np.ptp(points, axis=0) * scale(axes))
    assert f"{np.ptp(axes.lines[0].get_xdata()):.0f} km" in words_on(axes.figure)


def scale(axes):
    return axes.bbox.height / np.ptp(axes.get_ylim())


@pytest.mark.parametrize(
    ("place", "slip"), [((10.1, 60.05), "were swapped"), ((60.05, -10.1), "longitude had the other sign")]
)
def test_one_far_off_place_does_not_shrink_the_rest(place, slip):
    result = estimate([*ROWS, ("East", "X", "pipiens", LATEST, *place, 1)], **PLACED)
    figure = result.plot()
    assert np.ptp(figure.axes[0].get_xlim()) < 20
    assert "Beyond the edge: X (" in words_on(figure)
    assert slip in result.notices[-1]


def test_the_surface_stays_near_places_and_within_their_values():
    random = np.random.default_rng(1)
    points, values = np.vstack([random.uniform(0, 10, (30, 2)), [30, 30]]), random.uniform(2, 5, 31)
    surface = surface_over(points, values, reach_of(points), np.zeros(2), np.full(2, 32))
    rows, columns = np.nonzero(surface.support > LEAST_SUPPORT)
    assert 9 < max(surface.x[columns].max(), surface.y[rows].max()) < 13
    assert values.min() <= surface.value.min() <= surface.value.max() <= values.max()


def test_swapped_columns_are_told_and_swapping_them_back_works():
    chicago = [(*row[:4], row[4] and row[4] - 18, row[5] and row[5] - 98, row[6]) for row in ROWS]
    with refused("near a pole.*Swap --lat and --lon"):
        estimate(chicago, lat="lon", lon="lat")
    assert not estimate(chicago, **PLACED).notices
    assert "Latitudes were read from 'lon'" in estimate(lat="lon", lon="lat").notices[0]
    with refused("far from the places.*Swap --lat and --lon"):
        estimate(lat="lon", lon="lat", areas=ZONES)
    assert len(estimate(areas=ZONES, **PLACED).pictures[0].areas) == 2


def test_no_coordinates_at_all_leave_the_usual_plot():
    result = estimate([(*row[:4], None, None, row[6]) for row in ROWS], **PLACED)
    assert (len(result.figures), result.notices) == (1, ("No row has coordinates, so there is no map.",))


def test_areas_are_shaded_without_coordinates_and_a_hole_stays_empty():
    result = estimate(by="zone", areas=ZONES, area_name="name")
    assert by_name(result.pictures[0], result.pictures[0].value) == pytest.approx({"East": 1 / 20, "West": 1 / 40})
    canvas = FigureCanvasAgg(result.plot())
    canvas.draw()
    pixels, axes = np.asarray(canvas.buffer_rgba())[::-1], canvas.figure.axes[0]
    _, hole = axes.collections[0].get_paths()[0].to_polygons()

    def colour(point):
        x, y = axes.transData.transform(point).astype(int)
        return pixels[y, x].tolist()

    land = np.round(255 * np.array(axes.get_facecolor())).tolist()
    assert colour(hole.min(axis=0) + 0.7) == land != colour(hole.min(axis=0) - 2)


def test_an_unmatched_name_is_told_and_merging_mends_it():
    renamed = areas(Vest=[[box(9.9, 59.95, 0.2, 0.2)]], East=[[box(10.1, 59.95, 0.2, 0.2)]])
    result = estimate(by="zone", areas=renamed, area_name="NAME")
    assert "no area named 'West'" in result.notices[0]
    assert "1 tested area with no boundary" in result.pictures[0].notes[0]
    assert estimate(by="zone", areas=renamed, area_name="NAME", merge="Vest=West").pictures[0].names == ["East", "Vest"]


def test_two_columns_that_fit_the_names_need_a_choice():
    rows = [(row[0], "East", *row[2:]) for row in ROWS]
    with refused("equally well.*--area-name zone=NAME"):
        estimate(rows, by=["zone", "trap"], areas=ZONES, area_name="NAME")
    assert estimate(rows, by=["zone", "trap"], areas=ZONES, area_name="zone=NAME").pictures[0].names == ["East", "West"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"areas": areas(a=[[box(1_100_000, 1_900_000, 9, 9)]]), **PLACED}, "projected coordinates.*EPSG:4326"),
        ({"areas": areas(a=[[box(40, -105, 1, 1)]]), **PLACED}, "latitude before longitude"),
        ({"areas": areas(a=[[box(-100, 40, 1, 1)]]), **PLACED}, "far from the places.*right file"),
        ({"areas": areas(a=[[[[1, 2], ["x", 3], [4, 5]]]]), **PLACED}, "Feature 1 of .* not a valid shape"),
        ({"areas": {"type": "Feature", "geometry": {"type": "Point"}}, **PLACED}, "has no polygons"),
        ({"areas": {"type": "Topology"}, **PLACED}, "not GeoJSON"),
        ({"areas": __file__, **PLACED}, "not a whole GeoJSON file"),
        ({"areas": "nowhere.geojson", **PLACED}, "Cannot read"),
        ({"areas": 3, **PLACED}, "--areas"),
        ({"areas": ZONES}, "nothing to show. Give --area-name"),
        ({"area_name": "NAME"}, "needs --areas"),
        ({"areas": ZONES, "area_name": "id"}, "no property 'id'. Choose one of 'NAME'"),
        ({"areas": ZONES, "area_name": "NAME"}, "No label of 'trap'.*'west', 'East'"),
        ({"areas": ZONES, "area_name": "NAME", "by": None}, "needs strata that are areas"),
    ],
)
def test_areas_that_cannot_serve(options, message):
    with refused(message):
        estimate(**options)


def test_points_have_longitude_first_and_every_column(tmp_path):
    result = estimate(**PLACED)
    features = written(result, tmp_path)
    assert [feature["properties"] for feature in features] == list(result)
    geometries = {feature["properties"]["trap"]: feature["geometry"] for feature in features}
    assert (geometries["C"], geometries["E"]) == ({"type": "Point", "coordinates": [10.2, 60.0]}, None)


def test_rings_follow_the_right_hand_rule(tmp_path):
    features = written(estimate(by="zone", date=None, totals=True, areas=ZONES, area_name="NAME"), tmp_path)
    east, west, total = (feature["geometry"] for feature in features)
    outside, hole = west["coordinates"][0]
    assert np.array(outside) == pytest.approx(np.array(box(9.9, 59.95, 0.2, 0.2)[::-1]))
    assert np.array(hole) == pytest.approx(np.array(box(9.95, 60.0, 0.1, 0.1)))
    assert (len(east["coordinates"]), total) == (2, None)


_READ_WITH_GDAL = """
import json, sys, pyogrio
info = pyogrio.read_info(sys.argv[1], force_total_bounds=True)
print(json.dumps([info["crs"], info["geometry_type"], info["features"], list(info["fields"]), info["total_bounds"]]))
"""


@pytest.mark.parametrize(
    ("options", "kind", "bounds"),
    [
        (PLACED, "Point", [10, 60, 10.2, 60.1]),
        ({"by": "zone", "areas": ZONES, "area_name": "NAME"}, "MultiPolygon", [9.9, 59.95, 10.35, 60.15]),
    ],
)
def test_gdal_opens_it(options, kind, bounds, tmp_path):
    python = shutil.which(os.environ.get("GDAL_PYTHON", sys.executable))
    if not python or subprocess.run([python, "-c", "import pyogrio"], capture_output=True).returncode:
        pytest.skip("GDAL is absent: install pyogrio, or set GDAL_PYTHON to a Python that has it")
    result = estimate(**options)
    result.write(tmp_path / "out.geojson")
    done = subprocess.run([python, "-W", "error", "-c", _READ_WITH_GDAL, tmp_path / "out.geojson"], capture_output=True)
    assert json.loads(done.stdout) == ["EPSG:4326", kind, len(result), result.columns, pytest.approx(bounds)]


def test_a_config_finds_its_areas_which_are_never_overwritten(tmp_path):
    (tmp_path / "zones.geojson").write_text(json.dumps(ZONES), encoding="utf-8-sig")
    (tmp_path / "pools.csv").write_text("zone,size,result\nWest,10,1\nWest,10,0\nEast,10,0\n")
    (tmp_path / "c.toml").write_text('file = "pools.csv"\nby = "zone"\nareas = "zones.geojson"\narea_name = "NAME"')
    result = poolwise.estimate(config=tmp_path / "c.toml")
    assert result.pictures[0].names == ["East", "West"]
    with refused("never overwritten"):
        result.write(tmp_path / "zones.geojson")
    done = cli("estimate", "pools.csv", "-o", "a.png", "-o", "a.geojson", cwd=tmp_path)
    assert (done.returncode, "has no places" in done.stderr, list(tmp_path.glob("a.*"))) == (2, True, [])


def test_chicago_with_finely_surveyed_outlines_makes_a_small_file():
    angles = np.linspace(0, 2 * np.pi, 2000)
    circle = 0.02 * np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + 0.1 * np.sin(9 * angles))[:, None]
    centres = [(lon, lat) for lon in np.linspace(-87.85, -87.55, 8) for lat in np.linspace(41.65, 42.02, 10)]
    outlines = areas(**{str(centre): [[(circle + centre).tolist()]] for centre in centres})
    columns = {"year": "SEASON YEAR", "week": "WEEK", "by": "TRAP", "lat": "LATITUDE", "lon": "LONGITUDE"}
    result = poolwise.estimate(
        real_file("chicago-portal/wnv.csv"), as_of="2016-W33", areas=outlines, **CHICAGO, **columns
    )
    assert len(rendered(result, "svg")) < 500_000
