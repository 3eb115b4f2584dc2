"""A clustered survey: its reading, its priors, and the rows of its clusters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from poolwise.api.options.clusters import ClusterModelOptions
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.reading import Survey, grouping_of, survey_layout
from poolwise.api.steps.targets import check_not_the_targets
from poolwise.errors import InputError, mention
from poolwise.inference.clusters.method import MAX_LEVELS
from poolwise.inference.clusters.priors import POOLTESTR_PRIOR, ClusterPrior, Student
from poolwise.inference.strata.method import Estimates
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Ints
from poolwise.output.columns.estimate import Estimated
from poolwise.tables.clusters.reading import read_clusters
from poolwise.tables.strata.rollups import with_total
from poolwise.tables.strata.strata import Strata

_LEAST_SCALE = 0.01


def read_clustered(options: SurveyOptions, levels: Sequence[str], *last: str, totals: bool = False) -> Survey:
    """A survey whose strata are the innermost clusters. The columns in `last` divide the strata above those."""
    if len(levels) > MAX_LEVELS:
        remedy = f"Make the outermost a stratum with {mention('by')}."
        raise InputError(f"{mention('cluster')} takes up to {MAX_LEVELS} levels.", "cluster", remedy)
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


def with_cluster_rows(strata: Estimated, clusters: Estimated, levels: Sequence[str]) -> Estimated:
    """Each stratum's row, labelled total, below the rows of its clusters."""
    columns = {}
    for name, column in clusters.strata.columns.items():
        if name in levels:
            total = np.full(strata.strata.count, len(column.values))
            columns[name] = with_total(name, column, np.concatenate([column.codes, total]))
        else:
            above = strata.strata.columns[name]
            columns[name] = above.recoded(np.concatenate([column.codes, above.codes]))
    rows, place = Strata.of(columns, clusters.strata.count + strata.strata.count)
    order = np.argsort(place)
    blanks = dict.fromkeys(strata.found.columns, np.full(clusters.strata.count, np.nan))
    tested = {"clusters": (clusters.counts.cells > 0).astype(np.int64)}
    own = replace(clusters.found, columns=blanks | tested | clusters.found.columns)
    counts = Counts.joined([clusters.counts, strata.counts]).take(order)
    return Estimated(rows, counts, Estimates.joined([own, strata.found], order))
