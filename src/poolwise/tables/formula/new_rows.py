"""The rows for which a regression predicts."""

from typing import Any

from numpy.typing import NDArray

from poolwise.tables.formula.covariates import Coding
from poolwise.tables.parsing import cells
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.opening import open_table
from poolwise.tables.sources.table import Table
from poolwise.tables.strata.labels import label_array, tidy_labels


def read_new_rows(data: Any, coding: Coding) -> Selection:
    wanted = dict.fromkeys((variable.column for variable in coding.formula.variables), "predict")
    table = open_table(data, list(wanted))
    # Each row gets its prediction, so a blank in a frame or in a lone column is a missing value, not a gap.
    keep_empty_rows = table.typed or (len(table.header) == 1 and _has_inner_gap(table))
    return Selection(table, wanted or dict.fromkeys(table.header[:1], "predict"), keep_empty_rows)


def _has_inner_gap(table: Table) -> bool:
    blank = table.blank_rows(0)
    return bool((blank[:-1] & ~blank[1:]).any())


def row_labels(sheet: Selection, coding: Coding) -> dict[str, NDArray[Any]]:
    """Every named column, to stand beside the predictions. A covariate goes by its name in the formula."""
    variables = coding.formula.variables
    numeric = {variable.column for variable in variables if variable not in coding.levels}
    covariates = {sheet.table.position(variable.column, "predict"): variable.column for variable in variables}
    taken = {variable.column for variable in variables}
    labels = {}
    for position, column in enumerate(sheet.every_column()):
        name = covariates.get(position, cells.text(sheet.table.header[position]))
        if position in covariates and name in numeric:
            labels[name] = sheet.numbers(name)
        elif position in covariates or (name and name not in labels and name not in taken):
            labels[name] = label_array(tidy_labels(column, sheet.typed))
    return labels
