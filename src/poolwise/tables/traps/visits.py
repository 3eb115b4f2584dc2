"""Which rows of a trap table are one visit, so that each night and each catch counts once."""

from collections.abc import Mapping, Sequence

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.rows.filters import Filter, passes
from poolwise.tables.rows.identities import holds_dates, identities, varies_within
from poolwise.tables.rows.selection import Selection
from poolwise.tables.traps.traits import Trait

_NEARLY_ALL = 0.9
# A column may differ within this share of the visits by slips alone.
SLIPS = 0.02


def _groups(rows: int, traits: Sequence[Trait]) -> int:
    return len(group(rows, *(trait.key for trait in traits))[1])


def check_one_row_a_visit(
    selection: Selection, traits: Sequence[Trait], strata: Sequence[str], species: str | None
) -> None:
    """Without `visit`, each row is a visit. Stop if rows alike in time and place are told apart by something else."""
    rows, stratum_keys = len(selection), set(map(cells.key, strata))
    placing, others = [], []
    for trait in traits:
        is_stratum = cells.key(trait.name) in stratum_keys
        if trait.of_the_visit or (not trait.of_the_catch and (is_stratum or trait.holds_codes)):
            placing.append(trait)
        elif trait.levels > 1 and not trait.is_measure:
            others.append(trait)
    if species and Trait(species, selection[species]).levels > 1:
        cause = "has a row for each species"
    elif _groups(rows, placing) == rows:
        return
    elif parts := _parts(rows, placing, others):
        cause = f"seems to have a row for each {quoted(parts[-1].name)}"
    elif _names_trap_and_day(placing):
        cause = "has several rows for one trap and date"
    else:
        return
    raise InputError(
        f"{selection.name} {cause}, so one setting of a trap spans several rows.",
        "visit",
        f"Name the columns that identify it (such as the trap and the date) with {mention('visit')}, so that its "
        "effort counts once.",
    )


def _parts(rows: int, placing: Sequence[Trait], others: Sequence[Trait]) -> list[Trait]:
    """The columns that tell apart the rows of one time and place, as sex or taxon would."""
    if named := [trait for trait in others if trait.of_the_catch]:
        return named
    recurring = [trait for trait in others if trait.levels < rows]
    if len(placing) + len(recurring) < 2:
        return []
    surplus = rows - _groups(rows, placing)
    explained = _groups(rows, [*placing, *recurring]) - _groups(rows, placing)
    return recurring if explained >= _NEARLY_ALL * surplus else []


def _names_trap_and_day(placing: Sequence[Trait]) -> bool:
    has_trap = any(headings.names_only(trait.name, frozenset({"trap"})) for trait in placing)
    return has_trap and any(holds_dates(trait.column) for trait in placing)


def check_no_stray_note(selection: Selection, names: Sequence[str], seems_empty: Flags) -> None:
    """A line of text in the table would pass for a trap that caught nothing, and add a night."""
    if len(names) < 2:
        return
    filled = {name: ~selection[name].missing() for name in names}
    rows = np.flatnonzero(seems_empty & (np.sum(list(filled.values()), axis=0) == 1))
    if not len(rows):
        return
    stands_alone = np.zeros(len(selection), dtype=bool)
    cells_of_rows = selection.table.rows(selection.table_rows(rows))
    stands_alone[rows] = [sum(1 for cell in row if cells.text(cell)) == 1 for row in cells_of_rows]
    for name in names:
        cause = "is all that its row holds, which may be a note or an empty trap"
        selection.check(name, stands_alone & filled[name], cause, selection.or_leave_out("Complete it"))


def check_all_named(selection: Selection, names: Sequence[str], visit: Ints) -> None:
    """A blank names no visit in a column that tells visits apart, as that of the traps does for one date."""
    rows, is_blank = len(selection), {name: selection[name].missing() for name in names}
    remedy = selection.or_leave_out("Fill it in")
    selection.check(names[0], np.all(list(is_blank.values()), axis=0), "names no visit", remedy)
    shares_a_visit = np.bincount(visit)[visit] > 1
    for name, blank in is_blank.items():
        if not (blank & shares_a_visit).any():
            continue
        otherwise_alike = group(rows, *(identities(selection[other]) for other in names if other != name))[0]
        tells_apart = varies_within(otherwise_alike[~blank], identities(selection[name])[0][~blank])
        if len(tells_apart) and tells_apart.mean() > SLIPS:
            selection.check(name, blank & shares_a_visit, "does not say which rows are one visit", remedy)


def check_effort_kept(selection: Selection, names: Sequence[str], rules: Sequence[Filter]) -> None:
    """Before filtering: a filter on something like sex would drop the visits that caught only the other sex."""
    for rule in rules:
        trait = Trait(rule.column, selection[rule.column])
        if trait.of_the_visit:
            continue
        visit = group(len(selection), *(identities(selection[name]) for name in names))[0]
        passing = np.bincount(visit, passes(selection, rule)) / np.bincount(visit)
        lost, divided = passing == 0, (passing > 0) & (passing < 1)
        if lost.any() and (trait.of_the_catch or divided.mean() > SLIPS):
            raise InputError(
                f"{quoted(rule.column)} describes a part of a catch, so {mention('traps_where')} on it would drop the "
                f"effort of visits that caught something else ({lost.sum():,}), and raise the abundance.",
                "traps_where",
                f"Give that filter as {mention('catch_where')}, which keeps their effort. To drop those visits, "
                "filter on a column that names them.",
            )


def check_strata(selection: Selection, named: Ints, strata: Mapping[str, Column], catch: Floats, totals: bool) -> None:
    """`named` numbers the rows by the `visit` columns alone. No stratum column may cut one such visit in two."""
    keys = {name: identities(column) for name, column in strata.items()}
    for name, (labels, span) in keys.items():
        others = [key for other, key in keys.items() if other != name]
        unit = group(len(selection), (named, len(selection)), *others)[0]
        divided = varies_within(unit, labels)
        if not divided.any():
            continue
        trait = Trait(name, strata[name])
        piece, first = group(len(selection), (unit, len(selection)), (labels, span))
        # If every visit is in every stratum, each stratum has the same effort under either reading.
        crossed = len(first) == len(divided) * len(np.unique(labels))
        if trait.of_the_catch or not (trait.of_the_visit or (crossed and not totals)):
            raise InputError(
                f"{mention('by', name)} splits trap visits, so each stratum would lose the nights on which it caught "
                "nothing.",
                "by",
                f"Give it as {mention('species')} instead or, if those rows are separate visits, add "
                f"{mention('visit', name)}.",
            )
        caught = np.bincount(piece, catch)
        alike = ~varies_within(unit[first], caught) & (np.bincount(unit, catch) > 0)
        if totals and alike[divided].mean() > 0.5:
            column = (
                f"the column of weeks or dates with {mention('visit')}" if name == PERIOD else mention("visit", name)
            )
            raise InputError(
                f"{selection.name} lists the same visits and catches under more than one {quoted(name)}, which "
                f"a total would count twice.",
                "visit",
                f"Correct them or, if they are separate visits, add {column}.",
            )
