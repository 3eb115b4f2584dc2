"""Pools that would count twice, though no id says so: in files that overlap, or in a row for each target."""

import math
from collections.abc import Sequence

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.forks import can_use_polars
from poolwise.numerics.arrays import Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.rows.filters import Filter
from poolwise.tables.rows.identities import Key, identities, loose_identities, varies_within
from poolwise.tables.rows.selection import Selection

# Rows that hold only a size and a result are often alike by chance.
_FEWEST_COLUMNS, _FEWEST_ROWS = 3, 2
# A log likelihood ratio that chance reaches less than once in 1,000.
_BEYOND_CHANCE = 5
_MOST_TARGETS, _MANY_ROWS = 30, 50_000


def _pairs(counts: Ints) -> float:
    return float(counts @ (counts - 1.0) / 2)


def _more_across_than_chance(across: float, within: float, sizes: Ints) -> bool:
    """Of the pairs of rows that are alike, chance puts as large a share across files as it does of all pairs."""
    expected, found = 1 - _pairs(sizes) / _pairs(sizes.sum(keepdims=True)), across / (across + within)
    if found <= expected:
        return False
    log_ratio = across * math.log(found / expected)
    if within:
        log_ratio += within * math.log((1 - found) / (1 - expected))
    return log_ratio > _BEYOND_CHANCE


def _cell_codes(selection: Selection, place: int) -> Key:
    """Equal for equal cells. The ids of a large table are compared by a hash of their text, which is much sooner."""
    table = selection.table
    is_large = len(selection) > _MANY_ROWS and can_use_polars()
    if is_large and place not in selection.positions.values() and not table.label_column(place):
        hashes = table.texts(place).str.strip_chars().hash().to_numpy()[selection.table_rows(np.arange(len(selection)))]
        return np.unique(hashes, return_inverse=True)[1], len(selection)
    return loose_identities(selection.in_use(table.columns([place])[0]))


def check_no_overlap(selection: Selection) -> None:
    """Stop where rows of two files are alike in every column that all files have, as in a cumulative export."""
    table, rows = selection.table, len(selection)
    if len(files := table.files()) == 1 or "file" in map(cells.key, selection.wanted):
        return
    shared = [place for place, title in enumerate(table.header) if title and all(file.has(title) for file in files)]
    if len(shared) < _FEWEST_COLUMNS:
        return
    file = selection.file_of_rows()
    alike: Ints = np.zeros(rows, dtype=np.intp)
    # Dates soon tell most files apart, and spare the reading of ids.
    for place in sorted(shared, key=lambda place: not headings.mentions(table.header[place], headings.TIME)):
        alike, first = group(rows, (alike, rows), _cell_codes(selection, place))
        if not (in_several := varies_within(alike, file)).any():
            return
    within, sizes = _pairs(np.bincount(group(rows, (alike, rows), (file, len(files)))[0])), np.bincount(file)
    again = np.flatnonzero(file != file[first[alike]])
    # Small files give chance no test. But where no row recurs within a file, ids or a whole file's rows tell.
    has_ids = any(headings.names_only(table.header[place], headings.POOL) for place in shared)
    is_contained = ((np.bincount(file, in_several[alike]) == sizes) & (sizes > 1)).any()
    is_plain = not within and (has_ids or is_contained)
    if len(again) >= _FEWEST_ROWS and (
        is_plain or _more_across_than_chance(_pairs(np.bincount(alike)) - within, within, sizes)
    ):
        raise InputError(
            f"{selection.row_name(int(again[0]))} is the same as {selection.row_name(int(first[alike[again[0]]]))}, so "
            f"the files seem to overlap, and pools would count twice (rows: {len(again):,}).",
            "data",
            f"Give each pool in one file only. If they are separate pools, add {mention('where', 'file!=(blank)')}.",
        )


def check_not_a_row_a_target(selection: Selection, amounts: Sequence[str]) -> None:
    """Stop where no option names a column of targets, and each target has rows with the same `amounts`."""
    table, rows = selection.table, len(selection)
    for place, title in enumerate(table.header):
        if not headings.names_targets(title) or place in selection.positions.values():
            continue
        column = selection.in_use(table.columns([place])[0])
        target, first = group(rows, identities(column))
        if not 1 < len(first) <= _MOST_TARGETS or column.missing().any():
            continue
        pool = group(rows, (np.zeros(rows, dtype=np.intp), 1), *(identities(selection[name]) for name in amounts))[0]
        counts = np.bincount(pool * len(first) + target, minlength=(pool.max() + 1) * len(first))
        if not np.ptp(counts.reshape(-1, len(first)), axis=1).any():
            names = [column.cell(row) for row in first.tolist()]
            raise InputError(
                f"{selection.name} seems to have a row for each pool and {quoted(title)} ({listed(names)}), so each "
                "pool would count several times.",
                "by",
                f"Add {mention('by', title)}. If each had pools of its own, to be added up, give "
                f"{mention('where', Filter(title, tuple(names)))}.",
            )
