"""Choosing the pool size: the cheapest designs that reach a power, or the most powerful for a number of pools."""

from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.costs import Costs
from poolwise.planning.designs.power.curve import PowerCurve
from poolwise.planning.designs.power.threshold import ListedPower, ThresholdPower
from poolwise.planning.designs.power.uncertain import UncertainPower
from poolwise.planning.ranking import Table, best_options, rows_of
from poolwise.planning.search import close_in, promising_sizes

# A size whose large-sample cost is more than this many times the least is not tried. A survey of few pools can do far
# better than that cost says, when they are nearly all positive.
_MOST_ROUGH_COST, _MOST_IF_FEW_POOLS, _FEW_POOLS = 1.6, 4, 50
# With few positives, the teeth of one group's power make the cost jagged in the size, so many sizes are tried.
_FEW_POSITIVES, _SIZES_IF_JAGGED, _SIZES_IF_SMOOTH = 100, 100, 5
# The sizes tried at once for a given number of pools. Two groups cost far more to judge than one.
_SIZES_BY_GROUPS = {1: 1000, 2: 7}


@dataclass(frozen=True)
class PowerPlan:
    """The best designs, and the curve that they were read from."""

    table: Table
    curve: PowerCurve


def plan_power(curve: PowerCurve, sizes: Ints, costs: Costs, goal: float, pools: int | None) -> PowerPlan:
    """For the goal, unless the pools are given."""

    def planned(curve: PowerCurve) -> PowerPlan:
        table = _most_powerful(curve, sizes, costs, pools) if pools else _cheapest(curve, sizes, costs, goal)
        return PowerPlan(table, curve)

    if isinstance(curve, UncertainPower):
        # Its sums are slow, so the large-sample guess chooses the size.
        rough = -curve.rough_deviate(pools, sizes) if pools else _rough_costs(curve, sizes, costs, goal)
        sizes = sizes[[np.argmin(rough)]]
        return planned(curve)
    plan = planned(curve)
    if isinstance(curve, ThresholdPower):
        listed = ListedPower(curve.method, curve.assay, curve.prevalence, curve.other)
        if not listed.confirms(plan.table):
            return planned(listed)
    return plan


def _rough_costs(curve: UncertainPower, sizes: Ints, costs: Costs, goal: float) -> Floats:
    """Where no size reaches the goal, those that come nearest count as cheapest."""
    pools = curve.rough_pools(sizes, goal)
    if (pools > curve.most_pools).all():
        return -curve.rough_deviate(curve.most_pools, sizes)
    return np.where(pools <= curve.most_pools, costs.of(pools, sizes), np.inf)


def _sizes_to_try(curve: PowerCurve, sizes: Ints, costs: Costs, rough_pools: Floats) -> tuple[int, int, int]:
    """The least, the greatest, and how many at once."""
    rough_cost = costs.of(rough_pools, sizes)
    promising = promising_sizes(sizes, rough_cost, rough_pools * curve.chance(sizes))
    jagged = promising.positives < _FEW_POSITIVES and curve.groups == 1
    most_cost = np.where(jagged & (rough_pools < _FEW_POOLS), _MOST_IF_FEW_POOLS, _MOST_ROUGH_COST) * rough_cost.min()
    near = sizes[rough_cost <= most_cost]
    return max(promising.low, near[0]), min(promising.high, near[-1]), _SIZES_IF_JAGGED if jagged else _SIZES_IF_SMOOTH


def _cheapest(curve: PowerCurve, sizes: Ints, costs: Costs, goal: float) -> Table:
    def trial(size: Ints) -> Table:
        first, stable = curve.pools_needed(size, goal)
        cost = np.where(stable <= curve.most_pools, costs.of(first, size), np.inf)
        return {"pools": first, "stable_pools": stable, "size": size, "cost": cost}

    rough_pools = curve.rough_pools(sizes, goal)
    # With an uncertain accuracy the guess may be too gloomy, and there is only one size to try.
    possible = (rough_pools <= curve.most_pools) | isinstance(curve, UncertainPower)
    if possible.any():
        trials = close_in(trial, "cost", *_sizes_to_try(curve, sizes[possible], costs, rough_pools[possible]))
        reached = np.isfinite(trials["cost"])
        if reached.any():
            return _described(curve, best_options(_with_totals(curve, rows_of(trials, reached), costs), "cost"))

    limit = f"the limit of {curve.most_pools:,} pools"
    if curve.groups == 1:
        best_size = sizes[[np.argmin(rough_pools)]]
        limit += f", which have power {curve.power(np.array([curve.most_pools]), best_size)[0]:.1%}"
    other_way = "validate the test on more specimens" if curve.assay.doubt else "try another pool size"
    remedy = f"Ask for less power or a wider gap, or {other_way}."
    raise InputError(f"No design reaches that power within {limit}.", "power", remedy)


def _most_powerful(curve: PowerCurve, sizes: Ints, costs: Costs, pools: int) -> Table:
    def trial(size: Ints) -> Table:
        count = np.full(len(size), pools)
        return {"pools": count, "size": size, "miss": 1 - curve.power(count, size)}

    trials = close_in(trial, "miss", sizes[0], sizes[-1], _SIZES_BY_GROUPS[curve.groups])
    best = best_options(_with_totals(curve, trials, costs), "miss")
    del best["miss"]
    return _described(curve, best)


def _with_totals(curve: PowerCurve, table: Table, costs: Costs) -> Table:
    """Pools are counted for one group, but individuals and cost for all."""
    pools, size = table["pools"], table["size"]
    return table | {"individuals": curve.groups * pools * size, "cost": curve.groups * costs.of(pools, size)}


def _described(curve: PowerCurve, table: Table) -> Table:
    pools, size = table["pools"], table["size"]
    return {
        **table,
        "power": curve.power(pools, size),
        **curve.decision_rule(pools, size),
        "prob_all_positive": curve.assay.averaged(lambda known: known.positive_chance(curve.prevalence, size) ** pools),
    }
