"""The likelihood of pools whose members' hazards depend on covariates.

A pool's exposure is the sum of its rows' hazards, and its likelihood is the engine's, for a pool of 1 with
that hazard. A retest multiplies in the member's own likelihood, and updates that member's hazard by Bayes's
rule; the pool's result is then judged on the updated hazards.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poolwise.model.counts import Counts
from poolwise.model.likelihood import LARGEST_EXPOSURE, Kernel, Slopes, likelihood
from poolwise.model.links import Link
from poolwise.numerics.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Observations:
    """Rows sorted by cluster and then by pool. `weight` is the individuals that a row stands for in its pool.

    `pools` has a stratum for each pool, and `retests` one for each of the `retested` rows, all of size 1.
    `pool` is None where each row is a pool (or a count of like pools).
    """

    x: Floats
    weight: Floats
    pools: Counts
    pool: Ints | None = None
    cluster: Ints | None = None
    retested: Ints | None = None
    retests: Counts | None = None

    @property
    def imperfect(self) -> bool:
        """A test that errs puts a floor under each result's chance, so the likelihood can have several maxima."""
        return bool(self.pools.imperfect.any() or (self.retests is not None and self.retests.imperfect.any()))

    def part(self, start: int, stop: int) -> "Observations":
        """The rows of some whole clusters."""
        rows = slice(start, stop)
        pool = None if self.pool is None else self.pool[rows] - self.pool[start]
        pools = np.arange(start, stop) if self.pool is None else np.arange(self.pool[start], self.pool[stop - 1] + 1)
        cluster = None if self.cluster is None else self.cluster[rows] - self.cluster[start]
        retested = retests = None
        if (
            self.retested is not None
            and self.retests
            and len(inside := np.arange(*np.searchsorted(self.retested, [start, stop])))
        ):
            retested, retests = self.retested[inside] - start, self.retests.take(inside)
        return Observations(self.x[rows], self.weight[rows], self.pools.take(pools), pool, cluster, retested, retests)


@dataclass(frozen=True)
class Derivatives:
    """In the linear predictor. `value` is by pool, and `slope` and `bend` by row.

    Where pools have several rows, the Hessian also has `pool_bend` times the outer product of each pool's
    sum of `lever` times covariates.
    """

    value: Floats
    slope: Floats
    bend: Floats
    lever: Any = None
    pool_bend: Any = None


def _in_hazard(kernel: Kernel, t: Floats) -> Slopes:
    t = np.maximum(t, 1e-40)
    value, first, second = kernel.slopes(np.log(t))
    return value, first / t, (second - first) / (t * t)


def starts(groups: Ints) -> Ints:
    return np.flatnonzero(np.diff(groups, prepend=-1))


class PoolModel:
    """Linear predictors may have a leading axis, for the nodes of a random intercept."""

    def __init__(self, data: Observations, link: Link) -> None:
        self.data, self._link, self._kernel = data, link, likelihood(data.pools)
        self.pool_starts = None if data.pool is None else starts(data.pool)

    @cached_property
    def _retests(self) -> tuple[Kernel, Floats, Flags]:
        """Their likelihood, its log at a hazard of 0, and those that settle a member's state for certain."""
        counts = self.data.retests
        assert counts
        kernel = likelihood(counts)
        certain = np.where(counts.positives > 0, counts.specificity, counts.sensitivity) == 1
        return kernel, kernel.value(np.full(counts.strata, -300.0)), certain

    def by_pool(self, values: Floats) -> Floats:
        return values if self.pool_starts is None else np.add.reduceat(values, self.pool_starts, axis=-1)

    def derivatives(self, eta: Floats) -> Derivatives:
        data = self.data
        t, rise, curve = (part * data.weight for part in self._link(eta))
        own = np.zeros((3, *eta.shape)) if data.retests else None
        if own is not None and data.retests:
            rows, (kernel, at_zero, certain) = data.retested, self._retests
            value, first, second = _in_hazard(kernel, t[..., rows])
            own[:, ..., rows] = (
                value,
                first * rise[..., rows],
                second * rise[..., rows] ** 2 + first * curve[..., rows],
            )
            t[..., rows] = np.where(certain, LARGEST_EXPOSURE * data.retests.positives, t[..., rows] + value - at_zero)
            rise[..., rows] = (rise[..., rows] + own[1][..., rows]) * ~certain
            curve[..., rows] = (curve[..., rows] + own[2][..., rows]) * ~certain
        value, first, second = _in_hazard(self._kernel, self.by_pool(t))
        if data.pool is None:
            return Derivatives(value, first * rise, first * curve + second * rise * rise)
        slope, bend = first[..., data.pool] * rise, first[..., data.pool] * curve
        if own is not None:
            value, slope, bend = value + self.by_pool(own[0]), slope + own[1], bend + own[2]
        return Derivatives(value, slope, bend, rise, second)

    def evaluate(self, beta: Floats) -> tuple[float, Floats, Floats]:
        """The log likelihood, its gradient and its Hessian."""
        x = self.data.x.T
        found = self.derivatives(beta @ x)
        hessian = (x * found.bend) @ x.T
        if found.lever is not None:
            levers = self.by_pool(x * found.lever)
            hessian += (levers * found.pool_bend) @ levers.T
        return float(found.value.sum()), x @ found.slope, hessian
