"""The observation model's fast case: all of a stratum's individuals share one hazard t, and u = log t.

    log L = sum over the stratum's cells of  y log pi + (m - y) log(1 - pi)

With full sensitivity, log(1 - pi) = log Sp - size * t. A stratum then needs only the individuals in its negative pools
and its few positive cells. A Beta prior has the same form, as if it were more pools (Luo 2012, section 2), so one class
serves for likelihoods, priors and posteriors.
"""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from poolwise.model.counts import Counts
from poolwise.model.diluted import Diluted
from poolwise.model.integrated import Integrated, with_accuracy_integrated
from poolwise.model.shared_points import Kinds, SharedPoints, SumOverCells
from poolwise.model.tabulated import INTERPOLATION_ERROR, Tabulated
from poolwise.model.terms import MANY_POOLS, Terms
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.binomial import log_choose
from poolwise.numerics.derivatives import Derivatives

# Working arrays of this many numbers stay in the processor's cache.
_CACHE_ELEMENTS = 2**15


class Factor(Protocol):
    """Any smooth factor of a kernel, on the log scale. It is given t, and its derivatives are in u."""

    @property
    def cost(self) -> int:
        """The numbers that one evaluation works through."""

    def take(self, rows: Rows) -> "Factor": ...
    def value(self, t: Floats) -> Floats: ...
    def derivatives(self, t: Floats) -> Derivatives: ...


