"""Counts typed as numbers, with no file."""

import numpy as np

from poolwise.errors import MAX_SIZE, InputError, mention, quoted
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.tally import Pools


def _mean_sizes(individuals: Floats, pools: Floats) -> Floats:
    if ((individuals < pools) | (individuals > pools * MAX_SIZE)).any():
        raise InputError(
            f"{mention('individuals')} must give each pool from 1 to {MAX_SIZE:,} individuals.",
            "individuals",
            f"Give the total in all pools or, for the size of each, {mention('size')} in its place.",
        )
    return individuals / np.maximum(pools, 1)


def typed_pools(layout: Layout) -> Pools:
    """One stratum from numbers alone."""
    from_totals = layout.individuals is not None
    size_option = "individuals" if from_totals else "size"
    fields = {}
    for option in ("positives", "pools", size_option, "sensitivity", "specificity"):
        value = getattr(layout, option)
        if value is None:
            raise InputError(
                f"Give a file, or all of {mention('positives')}, {mention('pools')} and {mention(size_option)} as "
                "numbers.",
                option,
            )
        if isinstance(value, str):
            raise InputError(
                f"{mention(option)} {quoted(value)} is not a number, and there is no file with such a column.", option
            )
        fields[option] = np.array(value)
    if {len(values) for values in fields.values()} - {1, len(fields["positives"])}:
        raise InputError(
            f"Lists of {mention('positives')}, {mention('pools')} and {mention(size_option)} must be equally long, "
            "one entry a size.",
            "positives",
        )
    if from_totals and len(fields["individuals"]) < len(fields["positives"]):
        cause = f"One number for {mention('individuals')} may be the total of each entry, or of all together."
        raise InputError(cause, "individuals", "Give one for each entry.")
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
    if from_totals:
        size = _mean_sizes(size, pools)
    stratum, assay = np.zeros(used.sum(), dtype=np.intp), Assay(se[used], sp[used], layout.dilution, layout.doubt)
    return Pools(stratum, size[used], pools[used], positives[used], assay, from_totals=from_totals)
