"""Drawing a map. It is narrow and its type is large, so that it can be read on a phone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation

from poolwise.numerics.arrays import Flags, Floats
from poolwise.output.figures import style
from poolwise.output.figures.map_areas import area_path, point_within
from poolwise.output.figures.map_labels import label_centres
from poolwise.output.figures.map_surface import LEAST_SUPPORT, reach_of, surface_over
from poolwise.output.figures.pictures import PREDICTED, Map
from poolwise.output.narrative import maps as words
from poolwise.tables.geography.plane import Plane

# In inches.
_WIDTH, _SIDE, _ABOVE, _KEY_HEIGHT = 5.0, 0.08, 0.4, 0.92
# The least that holds the legend's rows.
_NARROW_WIDTH = 4.4
_LEGEND_ROW, _MOST_IN_A_ROW = 0.22, 3
_FLATTEST, _TALLEST = 0.6, 1.2
FONT_SIZE = 10
# ColorBrewer's YlOrRd grows darker at every step, so it reads in grey and to the colour-blind.
_COLOURS = ("#ffffcc", "#fed976", "#fd8d3c", "#e31a1c", "#800026")
_MOST_CLASSES = 5
_TIMES_THE_THRESHOLD = (0, 0.5, 1, 2, 5, 10)
_INK, _LAND, _BORDER, _SURFACE_EDGE = "#1c2833", "#f3f5f7", "#6b7780", "#b8b8a8"
_MARGIN, _FOOT, _LEAST_SPAN_KM = 0.07, 0.07, 1.0
# The frame takes in all the outlines, unless they are this many times as wide as the places.
_WIDEST_OUTLINES = 2.5
_MOST_NAMED, _LONGEST_NAME = 5, 22
# With more places than this, their markers shrink.
_UNCROWDED = 100


@dataclass(frozen=True)
class _Frame:
    """The corners `low` and `high` of what is shown, and the places' `points`, in kilometres."""

    plane: Plane
    low: Floats
    high: Floats
    points: Floats

    @property
    def size(self) -> Floats:
        return self.high - self.low

    @classmethod
    def of(cls, picture: Map) -> "_Frame":
        is_near = ~picture.is_far_off
        plane = Plane.around(picture.coordinates[is_near]) if is_near.any() else Plane(0, 0)
        points = plane.points(picture.coordinates)
        shown = points[is_near] if is_near.any() else np.zeros((1, 2))
        if picture.area is not None and is_near.any():
            points = np.array([point_within(picture.areas[number], plane) for number in picture.area])
            shown = np.concatenate([plane.points(picture.areas[number].corners) for number in picture.area[is_near]])
        elif picture.areas:
            with_outlines = np.concatenate([shown, *(plane.points(area.corners) for area in picture.areas)])
            places_span = np.ptp(shown, axis=0).max()
            if places_span == 0 or np.ptp(with_outlines, axis=0).max() <= _WIDEST_OUTLINES * places_span:
                shown = with_outlines
        span = np.ptp(shown, axis=0).max() or _LEAST_SPAN_KM
        # The foot is for the scale bar.
        low, high = shown.min(axis=0) - span * np.array([_MARGIN, _MARGIN + _FOOT]), shown.max(axis=0) + span * _MARGIN
        width, height = np.maximum(high - low, [span, 0])
        size = np.array([max(width, height / _TALLEST), max(height, width * _FLATTEST)])
        middle = (low + high) / 2
        # A place that is far off stands at the edge, in its direction.
        offsets = points[~is_near] - middle
        points[~is_near] = middle + offsets * (1 - _MARGIN) / (np.abs(offsets) / (size / 2)).max(axis=1, keepdims=True)
        return cls(plane, middle - size / 2, middle + size / 2, points)


def _colour_scale(picture: Map) -> ScalarMappable:
    """A few classes with round limits, of which a threshold is one. The last may be open."""
    if picture.threshold:
        limits, is_open = picture.threshold * np.array(_TIMES_THE_THRESHOLD), True
    else:
        top = picture.top or (0.01 if picture.is_share else 1.0)
        limits = np.asarray(MaxNLocator(_MOST_CLASSES, steps=[1, 2, 2.5, 5, 10]).tick_values(0, top))
        is_open = bool((picture.value > limits[-1]).any())
    classes = len(limits) if is_open else len(limits) - 1
    colours = LinearSegmentedColormap.from_list("risk", _COLOURS, classes).with_extremes(bad="white")
    return ScalarMappable(BoundaryNorm(limits, classes, extend="max" if is_open else "neither"), colours)


def _fills(scale: ScalarMappable, values: Floats) -> Any:
    return scale.to_rgba(np.ma.masked_invalid(values))


