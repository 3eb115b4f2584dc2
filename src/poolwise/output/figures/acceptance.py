"""The chance that a lot passes, against its prevalence."""

import numpy as np

from poolwise.model.assay import Assay
from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable
from poolwise.planning.designs.acceptance import LotPlan
from poolwise.planning.ranking import Table

_POINTS = 200


def acceptance_picture(
    assay: Assay, good: float | None, bad: float | None, curve: Table | None, table: ResultTable
) -> Picture:
    """It spans the lots that are named, and the `curve` of a plan in use."""
    marks = {name: lot for name, lot in (("good", good), ("bad", bad)) if lot is not None}
    spanned = [*marks.values(), *(curve["prevalence"] if curve else ())]
    low, high = min(spanned), max(spanned) or 1.0
    gap = high - low
    prevalence = np.linspace(max(low - gap, 0), min(high + gap / 2, 1), _POINTS)
    plan = LotPlan.in_row(table)
    line = Line("", prevalence, np.array([plan.accepted(assay, lot) for lot in prevalence.tolist()]))
    return [Chart("prevalence in the lot", "chance of acceptance", [line], x_marks=marks, shares=("x", "y"))]
