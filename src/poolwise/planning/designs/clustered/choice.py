"""Choosing a clustered survey: a design, and its number of clusters.

Fisher information is quick but optimistic: it promised 80% power where surveys with few positives had 15%. So it
only draws up a shortlist, and each design on that is then judged by what it delivers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.errors import MAX_POOLS, InputError
from poolwise.planning.designs.clustered.candidates import DesignSpace, Trial
from poolwise.planning.designs.clustered.catch import ClusterDesign
from poolwise.planning.designs.clustered.goals import DetectionGoal, Goal
from poolwise.planning.search import MOST_SATURATED, OPTIONS_SHOWN, Table, variance_per_pool
from poolwise.progress import track

Judge = Callable[[ClusterDesign, int], dict[str, float]]
Plan = tuple[Trial, int]
"""A design and its number of clusters."""

# A design is on the shortlist if Fisher information scores it within this factor of the best.
_CONTENDERS = 3
# The number of clusters is sought to this share, which is about its Monte Carlo error.
_RESOLUTION = 0.03
_MOST_STEPS = 12
# A design that misses its goal with this many times the clusters guessed is held back by bias, not by noise.
_MOST_OPTIMISM = 50
_MOST_FAILURES = 3


def _spread_out(trials: list[Trial], count: int) -> list[Trial]:
    return [trials[i] for i in np.unique(np.linspace(0, len(trials) - 1, count).round()).astype(int)]


def _shortlist(trials: list[Trial], score: Callable[[Trial], float], count: int) -> list[Trial]:
    """The best by Fisher information, and contenders that differ from it: in pools or periods, or else in size."""
    trials = sorted(trials, key=score)
    near = [trial for trial in trials if score(trial) <= _CONTENDERS * score(trials[0])]
    best_of_kind = list({trial.outer: trial for trial in reversed(near)}.values())
    others = best_of_kind if len(best_of_kind) > 2 else near
    return list(dict.fromkeys([trials[0], *_spread_out(sorted(others, key=lambda t: t.individuals), count - 1)]))


@dataclass(frozen=True)
class Chooser:
    """`delivery` simulates the analysis. Without it the goal's own formula is the judge."""

    space: DesignSpace
    measure: str
    delivery: Judge | None

    @property
    def goal(self) -> Goal:
        return self.space.goal

    def achieved(self, design: ClusterDesign, clusters: int) -> dict[str, float]:
        return self.delivery(design, clusters) if self.delivery else self.goal.achieved(design.poolings(), clusters)

    def shortfall(self, trial: Trial, clusters: int) -> float:
        """About how many times the clusters the goal needs: 1 or less if it is met."""
        return self.goal.shortfall(self.measure, self.achieved(trial.design, clusters)[self.measure])

    def _fewest(self, trial: Trial) -> int:
        """Enough clusters to show their spread, and to make a survey with no clean pool rare."""
        if isinstance(self.goal, DetectionGoal):
            return 1
        saturated = min(max(self.goal.clusters.all_infected(trial.design.poolings()), 1e-300), 1 - 1e-12)
        return max(2, math.ceil(math.log(MOST_SATURATED) / math.log(saturated)))

    def _contenders(self, trials: list[Trial], score: Callable[[Trial], float]) -> list[Trial]:
        if self.delivery is None:
            return sorted(trials, key=score)[:OPTIONS_SHOWN]
        return _shortlist(trials, score, self.goal.shortlist)

    def _clusters_needed(self, trial: Trial, guess: float, cost_to_beat: float) -> int | None:
        """Rescale by the shortfall until a count that meets the goal lies close above one that does not."""
        fails, passes = self._fewest(trial) - 1, None
        count = max(math.ceil(guess - 1e-9), fails + 1)
        if self.delivery is None or count > MAX_POOLS:
            return count if count <= MAX_POOLS else None
        hopeless = min(_MOST_OPTIMISM * count, MAX_POOLS)
        for _ in range(_MOST_STEPS):
            shortfall = self.shortfall(trial, count)
            if shortfall <= 1:
                passes = count
            else:
                fails = count
            if passes and (passes - fails <= max(1, 2 * _RESOLUTION * passes) or 1 - _RESOLUTION < shortfall <= 1):
                break
            if not passes and (fails * trial.cost > _CONTENDERS * cost_to_beat or fails >= hopeless):
                break
            guess = count * min(max(shortfall, 0.25), 4) * (1 + _RESOLUTION / 2)
            if passes:
                margin = (passes - fails) / 4
                count = min(max(round(min(max(guess, fails + margin), passes - margin)), fails + 1), passes - 1)
            else:
                count = min(math.ceil(guess), MAX_POOLS)
        return passes

    def best_value(self) -> list[Trial]:
        return self.space.search(lambda trial: trial.needed * trial.cost)[:OPTIONS_SHOWN]

    def cheapest(self) -> list[Plan]:
        def total_cost(trial: Trial) -> float:
            return trial.needed * trial.cost

        plans: list[Plan] = []
        optimism = 1.0
        trials = self._contenders(self.space.search(total_cost), total_cost)
        for tried, trial in enumerate(track(trials, "Trying designs")):
            if tried == _MOST_FAILURES and not plans:
                break
            to_beat = min((other.cost * count for other, count in plans), default=math.inf)
            if count := self._clusters_needed(trial, optimism * trial.needed, to_beat):
                plans.append((trial, count))
                optimism = min(count / max(trial.needed, 1), 4) if self.delivery else 1.0
        if not plans:
            raise InputError(
                "No number of clusters was found to reach that goal. Ask for less, or allow more pools a cluster.",
                self.measure,
            )
        return sorted(plans, key=lambda plan: plan[0].cost * plan[1])[:OPTIONS_SHOWN]

    def _ranked(self, plans: list[Plan]) -> list[Plan]:
        return sorted(track(plans, "Trying designs"), key=lambda plan: self.shortfall(*plan))[:OPTIONS_SHOWN]

    def _unsaturated(self, trials: list[Trial], clusters: Callable[[Trial], int]) -> list[Trial]:
        """Those with enough clusters; if none has, the user's limits leave no choice."""
        return [trial for trial in trials if clusters(trial) >= self._fewest(trial)] or trials

    def best_for_clusters(self, clusters: int) -> list[Plan]:
        trials = self._unsaturated(self.space.search(lambda trial: trial.needed), lambda _: clusters)
        return self._ranked([(trial, clusters) for trial in self._contenders(trials, lambda trial: trial.needed)])

    def cheapest_for_clusters(self, clusters: int) -> list[Plan]:
        """Bisect among the designs that no cheaper one betters. If none meets the goal, the nearest comes back."""
        frontier: list[Trial] = []
        trials = self._unsaturated(self.space.survey(), lambda _: clusters)
        for trial in sorted(trials, key=lambda trial: (trial.cost, trial.needed)):
            if not frontier or trial.needed < frontier[-1].needed:
                frontier.append(trial)
        enough: list[Trial] = []
        low, high = 0, len(frontier)
        while low < high:
            middle = (low + high) // 2
            if self.shortfall(frontier[middle], clusters) <= 1:
                high = middle
                enough.insert(0, frontier[middle])
            else:
                low = middle + 1
        return [(trial, clusters) for trial in enough[:OPTIONS_SHOWN] or frontier[-1:]]

    def best_for_budget(self, budget: float) -> list[Plan]:
        def bought(trial: Trial) -> int:
            return min(math.floor(budget / trial.cost + 1e-9), MAX_POOLS)

        trials = self.space.survey()
        if not (affordable := [trial for trial in trials if bought(trial)]):
            least = min(trial.cost for trial in trials)
            raise InputError(f"That is too little for one cluster, which takes at least a cost of {least:g}.", "budget")
        contenders = self._contenders(self._unsaturated(affordable, bought), lambda t: t.needed / bought(t))
        return self._ranked([(trial, bought(trial)) for trial in contenders])

    def described(self, plans: list[Plan] | list[tuple[Trial, None]]) -> Table:
        """Without a number of clusters, the figures are for one cluster."""
        rows, case = [], self.goal.clusters
        for trial, count in plans:
            design, poolings = trial.design, trial.design.poolings()
            row: dict[str, float] = {"clusters": count} if count else {}
            row["pools_per_cluster"] = design.pools or trial.pools
            row["size"] = design.size or trial.individuals / trial.pools
            if design.catch:
                row["periods"] = design.periods
            if count:
                row |= {name: count * getattr(trial, name) for name in ("pools", "individuals", "cost")}
                row |= self.achieved(design, count) | {"prob_all_positive": case.all_positive(poolings) ** count}
            if not isinstance(self.goal, DetectionGoal):
                variance = case.variance(poolings)
                alone = float(variance_per_pool(case.prevalence, np.ones(1), case.assay)[0])
                row["design_effect"] = trial.individuals * variance / alone
                row["cost_times_variance"] = trial.cost * variance
            rows.append(row)
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}
