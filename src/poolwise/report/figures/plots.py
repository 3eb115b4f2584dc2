"""Drawing pictures with matplotlib."""

import io
import itertools
import math
import textwrap
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.floats import usual_floats
from poolwise.report.display import printable, shown
from poolwise.report.figures.pictures import Chart, Forest, Picture, Season

# Distinct to colour-blind readers too.
_COLOURS = ["#14608a", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
_MAIN, _MARK = _COLOURS[0], "#a93226"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa7b0",
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.axisbelow": True,
    "grid.color": "#e6ebef",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "poolwise",
}
_WIDTH = 9.0
_LEGEND_DROP = 0.28
_FOOTER_LINE_HEIGHT, _FOOTER_LETTERS_AN_INCH, _MOST_FOOTER_LINES = 0.15, 14, 6
_MOST_NAMED, _TOP_NAMED, _MOST_PANELS, _MOST_IN_LEGEND = 50, 25, 12, 12
# matplotlib's settings are global, and the local page draws from several threads.
_LOCK = threading.RLock()


class _NotebookFigure(Figure):
    """Shows in a notebook without pyplot."""

    @usual_floats
    def draw(self, renderer: Any) -> None:
        # Ticks and their labels are made only now, whoever saves the figure.
        with _styled():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return saved(self, "png")


@contextmanager
def _styled() -> Iterator[None]:
    """Our style over matplotlib's defaults: a user's own, such as text.usetex, could break the plot or its labels."""
    with _LOCK, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _short(name: str, most: int = 48) -> str:
    return printable(name if len(name) <= most else name[: most - 3] + "...")


def _plain_ticks(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: shown(round(float(value), 15), 6)))


def _add_marks(axes: Axes, marks: Mapping[str, float], vertical: bool) -> None:
    for (name, place), dashes in zip(marks.items(), ("--", ":", "-."), strict=False):
        (axes.axvline if vertical else axes.axhline)(place, color=_MARK, lw=0.9, ls=dashes, label=name or None)


def _chart(axes: Axes, chart: Chart) -> None:
    for number, line in enumerate(chart.lines):
        look: dict[str, Any] = {"color": _COLOURS[number % len(_COLOURS)], "label": _short(line.name) or None}
        if line.style == "area":
            axes.fill_between(line.x, line.y, alpha=0.2, lw=0, color=_MAIN, label=look["label"])
        elif line.style == "points" or len(line.x) == 1:
            axes.plot(line.x, line.y, "o", ms=5, **look)
        else:
            axes.plot(
                line.x, line.y, "--" if line.style == "dashed" or number >= len(_COLOURS) else "-", lw=1.6, **look
            )
    _add_marks(axes, chart.x_marks, True)
    _add_marks(axes, chart.y_marks, False)
    for axis, logarithmic, set_scale in (
        (axes.xaxis, chart.log_x, axes.set_xscale),
        (axes.yaxis, chart.log_y, axes.set_yscale),
    ):
        if logarithmic:
            set_scale("log")
            low, high = axis.get_view_interval()
            axis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            axis.set_minor_locator(NullLocator())
        _plain_ticks(axis)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(True)
    if any(line.style == "area" for line in chart.lines):
        axes.set_ylim(0, 1.1 * max(np.max(line.y) for line in chart.lines if line.style != "dashed"))
        axes.set_yticks([])
        axes.margins(x=0)
    if 0 < len(axes.get_legend_handles_labels()[0]) <= _MOST_IN_LEGEND:
        axes.legend(loc="best", fontsize=8)


def _charts(figure: Figure, charts: Sequence[Chart]) -> None:
    columns = min(len(charts), 2)
    rows = math.ceil(len(charts) / columns)
    figure.set_size_inches(_WIDTH if columns > 1 else 7.5, 3.4 * rows + 0.5)
    for number, chart in enumerate(charts, 1):
        _chart(figure.add_subplot(rows, columns, number), chart)
    figure.subplots_adjust(0.1, 0.55 / figure.get_figheight(), 0.98, 1 - 0.45 / figure.get_figheight(), 0.28, 0.25)


def _reach(forest: Forest, rows: Ints, share: float = 0.9) -> float:
    """Where to end the axis: the huge upper limits of tiny strata would flatten all the rest."""
    upper, estimate = (v[rows][np.isfinite(v[rows])] for v in (forest.upper, forest.estimate))
    if not len(upper) or (len(upper) > 2 and np.ptp(upper) == 0 and np.ptp(estimate) > 0):
        return float(max([*estimate, *forest.marks.values(), 0])) * 1.3 or 1.0
    usual = max(2.5 * np.quantile(upper, share / 2), 1.3 * np.quantile(estimate, share) if len(estimate) else 0)
    shown_whole = upper[upper <= 2 * usual] if usual > 0 else upper
    return 1.04 * float(max([*shown_whole, usual * (len(shown_whole) < len(upper)), *forest.marks.values()])) or 1.0


