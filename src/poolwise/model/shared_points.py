"""Sums over the cells of many strata, at points that the strata share.

Cells of one size and assay are a kind. A kind's term at a point is the same in every stratum, so it is worked out once,
and the strata's sums are a product of matrices. Only the order of the additions changes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats, Ints, coded, group, sums

_FEWEST_STRATA = 32
# With more kinds than this for each cell of a stratum, the matrix of weights would be nearly all zeros.
_MOST_KINDS_A_CELL = 16
# Beside its kinds, each set of points takes about as long as this many more.
_OVERHEAD_IN_KINDS = 60


@dataclass(frozen=True)
class SharedPoints:
    """`u` has a column for each set of points. Column i of an answer is for `strata[i]`, at the set `which[i]`."""

    u: Floats
    which: Ints
    strata: Ints

    @classmethod
    def for_all(cls, u: Floats, strata: int) -> "SharedPoints":
        """One set of points, for every stratum."""
        return cls(u[:, None], np.zeros(strata, dtype=np.intp), np.arange(strata))

    @classmethod
    def among(cls, keys: Floats, strata: Ints, points: Callable[[Ints], Floats]) -> "SharedPoints":
        """Equal columns of `keys` have the same points, which `points` gives for a choice of the columns."""
        # Sorting by one number brings equal columns together. A tie between unequal ones only makes more sets.
        order = np.argsort(keys.sum(axis=0))
        is_new = np.append(True, np.diff(keys.take(order, axis=1)).any(axis=0))
        which = np.empty_like(order)
        which[order] = is_new.cumsum() - 1
        return cls(points(order[is_new]), which, strata)

    @cached_property
    def each_u(self) -> Floats:
        """As (points, columns)."""
        return self.u.take(self.which, axis=1)

    @cached_property
    def each_t(self) -> Floats:
        return np.exp(self.u).take(self.which, axis=1)

    def tilt(self, power: float, rate: Floats, constant: Floats | None) -> Floats:
        """power * u - rate * t + constant, as (points, columns). It is built in place, as such tables are large."""
        total = np.exp(self.u).take(self.which, axis=1)
        total *= -rate
        if constant is not None:
            total += constant
        for row, u in zip(total, power * self.u, strict=True):
            row += u.take(self.which)
        return total

    @cached_property
    def columns_by_set(self) -> list[Ints]:
        order, ends = np.argsort(self.which), np.bincount(self.which).cumsum().tolist()
        return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


class Kinds(NamedTuple):
    """`fields` say what each kind is, as (1, kinds) tables. `weights` is (strata, kinds)."""

    fields: list[Floats]
    weights: Floats

    @classmethod
    def of(cls, weight: Floats, *fields: Floats) -> "Kinds | None":
        """From (cells, strata) tables. None where the strata have too little in common."""
        cells, strata = weight.shape
        if strata < _FEWEST_STRATA or cells < 2 or not len(used := np.flatnonzero(weight)):
            return None
        values = [field.take(used) for field in fields]
        kind, first = group(len(used), *map(coded, values))
        if len(first) > _MOST_KINDS_A_CELL * cells:
            return None
        weights = sums(used % strata * len(first) + kind, weight.take(used), strata * len(first))
        return cls([each[None, first] for each in values], weights.reshape(strata, -1))

    def total(self, term: Callable[[Floats], Floats], points: SharedPoints) -> Floats:
        """The weighted sums, as (points, columns). `term` maps a (points, kinds) table of t to each kind's term."""
        t, kinds = np.exp(points.u.T), self.weights.shape[1]
        terms = term(np.broadcast_to(t.reshape(-1, 1), (t.size, kinds))).reshape(*t.shape, kinds)
        if len(terms) == 1:
            return terms[0] @ self.weights.take(points.strata, axis=0).T
        totals = np.empty((len(points.which), len(points.u)))
        for of_set, columns in zip(terms, points.columns_by_set, strict=True):
            totals[columns] = self.weights.take(points.strata[columns], axis=0) @ of_set.T
        return totals.T


class SumOverCells(ABC):
    """A factor of a kernel that can be found by kinds."""

    size: Floats
    """A (cells, strata) table."""

    @property
    @abstractmethod
    def kinds(self) -> Kinds | None: ...

    @abstractmethod
    def shared_value(self, kinds: Kinds, points: SharedPoints) -> Floats: ...

    @abstractmethod
    def shared_slope(self, kinds: Kinds, points: SharedPoints) -> Floats:
        """In u."""

    def kinds_if_quicker(self, points: SharedPoints) -> Kinds | None:
        if self.kinds is None:
            return None
        work_by_kinds = points.u.shape[1] * (self.kinds.weights.shape[1] + _OVERHEAD_IN_KINDS)
        return self.kinds if work_by_kinds < len(points.which) * len(self.size) else None
