"""`poolwise estimate --cluster`."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api import methods as words
from poolwise.api.command import Given, refuse
from poolwise.api.estimate import estimate_columns, picture, rollup_words, summary, title, with_totals
from poolwise.api.reading import context, grouping_of, layout_of, with_labels
from poolwise.core.counts import Counts
from poolwise.core.errors import InputError
from poolwise.inference.clusters.method import MAX_LEVELS, ClusterEstimates, estimate_clusters
from poolwise.inference.clusters.posterior import ClusterPrior
from poolwise.inference.method import Estimates, Method
from poolwise.report.display import percent
from poolwise.report.result import Result, constant
from poolwise.tables.clusters import read_clusters
from poolwise.tables.column import Column
from poolwise.tables.rollups import with_total
from poolwise.tables.strata import Strata

_ONLY = {"estimator": ("median",), "interval": "equal-tailed", "like": "pooltestr"}


def _prior(given: Given) -> ClusterPrior:
    for name in ("intercept_prior", "sd_prior"):
        if (shape := getattr(given, name)) and (len(shape) != 3 or shape[0] <= 0 or shape[2] < 0.01):
            refuse(given, name, "must be DF,MEAN,SCALE with DF above 0 and SCALE at least 0.01, as in 3,0,2.5")
    usual = ClusterPrior()
    return ClusterPrior(given.intercept_prior or usual.intercept, given.sd_prior or usual.sd)


def estimate_clustered(given: Given) -> Result:
    refuse(given, "prior prior_absent", "cannot go with --cluster, whose priors are --intercept-prior and --sd-prior")
    for name, allowed in _ONLY.items():
        if getattr(given, name) != allowed:
            refuse(
                given, name, "cannot go with --cluster, which gives the posterior median with an equal-tailed interval"
            )
    if len(given.cluster) > MAX_LEVELS:
        raise InputError(
            f"--cluster takes up to {MAX_LEVELS} levels. Make the outermost a stratum with --by.", "cluster"
        )
    method = Method("median", "equal-tailed", level=given.level, bound=given.bound, threshold=words.threshold_of(given))
    prior, layout, grouping = _prior(given), layout_of(given), grouping_of(given)
    grouping_of(given, *given.cluster)
    sheet, clusters, tallied = read_clusters(given.data, layout, grouping, given.cluster)
    original, home = clusters.over(grouping.names)
    surveyed = tallied.merged(home, original.count)
    clusters, counts, _ = with_totals(given, clusters, tallied, grouping.names)
    levels = [clusters.over([*grouping.names, *given.cluster[:depth]]) for depth in range(len(given.cluster) + 1)]
    (strata, stratum), members = levels[0], [member for _, member in levels]
    found = estimate_clusters(counts, members, strata.count, method, prior, given.per_cluster)

    whole = counts.merged(stratum, strata.count)
    extra = {"clusters": np.bincount(stratum, counts.cells > 0).astype(np.int64)} | _icc_columns(given, found)
    estimates = Estimates(found.strata.columns | extra, found.strata.note)
    if found.own:
        strata, whole, estimates = _with_clusters(given, strata, whole, estimates, clusters, counts, found.own)
    table = estimate_columns(given, method, strata, whole, estimates)
    shapes = [",".join(f"{value:g}" for value in shape) for shape in (prior.intercept, prior.sd)]
    table["prior"] = constant("intercept t({}), sd half-t({})".format(*shapes), strata.count)
    table, names = with_labels(strata.labels(), table)
    notices = ("In the totals, clusters with the same names in different strata count as one cluster.",) * given.totals
    return Result(
        title(given, "Mean prevalence over clusters"),
        table,
        words.SETTINGS,
        summary(given, method, table, surveyed, names),
        words.signed(_method_words(given, method, shapes), words.assay_words(counts), rollup_words(given)),
        _picture=partial(picture, given.per, method, None, names),
        **context(given, sheet, notices=notices),
    )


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
        columns[name] = with_total(name, column, codes) if name in given.cluster else Column(codes, column.values)
    rows, place = Strata.of(columns, clusters.count + strata.count)
    order = np.argsort(place)
    filler = {"clusters": (counts.cells > 0).astype(np.int64)} | own.columns
    joined = {
        name: np.concatenate([filler.get(name, np.full(clusters.count, np.nan)), v])[order]
        for name, v in found.columns.items()
    }
    return (
        rows,
        Counts.joined([counts, whole]).take(order),
        Estimates(joined, np.concatenate([own.note, found.note])[order]),
    )


def _method_words(given: Given, method: Method, shapes: list[str]) -> str:
    return (
        f"The logit of the prevalence was taken to vary normally between clusters ({', then '.join(given.cluster)}), "
        "with a "
        f"t({shapes[0]}) prior on its mean, a half-t({shapes[1]}) prior on its total SD, and uniform shares of the "
        "variance "
        "(the model of PoolTestR). The estimate is the posterior median of the mean prevalence over clusters, and the "
        f"{percent(method.level, 8)} limits are posterior quantiles, one-sided where no pool or every pool was "
        "positive. "
        "The posterior was integrated numerically, without sampling."
    )
