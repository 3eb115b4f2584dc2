"""A column as numbers. Its other cells and its file's separator settle what a point or a comma means."""

from itertools import compress

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.sources.table import Table

_TRUTH = {"true": "1", "false": "0"}


def _decimal_mark(cell: str, shown: str | None, table: Table, counting: bool) -> str | None:
    """What settles a cell like 1.000 or 1,000; None if nothing does. `shown` is the mark of its column."""
    if shown:
        return shown
    if table.separator == "," and len(table.header) > 1:
        return "."
    usual = "," if table.separator == ";" else "."
    return usual if usual in cell and not counting else None


def distinct_numbers(
    column: Column, table: Table, not_a_number: Problem, *, counting: bool, true_is_one: bool
) -> tuple[Floats, dict[int, Problem]]:
    """The column's distinct values, NaN where missing, and by code what is wrong with any others.

    `counting` says that they are counts, in which 1.000 is more likely a thousand than one.
    """
    if column.numeric:
        values = column.values.astype(float)
        return values, dict.fromkeys(np.flatnonzero(np.isinf(values)).tolist(), Problem("is not a finite number"))
    texts = [cells.text(int(value) if isinstance(value, bool) else value) for value in column.values]
    if true_is_one:
        texts = [_TRUTH.get(text.lower(), text) for text in texts]
    is_text = [isinstance(value, str) for value in column.values]
    shown = cells.decimal_mark(compress(texts, is_text))
    values, problems = np.full(len(texts), np.nan), {}
    for code, cell in enumerate(texts):
        # A number cell of a workbook or frame always prints with a point.
        mark = _decimal_mark(cell, shown, table, counting) if is_text[code] else "."
        try:
            values[code] = cells.number(cell, mark)
        except cells.AmbiguousMark as error:
            problems[code] = error.problem
        except ValueError:
            problems[code] = not_a_number
    return values, problems
