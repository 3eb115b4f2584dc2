"""The picture of `check`."""

from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable


def positivity_picture(table: ResultTable) -> Picture:
    size, pools = table["size"], table["pools"]
    lines = [
        Line("expected", size, table["expected"] / pools),
        Line("observed", size, table["positives"] / pools, "points"),
    ]
    return [Chart("pool size", "pools that were positive", lines, shares=("y",))]
