"""What screening needs: against the size of its pools, or for one protocol against the prevalence."""

import numpy as np

from poolwise.numerics.arrays import Floats, Ints
from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable
from poolwise.planning.screening.choice import ScreeningPlan

_TESTS = "tests per individual"
_PREVALENCES, _MOST_RISKS = 40, 500
# A protocol is shown at prevalences this many times below and above those planned for.
_REACH = 5
# Sizes are shown up to so many times the largest that is advised.
_BEYOND_THE_BEST = 4


def _least_by_size(scheme: str, size: Ints, values: Floats, largest: int) -> Line:
    """Halving has several designs of each size."""
    shown = size <= largest
    sizes, place = np.unique(size[shown], return_inverse=True)
    least = np.full(len(sizes), np.inf)
    np.minimum.at(least, place, values[shown])
    return Line(scheme, sizes, least)


def _against_size(plan: ScreeningPlan) -> Picture:
    largest = _BEYOND_THE_BEST * max(protocol.size for protocol in plan.protocols)
    tests, costs = [], []
    for scheme, found in plan.searched.items():
        if (found.size <= largest).any():
            tests.append(_least_by_size(scheme, found.size, found.tests, largest))
            cost = plan.setting.cost_per_infection(found.tests, found.found)
            costs.append(_least_by_size(scheme, found.size, cost, largest))
    marks = {"this plan": plan.best.size}
    charts = [Chart("largest pool", _TESTS, tests, x_marks=marks)]
    if plan.by_finds:
        charts.append(Chart("largest pool", "cost per infection found", costs, x_marks=marks))
    return charts


def _against_prevalence(plan: ScreeningPlan) -> Picture:
    low, high = plan.setting.prevalences[[0, -1]]
    prevalences = np.geomspace(low / _REACH, min(high * _REACH, (1 + high) / 2), _PREVALENCES)
    line = Line("", prevalences, plan.at(prevalences)["tests_per_individual"])
    marks = {"prevalence": low} if low == high else {"lowest": low, "highest": high}
    return [Chart("prevalence", _TESTS, [line], log_x=True, x_marks=marks, y_marks={"no pooling": 1.0}, shares=("x",))]


def screening_picture(plan: ScreeningPlan, _: ResultTable) -> Picture:
    sizes_tried = {size for found in plan.searched.values() for size in found.size[:2].tolist()}
    return _against_size(plan) if len(sizes_tried) > 1 and plan.best.size > 1 else _against_prevalence(plan)


def risk_picture(table: ResultTable) -> Picture:
    by_risk = np.lexsort([table["pool"], table["risk"]])
    shown = by_risk[np.unique(np.linspace(0, len(table) - 1, _MOST_RISKS).astype(np.int64))]
    line = Line("", table["risk"][shown], table["size"][shown], style="points")
    return [Chart("a specimen's risk", "size of its pool", [line], shares=("x",))]
