"""A pool table and a trap table, joined on their strata and species."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import InputError, listed, mention
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints
from poolwise.tables.joins.lookups import lookups_of
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools.choosing import select_pools
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.reading import read_pools, stratum_keys
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.several import OpenedOnce
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.labels import case_notices, stacked_labels, stratum_column
from poolwise.tables.strata.merges import merged_labels
from poolwise.tables.strata.reading import label_columns, placed, row_coordinates
from poolwise.tables.strata.strata import Strata
from poolwise.tables.traps.layout import TrapLayout
from poolwise.tables.traps.one_sheet import check_has_catches, skip_empty_traps
from poolwise.tables.traps.reading import Traps, read_traps
from poolwise.tables.traps.shared_filters import offered_filters

MAX_ROWS = 10**7


@dataclass(frozen=True)
class Surveillance:
    """`counts` has a stratum for each stratum and species, the species running fastest.

    `stratum` and `effort` have one entry a trap visit; `visit`, `kind` and `count` one for each catch.
    `fewer_traps` says that the user chose traps by a column of both tables, but took the pools of all.
    """

    selections: tuple[Selection, Selection]
    strata: Strata
    species: Column
    counts: Counts
    stratum: Ints
    effort: Floats
    visit: Ints
    kind: Ints
    count: Floats
    fewer_traps: bool


def _has_fewer_traps(selection: Selection, layout: Layout, trap_layout: TrapLayout, rows_apart: Sequence[str]) -> bool:
    """Programmes often take abundance from light traps alone, and the rate from the pools of every trap."""
    settled = set(map(cells.key, (*rows_apart, *(rule.column for rule in layout.filters))))
    names = [rule.column for rule in trap_layout.filters]
    one_sided = [name for name in names if selection.table.has(name) and cells.key(name) not in settled]
    if one_sided:
        selection.notices.append(
            f"{mention('traps_where')} chose traps by {listed(one_sided)}, but the rate comes from the pools of all. "
            f"To choose the same pools, repeat it with {mention('where')}."
        )
    return bool(one_sided)


def _check_common_species(kinds: Column, rows: int, listed_in_traps: Column, wide: bool) -> None:
    """`kinds` holds the pools' rows and then the catches."""
    ours, theirs = (kinds.recoded(codes).used_texts() for codes in np.split(kinds.codes, [rows]))
    known = {cells.key(name) for name in (*theirs, *listed_in_traps.items)}
    if theirs and known.isdisjoint(map(cells.key, ours)):
        advice = mention("catch", "SPECIES=COLUMN") if wide else mention("merge", "NAME=NAME_IN_TRAP_TABLE")
        raise InputError(
            f"The pools' species ({listed(ours, 8)}) and the traps' ({listed(theirs, 8)}) have no name in common.",
            "catch" if wide else "merge",
            f"Say which is which with {advice}.",
        )
    if wide and (lacking := [name for name in ours if name and cells.key(name) not in known]):
        raise InputError(
            f"The pools hold {listed(lacking, 8)}, but no column gives that catch, which would then count as 0.",
            "catch",
            f"Add {mention('catch', lacking[0] + '=COLUMN')}, or leave those pools out with {mention('where')}.",
        )


def _traps_for(
    pools: Selection, data: Any, layout: TrapLayout, grouping: Grouping, species: str | None, target: str | None
) -> Traps:
    """One catch serves for every target, unless a trap table has the pool table's own column of them."""
    if layout.one_sheet:
        check_has_catches(pools, layout)
        data = pools.table
    elif target and not grouping.target:
        data = data if isinstance(data, OpenedOnce) else OpenedOnce(data)
        try:
            return read_traps(data, layout, grouping, species)
        except InputError:
            if not data.table or data.table.has(layout.own_name(target)):
                raise
    by = tuple(name for name in grouping.by if name != target)
    merges = tuple(merge for merge in grouping.merges if not merge.column or merge.column != target)
    traps = read_traps(data, layout, replace(grouping, by=by, merges=merges, target=None), species)
    return traps.for_each(target, pools[target].recoded(np.unique(pools[target].codes))) if target else traps


def read_surveillance(
    data: Any, layout: Layout, traps_data: Any, trap_layout: TrapLayout, grouping: Grouping, species: str | None
) -> Surveillance:
    also = grouping.wanted() | ({species: "species"} if species else {})
    selection, size_field = select_pools(data, layout, also, grouping)
    offered = offered_filters(layout.filters, trap_layout, selection, grouping, species)
    shared = replace(trap_layout, offered_filters=offered, lookups=tuple(lookups_of(selection.table)))
    target = grouping.target or next(filter(headings.names_targets, grouping.by), None)
    if trap_layout.one_sheet and target:
        skip_empty_traps(selection, size_field, target)
    traps = _traps_for(selection, traps_data, shared, grouping, species, target)
    if trap_layout.one_sheet and species:
        skip_empty_traps(selection, size_field, species)
    rows = len(selection)
    rows_apart = [] if layout.totals else list(grouping.by)
    if species:
        rows_apart.append(species)
    fewer_traps = _has_fewer_traps(selection, layout, trap_layout, rows_apart)
    pairs = {name: (column, traps.labels[name]) for name, column in label_columns(selection, grouping).items()}
    if species and traps.species:
        pairs[species] = selection[species], traps.species
    merged = merged_labels(
        {name: stacked_labels(*pair) for name, pair in pairs.items()}, grouping.merges, selection.notices
    )
    typed = selection.typed and traps.selection.typed
    columns = {name: stratum_column(name, column, typed or name not in grouping.by) for name, column in merged.items()}
    selection.notices += case_notices(columns)
    kinds = columns.pop(species) if species else Column(np.zeros(rows + len(traps.count), dtype=np.intp), [None])
    if traps.species:
        _check_common_species(kinds, rows, traps.species, trap_layout.wide)

    strata, stratum = Strata.of(columns, rows + len(traps.effort))
    strata = placed(strata, stratum[:rows], row_coordinates(selection, grouping))
    width = len(kinds.values)
    if strata.count * width > MAX_ROWS:
        raise InputError(
            f"That makes over {MAX_ROWS:,} rows of strata and species.",
            "by",
            f"Check {mention('by')} and {mention('species')}.",
        )
    labels = stratum_keys(strata, stratum[:rows], layout, grouping)
    if species:
        labels[species] = kinds.codes[:rows], width
    pools = read_pools(selection, layout, size_field, stratum[:rows] * width + kinds.codes[:rows], labels)
    counts = pools.counts(pools.stratum, strata.count * width)
    catches = stratum[rows:], traps.effort, traps.visit, kinds.codes[rows:], traps.count
    names = Column(np.arange(width), kinds.values)
    return Surveillance((selection, traps.selection), strata, names, counts, *catches, fewer_traps)
