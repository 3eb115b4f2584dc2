"""Rows that belong together by an id, as a pool's members or a trap's visit do."""

from typing import Any

import numpy as np

from poolwise.core.arrays import Flags, Ints, group
from poolwise.tables import cells
from poolwise.tables.column import Column
from poolwise.tables.layout import Layout
from poolwise.tables.sheet import Sheet


def check_whole_pools(sheet: Sheet, layout: Layout, strata: list[str]) -> None:
    """Where a pool's size is its number of rows, a filter or a stratum must not take only some of them.

    Ids that are merely reused, as from one year to the next, show themselves by results that differ.
    """
    if not (layout.pool_id and layout.result and (layout.filters or strata)):
        return
    meanings = Column.of([cells.key(value) for value in sheet[layout.result].items]).take(sheet[layout.result].codes)

    def splits(names: list[str], part: Ints) -> Flags:
        pool, first = group(len(sheet), *(identities(sheet[name]) for name in names))
        split = np.isin(pool, pool[part != part[first[pool]]])
        return split & (meanings.codes == meanings.codes[first[pool]])[split].all()

    kept = np.all([np.ones(len(sheet), bool), *map(sheet.passes, layout.filters)], axis=0)
    sheet.check(
        layout.pool_id,
        splits([layout.pool_id, *strata], kept * 1) & kept,
        "is a pool of which --where keeps only some rows, though its result came from all. Drop whole pools by their "
        "ids, or give --size; if the id is reused for other pools, add the filter's column to --by",
    )
    if strata and splits([layout.pool_id], group(len(sheet), *(identities(sheet[name]) for name in strata))[0]).any():
        sheet.notices.append("Some pool ids stand in several strata, and count as a separate, smaller pool in each.")


def identities(column: Column) -> tuple[Ints, int]:
    """Codes for ids, which match exactly but for the spacing around them, and their span."""
    if column.numeric:
        return column.codes, len(column.values)
    same = Column.of([value.strip() if isinstance(value, str) else value for value in column.values])
    return same.codes[column.codes], len(same.values)


def number_pools(sheet: Sheet, name: str, stratum: Ints, tested: Flags) -> tuple[Ints, Ints]:
    sheet.check(name, sheet[name].missing() & tested, "is no pool id. Give each tested row one, or leave out --pool-id")
    return group(len(sheet), (stratum, int(stratum.max()) + 1), identities(sheet[name]))


def check_agreement(sheet: Sheet, name: str, first: Ints, claim: str, **fields: Any) -> None:
    """Each row must match the row `first` in these fields, blanks included."""
    for what, values in fields.items():
        if (
            np.ndim(values)
            and (differs := (values != values[first]) & ((values == values) | (values[first] == values[first]))).any()
        ):
            other = sheet.row_numbers(np.arange(len(sheet)) == first[differs.argmax()])[0]
            sheet.fail(
                name,
                differs,
                f"{claim}, but has another {what} in row {other}. Make its rows agree, or name a column that tells "
                "them apart",
            )
