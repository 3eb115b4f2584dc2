"""A table whose rows are the members of pools, as a protocol: who was in which test."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from poolwise.errors import InputError, listed, mention, options_renamed, quoted
from poolwise.model.assay import LEAST_YOUDEN, Assay
from poolwise.model.counts import Counts
from poolwise.model.protocols.contradictions import contradiction
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.protocols.tally import counts_of
from poolwise.model.protocols.trellis import TooTangled
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells
from poolwise.tables.pools.hidden_retests import check_some_are_retested
from poolwise.tables.pools.ids import check_a_row_a_member
from poolwise.tables.pools.individuals import check_memberships
from poolwise.tables.pools.layout import Layout, Retest
from poolwise.tables.rows.identities import varies_within
from poolwise.tables.rows.selection import Selection

MOST_INDIVIDUALS = 20_000_000
_MOST_TESTS_NAMED = 12


class PoolRows(NamedTuple):
    """By row. `positives` need be right only in a pool's first.

    `retests` are the individuals' own results, or NaN. A row that is `alone` has only that, which stands as its pool's.
    """

    pool: Ints
    stratum: Ints
    size: Any
    positives: Floats
    assay: Assay
    retests: Floats | None = None
    alone: Flags | bool = False


@dataclass(frozen=True)
class Members:
    """`row` is each individual's first row in the selection, and `individual` each row's first individual."""

    selection: Selection
    layout: Layout
    protocol: Protocol
    row: Ints
    individual: Ints

    @contextmanager
    def refusing_tangles(self, numbers: Ints | None = None) -> Iterator[None]:
        """`numbers` are the individuals' own, where they have been put in another order."""
        try:
            yield
        except TooTangled as found:
            row = self.row[found.individual if numbers is None else numbers[found.individual]]
            if self.layout.dilution:
                cause = f"is linked to too many tests and members for an exact likelihood with {mention('dilution')}"
                remedy = (
                    f"Leave it out, and give each test the sensitivity of its size as {mention('sensitivity', 'COL')}."
                )
            else:
                cause = "is linked to other tests in a way too tangled for an exact likelihood"
                remedy = (
                    "That takes nested pools of up to 5,000, or arrays of up to 13 by 13. If individuals' ids start "
                    f"again on each plate, add its column with another {mention('individual_id')}. Or leave out some "
                    f"whole tests, such as an array's columns, with {mention('where')} and "
                    f"{mention('allow_dependent')}."
                )
            with options_renamed(self.layout.spelled_as):
                self.selection.fail(self.layout.pool_id[0], np.arange(len(self.selection)) == row, cause, remedy)

    def counts(self, stratum: Ints, strata: int) -> Counts:
        """`stratum` is each row's."""
        with self.refusing_tangles():
            return counts_of(self.protocol, stratum[self.row], strata)


def _individuals_by_row(selection: Selection, layout: Layout, rows: PoolRows, first: Ints) -> Ints:
    pool = rows.pool
    size, own_rows = rows.size + np.zeros(len(pool)), np.bincount(pool)[pool]
    if layout.rows_are_parts:
        return size.astype(np.intp)
    # A pool that lies in one stratum needs no row for each member, unless the rows describe them further.
    needs_rows = varies_within(pool, rows.stratum)[pool] if layout.mixed and not layout.has_retests else True
    check_a_row_a_member(selection, layout, (own_rows != size) & needs_rows)
    on_first_row = np.where(first[pool] == np.arange(len(pool)), size, 0)
    return np.where(own_rows == size, 1, on_first_row).astype(np.intp)


def check_rows_are_individuals(selection: Selection, rows: PoolRows) -> None:
    """For mixed pools of no stated size. With one row for each of a pool's strata, a column may well count members."""
    count = len(selection)
    if len(group(count, (rows.pool, count), (rows.stratum, int(rows.stratum.max()) + 1))[1]) < count:
        return
    for place, (name, column) in enumerate(zip(selection.table.header, selection.every_column(), strict=True)):
        is_whole = all(cells.text(value).isdecimal() or cells.is_missing(value) for value in column.items)
        if is_whole and place not in selection.positions.values() and varies_within(rows.pool, column.codes).any():
            raise InputError(
                f"{selection.name} has one row for each stratum of a pool, and each would count as one individual.",
                "members",
                f"If {quoted(name)} counts them, give {mention('members', name)}. If each row is one individual, "
                f"give the pools' sizes with {mention('size')}.",
            )


