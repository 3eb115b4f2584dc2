"""`poolwise estimate --cluster`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api import methods as words
from poolwise.api.commands.former_estimate import estimate_columns, picture, rollup_words, summary, title, with_totals
from poolwise.api.reading import Survey, context, grouping_of, layout_of
from poolwise.api.registry import Given, refuse
from poolwise.errors import InputError
from poolwise.inference.clusters.method import MAX_LEVELS, ClusterEstimates, estimate_clusters, with_clusters_integrated
from poolwise.inference.clusters.priors import POOLTESTR_PRIOR, ClusterPrior, Student
from poolwise.inference.strata.estimators import MEDIAN
from poolwise.inference.strata.method import Estimates, Method
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags
from poolwise.report.display import percent
from poolwise.report.figures.pictures import Plot
from poolwise.report.result import Result
from poolwise.report.table import ResultTable, constant
from poolwise.tables.clusters.reading import read_clusters
from poolwise.tables.clusters.totals import told_apart
from poolwise.tables.strata.rollups import with_total
from poolwise.tables.strata.strata import Strata


def _prior(given: Given) -> ClusterPrior:
    for name in ("intercept_prior", "sd_prior"):
        if (shape := getattr(given, name)) and (len(shape) != 3 or shape[0] <= 0 or shape[2] < 0.01):
            refuse(given, name, "must be DF,MEAN,SCALE with DF above 0 and SCALE at least 0.01, as in 3,0,2.5")
    if given.like != "pooltestr":
        refuse(given, "like", "cannot go with --cluster, unless it is pooltestr")
    prior = POOLTESTR_PRIOR if given.like or given.intercept_prior else ClusterPrior()
    if given.intercept_prior:
        prior = replace(prior, intercept=Student(*given.intercept_prior))
    return replace(prior, sd=Student(*given.sd_prior)) if given.sd_prior else prior


def _method(given: Given, prior: ClusterPrior) -> Method:
    refuse(given, "prior prior_absent", "cannot go with --cluster, whose priors are --intercept-prior and --sd-prior")
    if given.estimator != ("median",):
        refuse(given, "estimator", "cannot go with --cluster, which gives the posterior median")
    intervals = ("equal-tailed",) if prior.intercept else ("guarded", "equal-tailed")
    if given.interval not in intervals:
        refuse(given, "interval", f"must be {' or '.join(intervals)} with --cluster and these priors")
    threshold = words.threshold_of(given)
    return Method(MEDIAN, given.interval or intervals[0], level=given.level, bound=given.bound, threshold=threshold)


def check_levels(given: Given) -> None:
    if len(given.cluster) > MAX_LEVELS:
        raise InputError(
            f"--cluster takes up to {MAX_LEVELS} levels. Make the outermost a stratum with --by.", "cluster"
        )


def estimate_clustered(given: Given) -> Result:
    check_levels(given)
    if not given.totals:
        refuse(given, "clusters_across", "needs --totals: without them, each stratum is fitted on its own")
    prior, layout, grouping = _prior(given), layout_of(given), grouping_of(given)
    method = _method(given, prior)
    grouping_of(given, *given.cluster)
    sheet, clusters, tallied = read_clusters(given.data, layout, grouping, given.cluster)
    original, home = clusters.over(grouping.names)
    surveyed = tallied.merged(home, original.count)
    if given.totals and grouping.names:
        clusters = told_apart(clusters, grouping, given.cluster, given.clusters_across)
    clusters, counts, in_total = with_totals(given, clusters, tallied, grouping.names)
    levels = [clusters.over([*grouping.names, *given.cluster[:depth]]) for depth in range(len(given.cluster) + 1)]
    (strata, stratum), members = levels[0], [member for _, member in levels]
    found = estimate_clusters(counts, members, strata.count, method, prior, given.per_cluster)

    whole = counts.merged(stratum, strata.count)
    extra = {"clusters": np.bincount(stratum, counts.cells > 0).astype(np.int64)} | _icc_columns(given, found)
    estimates = replace(found.strata, columns=found.strata.columns | extra)
    table = estimate_columns(given, strata, whole, estimates)
    is_total: Flags | None = None if in_total is None else np.bincount(stratum, in_total) > 0
    headline = summary(given, method, table, surveyed, is_total)
    if found.own:
        strata, whole, estimates = _with_clusters(given, strata, whole, estimates, clusters, counts, found.own)
        table = estimate_columns(given, strata, whole, estimates)
    table["prior"] = constant(str(prior), strata.count)
    labelled = ResultTable(table, words.prevalence_roles(given.per)).with_strata(strata)
    return Result(
        title(given, "Mean prevalence over clusters"),
        labelled,
        summary=headline,
        method=words.signed(
            cluster_model_words(given, prior), _method_words(method), words.assay_words(counts), rollup_words(given)
        ),
        figures=(Plot(partial(picture, given.per, method, None, labelled.labels)),),
        **context(given, sheet),
    )


def clustered_groups(given: Given) -> tuple[Method, Survey]:
    """For `compare`: each group's counts, with its own clusters integrated out."""
    check_levels(given)
    refuse(given, "estimator prior like", "cannot go with --cluster, which compares posterior medians")
    if given.interval not in ("guarded", "equal-tailed"):
        refuse(given, "interval", "must be guarded or equal-tailed with --cluster")
    if any(same for _, same in given.clusters_across):
        raise InputError(
            "compare takes each group's clusters to be its own. For the same clusters in each group, use poolwise "
            "regress with --cluster, and the groups in its formula.",
            "clusters_across",
        )
    grouping = grouping_of(given, given.between)
    grouping_of(given, given.between, *given.cluster)
    sheet, clusters, counts = read_clusters(given.data, layout_of(given), grouping, given.cluster)
    apart = [(name, False) for name in grouping.names if name != given.between]
    told_apart(clusters, grouping, given.cluster, [*apart, *given.clusters_across])
    levels = [clusters.over([*grouping.names, *given.cluster[:depth]]) for depth in range(len(given.cluster) + 1)]
    groups = levels[0][0]
    counts = with_clusters_integrated(counts, [member for _, member in levels], groups.count, ClusterPrior())
    method = Method(MEDIAN, given.interval or "guarded", level=given.level, bound=given.bound)
    return method, Survey(groups, counts, (sheet,))


