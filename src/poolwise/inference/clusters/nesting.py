"""Which clusters lie within which, and roughly where their likelihoods peak."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Nesting:
    """`counts` has one stratum for each innermost cluster. `parents[level]` gives each cluster's parent.

    Level 0 is the outermost, and its clusters all have parent 0. With one level, a cluster may stand for
    several like it, or for a fraction of one: that is its entry in `copies`.
    """

    counts: Counts
    parents: tuple[Ints, ...]
    copies: Floats | None = None

    @cached_property
    def _all_pools(self) -> Counts:
        return self.counts if self.copies is None else self.counts.scaled(self.copies)

    @cached_property
    def typical_size(self) -> float:
        counts = self._all_pools
        return float(counts.typical_size @ counts.individuals / counts.individuals.sum())

    @cached_property
    def overall(self) -> tuple[float, float]:
        """The rough logit and width of all the pools taken together."""
        logit, width = _rough_logits(self._all_pools, np.zeros(self.counts.strata, int))
        return float(logit[0]), float(width[0])

    def rough_logits(self, level: int) -> tuple[Floats, Floats]:
        """The same for each cluster of a level."""
        cluster: Ints = np.arange(self.counts.strata)
        for parent in self.parents[:level:-1]:
            cluster = parent[cluster]
        return _rough_logits(self.counts, cluster)


def _rough_logits(counts: Counts, cluster: Ints) -> tuple[Floats, Floats]:
    """About where each cluster's likelihood changes on the logit scale, and its least width there.

    The pools are taken as equal, with the share s = (y + 1/2) / (m + 1) positive and so the exposure x = -log(1 - s).
    Their information about the log hazard is then m x^2 (1 - s) / s.
    """
    totals = counts.total_pools, counts.total_positives, counts.individuals
    pools, positives, individuals = (np.bincount(cluster, total) for total in totals)
    share = (positives + 0.5) / (pools + 1)
    exposure = -np.log1p(-share)
    information = pools * exposure**2 * (1 - share) / share
    return np.log(np.expm1(exposure * pools / individuals)), 1 / np.sqrt(information + 1)
