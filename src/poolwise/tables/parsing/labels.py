"""What one label is, and which labels a value in a filter or a merge names.

A label is a cell's text, as a result shows it. A value names the label that is spelled as it is or, failing that, the
only label that is spelled much like it.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing import cells

_GENOTYPE = re.compile(r"(?:([a-z])[/ ]?\1 ?)+")
_NEEDLESS_ENDINGS = (".0", ".00", ",0", ",00")
_SEXES = ({"f", "female", "females"}, {"m", "male", "males"})
_WELL = re.compile(r"\d+[eE]\d+")
_LONGEST_NUMBER = 15
_DATES_SAMPLED = 50
_DIGITS = re.compile(r"\d+")
# Enough of a date to be worth parsing: three numbers, or a month's name and two.
_DATE_LIKE = re.compile(r"\d[-/.] ?\d\d?[-/.] ?\d|\d\W*[^\W\d]{3,10}\W*\d\d|[^\W\d]{3}\W+\d\d?\w{0,2}\W+\d\d")


def label_texts(values: Iterable[Any]) -> list[str]:
    """Each value's label. Where a column has both 33 and 33.0, they are one."""
    texts = cells.texts(values)
    decimals = [place for place, text in enumerate(texts) if text.endswith(_NEEDLESS_ENDINGS)]
    present = set(texts) if decimals else set()
    for place in decimals:
        if (whole := cells.without_needless_decimals(texts[place])) in present:
            texts[place] = whole
    return texts


def as_typed(labels: Iterable[str]) -> str:
    """A list of labels as an option takes it. Once one holds a comma, the list is a line of CSV."""
    labels = list(labels)
    if any("," in label for label in labels):
        labels = ['"' + label.replace('"', '""') + '"' if {",", '"'} & set(label) else label for label in labels]
    return ",".join(labels)


def written_days(label: str) -> tuple[date, ...]:
    """The day that a label spells: none, one, or two if its day and month can change places."""
    if not _DATE_LIKE.search(label):
        return ()
    from poolwise.tables.parsing.dates import readings

    return tuple(dict.fromkeys(day for day in readings(label)[:2] if day))


def seem_to_be_dates(values: Sequence[Any]) -> bool:
    """Judged by a column's first distinct values. Most must be, since an id such as 25-1-10 may look like one."""
    labels = [cells.text(value) for value in values[:_DATES_SAMPLED] if not cells.is_missing(value)]
    return sum(1 for label in labels if written_days(label)) > len(labels) / 2


def are_different_codes(one: str, other: str) -> bool:
    """Whether two labels that look alike are codes in which the difference has meaning: AA and Aa, 1_11 and 11_1."""
    if cells.key(one) != cells.key(other):
        return False
    digits = [_DIGITS.findall(cells.without_needless_decimals(label)) for label in (one, other)]
    is_divided = "_" in one + other or min(map(len, digits)) > 1
    return bool(_GENOTYPE.fullmatch(one.casefold())) or (is_divided and digits[0] != digits[1])


def _quantity(label: str) -> float | None:
    """The number that a label spells, unless it is rather an id: very long, or like the well 1E2."""
    if len(label) > _LONGEST_NUMBER or _WELL.fullmatch(label) or label[-1:] not in "0123456789%":
        return None
    return cells.number(label) if cells.is_number(label) else None


def _is_surely(value: str, label: str) -> bool:
    """Whether a look-alike can stand for a value. 7/8/2025 may be another day, and 1.10 another site than 1.1."""
    if cells.key(value) == cells.key(label):
        return True
    if days := written_days(value):
        return written_days(label) == days
    return "%" in value + label or value.startswith("0.")


