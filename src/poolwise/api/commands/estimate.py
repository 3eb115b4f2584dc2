"""`poolwise estimate`: prevalence by stratum."""

from functools import partial

import numpy as np

from poolwise.api.command import command
from poolwise.api.options.estimate import EstimateOptions
from poolwise.api.steps.dispersion import dispersion_notices
from poolwise.api.steps.estimates import Estimation, common_assay
from poolwise.api.steps.maps import with_map
from poolwise.api.steps.methods import as_prevalence, is_smoothed, methods_of
from poolwise.api.steps.reading import Survey, context, read_survey, stratum_names, with_totals
from poolwise.api.steps.targets import target_column, target_name, totalled_columns
from poolwise.api.steps.weights import check_weight_options, with_weighted_totals
from poolwise.errors import mention
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.totals import apply_with_totals
from poolwise.output.columns.estimate import Estimated, estimate_columns, interleaved, prevalence_roles
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.prevalence import estimate_picture
from poolwise.output.narrative import estimate as words
from poolwise.output.narrative.methods import assay_words, method_words, signed
from poolwise.output.narrative.priors import prior_notices
from poolwise.output.narrative.tested import totals_words, with_sizes
from poolwise.output.result import Result
from poolwise.output.table import ResultTable


@command(EstimateOptions)
def estimate(options: EstimateOptions) -> Result:
    """Estimate prevalence from pooled tests, for one sample or by stratum.

    The default is the posterior mode with the guarded interval: the shortest interval with the stated
    probability, widened wherever the prior would supply a bound that the data do not.

    >>> estimate(positives=3, pools=24, size=7, per=1000)["estimate"].round(2)
    array([18.54])
    """
    smoothed = is_smoothed(options)
    check_weight_options(options)
    if options.cluster and not options.mixed_pools:
        # The cluster model is slow to load, and most calls do without it.
        from poolwise.api.commands.estimate_clustered import estimate_clustered

        return estimate_clustered(options)
    threshold = as_prevalence(options.threshold, options.per)
    methods = methods_of(options, options.estimator, threshold, options.prior_absent)
    if options.mixed_pools:
        from poolwise.api.commands.estimate_mixed import estimate_mixed

        return _result(options, *estimate_mixed(options, methods))
    survey = read_survey(options, totals=options.totals)

    if smoothed:
        from poolwise.api.commands.estimate_smoothed import estimate_smoothed

        return _result(options, survey, estimate_smoothed(options, methods, survey))
    methods = [method.fitted(survey.counts) for method in methods]
    if options.show:
        from poolwise.api.steps.individuals import individuals_result

        reason = f"is for strata, and cannot go with {mention('show', options.show)}"
        of_strata = EstimateOptions.totals, EstimateOptions.threshold, EstimateOptions.history, EstimateOptions.areas
        options.refuse(*of_strata, EstimateOptions.estimator, EstimateOptions.interval, reason=reason)
        return individuals_result(survey, methods[0])
    if options.weight:
        return _result(options, survey, _weighted(options, methods[0], survey))
    totalled = totalled_columns(options, list(survey.strata.columns), options.totals)
    strata, counts, is_total = with_totals(survey.strata, survey.counts, totalled)
    estimates = [apply_with_totals(method, counts, is_total) for method in methods]
    return _result(options, survey, Estimation(strata, counts, estimates, is_total, prior_notices(methods[0].prior)))


def _weighted(options: EstimateOptions, method: Method, survey: Survey) -> Estimation:
    found = with_weighted_totals(options, Estimated(survey.strata, survey.counts, method.apply(survey.counts)), method)
    rows = found.rows
    return Estimation(
        rows.strata, rows.counts, [rows.found], found.is_total, found.notices, whole=found.summary, totals=found.method
    )


def _result(options: EstimateOptions, survey: Survey, found: Estimation) -> Result:
    strata, counts = found.strata, found.counts
    tables = [
        estimate_columns(Estimated(strata, counts, each), options.per, options.threshold_in_units, options.history)
        for each in found.estimates
    ]
    rows = strata.take(np.repeat(np.arange(strata.count), len(tables)))
    table = ResultTable(interleaved(tables), prevalence_roles(options.per)).with_strata(rows)
    labels = table.labels
    names = [*labels, "estimator"] if len(tables) > 1 else labels
    used = [method for each in found.estimates for method in each.methods_used]
    drawn = used[0] if len(used) == 1 else found.estimates[0].methods[0]
    target = target_column(options, survey.strata)
    by_the_first = table if len(tables) == 1 else ResultTable(tables[0]).with_strata(strata)
    summary = words.summary(
        used[0], by_the_first, survey.counts, found.not_tallied, options.per, target, found.whole, found.answer
    )
    rollups = words.rollup_words(options.totals and not found.totals, options.history, target_name(options))
    result = Result(
        words.title(stratum_names(options, strata), clustered=False),
        table,
        summary=with_sizes(f"{summary} {found.summary}".strip(), survey.counts, options.from_totals),
        method=signed(
            method_words(used),
            found.method,
            found.model,
            totals_words(options.from_totals),
            assay_words(counts),
            found.totals,
            rollups,
        ),
        figures=(Plot(partial(estimate_picture, options.per, drawn, counts, names)),),
        _assay=common_assay(survey.counts),
        _pending=survey.pending,
        **context(
            *survey.sheets,
            notices=found.notices + dispersion_notices(survey) + words.history_notices(table, options.history),
        ),
    )
    quantity = "Smoothed prevalence" if found.method else "Prevalence"
    totalled = labels if options.totals else []
    return with_map(result, options, "estimate", quantity, totalled, options.threshold_in_units)
