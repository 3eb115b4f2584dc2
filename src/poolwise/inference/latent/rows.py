"""A latent model's terms as effects on the rows of a table.

An effect gives each of its levels d coefficients b = F u, and adds z . b to the predictor of that level's rows. So its
loadings are F'z. A slope, a nested factor and a smooth term, which has one level, are all of this form. Levels of the
first effect share no row, so A W A' is an arrowhead, and the work is linear in their number.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.inference.latent.spreads import Spread
from poolwise.model.observation import Coupling
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.arrowhead import Arrowhead

# With more coefficients and rows than these, one sparse product is quicker than a tally for each coefficient.
_MOST_TALLIED, _FEWEST_ROWS_FOR_SPARSE = 2, 2000


@dataclass(frozen=True)
class Effect:
    """`z` has a row for each coefficient. They have `one_sd` and are independent, or else any covariance."""

    level: Ints
    levels: int
    z: Floats
    one_sd: bool = False

    @property
    def size(self) -> int:
        return self.levels * len(self.z)

    @property
    def spread(self) -> Spread:
        return Spread.one_sd(len(self.z)) if self.one_sd else Spread.any_covariance(len(self.z))


def _products(index: Ints, count: int, left: Floats, right: Floats) -> Floats:
    """For each value of the index, the sum over its rows of left times right: (count, len(left), len(right))."""
    if count == 1:
        return (left @ right.T)[None]
    if len(right) > _MOST_TALLIED and len(index) > _FEWEST_ROWS_FOR_SPARSE:
        from scipy.sparse import csc_array

        by_row, each_row = np.ascontiguousarray(right.T), np.arange(len(index) + 1)
        return np.stack([csc_array((one, index, each_row), shape=(count, len(index))) @ by_row for one in left], axis=1)
    totals = [np.bincount(index, one * other, count) for one in left for other in right]
    return np.array(totals, dtype=float).T.reshape(count, len(left), len(right))


def _applied(matrices: Floats, index: Ints, vectors: Floats) -> Floats:
    """Each row's matrix times its vector."""
    if len(matrices) == 1:
        return matrices[0] @ vectors
    return np.einsum("rij,jr->ir", matrices.take(index, axis=0), vectors)


class RowLoadings:
    """`values` has each effect's part of A, as (d, rows)."""

    def __init__(self, effects: Sequence[Effect], values: Sequence[Floats]) -> None:
        self.effects, self.values = effects, values
        self._starts = np.cumsum([0, *(effect.size for effect in effects)]).tolist()
        self.size: int = self._starts[-1]

    def predictor(self, u: Floats) -> Floats:
        total = np.zeros(self.values[0].shape[1])
        for effect, values, start in zip(self.effects, self.values, self._starts, strict=False):
            own = u[start : start + effect.size]
            if effect.levels == 1:
                total += own @ values
            else:
                total += (values * own.reshape(effect.levels, -1).T.take(effect.level, axis=1)).sum(axis=0)
        return total

    def projected(self, by_row: Floats) -> Floats:
        pairs = zip(self.effects, self.values, strict=True)
        return np.concatenate([_products(each.level, each.levels, a, by_row[None]).ravel() for each, a in pairs])

    def _blocks(self, matrix: Arrowhead) -> Iterator[tuple[int, int, Ints, Floats]]:
        """For each pair of effects: each row's pair of levels, and a view of the matrix whose last axes are (d, d)."""
        own = self._starts[1]
        for i, j in itertools.combinations_with_replacement(range(len(self.effects)), 2):
            one, other = self.effects[i], self.effects[j]
            if j == 0:
                yield i, j, one.level, matrix.own
                continue
            columns = slice(self._starts[j] - own, self._starts[j + 1] - own)
            rows = slice(self._starts[i] - own, self._starts[i + 1] - own)
            block = matrix.shared[rows, columns] if i else matrix.cross[:, :, columns]
            block = block.reshape(one.levels, len(one.z), other.levels, len(other.z))
            if i == j:
                yield i, j, one.level, np.einsum("lalb->lab", block)
            else:
                yield i, j, one.level * other.levels + other.level, block.transpose(0, 2, 1, 3)

    def information(self, weight: Floats, coupling: Coupling | None) -> Arrowhead:
        matrix = self._squares([weight * values for values in self.values])
        if not coupling:
            return matrix
        # A pool lies in one level of each effect, so it is one more row, whose loadings are those of its exposure.
        effects = [Effect(effect.level[coupling.first_rows], effect.levels, effect.z) for effect in self.effects]
        pools = RowLoadings(effects, [coupling.exposure_slope(values) for values in self.values])
        return Arrowhead(*map(np.add, matrix, pools._squares([-coupling.hessian_times(each) for each in pools.values])))

    def _squares(self, weighted: Sequence[Floats]) -> Arrowhead:
        """A W A', given each effect's part of A W."""
        levels, d, shared = self.effects[0].levels, len(self.values[0]), self.size - self._starts[1]
        matrix = Arrowhead(np.zeros((levels, d, d)), np.zeros((levels, d, shared)), np.zeros((shared, shared)))
        for i, j, index, block in self._blocks(matrix):
            count = block.size // (block.shape[-2] * block.shape[-1])
            block[...] = _products(index, count, weighted[i], self.values[j]).reshape(block.shape)
        # Only the blocks on and above the diagonal were filled.
        for start, stop in itertools.pairwise(place - self._starts[1] for place in self._starts[1:]):
            matrix.shared[stop:, start:stop] = matrix.shared[start:stop, stop:].T
        return matrix

    def variance(self, covariance: Arrowhead) -> Floats:
        total = np.zeros(self.values[0].shape[1])
        for i, j, index, block in self._blocks(covariance):
            matrices = block.reshape(-1, *block.shape[-2:])
            of_pair = (self.values[i] * _applied(matrices, index, self.values[j])).sum(axis=0)
            total += of_pair if i == j else 2 * of_pair
        return total


@dataclass(frozen=True)
class RowDesign:
    effects: Sequence[Effect]

    @cached_property
    def places(self) -> list[Ints]:
        ends = np.cumsum([effect.size for effect in self.effects])
        pairs = zip(self.effects, ends, strict=True)
        return [np.arange(end - effect.size, end).reshape(effect.levels, -1) for effect, end in pairs]

    def loadings(self, factors: Sequence[Floats]) -> RowLoadings:
        pairs = zip(self.effects, factors, strict=True)
        return RowLoadings(self.effects, [factor.T @ effect.z for effect, factor in pairs])
