"""The order of a table's rows in time, and what to call one of them."""

from collections.abc import Sequence

import numpy as np

from poolwise.numerics.arrays import Ints
from poolwise.output.display import shown
from poolwise.output.table import ResultTable
from poolwise.tables.strata.timing import Timing

UNDATED = -1


def period_ranks(table: ResultTable) -> Ints | None:
    """Each row's place in time, or UNDATED for a total or a blank. None if the strata tell no time."""
    timing = Timing.of(table.strata) if table.strata else None
    if timing is None:
        return None
    rank = {period: place for place, period in enumerate(sorted(filter(None, set(timing.periods))))}
    return np.array([rank[period] if period else UNDATED for period in timing.periods])


def in_latest_period(table: ResultTable, rows: Ints) -> tuple[Ints, list[str]]:
    """Those of the rows that are in their latest period, and the columns that name it. With no time, all of them."""
    ranks = period_ranks(table)
    if ranks is None or ranks[rows].max(initial=UNDATED) == UNDATED:
        return rows, []
    assert table.strata
    timing = Timing.of(table.strata.take(rows[:1]))
    assert timing
    return rows[ranks[rows] == ranks[rows].max()], [name for name in table.labels if name in timing.columns]


def row_name(table: ResultTable, columns: Sequence[str], row: int) -> str:
    return " / ".join(shown(table[name].item(row)) or "(blank)" for name in columns)


def period_name(table: ResultTable, columns: Sequence[str], row: int) -> str:
    """As 2025-W33, or from a user's own columns as year 2025, week 33."""
    assert table.strata
    times = [table.strata.columns[name].time for name in columns]
    if all(time and time.is_calendar for time in times):
        return row_name(table, columns, row)
    return ", ".join(f"{name} {row_name(table, [name], row)}" for name in columns)
