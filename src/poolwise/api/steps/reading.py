"""The reading options of any command, turned into counts by stratum."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from poolwise.api.options.protocols import MixedPoolOptions
from poolwise.api.options.smoothing import PlaceOptions
from poolwise.api.options.source import SourceOptions
from poolwise.api.options.strata import StrataOptions, SurveyOptions, WeightOption
from poolwise.api.steps.sources import date_order, joins_of, with_calendar
from poolwise.api.steps.targets import targets_of
from poolwise.errors import InputError, mention
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.pools.given_counts import typed_pools
from poolwise.tables.pools.layout import Layout, Retest, Targets
from poolwise.tables.pools.tally import Pools
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.places import PLACE
from poolwise.tables.strata.rollups import roll_up
from poolwise.tables.strata.strata import Strata

if TYPE_CHECKING:
    from poolwise.tables.rows.selection import Selection


@dataclass(frozen=True)
class Survey:
    strata: Strata
    counts: Counts
    sheets: tuple["Selection", ...]
    rows: Pools | None = None
    """The pools row by row, before they were tallied."""

    @property
    def pending(self) -> Strata | None:
        """The stratum of each pool that awaits its result, if any does."""
        return self.strata.take(self.rows.pending) if self.rows and len(self.rows.pending) else None


def read_survey(options: SurveyOptions, *last: str, totals: bool = False) -> Survey:
    """The columns in `last` divide the strata further. `totals` says that the strata will be added up."""
    layout, grouping = survey_layout(options, *last, totals=totals), grouping_of(options, *last)
    if options.data is None:
        if grouping.wanted():
            option = next(iter(grouping.wanted().values()))
            raise InputError(f"{mention(option)} needs a file to read.", option)
        typed = typed_pools(layout)
        return Survey(Strata(1, {}), typed.counts(typed.stratum, 1), (), typed)
    # The readers take a twentieth of the start-up, and typed counts do without them.
    from poolwise.tables.pools.reading import read_table

    sheet, strata, pools = read_table(options.data, layout, grouping)
    return Survey(strata, pools.counts(pools.stratum, strata.count), (sheet,), pools)


def survey_layout(options: SurveyOptions, *last: str, totals: bool = False) -> Layout:
    targets, day_first = targets_of(options, (*options.by, *last)), date_order(options.day_first, options.month_first)
    return layout_of(options, targets, day_first=day_first, totals=totals, period=options.period)


def layout_of(
    source: SourceOptions,
    targets: Targets | None,
    outcome: str | None = None,
    day_first: bool | None = None,
    totals: bool = False,
    period: str | None = None,
) -> Layout:
    """`outcome` names the column of results, or of positives where pools are counted, as a formula's left side does."""
    results, positives = source.result, source.positives
    if outcome and source.pools is None:
        results = (outcome,)
    elif outcome:
        positives = outcome
    if positives is not None or source.pools is not None:
        _check_counted_pools(source, results, has_positives=positives is not None)
    elif not results:
        results = ("result",)
    if source.size is not None:
        remedy = "Give the total in all pools, or the size of each, but not both."
        source.refuse(SourceOptions.individuals, reason=f"cannot go with {mention('size')}", remedy=remedy)
    assay, (sensitivity, specificity) = source.assay, source.accuracy_fields
    if source.data is not None:
        _check_no_typed_counts(source)
    if len(set(source.label)) > len(dict(source.label)):
        source.refuse(SourceOptions.label, reason="gives one word two meanings", remedy="Give it one.")
    row_filters = [rule for rule in source.where if not (targets and rule in targets.filters)]
    _check_retests(source, targets)
    mixed, members = (source.mixed_pools, source.members) if isinstance(source, MixedPoolOptions) else (False, None)
    return Layout(
        size=members or source.size,
        individuals=source.individuals,
        results=results,
        ct_max=source.ct_max,
        positive_for=source.positive_for,
        targets=targets,
        positives=positives,
        pools=source.pools,
        pool_id=source.pool_id or source.test_id,
        sensitivity=sensitivity,
        specificity=specificity,
        dilution=assay.dilution,
        doubt=assay.doubt,
        words=dict(source.label),
        filters=with_calendar(row_filters, day_first, period),
        sheet=source.sheet,
        encoding=source.encoding,
        day_first=day_first,
        totals=totals,
        allow_dependent=source.allow_dependent,
        joins=joins_of(source, day_first),
        individual_id=source.individual_id,
        retest=Retest(source.retest, source.retest_sensitivity, source.retest_specificity) if source.retest else None,
        mixed=mixed,
        rows_are_parts=members is not None,
    )


