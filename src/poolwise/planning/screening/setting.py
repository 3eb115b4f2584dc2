"""What a search for a protocol is given, and what it gives back.

A test that can miss sets a trap. A huge pool is nearly always infected, so it spares later tests only when it misses,
and a search for the fewest tests would prize it. There are two guards:

- A pool must pay with a perfect test too. A member's share of its test, 1 / size, may not exceed the share of the next
  test that it is spared, P(the pool is clean | it is tested) / the size of that next pool.
- Where protocols differ in what they miss (with dilution, or in their number of stages), they are ranked by the cost
  of each infection found.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.planning.costs import ROUNDING_SLACK, Costs
from poolwise.planning.screening.protocols import Protocol

# Where tests are free, they still break ties.
_LEAST_COST_OF_A_TEST = 1e-9
SHARE_TO_KEEP = 0.9
"""A sensitivity under this share of another is well below it."""


def individual_in_tests(costs: Costs) -> float:
    """The cost of collecting one individual, in tests."""
    return costs.individual / max(costs.pool, _LEAST_COST_OF_A_TEST * costs.individual)


def sensitivity_alone(assay: Assay) -> float:
    """Of one test of one specimen."""
    return float(assay.at_mean.by_infected(1)[1])


@dataclass(frozen=True)
class Setting:
    """Tests and infections found are means over the `prevalences`. `least_sensitivity` must hold at each of them, for
    every specimen, wherever in the protocol it lands. Without `guarded`, a pool need not pay. Designs are ranked
    `by_finds` (the cost of each infection found) or else by tests.
    """

    prevalences: Floats
    assay: Assay
    costs: Costs
    least_sensitivity: float = 0.0
    guarded: bool = True
    by_finds: bool = False

    @property
    def is_diluted(self) -> bool:
        return self.assay.dilution is not None

    @property
    def can_miss(self) -> bool:
        return self.is_diluted or self.assay.sensitivity < 1

    def is_sensitive(self, sensitivity: Floats) -> Flags:
        """The last axis is the prevalence."""
        return sensitivity.min(axis=-1) >= self.least_sensitivity - ROUNDING_SLACK

    def found(self, sensitivity: Floats) -> Floats:
        """Infections found for each individual. The last axis is the prevalence."""
        return (sensitivity * self.prevalences).mean(axis=-1)

    def cost_per_infection(self, tests: Any, found: Any) -> Floats:
        """From the tests and the infections found, each for one individual."""
        with np.errstate(divide="ignore"):
            return (self.costs.individual + self.costs.pool * tests) / found

    def _infected(self, size: Any) -> Floats:
        return -np.expm1(-np.multiply.outer(size, hazard(self.prevalences))).mean(axis=-1)

    def clean_when_tested(self, size: Any, within: Any = None) -> Floats:
        """With a perfect test, for a first pool or for one `within` a pool of that size."""
        tested = 1.0 if within is None else self._infected(within)
        return 1 - self._infected(size) / tested

    def pays(self, size: Any, next_size: Any, within: Any = None) -> Flags:
        """Whether a pool passes the guard, for a member who would next be in a pool of `next_size`."""
        return (next_size <= size * self.clean_when_tested(size, within)) | (not self.guarded)


@dataclass(frozen=True)
class Candidates:
    """Protocols of one scheme: the size of the largest pool, and the tests and infections found for each individual.

    `protocol` builds the one in a row, since only a few of very many are wanted.
    """

    size: Ints
    tests: Floats
    found: Floats
    protocol: Callable[[int], Protocol]

    def among(self, rows: Ints) -> "Candidates":
        return Candidates(self.size[rows], self.tests[rows], self.found[rows], lambda row: self.protocol(rows[row]))

    @classmethod
    def none(cls) -> "Candidates":
        protocols: list[Protocol] = []
        return cls(np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(0), protocols.__getitem__)
