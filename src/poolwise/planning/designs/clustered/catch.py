"""What one cluster yields: a fixed set of pools, or a random catch and a rule for pooling it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from poolwise.errors import InputError
from poolwise.numerics.arrays import Floats, Ints

POOLING_RULES = ("max-size", "target-number")
MOST_CATCH = 5000
# Enough catches to rank designs that will then be simulated.
ROUGH_CATCHES = 24

Pooling: TypeAlias = tuple[tuple[int, int], ...]
"""A cluster's pools, as one or two (size, how many)."""
Poolings: TypeAlias = list[tuple[Pooling, float]]
"""Those that a design can give, with their chances."""


@lru_cache(maxsize=64)
def catch_law(mean: float, variance: float) -> tuple[Ints, Floats]:
    """The catches of 1 or more that matter, with their Poisson or negative binomial chances."""
    from scipy.special import gammaln

    catch = np.arange(MOST_CATCH + 1.0)
    if variance <= mean * (1 + 1e-9):
        logs = catch * np.log(mean) - mean - gammaln(catch + 1)
    else:
        shape, share = mean**2 / (variance - mean), mean / variance
        logs = (
            gammaln(catch + shape)
            - gammaln(shape)
            - gammaln(catch + 1)
            + shape * np.log(share)
            + catch * np.log1p(-share)
        )
    chance = np.exp(np.maximum(logs, -700))
    if chance.sum() < 1 - 1e-5:
        raise InputError(
            f"A cluster's catch would pass {MOST_CATCH:,}, the limit. Plan for a fixed number of pools instead.",
            "catch",
        )
    likely = np.flatnonzero((catch > 0) & (chance > 1e-10 * chance[1:].max()))
    return likely, chance[likely]


def thinned(chance: Floats, most: int) -> tuple[Ints, Floats]:
    """At most about `most` of the cases, with chances that keep means as they were.

    Likely cases stay as they are. The rest are sampled systematically, and each one picked stands for its share.
    """
    ordered = np.sort(chance)[::-1]
    if len(chance) <= most:
        return np.arange(len(chance)), chance
    shares = ordered[::-1].cumsum()[::-1][:most] / np.arange(most, 0, -1)
    share = shares[np.argmax(ordered[:most] <= shares)]
    passed = np.floor(np.where(chance > share, 0, chance).cumsum() / share + 0.5)
    kept = np.flatnonzero((chance > share) | (np.diff(passed, prepend=0) > 0))
    weight = np.maximum(chance[kept], share)
    return kept, weight * (chance.sum() / weight.sum())


def _in_pools_of(catch: int, size: int) -> Pooling:
    return tuple((k, n) for k, n in ((size, catch // size), (catch % size, 1)) if k and n)


def _in_so_many(catch: int, pools: int, max_size: int) -> Pooling:
    pools = max(min(pools, catch), -(-catch // max_size))
    size, larger = divmod(catch, pools)
    return tuple((k, n) for k, n in ((size, pools - larger), (size + 1, larger)) if n)


@dataclass(frozen=True)
class ClusterDesign:
    """A fixed design has both `size` and `pools`; a random catch has the one that its pooling rule needs."""

    size: int | None
    pools: int | None
    periods: int = 0
    catch: tuple[float, float] | None = None
    max_size: int = 10**6

    def poolings(self, most: int = MOST_CATCH) -> Poolings:
        """A sample of `most` catches stands for a law that has more."""
        if self.catch is None:
            return [(((self.size or 1, self.pools or 1),), 1.0)]
        catches, chances = catch_law(self.catch[0] * self.periods, self.catch[1] * self.periods)
        kept, chances = thinned(chances, most)
        law = zip(catches[kept].tolist(), chances.tolist(), strict=True)
        if self.size:
            return [(_in_pools_of(catch, self.size), chance) for catch, chance in law]
        return [(_in_so_many(catch, self.pools or 1, self.max_size), chance) for catch, chance in law]
