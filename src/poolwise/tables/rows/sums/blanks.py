"""Sums whose label was left blank."""

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Flags
from poolwise.tables.rows.sums.addition import Evidence
from poolwise.tables.rows.sums.doubts import ADDS_UP, Doubt
from poolwise.tables.rows.sums.search import Search


def _label_positions(search: Search) -> list[int]:
    """Labels stand to the left of the numbers, unless a command says otherwise or there is no such column."""
    others = [position for position in range(len(search.table.header)) if position not in search.measures]
    positions = [position for position in others if position < min(search.measures) or position in search.columns]
    if not positions and search.result is None:
        return others[:1]
    return positions


def _blank_rows(search: Search, position: int) -> Flags:
    if position in search.columns:
        column = search.columns[position]
        return column.blank_values()[column.codes]
    try:
        blank = search.table.blank_rows(position)
    except InputError:
        return np.zeros(search.length, dtype=bool)
    return blank if search.selection.index is None else blank[search.selection.index]


def judge_blanks(search: Search) -> None:
    if search.result is not None and (len(search.added) < 2 or np.isnan(search.numbers[search.result]).all()):
        # Results that are words are never summed, and a 0 or 1 alone is no evidence.
        return
    blanks = {}
    for position in _label_positions(search):
        blank = _blank_rows(search, position) & ~search.sums
        if blank.any():
            blank &= ~search.has_no_outcome & ~search.has_result_word
        if blank.any() and not blank.all():
            blanks[position] = blank
    for position in sorted(blanks, key=lambda position: -blanks[position].sum()):
        _judge_column(search, position, blanks[position])


def _judge_column(search: Search, position: int, blank: Flags) -> None:
    rows = np.flatnonzero(blank)
    is_usual = len(rows) > search.length / 2
    if is_usual:
        # Where most rows have no label, only a grand total at either end can be told.
        rows = np.unique(rows[[0, -1]])
    evidence = search.addition.evidence(rows, np.zeros_like(rows), ~blank & ~search.sums, search.groupings(position))
    is_firm = evidence >= Evidence.SEVERAL_ROWS
    if is_usual or is_firm.mean() < 0.5:
        is_firm = evidence == Evidence.WHOLE_TABLE
    if is_firm.any():
        # Rows that repeat one other row are the subtotals of groups of one.
        is_shared = is_usual or bool((evidence == Evidence.NONE).any())
        search.doubts.append(Doubt(position, ("",), search.selection.table_rows(rows[is_firm]), ADDS_UP, is_shared))
