"""How a protocol falls apart into independent groups, and those into batches of one shape.

A unit is an individual, or several that were in just the same pools. Without dilution, those pools tell only whether
the unit holds an infected one. A group is the units that tests link, directly or through others.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.model.protocols.ordering import good_order
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.protocols.trellis import TooTangled, Trellis
from poolwise.numerics.arrays import Flags, Floats, Ints, group, renumber, run_starts, runs

MOST_UNITS = 5_000
"""In one group."""

Shape = tuple[tuple[int, ...], ...]


def twins(protocol: Protocol, among: Flags) -> Ints:
    """Numbers that are equal for individuals who were in the same tests, of those marked, and in at least one."""
    count, kept = protocol.individuals, among[protocol.test]
    member, test = protocol.member[kept], protocol.test[kept]
    tests_each = np.bincount(member, minlength=count)
    # A row for each place in an individual's list of tests. One in no test is filled with a number of its own.
    filler = np.where(tests_each, protocol.tests, protocol.tests + 1 + np.arange(count))
    table = np.tile(filler, (max(tests_each.max(), 1), 1))
    if len(table) == 1:
        table[0, member] = test
    else:
        order = np.argsort(member * protocol.tests + test)
        table[runs(tests_each)[1], member[order]] = test[order]
    return group(count, *((row, protocol.tests + 1 + count) for row in table))[0]


def units_of(protocol: Protocol) -> Ints:
    """Each individual's unit."""
    return np.arange(protocol.individuals) if protocol.assay.dilution else twins(protocol, protocol.size > 1)


def linked(thing: Ints, link: Ints, things: int) -> Ints:
    """Numbers that are equal for things which share a link, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    one_thing = np.zeros(link.max(initial=0) + 1, dtype=np.intp)
    one_thing[link] = thing
    graph = coo_array((np.ones(len(thing), dtype=bool), (thing, one_thing[link])), shape=(things, things))
    return connected_components(graph, directed=False)[1].astype(np.intp)


@dataclass(frozen=True)
class Batch:
    """Groups of one shape. `units` is (steps, groups), and `tests` is (tests, groups)."""

    trellis: Trellis
    units: Ints
    tests: Ints

    def take(self, groups: Ints) -> "Batch":
        return Batch(self.trellis, self.units[:, groups], self.tests[:, groups])

    def result_chances(self, protocol: Protocol) -> list[Floats]:
        """For each test, an (infected, ..., groups) table."""
        pairs = zip(self.tests, self.trellis.most_counted, strict=True)
        return [protocol.result_chances(tests, most) for tests, most in pairs]


def _arranged(test: Ints, unit: Ints) -> tuple[Shape, list[int], list[int]]:
    """For one group's own numbers: its shape, and the orders of its units and of its tests that give it that."""
    members: list[list[int]] = [[] for _ in range(test[-1] + 1)]
    for each, member in zip(test.tolist(), unit.tolist(), strict=True):
        members[each].append(member)
    unit_order = good_order(members, int(unit.max()) + 1)
    step = {member: place for place, member in enumerate(unit_order)}
    steps = [tuple(sorted(step[member] for member in each)) for each in members]
    test_order = sorted(range(len(steps)), key=steps.__getitem__)
    return tuple(steps[each] for each in test_order), unit_order, test_order


def _by_group(item: Ints, group_of_item: Ints, items: int, groups: int) -> tuple[Ints, Ints, Ints]:
    """The items sorted by group, where each group's begin, and each entry's own number within its group."""
    numbers, distinct = renumber(item, items)
    home = np.empty(len(distinct), dtype=np.intp)
    home[numbers] = group_of_item
    order, lengths = np.argsort(home, kind="stable"), np.bincount(home, minlength=groups)
    place = np.empty_like(order)
    place[order] = runs(lengths)[1]
    return distinct[order], lengths.cumsum() - lengths, place[numbers]


def batches_of(protocol: Protocol, test: Ints, unit: Ints, first_member: Ints) -> list[Batch]:
    """The groups that these entries link. `first_member` has an individual of each unit."""
    if not len(test):
        return []
    units = len(first_member)
    home = linked(unit, test, units)
    if (lengths := np.bincount(home)).max() > MOST_UNITS:
        raise TooTangled(int(first_member[np.argmax(home == lengths.argmax())]))
    order = np.argsort(home[unit] * protocol.tests + test, kind="stable")
    test, unit = test[order], unit[order]
    home = home[unit]
    sorted_units, first_unit, own_unit = _by_group(unit, home, units, len(lengths))
    sorted_tests, first_test, own_test = _by_group(test, home, protocol.tests, len(lengths))

    # Groups that are written alike need arranging once, and many that are not then turn out to have one shape.
    entries, starts = np.column_stack([own_test, own_unit]), run_starts(home).tolist()
    alike: dict[bytes, list[int]] = {}
    for start, stop in zip(starts, [*starts[1:], len(home)], strict=True):
        alike.setdefault(entries[start:stop].tobytes(), []).append(start)
    shaped: dict[Shape, list[tuple[Ints, Ints]]] = {}
    trellises: dict[Shape, Trellis] = {}
    for written, firsts in alike.items():
        shape, unit_order, test_order = _arranged(*np.frombuffer(written, dtype=entries.dtype).reshape(-1, 2).T)
        if shape not in trellises:
            try:
                trellises[shape] = Trellis.of(shape, len(unit_order), protocol.assay.dilution is not None)
            except TooTangled:
                raise TooTangled(int(first_member[unit[firsts[0]]])) from None
        its_units = sorted_units[np.add.outer(unit_order, first_unit[home[firsts]])]
        its_tests = sorted_tests[np.add.outer(test_order, first_test[home[firsts]])]
        shaped.setdefault(shape, []).append((its_units, its_tests))
    return [Batch(trellises[shape], *map(np.hstack, zip(*parts, strict=True))) for shape, parts in shaped.items()]
