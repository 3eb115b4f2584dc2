"""Which groups are compared, and all that is found of each pair. A family is the groups of one stratum."""

from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.compare.pairs import compare_pairs
from poolwise.inference.compare.profile import homogeneity_test
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints, runs

MAX_PAIRS = 10**6


def all_pairs(family: Ints) -> tuple[Ints, Ints]:
    """Each group with each later one of its family.

    >>> [side.tolist() for side in all_pairs(np.array([0, 0, 1, 0]))]
    [[0, 0, 1], [1, 3, 3]]
    """
    order = np.argsort(family, kind="stable")
    family_end = np.bincount(family).cumsum()[family[order]]
    later = family_end - 1 - np.arange(len(order))
    if later.sum() > MAX_PAIRS:
        cause = f"That makes {later.sum():,} pairs; the limit is {MAX_PAIRS:,}."
        raise InputError(cause, "between", f"Give {mention('reference')}.")
    place, step = runs(later)
    return order[place], order[place + step + 1]


def pairs_against(family: Ints, is_reference: Flags) -> tuple[Ints, Ints]:
    """Each other group with its family's reference, in the families that have one."""
    order = np.argsort(family, kind="stable")
    reference = np.full(family.max() + 1, -1)
    reference[family[is_reference]] = np.flatnonzero(is_reference)
    first = order[(reference[family[order]] >= 0) & ~is_reference[order]]
    return first, reference[family[first]]


@dataclass(frozen=True)
class Comparison:
    """One entry a pair. The difference is first - second, and the ratio first / second."""

    first: Ints
    second: Ints
    first_estimate: Floats
    second_estimate: Floats
    difference_limits: tuple[Floats, Floats]
    ratio_limits: tuple[Floats, Floats]
    prob_greater: Floats
    prior_decides: Flags
    """The posterior says which group is greater, and the likelihood does not back it."""
    likelihood_stands_in: Flags
    """The classical limits that were asked for have no variance to work with."""
    homogeneity: tuple[Floats, ...]
    """The statistic, degrees of freedom and p-value of the test that the groups of the pair's family are alike."""
    correlations: Floats | None

    @property
    def difference(self) -> Floats:
        return self.first_estimate - self.second_estimate

    @property
    def ratio(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.first_estimate / self.second_estimate

    @property
    def excludes_zero(self) -> Flags:
        lower, upper = self.difference_limits
        return (lower > 0) | (upper < 0)


def compare_groups(
    method: Method,
    counts: Counts,
    estimates: Floats,
    family: Ints,
    first: Ints,
    second: Ints,
    correlations: Floats | None = None,
) -> Comparison:
    """`correlations` are those of each pair's estimates, where the groups share clusters."""
    found = compare_pairs(method, counts, first, second, correlations)
    prior_decides = found.prior_decides == 1
    # A prior that the user chose is their own evidence. The default one is nobody's.
    if isinstance(method.prior, DefaultPrior):
        found.prob_greater[prior_decides] = np.nan
    needs_a_variance = method.interval not in ("guarded", "equal-tailed", "likelihood")
    test = homogeneity_test(counts, family, int(family.max()) + 1)
    if correlations is not None:
        # The test takes the groups as independent.
        for values in test:
            values[:] = np.nan
    return Comparison(
        first,
        second,
        np.where(np.isnan(found.first_estimate), estimates[first], found.first_estimate),
        np.where(np.isnan(found.second_estimate), estimates[second], found.second_estimate),
        difference_limits=(found.lower, found.upper),
        ratio_limits=(found.ratio_lower, found.ratio_upper),
        prob_greater=found.prob_greater,
        prior_decides=prior_decides,
        likelihood_stands_in=(found.saturated == 1) & needs_a_variance,
        homogeneity=tuple(values[family[first]] for values in test),
        correlations=correlations,
    )
