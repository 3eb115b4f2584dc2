"""The vector index, abundance times infection rate summed over species, and its interval.

The limits of the rates and of the abundance are combined by the method of variance estimates recovery,
so they work with any estimator and interval for the rate. With abundances a and
rates r whose limit on one side is l, the index is V = sum(a r), and its limit on that side comes in two steps:

    from the rates alone    R = V -+ sqrt(sum(a^2 (l - r)^2))
    with the catches        log(limit / V) = -+ sqrt(log(R / V)^2 + log(C / V)^2)

where C is the limit from the catches alone, whose mean is taken to be Gamma-distributed. An uncertain accuracy moves
all species' rates together, so their margins a (l - r) are then added as they are, and not by their squares.
Neither limit of the sum is less than that of one species alone.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Floats, Ints, sums
from poolwise.numerics.normal import normal_cdf

# The k of `relative_variance`: as small as keeps the coverage in benchmarks/vector_index.py clear of 0.92.
_SKEW_ALLOWANCE = 2.0
# Stands in for a catch of 0 as a divisor. Its square is still a float.
_NO_CATCH = 1e-150


@dataclass(frozen=True)
class Catches:
    """Trap visits in strata, and what they caught. A visit with no entry in `count` caught nothing."""

    strata: int
    species: int
    stratum: Ints
    effort: Floats
    visit: Ints
    kind: Ints
    count: Floats

    @property
    def nights(self) -> Floats:
        return sums(self.stratum, self.effort, self.strata)

    @property
    def caught(self) -> Floats:
        """(strata, species)."""
        cell = self.stratum[self.visit] * self.species + self.kind
        return sums(cell, self.count, self.strata * self.species).reshape(self.strata, self.species)

    def repeated(self, homes: Ints, strata: int) -> "Catches":
        """Each visit counted once for each row of `homes`, which gives every stratum its place among the new ones."""
        copies = len(homes)
        visit = self.visit + len(self.effort) * np.arange(copies)[:, None]
        return Catches(
            strata,
            self.species,
            stratum=homes[:, self.stratum].ravel(),
            effort=np.tile(self.effort, copies),
            visit=visit.ravel(),
            kind=np.tile(self.kind, copies),
            count=np.tile(self.count, copies),
        )

    def relative_variance(self, weight: Floats) -> Floats:
        """The squared relative error of the weighted catch per night, from its spread between visits.

        Taking the species together allows for their being caught in the same traps. Few visits can agree
        by luck, so one more is imagined, as far from the mean as the mean is from 0; and the error is never
        less than Poisson's.

        Where a few visits hold most of the catch, the spread understates the error. For Gamma catches the moment
        estimate is spread / (1 - S), where S is the sum of the visits' squared shares of the catch. That has no
        bound, so spread * (1 + k S) stands in for it, up to the error of a single visit, which is 1.
        """
        weights = weight[self.stratum[self.visit], self.kind]
        per_visit = sums(self.visit, weights * self.count, len(self.effort))
        total = np.maximum(sums(self.stratum, per_visit, self.strata), _NO_CATCH)
        expected = total[self.stratum] * self.effort / self.nights[self.stratum]
        spread = sums(self.stratum, (per_visit - expected) ** 2, self.strata) / total**2
        visits = np.maximum(np.bincount(self.stratum, minlength=self.strata), 1)
        poisson = sums(self.stratum[self.visit], weights**2 * self.count, self.strata) / total**2
        concentration = sums(self.stratum, per_visit**2, self.strata) / total**2
        plain = spread + 1 / visits**2
        skewed = np.minimum(plain + _SKEW_ALLOWANCE * concentration * spread, 1)
        return np.max([plain, skewed, poisson], axis=0)


def _clean_allowance(shape: Floats, z: float) -> Floats:
    """What doubt about the abundance multiplies the upper limit by, where no pool was positive.

    A Poisson count is 0 with chance exp(-x) at a mean of x. If its mean varies as a Gamma of this shape, it is so at
    shape * (exp(x / shape) - 1). The factor is the second mean over the first, where exp(-x) is both tails beyond z.
    """
    from scipy.special import exprel

    return exprel(-np.log(2 * normal_cdf(-abs(z))) / shape)


def _summed_index(
    catches: Catches, abundance: Floats, rates: tuple[Floats, Floats, Floats], z: float, tied: bool
) -> Floats:
    """The index summed over species, with its limits. The tables are (strata, species), and 0 drops one out.

    `rates` holds each rate's estimate, lower limit and upper limit.
    """
    from scipy.special import gammaincinv

    rate, lower, upper = rates
    index = (abundance * rate).sum(axis=1)
    # With no positive pool the index is 0, and the rates' upper limits weigh the species.
    weight = np.where((index > 0)[:, None], rate, upper)
    shape = 1 / catches.relative_variance(np.where(abundance > 0, weight, 0))
    limits = [index]
    for sign, limit in ((-1, lower), (1, upper)):
        margins = abundance * np.maximum(sign * (limit - rate), 0)
        margin = margins.sum(axis=1) if tied else np.sqrt((margins**2).sum(axis=1))
        from_rates = np.maximum(index + sign * margin, 0)
        # A mean of skewed catches is close to Gamma-distributed.
        from_catches = np.log(shape / gammaincinv(shape, normal_cdf(-sign * abs(z))))
        with np.errstate(divide="ignore", invalid="ignore"):
            both = index * np.exp(sign * np.hypot(np.log(from_rates / index), from_catches))
        limits.append(np.where(index > 0, both, from_rates * _clean_allowance(shape, z)))
    return np.stack(limits)


def index_table(catches: Catches, rates: tuple[Floats, Floats, Floats], z: float, tied: bool = False) -> Floats:
    """Index, lower and upper limit, each as a (strata, species + 1) table whose last column is the total.

    A species that was caught but has no rate is blank, and is left out of the total. One that was not
    caught is 0, with an upper limit from the catch that could have been missed if it has a rate. The rates are `tied`
    if they share an uncertain accuracy.
    """
    nights = np.where(catches.nights > 0, catches.nights, np.nan)[:, None]
    abundance = np.nan_to_num(catches.caught / nights)
    rate, lower, upper = (np.nan_to_num(values) for values in rates)
    choices = np.vstack([np.eye(catches.species), np.ones(catches.species)])
    table = np.stack(
        [_summed_index(catches, abundance * choice, (rate, lower, upper), z, tied) for choice in choices], axis=2
    )
    # A Poisson catch of this mean is 0 as often as the tail beyond z.
    unseen_catch = -np.log(normal_cdf(-abs(z)))
    missed = np.where(abundance == 0, unseen_catch / nights * upper, 0)
    table[2, :, :-1] = np.maximum(table[2, :, :-1], missed)
    # The sum is at least each of its parts, and so is either of its limits.
    table[1:, :, -1] = table[1:].max(axis=2)
    caught, blank = abundance > 0, np.isnan(rates[0])
    no_index = np.column_stack([caught & blank, caught.any(axis=1) & ~(caught & ~blank).any(axis=1)])
    no_limits = caught & ~blank & np.isnan(rates[2])
    table[1:, np.column_stack([no_limits, no_limits.any(axis=1)])] = np.nan
    table[:, no_index | np.isnan(nights)] = np.nan
    return table
