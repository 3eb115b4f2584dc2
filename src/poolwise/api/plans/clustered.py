"""The options for clustered surveys, which the plans for precision, power and detection share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from poolwise.api import options as opt
from poolwise.api import parsing as parse
from poolwise.api.command import Given, Option, refuse
from poolwise.api.plans.shared import around, costs_of, sizes_of
from poolwise.api.reading import checked_assay
from poolwise.core.errors import MAX_POOLS, InputError
from poolwise.planning.clustered.catch import MOST_CATCH, POOLING_RULES, ClusterDesign
from poolwise.planning.clustered.designs import DesignSpace, Trial, described, search
from poolwise.planning.clustered.goals import DetectionGoal, Goal
from poolwise.planning.clustered.information import Clusters
from poolwise.planning.clustered.variation import FORMS
from poolwise.planning.search import Table, ranked
from poolwise.report.pictures import Chart, Line, Picture
from poolwise.report.result import Result

_MOST_PER_CLUSTER, _MOST_PERIODS = 20, 10
_PER_CLUSTER = parse.whole(1, 1000)

Icc = Annotated[
    opt.Number, Option(parse.within(0, 0.9), "R", "Plan a clustered survey with this intra-cluster correlation.")
]
Variation = Annotated[
    opt.Text,
    Option(parse.one_of(FORMS), "LAW", "How prevalence varies between clusters: logit-normal (the default) or beta."),
]
ClusterCount = Annotated[int | None, Option(parse.whole(1, MAX_POOLS), "N", "The number of clusters.")]
PoolsPerCluster = Annotated[int | None, Option(_PER_CLUSTER, "N", "Pools from each cluster.")]
MaxPoolsPerCluster = Annotated[
    int | None, Option(_PER_CLUSTER, "N", f"The most to consider (default: {_MOST_PER_CLUSTER}).")
]
CostCluster = Annotated[opt.Number, Option(parse.cost, "COST", "The cost of one cluster (default: 0).")]
Catch = Annotated[
    opt.Number,
    Option(parse.within(0.001, MOST_CATCH), "MEAN", "The catch is random, with this mean for a cluster and period."),
]
CatchVariance = Annotated[
    opt.Number, Option(parse.positive, "VAR", "Its variance, if negative binomial (default: the mean, for Poisson).")
]
PoolingRule = Annotated[
    opt.Text,
    Option(
        parse.one_of(POOLING_RULES),
        "RULE",
        "max-size (the default): full pools and a rest; or target-number: equal pools.",
    ),
]
Periods = Annotated[
    int | None,
    Option(parse.whole(1, 1000), "N", f"Trapping periods at each cluster (default: the best up to {_MOST_PERIODS})."),
]
CostPeriod = Annotated[opt.Number, Option(parse.cost, "COST", "The cost of one period at one cluster (default: 0).")]

_CLUSTER_ONLY = "variation clusters pools_per_cluster max_pools_per_cluster cost_cluster"
_CATCH_ONLY = "catch_variance pooling periods cost_period"


def is_clustered(given: Given) -> bool:
    if given.catch is None:
        refuse(given, _CATCH_ONLY, "needs --catch")
    if given.icc is None and given.catch is None:
        refuse(given, _CLUSTER_ONLY, "needs --icc")
        return False
    refuse(
        given,
        "pools population",
        "cannot go with --icc or --catch. A clustered survey has --clusters and --pools-per-cluster",
    )
    refuse(
        given,
        "estimator interval prior like",
        "cannot go with --icc or --catch, whose plans rest on Fisher information",
    )
    if given.pools_per_cluster:
        refuse(given, "max_pools_per_cluster", "cannot go with --pools-per-cluster")
    return True


def clusters_at(given: Given, prevalence: float) -> Clusters:
    most = given.pools_per_cluster or given.max_pools_per_cluster or _MOST_PER_CLUSTER
    if given.catch:
        most = max(most, min(int(given.catch * (given.periods or 3) / (given.size or 10)), 1000))
    icc = given.icc if (given.icc or 0) >= 1e-6 * prevalence else 0.0
    return Clusters(
        prevalence, icc, given.variation or FORMS[0], checked_assay(given.sensitivity, given.specificity), most
    )


def _space(given: Given, goal: Goal) -> DesignSpace:
    sizes = sizes_of(given)
    size_range = int(sizes[0]), int(sizes[-1])
    fewest = 2 if given.icc and not given.catch and not isinstance(goal, DetectionGoal) else 1
    most = given.pools_per_cluster or given.max_pools_per_cluster or _MOST_PER_CLUSTER
    pool_range = given.pools_per_cluster or min(fewest, most), most
    if not given.catch:
        return DesignSpace(lambda pools, size: ClusterDesign(size, pools), pool_range, size_range)
    catch = given.catch, given.catch_variance or given.catch
    if catch[1] < catch[0]:
        raise InputError("--catch-variance must be at least --catch, the mean.", "catch_variance")
    # Stop short of the periods whose catches would pass the limit.
    fitting = [n for n in range(1, _MOST_PERIODS + 1) if n * catch[0] + 12 * np.sqrt(n * catch[1]) < MOST_CATCH] or [1]
    periods = given.periods or 1, given.periods or fitting[-1]
    if given.pooling == "target-number":
        refuse(given, "size", "cannot go with --pooling target-number, where the catch sets the sizes")
        return DesignSpace(
            lambda periods, pools: ClusterDesign(None, pools, periods, catch, size_range[1]), periods, pool_range
        )
    refuse(given, "pools_per_cluster max_pools_per_cluster", "needs --pooling target-number when the catch is random")
    return DesignSpace(lambda periods, size: ClusterDesign(size, None, periods, catch), periods, size_range)


@dataclass(frozen=True)
class ClusteredPlan:
    table: Table
    method: str
    picture: Callable[[Result], Picture]


def plan_clusters(given: Given, goal: Goal, measure: str, has_target: bool) -> ClusteredPlan:
    """For --clusters or --budget, the best designs; for a target, the cheapest; for neither, the best value."""
    budget = getattr(given, "budget", None)
    trials = search(_space(given, goal), goal, costs_of(given), per_cost=not given.clusters)

    def clusters_for(trial: Trial) -> float:
        fewest = 1 if isinstance(goal, DetectionGoal) else 2
        return given.clusters or (np.floor(budget / trial.cost) if budget else max(trial.needed, fewest))

    sized = has_target or given.clusters or budget
    table = described(
        trials, goal, checked_assay(given.sensitivity, given.specificity), clusters_for if sized else None
    )
    if sized and not given.clusters:
        table = ranked(table, measure if budget else "cost")

    def picture(result: Result) -> Picture:
        best = next(
            t.design for t in trials if (t.design.size or 0, t.design.pools or 0, t.design.periods) == _key(result)
        )
        counts = around(int(result["clusters"][0]) if sized else 50, MAX_POOLS)
        values = [goal.achieved(best.poolings(), count)[measure] for count in counts.tolist()]
        marks = {"this plan": float(result["clusters"][0])} if sized else {}
        return [Chart("clusters", measure, [Line("", counts, values)], x_marks=marks)]

    basis = (
        "an exact average"
        if isinstance(goal, DetectionGoal)
        else "Fisher information (a large-sample approximation, with the ICC estimated too)"
    )
    law = f"{given.variation or FORMS[0]} variation between clusters with an ICC of {given.icc or 0:g}"
    return ClusteredPlan(table, f"The plan rests on {basis}, for {law}.", picture)


def _key(result: Result) -> tuple[int, ...]:
    """The whole numbers that name the first row's design; an average over a random catch is not one."""
    names = ("size", "pools_per_cluster", "periods")
    return tuple(
        int(result[name][0]) if name in result.columns and result[name].dtype.kind == "i" else 0 for name in names
    )
