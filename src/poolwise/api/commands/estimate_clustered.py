"""`poolwise estimate --cluster`: the mean prevalence over clusters."""

from dataclasses import replace
from functools import partial

import numpy as np

from poolwise.api.options.estimate import EstimateOptions
from poolwise.api.steps.clusters import cluster_prior, nested, read_clustered, with_cluster_rows
from poolwise.api.steps.maps import with_map
from poolwise.api.steps.methods import as_prevalence
from poolwise.api.steps.reading import context, grouping_of, stratum_names, with_totals
from poolwise.api.steps.targets import target_column, target_name, totalled_columns
from poolwise.errors import mention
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
    totalled = totalled_columns(options, grouping.names, options.totals)
    if totalled:
        # Every target was sought in the same clusters.
        across = [(name, True) for name in grouping.names if name not in totalled]
        clusters = told_apart(clusters, grouping, levels, [*across, *options.clusters_across])
    clusters, counts, in_total = with_totals(clusters, survey.counts, totalled)

    strata, members = nested(clusters, grouping.names, levels)
    found = estimate_clusters(counts, members, strata.count, method, prior, options.per_cluster)

    stratum = members[0]
    columns = found.strata.columns | cluster_columns(levels, np.bincount(stratum, counts.cells > 0), found.iccs)
    rows = Estimated(strata, counts.merged(stratum, strata.count), replace(found.strata, columns=columns))
    table = estimate_columns(rows, options.per, options.threshold_in_units, options.history)
    is_total = None if in_total is None else np.bincount(stratum, in_total) > 0
    tested = survey.counts.merged(home, surveyed.count)
    target = target_column(options, surveyed)
    summary = words.summary(method, table, tested, is_total, options.per, bool(grouping.names), target)
    if found.own:
        rows = with_cluster_rows(rows, Estimated(clusters, counts, found.own), levels)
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
            words.rollup_words(options.totals, options.history, target_name(options)),
        ),
        figures=(Plot(partial(estimate_picture, options.per, method, None, labelled.labels)),),
        **context(*survey.sheets, notices=words.history_notices(labelled, options.history)),
    )
    with_rollups = labelled.labels if options.totals else levels
    return with_map(result, options, "estimate", "Mean prevalence", with_rollups, options.threshold_in_units)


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
