"""What the user asked the strata to be."""

from dataclasses import dataclass

from poolwise.tables.parsing.periods import PERIOD


@dataclass(frozen=True)
class Merge:
    """Give several labels one name, in one column or in whichever holds them."""

    new: str
    old: tuple[str, ...]
    column: str | None = None


@dataclass(frozen=True)
class Grouping:
    """How rows are sorted into strata."""

    by: tuple[str, ...] = ()
    date: str | None = None
    period: str | None = None
    day_first: bool | None = None
    merges: tuple[Merge, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*self.by, PERIOD] if self.date else list(self.by)

    def wanted(self) -> dict[str, str]:
        return dict.fromkeys(self.by, "by") | ({self.date: "date"} if self.date else {})
