"""`poolwise vector-index`: infected vectors per trap night."""

from dataclasses import replace
from functools import partial

import numpy as np

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.declaring import Option
from poolwise.api.options.inputs import Number
from poolwise.api.options.method import EstimatorOption, LikeOption, MethodOptions, PerOption
from poolwise.api.options.smoothing import ForecastOption, MapOptions
from poolwise.api.options.source import ConfigOption, NeededData
from poolwise.api.options.strata import VERDICTS_SECTION, RollupOptions, SurveyOptions
from poolwise.api.options.traps import TrapOptions
from poolwise.api.options.units import INDEX
from poolwise.api.steps.maps import with_map
from poolwise.api.steps.methods import is_smoothed, method_of, methods_of
from poolwise.api.steps.reading import context, grouping_of, stratum_names, survey_layout
from poolwise.api.steps.smoothing import check_has_neighbours, completed, smoothed_rows
from poolwise.api.steps.targets import check_not_the_targets, target_column, target_name, totalled_columns
from poolwise.api.steps.traps import trap_layout
from poolwise.errors import options_renamed
from poolwise.inference.index_strata import TrappedStrata, estimate_index, plain_rates
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.vector_index import Catches
from poolwise.output.columns.vector_index import index_result_table, species_rows
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.vector_index import index_picture
from poolwise.output.narrative import vector_index as words
from poolwise.output.narrative.estimate import history_notices, rollup_words
from poolwise.output.narrative.methods import assay_words, method_words, signed
from poolwise.output.narrative.priors import prior_notices
from poolwise.output.narrative.smoothing import smoothing_notices, smoothing_words
from poolwise.output.narrative.tested import totals_words, with_sizes
from poolwise.output.result import Result
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.rollups import roll_up
from poolwise.tables.strata.strata import Strata
from poolwise.tables.traps.surveillance import Surveillance, read_surveillance


class IndexScaleOptions(PerOption, section=VERDICTS_SECTION):
    per: Option[Number, float] = PerOption.per.but(help="Give rates per N individuals. The index is never scaled.")
    threshold: Option[Number, float | None] = Option(
        parse.positive, "T", "Threshold", "Add a verdict on the index against T.",
        unit=INDEX, hint="The index at which you act.",
    )  # fmt: skip


class VectorIndexOptions(
    TrapOptions,
    NeededData,
    SurveyOptions,
    RollupOptions,
    EstimatorOption,
    MethodOptions,
    AssayColumnOptions,
    IndexScaleOptions,
    LikeOption,
    MapOptions,
    ForecastOption,
    ConfigOption,
):
    pass


@command(VectorIndexOptions)
def vector_index(options: VectorIndexOptions) -> Result:
    """Estimate the vector index, infected vectors per trap night, from pools and trap catches, in two tables or one.

    Each stratum gets a row for each species, and a total row that sums over them.

    >>> tested = {"size": [20, 20, 20], "result": [1, 0, 0]}
    >>> vector_index(tested, traps={"catch": [50, 0, 40]}, estimator="mle")["vector_index"].round(3)
    array([0.602])
    """
    method = method_of(options, options.estimator)
    read, surveyed = _read(options)

    smoothed, strata = is_smoothed(options), read.strata
    if smoothed:
        strata, surveyed = _completed(options, strata, surveyed)
    names = totalled_columns(options, list(strata.columns), options.totals)
    rollup = roll_up(strata, names)
    rolled = surveyed.rolled_up(rollup.member, rollup.into, rollup.is_total)
    if smoothed:
        rates, notices = _smoothed_rates(options, method, rollup.strata, read.species, rolled, names)
    else:
        method = method.fitted(read.counts)
        rates, notices = plain_rates(method, rolled), prior_notices(method.prior)
    found = estimate_index(rates, rolled, read.fewer_traps)

    rows = species_rows(rollup.strata, options.species, read.species) if options.species else rollup.strata
    table = index_result_table(found, rows, read.species, options.per, options.threshold, options.history)
    summary = words.summary(surveyed, table, rollup.is_total, method, options.threshold, target_column(options, strata))
    notices += history_notices(table, options.history)
    result = Result(
        words.title(stratum_names(options, strata)),
        table,
        summary=with_sizes(summary, read.counts, options.from_totals),
        method=signed(
            method_words(found.rates.methods_used),
            smoothing_words(options.totals) if rates.methods[0].prior.per_stratum else "",
            totals_words(options.from_totals),
            assay_words(read.counts),
            words.index_words(bool(options.species)),
            rollup_words(options.totals, options.history, target_name(options)),
        ),
        figures=(Plot(partial(index_picture, method.level, options.threshold, bool(options.species))),),
        _lacks_a_part=np.isposinf(found.ceiling if options.species else found.ceiling[:, 0]).ravel(),
        **context(*read.selections, notices=notices + words.unmatched_notices(strata, surveyed)),
    )
    quantity = "Smoothed vector index" if rates.methods[0].prior.per_stratum else "Vector index"
    totalled = table.labels if options.totals else table.labels[len(strata.columns) :]
    return with_map(result, options, "vector_index", quantity, totalled, options.threshold)


def _read(options: VectorIndexOptions) -> tuple[Surveillance, TrappedStrata]:
    if options.species:
        check_not_the_targets(options, "species", [options.species])
        grouping_of(options, options.species)  # Refuses a column that is named twice.
    pools, traps = survey_layout(options, totals=options.totals), trap_layout(options, options, options.totals)
    with options_renamed(pools.spelled_as):
        read = read_surveillance(options.data, pools, options.traps, traps, grouping_of(options), options.species)
    species = len(read.species.values)
    catches = Catches(read.strata.count, species, read.stratum, read.effort, read.visit, read.kind, read.count)
    return read, TrappedStrata.of(read.counts, catches)


def _completed(options: VectorIndexOptions, strata: Strata, surveyed: TrappedStrata) -> tuple[Strata, TrappedStrata]:
    longer, place = completed(strata, surveyed.tested, grouping_of(options), options.ahead or 0)
    return longer, surveyed.rolled_up(np.arange(strata.count), place, np.zeros(longer.count, dtype=bool))


def _smoothed_rates(
    options: VectorIndexOptions,
    method: Method,
    strata: Strata,
    species: Column,
    trapped: TrappedStrata,
    totals: list[str],
) -> tuple[Estimates, tuple[str, ...]]:
    """Species is one more column to borrow across. One that was never tested gets no rate."""
    stratum, kind = np.divmod(np.arange(trapped.counts.strata), len(species.values))
    cells = strata.take(stratum)
    if options.species:
        cells = replace(cells, columns=cells.columns | {options.species: species.recoded(kind)})
    check_has_neighbours(cells)
    ever_tested = np.bincount(kind, trapped.counts.cells) > 0
    rows = smoothed_rows(cells, trapped.counts, totals, target_name(options), ever_tested[kind])
    (unsmoothed,) = methods_of(options, [options.estimator] if options.estimator else None, with_prior=False)
    return rows.estimates(method, unsmoothed), smoothing_notices(rows, cells)
