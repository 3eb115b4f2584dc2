"""The search for the cheapest clustered design."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.core.arrays import Ints
from poolwise.core.assay import Assay
from poolwise.core.errors import MAX_POOLS, InputError
from poolwise.planning.clustered.catch import ClusterDesign
from poolwise.planning.clustered.goals import DetectionGoal, Goal
from poolwise.planning.search import OPTIONS_SHOWN, Costs, Table, close_in, variance_per_pool


@dataclass(frozen=True)
class Trial:
    """The figures are for one cluster."""

    design: ClusterDesign
    pools: float
    individuals: float
    cost: float
    needed: float


@dataclass(frozen=True)
class DesignSpace:
    """`make` builds a design from two whole numbers, each searched in its range."""

    make: Callable[[int, int], ClusterDesign]
    outer: tuple[int, int]
    inner: tuple[int, int]


def _try(design: ClusterDesign, goal: Goal, costs: Costs) -> Trial:
    poolings = design.poolings()
    pools = sum(chance * n for pooling, chance in poolings for _, n in pooling)
    individuals = sum(chance * k * n for pooling, chance in poolings for k, n in pooling)
    cost = costs.cluster + costs.period * design.periods + costs.pool * pools + costs.individual * individuals
    return Trial(design, pools, individuals, cost, goal.needed(poolings))


def search(space: DesignSpace, goal: Goal, costs: Costs, per_cost: bool) -> list[Trial]:
    """The designs tried, best first: by clusters needed, times their cost if `per_cost`."""
    trials: list[Trial] = []

    def score(trial: Trial) -> float:
        return trial.needed * (trial.cost if per_cost else 1)

    def best_inner(outer: int) -> float:
        def scores(inner: Ints) -> Table:
            trials.extend(_try(space.make(outer, value), goal, costs) for value in inner.tolist())
            return {"score": np.array([score(trial) for trial in trials[-len(inner) :]])}

        return close_in(scores, "score", *space.inner, at_once=5)["score"].min()

    close_in(
        lambda outer: {"score": np.array([best_inner(value) for value in outer.tolist()])},
        "score",
        *space.outer,
        at_once=5,
    )
    usable = sorted((trial for trial in trials if np.isfinite(trial.needed)), key=score)
    if not usable:
        raise InputError(
            "With one pool a cluster, the mean prevalence cannot be told from its spread between clusters. Plan for "
            "two or more.",
            "pools_per_cluster",
        )
    return usable


def described(trials: list[Trial], goal: Goal, assay: Assay, clusters_for: Callable[[Trial], float] | None) -> Table:
    """The best few. `clusters_for` says how many clusters a design gets; without it, figures are per cluster."""
    rows = []
    for trial in trials[:OPTIONS_SHOWN]:
        design, poolings = trial.design, trial.design.poolings()
        row: dict[str, float] = {"pools_per_cluster": design.pools or trial.pools}
        row |= {"size": design.size or trial.individuals / trial.pools} | (
            {"periods": design.periods} if design.catch else {}
        )
        if clusters_for:
            if not 1 <= (clusters := clusters_for(trial)) <= MAX_POOLS:
                continue
            count = math.ceil(clusters - 1e-9)
            row = (
                {"clusters": count}
                | row
                | {name: count * getattr(trial, name) for name in ("pools", "individuals", "cost")}
            )
            row |= goal.achieved(poolings, count) | {"prob_all_positive": goal.clusters.all_positive(poolings) ** count}
        if not isinstance(goal, DetectionGoal):
            variance = goal.clusters.variance(poolings)
            alone = float(variance_per_pool(goal.clusters.prevalence, np.ones(1), assay)[0])
            row |= {"design_effect": trial.individuals * variance / alone, "cost_times_variance": trial.cost * variance}
        rows.append(row)
    if not rows:
        raise InputError(
            f"That takes under 1 or over {MAX_POOLS:.0e} clusters: one costs {trials[0].cost:g}, and the goal needs "
            f"about {trials[0].needed:.3g}."
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
