"""Rows that may or may not be sums. A filter must drop them, or keep them by naming their label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Ints
from poolwise.tables.parsing import cells
from poolwise.tables.rows.filters import Filter
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.table import Table

ADDS_UP = "and its numbers add up"
_MOST_LISTED = 30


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


def check_settled(selection: Selection, doubts: Sequence[Doubt], applied: Sequence[Filter]) -> None:
    """After the filters have been `applied`: stop at a row that is still in doubt."""
    if not doubts:
        return
    # Any row that is left has passed the filters, so its label is among those that they list.
    kept_by_name = {selection.positions[rule.column] for rule in applied if not rule.negated and not rule.bound}
    rows = selection.table_rows(np.arange(len(selection)))
    for doubt in doubts:
        if doubt.position in kept_by_name:
            rows = np.setdiff1d(rows, doubt.rows, assume_unique=True)
    for doubt in doubts:
        unsettled = np.intersect1d(rows, doubt.rows, assume_unique=True)
        if len(unsettled):
            raise _error(selection.table, doubt, int(unsettled[0]))


def _error(table: Table, doubt: Doubt, row: int) -> InputError:
    label = f"the label {quoted(doubt.labels[0])}" if doubt.labels[0] else "no label"
    file, number = table.locate(row)
    cause = f"{file}, row {number} may be a sum of other rows: it has {label}, {doubt.reason}."
    if doubt.position is None:
        return InputError(cause, "data", "If it is a sum, delete it; if not, move it among the other rows.")
    title = cells.text(table.header[doubt.position])
    if not title:
        return InputError(cause, "data", "If it is a sum, delete it; if not, give it another label.")

    drop = "delete it"
    if not doubt.is_shared and len(doubt.labels) <= _MOST_LISTED:
        drop = f"give {mention('where', Filter(title, doubt.labels, negated=True))}"
    column = table.label_column(doubt.position)
    labels = list(dict.fromkeys(map(cells.text, column.items))) if column else []
    keep = "give it another label"
    if 0 < len(labels) <= _MOST_LISTED:
        # A blank goes first. At the end, its comma would pass for the sentence's.
        labels.sort(key=lambda label: label != "")
        keep = f"give {mention('where', Filter(title, tuple(labels)))} to list the labels to keep"
    return InputError(cause, "where", f"If it is a sum, {drop}. If not, {keep}.")
