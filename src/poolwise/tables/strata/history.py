"""The same period in earlier years."""

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.numerics.arrays import Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.strata import Strata

# A stratum's key is its series times this, plus its year. No run of years reaches the next series.
_YEARS_A_SERIES = 20_000
_UNDATED = (-1000, None)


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
