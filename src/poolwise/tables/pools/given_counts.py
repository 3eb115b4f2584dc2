"""Counts typed as numbers, with no file."""

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.tally import Pools


def typed_counts(layout: Layout) -> Counts:
    """One stratum from numbers alone."""
    fields = {}
    for option in ("positives", "pools", "size", "sensitivity", "specificity"):
        value = getattr(layout, option)
        if value is None:
            raise InputError(
                f"Give a file, or all of {mention('positives')}, {mention('pools')} and {mention('size')} as numbers.",
                option,
            )
        if isinstance(value, str):
            raise InputError(
                f"{mention(option)} {quoted(value)} is not a number, and there is no file with such a column.", option
            )
        fields[option] = np.array(value)
    if {len(values) for values in fields.values()} - {1, len(fields["positives"])}:
        raise InputError(
            f"Lists of {mention('positives')}, {mention('pools')} and {mention('size')} must be equally long, one "
            "entry a size.",
            "positives",
        )
    positives, pools, size, se, sp = np.broadcast_arrays(*fields.values())
    over = positives > pools
    if over.any():
        raise InputError(
            f"There are more positives ({positives[over][0]:.0f}) than pools ({pools[over][0]:.0f}).",
            "positives",
            "Count the pools that tested positive, not the individuals.",
        )
    used = pools > 0
    if not used.any():
        raise InputError(f"{mention('pools')} must be at least 1.", "pools")
    stratum = np.zeros(used.sum(), dtype=np.intp)
    return Pools(stratum, size[used], pools[used], positives[used], Assay(se[used], sp[used])).counts(stratum, 1)
