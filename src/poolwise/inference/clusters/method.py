"""The cluster model applied to each stratum."""

import itertools
from dataclasses import dataclass

import numpy as np

from poolwise.core.arrays import Floats, Ints
from poolwise.core.counts import Counts
from poolwise.core.errors import InputError
from poolwise.core.progress import track
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.posterior import ClusterPrior, joint_posterior
from poolwise.inference.clusters.summaries import cluster_quantiles, prevalence_and_iccs
from poolwise.inference.method import Estimates, Method, add_note, outcome_notes

MAX_LEVELS = 3
MAX_CLUSTERS = 100_000


@dataclass(frozen=True)
class ClusterEstimates:
    """`iccs` is (levels, estimate and limits, strata); `own` is for the innermost clusters."""

    strata: Estimates
    iccs: Floats
    own: Estimates | None


def _nesting(counts: Counts, members: list[Ints], clusters: Ints) -> Nesting:
    numbered = [np.unique(member[clusters], return_index=True, return_inverse=True)[1:] for member in members]
    parents = [above[first] for (_, above), (first, _) in itertools.pairwise(numbered)]
    return Nesting(counts.take(clusters), tuple(parents))


def _probabilities(method: Method, bound: str) -> Floats:
    level = method.level
    return np.array(
        {"both": [0.5, (1 - level) / 2, (1 + level) / 2], "upper": [0.5, 0, level], "lower": [0.5, 1 - level, 1]}[bound]
    )


def estimate_clusters(
    counts: Counts, members: list[Ints], strata: int, method: Method, prior: ClusterPrior, each: bool
) -> ClusterEstimates:
    """`counts` has a stratum for each innermost cluster, sorted by stratum.

    `members` gives each one's stratum, and then its cluster at each level from the outermost in.
    """
    tested, whole = (counts.cells > 0).nonzero()[0], counts.merged(members[0], strata)
    groups = np.split(tested, np.searchsorted(members[0][tested], np.arange(1, strata)))
    if max(map(len, groups)) > MAX_CLUSTERS:
        raise InputError(
            f"A stratum has over {MAX_CLUSTERS:,} clusters, the limit. Check --cluster, or add --by.", "cluster"
        )
    found, own = np.full((4, strata), np.nan), np.full((4, counts.strata), np.nan)
    iccs, notes = np.full((len(members) - 1, 3, strata), np.nan), outcome_notes(whole)
    for stratum in track([s for s in range(strata) if len(groups[s])], "Fitting clusters"):
        nesting = _nesting(counts, members, groups[stratum])
        posterior = joint_posterior(nesting, prior)
        prevalence, correlations = prevalence_and_iccs(posterior)
        # Where the data set no limit on one side, the prior must not: the bound is one-sided.
        open_side = {"no positives": "upper", "all positive": "lower"}.get(notes[stratum])
        shares = _probabilities(method, open_side if open_side and method.bound == "both" else method.bound)
        floor = np.array([open_side == "upper", open_side == "upper" or shares[1] == 0, False])
        ceiling = np.array([False, False, open_side == "lower" or shares[2] == 1])
        found[:3, stratum] = np.where(ceiling, 1, prevalence.quantile(shares) * ~floor)
        found[3, stratum] = prevalence.cdf(method.threshold or 0.5)
        iccs[:, :, stratum] = [icc.quantile(_probabilities(method, "both")) for icc in correlations]
        if each:
            quantiles, below = cluster_quantiles(nesting, posterior, shares.clip(1e-12, 1 - 1e-12), method.threshold)
            own[:, groups[stratum]] = *np.where(ceiling, 1, quantiles.T * ~floor).T, below
        if len(nesting.parents[0]) == 1:
            add_note(notes, np.array([stratum]), "one cluster: the spread between clusters is the prior's")
        elif nesting.counts.total_pools.max() == 1:
            add_note(
                notes, np.array([stratum]), "one pool a cluster: the spread between clusters is mostly the prior's"
            )
    names = ("estimate", "lower", "upper", "prob_below")[: 3 if method.threshold is None else 4]
    own_estimates = Estimates(dict(zip(names, own, strict=False)), outcome_notes(counts)) if each else None
    return ClusterEstimates(Estimates(dict(zip(names, found, strict=False)), notes), iccs, own_estimates)
