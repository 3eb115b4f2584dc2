"""`poolwise plan detect`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np

from poolwise.api.commands.plan import clustered as cluster
from poolwise.api.commands.plan import shared
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.errors import MAX_POOLS
from poolwise.planning.designs.clustered.goals import DetectionGoal
from poolwise.planning.designs.detection import Detection
from poolwise.planning.search import Table
from poolwise.report.display import percent
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result

Population = Annotated[int | None, Option(parse.whole(1, 10**9), "N", "The size of a finite population.")]
_METHOD = "A detection is an infected pool that tests positive; false positives are not counted."


@command
def detect(
    *,
    prevalence: opt.Prevalence = None,
    confidence: shared.Confidence = None,
    pools: opt.PoolCount = None,
    population: Population = None,
    size: opt.PoolSize = None,
    max_size: shared.MaxSize = None,
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    cost_individual: shared.CostIndividual = 0,
    cost_pool: shared.CostPool = 1,
    icc: cluster.Icc = None,
    variation: cluster.Variation = None,
    clusters: cluster.ClusterCount = None,
    pools_per_cluster: cluster.PoolsPerCluster = None,
    max_pools_per_cluster: cluster.MaxPoolsPerCluster = None,
    cost_cluster: cluster.CostCluster = None,
    catch: cluster.Catch = None,
    catch_variance: cluster.CatchVariance = None,
    pooling: cluster.PoolingRule = None,
    periods: cluster.Periods = None,
    cost_period: cluster.CostPeriod = None,
    config: opt.Config = None,
) -> Result:
    """Find the pools needed to detect a prevalence, or the confidence that a clean survey gives.

    >>> detect(prevalence=0.01, size=10, sensitivity=0.9)["pools"].item()
    34
    """
    given = Given(**locals())
    require(given, "prevalence")
    shared.only_one(given, "pools confidence")
    if given.size and given.size > (given.population or given.size):
        refuse(given, "size", "is larger than --population")
    goal, title = given.confidence or 0.95, "Plan for detection"
    if cluster.is_clustered(given):
        plan = cluster.plan_clusters(
            given, DetectionGoal(cluster.clusters_at(given, given.prevalence), goal), "confidence", True
        )
        table = {name: values for name, values in plan.table.items() if name != "prob_all_positive"}
        table["prob_false_alarm"] = 1 - given.specificity ** table["pools"]
        return shared.plan_result(
            given, title, table, _summary(given, table) + plan.remark, f"{_METHOD} {plan.method}", plan.picture
        )
    planner = Detection(given.prevalence, checked_assay(given.sensitivity, given.specificity), given.population)
    sizes, costs = shared.sizes_of(given), shared.costs_of(given)
    table = planner.achieved(sizes, costs, given.pools) if given.pools else planner.cheapest(sizes, costs, goal)
    finite = f" The population of {given.population:,} holds {planner.infected:,} infected." if given.population else ""
    picture = partial(_picture, planner, None if given.pools else goal)
    return shared.plan_result(given, title, table, _summary(given, table) + finite, _METHOD, picture)


def _summary(given: Given, table: Table) -> str:
    text = (
        f"Testing {shared.design_words(table)} finds a prevalence of {percent(given.prevalence)} with "
        f"{percent(table['confidence'][0], 4)} confidence."
    )
    alarm = table["prob_false_alarm"][0]
    return text + f" With no infection, the chance of a false alarm is {percent(alarm)}." * bool(alarm)


def _picture(planner: Detection, goal: float | None, result: Result) -> Picture:
    count, size = int(result["pools"][0]), int(result["size"][0])
    pools = shared.around(count, -(-planner.population // size) if planner.population else MAX_POOLS, 60)
    line = Line(f"pools of {size}", pools, planner.confidence(pools, np.full(len(pools), size)))
    return [
        Chart("pools", "chance of detection", [line], x_marks={"this plan": count}, y_marks={"": goal} if goal else {})
    ]
