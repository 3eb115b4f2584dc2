"""Filters on the pools that choose among the traps too, since both tables have their column."""

from collections.abc import Sequence
from dataclasses import replace

from poolwise.errors import InputError, mention, quoted
from poolwise.tables.parsing import cells, headings
from poolwise.tables.rows.filters import Filter, passes
from poolwise.tables.rows.selection import Selection
from poolwise.tables.rows.sums.search import MEASURES
from poolwise.tables.sources.table import Table
from poolwise.tables.strata.grouping import Grouping, Merge
from poolwise.tables.traps.layout import TrapLayout
from poolwise.tables.traps.traits import Trait

_NO_SUCH_LABEL = "(nothing)"


def offered_filters(
    filters: Sequence[Filter], layout: TrapLayout, pools: Selection, grouping: Grouping, species: str | None
) -> tuple[Filter, ...]:
    """Under the trap table's names: the filters on columns about which nothing else was said for that table.

    A pool's size or result is not a trap's, though both columns be called total. Labels that are merged may be
    spelled otherwise in the trap table, and they get rows of their own in any case.
    """
    own_filters = [rule.column for rule in (*layout.filters, *layout.catch_filters)]
    measures = [name for name, option in pools.wanted.items() if option in MEASURES]
    rows_apart = [species] if species else []
    if not layout.totals:
        rows_apart += grouping.by
    merged = [name for name in rows_apart if any(_may_rename(merge, name, pools) for merge in grouping.merges)]
    targets = [rule.column for rule in filters if layout.one_sheet and headings.names_targets(rule.column)]
    settled = set(map(cells.key, (*own_filters, *layout.amounts, *measures, *merged, *targets)))
    return tuple(
        replace(rule, column=layout.own_name(rule.column))
        for rule in filters
        if settled.isdisjoint([cells.key(rule.column), cells.key(layout.own_name(rule.column))])
    )


def _may_rename(merge: Merge, name: str, pools: Selection) -> bool:
    if merge.column:
        return cells.key(merge.column) == cells.key(name)
    return not set(map(cells.key, pools[name].items)).isdisjoint(map(cells.key, (merge.new, *merge.old)))


def with_shared_filters(layout: TrapLayout, table: Table) -> tuple[TrapLayout, list[Filter]]:
    """The layout with those of its offered filters whose column the table has, and those filters.

    One on a part of the catch, such as sex, leaves the effort whole.
    """
    shared = [rule for rule in layout.offered_filters if table.has(rule.column)]
    on_catch = [rule for rule in shared if headings.mentions(rule.column, headings.CATCH)]
    on_visits = [rule for rule in shared if rule not in on_catch]
    filters, catch_filters = (*layout.filters, *on_visits), (*layout.catch_filters, *on_catch)
    return replace(layout, filters=filters, catch_filters=catch_filters), shared


def check_not_of_the_pools(catches: Selection, shared: Sequence[Filter]) -> None:
    """In one sheet every column is shared. One about the test, such as its lab, must not drop the empty traps."""
    for rule in shared:
        trait = Trait(rule.column, catches[rule.column])
        if trait.of_the_visit or trait.of_the_catch or passes(catches, rule).all():
            continue
        every_row = Filter(rule.column, (_NO_SUCH_LABEL,), negated=True)
        raise InputError(
            f"A filter chooses pools by {quoted(rule.column)}, which may or may not describe the traps too.",
            "traps_where",
            f"To leave out the same rows' catch and effort, add {mention('traps_where', rule)}; to keep them, add "
            f"{mention('traps_where', every_row)}.",
        )
