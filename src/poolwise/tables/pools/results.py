"""What a column of results says of each pool."""

from collections.abc import Mapping, Sequence

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.numerics.arrays import Flags, Floats
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.pools.layout import Layout
from poolwise.tables.rows.selection import Selection

_OUTCOMES = {"positive": 1, "negative": 0}
# Each other meaning, with the reason that the account of rows gives for it.
_SKIPPED = {"not tested": "not tested", "pending": "pending", "inconclusive": "inconclusive", "skip": "labelled skip"}
_LONGEST_WORD_ADVISED = 60


def _meanings(selection: Selection, name: str, words: Mapping[str, str]) -> list[str | None]:
    """What each distinct value of a column of results means, if that is known."""
    keys = map(cells.key, selection[name].items)
    return [words.get(key) or cells.RESULT_WORDS.get(key) for key in keys]


def _outcomes(meanings: Sequence[str | None]) -> Floats:
    return np.array([_OUTCOMES.get(meaning or "", np.nan) for meaning in meanings], float)


def known_results(selection: Selection, layout: Layout) -> Floats:
    """Each row's positives, or NaN. Nothing is refused yet, since a filter may still drop the row."""
    if layout.result:
        return _outcomes(_meanings(selection, layout.result, layout.words))[selection[layout.result].codes]
    assert isinstance(layout.positives, str)
    return selection.parsed_numbers(layout.positives, counting=True)[0][selection[layout.positives].codes]


def _unknown_word(word: str, heading: str) -> Problem:
    if cells.key(word) == cells.key(heading):
        return Problem("is the header again", "Delete the row.")
    label = f"{word if len(word) <= _LONGEST_WORD_ADVISED else 'WORD'}=positive"
    return Problem("is not a known result", f"Say what it means with {mention('label', label)}, negative or skip.")


def _check_known(selection: Selection, name: str, meanings: Sequence[str | None]) -> None:
    column = selection[name]
    items = column.items
    unknown = {code: cells.text(items[code]) for code in np.unique(column.codes).tolist() if meanings[code] is None}
    try:
        selection.check_values(name, {code: _unknown_word(word, name) for code, word in unknown.items()})
    except InputError as error:
        error.words = list({cells.key(word): word for word in unknown.values()}.values())
        raise


def read_results(selection: Selection, name: str, words: Mapping[str, str]) -> tuple[Floats, dict[str, Flags]]:
    """1 for a positive row, 0 for a negative one and NaN for the rest, with the rest by reason."""
    codes = selection[name].codes
    meanings = _meanings(selection, name, words)
    if None in meanings:
        _check_known(selection, name, meanings)
    reasons = {
        reason: np.array([each == meaning for each in meanings])[codes]
        for meaning, reason in _SKIPPED.items()
        if meaning in meanings
    }
    return _outcomes(meanings)[codes], reasons
