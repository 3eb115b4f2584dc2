"""Where a trap table keeps its visits, catches and effort."""

from collections.abc import Mapping
from dataclasses import dataclass

from poolwise.tables.joins.lookups import Lookup
from poolwise.tables.parsing import cells
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import Filter

USUAL_CATCH = ((None, "catch"),)


@dataclass(frozen=True)
class TrapLayout:
    """`catches` pairs a species (None if the species column or the column's own name says) with its column.

    `names` gives the trap table's name for a column of the pool table. `filters` choose visits, and
    `catch_filters` the rows of those visits that count as catch. `repeats` is add, once or None, and `totals` says
    that strata will be added up. `one_sheet` says that the table is the pool table itself. The pools'
    `offered_filters` and `lookups` serve here too, where they fit.
    """

    catches: tuple[tuple[str | None, str], ...]
    visit: tuple[str, ...]
    nights: Field | None
    trap_count: Field | None
    filters: tuple[Filter, ...]
    catch_filters: tuple[Filter, ...]
    names: Mapping[str, str]
    sheet: tuple[str, ...] = ()
    encoding: str | None = None
    repeats: str | None = None
    totals: bool = False
    one_sheet: bool = False
    offered_filters: tuple[Filter, ...] = ()
    lookups: tuple[Lookup, ...] = ()

    @property
    def amounts(self) -> list[str]:
        """The columns of catches and of effort."""
        efforts = [field for field in (self.nights, self.trap_count) if isinstance(field, str)]
        return [name for _, name in self.catches] + efforts

    @property
    def wide(self) -> bool:
        return len(self.catches) > 1 or self.catches[0][0] is not None

    def own_name(self, name: str) -> str:
        return next((theirs for ours, theirs in self.names.items() if cells.key(ours) == cells.key(name)), name)