def _check_retests(source: SourceOptions, targets: Targets | None) -> None:
    if source.test_id:
        reason = f"cannot go with {mention('test_id')}, under which a retest has a row of its own"
        source.refuse(SourceOptions.pool_id, SourceOptions.retest, reason=reason, remedy="Give one of them.")
        if source.data is None:
            source.refuse(SourceOptions.test_id, reason="needs a file to read")
    if not source.pool_id:
        source.refuse(SourceOptions.retest, reason=f"needs {mention('pool_id')}, with one row an individual")
    if targets:
        reason = "holds the retests of one target, and cannot go with several"
        source.refuse(SourceOptions.retest, reason=reason, remedy=f"Give one column as {mention('result')}.")
    if isinstance(source, MixedPoolOptions) and source.members:
        reason = f"cannot go with {mention('members')}, under which a row stands for several individuals"
        source.refuse(
            SourceOptions.size, SourceOptions.test_id, SourceOptions.retest, reason=reason, remedy="Give one of them."
        )


def _check_counted_pools(source: SourceOptions, results: tuple[str, ...], has_positives: bool) -> None:
    both = f"{mention('positives')} and {mention('pools')}"
    reason = f"is for one result a row, and cannot go with {both}"
    if results:
        raise InputError(f"{mention('result')} {reason}.", "result")
    source.refuse(
        SourceOptions.label,
        SourceOptions.pool_id,
        SourceOptions.test_id,
        SourceOptions.positive_for,
        SourceOptions.ct_max,
        reason=reason,
    )
    if not has_positives or source.pools is None:
        missing = "pools" if has_positives else "positives"
        raise InputError(f"{both} go together.", missing, f"Give {mention(missing)} as a column or a number.")


def _check_no_typed_counts(source: SourceOptions) -> None:
    fields = {
        "size": source.size,
        "individuals": source.individuals,
        "positives": source.positives,
        "pools": source.pools,
        "sensitivity": source.sensitivity,
        "specificity": source.specificity,
    }
    for name, value in fields.items():
        if isinstance(value, tuple) and len(value) > 1:
            raise InputError(f"With a file, {mention(name)} is a column or one number, not a list.", name)
    if isinstance(source.positives, tuple):
        cause = f"With a file, {mention('positives')} must name a column."
        raise InputError(cause, "positives", "For typed counts, leave the file out.")


def grouping_of(strata: SurveyOptions, *last: str) -> Grouping:
    """The strata of the targets, `by` and `date`. The columns in `last` divide them further."""
    day_first = date_order(strata.day_first, strata.month_first)
    if strata.date:
        strata.refuse(StrataOptions.year, reason=f"cannot go with {mention('date')}", remedy="Give one of them.")
    by, times = (*strata.by, *last), (strata.year, strata.week, strata.as_of)
    targets = targets_of(strata, by)
    target = targets.name if targets else None
    if target and target not in by:
        by = (target, *by)
    place = (strata.lat, strata.lon) if isinstance(strata, PlaceOptions) else (None, None)
    weight = strata.weight if isinstance(strata, WeightOption) else None
    grouping = Grouping(by, strata.date, strata.period, day_first, strata.merge, *times, *place, target, weight)
    if len({name.casefold() for name in grouping.names}) < len(grouping.names):
        cause = f"A column is named twice among the strata ({mention('date')} adds one named period)."
        raise InputError(cause, "by", "Name each once.")
    return grouping


def stratum_names(options: SurveyOptions, strata: Strata) -> list[str]:
    """As a title gives them."""
    time = strata.columns[PERIOD].time if PERIOD in strata.columns and (options.date or options.week) else None
    by = grouping_of(options).by
    places = [PLACE] if PLACE in strata.columns and strata.coordinates is not None and PLACE not in by else []
    return [*places, *by, time.system or time.unit] if time else [*places, *by]


def with_totals(strata: Strata, counts: Counts, names: list[str]) -> tuple[Strata, Counts, Flags | None]:
    """Adds roll-ups over the named columns, if there are any, and says which rows those are."""
    if not names:
        return strata, counts, None
    rollup = roll_up(strata, names)
    return rollup.strata, counts.take(rollup.member).merged(rollup.into, rollup.strata.count), rollup.is_total


def context(*sheets: "Selection", notices: tuple[str, ...] = ()) -> dict[str, Any]:
    """What a result should remember of its input."""
    return {
        "accounts": tuple(account for sheet in sheets for account in sheet.accounts()),
        "notices": tuple(dict.fromkeys([*(notice for sheet in sheets for notice in sheet.notices), *notices])),
    }
