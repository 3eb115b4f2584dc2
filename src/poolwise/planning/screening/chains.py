"""The chance that a chain of pools, each inside the last, all test positive.

Tests are independent given who is infected, and a pool's result depends only on its size and on the number j of its
infected members. So all that matters of a chain is its *reach*: for each j in its last pool, the chance that all of it
is positive. A part of that pool with i infected has m more beside it, and so

    reach of the part [i] = P(the part is positive | i) * sum over m of P(m) * reach of the pool [i + m]

Counts stop at a cap, which stands for that many or more. Without dilution the cap is 1. With it, the cap is a count
that is never passed in double precision. Arrays have the axes (..., node of the accuracy, case, count), where a case
is a prevalence or a set of specimens.
"""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.binomial import binomial_pmf, likely_counts
from poolwise.numerics.rules import gauss_order

# Beyond this many SDs lies a chance of under 1e-15.
_CAP_IN_SDS = 8.0


class Tally(NamedTuple):
    """For each case, the expected tests in one run, and the infected and the clean who are called positive."""

    tests: Floats
    found: Floats
    false_alarms: Floats


@dataclass(frozen=True)
class Tester:
    """An assay at the nodes of a Gauss rule over its accuracy, of which an exact one has a single node."""

    weights: Floats
    nodes: Assay
    cap: int
    _by_size: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, assay: Assay, tests_in_a_chain: int, largest_size: int, highest_risk: float) -> "Tester":
        """A chain's chance is a polynomial in the accuracy, with a degree for each test."""
        weights, nodes = assay.rule(gauss_order(tests_in_a_chain))
        if assay.dilution is None:
            return cls(weights, nodes, cap=1)
        _, most_infected = likely_counts(largest_size, highest_risk, _CAP_IN_SDS)
        return cls(weights, nodes, cap=min(int(most_infected) + 1, largest_size))

    @cached_property
    def sensitivity(self) -> Floats:
        """For one specimen alone, with the axes (node, case)."""
        return self.positive(1)[..., 1]

    @cached_property
    def false_positive(self) -> Floats:
        return self.positive(1)[..., 0]

    def positive(self, size: int) -> Floats:
        """The chance that a pool tests positive, by its count."""
        size = 1 if self.nodes.dilution is None else size
        if size not in self._by_size:
            chances = np.reshape(self.nodes.by_infected(size), (len(self.weights), 1, size + 1))
            self._by_size[size] = chances[..., np.minimum(np.arange(self.cap + 1), size)]
        return self._by_size[size]

    def positives(self, sizes: Ints) -> Floats:
        """The same for each of the sizes, along a first axis."""
        if self.nodes.dilution is None:
            return np.broadcast_to(self.positive(1), (len(sizes), len(self.weights), 1, 2))
        return np.stack([self.positive(size) for size in sizes.tolist()])

    def average(self, values: Floats) -> Floats:
        """Over the accuracy, of values whose last axes are (node, case)."""
        return np.einsum("n,...nc->...c", self.weights, values)


def binomial_counts(prevalences: Floats, sizes: Any, cap: int) -> Floats:
    """The chances of each count in pools of these sizes, whose axes come first."""
    size = np.asarray(sizes, dtype=float)[..., None, None]
    if cap == 1:
        log_clean = -size * hazard(prevalences)
        return np.stack([np.exp(log_clean), -np.expm1(log_clean)], axis=-1)
    risk = prevalences[:, None]
    return binomial_pmf(np.arange(cap + 1.0), size[..., None], risk, 1 - risk)


def no_members(cases: int, cap: int) -> Floats:
    counts = np.zeros((1, cases, cap + 1))
    counts[..., 0] = 1
    return counts


def with_member(counts: Floats, risk: Floats) -> Floats:
    """The chances of each count, once a member with that risk in each case has joined."""
    moved = counts[..., :-1] * risk[:, None]
    counts = counts.copy()
    counts[..., :-1] -= moved
    counts[..., 1:] += moved
    return counts


def counts_among(risks: Floats, cap: int) -> Floats:
    """The chances of each count, for risks with the axes (case, member)."""
    cases, size = risks.shape
    if (risks == risks[:, :1]).all() and risks.max() < 1:
        return binomial_counts(risks[:, 0], size, cap)
    counts = no_members(cases, cap)
    for risk in risks.T:
        counts = with_member(counts, risk)
    return counts


@cache
def _sums_of_counts(cap: int) -> Ints:
    return np.minimum(np.add.outer(np.arange(cap + 1), np.arange(cap + 1)), cap)


def passed_down(reach: Floats, beside: Floats) -> Floats:
    """The chance that a part gets tested, by its own count. `beside` holds the counts of the rest of the pool."""
    return (reach[..., _sums_of_counts(reach.shape[-1] - 1)] @ beside[..., None])[..., 0]


def chance(reach: Floats, counts: Floats) -> Floats:
    """That a chain is all positive."""
    return np.einsum("...j,...j->...", reach, counts)


def chance_if_infected(reach: Floats, others: Floats) -> Floats:
    """The same, given that one member is infected. `others` holds the counts of the other members."""
    return chance(reach[..., _sums_of_counts(reach.shape[-1] - 1)[1]], others)


def infected_reached(reach: Floats, counts: Floats, infected: Floats) -> Floats:
    """E[j reach[j]], given `infected` = E[j]. It is written as a shortfall, since j may be above the cap."""
    shortfall = (reach[..., -1:] - reach) * np.arange(reach.shape[-1])
    return reach[..., -1] * infected - chance(shortfall, counts)
