"""Which rows of a trap table are one visit, so that each night and each catch counts once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.identities import Key, argument, holds_dates, identities, loose_identities, varies_within
from poolwise.tables.rows.selection import Filter, Selection

_SEXES = frozenset({"f", "m", "female", "male", "females", "males"})
_CODE = re.compile(r"[^\W\d_]+[ _-]?\d+\w?")
_NUMBER = re.compile(r"[-+]?[\d.,]*")
_CLOCK = re.compile(r"(\d\d?):(\d\d)")
_TIME_OR_PLACE = headings.TIME | headings.SPOT | headings.AREA
_LABELS_SAMPLED = 200
_MOST_NUMBERED_PARTS = 4
_NEARLY_ALL = 0.9
# A column may differ within this share of the visits by slips alone.
_SLIPS = 0.02


@dataclass(frozen=True)
class Trait:
    """A column of the trap table, and what its heading and labels suggest that it describes."""

    name: str
    column: Column

    @property
    def key(self) -> Key:
        return identities(self.column)

    @property
    def levels(self) -> int:
        return int(np.count_nonzero(np.bincount(self.key[0])))

    @property
    def _labels(self) -> list[str]:
        return [text.casefold() for text in map(cells.text, self.column.values[:_LABELS_SAMPLED]) if text]

    @property
    def is_measure(self) -> bool:
        """Numbers, and too many of them to be codes for sex or the like."""
        few = self.levels <= min(_MOST_NUMBERED_PARTS, len(self.column.codes) / 2)
        return not few and all(map(_NUMBER.fullmatch, self._labels))

    @property
    def of_the_catch(self) -> bool:
        sexes = len(_SEXES.intersection(self._labels)) > 1 and not headings.mentions(self.name, headings.VISIT)
        return sexes or headings.mentions(self.name, headings.CATCH)

    @property
    def of_the_visit(self) -> bool:
        if self.of_the_catch:
            return False
        return headings.mentions(self.name, headings.VISIT) or holds_dates(self.column)

    @property
    def holds_codes(self) -> bool:
        """Labels such as T1 or FC-040, which recur as a trap's name does."""
        return self.levels < len(self.column.codes) and all(map(_CODE.fullmatch, self._labels))


def traits_of(sheet: Selection, header: Sequence[str], but: Sequence[str]) -> list[Trait]:
    known = set(map(cells.key, but))
    pairs = zip(header, sheet.every_column(), strict=True)
    return [Trait(cells.text(name), column) for name, column in pairs if cells.key(name) not in known]


def _groups(rows: int, traits: Sequence[Trait]) -> int:
    return len(group(rows, *(trait.key for trait in traits))[1])


def check_one_row_a_visit(
    sheet: Selection, traits: Sequence[Trait], strata: Sequence[str], species: str | None
) -> None:
    """Without --visit each row is a visit. Stop if rows alike in time and place are told apart by something else."""
    rows, stratum_keys = len(sheet), set(map(cells.key, strata))
    placing, others = [], []
    for trait in traits:
        is_stratum = cells.key(trait.name) in stratum_keys
        if trait.of_the_visit or (not trait.of_the_catch and (is_stratum or trait.holds_codes)):
            placing.append(trait)
        elif trait.levels > 1 and not trait.is_measure:
            others.append(trait)
    if species and Trait(species, sheet[species]).levels > 1:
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
        f"{sheet.name} {cause}, so one setting of a trap spans several rows. Name the columns that identify it (such "
        "as the trap and the date) with --visit, so that its effort counts once.",
        "visit",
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


def check_effort_kept(sheet: Selection, names: Sequence[str], rules: Sequence[Filter]) -> None:
    """Before filtering: a filter on something like sex would drop the visits that caught only the other sex."""
    for rule in rules:
        trait = Trait(rule.column, sheet[rule.column])
        if trait.of_the_visit:
            continue
        visit = group(len(sheet), *(identities(sheet[name]) for name in names))[0]
        passing = np.bincount(visit, sheet.passes(rule)) / np.bincount(visit)
        lost, divided = passing == 0, (passing > 0) & (passing < 1)
        if lost.any() and (trait.of_the_catch or divided.mean() > _SLIPS):
            raise InputError(
                f"{quoted(rule.column)} describes a part of a catch, so --traps-where on it would drop the effort of "
                f"visits that caught something else ({lost.sum():,}), and raise the abundance. Give that filter as "
                "--catch-where, which keeps their effort. To drop those visits, filter on a column that names them.",
                "traps_where",
            )


