"""What a plot shows, as plain data. `plots` draws it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from poolwise.numerics.arrays import Flags, Floats
from poolwise.report.display import counted, shown
from poolwise.report.result import Result
from poolwise.tables.rollups import TOTAL

_BLANK = "(blank)"
_WHOLE = re.compile(r"-?\d{1,9}")
_PERIOD_FORMS = {
    "week": re.compile(r"(\d{4})-W(\d\d?)"),
    "month": re.compile(r"(\d{4})-(0?[1-9]|1[0-2])"),
    "year": re.compile(r"()(\d{4})"),
    "period": re.compile(rf"()({_WHOLE.pattern})"),
}
_FEWEST_PERIODS = 3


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
    """Named estimates with their intervals. `left_out` says which of the result's rows are not among them."""

    names: Sequence[str]
    estimate: Floats
    lower: Floats
    upper: Floats
    axis: str
    marks: Mapping[str, float] = field(default_factory=dict)
    left_out: str = ""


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
    parts = [[shown(label) or _BLANK for label in result[name][rows].tolist()] for name in columns]
    return [" / ".join(row) for row in zip(*parts, strict=True)] if parts else ["all pools"] * int(rows.sum())


@dataclass(frozen=True)
class _Timing:
    """The label columns that tell time, the name of a step of it, and each row's (year, step).

    A row with a blank or a total in those columns has no period.
    """

    columns: list[str]
    step_name: str
    periods: list[tuple[int, int] | None]


def _label_texts(result: Result, column: str) -> list[str | None]:
    return [None if text in ("", TOTAL) else text for text in map(shown, result[column].tolist())]


def _timing_by_period(result: Result) -> _Timing | None:
    texts = _label_texts(result, "period")
    for step_name, form in _PERIOD_FORMS.items():
        matches = {text: form.fullmatch(text) for text in set(texts) if text}
        if all(matches.values()):
            periods = {text: (int(match[1] or 0), int(match[2])) for text, match in matches.items() if match}
            return _Timing(["period"], step_name, [periods[text] if text else None for text in texts])
    return None


def _timing(result: Result, labels: Sequence[str]) -> _Timing | None:
    """None unless every label has a place on an axis of time: one such as 12+ has none."""
    if "period" in labels:
        return _timing_by_period(result)
    named = {word: [name for name in labels if word in name.casefold()][:1] for word in ("week", "month", "year")}
    step_name = next((word for word, columns in named.items() if columns), None)
    if step_name is None:
        return None
    columns = list(dict.fromkeys(named[step_name] + named["year"]))
    steps = _label_texts(result, columns[0])
    years = _label_texts(result, columns[1]) if len(columns) > 1 else ["0"] * len(steps)
    if not all(_WHOLE.fullmatch(text) for text in {*steps, *years} if text):
        return None
    periods = [(int(year), int(step)) if year and step else None for year, step in zip(years, steps, strict=True)]
    return _Timing(columns, step_name, periods)


def _left_out(reasons: Mapping[str, Flags]) -> str:
    parts = [f"{counted(int(rows.sum()), 'row')} {reason}" for reason, rows in reasons.items() if rows.any()]
    return f"In the table but not drawn: {'; '.join(parts)}." if parts else ""


def by_strata(
    result: Result, labels: Sequence[str], value: str, axis: str, marks: Mapping[str, float], rows: Flags | None = None
) -> Picture:
    """A season curve where the strata tell time, and otherwise a forest plot. `rows` picks totals to draw alone."""
    chosen = np.ones(len(result), dtype=bool) if rows is None else rows

    def forest(drawn: Flags, names: Sequence[str], reasons: Mapping[str, Flags]) -> Forest:
        estimate, lower, upper = (result[name][drawn] for name in (value, "lower", "upper"))
        left_out = _left_out({"that the drawn totals sum": ~chosen, **reasons})
        return Forest(row_names(result, names, drawn), estimate, lower, upper, axis, marks, left_out)

    if timing := _timing(result, labels):
        dated = np.array([period is not None for period in timing.periods])
        blank = np.isnan(result[value])
        drawn = chosen & dated & ~blank
        periods = [period for period, keep in zip(timing.periods, drawn, strict=True) if keep and period]
        reasons = {
            f"of totals or with no {timing.step_name}": chosen & ~dated,
            "with no estimate": chosen & dated & blank,
        }
        curves = forest(drawn, [name for name in labels if name not in timing.columns], reasons)
        # Labels such as 1 and 01 would hide each other.
        each_has_its_place = len(set(zip(curves.names, periods, strict=True))) == len(periods)
        if len(set(periods)) >= _FEWEST_PERIODS and each_has_its_place:
            history = result["history"][drawn] if "history" in result.columns else None
            return Season(curves, periods, timing.step_name, result["individuals"][drawn], history)
    return forest(chosen, labels, {})
