"""A plan's chart: how its best design would fare with more or fewer pools, and where the plan lies on that curve."""

import numpy as np

from poolwise.errors import MAX_POOLS
from poolwise.numerics.arrays import Floats, Ints
from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable
from poolwise.planning.designs import precision
from poolwise.planning.designs.clustered.plans import ClusteredPlan
from poolwise.planning.designs.detection import Detection
from poolwise.planning.designs.power.curve import PowerCurve

# The points on a curve, by what each costs to work out. A saw needs many to show its teeth.
_SIMULATED, _SLOW, _USUAL, _QUICK, _SAW = 7, 10, 30, 60, 600
# From this many pools on, an exact width is slow.
_MANY_POOLS = 5000
# The middle of the curve for a plan that leaves the number of clusters open.
_TYPICAL_CLUSTERS = 50


def _around(count: int, most: int, points: int) -> Ints:
    """Whole numbers from a fifth of a count to a little over twice it."""
    return np.unique(np.linspace(count / 5, min(2 * count + 4, most), points).round().clip(1).astype(np.int64))


def _best_design(table: ResultTable) -> tuple[int, int]:
    return int(table["pools"][0]), int(table["size"][0])


def _shares(measure: str) -> tuple[str, ...]:
    """Widths and chances are shares. A squared error is not."""
    return () if measure.lower() == "mse" else ("y",)


def _against_pools(table: ResultTable, pools: Ints, values: Floats, label: str, goal: float | None) -> Picture:
    count, size = _best_design(table)
    line = Line(f"pools of {size}", pools, values)
    goals = {"goal": goal} if goal else {}
    return [Chart("pools", label, [line], x_marks={"this plan": count}, y_marks=goals, shares=_shares(label))]


def precision_picture(
    planner: precision.Precision, measure: precision.Measure, goal: float | None, table: ResultTable
) -> Picture:
    count, size = _best_design(table)
    pools = _around(
        count, max(planner.most_pools, count), _SLOW if count >= _MANY_POOLS or planner.assay.doubt else _USUAL
    )
    values = planner.measure(measure, pools, np.full(len(pools), size))
    return _against_pools(table, pools, values, "expected width" if measure == "width" else "MSE", goal)


def power_picture(curve: PowerCurve, goal: float | None, table: ResultTable) -> Picture:
    count, size = _best_design(table)
    pools = _around(
        count, max(curve.most_pools, count), _SLOW if curve.groups > 1 else _USUAL if curve.assay.doubt else _SAW
    )
    return _against_pools(table, pools, curve.power(pools, np.full(len(pools), size)), "power", goal)


def detection_picture(detection: Detection, goal: float | None, table: ResultTable) -> Picture:
    count, size = _best_design(table)
    pools = _around(count, int(detection.most_pools(np.array([size]))[0]), _QUICK)
    confidence = detection.confidence(pools, np.full(len(pools), size))
    return _against_pools(table, pools, confidence, "chance of detection", goal)


def clustered_picture(plan: ClusteredPlan, _: ResultTable) -> Picture:
    middle, measure = plan.clusters or _TYPICAL_CLUSTERS, plan.chooser.goal.measure
    clusters = np.union1d(_around(middle, MAX_POOLS, _SIMULATED if plan.simulated else _USUAL), [middle])
    values = [plan.chooser.achieved(plan.design, count)[measure] for count in clusters.tolist()]
    marks = {"this plan": plan.clusters} if plan.clusters else {}
    return [Chart("clusters", measure, [Line("", clusters, values)], x_marks=marks, shares=_shares(measure))]
