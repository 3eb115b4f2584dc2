"""A table of trap catches, checked and reduced to visits and their catches."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.core.arrays import Flags, Floats, Ints, group, sums
from poolwise.core.errors import InputError, listed, quoted
from poolwise.tables import cells
from poolwise.tables.column import Column
from poolwise.tables.identities import check_agreement, identities
from poolwise.tables.layout import Field
from poolwise.tables.pools import read_field
from poolwise.tables.sheet import Filter, Sheet
from poolwise.tables.source import open_table
from poolwise.tables.strata import Grouping, label_columns


@dataclass(frozen=True)
class TrapLayout:
    """`catches` pairs a species (None if the species column or the column's own name says) with its column.

    `names` gives the trap table's name for a column of the pool table. `filters` choose visits, and
    `catch_filters` the rows of those visits that count as catch.
    """

    catches: tuple[tuple[str | None, str], ...]
    visit: tuple[str, ...]
    nights: Field
    trap_count: Field
    filters: tuple[Filter, ...]
    catch_filters: tuple[Filter, ...]
    names: Mapping[str, str]
    sheet: str | None = None
    encoding: str | None = None

    @property
    def wide(self) -> bool:
        return len(self.catches) > 1 or self.catches[0][0] is not None

    def own_name(self, name: str) -> str:
        return next((theirs for ours, theirs in self.names.items() if cells.key(ours) == cells.key(name)), name)


@dataclass(frozen=True)
class Traps:
    """`labels` and `effort` have one row a visit; `visit`, `species` and `count` one for each catch."""

    sheet: Sheet
    labels: dict[str, Column]
    effort: Floats
    visit: Ints
    species: Column | None
    count: Floats


def _open(data: Any, layout: TrapLayout, grouping: Grouping, species: str | None) -> Sheet:
    wanted = grouping.wanted() | dict.fromkeys(layout.visit, "visit") | {name: "catch" for _, name in layout.catches}
    wanted |= {name: option for option in ("nights", "trap_count") if isinstance(name := getattr(layout, option), str)}
    wanted |= {rule.column: "traps_where" for rule in layout.filters}
    wanted |= {rule.column: "catch_where" for rule in layout.catch_filters} | ({species: "species"} if species else {})
    table = open_table(data, list(wanted), layout.sheet, layout.encoding)
    for name, option in wanted.items():
        if option in ("by", "date", "species") and not table.has(name):
            raise InputError(
                f"{table.name} has no column {quoted(name)}. If it has another name there, give --traps-column "
                f"{quoted(name + '=NAME')} (to choose pools only, use --where)."
                f" Its columns: {listed(filter(None, table.header), 60)}.",
                "traps_column",
            )
    sheet = Sheet(table, wanted)
    named = [title for title in table.header if _about_the_catch(title)]
    if not layout.visit and not layout.wide and (len(sheet[species].values) > 1 if species else named):
        raise InputError(
            f"{table.name} has a row for each species, so one setting of a trap spans several rows. Name the columns "
            "that identify it (such as the trap and the date) with --visit, so that its effort counts once.",
            "visit",
        )
    return sheet


def _visits(sheet: Sheet, layout: TrapLayout, grouping: Grouping, labels: Mapping[str, Column]) -> tuple[Ints, Ints]:
    if not layout.visit:
        return np.arange(len(sheet)), np.arange(len(sheet))
    columns = list(labels.values())
    for name in layout.visit:
        if grouping.date and cells.key(name) == cells.key(grouping.date):
            from poolwise.tables.dates import read_dates

            columns.append(read_dates(sheet, name, grouping.day_first))
        else:
            columns.append(sheet[name])
    return group(len(sheet), *map(identities, columns))


def _warn_of_lost_effort(sheet: Sheet, layout: TrapLayout, rules: list[Filter]) -> None:
    """A filter on something like sex also drops the visits that caught only the other sex."""
    visit = group(len(sheet), *(identities(sheet[name]) for name in layout.visit))[0]
    for rule in rules if layout.visit else ():
        passes = np.bincount(visit, sheet.passes(rule)) / np.bincount(visit)
        if (passes == 0).any() and ((passes > 0) & (passes < 1)).mean() > 0.02:
            sheet.notices.append(
                f"{quoted(rule.column)} varies within visits, and --traps-where on it drops {(passes == 0).sum():,} "
                "whole visits with their effort. To keep their effort and drop only their catch, use --catch-where."
            )


def _unknown_catch(sheet: Sheet, layout: TrapLayout, counts: Floats, species: str | None) -> Flags:
    """The rows that lack the count of a species caught elsewhere. Their visits cannot count as a catch of 0."""
    if species:
        codes = sheet[species].codes
        return np.isnan(counts[0]) & np.isin(codes, codes[counts[0] > 0]) & ~sheet[species].missing()
    blank = np.stack([sheet[name].blank_values()[sheet[name].codes] for _, name in layout.catches])
    if zeros := int((blank & ~np.isnan(counts).all(axis=0)).sum()):
        sheet.notices.append(
            f"{sheet.name}: blank catches beside counted ones ({zeros:,}) were read as 0. Write NA if unknown."
        )
    return np.asarray((np.isnan(counts) & ~blank).any(axis=0) & layout.wide)


def _about_the_catch(name: str) -> bool:
    return any(word in cells.key(name) for word in ("species", "spp", "genus", "sex"))


def _check_visits(sheet: Sheet, layout: TrapLayout, grouping: Grouping, visits: int) -> None:
    nameless = np.all([sheet[name].missing() for name in layout.visit], axis=0)
    sheet.check(layout.visit[0], nameless, "names no visit. Fill it in, or leave the row out with --traps-where")
    for name in grouping.by:
        others = [identities(sheet[other]) for other in {*layout.visit, *grouping.wanted()} - {name}]
        if name not in layout.visit and len(group(len(sheet), *others)[1]) < visits:
            if _about_the_catch(name):
                raise InputError(
                    f"--by {quoted(name)} splits trap visits, so each stratum would lose the nights on which it caught "
                    "nothing. Give it as --species instead.",
                    "by",
                )
            sheet.notices.append(f"Rows alike in --visit but not in {quoted(name)} were counted as separate visits.")


def read_traps(data: Any, layout: TrapLayout, grouping: Grouping, species: str | None) -> Traps:
    own = replace(
        grouping, by=tuple(map(layout.own_name, grouping.by)), date=grouping.date and layout.own_name(grouping.date)
    )
    species_column = layout.own_name(species) if species and not layout.wide else None
    sheet = _open(data, layout, own, species_column)
    # Choosing species must not lose the nights on which only others were caught.
    on_species = [
        rule for rule in layout.filters if species_column and cells.key(rule.column) == cells.key(species_column)
    ]
    on_visits = [rule for rule in layout.filters if rule not in on_species]
    _warn_of_lost_effort(sheet, layout, on_visits)
    sheet.filter(on_visits, "traps_where")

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
    visit = _visits(sheet, layout, own, label_columns(sheet, own))[0]
    incomplete = np.isin(visit, visit[_unknown_catch(sheet, layout, counts, species_column)])
    keep = sheet.skip({"not counted": ~counted, "visit not fully counted": incomplete, "no trap nights": effort == 0})
    if not len(sheet):
        raise InputError(f"{sheet.name} has no row with a catch and an effort. Check --catch and --nights.", "catch")
    counts, effort = np.nan_to_num(counts[:, keep]), effort[keep]
    for rule in (*on_species, *layout.catch_filters):
        counts *= sheet.passes(rule, "catch_where")

    labels = label_columns(sheet, own)
    visit, first = _visits(sheet, layout, own, labels)
    if layout.visit:
        _check_visits(sheet, layout, own, len(first))
        check_agreement(sheet, layout.visit[0], first[visit], "is one visit", effort=effort)
        _report_repeats(sheet, visit, species_column, bool(species or layout.wide), counts.any(axis=0))
    column, row = counts.nonzero()
    kinds = sheet[species_column].take(row) if species_column else None
    if species and layout.wide:
        kinds = Column(column, [label or name for label, name in layout.catches])
    by_visit = {name: values.take(first) for name, values in zip(grouping.names, labels.values(), strict=True)}
    return Traps(sheet, by_visit, effort[first], visit[row], kinds, counts[column, row])


def _report_repeats(sheet: Sheet, visit: Ints, species: str | None, species_known: bool, caught: Any) -> None:
    # With the species merged, only rows that are alike in every cell can be told to be repeats.
    columns = [sheet[species]] if species else [] if species_known else sheet.every_column()
    entry, first = group(len(sheet), (visit, len(sheet)), *map(identities, columns))
    again = (first[entry] != np.arange(len(sheet))) & (sums(entry, caught, len(first))[entry] > 0)
    if again.any():
        rows = ", ".join(map(str, sheet.row_numbers(again)[:5])) + ", ..." * bool(again.sum() > 5)
        sheet.notices.append(
            f"{sheet.name}: {again.sum():,} repeated trap {'row' if again.sum() == 1 else 'rows'} ({rows}) for a "
            "visit and species already listed. The catches were added and the effort counted once; if they are "
            "other visits, add to --visit."
        )
