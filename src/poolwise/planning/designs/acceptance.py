"""Lot acceptance: test n pools, and accept the lot if at most c are positive.

With Y ~ Binomial(n, pi) positive pools, a plan must keep both risks down:

    producer's risk    P(Y > c)     for a lot at the good prevalence
    consumer's risk    P(Y <= c)    for a lot at the bad prevalence

For each c, the consumer's risk sets the least n, which grows with c. More pools only raise the producer's risk, so
the smallest plan has the first c whose least n suits the producer too.

A size is passed over if it cannot be cheap enough. One pool's results in the two lots overlap by
sqrt(pi_good pi_bad) + sqrt((1 - pi_good) (1 - pi_bad)), n pools' by the n-th power of that, and a verdict on them by no
less (Bhattacharyya's coefficient). So risks of a and b need

    n >= log(sqrt(a (1 - b)) + sqrt(b (1 - a))) / log(overlap)
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.model.assay import Assay
from poolwise.model.scale import prevalence as prevalence_at
from poolwise.numerics.arrays import EVERY, Flags, Floats, Ints, Rows
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.normal import normal_quantile
from poolwise.numerics.roots import first_true, secant
from poolwise.planning.costs import Costs
from poolwise.planning.designs.uncertain_lots import MOST_UNCERTAIN_POOLS, mixture, smallest_plan_up_to
from poolwise.planning.ranking import OPTIONS_SHOWN, Table, best_options, rows_of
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
# The bound on the pools is lowered by far more than the error of its rule.
_ORDER_FOR_THE_BOUND, _BOUND_MARGIN = 12, 0.95
# Costs are ranked in single precision.
_ROOM_FOR_A_TIE = 1 + 1e-6
# With an uncertain accuracy, the pools that are tried grow by this factor until a plan is found.
_WIDENING = 4
_CHANCES_ON_THE_CURVE = np.array([0.99, 0.95, 0.9, 0.75, 0.5, 0.25, 0.1, 0.05, 0.01])
# From a prevalence that no plan can tell from 0, to 1.
_LOG_HAZARDS = -60.0, 3.5


class LotPlan(NamedTuple):
    """A lot passes if at most `accept` of its pools are positive."""

    pools: int
    size: int
    accept: int

    @classmethod
    def in_row(cls, table: Any, row: int = 0) -> "LotPlan":
        return cls(*(int(table[name][row]) for name in cls._fields))

    def accepted(self, assay: Assay, prevalence: float) -> float:
        """The operating characteristic: the chance that a lot passes."""
        weights, chances = mixture(assay, prevalence, self.size, self.pools)
        return min(float(weights @ at_most(self.accept, self.pools, chances)), 1.0)

    def rejected(self, assay: Assay, prevalence: float) -> float:
        weights, chances = mixture(assay, prevalence, self.size, self.pools)
        return min(float(weights @ at_least(self.accept + 1, self.pools, chances)), 1.0)

    def prevalences_passing(self, assay: Assay, chances: Floats) -> Floats:
        """Those at which a lot passes with each chance; blank where a clean or a wholly infected lot is past it."""

        def shortfall(log_hazard: Floats, rows: Rows) -> Floats:
            return chances[rows] - [self.accepted(assay, lot) for lot in prevalence_at(log_hazard).tolist()]

        low, high = (np.full(len(chances), end) for end in _LOG_HAZARDS)
        ends = shortfall(low, EVERY), shortfall(high, EVERY)
        return np.where((ends[0] < 0) & (ends[1] > 0), prevalence_at(secant(shortfall, low, high, ends)), np.nan)


def _designs(pools: Ints, size: Ints, accept: Ints, costs: Costs) -> Table:
    return {"pools": pools, "size": size, "accept": accept, "individuals": pools * size, "cost": costs.of(pools, size)}


def _with_risks(table: Table, assay: Assay, good: float | None, bad: float | None) -> Table:
    plans, risks = [LotPlan.in_row(table, row) for row in range(len(table["pools"]))], {}
    if good is not None:
        risks["producer_risk"] = np.array([plan.rejected(assay, good) for plan in plans])
    if bad is not None:
        risks["consumer_risk"] = np.array([plan.accepted(assay, bad) for plan in plans])
    return table | risks


def given_plan(plan: LotPlan, assay: Assay, costs: Costs, good: float | None, bad: float | None) -> Table:
    """Its row, with the risk for each lot that is named."""
    if assay.doubt and plan.pools > MOST_UNCERTAIN_POOLS:
        cause = f"With an uncertain accuracy, the risks are worked out for up to {MOST_UNCERTAIN_POOLS:,} pools."
        raise InputError(cause, "pools", "Give each accuracy as one number, and try the ends of its range.")
    pools, size, accept = np.array(plan)[:, None]
    return _with_risks(_designs(pools, size, accept, costs), assay, good, bad)


def operating_curve(plan: LotPlan, assay: Assay) -> Table:
    """From a clean lot to one that is all but sure to fail."""
    prevalences = np.append(0.0, plan.prevalences_passing(assay, _CHANCES_ON_THE_CURVE))
    chances = np.append(plan.accepted(assay, 0.0), _CHANCES_ON_THE_CURVE)
    return rows_of({"prevalence": prevalences, "prob_accept": chances}, ~np.isnan(prevalences))


@dataclass(frozen=True)
class Acceptance:
    """`good` and `bad` are prevalences, and the risks are the most that is allowed."""

    good: float
    bad: float
    producer_risk: float
    consumer_risk: float
    assay: Assay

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

    def _fewest_pools(self, sizes: Ints) -> Floats:
        """No plan has fewer, by the bound above. The mean over the accuracy keeps it one, by Jensen's inequality."""
        weights, nodes = self.assay.rule(_ORDER_FOR_THE_BOUND)
        if_good, if_bad = (nodes.positive_chance(lot, sizes[:, None]) for lot in (self.good, self.bad))
        # 1 - overlap, written so that it keeps its digits when the lots are close.
        apart = ((np.sqrt(if_good) - np.sqrt(if_bad)) ** 2 + (np.sqrt(1 - if_good) - np.sqrt(1 - if_bad)) ** 2) / 2
        log_overlap = np.log1p(-apart.clip(_LEAST_GAP**2, 1 - _LEAST_GAP)) @ weights
        alpha, beta = self.producer_risk, self.consumer_risk
        return _BOUND_MARGIN * np.log(np.sqrt(alpha * (1 - beta)) + np.sqrt(beta * (1 - alpha))) / log_overlap

    def _plan_for(self, size: int, fewest: float, affordable: float) -> tuple[int, int]:
        """A plan of more pools than are `affordable` is of no interest."""
        if fewest > min(affordable, self.most_pools):
            return _NO_PLAN
        if not self.assay.doubt:
            if_good, if_bad = (float(self.assay.positive_chance(lot, size)) for lot in (self.good, self.bad))
            return self._smallest_plan(if_good, if_bad)
        lots, risks = (self.good, self.bad), (self.producer_risk, self.consumer_risk)
        most, limit = int(min(affordable, self.most_pools)), 0
        while limit < most:
            limit = min(_WIDENING * max(limit, math.ceil(fewest), 1), most)
            if plan := smallest_plan_up_to(limit, self.assay, lots, risks, size):
                return plan
        return _NO_PLAN

    @property
    def most_pools(self) -> int:
        return MOST_UNCERTAIN_POOLS if self.assay.doubt else MOST_POOLS

    def _no_plan(self) -> InputError:
        cause = f"No plan of up to {self.most_pools:,} pools tells these lots apart"
        apart = f"Set {mention('good')} and {mention('bad')} further apart, allow more risk"
        if self.assay.doubt:
            remedy = f"{apart}, or validate the test on more specimens."
            return InputError(f"{cause}, with a test whose accuracy is so uncertain.", "bad", remedy)
        best_size = max(1, round(_BEST_INFECTED_A_POOL / self.bad))
        return InputError(f"{cause}.", "bad", f"{apart}, or use pools of about {best_size:,}.")

    def cheapest(self, sizes: Ints, costs: Costs) -> Table:
        least_costs = [math.inf] * OPTIONS_SHOWN

        def trial(size: Ints) -> Table:
            """The most promising sizes go first, so that those which cannot be among the best are passed over."""
            fewest, plans = self._fewest_pools(size), np.zeros((len(size), 2), dtype=np.int64)
            for row in np.argsort(costs.of(fewest, size)):
                affordable = least_costs[-1] * _ROOM_FOR_A_TIE / costs.of(1, size[row])
                plans[row] = pools, _ = self._plan_for(int(size[row]), fewest[row], affordable)
                if pools:
                    least_costs[:] = sorted([*least_costs, costs.of(pools, size[row])])[:OPTIONS_SHOWN]
            table = _designs(plans[:, 0], size, plans[:, 1], costs)
            return table | {"cost": np.where(table["pools"] > 0, table["cost"], np.inf)}

        at_once = _SIZES_AT_ONCE if self.bad > _CLOSE_RATIO * self.good else _SIZES_AT_ONCE_IF_CLOSE
        table = close_in(trial, "cost", sizes[0], sizes[-1], at_once)
        found = table["pools"] > 0
        if not found.any():
            raise self._no_plan()
        return _with_risks(best_options(rows_of(table, found), "cost"), self.assay, self.good, self.bad)
