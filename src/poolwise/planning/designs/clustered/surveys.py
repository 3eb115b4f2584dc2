"""Simulated cluster surveys of one design, ready for the analysis that `estimate --cluster` runs.

A survey is told by how many of its clusters gave each outcome, so its log likelihood is a weighted sum of the
outcomes' own. One table of those serves every survey, and hundreds are analysed at the cost of a few.
"""

from dataclasses import replace

import numpy as np

from poolwise.inference.clusters.mean_likelihood import MeanGrid, mean_likelihood
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.model.counts import Counts
from poolwise.model.tabulated import Tabulated
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.designs.clustered.catch import Poolings, thinned
from poolwise.planning.designs.clustered.information import Clusters

RUNS = 600
_MOST_CATCHES, _MOST_OUTCOMES = 48, 300
# Each run is picked from up to this many, sorted by their positives. That about halves the Monte Carlo error.
_DRAWS_A_RUN, _MOST_DRAWN = 10, 600_000
# The grid is made for the expected survey with this share of the clusters. It is then wide enough for any survey.
_TEMPERING = 0.25
# Outcomes and surveys are worked on this many at a time. Whole tables spent a third of a plan on page faults.
_OUTCOMES_AT_ONCE, _SURVEYS_AT_ONCE = 16, 100


def _parts(table: Floats, rows: int) -> list[Floats]:
    return [table[start : start + rows] for start in range(0, len(table), rows)]


class Surveys:
    """Where the clusters are independent, the surveys are analysed as plain `estimate` would."""

    def __init__(self, clusters: Clusters, poolings: Poolings) -> None:
        self._assay, self._independent = clusters.assay, clusters.independent
        catches, weights = thinned(np.array([chance for _, chance in poolings]), _MOST_CATCHES)
        self._sizes = np.unique([size for catch in catches for size, _ in poolings[catch][0]]) * 1.0
        pools, positives, chances = [], [], []
        for catch, weight in zip(catches, weights, strict=True):
            pooling = poolings[catch][0]
            chance = clusters.outcome_chances(pooling)
            outcomes = np.flatnonzero(chance > 1e-9 * clusters.prevalence)
            columns = np.searchsorted(self._sizes, [size for size, _ in pooling])
            pools.append(np.zeros((len(outcomes), len(self._sizes))))
            positives.append(np.zeros_like(pools[-1]))
            pools[-1][:, columns] = [count for _, count in pooling]
            positives[-1][:, columns] = np.column_stack(np.unravel_index(outcomes, chance.shape))
            chances.append(weight * chance.ravel()[outcomes])
        order = np.argsort(np.vstack(positives).sum(axis=1), kind="stable")
        kept, self._chance = thinned(np.concatenate(chances)[order], _MOST_OUTCOMES)
        self._pools, self._positives = np.vstack(pools)[order[kept]], np.vstack(positives)[order[kept]]
        self._sampled = len(poolings) > 1 and len(kept) < len(order)
        self._tables: dict[int, tuple[MeanGrid, Floats]] = {}

    def _counts(self, pools: Floats, positives: Floats) -> Counts:
        return Counts.of(self._sizes, pools, positives, self._assay).without_empty_cells()

    def _likelihoods(self, tallies: Ints, clusters: int) -> Tabulated:
        # One table serves numbers of clusters within a factor of about two.
        scale = next((known for known in self._tables if known / 2 <= clusters <= 3 * known), clusters)
        if scale not in self._tables:
            outcomes = self._counts(self._pools, self._positives)
            expected = Nesting(outcomes, (np.zeros(outcomes.strata, int),), _TEMPERING * scale * self._chance)
            # Where the outcomes are only a sample, a finer grid of the SD would be lost in that sample's error.
            grid = mean_likelihood(expected, ClusterPrior(), sampled=1 if self._sampled else 1 / _TEMPERING)[0]
            at_mu = grid.posterior.likelihood.of_each_cluster()
            self._tables[scale] = grid, np.concatenate([grid.at_means(p) for p in _parts(at_mu, _OUTCOMES_AT_ONCE)])
        grid, logs = self._tables[scale]
        parts = _parts(tallies.astype(float), _SURVEYS_AT_ONCE)
        return Tabulated.joined([grid.integrated(np.tensordot(part, logs, 1))[0] for part in parts])

    def drawn(self, clusters: int, seed: int = 0) -> tuple[Counts, Ints]:
        """The distinct surveys of that many clusters, and which of them each of the runs gave."""
        each = int(np.clip(_MOST_DRAWN // (RUNS * len(self._chance)), 1, _DRAWS_A_RUN))
        # What the chances leave over is a cluster that caught nothing.
        chance = np.append(self._chance / max(self._chance.sum(), 1 + 1e-12), 0)
        tallies = np.random.default_rng(seed).multinomial(clusters, chance, RUNS * each)[:, :-1]
        positives = self._positives.sum(axis=1)
        order = np.lexsort((tallies @ (positives > 0), tallies @ positives))
        tallies, run = np.unique(tallies[order[each // 2 :: each]], axis=0, return_inverse=True)
        counts = self._counts(tallies @ self._pools, tallies @ self._positives)
        if self._independent:
            return counts, run
        return replace(counts, integrated=self._likelihoods(tallies, clusters)), run
