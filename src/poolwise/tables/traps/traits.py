"""Whether a column of a trap table describes the visit or a part of its catch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.identities import Key, holds_dates, identities
from poolwise.tables.rows.selection import Selection

_SEXES = frozenset({"f", "m", "female", "male", "females", "males"})
_CODE = re.compile(r"[^\W\d_]+[ _-]?\d+\w?")
_NUMBER = re.compile(r"[-+]?[\d.,]*")
_LABELS_SAMPLED = 200
_MOST_NUMBERED_PARTS = 4


@dataclass(frozen=True)
class Trait:
    """A column of the trap table, and what its heading and labels suggest that it describes."""

    name: str
    column: Column

    @property
    def key(self) -> Key:
        return identities(self.column)

    @property
    def levels(self) -> int:
        return int(np.count_nonzero(np.bincount(self.key[0])))

    @property
    def _labels(self) -> list[str]:
        return [text.casefold() for text in map(cells.text, self.column.values[:_LABELS_SAMPLED]) if text]

    @property
    def is_measure(self) -> bool:
        """Numbers, and too many of them to be codes for sex or the like."""
        few = self.levels <= min(_MOST_NUMBERED_PARTS, len(self.column.codes) / 2)
        return not few and all(map(_NUMBER.fullmatch, self._labels))

    @property
    def of_the_catch(self) -> bool:
        sexes = len(_SEXES.intersection(self._labels)) > 1 and not headings.mentions(self.name, headings.VISIT)
        return sexes or headings.mentions(self.name, headings.CATCH)

    @property
    def of_the_visit(self) -> bool:
        if self.of_the_catch:
            return False
        return headings.mentions(self.name, headings.VISIT) or holds_dates(self.column)

    @property
    def holds_codes(self) -> bool:
        """Labels such as T1 or FC-040, which recur as a trap's name does."""
        return self.levels < len(self.column.codes) and all(map(_CODE.fullmatch, self._labels))


def traits_of(selection: Selection, but: Sequence[str]) -> list[Trait]:
    known = set(map(cells.key, but))
    pairs = zip(selection.table.header, selection.every_column(), strict=True)
    return [Trait(cells.text(name), column) for name, column in pairs if cells.key(name) not in known]
