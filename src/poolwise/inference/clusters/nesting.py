"""The likelihood of nested clusters. Integrating a level out is a matrix product for each value of its SD."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poolwise.model.counts import Counts
from poolwise.model.likelihood import likelihood
from poolwise.model.scale import U_ZERO
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.grids import Grid, Smoother

LOGIT_REACH = 600.0
_BASE_SCALE, _BASE_STEP = 2.5, 0.2
_STEP_PER_WIDTH = 0.35
_FINEST = 1 / 150
_LOG_FLOOR = -230.0


@dataclass(frozen=True)
class Nesting:
    """`counts` has one stratum for each innermost cluster. `parents[level]` gives each cluster's parent.

    Level 0 is the outermost, and its clusters all have parent 0. With one level, a cluster may stand for
    several like it, or for a fraction of one: that is its entry in `copies`.
    """

    counts: Counts
    parents: tuple[Ints, ...]
    copies: Floats | None = None

    @cached_property
    def _all_pools(self) -> Counts:
        return self.counts if self.copies is None else self.counts.scaled(self.copies)

    @cached_property
    def typical_size(self) -> float:
        counts = self._all_pools
        return float(counts.typical_size @ counts.individuals / counts.individuals.sum())

    @cached_property
    def overall(self) -> tuple[float, float]:
        """The rough logit and width of all the pools taken together."""
        logit, width = rough_logits(self._all_pools, np.zeros(self.counts.strata, int))
        return float(logit[0]), float(width[0])

    def ancestors(self, level: int) -> Ints:
        """Each innermost cluster's cluster at that level."""
        cluster: Ints = np.arange(self.counts.strata)
        for parent in self.parents[:level:-1]:
            cluster = parent[cluster]
        return cluster


def rough_logits(counts: Counts, cluster: Ints) -> tuple[Floats, Floats]:
    """About where each cluster's likelihood changes on the logit scale, and its least width there."""
    pools, positives, individuals = (
        np.bincount(cluster, v) for v in (counts.total_pools, counts.total_positives, counts.individuals)
    )
    share = (positives + 0.5) / (pools + 1)
    exposure = -np.log1p(-share)
    information = pools * exposure**2 * (1 - share) / share
    return np.log(np.expm1(exposure * pools / individuals)), 1 / np.sqrt(information + 1)


