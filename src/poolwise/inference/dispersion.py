"""A check of the model: do batches of pools differ by more than chance?

Batches of one stratum, pool size and assay make a cell. If pools are independent, a cell's positives fall among its
pools at random, whatever the prevalence and however pool size acts. The statistic is the sum over batches of
(positives - expected)^2, which is the score for a random effect on the logit, and it is judged given each cell's total.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Ints, group, sums
from poolwise.numerics.normal import normal_cdf

DEALS = 1999
_DEALS_AT_A_TIME = 200
_MOST_BATCHES_DEALT = 5000
# NumPy's hypergeometric draws take fewer than this.
_MOST_POOLS_DEALT = 10**9
# Sums of squares closer than this share are tied.
_TIED = 1e-9
# Plain clustering: the least ratio, normal deviate and excess. An excess of 10 is five more pairs of positive pools
# that share a batch than chance gives, so that a coincidence among very few positives is never plain.
_PLAIN_RATIO, _PLAIN_DEVIATE, _PLAIN_EXCESS = 1.5, 4.0, 10.0


@dataclass(frozen=True)
class Dispersion:
    """The batches that say anything of clustering, sorted by cell."""

    cell: Ints
    pools: Floats
    positives: Floats

    @property
    def batches(self) -> int:
        return len(self.cell)

    def _total(self, per_batch: Floats) -> Floats:
        return sums(self.cell, per_batch, int(self.cell[-1]) + 1)

    @cached_property
    def _share(self) -> Floats:
        return self._total(self.positives) / self._total(self.pools)

    def _squares(self, positives: Any) -> Any:
        return ((positives - self.pools * self._share[self.cell]) ** 2).sum(axis=-1)

    @cached_property
    def observed(self) -> float:
        return float(self._squares(self.positives))

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The exact mean and variance of the statistic for independent pools.

        With e a pool's result less its cell's share, the statistic is the sum of e^2, which is fixed, and of e e' over
        ordered pairs of pools in one batch. The square of that has a term for two pairs with 2, 3 and 4 pools in all.
        """
        m, n, share = self.pools, self._total(self.pools), self._share
        e2 = n * share * (1 - share)
        e4 = e2 * (share**3 + (1 - share) ** 3)
        pairs, triples = self._total(m * (m - 1)), self._total(m * (m - 1) * (m - 2))
        ways_2 = n * (n - 1)
        ways_3 = ways_2 * np.maximum(n - 2, 1)
        ways_4 = ways_3 * np.maximum(n - 3, 1)
        mean = -pairs * e2 / ways_2
        mean_square = (
            2 * pairs * (e2**2 - e4) / ways_2
            + 4 * triples * (2 * e4 - e2**2) / ways_3
            + (pairs**2 - 4 * triples - 2 * pairs) * (3 * e2**2 - 6 * e4) / ways_4
        )
        return float((e2 + mean).sum()), float((mean_square - mean**2).sum())

    @property
    def ratio(self) -> float:
        """The variance between batches, over that of independent pools."""
        return self.observed / self.moments[0]

    @property
    def deviate(self) -> float:
        """From the scaled chi-square with those moments, by Wilson and Hilferty's cube root.

        One more pair of positives in a batch adds 2 to the statistic, so the continuity correction is 1.
        """
        mean, variance = self.moments
        if variance <= _TIED * mean**2:
            return -np.inf
        spread = variance / (9 * mean**2)
        return float((np.cbrt((self.observed - 1) / mean) - 1 + spread) / np.sqrt(spread))

    @property
    def is_plain(self) -> bool:
        """Large and beyond doubt, found without drawing anything."""
        excess = self.observed - self.moments[0]
        return self.ratio >= _PLAIN_RATIO and excess >= _PLAIN_EXCESS and self.deviate >= _PLAIN_DEVIATE

    @property
    def is_dealt(self) -> bool:
        return self.batches <= _MOST_BATCHES_DEALT and self.pools.sum() < _MOST_POOLS_DEALT

    @cached_property
    def p_value(self) -> float:
        """The share of random deals, with the data as one of them, that differ at least as much."""
        if not self.is_dealt:
            return float(normal_cdf(-self.deviate))
        generator, as_large = np.random.default_rng(0), 0
        for start in range(0, DEALS, _DEALS_AT_A_TIME):
            dealt = self._dealt(generator, min(_DEALS_AT_A_TIME, DEALS - start))
            as_large += int((self._squares(dealt) >= self.observed * (1 - _TIED)).sum())
        return (as_large + 1) / (DEALS + 1)

    def _dealt(self, generator: "np.random.Generator", deals: int) -> Ints:
        """A row of the batches' positives for each deal. Every run of batches is halved until it is one batch."""
        pools_before = np.append(0, self.pools.cumsum()).astype(np.int64)
        dealt = np.zeros((deals, self.batches), dtype=np.int64)
        end = np.bincount(self.cell).cumsum()
        start = np.append(0, end[:-1])
        # A run's positives are kept at its first batch.
        dealt[:, start] = self._total(self.positives)
        while len(start):
            middle = (start + end) // 2
            left, right = pools_before[middle] - pools_before[start], pools_before[end] - pools_before[middle]
            in_run = dealt[:, start]
            deal, run = in_run.nonzero()
            moved = generator.hypergeometric(right[run], left[run], in_run[deal, run])
            dealt[deal, middle[run]] = moved
            dealt[deal, start[run]] -= moved
            start, end = np.append(start, middle), np.append(middle, end)
            start, end = start[end - start > 1], end[end - start > 1]
        return dealt


def dispersion_of(stratum: Ints, size: Any, pools: Any, positives: Any, assay: Assay) -> Dispersion | None:
    """From an entry for each batch, where a number stands for all. None if the batches cannot show clustering."""
    if np.all(pools <= 1):
        return None
    keys = [(stratum, int(stratum.max(initial=0)) + 1)]
    for field in filter(np.ndim, (size, assay.sensitivity, assay.specificity)):
        values, codes = np.unique(field, return_inverse=True)
        keys.append((codes, max(len(values), 1)))
    cell, first = group(len(stratum), *keys)
    pools, positives = (np.broadcast_to(field, len(cell)).astype(float) for field in (pools, positives))
    batches, in_cell = np.bincount(cell, minlength=len(first)), sums(cell, pools, len(first))
    found = sums(cell, positives, len(first))
    # A lone positive, or a lone negative, has nothing to cluster with.
    telling = (batches > 1) & (in_cell > batches) & (found > 1) & (in_cell - found > 1)
    if not telling.any():
        return None
    kept = np.flatnonzero(telling[cell])
    kept = kept[np.argsort(cell[kept], kind="stable")]
    return Dispersion((telling.cumsum() - 1)[cell[kept]], pools[kept], positives[kept])
