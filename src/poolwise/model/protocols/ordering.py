"""The order in which to go through a group's units, so that few of its tests are open at once.

A test is open from its first unit to its last, and the work doubles with each that is. Nested pools are best taken
depth first, and an array along its shorter lines.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

Members = Sequence[Sequence[int]]
"""Each test's units."""

# One try for nested pools, one for an array's other direction, and one for where missing wells mixed the two.
_TRIES = 3


def _nested_family(members: Members, candidates: Sequence[int], units: int) -> tuple[list[int], list[int]]:
    """Take each test in turn, unless it cuts across one that was taken. Gives those taken, and the others."""
    sets = [frozenset(each) for each in members]
    holders: list[list[int]] = [[] for _ in range(units)]
    taken, others = [], []
    for test in candidates:
        touching = {other for unit in members[test] for other in holders[unit]}
        if all(sets[other] <= sets[test] or sets[test] <= sets[other] for other in touching):
            taken.append(test)
            for unit in members[test]:
                holders[unit].append(test)
        else:
            others.append(test)
    return taken, others


def _depth_first(members: Members, nested: Sequence[int], others: Sequence[int], units: int) -> list[int]:
    """Sorted by the nested tests that hold them, largest first. The other tests settle ties.

    Of two halves, the one with more retests goes first, while the pools around it have counted nothing else.
    """
    depth = Counter(unit for test in nested for unit in members[test])
    weight = {test: (len(members[test]), sum(depth[unit] for unit in members[test])) for test in nested}
    paths: list[tuple[list[int], list[int]]] = [([], []) for _ in range(units)]
    for rank, test in enumerate(sorted(nested, key=weight.__getitem__, reverse=True)):
        for unit in members[test]:
            paths[unit][0].append(rank)
    for rank, test in enumerate(others):
        for unit in members[test]:
            paths[unit][1].append(rank)
    return sorted(range(units), key=paths.__getitem__)


def _work(members: Members, order: Sequence[int]) -> int:
    """At most so many states."""
    place, change = {unit: step for step, unit in enumerate(order)}, [0] * len(order)
    for units in members:
        steps = [place[unit] for unit in units]
        change[min(steps)] += 1
        change[max(steps)] -= 1
    return sum(2**open_tests for open_tests in accumulate(change))


def good_order(members: Members, units: int) -> list[int]:
    candidates = sorted(range(len(members)), key=lambda test: len(members[test]))
    orders = []
    for _ in range(_TRIES):
        nested, others = _nested_family(members, candidates, units)
        orders.append(_depth_first(members, nested, others, units))
        if not others:
            return orders[-1]
        candidates = others + nested
    return min([*orders, list(range(units))], key=lambda order: _work(members, order))
