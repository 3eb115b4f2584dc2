"""Drawing one area's season over the range of earlier years."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from poolwise.numerics.arrays import Floats
from poolwise.output.figures import style
from poolwise.output.figures.pictures import Course

_WIDTH, _HEIGHT, _SMALL_WIDTH, _SMALL_HEIGHT = 7.0, 3.8, 3.3, 1.9
_NARROW_HEIGHT, _BELOW = 3.2, 0.42
_EARLIER, _FORECAST = "#d9dee2", "#b35900"
_MOST_TICKS = 7


def _mark_cuts(axes: Axes, values: Floats, top: float, colour: str) -> None:
    if len(cut := np.flatnonzero(values > top)):
        axes.plot(cut, np.full(len(cut), top), "^", color=colour, ms=4, clip_on=False)


def draw_course_on(axes: Axes, course: Course, legend: bool = True) -> float:
    """Gives the height that the legend takes above the axes."""
    x, top = np.arange(len(course.measured)), course.top
    if course.has_earlier:
        edges = np.repeat(x, 2) + np.tile([-0.5, 0.5], len(x))
        low, high = np.repeat(course.earlier, 2, axis=1)
        axes.fill_between(edges, low, high, color=_EARLIER, lw=0.8, label="earlier years")
        _mark_cuts(axes, course.earlier[1], top, "#9aa7b0")
    if np.isfinite(course.smoothed).any():
        axes.plot(x, course.smoothed, color=style.MAIN, lw=1.6, label="smoothed")
    shown = np.where(course.measured <= top, course.measured, np.nan)
    axes.plot(x, shown, "o", color="black", ms=3.5, clip_on=False, label="measured")
    if np.isfinite(course.forecast).any():
        axes.vlines(x, *course.forecast[1:], color=_FORECAST, lw=1.2)
        axes.plot(x, course.forecast[0], "D", color=_FORECAST, mfc="white", ms=4, label="forecast")
        _mark_cuts(axes, course.forecast[2], top, _FORECAST)
    _mark_cuts(axes, course.measured, top, "black")
    style.add_marks(axes, {"threshold": course.threshold} if course.threshold else {}, vertical=False)

    stride = math.ceil(len(x) / _MOST_TICKS)
    slots = [slot for slot in sorted(course.steps) if slot % stride == 0]
    axes.set_xticks(slots, [str(course.steps[slot]) for slot in slots])
    levels = [level for level in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top) if level <= top]
    sign = "%" if course.is_percent else ""
    axes.set_yticks(levels, [style.tick_label(level) + sign for level in levels])
    axes.set(xlim=(-0.5, len(x) - 0.5), ylim=(0, top), xlabel=course.unit, ylabel=course.axis)
    axes.grid(True, axis="y")
    return style.legend_above(axes, style.legend_entries([axes]), style.width_of(axes), 0.08) if legend else 0


def draw_course(figure: Figure, course: Course, is_small: bool, narrow: bool = False) -> None:
    """A small one is a panel of a page, which has its title and the legend. A narrow one has its own legend."""
    width, height = (_SMALL_WIDTH, _SMALL_HEIGHT) if is_small else (_WIDTH, _HEIGHT)
    above = 0.1 if is_small else 0.75
    if narrow:
        width, height, above = style.NARROW_WIDTH, _NARROW_HEIGHT, 0.55 if is_small else 0.9
    figure.set_size_inches(width, height)
    figure.subplots_adjust(left=0.62 / width, right=1 - 0.1 / width)
    style.set_margins(figure, below=_BELOW, above=above)
    axes = figure.add_subplot()
    draw_course_on(axes, course, legend=narrow or not is_small)
    axes.set_ylabel(style.wrapped(course.axis, height - _BELOW - above))
    figure.subplots_adjust(left=style.room_at_left([axes], axes.get_ylabel()) / width)
