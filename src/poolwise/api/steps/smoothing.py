"""Strata made ready for smoothing: completed with the periods that they lack, and sorted into kinds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.smoothing.groups import Group, SmoothedRows
from poolwise.inference.smoothing.seasons import missing_strata
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.positions import Timeline, dated, positions_of, with_periods
from poolwise.tables.strata.rollups import summed_over
from poolwise.tables.strata.strata import Strata

# If the last test is older than this at `as_of`, the season is over, and forecasts still follow that test.
_MOST_IDLE_WEEKS = 8


def check_has_neighbours(strata: Strata) -> None:
    if not strata.columns:
        raise InputError(
            f"{mention('prior', 'smooth')} needs strata to borrow from.",
            "prior",
            f"Give {mention('date')}, {mention('by')}, or {mention('lat')} and {mention('lon')}.",
        )


def completed(strata: Strata, is_tested: Flags, grouping: Grouping, ahead: int) -> tuple[Strata, Ints]:
    """Adds the periods missing inside each season, and those ahead. Also gives each old stratum's new place."""
    timeline = Timeline.of(strata, beyond=ahead + _MOST_IDLE_WEEKS)
    rows = np.flatnonzero(dated(strata, timeline))
    if timeline is None or not is_tested[rows].any():
        return strata, np.arange(strata.count)
    positions = positions_of(strata.take(rows), timeline)
    if ahead and grouping.as_of:
        idle = timeline.number_on(grouping.as_of.last_day(grouping.period)) - positions.period[is_tested[rows]].max()
        if 0 < idle * timeline.calendar.weeks_in_a_period <= _MOST_IDLE_WEEKS - 1:
            ahead += idle
    series, periods = missing_strata(positions, is_tested[rows], ahead)
    a_stratum_of_each_series = rows[np.unique(positions.series, return_index=True)[1]]
    return with_periods(strata, timeline, a_stratum_of_each_series[series], periods)


def smoothed_rows(
    strata: Strata, counts: Counts, totals_over: Sequence[str], target: str | None, wanted: Flags | None = None
) -> SmoothedRows:
    """The strata are smoothed, and so is each kind of total that keeps their periods. Only `wanted` rows take part.

    Each label of the column `target` is smoothed by itself: one virus's season says little of another's.
    """
    timeline = Timeline.of(strata)
    takes_part = dated(strata, timeline) if wanted is None else dated(strata, timeline) & wanted
    kind = summed_over(strata, [name for name in totals_over if name != PERIOD or timeline is None])
    of_target = strata.columns[target].codes if target else np.zeros(strata.count, dtype=np.intp)
    others = replace(strata, columns={name: column for name, column in strata.columns.items() if name != target})
    groups = []
    for each, code in product(np.unique(kind[takes_part]) if timeline else [0], np.unique(of_target)):
        rows = np.flatnonzero(takes_part & (kind == each) & (of_target == code))
        if len(rows):
            name = strata.columns[target].cell(rows[0]) if target else ""
            groups.append(Group(rows, positions_of(others.take(rows), timeline), name))
    return SmoothedRows(counts, groups, timeline is not None)
