"""Leaving out the rows that are plainly no data: sums of other rows, and footnotes."""

import numpy as np

from poolwise.numerics.arrays import Flags
from poolwise.tables.parsing import cells
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.blanks import judge_blanks
from poolwise.tables.rows.sums.doubts import Doubt
from poolwise.tables.rows.sums.layout import judge_layout
from poolwise.tables.rows.sums.search import MEASURES, Search
from poolwise.tables.rows.sums.words import judge_words

_MOST_FOOTNOTES = 30


def skip_sums(selection: Selection) -> list[Doubt]:
    """Before filtering. Returns the rows that may be sums, for `check_settled`."""
    measures = [name for name, option in selection.wanted.items() if option in MEASURES]
    if not measures:
        return []
    # A sum or a footnote belongs to its own file, and adds up no rows of another.
    files = selection.by_file()
    searches = list(map(Search, files))
    for search in searches:
        judge_words(search)
        judge_blanks(search)
        judge_layout(search)
    sums = np.concatenate([search.sums for search in searches])
    footnotes = np.concatenate([footnote_rows(file, measures) for file in files])
    selection.skip({"total row": sums, "footnote": footnotes})
    return [doubt for search in searches for doubt in search.doubts]


def footnote_rows(selection: Selection, measures: list[str]) -> Flags:
    """Rows of one cell that stand apart, below an empty row and below all the numbers."""
    notes = np.zeros(len(selection), dtype=bool)
    if selection.index is None:
        return notes
    gaps = np.flatnonzero(np.diff(selection.index) > 1)
    if not len(gaps):
        return notes
    start = int(gaps[-1]) + 1
    below = range(start, len(selection))
    if len(below) > _MOST_FOOTNOTES or any(selection[name].cell(row) for name in measures for row in below):
        return notes
    filled = [sum(1 for cell in row if cells.text(cell)) for row in selection.table.rows(selection.index[start:])]
    notes[start:] = np.equal(filled, 1)
    return notes
