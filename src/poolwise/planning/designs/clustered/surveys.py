"""Simulated cluster surveys of one design, ready for the analysis that `estimate` runs on clusters.

A cluster's outcome is its pools and its positives of each size. A survey is told by its tally of clusters with each
outcome, which is multinomial, and its log likelihood is

    log L(mean, SD) = sum over outcomes of tally * log L(outcome | mean, SD)

So one table of the outcomes' log likelihoods serves every survey, and hundreds are analysed at the cost of a few.
"""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.inference.clusters.mean_likelihood import MeanGrid, mean_likelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.model.counts import Counts
from poolwise.model.tabulated import Tabulated
from poolwise.numerics.arrays import TINY, Floats, Ints
from poolwise.planning.designs.clustered.catch import Poolings
from poolwise.planning.designs.clustered.information import ClusterModel
from poolwise.planning.designs.clustered.thinning import thinned
from poolwise.progress import in_parallel

# A power of 80% then has a Monte Carlo error of 1.6 points, before the stratifying below.
RUNS = 600
# Where a design has more catches or outcomes than these, a sample stands for them.
_MOST_CATCHES, _MOST_OUTCOMES = 48, 500
# An outcome is left out if its chance is below this share of the prevalence.
_NEGLIGIBLE = 1e-9
# Each run is picked from up to this many, sorted by their positives. That about halves the Monte Carlo error.
_DRAWS_A_RUN, _MOST_DRAWN = 10, 600_000
# NumPy refuses chances that sum to more than 1, even by rounding.
_ABOVE_ONE = 1 + 1e-12
# The grid is made for the expected survey with this share of the clusters. It is then wide enough for any survey,
# and serves from half to three times as many clusters.
_TEMPERING, _FEWEST_SERVED, _MOST_SERVED = 0.25, 0.5, 3
# Outcomes and surveys are worked on this many at a time. Whole tables spent a third of a plan on page faults.
_OUTCOMES_AT_ONCE, _SURVEYS_AT_ONCE = 16, 100


@dataclass(frozen=True)
class _ClusterOutcomes:
    """`pools` and `positives` have a row for each outcome and a column for each of the `sizes`.

    `sampled` says that the rows are only a sample of the outcomes of a random catch.
    """

    sizes: Floats
    pools: Floats
    positives: Floats
    chance: Floats
    sampled: bool


def _cluster_outcomes(model: ClusterModel, poolings: Poolings) -> _ClusterOutcomes:
    catches, weights = thinned(np.array([chance for _, chance in poolings]), _MOST_CATCHES)
    kept_poolings = [poolings[catch][0] for catch in catches]
    sizes = np.unique([size for pooling in kept_poolings for size, _ in pooling]).astype(float)

    all_pools, all_positives, all_chances = [], [], []
    for pooling, weight in zip(kept_poolings, weights, strict=True):
        chance = model.outcome_chances(pooling)
        likely = chance > _NEGLIGIBLE * model.prevalence
        columns = np.searchsorted(sizes, [size for size, _ in pooling])
        pools, positives = np.zeros((2, likely.sum(), len(sizes)))
        pools[:, columns] = [count for _, count in pooling]
        positives[:, columns] = np.argwhere(likely)
        all_pools.append(pools)
        all_positives.append(positives)
        all_chances.append(weight * chance[likely])
    pools, positives, chance = np.vstack(all_pools), np.vstack(all_positives), np.concatenate(all_chances)

    kept, weight = _sample_of_outcomes(chance, pools.sum(axis=1), positives.sum(axis=1), pools @ sizes)
    sampled = len(poolings) > 1 and (len(catches) < len(poolings) or len(kept) < len(chance))
    return _ClusterOutcomes(sizes, pools[kept], positives[kept], weight, sampled)


