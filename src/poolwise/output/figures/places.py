"""The map of a result: which row stands for each place or area, in the last period that has tested pools."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.output.figures.pictures import Map, Plot
from poolwise.output.figures.strata import is_share, row_names
from poolwise.output.figures.years import Years
from poolwise.output.narrative import maps as words
from poolwise.output.table import ResultTable
from poolwise.tables.geography.areas import NO_AREA
from poolwise.tables.geography.plane import Plane, far_off
from poolwise.tables.parsing.periods import TOTAL, Period
from poolwise.tables.strata.places import centres
from poolwise.tables.strata.strata import Strata
from poolwise.tables.strata.timing import Timing

# Columns tell where a row is once they leave this share of the rows' distance from their centre.
_SCATTER_LEFT = 0.1
# The darkest colour starts no lower than these quantiles: of the period drawn, and of all periods.
_HIGH_NOW, _HIGH_EVER = 0.95, 0.9


@dataclass(frozen=True)
class Subject:
    """What is mapped: the column `value`, called `quantity`. In the columns `totalled`, 'total' marks a roll-up."""

    value: str
    quantity: str
    totalled: Sequence[str] = ()
    threshold: float | None = None


@dataclass(frozen=True)
class _Layout:
    """The columns that tell `where` a row is, and the `others` but time. `rows` have a place and a time."""

    where: list[str]
    others: list[str]
    rows: Ints
    timing: Timing | None
    period: Period | None


def _is_total(table: ResultTable, subject: Subject, columns: Sequence[str]) -> Flags:
    """By column and row."""
    found = [table[name] == TOTAL if name in subject.totalled else np.zeros(len(table), bool) for name in columns]
    return np.array(found, dtype=bool).reshape(len(columns), len(table))


def _groups(strata: Strata, columns: Sequence[str], rows: Ints) -> tuple[Ints, Ints]:
    """Each of those rows' combination of labels, and the first with each."""
    if not columns:
        return np.zeros(len(rows), dtype=np.intp), np.zeros(1, dtype=np.intp)
    return group(len(rows), *((strata.columns[name].codes[rows], len(strata.columns[name].values)) for name in columns))


def _place_columns(strata: Strata, columns: list[str], rows: Ints) -> list[str]:
    """The fewest columns that say where a row is: the trap, and not its zone or species."""
    assert strata.coordinates is not None
    coordinates = strata.coordinates[rows]
    plane = Plane.around(coordinates)

    def scatter(names: list[str]) -> tuple[float, int]:
        member_of, first = _groups(strata, names, rows)
        offsets = plane.points(coordinates) - plane.points(centres(coordinates, member_of, len(first)))[member_of]
        # The upper quartile takes no notice of a place that is far off. Of equals, the finer column is the place.
        return round(float(np.quantile(np.hypot(*offsets.T), 0.75)), 3), -len(first)

    chosen: list[str] = []
    enough = _SCATTER_LEFT * scatter([])[0]
    while len(chosen) < len(columns) and (not chosen or scatter(chosen)[0] > enough):
        chosen.append(min((name for name in columns if name not in chosen), key=lambda name: scatter([*chosen, name])))
    return [name for name in columns if name in chosen]


def _layout(table: ResultTable, subject: Subject) -> _Layout | None:
    strata = table.strata
    assert strata
    timing = Timing.of(strata)
    columns = [name for name in table.labels if not timing or name not in timing.columns]
    if table.areas and table.areas.column:
        where = [table.areas.column]
    else:
        assert strata.coordinates is not None
        known = ~np.isnan(strata.coordinates[:, 0]) & ~_is_total(table, subject, columns).any(axis=0)
        if not known.any():
            return None
        where = _place_columns(strata, columns, np.flatnonzero(known))
    rows = np.flatnonzero(~_is_total(table, subject, where).any(axis=0))
    period = None
    if timing:
        rows = rows[[timing.periods[row] is not None for row in rows]]
        periods = (timing.periods[row] for row in rows[table["pools"][rows] > 0])
        period = max(filter(None, periods), default=None)
        if period is None:
            return None
    return _Layout(where, [name for name in columns if name not in where], rows, timing, period)


def map_plot(table: ResultTable, subject: Subject) -> Plot | None:
    """For a table with coordinates, or with areas of its own. None if it has no row to draw."""
    layout = _layout(table, subject)
    if layout is None:
        return None
    unit = layout.timing.unit if layout.timing else ""
    title = words.title(subject.quantity, " and ".join(layout.where) or "place", unit, layout.period)
    return Plot(partial(_map_picture, subject, layout), title)


