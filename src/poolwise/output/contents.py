"""All that a result holds, as plain data. Every file is written from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from poolwise.errors import Spelling
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags
from poolwise.numerics.floats import usual_floats
from poolwise.output.figures.pictures import Picture, Plot
from poolwise.output.inputs import Source
from poolwise.output.notices import Notice
from poolwise.output.record import Record
from poolwise.output.table import ResultTable
from poolwise.tables.rows.account import RowAccount
from poolwise.tables.strata.strata import Strata


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """A command makes its result so:

        table = ResultTable(columns, roles).with_strata(strata)
        Result(title, table, summary=..., method=..., figures=(Plot(make),), more_tables={"Hot spots": other})

    The main table is what CSV, JSON, Parquet and `result["column"]` give. The terminal, the page and the workbook add
    `more_tables` under their titles, which must be fit to name a worksheet. The page shows all the `figures`; `plot()`
    and a picture file give the first. `notices` may hold mentions of options. `_assay` is the test behind any
    verdicts, if all pools had the same. `_pending` has the stratum of each pool that awaits its result.
    `_lacks_a_part` marks the rows whose vector index may be too low for want of pools or catches.
    """

    title: str
    table: ResultTable
    summary: str = ""
    method: str = ""
    accounts: tuple[RowAccount, ...] = ()
    notices: tuple[str, ...] = ()
    _sources: tuple[Source, ...] = ()
    record: Record = field(default_factory=Record)
    figures: tuple[Plot, ...] = ()
    more_tables: Mapping[str, ResultTable] = field(default_factory=dict)
    _assay: Assay | None = None
    _pending: Strata | None = None
    _lacks_a_part: Flags | None = None
    template: ClassVar[str] = "report.html"

    def __post_init__(self) -> None:
        object.__setattr__(self, "notices", tuple(map(Notice, self.notices)))

    def __getstate__(self) -> dict[str, Any]:
        # A picture is made by a function that may be local to a command. What it makes is plain data.
        made = zip(self.figures, self.pictures, strict=True)
        return vars(self) | {"figures": tuple(Plot.of(picture, plot.title) for plot, picture in made)}

    @cached_property
    @usual_floats
    def pictures(self) -> tuple[Picture, ...]:
        """What each of the figures shows. That can take long, so it is worked out only when it is wanted."""
        return tuple(plot.make(self.table) for plot in self.figures)

    def worded_notices(self, spelling: Spelling) -> tuple[str, ...]:
        """The notices for an interface that spells options in that way. `notices` has them in Python's."""
        return tuple(Notice(notice).worded(spelling) for notice in self.notices)
