"""Screening by brute force: every set of infected specimens, and every result that their tests can give."""

import itertools
import math

import numpy as np

from poolwise.planning.screening.protocols import Array, Pool


def lab_test(se=1.0, sp=1.0, table=None):
    """The chance that a pool with these members tests positive. `table` is the sensitivity by dilution."""
    points = {1: se} | (table or {})

    def positive(members):
        if not sum(members):
            return 1 - sp
        return np.interp(math.log(len(members) / sum(members)), np.log(list(points)), list(points.values()))

    return positive


def _nested(pool, members, positive):
    """The expected tests, and each member's chance of being called positive."""
    chance = positive(members)
    if pool.size == 1:
        return 1, [chance]
    tests, called, start = 0, [], 0
    for part in pool.parts or [Pool(1)] * pool.size:
        part_tests, part_called = _nested(part, members[start : start + part.size], positive)
        tests, called, start = tests + part_tests, called + part_called, start + part.size
    return 1 + chance * tests, [chance * each for each in called]


def _array(array, members, positive):
    grid = np.reshape(members, (array.rows, array.columns))
    chances = np.array([positive(line) for line in (*grid, *grid.T)])
    results = np.array(list(itertools.product([False, True], repeat=len(chances))))
    rows, columns = results[:, : array.rows, None], results[:, None, array.rows :]
    no_row, no_column = ~rows.any(axis=1, keepdims=True), ~columns.any(axis=2, keepdims=True)
    is_retested = (rows & columns) | (rows & no_column) | (columns & no_row)
    retested = np.tensordot(np.where(results, chances, 1 - chances).prod(axis=1), is_retested, 1).ravel()
    opened = positive(members) if array.master else 1
    called = opened * retested * [positive([member]) for member in members]
    return array.master + opened * (len(chances) + retested.sum()), called


def enumerated(protocol, risks, positive):
    """The expected tests in a run, and for each specimen the chances of a true and of a false positive."""
    risks = np.broadcast_to(risks, protocol.specimens)
    tests, found, false = 0, 0, 0
    for members in itertools.product([0, 1], repeat=len(risks)):
        weight = np.where(members, risks, 1 - risks).prod()
        used, called = (_array if isinstance(protocol, Array) else _nested)(protocol, members, positive)
        tests += weight * used
        found += weight * np.multiply(called, members)
        false += weight * np.multiply(called, np.subtract(1, members))
    return tests, found, false


def partitions(total, largest):
    if total == 0:
        yield ()
    for size in range(min(total, largest), 0, -1):
        yield from ((size, *rest) for rest in partitions(total - size, size))


def every_design(size, stages):
    """Of up to so many stages."""
    if stages == 2 or size == 1:
        return [Pool(size)]
    splits = ([every_design(part, stages - 1) for part in sizes] for sizes in partitions(size, size - 1))
    return [Pool.of(parts) for choices in splits for parts in itertools.product(*choices)]
