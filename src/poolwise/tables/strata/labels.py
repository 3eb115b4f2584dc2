"""One column of labels: tidied, put in order, and matched with those of another table."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import listed, mention, quoted
from poolwise.numerics.arrays import renumber
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import are_different_codes, label_texts, look_alikes
from poolwise.tables.parsing.periods import Time, written_time

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def _label_values(labels: list[str], original: Mapping[str, Any], typed: bool) -> list[Any]:
    """A frame's values keep their type. Text becomes whole numbers only where that loses nothing."""
    if not typed:
        return list(map(int, labels)) if all(map(_INTEGER.fullmatch, labels)) else labels
    kinds = set(map(type, original.values()))
    if len(kinds) == 1 and issubclass(kinds.pop(), int | float | date):
        return [original[label] for label in labels]
    return labels


def tidy_labels(column: Column, typed: bool) -> Column:
    """Labels that differ only in spacing, or as 33 and 33.0, become one. Codes follow natural order, a blank last."""
    if column.numeric and not column.blank_values().any():
        codes, used = renumber(column.codes, len(column.values))
        return Column(codes, column.values[used])
    used = column.used_codes()
    items = column.items
    originals = [items[code] for code in used.tolist()]
    texts = label_texts(originals)
    labels = Column.of(texts)
    filled = [code for code, label in enumerate(labels.values) if label]
    in_order = np.array(filled, dtype=np.intp)[cells.natural_order([labels.values[code] for code in filled])]
    rank = np.full(len(labels.values), len(filled), dtype=np.int32)
    rank[in_order] = np.arange(len(filled))
    recoded = np.zeros(len(items), dtype=np.int32)
    recoded[used] = rank[labels.codes]
    original = {text: value for text, value in zip(texts, originals, strict=True) if text} if typed else {}
    values = _label_values(np.array(labels.values, dtype=object)[in_order].tolist(), original, typed)
    return Column(recoded[column.codes], [*values, None] if len(filled) < len(rank) else values)


def stratum_column(name: str, column: Column, typed: bool) -> Column:
    """The tidy labels, with what they say about time. Periods that were made from dates know that already."""
    tidy = tidy_labels(column, typed)
    return replace(tidy, time=column.time or written_time(name, tidy.values))


def label_array(column: Column) -> NDArray[Any]:
    values = column.values if column.numeric else np.fromiter(column.values, object, len(column.values))
    return values[column.codes]


def case_notices(
    columns: Mapping[str, Column], things: str = "strata", how: str = f"use {mention('merge')}"
) -> list[str]:
    """Labels such as AA and Aa may be different `things`, so they stay apart; but say `how` to join them."""
    notices = []
    for name, column in columns.items():
        words = [] if column.numeric else [value for value in column.values if isinstance(value, str)]
        if pair := look_alikes(words):
            difference = "case" if pair[0].casefold() == pair[1].casefold() else "spelling"
            notices.append(
                f"Labels in {quoted(name)} that differ only in {difference}, such as {listed(pair)}, "
                f"are separate {things}. To join them, {how}."
            )
    return notices


def stacked_labels(ours: Column, theirs: Column) -> Column:
    """Two tables' labels as one column, where a label of `theirs` takes our spelling of it."""
    texts = [cells.text(value) for value in ours.items]
    exact = dict(zip(texts, ours.items, strict=True))
    # A third spelling of two that we keep apart could be either.
    spellings = Counter(map(cells.key, exact))
    loose = {key: text for text in exact if spellings[key := cells.key(text)] == 1}
    matched = []
    for value in theirs.items:
        text = cells.text(value)
        alike = loose.get(cells.key(text))
        if text not in exact and alike is not None and not are_different_codes(text, alike):
            text = alike
        matched.append(exact.get(text, value))
    time = None
    if ours.time and theirs.time:
        periods = {**(ours.time.periods or {}), **(theirs.time.periods or {})}
        time = Time.of_calendar(ours.time.unit, periods, ours.time.system)
    return Column(np.concatenate([ours.codes, theirs.codes + len(texts)]), ours.items + matched, time=time)
