"""The exact chance that `estimate` gives the right verdict, or that `compare` tells two groups apart."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.compare.pairs import pair_blocks
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.scale import limit_z, normal_quantile
from poolwise.numerics.arrays import Flags, Floats, Ints, runs, sums
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.roots import first_true
from poolwise.planning.outcomes import Outcomes, one_size
from poolwise.planning.search import OPTIONS_SHOWN, Costs, Table, close_in, promising, ranked, rows_of
from poolwise.progress import track

MOST_POOLS = 10**6
# In standard errors of the share of positive pools.
_FAR_FROM_THE_ENDS = 12
_AGREEMENT = 1e-4
_MOST_PAIRS = 200_000


@dataclass(frozen=True)
class Power(ABC):
    """`other` is the threshold, or the second group's prevalence."""

    method: Method
    assay: Assay
    prevalence: float
    other: float

    @abstractmethod
    def power(self, pools: Ints, size: Ints) -> Floats: ...

    @abstractmethod
    def rough_pools(self, size: Ints, goal: float) -> Floats: ...

    @abstractmethod
    def pools_needed(self, size: int, goal: float) -> tuple[int, int]:
        """The first count that reaches the goal, and the one from which it stays; over the limit if none does."""

    @abstractmethod
    def details(self, pools: Ints, size: Ints) -> Table: ...

    groups = 1

    @property
    def z(self) -> float:
        return limit_z(self.method.level, self.method.bound)

    def _chances(self, size: Any) -> tuple[Floats, Floats]:
        return self.assay.positive_chance(self.prevalence, size), self.assay.positive_chance(self.other, size)

    def _rough(self, size: Ints, null_variance: Floats, variance: Floats, goal: float) -> Floats:
        spread = np.maximum(self.z * np.sqrt(null_variance) + normal_quantile(goal) * np.sqrt(variance), 0)
        gap = np.abs(np.subtract(*self._chances(size)))
        return np.where(gap > 1e-12, np.maximum(spread / np.maximum(gap, 1e-12), 1) ** 2, np.inf)

    def _around_a_crossing(self, size: int, goal: float, before: int, after: int) -> tuple[int, int]:
        """`pools_needed` from the counts near one at which the power reaches the goal."""
        from scipy.special import ndtri

        known: dict[int, float] = {}

        def power(pools: Ints) -> Floats:
            if fresh := sorted(set(pools.tolist()) - known.keys()):
                known.update(zip(fresh, self.power(np.array(fresh), np.full(len(fresh), size)), strict=True))
            return np.array([known[count] for count in pools.tolist()])

        guess = np.ceil(np.minimum(self.rough_pools(np.array([size]), goal), MOST_POOLS)).astype(np.int64)
        change = (self.z + ndtri(goal)) / np.maximum(self.z + ndtri(power(guess)), 0.1)
        guess = np.ceil(guess * (change**2).clip(0.5, 2)).astype(np.int64)
        crossing = int(
            first_true(lambda pools, _: power(pools) >= goal, np.array([1]), np.array([MOST_POOLS]), guess)[0]
        )
        if crossing > 1000:
            return crossing, crossing
        pools = np.arange(max(crossing - before, 1), crossing + after + 1)
        reached = power(pools) >= goal
        return int(pools[np.argmax(reached)]), int(pools[~reached].max(initial=pools[0] - 1) + 1)

    def _described(self, table: Table, costs: Costs, *order: str) -> Table:
        pools, size = table["pools"], table["size"]
        totals = {"individuals": self.groups * pools * size, "cost": self.groups * costs.of(pools, size)}
        table = rows_of(ranked(table | totals, *order, "individuals"), slice(OPTIONS_SHOWN))
        table.pop("shortfall", None)
        pools, size = table["pools"], table["size"]
        all_positive = self._chances(size)[0] ** pools
        return (
            table | {"power": self.power(pools, size)} | self.details(pools, size) | {"prob_all_positive": all_positive}
        )

    def _promising(self, sizes: Ints, score: Floats, pools: Floats) -> tuple[int, int, int]:
        low, high, positives = promising(sizes, score, pools * self._chances(sizes)[0])
        near = sizes[score <= 1.6 * score.min()]
        return max(low, near[0]), min(high, near[-1]), 100 if positives < 100 and self.groups == 1 else 5

    def cheapest(self, sizes: Ints, costs: Costs, goal: float) -> Table:
        def trial(size: Ints) -> Table:
            first, stable = np.array([self.pools_needed(k, goal) for k in track(size.tolist(), "Trying sizes")]).T
            cost = np.where(stable <= MOST_POOLS, costs.of(first, size), np.inf)
            return {"pools": first, "stable_pools": stable, "size": size, "cost": cost}

        rough = self.rough_pools(sizes, goal)
        if (possible := rough <= MOST_POOLS).any():
            table = close_in(
                trial, "cost", *self._promising(sizes[possible], costs.of(rough, sizes)[possible], rough[possible])
            )
            if (reached := np.isfinite(table["cost"])).any():
                return self._described(rows_of(table, reached), costs, "cost")
        best = sizes[[np.argmin(rough)]]
        reach = f", which have power {self.power(np.array([MOST_POOLS]), best)[0]:.1%}" if self.groups == 1 else ""
        raise InputError(
            f"No design reaches that power within the limit of {MOST_POOLS:,} pools{reach}. "
            "Ask for less power or a wider gap, or try another pool size.",
            "power",
        )

    def best(self, sizes: Ints, costs: Costs, pools: int) -> Table:
        def trial(size: Ints) -> Table:
            count = np.full(len(size), pools)
            return {"pools": count, "size": size, "shortfall": 1 - self.power(count, size)}

        at_once = 1000 if self.groups == 1 else 7
        return self._described(close_in(trial, "shortfall", sizes[0], sizes[-1], at_once), costs, "shortfall")


