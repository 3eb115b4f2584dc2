"""Choosing a clustered survey: a design, and its number of clusters.

Fisher information is quick but optimistic: it promised 80% power where surveys with few positives had 15%. So it
only draws up a shortlist, and each design on that is then judged by what it delivers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.errors import MAX_POOLS, InputError
from poolwise.planning.costs import ROUNDING_SLACK
from poolwise.planning.designs.clustered.candidates import Candidate, Candidates
from poolwise.planning.designs.clustered.catch import ClusterDesign, FixedPools
from poolwise.planning.designs.clustered.counting import CountSearch
from poolwise.planning.designs.clustered.delivery import Delivery
from poolwise.planning.designs.clustered.goals import DetectionGoal, Goal, PowerGoal
from poolwise.planning.ranking import OPTIONS_SHOWN
from poolwise.planning.saturation import fewest_unsaturated
from poolwise.progress import track

# A design is a contender if it scores within this factor of the best.
_CONTENDERS = 3
# The designs that there is time to simulate. Two groups are far slower to analyse.
_SHORTLIST, _TWO_GROUP_SHORTLIST = 7, 2
# The search gives up if this many designs fail before any succeeds.
_MOST_FAILURES = 3
# A survey that expects more infected individuals than this has no teeth in its power to speak of.
_FEW_INFECTED = 15
# Beyond this many clusters, to round up wastes under 1%.
_MANY_CLUSTERS = 100
# It puts any design that falls short behind all that do not.
_PENALTY = 1e100


class Survey(NamedTuple):
    candidate: Candidate
    clusters: int

    @property
    def cost(self) -> float:
        return self.candidate.cost * self.clusters


def _shortlist(ranked: list[Candidate], score: Callable[[Candidate], float], count: int) -> list[Candidate]:
    """The best by Fisher information, and contenders that differ from it: in pools or periods, or else in size."""
    best = ranked[0]
    contenders = [candidate for candidate in ranked if score(candidate) <= _CONTENDERS * score(best)]
    # From the worst to the best, so that the best of each kind is the one that stays.
    best_of_kind = {candidate.outer: candidate for candidate in reversed(contenders)}
    if len(best_of_kind) > 2:
        contenders = list(best_of_kind.values())
    contenders.sort(key=lambda candidate: candidate.individuals)
    evenly_spaced = np.linspace(0, len(contenders) - 1, count - 1).round().astype(int)
    return list(dict.fromkeys([best, *(contenders[index] for index in evenly_spaced)]))


@dataclass(frozen=True)
class Chooser:
    """`delivery` simulates the analysis. Without it the goal's own formula is the judge."""

    candidates: Candidates
    delivery: Delivery | None

    @property
    def goal(self) -> Goal:
        return self.candidates.goal

    def achieved(self, design: ClusterDesign, clusters: int) -> dict[str, float]:
        if self.delivery:
            return self.delivery.achieved(design, clusters)
        return self.goal.achieved(design.poolings(), clusters)

    def shortfall(self, survey: Survey) -> float:
        """About how many times the clusters the goal needs: 1 or less if it is met."""
        return self.goal.shortfall(self.achieved(survey.candidate.design, survey.clusters)[self.goal.measure])

    def best_value(self) -> list[Candidate]:
        """The designs that buy a given variance most cheaply."""
        return self.candidates.closing_in(lambda candidate: candidate.total_cost)[:OPTIONS_SHOWN]

    def cheapest(self) -> list[Survey]:
        """The surveys of least cost that meet the goal."""

        def total_cost(candidate: Candidate) -> float:
            return candidate.total_cost

        surveys: list[Survey] = []
        # How far Fisher information fell short for the last design, which it will for the next too.
        optimism = 1.0
        contenders = self._contenders(self.candidates.closing_in(total_cost), total_cost)
        if isinstance(self.goal, DetectionGoal):
            contenders = self._with_whole_clusters(contenders)
        for tried, candidate in enumerate(track(contenders, "Trying designs")):
            if tried == _MOST_FAILURES and not surveys:
                break
            costs, guess = sorted(survey.cost for survey in surveys), optimism * candidate.needed
            if len(costs) >= OPTIONS_SHOWN and guess * candidate.cost > costs[OPTIONS_SHOWN - 1]:
                continue
            clusters = self._clusters_needed(candidate, guess, cost_to_beat=min(costs, default=math.inf))
            if clusters is None:
                continue
            surveys.append(Survey(candidate, clusters))
            if self.delivery:
                optimism = clusters / max(candidate.needed, 1)
        if not surveys:
            raise InputError(
                "No number of clusters was found to reach that goal.",
                self.goal.measure,
                "Ask for less, or allow more pools a cluster.",
            )
        return sorted(surveys, key=lambda survey: survey.cost)[:OPTIONS_SHOWN]

    def cheapest_for_clusters(self, clusters: int) -> list[Survey]:
        """Bisect among the designs that no cheaper one betters. If none meets the goal, the nearest comes back."""
        candidates = self.candidates.spanning()
        if isinstance(self.goal, DetectionGoal):
            candidates += self._just_enough_for(clusters)
        candidates = self._unsaturated(candidates, lambda _: clusters)
        frontier: list[Survey] = []
        for candidate in sorted(candidates, key=lambda candidate: (candidate.cost, candidate.needed)):
            if not frontier or candidate.needed < frontier[-1].candidate.needed:
                frontier.append(Survey(candidate, clusters))
        enough: list[Survey] = []
        low, high = 0, len(frontier)
        while low < high:
            middle = (low + high) // 2
            if self.shortfall(frontier[middle]) <= 1:
                high = middle
                enough.insert(0, frontier[middle])
            else:
                low = middle + 1
        return enough[:OPTIONS_SHOWN] if enough else frontier[-1:]

    def best_for_clusters(self, clusters: int) -> list[Survey]:
        def needed(candidate: Candidate) -> float:
            return candidate.needed

        candidates = self._unsaturated(self.candidates.closing_in(needed), lambda _: clusters)
        return self._best_first([Survey(candidate, clusters) for candidate in self._contenders(candidates, needed)])

    def best_for_budget(self, budget: float) -> list[Survey]:
        def bought(candidate: Candidate) -> int:
            return min(math.floor(budget / candidate.cost + ROUNDING_SLACK), MAX_POOLS)

        candidates = self.candidates.spanning()
        affordable = [candidate for candidate in candidates if bought(candidate)]
        if not affordable:
            least = min(candidate.cost for candidate in candidates)
            raise InputError(f"That is too little for one cluster, which takes at least a cost of {least:g}.", "budget")
        contenders = self._contenders(
            self._unsaturated(affordable, bought), lambda candidate: candidate.needed / bought(candidate)
        )
        return self._best_first([Survey(candidate, bought(candidate)) for candidate in contenders])

    def _just_enough_for(self, clusters: int) -> list[Candidate]:
        """The cheapest designs that need no more than so many clusters, where that need is exact."""

        def cost_if_enough(candidate: Candidate) -> float:
            return candidate.cost if candidate.needed <= clusters else _PENALTY * candidate.needed

        return self.candidates.closing_in(cost_if_enough)[:OPTIONS_SHOWN]

    def _with_whole_clusters(self, ranked: list[Candidate]) -> list[Candidate]:
        """The best design wastes a part of its last cluster. So add those that just fit the counts beside it."""
        needed = ranked[0].needed
        counts = {max(math.floor(needed), 1), math.ceil(needed)} if needed < _MANY_CLUSTERS else set()
        fitting = [candidate for count in sorted(counts) for candidate in self._just_enough_for(count)]
        return list(dict.fromkeys([*ranked, *fitting]))

    def _best_first(self, surveys: list[Survey]) -> list[Survey]:
        return sorted(track(surveys, "Trying designs"), key=self.shortfall)[:OPTIONS_SHOWN]

    def _fewest_clusters(self, candidate: Candidate) -> int:
        """Enough to show their spread, and to make a survey with no clean pool rare."""
        if isinstance(self.goal, DetectionGoal):
            return 1
        return max(2, int(fewest_unsaturated(self.goal.model.any_clean(candidate.design.poolings()))))

    def _unsaturated(self, candidates: list[Candidate], clusters: Callable[[Candidate], int]) -> list[Candidate]:
        """Those with enough clusters; if none has, the user's limits leave no choice."""
        enough = [candidate for candidate in candidates if clusters(candidate) >= self._fewest_clusters(candidate)]
        return enough or candidates

    def _contenders(self, candidates: list[Candidate], score: Callable[[Candidate], float]) -> list[Candidate]:
        ranked = sorted(candidates, key=score)
        if self.delivery is None:
            return ranked[:OPTIONS_SHOWN]
        two_groups = isinstance(self.goal, PowerGoal) and self.goal.midway is not None
        return _shortlist(ranked, score, _TWO_GROUP_SHORTLIST if two_groups else _SHORTLIST)

    def _clusters_needed(self, candidate: Candidate, guess: float, cost_to_beat: float) -> int | None:
        fewest = self._fewest_clusters(candidate)
        count = max(math.ceil(guess - ROUNDING_SLACK), fewest)
        if count > MAX_POOLS:
            return None
        if self.delivery is None:
            return count
        search = CountSearch(
            lambda clusters: self.shortfall(Survey(candidate, clusters)),
            fewest,
            most_useful=_CONTENDERS * cost_to_beat / candidate.cost,
            is_noisy=isinstance(self.goal, PowerGoal),
            most_toothed=self._most_toothed(candidate),
        )
        return search.first_enough(count)

    def _most_toothed(self, candidate: Candidate) -> float:
        """With few positives, power against a threshold is saw-toothed in the clusters. A random catch blurs that."""
        goal = self.goal
        if isinstance(goal, PowerGoal) and not goal.midway and isinstance(candidate.design, FixedPools):
            return _FEW_INFECTED / (candidate.individuals * goal.model.prevalence)
        return 0
