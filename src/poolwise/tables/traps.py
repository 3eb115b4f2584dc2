"""A table of trap catches, checked and reduced to visits and their catches."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, as_flag, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables import visits
from poolwise.tables.layout import Field
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools import read_field
from poolwise.tables.rows.identities import (
    check_agreement,
    id_column,
    identities,
    loose_identities,
    number_things,
)
from poolwise.tables.rows.selection import Filter, Selection
from poolwise.tables.sources.opening import open_table
from poolwise.tables.sources.table import Table
from poolwise.tables.strata import Grouping, label_columns, merged_labels

_SHARED_FLAGS = re.compile(r"--(where|sheet|encoding)\b")
_OWN_OPTIONS = {"data": "traps", "where": "traps_where", "sheet": "traps_sheet", "encoding": "traps_encoding"}


@dataclass(frozen=True)
class TrapLayout:
    """`catches` pairs a species (None if the species column or the column's own name says) with its column.

    `names` gives the trap table's name for a column of the pool table. `filters` choose visits, and
    `catch_filters` the rows of those visits that count as catch. `repeats` is add, once or None, and `totals` says
    that strata will be added up.
    """

    catches: tuple[tuple[str | None, str], ...]
    visit: tuple[str, ...]
    nights: Field | None
    trap_count: Field | None
    filters: tuple[Filter, ...]
    catch_filters: tuple[Filter, ...]
    names: Mapping[str, str]
    sheet: str | None = None
    encoding: str | None = None
    repeats: str | None = None
    totals: bool = False

    @property
    def amounts(self) -> list[str]:
        """The columns of catches and of effort."""
        efforts = [field for field in (self.nights, self.trap_count) if isinstance(field, str)]
        return [name for _, name in self.catches] + efforts

    @property
    def wide(self) -> bool:
        return len(self.catches) > 1 or self.catches[0][0] is not None

    def own_name(self, name: str) -> str:
        return next((theirs for ours, theirs in self.names.items() if cells.key(ours) == cells.key(name)), name)


@dataclass(frozen=True)
class Traps:
    """`labels` and `effort` have one row a visit; `visit`, `species` and `count` one for each catch."""

    sheet: Selection
    labels: dict[str, Column]
    effort: Floats
    visit: Ints
    species: Column | None
    count: Floats


@contextmanager
def _with_trap_options() -> Iterator[None]:
    """The readers of tables and cells advise the pool table's options. Here they must be the trap table's."""
    try:
        yield
    except InputError as error:
        message = _SHARED_FLAGS.sub(r"--traps-\1", error.worded(as_flag))
        raise InputError(message, _OWN_OPTIONS.get(error.option or "", error.option)) from None


def _open(data: Any, layout: TrapLayout, grouping: Grouping, species: str | None) -> tuple[Selection, list[str]]:
    """The sheet, and the names of all its columns."""
    wanted = grouping.wanted() | dict.fromkeys(layout.visit, "visit") | {name: "catch" for _, name in layout.catches}
    wanted |= {name: option for option in ("nights", "trap_count") if isinstance(name := getattr(layout, option), str)}
    wanted |= {rule.column: "traps_where" for rule in layout.filters}
    wanted |= {rule.column: "catch_where" for rule in layout.catch_filters} | ({species: "species"} if species else {})
    table = open_table(data, list(wanted), layout.sheet, layout.encoding)
    for name, option in wanted.items():
        if option in ("by", "date", "species") and not table.has(name):
            raise InputError(
                f"{table.name} has no column {quoted(name)}. If it has another name there, give --traps-column "
                f"{quoted(name + '=NAME')}."
                f" Its columns: {listed(filter(None, table.header), 60)}.",
                "traps_column",
            )
    if layout.nights is None and layout.trap_count is None:
        _check_no_effort_ignored(table)
    return Selection(table, wanted), table.header


def _check_no_effort_ignored(table: Table) -> None:
    for position, title in enumerate(table.header):
        option = headings.is_effort(title)
        if option and set(map(cells.text, table.columns([position])[0].items)) - {"", "1"}:
            raise InputError(
                f"{table.name} seems to have its effort in {quoted(title)}, but each visit counts as one trap night "
                f"unless you say otherwise. Give {mention(option, title)}, or {mention(option, 1)} to ignore it.",
                option,
            )


def _visits(
    sheet: Selection, layout: TrapLayout, grouping: Grouping, labels: Mapping[str, Column]
) -> tuple[Ints, Ints]:
    """Each row's visit, and its number by --visit alone, which ignores the strata."""
    if not layout.visit:
        return np.arange(len(sheet)), np.arange(len(sheet))
    columns = {name: id_column(sheet, name, grouping.day_first) for name in layout.visit}
    named = group(len(sheet), *map(identities, columns.values()))[0]
    return number_things(sheet, dict(labels) | columns, "visit"), named


def _merged(labels: dict[str, Column], grouping: Grouping) -> dict[str, Column]:
    """The stratum columns, merged as they will be, so that a visit is not split by labels that are then joined."""
    for merge in grouping.merges:
        if labels and (merge.column is None or cells.key(merge.column) in map(cells.key, labels)):
            labels = merged_labels(labels, [merge], [])
    return labels


def _unknown_catch(sheet: Selection, layout: TrapLayout, counts: Floats, species: str | None) -> Flags:
    """The rows that lack the count of a species caught elsewhere. Their visits cannot count as a catch of 0."""
    if species:
        codes = sheet[species].codes
        return np.isnan(counts[0]) & np.isin(codes, codes[counts[0] > 0]) & ~sheet[species].missing()
    blank = np.stack([sheet[name].blank_values()[sheet[name].codes] for _, name in layout.catches])
    zeros = blank & ~np.isnan(counts).all(axis=0)
    if zeros.any():
        advice = "Write 0 where none was caught, and NA where the catch is unknown"
        for (_, name), count, rows in zip(layout.catches, counts, zeros, strict=True):
            if (count == 0).any():
                sheet.check(name, rows, f"may be no catch or an unknown one, as the column also has zeros. {advice}")
        sheet.check(
            layout.catches[0][1],
            np.asarray(blank.all(axis=0)),
            f"may be an empty trap or one that was not counted. {advice}",
        )
        sheet.notices.append(
            f"{sheet.name}: blank catches beside counted ones ({zeros.sum():,}) were read as 0. Write NA if unknown."
        )
    return np.asarray((np.isnan(counts) & ~blank).any(axis=0) & layout.wide)


def _read_amounts(sheet: Selection, layout: TrapLayout, species_column: str | None) -> tuple[Floats, Floats, Flags]:
    """The catches as (columns, rows), each row's effort, and which rows were counted."""
    counts = np.stack([sheet.numbers(name, counting=True) for _, name in layout.catches])
    for (_, name), count in zip(layout.catches, counts, strict=True):
        sheet.check(name, count < 0, "is not a catch of 0 or more. Correct it")
    nameless = sheet[species_column].missing() if species_column else False
    counted = np.asarray(~np.isnan(counts).all(axis=0) | nameless)
    effort = np.ones(len(sheet))
    for field in (layout.nights, layout.trap_count):
        effort *= (values := read_field(sheet, field, False, counted))
        if isinstance(field, str):
            sheet.check(
                field, counted & ~(values >= 0), "is no effort. Fill it in, or leave the row out with --traps-where"
            )
    return counts, effort, counted


def _repeats(sheet: Selection, header: Sequence[str], layout: TrapLayout, entry: Ints, counts: Floats) -> Flags:
    """The rows to leave out as repeats. `entry` numbers each row's visit and species."""
    if entry.max() + 1 == len(sheet):
        return np.zeros(len(sheet), dtype=bool)
    traits = visits.traits_of(sheet, header, but=layout.amounts)
    copies = visits.repeated_rows(entry, counts, traits, [rule.column for rule in layout.catch_filters])
    again, settled = copies & counts.any(axis=0), layout.repeats is not None
    parts = {cells.key(rule.column) for rule in layout.catch_filters}
    traits = [trait for trait in traits if trait.of_the_catch or cells.key(trait.name) not in parts]
    visits.check_one_setting(sheet, entry, copies if settled or again.any() else again, traits, layout.visit, settled)
    if again.any() and not settled:
        raise InputError(
            f"{sheet.name}, row {sheet.row_numbers(again)[0]} repeats an earlier row's visit, species and catch (rows "
            f"that do: {again.sum():,}). Give --repeats once if they are copies, or --repeats add if they are further "
            "catches. If they are other visits, add the column that tells them apart with another --visit.",
            "repeats",
        )
    return again if layout.repeats == "once" else np.zeros(len(sheet), dtype=bool)


@_with_trap_options()
def read_traps(data: Any, layout: TrapLayout, grouping: Grouping, species: str | None) -> Traps:
    own = replace(
        grouping, by=tuple(map(layout.own_name, grouping.by)), date=grouping.date and layout.own_name(grouping.date)
    )
    species_column = layout.own_name(species) if species and not layout.wide else None
    sheet, header = _open(data, layout, own, species_column)
    # Choosing species must not lose the nights on which only others were caught.
    on_species = [
        rule for rule in layout.filters if species_column and cells.key(rule.column) == cells.key(species_column)
    ]
    on_visits = [rule for rule in layout.filters if rule not in on_species]
    if layout.visit:
        visits.check_effort_kept(sheet, layout.visit, on_visits)
    else:
        traits = visits.traits_of(sheet, header, but=layout.amounts)
        visits.check_one_row_a_visit(sheet, traits, list(own.wanted()), species_column)
    sheet.filter(on_visits, "traps_where")

    counts, effort, counted = _read_amounts(sheet, layout, species_column)
    labels = label_columns(sheet, own)
    merged = _merged(labels, own)
    visit, named = _visits(sheet, layout, own, merged)
    incomplete = np.isin(visit, visit[_unknown_catch(sheet, layout, counts, species_column)])
    keep = sheet.skip({"not counted": ~counted, "visit not fully counted": incomplete, "no trap nights": effort == 0})
    if not len(sheet):
        raise InputError(f"{sheet.name} has no row with a catch and an effort. Check --catch and --nights.", "catch")
    counts, effort = np.nan_to_num(counts[:, keep]), effort[keep]
    for rule in (*on_species, *layout.catch_filters):
        counts *= sheet.passes(rule, "catch_where")
    visit, first = group(len(sheet), (visit[keep], len(keep)))
    kinds = sheet[species_column] if species_column else None

    repeated = np.zeros(len(sheet), dtype=bool)
    if layout.visit:
        nameless = np.all([sheet[name].missing() for name in layout.visit], axis=0)
        sheet.check(layout.visit[0], nameless, "names no visit. Fill it in, or leave the row out with --traps-where")
        strata = {name: column.take(keep) for name, column in merged.items()}
        named = group(len(sheet), (named[keep], len(keep)))[0]
        visits.check_strata(sheet, named, strata, counts.sum(axis=0), layout.totals)
        check_agreement(sheet, layout.visit[0], first[visit], "visit", "--visit", effort=effort)
        entry = group(len(sheet), (visit, len(sheet)), loose_identities(kinds))[0] if kinds else visit
        repeated = _repeats(sheet, header, layout, entry, counts)
        sheet.skip({"repeated": repeated})
    column, row = (counts * ~repeated).nonzero()
    if kinds:
        kinds = kinds.take(row)
    elif species:
        kinds = Column(column, [label or name for label, name in layout.catches])
    by_visit = {name: each.take(keep).take(first) for name, each in zip(grouping.names, labels.values(), strict=True)}
    return Traps(sheet, by_visit, effort[first], visit[row], kinds, counts[column, row])
