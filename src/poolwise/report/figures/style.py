"""The look that every figure shares. Lengths are in inches."""

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from poolwise.report.display import printable, shown

# Distinct to colour-blind readers too.
MAIN, AMBER, GREY = "#14608a", "#e69f00", "#555555"
COLOURS = (MAIN, "#d55e00", "#009e73", "#cc79a7", AMBER, "#56b4e9", GREY)
_MARK_COLOUR = "#a93226"
_MARK_DASHES = ("--", ":", "-.")
WIDTH = 9.0
SMALL_PRINT = 8
_LEGEND_DROP = 0.28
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


def tick_label(value: float, digits: int = 4, *, is_share: bool = False) -> str:
    if is_share:
        return f"{tick_label(100 * value, digits)}%"
    return shown(round(float(value), _TICK_DECIMALS), digits)


def plain_ticks(axis: Axis, *, is_share: bool = False) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick_label(value, digits=6, is_share=is_share)))


def add_marks(axes: Axes, marks: Mapping[str, float], *, vertical: bool) -> None:
    rule = axes.axvline if vertical else axes.axhline
    for (name, place), dashes in zip(marks.items(), _MARK_DASHES, strict=False):
        rule(place, color=_MARK_COLOUR, lw=0.9, ls=dashes, label=name or None)


def set_margins(figure: Figure, *, below: float, above: float) -> None:
    height = figure.get_figheight()
    figure.subplots_adjust(bottom=below / height, top=1 - above / height)


def legend_corner(figure: Figure) -> tuple[float, float]:
    """Where a legend for the whole figure hangs: at the right, just below the title."""
    return 0.99, 1 - _LEGEND_DROP / figure.get_figheight()
