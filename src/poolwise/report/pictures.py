"""What a plot shows, as plain data. `plots` draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poolwise.core.arrays import Flags, Floats
from poolwise.report.display import shown
from poolwise.report.result import Result


@dataclass(frozen=True)
class Line:
    """`style` is line, dashed, points or area."""

    name: str
    x: Any
    y: Any
    style: str = "line"


@dataclass(frozen=True)
class Chart:
    """Lines on one pair of axes. The marks are named reference lines."""

    x_label: str
    y_label: str
    lines: Sequence[Line]
    log_x: bool = False
    log_y: bool = False
    x_marks: Mapping[str, float] = field(default_factory=dict)
    y_marks: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Forest:
    """Named estimates with their intervals."""

    names: Sequence[str]
    estimate: Floats
    lower: Floats
    upper: Floats
    axis: str
    marks: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Season:
    """A forest whose rows belong to (year, step) periods; its names say which panel each row is in."""

    rows: Forest
    periods: Sequence[tuple[int, int]]
    step_name: str
    weight: Floats
    history: Floats | None = None


Picture: TypeAlias = Forest | Season | Sequence[Chart]


def row_names(result: Result, columns: Sequence[str], rows: Flags) -> list[str]:
    parts = [[shown(label) or "(blank)" for label in result[name][rows].tolist()] for name in columns]
    return [" / ".join(row) for row in zip(*parts, strict=True)] if parts else ["all pools"] * int(rows.sum())


def _whole(labels: NDArray[Any]) -> list[int | None]:
    return [int(text) if (text := shown(label)).isdecimal() else None for label in labels.tolist()]


def _periods(result: Result, labels: Sequence[str]) -> tuple[list[str], str, list[tuple[int, int] | None]]:
    """The label columns that tell time, the name of a step of it, and each row's (year, step)."""
    if "period" in labels:
        texts = [shown(label) for label in result["period"].tolist()]
        parts = [text.replace("W", "").split("-") for text in texts]
        times = [(int(p[0]), int(p[1])) if len(p) == 2 else (0, int(p[0])) for p in parts if "".join(p).isdecimal()]
        known = iter(times)
        step = "week" if any("-W" in text for text in texts) else "month" if any(y for y, _ in times) else "year"
        return ["period"], step, [next(known) if "".join(p).isdecimal() else None for p in parts]
    named = {word: [name for name in labels if word in name.casefold()][:1] for word in ("week", "month", "year")}
    for step, columns in named.items():
        if columns:
            years = [name for name in named["year"] if name not in columns]
            steps = _whole(result[columns[0]])
            pairs = zip(_whole(result[years[0]]) if years else [0] * len(steps), steps, strict=True)
            return columns + years, step, [None if y is None or s is None else (y, s) for y, s in pairs]
    return [], "", []


def by_strata(
    result: Result, labels: Sequence[str], value: str, axis: str, marks: Mapping[str, float], rows: Flags | None = None
) -> Picture:
    """A season curve where the strata tell time, and otherwise a forest plot."""
    rows = np.ones(len(result), dtype=bool) if rows is None else rows
    timing, step, periods = _periods(result, labels)
    dated = rows & np.array([period is not None for period in periods] or False) & ~np.isnan(result[value])
    seasonal = len({periods[row] for row in np.flatnonzero(dated)}) > 2
    if seasonal:
        rows = dated
        labels = [name for name in labels if name not in timing]
    estimate, lower, upper = (result[name][rows] for name in (value, "lower", "upper"))
    forest = Forest(row_names(result, labels, rows), estimate, lower, upper, axis, marks)
    if not seasonal:
        return forest
    kept = [period for period, keep in zip(periods, rows, strict=True) if keep and period]
    history = result["history"][rows] if "history" in result.columns else None
    return Season(forest, kept, step, result["individuals"][rows], history)
