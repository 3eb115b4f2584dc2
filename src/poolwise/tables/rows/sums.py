"""Rows that are sums of other rows, told by their label and their arithmetic together.

- A plain label (Total, Sum, or "North total" beside "North") marks a sum if it adds up. If it does not, the row is in
  doubt, unless the label is evidently a category.
- An unclear label ("Aflatoxin total", "All sites") is data unless it adds up. Then it marks a sum if both its pools
  and its positives do, and is otherwise in doubt.
- A blank label is data unless it adds up, and then in doubt.
- Any other label is data, unless the layout leaves little room for chance: see `judge_layout`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.addition import Addition, Evidence
from poolwise.tables.sources.table import Table

MEASURES = ("pools", "size", "catch", "positives", "result")
"""The options whose columns a row of sums adds up, with those that best show a row's bulk first."""

_OTHER_SUMS = ("итого", "合計", "合计", "总计", "razem", "toplam")
# A row of means seldom adds up, so it is in doubt: it is no more data than a sum is.
_MEANS = ("mean", "average", "mittelwert", "moyenne", "promedio")
# These suggest a sum only beside the arithmetic, and only in counts, where two columns must add up.
_WHOLES = re.compile(
    r"\b(?:tot|ytd|to date|cumul\w*|\w*wide|national|whole|entire|both|pooled|aggregate\w*)\b|[Σ∑]", re.I
)
_STEMS = ("tota", "sum", "som", "all", "gesamt", "ergebnis", "combined", *_OTHER_SUMS, *_MEANS)
_TOTAL = (
    r"(?:grand |gran |sub[- ]?|sous[- ])?tota(?:ls?|les?|li|al|ux)(?: g[eé]n[eé]rale?| geral)?|sum|overall"
    r"|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|(?:gesamt|teil)ergebnis|" + "|".join([*_OTHER_SUMS, *_MEANS])
)
_PLAINLY_A_SUM = re.compile(rf"\W*(?:{_TOTAL})(?: (?:of |for |all\b).*| pools| tested| catch|\s*\(.*\))?\W*", re.I)
_PERHAPS_A_SUM = re.compile(rf"\b(?:{_TOTAL}|all|alle|combined|suma|soma|somm[ae]|ergebnis)\b", re.I)
# A label whose rows are on average less than this many times as large as others is a category, not a sum.
_LEAST_BULK = 1.5
_MOST_GROUPINGS = 12
# So many unequal rows hardly add up to their neighbours by chance.
_BEYOND_CHANCE = 5
_RESULTS = {"positive": 1.0, "negative": 0.0}


@dataclass(frozen=True)
class Doubt:
    """Rows (of the table, from 0) that may be sums, and their labels in the column at `position`, if there is one.

    `is_shared` says that other rows have the label too, so that no filter on it drops these alone.
    """

    position: int | None
    labels: tuple[str, ...]
    rows: Ints
    reason: str
    is_shared: bool = False


def _rest_of(label: str) -> str:
    """'North' from 'North total'."""
    return cells.key(_PERHAPS_A_SUM.sub("", label).strip(" :-()"))


