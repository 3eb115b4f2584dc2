"""The options for clustered surveys, which the plans for precision, power and detection share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from poolwise.api.commands.plan.shared import around, costs_of, saturation_words, sizes_of
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, Option, refuse
from poolwise.errors import MAX_POOLS, InputError
from poolwise.inference.strata.estimators import MEDIAN, MODE
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.presets import PRESETS
from poolwise.planning.designs.clustered.candidates import DesignSpace
from poolwise.planning.designs.clustered.catch import MOST_CATCH, POOLING_RULES, ROUGH_CATCHES, ClusterDesign
from poolwise.planning.designs.clustered.choice import Chooser, Judge
from poolwise.planning.designs.clustered.delivery import Delivery
from poolwise.planning.designs.clustered.goals import DetectionGoal, Goal, PowerGoal, VarianceGoal
from poolwise.planning.designs.clustered.information import Clusters
from poolwise.planning.designs.clustered.surveys import RUNS
from poolwise.planning.designs.clustered.variation import FORMS
from poolwise.planning.search import Table
from poolwise.report.display import counted, shown
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result

_MOST_PER_CLUSTER, _MOST_PERIODS = 20, 10
LARGE_SAMPLE = "poolpower"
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
Like = Annotated[
    opt.Text,
    Option(
        parse.one_of([*PRESETS, LARGE_SAMPLE]),
        "TOOL",
        f"Another tool's defaults: {', '.join(PRESETS)}; or with --icc, {LARGE_SAMPLE} for its large-sample figures.",
    ),
]

_CLUSTER_ONLY = "variation clusters pools_per_cluster max_pools_per_cluster cost_cluster"
_CATCH_ONLY = "catch_variance pooling periods cost_period"


def is_clustered(given: Given) -> bool:
    if given.catch is None:
        refuse(given, _CATCH_ONLY, "needs --catch")
    if given.icc is None and given.catch is None:
        refuse(given, _CLUSTER_ONLY, "needs --icc")
        if getattr(given, "like", None) == LARGE_SAMPLE:
            refuse(given, "like", f"{LARGE_SAMPLE} needs --icc or --catch")
        return False
    refuse(
        given,
        "pools population",
        "cannot go with --icc or --catch. A clustered survey has --clusters and --pools-per-cluster",
    )
    refuse(given, "estimator interval prior", "cannot go with --icc or --catch, whose plans are for the default method")
    if getattr(given, "like", None) != LARGE_SAMPLE:
        refuse(given, "like", f"cannot go with --icc or --catch, unless it is {LARGE_SAMPLE}")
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
    sizes, costs = sizes_of(given), costs_of(given)
    size_range = int(sizes[0]), int(sizes[-1])
    fewest = 2 if given.icc and not given.catch and not isinstance(goal, DetectionGoal) else 1
    most = given.pools_per_cluster or given.max_pools_per_cluster or _MOST_PER_CLUSTER
    pool_range = given.pools_per_cluster or min(fewest, most), most
    if not given.catch:
        return DesignSpace(lambda pools, size: ClusterDesign(size, pools), pool_range, size_range, goal, costs)
    catch = given.catch, given.catch_variance or given.catch
    if catch[1] < catch[0]:
        raise InputError("--catch-variance must be at least --catch, the mean.", "catch_variance")
    # Stop short of the periods whose catches would pass the limit.
    fitting = [n for n in range(1, _MOST_PERIODS + 1) if n * catch[0] + 12 * np.sqrt(n * catch[1]) < MOST_CATCH] or [1]
    periods = given.periods or 1, given.periods or fitting[-1]
    if given.pooling == "target-number":
        refuse(given, "size", "cannot go with --pooling target-number, where the catch sets the sizes")
        return DesignSpace(
            lambda periods, pools: ClusterDesign(None, pools, periods, catch, size_range[1]),
            periods,
            pool_range,
            goal,
            costs,
        )
    refuse(given, "pools_per_cluster max_pools_per_cluster", "needs --pooling target-number when the catch is random")
    return DesignSpace(
        lambda periods, size: ClusterDesign(size, None, periods, catch), periods, size_range, goal, costs
    )


@dataclass(frozen=True)
class ClusteredPlan:
    """`remark` follows the summary."""

    table: Table
    method: str
    picture: Callable[[Result], Picture]
    remark: str


def _delivery(given: Given, goal: Goal) -> Judge | None:
    if not isinstance(goal, PowerGoal | VarianceGoal) or given.like:
        return None
    return Delivery(goal, Method(MODE if goal.clusters.independent else MEDIAN, level=given.level, bound=given.bound))


def _basis(given: Given, chooser: Chooser, sized: bool) -> str:
    law = f"{given.variation or FORMS[0]} variation between clusters with an ICC of {given.icc or 0:g}"
    if isinstance(chooser.goal, DetectionGoal):
        return f"The plan rests on an exact average, for {law}."
    if not (chooser.delivery and sized):
        return f"The plan rests on Fisher information, a large-sample approximation, for {law}."
    command = "compare" if getattr(given, "versus", None) else "estimate"
    analysis = f"{command} {'without' if chooser.goal.clusters.independent else 'with'} --cluster"
    return (
        f"The figures are means over {RUNS} simulated surveys, with {law}, each analysed as by {analysis}. "
        "The design effect is from Fisher information."
    )


def plan_clusters(given: Given, goal: Goal, measure: str, has_target: bool) -> ClusteredPlan:
    """For a target, the cheapest surveys; else the best for --clusters or --budget; with neither, the best value."""
    space, delivery = _space(given, goal), _delivery(given, goal)
    if delivery and (has_target or given.clusters or given.budget):
        space = replace(space, catches=ROUGH_CATCHES)
    chooser = Chooser(space, measure, delivery)
    if has_target:
        plans = chooser.cheapest_for_clusters(given.clusters) if given.clusters else chooser.cheapest()
    elif given.clusters or given.budget:
        plans = chooser.best_for_clusters(given.clusters) if given.clusters else chooser.best_for_budget(given.budget)
    else:
        trials = chooser.best_value()
        table = chooser.described([(trial, None) for trial in trials])
        picture = partial(_picture, replace(chooser, delivery=None), trials[0].design, None)
        return ClusteredPlan(table, _basis(given, chooser, False), picture, "")

    trial, count = plans[0]
    table, remark = chooser.described(plans), ""
    if has_target and chooser.shortfall(trial, count) > 1 + 1e-9:
        if getattr(given, measure):
            raise InputError(
                f"No design of {counted(count, 'cluster')} reaches that: the best has a {measure} of "
                f"{shown(float(table[measure][0]), 3)}. Ask for less, or leave out --clusters.",
                measure,
            )
        if chooser.space.outer[0] < chooser.space.outer[1] or chooser.space.inner[0] < chooser.space.inner[1]:
            remark = " No design of that many clusters reaches the usual goal; this one comes nearest."
    if not isinstance(goal, DetectionGoal):
        remark += saturation_words(goal.clusters.all_infected(trial.design.poolings()) ** count)
    return ClusteredPlan(table, _basis(given, chooser, True), partial(_picture, chooser, trial.design, count), remark)


def _picture(chooser: Chooser, design: ClusterDesign, count: int | None, _: Result) -> Picture:
    counts = around(count or 50, MAX_POOLS, 7 if chooser.delivery else 30)
    counts = np.union1d(counts, [count or 50])
    values = [chooser.achieved(design, clusters)[chooser.measure] for clusters in counts.tolist()]
    return [
        Chart("clusters", chooser.measure, [Line("", counts, values)], x_marks={"this plan": count} if count else {})
    ]
