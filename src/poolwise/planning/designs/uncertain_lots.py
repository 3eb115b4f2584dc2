"""Lot acceptance with a test whose accuracy is uncertain.

One accuracy serves all of a lot's pools, so their count of positives is a mixture of binomials. Its tails do not
vanish as the pools grow, and no large-sample formula says where to look. Every number of pools is tried instead. The
pools are exchangeable, so dropping one at random gives the distribution for n - 1 from that for n:

    P(y of n - 1) = ((n - y) P(y of n) + (y + 1) P(y + 1 of n)) / n
"""

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.numerics.binomial import binomial_pmf
from poolwise.numerics.rules import condensed, gauss_order

MOST_UNCERTAIN_POOLS = 1000


def mixture(assay: Assay, prevalence: float, size: int, pools: int) -> tuple[Floats, Floats]:
    """Weights, and chances of a positive pool, that give the mean over the accuracy for up to so many pools."""
    if not assay.doubt:
        return np.ones(1), np.ravel(assay.positive_chance(prevalence, size))
    order = gauss_order(pools)
    weights, nodes = assay.rule(order)
    return condensed(weights, np.ravel(nodes.positive_chance(prevalence, size)), order)


def _positives(assay: Assay, prevalence: float, size: int, pools: int) -> Floats:
    weights, chances = mixture(assay, prevalence, size, pools)
    return binomial_pmf(np.arange(pools + 1.0)[:, None], pools, chances, 1 - chances) @ weights


def smallest_plan_up_to(
    most_pools: int, assay: Assay, lots: tuple[float, float], risks: tuple[float, float], size: int
) -> tuple[int, int] | None:
    """The pools and the acceptance number. `lots` and `risks` are the producer's and then the consumer's."""
    positives = np.stack([_positives(assay, prevalence, size, most_pools) for prevalence in lots])
    counts, plan = np.arange(most_pools + 1), None
    for pools in range(most_pools, 0, -1):
        good_passes, bad_passes = positives.cumsum(axis=1)
        accept = min(int(good_passes.searchsorted(1 - risks[0])), pools)
        if bad_passes[accept] <= risks[1]:
            plan = pools, accept
        y = counts[:pools]
        positives = ((pools - y) * positives[:, :-1] + (y + 1) * positives[:, 1:]) / pools
    return plan
