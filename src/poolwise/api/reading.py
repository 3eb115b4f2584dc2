"""The reading options of any command, turned into counts by stratum."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from poolwise.api.registry import Given, refuse
from poolwise.errors import InputError, mention
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.pools.given_counts import typed_counts
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.reading import read_table
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.strata import Strata

_FILE_ONLY = "result pool_id label where allow_dependent sheet encoding by date merge cluster totals history"


def checked_assay(sensitivity: Any, specificity: Any) -> Assay:
    if (assay := Assay(sensitivity, specificity)).youden <= 1e-9:
        raise InputError(
            "--sensitivity and --specificity must add up to more than 1, or the test says nothing.", "sensitivity"
        )
    return assay


def layout_of(given: Given) -> Layout:
    if given.positives is not None or given.pools is not None:
        refuse(given, "result label pool_id", "is for one result a row, and cannot go with --positives and --pools")
        if given.positives is None or given.pools is None:
            missing = "positives" if given.positives is None else "pools"
            raise InputError(
                f"--positives and --pools go together. Give {mention(missing)} as a column or a number.", missing
            )
    if not isinstance(given.sensitivity, str) and not isinstance(given.specificity, str):
        checked_assay(min(given.sensitivity), min(given.specificity))
    if given.data is None:
        refuse(given, _FILE_ONLY, "needs a file to read")
    else:
        for name in ("size", "positives", "pools", "sensitivity", "specificity"):
            if isinstance(value := getattr(given, name), tuple) and len(value) > 1:
                raise InputError(f"With a file, {mention(name)} is a column or one number, not a list.", name)
        if isinstance(given.positives, tuple):
            raise InputError(
                "With a file, --positives must name a column. For typed counts, leave the file out.", "positives"
            )
    if len(set(given.label)) > len(dict(given.label)):
        refuse(given, "label", "gives one word two meanings. Give it one")
    result = given.result or (None if given.positives is not None else "result")
    return Layout(
        given.size, result, given.positives, given.pools, given.pool_id, given.sensitivity, given.specificity,
        dict(given.label), given.where, given.sheet, given.encoding,
        day_first=_day_first(given),
        totals=getattr(given, "totals", False),
        allow_dependent=getattr(given, "allow_dependent", ()),
    )  # fmt: skip


def _day_first(given: Given) -> bool | None:
    if getattr(given, "day_first", False):
        return True
    return False if getattr(given, "month_first", False) else None


def grouping_of(given: Given, *last: str | None) -> Grouping:
    """The strata of --by and --date. The columns in `last` divide them further."""
    if not given.date:
        refuse(given, "period", "needs --date")
    # Dates may also be part of an id.
    if not (given.date or given.pool_id or getattr(given, "visit", ())):
        refuse(given, "day_first month_first", "needs --date")
    if given.day_first:
        refuse(given, "month_first", "cannot go with --day-first")
    by = (*given.by, *filter(None, last))
    if len({name.casefold() for name in (*by, *[PERIOD] * bool(given.date))}) < len(by) + bool(given.date):
        raise InputError(
            "A column is named twice among the strata (--date adds one named period). Name each once.", "by"
        )
    return Grouping(by, given.date, given.period, _day_first(given), given.merge)


def context(given: Given, *sheets: Selection, notices: tuple[str, ...] = ()) -> dict[str, Any]:
    """What a result should remember of its input."""
    return {
        "accounts": tuple(sheet.account() for sheet in sheets),
        "notices": tuple(dict.fromkeys([*(notice for sheet in sheets for notice in sheet.notices), *notices])),
    }


def with_labels(
    labels: dict[str, NDArray[Any]], table: dict[str, NDArray[Any]]
) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """The table with the strata in front, and their names: one that a result column has gets a prefix."""
    named = {}
    for name, values in labels.items():
        while name in table or name in named:
            name = f"stratum_{name}"
        named[name] = values
    return named | table, list(named)


@dataclass(frozen=True)
class Survey:
    strata: Strata
    counts: Counts
    sheets: tuple[Selection, ...]


def read_survey(given: Given, *last: str | None) -> Survey:
    layout, grouping = layout_of(given), grouping_of(given, *last)
    if given.data is None:
        return Survey(Strata(1, {}), typed_counts(layout), ())
    sheet, strata, pools = read_table(given.data, layout, grouping)
    return Survey(strata, pools.counts(pools.stratum, strata.count), (sheet,))
