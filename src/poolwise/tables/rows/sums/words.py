"""Sums whose label has a word for one, such as Total."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum

import numpy as np

from poolwise.numerics.arrays import Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.sums.addition import Evidence
from poolwise.tables.rows.sums.doubts import ADDS_UP, Doubt
from poolwise.tables.rows.sums.search import Search

_OTHER_SUMS = ("итого", "合計", "合计", "总计", "razem", "toplam")
# A row of means seldom adds up, so it is in doubt: it is no more data than a sum is.
_MEANS = ("mean", "average", "mittelwert", "moyenne", "promedio")
_STEMS = ("tota", "sum", "som", "all", "gesamt", "ergebnis", "combined", *_OTHER_SUMS, *_MEANS)
_TOTAL = (
    r"(?:grand |gran |sub[- ]?|sous[- ])?tota(?:ls?|les?|li|al|ux)(?: g[eé]n[eé]rale?| geral)?|sum|overall"
    r"|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|(?:gesamt|teil)ergebnis|" + "|".join([*_OTHER_SUMS, *_MEANS])
)
PLAINLY_A_SUM = re.compile(rf"\W*(?:{_TOTAL})(?: (?:of |for |all\b).*| pools| tested| catch|\s*\(.*\))?\W*", re.I)
_PERHAPS_A_SUM = re.compile(rf"\b(?:{_TOTAL}|all|alle|combined|suma|soma|somm[ae]|ergebnis)\b", re.I)
# A label whose rows are on average less than this many times as large as others is a category, not a sum.
_LEAST_BULK = 1.5


class _Verdict(Enum):
    """On the rows that have one label. The value of a doubtful one is its reason."""

    SUMS = "sums"
    DATA = "data"
    NUMBERS_ADD_UP = ADDS_UP
    SIZE_ADDS_UP = "and its size is their sum"
    REPEATS_A_ROW = "and repeats the numbers of another row"
    SOME_ADD_UP = "but not every row with that label adds up"


def _rest_of(label: str) -> str:
    """'North' from 'North total'."""
    return cells.key(_PERHAPS_A_SUM.sub("", label).strip(" :-()"))


def _suspect_labels(search: Search, column: Column) -> dict[int, str]:
    """By code, the labels with a word for a sum. One that most rows have is no sum of the others."""
    rows = np.bincount(column.codes, minlength=len(column.values))
    return {
        code: cells.text(value)
        for code, value in enumerate(column.items)
        if isinstance(value, str)
        and 0 < rows[code] <= search.length / 2
        and _PERHAPS_A_SUM.search(value.replace("_", " "))
    }


def _owners(search: Search, labels: Mapping[int, str], column: Column) -> tuple[Ints, list[int]]:
    """A grouping that puts 'North total' with the rows labelled 'North', and the codes of such labels."""
    rests = {code: _rest_of(label) for code, label in labels.items()}
    numbers = {rest: number for number, rest in enumerate(set(rests.values()) - {""}, 1)}
    grouping = np.zeros(search.length, dtype=np.intp)
    for other in search.label_columns.values() if numbers else ():
        owners = np.array([numbers.get(cells.key(value), 0) for value in other.items])
        grouping = np.maximum(grouping, owners[other.codes])
    present = set(np.flatnonzero(np.bincount(grouping)).tolist())
    owned = [code for code, rest in rests.items() if rest and numbers[rest] in present]
    own = np.zeros(len(column.values), dtype=np.intp)
    own[owned] = [numbers[rests[code]] for code in owned]
    return np.where(own[column.codes] > 0, own[column.codes], grouping), owned


def _by_label(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each code, with the places at which it stands."""
    order = np.argsort(codes, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield int(codes[places[0]]), places


def judge_words(search: Search) -> None:
    holding = search.table.columns_holding(_STEMS)
    columns = {position: search.selection.in_use(column) for position, column in holding.items()}
    # By a column's position: its suspect labels, the codes of the plain ones, and the grouping that they imply.
    suspects, plain, owners = {}, {}, {}
    is_suspect, is_plain = np.zeros((2, search.length), dtype=bool)
    for position, column in columns.items():
        labels = _suspect_labels(search, column)
        if not labels:
            continue
        suspects[position] = labels
        owners[position], owned = _owners(search, labels, column)
        plain[position] = {code for code, label in labels.items() if PLAINLY_A_SUM.fullmatch(label)}
        plain[position] |= {code for code in owned if re.search(_TOTAL, labels[code], re.I)}
        is_suspect |= np.isin(column.codes, list(labels))
        is_plain |= np.isin(column.codes, list(plain[position]))

    for position, labels in suspects.items():
        rows = np.flatnonzero(np.isin(columns[position].codes, list(labels)))
        codes = columns[position].codes[rows]
        groupings = [owners[position], *search.groupings(position)]
        evidence = search.addition.evidence(rows, codes, ~is_suspect, groupings)
        if (is_suspect != is_plain).any() and plain[position]:
            # A grand total also covers such rows as "Aflatoxin total".
            again = search.addition.evidence(rows, codes, ~is_plain, groupings)
            evidence = np.where(is_plain[rows], np.maximum(evidence, again), evidence)
        ordinary_bulk = search.addition.bulk(np.flatnonzero(~is_plain))
        has_firm_sum = bool((evidence >= Evidence.SEVERAL_ROWS).any())
        for code, places in _by_label(codes):
            if code in plain[position]:
                verdict = _judge_plain(search, rows[places], evidence[places], has_firm_sum, ordinary_bulk)
            else:
                verdict = _judge_unclear(search, rows[places], evidence[places], has_firm_sum)
            if verdict is _Verdict.SUMS:
                search.sums[rows[places]] = True
            elif verdict is not _Verdict.DATA:
                doubtful = search.selection.table_rows(rows[places])
                search.doubts.append(Doubt(position, (labels[code],), doubtful, verdict.value))


def _judge_plain(search: Search, rows: Ints, evidence: Ints, has_firm_sum: bool, ordinary_bulk: float) -> _Verdict:
    """The rows have one label, such as Total."""
    adds_up = evidence > Evidence.NONE
    if search.has_no_outcome[rows].all():
        return _Verdict.SUMS
    if search.has_result_word[rows].any():
        return _Verdict.SIZE_ADDS_UP if (evidence >= Evidence.SEVERAL_ROWS).all() else _Verdict.DATA
    if adds_up.all():
        return _Verdict.SUMS if has_firm_sum else _Verdict.REPEATS_A_ROW
    is_bulky = search.addition.bulk(rows) >= _LEAST_BULK * ordinary_bulk
    if len(rows) > 1 and adds_up.mean() < 0.5 and not is_bulky:
        return _Verdict.DATA
    return _Verdict.SOME_ADD_UP


def _judge_unclear(search: Search, rows: Ints, evidence: Ints, has_firm_sum: bool) -> _Verdict:
    """The rows have one label, such as 'Aflatoxin total' or 'All sites'."""
    if search.has_result_word[rows].any():
        return _Verdict.DATA
    is_firm = evidence >= Evidence.SEVERAL_ROWS
    if is_firm.all() and search.has_paired_counts and search.addition.values[-1][rows].any():
        return _Verdict.SUMS
    if is_firm.mean() >= 0.5 or (has_firm_sum and (evidence > Evidence.NONE).all()):
        return _Verdict.NUMBERS_ADD_UP
    return _Verdict.DATA