def look_alikes(labels: Sequence[str]) -> tuple[str, str] | None:
    """Two labels that differ only in case, accents, spacing or a closing full stop, or that spell one day."""
    seen: dict[Hashable, str] = {}
    # Parsing every label for a date would be slow, and a column of dates has one at its start, middle or end.
    sampled = (labels[0], labels[len(labels) // 2], labels[-1]) if labels else ()
    plain = cells.unaccented(cells.as_lines(labels)).casefold().replace(" ", "").replace("_", "")
    likenesses: list[Hashable] = [line.rstrip(".") for line in plain.split("\n")]
    if any(map(written_days, sampled)):
        days = (() if ":" in label else written_days(label) for label in labels)
        likenesses = [day or likeness for day, likeness in zip(days, likenesses, strict=True)]
    if len(set(likenesses)) == len(likenesses):
        return None
    for label, likeness in zip(labels, likenesses, strict=True):
        if seen.setdefault(likeness, label) != label:
            return seen[likeness], label
    return None


@dataclass
class Match:
    """The `labels` that some values name, and the values that name none (`unseen`).

    For each value, `other_spellings` are labels that it does not name but that probably mean the same, and
    `similar_codes` are those that probably do not.
    """

    labels: set[str] = field(default_factory=set)
    unseen: list[str] = field(default_factory=list)
    other_spellings: dict[str, list[str]] = field(default_factory=dict)
    similar_codes: dict[str, list[str]] = field(default_factory=dict)


class Labels:
    """The labels of a column's distinct values."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._texts = label_texts(values)
        self._distinct = dict.fromkeys(self._texts)
        self._indexes: dict[tuple[bool, bool], dict[Hashable, list[str]]] = {}

    def marked(self, labels: set[str]) -> Flags:
        """Which of the values have one of these labels."""
        return np.array([text in labels for text in self._texts], dtype=bool)

    def rows(self, codes: Ints) -> dict[str, int]:
        """How many rows have each label."""
        rows = dict.fromkeys(self._distinct, 0)
        for text, count in zip(self._texts, np.bincount(codes, minlength=len(self._texts)).tolist(), strict=True):
            rows[text] += count
        return rows

    def _by_likeness(self, values: Sequence[str]) -> dict[Hashable, list[str]]:
        """The labels under their keys and, if some value is a number or a date, under their numbers or days."""
        numbers, dates = any(map(cells.is_number, values)), any(map(written_days, values))
        if (numbers, dates) not in self._indexes:
            self._indexes[numbers, dates] = self._index(numbers, dates)
        return self._indexes[numbers, dates]

    def _index(self, numbers: bool, dates: bool) -> dict[Hashable, list[str]]:
        found = defaultdict(list)
        for label in self._distinct:
            likenesses: list[Hashable] = [cells.key(label)]
            if numbers and (quantity := _quantity(label)) is not None:
                likenesses.append(quantity)
            if dates and (days := written_days(label)):
                likenesses += [days, *days]
            for likeness in likenesses:
                found[likeness].append(label)
        return found

    def match(self, typed: Sequence[str]) -> Match:
        values, whole = list(map(cells.text, typed)), cells.text(",".join(typed))
        alike = self._by_likeness([*values, whole])
        # A label may hold commas itself, but 1,2 is a list.
        if len(values) > 1 and cells.key(whole) in alike and not cells.key(whole).replace(",", "").isdecimal():
            values = [whole] if all(values) or whole in self._distinct else values
        match = Match()
        for value in values:
            if "" in values and cells.is_missing(value):
                # Beside a blank, NA is a word for nothing, in whatever case.
                match.labels.update(alike.get(cells.key(value), ()))
            else:
                self._match_one(value, alike, match)
        return match

    def _match_one(self, value: str, alike: dict[Hashable, list[str]], match: Match) -> None:
        likenesses: list[Hashable] = [cells.key(value)]
        if (quantity := _quantity(value)) is not None:
            likenesses.append(quantity)
        likenesses += [other for names in _SEXES if cells.key(value) in names for other in names]
        days = () if ":" in value else written_days(value)
        # 7/8/2025 may be either of two days that are written plainly, but it is not 8/7/2025.
        likenesses += [days, *((day,) for day in days)] if len(days) > 1 else days
        fitting = list(dict.fromkeys(label for likeness in likenesses for label in alike.get(likeness, ())))
        others = [label for label in fitting if label != value]
        codes = [label for label in others if are_different_codes(value, label)]
        spellings = [label for label in others if label not in codes]
        if value in self._distinct:
            match.labels.add(value)
        elif len(spellings) == 1 and _is_surely(value, spellings[0]):
            match.labels.add(spellings.pop())
        elif not spellings:
            match.unseen.append(value)
        if spellings:
            match.other_spellings[value] = spellings
        if codes:
            match.similar_codes[value] = codes
