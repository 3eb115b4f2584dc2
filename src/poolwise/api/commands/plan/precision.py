"""`poolwise plan precision`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np

from poolwise.api.commands.plan import clustered as cluster
from poolwise.api.commands.plan import shared
from poolwise.api.commands.risk import planned_methods
from poolwise.api.methods import method_words
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.errors import InputError
from poolwise.planning.designs.clustered.goals import VarianceGoal
from poolwise.planning.designs.precision import MOST_POOLS, Precision, width_in_errors
from poolwise.planning.search import Table
from poolwise.report.display import percent, shown
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result

Width = Annotated[opt.Number, Option(parse.share, "W", "The goal: the interval's expected width, at most.")]
Mse = Annotated[opt.Number, Option(parse.share, "MSE", "The goal: the mean squared error, at most.")]
Budget = Annotated[opt.Number, Option(parse.positive, "COST", "Find the best design that costs at most this.")]
Criterion = Annotated[
    opt.Text,
    Option(
        parse.one_of(("mse", "width")),
        "NAME",
        "What --pools or --budget should make least: mse (the default) or width.",
    ),
]
_RANGE_POINTS = 5


@command
def precision(
    *,
    prevalence: opt.PrevalenceRange = None,
    width: Width = None,
    mse: Mse = None,
    pools: opt.PoolCount = None,
    budget: Budget = None,
    criterion: Criterion = None,
    size: opt.PoolSize = None,
    max_size: shared.MaxSize = None,
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    cost_individual: shared.CostIndividual = 0,
    cost_pool: shared.CostPool = 1,
    estimator: opt.Estimator = None,
    interval: opt.Interval = None,
    prior: opt.Prior = None,
    level: opt.Level = 0.95,
    bound: opt.Bound = "both",
    like: cluster.Like = None,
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
    """Find the cheapest design for an expected width or MSE, or the most precise for a budget or a number of pools.

    The figures are exact for the method that estimate will use. Over a range of prevalences, the worst counts.

    >>> precision(prevalence=0.01, pools=10, max_size=200, estimator="mle")["size"][0].item()
    33
    """
    given = Given(**locals())
    require(given, "prevalence")
    shared.only_one(given, "pools budget clusters")
    goal = shared.only_one(given, "width mse pools budget") or ("clusters" if given.clusters else None)
    if goal in ("width", "mse"):
        refuse(given, "criterion", "is for --pools and --budget; a goal is its own criterion")
    measure = goal if goal in ("width", "mse") else given.criterion or "mse"
    low, high = given.prevalence
    truths = np.geomspace(low, high, _RANGE_POINTS if low < high else 1)
    title = "Plan for precision"
    if cluster.is_clustered(given):
        spread = width_in_errors(given.level, given.bound)
        variance = (given.width / spread) ** 2 if given.width else given.mse or 1.0
        target = VarianceGoal(tuple(cluster.clusters_at(given, p) for p in truths), variance, spread)
        plan = cluster.plan_clusters(given, target, measure if goal else "width", goal in ("width", "mse"))
        return shared.plan_result(
            given, title, plan.table, _summary(given, plan.table) + plan.remark, plan.method, plan.picture
        )
    if goal is None:
        raise InputError("Give a goal (--width or --mse), or what you can spend (--pools or --budget).", "width")
    method, assay = planned_methods(given)[0], checked_assay(given.sensitivity, given.specificity)
    planner = Precision(method, assay, truths, shared.costs_of(given), shared.sizes_of(given))
    table = (
        planner.cheapest(goal, getattr(given, goal))
        if goal == measure
        else planner.best(measure, given.pools, given.budget)
    )
    basis = f"{method_words([method])} The plan sums exactly over the outcomes of each design."
    picture = partial(_picture, planner, measure, getattr(given, measure))
    remark = shared.saturation_words(float(planner.saturation(table["pools"][0], table["size"][0])))
    return shared.plan_result(given, title, table, _summary(given, table) + remark, basis, picture)


def _summary(given: Given, table: Table) -> str:
    truth = " to ".join(dict.fromkeys(map(percent, given.prevalence)))
    text = f"At a prevalence of {truth}, test {shared.design_words(table)}"
    if "width" in table:
        worst = "at most " * bool(np.ptp(given.prevalence))
        reach = (
            "interval is expected to be {}{} wide"
            if given.bound == "both"
            else "bound is expected to lie {}{} from the truth"
        )
        text += f", at a cost of {shown(float(table['cost'][0]), 6)}. The {percent(given.level, 8)} "
        text += (
            f"{reach.format(worst, shown(float(table['width'][0]), 3))}, with an MSE of "
            f"{shown(float(table['mse'][0]), 3)}"
        )
    if "design_effect" in table:
        text += (
            f". The design effect is {shown(float(table['design_effect'][0]), 3)} against testing independent "
            "individuals, by Fisher information"
        )
    return text + "."


def _picture(planner: Precision, measure: str, goal: float | None, result: Result) -> Picture:
    count, size = int(result["pools"][0]), int(result["size"][0])
    pools = shared.around(count, max(MOST_POOLS, count), 30 if count < 5000 else 10)
    line = Line(f"pools of {size}", pools, planner.measure(measure, pools, np.full(len(pools), size)))
    name = "expected width" if measure == "width" else "MSE"
    return [Chart("pools", name, [line], x_marks={"this plan": count}, y_marks={"": goal} if goal else {})]
