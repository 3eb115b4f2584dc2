"""What every headline says of the pools: how many were positive, and how large they were."""

import numpy as np

from poolwise.model.counts import Counts
from poolwise.output.display import BLANK, counted
from poolwise.tables.parsing.column import Column

_MOST_TARGETS = 8
# Past this share of positive pools, unequal sizes that are taken as equal spoil the interval (docs/benchmarks.md).
_MANY_POSITIVE = 0.1


def has_retests(counts: Counts) -> bool:
    """Only retests put more individuals into the tests than there are."""
    return counts.finest is not None and bool(counts.pools @ counts.size > counts.individuals.sum())


def positive_words(counts: Counts, target: Column | None) -> str:
    """`target` gives each stratum's, if there are several. Their pools are the same ones, and are not added up."""
    thing = "test" if has_retests(counts) else "pool"
    if target is None and thing == "test":
        return f"{counts.positives.sum():,.0f} of {counted(counts.pools.sum(), 'test')} were positive, retests included"
    if target is None:
        return f"{counts.positives.sum():,.0f} of {counted(counts.pools.sum(), 'pool')} tested positive"
    codes, first = np.unique(target.codes, return_index=True)
    positives = np.bincount(target.codes, counts.total_positives)[codes]
    pools = np.bincount(target.codes, counts.total_pools)[codes]
    parts = []
    for place, stratum in enumerate(first[:_MOST_TARGETS]):
        verb = "" if place else " tested positive"
        name = target.cell(stratum) or BLANK
        parts.append(f"{positives[place]:,.0f} of {counted(pools[place], thing)}{verb} for {name}")
    if len(codes) > _MOST_TARGETS:
        parts.append(f"with {counted(len(codes) - _MOST_TARGETS, 'more target')}")
    return ", ".join(parts)


def with_sizes(headline: str, counts: Counts, from_totals: bool = False) -> str:
    """The range of sizes shows a wrong column at once."""
    sizes = counts.size[counts.pools > 0]
    if not len(sizes):
        return headline
    held = counted(sizes.max(), "individual")
    if sizes.min() < sizes.max():
        held = f"{sizes.min():,.0f} to {held}"
    if not from_totals:
        return f"{headline} Each pool held {held}."
    text = f"{headline} Only totals were given, so each row's pools were taken as nearly equal, of {held}."
    if (counts.total_positives > _MANY_POSITIVE * counts.total_pools).any():
        text += " Where over a tenth are positive, unequal sizes would make the estimate and its limits too low."
    return text


def totals_words(from_totals: bool) -> str:
    """For a methods paragraph."""
    if not from_totals:
        return ""
    return (
        "Pool sizes were not known, so each row's individuals were shared as equally as possible among its pools. The "
        "minimum infection rate does not depend on that. Other estimates are too low if the sizes differed much and "
        "many pools were positive."
    )
