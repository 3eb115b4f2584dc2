"""The filters by which a user chooses rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.labels import Labels
from poolwise.tables.rows.selection import Selection


@dataclass(frozen=True)
class Filter:
    """Keep the rows whose column holds (or, if `negated`, does not hold) one of the values."""

    column: str
    values: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        """As a user would type it."""
        return self.column + ("!=" if self.negated else "=") + ",".join(self.values)


def passes(selection: Selection, rule: Filter) -> Flags:
    """The rows that a filter keeps."""
    column = selection[rule.column]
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
    siblings = [other for other in applied if selection.positions[other.column] == position]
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
        raise InputError(
            f"{mention(option)} leaves no rows of {selection.name}. Column {quoted(rule.column)} holds {listed(held)}.",
            option,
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


def apply_filters(selection: Selection, filters: Sequence[Filter], option: str) -> None:
    for rule in filters:
        _check_second_header(selection, rule.column)
        selection.filter(checked_passes(selection, rule, option, filters))
