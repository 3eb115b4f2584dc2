"""Several rows for one visit and species: copies, parts of one catch, or visits that are not told apart."""

import re
from collections.abc import Sequence

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.identities import holds_dates, identities, loose_identities, varies_within
from poolwise.tables.rows.selection import Selection
from poolwise.tables.traps.layout import TrapLayout
from poolwise.tables.traps.traits import Trait, traits_of
from poolwise.tables.traps.visits import SLIPS

_CLOCK = re.compile(r"(\d\d?):(\d\d)")
_TIME_OR_PLACE = headings.TIME | headings.SPOT | headings.AREA


def _copies(entry: Ints, counts: Floats, traits: Sequence[Trait], parts: Sequence[str]) -> Flags:
    """The rows that repeat an earlier one's visit and species (its `entry`) and its catch.

    Females and males may be as many by chance. So rows are no repeats if they differ in a column that divides a
    catch: one of `parts`, one whose heading or labels say so, or one whose labels mostly come with unequal catches.
    """
    rows = len(entry)
    catch = group(rows, *(identities(Column.of(count)) for count in counts))[0]
    unequal, has_catch = varies_within(entry, catch), np.bincount(entry, counts.any(axis=0)) > 0
    keys = [(entry, rows), (catch, rows)]
    for trait in traits:
        varies = varies_within(entry, trait.key[0]) & has_catch
        if not varies.any() or trait.of_the_visit:
            continue
        by_its_catches = trait.levels <= rows / 2 and unequal[varies].mean() >= 0.5
        if trait.of_the_catch or by_its_catches or cells.key(trait.name) in map(cells.key, parts):
            keys.append(loose_identities(trait.column))
    same, first = group(rows, *keys)
    return first[same] != np.arange(rows)


def _times_of_day(column: Column) -> Column:
    found = [_CLOCK.search(cells.text(value)) for value in column.items]
    return Column(column.codes, [f"{int(clock[1])}:{clock[2]}" if clock else "" for clock in found])


def _check_other_label(selection: Selection, unit: Ints, repeated: Flags, trait: Trait, visit: str) -> None:
    """A label such as an agency or a lure may tell visits apart or divide one catch."""
    among = ~repeated & ~trait.column.missing()
    if (varies := varies_within(unit[among], loose_identities(trait.column)[0][among])).any():
        selection.fail(
            visit,
            np.isin(unit, np.flatnonzero(varies)),
            f"is one visit, but its rows differ in {quoted(trait.name)}",
            f"If they are separate settings of a trap, add {mention('visit', trait.name)}; if they are parts of one "
            f"catch, give {mention('repeats', 'add')}.",
        )


def _check_one_setting(
    selection: Selection, entry: Ints, repeated: Flags, traits: Sequence[Trait], names: Sequence[str], settled: bool
) -> None:
    """Rows of one visit and species that differ in their date or trap show that `visit` lacks a column.

    A `repeated` row may be a copy filed under another week, but not one from another day. Once `repeats` has
    `settled` what such rows are, a few that differ are taken for slips.
    """
    parts = [trait.key for trait in traits if trait.of_the_catch]
    unit = group(len(selection), (entry, len(selection)), *parts)[0]
    for trait in traits:
        dated = holds_dates(trait.column)
        if not (dated or headings.names_only(trait.name, _TIME_OR_PLACE)):
            if trait.of_the_visit and not settled:
                _check_other_label(selection, unit, repeated, trait, names[0])
            continue
        column, advice = trait.column, f"Add {mention('visit', trait.name)}"
        if cells.key(trait.name) in map(cells.key, names):
            column = _times_of_day(column)
            advice = f"Put the time of day in a column of its own and add it with {mention('visit')}"
        among = ~repeated | dated
        varies = varies_within(unit[among], loose_identities(column)[0][among])
        if varies.mean() <= (SLIPS if settled else 0):
            continue
        selection.fail(
            names[0],
            np.isin(unit, np.flatnonzero(varies)),
            f"is one visit, but its rows differ in {quoted(trait.name)}, so several catches would count as one",
            f"{advice} or, if it is one setting of a trap, make its rows agree.",
        )


def _check_one_file(selection: Selection, entry: Ints, counted: Flags) -> None:
    """A visit's catch in a second file may be a correction as well as a further catch."""
    if len(selection.table.files()) == 1:
        return
    rows = np.flatnonzero(counted)
    if len(twice := np.flatnonzero(varies_within(entry[rows], selection.file_of_rows()[rows]))):
        one, other = map(selection.row_name, rows[entry[rows] == twice[0]][[0, -1]].tolist())
        raise InputError(
            f"{other} gives another catch for the visit and species of {one}.",
            "repeats",
            f"If it is a correction, keep one of them; if a further catch, give {mention('repeats', 'add')}.",
        )


def repeated_rows(selection: Selection, layout: TrapLayout, entry: Ints, counts: Floats) -> Flags:
    """The rows to leave out as repeats. `entry` numbers each row's visit and species."""
    if entry.max() + 1 == len(selection):
        return np.zeros(len(selection), dtype=bool)
    traits = traits_of(selection, but=layout.amounts)
    copies = _copies(entry, counts, traits, [rule.column for rule in layout.catch_filters])
    again = copies & counts.any(axis=0)
    settled = layout.repeats is not None
    parts = {cells.key(rule.column) for rule in layout.catch_filters}
    traits = [trait for trait in traits if trait.of_the_catch or cells.key(trait.name) not in parts]
    _check_one_setting(selection, entry, copies if settled or again.any() else again, traits, layout.visit, settled)
    if again.any() and not settled:
        raise InputError(
            f"{selection.row_name(int(again.argmax()))} repeats an earlier row's visit, species and "
            f"catch (rows that do: {again.sum():,}).",
            "repeats",
            f"Give {mention('repeats', 'once')} if they are copies, or {mention('repeats', 'add')} if they are "
            "further catches. If they are other visits, add the column that tells them apart with another "
            f"{mention('visit')}.",
        )
    if layout.repeats != "add":
        _check_one_file(selection, entry, ~again & counts.any(axis=0))
    return again if layout.repeats == "once" else np.zeros(len(selection), dtype=bool)