class NestedLikelihood:
    """The likelihood on a grid of mu and of each level's SD.

    `sharpest` is the least width, on the logit scale, that anything on the innermost grid may have.
    """

    def __init__(self, nesting: Nesting, mu: Floats, sds: list[Floats], sharpest: float = 1.0) -> None:
        from scipy.sparse import csr_array

        self._parents, self._sds, self._last = nesting.parents, sds, len(sds) - 1
        self._centre = nesting.overall[0]
        self._matrices: list[list[Floats]] = []
        targets, reach = mu, 0.0
        for level, sd in enumerate(sds):
            reach = np.hypot(reach, 10 * sd[-1])
            logit, width = rough_logits(nesting.counts, nesting.ancestors(level))
            if level < self._last:
                # Variation further in blurs a cluster's likelihood, the less the more children it has.
                width = np.hypot(width, sds[level + 1][0] / np.sqrt(np.bincount(nesting.parents[level + 1])))
            span = max(mu[0] - reach, -LOGIT_REACH), min(mu[-1] + reach, LOGIT_REACH)
            self.grid = self._grid(span, logit, np.minimum(width, sharpest if level == self._last else 1))
            smoother = Smoother(self.grid, targets)
            self._matrices.append([smoother.matrix(value).T for value in sd])
            if level == 0:
                self._narrow = [smoother.is_narrow(value) for value in sd]
                self._below = np.clip(np.searchsorted(self.grid.points, mu) - 1, 0, len(self.grid.points) - 2)
            targets = self.grid.points

        # A cluster sharper than the grid is blunted to it; the spread between such clusters dwarfs the change.
        local = np.interp(logit, self.grid.points, self.grid.step)
        counts = nesting.counts.scaled(np.minimum(1, (width / (1.2 * local)) ** 2))
        solved, twin = counts.distinct()
        self._twin = np.searchsorted(solved, twin)
        self._table = self._tabulated(counts.take(solved))
        children = [np.arange(len(parent)) for parent in self._parents[:-1]] + [self._twin]
        self._sums = [
            csr_array((np.ones(len(parent)) if nesting.copies is None else nesting.copies, (parent, child)))
            for parent, child in zip(self._parents, children, strict=True)
        ]

    def _grid(self, span: tuple[float, float], logit: Floats, width: Floats) -> Grid:
        places = [(self._centre, _BASE_SCALE, _BASE_STEP)]
        step = _STEP_PER_WIDTH * width
        sharp = step < _BASE_STEP * np.hypot(1, (logit - self._centre) / _BASE_SCALE)
        if sharp.any():
            low, high = (logit - 2 * width)[sharp].min(), (logit + 2 * width)[sharp].max()
            finest = min(max(step[sharp].min(), _FINEST * (high - low) / 2), 0.9 * _BASE_STEP)
            places.append(((low + high) / 2, max((high - low) / 2, 12 * finest), finest))
        return Grid.dense_at(*span, places)

    def _tabulated(self, counts: Counts) -> Floats:
        u = np.log(np.logaddexp(0, np.maximum(self.grid.points, U_ZERO)))[:, None]
        logs = np.empty((counts.strata, len(u)))
        for block in counts.blocks(np.arange(counts.strata)):
            logs[block] = likelihood(counts.take(block)).value(np.broadcast_to(u, (len(u), len(block)))).T
        return _scaled(logs)[0]

    def _integrated(self, level: int, table: Floats, wanted: Any = True) -> Iterator[tuple[int, Floats, Floats]]:
        """For each SD: its index, each cluster's likelihood given its parent's logit, and the parents' logs."""
        for index in np.flatnonzero(np.broadcast_to(wanted, len(self._sds[level]))):
            smoothed = np.maximum(table @ self._matrices[level][index], 1e-200)
            yield int(index), smoothed, self._sums[level] @ np.log(smoothed)

    def _outermost(self, table: Floats) -> Iterator[Floats]:
        """For each SD, the outermost clusters' log likelihoods given mu.

        Far down a steep tail, the polynomial that stands in for a narrow Gaussian can go negative. The truth is
        then at least about the lesser of the two values beside it.
        """
        least = np.maximum(np.minimum(table[:, self._below], table[:, self._below + 1]) / 2, 1e-200)
        for matrix, narrow in zip(self._matrices[0], self._narrow, strict=True):
            floor = least if narrow.all() else np.where(narrow, least, 1e-200) if narrow.any() else 1e-200
            smoothed = table @ matrix
            yield np.log(np.maximum(smoothed, floor, out=smoothed), out=smoothed)

    def log_likelihood(self, level: int | None = None, table: Floats | None = None) -> Floats:
        """Up to a constant, with axes (innermost SD, ..., outermost SD, mu)."""
        level, table = (self._last, self._table) if level is None or table is None else (level, table)
        if level == 0:
            copies = self._sums[0].toarray()[0] if self._last == 0 else np.ones(len(table))
            return np.stack([copies @ logs for logs in self._outermost(table)])
        found = []
        for _, _, logs in self._integrated(level, table):
            scaled, offset = _scaled(logs)
            found.append(self.log_likelihood(level - 1, scaled) + offset)
        return np.stack(found)

    def of_each_cluster(self) -> Floats:
        """For one level: the log likelihoods, each up to a constant, with axes (cluster, SD, mu)."""
        return np.stack(list(self._outermost(self._table)), axis=1)[self._twin]

    def cluster_masses(self, posterior: Floats, level: int | None = None, table: Floats | None = None) -> Floats:
        """Each innermost cluster's posterior on `grid`, by passing the posterior of mu and the SDs back down."""
        level, table = (self._last, self._table) if level is None or table is None else (level, table)
        rows: Any = self._twin if level == self._last else slice(None)
        total = np.zeros((len(self._parents[level]), table.shape[1]))
        for index, smoothed, logs in self._integrated(
            level, table, posterior.reshape(len(posterior), -1).sum(axis=1) > 1e-7
        ):
            above = (
                self.cluster_masses(posterior[index], level - 1, _scaled(logs)[0]) if level else posterior[index][None]
            )
            share = np.where(smoothed[rows] > 1e-100, above[self._parents[level]] / smoothed[rows], 0)
            total += share @ self._matrices[level][index].T
        return total * table[rows]


def _scaled(logs: Floats) -> tuple[Floats, float]:
    """Each row over its greatest value, and the log of all that was divided out."""
    top = logs.max(axis=1, keepdims=True)
    return np.exp(np.maximum(logs - top, _LOG_FLOOR)), float(top.sum())
