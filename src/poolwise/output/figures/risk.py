"""The charts of `risk`: each measure against the first number that varies, with a line for each of the other cases."""

import numpy as np

from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.figures.strata import row_names
from poolwise.output.table import ResultTable
from poolwise.planning.risk import MEASURES

_MOST_LINES = 30
_SHARES = ("prevalence", "bias", "coverage", "width")
_NAMES = {"mse": "mean squared error", "width": "width of interval"}
# Values that span more than this ratio get a logarithmic axis.
_WIDE_RATIO = 20


def risk_picture(table: ResultTable) -> Picture:
    varied = [name for name in table.labels if len(set(table[name].tolist())) > 1]
    numbers = [name for name in varied if np.issubdtype(table[name].dtype, np.number)]
    x_name = numbers[0] if numbers else "prevalence"
    others = [name for name in varied if name != x_name] or ["estimator"]

    x = table[x_name]
    order = np.argsort(x, kind="stable")
    line_of_row = np.array(row_names(table, others, np.ones(len(table), dtype=bool)))
    names = list(dict.fromkeys(line_of_row))[:_MOST_LINES]
    rows_of_line = {name: order[line_of_row[order] == name] for name in names}

    log_x = x.min() > 0 and x.max() > _WIDE_RATIO * x.min()
    ideal = {"coverage": {"": table["level"][0]}, "bias": {"": 0.0}}
    charts = []
    for measure in MEASURES:
        lines = [Line(name, x[rows], table[measure][rows]) for name, rows in rows_of_line.items()]
        log_y = measure == "mse" and table["mse"].min() > 0
        shares = tuple(axis for axis, name in (("x", x_name), ("y", measure)) if name in _SHARES)
        label, marks = _NAMES.get(measure, measure), ideal.get(measure, {})
        charts.append(Chart(x_name, label, lines, log_x, log_y, y_marks=marks, shares=shares))
    return charts
