"""The tables that a user joins: opening them, and which keys belong to each."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from poolwise.errors import InputError, listed, mention, options_renamed, quoted
from poolwise.tables.parsing import cells

if TYPE_CHECKING:
    from poolwise.tables.sources.table import Table

On: TypeAlias = tuple[str, str]
"""A key column's name in the main table, and in the joined one."""

_OWN_OPTIONS = {"data": "join", "sheet": "join_sheet", "encoding": "join_encoding"}


@dataclass(frozen=True)
class Lookup:
    """A joined table, with the keys by which it was joined to the pools."""

    table: "Table"
    on: tuple[On, ...]


@dataclass(frozen=True)
class Joins:
    """What was asked for. Each of the `sheets` is for one of the workbooks among the `sources`, in their order."""

    sources: tuple[Any, ...] = ()
    on: tuple[On, ...] = ()
    sheets: tuple[str, ...] = ()
    encoding: str | None = None
    day_first: bool | None = None

    @cached_property
    def tables(self) -> list["Table"]:
        """Opened once for both the pools and the traps, since a stream can be read only once."""
        if not self.sources:
            return []
        from poolwise.tables.sources.opening import open_loaded
        from poolwise.tables.sources.several import check_has_use, load_all

        names = [theirs for _, theirs in self.on]
        tables = []
        with options_renamed(_OWN_OPTIONS):
            sources = load_all(self.sources, "Joined table")
            check_has_use(sources, self.sheets, self.encoding)
            if self.sheets and len(self.sheets) != sum(source.is_workbook for source in sources):
                raise InputError(
                    f"Each joined workbook takes one {mention('sheet')}.",
                    "sheet",
                    f"Give them in the order of the workbooks. For two sheets of one, repeat it in {mention('join')}.",
                )
            sheets = iter(self.sheets)
            for source in sources:
                sheet = next(sheets, None) if source.is_workbook else None
                table = open_loaded(source, names, sheet, self.encoding if source.is_text else None)
                if source.is_workbook and not sheet and not all(map(table.has, names)):
                    # Only now is it known by which keys two sheets could be mistaken for each other.
                    table = open_loaded(source, list(filter(table.has, names)), None, None)
                if table.name == "The data":
                    table.name = "The joined table"
                tables.append(table)
        return tables

    def sure_columns(self, wanted: Sequence[str]) -> list[str]:
        """The columns by which the pools' header is recognised: those that no joined table could supply."""
        if not self.sources:
            return list(wanted)
        from poolwise.tables.joins.joined import SHADOWED

        names = [name for name in (*wanted, *(ours for ours, _ in self.on)) if not name.startswith(SHADOWED)]
        own = [name for name in names if not any(table.has(name) for table in self.tables)]
        # Any later key may come from an earlier join.
        first_key = [ours for ours, theirs in self.on if self.tables[0].has(theirs)][:1]
        return own + first_key

    def joined(self, table: "Table") -> "Table":
        """Each table is joined on every key that both it and the table so far have."""
        if not self.sources:
            return table
        from poolwise.tables.joins.joined import JoinedTable

        used: list[On] = []
        for lookup in self.tables:
            on = self._keys_for(table, lookup, used)
            used += on
            table = JoinedTable(table, lookup, on, self.day_first)
        for ours, theirs in self.on:
            if (ours, theirs) not in used:
                # One of these says which column is lacking, if one is.
                table.position(ours, "on")
                self.tables[-1].position(theirs, "on")
                cause = f"{mention('on', f'{ours}={theirs}')} fits no joined table."
                raise InputError(cause, "on", "Join the table that supplies a key before the one that needs it.")
        return table

    def _keys_for(self, table: "Table", lookup: "Table", used: Collection[On]) -> list[On]:
        fitting = [key for key in self.on if lookup.has(key[1]) and table.has(key[0])]
        if not fitting:
            ours, theirs = next((key for key in self.on if lookup.has(key[1])), self.on[0])
            lacking, name = (table, ours) if lookup.has(theirs) else (lookup, theirs)
            raise InputError(
                f"{lacking.name} has no column {quoted(name)} for {mention('on')}.",
                "on",
                f"Give the key's name in each table, as {mention('on', 'OURS=THEIRS')}. {table.name} has "
                f"{listed(filter(None, table.header))}; {lookup.name} has {listed(filter(None, lookup.header))}.",
            )
        # Two tables may each call their key id. They then take such keys in turn.
        by_their_name: dict[str, On] = {}
        for key in sorted(fitting, key=lambda key: key in used):
            by_their_name.setdefault(cells.key(key[1]), key)
        return list(by_their_name.values())


def lookups_of(table: "Table") -> list[Lookup]:
    """What was joined to a table, in order."""
    from poolwise.tables.joins.joined import JoinedTable

    if not isinstance(table, JoinedTable):
        return []
    on = tuple((table.header[ours], table.lookup.header[theirs]) for ours, theirs in table.keys)
    return [*lookups_of(table.main), Lookup(table.lookup, on)]


def joined_as_needed(
    table: "Table",
    lookups: Sequence[Lookup],
    wanted: Collection[str],
    own_name: Callable[[str], str],
    day_first: bool | None,
) -> "Table":
    """A second table, with those of the pools' lookups that supply a wanted column and whose keys it has."""
    if not lookups:
        return table
    from poolwise.tables.joins.joined import JoinedTable

    reachable: list[Lookup] = []
    for lookup in lookups:
        keys = [ours for ours, _ in lookup.on]
        if all(table.has(own_name(key)) or any(each.table.has(key) for each in reachable) for key in keys):
            reachable.append(lookup)
    lacking = [name for name in wanted if not table.has(name)]
    needed: list[Lookup] = []
    for place, lookup in reversed(list(enumerate(reachable))):
        if any(
            lookup.table.has(name) and not any(each.table.has(name) for each in reachable[:place]) for name in lacking
        ):
            needed.insert(0, lookup)
            lacking += [ours for ours, _ in lookup.on if not table.has(own_name(ours))]
    for lookup in needed:
        table = JoinedTable(table, lookup.table, [(own_name(ours), theirs) for ours, theirs in lookup.on], day_first)
    return table
