"""The vector index of strata and their roll-ups, with the gaps between the pool table and the trap table.

A table here is (strata, species), or (strata, species + 1) with the total over species last.
"""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.totals import apply_with_totals
from poolwise.inference.vector_index import Catches, index_table
from poolwise.inference.verdicts import BELOW, INCONCLUSIVE, verdicts
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import TINY, Flags, Floats, Ints, Texts
from poolwise.numerics.normal import limit_z, normal_cdf

# Standard deviations beyond which a normal has no mass that a float can hold.
_FAR = 40
# With no positive pool the estimate is 0. Jeffreys's median is then about this share of the upper limit.
_MEDIAN_OF_NOTHING = 0.09


@dataclass(frozen=True)
class TrappedStrata:
    """`counts` has a stratum for each stratum and species, the species running fastest."""

    counts: Counts
    catches: Catches
    is_total: Flags
    uneven: Flags
    """The totals that cover a stratum which only one of the tables has."""
    has_overdrawn_part: Flags
    """For each row and species: whether one of the strata that it covers is `overdrawn`."""

    @classmethod
    def of(cls, counts: Counts, catches: Catches) -> "TrappedStrata":
        none = np.zeros(catches.strata, dtype=bool)
        return cls(counts, catches, none, none, np.zeros(catches.caught.shape, dtype=bool))

    @property
    def trapped(self) -> Flags:
        return np.bincount(self.catches.stratum, minlength=self.catches.strata) > 0

    @property
    def tested(self) -> Flags:
        return self.counts.cells.reshape(self.catches.strata, -1).sum(axis=1) > 0

    @property
    def overdrawn(self) -> Flags:
        """For each row and species: whether more were tested than caught."""
        caught = self.catches.caught
        return (self.counts.individuals.reshape(caught.shape) > caught) & (self.catches.nights > 0)[:, None]

    def rolled_up(self, member: Ints, into: Ints, is_total: Flags) -> "TrappedStrata":
        """Stratum `member[i]` is part of row `into[i]`. `member` runs through all the strata once for each roll-up."""
        catches, species = self.catches, self.catches.species
        member_cells, into_cells = ((rows[:, None] * species + np.arange(species)).ravel() for rows in (member, into))
        counts = self.counts.take(member_cells).merged(into_cells, len(is_total) * species)
        caught = np.bincount(catches.stratum[catches.visit], minlength=catches.strata) > 0
        one_sided = (self.tested & ~self.trapped) | (caught & ~self.tested)
        uneven = is_total & (np.bincount(into, one_sided[member], len(is_total)) > 0)
        overdrawn_parts = np.bincount(into_cells, self.overdrawn.ravel()[member_cells], counts.strata)
        catches = catches.repeated(into.reshape(-1, catches.strata), len(is_total))
        return TrappedStrata(counts, catches, is_total, uneven, overdrawn_parts.reshape(-1, species) > 0)


@dataclass(frozen=True)
class VectorIndex:
    """Its tables all have the column for the total, which `rates` lacks."""

    strata: TrappedStrata
    rates: Estimates
    index: Floats
    lower: Floats
    upper: Floats
    untested: Flags
    """Caught, but with no rate."""
    overdrawn: Flags
    """More were tested than caught."""
    uneven: Flags
    ceiling: Floats
    """The upper limit that a verdict of below must clear. It is infinite where a part of the index is missing."""

    def verdicts(self, threshold: float) -> Texts:
        found = verdicts(self.lower.ravel(), self.upper.ravel(), threshold).reshape(self.index.shape)
        found[(found == BELOW) & (self.ceiling > threshold)] = INCONCLUSIVE
        return found

    def prob_below(self, threshold: float) -> Floats:
        """The index's cube root (Wilson and Hilferty, 1931) is taken as normal on each side of the estimate.

        So it is a half at the estimate, and agrees with each limit. It is NaN where a part of the index is missing.
        """
        method = self.rates.methods[0]
        if method.bound != "both":
            return np.full(self.index.shape, np.nan)
        median = np.where(self.index > 0, self.index, _MEDIAN_OF_NOTHING * self.upper)
        limit = np.where(threshold > median, self.upper, self.lower)
        sd = np.maximum(np.abs(np.cbrt(limit) - np.cbrt(median)), TINY) / limit_z(method.level, "both")
        z = np.clip(np.cbrt(threshold) - np.cbrt(median), -_FAR * sd, _FAR * sd) / sd
        below = np.reshape([normal_cdf(each) for each in z.ravel().tolist()], z.shape)
        return np.where(np.isfinite(self.ceiling), below, np.nan)

    def rates_with_totals(self) -> Estimates:
        """For the method of each row. A total names its species' if they share one, and else the one asked for."""
        methods, served_by = self.rates.methods, self.rates.served_by.reshape(len(self.index), -1)
        priors = [method.prior for method in methods]
        asked = np.array([priors.index(prior) for prior in priors])
        shared = (served_by == served_by[:, :1]).all(axis=1)
        total = np.where(shared, served_by[:, 0], asked[served_by[:, 0]])
        return replace(self.rates, served_by=np.column_stack([served_by, total]).ravel())


def plain_rates(method: Method, strata: TrappedStrata) -> Estimates:
    is_total = np.repeat(strata.is_total, strata.catches.species) if strata.is_total.any() else None
    return apply_with_totals(method, strata.counts, is_total)


def estimate_index(rates: Estimates, strata: TrappedStrata, fewer_traps: bool) -> VectorIndex:
    """`fewer_traps` says that the catch is that of some traps, and the pools those of all."""
    catches, method = strata.catches, rates.methods[0]
    shape = catches.strata, catches.species
    rate, rate_lower, rate_upper = (rates[name].reshape(shape) for name in ("estimate", "lower", "upper"))
    z, tied = limit_z(method.level, method.bound), strata.counts.doubt is not None
    index, lower, upper = index_table(catches, (rate, rate_lower, rate_upper), z, tied)

    caught, tested = catches.caught, strata.counts.individuals.reshape(shape)
    untested = (caught > 0) & np.isnan(rate)
    # Another stratum's spare catch would hide a part that the trap table lacks.
    overdrawn = strata.overdrawn if fewer_traps else strata.has_overdrawn_part | strata.overdrawn
    uneven = strata.uneven[:, None] & ~np.isnan(index)
    # By how much the catch may understate the abundance.
    shortfall = np.where(overdrawn, np.inf, 1.0)
    if fewer_traps:
        # The other traps' pools explain an excess. The index must then be low even if all had been caught in these.
        np.divide(tested, caught, out=shortfall, where=overdrawn & (caught > 0))
    shortfall[untested] = np.inf
    shortfall = np.column_stack([shortfall, shortfall.max(axis=1)])
    known = np.isfinite(shortfall) & ~uneven
    ceiling = np.multiply(upper, shortfall, out=np.full(known.shape, np.inf), where=known)

    if method.bound == "lower":
        upper = np.where(np.isnan(upper), np.nan, np.inf)
    elif method.bound == "upper":
        lower = np.where(np.isnan(lower), np.nan, 0.0)
    return VectorIndex(strata, rates, index, lower, upper, _with_any(untested), _with_any(overdrawn), uneven, ceiling)


def _with_any(flags: Flags) -> Flags:
    return np.column_stack([flags, flags.any(axis=1)])
