"""The picture of `compare`."""

import numpy as np

from poolwise.report.display import percent
from poolwise.report.figures.pictures import Forest, Picture
from poolwise.report.figures.strata import row_names
from poolwise.report.table import ResultTable


def differences_picture(level: float, table: ResultTable) -> Picture:
    every = np.ones(len(table), dtype=bool)
    *leading, last = table.labels
    sides = zip(row_names(table, leading, every), row_names(table, [last], every), strict=True)
    names = [f"{first} \N{MINUS SIGN} {second}" for first, second in sides]
    axis = f"difference in {table.meaning('difference').unit}, with {percent(level, 8)} interval"
    return Forest(names, table["difference"], *table.limits("difference"), axis, {"": 0.0})
