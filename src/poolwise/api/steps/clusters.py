"""A clustered survey: its reading, its priors, and the rows of its clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from poolwise.api.options.clusters import MAX_LEVELS, ClusterModelOptions
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.reading import Survey, grouping_of, survey_layout
from poolwise.api.steps.targets import check_not_the_targets
from poolwise.errors import InputError, listed, mention
from poolwise.inference.clusters.priors import POOLTESTR_PRIOR, ClusterPrior, Student
from poolwise.inference.strata.method import Estimates
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Ints
from poolwise.output.columns.estimate import Estimated
from poolwise.tables.clusters.reading import read_clusters
from poolwise.tables.parsing import cells
from poolwise.tables.strata.rollups import with_total
from poolwise.tables.strata.strata import Strata

_LEAST_SCALE = 0.01


def read_clustered(options: SurveyOptions, levels: Sequence[str], *last: str, totals: bool = False) -> Survey:
    """A survey whose strata are the innermost clusters. The columns in `last` divide the strata above those."""
    if len(levels) > MAX_LEVELS:
        remedy = f"Make the outermost a stratum with {mention('by')}."
        raise InputError(f"{mention('cluster')} takes up to {MAX_LEVELS} levels.", "cluster", remedy)
    options.need_known_accuracy(mention("cluster"))
    options.need_independent_pools(mention("cluster"), "Use a regression with (1 | cluster)")
    check_not_the_targets(options, "cluster", levels)
    layout = survey_layout(options, *last, totals=totals)
    grouping_of(options, *last, *levels)  # Refuses a column that is named twice.
    sheet, clusters, counts = read_clusters(options.data, layout, grouping_of(options, *last), levels)
    return Survey(clusters, counts, (sheet,))


def nested(clusters: Strata, names: Sequence[str], levels: Sequence[str]) -> tuple[Strata, list[Ints]]:
    """The strata; and each innermost cluster's stratum, then its cluster at each level from the outermost in."""
    found = [clusters.over([*names, *levels[:depth]]) for depth in range(len(levels) + 1)]
    return found[0][0], [member for _, member in found]


def cluster_prior(model: ClusterModelOptions, like: str | None) -> ClusterPrior:
    intercept, sd = _student("intercept_prior", model.intercept_prior), _student("sd_prior", model.sd_prior)
    if like not in (None, "pooltestr"):
        raise InputError(f"{mention('like')} cannot go with {mention('cluster')}, unless it is pooltestr.", "like")
    usual = POOLTESTR_PRIOR if like or intercept else ClusterPrior()
    return replace(usual, intercept=intercept or usual.intercept, sd=sd or usual.sd)


def _student(option: str, shape: tuple[float, ...] | None) -> Student | None:
    if shape is None:
        return None
    if len(shape) != 3 or shape[0] <= 0 or shape[2] < _LEAST_SCALE:
        rule = f"must be DF,MEAN,SCALE with DF above 0 and SCALE at least {_LEAST_SCALE}, as in 3,0,2.5"
        raise InputError(f"{mention(option)} {rule}.", option)
    return Student(*shape)


def levels_shown(model: ClusterModelOptions, levels: Sequence[str]) -> list[int]:
    """Those whose clusters get rows of their own, where 0 is the outermost."""
    if not model.per_cluster:
        return []
    if model.cluster_level is None:
        return list(range(len(levels)))
    keys = [cells.key(name) for name in levels]
    if cells.key(model.cluster_level) not in keys:
        cause = f"{mention('cluster_level')} must be one of the levels of {mention('cluster')}: {listed(levels)}."
        raise InputError(cause, "cluster_level")
    return [keys.index(cells.key(model.cluster_level))]


def with_cluster_rows(
    strata: Estimated, clusters: Strata, counts: Counts, own: Mapping[int, Estimates], levels: Sequence[str]
) -> Estimated:
    """Each stratum's row below those of its clusters, and each cluster's below those within it.

    `clusters` and `counts` are the innermost. A row is labelled total at the levels that it covers.
    """
    parts = []
    for level, found in own.items():
        labels, cluster = clusters.over([*strata.strata.columns, *levels[: level + 1]])
        blanks = dict.fromkeys(strata.found.columns, np.full(labels.count, np.nan))
        tested = {"clusters": np.bincount(cluster, counts.cells > 0).astype(np.int64)}
        found = replace(found, columns=blanks | tested | found.columns)
        parts.append(Estimated(labels, counts.merged(cluster, labels.count), found))
    parts.append(strata)

    columns = {}
    for name, column in clusters.columns.items():
        codes = np.concatenate([_codes_or_total(part.strata, name, len(column.values)) for part in parts])
        columns[name] = (
            with_total(name, column, codes) if name in levels else strata.strata.columns[name].recoded(codes)
        )
    rows, place = Strata.of(columns, sum(part.strata.count for part in parts))
    order = np.argsort(place)
    all_counts = Counts.joined([part.counts.unclustered() for part in parts]).take(order)
    return Estimated(rows, all_counts, Estimates.joined([part.found for part in parts], order))


def _codes_or_total(strata: Strata, name: str, total: int) -> Ints:
    return strata.columns[name].codes if name in strata.columns else np.full(strata.count, total)
