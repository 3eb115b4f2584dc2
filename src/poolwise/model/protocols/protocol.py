"""Who was in which test, with each test's result and accuracy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.model.assay import Assay
from poolwise.model.polynomials import IMPOSSIBLE
from poolwise.numerics.arrays import Flags, Floats, Ints, renumber, run_starts


def log_chance(chance: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(chance), IMPOSSIBLE)


class Evidence(NamedTuple):
    """For each of `units`, the log chance of its own tests' results if it is clean, and if it is infected."""

    units: Ints
    if_clean: Floats
    if_infected: Floats


@dataclass(frozen=True)
class Protocol:
    """Individual `member[i]` was in test `test[i]`. `positive`, and the last axis of the assay's arrays, are by test.

    An uncertain accuracy holds for every test but those that have their `own_sensitivity` or `own_specificity`.
    """

    individuals: int
    test: Ints
    member: Ints
    positive: Flags
    assay: Assay
    own_sensitivity: Flags | None = None
    own_specificity: Flags | None = None

    @property
    def tests(self) -> int:
        return len(self.positive)

    @cached_property
    def size(self) -> Ints:
        return np.bincount(self.test, minlength=self.tests)

    @property
    def has_retests(self) -> bool:
        return len(self.member) > self.individuals

    def _of_entries(self, entries: Ints | Flags, member: Ints, individuals: int) -> "Protocol":
        test, tests = renumber(self.test[entries], self.tests)
        own = (None if flags is None else flags[tests] for flags in (self.own_sensitivity, self.own_specificity))
        return Protocol(individuals, test, member, self.positive[tests], self.assay.indexed(tests), *own)

    def of_members(self, chosen: Ints) -> "Protocol":
        """These individuals, numbered in this order, and their tests."""
        number = np.full(self.individuals, -1)
        number[chosen] = np.arange(len(chosen))
        member = number[self.member]
        return self._of_entries(member >= 0, member[member >= 0], len(chosen))

    def divided(self, part: Ints) -> Iterator[tuple[Ints, "Protocol"]]:
        """For each of the parts that the individuals are in: its individuals, and their protocol."""
        individuals, entries = np.argsort(part, kind="stable"), np.argsort(part[self.member], kind="stable")
        members = np.split(individuals, run_starts(part[individuals])[1:])
        for chosen, own in zip(members, np.split(entries, run_starts(part[self.member[entries]])[1:]), strict=True):
            yield chosen, self._of_entries(own, np.searchsorted(chosen, self.member[own]), len(chosen))

    def at(self, nodes: Nodes) -> "Protocol":
        """With the accuracy known to be each node's, along a first axis."""

        def known(usual: Any, by_node: Floats | None, own: Flags | None) -> Floats:
            if by_node is not None:
                usual = by_node[:, None] if own is None else np.where(own, usual, by_node[:, None])
            return np.broadcast_to(usual, (len(nodes.weights), self.tests))

        sensitivity = known(self.assay.sensitivity, nodes.sensitivity, self.own_sensitivity)
        specificity = known(self.assay.specificity, nodes.specificity, self.own_specificity)
        return replace(self, assay=self.assay.at(sensitivity, specificity))

    def result_chances(self, tests: Ints, size: int) -> Floats:
        """The chance of these tests' results with 0 to `size` infected members, as (infected, ..., tests)."""
        positive = self.assay.at_mean.indexed((..., tests)).by_infected(size)
        return np.moveaxis(np.where(self.positive[tests, None], positive, 1 - positive), -1, 0)

    def evidence(self, tests: Ints, unit: Ints) -> Evidence:
        """From tests that each tell only whether one unit is infected."""
        order = np.argsort(unit, kind="stable")
        starts = run_starts(unit[order])
        logs = log_chance(self.result_chances(tests[order], 1))
        if len(starts) < len(tests):
            logs = np.add.reduceat(logs, starts, axis=-1)
        return Evidence(unit[order[starts]], *logs)

    def evidence_of_singles(self) -> Evidence:
        """From the tests of one individual."""
        alone = self.size[self.test] == 1
        return self.evidence(self.test[alone], self.member[alone])

    def finest_tests(self) -> Ints:
        """For each individual, the test that says most of it: its own, the smallest negative one, or the smallest."""
        is_vague = self.positive & (self.size > 1)
        order = np.lexsort((self.size, is_vague))
        rank = np.full(self.individuals, self.tests)
        np.minimum.at(rank, self.member, np.argsort(order)[self.test])
        return order[rank]
