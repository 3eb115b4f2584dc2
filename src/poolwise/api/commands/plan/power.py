"""`poolwise plan power`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np

from poolwise.api.commands.plan import clustered as cluster
from poolwise.api.commands.plan import shared
from poolwise.api.commands.risk import planned_methods
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.api.steps.methods import pair_method
from poolwise.errors import InputError
from poolwise.model.scale import limit_z
from poolwise.planning.designs.clustered.goals import PowerGoal
from poolwise.planning.designs.power import MOST_POOLS, ListedPower, Power, ThresholdPower, TwoGroupPower
from poolwise.planning.search import Table
from poolwise.report.display import counted, percent
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result

Threshold = Annotated[
    opt.Number, Option(parse.prevalence, "T", "The threshold that the prevalence is to be shown below (or above).")
]
Versus = Annotated[
    opt.Number, Option(parse.prevalence, "P", "The prevalence of a second group, in place of --threshold.")
]
Goal = Annotated[opt.Number, Option(parse.level, "P", "The power wanted (default: 0.8).")]
Pools = Annotated[
    int | None, Option(parse.whole(1, MOST_POOLS), "N", "Give the power of this many pools (in each group).")
]
_USUAL_POWER = 0.8


@command
def power(
    *,
    prevalence: opt.Prevalence = None,
    threshold: Threshold = None,
    versus: Versus = None,
    power: Goal = None,
    pools: Pools = None,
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
    """Find the power of a design, or the pools needed, against a threshold or a second group.

    Power is the chance that estimate gives the right verdict, or that compare's interval excludes 0 on the
    right side. It is saw-toothed: pools is the first count that reaches it, and stable_pools the count from
    which it stays.

    >>> plan = power(prevalence=0.003, threshold=0.01, size=20, interval="exact")
    >>> plan["pools"].item(), plan["stable_pools"].item()
    (61, 69)
    """
    given = Given(**locals())
    require(given, "prevalence")
    if not (against := shared.only_one(given, "threshold versus")):
        raise InputError("Give --threshold, or a second group's prevalence with --versus.", "threshold")
    other, goal = getattr(given, against), given.power or _USUAL_POWER
    if other == given.prevalence:
        refuse(
            given,
            against,
            "equals --prevalence, so there is nothing to tell apart. Give the prevalence that you expect",
        )
    if given.bound == ("lower" if given.prevalence < other else "upper"):
        refuse(given, "bound", f"{given.bound} can never show that. Use the other side, or both")
    shared.only_one(given, "pools power")
    if cluster.is_clustered(given):
        z = limit_z(given.level, given.bound)
        between = cluster.clusters_at(given, (given.prevalence + other) / 2) if given.versus else None
        target = PowerGoal(
            cluster.clusters_at(given, given.prevalence), cluster.clusters_at(given, other), between, z, goal
        )
        plan = cluster.plan_clusters(given, target, "power", True)
        table = plan.table | {name: plan.table[name] * (2 if given.versus else 1) for name in ("individuals", "cost")}
        return shared.plan_result(
            given, "Plan for power", table, _summary(given, table) + plan.remark, plan.method, plan.picture
        )
    method = planned_methods(given)[0]
    assay, sizes, costs = (
        checked_assay(given.sensitivity, given.specificity),
        shared.sizes_of(given),
        shared.costs_of(given),
    )
    planner: Power = (
        TwoGroupPower(pair_method(given, given.estimator), assay, given.prevalence, other)  # type: ignore[arg-type]
        if given.versus
        else ThresholdPower(method, assay, given.prevalence, other)
    )

    def planned(planner: Power) -> Table:
        return planner.best(sizes, costs, given.pools) if given.pools else planner.cheapest(sizes, costs, goal)

    table, listed = planned(planner), ListedPower(method, assay, given.prevalence, other)
    if not given.versus and not listed.confirms(table):
        planner, table = listed, planned(listed)
    basis = (
        f"Power is summed exactly over the outcomes, for the {percent(given.level, 8)} {planner.method.interval} "
        "interval."
    )
    picture = partial(_picture, planner, None if given.pools else goal)
    return shared.plan_result(given, "Plan for power", table, _summary(given, table), basis, picture)


def _summary(given: Given, table: Table) -> str:
    side = "below" if given.prevalence < (given.threshold or given.versus) else "above"
    claim = f"{side} a second group's {percent(given.versus)}" if given.versus else f"{side} {percent(given.threshold)}"
    text = (
        f"Testing {shared.design_words(table)}{' in each group' * bool(given.versus)} has power "
        f"{percent(table['power'][0])} to show that a prevalence of {percent(given.prevalence)} is {claim}"
    )
    least, most = (table.get(f"{end}_positives", [None])[0] for end in ("least", "most"))
    if table["power"][0] and least is not None and most is not None:
        text += f", which takes {least:,} to {counted(most, 'positive pool')}"
    elif table["power"][0] and (least is not None or most is not None):
        text += (
            f", which takes {'at most' if least is None else 'at least'} {counted(least or most or 0, 'positive pool')}"
        )
    if "stable_pools" in table and table["stable_pools"][0] > table["pools"][0]:
        text += f". A few more pools can have less power; from {table['stable_pools'][0]:,} on it stays at the goal"
    return text + (
        ", by a large-sample formula that can be far too hopeful." if given.like == cluster.LARGE_SAMPLE else "."
    )


def _picture(planner: Power, goal: float | None, result: Result) -> Picture:
    count, size = int(result["pools"][0]), int(result["size"][0])
    pools = shared.around(count, MOST_POOLS, 600 if planner.groups == 1 else 10)
    line = Line(f"pools of {size}", pools, planner.power(pools, np.full(len(pools), size)))
    return [Chart("pools", "power", [line], x_marks={"this plan": count}, y_marks={"": goal} if goal else {})]
