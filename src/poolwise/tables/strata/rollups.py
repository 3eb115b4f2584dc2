"""Totals over strata."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import TOTAL
from poolwise.tables.strata.places import common_place
from poolwise.tables.strata.strata import Strata

_MOST_COLUMNS = 6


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
            f"Column {quoted(name)} already has the label 'total'.",
            "by",
            f"If those rows are sums, drop them with {mention('where')}; if not, rename them with {mention('merge')}.",
        )
    return Column(codes, [*labels, TOTAL], time=column.time)


def roll_up(strata: Strata, names: Sequence[str]) -> Rollup:
    """Add a total over each subset of the named columns."""
    if len(names) > _MOST_COLUMNS:
        raise InputError(
            f"{mention('totals')} takes up to {_MOST_COLUMNS} stratum columns.", "totals", f"Use fewer {mention('by')}."
        )
    subsets = [subset for size in range(len(names) + 1) for subset in combinations(names, size)]
    columns = {}
    for name, column in strata.columns.items():
        total = np.full(strata.count, len(column.values))
        codes = np.concatenate([total if name in subset else column.codes for subset in subsets])
        columns[name] = with_total(name, column, codes) if name in names else column.recoded(codes)
    rolled, into = Strata.of(columns, strata.count * len(subsets))
    is_total = np.ones(rolled.count, dtype=bool)
    is_total[into[: strata.count]] = False
    member = np.tile(np.arange(strata.count), len(subsets))
    if strata.coordinates is not None:
        rolled = replace(rolled, coordinates=common_place(strata.coordinates[member], into, rolled.count))
    return Rollup(rolled, member, into, is_total)


def summed_over(strata: Strata, names: Sequence[str]) -> Ints:
    """For rolled-up strata: a bit for each of those columns, which is set where the stratum is a total over it."""
    bits = np.zeros(strata.count, dtype=np.intp)
    for bit, name in enumerate(names):
        column = strata.columns[name]
        bits |= (column.codes == len(column.values) - 1).astype(np.intp) << bit
    return bits
