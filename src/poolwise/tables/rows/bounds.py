"""Which cells lie on one side of a bound: a number, a day, or a week or month."""

import operator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Flags
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.periods import Period
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.parsing.weeks import first_day, last_day, written_period
from poolwise.tables.rows.selection import Selection

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}

Time = date | tuple[str, Period]
"""A day, or a unit with one of its periods."""


@dataclass(frozen=True)
class Bound:
    """`day_first` says how to read the cells' dates, and `weeks` is the system of weeks, if the user gave one."""

    comparison: str
    limit: float | Time
    day_first: bool | None = None
    weeks: str | None = None

    @property
    def is_lower(self) -> bool:
        return self.comparison.startswith(">")


class Judged(NamedTuple):
    """For each of a column's distinct values, whether it is within the bound; and by code, why some cannot be told."""

    within: Flags
    problems: dict[int, Problem]


def judge(selection: Selection, name: str, bound: Bound) -> Judged:
    """A blank is not within any bound, and neither is a cell with a problem."""
    if isinstance(bound.limit, float):
        values, problems = selection.parsed_numbers(name)
        within = COMPARISONS[bound.comparison](values, bound.limit)
    else:
        within, problems = _judge_times(selection, name, bound, bound.limit)
    within[list(problems)] = False
    return Judged(within, problems)


def _days(time: Time, weeks: str | None) -> tuple[date, date]:
    return (time, time) if isinstance(time, date) else (first_day(*time, weeks), last_day(*time, weeks))


def _judge_times(selection: Selection, name: str, bound: Bound, limit: Time) -> Judged:
    from poolwise.tables.rows.dates import selected_dates

    days, problems = selected_dates(selection, name, bound.day_first)
    compare = COMPARISONS[bound.comparison]
    start, end = _days(limit, bound.weeks)
    edge = start if bound.comparison in (">=", "<") else end
    within = np.zeros(len(days), dtype=bool)
    for code, item in enumerate(selection[name].items):
        period = written_period(cells.text(item))
        if period:
            problems.pop(code, None)
        if period and not isinstance(limit, date) and period[0] == limit[0]:
            within[code] = compare(period[1], limit[1])
        elif time := period or days[code]:
            within[code], ends_within = (compare(day, edge) for day in _days(time, bound.weeks))
            if period and within[code] != ends_within:
                problems[code] = Problem("lies on both sides of the bound", f"Give the bound as a {period[0]}.")
    return Judged(within, problems)