def _with_retests(protocol: Protocol, results: Floats, alone: Flags | bool, retest: Retest) -> Protocol:
    """For a protocol with an entry for each individual, in order. A retest's accuracy is by default its pool's."""
    retested = np.flatnonzero(~(np.isnan(results) | alone))
    tests = protocol.tests + len(retested)
    added = np.arange(protocol.tests, tests)
    is_retest = np.isin(np.arange(tests), np.append(added, protocol.test[alone]))
    pools = protocol.assay.indexed(np.append(np.arange(protocol.tests), protocol.test[retested]))

    def accuracy(of_pools: Any, own: float | None) -> Any:
        return np.where(is_retest, own, of_pools) if own else of_pools

    sensitivity, specificity = (
        accuracy(pools.sensitivity, retest.sensitivity),
        accuracy(pools.specificity, retest.specificity),
    )
    assay = replace(pools, sensitivity=sensitivity, specificity=specificity)
    if np.any(assay.youden <= LEAST_YOUDEN):
        raise InputError("The retest's sensitivity and specificity must add up to more than 1.", "retest_sensitivity")
    if assay.doubt and (retest.sensitivity or retest.specificity) and is_retest.any() and not len(added):
        raise InputError(
            "Only pools with no result have retests, and an uncertain accuracy cannot then be kept apart from theirs.",
            "sensitivity",
            f"Fill in those pools' results, or give {mention('sensitivity')} and {mention('specificity')} exactly.",
        )
    return Protocol(
        protocol.individuals,
        np.append(protocol.test, added),
        np.append(protocol.member, retested),
        np.append(protocol.positive, results[retested] > 0),
        assay,
        is_retest if retest.sensitivity else None,
        is_retest if retest.specificity else None,
    )


def _check_possible(members: Members, first: Ints) -> None:
    selection, layout, protocol = members.selection, members.layout, members.protocol
    with members.refusing_tangles():
        positive, negative = contradiction(protocol)
    if not len(positive):
        return
    remedy = f"Correct the results, or give {mention('sensitivity')} and {mention('specificity')}."
    if layout.retest:
        rows = np.isin(members.individual, protocol.member[np.isin(protocol.test, positive)])
        name = selection[layout.pool_id[0]].cell(int(rows.argmax()))
        cause = f"contradicts its pool's result, which a perfect test cannot (pool {listed([name])})"
        selection.fail(layout.retest.column, rows, cause, remedy)

    def names(tests: Ints) -> str:
        labels = (" ".join(selection[name].cell(row) for name in layout.pool_id) for row in first[tests].tolist())
        return listed(labels, _MOST_TESTS_NAMED)

    cause = (
        f"{selection.row_name(int(first[positive[0]]))}: the test {names(positive[:1])} is positive, but its members "
        f"are cleared by the negative {names(negative)}, which a perfect test cannot give."
    )
    if len(positive) > 1:
        cause += f" So it is with {names(positive[1:])}."
    raise InputError(cause, "sensitivity", remedy)


def read_members(selection: Selection, layout: Layout, pools: PoolRows, individual: Ints | None = None) -> Members:
    """`individual` numbers each row's, where they have ids. Otherwise each row has individuals of its own."""
    pool, rows = pools.pool, len(selection)
    first = group(rows, (pool, rows))[1]
    counted = _individuals_by_row(selection, layout, pools, first)
    if individual is not None:
        individual, row = group(rows, (individual, int(individual.max()) + 1))
        check_memberships(selection, layout, pool, individual)
        test, member = pool, individual
    else:
        if counted.sum() > MOST_INDIVIDUALS:
            cause = f"There are {counted.sum():,} individuals; with mixed pools the limit is {MOST_INDIVIDUALS:,}."
            raise InputError(cause, "mixed_pools", f"Take some strata at a time with {mention('where')}.")
        row, individual = np.repeat(np.arange(rows), counted), counted.cumsum() - counted
        test, member = pool[row], np.arange(len(row))
    protocol = Protocol(len(row), test, member, pools.positives[first] > 0, pools.assay.indexed(first))
    protocol.assay.check_sizes(protocol.size.astype(float))
    if layout.retest and pools.retests is not None:
        protocol = _with_retests(protocol, pools.retests, pools.alone, layout.retest)
    members = Members(selection, layout, protocol, row, individual)
    if protocol.has_retests:
        _check_possible(members, first)
    elif layout.individual_id:
        check_some_are_retested(selection, layout, protocol.size, protocol.positive)
    return members
