"""What the user asked the strata to be."""

import datetime as dt
from dataclasses import dataclass

from poolwise.tables.parsing import weeks
from poolwise.tables.parsing.periods import PERIOD, Period


@dataclass(frozen=True)
class Merge:
    """Give several labels one name, in one column or in whichever holds them.

    With `any_spelling`, a label in another case or spacing is taken too, where otherwise the run would stop and ask.
    """

    new: str
    old: tuple[str, ...]
    column: str | None = None
    any_spelling: bool = False


@dataclass(frozen=True)
class AsOf:
    """A day, or the end of a period of that `unit`."""

    time: dt.date | Period
    unit: str | None = None

    def last_day(self, system: str | None) -> dt.date:
        return self.time if isinstance(self.time, dt.date) else weeks.last_day(self.unit or "", self.time, system)


@dataclass(frozen=True)
class Grouping:
    """How rows are sorted into strata. Time comes from `date`, or from `year` and `week`.

    `target` is the column of `by` that several targets make. The table itself does not have it.
    """

    by: tuple[str, ...] = ()
    date: str | None = None
    period: str | None = None
    day_first: bool | None = None
    merges: tuple[Merge, ...] = ()
    year: str | None = None
    week: str | None = None
    as_of: AsOf | None = None
    lat: str | None = None
    lon: str | None = None
    target: str | None = None
    weight: str | None = None

    @property
    def time_column(self) -> str | None:
        """The table's own column that is nearest to the period."""
        return self.date or self.week

    @property
    def names(self) -> list[str]:
        return [*self.by, PERIOD] if self.time_column else list(self.by)

    def wanted(self) -> dict[str, str]:
        named = {"date": self.date, "year": self.year, "week": self.week, "lat": self.lat, "lon": self.lon}
        wanted = dict.fromkeys(self.by, "by") | {name: option for option, name in named.items() if name}
        if self.weight:
            wanted.setdefault(self.weight, "weight")
        return wanted
