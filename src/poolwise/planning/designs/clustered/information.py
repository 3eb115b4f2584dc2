"""What one cluster says about the mean prevalence, when the ICC has to be estimated too."""

import math
from typing import Any

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.planning.designs.clustered.catch import Pooling, Poolings
from poolwise.planning.designs.clustered.variation import variation
from poolwise.planning.designs.detection import log_miss_chance
from poolwise.planning.search import variance_per_pool

_KEPT_ELEMENTS = 10**7


class Clusters:
    """Clusters with one mean prevalence and ICC. Work is kept, since designs share their poolings."""

    def __init__(self, prevalence: float, icc: float, form: str, assay: Assay, most_pools: int) -> None:
        self.prevalence, self.assay, self.independent = prevalence, assay, icc == 0
        self._t, self._weights = np.array([-np.log1p(-prevalence)]), np.ones((1, 1))
        if icc:
            law = variation(prevalence, icc, form, min(0.25, 1 / np.sqrt(most_pools)))
            self._t, self._weights = law.t, np.vstack([law.weight, law.slopes])
        self._pmfs: dict[tuple[int, int], Floats] = {}
        self._known: dict[Pooling, Floats] = {}
        self._kept = 0

    def _pmf(self, size: int, pools: int) -> Floats:
        """(positives, nodes)."""
        if (size, pools) not in self._pmfs:
            if self._kept > _KEPT_ELEMENTS:
                self._pmfs, self._kept = {}, 0
            logs = np.log(np.maximum(self.assay.chances(size * self._t), 1e-300))
            y = np.arange(pools + 1.0)
            ways = np.append(0, np.log((pools - y[:-1]) / y[1:]).cumsum())
            self._pmfs[size, pools] = np.exp(np.maximum(np.column_stack([y, pools - y]) @ logs + ways[:, None], -200))
            self._kept += (pools + 1) * len(self._t)
        return self._pmfs[size, pools]

    def _information(self, pooling: Pooling) -> Floats:
        """For the mean and the spread: the sum over outcomes of slope * slope / probability."""
        if pooling not in self._known:
            weights = self._weights if len(pooling) == 1 else self._weights[:, None] * self._pmf(*pooling[1])
            table = (weights.reshape(-1, len(self._t)) @ self._pmf(*pooling[0]).T).reshape(3, -1)
            self._known[pooling] = (table[1:] / table[0]) @ table[1:].T
        return self._known[pooling]

    def outcome_chances(self, pooling: Pooling) -> Floats:
        """The chance of each number of positives, with one axis for each size."""
        first, *second = (self._pmf(*cell) for cell in pooling)
        return (first * self._weights[0]) @ second[0].T if second else first @ self._weights[0]

    def variance(self, poolings: Poolings) -> float:
        """Of the estimated mean from one cluster; infinite if its pools cannot tell the mean from the spread."""
        # One individual from each cluster is a simple random sample, whatever the ICC.
        if self.independent or all(pooling == ((1, 1),) for pooling, _ in poolings):
            size, pools = np.array([(k, n * chance) for pooling, chance in poolings for k, n in pooling]).T
            return float(1 / (pools / variance_per_pool(self.prevalence, size, self.assay)).sum())
        total: Any = sum(chance * self._information(pooling) for pooling, chance in poolings)
        left = total[0, 0] - total[0, 1] ** 2 / total[1, 1]
        return float(1 / left) if left > 1e-10 * total[0, 0] else np.inf

    def found(self, poolings: Poolings) -> float:
        """The chance that a cluster has an infected pool that tests positive."""
        misses = {
            k: log_miss_chance(-np.expm1(-self._t), k, self.assay.sensitivity)
            for k in {k for p, _ in poolings for k, _ in p}
        }
        each = (
            chance * self._weights[0] @ -np.expm1(sum(n * misses[k] for k, n in pooling))
            for pooling, chance in poolings
        )
        return float(sum(each))

    def _none_negative(self, poolings: Poolings, assay: Assay) -> float:
        """A cluster that caught nothing has no negative pool either."""
        sizes = {size for pooling, _ in poolings for size, _ in pooling}
        positive = {size: assay.chances(size * self._t)[0] for size in sizes}
        each = np.array([math.prod(positive[size] ** count for size, count in pooling) for pooling, _ in poolings])
        return float(1 - np.array([chance for _, chance in poolings]) @ (1 - each @ self._weights[0]))

    def all_positive(self, poolings: Poolings) -> float:
        return self._none_negative(poolings, self.assay)

    def all_infected(self, poolings: Poolings) -> float:
        return self._none_negative(poolings, Assay())