def _icc_columns(given: Given, found: ClusterEstimates) -> dict[str, NDArray[Any]]:
    pairs = zip(given.cluster, found.iccs, strict=True)
    return {
        f"icc_{name}{end}": values
        for name, icc in pairs
        for end, values in zip(("", "_lower", "_upper"), icc, strict=True)
    }


def _with_clusters(
    given: Given, strata: Strata, whole: Counts, found: Estimates, clusters: Strata, counts: Counts, own: Estimates
) -> tuple[Strata, Counts, Estimates]:
    """Each stratum's row, labelled total, below the rows of its clusters."""
    columns = {}
    for name, column in clusters.columns.items():
        above = np.full(strata.count, len(column.values)) if name in given.cluster else strata.columns[name].codes
        codes = np.concatenate([column.codes, above])
        columns[name] = with_total(name, column, codes) if name in given.cluster else column.recoded(codes)
    rows, place = Strata.of(columns, clusters.count + strata.count)
    order = np.argsort(place)
    blanks = dict.fromkeys(found.columns, np.full(clusters.count, np.nan))
    own = replace(own, columns=blanks | {"clusters": (counts.cells > 0).astype(np.int64)} | own.columns)
    return rows, Counts.joined([counts, whole]).take(order), Estimates.joined([own, found], order)


def cluster_model_words(given: Given, prior: ClusterPrior) -> str:
    if prior.intercept:
        centre = f"a {prior.intercept} prior on its mean, as in PoolTestR"
    else:
        centre = "the prior of an unclustered sample, Beta(1, (k + 1) / 2), on the mean prevalence over clusters"
    spread = f"a half-{prior.sd} prior" if prior.sd else "a prior that is nearly flat up to 2"
    return (
        f"The logit of the prevalence was taken to vary normally between clusters ({', then '.join(given.cluster)}), "
        f"with {spread} on its total SD, uniform shares of the variance, and {centre}. "
        "The posterior was integrated numerically, without sampling."
    )


def _method_words(method: Method) -> str:
    limits = "posterior quantiles"
    if method.interval == "guarded":
        limits = "the posterior's, widened so that its prior supplies no bound that the data do not"
    return (
        "The estimate is the posterior median of the mean prevalence over clusters, or 0 where no pool was positive. "
        f"The {percent(method.level, 8)} limits are {limits}."
    )
