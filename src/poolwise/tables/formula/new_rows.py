"""The rows for which a regression predicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import InputError, listed, quoted
from poolwise.tables.formula.covariates import Coding
from poolwise.tables.parsing import cells
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.opening import open_table
from poolwise.tables.sources.table import Table
from poolwise.tables.strata.labels import label_array, tidy_labels

_POINTS = 60


def read_new_rows(data: Any, coding: Coding, with_clusters: bool = False) -> Selection:
    wanted = dict.fromkeys((variable.column for variable in coding.formula.variables), "predict")
    if with_clusters:
        wanted |= {name: "predict" for term in coding.formula.random for name in term.columns}
    table = open_table(data, list(wanted))
    # Each row gets its prediction, so a blank in a frame or in a lone column is a missing value, not a gap.
    keep_empty_rows = table.typed or (len(table.header) == 1 and _has_inner_gap(table))
    return Selection(table, wanted or dict.fromkeys(table.header[:1], "predict"), keep_empty_rows)


def curve_rows(
    fitted: Selection, coding: Coding, covariate: str, at: Mapping[str, Any]
) -> tuple[str, dict[str, list[Any]]]:
    """The covariate's own name, and rows over its range. The others are `at` a value, their median or their mode."""
    variables = coding.formula.variables
    factors = {variable.column for variable in variables if variable in coding.levels}
    numeric = [variable.column for variable in variables if variable.column not in factors]
    name = next((column for column in numeric if cells.key(column) == cells.key(covariate)), None)
    if name is None:
        cause = f"{quoted(covariate)} is no numeric covariate of the formula."
        raise InputError(cause, "curve", f"Those are: {listed(dict.fromkeys(numeric)) or 'none'}.")
    clusters = [column for term in coding.formula.random for column in term.columns]
    if strangers := set(at) - ({*factors, *numeric, *clusters} - {name}):
        raise InputError(f"The formula has no other column {listed(sorted(strangers))} to hold at a value.")
    held: dict[str, Any] = {column: float(np.median(fitted.numbers(column))) for column in numeric if column != name}
    for column in sorted(factors):
        held[column] = cells.text(fitted[column].items[np.bincount(fitted[column].codes).argmax()])
    values = fitted.numbers(name)
    rows = {name: np.linspace(values.min(), values.max(), _POINTS).tolist()}
    return name, rows | {column: [value] * _POINTS for column, value in (held | dict(at)).items()}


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
