"""Random effects on the rows of a table, and their most likely values for given spreads.

An effect gives each of its levels d coefficients b = F u, where u is standard normal, and adds z . b to the predictor
of that level's rows. A slope, a nested factor and a smooth term, which has one level, are all of this form. With the
loadings A = F'z, the posterior of u has the precision H = I + A W A', where W is the rows' observed information.
Levels of the first effect share no row, so H is an arrowhead, and the work is linear in their number.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.inference.latent.laplace import NotConverged
from poolwise.inference.latent.linear_model import LinearModel
from poolwise.model.observation import LogLikelihood
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.arrowhead import Arrowhead, Inverse

_MOST_STEPS, _LONGEST_STEP, _CONVERGED_STEP, _ROUNDING = 80, 3.0, 1e-6, 1e-12
# The third derivative is the change in the second over this step of the predictor.
_STEP = 1e-5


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


def _products(index: Ints, count: int, left: Floats, right: Floats) -> Floats:
    """For each value of the index, the sum over its rows of left times right: (count, len(left), len(right))."""
    if count == 1:
        return (left @ right.T)[None]
    totals = [np.bincount(index, one * other, count) for one in left for other in right]
    return np.array(totals, dtype=float).T.reshape(count, len(left), len(right))


def _applied(matrices: Floats, index: Ints, vectors: Floats) -> Floats:
    """Each row's matrix times its vector."""
    if len(matrices) == 1:
        return matrices[0] @ vectors
    return np.einsum("rij,jr->ir", matrices.take(index, axis=0), vectors)


class Loadings:
    """The matrix A, which is never written out. `values` has each effect's part of it, as (d, rows)."""

    def __init__(self, effects: Sequence[Effect], values: Sequence[Floats]) -> None:
        self.effects, self.values = effects, values
        self._starts = np.cumsum([0, *(effect.size for effect in effects)]).tolist()
        self.size: int = self._starts[-1]

    @classmethod
    def of(cls, effects: Sequence[Effect], factors: Sequence[Floats]) -> "Loadings":
        return cls(effects, [factor.T @ effect.z for effect, factor in zip(effects, factors, strict=True)])

    def split(self, u: Floats) -> list[Floats]:
        """By effect, as (levels, d)."""
        spans = zip(self.effects, self._starts, strict=False)
        return [u[start : start + effect.size].reshape(effect.levels, -1) for effect, start in spans]

    def by_row(self, u: Floats) -> list[Floats]:
        """Each row's own u, by effect, as (d, rows), or as (d, 1) where all rows have the same."""
        pairs = zip(self.effects, self.split(u), strict=True)
        return [part.T if effect.levels == 1 else part.T.take(effect.level, axis=1) for effect, part in pairs]

    def predictor(self, u: Floats) -> Floats:
        """A'u."""
        return np.sum([(a * own).sum(axis=0) for a, own in zip(self.values, self.by_row(u), strict=True)], axis=0)

    def projected(self, by_row: Floats) -> Floats:
        """A r."""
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

    def information(self, weight: Floats) -> Arrowhead:
        """A W A'."""
        levels, d, shared = self.effects[0].levels, len(self.values[0]), self.size - self._starts[1]
        matrix = Arrowhead(np.zeros((levels, d, d)), np.zeros((levels, d, shared)), np.zeros((shared, shared)))
        weighted = [weight * values for values in self.values]
        for i, j, index, block in self._blocks(matrix):
            count = block.size // (block.shape[-2] * block.shape[-1])
            block[...] = _products(index, count, weighted[i], self.values[j]).reshape(block.shape)
        return matrix._replace(shared=np.triu(matrix.shared) + np.triu(matrix.shared, 1).T)

    def covariances(self, covariance: Arrowhead) -> list[Floats]:
        """Of each row's predictor with its own u, by effect, as (d, rows)."""
        found: list[Floats] = [np.zeros(values.shape) for values in self.values]
        for i, j, index, block in self._blocks(covariance):
            matrices = block.reshape(-1, *block.shape[-2:])
            found[i] += _applied(matrices, index, self.values[j])
            if i != j:
                found[j] += _applied(matrices.mT, index, self.values[i])
        return found

    def variance(self, covariances: Sequence[Floats]) -> Floats:
        """Of each row's predictor."""
        return np.sum([(a * each).sum(axis=0) for a, each in zip(self.values, covariances, strict=True)], axis=0)


def _precision(model: LinearModel, loadings: Loadings, found: LogLikelihood, floor: float = -np.inf) -> Arrowhead:
    """H, with no row's or pool's information below the floor."""
    matrix = loadings.information(np.maximum(-found.curvature, floor))
    if found.coupling:
        rows, by_pool = model.observations.first_rows, model.observations.by_pool
        effects = [Effect(effect.level[rows], effect.levels, effect.z) for effect in loadings.effects]
        pools = Loadings(effects, [by_pool(values * found.coupling.slope) for values in loadings.values])
        more = pools.information(np.maximum(-found.coupling.curvature, floor))
        matrix = Arrowhead(*map(np.add, matrix, more))
    matrix.add_to_diagonal(np.ones(loadings.size))
    return matrix


@dataclass(frozen=True)
class Mode:
    """The most likely u, with the predictor `eta` there, the log likelihood's derivatives, and the inverse of H."""

    model: LinearModel
    loadings: Loadings
    u: Floats
    eta: Floats
    found: LogLikelihood
    inverse: Inverse

    @property
    def laplace(self) -> float:
        """The log likelihood with u integrated out: l - u'u / 2 - log det H / 2."""
        return float(self.found.value.sum() - self.u @ self.u / 2 + self.inverse.log_determinant() / 2)

    @cached_property
    def covariances(self) -> list[Floats]:
        return self.loadings.covariances(self.inverse.on_arrowhead())

    @cached_property
    def variance(self) -> Floats:
        return self.loadings.variance(self.covariances)

    @cached_property
    def third(self) -> Floats:
        """Each row's third derivative. Rows that share a pool have none of their own, and are given 0."""
        if self.found.coupling:
            return np.zeros(len(self.eta))
        return (self.model.in_predictor(self.eta + _STEP).curvature - self.found.curvature) / _STEP

    @cached_property
    def shift(self) -> Floats:
        """From the mode of u to its mean: the solution for l''' v / 2, where v is each predictor's variance."""
        return self.inverse.times(self.loadings.projected(self.third * self.variance / 2))


def find_mode(model: LinearModel, offset: Floats | float, loadings: Loadings, u: Floats) -> Mode:
    """By Newton's method from `u`, halving any step that loses."""
    best = -np.inf
    step: Floats = np.zeros(len(u))
    for _ in range(_MOST_STEPS):
        trial = u + step
        eta = offset + loadings.predictor(trial)
        found = model.in_predictor(eta)
        value = found.value.sum() - trial @ trial / 2
        if not value >= best - _ROUNDING * abs(best):
            step = step / 2
            continue
        u, best, is_concave = trial, value, True
        try:
            inverse = Inverse(_precision(model, loadings, found))
        except np.linalg.LinAlgError:
            # A test that errs makes the likelihood convex in places, though never at a maximum.
            inverse, is_concave = Inverse(_precision(model, loadings, found, floor=0)), False
        step = inverse.times(loadings.projected(found.score) - u)
        moved = np.abs(loadings.predictor(step)).max()
        if max(moved, np.abs(step).max()) < _CONVERGED_STEP and is_concave:
            return Mode(model, loadings, u, eta, found, inverse)
        step *= _LONGEST_STEP / max(moved, _LONGEST_STEP)
    raise NotConverged
