"""The options of `report`."""

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Repeated, Tables
from poolwise.api.options.inputs import Number, Pairs, Table, Whole
from poolwise.api.options.method import EstimatorOption, IntervalName, LevelOption, LikeOption, MethodOptions, PerOption
from poolwise.api.options.smoothing import MOST_AHEAD, SECTION, MapOptions
from poolwise.api.options.source import ConfigOption, NeededData
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.options.traps import TrapOptions
from poolwise.api.options.units import INDEX_OR_PER
from poolwise.errors import mention
from poolwise.inference.strata.priors import Prior
from poolwise.tables.strata.grouping import Merge

RATES = {per: words for per, words in PerOption.per.choices.items() if per != "1"}


class ReportOptions(
    TrapOptions, NeededData, SurveyOptions, EstimatorOption, LikeOption, LevelOption, MapOptions, ConfigOption
):
    title: Option[str, str | None] = Option(
        parse.name, "TEXT", "Title", "The report's title. Name the place and the infection."
    )
    traps: Tables[Table, Table] = TrapOptions.traps.but(
        help=f"The table of trap catches. With it, or with {mention('catch')}, the report is of the vector index.",
        hint="With it, the report is of the vector index. Without it, of the prevalence.",
    )  # fmt: skip
    species: Option[str, str | None] = TrapOptions.species.but(help="The column of species.")
    subtotal: Repeated[Pairs, Merge] = Repeated(
        parse.merge, "NAME=A,B", "Subtotals",
        f"Group these labels of the first {mention('by')} column under a subtotal.",
        needs=("by",), groups_of="by", section="Filters and labels",
    )  # fmt: skip
    trap: Option[str, str | None] = Option(
        parse.name, "COL", "Trap",
        f"The column that names the trap, for the map and the checks (default: the first other {mention('visit')}).",
        column_of="data", hint="The column that names the trap, for the map and the checks.",
    )  # fmt: skip
    threshold: Option[Number, parse.Threshold | None] = Option(
        parse.threshold, "T", "Threshold",
        f"The index at which you act. With no traps, a prevalence: 0.5%, or in the units of {mention('per')}.",
        unit=INDEX_OR_PER, hint="The level at which you act.",
    )  # fmt: skip
    per: Option[Number, float] = Option(
        parse.positive, "N", "Show rates as", "Give rates per N. With 1, they are per 1,000 with traps, else percent.",
        default=1, choices=RATES, hint="The unit of prevalences and infection rates.",
    )  # fmt: skip
    interval: Option[IntervalName, IntervalName | None] = MethodOptions.interval.but(
        help="The interval of the measured figures: any that estimate takes.",
        hint="The interval of the measured figures.",
    )  # fmt: skip
    prior: Option[str | Prior, Prior | None] = MethodOptions.prior.but(help="The prior of the measured figures.")
    ahead: Option[Whole, int] = Option(
        parse.whole(0, MOST_AHEAD), "N", "Periods to forecast", "How many periods to forecast.",
        default=2, unit="periods", section=SECTION,
    )  # fmt: skip

    @property
    def has_catches(self) -> bool:
        return self.has(ReportOptions.traps) or self.has(ReportOptions.catch)
