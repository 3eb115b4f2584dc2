"""Each stratum's population."""

from dataclasses import replace

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Floats, Ints, group
from poolwise.tables.joins.review import check_every_population_sampled
from poolwise.tables.parsing import cells
from poolwise.tables.rows.identities import identities, varies_within
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.strata import Strata


def _check_no_merged_populations(selection: Selection, grouping: Grouping, stratum: Ints) -> None:
    """Merged labels may be parts, whose populations add up, or spellings, which repeat one."""
    merged = {cells.key(label) for merge in grouping.merges for label in merge.old}
    for name in grouping.by if merged else ():
        column = selection[name]
        is_merged = column.where(lambda label: cells.key(label) in merged)
        if (joined := varies_within(stratum, identities(column)[0])[stratum] & is_merged).any():
            raise InputError(
                f"{mention('merge')} joins {quoted(column.cell(int(joined.argmax())))} to another label, and their "
                "populations may be one or may add up.",
                "merge",
                "If they are parts, leave that merge out: the total weights each. If they are one, spell them alike.",
            )


def read_weights(selection: Selection, grouping: Grouping, stratum: Ints) -> Floats:
    """One for each row, and the same in all rows of a stratum."""
    assert grouping.weight
    _check_no_merged_populations(selection, grouping, stratum)
    name = grouping.weight
    weights = selection.numbers(name, counting=True)
    remedy = "Give each stratum's population in all of its rows, or 0 to keep it out of the totals."
    selection.check(name, np.isnan(weights), "is no population", remedy)
    selection.check(name, weights < 0, "is a negative population", remedy)
    if not weights.any():
        raise InputError(f"{selection.name}: column {quoted(name)} is 0 in every row.", "weight", remedy)
    number, first = group(len(stratum), (stratum, int(stratum.max()) + 1))
    differs = weights != weights[first[number]]
    if differs.any():
        earlier = int(first[number[differs.argmax()]])
        cause = f"differs from {quoted(selection[name].cell(earlier))} in {selection.row_name(earlier, name)}"
        remedy = f"A stratum has one population: correct it, or add the column that divides them with {mention('by')}."
        selection.fail(name, differs, f"{cause}, of the same stratum", remedy)
    check_every_population_sampled(selection, name)
    return weights


def weighed(strata: Strata, stratum: Ints, row_weights: Floats) -> Strata:
    weights = np.zeros(strata.count)
    weights[stratum] = row_weights
    return replace(strata, weights=weights)