@dataclass(frozen=True, slots=True)
class Kernel:
    """log f = factors + power * u - rate * t + constant, for each stratum of a batch.

    The other fields only guide searches. `positives` and `in_positives`, the positive pools and their individuals,
    say where the peak is likely to be. `individuals` bounds those behind the kernel, so it has no feature far below
    t = 1 / individuals. `unimodal` promises a single peak.
    """

    factors: tuple[Factor, ...]
    rate: Floats
    positives: Floats
    in_positives: Floats
    individuals: Floats
    power: float = 0.0
    constant: Floats | None = None
    unimodal: bool = True

    @classmethod
    def flat(cls, counts: Counts) -> "Kernel":
        """f = 1, for those strata."""
        zero = np.zeros(counts.strata)
        return cls((), zero, zero, zero, counts.individuals)

    @classmethod
    def of_factor(cls, counts: Counts, factor: Factor) -> "Kernel":
        """A likelihood of those strata that has no special form."""
        return replace(cls.flat(counts), positives=counts.total_positives).with_factor(factor)

    @property
    def strata(self) -> int:
        return len(self.rate)

    @property
    def error(self) -> float:
        """The error in its values, beyond rounding."""
        is_interpolated = any(isinstance(factor, Tabulated | Integrated) for factor in self.factors)
        return INTERPOLATION_ERROR if is_interpolated else 0.0

    def take(self, rows: Rows) -> "Kernel":
        if isinstance(rows, slice) and rows.stop is None:
            return self
        factors = tuple(factor.take(rows) for factor in self.factors)
        guides = self.positives[rows], self.in_positives[rows], self.individuals[rows]
        constant = None if self.constant is None else self.constant[rows]
        return Kernel(factors, self.rate[rows], *guides, self.power, constant, self.unimodal)

    def tilted(self, rate: Any = 0.0, power: float = 0.0) -> "Kernel":
        """This times t ** power * exp(-rate * t)."""
        guides = self.positives, self.in_positives, self.individuals + np.abs(rate)
        return Kernel(self.factors, self.rate + rate, *guides, self.power + power, self.constant, self.unimodal)

    def with_positives(self, weight: Any, size: Any) -> "Kernel":
        """This times (1 - exp(-size * t)) ** weight: the chance that so many more pools are truly positive."""
        if not np.any(weight):
            return self
        size, weight = (np.broadcast_to(values, (1, self.strata)).astype(float) for values in (size, weight))
        terms = Terms(True, size, weight, many_pools=bool(weight.max() > MANY_POOLS))
        members = weight[0] * size[0]
        return replace(
            self,
            factors=(*self.factors, terms),
            positives=self.positives + weight[0],
            in_positives=self.in_positives + members,
            individuals=self.individuals + np.abs(members),
        )

    def times(self, other: "Kernel") -> "Kernel":
        """The product of two likelihoods of the same strata."""
        constants = [kernel.constant for kernel in (self, other) if kernel.constant is not None]
        return Kernel(
            (*self.factors, *other.factors),
            self.rate + other.rate,
            self.positives + other.positives,
            self.in_positives + other.in_positives,
            self.individuals + other.individuals,
            self.power + other.power,
            np.sum(constants, axis=0) if constants else None,
            self.unimodal and other.unimodal,
        )

    def with_factor(self, factor: Factor) -> "Kernel":
        return replace(self, factors=(*self.factors, factor), unimodal=False)

    def value(self, u: Floats) -> Floats:
        """log f, where u has the shape (strata,) or (points, strata)."""
        if chunks := self._chunks(u):
            return np.concatenate([self.take(rows)._value(u[..., rows]) for rows in chunks], axis=-1)
        return self._value(u)

    def derivatives(self, u: Floats) -> Derivatives:
        if chunks := self._chunks(u):
            parts = [self.take(rows)._derivatives(u[..., rows]) for rows in chunks]
            return Derivatives(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))
        return self._derivatives(u)

    @property
    def has_kinds(self) -> bool:
        """Whether it is quicker at points that strata share."""
        return any(isinstance(factor, SumOverCells) and factor.kinds for factor in self.factors)

    def shared_value(self, points: SharedPoints) -> Floats:
        rest, by_kinds = self._split(points)
        total = rest.value(points.each_u) if rest.factors else points.tilt(rest.power, rest.rate, rest.constant)
        for factor, kinds in by_kinds:
            total += factor.shared_value(kinds, points)
        return total

    def shared_slope(self, points: SharedPoints) -> Floats:
        rest, by_kinds = self._split(points)
        total = rest.derivatives(points.each_u).first if rest.factors else rest.power - rest.rate * points.each_t
        for factor, kinds in by_kinds:
            total += factor.shared_slope(kinds, points)
        return total

    def _split(self, points: SharedPoints) -> tuple["Kernel", list[tuple[SumOverCells, Kinds]]]:
        """What must be found for each column of the points, and the factors that can be found by kinds."""
        rest: list[Factor] = []
        by_kinds: list[tuple[SumOverCells, Kinds]] = []
        for factor in self.factors:
            if isinstance(factor, SumOverCells) and (kinds := factor.kinds_if_quicker(points)):
                by_kinds.append((factor, kinds))
            else:
                rest.append(factor)
        return replace(self, factors=tuple(rest)).take(points.strata), by_kinds

    def _value(self, u: Floats) -> Floats:
        t = np.exp(u)
        total = self.power * u - self.rate * t
        for factor in self.factors:
            total += factor.value(t)
        return total if self.constant is None else total + self.constant

    def _derivatives(self, u: Floats) -> Derivatives:
        t = np.exp(u)
        decay = self.rate * -t
        total = (
            Derivatives(decay + self.power * u, decay + self.power, decay)
            if self.power
            else Derivatives(decay, decay, decay)
        )
        for factor in self.factors:
            total = total.plus(factor.derivatives(t))
        return total if self.constant is None else total._replace(value=total.value + self.constant)

    def _chunks(self, u: Floats) -> list[slice]:
        """Slices of the strata that keep the working arrays in cache; none if all fit."""
        if self.strata == 1:
            return []
        work = u.size * sum(factor.cost for factor in self.factors)
        if work <= 2 * _CACHE_ELEMENTS:
            return []
        step = max(1, self.strata * _CACHE_ELEMENTS // work)
        return [slice(start, start + step) for start in range(0, self.strata, step)]


def likelihood(counts: Counts) -> Kernel:
    """The log probability of each stratum's results, pool by pool. For that of its counts, add `log_orderings`."""
    if counts.integrated:
        return Kernel.of_factor(counts, counts.integrated)
    if counts.doubt:
        return Kernel.of_factor(counts, with_accuracy_integrated(counts))
    if counts.finest:
        assert counts.polynomials, "Tests that share individuals are not independent pools."
        return Kernel.of_factor(counts, counts.polynomials)
    if counts.dilution:
        return Kernel.of_factor(counts, Diluted.of(counts, counts.size))
    negatives = counts.pools - counts.positives
    never_misses = counts.sensitivity == 1
    factors = [Terms.of(counts, True, counts.positives > 0, counts.positives)]
    if (may_be_missed := (negatives > 0) & ~never_misses).any():
        factors.append(Terms.of(counts, False, may_be_missed, negatives))
    perfect, constant = not counts.imperfect.any(), None
    if not perfect:
        # The greatest chance of each result, which `Terms` divides out.
        constant = counts.total(counts.positives * np.log(counts.sensitivity) + negatives * np.log(counts.specificity))
    return Kernel(
        tuple(factor for factor in factors if factor.cost),
        rate=counts.total(negatives * counts.size * never_misses),
        positives=counts.total_positives,
        in_positives=counts.total(counts.positives * counts.size),
        individuals=counts.individuals,
        constant=constant,
        unimodal=perfect,
    )


def log_orderings(counts: Counts) -> Floats:
    """The log of the number of ways in which each stratum's pools can give its counts. Retests have no counts."""
    if counts.finest:
        return np.zeros(counts.strata)
    return counts.total(log_choose(counts.pools, counts.positives))


def likelihood_table(counts: Counts, u: Floats) -> Floats:
    """Every stratum's log likelihood (a row) at the same points u.

    Its users multiply the rows, which an uncertain accuracy would tie together.
    """
    counts.assay.check_known()
    logs = np.empty((counts.strata, len(u)))
    for block in counts.blocks(np.arange(counts.strata)):
        logs[block] = likelihood(counts.take(block)).shared_value(SharedPoints.for_all(u, len(block))).T
    return logs
