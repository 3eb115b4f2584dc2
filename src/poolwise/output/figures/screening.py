"""The tests that screening needs, against the size of its pools."""

import numpy as np

from poolwise.errors import MAX_SIZE
from poolwise.model.assay import Assay
from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable
from poolwise.planning.costs import Costs
from poolwise.planning.screening.dorfman import operating_characteristics

_POINTS = 200


def screening_picture(prevalence: float, assay: Assay, table: ResultTable) -> Picture:
    best = int(table["size"][0])
    sizes = np.union1d([1, 2], np.linspace(1, min(4 * best + 4, MAX_SIZE), _POINTS).round().astype(np.int64))
    line = Line("", sizes, operating_characteristics(prevalence, sizes, assay, Costs())["tests_per_individual"])
    return [
        Chart("pool size", "tests per individual", [line], x_marks={"this plan": best}, y_marks={"no pooling": 1.0})
    ]
