"""What every way of finding sums needs to know about the rows, and what has been found so far."""

from functools import cached_property

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.addition import Addition
from poolwise.tables.rows.sums.doubts import Doubt

MEASURES = ("pools", "individuals", "size", "catch", "positives", "result")
"""The options whose columns a row of sums adds up, with those that best show a row's bulk first."""

_MOST_GROUPINGS = 12
_RESULTS = {"positive": 1.0, "negative": 0.0}


class Search:
    """Columns are known by their position in the table.

    `columns` are those that the command uses, `measures` the options of those that can be added, `numbers` their
    distinct values, and `added` the ones that a sum must add up. `sums` and `doubts` are the findings.
    """

    def __init__(self, selection: Selection) -> None:
        self.selection, self.table, self.length = selection, selection.table, len(selection)
        positions = selection.positions
        measured = {name: option for name, option in selection.wanted.items() if option in MEASURES}
        self.columns = {position: selection[name] for name, position in positions.items()}
        self.measures = {positions[name]: option for name, option in measured.items()}
        self._measured = list(measured)
        self.result = next((position for position, option in self.measures.items() if option == "result"), None)
        is_counts = "positives" in self.measures.values()
        # Beside counts of pools, the size in a row of sums may be a sum, a mean or the usual size.
        added = [position for position, option in self.measures.items() if not (is_counts and option == "size")]
        self.added = sorted(added, key=lambda position: MEASURES.index(self.measures[position]))
        # Pools and positives that both add up are far stronger evidence than one column that does.
        self.has_paired_counts = is_counts and len(added) > 1
        self.sums = np.zeros(self.length, dtype=bool)
        self.doubts: list[Doubt] = []

    @cached_property
    def numbers(self) -> dict[int, Floats]:
        return {self.selection.positions[name]: self.selection.parsed_numbers(name)[0] for name in self._measured}

    def _values(self, position: int) -> Floats:
        column, values = self.columns[position], self.numbers[position]
        if position == self.result:
            words = np.array([_RESULTS.get(cells.RESULT_WORDS.get(cells.key(v), ""), np.nan) for v in column.items])
            is_dash = np.array([cells.text(value) == "-" for value in column.items])
            values = np.where(np.isnan(values) & ~is_dash, words, values)
        return values[column.codes]

    @cached_property
    def addition(self) -> Addition:
        return Addition([self._values(position) for position in self.added])

    @cached_property
    def has_result_word(self) -> Flags:
        """The rows whose result is a word such as negative, which no sum is."""
        if self.result is None:
            return np.zeros(self.length, dtype=bool)
        column = self.columns[self.result]
        return column.where(lambda value: cells.text(value).replace(" ", "").isalpha() and not cells.is_missing(value))

    @cached_property
    def has_no_outcome(self) -> Flags:
        """The rows that would not be counted in any case."""
        outcomes = [p for p, option in self.measures.items() if option in ("result", "positives", "catch")]
        return np.all([self.columns[position].missing() for position in outcomes or self.measures], axis=0)

    @cached_property
    def label_columns(self) -> dict[int, Column]:
        """The columns by which rows may have been grouped for summing."""
        found = {position: column for position, column in self.columns.items() if position not in self.measures}
        others = [position for position in range(len(self.table.header)) if position not in self.columns]
        for position in others[:_MOST_GROUPINGS]:
            if (column := self.table.label_column(position)) is not None:
                found[position] = self.selection.in_use(column)
        return found

    def groupings(self, position: int) -> list[Ints]:
        """Each other label column alone, and those that the command uses together."""
        others = {place: column for place, column in self.label_columns.items() if place != position}
        groupings = [column.codes for column in others.values()]
        for chosen in (self.columns, range(min(self.measures))):
            keys = [(column.codes, len(column.values)) for place, column in others.items() if place in chosen]
            if len(keys) > 1:
                groupings.append(group(self.length, *keys)[0])
        return groupings
