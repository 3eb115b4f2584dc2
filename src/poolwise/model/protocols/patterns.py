"""Each group's likelihood as a polynomial, for individuals that share one prevalence.

Its coefficient c[j] is the chance of the results, summed over the ways in which j members can be infected. One sweep
back through the trellis finds them all, by carrying j beside the state. Groups with one pattern of results share them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.model.polynomials import IMPOSSIBLE
from poolwise.model.protocols.protocol import Protocol, log_chance
from poolwise.model.protocols.structure import Batch, batches_of
from poolwise.model.protocols.trellis import Trellis
from poolwise.numerics.arrays import TINY, Floats, Ints, group

_ELEMENTS_AT_ONCE = 2**16
# A step at which no test closes at most doubles a sum, so it seldom needs rescaling.
_STEPS_BETWEEN_RESCALING = 256
# Of the coefficients at an uncertain accuracy's nodes, which are asked for again and again.
_ELEMENTS_KEPT = 2**24
_NO_NODES = Nodes(np.ones(1), None, None)


def _log_coefficients(trellis: Trellis, chances: Sequence[Floats], singles: Floats) -> Floats:
    """As (j, columns). `singles` is the evidence of each individual's own tests, as (2, steps, columns).

    The sums for each j have a scale of their own, since they can differ by more than floats do.
    """
    columns = singles.shape[-1]
    onward, log_scale, none = np.ones((1, 1, columns)), np.zeros((1, columns)), np.full((1, columns), IMPOSSIBLE)
    for k in reversed(range(len(trellis.steps))):
        step = trellis.steps[k]
        if_clean, if_infected = log_scale + singles[0, k], log_scale + singles[1, k]
        log_scale = np.maximum(np.concatenate([if_clean, none]), np.concatenate([none, if_infected]))
        ahead = onward[step.to]
        ahead[0] *= np.exp(if_clean - log_scale[:-1])
        ahead[1] *= np.exp(if_infected - log_scale[1:])
        if (results := step.chance_of_results(chances)) is not None:
            ahead *= results[:, :, None]
        onward = np.concatenate([ahead[0], ahead[1, :, -1:]], axis=1)
        onward[:, 1:-1] += ahead[1, :, :-1]
        if step.closing or k % _STEPS_BETWEEN_RESCALING == 0:
            top = onward.max(axis=0)
            onward /= top + TINY
            log_scale += log_chance(top)
    return np.maximum(log_scale, IMPOSSIBLE)


def _singles(protocol: Protocol) -> Floats:
    """The evidence of every individual's own tests, as (2, nodes, individuals)."""
    evidence = protocol.evidence_of_singles()
    table = np.zeros((2, len(evidence.if_clean), protocol.individuals))
    table[:, :, evidence.units] = evidence.if_clean, evidence.if_infected
    return table


def _kinds(first: Floats, second: Floats) -> tuple[Ints, int]:
    """Numbers for the distinct pairs."""
    distinct, numbers = np.unique(first + 1j * second, return_inverse=True)
    return numbers, len(distinct)


def _with_twins_sorted(batch: Batch, kind: Ints) -> Batch:
    """It does not matter which of a pool's members was the positive one."""
    is_edge = np.zeros(len(batch.units) + 1, dtype=bool)
    for members in batch.trellis.members:
        inside = np.zeros(len(batch.units) + 2, dtype=bool)
        inside[np.add(members, 1)] = True
        is_edge |= inside[1:] != inside[:-1]
    run = is_edge[:-1].cumsum()[:, None]
    order = np.argsort(run * (kind.max() + 1) + kind[batch.units], axis=0)
    return replace(batch, units=np.take_along_axis(batch.units, order, axis=0))


@dataclass(frozen=True)
class Patterns:
    """`batches` hold one group of each pattern. Every group has its `pattern`, and a `member` that stands for it."""

    protocol: Protocol
    batches: list[Batch]
    pattern: Ints
    member: Ints
    _kept: dict[bytes, Floats] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, protocol: Protocol) -> "Patterns":
        everyone, pooled = np.arange(protocol.individuals), protocol.size[protocol.test] > 1
        batches = batches_of(protocol, protocol.test[pooled], protocol.member[pooled], everyone)
        alone = np.flatnonzero(np.bincount(protocol.member[pooled], minlength=protocol.individuals) == 0)
        if len(alone):
            batches.append(Batch(Trellis.of((), 1, False), alone[None], np.zeros((0, len(alone)), dtype=np.intp)))

        kind, kinds = _kinds(*_singles(protocol.at(_NO_NODES))[:, 0])
        test_kind, test_kinds = _kinds(*protocol.result_chances(np.arange(protocol.tests), 1))
        distinct, patterns, members, patterns_so_far = [], [], [], 0
        for batch in (_with_twins_sorted(each, kind) for each in batches):
            keys = [(row, kinds) for row in kind[batch.units]] + [(row, test_kinds) for row in test_kind[batch.tests]]
            pattern, first = group(batch.units.shape[1], *keys)
            distinct.append(batch.take(first))
            patterns.append(pattern + patterns_so_far)
            members.append(batch.units[0])
            patterns_so_far += len(first)
        return cls(protocol, distinct, np.concatenate(patterns), np.concatenate(members))

    @property
    def degree(self) -> Ints:
        """Each pattern's individuals."""
        return np.concatenate([np.full(batch.units.shape[1], len(batch.units)) for batch in self.batches])

    @property
    def work(self) -> int:
        """The numbers that one accuracy's coefficients take."""
        return sum(batch.trellis.states * batch.units.size for batch in self.batches)

    def log_coefficients(self, nodes: Nodes = _NO_NODES) -> Floats:
        """Those of all patterns, end to end, with a column for each node."""
        key = b"".join(part.tobytes() for part in nodes if part is not None)
        if (found := self._kept.get(key)) is not None:
            return found
        count, at_once = len(nodes.weights), max(_ELEMENTS_KEPT // 16 // len(self.protocol.member), 1)
        parts = (self.protocol.at(nodes.take(slice(start, start + at_once))) for start in range(0, count, at_once))
        found = np.hstack([self._at(known) for known in parts])
        if found.size + sum(table.size for table in self._kept.copy().values()) <= _ELEMENTS_KEPT:
            self._kept[key] = found
        return found

    def _at(self, known: Protocol) -> Floats:
        singles, tables = _singles(known), []
        nodes = singles.shape[1]
        for batch in self.batches:
            steps, patterns = batch.units.shape
            own = singles[:, :, batch.units].swapaxes(1, 2).reshape(2, steps, -1)
            chances = [table.reshape(len(table), -1) for table in batch.result_chances(known)]
            logs = np.empty((steps + 1, nodes * patterns))
            at_once = max(_ELEMENTS_AT_ONCE // (batch.trellis.widest * steps), 1)
            for start in range(0, nodes * patterns, at_once):
                part = slice(start, start + at_once)
                logs[:, part] = _log_coefficients(batch.trellis, [table[:, part] for table in chances], own[..., part])
            tables.append(logs.reshape(steps + 1, nodes, patterns).transpose(2, 0, 1).reshape(-1, nodes))
        return np.vstack(tables)
