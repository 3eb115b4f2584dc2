"""The search among clustered designs by Fisher information (or, for detection, by its exact chance)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Ints
from poolwise.planning.costs import Costs
from poolwise.planning.designs.clustered.catch import MOST_CATCH, ClusterDesign, FixedPools
from poolwise.planning.designs.clustered.goals import Goal
from poolwise.planning.ranking import Table
from poolwise.planning.search import close_in

_TRIED_AT_ONCE = 5
# The outer and inner values that `spanning` tries. A random catch costs more to judge, and gets fewer.
_POINTS_IF_FIXED, _POINTS_IF_RANDOM = (20, 40), (6, 10)


@dataclass(frozen=True)
class Candidate:
    """The figures are means for one cluster. `outer` is its pools or periods, and `needed` the goal's clusters."""

    design: ClusterDesign
    outer: int
    pools: float
    individuals: float
    cost: float
    needed: float

    @property
    def total_cost(self) -> float:
        return self.needed * self.cost


@dataclass(frozen=True)
class DesignSpace:
    """`make` builds a design from two whole numbers, each within its range, ends included.

    `outer` is the pools of a fixed design, or the periods of a random catch. `inner` is the pool size, or the number
    of pools that a catch is split into.
    """

    make: Callable[[int, int], ClusterDesign]
    outer: tuple[int, int]
    inner: tuple[int, int]

    @property
    def has_choice(self) -> bool:
        return self.outer[0] < self.outer[1] or self.inner[0] < self.inner[1]


@dataclass(frozen=True)
class Candidates:
    """A design's need for clusters is judged on at most so many `catches`."""

    space: DesignSpace
    goal: Goal
    costs: Costs
    catches: int = MOST_CATCH
    _known: dict[tuple[int, int], Candidate] = field(default_factory=dict, init=False, compare=False)

    def _candidate(self, outer: int, inner: int) -> Candidate:
        """Each is kept, since one plan may search the space for several scores."""
        if (outer, inner) not in self._known:
            self._known[outer, inner] = self._judged(outer, inner)
        return self._known[outer, inner]

    def _judged(self, outer: int, inner: int) -> Candidate:
        design, costs = self.space.make(outer, inner), self.costs
        poolings = design.poolings()
        pools = sum(chance * count for pooling, chance in poolings for _, count in pooling)
        individuals = sum(chance * size * count for pooling, chance in poolings for size, count in pooling)
        periods = 0 if isinstance(design, FixedPools) else design.periods
        cost = costs.cluster + costs.period * periods + costs.pool * pools + costs.individual * individuals
        return Candidate(design, outer, pools, individuals, cost, self.goal.needed(design.poolings(self.catches)))

    def closing_in(self, score: Callable[[Candidate], float]) -> list[Candidate]:
        """The designs tried while closing in on the least of a smooth score, best first."""
        tried: list[Candidate] = []

        def inner_scores(outer: int, inners: Ints) -> Table:
            candidates = [self._candidate(outer, inner) for inner in inners.tolist()]
            tried.extend(candidates)
            return {"score": np.array([score(candidate) for candidate in candidates])}

        def least_score(outer: int) -> float:
            return close_in(partial(inner_scores, outer), "score", *self.space.inner, _TRIED_AT_ONCE)["score"].min()

        def outer_scores(outers: Ints) -> Table:
            return {"score": np.array([least_score(outer) for outer in outers.tolist()])}

        close_in(outer_scores, "score", *self.space.outer, _TRIED_AT_ONCE)
        return sorted(_usable(tried), key=score)

    def spanning(self) -> list[Candidate]:
        """Designs from all over the space, for scores that jump."""
        space = self.space
        fixed = isinstance(space.make(space.outer[0], space.inner[0]), FixedPools)
        outer_points, inner_points = _POINTS_IF_FIXED if fixed else _POINTS_IF_RANDOM
        outers, inners = _ladder(*space.outer, outer_points), _ladder(*space.inner, inner_points)
        return _usable([self._candidate(outer, inner) for outer in outers for inner in inners])


def _ladder(low: int, high: int, points: int) -> list[int]:
    if high - low < points:
        return list(range(low, high + 1))
    return np.unique(np.geomspace(low, high, points).round()).astype(int).tolist()


def _usable(candidates: list[Candidate]) -> list[Candidate]:
    usable = [candidate for candidate in candidates if math.isfinite(candidate.needed)]
    if not usable:
        raise InputError(
            "With one pool a cluster, the mean prevalence cannot be told from its spread between clusters.",
            "pools_per_cluster",
            "Plan for two or more.",
        )
    return usable