def _intervals(axes: Axes, forest: Forest, rows: Ints, named: bool) -> None:
    place, end = np.arange(len(rows)), _reach(forest, rows, 1.0 if named else 0.99)
    start = min(0.0, *np.nan_to_num(forest.lower[rows], neginf=0.0))
    end = max(end, start + 1e-300, -0.05 * start)
    lower, upper = forest.lower[rows], np.minimum(forest.upper[rows], end)
    if named:
        axes.hlines(place, lower, upper, color=_MAIN, lw=1.5)
        for row in place[np.isnan(forest.estimate[rows])]:
            axes.text(start, row, " no estimate", va="center", fontsize=8, color=_COLOURS[-1])
        beyond = forest.upper[rows] > end
        axes.plot(upper[beyond], place[beyond], ">", color=_MAIN, ms=4, clip_on=False)
        axes.set_yticks(place, [_short(forest.names[row]) for row in rows])
    else:
        axes.fill_betweenx(place, lower, upper, color=_MAIN, alpha=0.25, lw=0, step="mid")
        axes.set_yticks([])
    axes.plot(forest.estimate[rows], place, "o" if named else "-", color=_MAIN, ms=4.5)
    _add_marks(axes, forest.marks, True)
    if named and any(forest.marks):
        axes.legend(loc="lower right", fontsize=8)
    axes.set(xlabel=forest.axis, xlim=(start - 0.02 * (end - start), end), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    _plain_ticks(axes.xaxis)
    axes.tick_params(axis="y", length=0)
    axes.grid(True, axis="x")


def _forest(figure: Figure, forest: Forest) -> None:
    count = len(forest.names)
    named = np.arange(count)
    if count > _MOST_NAMED:
        named = np.argsort(-np.nan_to_num(forest.lower, nan=-np.inf), kind="stable")[:_TOP_NAMED]
    height = 0.24 * len(named) + 1.4
    figure.set_size_inches(_WIDTH, height)
    margin = 0.3 + 0.075 * max(len(_short(forest.names[row])) for row in named.tolist())
    figure.subplots_adjust(margin / _WIDTH, 0.55 / height, 0.97, 1 - 0.65 / height, 0.1)
    if count <= _MOST_NAMED:
        _intervals(figure.add_subplot(), forest, named, True)
        return
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    _intervals(left, forest, named, True)
    ranked = np.lexsort((-forest.upper, -forest.estimate))
    stride = max(1, count // 1000)
    _intervals(right, forest, ranked[::stride], False)
    left.set_title(f"The {_TOP_NAMED} with the highest lower limits")
    right.set_title(f"All {count:,}, ranked by estimate" + (f" (1 in {stride:,} drawn)" if stride > 1 else ""))


def _time_axis(season: Season) -> tuple[Ints, int, dict[int, str], str]:
    """Each row's place, the axis's length, its ticks and its name. The off-season shrinks to a gap."""
    periods = sorted(set(season.periods))
    place, position = {periods[0]: 0}, 0
    for (year, step), following in itertools.pairwise(periods):
        runs_on = following == (year + 1, 1) and step >= (52 if season.step_name == "week" else 12)
        position += min(following[1] - step, 60) if following[0] == year else 1 if runs_on else 3
        place[following] = position
    years = {year: place[year, step] for year, step in reversed(periods)}
    if len(years) > 2:
        ticks, name = ({at: str(year) for year, at in sorted(years.items())}, f"{season.step_name}s sampled, by year")
    else:
        ticks = {at: str(step) for (_, step), at in place.items()}
        name = f"{season.step_name} of {' and '.join(map(str, sorted(years)))}" if 0 not in years else season.step_name
    return np.array([place[period] for period in season.periods]), position + 1, ticks, name


def _season(figure: Figure, season: Season) -> None:
    forest = season.rows
    place, length, ticks, axis_name = _time_axis(season)
    members: dict[str, list[int]] = {}
    for row, name in enumerate(forest.names):
        members.setdefault(name, []).append(row)
    largest = sorted(members, key=lambda name: -season.weight[members[name]].sum())[:_MOST_PANELS]
    panels = [name for name in members if name in largest]
    stacked = len(panels) <= (8 if length > 60 else 3 if length > 20 else 1)
    columns = 1 if stacked else 2 if length > 30 or len(panels) in (2, 4) else 3
    rows = math.ceil(len(panels) / columns)
    height = (3.0 if rows == 1 else 1.25 if stacked and rows > 3 else 1.7) * rows + 1.2
    figure.set_size_inches(_WIDTH, height)
    figure.subplots_adjust(0.08, 0.6 / height, 0.98, 1 - 0.8 / height, 0.08, 0.3)
    # The axis suits the strata that hold nearly all the individuals; the tiniest may run off it.
    drawn = np.concatenate([members[name] for name in panels])
    drawn = drawn[np.argsort(season.weight[drawn], kind="stable")]
    end = _reach(forest, drawn[season.weight[drawn].cumsum() >= 0.01 * season.weight[drawn].sum()], 0.995)
    levels = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, end)
    thinned = [max(ticks)]
    for at in sorted(ticks, reverse=True):
        thinned += [at] * (thinned[-1] - at >= length * columns * len(ticks[at]) / 80)

    def series(values: Floats, rows: list[int]) -> Floats:
        full = np.full(length, np.nan)
        full[place[rows]] = values[rows]
        return full

    for number, name in enumerate(panels):
        axes, mine, x = figure.add_subplot(rows, columns, number + 1), members[name], np.arange(length)
        lower, upper = (np.repeat(series(limit, mine), 2) for limit in (forest.lower, forest.upper))
        edges = np.repeat(x, 2) + np.tile([-0.5, 0.5], length)
        axes.fill_between(edges, lower, np.minimum(upper, end), color=_MAIN, alpha=0.16, lw=0, label="interval")
        estimate = series(forest.estimate, mine)
        axes.plot(x, estimate, "o-", color=_MAIN, lw=1.2, ms=3 if length < 60 else 1.2, label="estimate")
        axes.plot(x[estimate > end], np.full((estimate > end).sum(), end), "^", color=_MAIN, ms=3, clip_on=False)
        if season.history is not None:
            axes.plot(x, series(season.history, mine), "-", color=_COLOURS[4], lw=1, label="earlier years")
        _add_marks(axes, forest.marks, False)
        at_foot, at_left = number + columns >= len(panels), number % columns == 0
        axes.set_xticks(thinned if at_foot else [], [ticks[at] for at in thinned] if at_foot else [])
        axes.set_yticks(levels, [shown(round(float(level), 15)) * at_left for level in levels])
        axes.set(xlim=(-0.5, length - 0.5), ylim=(-0.03 * end, end), title=_short(name, 110 // columns))
        axes.tick_params(axis="y", length=0)
        axes.grid(True, axis="y")
    if len(members) > len(panels):
        axis_name += f" (the {len(panels)} most sampled of {len(members):,} series)"
    figure.supxlabel(axis_name, fontsize=9, y=0.1 / height)
    figure.supylabel(forest.axis, fontsize=9, x=0.005)
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="upper right",
        ncols=4,
        fontsize=8,
        bbox_to_anchor=(0.99, 1 - _LEGEND_DROP / height),
    )


def _add_footer(figure: Figure, sentences: Sequence[str]) -> None:
    """Lengthen the figure by some lines of small print, leaving what is drawn at its size."""
    letters = int(figure.get_figwidth() * _FOOTER_LETTERS_AN_INCH)
    lines = [
        line for text in sentences for line in textwrap.wrap(printable(text), letters, max_lines=_MOST_FOOTER_LINES)
    ]
    if not lines:
        return
    old_height = figure.get_figheight()
    height = old_height + _FOOTER_LINE_HEIGHT * (len(lines) + 0.5)

    def raised(share: float) -> float:
        return 1 - (1 - share) * old_height / height

    figure.set_figheight(height)
    figure.subplots_adjust(bottom=raised(figure.subplotpars.bottom), top=raised(figure.subplotpars.top))
    for text in figure.texts:
        text.set_y(raised(text.get_position()[1]))
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0.99, 1 - _LEGEND_DROP / height))
    figure.text(0.01, 0.06 / height, "\n".join(lines), fontsize=8, color=_COLOURS[-1], va="bottom")


@usual_floats
def draw(picture: Picture, title: str, caption: str = "") -> Figure:
    with _styled():
        figure = _NotebookFigure()
        if isinstance(picture, Forest):
            _forest(figure, picture)
            _add_footer(figure, [caption, picture.left_out])
        elif isinstance(picture, Season):
            _season(figure, picture)
            _add_footer(figure, [caption, picture.rows.left_out])
        else:
            _charts(figure, picture)
            _add_footer(figure, [caption])
        top = 1 - 0.1 / figure.get_figheight()
        figure.suptitle(_short(title, 90), x=0.01, y=top, ha="left", fontsize=11, fontweight="bold")
    return figure


@usual_floats
def saved(figure: Figure, form: str, description: str = "") -> bytes:
    buffer = io.BytesIO()
    # Each format has its own name for a description. Without a date, one result always gives the same file.
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Description": description},
        "svg": {"Description": description, "Date": None},
        "pdf": {"Subject": description, "CreationDate": None},
    }
    with _styled():
        figure.savefig(buffer, format=form, dpi=150, metadata=metadata[form])
    return buffer.getvalue()
