"""The observation model for any protocol, where each individual has its own hazard.

Tests are taken in three rounds: those of one individual, those of one unit, and those that link units. The first two
have a closed form. For something with the exposure x, whose own tests' results have the chance a if it is clean and b
if it is infected:

    l  = log(a exp(-x) + b (1 - exp(-x)))        l' = (b - a) exp(-x - l)        l'' = -l' (1 + l')

By Bayes's rule it is then clean with chance a exp(-x - l). So the next round sees the exposure x + l - log a.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.model.assay import Response
from poolwise.model.observation import LEAST_EXPOSURE, Coupling, LogLikelihood, Observations, Tests
from poolwise.model.protocols.protocol import Evidence, Protocol
from poolwise.model.protocols.structure import Batch, batches_of, units_of
from poolwise.model.protocols.sweeps import LinkedUnits
from poolwise.numerics.arrays import Floats, Ints, sums
from poolwise.numerics.derivatives import Derivatives

# A result that leaves no doubt of an infection multiplies its odds by the exponential of this.
_CERTAIN = 400.0


def _after_own_tests(exposure: Floats, evidence: Evidence) -> tuple[Derivatives, Derivatives]:
    """l, and the exposure that the next round sees, each with its derivatives in x."""
    x = np.maximum(exposure, LEAST_EXPOSURE)
    if_clean = np.maximum(evidence.if_clean, evidence.if_infected - _CERTAIN) - x
    if_infected = evidence.if_infected + np.log(-np.expm1(-x))
    # The log of a sum, in a form that gives the new exposure too.
    log_odds = if_infected - if_clean
    lesser = np.log1p(np.exp(-np.abs(log_odds)))
    value, after = np.maximum(if_clean, if_infected) + lesser, np.maximum(log_odds, 0) + lesser
    turning = np.exp(evidence.if_infected - x - value)
    first, after_first = turning - np.exp(-after), turning - np.expm1(-after)
    second = -first * after_first
    return Derivatives(value, first, second), Derivatives(after, after_first, second)


def _spread(parts: Derivatives, places: Ints, elsewhere: Derivatives) -> Derivatives:
    """`elsewhere`, changed in place at those places of its last axis."""
    for whole, part in zip(elsewhere, parts, strict=True):
        whole[..., places] = part
    return elsewhere


def _zeros_like(values: Floats) -> Derivatives:
    return Derivatives(*np.zeros((3, *values.shape)))


@dataclass(frozen=True)
class ProtocolObservations(Observations):
    """A row is an individual of the protocol, and a pool is a unit, whose rows must stand together.

    `tests` only guides searches: it shares each test out among its units. `unit_tests` are the tests of one unit, with
    that unit. A row that stands for several `individuals` must have no dilution.
    """

    protocol: Protocol = field(kw_only=True)
    unit_tests: tuple[Ints, Ints] = field(kw_only=True)
    batches: list[Batch] = field(kw_only=True)

    @classmethod
    def of(cls, protocol: Protocol, individuals: Floats | None = None) -> "ProtocolObservations":
        is_first = np.diff(units_of(protocol), prepend=-1) != 0
        unit, first_member = is_first.cumsum() - 1, np.flatnonzero(is_first)
        # A unit's first member stands for it in its pools.
        is_pool = protocol.size[protocol.test] > 1
        entries = np.flatnonzero(is_first[protocol.member] | ~is_pool)
        test, home, is_pool = protocol.test[entries], unit[protocol.member[entries]], is_pool[entries]
        span = np.bincount(test, minlength=protocol.tests)[test]
        pools, positives = (sums(home, each / span, len(first_member)) for each in (1, protocol.positive[test]))
        of_one_unit, linking = is_pool & (span == 1), span > 1
        return cls(
            np.ones(protocol.individuals) if individuals is None else individuals,
            Tests(pools, positives, protocol.assay),
            unit,
            protocol=protocol,
            unit_tests=(test[of_one_unit], home[of_one_unit]),
            batches=batches_of(protocol, test[linking], home[linking], first_member),
        )

    @property
    def mean_size(self) -> float:
        return float(self.individuals[self.protocol.member].sum() / self.protocol.tests)

    @property
    def has_retests(self) -> bool:
        return self.protocol.has_retests

    @cached_property
    def _of_singles(self) -> Evidence:
        return self.protocol.evidence_of_singles()

    @cached_property
    def _of_units(self) -> Evidence:
        return self.protocol.evidence(*self.unit_tests)

    @cached_property
    def _chances(self) -> list[list[Floats]]:
        return [batch.result_chances(self.protocol) for batch in self.batches]

    def at_each(self, nodes: Nodes) -> Iterator["ProtocolObservations"]:
        for node in range(len(nodes.weights)):
            known = self.protocol.at(nodes.take(slice(node, node + 1)))
            yield replace(self, protocol=replace(known, assay=known.assay.indexed(0)))

    def part(self, start: int, stop: int) -> "ProtocolObservations":
        """The rows from `start` to `stop`, which must be whole groups."""
        if stop - start == self.protocol.individuals:
            return self
        return self.of(self.protocol.of_members(np.arange(start, stop)), self.individuals[start:stop])

    def log_likelihood(self, hazard: Derivatives) -> LogLikelihood:
        assert self.pool is not None
        exposure, retested = hazard.times(self.individuals), self._of_singles.units
        before = Derivatives(*(part[..., retested] for part in exposure))
        own, after = _after_own_tests(before.value, self._of_singles)
        exposure = _spread(after.through(before), retested, exposure)
        of_singles = _spread(own.through(before), retested, _zeros_like(exposure.value))

        by_unit, tested = self.by_pool(exposure.value), self._of_units.units
        own, after = _after_own_tests(by_unit[..., tested], self._of_units)
        of_units, between = _spread(own, tested, _zeros_like(by_unit)), None
        if self.batches:
            seen = _spread(after, tested, Derivatives(by_unit, np.ones_like(by_unit), np.zeros_like(by_unit)))
            links = LinkedUnits(self.batches, self._chances, seen.value)
            of_units = of_units.plus(links.found.through(seen))

            def between(moves: Floats) -> Floats:
                return seen.first * links.between(seen.first * moves)

        slope = of_units.first[..., self.pool]
        return LogLikelihood(
            of_units.value + self.by_pool(of_singles.value),
            slope * exposure.first + of_singles.first,
            slope * exposure.second + of_singles.second,
            Coupling(exposure.first, of_units.second, self.pool, self.first_rows, between),
        )


@dataclass(frozen=True)
class DilutedPools(Observations):
    """Pools with a row for each member, and no retest. Where members differ, their exposure is not all that matters."""

    def response(self, hazard: Floats) -> Response:
        """The chance of a positive result is the likelihood of one."""
        assert self.pool is not None
        rows, all_positive = np.arange(len(self.pool)), np.ones(len(self.tests), dtype=bool)
        observations = ProtocolObservations.of(Protocol(len(rows), self.pool, rows, all_positive, self.tests.assay))
        logs = self.by_pool(observations.log_likelihood(Derivatives(hazard, hazard, hazard)).value)
        return Response(np.exp(logs), -np.expm1(logs), np.full(len(logs), np.nan))


def in_units(protocol: Protocol, *outer: Ints) -> Ints:
    """An order of the individuals in which each unit's stand together, sorted first by any `outer` key."""
    return np.lexsort((units_of(protocol), *outer))
