"""`poolwise compare`: differences and ratios between groups."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.clusters import ClusterOptions
from poolwise.api.options.declaring import Option
from poolwise.api.options.method import EstimatorOption, IntervalName, LikeOption, MethodOptions, PerOption
from poolwise.api.options.source import ConfigOption, NeededData
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.clusters import nested, read_clustered
from poolwise.api.steps.dispersion import dispersion_notices
from poolwise.api.steps.methods import pair_method
from poolwise.api.steps.reading import Survey, context, grouping_of, read_survey
from poolwise.errors import InputError, listed, mention, quoted
from poolwise.inference.clusters.method import estimate_means, with_clusters_integrated
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.inference.compare.groups import all_pairs, compare_groups, pairs_against
from poolwise.inference.compare.pairing import pair_correlations
from poolwise.inference.compare.pairs import PAIR_INTERVALS
from poolwise.inference.strata.estimators import MEDIAN
from poolwise.inference.strata.method import Method
from poolwise.numerics.arrays import Floats, Ints
from poolwise.output.columns.compare import comparison_table
from poolwise.output.figures.compare import differences_picture
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative import compare as words
from poolwise.output.narrative.estimate import cluster_model_words
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.narrative.priors import prior_notices
from poolwise.output.narrative.tested import totals_words, with_sizes
from poolwise.output.result import Result
from poolwise.tables.clusters.totals import told_apart
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.labels import label_array


class CompareOptions(
    ClusterOptions,
    NeededData,
    SurveyOptions,
    EstimatorOption,
    MethodOptions,
    AssayColumnOptions,
    PerOption,
    LikeOption,
    ConfigOption,
):
    between: Option[str, str] = Option(
        parse.name, "COL", "Compare the groups in", "The column whose groups are compared.",
        required=True, column_of="data", divides=True,
    )  # fmt: skip
    reference: Option[Any, str | None] = Option(
        cells.text, "LABEL", "Against the group", "Compare each group with this one, not all pairs.",
        labels_of="between",
    )  # fmt: skip
    interval: Option[IntervalName, IntervalName | None] = MethodOptions.interval.but(
        help=f"{', '.join(PAIR_INTERVALS)}. Default: guarded; equal-tailed with a prior.",
        hint="How the limits are found.",
    )  # fmt: skip


@command(CompareOptions)
def compare(options: CompareOptions) -> Result:
    """Compare the prevalence of groups, pair by pair, within any strata.

    The difference is first - second and the ratio first / second. The default limits are those of the
    posterior, widened to the profile-likelihood limits where these are wider. The lr columns test
    whether all of a stratum's groups are alike. prob_greater is blank where the default prior alone would decide it.

    >>> counts = {"zone": ["east", "west"], "positive": [9, 2]}
    >>> compare(counts, between="zone", positives="positive", pools=30, size=20)["prob_greater"].round(3)
    array([0.989])
    """
    if options.cluster:
        method, clusters = _clustered_method(options), _read_clusters(options)
        survey = _clustered_groups(options, clusters)
    else:
        method, survey = pair_method(options, options.estimator), read_survey(options, options.between)
    counts, groups = survey.counts, survey.strata.columns[options.between]
    families, family = survey.strata.over([name for name in survey.strata.columns if name != options.between])
    method = method.fitted(counts)
    first, second = _pairs(options, groups, family)

    if options.cluster:
        estimates = estimate_means(counts, replace(method, interval=None))["estimate"]
    else:
        estimates = method.point_estimates(counts)
    correlations = _correlations(options, clusters, first, second) if _shares_clusters(options) else None
    found = compare_groups(method, counts, estimates, family, first, second, correlations)

    table = comparison_table(found, label_array(groups), method, counts, options.per)
    table = table.with_strata(families.take(family[first]))
    model = cluster_model_words(options.cluster, ClusterPrior()) if options.cluster else ""
    pairing = "" if correlations is None else words.PAIRING
    unpaired = families.count - len(np.unique(family[first]))
    doubts = _lone_cluster_notices(options, clusters) if options.cluster else dispersion_notices(survey)
    summary = words.summary(found, table, method, options.per, bool(families.columns))
    return Result(
        words.title(options.between),
        table,
        summary=with_sizes(summary, counts, options.from_totals),
        method=signed(
            model, pairing, words.method_words(method), totals_words(options.from_totals), assay_words(counts)
        ),
        figures=(Plot(partial(differences_picture, method.level)),),
        **context(*survey.sheets, notices=prior_notices(method.prior) + words.unpaired_notices(unpaired) + doubts),
    )


def _clustered_method(options: CompareOptions) -> Method:
    reason = f"cannot go with {mention('cluster')}, which compares posterior medians"
    options.refuse(CompareOptions.estimator, CompareOptions.prior, CompareOptions.like, reason=reason)
    if options.interval not in ("guarded", "equal-tailed"):
        options.refuse(CompareOptions.interval, reason=f"must be guarded or equal-tailed with {mention('cluster')}")
    return Method(MEDIAN, options.interval or "guarded", level=options.level, bound=options.bound)


def _shares_clusters(options: CompareOptions) -> bool:
    return any(same and cells.key(name) == cells.key(options.between) for name, same in options.clusters_across)


def _read_clusters(options: CompareOptions) -> Survey:
    """Stops where a cluster's name recurs in several groups, unless the options say what that means."""
    survey, grouping = read_clustered(options, options.cluster, options.between), grouping_of(options, options.between)
    # Groups are compared within strata, so it does not matter whether other strata have the same clusters.
    apart = [(name, False) for name in grouping.names if name != options.between]
    for name, same in options.clusters_across:
        if same and cells.key(name) != cells.key(options.between):
            cause = f"{quoted(name)} is not the column whose groups are compared, and only that one can share clusters."
            raise InputError(cause, "clusters_across", f"Leave out {mention('clusters_across', name + '=same')}.")
    told_apart(survey.strata, grouping, options.cluster, [*apart, *options.clusters_across])
    return survey


