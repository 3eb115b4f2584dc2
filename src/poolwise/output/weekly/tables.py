"""The tables of `report`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolwise.output.display import BLANK
from poolwise.output.narrative.methods import axis_name
from poolwise.output.narrative.vector_index import INDEX_UNIT
from poolwise.output.roles import Meaning, Role, Roles, estimate_roles
from poolwise.output.table import ResultTable
from poolwise.output.weekly.period import Line, ThisPeriod
from poolwise.output.weekly.readings import Cell, Interval
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.periods import PERIOD, TOTAL, Period
from poolwise.tables.strata.timing import Timing

HOT_SPOTS, SILENT = "Hot spots", "Traps that did not report"
_MOST_HOT_SPOTS = 10
# A trap is expected if it reported in half of this many periods before.
_RECENT = 4


def _table(rows: Sequence[dict[str, Any]], roles: Roles) -> ResultTable:
    columns = {}
    for name in rows[0] if rows else ["area"]:
        values = [row[name] for row in rows]
        columns[name] = np.array(values, dtype=None if all(isinstance(v, int | float) for v in values) else object)
    return ResultTable(columns, roles)


def _with_limits(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), interval, strict=True))


def _roles(now: ThisPeriod) -> Roles:
    roles: dict[str, Any] = {"area": Role.STRATUM, "species": Role.STRATUM, "note": Role.NOTE, "per": Role.SCALE}
    for name in ("rate", "vector_index", "smoothed", "forecast"):
        unit = INDEX_UNIT if now.has_index and name != "rate" else axis_name(now.per)
        roles |= estimate_roles(name, f"{name}_lower", f"{name}_upper", unit)
    roles["abundance"] = Meaning(Role.VALUE, "vectors per trap night")
    roles |= dict.fromkeys(("pools", "positives", "individuals", "caught", "trap_nights"), Role.COUNT)
    return roles | dict.fromkeys((PERIOD, "level", "threshold"), Role.SETTING)


def _row(now: ThisPeriod, line: Line, cell: Cell) -> dict[str, Any]:
    readings, record = line.readings, line.readings.record
    row: dict[str, Any] = {"area": line.name, "kind": line.kind}
    if record.species_column:
        row["species"] = cell.species
    if now.has_index:
        row |= {name: record.get(cell, name) for name in ("caught", "trap_nights", "abundance")}
    row |= {name: record.get(cell, name, 0) for name in ("individuals", "pools", "positives")}
    row |= _with_limits("rate", readings.rate(cell))
    if now.has_index:
        row |= _with_limits("vector_index", readings.measured(cell))
    if now.threshold:
        # The threshold is for the species together.
        row["prob_over"] = now.prob_over(line) if cell.species == TOTAL else math.nan
    row |= _with_limits("smoothed", readings.smoothed(cell))
    row |= {name: readings.change(cell, name) for name in ("prob_rising", "prob_above_usual")}
    row |= {"note": now.note(line, cell), PERIOD: now.label(now.period)}
    return row | {"per": now.per, "level": now.level} | ({"threshold": now.threshold} if now.threshold else {})


def period_table(now: ThisPeriod) -> ResultTable:
    """For each line, the species that were caught or tested, and then their total."""
    rows, record = [], now.readings.record
    species = dict.fromkeys(cell.species for cell in record.cells.values() if cell.species != TOTAL)
    for line in now.lines:
        each = [_row(now, line, Cell(line.area, now.period, kind)) for kind in sorted(species, key=str.casefold)]
        rows += [row for row in each if row["pools"] or row.get("caught", 0) > 0]
        rows.append(_row(now, line, now.cell(line)))
    return _table(rows, _roles(now))


def _when(now: ThisPeriod, period: Period) -> dict[str, Any]:
    first, last = now.days(period)
    return {PERIOD: now.label(period), "from": first, "to": last}


def season_table(now: ThisPeriod) -> ResultTable:
    """The measured figure, with a row for each period and a column for each line. The last names those with gaps."""
    rows = []
    for period in now.season:
        row = _when(now, period)
        row["incomplete"] = ", ".join(line.name for line in now.lines if now.is_incomplete(line, period)) or None
        for line in now.lines:
            name = line.name
            while name in row:
                name += " (area)"
            row[name] = line.readings.measured(Cell(line.area, period)).value
        row["incomplete"] = row.pop("incomplete")
        rows.append(row)
    roles: Roles = {PERIOD: Role.TIME, "from": Role.VALUE, "to": Role.VALUE, "incomplete": Role.NOTE}
    series = Meaning(Role.SERIES, INDEX_UNIT if now.has_index else axis_name(now.per))
    return _table(rows, {name: roles.get(name, series) for row in rows[:1] for name in row})


def forecast_table(now: ThisPeriod) -> ResultTable:
    rows = [
        {"area": line.name, **_when(now, period), **_with_limits("forecast", forecast)}
        for line in now.lines
        for period in now.ahead
        if (forecast := line.readings.forecast(now.cell(line), period)).is_known
    ]
    return _table(rows, {**_roles(now), PERIOD: Role.TIME})


def _traps(table: ResultTable, now: ThisPeriod) -> tuple[list[str], list[Period | None]]:
    """The columns that name a row's trap, and each row's period."""
    assert table.strata
    timing = Timing.of(table.strata)
    assert timing
    return [name for name in table.labels if name not in (*timing.columns, now.readings.record.target)], timing.periods


def _trap_name(table: ResultTable, columns: list[str], row: int) -> str:
    return " / ".join(cells.text(table[name].item(row)) or BLANK for name in columns)


def hot_spot_table(places: ResultTable, now: ThisPeriod) -> ResultTable:
    """The traps tested in this period with the highest smoothed rates. None, if nothing was smoothed."""
    columns, periods = _traps(places, now)
    is_now = np.array([period == now.period for period in periods])
    tested = np.flatnonzero(is_now & (places["pools"] > 0) & (places["prior"] == "smooth"))
    rows = []
    for rank, row in enumerate(tested[np.argsort(-places["estimate"][tested], kind="stable")[:_MOST_HOT_SPOTS]], 1):
        scale = now.per / float(places["per"][row])
        smoothed = Interval(*(scale * places[name].item(row) for name in ("estimate", "lower", "upper")))
        counts = {name: places[name].item(row) for name in ("individuals", "pools", "positives")}
        place = {name: places[name].item(row) if name in places.values else math.nan for name in ("lat", "lon")}
        rows.append(
            {"rank": rank, "trap": _trap_name(places, columns, row), **counts, **_with_limits("smoothed", smoothed)}
            | place
        )
    rate = estimate_roles("smoothed", "smoothed_lower", "smoothed_upper", axis_name(now.per))
    return _table(rows, {**_roles(now), **rate, "trap": Role.STRATUM, "lat": Role.PLACE, "lon": Role.PLACE})


def unplaced_traps(places: ResultTable, now: ThisPeriod) -> list[str]:
    """Those that were tested in this period."""
    columns, periods = _traps(places, now)
    lacking = np.flatnonzero((places["pools"] > 0) & np.isnan(places["lat"])).tolist()
    return [_trap_name(places, columns, row) for row in lacking if periods[row] == now.period]


def silent_table(visits: ResultTable, now: ThisPeriod) -> ResultTable:
    """The traps that were expected and have no catch on record, or with no trap table no result."""
    columns, periods = _traps(visits, now)
    recent = now.season[-1 - _RECENT :]
    has_reported = visits["trap_nights" if now.has_index else "pools"] > 0
    reports: dict[str, list[Period]] = {}
    for row, period in enumerate(periods):
        if period and period in recent and has_reported[row]:
            reports.setdefault(_trap_name(visits, columns, row), []).append(period)
    rows = [
        {"trap": trap, "last_reported": now.label(max(seen))}
        for trap, seen in reports.items()
        if now.period not in seen and 2 * len(seen) >= len(recent) - 1
    ]
    return _table(rows, {"trap": Role.STRATUM})
