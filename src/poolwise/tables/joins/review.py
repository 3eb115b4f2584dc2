"""What a join did: the rows of either table that found no partner, and the columns that both have."""

from collections.abc import Sequence

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Ints, group
from poolwise.tables.joins.joined import NO_ROW, SHADOWED, JoinedTable
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.account import RowAccount
from poolwise.tables.rows.identities import identities, varies_within
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.words import PLAINLY_A_SUM

_OUTCOMES = ("result", "positives", "positive_for")
_KEYS_SHOWN = 3


def _joins(selection: Selection) -> list[JoinedTable]:
    table = selection.table
    joins: list[JoinedTable] = []
    while isinstance(table, JoinedTable):
        joins.insert(0, table)
        table = table.main
    return joins


def _outcomes_from(join: JoinedTable, selection: Selection) -> list[str]:
    """The columns of results that the join brought."""
    wanted = selection.wanted.items()
    return [name for name, option in wanted if option in _OUTCOMES and selection.positions[name] in join.added]


def check_one_pool_a_result(selection: Selection, pool_id: Sequence[str]) -> None:
    """After filtering. Were one joined result to serve several pools, one test would count as several."""
    rows = len(selection)
    for join in _joins(selection):
        if not _outcomes_from(join, selection):
            continue
        match = join.match[selection.table_rows(np.arange(rows))]
        pool = group(rows, *(identities(selection[name]) for name in pool_id))[0] if pool_id else np.arange(rows)
        matched = np.flatnonzero(match != NO_ROW)
        if len(shared := np.flatnonzero(varies_within(match[matched], pool[matched]))):
            one, other = map(selection.row_name, np.flatnonzero(match == shared[0])[[0, -1]].tolist())
            raise InputError(
                f"The result in {join.lookup.name}, row {shared[0] + join.lookup.first_row} would serve several pools: "
                f"{one} and {other} have one key.",
                "on",
                f"Add the column that tells them apart with another {mention('on')} or, if those rows are one pool, "
                f"give its id as {mention('pool_id')}.",
            )


def _is_labelled_a_sum(join: JoinedTable) -> Flags:
    """The joined table's rows with a key such as Total."""
    keys = join.lookup.columns([theirs for _, theirs in join.keys])
    return np.logical_or.reduce([key.where(lambda v: bool(PLAINLY_A_SUM.fullmatch(cells.text(v)))) for key in keys])


def check_every_population_sampled(selection: Selection, weight: str) -> None:
    """A table of populations may list a stratum that has no pool, which a weighted total must not lose unseen."""
    strata = {selection.positions[name] for name, option in selection.wanted.items() if option == "by"}
    for join in _joins(selection):
        if selection.positions[weight] not in join.added:
            continue
        unmatched = np.flatnonzero(join.first == NO_ROW)
        (populations,) = join.lookup.columns([join.added[selection.positions[weight]]])
        is_empty = np.array([cells.text(value) in ("", "0") for value in populations.items])
        rows = unmatched[~is_empty[populations.codes[unmatched]]]
        rows = rows[~_is_labelled_a_sum(join)[rows]]
        if not len(rows):
            continue
        cause = f"Rows of {join.lookup.name} ({len(rows):,}) have a population but no pool: {_their_keys(join, rows)}."
        if all(ours in strata for ours, _ in join.keys):
            remedy = "Correct their keys or, for a total of the others alone, set their population to 0."
            raise InputError(cause, "weight", remedy)
        selection.notices.append(f"{cause} Weighted totals cover only the strata that are shown.")


def review_joins(selection: Selection, is_second_table: bool = False, names_positives: bool = False) -> None:
    """Before filtering: add each joined table's account and notices to the selection's.

    `names_positives` says that a pool is negative for every target that it does not name.
    """
    for join in _joins(selection):
        _review_unmatched(selection, join)
        _review_shadowed(selection, join)
        name = f"{join.lookup.name}, joined to {join.name}" if is_second_table else join.lookup.name
        selection.joined_accounts.append(account := _account(join, name))
        _review_lost_results(selection, join, account, names_positives)
        if join.respelled:
            ours, theirs = next(iter(join.respelled.items()))
            selection.notices.append(
                f"Keys that {join.lookup.name} spells in another way ({len(join.respelled):,}) were matched, such as "
                f"{quoted(ours)} with {quoted(theirs)}."
            )


def _our_keys(join: JoinedTable, rows: Ints) -> str:
    found = join.main.rows(rows[:_KEYS_SHOWN])
    return listed(dict.fromkeys(", ".join(cells.text(row[ours]) for ours, _ in join.keys) for row in found))


