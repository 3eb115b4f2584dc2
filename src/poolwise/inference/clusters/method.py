"""The cluster model applied to each stratum."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.clusters.joint_grid import joint_posterior
from poolwise.inference.clusters.mean_likelihood import mean_likelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.inference.clusters.summaries import cluster_quantiles, prevalence_and_iccs
from poolwise.inference.strata.estimators import MEDIAN
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.notes import Note, outcome_notes
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.tabulated import Tabulated
from poolwise.progress import track

MAX_LEVELS = 3
MAX_CLUSTERS = 100_000


@dataclass(frozen=True)
class ClusterEstimates:
    """`iccs` is (levels, estimate and limits, strata); `own` is for the innermost clusters."""

    strata: Estimates
    iccs: Floats
    own: Estimates | None


def _tested_clusters(counts: Counts, stratum: Ints, strata: int) -> list[Ints]:
    tested = np.flatnonzero(counts.cells > 0)
    groups: list[Ints] = list(np.split(tested, np.searchsorted(stratum[tested], np.arange(1, strata))))
    if max(map(len, groups)) > MAX_CLUSTERS:
        raise InputError(
            f"A stratum has over {MAX_CLUSTERS:,} clusters, the limit. Check --cluster, or add --by.", "cluster"
        )
    return groups


def _nesting(counts: Counts, members: list[Ints], clusters: Ints) -> Nesting:
    numbered = [np.unique(member[clusters], return_index=True, return_inverse=True)[1:] for member in members]
    parents = [above[first] for (_, above), (first, _) in itertools.pairwise(numbered)]
    return Nesting(counts.take(clusters), tuple(parents))


def _with_likelihoods(whole: Counts, tables: list[Tabulated]) -> Counts:
    """There is a table for each tested stratum. The others get one that is never looked at."""
    if not tables:
        return whole
    return replace(whole, integrated=Tabulated.joined(tables).take(np.maximum((whole.cells > 0).cumsum() - 1, 0)))


def _probabilities(level: float, bound: str) -> Floats:
    """Of the estimate and the two limits."""
    limits = {"both": ((1 - level) / 2, (1 + level) / 2), "upper": (0, level), "lower": (1 - level, 1)}
    return np.array([0.5, *limits[bound]])


def _quantile_rule(method: Method, outcome: int) -> tuple[Floats, Floats]:
    """The probabilities of a stratum's quantiles, and the values that replace some of them (NaN for the rest).

    Where the data set no limit on one side, the prior must not: the bound is one-sided.
    """
    open_side = {Note.NO_POSITIVES: "upper", Note.ALL_POSITIVE: "lower"}.get(Note(int(outcome)))
    shares = _probabilities(method.level, open_side if open_side and method.bound == "both" else method.bound)
    fixed = np.where((shares == 0) | (shares == 1), shares, np.nan)
    if outcome == Note.NO_POSITIVES:
        fixed[:2] = 0
    if outcome == Note.ALL_POSITIVE:
        fixed[2] = 1
    return shares.clip(1e-12, 1 - 1e-12), fixed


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
    tables = [
        mean_likelihood(_nesting(counts, members, group), prior)[1] for group in track(groups, "Fitting clusters")
    ]
    return _with_likelihoods(counts.merged(members[0], strata), tables)


def estimate_clusters(
    counts: Counts, members: list[Ints], strata: int, method: Method, prior: ClusterPrior, each: bool
) -> ClusterEstimates:
    """`counts` has a stratum for each innermost cluster, sorted by stratum.

    `members` gives each one's stratum, and then its cluster at each level from the outermost in.
    """
    groups, whole = _tested_clusters(counts, members[0], strata), counts.merged(members[0], strata)
    quantiles, own = np.full((4, strata), np.nan), np.full((4, counts.strata), np.nan)
    iccs, outcomes = np.full((len(members) - 1, 3, strata), np.nan), outcome_notes(whole)
    tables = []
    for stratum in track(np.flatnonzero(whole.cells > 0).tolist(), "Fitting clusters"):
        nesting = _nesting(counts, members, groups[stratum])
        if prior.intercept:
            posterior = joint_posterior(nesting, prior)
        else:
            grid, table = mean_likelihood(nesting, prior)
            posterior = grid.posterior
            tables.append(table)
        prevalence, correlations = prevalence_and_iccs(posterior, with_prevalence=prior.intercept is not None)
        iccs[:, :, stratum] = [icc.quantile(_probabilities(method.level, "both")) for icc in correlations]
        is_plain = method.interval == "equal-tailed" and not prior.intercept
        shares, fixed = _quantile_rule(method, 0 if is_plain else outcomes[stratum])
        if prevalence:
            quantiles[:3, stratum] = np.where(np.isnan(fixed), prevalence.quantile(shares), fixed)
            quantiles[3, stratum] = prevalence.cdf(method.threshold or 0.5)
        if each:
            limits, own[3, groups[stratum]] = cluster_quantiles(nesting, posterior, shares, method.threshold)
            own[:3, groups[stratum]] = np.where(np.isnan(fixed), limits.T, fixed).T

    if prior.intercept:
        found = _as_estimates(quantiles, whole, method)
    else:
        found = estimate_means(_with_likelihoods(whole, tables), method)
    outermost = np.array([len(np.unique(members[1][group])) for group in groups])
    single_pools = np.array([len(group) for group in groups]) == whole.total_pools
    found.notes[outermost == 1] |= Note.ONE_CLUSTER
    found.notes[single_pools & (outermost > 1)] |= Note.ONE_POOL_A_CLUSTER
    if each and method.interval == "guarded":
        # Borrowing must not clear a cluster more firmly than both its own pools and its whole stratum do.
        alone = method.apply(counts)["upper"]
        own[2] = np.maximum(own[2], np.minimum(alone, found["upper"][members[0]]))
    return ClusterEstimates(found, iccs, _as_estimates(own, counts, method) if each else None)
