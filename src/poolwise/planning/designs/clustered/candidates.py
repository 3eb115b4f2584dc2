"""Clustered designs, and the search among them by Fisher information (or, for detection, by its exact chance)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Ints
from poolwise.planning.designs.clustered.catch import MOST_CATCH, ClusterDesign
from poolwise.planning.designs.clustered.goals import Goal
from poolwise.planning.search import Costs, Table, close_in


@dataclass(frozen=True)
class Trial:
    """The figures are for one cluster. `outer` is its pools or periods, and `needed` the clusters for the goal."""

    design: ClusterDesign
    outer: int
    pools: float
    individuals: float
    cost: float
    needed: float


@dataclass(frozen=True)
class DesignSpace:
    """`make` builds a design from two whole numbers, each searched in its range.

    A design's goal is judged on at most so many `catches`.
    """

    make: Callable[[int, int], ClusterDesign]
    outer: tuple[int, int]
    inner: tuple[int, int]
    goal: Goal
    costs: Costs
    catches: int = MOST_CATCH

    def _trial(self, outer: int, inner: int) -> Trial:
        design, costs = self.make(outer, inner), self.costs
        poolings = design.poolings()
        pools = sum(chance * n for pooling, chance in poolings for _, n in pooling)
        individuals = sum(chance * k * n for pooling, chance in poolings for k, n in pooling)
        cost = costs.cluster + costs.period * design.periods + costs.pool * pools + costs.individual * individuals
        return Trial(design, outer, pools, individuals, cost, self.goal.needed(design.poolings(self.catches)))

    def search(self, score: Callable[[Trial], float]) -> list[Trial]:
        """The designs tried while closing in on the least of a smooth score, best first."""
        trials: list[Trial] = []

        def best_inner(outer: int) -> float:
            def scores(inner: Ints) -> Table:
                trials.extend(self._trial(outer, value) for value in inner.tolist())
                return {"score": np.array([score(trial) for trial in trials[-len(inner) :]])}

            return close_in(scores, "score", *self.inner, at_once=5)["score"].min()

        def scores(outer: Ints) -> Table:
            return {"score": np.array([best_inner(value) for value in outer.tolist()])}

        close_in(scores, "score", *self.outer, at_once=5)
        return sorted(_usable(trials), key=score)

    def survey(self) -> list[Trial]:
        """Designs from all over the space, for scores that jump. A random catch costs more to judge, and gets fewer."""
        points = (6, 10) if self.make(self.outer[0], self.inner[0]).catch else (20, 40)
        outers, inners = (_ladder(*ends, count) for ends, count in zip((self.outer, self.inner), points, strict=True))
        return _usable([self._trial(outer, inner) for outer in outers for inner in inners])


def _ladder(low: int, high: int, points: int) -> list[int]:
    if high - low < points:
        return list(range(low, high + 1))
    return np.unique(np.geomspace(low, high, points).round()).astype(int).tolist()


def _usable(trials: list[Trial]) -> list[Trial]:
    if usable := [trial for trial in trials if math.isfinite(trial.needed)]:
        return usable
    raise InputError(
        "With one pool a cluster, the mean prevalence cannot be told from its spread between clusters. Plan for "
        "two or more.",
        "pools_per_cluster",
    )
