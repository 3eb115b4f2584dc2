"""What one cluster says about the mean prevalence, when the ICC has to be estimated too.

A cluster with n_k pools of each size k gives y_k positives with the probability

    L(y) = E[product over k of Binomial(y_k; n_k, pi_k(u))]

over its prevalence u. The Fisher information about the mean and the spread is the 2 x 2 matrix

    J = sum over y of grad L(y) grad L(y)' / L(y)

averaged over the catch where that is random. The variance of the estimated mean is the first entry of the inverse,
1 / (J11 - J12^2 / J22), however the spread is measured. This is the model of PoolPoweR's `fi_pool_cluster`.
"""

import math
from functools import lru_cache

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.binomial import Binomial
from poolwise.planning.designs.clustered.catch import Pooling, Poolings
from poolwise.planning.designs.clustered.variation import LawName, Variation, variation
from poolwise.planning.designs.detection import log_miss_chance
from poolwise.planning.large_sample import variance_per_pool

# Tables of probabilities are kept up to 80 MB.
_KEPT_ELEMENTS = 10**7
# The likelihood of n pools is about 1 / sqrt(n) wide on the logit scale. The nodes are that close, and at least this.
_LONGEST_STEP = 0.25
# No outcome has a probability of 0, since J divides by it.
_LEAST_PROBABILITY = math.exp(-200)
# J counts as singular when estimating the spread leaves less than this share of J11.
_SINGULAR = 1e-10
_ONE_INDIVIDUAL: Pooling = ((1, 1),)


@lru_cache(maxsize=64)
def _every_count(pools: int) -> Binomial:
    """Its constants serve every pool size."""
    return Binomial(np.arange(pools + 1.0)[:, None], pools)


class ClusterModel:
    """Clusters with one mean prevalence and ICC. Work is kept, since designs share their poolings."""

    def __init__(self, prevalence: float, icc: float, law: LawName, assay: Assay, most_pools: int) -> None:
        self.prevalence, self.assay, self.independent = prevalence, assay, icc == 0
        if self.independent:
            nodes = Variation(hazard([prevalence]), weight=np.ones(1), slopes=np.zeros((2, 1)))
        else:
            nodes = variation(prevalence, icc, law, step=min(_LONGEST_STEP, 1 / np.sqrt(most_pools)))
        self._hazard, self._weight, self._slopes = nodes.hazard, nodes.weight, nodes.slopes
        self._binomials: dict[tuple[int, int], Floats] = {}
        self._informations: dict[Pooling, Floats] = {}
        self._kept_elements = 0

    def _binomial(self, size: int, pools: int) -> Floats:
        """The probability of each count of positives (rows) at each node (columns)."""
        if (size, pools) not in self._binomials:
            if self._kept_elements > _KEPT_ELEMENTS:
                self._binomials, self._kept_elements = {}, 0
            table = _every_count(pools).pmf(*self.assay.chances(size, self._hazard))
            self._binomials[size, pools] = np.maximum(table, _LEAST_PROBABILITY)
            self._kept_elements += table.size
        return self._binomials[size, pools]

    def _summed_over_nodes(self, weights: Floats, pooling: Pooling) -> Floats:
        """For each row of weights, the weighted sum of the outcomes' probabilities, with one axis for each size."""
        first = self._binomial(*pooling[0])
        if len(pooling) == 1:
            return weights @ first.T
        return first @ (weights[:, None, :] * self._binomial(*pooling[1])).mT

    def outcome_chances(self, pooling: Pooling) -> Floats:
        """L(y), with one axis for each size."""
        return self._summed_over_nodes(self._weight[None], pooling)[0]

    def _information(self, pooling: Pooling) -> Floats:
        if pooling not in self._informations:
            sums = self._summed_over_nodes(np.vstack([self._weight, self._slopes]), pooling).reshape(3, -1)
            probability, gradient = sums[0], sums[1:]
            self._informations[pooling] = (gradient / probability) @ gradient.T
        return self._informations[pooling]

    def variance(self, poolings: Poolings) -> float:
        """Of the estimated mean from one cluster; infinite if its pools cannot tell the mean from the spread."""
        # One individual from each cluster is a simple random sample, whatever the ICC.
        if self.independent or all(pooling == _ONE_INDIVIDUAL for pooling, _ in poolings):
            size, pools = np.array([(k, n * chance) for pooling, chance in poolings for k, n in pooling]).T
            return float(1 / (pools / variance_per_pool(self.prevalence, size, self.assay)).sum())
        j = np.sum([chance * self._information(pooling) for pooling, chance in poolings], axis=0)
        about_the_mean = j[0, 0] - j[0, 1] ** 2 / j[1, 1]
        return float(1 / about_the_mean) if about_the_mean > _SINGULAR * j[0, 0] else np.inf

    def found(self, poolings: Poolings) -> float:
        """The chance that a cluster has an infected pool that tests positive."""
        prevalence = -np.expm1(-self._hazard)
        log_miss = {size: log_miss_chance(prevalence, size, self.assay) for size in _sizes(poolings)}
        total = 0.0
        for pooling, chance in poolings:
            log_all_miss = sum(pools * log_miss[size] for size, pools in pooling)
            total += chance * float(self._weight @ -np.expm1(log_all_miss))
        return total

    def _any_negative(self, poolings: Poolings, assay: Assay) -> float:
        positive = {size: assay.chances(size, self._hazard)[0] for size in _sizes(poolings)}
        total = 0.0
        for pooling, chance in poolings:
            all_positive = math.prod(positive[size] ** pools for size, pools in pooling)
            total += chance * float(1 - self._weight @ all_positive)
        return total

    def any_negative(self, poolings: Poolings) -> float:
        """The chance that a cluster has a pool that tests negative. One that caught nothing has none."""
        return self._any_negative(poolings, self.assay)

    def any_clean(self, poolings: Poolings) -> float:
        """The chance that a cluster has a pool that is not infected."""
        return self._any_negative(poolings, Assay())


def _sizes(poolings: Poolings) -> set[int]:
    return {size for pooling, _ in poolings for size, _ in pooling}
