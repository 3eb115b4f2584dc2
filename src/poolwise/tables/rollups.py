"""Roll-ups over strata, and the same period in earlier years."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from poolwise.errors import InputError, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata import PERIOD, Strata

TOTAL = "total"
_MOST_COLUMNS = 6
_YEAR = re.compile(r"(\d{4})(-W?\d\d)?")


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
    return Column(codes, [*labels, TOTAL])


def roll_up(strata: Strata, names: Sequence[str]) -> Rollup:
    """Add a total over each subset of the named columns."""
    if len(names) > _MOST_COLUMNS:
        raise InputError(f"--totals takes up to {_MOST_COLUMNS} stratum columns. Use fewer --by.", "totals")
    subsets = [subset for size in range(len(names) + 1) for subset in combinations(names, size)]
    columns = {}
    for name, column in strata.columns.items():
        total = np.full(strata.count, len(column.values))
        codes = np.concatenate([total if name in subset else column.codes for subset in subsets])
        columns[name] = with_total(name, column, codes) if name in names else Column(codes, column.values)
    rolled, into = Strata.of(columns, strata.count * len(subsets))
    is_total = np.ones(rolled.count, dtype=bool)
    is_total[into[: strata.count]] = False
    return Rollup(rolled, np.tile(np.arange(strata.count), len(subsets)), into, is_total)


def history(strata: Strata, values: Floats, years: int) -> dict[str, Floats | Ints]:
    """The mean of each stratum's counterparts in the previous years, and how many of those have a value."""
    named = [name for name in strata.columns if name == PERIOD] or [n for n in strata.columns if "year" in cells.key(n)]
    found = [_YEAR.fullmatch(cells.text(label)) for label in strata.columns[named[0]].items] if len(named) == 1 else []
    if not any(found):
        raise InputError(
            "--history needs to know the year. Give --date, or one --by column with 'year' in its name.", "history"
        )
    column = strata.columns[named[0]]
    year = np.array([int(match[1]) if match else -1000 for match in found])[column.codes]
    within_year = Column.of([match and match[2] for match in found])
    others = {**strata.columns, named[0]: within_year.take(column.codes)}
    key = Strata.of(others, strata.count)[1] * 20_000 + year
    known = np.flatnonzero(~np.isnan(values) & (year > 0))
    known = known[np.argsort(key[known])]
    start, end = np.searchsorted(key[known], key - years), np.searchsorted(key[known], key)
    count = end - start
    total = np.zeros(strata.count)
    for offset in range(count.max()):
        total += np.where(offset < count, values[known[np.minimum(start + offset, len(known) - 1)]], 0)
    return {"history": np.where(count > 0, total / np.maximum(count, 1), np.nan), "history_years": count}
