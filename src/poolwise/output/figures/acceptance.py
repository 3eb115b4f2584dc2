"""The chance that a lot passes, against its prevalence."""

import numpy as np

from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable
from poolwise.planning.designs.acceptance import Acceptance

_POINTS = 200


def acceptance_picture(lots: Acceptance, table: ResultTable) -> Picture:
    gap = lots.bad - lots.good
    prevalence = np.linspace(max(lots.good - gap, 0), min(lots.bad + gap / 2, 1), _POINTS)
    line = Line("", prevalence, lots.accepted(prevalence, table["pools"][0], table["size"][0], table["accept"][0]))
    marks = {"good": lots.good, "bad": lots.bad}
    return [Chart("prevalence in the lot", "chance of acceptance", [line], x_marks=marks, shares=("x", "y"))]
