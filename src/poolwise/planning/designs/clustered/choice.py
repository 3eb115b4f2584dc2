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
from poolwise.numerics.arrays import TINY
from poolwise.planning.costs import ROUNDING_SLACK
from poolwise.planning.designs.clustered.candidates import Candidate, Candidates
from poolwise.planning.designs.clustered.catch import ClusterDesign
from poolwise.planning.designs.clustered.delivery import Delivery
from poolwise.planning.designs.clustered.goals import DetectionGoal, Goal, PowerGoal
from poolwise.planning.ranking import OPTIONS_SHOWN
from poolwise.planning.saturation import fewest_unsaturated
from poolwise.progress import track

# A design is a contender if it scores within this factor of the best.
_CONTENDERS = 3
# The designs that there is time to simulate. Two groups are far slower to analyse.
_SHORTLIST, _TWO_GROUP_SHORTLIST = 7, 2
# The number of clusters is sought to this share, which is about its Monte Carlo error.
_RESOLUTION = 0.03
# It is rescaled so many times, each time by this factor at most.
_MOST_STEPS, _MOST_RESCALING = 12, 4
_STEEPEST = 3
# A design that misses its goal with this many times the clusters guessed is held back by bias, not by noise.
_MOST_OPTIMISM = 50
# The search gives up if this many designs fail before any succeeds.
_MOST_FAILURES = 3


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


def _steepness(tried: list[tuple[int, float]]) -> float:
    """The power of the count by which the shortfall fell over the last two tries. In large samples it is 1."""
    if len(tried) < 2:
        return 1.0
    counts, shortfalls = np.log(np.maximum(tried[-2:], TINY)).T
    return float(np.clip((shortfalls[0] - shortfalls[1]) / (counts[1] - counts[0]), 1, _STEEPEST))


def _next_count(count: int, shortfall: float, fails: int, passes: int | None) -> int:
    """The count rescaled by its shortfall, aimed a little high, and kept in the middle half of any bracket."""
    guess = count * min(max(shortfall, 1 / _MOST_RESCALING), _MOST_RESCALING) * (1 + _RESOLUTION / 2)
    if passes is None:
        return min(math.ceil(guess), MAX_POOLS)
    quarter = (passes - fails) / 4
    guess = min(max(guess, fails + quarter), passes - quarter)
    return min(max(round(guess), fails + 1), passes - 1)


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
        for tried, candidate in enumerate(track(contenders, "Trying designs")):
            if tried == _MOST_FAILURES and not surveys:
                break
            cost_to_beat = min((survey.cost for survey in surveys), default=math.inf)
            clusters = self._clusters_needed(candidate, optimism * candidate.needed, cost_to_beat)
            if clusters is None:
                continue
            surveys.append(Survey(candidate, clusters))
            if self.delivery:
                optimism = min(clusters / max(candidate.needed, 1), _MOST_RESCALING)
        if not surveys:
            raise InputError(
                "No number of clusters was found to reach that goal.",
                self.goal.measure,
                "Ask for less, or allow more pools a cluster.",
            )
        return sorted(surveys, key=lambda survey: survey.cost)[:OPTIONS_SHOWN]

    def cheapest_for_clusters(self, clusters: int) -> list[Survey]:
        """Bisect among the designs that no cheaper one betters. If none meets the goal, the nearest comes back."""
        candidates = self._unsaturated(self.candidates.spanning(), lambda _: clusters)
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
        """Rescale by the shortfall until a count that meets the goal lies close above one that does not."""
        fewest = self._fewest_clusters(candidate)
        count = max(math.ceil(guess - ROUNDING_SLACK), fewest)
        if count > MAX_POOLS:
            return None
        if self.delivery is None:
            return count
        hopeless = min(_MOST_OPTIMISM * count, MAX_POOLS)
        fails, passes = fewest - 1, None
        tried: list[tuple[int, float]] = []
        for _ in range(_MOST_STEPS):
            shortfall = self.shortfall(Survey(candidate, count))
            if shortfall <= 1:
                passes = count
            else:
                fails = count
            if passes is None:
                outpriced = fails * candidate.cost > _CONTENDERS * cost_to_beat
                if outpriced or fails >= hopeless:
                    break
            else:
                bracket_is_tight = passes - fails <= max(1, 2 * _RESOLUTION * passes)
                if bracket_is_tight or 1 - _RESOLUTION < shortfall <= 1:
                    break
            # A simulated power is too noisy to show a slope.
            if not isinstance(self.goal, PowerGoal):
                tried.append((count, shortfall))
            count = _next_count(count, shortfall ** (1 / _steepness(tried)), fails, passes)
        return passes
