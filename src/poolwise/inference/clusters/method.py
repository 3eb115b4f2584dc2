"""The cluster model applied to each stratum."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.clusters.joint_grid import joint_posterior
from poolwise.inference.clusters.mean_likelihood import mean_likelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.own_prevalence import cluster_quantiles
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.inference.clusters.summaries import prevalence_and_iccs
from poolwise.inference.strata.estimators import MEDIAN
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.notes import Note, outcome_notes
from poolwise.model.counts import Counts
from poolwise.model.tabulated import Tabulated
from poolwise.numerics.arrays import Floats, Ints
from poolwise.progress import in_parallel

MAX_CLUSTERS = 100_000
_ESTIMATE, _LOWER, _UPPER, _PROB_BELOW = range(4)
_LEAST_PROBABILITY = 1e-12
_TASK = "Fitting clusters"


@dataclass(frozen=True)
class ClusterEstimates:
    """`iccs` is (levels, estimate and limits, strata); `own` has the clusters of each level that was asked for.

    `counts` are the strata's, with the likelihoods of their means where the prior is on the mean.
    """

    strata: Estimates
    iccs: Floats
    own: dict[int, Estimates]
    counts: Counts


def _tested_clusters(counts: Counts, stratum: Ints, strata: int) -> list[Ints]:
    tested = np.flatnonzero(counts.cells > 0)
    groups: list[Ints] = list(np.split(tested, np.searchsorted(stratum[tested], np.arange(1, strata))))
    if max(map(len, groups)) > MAX_CLUSTERS:
        remedy = f"Check {mention('cluster')}, or add {mention('by')}."
        raise InputError(f"A stratum has over {MAX_CLUSTERS:,} clusters, the limit.", "cluster", remedy)
    return groups


def _nesting(counts: Counts, members: list[Ints], clusters: Ints) -> Nesting:
    """Of those innermost clusters, with each level numbered afresh."""
    parents = []
    for outer, inner in itertools.pairwise(members):
        outer_number = np.unique(outer[clusters], return_inverse=True)[1]
        first_of_each_inner = np.unique(inner[clusters], return_index=True)[1]
        parents.append(outer_number[first_of_each_inner])
    return Nesting(counts.take(clusters), tuple(parents))


def _with_likelihoods(whole: Counts, tables: list[Tabulated]) -> Counts:
    """There is a table for each tested stratum. The others get one that is never looked at."""
    if not tables:
        return whole
    table_of_stratum = np.maximum((whole.cells > 0).cumsum() - 1, 0)
    return replace(whole, integrated=Tabulated.joined(tables).take(table_of_stratum))


def _probabilities(level: float, bound: str) -> Floats:
    """Of the estimate and the two limits."""
    limits = {"both": ((1 - level) / 2, (1 + level) / 2), "upper": (0, level), "lower": (1 - level, 1)}
    return np.array([0.5, *limits[bound]])


@dataclass(frozen=True)
class _Quantiles:
    """The probabilities of an estimate and its limits, and the values that replace some of them (NaN for the rest)."""

    probabilities: Floats
    fixed: Floats

    @classmethod
    def of(cls, method: Method, outcome: Note) -> "_Quantiles":
        """Where the data set no limit on one side, the prior must not: the bound is then one-sided."""
        bound = method.bound
        if bound == "both":
            bound = {Note.NO_POSITIVES: "upper", Note.ALL_POSITIVE: "lower"}.get(outcome, bound)
        probabilities = _probabilities(method.level, bound)
        fixed = np.where(np.isin(probabilities, (0, 1)), probabilities, np.nan)
        if outcome == Note.NO_POSITIVES:
            fixed[[_ESTIMATE, _LOWER]] = 0
        if outcome == Note.ALL_POSITIVE:
            fixed[_UPPER] = 1
        return cls(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY), fixed)

    def settled(self, quantiles: Floats) -> Floats:
        """From a row for each probability."""
        return np.where(np.isnan(self.fixed), quantiles.T, self.fixed).T


def _as_estimates(rows: Floats, counts: Counts, method: Method) -> Estimates:
    columns = dict(zip(("estimate", "lower", "upper", "prob_below"), rows, strict=True))
    if method.threshold is None:
        del columns["prob_below"]
    return Estimates(columns, outcome_notes(counts), (method,), np.zeros(counts.strata, dtype=np.intp))


def estimate_means(counts: Counts, method: Method) -> Estimates:
    """The method on strata whose clusters are integrated out. A clean survey's median is only its prior's."""
    found = method.apply(counts)
    if method.estimator == MEDIAN:
        found["estimate"][(counts.total_positives == 0) & (counts.cells > 0)] = 0
    return found


def with_clusters_integrated(counts: Counts, members: list[Ints], strata: int, prior: ClusterPrior) -> Counts:
    """The strata's counts, each with the likelihood of its mean prevalence. See `estimate_clusters`."""
    groups = [group for group in _tested_clusters(counts, members[0], strata) if len(group)]

    def table_of(group: Ints) -> Tabulated:
        return mean_likelihood(_nesting(counts, members, group), prior)[1]

    tables = list(in_parallel(table_of, groups, _TASK))
    return _with_likelihoods(counts.merged(members[0], strata), tables)


