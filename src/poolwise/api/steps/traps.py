"""The trap options, turned into the layout of a trap table."""

from poolwise.api.options.strata import SurveyOptions
from poolwise.api.options.traps import SHARED_COLUMN, TrapOptions
from poolwise.api.steps.sources import date_order, with_calendar
from poolwise.errors import InputError, listed, mention
from poolwise.tables.parsing import cells
from poolwise.tables.traps.layout import USUAL_CATCH, TrapLayout


def trap_layout(traps: TrapOptions, strata: SurveyOptions, totals: bool) -> TrapLayout:
    _check_renamings(traps, strata)
    if len({cells.key(column) for _, column in traps.catch}) < len(traps.catch):
        traps.refuse(TrapOptions.catch, reason="names a column twice, which would double its catch")
    for option, value in ((TrapOptions.nights, traps.nights), (TrapOptions.trap_count, traps.trap_count)):
        if isinstance(value, tuple) and len(value) > 1:
            traps.refuse(option, reason="is a column or one number, not a list")
    if not traps.visit:
        traps.refuse(TrapOptions.repeats, reason=f"needs {mention('visit')}, which says what one visit is")
    day_first = date_order(strata.day_first, strata.month_first)
    return TrapLayout(
        catches=traps.catch or USUAL_CATCH,
        visit=traps.visit,
        nights=traps.nights,
        trap_count=traps.trap_count,
        filters=with_calendar(traps.traps_where, day_first, strata.period),
        catch_filters=with_calendar(traps.catch_where, day_first, strata.period),
        names=dict(traps.traps_column),
        sheet=traps.traps_sheet,
        encoding=traps.traps_encoding,
        repeats=traps.repeats,
        totals=totals,
        one_sheet=traps.traps is None,
    )


def _check_renamings(traps: TrapOptions, strata: SurveyOptions) -> None:
    shared = {cells.key(name) for name in (*strata.by, strata.date, strata.year, strata.week, traps.species) if name}
    shared |= {cells.key(rule.column) for rule in strata.where} | {cells.key(ours) for ours, _ in strata.on}
    if strangers := [ours for ours, _ in traps.traps_column if cells.key(ours) not in shared]:
        cause = f"{mention('traps_column')} names {listed(strangers)}, which is not {SHARED_COLUMN}."
        raise InputError(cause, "traps_column")
    if len({cells.key(ours) for ours, _ in traps.traps_column}) < len(set(traps.traps_column)):
        traps.refuse(TrapOptions.traps_column, reason="gives one column two names", remedy="Give it one.")
