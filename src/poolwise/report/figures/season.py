"""Drawing estimates over time, in a panel for each series."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from poolwise.report.figures import style
from poolwise.report.figures.forest import axis_end
from poolwise.report.figures.pictures import Season
from poolwise.report.figures.time_axis import TimeAxis

_MOST_PANELS = 12
# Lengths of the time axis, in periods. A longer one needs wider panels.
_SHORT, _MEDIUM, _LONG = 20, 30, 60
_FRAME_HEIGHT = 1.2
_LETTERS_IN_A_ROW_OF_TITLES = 110
# The tiniest strata, which together hold this share of the individuals, may run off the axis.
_NEGLIGIBLE_SHARE = 0.01


def _rows_by_series(season: Season) -> dict[str, list[int]]:
    series: dict[str, list[int]] = {}
    for row, name in enumerate(season.rows.names):
        series.setdefault(name, []).append(row)
    return series


def _most_sampled(season: Season, series: dict[str, list[int]]) -> dict[str, list[int]]:
    """As many series as there can be panels, in their own order."""
    largest = sorted(series, key=lambda name: -season.weight[series[name]].sum())[:_MOST_PANELS]
    return {name: rows for name, rows in series.items() if name in largest}


def _panels_across(panels: int, length: int) -> int:
    if length > _LONG:
        most_stacked = 8
    elif length > _SHORT:
        most_stacked = 3
    else:
        most_stacked = 1
    if panels <= most_stacked:
        return 1
    return 2 if length > _MEDIUM or panels in (2, 4) else 3


def _panel_height(across: int, down: int) -> float:
    if down == 1:
        return 3.0
    return 1.25 if across == 1 and down > 3 else 1.7


def _top(season: Season, panels: dict[str, list[int]]) -> float:
    rows = np.concatenate(list(panels.values()))
    smallest_first = rows[np.argsort(season.weight[rows], kind="stable")]
    weight = season.weight[smallest_first]
    return axis_end(season.rows, smallest_first[weight.cumsum() >= _NEGLIGIBLE_SHARE * weight.sum()], share=0.995)


def _curve(axes: Axes, season: Season, rows: list[int], time: TimeAxis, top: float) -> None:
    forest, x = season.rows, np.arange(time.length)
    # Each period's interval is a step as wide as the period.
    edges = np.repeat(x, 2) + np.tile([-0.5, 0.5], time.length)
    lower = np.repeat(time.series(forest.lower, rows), 2)
    upper = np.repeat(time.series(forest.upper, rows), 2)
    axes.fill_between(edges, lower, np.minimum(upper, top), color=style.MAIN, alpha=0.16, lw=0, label="interval")
    estimate = time.series(forest.estimate, rows)
    axes.plot(x, estimate, "o-", color=style.MAIN, lw=1.2, ms=3 if time.length < _LONG else 1.2, label="estimate")
    beyond = x[estimate > top]
    axes.plot(beyond, np.full(len(beyond), top), "^", color=style.MAIN, ms=3, clip_on=False)
    if season.history is not None:
        axes.plot(x, time.series(season.history, rows), "-", color=style.AMBER, lw=1, label="earlier years")
    style.add_marks(axes, forest.marks, vertical=False)


def draw_season(figure: Figure, season: Season) -> None:
    time = TimeAxis.of(season.periods, season.unit)
    series = _rows_by_series(season)
    panels = _most_sampled(season, series)
    across = _panels_across(len(panels), time.length)
    down = math.ceil(len(panels) / across)
    height = _panel_height(across, down) * down + _FRAME_HEIGHT
    figure.set_size_inches(style.WIDTH, height)
    figure.subplots_adjust(left=0.08, right=0.98, wspace=0.08, hspace=0.3)
    style.set_margins(figure, below=0.6, above=0.8)

    top = _top(season, panels)
    levels = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top)
    for number, (name, rows) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, number + 1)
        _curve(axes, season, rows, time, top)
        at_foot, at_left = number + across >= len(panels), number % across == 0
        ticks = time.ticks_that_fit(across) if at_foot else {}
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set_yticks(levels, [style.tick_label(level) if at_left else "" for level in levels])
        title = style.short(name, _LETTERS_IN_A_ROW_OF_TITLES // across)
        axes.set(xlim=(-0.5, time.length - 0.5), ylim=(-0.03 * top, top), title=title)
        axes.tick_params(axis="y", length=0)
        axes.grid(True, axis="y")

    axis_name = time.name
    if len(series) > len(panels):
        axis_name += f" (the {len(panels)} most sampled of {len(series):,} series)"
    figure.supxlabel(axis_name, fontsize=9, y=0.1 / height)
    figure.supylabel(season.rows.axis, fontsize=9, x=0.005)
    handles, labels = axes.get_legend_handles_labels()
    corner = style.legend_corner(figure)
    figure.legend(handles, labels, loc="upper right", ncols=4, fontsize=style.SMALL_PRINT, bbox_to_anchor=corner)