def _draw_areas(axes: Axes, picture: Map, frame: _Frame, scale: ScalarMappable) -> None:
    fills: dict[int, Any] = {}
    if picture.area is not None:
        fills = dict(zip(picture.area.tolist(), _fills(scale, picture.value), strict=True))
    paths = {number: area_path(area, frame.plane, frame.low, frame.high) for number, area in enumerate(picture.areas)}
    seen = {number: path for number, path in paths.items() if path is not None}
    faces = [fills.get(number, "none") for number in seen]
    outlines = PathCollection(list(seen.values()), facecolors=faces, edgecolors=_BORDER, linewidths=0.6, zorder=2)
    axes.add_collection(outlines, autolim=False)


def _draw_surface(axes: Axes, picture: Map, frame: _Frame, scale: ScalarMappable) -> bool:
    """Says whether the places were enough for one."""
    used = picture.is_tested & np.isfinite(picture.value) & ~picture.is_far_off
    reach = reach_of(frame.points[used])
    if reach is None:
        return False
    surface = surface_over(frame.points[used], picture.value[used], reach, frame.low, frame.high)
    if surface.support.max() <= LEAST_SUPPORT:
        return False
    supported = axes.contourf(surface.x, surface.y, surface.support, [LEAST_SUPPORT, surface.support.max() + 1])
    (edge,) = supported.get_paths()
    # In grey, only its edge tells the palest shading from none.
    supported.set(facecolor="none", edgecolor=_SURFACE_EDGE, linewidth=0.5, antialiased=True, zorder=1.5)
    assert isinstance(scale.norm, BoundaryNorm)
    lower_limits = np.asarray(scale.norm.boundaries)[: scale.cmap.N]
    levels = [-1, *lower_limits[1:], max(surface.value.max(), lower_limits[-1]) + 1]
    shading = axes.contourf(surface.x, surface.y, surface.value, levels, colors=_fills(scale, lower_limits), zorder=1)
    shading.set_clip_path(edge, axes.transData)
    shading.set_clip_box(axes.bbox)
    return True


def _kinds(picture: Map) -> list[tuple[str, Flags, str, float]]:
    """Those that are on this map: each with its name, its places, its marker and that marker's size."""
    has_value = ~np.isnan(picture.value)
    kinds = [
        ("not tested", ~picture.is_tested & ~has_value, "X", 6),
        (PREDICTED, ~picture.is_tested & has_value, "s", 5),
        ("no positives", picture.is_tested & ~picture.is_positive, "o", 7.5),
        ("positive pools", picture.is_positive, "^", 10.5),
    ]
    return [(name, places, marker, size) for name, places, marker, size in kinds if places.any()]


def _draw_places(axes: Axes, picture: Map, frame: _Frame, scale: ScalarMappable) -> list[Line2D]:
    """Shape says what was found, and colour the estimate. Gives the legend's entries."""
    shrink = max(min(_UNCROWDED / max(len(picture.names), 1), 1) ** 0.3, 0.35)
    lowest_first = np.argsort(np.nan_to_num(picture.value), kind="stable")
    entries = []
    for name, is_of_kind, marker, size in _kinds(picture):
        rows = lowest_first[is_of_kind[lowest_first]]
        x, y = frame.points[rows].T
        look: dict[str, Any] = {"marker": marker, "s": (shrink * size) ** 2, "zorder": 3}
        # A white rim sets a marker off from shading of its own colour.
        axes.scatter(x, y, c="white", edgecolors="white", linewidths=2.4 * shrink, **look)
        axes.scatter(x, y, c=_fills(scale, picture.value[rows]), edgecolors=_INK, linewidths=0.8 * shrink, **look)
        entries.append(Line2D([], [], ls="", marker=marker, ms=size, mfc="white", mec=_INK, mew=0.8, label=name))
    return entries[::-1]


def _name_places(axes: Axes, picture: Map, frame: _Frame) -> None:
    """The highest few that were tested, and the first few that are beyond the edge."""
    highest_first = np.argsort(-np.nan_to_num(picture.value), kind="stable")
    is_high = picture.is_tested & (picture.value > 0) & ~picture.is_far_off
    high, far = (highest_first[rows[highest_first]][:_MOST_NAMED] for rows in (is_high, picture.is_far_off))
    names = {row: style.short(picture.names[row], _LONGEST_NAME) for row in (*high, *far)}
    texts = []
    for row in high:
        which = f" ({style.short(picture.which[row], _LONGEST_NAME)})" if picture.which[row] else ""
        texts.append(f"{names[row]}{which}: {words.amount(picture.value[row], picture.is_share)}")
    texts += [f"{names[row]}: off the map" for row in far]
    axes.apply_aspect()
    points_a_km = style.width_of(axes) * style.POINTS_AN_INCH / frame.size[0]
    # The scale bar's strip is kept clear.
    corner = frame.low + np.array([0, _FOOT * frame.size[0]])
    places, rows = (frame.points - corner) * points_a_km, list(names)
    centres = label_centres(texts, places[rows], places, (frame.high - corner) * points_a_km, FONT_SIZE)
    box = {"boxstyle": "round,pad=0.18", "fc": "white", "ec": _BORDER, "lw": 0.5}
    line = {"arrowstyle": "-", "color": _INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 3}
    for text, row, centre in zip(texts, rows, corner + centres / points_a_km, strict=True):
        # Every pointer runs beneath every name.
        axes.annotate("", frame.points[row], centre, arrowprops=line, zorder=4)
        axes.annotate(text, centre, bbox=box, ha="center", va="center", size=FONT_SIZE, color=_INK, zorder=5)


