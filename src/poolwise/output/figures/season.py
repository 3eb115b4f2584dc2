"""Drawing estimates over time, in a panel for each series, with the latest year in front of the earlier ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from poolwise.numerics.arrays import Flags, Ints
from poolwise.output.figures import style
from poolwise.output.figures.forest import axis_end
from poolwise.output.figures.pictures import CUT, PREDICTED, Season
from poolwise.output.figures.time_axis import TimeAxis

_MOST_PANELS = 12
# Lengths of the time axis, in periods. A longer one needs wider panels.
_SHORT, _MEDIUM, _LONG = 20, 30, 60
_BELOW, _ABOVE, _USUAL_LEFT, _RIGHT = 0.45, 0.42, 0.7, 0.18
# In points: below the panels, and beside them.
_CLEAR_OF_TICKS = (20, 34)
_LAST_YEAR, _OLDER_YEARS, _HATCHING = "#6f6f6f", "#c2c2c2", "#a9c6d6"
_EARLIER_SHOWN, _HEADROOM = 0.99, 1.08
_LETTERS_IN_A_ROW_OF_TITLES, _LETTERS_IN_A_NARROW_TITLE = 110, 42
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


def _panel_height(across: int, down: int, narrow: bool) -> float:
    if narrow:
        return 2.4 if down == 1 else 1.5
    if down == 1:
        return 3.0
    return 1.25 if across == 1 and down > 3 else 1.7


def _not_negligible(season: Season, rows: Ints) -> Ints:
    smallest_first = rows[np.argsort(season.weight[rows], kind="stable")]
    weight = season.weight[smallest_first]
    return smallest_first[weight.cumsum() >= _NEGLIGIBLE_SHARE * weight.sum()]


def _top(season: Season, panels: dict[str, list[int]], time: TimeAxis) -> float:
    """High enough for the latest year's intervals, its predictions, and nearly all estimates of the earlier years."""
    rows, estimate = np.concatenate(list(panels.values())), season.rows.estimate
    is_latest = time.season[rows] == len(time.seasons) - 1
    latest, earlier = rows[is_latest], _not_negligible(season, rows[~is_latest])
    tops = [axis_end(season.rows, _not_negligible(season, latest), share=0.995)] if len(latest) else []
    if len(earlier):
        tops.append(_HEADROOM * float(np.quantile(estimate[earlier], _EARLIER_SHOWN)))
    tops += list(_HEADROOM * estimate[latest[_is_predicted(season)[latest]]])
    return float(max(tops)) or 1.0


def _is_predicted(season: Season) -> Flags:
    flags = season.rows.is_predicted
    return np.zeros(len(season.periods), dtype=bool) if flags is None else flags


def _is_forecast(season: Season) -> Flags:
    """Predictions for the time after the last test."""
    tested = [period for period, weight in zip(season.periods, season.weight, strict=True) if weight]
    last = max(tested or season.periods)
    return _is_predicted(season) & np.array([period > last for period in season.periods])


def _mark_cuts(axes: Axes, places: Ints, top: float, colour: str) -> None:
    if len(places):
        axes.plot(places, np.full(len(places), top), "^", color=colour, ms=5, mew=0, clip_on=False, label=CUT)


def _earlier_years(axes: Axes, season: Season, rows: Ints, time: TimeAxis, top: float) -> None:
    """Thin and grey. Last year stands out from those before it."""
    *earlier, _ = time.seasons
    for number in np.unique(time.season[rows]).tolist():
        own = rows[time.season[rows] == number]
        if number == len(earlier) - 1:
            colour, name = _LAST_YEAR, earlier[-1]
        else:
            colour, name = _OLDER_YEARS, earlier[0] if len(earlier) == 2 else f"{earlier[0]} to {earlier[-2]}"
        places, values = time.line(season.rows.estimate, own)
        # A period with no neighbour makes no line, and gets a dot.
        gaps = np.isnan(np.pad(values, 1, constant_values=np.nan))
        alone = (gaps[:-2] & gaps[2:]).tolist()
        axes.plot(places, values, ".-", color=colour, lw=0.9, ms=2.5, markevery=alone, zorder=1.5, label=name)
        _mark_cuts(axes, places[values > top], top, colour)


def _band(axes: Axes, season: Season, rows: Ints, time: TimeAxis, top: float, **look: Any) -> None:
    """Each period's interval is a step as wide as the period."""
    if len(rows):
        edges = np.repeat(np.arange(time.length), 2) + np.tile([-0.5, 0.5], time.length)
        lower, upper = (np.repeat(time.series(limit, rows), 2) for limit in (season.rows.lower, season.rows.upper))
        axes.fill_between(edges, np.minimum(lower, top), np.minimum(upper, top), lw=0, **look)


