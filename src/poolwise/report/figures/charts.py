"""Drawing lines on pairs of axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from poolwise.report.figures import style
from poolwise.report.figures.pictures import Chart, Line

_MOST_COLUMNS = 2
_WIDTH_OF_ONE, _ROW_HEIGHT, _TITLE_HEIGHT = 7.5, 3.4, 0.5
_MOST_IN_LEGEND = 12
# A logarithmic axis whose ends are at least this many times apart has ticks at the powers of ten alone.
_WIDE_RANGE = 300
_HEADROOM = 1.1


def _line(axes: Axes, line: Line, number: int) -> None:
    look: dict[str, Any] = {
        "color": style.COLOURS[number % len(style.COLOURS)],
        "label": style.short(line.name) or None,
    }
    if line.style == "area":
        axes.fill_between(line.x, line.y, alpha=0.2, lw=0, color=style.MAIN, label=look["label"])
    elif line.style == "points" or len(line.x) == 1:
        axes.plot(line.x, line.y, "o", ms=5, **look)
    else:
        colour_is_reused = number >= len(style.COLOURS)
        axes.plot(line.x, line.y, "--" if line.style == "dashed" or colour_is_reused else "-", lw=1.6, **look)


def _log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < _WIDE_RANGE * low else (1,)))
    axis.set_minor_locator(NullLocator())


def _chart(axes: Axes, chart: Chart) -> None:
    for number, line in enumerate(chart.lines):
        _line(axes, line, number)
    style.add_marks(axes, chart.x_marks, vertical=True)
    style.add_marks(axes, chart.y_marks, vertical=False)
    if chart.log_x:
        axes.set_xscale("log")
        _log_ticks(axes.xaxis)
    if chart.log_y:
        axes.set_yscale("log")
        _log_ticks(axes.yaxis)
    style.plain_ticks(axes.xaxis)
    style.plain_ticks(axes.yaxis)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True)
    if any(line.style == "area" for line in chart.lines):
        # A density: only its shape matters, and a dashed one beside it may run off the top.
        axes.set_ylim(0, _HEADROOM * max(np.max(line.y) for line in chart.lines if line.style != "dashed"))
        axes.set_yticks([])
        axes.margins(x=0)
    named, _ = axes.get_legend_handles_labels()
    if 0 < len(named) <= _MOST_IN_LEGEND:
        axes.legend(loc="best", fontsize=style.SMALL_PRINT)


def draw_charts(figure: Figure, charts: Sequence[Chart]) -> None:
    columns = min(len(charts), _MOST_COLUMNS)
    rows = math.ceil(len(charts) / columns)
    figure.set_size_inches(style.WIDTH if columns > 1 else _WIDTH_OF_ONE, _ROW_HEIGHT * rows + _TITLE_HEIGHT)
    for number, chart in enumerate(charts, 1):
        _chart(figure.add_subplot(rows, columns, number), chart)
    figure.subplots_adjust(left=0.1, right=0.98, wspace=0.28, hspace=0.25)
    style.set_margins(figure, below=0.55, above=0.45)
