"""The thesis's five figures, and the charts of the two checks on its claims."""

from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable

_RATIO = "MSE over the MLE's"
_THE_MLE = {"the MLE": 1.0}


def optimal_beta_picture(designs: list[tuple[int, int]], table: ResultTable) -> Picture:
    lines = []
    for k, m in designs:
        rows = (table["k"] == k) & (table["m"] == m)
        lines.append(Line(f"k = {k}, m = {m}", table["p"][rows], table["beta"][rows]))
        lines.append(Line(f"k = {k}, m = {m}, as printed", table["p"][rows], table["printed_beta"][rows], "points"))
    return [Chart("prevalence", "optimal beta", lines, shares=("x",))]


def all_eight_picture(table: ResultTable) -> Picture:
    """Only the four exact estimators are drawn."""
    lines = [Line(name, table["p"], table[name]) for name in ("b1", "b2", "ib1", "ib2")]
    return [Chart("prevalence", _RATIO, lines, log_x=True, y_marks=_THE_MLE, shares=("x",))]


def wrong_beta_picture(table: ResultTable) -> Picture:
    lines = [Line(name.replace("_", " "), table["p"], table[name]) for name in table.columns if name != "p"]
    return [Chart("prevalence", _RATIO, lines, log_x=True, log_y=True, y_marks=_THE_MLE, shares=("x",))]