def _clustered_groups(options: CompareOptions, clusters: Survey) -> Survey:
    """Each group's counts, with its clusters integrated out."""
    groups, members = nested(clusters.strata, grouping_of(options, options.between).names, options.cluster)
    counts = with_clusters_integrated(clusters.counts, members, groups.count, ClusterPrior())
    return Survey(groups, counts, clusters.sheets)


def _lone_cluster_notices(options: CompareOptions, clusters: Survey) -> tuple[str, ...]:
    names = grouping_of(options, options.between).names
    group_of_cluster = clusters.strata.over([*names, options.cluster[0]])[0].over(names)[1]
    return words.lone_cluster_notices(int((np.bincount(group_of_cluster) == 1).sum()))


def _correlations(options: CompareOptions, clusters: Survey, first: Ints, second: Ints) -> Floats:
    names, level = grouping_of(options, options.between).names, options.cluster[0]
    outermost, member = clusters.strata.over([*names, level])
    counts = clusters.counts.merged(member, outermost.count)
    return pair_correlations(counts, outermost.over(names)[1], outermost.columns[level].codes, first, second)


def _pairs(options: CompareOptions, groups: Column, family: Ints) -> tuple[Ints, Ints]:
    if options.reference is None:
        first, second = all_pairs(family)
    else:
        first, second = pairs_against(family, groups.codes == _code_of(options.reference, groups))
    if not len(first):
        cause = f"No stratum has two groups of {quoted(options.between)} to compare."
        raise InputError(cause, "between", f"Check {mention('between')} and {mention('by')}.")
    return first, second


def _code_of(reference: str, groups: Column) -> int:
    """The label as it is written, or else the only one in another case or spacing."""
    labels = list(map(cells.text, groups.items))
    if reference in labels:
        return labels.index(reference)
    keys = list(map(cells.key, labels))
    if keys.count(cells.key(reference)) == 1:
        return keys.index(cells.key(reference))
    cause = f"{mention('reference')} {quoted(reference)} is not one of the groups: {listed(labels)}."
    raise InputError(cause, "reference")
