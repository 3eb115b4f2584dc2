"""The pictures of a regression."""

import numpy as np

from poolwise.output.display import level_text
from poolwise.output.figures.pictures import Chart, Forest, Line, Picture
from poolwise.output.figures.strata import is_share, row_names
from poolwise.output.table import ResultTable
from poolwise.tables.formula.covariates import INTERCEPT


def terms_picture(level: float, table: ResultTable) -> Picture:
    rows = (table["term"] != INTERCEPT) | (len(table) == 1)
    axis = f"coefficient ({table.meaning('estimate').unit}), with {level_text(level)} interval"
    lower, upper = table.limits("estimate")
    return Forest(table["term"][rows].tolist(), table["estimate"][rows], lower[rows], upper[rows], axis, {"": 0.0})


def predictions_picture(level: float, table: ResultTable) -> Picture:
    names = row_names(table, table.labels, np.ones(len(table), dtype=bool))
    axis = f"{table.meaning('estimate').unit}, with {level_text(level)} interval"
    return Forest(names, table["estimate"], *table.limits("estimate"), axis, is_share=is_share(table, "estimate"))


def curve_picture(level: float, covariate: str, table: ResultTable) -> Picture:
    x = table[covariate]
    lines = [
        Line("estimate", x, table["estimate"]),
        Line(f"{level_text(level)} interval", x, table.limits("estimate"), "band"),
    ]
    return [
        Chart(covariate, table.meaning("estimate").unit, lines, shares=("y",) if is_share(table, "estimate") else ())
    ]