def _sample_of_outcomes(chance: Floats, pools: Floats, positives: Floats, individuals: Floats) -> tuple[Ints, Floats]:
    """The outcomes that stand for all, and their chances. It is stratified by a rough estimate of each one's hazard.

    The rare hot clusters decide a survey's interval, so more of them are picked, and each then counts for less.
    """
    hazard = -np.log1p(-positives / (pools + 0.5)) * pools / np.maximum(individuals, 1)
    order = np.argsort(hazard, kind="stable")
    importance = 1 + (hazard / np.maximum(chance @ hazard, TINY)) ** 2
    picked, weight = thinned((chance * importance)[order], _MOST_OUTCOMES)
    weight = weight / importance[order[picked]]
    return order[picked], weight * (chance.sum() / weight.sum())


def _parts(table: Floats, rows: int) -> list[Floats]:
    return [table[start : start + rows] for start in range(0, len(table), rows)]


class Surveys:
    """Where the clusters are independent, the surveys are analysed as plain `estimate` would."""

    def __init__(self, model: ClusterModel, poolings: Poolings) -> None:
        self._model = model
        self._outcomes = _cluster_outcomes(model, poolings)
        self._tables: dict[int, tuple[MeanGrid, Floats]] = {}

    def drawn(self, clusters: int, seed: int = 0) -> tuple[Counts, Ints]:
        """The distinct surveys of that many clusters, and which of them each of the runs gave."""
        tallies, survey_of_run = np.unique(self._tallies(clusters, seed), axis=0, return_inverse=True)
        counts = self._counts(tallies @ self._outcomes.pools, tallies @ self._outcomes.positives)
        if self._model.independent:
            return counts, survey_of_run
        from scipy.sparse import csr_array

        grid, logs = self._table_for(clusters)

        def likelihoods(part: Floats) -> Tabulated:
            # A survey has few of the outcomes.
            summed = csr_array(part) @ logs.reshape(len(logs), -1)
            return grid.integrated(summed.reshape(-1, *logs.shape[1:]))[0]

        parts = in_parallel(likelihoods, _parts(tallies.astype(float), _SURVEYS_AT_ONCE), "Simulating surveys")
        return replace(counts, integrated=Tabulated.joined(list(parts))), survey_of_run

    def _tallies(self, clusters: int, seed: int) -> Ints:
        """A row for each run, in order of its positive pools and then of its positive clusters."""
        chance = self._outcomes.chance
        draws_a_run = int(np.clip(_MOST_DRAWN // (RUNS * len(chance)), 1, _DRAWS_A_RUN))
        # The last category gets what the chances leave over: a cluster that caught nothing.
        categories = np.append(chance / max(chance.sum(), _ABOVE_ONE), 0)
        tallies = np.random.default_rng(seed).multinomial(clusters, categories, RUNS * draws_a_run)[:, :-1]
        positives = self._outcomes.positives.sum(axis=1)
        order = np.lexsort((tallies @ (positives > 0), tallies @ positives))
        return tallies[order[draws_a_run // 2 :: draws_a_run]]

    def _counts(self, pools: Floats, positives: Floats) -> Counts:
        return Counts.of(self._outcomes.sizes, pools, positives, self._model.assay).without_empty_cells()

    def _table_for(self, clusters: int) -> tuple[MeanGrid, Floats]:
        """A grid, and the log likelihoods on it, with the axes (outcome, SD, mean)."""
        for made_for, table in self._tables.items():
            if _FEWEST_SERVED * made_for <= clusters <= _MOST_SERVED * made_for:
                return table
        outcomes = self._outcomes
        counts = self._counts(outcomes.pools, outcomes.positives)
        expected = Nesting(counts, (np.zeros(counts.strata, int),), _TEMPERING * clusters * outcomes.chance)
        # Where the outcomes are only a sample, a finer grid of the SD would be lost in that sample's error. It made
        # one plan three times slower, and changed none of its printed digits.
        grid = mean_likelihood(expected, ClusterPrior(), sampled=1 if outcomes.sampled else 1 / _TEMPERING)[0]
        at_mu = grid.posterior.likelihood.of_each_cluster()
        # In any other layout, each product with the tallies would first copy the table.
        logs = np.concatenate([np.ascontiguousarray(grid.at_means(part)) for part in _parts(at_mu, _OUTCOMES_AT_ONCE)])
        self._tables[clusters] = grid, logs
        return grid, logs
