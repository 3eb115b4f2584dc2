"""The terms of a likelihood that come from pools with one result, for individuals that share one hazard t."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.model.assay import LARGEST_EXPOSURE
from poolwise.model.counts import Counts
from poolwise.model.shared_points import Kinds, SharedPoints, SumOverCells
from poolwise.numerics.arrays import Flags, Floats, Rows, columns_of, weighted_sum
from poolwise.numerics.derivatives import Derivatives

MANY_POOLS = 1e6
"""Past this many pools in a cell, the rounding of a chance near 1 would show in its log."""

# With fewer strata, looking for rows of padding costs more than it saves.
_FEWEST_TO_TRIM = 64


def aligned(table: Floats, t: Floats) -> Floats:
    """A (terms, strata) table, shaped to broadcast against t of shape (strata,) or (points, strata)."""
    return table if t.ndim == 1 else table[:, None]


@dataclass(frozen=True)
class Terms(SumOverCells):
    """The sum of weight * log c over pools that all gave one result, as (terms, strata) tables.

    c is the chance of that result over its greatest value, which is Se for a positive and Sp for a negative:

        c = error + (1 - error) * P(the pool truly is that way)

    `error` is (1 - Sp) / Se for a positive and (1 - Se) / Sp for a negative, or None where that is 0. With
    s = -size * t, the pool is clean with chance exp(s). Since ds/du = s, the derivatives of log c in u = log t are

        first = -+ (1 - error) * s * exp(s) / c        (minus for a positive)
        second = first * (1 + s - first)
    """

    positive: bool
    size: Floats
    weight: Floats
    error: Floats | None = None
    many_pools: bool = False

    @classmethod
    def of(cls, counts: Counts, positive: bool, keep: Flags, weight: Floats) -> "Terms":
        """From the kept cells."""
        se, sp = counts.sensitivity, counts.specificity
        error = (1 - sp) / se if positive else (1 - se) / sp
        many_pools = bool(weight.max(initial=0) > MANY_POOLS)
        if not error.any():
            size, weight = counts.padded(keep, (counts.size, 1.0), (weight, 0.0))
            return cls(positive, size, weight, None, many_pools)
        size, weight, errors = counts.padded(keep, (counts.size, 1.0), (weight, 0.0), (error, 0.5))
        return cls(positive, size, weight, errors, many_pools)

    @property
    def cost(self) -> int:
        return len(self.size)

    def take(self, rows: Rows) -> "Terms":
        error = None if self.error is None else columns_of(self.error, rows)
        return Terms(self.positive, columns_of(self.size, rows), columns_of(self.weight, rows), error, self.many_pools)

    @cached_property
    def kinds(self) -> Kinds | None:
        if self.error is None:
            return Kinds.of(self.weight, self.size)
        return Kinds.of(self.weight, self.size, self.error)

    def _one_pool_each(self, kinds: Kinds) -> "Terms":
        size, error = kinds.fields[0], None if self.error is None else kinds.fields[1]
        return Terms(self.positive, size, np.ones_like(size), error, self.many_pools)

    def shared_value(self, kinds: Kinds, points: SharedPoints) -> Floats:
        return kinds.total(self._one_pool_each(kinds).value, points)

    def shared_slope(self, kinds: Kinds, points: SharedPoints) -> Floats:
        return kinds.total(lambda t: self._one_pool_each(kinds).derivatives(t).first, points)

    def value(self, t: Floats) -> Floats:
        terms = self._without_padding()
        if self.positive and self.error is None and not self.many_pools:
            return terms._value_for_true_positives(t)
        log_clean = terms._log_clean(t)
        return terms._sum_of_logs(terms._chance(log_clean, t), log_clean, t)

    def _value_for_true_positives(self, t: Floats) -> Floats:
        """log(1 - exp(s)), in one array. It is the default method's inner loop."""
        values = aligned(self.size, t) * -t
        np.expm1(values, out=values)
        np.negative(values, out=values)
        return weighted_sum(self.weight, np.log(values, out=values))

    def derivatives(self, t: Floats) -> Derivatives:
        log_clean = self._log_clean(t)
        chance = self._chance(log_clean, t)
        slope = np.exp(log_clean) * (-log_clean if self.positive else log_clean)
        first = self._times_reliability(slope, t) / chance
        second = first * (1 + log_clean - first)
        value = self._sum_of_logs(chance, log_clean, t)
        return Derivatives(value, weighted_sum(self.weight, first), weighted_sum(self.weight, second))

    def _log_clean(self, t: Floats) -> Floats:
        """s."""
        return np.maximum(aligned(self.size, t) * -t, -LARGEST_EXPOSURE)

    def _times_reliability(self, values: Floats, t: Floats) -> Floats:
        return values if self.error is None else (1 - aligned(self.error, t)) * values

    def _chance(self, log_clean: Floats, t: Floats) -> Floats:
        """c."""
        truly = -np.expm1(log_clean) if self.positive else np.exp(log_clean)
        return truly if self.error is None else aligned(self.error, t) + self._times_reliability(truly, t)

    def _sum_of_logs(self, chance: Floats, log_clean: Floats, t: Floats) -> Floats:
        logs = np.log(chance)
        if self.many_pools:
            shortfall = self._times_reliability(np.exp(log_clean) if self.positive else -np.expm1(log_clean), t)
            logs = np.where(shortfall < 0.5, np.log1p(-np.minimum(shortfall, 0.5)), logs)
        return weighted_sum(self.weight, logs)

    def _without_padding(self) -> "Terms":
        """Without the rows that are padding for all of these strata."""
        if self.weight.shape[1] < _FEWEST_TO_TRIM:
            return self
        used = slice(1 + np.flatnonzero(self.weight.any(axis=1)).max(initial=0))
        error = None if self.error is None else self.error[used]
        return Terms(self.positive, self.size[used], self.weight[used], error, self.many_pools)
