"""Drawing lines on pairs of axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator

from poolwise.output.figures import style
from poolwise.output.figures.pictures import Chart, Line

_MOST_COLUMNS = 2
_WIDTH_OF_ONE, _PANEL_HEIGHT = 7.5, 2.8
_NARROW_PANEL_HEIGHT, _MOST_NARROW_TICKS = 2.2, 4
_RIGHT, _BELOW, _ABOVE, _BETWEEN_ROWS = 0.28, 0.4, 0.42, 0.05
# The ticks of a logarithmic axis between powers of ten, by how many times apart its ends are at most.
_LOG_TICKS = {30: (1, 2, 5), 300: (1, 3), math.inf: (1,)}
_HEADROOM = 1.1
_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))


def _line(axes: Axes, line: Line, number: int) -> None:
    look: dict[str, Any] = {
        "color": style.COLOURS[number % len(style.COLOURS)],
        "label": style.short(line.name) or None,
    }
    if line.style in ("area", "band"):
        edges = line.y if line.style == "band" else (line.y, 0)
        axes.fill_between(line.x, *edges, alpha=0.2, lw=0, color=style.MAIN, label=look["label"])
    elif line.style == "points" or len(line.x) == 1:
        axes.plot(line.x, line.y, "o", ms=5, **look)
    else:
        times_colour_was_used = number // len(style.COLOURS)
        dashes = "--" if line.style == "dashed" else _DASHES[times_colour_was_used % len(_DASHES)]
        axes.plot(line.x, line.y, ls=dashes, lw=1.6, **look)


def _log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=next(ticks for most, ticks in _LOG_TICKS.items() if high / low <= most)))
    axis.set_minor_locator(NullLocator())


def _chart(axes: Axes, chart: Chart) -> None:
    for number, line in enumerate(chart.lines):
        _line(axes, line, number)
    style.add_marks(axes, chart.x_marks, vertical=True)
    style.add_marks(axes, chart.y_marks, vertical=False, after=len(chart.x_marks))
    if chart.log_x:
        axes.set_xscale("log")
        _log_ticks(axes.xaxis)
    elif all(np.issubdtype(np.asarray(line.x).dtype, np.integer) for line in chart.lines):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if chart.log_y:
        axes.set_yscale("log")
        _log_ticks(axes.yaxis)
    style.plain_ticks(axes.xaxis, is_share="x" in chart.shares)
    style.plain_ticks(axes.yaxis, is_share="y" in chart.shares)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True)
    if any(line.style == "area" for line in chart.lines):
        # A density: only its shape matters, and a dashed one beside it may run off the top.
        axes.set_ylim(0, _HEADROOM * max(np.max(line.y) for line in chart.lines if line.style != "dashed"))
        axes.set_yticks([])
        axes.margins(x=0)


def _thin_ticks(axes: Axes, chart: Chart) -> None:
    if not chart.log_x:
        axes.locator_params(axis="x", nbins=_MOST_NARROW_TICKS)
        return
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticks() if low <= tick <= high]
    axes.xaxis.set_major_locator(FixedLocator(ticks, nbins=_MOST_NARROW_TICKS + 1))


def _legends(panels: Sequence[Axes], width: float, columns: int) -> tuple[float, float]:
    """Charts with the same lines share one legend. Gives the room that legends take above the first row, and others."""
    entries = [style.legend_entries([axes]) for axes in panels]
    if all(list(each) == list(entries[0]) for each in entries):
        return style.legend_above(panels[0], entries[0], width), 0
    room = max(style.legend_above(*pair, width / columns) for pair in zip(panels, entries, strict=True))
    return room, room


def draw_charts_on(axes: Axes, charts: Sequence[Chart]) -> float:
    """Gives the room that the legend takes above the axes."""
    panels = style.panels(axes, len(charts), _MOST_COLUMNS)
    for panel, chart in zip(panels, charts, strict=True):
        _chart(panel, chart)
    return _legends(panels, style.width_of(axes), _MOST_COLUMNS)[0]


def draw_charts(figure: Figure, charts: Sequence[Chart], narrow: bool = False) -> None:
    columns = 1 if narrow else min(len(charts), _MOST_COLUMNS)
    rows = math.ceil(len(charts) / columns)
    width, height = style.WIDTH if columns > 1 else _WIDTH_OF_ONE, _PANEL_HEIGHT
    if narrow:
        width, height = style.NARROW_WIDTH, _NARROW_PANEL_HEIGHT
    # The size decides the ticks, whose numbers decide the margins.
    figure.set_size_inches(width, height * rows + _BELOW + _ABOVE)
    panels = [figure.add_subplot(rows, columns, number + 1) for number in range(len(charts))]
    for axes, chart in zip(panels, charts, strict=True):
        _chart(axes, chart)
        axes.set_ylabel(style.wrapped(chart.y_label, height))
        if narrow:
            _thin_ticks(axes, chart)
    left = max(style.room_at_left([axes], axes.get_ylabel()) for axes in panels)
    panel_width = width / columns - left - _RIGHT
    for axes, chart in zip(panels, charts, strict=True):
        axes.set_xlabel(style.wrapped(chart.x_label, panel_width))
    below = _BELOW + max(style.height_of(axes.get_xlabel()) for axes in panels)
    above, between = _legends(panels, width - left, columns)
    between += below + _BETWEEN_ROWS
    figure.set_size_inches(width, height * rows + between * (rows - 1) + below + _ABOVE + above)
    figure.subplots_adjust(
        left=left / width, right=1 - _RIGHT / width, wspace=(left + _RIGHT) / panel_width, hspace=between / height
    )
    style.set_margins(figure, below=below, above=_ABOVE + above)
