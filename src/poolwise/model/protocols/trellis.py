"""The sum over all the ways in which a group's units can be infected, taken one unit at a time.

After each unit, all that matters for the rest is the state: which of the open tests hold an infected unit so far or,
with dilution, how many each holds. Only states that can be reached are kept. Nested pools have one more than their
depth, and an array 2^rows between its columns. Every term is positive, so nothing cancels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poolwise.numerics.arrays import Floats, Ints, group

MOST_STATES_AT_ONCE, MOST_STATES = 2**17, 4_000_000
"""Enough for an array of 13 by 13."""


class TooTangled(Exception):
    """`individual` is a member of the group at fault, once that is known."""

    def __init__(self, individual: int = 0) -> None:
        self.individual = individual


@dataclass(frozen=True)
class Step:
    """One unit. Its tables are (2, states before it): for a clean unit, and for an infected one.

    `to` is the next state. `closing` has the tests of which this is the last unit, and their infected units.
    """

    to: Ints
    states_after: int
    closing: list[tuple[int, Ints]]

    @cached_property
    def arrivals(self) -> Any:
        """The sparse matrix that adds up what flows into each next state."""
        from scipy.sparse import csc_array

        ways = self.to.size
        return csc_array((np.ones(ways), self.to.ravel(), np.arange(ways + 1)), shape=(self.states_after, ways))

    def chance_of_results(self, chances: Sequence[Floats]) -> Floats | None:
        """Of the closing tests, as (2, states, columns). `chances` has an (infected, columns) table for each test."""
        product = None
        for test, infected in self.closing:
            product = chances[test][infected] if product is None else product * chances[test][infected]
        return product


@dataclass(frozen=True)
class Trellis:
    """`members` has each test's steps. `most_counted` is the most infected units that each test tells apart."""

    members: Sequence[Sequence[int]]
    most_counted: list[int]
    steps: list[Step]

    @classmethod
    def of(cls, members: Sequence[Sequence[int]], units: int, diluted: bool) -> "Trellis":
        most_counted = [len(each) if diluted else 1 for each in members]
        tests_of: list[list[int]] = [[] for _ in range(units)]
        for test, each in enumerate(members):
            for unit in each:
                tests_of[unit].append(test)

        # For each open test, its infected units in each state.
        infected: dict[int, Ints] = {}
        steps, states, states_so_far = [], 1, 0
        for unit, own_tests in enumerate(tests_of):
            ways = {test: np.concatenate([count, count]) for test, count in infected.items()}
            for test in own_tests:
                count = ways.setdefault(test, np.zeros(2 * states, dtype=np.int32))
                count[states:] = np.minimum(count[states:] + 1, most_counted[test])
            closing = [(test, ways.pop(test).reshape(2, -1)) for test in own_tests if members[test][-1] == unit]
            to, first = group(2 * states, *((count, most_counted[test] + 1) for test, count in ways.items()))
            infected, states = {test: count[first] for test, count in ways.items()}, len(first)
            states_so_far += states
            if states > MOST_STATES_AT_ONCE or states_so_far > MOST_STATES:
                raise TooTangled
            steps.append(Step(to.reshape(2, -1), states, closing))
        return cls(members, most_counted, steps)

    @cached_property
    def states(self) -> int:
        return sum(step.states_after for step in self.steps)

    @cached_property
    def widest(self) -> int:
        return max(step.states_after for step in self.steps)
