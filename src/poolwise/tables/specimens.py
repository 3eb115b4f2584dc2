"""A table of specimens that are yet to be tested, each with its chance of being infected."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import InputError, mention, options_renamed, quoted
from poolwise.numerics.arrays import Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.problem import Problem
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.skipping import footnote_rows
from poolwise.tables.rows.sums.words import PLAINLY_A_SUM
from poolwise.tables.sources.opening import open_table
from poolwise.tables.sources.table import Table

USUAL_RISK, USUAL_IDS = "risk", ("specimen", "specimen_id", "sample", "sample_id", "id")
_OWN_OPTIONS = {"data": "risks", "sheet": "risks_sheet", "encoding": "risks_encoding"}
_NAMES_A_SCALE = re.compile(r"%|\N{PER MILLE SIGN}|per.?cent|(?<![a-z])pct|per.?10", re.IGNORECASE)
# A total that was saved may have been rounded.
_ROUNDING_OF_A_TOTAL = 0.01


@dataclass(frozen=True)
class Specimens:
    """`rows` are their numbers in the file."""

    selection: Selection
    rows: Ints
    ids: NDArray[Any] | None
    risks: Floats


def _skip_totals(selection: Selection, risk: str, label: Column) -> None:
    """A row that is labelled as a total or a mean is left out if it has no risk, or if its risk is just that."""
    labelled = label.where(lambda value: isinstance(value, str) and bool(PLAINLY_A_SUM.fullmatch(value)))
    if not labelled.any() or labelled.all():
        return
    risks = selection.parsed_numbers(risk)[0][selection[risk].codes]
    others = np.nan_to_num(risks[~labelled])
    is_summary = np.isclose(risks[:, None], [others.sum(), others.mean()], rtol=_ROUNDING_OF_A_TOTAL).any(axis=1)
    selection.check(
        risk,
        labelled & ~is_summary & ~selection[risk].missing(),
        "is in a row that is labelled as a total, but is not the sum or mean of the others",
        "Delete the row or, if it is a specimen, give it another id.",
    )
    selection.skip({"total row": labelled})


def _own_scales(selection: Selection, table: Table, name: str, per: float | None, risks: Floats) -> Floats:
    """What each risk is out of, where its cell says so by a % sign. A workbook saves 2% as 0.02, with a format."""
    column = selection[name]
    is_text = column.where(lambda value: isinstance(value, str))
    by_format = table.shown_as_percent(table.position(name, "risk_column"))
    if by_format is None and per not in (None, 1):
        selection.check(
            name,
            ~is_text & (risks > 0) & (risks <= 1),
            "may be a share that is shown as a percentage, and the formats of this kind of workbook cannot be read",
            f"If the cells show a % sign, leave out {mention('risk_per')}. Otherwise save the file as .xlsx or CSV.",
        )
    scales = np.full(len(risks), np.nan)
    if by_format:
        rows = selection.table_rows(np.arange(len(selection))).tolist()
        scales = np.where(is_text, np.nan, [by_format.get(row, np.nan) for row in rows])
    return np.where(column.where(lambda value: isinstance(value, str) and "%" in value), 1, scales)


def _risks(selection: Selection, table: Table, name: str, per: float | None) -> Floats:
    column = selection[name]
    values, problems = selection.parsed_numbers(name)
    # The usual advice names a filter, but here every specimen must get a pool.
    for code, problem in problems.items():
        if mention("where") in problem.remedy:
            problems[code] = Problem(problem.cause, "Write a risk as 0.01 or 1%.")
    selection.check_values(name, problems)
    risks = values[column.codes]
    remedy = "Give every specimen a risk. Where none is known, the overall prevalence will do."
    selection.check(name, np.isnan(risks), "is no risk", remedy)

    scales = _own_scales(selection, table, name, per, risks)
    is_bare = np.isnan(scales)
    if per is None and is_bare.any() and _NAMES_A_SCALE.search(name):
        raise InputError(
            f"The name of the column {quoted(name)} suggests that its numbers are not shares of 1.",
            "risk_per",
            f"Give {mention('risk_per', 100)} if 2 means 2%, or {mention('risk_per', 1)} if 0.02 does.",
        )
    risks = risks / np.where(is_bare, per or 1, scales)
    remedy = "Correct it." if per else f"Correct it or, for percentages, give {mention('risk_per', 100)}."
    selection.check(name, (risks < 0) | (risks > 1), "is not a chance from 0 to 1", remedy)
    return risks


def _ids(selection: Selection, name: str) -> NDArray[Any]:
    column = selection[name]
    ids = np.array(list(map(cells.text, column.items)), dtype=object)[column.codes]
    remedy = f"Give each specimen an id of its own, or name another column with {mention('specimen_id')}."
    selection.check(name, ids == "", "is no id", remedy)
    codes = Column.of(ids).codes
    is_repeat = np.ones(len(ids), dtype=bool)
    is_repeat[np.unique(codes, return_index=True)[1]] = False
    selection.check(name, is_repeat, "is also the id of an earlier row", remedy)
    return ids


def read_specimens(
    data: Any, risk: str | None, specimen_id: str | None, per: float | None, sheet: str | None, encoding: str | None
) -> Specimens:
    """`per` is what a risk without a % sign is out of. With no column of ids, a specimen is known by its row."""
    risk = risk or USUAL_RISK
    with options_renamed(_OWN_OPTIONS):
        table = open_table(data, [risk, specimen_id] if specimen_id else [risk], sheet, encoding)
        specimen_id = specimen_id or next(filter(table.has, USUAL_IDS), None)
        wanted = {specimen_id: "specimen_id"} if specimen_id else {}
        selection = Selection(table, wanted | {risk: "risk_column"})
        selection.skip({"footnote": footnote_rows(selection, [risk])})
        _skip_totals(selection, risk, selection[specimen_id] if specimen_id else selection.in_use(*table.columns([0])))
        risks = _risks(selection, table, risk, per)
        ids = _ids(selection, specimen_id) if specimen_id else None
    return Specimens(selection, selection.table_rows(np.arange(len(selection))) + table.first_row, ids, risks)
