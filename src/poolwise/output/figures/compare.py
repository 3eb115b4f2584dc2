"""The picture of `compare`."""

import numpy as np

from poolwise.output.display import level_text
from poolwise.output.figures.pictures import Forest, Picture
from poolwise.output.figures.strata import is_share, row_names
from poolwise.output.narrative.methods import axis_name
from poolwise.output.table import ResultTable


def differences_picture(level: float, table: ResultTable) -> Picture:
    every = np.ones(len(table), dtype=bool)
    *leading, last = table.labels
    sides = zip(row_names(table, leading, every), row_names(table, [last], every), strict=True)
    names = [f"{first} \N{MINUS SIGN} {second}" for first, second in sides]
    share = is_share(table, "difference")
    unit = table.meaning("difference").unit
    unit = "prevalence (percentage points)" if share or unit == axis_name(100) else unit
    axis = f"difference in {unit}, with {level_text(level)} interval"
    return Forest(names, table["difference"], *table.limits("difference"), axis, {"": 0.0}, is_share=share)
