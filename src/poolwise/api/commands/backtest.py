"""`poolwise backtest`: whether smoothing and forecasts would have helped in past seasons."""

import numpy as np

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.inputs import Whole
from poolwise.api.options.smoothing import MOST_AHEAD, PlaceOptions
from poolwise.api.options.source import ConfigOption, NeededData
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.reading import context, read_survey, stratum_names
from poolwise.api.steps.targets import check_one_target
from poolwise.errors import InputError, mention
from poolwise.inference.smoothing.backtest import replay, replayed_periods
from poolwise.output.columns.backtest import backtest_table, calibration_table
from poolwise.output.figures.backtest import calibration_picture
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative import backtest as words
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.narrative.tested import totals_words, with_sizes
from poolwise.output.result import Result
from poolwise.tables.strata.positions import Timeline, dated, positions_of


class ReplayOptions(Options, section="Replay"):
    seasons: Option[Whole, int] = Option(
        parse.whole(1, 100), "N", "Seasons to replay", "Replay the last N seasons.", default=3, unit="seasons"
    )
    ahead: Option[Whole, int] = Option(
        parse.whole(0, MOST_AHEAD), "N", "Periods to forecast", "Score forecasts up to N periods ahead.",
        default=2, unit="periods",
    )  # fmt: skip


class BacktestOptions(NeededData, SurveyOptions, PlaceOptions, ReplayOptions, AssayColumnOptions, ConfigOption):
    pass


@command(BacktestOptions)
def backtest(options: BacktestOptions) -> Result:
    """Replay past seasons period by period, and score smoothing and forecasts against simpler rivals on real pools.

    >>> import poolwise
    >>> found = backtest(poolwise.example(), by="zone", date="date", seasons=1)
    >>> found["method"][0], sorted(set(found["ahead"].tolist()))
    ('smoothed', [0, 1, 2])
    """
    options.need_known_accuracy("A backtest")
    options.need_independent_pools("A backtest")
    survey = read_survey(options)
    check_one_target(options, survey.strata, "A backtest")
    timeline = Timeline.of(survey.strata)
    if timeline is None:
        remedy = f"Give {mention('date')}, or {mention('year')} and {mention('week')}."
        raise InputError("A backtest needs each pool's date.", "date", remedy)
    rows = np.flatnonzero(dated(survey.strata, timeline))
    counts, positions = survey.counts.take(rows), positions_of(survey.strata.take(rows), timeline)
    periods = replayed_periods(counts, positions, options.seasons)
    trials = replay(counts, positions, periods, options.ahead)
    labels = [timeline.labels[period] for period in periods[[0, -1]]]
    return Result(
        words.title(stratum_names(options, survey.strata)),
        backtest_table(trials, timeline.unit),
        summary=with_sizes(words.summary(trials, timeline.unit, len(periods), labels), counts, options.from_totals),
        method=signed(words.method(timeline.unit), totals_words(options.from_totals), assay_words(counts)),
        figures=(Plot.of(calibration_picture(trials, timeline.unit)),),
        more_tables={words.CALIBRATION: calibration_table(trials)},
        **context(*survey.sheets, notices=words.undated_notices(survey.counts.pools.sum() - counts.pools.sum())),
    )
