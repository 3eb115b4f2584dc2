"""A selection in which each row stands once for each target."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools.results import MEANINGS
from poolwise.tables.rows.selection import Selection

MOST_RESULTS = 5 * 10**7
# No column of a table is asked for by an empty name.
_OUTCOME = ""


class TargetRows(Selection):
    """Each of the table's rows is repeated for each target, which is in the column `target`.

    The account and the messages still count each of the table's rows once: it is used if any target uses it.
    """

    def __init__(self, rows: Selection, target: str, option: str, labels: Column, outcomes: list[Ints]) -> None:
        """`labels` has a row for each target, and `outcomes` an array for each. `rows` is of no use afterwards."""
        if len(rows) * len(outcomes) > MOST_RESULTS:
            raise InputError(
                f"{len(rows):,} rows for each of {len(outcomes)} targets are over {MOST_RESULTS:,} results, the limit.",
                option,
                f"Choose fewer with {mention('where', target + '=NAME')}.",
            )
        vars(self).update(vars(rows))
        self.target, self.wanted = target, {**rows.wanted, target: option}
        # A message about a target points to the row of the table that it came from.
        self.positions = {target: min(rows.positions.values())} | rows.positions
        self._take(np.repeat(np.arange(len(rows)), len(outcomes)))
        self._columns[target] = labels.take(np.tile(np.arange(len(outcomes)), len(rows)))
        self._columns[_OUTCOME] = Column(np.column_stack(outcomes).ravel(), list(MEANINGS))

    @property
    def outcomes(self) -> Ints:
        return self[_OUTCOME].codes

    def _once(self, marked: Flags) -> Flags:
        """Of the marked rows, one for each of the table's."""
        places = np.flatnonzero(marked)
        once = np.zeros(len(self), dtype=bool)
        once[places[np.unique(self.table_rows(places), return_index=True)[1]]] = True
        return once

    def skip(self, reasons: Mapping[str, Flags]) -> Flags:
        skipped = np.any([np.zeros(len(self), dtype=bool), *reasons.values()], axis=0)
        if not skipped.any():
            return ~skipped
        row = self.table_rows(np.arange(len(self)))
        used_by_another = skipped & np.isin(row, row[~skipped])
        self._tell_of(used_by_another)
        stays_for_the_account = ~skipped | self._once(skipped & ~used_by_another)
        self._keep(stays_for_the_account)
        super().skip({reason: marked[stays_for_the_account] for reason, marked in reasons.items()})
        return ~skipped

    def _tell_of(self, used_by_another: Flags) -> None:
        column = self[self.target]
        counts = np.bincount(column.codes[used_by_another]).tolist()
        parts = [f"{count:,} for {quoted(column.items[code])}" for code, count in enumerate(counts) if count]
        if parts:
            self.notices.append(f"Rows with no result for one target, but used for another: {', '.join(parts)}.")

    def fail(self, name: str, where: Flags, cause: str, remedy: str = "") -> NoReturn:
        super().fail(name, self._once(where), cause, remedy)
