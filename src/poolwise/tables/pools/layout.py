"""Where a table keeps its sizes, results and assay."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import Filter


@dataclass(frozen=True)
class Layout:
    """Where a table keeps what. Either `result` is set, or `positives` and `pools` are.

    The columns of `pool_id` together identify a pool, and `day_first` says how to read a date among them. `totals`
    says that strata will be added up. `allow_dependent` are the columns that may follow the result.
    """

    size: Field | None = None
    result: str | None = None
    positives: Field | None = None
    pools: Field | None = None
    pool_id: tuple[str, ...] = ()
    sensitivity: Field = (1.0,)
    specificity: Field = (1.0,)
    words: Mapping[str, str] = field(default_factory=dict)
    filters: tuple[Filter, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    totals: bool = False
    allow_dependent: tuple[str, ...] = ()

    def wanted(self) -> dict[str, str]:
        options = ("size", "result", "positives", "pools", "sensitivity", "specificity")
        fields = {option: getattr(self, option) for option in options}
        named = {value: option for option, value in fields.items() if isinstance(value, str)}
        return named | dict.fromkeys(self.pool_id, "pool_id") | {rule.column: "where" for rule in self.filters}