@dataclass(frozen=True)
class _Fitted:
    """One stratum. It has a `table` under a prior on the mean, and `quantiles` under one on the intercept.

    Those have the rows estimate, lower, upper and prob_below, as has each level of `own` for its clusters.
    """

    table: Tabulated | None
    quantiles: Floats
    iccs: Floats
    own: dict[int, Floats]


def _fitted(nesting: Nesting, outcome: Note, method: Method, prior: ClusterPrior, own_levels: Sequence[int]) -> _Fitted:
    if prior.intercept:
        posterior, table = joint_posterior(nesting, prior), None
    else:
        grid, table = mean_likelihood(nesting, prior)
        posterior = grid.posterior
    prevalence, correlations = prevalence_and_iccs(posterior, with_prevalence=prior.intercept is not None)
    iccs = np.array([icc.quantile(_probabilities(method.level, "both")) for icc in correlations])
    is_plain = method.interval == "equal-tailed" and not prior.intercept
    wanted = _Quantiles.of(method, Note(0) if is_plain else outcome)
    quantiles, own = np.full(4, np.nan), {}
    if prevalence:
        quantiles[:_PROB_BELOW] = wanted.settled(prevalence.quantile(wanted.probabilities))
        quantiles[_PROB_BELOW] = prevalence.cdf(method.threshold or 0.5)
    for level in own_levels:
        limits, prob_below = cluster_quantiles(nesting, posterior, level, wanted.probabilities, method.threshold)
        own[level] = np.vstack([wanted.settled(limits), prob_below])
    return _Fitted(table, quantiles, iccs, own)


def estimate_clusters(
    counts: Counts, members: list[Ints], strata: int, method: Method, prior: ClusterPrior, own_levels: Sequence[int]
) -> ClusterEstimates:
    """`counts` has a stratum for each innermost cluster, sorted by stratum.

    `members` gives each one's stratum, and then its cluster at each level from the outermost in. The clusters
    of `own_levels`, where 0 is the outermost, get estimates of their own.
    """
    groups, whole = _tested_clusters(counts, members[0], strata), counts.merged(members[0], strata)
    quantiles = np.full((4, strata), np.nan)
    own = {level: np.full((4, members[level + 1].max() + 1), np.nan) for level in own_levels}
    iccs, outcomes = np.full((len(members) - 1, 3, strata), np.nan), outcome_notes(whole)

    def fitted(stratum: int) -> _Fitted:
        nesting = _nesting(counts, members, groups[stratum])
        return _fitted(nesting, Note(int(outcomes[stratum])), method, prior, own_levels)

    tested, tables = np.flatnonzero(whole.cells > 0).tolist(), []
    for stratum, fit in zip(tested, in_parallel(fitted, tested, _TASK), strict=True):
        quantiles[:, stratum], iccs[:, :, stratum] = fit.quantiles, fit.iccs
        if fit.table:
            tables.append(fit.table)
        for level, rows in own.items():
            rows[:, np.unique(members[level + 1][groups[stratum]])] = fit.own[level]

    if prior.intercept:
        found = _as_estimates(quantiles, whole, method)
    else:
        whole = _with_likelihoods(whole, tables)
        found = estimate_means(whole, method)
    outermost_clusters = np.array([len(np.unique(members[1][group])) for group in groups])
    one_pool_each = np.array([len(group) for group in groups]) == whole.total_pools
    found.notes[outermost_clusters == 1] |= Note.ONE_CLUSTER
    found.notes[one_pool_each & (outermost_clusters > 1)] |= Note.ONE_POOL_A_CLUSTER
    of_levels = {}
    for level, rows in own.items():
        cluster = members[level + 1]
        its_pools = counts.merged(cluster, rows.shape[1])
        if method.interval == "guarded":
            # Borrowing must not clear a cluster more firmly than both its own pools and its whole stratum do.
            its_stratum = members[0][np.unique(cluster, return_index=True)[1]]
            alone = method.apply(its_pools)["upper"]
            rows[_UPPER] = np.maximum(rows[_UPPER], np.minimum(alone, found["upper"][its_stratum]))
        of_levels[level] = _as_estimates(rows, its_pools, method)
    return ClusterEstimates(found, iccs, of_levels, whole)
