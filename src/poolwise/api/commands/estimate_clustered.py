"""`poolwise estimate --cluster`: the mean prevalence over clusters."""

from dataclasses import replace
from functools import partial

import numpy as np

from poolwise.api.options.estimate import EstimateOptions
from poolwise.api.steps.clusters import cluster_prior, levels_shown, nested, read_clustered, with_cluster_rows
from poolwise.api.steps.estimates import common_assay
from poolwise.api.steps.maps import with_map
from poolwise.api.steps.methods import as_prevalence
from poolwise.api.steps.reading import context, grouping_of, stratum_names, with_totals
from poolwise.api.steps.targets import target_column, target_name, totalled_columns
from poolwise.api.steps.weights import weighted_columns, with_weighted_totals
from poolwise.errors import InputError, mention
from poolwise.inference.clusters.method import estimate_clusters
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.inference.strata.estimators import MEDIAN
from poolwise.inference.strata.method import Method
from poolwise.output.columns.estimate import Estimated, cluster_columns, estimate_columns, prevalence_roles
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.prevalence import estimate_picture
from poolwise.output.narrative import estimate as words
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.narrative.tested import totals_words, with_sizes
from poolwise.output.result import Result
from poolwise.output.table import ResultTable, constant
from poolwise.tables.clusters.totals import told_apart
from poolwise.tables.parsing import cells
from poolwise.tables.strata.strata import Strata
from poolwise.tables.strata.weights import weighed


def estimate_clustered(options: EstimateOptions) -> Result:
    options.refuse(EstimateOptions.lat, reason=f"cannot go with {mention('cluster')}")
    if not options.totals:
        reason = f"needs {mention('totals')}: without them, each stratum is fitted on its own"
        options.refuse(EstimateOptions.clusters_across, reason=reason)
    prior, levels, grouping = cluster_prior(options, options.like), options.cluster, grouping_of(options)
    method = _method(options, prior)
    survey = read_clustered(options, levels, totals=options.totals)
    clusters = survey.strata
    surveyed, home = clusters.over(grouping.names)
    # Weighted totals come from the strata's fits, and are not fitted themselves.
    totalled = totalled_columns(options, grouping.names, options.totals and not options.weight)
    if options.weight:
        _check_strata_are_independent(options, clusters, surveyed)
    if totalled:
        # Every target was sought in the same clusters.
        across = [(name, True) for name in grouping.names if name not in totalled]
        clusters = told_apart(clusters, grouping, levels, [*across, *options.clusters_across])
    clusters, counts, in_total = with_totals(clusters, survey.counts, totalled)

    strata, members = nested(clusters, grouping.names, levels)
    found = estimate_clusters(counts, members, strata.count, method, prior, levels_shown(options, levels))

    stratum = members[0]
    columns = found.strata.columns | cluster_columns(levels, np.bincount(stratum, counts.cells > 0), found.iccs)
    rows = Estimated(strata, counts.merged(stratum, strata.count), replace(found.strata, columns=columns))
    is_total = None if in_total is None else np.bincount(stratum, in_total) > 0
    weighted = None
    if clusters.weights is not None:
        own = Estimated(weighed(strata, stratum, clusters.weights), found.counts, rows.found)
        weighted = with_weighted_totals(options, own, method)
        rows, is_total = weighted.rows, weighted.is_total
    table = estimate_columns(rows, options.per, options.threshold_in_units, options.history)
    tested = survey.counts.merged(home, surveyed.count)
    target = target_column(options, surveyed)
    whole = weighted.summary if weighted else ""
    by_stratum = ResultTable(table).with_strata(rows.strata)
    summary = words.summary(method, by_stratum, tested, is_total, options.per, target, whole)
    notices: tuple[str, ...] = ()
    rollups = words.rollup_words(options.totals and not weighted, options.history, target_name(options))
    if weighted:
        rollups, notices = f"{weighted.method} {rollups}".strip(), weighted.notices
    if found.own:
        rows = with_cluster_rows(rows, clusters, counts, found.own, levels)
        table = estimate_columns(rows, options.per, options.threshold_in_units, options.history)
    table["prior"] = constant(str(prior), rows.strata.count)
    labelled = ResultTable(table, prevalence_roles(options.per)).with_strata(rows.strata)
    result = Result(
        words.title(stratum_names(options, strata), clustered=True),
        labelled,
        summary=with_sizes(summary, tested, options.from_totals),
        method=signed(
            words.cluster_model_words(levels, prior),
            words.cluster_method_words(method),
            totals_words(options.from_totals),
            assay_words(counts),
            rollups,
        ),
        figures=(Plot(partial(estimate_picture, options.per, method, None, labelled.labels)),),
        _assay=common_assay(survey.counts),
        **context(*survey.sheets, notices=notices + words.history_notices(labelled, options.history)),
    )
    with_rollups = labelled.labels if options.totals else levels
    return with_map(result, options, "estimate", "Mean prevalence", with_rollups, options.threshold_in_units)


def _check_strata_are_independent(options: EstimateOptions, clusters: Strata, strata: Strata) -> None:
    """A cluster in two strata of a weighted total would tie their errors together, which its interval leaves out."""
    grouping, totalled = grouping_of(options), weighted_columns(options, strata)
    kept = [name for name in grouping.names if name not in totalled]
    # No total is taken over the kept columns, so what a name means across them does not matter.
    stated = {cells.key(name) for name, _ in options.clusters_across}
    across = [*((name, True) for name in kept if cells.key(name) not in stated), *options.clusters_across]
    apart, outermost = told_apart(clusters, grouping, options.cluster, across), options.cluster[0]
    if apart.over([*grouping.names, outermost])[0].count > apart.over([*kept, outermost])[0].count:
        cause = f"{mention('weight')} needs strata that each have their own clusters, and these share some."
        raise InputError(cause, "weight", f"Leave the column that divides the clusters out of {mention('by')}.")


def _method(options: EstimateOptions, prior: ClusterPrior) -> Method:
    clash = f"cannot go with {mention('cluster')}"
    priors = f"{mention('intercept_prior')} and {mention('sd_prior')}"
    options.refuse(EstimateOptions.prior, EstimateOptions.prior_absent, reason=f"{clash}, whose priors are {priors}")
    if options.estimator != ("median",):
        options.refuse(EstimateOptions.estimator, reason=f"{clash}, which gives the posterior median")
    intervals = ("equal-tailed",) if prior.intercept else ("guarded", "equal-tailed")
    if options.interval not in intervals:
        reason = f"must be {' or '.join(intervals)} with {mention('cluster')} and these priors"
        options.refuse(EstimateOptions.interval, reason=reason)
    interval, threshold = options.interval or intervals[0], as_prevalence(options.threshold, options.per)
    return Method(MEDIAN, interval, level=options.level, bound=options.bound, threshold=threshold)
