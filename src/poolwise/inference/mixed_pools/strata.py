"""A method applied to strata of which some share pools. The others are estimated as they would be alone."""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.mixed_pools.profiles import profiles
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.notes import Note
from poolwise.model.counts import Counts
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.protocols.structure import linked
from poolwise.model.protocols.tally import counts_of, tests_by_stratum
from poolwise.model.protocols.trellis import TooTangled
from poolwise.model.tabulated import Tabulated
from poolwise.numerics.arrays import Flags, Ints, renumber
from poolwise.progress import track

MOST_STRATA = 60
"""That pools link, directly or through others."""


@dataclass(frozen=True)
class Part:
    """Some of the strata, with their likelihoods. `is_level` is None for those that share no pool."""

    strata: Ints
    counts: Counts
    is_level: Flags | None = None

    def estimates(self, method: Method) -> Estimates:
        found = method.fitted(self.counts).apply(self.counts)
        if self.is_level is None:
            return found
        found.notes[:] |= np.where(self.is_level, Note.NOT_TOLD_APART, Note.MIXED)
        level, others = np.flatnonzero(self.is_level), np.flatnonzero(~self.is_level)
        if not len(level):
            return found
        # Along a level likelihood, an estimate or a probability would be the prior's alone.
        limits = replace(method, interval="likelihood", threshold=None).apply(self.counts.take(level))
        for name, values in found.columns.items():
            values[level] = limits[name] if name in ("lower", "upper") else np.nan
        served_by = np.full(self.counts.strata, len(found.methods))
        served_by[others] = found.served_by[others]
        stand_in = replace(method, estimator=None, interval="likelihood")
        return replace(found, methods=(*found.methods, stand_in), served_by=served_by)


def _mixed_part(protocol: Protocol, stratum: Ints, strata: int, family: Ints) -> Part:
    """`family` is each individual's set of linked strata."""
    found, members = [], []
    for individuals, own in track(list(protocol.divided(family)), "Estimating"):
        numbers, its_strata = renumber(stratum[individuals], strata)
        members.append(its_strata)
        found.append(profiles(own, numbers))
    order = np.concatenate(members)
    tables = Tabulated.joined([table for each in found for table in each.likelihoods])
    counts = replace(tests_by_stratum(protocol, stratum, strata).take(order), integrated=tables)
    return Part(order, counts, np.concatenate([each.is_level for each in found]))


def parts_of(protocol: Protocol, stratum: Ints, strata: int) -> list[Part]:
    """`stratum` is each individual's."""
    family = linked(stratum[protocol.member], protocol.test, strata)
    sizes = np.bincount(family)
    if sizes.max() > MOST_STRATA:
        raise InputError(
            f"Mixed pools link {sizes.max():,} strata, directly or through others; the limit is {MOST_STRATA}.",
            "mixed_pools",
            f"Use fewer {mention('by')}, or a regression with the strata as terms.",
        )
    is_mixed, parts = sizes[family] > 1, []
    mixed, others = np.flatnonzero(is_mixed[stratum]), np.flatnonzero(~is_mixed[stratum])
    alone = np.flatnonzero(~is_mixed)
    try:
        if len(mixed):
            parts.append(_mixed_part(protocol.of_members(mixed), stratum[mixed], strata, family[stratum[mixed]]))
        if len(alone):
            numbers = np.searchsorted(alone, stratum[others])
            parts.append(Part(alone, counts_of(protocol.of_members(others), numbers, len(alone))))
    except TooTangled:
        # That individual is numbered within its part. The whole protocol is as tangled, and names it by its own number.
        counts_of(protocol, stratum, strata)
        raise
    return parts
