"""A column that names what each positive pool was positive for, such as `EEE, WNV`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags
from poolwise.tables.parsing import cells
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Merge

MOST_TARGETS = 100

_BETWEEN_NAMES = re.compile(r"[,;/+&|\r\n]|\sand\s", re.IGNORECASE)
_WORD = re.compile(r"\w+")


def names_in(value: Any) -> list[str]:
    """The names in one cell. A word for nothing, or for a result, is none.

    >>> names_in("EEE, WNV"), names_in("N/A"), names_in("negative")
    (['EEE', 'WNV'], [], [])
    """
    if cells.key(value) in cells.PLACEHOLDERS:
        return []
    parts = map(cells.text, _BETWEEN_NAMES.split(value if isinstance(value, str) else cells.text(value)))
    return [part for part in parts if _is_name(cells.key(part))]


def _is_name(word: str) -> bool:
    return word not in cells.PLACEHOLDERS and (word == "1" or word not in cells.RESULT_WORDS)


def _likeness(name: str) -> str:
    """Names match as result words do, and DENV-1 is DENV1."""
    return cells.key(name).replace("-", "")


def _with_spaces_split(names: Sequence[str], known: set[str]) -> list[str]:
    """`EEE WNV` is two targets if each is also named without the other."""
    split = []
    for name in names:
        words = name.split()
        split += words if all(_likeness(word) in known for word in words) else [name]
    return split


def _check_distinct(selection: Selection, column: str, names: Sequence[str], merges: Sequence[Merge]) -> None:
    """Beside `WNV`, a target `WNV (weak)` would take positives from it unnoticed."""
    settled = {_likeness(label) for merge in merges for label in merge.old}
    by_likeness = {_likeness(name): name for name in names}
    for name in names:
        within = [by_likeness.get(_likeness(word), name) for word in _WORD.findall(name)]
        shorter = next((other for other in within if other != name), None)
        if shorter and _likeness(name) not in settled:
            raise InputError(
                f"{selection.name}, column {quoted(column)} has {quoted(name)}, which may be {quoted(shorter)} or "
                "another target.",
                "positive_for",
                f"If they are one, spell them alike or give {mention('merge', f'{shorter}={name}')}; if not, "
                f"{mention('merge', f'{name}={name}')} keeps it apart. Two targets in a cell need a comma.",
            )


def named_targets(selection: Selection, column: str, merges: Sequence[Merge]) -> dict[str, Flags]:
    """Each target that the whole column names, filtered rows included, and which of its distinct values name it."""
    in_cells = [names_in(value) for value in selection[column].items]
    known = {_likeness(name) for names in in_cells for name in names}
    spellings: dict[str, str] = {}
    naming: dict[str, list[int]] = {}
    for code, names in enumerate(in_cells):
        for name in _with_spaces_split(names, known):
            # The spelling that is shown must not depend on the order of the rows.
            spellings[_likeness(name)] = min(name, spellings.get(_likeness(name), name))
            naming.setdefault(_likeness(name), []).append(code)
    if len(naming) > MOST_TARGETS:
        raise InputError(
            f"{selection.name}, column {quoted(column)} names {len(naming):,} targets; the limit is {MOST_TARGETS}.",
            "positive_for",
            f"Check that {mention('positive_for')} is the column of viruses or the like.",
        )
    _check_distinct(selection, column, list(spellings.values()), merges)
    return {spellings[likeness]: np.isin(np.arange(len(in_cells)), codes) for likeness, codes in naming.items()}
