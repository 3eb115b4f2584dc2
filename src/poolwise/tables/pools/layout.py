"""Where a table keeps its sizes, results and assay."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from poolwise.model.accuracy import Doubt
from poolwise.model.dilution import Dilution
from poolwise.tables.joins.lookups import Joins
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import Filter

TARGET = "target"


@dataclass(frozen=True)
class Targets:
    """Several targets make the column `name`, and `filters` choose among them.

    `called_target` says that an option speaks of them by the word target.
    """

    name: str = TARGET
    filters: tuple[Filter, ...] = ()
    called_target: bool = False


@dataclass(frozen=True)
class Retest:
    """The column of individual results, and their test's accuracy where it is not the pool's."""

    column: str
    sensitivity: float | None
    specificity: float | None


@dataclass(frozen=True)
class Layout:
    """Where a table keeps what. Either `results` is set, or `positives` and `pools` are.

    `individuals` is the total in a row's pools, in place of `size`. With `ct_max`, the results are Ct values. There
    are `targets` if there are several `results`, or if `positive_for` names them.

    The columns of `pool_id` together identify a pool, and `day_first` says how to read a date among them. `totals`
    says that strata will be added up. `allow_dependent` are the columns that may follow the result.

    With `individual_id`, a row is a member of a test, and `pool_id` identifies the test. `mixed` says that a pool may
    hold several strata, and `rows_are_parts` that `size` is then that of the row's part of it.
    """

    size: Field | None = None
    individuals: Field | None = None
    results: tuple[str, ...] = ()
    ct_max: float | None = None
    positive_for: str | None = None
    targets: Targets | None = None
    positives: Field | None = None
    pools: Field | None = None
    pool_id: tuple[str, ...] = ()
    sensitivity: Field = (1.0,)
    specificity: Field = (1.0,)
    dilution: Dilution | None = None
    doubt: Doubt | None = None
    words: Mapping[str, str] = field(default_factory=dict)
    filters: tuple[Filter, ...] = ()
    sheet: tuple[str, ...] = ()
    encoding: str | None = None
    day_first: bool | None = None
    totals: bool = False
    allow_dependent: tuple[str, ...] = ()
    joins: Joins = field(default_factory=Joins)
    individual_id: tuple[str, ...] = ()
    retest: Retest | None = None
    mixed: bool = False
    rows_are_parts: bool = False

    @property
    def has_retests(self) -> bool:
        return bool(self.individual_id or self.retest)

    @property
    def spelled_as(self) -> dict[str, str]:
        """The options that the user gave in the place of those that the readers' messages name."""
        if self.individual_id:
            return {"pool_id": "test_id"}
        return {"size": "members"} if self.rows_are_parts else {}

    def wanted(self) -> dict[str, str]:
        options = ("size", "individuals", "positive_for", "positives", "pools", "sensitivity", "specificity")
        fields = {option: getattr(self, option) for option in options}
        named = {value: option for option, value in fields.items() if isinstance(value, str)}
        named |= dict.fromkeys(self.results, "result") | dict.fromkeys(self.pool_id, "pool_id")
        named = dict.fromkeys(self.individual_id, "individual_id") | named
        if self.retest:
            named[self.retest.column] = "retest"
        return named | {rule.column: "where" for rule in self.filters if rule.column not in named}
