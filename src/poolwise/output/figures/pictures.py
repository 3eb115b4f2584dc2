"""What a plot shows, as plain data. `plots` draws it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.output.table import ResultTable
from poolwise.tables.parsing.periods import Period

if TYPE_CHECKING:
    from poolwise.tables.geography.areas import Area

CUT = "runs off the axis"
"""A legend's words for an interval that is not shown whole."""
PREDICTED = "not tested; predicted"


@dataclass(frozen=True)
class Line:
    """`style` is line, dashed, points, area or band. The y of a band is its two edges."""

    name: str
    x: Any
    y: Any
    style: str = "line"


@dataclass(frozen=True)
class Chart:
    """Lines on one pair of axes. The marks are named reference lines. `shares` names the axes, "x" or "y", whose
    values are shares, to be shown as percentages.
    """

    x_label: str
    y_label: str
    lines: Sequence[Line]
    log_x: bool = False
    log_y: bool = False
    x_marks: Mapping[str, float] = field(default_factory=dict)
    y_marks: Mapping[str, float] = field(default_factory=dict)
    shares: tuple[str, ...] = ()


@dataclass(frozen=True)
class Forest:
    """Named estimates with their intervals. `left_out` says which of the result's rows are not among them.

    `is_predicted` marks the rows that have an estimate but no pools of their own.
    """

    names: Sequence[str]
    estimate: Floats
    lower: Floats
    upper: Floats
    axis: str
    marks: Mapping[str, float] = field(default_factory=dict)
    left_out: str = ""
    is_share: bool = False
    is_predicted: Flags | None = None


@dataclass(frozen=True)
class Season:
    """A forest whose rows belong to periods of that `unit`; its names say which panel each row is in.

    `weight` is each row's number of individuals, and `history` its usual value in earlier years.
    """

    rows: Forest
    periods: Sequence[Period]
    unit: str
    weight: Floats
    history: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Map:
    """Named places in one period, with their latitudes and longitudes. The colours of `value` run from 0 to `top`.

    `areas` are outlines, unless the places are areas themselves: `area` then gives each one's number among them.
    Where a place has several rows, such as species or viruses, `which` names the one that is shown.
    """

    names: Sequence[str]
    which: Sequence[str]
    coordinates: Floats
    value: Floats
    is_tested: Flags
    is_positive: Flags
    is_far_off: Flags
    axis: str
    is_share: bool
    top: float
    threshold: float | None
    areas: Sequence["Area"]
    area: Ints | None
    notes: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Course:
    """One area's season, by slot. `steps` are the slots' numbers in the year, and the axis runs from 0 to `top`.

    `earlier` has rows for the lowest and highest of earlier years, and `forecast` for the value and its limits.
    """

    name: str
    steps: Mapping[int, int]
    unit: str
    measured: Floats
    smoothed: Floats
    forecast: Floats
    earlier: Floats
    threshold: float | None
    top: float
    axis: str
    is_percent: bool

    @property
    def has_earlier(self) -> bool:
        return bool((self.earlier >= 0).any())


Picture: TypeAlias = Course | Map | Forest | Season | Sequence[Chart]


@dataclass(frozen=True)
class Plot:
    """A figure of a result. `make` is given the main table. With no `title`, the figure takes the result's."""

    make: Callable[[ResultTable], Picture]
    title: str = ""

    @classmethod
    def of(cls, picture: Picture, title: str = "") -> "Plot":
        """For a picture that has been made already."""
        return cls(partial(_ready_made, picture), title)


def _ready_made(picture: Picture, _: ResultTable) -> Picture:
    return picture