def _season_so_far(table: ResultTable, layout: _Layout) -> tuple[Ints, Flags]:
    """The rows of the season that is mapped, and which of them are of its period."""
    if layout.timing is None:
        return layout.rows, np.ones(len(layout.rows), dtype=bool)
    periods = [period for row in layout.rows if (period := layout.timing.periods[row])]
    is_now = np.array([period == layout.period for period in periods])
    season = Years.of(periods, layout.timing.unit, table["pools"][layout.rows] > 0).season
    in_season = season == season[is_now][0]
    return layout.rows[in_season], is_now[in_season]


def _colour_top(now: Floats, ever: Floats) -> float:
    """A quiet week is drawn on the scale of the busy ones, and one extreme place does not wash out the rest."""
    tops = [0.0]
    for values, share in ((now, _HIGH_NOW), (ever, _HIGH_EVER)):
        if np.isfinite(values).any():
            tops.append(float(np.quantile(values[np.isfinite(values)], share)))
    return max(tops) or float(np.nan_to_num(now, posinf=0).max(initial=0))


def _names(table: ResultTable, columns: Sequence[str], rows: Ints) -> list[str]:
    in_order = np.sort(rows)
    names = row_names(table, columns, np.isin(np.arange(len(table)), in_order))
    return [names[place] for place in np.searchsorted(in_order, rows)]


def _map_picture(subject: Subject, layout: _Layout, table: ResultTable) -> Map:
    strata, areas = table.strata, table.areas
    assert strata
    rows, is_now = _season_so_far(table, layout)
    # With several estimators a stratum has several rows. The first is mapped.
    firsts = np.sort(_groups(strata, table.labels, rows)[1])
    rows, is_now = rows[firsts], is_now[firsts]
    place, first = _groups(strata, layout.where, rows)

    # A place is shown by its total if it has one, and otherwise by the highest of its tested rows.
    value, is_tested = np.where(is_now, table[subject.value][rows], np.nan), is_now & (table["pools"][rows] > 0)
    summed = _is_total(table, subject, layout.others)[:, rows]
    best_last = np.lexsort((np.nan_to_num(value, nan=-np.inf), is_tested, summed.sum(axis=0), is_now, place))
    best = best_last[np.bincount(place).cumsum() - 1]
    is_positive = np.bincount(place, is_now & (table["positives"][rows] > 0), len(first)) > 0
    value, is_tested, shown = value[best], is_tested[best], rows[best]
    rivals = []
    for name, is_sum in zip(layout.others, summed, strict=True):
        codes = strata.columns[name].codes[rows]
        if (is_now & (codes != codes[best][place]) & ~is_sum[best][place]).any():
            rivals.append(name)

    names = np.array(_names(table, layout.where, shown), dtype=object)
    area = areas.of_stratum[shown] if areas and areas.of_stratum is not None else None
    if areas and area is not None:
        middles = np.array([centres(each.corners, np.zeros(len(each.corners), int), 1)[0] for each in areas.shapes])
        coordinates = np.where(area[:, None] == NO_AREA, np.nan, middles[area])
    else:
        assert strata.coordinates is not None
        coordinates = centres(strata.coordinates[rows], place, len(first))
    is_known = ~np.isnan(coordinates[:, 0])
    is_far = np.zeros(len(first), dtype=bool)
    is_far[is_known] = far_off(coordinates[is_known])

    share, notes = is_share(table, subject.value), []
    if rivals:
        notes.append(words.shared(rivals, area is not None))
    highest_first = np.argsort(-np.nan_to_num(value), kind="stable")
    missing = highest_first[(is_tested & ~is_known)[highest_first]]
    if len(missing):
        notes.append(words.unplaced(names[missing].tolist(), int(is_positive[missing].sum()), area is not None))
    if is_far.any():
        distances = Plane.around(coordinates[is_known & ~is_far]).km_to(coordinates[is_far]).tolist()
        amounts = ["no estimate" if np.isnan(each) else words.amount(each, share) for each in value[is_far]]
        notes.append(words.far_off(names[is_far].tolist(), distances, amounts))
    ever = table[subject.value][layout.rows[table["pools"][layout.rows] > 0]]
    return Map(
        names=names[is_known].tolist(),
        which=_names(table, rivals, shown[is_known]) if rivals else [""] * int(is_known.sum()),
        coordinates=coordinates[is_known],
        value=value[is_known],
        is_tested=is_tested[is_known],
        is_positive=is_positive[is_known],
        is_far_off=is_far[is_known],
        axis=table.meaning(subject.value).unit,
        is_share=share,
        top=_colour_top(value[is_known], ever),
        threshold=subject.threshold,
        areas=areas.shapes if areas else (),
        area=None if area is None else area[is_known],
        notes=notes,
    )
