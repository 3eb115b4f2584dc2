"""What one cluster yields: a fixed set of pools, or a random catch and a rule for pooling it.

The laws and the rules are those of PoolPoweR: `pois_catch`, `nb_catch`, `pool_max_size` and `pool_target_number`.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from poolwise.errors import MAX_SIZE, InputError
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.designs.clustered.thinning import thinned

PoolingRule: TypeAlias = Literal["max-size", "target-number"]
Pooling: TypeAlias = tuple[tuple[int, int], ...]
"""A cluster's pools, as one or two (size, how many)."""
Poolings: TypeAlias = list[tuple[Pooling, float]]
"""Those that a design can give, with their chances. What the chances leave over is an empty trap."""

MOST_CATCH = 5000
# Enough catches to rank designs that will then be simulated.
ROUGH_CATCHES = 24
# A variance within this ratio of the mean is Poisson's: the negative binomial's shape would overflow.
_POISSON_RATIO = 1 + 1e-9
# The most chance that may lie beyond MOST_CATCH, and the least that a catch may have beside the likeliest.
_MOST_BEYOND, _LEAST_RELATIVE_CHANCE = 1e-5, 1e-10
# A catch this many SDs above its mean is surely not passed.
_SAFE_SDS = 12


@dataclass(frozen=True)
class Catch:
    """The individuals caught at one cluster in one period. Periods are independent, so both figures add up."""

    mean: float
    variance: float

    def over(self, periods: int) -> "Catch":
        return Catch(self.mean * periods, self.variance * periods)

    @property
    def within_limit(self) -> bool:
        return self.mean + _SAFE_SDS * math.sqrt(self.variance) < MOST_CATCH


@lru_cache(maxsize=64)
def _likely_catches(catch: Catch) -> tuple[Ints, Floats]:
    """The catches n of 1 or more that matter, and their chances.

    Poisson: mean^n exp(-mean) / n!. Negative binomial, with q = mean / variance and r = mean^2 / (variance - mean):
    Gamma(n + r) / (Gamma(r) n!) q^r (1 - q)^n.
    """
    # scipy.stats has both, but takes 0.4 s longer to import.
    from scipy.special import gammaln

    n = np.arange(MOST_CATCH + 1)
    if catch.variance <= catch.mean * _POISSON_RATIO:
        logs = n * np.log(catch.mean) - catch.mean - gammaln(n + 1)
    else:
        q, r = catch.mean / catch.variance, catch.mean**2 / (catch.variance - catch.mean)
        logs = gammaln(n + r) - gammaln(r) - gammaln(n + 1) + r * np.log(q) + n * np.log1p(-q)
    chance = np.exp(logs)
    if chance.sum() < 1 - _MOST_BEYOND:
        raise InputError(
            f"A cluster's catch would pass {MOST_CATCH:,}, the limit.",
            "catch",
            "Plan for a fixed number of pools instead.",
        )
    likely = (n > 0) & (chance > _LEAST_RELATIVE_CHANCE * chance[1:].max())
    return n[likely], chance[likely]


def _full_pools_and_rest(caught: int, size: int) -> Pooling:
    full, rest = divmod(caught, size)
    if full and rest:
        return (size, full), (rest, 1)
    return ((size, full),) if full else ((rest, 1),)


def _equal_pools(caught: int, target: int, max_size: int) -> Pooling:
    """Fewer pools than the target if the catch is smaller, and more if they would pass the largest size."""
    pools = max(min(target, caught), math.ceil(caught / max_size))
    size, larger = divmod(caught, pools)
    if larger:
        return (size, pools - larger), (size + 1, larger)
    return ((size, pools),)


@dataclass(frozen=True)
class FixedPools:
    pools: int
    size: int

    def poolings(self, most: int = MOST_CATCH) -> Poolings:
        return [(((self.size, self.pools),), 1.0)]


@dataclass(frozen=True)
class _RandomCatch:
    catch: Catch
    periods: int

    def _catches(self, most: int) -> list[tuple[int, float]]:
        """A sample of `most` catches stands for a law that has more."""
        caught, chance = _likely_catches(self.catch.over(self.periods))
        kept, weight = thinned(chance, most)
        return list(zip(caught[kept].tolist(), weight.tolist(), strict=True))


@dataclass(frozen=True)
class CatchBySize(_RandomCatch):
    """The rule max-size: full pools, and one more for the rest."""

    size: int

    def poolings(self, most: int = MOST_CATCH) -> Poolings:
        return [(_full_pools_and_rest(caught, self.size), chance) for caught, chance in self._catches(most)]


@dataclass(frozen=True)
class CatchByNumber(_RandomCatch):
    """The rule target-number: so many pools, as equal as can be."""

    pools: int
    max_size: int = MAX_SIZE

    def poolings(self, most: int = MOST_CATCH) -> Poolings:
        return [(_equal_pools(caught, self.pools, self.max_size), chance) for caught, chance in self._catches(most)]


ClusterDesign: TypeAlias = FixedPools | CatchBySize | CatchByNumber
