"""Which rows of two tables have the same key. Keys match as labels do."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from poolwise.errors import InputError, listed, quoted
from poolwise.forks import need_polars
from poolwise.numerics.arrays import Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.labels import Labels, label_texts, seem_to_be_dates
from poolwise.tables.rows.dates import UNKNOWN_ORDER, distinct_dates
from poolwise.tables.sources.table import Table
from poolwise.tables.sources.text_codes import coded_texts

NO_KEY = -1
"""The code of a blank, or of a word for nothing. It matches no row."""

# Keys can run to millions. Only those that are equal without these characters are compared as labels, one by one.
_LOOSE = r"^[\s0]+|[.,]0*\s*$|[\s_.,\x00\xad\u200b\ufeff]+"
_KEYS_SAMPLED = 1000


class Side(NamedTuple):
    """A table, and the position of its key column."""

    table: Table
    position: int

    @property
    def title(self) -> str:
        return cells.text(self.table.header[self.position])


@dataclass
class Keys:
    """A code below `span` for each row of both tables. `respelled` are our keys that took another spelling."""

    ours: Ints
    theirs: Ints
    span: int
    respelled: dict[str, str] = field(default_factory=dict)


def shared_codes(ours: Side, theirs: Side, day_first: bool | None) -> Keys:
    import polars as pl

    need_polars("A join")
    our_texts, their_texts = _key_texts(ours, theirs, day_first)
    every_code, distinct = coded_texts(pl.concat([our_texts, their_texts]).fill_null("").rechunk())
    our_codes, their_codes = np.split(every_code, [len(our_texts)])
    is_ours, is_theirs = (np.bincount(codes, minlength=len(distinct)) > 0 for codes in (our_codes, their_codes))

    recoded = np.arange(len(distinct))
    keys = Keys(our_codes, their_codes, len(distinct))
    alike, is_missing = _look_alikes(distinct)
    for codes, texts in alike:
        labels = label_texts(texts)
        our_labels = {label for label, code in zip(labels, codes, strict=True) if is_ours[code]}
        their_labels = [label for label, code in zip(labels, codes, strict=True) if is_theirs[code]]
        taken = _taken(our_labels, their_labels, ours, theirs)
        code_of = dict(zip(labels, codes, strict=True))
        recoded[codes] = [code_of[taken.get(label, label)] for label in labels]
        keys.respelled |= taken
    recoded[is_missing] = NO_KEY
    keys.ours, keys.theirs = recoded[our_codes], recoded[their_codes]
    return keys


def _look_alikes(distinct: Any) -> tuple[list[tuple[list[int], list[str]]], Ints]:
    """The codes and texts of each group of keys that may be one label, and the codes of those that are no key."""
    import polars as pl

    loose = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.replace_all(_LOOSE, "")
    keys = pl.LazyFrame({"text": distinct}).with_row_index("code").with_columns(loose=loose).collect()
    empty = keys.filter(pl.col("loose").is_in(list(cells.MISSING))).select("code", "text").iter_rows()
    missing = np.array([code for code, text in empty if cells.is_missing(text)], dtype=np.intp)
    hashes = keys["loose"].hash().to_numpy()
    in_order = np.sort(hashes)
    recurs = np.isin(hashes, in_order[1:][in_order[1:] == in_order[:-1]])
    recurs[missing] = False
    groups = keys.filter(recurs).sort("text").group_by("loose", maintain_order=True).agg("code", "text")
    return groups.select("code", "text").rows(), missing


def _taken(our_labels: set[str], their_labels: list[str], ours: Side, theirs: Side) -> dict[str, str]:
    """For each of our labels that they spell in one other way only, that spelling. Stop where it is not clear."""
    labels = Labels(their_labels)
    taken: dict[str, str] = {}
    for label in sorted(our_labels):
        match = labels.match([label])
        # Where both tables tell two spellings apart, they are two keys.
        others = [other for other in match.other_spellings.get(label, ()) if other not in our_labels]
        if others or (match.other_spellings and not match.labels):
            raise InputError(
                f"{theirs.table.name}, column {quoted(theirs.title)} has {listed(match.other_spellings[label])}, "
                f"which may be {quoted(label)} of {ours.table.name} spelled another way.",
                "on",
                "If so, spell them alike; if not, give them names that differ more.",
            )
        if match.labels and label not in match.labels:
            taken[label] = match.labels.pop()
    return taken


def _key_texts(ours: Side, theirs: Side, day_first: bool | None) -> list[Any]:
    """Both columns as polars series. Days are written in one way, each having been read as its own file has it."""
    import polars as pl

    sides = (ours, theirs)
    texts = [side.table.texts(side.position) for side in sides]
    samples = [each.gather_every(len(each) // _KEYS_SAMPLED + 1).unique(maintain_order=True) for each in texts]
    if not any(seem_to_be_dates(sample.to_list()) for sample in samples):
        return texts
    columns = [side.table.columns([side.position])[0] for side in sides]
    read = [
        distinct_dates(side.table, side.position, column, day_first)
        for side, column in zip(sides, columns, strict=True)
    ]
    unordered = [[code for code, problem in found.problems.items() if problem is UNKNOWN_ORDER] for found in read]
    if all(unordered):
        # Neither file shows an order, and nothing suggests that they differ in it.
        return texts
    # A time of day tells keys apart only if both tables give one.
    by_day = not all(any(":" in cells.text(value) for value in column.items) for column in columns)
    written = []
    for side, column, found, codes in zip(sides, columns, read, unordered, strict=True):
        if len(rows := np.flatnonzero(np.isin(column.codes, codes))):
            name, row = side.table.locate(int(rows[0]), side.position)
            cause = f"{name}, row {row}, column {quoted(side.title)}: {quoted(column.cell(rows[0]))}"
            raise InputError(f"{cause} {UNKNOWN_ORDER.cause}.", "on", UNKNOWN_ORDER.remedy)
        labels = list(map(cells.text, column.items))
        for code, day in enumerate(found.dates):
            if day and code not in found.problems and (by_day or ":" not in labels[code]):
                labels[code] = day.isoformat()
        written.append(pl.Series(labels, dtype=pl.String).gather(column.codes))
    return written
