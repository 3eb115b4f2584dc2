"""Whether a row's numbers are the sums of some natural group of other rows."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints

# Catches may be fractions, whose sum a spreadsheet shows rounded.
_TOLERANCE = 0.051
_BATCH = 4096


class Evidence(IntEnum):
    """What a row is the sum of. That it equals one other row says little."""

    NONE = 0
    ONE_ROW = 1
    SEVERAL_ROWS = 2
    WHOLE_TABLE = 3


def _stretches(rows: Ints, labels: Ints, length: int) -> Iterator[tuple[Ints, Ints]]:
    """For each of the rows, the starts and ends of the runs that it may close or open.

    A run reaches to the nearest of these rows, to the nearest with the same label, or to the table's edge.
    """
    first, last = np.zeros_like(rows), np.full_like(rows, length)
    yield first, rows
    yield rows, last
    for family in (np.zeros_like(labels), labels):
        order = np.argsort(family, kind="stable")
        same = family[order[1:]] == family[order[:-1]]
        earlier, later = order[:-1][same], order[1:][same]
        previous, following = first.copy(), last.copy()
        previous[later], following[earlier] = rows[earlier], rows[later]
        yield previous, rows
        yield rows, following


class Addition:
    """`values` has an array for each column that can be added, with NaN where a cell is no number."""

    def __init__(self, values: list[Floats]) -> None:
        self.values = values

    def bulk(self, rows: Ints) -> float:
        """The mean of the first column in these rows."""
        values = self.values[0][rows]
        known = values[~np.isnan(values)]
        return float(known.mean()) if len(known) else np.nan

    def _agree(self, rows: Ints, totals: Sequence[Floats]) -> Flags:
        """Whether each row has a number, and all that it has equal the totals."""
        own = np.array([values[rows] for values in self.values])
        known = ~np.isnan(own)
        return known.any(axis=0) & (~known | (np.abs(own - np.array(totals)) <= _TOLERANCE)).all(axis=0)

    def runs_with_sums(self, parts: Flags) -> list[Ints]:
        """If `parts` fall wholly into runs that each open, or each close, with their sum: those runs, sum first."""
        rows = np.flatnonzero(parts & ~np.any(np.isnan(self.values), axis=0) & (self.values[0] > 0))
        return self._runs_after_sums(rows) or self._runs_after_sums(rows[::-1])

    def _runs_after_sums(self, rows: Ints) -> list[Ints]:
        running = [values[rows].cumsum() for values in self.values]
        runs, head = [], 0
        while head < len(rows):
            # Most tables fail at their first row, so the rows are tried as sums a batch at a time.
            start, heads = head, np.arange(head, min(head + _BATCH, len(rows)))
            ends = np.searchsorted(running[0], running[0][heads] + self.values[0][rows[heads]] - _TOLERANCE)
            ends = ends.clip(heads, len(rows) - 1)
            adds_up = (ends > heads) & self._agree(rows[heads], [sums[ends] - sums[heads] for sums in running])
            while head < start + len(heads):
                if not adds_up[head - start]:
                    return []
                end = int(ends[head - start])
                runs.append(rows[head : end + 1])
                head = end + 1
        return runs

    def evidence(self, rows: Ints, labels: Ints, parts: Flags, groupings: Sequence[Ints]) -> Ints:
        """The best `Evidence` for each of `rows`, which have these `labels`. Only the rows `parts` are added.

        The groups tried are the runs above and below a row, the rows that share its code in each grouping, and all.
        """
        has_number = ~np.all(np.isnan(self.values), axis=0)
        parts = parts & has_number
        # The first addend counts the rows.
        addends = [parts.astype(float), *(np.where(parts, np.nan_to_num(values), 0) for values in self.values)]
        running = [np.concatenate([[0], addend.cumsum()]) for addend in addends]
        groups = [[sums[end] - sums[start] for sums in running] for start, end in _stretches(rows, labels, len(parts))]
        groups += [[np.bincount(codes, addend)[codes[rows]] for addend in addends] for codes in groupings]
        groups.append([np.full(len(rows), sums[-1]) for sums in running])
        is_nought = ~np.any([np.nan_to_num(values[rows]) != 0 for values in self.values], axis=0)
        best = np.zeros(len(rows), dtype=np.intp)
        for count, *totals in groups:
            strength = np.minimum(count, np.where(is_nought, Evidence.ONE_ROW, Evidence.SEVERAL_ROWS)).astype(np.intp)
            best = np.maximum(best, np.where(self._agree(rows, totals), strength, Evidence.NONE))
        if len(parts) > 2:
            rest = [np.nansum(values) - np.nan_to_num(values[rows]) for values in self.values]
            at_edge = (rows == 0) | (rows == np.flatnonzero(has_number).max(initial=0))
            best[self._agree(rows, rest) & at_edge & ~is_nought] = Evidence.WHOLE_TABLE
        return best
