"""The likelihood of pooled results, written once, as a function of u = log t.

    log L = sum of y log P(positive) + (m - y) log P(negative)    over a stratum's cells

With full sensitivity the second sum is -t times the individuals in negative pools, so a stratum needs
only that total and its few positive cells. A Beta prior has the same form, as if it were more pools,
so one class serves for likelihoods, priors and posteriors.
"""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Rows
from poolwise.numerics.binomial import log_choose
from poolwise.numerics.tabulated import INTERPOLATION_ERROR, Tabulated

# exp(-300) is as good as 0, and smaller values are slow to compute with.
LARGEST_EXPOSURE = 300.0
_CACHE_ELEMENTS = 2**15
# Past this many pools in a cell, the rounding of log(1 - tiny) would show.
_MANY_POOLS = 1e6

Slopes = tuple[Floats, Floats, Floats]
"""A function's value, and its first two derivatives in u."""


def aligned(table: Floats, t: Floats) -> Floats:
    """A (terms, strata) table, shaped to broadcast against t of shape (strata,) or (points, strata)."""
    return table if t.ndim == 1 else table[:, None]


def weighted(weight: Floats, terms: Floats) -> Floats:
    return np.einsum("k...,k...->...", weight, terms)


@dataclass(frozen=True, slots=True)
class Terms:
    """Pools that all gave one result, as (terms, strata) tables.

    The chance of that result, over its greatest possible value, is error + (1 - error) * x, where x is
    the chance that the pool truly is that way. `error` is None where the result is never wrong.
    """

    positive: bool
    size: Floats
    weight: Floats
    error: Floats | None = None
    many: bool = False

    def take(self, rows: Rows) -> "Terms":
        error = None if self.error is None else self.error[:, rows]
        return Terms(self.positive, self.size[:, rows], self.weight[:, rows], error, self.many)

    def exposure(self, t: Floats) -> Floats:
        """Minus the exposure of each term's pools."""
        x = aligned(self.size, t) * -t
        return np.maximum(x, -LARGEST_EXPOSURE, out=x)

    def chance(self, x: Floats, t: Floats) -> Floats:
        truly = np.expm1(x) if self.positive else np.exp(x)
        if self.error is None:
            return np.negative(truly, out=truly) if self.positive else truly
        error = aligned(self.error, t)
        truly *= error - 1 if self.positive else 1 - error
        truly += error
        return truly

    def steepness(self, x: Floats, t: Floats, chance: Floats) -> tuple[Floats, Floats]:
        """The first two derivatives in u of each term's log chance."""
        first = np.exp(x)
        first *= x
        first /= chance
        if self.error is not None:
            first *= 1 - aligned(self.error, t)
        if self.positive:
            np.negative(first, out=first)
        second = x - first
        second += 1
        second *= first
        return first, second

    def _total_log(self, x: Floats, t: Floats, chance: Floats) -> Floats:
        if self.many:
            otherwise = np.exp(x) if self.positive else -np.expm1(x)
            otherwise *= 1 if self.error is None else 1 - aligned(self.error, t)
            logs = np.where(otherwise < 0.5, np.log1p(-np.minimum(otherwise, 0.5)), np.log(chance))
        else:
            logs = np.log(chance, out=chance)
        return weighted(self.weight, logs)

    def _trimmed(self) -> "Terms":
        """Without the rows that are padding for all of these strata. Blocks are sorted so that many are."""
        if self.weight.shape[1] < 64:
            return self
        used = slice(1 + np.flatnonzero(self.weight.any(axis=1)).max(initial=0))
        error = None if self.error is None else self.error[used]
        return Terms(self.positive, self.size[used], self.weight[used], error, self.many)

    def value(self, t: Floats) -> Floats:
        terms = self._trimmed()
        x = terms.exposure(t)
        return terms._total_log(x, t, terms.chance(x, t))

    def slopes(self, t: Floats) -> Slopes:
        x = self.exposure(t)
        chance = self.chance(x, t)
        first, second = self.steepness(x, t, chance)
        return self._total_log(x, t, chance), weighted(self.weight, first), weighted(self.weight, second)


class Factor(Protocol):
    """Any smooth factor of a kernel, on the log scale. `size` has a row for each of its terms."""

    @property
    def size(self) -> Floats: ...
    def take(self, rows: Rows) -> "Factor": ...
    def value(self, t: Floats) -> Floats: ...
    def slopes(self, t: Floats) -> Slopes: ...


