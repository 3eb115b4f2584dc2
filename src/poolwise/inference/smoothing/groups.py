"""Smoothing a table whose rows are of several kinds: strata, and each kind of total over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poolwise.inference.smoothing.smoothing import CHANGES, Smoothing, can_smooth
from poolwise.inference.strata.method import Estimates, Method
from poolwise.model.counts import Counts
from poolwise.model.positions import Positions
from poolwise.numerics.arrays import Ints
from poolwise.progress import track


@dataclass(frozen=True)
class Group:
    """Rows of one kind, which hold no pool twice."""

    rows: Ints
    positions: Positions
    target: str = ""


class SmoothedRows:
    """Each group is smoothed by itself, if it has enough to learn from. `mains` has each target's first group."""

    def __init__(self, counts: Counts, groups: Sequence[Group], has_time: bool) -> None:
        self._counts, self._parts = counts, []
        self.mains: dict[str, Smoothing | None] = {}
        self._has_time = has_time
        for group in track(groups, "Smoothing"):
            own, smoothing = counts.take(group.rows), None
            if can_smooth(own):
                smoothing = Smoothing(own, group.positions)
                self._parts.append((group.rows, smoothing))
            self.mains.setdefault(group.target, smoothing)

    @property
    def main(self) -> Smoothing | None:
        return next(filter(None, self.mains.values()), None)

    def estimates(self, method: Method, otherwise: Method) -> Estimates:
        """Rows that are in no smoothed group get the method `otherwise`."""
        rows = [rows for rows, _ in self._parts]
        method = method.fitted(self._counts)
        parts = [smoothing.estimates(method) for _, smoothing in self._parts]
        is_left = np.ones(self._counts.strata, dtype=bool)
        for smoothed in rows:
            is_left[smoothed] = False
        rest = np.flatnonzero(is_left)
        if len(rest):
            rows.append(rest)
            parts.append(otherwise.fitted(self._counts).apply(self._counts.take(rest)))
        names = dict.fromkeys(name for part in parts for name in part.columns)
        names |= dict.fromkeys(CHANGES if self._has_time else ())
        filled = [
            replace(part, columns=dict.fromkeys(names, np.full(len(part.notes), np.nan)) | part.columns)
            for part in parts
        ]
        return Estimates.joined(filled, np.argsort(np.concatenate(rows)))
