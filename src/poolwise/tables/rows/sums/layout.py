"""Sums that no word marks, as in a pivot table: every row lies in a run with its sum at one end.

That counts if the sum stands apart below an empty row or, in counts, if its label suggests a whole or the runs are
too long and uneven for chance.
"""

import re

import numpy as np

from poolwise.numerics.arrays import Ints
from poolwise.tables.rows.sums.doubts import ADDS_UP, Doubt
from poolwise.tables.rows.sums.search import Search

# These suggest a sum only beside the arithmetic, and only in counts, where two columns must add up.
_WHOLES = re.compile(
    r"\b(?:tot|ytd|to date|cumul\w*|\w*wide|national|whole|entire|both|pooled|aggregate\w*)\b|[Σ∑]", re.I
)
# So many unequal rows hardly add up to their neighbours by chance.
_BEYOND_CHANCE = 5


def _is_beyond_chance(search: Search, runs: list[Ints], long_runs: list[Ints]) -> bool:
    uneven = any(np.ptp(values[run[1:]]) > 0 for run in long_runs for values in search.addition.values)
    rows_added = sum(len(run) - 1 for run in runs)
    return uneven and (rows_added >= _BEYOND_CHANCE or len(long_runs) > 1)


def judge_layout(search: Search) -> None:
    table_rows = search.selection.table_rows
    last_two = table_rows(np.arange(max(search.length - 2, 0), search.length))
    last_stands_apart = bool((np.diff(last_two) > 1).any())
    if not (search.has_paired_counts or last_stands_apart):
        return
    parts = ~search.sums & ~search.has_result_word
    for doubt in search.doubts:
        parts &= ~np.isin(table_rows(np.arange(search.length)), doubt.rows)
    # Each run has its sum first. A long one adds up more than one row.
    runs = search.addition.runs_with_sums(parts)
    long_runs = [run for run in runs if len(run) > 2]
    if not long_runs:
        return

    rows = np.sort([run[0] for run in runs])
    position = min(search.label_columns, default=None)
    labels, is_shared = [""], True
    if position is not None:
        column = search.label_columns[position]
        labels = [column.cell(row) for row in rows]
        is_shared = int(np.isin(column.codes, column.codes[rows]).sum()) > len(rows)
    is_set_apart = last_stands_apart and rows[-1] == search.length - 1
    is_suggested = _is_beyond_chance(search, runs, long_runs) or all(map(_WHOLES.search, labels))
    if is_set_apart or (search.has_paired_counts and is_suggested):
        search.doubts.append(Doubt(position, tuple(dict.fromkeys(labels)), table_rows(rows), ADDS_UP, is_shared))