class _Search:
    def __init__(
        self,
        table: Table,
        index: Ints | None,
        length: int,
        columns: Mapping[int, Column],
        measures: Mapping[int, str],
        numbers: Mapping[int, Floats],
    ) -> None:
        self._table, self._columns, self._numbers, self._length = table, columns, numbers, length
        self._index = slice(None) if index is None else index
        self._is_counts = "positives" in measures.values()
        # Beside counts of pools, the size in a row of sums may be a sum, a mean or the usual size.
        added = [position for position, option in measures.items() if not (self._is_counts and option == "size")]
        self._added = sorted(added, key=lambda position: MEASURES.index(measures[position]))
        self._measures = measures
        self._result = next((position for position, option in measures.items() if option == "result"), None)
        self.sums = np.zeros(length, dtype=bool)
        self.doubts: list[Doubt] = []

    def _values(self, position: int) -> Floats:
        column, values = self._columns[position], self._numbers[position]
        if position == self._result:
            words = np.array([_RESULTS.get(cells.RESULT_WORDS.get(cells.key(v), ""), np.nan) for v in column.items])
            is_dash = np.array([cells.text(value) == "-" for value in column.items])
            values = np.where(np.isnan(values) & ~is_dash, words, values)
        return values[column.codes]

    @cached_property
    def _addition(self) -> Addition:
        return Addition([self._values(position) for position in self._added])

    @cached_property
    def _has_result_word(self) -> Flags:
        """The rows whose result is a word such as negative, which no sum is."""
        if self._result is None:
            return np.zeros(self._length, dtype=bool)
        column = self._columns[self._result]
        return column.where(lambda value: cells.text(value).replace(" ", "").isalpha() and not cells.is_missing(value))

    @cached_property
    def _has_no_outcome(self) -> Flags:
        """The rows that would not be counted in any case."""
        outcomes = [p for p, option in self._measures.items() if option in ("result", "positives", "catch")]
        return np.all([self._columns[position].missing() for position in outcomes or self._measures], axis=0)

    @cached_property
    def _label_columns(self) -> dict[int, Column]:
        """The columns by which rows may have been grouped for summing."""
        found = {position: column for position, column in self._columns.items() if position not in self._measures}
        others = [position for position in range(len(self._table.header)) if position not in self._columns]
        for position in others[:_MOST_GROUPINGS]:
            if (column := self._table.label_column(position)) is not None:
                found[position] = column.take(self._index)
        return found

    def _groupings(self, position: int) -> list[Ints]:
        """Each other label column alone, and those that the command uses together."""
        others = {place: column for place, column in self._label_columns.items() if place != position}
        groupings = [column.codes for column in others.values()]
        for chosen in (self._columns, range(min(self._measures))):
            keys = [(column.codes, len(column.values)) for place, column in others.items() if place in chosen]
            if len(keys) > 1:
                groupings.append(group(self._length, *keys)[0])
        return groupings

    def _suspect_labels(self, column: Column) -> dict[int, str]:
        """By code, the labels with a word for a sum. One that most rows have is no sum of the others."""
        rows = np.bincount(column.codes, minlength=len(column.values))
        return {
            code: cells.text(value)
            for code, value in enumerate(column.items)
            if isinstance(value, str)
            and 0 < rows[code] <= self._length / 2
            and _PERHAPS_A_SUM.search(value.replace("_", " "))
        }

    def _owners(self, labels: Mapping[int, str], column: Column) -> tuple[Ints, list[int]]:
        """A grouping that puts 'North total' with the rows labelled 'North', and the codes of such labels."""
        rests = {code: _rest_of(label) for code, label in labels.items()}
        numbers = {rest: number for number, rest in enumerate(set(rests.values()) - {""}, 1)}
        grouping = np.zeros(self._length, dtype=np.intp)
        for other in self._label_columns.values() if numbers else ():
            owners = np.array([numbers.get(cells.key(value), 0) for value in other.items])
            grouping = np.maximum(grouping, owners[other.codes])
        present = set(np.flatnonzero(np.bincount(grouping)).tolist())
        owned = [code for code, rest in rests.items() if rest and numbers[rest] in present]
        own = np.zeros(len(column.values), dtype=np.intp)
        own[owned] = [numbers[rests[code]] for code in owned]
        return np.where(own[column.codes] > 0, own[column.codes], grouping), owned

    def judge_words(self) -> None:
        held = {p: column.take(self._index) for p, column in self._table.columns_holding(_STEMS).items()}
        suspects = {p: labels for p, column in held.items() if (labels := self._suspect_labels(column))}
        plain, owners = {}, {}
        is_suspect, is_plain = np.zeros((2, self._length), dtype=bool)
        for position, labels in suspects.items():
            column = held[position]
            owners[position], owned = self._owners(labels, column)
            plain[position] = {code for code, label in labels.items() if _PLAINLY_A_SUM.fullmatch(label)}
            plain[position] |= {code for code in owned if re.search(_TOTAL, labels[code], re.I)}
            is_suspect |= np.isin(column.codes, list(labels))
            is_plain |= np.isin(column.codes, list(plain[position]))
        for position, labels in suspects.items():
            column = held[position]
            rows = np.flatnonzero(np.isin(column.codes, list(labels)))
            groupings = [owners[position], *self._groupings(position)]
            evidence = self._addition.evidence(rows, column.codes[rows], ~is_suspect, groupings)
            if (is_suspect != is_plain).any() and plain[position]:
                # A grand total also covers such rows as "Aflatoxin total".
                again = self._addition.evidence(rows, column.codes[rows], ~is_plain, groupings)
                evidence = np.where(is_plain[rows], np.maximum(evidence, again), evidence)
            ordinary_bulk = self._addition.bulk(np.flatnonzero(~is_plain))
            has_firm_sum = bool((evidence >= Evidence.SEVERAL_ROWS).any())
            order = np.argsort(column.codes[rows], kind="stable")
            for part in np.split(order, np.flatnonzero(np.diff(column.codes[rows[order]])) + 1):
                code = int(column.codes[rows[part[0]]])
                if code in plain[position]:
                    verdict = self._judge_plain(rows[part], evidence[part], has_firm_sum, ordinary_bulk)
                else:
                    verdict = self._judge_unclear(rows[part], evidence[part], has_firm_sum)
                self._record(position, labels[code], rows[part], verdict)

    def _judge_plain(self, rows: Ints, evidence: Ints, has_firm_sum: bool, ordinary_bulk: float) -> str | bool:
        """True for sums, False for data, or else the reason for doubt. The rows have one label, such as Total."""
        adds_up = evidence > Evidence.NONE
        if self._has_no_outcome[rows].all():
            return True
        if self._has_result_word[rows].any():
            return "and its size is their sum" if (evidence >= Evidence.SEVERAL_ROWS).all() else False
        if adds_up.all() and has_firm_sum:
            return True
        if len(rows) > 1 and adds_up.mean() < 0.5 and not self._addition.bulk(rows) >= _LEAST_BULK * ordinary_bulk:
            return False
        if adds_up.all():
            return "and repeats the numbers of another row"
        return "but not every row with that label adds up"

    def _judge_unclear(self, rows: Ints, evidence: Ints, has_firm_sum: bool) -> str | bool:
        """The same, for a label such as 'Aflatoxin total' or 'All sites'."""
        if self._has_result_word[rows].any():
            return False
        is_firm = evidence >= Evidence.SEVERAL_ROWS
        if is_firm.all() and self._is_counts and len(self._added) > 1 and self._addition.values[-1][rows].any():
            return True
        if is_firm.mean() >= 0.5 or (has_firm_sum and (evidence > Evidence.NONE).all()):
            return "and its numbers add up"
        return False

    def _record(self, position: int, label: str, rows: Ints, verdict: str | bool) -> None:
        if isinstance(verdict, str):
            self.doubts.append(Doubt(position, (label,), self._table_rows(rows), verdict))
        elif verdict:
            self.sums[rows] = True

    def _table_rows(self, rows: Ints) -> Ints:
        return rows if isinstance(self._index, slice) else self._index[rows]

    def judge_blanks(self) -> None:
        if self._result is not None and (len(self._added) < 2 or np.isnan(self._numbers[self._result]).all()):
            # Results that are words are never summed, and a 0 or 1 alone is no evidence.
            return
        # Labels stand to the left of the numbers, unless a command says otherwise or there is no such column.
        unused = [position for position in range(len(self._table.header)) if position not in self._measures]
        positions = [p for p in unused if p < min(self._measures) or p in self._columns]
        if not positions and self._result is None:
            positions = unused[:1]
        found = []
        for position in positions:
            blank = self._blank_rows(position) & ~self.sums
            if blank.any():
                blank &= ~self._has_no_outcome & ~self._has_result_word
            if blank.any() and not blank.all():
                found.append((position, blank))
        for position, blank in sorted(found, key=lambda pair: -pair[1].sum()):
            rows = np.flatnonzero(blank)
            is_usual = len(rows) > self._length / 2
            if is_usual:
                # Where most rows have no label, only a grand total at either end can be told.
                rows = np.unique(rows[[0, -1]])
            evidence = self._addition.evidence(
                rows, np.zeros_like(rows), ~blank & ~self.sums, self._groupings(position)
            )
            is_firm = evidence >= Evidence.SEVERAL_ROWS
            if is_usual or is_firm.mean() < 0.5:
                is_firm = evidence == Evidence.WHOLE_TABLE
            if is_firm.any():
                # Rows that repeat one other row are the subtotals of groups of one.
                is_shared = is_usual or bool((evidence == Evidence.NONE).any())
                doubtful = self._table_rows(rows[is_firm])
                self.doubts.append(Doubt(position, ("",), doubtful, "and its numbers add up", is_shared))

    def judge_layout(self) -> None:
        """Sums that no word marks, as in a pivot table: every row lies in a run with its sum at one end.

        That counts if the sum stands apart below an empty row or, in counts, if its label suggests a whole or the
        runs are too long and uneven for chance.
        """
        is_paired = self._is_counts and len(self._added) > 1
        last_two = self._table_rows(np.arange(max(self._length - 2, 0), self._length))
        stands_apart = bool((np.diff(last_two) > 1).any())
        if not (is_paired or stands_apart):
            return
        parts = ~self.sums & ~self._has_result_word
        for doubt in self.doubts:
            parts &= ~np.isin(self._table_rows(np.arange(self._length)), doubt.rows)
        runs = self._addition.runs_with_sums(parts)
        if not (long_runs := [run for run in runs if len(run) > 2]):
            return
        rows = np.sort([run[0] for run in runs])
        position = min(self._label_columns, default=None)
        labels = [""] if position is None else [self._label_columns[position].cell(row) for row in rows]
        uneven = any(np.ptp(values[run[1:]]) > 0 for run in long_runs for values in self._addition.values)
        added = sum(map(len, runs)) - len(runs)
        beyond_chance = uneven and (added >= _BEYOND_CHANCE or len(long_runs) > 1)
        if (stands_apart and rows[-1] == self._length - 1) or (
            is_paired and (beyond_chance or all(map(_WHOLES.search, labels)))
        ):
            distinct = tuple(dict.fromkeys(labels))
            is_shared = position is None or len(np.flatnonzero(self._labelled(position, rows))) > len(rows)
            self.doubts.append(Doubt(position, distinct, self._table_rows(rows), "and its numbers add up", is_shared))

    def _labelled(self, position: int, rows: Ints) -> Flags:
        codes = self._label_columns[position].codes
        return np.isin(codes, codes[rows])

    def _blank_rows(self, position: int) -> Flags:
        if position in self._columns:
            column = self._columns[position]
            return column.blank_values()[column.codes]
        try:
            return self._table.blank_rows(position)[self._index]
        except InputError:
            return np.zeros(self._length, dtype=bool)


def find_sums(
    table: Table,
    index: Ints | None,
    length: int,
    *,
    columns: Mapping[int, Column],
    measures: Mapping[int, str],
    numbers: Mapping[int, Floats],
) -> tuple[Flags, list[Doubt]]:
    """Which of a sheet's rows are sums, and which may be.

    The sheet has `length` rows, which are rows `index` of the table (None for all). By position, `columns` are the
    columns that it has loaded, `measures` the options of those that can be added, and `numbers` their distinct values.
    """
    search = _Search(table, index, length, columns, measures, numbers)
    search.judge_words()
    search.judge_blanks()
    search.judge_layout()
    return search.sums, search.doubts
