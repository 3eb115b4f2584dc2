"""The options for joins and ranges, as the readers take them."""

from collections.abc import Sequence
from dataclasses import replace

from poolwise.api.options.joins import JoinOptions
from poolwise.api.options.parsing import tables_in
from poolwise.errors import InputError, mention
from poolwise.tables.joins.lookups import Joins
from poolwise.tables.rows.filters import Filter


def joins_of(options: JoinOptions, day_first: bool | None) -> Joins:
    if options.join is None:
        return Joins()
    if not options.on:
        cause = f"{mention('join')} needs {mention('on')}, the column by which rows are matched."
        raise InputError(cause, "on")
    sources = tuple(tables_in(options.join))
    return Joins(sources, tuple(dict.fromkeys(options.on)), options.join_sheet, options.join_encoding, day_first)


def date_order(day_first: bool, month_first: bool) -> bool | None:
    """Whether the day comes first, if the user said."""
    if day_first and month_first:
        raise InputError(f"{mention('month_first')} cannot go with {mention('day_first')}.", "month_first")
    return day_first if day_first or month_first else None


def with_calendar(filters: Sequence[Filter], day_first: bool | None, period: str | None) -> tuple[Filter, ...]:
    """A range of dates reads its column as the strata do."""
    return tuple(
        replace(rule, bound=replace(rule.bound, day_first=day_first, weeks=period)) if rule.bound else rule
        for rule in filters
    )