def _their_keys(join: JoinedTable, rows: Ints) -> str:
    found = join.lookup.rows(rows[:_KEYS_SHOWN]) if len(rows) else []
    keys = (", ".join(cells.text(row[theirs]) for _, theirs in join.keys) for row in found)
    return listed(dict.fromkeys(keys)) or "none"


def _review_unmatched(selection: Selection, join: JoinedTable) -> None:
    rows = selection.table_rows(np.arange(len(selection)))
    unmatched = rows[join.match[rows] == NO_ROW]
    if not len(unmatched):
        return
    if len(unmatched) == len(rows):
        raise InputError(
            f"No row of {join.name} matches one of {join.lookup.name}. Its keys start {_our_keys(join, rows)}, and "
            f"theirs {_their_keys(join, np.arange(len(join.first)))}.",
            "on",
            f"Check {mention('on')}.",
        )
    name, row = join.main.locate(int(unmatched[0]))
    selection.notices.append(
        f"Rows of {join.name} that match no row of {join.lookup.name} ({len(unmatched):,}) are blank in its columns. "
        f"The first is {name}, row {row}; their keys start {_our_keys(join, unmatched)}."
    )


def _account(join: JoinedTable, name: str) -> RowAccount:
    lookup = join.lookup
    unmatched = np.flatnonzero(join.first == NO_ROW)
    # Wholly empty rows are not rows.
    empty = unmatched
    for position in dict.fromkeys([*(theirs for _, theirs in join.keys), *range(len(lookup.header))]):
        if len(empty):
            empty = empty[lookup.blank_rows(position)[empty]]
    skipped = {"unmatched": np.setdiff1d(unmatched, empty, assume_unique=True), "repeated key": join.repeats()}
    numbered = {reason: rows + lookup.first_row for reason, rows in skipped.items() if len(rows)}
    return RowAccount(name, len(join.first) - len(empty), 0, numbered)


def _review_lost_results(selection: Selection, join: JoinedTable, account: RowAccount, names_positives: bool) -> None:
    """A list of traps may well have more than were used. A result without a pool is a result lost."""
    outcomes = _outcomes_from(join, selection)
    if "unmatched" not in account.skipped_rows or not outcomes:
        return
    rows = account.skipped_rows["unmatched"] - join.lookup.first_row
    lost = f"Results in {join.lookup.name} that match no row of {join.name} ({len(rows):,})"
    which = f"The first is in row {rows[0] + join.lookup.first_row}; their keys start {_their_keys(join, rows)}."
    columns = join.lookup.columns([join.added[selection.positions[name]] for name in outcomes])
    held = [text for column in columns for text in column.take(rows).used_texts()]
    held = list(dict.fromkeys(filter(None, held)))
    if held and names_positives and (join.match == NO_ROW).any():
        remedy = "Correct those keys, or take out the rows that are of other pools."
        raise InputError(f"{lost} would leave their pools negative. {which}", "on", remedy)
    selection.notices.append(f"{lost} were left out. {which} They say {listed(held) or 'nothing'}.")


def _review_shadowed(selection: Selection, join: JoinedTable) -> None:
    """A join adds only the columns that a table lacks. Say so where that matters, and stop if it is the result."""
    rows = selection.table_rows(np.arange(len(selection)))
    for name, option in selection.wanted.items():
        if selection.positions[name] >= len(join.main.header) or not join.has(SHADOWED + name):
            continue
        if any(cells.key(other) == cells.key(SHADOWED + name) for other in selection.wanted):
            continue
        (whole,) = join.columns([join.position(SHADOWED + name, option)])
        ours, theirs = selection[name], whole.take(rows)
        labels = Column.of([cells.key(value) for value in (*ours.items, *theirs.items)]).codes
        differs = (labels[ours.codes] != labels[theirs.codes + len(ours.values)]) & ~theirs.missing()
        if not differs.any():
            continue
        holder = selection.locate(int(differs.argmax()), name)[0]
        cause = (
            f"Both {holder} and {join.lookup.name} have a column {quoted(name)}, and they differ "
            f"(rows: {differs.sum():,})."
        )
        other = f"For that of {join.lookup.name}, name the column {quoted(SHADOWED + name)}"
        if option in _OUTCOMES:
            raise InputError(cause, option, f"{other}. Batches of results must be in one table.")
        selection.notices.append(f"{cause} That of {holder} was used. {other}.")
