"""A table of trap catches, checked and reduced to visits and their catches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, listed, mention, options_renamed, quoted
from poolwise.numerics.arrays import Floats, Ints, group, sums
from poolwise.tables.joins.lookups import joined_as_needed
from poolwise.tables.joins.review import review_joins
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.filters import Filter, apply_filters, passes, rows_passing
from poolwise.tables.rows.identities import (
    check_agreement,
    id_column,
    identities,
    loose_identities,
    number_things,
)
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.doubts import check_settled
from poolwise.tables.rows.sums.skipping import skip_sums
from poolwise.tables.sources.several import open_stack
from poolwise.tables.sources.table import Table
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.merges import merged_labels
from poolwise.tables.strata.reading import keep_known_rows, label_columns
from poolwise.tables.traps import visits
from poolwise.tables.traps.amounts import check_no_effort_ignored, read_amounts, unknown_catch
from poolwise.tables.traps.layout import TrapLayout
from poolwise.tables.traps.one_sheet import empty_trap_notices, further_pools
from poolwise.tables.traps.repeats import repeated_rows
from poolwise.tables.traps.shared_filters import check_not_of_the_pools, with_shared_filters
from poolwise.tables.traps.traits import traits_of

_MOST_LISTED = 12
_OWN_OPTIONS = {"data": "traps", "where": "traps_where", "sheet": "traps_sheet", "encoding": "traps_encoding"}


@dataclass(frozen=True)
class Traps:
    """`labels` and `effort` have one row a visit; `visit`, `species` and `count` one for each catch."""

    selection: Selection
    labels: dict[str, Column]
    effort: Floats
    visit: Ints
    species: Column | None
    count: Floats

    def for_each(self, name: str, labels: Column) -> "Traps":
        """The same visits and catches under each row of `labels`, which become the column `name`."""
        copies, visits = len(labels.codes), len(self.effort)
        each_visit, each_catch = np.tile(np.arange(visits), copies), np.tile(np.arange(len(self.count)), copies)
        columns = {other: column.take(each_visit) for other, column in self.labels.items()}
        columns[name] = labels.take(np.repeat(np.arange(copies), visits))
        visit = self.visit[each_catch] + visits * np.repeat(np.arange(copies), len(self.count))
        species = self.species.take(each_catch) if self.species else None
        return Traps(self.selection, columns, self.effort[each_visit], visit, species, self.count[each_catch])


def _own_table(data: Any, layout: TrapLayout, wanted: list[str], day_first: bool | None) -> Table:
    """With the joined columns that it needs."""
    own = [name for name in wanted if not any(lookup.table.has(name) for lookup in layout.lookups)]
    table = open_stack(data, own, layout.sheet, layout.encoding)
    of_use = [*wanted, *(rule.column for rule in layout.offered_filters)]
    return joined_as_needed(table, layout.lookups, of_use, layout.own_name, day_first)


def _open(data: Any, layout: TrapLayout, grouping: Grouping, species: str | None) -> tuple[Selection, TrapLayout]:
    """The table, and the layout with the filters that it shares with the pools."""
    wanted = grouping.wanted() | dict.fromkeys(layout.visit, "visit") | {name: "catch" for _, name in layout.catches}
    efforts = {"nights": layout.nights, "trap_count": layout.trap_count}
    wanted |= {field: option for option, field in efforts.items() if isinstance(field, str)}
    wanted |= {rule.column: "traps_where" for rule in layout.filters}
    wanted |= {rule.column: "catch_where" for rule in layout.catch_filters} | ({species: "species"} if species else {})
    table = data if isinstance(data, Table) else _own_table(data, layout, list(wanted), grouping.day_first)
    layout, shared = with_shared_filters(layout, table)
    wanted = {rule.column: "where" for rule in shared} | wanted
    for name, option in wanted.items():
        if option in ("by", "date", "year", "week", "species") and not table.has(name):
            by_columns = (
                f" If each species has a column, name each in {mention('catch')}." if option == "species" else ""
            )
            raise InputError(
                f"{table.name} has no column {quoted(name)}.",
                "traps_column",
                f"If it has another name there, give {mention('traps_column', name + '=NAME')}.{by_columns} Its "
                f"columns: {listed(filter(None, table.header), 60)}.",
            )
    if layout.nights is None and layout.trap_count is None:
        check_no_effort_ignored(table)
    selection = Selection(table, wanted)
    if layout.one_sheet:
        check_not_of_the_pools(selection, shared)
        selection.read_as("catches")
    elif shared:
        selection.notices.append(
            f"{mention('where')} chose among the rows of {table.name} too, by "
            f"{listed(dict.fromkeys(rule.column for rule in shared))}. To choose otherwise there, give "
            f"{mention('traps_where')} or {mention('catch_where')} on that column."
        )
    return selection, layout


def _visits(
    selection: Selection, layout: TrapLayout, grouping: Grouping, labels: Mapping[str, Column]
) -> tuple[Ints, Ints]:
    """Each row's visit, and its number by the `visit` columns alone, which ignores the strata."""
    if not layout.visit:
        return np.arange(len(selection)), np.arange(len(selection))
    columns = {name: id_column(selection, name, grouping.day_first) for name in layout.visit}
    named = group(len(selection), *map(identities, columns.values()))[0]
    return number_things(selection, dict(labels) | columns, "visit"), named


