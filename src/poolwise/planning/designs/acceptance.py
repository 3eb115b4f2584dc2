"""Lot acceptance: test n pools, and accept the lot if at most c are positive.

With Y ~ Binomial(n, pi) positive pools, a plan must keep both risks down:

    producer's risk    P(Y > c)     for a lot at the good prevalence
    consumer's risk    P(Y <= c)    for a lot at the bad prevalence

For each c, the consumer's risk sets the least n, which grows with c. More pools only raise the producer's risk, so
the smallest plan has the first c whose least n suits the producer too.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.normal import normal_quantile
from poolwise.numerics.roots import first_true
from poolwise.planning.costs import Costs
from poolwise.planning.ranking import Table, best_options, rows_of
from poolwise.planning.search import close_in

MOST_POOLS = 10**7
_NO_PLAN = 0, 0
# Chances closer than this differ only by rounding.
_LEAST_GAP = 1e-12
# Acceptance numbers are tried from this far below the large-sample one, in its Poisson SDs and in counts.
_WINDOW_SDS, _WINDOW_COUNTS = 20, 40
# Lots less than this ratio apart need many pools, which makes a trial slow and the cost smooth in the size.
_CLOSE_RATIO, _SIZES_AT_ONCE_IF_CLOSE, _SIZES_AT_ONCE = 1.5, 20, 300
# A pool tells most about a small prevalence when it expects about this many infected members.
_BEST_INFECTED_A_POOL = 1.6


@dataclass(frozen=True)
class Acceptance:
    """`good` and `bad` are prevalences, and the risks are the most that is allowed."""

    good: float
    bad: float
    producer_risk: float
    consumer_risk: float
    assay: Assay

    def accepted(self, prevalence: Floats, pools: int, size: int, accept: int) -> Floats:
        """The operating characteristic: the chance that a lot passes."""
        return at_most(accept, pools, self.assay.positive_chance(prevalence, size))

    def _pools_for_the_consumer(self, accept: Ints, if_bad: float) -> Ints:
        """The least n for each acceptance number; over the limit if there is none."""

        def safe(pools: Ints, rows: Ints) -> Flags:
            return at_most(accept[rows], pools, if_bad) <= self.consumer_risk

        # The wait for c + 1 positives has the mean (c + 1) / pi and the SD sqrt((c + 1) (1 - pi)) / pi.
        z = -normal_quantile(self.consumer_risk)
        guess = np.minimum((accept + 1 + z * np.sqrt((accept + 1) * (1 - if_bad))) / if_bad, MOST_POOLS)
        return first_true(safe, accept + 1, np.full(len(accept), MOST_POOLS), guess.astype(np.int64))

    def _smallest_plan(self, if_good: float, if_bad: float) -> tuple[int, int]:
        """n and c, given the chances of a positive pool in the two lots."""
        if if_bad - if_good < _LEAST_GAP:
            return _NO_PLAN
        z_producer, z_consumer = -normal_quantile(self.producer_risk), -normal_quantile(self.consumer_risk)
        sd_good, sd_bad = np.sqrt(if_good * (1 - if_good)), np.sqrt(if_bad * (1 - if_bad))
        rough_pools = ((z_producer * sd_good + z_consumer * sd_bad) / (if_bad - if_good)) ** 2
        if rough_pools > MOST_POOLS:
            return _NO_PLAN
        rough_accept = rough_pools * if_bad - z_consumer * sd_bad * np.sqrt(rough_pools)

        window = int(_WINDOW_SDS * np.sqrt(max(rough_accept, 0)) + _WINDOW_COUNTS)
        for start in range(max(0, int(rough_accept) - window), MOST_POOLS, window):
            accept = np.arange(start, start + window)
            pools = self._pools_for_the_consumer(accept, if_bad)
            suits_both = (at_least(accept + 1, pools, if_good) <= self.producer_risk) & (pools <= MOST_POOLS)
            if suits_both.any():
                return int(pools[suits_both][0]), int(accept[suits_both][0])
            if pools[-1] > MOST_POOLS:
                break
        return _NO_PLAN

    def cheapest(self, sizes: Ints, costs: Costs) -> Table:
        def trial(size: Ints) -> Table:
            if_good, if_bad = self.assay.positive_chance(self.good, size), self.assay.positive_chance(self.bad, size)
            pools, accept = np.array([self._smallest_plan(*pair) for pair in zip(if_good, if_bad, strict=True)]).T
            return {
                "pools": pools,
                "size": size,
                "accept": accept,
                "individuals": pools * size,
                "cost": np.where(pools > 0, costs.of(pools, size), np.inf),
                "producer_risk": at_least(accept + 1, pools, if_good),
                "consumer_risk": at_most(accept, pools, if_bad),
            }

        at_once = _SIZES_AT_ONCE if self.bad > _CLOSE_RATIO * self.good else _SIZES_AT_ONCE_IF_CLOSE
        table = close_in(trial, "cost", sizes[0], sizes[-1], at_once)
        found = table["pools"] > 0
        if not found.any():
            best_size = max(1, round(_BEST_INFECTED_A_POOL / self.bad))
            raise InputError(
                f"No plan of up to {MOST_POOLS:,} pools tells these lots apart.",
                "bad",
                f"Set {mention('good')} and {mention('bad')} further apart, allow more risk, or use pools of about "
                f"{best_size:,}.",
            )
        return best_options(rows_of(table, found), "cost")