@dataclass(frozen=True, slots=True)
class Kernel:
    """log f = factors + power * u - rate * t + constant, for each stratum of a batch.

    `unimodal` promises a single peak, which spares the search for others. `count` and `mass` are the
    positive pools and their individuals: they say where the peak is likely to be. `scale` bounds the
    individuals behind the kernel, so it has no feature far below t = 1 / scale.
    """

    factors: tuple[Factor, ...]
    rate: Floats
    count: Floats
    mass: Floats
    scale: Floats
    power: float = 0.0
    unimodal: bool = True

    @property
    def strata(self) -> int:
        return len(self.rate)

    @property
    def error(self) -> float:
        """The error in its values, beyond rounding."""
        return INTERPOLATION_ERROR if any(isinstance(factor, Tabulated) for factor in self.factors) else 0.0

    def take(self, rows: Rows) -> "Kernel":
        if isinstance(rows, slice) and rows.stop is None:
            return self
        arrays = self.rate[rows], self.count[rows], self.mass[rows], self.scale[rows]
        return Kernel(tuple(f.take(rows) for f in self.factors), *arrays, self.power, self.unimodal)

    def tilted(self, rate: Any = 0.0, power: float = 0.0) -> "Kernel":
        """This times t ** power * exp(-rate * t)."""
        arrays = self.rate + rate, self.count, self.mass, self.scale + np.abs(rate)
        return Kernel(self.factors, *arrays, self.power + power, self.unimodal)

    def with_positives(self, weight: Any, size: Any) -> "Kernel":
        """This times the chance that `weight` more pools of `size` are truly positive."""
        if not np.any(weight):
            return self
        size, weight = (np.broadcast_to(a, (1, self.strata)).astype(float) for a in (size, weight))
        terms = Terms(True, size, weight, many=bool(weight.max() > _MANY_POOLS))
        mass = weight[0] * size[0]
        arrays = self.rate, self.count + weight[0], self.mass + mass, self.scale + np.abs(mass)
        return Kernel((*self.factors, terms), *arrays, self.power, self.unimodal)

    def with_factor(self, factor: Factor) -> "Kernel":
        return replace(self, factors=(*self.factors, factor), unimodal=False)

    def _chunks(self, u: Floats) -> list[slice]:
        """Slices of the strata that keep the working arrays in cache; none if all fit."""
        work = u.size * sum(len(factor.size) for factor in self.factors)
        if work <= 2 * _CACHE_ELEMENTS or self.strata == 1:
            return []
        step = max(1, self.strata * _CACHE_ELEMENTS // work)
        return [slice(start, start + step) for start in range(0, self.strata, step)]

    def value(self, u: Floats) -> Floats:
        if chunks := self._chunks(u):
            return np.concatenate([self.take(rows)._value(u[..., rows]) for rows in chunks], axis=-1)
        return self._value(u)

    def _value(self, u: Floats) -> Floats:
        t = np.exp(u)
        total = self.power * u - self.rate * t
        for factor in self.factors:
            total += factor.value(t)
        return total

    def slopes(self, u: Floats) -> Slopes:
        if chunks := self._chunks(u):
            parts = [self.take(rows)._slopes(u[..., rows]) for rows in chunks]
            value, first, second = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
            return value, first, second
        return self._slopes(u)

    def _slopes(self, u: Floats) -> Slopes:
        t = np.exp(u)
        value = first = second = self.rate * -t
        if self.power:
            value, first = value + self.power * u, first + self.power
        for factor in self.factors:
            more = factor.slopes(t)
            value, first, second = value + more[0], first + more[1], second + more[2]
        return value, first, second


def result_terms(counts: Counts, positive: bool, keep: Flags, weight: Floats) -> Terms:
    """The kept cells, as terms for a positive or for a negative result."""
    se, sp = counts.sensitivity, counts.specificity
    error = (1 - sp) / se if positive else (1 - se) / sp
    many = bool(weight.max(initial=0) > _MANY_POOLS)
    fields = [(counts.size, 1.0), (weight, 0.0)] + [(error, 0.5)] * bool(error.any())
    size, weight, *errors = counts.padded(keep, *fields)
    return Terms(positive, size, weight, errors[0] if errors else None, many)


def likelihood(counts: Counts) -> Kernel:
    """The log likelihood of each stratum, less `log_constant`."""
    if counts.integrated:
        zero = np.zeros(counts.strata)
        return Kernel((), zero, counts.total_positives, zero, counts.individuals).with_factor(counts.integrated)
    negatives = counts.pools - counts.positives
    certain = counts.sensitivity == 1
    doubtful = (negatives > 0) & ~certain
    factors = [result_terms(counts, True, counts.positives > 0, counts.positives)]
    if doubtful.any():
        factors.append(result_terms(counts, False, doubtful, negatives))
    return Kernel(
        tuple(factor for factor in factors if len(factor.size)),
        rate=counts.total(negatives * counts.size * certain),
        count=counts.total_positives,
        mass=counts.total(counts.positives * counts.size),
        scale=counts.individuals,
        unimodal=not counts.imperfect.any(),
    )


def log_constant(counts: Counts) -> Floats:
    """What `likelihood` leaves out of the log probability of the counts: the part free of prevalence."""
    negatives = counts.pools - counts.positives
    orders = log_choose(counts.pools, counts.positives)
    greatest = counts.positives * np.log(counts.sensitivity) + negatives * np.log(counts.specificity)
    return counts.total(orders + greatest)
