"""What a column of results says of each pool."""

from typing import Any

import numpy as np

from poolwise.errors import InputError, listed, mention
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.ct import MOST_CYCLES, ct_meaning
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.named_targets import names_in
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.selection import Selection

MEANINGS = ("negative", "positive", "not tested", "pending", "inconclusive", "skip")
"""A row's outcome is the place of its meaning here."""
NEGATIVE, POSITIVE, NOT_TESTED = 0, 1, 2
_UNKNOWN = len(MEANINGS)
_MOST_WORDS_LISTED = 8
_LONGEST_WORD_ADVISED = 60
# Retests that stop at the first positive may find it at once in a pool or two.
_POOLS_BEYOND_CHANCE = 3


def _is_for_positives_only(name: str, layout: Layout) -> bool:
    """Whether the column that names the targets has to serve as the result too."""
    return layout.positive_for is not None and cells.key(name) == cells.key(layout.positive_for)


def _usual_meaning(value: Any, name: str, layout: Layout) -> str | None:
    if layout.ct_max is not None:
        return ct_meaning(value, layout.ct_max)
    meaning = cells.RESULT_WORDS.get(cells.key(value))
    if not _is_for_positives_only(name, layout):
        return meaning
    if cells.is_missing(value):
        return None
    return meaning or ("positive" if names_in(value) else None)


def _outcomes(selection: Selection, name: str, layout: Layout) -> Ints:
    """Each row's outcome, or `_UNKNOWN`."""
    column = selection[name]
    items = column.items
    meanings = [_usual_meaning(value, name, layout) for value in items]
    if layout.words:
        meanings = [layout.words.get(cells.key(value), usual) for value, usual in zip(items, meanings, strict=True)]
    outcomes = [_UNKNOWN if meaning is None else MEANINGS.index(meaning) for meaning in meanings]
    return np.array(outcomes, dtype=np.int8)[column.codes]


def positives_of(outcomes: Ints) -> Floats:
    """1 for a positive row, 0 for a negative one and NaN for the rest."""
    return np.where(outcomes <= POSITIVE, outcomes, np.nan).astype(float, copy=False)


def reasons_to_skip(outcomes: Ints) -> dict[str, Flags]:
    """The rows with no result, under the reasons that the account of rows gives."""
    reasons = {}
    for outcome in range(NOT_TESTED, int(outcomes.max(initial=0)) + 1):
        if (rows := outcomes == outcome).any():
            reasons["labelled skip" if MEANINGS[outcome] == "skip" else MEANINGS[outcome]] = rows
    return reasons


def known_results(selection: Selection, layout: Layout) -> list[Floats]:
    """For each column of results, each row's positives or NaN. Nothing is refused, since a filter may drop the row."""
    if layout.results:
        return [positives_of(_outcomes(selection, name, layout)) for name in layout.results]
    assert isinstance(layout.positives, str)
    return [selection.parsed_numbers(layout.positives, counting=True)[0][selection[layout.positives].codes]]


def _unknown_word(word: str, heading: str, layout: Layout, may_be_ct: bool) -> Problem:
    if cells.key(word) == cells.key(heading):
        return Problem("is the header again", "Delete the row.")
    shown = word if len(word) <= _LONGEST_WORD_ADVISED else "WORD"
    if cells.is_missing(word):
        return Problem(
            "may be a negative pool or one that has not been run",
            f"Say which, with {mention('label', shown + '=negative')} or {mention('label', shown + '=skip')}.",
        )
    advice = f"Say what it means with {mention('label', shown + '=positive')}, negative or skip."
    if layout.ct_max is not None:
        return Problem(f"is no Ct from 0 to {MOST_CYCLES} that is on one side of {layout.ct_max:g}", advice)
    if may_be_ct and ct_meaning(word, MOST_CYCLES):
        advice += f" If the column holds Ct values, give their cut-off with {mention('ct_max')}."
    return Problem("is not a known result", advice)


def _check_known(selection: Selection, name: str, layout: Layout, is_unknown: Flags) -> None:
    column = selection[name]
    items = column.items
    unknown = {code: cells.text(items[code]) for code in np.unique(column.codes[is_unknown]).tolist()}
    problems = {code: _unknown_word(word, name, layout, name in layout.results) for code, word in unknown.items()}
    try:
        selection.check_values(name, problems, is_unknown)
    except InputError as error:
        error.words = list({cells.key(word): word for word in unknown.values()}.values())
        if len(error.words) == 1:
            raise
        raise error.advising(f"The words that are not known are {listed(error.words, _MOST_WORDS_LISTED)}.") from None


def holds_no_pool(selection: Selection, size_field: Field | None) -> Flags:
    """The rows with no size or a size of 0, as a filler row or an empty trap has."""
    if not isinstance(size_field, str):
        return np.zeros(len(selection), dtype=bool)
    column = selection[size_field]
    return column.missing() | (selection.parsed_numbers(size_field, counting=True)[0] == 0)[column.codes]


def read_outcomes(selection: Selection, name: str, layout: Layout, size_field: Field | None) -> Ints:
    """Each row's place in `MEANINGS`."""
    outcomes = _outcomes(selection, name, layout)
    if layout.ct_max is not None or _is_for_positives_only(name, layout):
        # Whatever a blank result means for a pool, these rows hold none.
        outcomes[selection[name].missing() & holds_no_pool(selection, size_field)] = NOT_TESTED
    if (is_unknown := outcomes == _UNKNOWN).any():
        _check_known(selection, name, layout, is_unknown)
    return outcomes


def _check_blank_retests(selection: Selection, name: str, layout: Layout, own: Floats, pool: Ints, due: Flags) -> None:
    """Where a retest was `due`, a blank must not be open to the reading that it was run and showed nothing."""
    column = selection[name]
    said = {word: meaning for word, meaning in layout.words.items() if word in cells.MISSING}
    is_labelled = column.where(lambda cell: said.get(cells.key(cell)) in ("positive", "negative"))
    remedy = "Write its result in each such cell, or 'not tested'."
    cause = f"may be a retest that was not run, or mean what {mention('label')} says of a pool's blank"
    selection.check(name, due & is_labelled, cause, remedy)

    unexplained = due & column.where(lambda cell: cells.key(cell) in cells.MISSING and cells.key(cell) not in said)
    blank = column.cell(int(unexplained.argmax()))
    remedy += f" If such a cell always means that no test was run, give {mention('label', blank + '=skip')}."
    holds_cts = layout.ct_max is not None and column.where(lambda cell: cells.key(cell) not in cells.RESULT_WORDS).any()
    if holds_cts:
        selection.check(name, unexplained, "may be a retest with no signal, or one that was not run", remedy)
    beside_a_positive = unexplained & np.isin(pool, pool[own == POSITIVE])
    if not (own == NEGATIVE).any() and len(np.unique(pool[beside_a_positive])) >= _POOLS_BEYOND_CHANCE:
        selection.check(name, beside_a_positive, "may be a negative retest, since only positive ones are given", remedy)


def read_retests(selection: Selection, name: str, layout: Layout, pool: Ints, of_pool: Floats) -> Floats:
    """Individuals' own results, written as the pools' are. A blank is no retest, whatever a pool's blank means."""
    words = dict(layout.words) | dict.fromkeys(cells.MISSING, "not tested")
    own = positives_of(read_outcomes(selection, name, Layout(words=words, ct_max=layout.ct_max), None))
    in_retested_pool = np.isin(pool, pool[~np.isnan(own)])
    due = (of_pool == POSITIVE) | (np.isnan(of_pool) & in_retested_pool)
    _check_blank_retests(selection, name, layout, own, pool, due)
    return own
