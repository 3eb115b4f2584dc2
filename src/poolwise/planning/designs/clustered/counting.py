"""The search for the number of clusters at which one design meets its goal, where each try is a simulation."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.errors import MAX_POOLS
from poolwise.numerics.arrays import TINY

# The number of clusters is sought to this share, which is about its Monte Carlo error.
_RESOLUTION = 0.03
# It is rescaled so many times, each time by this factor at most.
_MOST_STEPS, _MOST_RESCALING = 12, 4
_STEEPEST = 3
# A design that misses its goal with this many times the clusters guessed is held back by bias, not by noise.
_MOST_OPTIMISM = 50
# An earlier tooth is looked for at these shares of a count.
_EARLIER_SHARES = (0.76, 0.82, 0.88, 0.94)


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
class CountSearch:
    """`shortfall(count)` is about how many times that count the goal needs.

    It tries no count under `fewest`, and gives up once one over `most_useful` has failed. `is_noisy` says that two
    tries are too rough to show a slope. Up to `most_toothed` clusters, the measure is saw-toothed in the count.
    """

    shortfall: Callable[[int], float]
    fewest: int
    most_useful: float
    is_noisy: bool
    most_toothed: float

    def first_enough(self, guess: int) -> int | None:
        found = self._crossing(guess)
        while found and found <= self.most_toothed and (earlier := self._on_an_earlier_tooth(found)):
            found = self._crossing(earlier)
        return found

    def _on_an_earlier_tooth(self, enough: int) -> int | None:
        """It must pass by more than the Monte Carlo error, or the search would pick out lucky simulations."""
        lower = (count for share in _EARLIER_SHARES if (count := math.floor(share * enough)) >= self.fewest)
        return next((count for count in lower if self.shortfall(count) < 1 - _RESOLUTION), None)

    def _crossing(self, count: int) -> int | None:
        """Rescale by the shortfall until a count that meets the goal lies close above one that does not."""
        hopeless = min(_MOST_OPTIMISM * count, MAX_POOLS)
        fails, passes = self.fewest - 1, None
        tried: list[tuple[int, float]] = []
        for _ in range(_MOST_STEPS):
            shortfall = self.shortfall(count)
            if shortfall <= 1:
                passes = count
            else:
                fails = count
            if passes is None:
                if fails > self.most_useful or fails >= hopeless:
                    break
            else:
                bracket_is_tight = passes - fails <= max(1, 2 * _RESOLUTION * passes)
                if bracket_is_tight or 1 - _RESOLUTION < shortfall <= 1:
                    break
            if not self.is_noisy:
                tried.append((count, shortfall))
            count = _next_count(count, shortfall ** (1 / _steepness(tried)), fails, passes)
        return passes
