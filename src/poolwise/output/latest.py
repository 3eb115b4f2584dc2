"""The order of a table's rows in time, and what to call one of them."""

from collections.abc import Sequence

import numpy as np

from poolwise.numerics.arrays import Ints
from poolwise.output.display import BLANK, shown
from poolwise.output.table import ResultTable
from poolwise.tables.strata.timing import Timing

UNDATED = -1


def _timing(table: ResultTable) -> tuple[Ints, list[str]] | None:
    if not table.strata:
        return None
    # Only the distinct times are looked at, since they are few.
    times, time_of_row = table.strata.over([name for name, column in table.strata.columns.items() if column.time])
    timing = Timing.of(times)
    if timing is None:
        return None
    rank = {period: place for place, period in enumerate(sorted(filter(None, set(timing.periods))))}
    ranks = np.array([rank[period] if period else UNDATED for period in timing.periods])
    return ranks[time_of_row], [name for name in table.labels if name in timing.columns]


def period_ranks(table: ResultTable) -> Ints | None:
    """Each row's place in time, or UNDATED for a total or a blank. None if the strata tell no time."""
    timing = _timing(table)
    return timing[0] if timing else None


def in_latest_period(table: ResultTable, rows: Ints) -> tuple[Ints, list[str]]:
    """Those of the rows that are in their latest period, and the columns that name it. With no time, all of them."""
    timing = _timing(table)
    if timing is None:
        return rows, []
    ranks, columns = timing
    last = ranks[rows].max(initial=UNDATED)
    return (rows, []) if last == UNDATED else (rows[ranks[rows] == last], columns)


def row_name(table: ResultTable, columns: Sequence[str], row: int) -> str:
    return " / ".join(shown(table[name].item(row)) or BLANK for name in columns)


def period_name(table: ResultTable, columns: Sequence[str], row: int) -> str:
    """As 2025-W33, or from a user's own columns as year 2025, week 33."""
    assert table.strata
    times = [table.strata.columns[name].time for name in columns]
    if all(time and time.is_calendar for time in times):
        return row_name(table, columns, row)
    return ", ".join(f"{name} {row_name(table, [name], row)}" for name in columns)