def _latest_year(axes: Axes, season: Season, rows: Ints, is_forecast: Flags, time: TimeAxis, top: float) -> None:
    estimate = season.rows.estimate
    past, ahead = rows[~is_forecast[rows]], rows[is_forecast[rows]]
    size = 3.5 if time.length < _LONG else 1.5
    look: dict[str, Any] = {"color": style.MAIN, "marker": "o", "ms": size, "lw": 1.6, "zorder": 3}
    name = time.seasons[-1] if len(time.seasons) > 1 else "estimate"
    axes.plot(*time.line(estimate, past), label=name, **look)
    _band(axes, season, past, time, top, color=style.MAIN, alpha=0.16, label="interval")
    if len(predicted := past[_is_predicted(season)[past]]):
        axes.plot(time.place[predicted], estimate[predicted], ls="", mfc="white", label=PREDICTED, **look)
    if len(ahead):
        onward = np.append(past[time.place[past] == time.place[ahead].min() - 1], ahead)
        # It starts behind the last estimate, which keeps its own marker.
        look["zorder"] -= 0.5
        axes.plot(*time.line(estimate, onward), ls=":", mfc="white", label="forecast", **look)
        _band(axes, season, ahead, time, top, facecolor="none", edgecolor=_HATCHING, hatch="/////")
    _mark_cuts(axes, time.place[rows[np.fmax(season.rows.upper[rows], estimate[rows]) > top]], top, style.MAIN)
    # With one earlier year, the mean is that year, which is drawn already.
    if season.history is not None and len(time.seasons) != 2 and np.isfinite(season.history[rows]).any():
        axes.plot(
            *time.line(season.history, rows), ".--", color=style.AMBER, lw=1.3, ms=2, label="mean of earlier years"
        )


@dataclass(frozen=True)
class _Layout:
    """The rows of each of the `panels`, out of so many `series`."""

    time: TimeAxis
    panels: dict[str, list[int]]
    series: int
    across: int
    narrow: bool

    @classmethod
    def of(cls, season: Season, narrow: bool = False) -> "_Layout":
        time = TimeAxis.of(season.periods, season.unit, season.weight > 0)
        series = _rows_by_series(season)
        panels = _most_sampled(season, series)
        return cls(time, panels, len(series), 1 if narrow else _panels_across(len(panels), time.length), narrow)

    @property
    def axis_name(self) -> str:
        if self.series > len(self.panels):
            return f"{self.time.name} (the {len(self.panels)} most sampled of {self.series:,} series)"
        return self.time.name


def _fill(all_axes: Sequence[Axes], season: Season, layout: _Layout, width: float) -> float:
    time, across = layout.time, layout.across
    top, is_forecast = _top(season, layout.panels, time), _is_forecast(season)
    levels = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top)
    labels = [style.tick_label(level, is_share=season.rows.is_share) for level in levels]
    for number, (axes, (name, members)) in enumerate(zip(all_axes, layout.panels.items(), strict=True)):
        rows = np.array(members)
        is_latest = time.season[rows] == len(time.seasons) - 1
        _latest_year(axes, season, rows[is_latest], is_forecast, time, top)
        _earlier_years(axes, season, rows[~is_latest], time, top)
        style.add_marks(axes, season.rows.marks, vertical=False)
        at_foot, at_left = number + across >= len(all_axes), number % across == 0
        ticks = time.ticks_that_fit(across * style.WIDTH / width) if at_foot or layout.narrow else {}
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set_yticks(levels, labels if at_left else [""] * len(labels))
        title = style.short(
            name, _LETTERS_IN_A_NARROW_TITLE if layout.narrow else _LETTERS_IN_A_ROW_OF_TITLES // across
        )
        axes.set(xlim=(-0.5, time.length - 0.5), ylim=(-0.03 * top, top), title=title)
        axes.tick_params(axis="y", length=0)
        axes.grid(True, axis="y")
    entries = style.legend_entries(all_axes)
    if CUT in entries:
        entries[CUT] = entries.pop(CUT)
    return style.legend_above(all_axes[0], entries, width, style.PANEL_TITLE)


def draw_season_on(axes: Axes, season: Season) -> float:
    """Gives the room that the legend takes above the axes."""
    layout = _Layout.of(season)
    panels = style.panels(axes, len(layout.panels), layout.across)
    if len(panels) > 1:
        # Only the frame's labels are wanted, clear of the panels' ticks.
        axes.set_axis_on()
        axes.set(frame_on=False, xticks=[], yticks=[])
        axes.xaxis.labelpad, axes.yaxis.labelpad = _CLEAR_OF_TICKS
    axes.set(xlabel=layout.axis_name, ylabel=season.rows.axis)
    return _fill(panels, season, layout, style.width_of(axes))


def draw_season(figure: Figure, season: Season, narrow: bool = False) -> None:
    layout = _Layout.of(season, narrow)
    count, across = len(layout.panels), layout.across
    down = math.ceil(count / across)
    width = style.NARROW_WIDTH if narrow else style.WIDTH
    panels = [figure.add_subplot(down, across, number + 1) for number in range(count)]
    above = _ABOVE + _fill(panels, season, layout, width - _USUAL_LEFT)
    of_panels = _panel_height(across, down, narrow) * down
    x_title, y_title = style.wrapped(layout.axis_name, width), style.wrapped(season.rows.axis, of_panels)
    below = _BELOW + style.height_of(x_title)
    height = of_panels + below + above
    figure.set_size_inches(width, height)
    left = style.room_at_left(panels, y_title)
    figure.subplots_adjust(left=left / width, right=1 - _RIGHT / width, wspace=0.08, hspace=0.55 if narrow else 0.3)
    style.set_margins(figure, below=below, above=above)
    figure.supxlabel(x_title, fontsize=9, y=0.1 / height)
    figure.supylabel(y_title, fontsize=9, x=0.045 / width, y=(below + of_panels / 2) / height, ma="center")