def check_strata(sheet: Selection, named: Ints, strata: Mapping[str, Column], catch: Floats, totals: bool) -> None:
    """`named` numbers the rows by --visit alone. A stratum column must not cut one such visit in two."""
    keys = {name: identities(column) for name, column in strata.items()}
    for name, (labels, span) in keys.items():
        others = [key for other, key in keys.items() if other != name]
        unit = group(len(sheet), (named, len(sheet)), *others)[0]
        if not (divided := varies_within(unit, labels)).any():
            continue
        trait = Trait(name, strata[name])
        piece, first = group(len(sheet), (unit, len(sheet)), (labels, span))
        # If every visit is in every stratum, each stratum has the same effort under either reading.
        crossed = len(first) == len(divided) * len(np.unique(labels))
        if trait.of_the_catch or not (trait.of_the_visit or (crossed and not totals)):
            raise InputError(
                f"--by {quoted(name)} splits trap visits, so each stratum would lose the nights on which it caught "
                "nothing. Give it as --species instead or, if those rows are separate visits, add "
                f"--visit {argument(name)}.",
                "by",
            )
        caught = np.bincount(piece, catch)
        alike = ~varies_within(unit[first], caught) & (np.bincount(unit, catch) > 0)
        if totals and alike[divided].mean() > 0.5:
            raise InputError(
                f"{sheet.name} lists the same visits and catches under more than one {quoted(name)}, which --totals "
                f"would count twice. Correct them or, if they are separate visits, add --visit {argument(name)}.",
                "visit",
            )


def repeated_rows(entry: Ints, counts: Floats, traits: Sequence[Trait], parts: Sequence[str]) -> Flags:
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


def _check_other_label(sheet: Selection, unit: Ints, repeated: Flags, trait: Trait, visit: str) -> None:
    """A label such as an agency or a lure may tell visits apart or divide one catch."""
    among = ~repeated & ~trait.column.missing()
    if (varies := varies_within(unit[among], loose_identities(trait.column)[0][among])).any():
        sheet.fail(
            visit,
            np.isin(unit, np.flatnonzero(varies)),
            f"is one visit, but its rows differ in {quoted(trait.name)}. If they are separate settings of a trap, add "
            f"--visit {argument(trait.name)}; if they are parts of one catch, give --repeats add",
        )


def check_one_setting(
    sheet: Selection, entry: Ints, repeated: Flags, traits: Sequence[Trait], names: Sequence[str], settled: bool
) -> None:
    """Rows of one visit and species that differ in their date or trap show that --visit lacks a column.

    A `repeated` row may be a copy filed under another week, but not one from another day. Once --repeats has
    `settled` what such rows are, a few that differ are taken for slips.
    """
    parts = [trait.key for trait in traits if trait.of_the_catch]
    unit = group(len(sheet), (entry, len(sheet)), *parts)[0]
    for trait in traits:
        dated = holds_dates(trait.column)
        if not (dated or headings.names_only(trait.name, _TIME_OR_PLACE)):
            if trait.of_the_visit and not settled:
                _check_other_label(sheet, unit, repeated, trait, names[0])
            continue
        column, advice = trait.column, f"Add --visit {argument(trait.name)}"
        if cells.key(trait.name) in map(cells.key, names):
            column, advice = _times_of_day(column), "Put the time of day in a column of its own and add it with --visit"
        among = ~repeated | dated
        varies = varies_within(unit[among], loose_identities(column)[0][among])
        if varies.mean() <= (_SLIPS if settled else 0):
            continue
        sheet.fail(
            names[0],
            np.isin(unit, np.flatnonzero(varies)),
            f"is one visit, but its rows differ in {quoted(trait.name)}, so several catches would count as one. "
            f"{advice} or, if it is one setting of a trap, make its rows agree",
        )
