"""Roll-ups over strata, and the same period in earlier years."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import TOTAL
from poolwise.tables.strata import Strata

_MOST_COLUMNS = 6
# In `history`, a stratum's key is its series times this, plus its year. No run of years reaches the next series.
_YEARS_A_SERIES = 20_000
_UNDATED = (-1000, None)


@dataclass(frozen=True)
class Rollup:
    """Strata with their roll-ups. Stratum `member[i]` of the originals is part of stratum `into[i]` here."""

    strata: Strata
    member: Ints
    into: Ints
    is_total: Flags


def with_total(name: str, column: Column, codes: Ints) -> Column:
    """These codes, where one past the column's last stands for the total. Its labels all become text."""
    labels = [cells.text(value) or None for value in column.items]
    if TOTAL in labels:
        raise InputError(
            f"Column {quoted(name)} already has the label 'total'. If those rows are sums, drop them with --where; "
            "if not, rename them with --merge.",
            "by",
        )
    return Column(codes, [*labels, TOTAL], time=column.time)


def roll_up(strata: Strata, names: Sequence[str]) -> Rollup:
    """Add a total over each subset of the named columns."""
    if len(names) > _MOST_COLUMNS:
        raise InputError(f"--totals takes up to {_MOST_COLUMNS} stratum columns. Use fewer --by.", "totals")
    subsets = [subset for size in range(len(names) + 1) for subset in combinations(names, size)]
    columns = {}
    for name, column in strata.columns.items():
        total = np.full(strata.count, len(column.values))
        codes = np.concatenate([total if name in subset else column.codes for subset in subsets])
        columns[name] = with_total(name, column, codes) if name in names else column.recoded(codes)
    rolled, into = Strata.of(columns, strata.count * len(subsets))
    is_total = np.ones(rolled.count, dtype=bool)
    is_total[into[: strata.count]] = False
    return Rollup(rolled, np.tile(np.arange(strata.count), len(subsets)), into, is_total)


def _years(strata: Strata) -> tuple[str, Ints, Column]:
    """The column that tells the year; each stratum's year; and the rest of its label, such as the week."""
    times = {name: column.time for name, column in strata.columns.items() if column.time}
    calendars = [name for name, time in times.items() if time.is_calendar]
    names = calendars or [name for name, time in times.items() if time.years is not None]
    if len(names) == 1:
        column, years = strata.columns[names[0]], times[names[0]].years or {}
        parts = [years.get(cells.text(label), _UNDATED) for label in column.items]
        if any(part != _UNDATED for part in parts):
            year, rest = zip(*parts, strict=True)
            return names[0], np.array(year)[column.codes], Column.of(rest).take(column.codes)
    raise InputError(
        f"{mention('history')} needs to know the year.",
        "history",
        f"Give {mention('date')}, or one {mention('by')} column with 'year' in its name.",
    )


def history(strata: Strata, values: Floats, years: int) -> dict[str, Floats | Ints]:
    """The mean of each stratum's counterparts in the previous years, and how many of those have a value."""
    name, year, within_year = _years(strata)
    _, series = Strata.of({**strata.columns, name: within_year}, strata.count)
    key = series * _YEARS_A_SERIES + year
    known = np.flatnonzero(~np.isnan(values) & (year > 0))
    known = known[np.argsort(key[known])]
    # In that order, a stratum's counterparts are one run.
    start, end = np.searchsorted(key[known], key - years), np.searchsorted(key[known], key)
    count = end - start
    total = np.zeros(strata.count)
    for offset in range(count.max()):
        counterpart = known[np.minimum(start + offset, len(known) - 1)]
        total += np.where(offset < count, values[counterpart], 0)
    return {"history": np.where(count > 0, total / np.maximum(count, 1), np.nan), "history_years": count}
