"""The filters by which a user chooses rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.labels import Labels, as_typed
from poolwise.tables.rows.bounds import Bound, judge
from poolwise.tables.rows.selection import Selection

_MOST_ADVISED = 10
_LIKE_A_RANGE = re.compile(r"\.\.|^[<>]|^\d{4}-[Ww]?\d\d?$")


@dataclass(frozen=True)
class Filter:
    """Keep the rows whose column holds (or, if `negated`, does not hold) one of the values.

    With a `bound`, keep those within it. The one value is then its limit, as that was typed.
    """

    column: str
    values: tuple[str, ...]
    negated: bool = False
    bound: Bound | None = None

    def __str__(self) -> str:
        """As a user would type it."""
        if self.bound:
            return self.column + self.bound.comparison + self.values[0]
        return self.column + ("!=" if self.negated else "=") + as_typed(self.values)


def passes(selection: Selection, rule: Filter) -> Flags:
    """The rows that a filter keeps."""
    column = selection[rule.column]
    if rule.bound:
        return judge(selection, rule.column, rule.bound).within[column.codes]
    labels = Labels(column.items)
    return labels.marked(labels.match(rule.values).labels)[column.codes] != rule.negated


def checked_passes(selection: Selection, rule: Filter, option: str, applied: Sequence[Filter]) -> Flags:
    """`passes`, but complain if the filter keeps no row or its labels are unclear.

    `applied` are the filters that choose the selection's rows. A label that one of them names is not unclear.
    """
    column = selection[rule.column]
    labels = Labels(column.items)
    match, rows = labels.match(rule.values), labels.rows(column.codes)
    keep = labels.marked(match.labels)[column.codes] != rule.negated
    position = selection.positions[rule.column]
    siblings = [other for other in applied if selection.positions[other.column] == position and not other.bound]
    named = match.labels | {cells.text(value) for other in siblings for value in other.values}

    def unnamed(candidates: list[str]) -> list[str]:
        return [label for label in candidates if rows[label] and label not in named]

    for value, spellings in match.other_spellings.items():
        if others := unnamed(spellings):
            together = Filter(rule.column, (*rule.values, *others), rule.negated)
            apart = _how_to_keep_apart(rule, option, others, is_exact=value in match.labels, is_applied=rule in applied)
            raise InputError(
                f"{selection.name}, column {quoted(rule.column)} has {listed(others)}, which may be {quoted(value)} "
                "spelled another way.",
                option,
                f"If so, give {mention(option, together)} instead; if not, {apart}.",
            )
    if not keep.any():
        held = sorted(label for label, count in rows.items() if count)
        may_be_a_range = any(map(_LIKE_A_RANGE.search, rule.values))
        raise InputError(
            f"{mention(option)} leaves no rows of {selection.name}. Column {quoted(rule.column)} holds {listed(held)}.",
            option,
            "For a range, or a week or month of dates, write COL>=X and COL<=Y." if may_be_a_range else "",
        )
    for value, codes in match.similar_codes.items():
        if others := unnamed(codes):
            selection.notices.append(
                f"{mention(option)} took {quoted(value)} to differ from {listed(others)} (rows: "
                f"{sum(rows[label] for label in others):,}) in {quoted(rule.column)}. If they are one, list them all."
            )
    if match.unseen:
        selection.notices.append(
            f"No row of {selection.name} has {listed(match.unseen)} in column {quoted(rule.column)}."
        )
    return keep


def _how_to_keep_apart(rule: Filter, option: str, others: list[str], *, is_exact: bool, is_applied: bool) -> str:
    """`is_exact` says that the table has the filter's own spelling, as well as the `others`."""
    if not is_exact:
        return "spell the one that you mean as the table does"
    if not is_applied:
        return "give them names that differ more"
    if rule.negated:
        return f"list the labels to keep, and these among them, in a further {mention(option)} on that column"
    return f"add {mention(option, Filter(rule.column, tuple(others), negated=True))}"


def _check_second_header(selection: Selection, name: str) -> None:
    """Below a header in another order, a filter would test the wrong column and drop every row."""
    header = selection.table.header
    other_titles = set(map(cells.text, header)) - {"", cells.text(header[selection.positions[name]])}
    is_title = selection[name].where(lambda value: isinstance(value, str) and value.strip() in other_titles)
    if not is_title.any():
        return
    (row,) = selection.table.rows(selection.table_rows(is_title.nonzero()[0][:1]))
    if set(map(cells.key, selection.wanted)) <= set(map(cells.key, row)):
        selection.fail(name, is_title, "starts a second table with its columns in another order", "Make the two one.")


def _checked_range(selection: Selection, rule: Filter, bound: Bound, option: str, among: Flags) -> tuple[Flags, Flags]:
    """Of the rows `among`: those within the bound, and those that are blank. Stop at any that cannot be compared."""
    name, column = rule.column, selection[rule.column]
    within, problems = judge(selection, name, bound)
    unreadable = np.isin(column.codes, list(problems)) & among
    if unreadable.any():
        cause, remedy = problems[int(column.codes[unreadable.argmax()])]
        if cause.startswith("is not a"):
            cause += f", so {mention(option, rule)} cannot judge it"
            remedy = _how_to_mend(selection, name, option, unreadable, among)
        selection.fail(name, unreadable, cause, remedy)
    keep = within[column.codes] & among
    if not keep.any():
        raise InputError(f"{mention(option, rule)} leaves no rows of {selection.name}.", option, "Check the bound.")
    return keep, column.missing() & among


def _how_to_mend(selection: Selection, name: str, option: str, unreadable: Flags, among: Flags) -> str:
    column = selection[name]
    if (unreadable | column.missing() | ~among).all():
        return "Give a bound of the column's own kind, as in year>=2024, date>=2024-07-01 or date>=2024-W27."
    labels = column.take(unreadable).used_texts()[:_MOST_ADVISED]
    return f"Correct it, or leave such rows out with {mention(option, Filter(name, tuple(labels), negated=True))}."


def _ranges_last(filters: Sequence[Filter]) -> list[Filter]:
    """So that a list of labels can drop the cells that a range could not read."""
    return sorted(filters, key=lambda rule: rule.bound is not None)


def apply_filters(selection: Selection, filters: Sequence[Filter], option: str) -> None:
    """A row that is blank under a range is neither in it nor out of it, so it is skipped and not filtered."""
    for rule in _ranges_last(filters):
        _check_second_header(selection, rule.column)
        if rule.bound:
            keep, blank = _checked_range(selection, rule, rule.bound, option, np.ones(len(selection), dtype=bool))
            selection.filter(keep[selection.skip({f"no {rule.column}": blank})])
        else:
            selection.filter(checked_passes(selection, rule, option, filters))


def rows_passing(selection: Selection, filters: Sequence[Filter], option: str, applied: Sequence[Filter]) -> Flags:
    """The rows that pass filters which leave no row out, as those on a catch do. `applied` chose the rows."""
    passing = np.ones(len(selection), dtype=bool)
    for rule in _ranges_last(filters):
        if rule.bound:
            passing, blank = _checked_range(selection, rule, rule.bound, option, passing)
            if blank.any():
                selection.notices.append(
                    f"Rows that are blank in {quoted(rule.column)} ({blank.sum():,}) do not pass "
                    f"{mention(option, rule)}. The first is {selection.row_name(int(blank.argmax()))}."
                )
        else:
            passing &= checked_passes(selection, rule, option, applied)
    return passing