def _draw_scale_bar(axes: Axes, frame: _Frame) -> None:
    most = frame.size[0] / 4
    power = 10 ** np.floor(np.log10(most))
    km = max(step * power for step in (1, 2, 5) if step * power <= most)
    x, y = frame.low + frame.size[0] * np.array([0.03, 0.04])
    axes.plot([x, x + km], [y, y], color=_INK, lw=2, solid_capstyle="butt", zorder=4)
    length = f"{km:,.0f} km" if km >= 1 else f"{1000 * km:.3g} m"
    look: dict[str, Any] = {"textcoords": "offset points", "va": "center", "size": FONT_SIZE, "color": _INK}
    axes.annotate(length, (x + km, y), (4, 0), **look)
    axes.annotate("N \N{UPWARDS ARROW}", (frame.high[0], y), (-8, 0), ha="right", **look)


def _draw_key(axes: Axes, picture: Map, scale: ScalarMappable, entries: list[Line2D]) -> None:
    """Beneath the map, at fixed distances in inches."""
    inches = axes.figure.dpi_scale_trans
    below = axes.transAxes + ScaledTranslation(0, -0.64, inches)
    spacing: dict[str, Any] = {"handletextpad": 0.1, "columnspacing": 0.8, "borderaxespad": 0, "frameon": False}
    columns = len(entries) if len(entries) <= _MOST_IN_A_ROW else 2
    if entries:
        corner: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        axes.legend(handles=entries, ncols=columns, fontsize=FONT_SIZE, **corner, **spacing)

    def strip(*_: Any) -> Bbox:
        box, dpi = axes.bbox, axes.figure.dpi
        pixels = Bbox.from_bounds(box.x0 + 0.05 * box.width, box.y0 - 0.41 * dpi, 0.9 * box.width, 0.14 * dpi)
        return pixels.transformed(axes.figure.transSubfigure.inverted())

    bar_axes = axes.inset_axes((0, 0, 1, 1))
    bar_axes.set_axes_locator(strip)
    assert isinstance(scale.norm, BoundaryNorm)
    limits = np.asarray(scale.norm.boundaries)
    bar = axes.figure.colorbar(scale, cax=bar_axes, orientation="horizontal", ticks=limits, extendfrac=0.12)
    bar.set_ticklabels([style.tick_label(limit, is_share=picture.is_share) for limit in limits])
    bar_axes.tick_params(labelsize=FONT_SIZE, length=2, pad=2)
    name = picture.axis[:1].upper() + picture.axis[1:]
    if picture.threshold:
        bar_axes.plot(picture.threshold, 0.5, "D", ms=6, mfc="white", mec=_INK, clip_on=False)
        name += " (\N{WHITE DIAMOND} threshold)"
    bar_axes.set_title(name, loc="center", size=FONT_SIZE, pad=4)


def _fill(axes: Axes, picture: Map, frame: _Frame) -> list[str]:
    scale = _colour_scale(picture)
    (left, bottom), (right, top) = frame.low, frame.high
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[], facecolor=_LAND)
    axes.spines[:].set_visible(False)
    has_surface = picture.area is None and _draw_surface(axes, picture, frame, scale)
    if picture.areas:
        _draw_areas(axes, picture, frame, scale)
    entries = _draw_places(axes, picture, frame, scale)
    _name_places(axes, picture, frame)
    if picture.names:
        _draw_scale_bar(axes, frame)
    _draw_key(axes, picture, scale, entries)
    return [words.SURFACE, *picture.notes] if has_surface else list(picture.notes)


def key_height(picture: Map) -> float:
    return _KEY_HEIGHT + (_LEGEND_ROW if len(_kinds(picture)) > _MOST_IN_A_ROW else 0)


def draw_map_on(axes: Axes, picture: Map) -> list[str]:
    """Gives the sentences that belong beneath it."""
    return _fill(axes, picture, _Frame.of(picture))


def draw_map(figure: Figure, picture: Map, narrow: bool = False) -> list[str]:
    """Gives the sentences that belong beneath it."""
    across = _NARROW_WIDTH if narrow else _WIDTH
    frame = _Frame.of(picture)
    width, height = frame.size
    figure.set_size_inches(across, (across - 2 * _SIDE) * height / width + _ABOVE + key_height(picture))
    figure.subplots_adjust(left=_SIDE / across, right=1 - _SIDE / across)
    style.set_margins(figure, below=key_height(picture), above=_ABOVE)
    return _fill(figure.add_subplot(), picture, frame)
