"""The look that every figure shares. Lengths are in inches."""

import math
import textwrap
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import ScaledTranslation

from poolwise.output.display import printable, shown

# Distinct to colour-blind readers too.
MAIN, AMBER, GREY = "#14608a", "#e69f00", "#555555"
COLOURS = (MAIN, "#d55e00", "#009e73", "#cc79a7", AMBER, "#56b4e9", GREY)
_MARK_COLOUR = "#a93226"
_MARK_DASHES = ("--", ":", "-.")
WIDTH, NARROW_WIDTH = 9.0, 3.9
POINTS_AN_INCH = 72
LINE = 0.15
"""The height of a line of an axis's title."""
_LETTER, _DIGIT = 0.068, 0.08
# Beside a vertical axis's numbers: the ticks, and the gaps on each side of its title.
_AXIS_GAPS = 0.24
SMALL_PRINT = 8
PANEL_TITLE = 0.3
_LEGEND_HANDLE, _LEGEND_LETTER, _LEGEND_ROW = 0.44, 0.062, 0.18
# As a share of a panel.
_PANEL_GAP = 0.4
# A tick such as 0.1 + 0.2 is rounded to this many decimals, to shed the noise of its arithmetic.
_TICK_DECIMALS = 15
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
# matplotlib's settings are global, and the local page draws from several threads.
_LOCK = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Our style over matplotlib's defaults: a user's own, such as text.usetex, could break the plot or its labels."""
    with _LOCK, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def short(name: str, most: int = 48) -> str:
    return printable(name if len(name) <= most else name[: most - 3] + "...")


def wrapped(text: str, room: float) -> str:
    """An axis's title, in lines no longer than that."""
    return textwrap.fill(printable(text), int(room / _LETTER), max_lines=3, placeholder="...")


def height_of(text: str) -> float:
    return LINE * len(text.splitlines())


def room_at_left(all_axes: Sequence[Axes], title: str) -> float:
    """What the numbers of their vertical axes take, with this title beside them."""
    letters = max((len(label.get_text()) for axes in all_axes for label in axes.get_yticklabels()), default=0)
    return _AXIS_GAPS + height_of(title) + _DIGIT * letters


def tick_label(value: float, digits: int = 4, *, is_share: bool = False) -> str:
    if is_share:
        return f"{tick_label(100 * value, digits)}%"
    return shown(round(float(value), _TICK_DECIMALS), digits)


def plain_ticks(axis: Axis, *, is_share: bool = False) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value, digits=6, is_share=is_share)))


def add_marks(axes: Axes, marks: Mapping[str, float], *, vertical: bool, after: int = 0) -> None:
    """Each has dashes of its own. `after` counts the marks that are there already."""
    rule = axes.axvline if vertical else axes.axhline
    for (name, place), dashes in zip(marks.items(), islice(cycle(_MARK_DASHES), after, None), strict=False):
        rule(place, color=_MARK_COLOUR, lw=0.9, ls=dashes, label=name or None)


def panels(axes: Axes, count: int, across: int) -> list[Axes]:
    """A user's axes, or so many panels in their place."""
    if count == 1:
        return [axes]
    axes.set_axis_off()
    down = math.ceil(count / across)
    width, height = 1 / (across + _PANEL_GAP * (across - 1)), 1 / (down + _PANEL_GAP * (down - 1))
    made = []
    for number in range(count):
        row, column = divmod(number, across)
        left, top = column * width * (1 + _PANEL_GAP), 1 - row * height * (1 + _PANEL_GAP)
        made.append(axes.inset_axes((left, top - height, width, height)))
    return made


def legend_entries(all_axes: Sequence[Axes]) -> dict[str, Any]:
    """What is named in any of them, each name once."""
    entries: dict[str, Any] = {}
    for axes in all_axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= {label: handle for label, handle in zip(labels, handles, strict=True) if label not in entries}
    return entries


def legend_above(axes: Axes, entries: Mapping[str, Any], width: float, lift: float = 0.04) -> float:
    """A legend that covers no data, as it stands `lift` above the axes. Gives its height."""
    if not entries:
        return 0
    lengths = np.array([_LEGEND_HANDLE + _LEGEND_LETTER * len(label) for label in entries])
    fitting = (
        columns
        for columns in range(len(entries), 1, -1)
        if sum(column.max() for column in np.array_split(lengths, columns)) <= width
    )
    columns = next(fitting, 1)
    corner = axes.transAxes + ScaledTranslation(0, lift, axes.figure.dpi_scale_trans)
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "bbox_transform": corner}
    spacing: dict[str, Any] = {"borderaxespad": 0, "borderpad": 0, "columnspacing": 1.3, "handletextpad": 0.5}
    axes.legend(list(entries.values()), list(entries), ncols=columns, fontsize=SMALL_PRINT, **place, **spacing)
    return _LEGEND_ROW * math.ceil(len(entries) / columns) + lift


def width_of(axes: Axes) -> float:
    return axes.bbox.width / axes.figure.dpi


def set_margins(figure: Figure, *, below: float, above: float) -> None:
    height = figure.get_figheight()
    figure.subplots_adjust(bottom=below / height, top=1 - above / height)
