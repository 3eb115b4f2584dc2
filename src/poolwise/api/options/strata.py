"""How pools are sorted into strata, and what is added up over them."""

import datetime as dt
from typing import Literal, TypeAlias, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.declaring import Option, Options, Repeated, Switch, choice
from poolwise.api.options.inputs import Names, Pairs, Whole
from poolwise.api.options.source import SourceOptions
from poolwise.errors import mention
from poolwise.tables.strata.grouping import AsOf, Merge

Period: TypeAlias = Literal["epiweek", "isoweek", "month", "year"]

VERDICTS_SECTION = "Totals and earlier years"
# Dates may also be part of an id, a range or a key.
_DATED = ("date", "pool_id", "test_id", "visit", "where", "traps_where", "catch_where", "join")


class StrataOptions(Options, section="Dates"):
    by: Repeated[Names, str] = Repeated(
        parse.name, "COL", "A separate result for each", "A column whose labels make the strata.",
        needs=("data",), column_of="data", section="", hint="Such as the zone or the species.",
    )  # fmt: skip
    date: Option[str, str | None] = Option(
        parse.name, "COL", "Date", "A column of dates, weeks or months, which adds the stratum column period.",
        needs=("data",), column_of="data", section="", hint="Gives a result for each week, or other period.",
    )  # fmt: skip
    year: Option[str, str | None] = Option(
        parse.name, "COL", "Year", f"A column of years: with {mention('week')}, in place of {mention('date')}.",
        needs=("week",), column_of="data",
    )  # fmt: skip
    week: Option[str, str | None] = Option(
        parse.name, "COL", "Week", "A column of week numbers.", needs=("year",), column_of="data"
    )
    as_of: Option[str | int | dt.date, AsOf | None] = Option(
        parse.as_of, "PERIOD|DATE", "As of", "Leave out later rows, as if they had not yet come in.",
        needs=("date", "week"), hint="Leave out later rows. Write a day as 2025-08-14, or a week as 2025-W33.",
    )  # fmt: skip
    period: Option[Period, Period | None] = choice(
        get_args(Period), "NAME", "Period", "epiweek (the default), isoweek, month or year.",
        choices={"epiweek": "week (CDC)", "isoweek": "week (ISO)", "month": "month", "year": "year"},
        needs=("date", "week"), hint="What the dates are grouped into.", section="Dates",
    )  # fmt: skip
    day_first: Switch = Switch("Day first", "03/04/2025 is the 3rd of April.", needs=_DATED)
    month_first: Switch = Switch("Month first", "03/04/2025 is March the 4th.", needs=_DATED)
    merge: Repeated[Pairs, Merge] = Repeated(
        parse.merge, "NEW=OLD,OLD", "Merge labels", "Give several labels one name; COL:NEW=... names the column.",
        needs=("data",), groups_of="data", section="Filters and labels",
        hint="Count several labels of a column as one.",
    )  # fmt: skip


class SurveyOptions(SourceOptions, StrataOptions, AssayColumnOptions):
    """All that it takes to read counts by stratum."""


class WeightOption(Options, section=VERDICTS_SECTION):
    weight: Option[str, str | None] = Option(
        parse.name, "COL", "Population", f"A column with each stratum's population, which weights {mention('totals')}.",
        needs=("totals",), column_of="data",
    )  # fmt: skip


class RollupOptions(Options, section=VERDICTS_SECTION):
    totals: Switch = Switch("Totals", "Add roll-ups over the strata, estimated from their pools.", needs=("data",))
    history: Option[Whole, int | None] = Option(
        parse.whole(1, 200), "N", "Earlier years to average", "Add the same period's mean over the previous N years.",
        needs=("data",), unit="years",
    )  # fmt: skip
