"""Drawing estimates with their intervals, one below another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from poolwise.numerics.arrays import Floats, Ints
from poolwise.output.figures import style
from poolwise.output.figures.pictures import CUT, PREDICTED, Forest

# With more rows than can be named, the highest few are named, and all are ranked beside them.
_MOST_NAMED, _TOP_NAMED, _MOST_RANKED = 50, 25, 1000
_ROW_HEIGHT, _BELOW, _ABOVE = 0.24, 0.55, 0.42
_NARROW_ROW_HEIGHT, _NARROW_SIDE = 0.36, 0.22
_BEHIND_A_NAME = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}
_BETWEEN_ROWS = "#d5dbe0"
_LETTER_WIDTH, _GAP_BESIDE_NAMES = 0.075, 0.3
# The usual reach is these multiples of a typical upper limit or of a high estimate, whichever is more.
_TIMES_TYPICAL_LIMIT, _TIMES_HIGH_ESTIMATE = 2.5, 1.3
# An interval that ends within this many usual reaches is shown whole.
_REACHES_SHOWN = 2
_HEADROOM = 1.04
_SHORTEST_AXIS = 1e-300


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def axis_end(forest: Forest, rows: Ints, share: float) -> float:
    """Where to end the axis: the huge upper limits of tiny strata would flatten all the rest.

    At least that `share` of the rows' estimates lie on the axis.
    """
    upper, estimate = _finite(forest.upper[rows]), _finite(forest.estimate[rows])
    # As with lower bounds alone, where every upper limit is the whole population.
    limits_say_nothing = not len(upper) or (len(upper) > 2 and np.ptp(upper) == 0 and np.ptp(estimate) > 0)
    if limits_say_nothing:
        return float(max([*estimate, *forest.marks.values(), 0])) * _TIMES_HIGH_ESTIMATE or 1.0
    high_estimate = np.quantile(estimate, share) if len(estimate) else 0
    usual = max(_TIMES_TYPICAL_LIMIT * np.quantile(upper, share / 2), _TIMES_HIGH_ESTIMATE * high_estimate)
    shown_whole = upper[upper <= _REACHES_SHOWN * usual] if usual > 0 else upper
    reach_of_the_cut = usual if len(shown_whole) < len(upper) else 0
    return _HEADROOM * float(max([*shown_whole, reach_of_the_cut, *forest.marks.values()])) or 1.0


def _mark_cuts(axes: Axes, forest: Forest, rows: Ints, start: float, end: float, size: float) -> None:
    for is_cut, edge, marker in ((forest.upper[rows] > end, end, ">"), (forest.lower[rows] < start, start, "<")):
        if is_cut.any():
            edges = np.full(is_cut.sum(), edge)
            axes.plot(edges, np.flatnonzero(is_cut), marker, color=style.MAIN, ms=size, clip_on=False, label=CUT)


def _intervals(axes: Axes, forest: Forest, rows: Ints, *, named: bool) -> None:
    place, estimate = np.arange(len(rows)), forest.estimate[rows]
    start = min(0.0, *np.nan_to_num(forest.lower[rows], neginf=0.0), *_finite(estimate))
    # Where all is negative, 0 still shows.
    end = max(axis_end(forest, rows, share=1.0 if named else 0.99), start + _SHORTEST_AXIS, -0.05 * start)
    left = start - 0.02 * (end - start)
    lower, upper = np.maximum(forest.lower[rows], left), np.minimum(forest.upper[rows], end)
    if named:
        axes.hlines(place, lower, upper, color=style.MAIN, lw=1.5)
        for row in place[np.isnan(estimate)]:
            axes.text(start, row, " no estimate", va="center", fontsize=style.SMALL_PRINT, color=style.GREY)
        # A caller's axes were not made in our style, and would read a dollar sign as mathematics.
        axes.set_yticks(place, [style.short(forest.names[row]) for row in rows], parse_math=False)
    else:
        axes.fill_betweenx(place, lower, upper, color=style.MAIN, alpha=0.25, lw=0, step="mid")
        axes.set_yticks([])
    axes.plot(estimate, place, "o" if named else "-", color=style.MAIN, ms=4.5)
    if named and forest.is_predicted is not None and (predicted := forest.is_predicted[rows]).any():
        axes.plot(estimate[predicted], place[predicted], "o", color=style.MAIN, mfc="white", ms=5, label=PREDICTED)
    _mark_cuts(axes, forest, rows, left, end, size=5 if named else 2)
    style.add_marks(axes, forest.marks, vertical=True)
    axes.set(xlabel=forest.axis, xlim=(left, end), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    style.plain_ticks(axes.xaxis, is_share=forest.is_share)
    axes.tick_params(axis="y", length=0)
    axes.grid(True, axis="x")


def _named_rows(forest: Forest) -> Ints:
    if len(forest.names) <= _MOST_NAMED:
        return np.arange(len(forest.names))
    return np.argsort(-np.nan_to_num(forest.lower, nan=-np.inf), kind="stable")[:_TOP_NAMED]


def _panel_count(forest: Forest) -> int:
    return 1 if len(forest.names) <= _MOST_NAMED else 2


def _fill(panels: Sequence[Axes], forest: Forest, width: float) -> float:
    _intervals(panels[0], forest, _named_rows(forest), named=True)
    if len(panels) == 1:
        return style.legend_above(panels[0], style.legend_entries(panels), width)
    count = len(forest.names)
    ranked = np.lexsort((-forest.upper, -forest.estimate))
    stride = max(1, count // _MOST_RANKED)
    left, right = panels
    _intervals(right, forest, ranked[::stride], named=False)
    left.set_title(f"The {_TOP_NAMED} with the highest lower limits")
    thinning = f" (1 in {stride:,} drawn)" if stride > 1 else ""
    right.set_title(f"All {count:,}, ranked by estimate{thinning}")
    return style.legend_above(left, style.legend_entries(panels), width, style.PANEL_TITLE) or style.PANEL_TITLE


def draw_forest_on(axes: Axes, forest: Forest) -> float:
    """Gives the room that the legend takes above the axes."""
    return _fill(style.panels(axes, _panel_count(forest), across=2), forest, style.width_of(axes))


def _draw_narrow(figure: Figure, forest: Forest) -> None:
    """Each name stands above its interval, which then has the whole width. Of many rows, only the named are drawn."""
    named, axes = _named_rows(forest), figure.add_subplot()
    width = style.NARROW_WIDTH - 2 * _NARROW_SIDE
    _intervals(axes, forest, named, named=True)
    axes.set(yticks=[], ylim=(len(named) - 0.6, -0.9), xlabel=style.wrapped(forest.axis, width))
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=4)
    for place, row in enumerate(named.tolist()):
        name = style.short(forest.names[row])
        axes.text(0, place - 0.2, name, transform=axes.get_yaxis_transform(), va="bottom", bbox=_BEHIND_A_NAME)
        if place:
            axes.axhline(place - 0.68, color=_BETWEEN_ROWS, lw=0.6, zorder=0.5)
    lift = 0.04
    if len(named) < len(forest.names):
        axes.set_title(f"The {len(named)} of {len(forest.names):,} with the highest lower limits")
        lift = style.PANEL_TITLE
    above = _ABOVE + (style.legend_above(axes, style.legend_entries([axes]), width, lift) or lift)
    below = _BELOW - style.LINE + style.height_of(axes.get_xlabel())
    figure.set_size_inches(style.NARROW_WIDTH, _NARROW_ROW_HEIGHT * (len(named) + 0.3) + below + above)
    figure.subplots_adjust(left=_NARROW_SIDE / style.NARROW_WIDTH, right=1 - _NARROW_SIDE / style.NARROW_WIDTH)
    style.set_margins(figure, below=below, above=above)


def draw_forest(figure: Figure, forest: Forest, narrow: bool = False) -> None:
    if narrow:
        _draw_narrow(figure, forest)
        return
    named = _named_rows(forest)
    longest_name = max(len(style.short(forest.names[row])) for row in named.tolist())
    margin = _GAP_BESIDE_NAMES + _LETTER_WIDTH * longest_name
    panels = [figure.add_subplot()] if _panel_count(forest) == 1 else figure.subplots(1, 2, width_ratios=[3, 2])
    above = _ABOVE + _fill(list(panels), forest, style.WIDTH - margin)
    figure.set_figwidth(style.WIDTH)
    figure.subplots_adjust(left=margin / style.WIDTH, right=0.97, wspace=0.1)
    for axes in panels:
        axes.set_xlabel(style.wrapped(forest.axis, style.width_of(axes)))
    below = _BELOW - style.LINE + max(style.height_of(axes.get_xlabel()) for axes in panels)
    figure.set_figheight(_ROW_HEIGHT * (len(named) + 1) + below + above)
    style.set_margins(figure, below=below, above=above)
