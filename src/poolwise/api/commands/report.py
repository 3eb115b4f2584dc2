"""`poolwise report`: the latest period, fit to send."""

from poolwise.api.command import command
from poolwise.api.commands.report_runs import Runs
from poolwise.api.options.traps import TrapOptions
from poolwise.api.options.weekly import ReportOptions
from poolwise.api.steps.maps import check_areas_have_a_use
from poolwise.errors import InputError, listed, mention, quoted
from poolwise.output.figures.pictures import Map, Plot
from poolwise.output.notices import topic_of
from poolwise.output.result import Result
from poolwise.output.table import ResultTable
from poolwise.output.weekly import tables, words
from poolwise.output.weekly.bulletin import Bulletin
from poolwise.output.weekly.courses import course_plots
from poolwise.output.weekly.period import Subtotal, ThisPeriod
from poolwise.output.weekly.readings import Readings
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.periods import TOTAL


@command(ReportOptions)
def report(options: ReportOptions) -> Bulletin:
    """Report on the latest period: the level, the trend, the season, a map and checks of the data.

    Every figure is one that estimate or vector-index gives. The table is this period's, by area and species.

    >>> pools = {"date": ["2025-08-05", "2025-08-12", "2025-08-12"], "size": [10, 1, 1], "result": [0, 1, 0]}
    >>> report(pools, date="date", estimator="mle")["rate"]
    array([50.])
    """
    _check(options)
    options.need_independent_pools("A report smooths, which")
    runs = Runs(options)
    readings = runs.readings(options.merge)
    now = ThisPeriod.of(readings, _subtotals(options, runs, readings), runs.threshold, runs.per, options.level)

    more_tables = {"Season": tables.season_table(now), "Forecast": tables.forecast_table(now)}
    maps: list[Result] = []
    unplaced: list[str] = []
    notices: list[str] = []
    trap = _trap_column(options)
    if trap:
        try:
            more_tables[tables.SILENT] = tables.silent_table(runs.visits(trap).table, now)
        except InputError:
            if options.trap:
                raise
            notices.append(words.no_trap_column(trap))
            trap = None
    if options.lat:
        maps.append(runs.places(trap))
        more_tables[tables.HOT_SPOTS] = tables.hot_spot_table(maps[0].table, now)
        unplaced = tables.unplaced_traps(maps[0].table, now)
    if options.area_name:
        maps.append(runs.shaded_areas())

    sentences, record = words.headline(now, more_tables.get(tables.HOT_SPOTS)), readings.record.result
    caveats = (*words.lateness(now, options.as_of), *words.caveats(now))
    return Bulletin(
        options.title or words.title(now),
        tables.period_table(now),
        summary=" ".join([f"{words.period_words(now)}.", *sentences, *caveats]),
        method=words.method(now),
        accounts=record.accounts,
        notices=tuple(dict.fromkeys([*notices, *record.notices, *words.smoothing_refusal(now), *_map_notices(maps)])),
        figures=(*course_plots(now), *_map_plots(maps)),
        more_tables=_with_rows(more_tables),
        period=words.period_words(now),
        sentences=sentences,
        caveats=caveats,
        disagreements=words.disagreements(now),
        checks=words.checks(now, more_tables.get(tables.SILENT), unplaced),
    )


def _check(options: ReportOptions) -> None:
    options.need_known_accuracy("The report, which smooths,")
    if not options.date and not options.week:
        remedy = f"Give {mention('date')}, or {mention('year')} and {mention('week')}."
        raise InputError("A report needs to know when the pools were collected.", "date", remedy)
    if not options.has_catches:
        others = [option for name, option in TrapOptions.declared.items() if name != "species"]
        options.refuse(*others, reason=f"needs {mention('traps')} or {mention('catch')}")
        if options.threshold and not options.threshold.is_percentage and "per" not in vars(options):
            remedy = f"Write a percentage, as 0.5%, or give its units with {mention('per')}: 1 for a share."
            options.refuse(ReportOptions.threshold, reason="may be a share or a percentage", remedy=remedy)
    check_areas_have_a_use(options)


def _subtotals(options: ReportOptions, runs: Runs, readings: Readings) -> list[Subtotal]:
    if not options.subtotal:
        return []
    labels = {cells.key(area[0]): area[0] for area in readings.record.areas if area[0] != TOTAL}
    members = [key for subtotal in options.subtotal for key in set(map(cells.key, subtotal.old))]
    names = [cells.key(subtotal.new) for subtotal in options.subtotal]
    if unknown := [label for each in options.subtotal for label in each.old if cells.key(label) not in labels]:
        cause = f"{mention('subtotal')} names {listed(unknown)}, which {quoted(options.by[0])} does not hold."
        raise InputError(cause, "subtotal", f"Its labels are {listed(labels.values())}.")
    if len(set(members)) < len(members):
        options.refuse(ReportOptions.subtotal, reason="names a label twice", remedy="Put each in one subtotal.")
    if len(set(names) - labels.keys()) < len(names):
        options.refuse(ReportOptions.subtotal, reason="takes a name that is in use", remedy="Choose another.")
    merged = runs.readings(runs.subtotal_merges())
    return [Subtotal(each.new, set(map(cells.key, each.old)), merged) for each in options.subtotal]


def _trap_column(options: ReportOptions) -> str | None:
    taken = {cells.key(name) for name in (*options.by, options.date, options.year, options.week) if name}
    return options.trap or next((name for name in options.visit if cells.key(name) not in taken), None)


def _map_plots(maps: list[Result]) -> list[Plot]:
    firsts = [(result.figures[0].make(result.table), result.figures[0].title) for result in maps]
    return [Plot.of(picture, title) for picture, title in firsts if isinstance(picture, Map)]


def _map_notices(maps: list[Result]) -> list[str]:
    """Less what their smoothing says of itself."""
    return [notice for result in maps for notice in result.notices if not topic_of(notice)]


def _with_rows(more_tables: dict[str, ResultTable]) -> dict[str, ResultTable]:
    return {title: table for title, table in more_tables.items() if len(table)}