class ThresholdPower(Power):
    """The verdict turns at a critical count of positive pools, so power is one binomial tail.

    That holds for nearly every method and design. `ListedPower` checks it, and takes over where it does not.
    """

    def _critical(self, pools: Ints, size: Ints, low: Ints | None = None, high: Ints | None = None) -> Ints:
        """The least count whose verdict is not `below` (or, for a prevalence above the threshold, is `above`)."""
        below, method = self.prevalence < self.other, replace(self.method, estimator=None)

        def turned(positives: Ints, rows: Ints) -> Flags:
            counts = Counts.of(size[rows, None], pools[rows, None], positives[:, None], self.assay)
            found = method.fitted(counts).apply(counts)
            return found["upper"] >= self.other if below else found["lower"] > self.other

        chance = self._chances(size)[1]
        guess = pools * chance + (-self.z if below else self.z) * np.sqrt(pools * chance * (1 - chance)) + 0.5
        return first_true(
            turned, 0 * pools if low is None else low, pools if high is None else high, guess.astype(np.int64)
        )

    def _tail(self, critical: Ints, pools: Ints, size: Any) -> Floats:
        chance = self._chances(size)[0]
        return (
            at_most(critical - 1, pools, chance) if self.prevalence < self.other else at_least(critical, pools, chance)
        )

    def power(self, pools: Ints, size: Ints) -> Floats:
        return self._tail(self._critical(pools, size), pools, size)

    def details(self, pools: Ints, size: Ints) -> Table:
        critical = self._critical(pools, size)
        return {"most_positives": critical - 1} if self.prevalence < self.other else {"least_positives": critical}

    def rough_pools(self, size: Ints, goal: float) -> Floats:
        true, null = self._chances(size)
        return np.maximum(
            self._rough(size, null * (1 - null), true * (1 - true), goal),
            3 / np.maximum(1 - np.minimum(true, null), 1e-12),
        )

    def curve(self, low: int, high: int, size: int) -> tuple[Ints, Floats]:
        """Power at every count of pools. Where the critical count is the same at two, it is so between them."""
        pools = np.arange(low, high + 1)
        known = np.unique(np.append(np.arange(0, len(pools), max(len(pools) // 256, 1)), len(pools) - 1))
        critical = np.zeros(len(pools), dtype=np.int64)
        critical[known] = self._critical(pools[known], np.full(len(known), size))
        while len(gaps := ((np.diff(known) > 1) & (np.diff(critical[known]) != 0)).nonzero()[0]):
            left, right = known[gaps], known[gaps + 1]
            middle, ends = (left + right) // 2, np.sort([critical[left], critical[right]], axis=0)
            critical[middle] = self._critical(
                pools[middle], np.full(len(gaps), size), ends[0], np.minimum(ends[1] - 1, pools[middle])
            )
            known = np.sort(np.append(known, middle))
        filled = critical[known[np.searchsorted(known, np.arange(len(pools)), "right") - 1]]
        return pools, self._tail(filled, pools, size)

    def pools_needed(self, size: int, goal: float) -> tuple[int, int]:
        rough = min(self.rough_pools(np.array([size]), goal)[0], MOST_POOLS)
        factors = 1 + 2.0 ** np.arange(-9, 6.1, 0.5)
        probes = np.unique(np.ceil(rough * np.append(factors, 1 / factors)).clip(1, 2 * MOST_POOLS).astype(np.int64))
        critical = self._critical(probes, np.full(len(probes), size))
        # One count more or less bounds the teeth of the saw, so only the stretch between needs a full look.
        lesser, greater = np.sort([self._tail(critical + step, probes, size) for step in (-1, 1)], axis=0)
        if greater[-1] < goal:
            return MOST_POOLS + 1, MOST_POOLS + 1
        hopeful, unsure = int(np.argmax(greater >= goal)), np.flatnonzero(lesser < goal).max(initial=-1)
        pools, power = self.curve(probes[hopeful - 1] if hopeful else 1, probes[min(unsure + 1, len(probes) - 1)], size)
        if power[-1] < goal:
            return MOST_POOLS + 1, MOST_POOLS + 1
        return int(pools[np.argmax(power >= goal)]), int(pools[power < goal].max(initial=pools[0] - 1) + 1)


class ListedPower(ThresholdPower):
    """Power summed over every likely outcome, for verdicts that turn more than once.

    Wald limits do: they widen without end as the share of positives nears the test's sensitivity.
    """

    def _right_verdicts(self, pools: Ints, size: Ints) -> tuple[Outcomes, Flags]:
        outcomes = one_size(self.prevalence, pools, size, self.assay, for_mse=False)
        found = replace(self.method, estimator=None).fitted(outcomes.counts).apply(outcomes.counts)
        return outcomes, found["upper"] < self.other if self.prevalence < self.other else found["lower"] > self.other

    def power(self, pools: Ints, size: Ints) -> Floats:
        outcomes, right = self._right_verdicts(pools, size)
        return outcomes.mean(right)

    def confirms(self, table: Table) -> bool:
        """Whether a plan made by critical counts has the power that it says, and keeps it from its stable count."""
        pools, size = table["pools"], table["size"]
        # Verdicts turn back only near no positives or near saturation, which larger surveys never see.
        chance = self._chances(size)[0]
        room = np.minimum(chance - (1 - self.assay.specificity), self.assay.sensitivity - chance)
        doubtful = pools * room**2 < _FAR_FROM_THE_ENDS**2 * chance * (1 - chance)
        if not doubtful.any():
            return True
        plain = ThresholdPower(self.method, self.assay, self.prevalence, self.other)
        pools, size = np.append(pools[doubtful], table.get("stable_pools", pools)[doubtful]), np.tile(size[doubtful], 2)
        return bool(np.abs(self.power(pools, size) - plain.power(pools, size)).max() < _AGREEMENT)

    def details(self, pools: Ints, size: Ints) -> Table:
        outcomes, right = self._right_verdicts(pools, size)
        least, most = pools + 1, np.full(len(pools), -1)
        positives = outcomes.counts.positives[right].astype(np.int64)
        np.minimum.at(least, outcomes.case[right], positives)
        np.maximum.at(most, outcomes.case[right], positives)
        return {"least_positives": least, "most_positives": most}

    def pools_needed(self, size: int, goal: float) -> tuple[int, int]:
        return self._around_a_crossing(size, goal, before=30, after=30)


class TwoGroupPower(Power):
    """Both groups get the same pools. Success is an interval for the difference on the right side of 0."""

    groups = 2

    def power(self, pools: Ints, size: Ints) -> Floats:
        lower = one_size(min(self.prevalence, self.other), pools, size, self.assay, for_mse=False)
        likely = lower.probability > 1e-8
        case, seen = lower.case[likely], lower.counts.positives[likely]
        count, k = pools[case], size[case]

        def told_apart(positives: Ints | Floats, rows: Ints) -> Flags:
            both = np.concatenate([positives, seen[rows]])[:, None]
            counts = Counts.of(np.tile(k[rows], 2)[:, None], np.tile(count[rows], 2)[:, None], both, self.assay)
            first, apart = np.arange(len(rows)), np.zeros(len(rows), dtype=bool)
            for block, pairs in pair_blocks(self.method.fitted(counts), counts, first, first + len(rows)):
                apart[block] = pairs.clearly_greater(self.z)
            return apart

        if self.method.interval == "wald":
            # Its limits widen again near saturation, so every pair of outcomes is listed.
            higher = one_size(max(self.prevalence, self.other), pools, size, self.assay, for_mse=False)
            lengths = np.bincount(higher.case, minlength=len(pools))
            if lengths[case].sum() < _MOST_PAIRS:
                row, place = runs(lengths[case])
                partner = (lengths.cumsum() - lengths)[case[row]] + place
                chance = lower.probability[likely][row] * higher.probability[partner]
                return sums(case[row], chance * told_apart(higher.counts.positives[partner], row), len(pools))
        angle = np.arcsin(np.sqrt(seen / count)) + self.z / np.sqrt(2 * count)
        guess = count * np.sin(np.minimum(angle, np.pi / 2)) ** 2 + 1
        critical = first_true(told_apart, seen.astype(np.int64) + 1, count, guess.astype(np.int64))
        chance = self.assay.positive_chance(max(self.prevalence, self.other), k)
        return sums(case, lower.probability[likely] * at_least(critical, count, chance), len(pools))

    def details(self, pools: Ints, size: Ints) -> Table:
        return {}

    def rough_pools(self, size: Ints, goal: float) -> Floats:
        one, two = self._chances(size)
        pooled = (one + two) / 2
        return self._rough(size, 2 * pooled * (1 - pooled), one * (1 - one) + two * (1 - two), goal)

    def pools_needed(self, size: int, goal: float) -> tuple[int, int]:
        """The teeth of two groups mostly cancel, so only the counts near one crossing are looked at."""
        return self._around_a_crossing(size, goal, before=3, after=5)
