"""A pool table and a trap table, joined on their strata and species."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.core.arrays import Floats, Ints
from poolwise.core.counts import Counts
from poolwise.core.errors import InputError, listed, quoted
from poolwise.tables import cells
from poolwise.tables.column import Column
from poolwise.tables.layout import Layout
from poolwise.tables.pools import open_sheet, read_pools
from poolwise.tables.sheet import Sheet
from poolwise.tables.strata import (
    Grouping,
    Strata,
    case_notices,
    label_columns,
    merged_labels,
    stacked_labels,
    tidy_labels,
)
from poolwise.tables.traps import TrapLayout, read_traps

MAX_ROWS = 10**7


@dataclass(frozen=True)
class Surveillance:
    """`counts` has a stratum for each stratum and species, the species running fastest.

    `stratum` and `effort` have one entry a trap visit; `visit`, `kind` and `count` one for each catch.
    """

    sheets: tuple[Sheet, Sheet]
    strata: Strata
    species: Column
    counts: Counts
    stratum: Ints
    effort: Floats
    visit: Ints
    kind: Ints
    count: Floats


def read_surveillance(
    data: Any, layout: Layout, traps_data: Any, trap_layout: TrapLayout, grouping: Grouping, species: str | None
) -> Surveillance:
    sheet, size_field = open_sheet(data, layout, grouping.wanted() | ({species: "species"} if species else {}))
    traps = read_traps(traps_data, trap_layout, grouping, species)
    rows = len(sheet)
    matched = {
        cells.key(name) for name in (*grouping.wanted(), species, *(rule.column for rule in trap_layout.filters))
    }
    for rule in layout.filters:
        if traps.sheet.has(name := trap_layout.own_name(rule.column)) and not matched & {
            cells.key(name),
            cells.key(rule.column),
        }:
            sheet.notices.append(
                f"--where chose pools by {quoted(rule.column)}, but abundance comes from all the traps. "
                "To choose the same traps, repeat it with --traps-where."
            )
    pairs = {name: (column, traps.labels[name]) for name, column in label_columns(sheet, grouping).items()}
    if species and traps.species:
        pairs[species] = sheet[species], traps.species
    merged = merged_labels(
        {name: stacked_labels(*pair) for name, pair in pairs.items()}, grouping.merges, sheet.notices
    )
    typed = sheet.typed and traps.sheet.typed
    columns = {name: tidy_labels(column, typed or name not in grouping.by) for name, column in merged.items()}
    sheet.notices += case_notices(columns)
    kinds = columns.pop(species) if species else Column(np.zeros(rows + len(traps.count), dtype=np.intp), [None])
    if species and len(traps.count) and not np.intersect1d(kinds.codes[:rows], kinds.codes[rows:]).size:
        ours, theirs = (
            [cells.text(kinds.items[code]) for code in np.unique(part)] for part in np.split(kinds.codes, [rows])
        )
        message = f"The pools' species ({listed(ours, 8)}) and the traps' ({listed(theirs, 8)}) have no name in common."
        if trap_layout.wide:
            raise InputError(f"{message} Say which is which with --catch SPECIES=COLUMN.", "catch")
        sheet.notices.append(f"{message} If they are the same, join them with --merge.")

    strata, stratum = Strata.of(columns, rows + len(traps.effort))
    width = len(kinds.values)
    if strata.count * width > MAX_ROWS:
        raise InputError(f"That makes over {MAX_ROWS:,} rows of strata and species. Check --by and --species.", "by")
    pools = read_pools(sheet, layout, size_field, stratum[:rows] * width + kinds.codes[:rows])
    counts = pools.counts(pools.stratum, strata.count * width)
    catches = stratum[rows:], traps.effort, traps.visit, kinds.codes[rows:], traps.count
    return Surveillance((sheet, traps.sheet), strata, Column(np.arange(width), kinds.values), counts, *catches)