def _merged(labels: dict[str, Column], grouping: Grouping) -> dict[str, Column]:
    """The stratum columns, merged as they will be, so that a visit is not split by labels that are then joined."""
    for merge in grouping.merges:
        if labels and (merge.column is None or cells.key(merge.column) in map(cells.key, labels)):
            labels = merged_labels(labels, [merge], [])
    return labels


def _filters_by_subject(layout: TrapLayout, species_column: str | None) -> tuple[list[Filter], list[Filter]]:
    """The filters that choose visits, and those that choose what counts as catch.

    Choosing species must not lose the nights on which only others were caught.
    """
    on_visits, on_species = [], []
    for rule in layout.filters:
        if species_column and cells.key(rule.column) == cells.key(species_column):
            on_species.append(rule)
        else:
            on_visits.append(rule)
    return on_visits, [*on_species, *layout.catch_filters]


def _choose_visits(
    selection: Selection, layout: TrapLayout, grouping: Grouping, species_column: str | None, filters: Sequence[Filter]
) -> None:
    doubts = skip_sums(selection)
    if not layout.one_sheet:
        review_joins(selection, is_second_table=True)
    if layout.visit:
        visits.check_effort_kept(selection, layout.visit, filters)
    else:
        traits = traits_of(selection, but=layout.amounts)
        visits.check_one_row_a_visit(selection, traits, list(grouping.wanted()), species_column)
    apply_filters(selection, filters, "traps_where")
    check_settled(selection, doubts, filters)
    keep_known_rows(selection, grouping)


def _with_own_names(grouping: Grouping, layout: TrapLayout) -> Grouping:
    """Coordinates come from the pool table alone."""
    date, year, week = (
        layout.own_name(name) if name else None for name in (grouping.date, grouping.year, grouping.week)
    )
    by = tuple(map(layout.own_name, grouping.by))
    return replace(grouping, by=by, date=date, year=year, week=week, lat=None, lon=None)


def _uncounted_notices(selection: Selection, rules: Sequence[Filter], species: str | None, caught: Floats) -> list[str]:
    """Rows that are no catch still count as used, for their effort. So their labels are listed, lest one be a slip."""
    notices = []
    for rule in rules:
        if not rule.bound and cells.key(rule.column) != cells.key(species or ""):
            column = selection[rule.column]
            by_label = sums(column.codes, caught * ~passes(selection, rule), len(column.values))
            left_out = [
                f"{by_label[code]:,.0f} {quoted(cells.text(column.items[code]))}" for code in by_label.nonzero()[0]
            ]
            if left_out:
                notices.append(f"By {quoted(rule.column)}, the catch leaves out {', '.join(left_out[:_MOST_LISTED])}.")
    return notices


@options_renamed(_OWN_OPTIONS)
def read_traps(data: Any, layout: TrapLayout, grouping: Grouping, species: str | None) -> Traps:
    own = _with_own_names(grouping, layout)
    species_column = layout.own_name(species) if species and not layout.wide else None
    selection, layout = _open(data, layout, own, species_column)
    on_visits, on_catch = _filters_by_subject(layout, species_column)
    _choose_visits(selection, layout, own, species_column, on_visits)

    counts, effort, counted = read_amounts(selection, layout, species_column)
    visits.check_no_stray_note(selection, layout.visit, counted & np.isnan(counts).all(axis=0))
    labels = label_columns(selection, own)
    merged = _merged(labels, own)
    visit, named = _visits(selection, layout, own, merged)
    unknown, reasons = unknown_catch(selection, layout, counts, species_column), {}
    if layout.one_sheet:
        further = further_pools(visit, selection[species_column] if species_column else None, counts)
        unknown, reasons = unknown & ~further, {"catch in another row": further}
    incomplete = np.isin(visit, visit[unknown])
    reasons |= {"not counted": ~counted, "visit not fully counted": incomplete, "no trap nights": effort == 0}
    keep = selection.skip(reasons)
    rows = len(selection)
    if not rows:
        raise InputError(
            f"{selection.name} has no row with a catch and an effort.",
            "catch",
            f"Check {mention('catch')} and {mention('nights')}.",
        )
    counts, effort = np.nan_to_num(counts[:, keep]), effort[keep]
    is_catch = rows_passing(selection, on_catch, "catch_where", on_visits)
    selection.notices += _uncounted_notices(selection, on_catch, species_column, counts.sum(axis=0) * ~is_catch)
    counts[:, ~is_catch] = 0
    visit, first = group(rows, (visit[keep], len(keep)))
    kinds = selection[species_column] if species_column else None

    if layout.visit:
        visits.check_all_named(selection, layout.visit, visit)
        strata = {name: column.take(keep) for name, column in merged.items()}
        named = group(rows, (named[keep], len(keep)))[0]
        visits.check_strata(selection, named, strata, counts.sum(axis=0), layout.totals)
        check_agreement(selection, layout.visit[0], first[visit], "visit", "visit", effort=effort)
        entry = group(rows, (visit, rows), loose_identities(kinds))[0] if kinds else visit
        repeated = repeated_rows(selection, layout, entry, counts)
        selection.skip({"repeated": repeated})
        counts[:, repeated] = 0

    if layout.one_sheet:
        selection.notices += empty_trap_notices(selection.table.name, visit, counts.sum(axis=0))
    column, row = counts.nonzero()
    if kinds:
        kinds = kinds.take(row)
    elif species:
        kinds = Column(column, [label or name for label, name in layout.catches])
    by_visit = {name: each.take(keep).take(first) for name, each in zip(grouping.names, labels.values(), strict=True)}
    return Traps(selection, by_visit, effort[first], visit[row], kinds, counts[column, row])
