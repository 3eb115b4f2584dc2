"""Retests that would be read as independent pools, which counts the members of positive pools several times."""

from collections.abc import Iterator, Sequence

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.forks import can_use_polars
from poolwise.numerics.arrays import Flags, Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.pools.individuals import MOST_TESTS
from poolwise.tables.pools.layout import Layout
from poolwise.tables.rows.identities import Key, identities, varies_within
from poolwise.tables.rows.selection import Selection

_NO_INDIVIDUAL = headings.VISIT | headings.CATCH | headings.TARGET | headings.SIGNAL
_ROWS_SAMPLED = 200
_MANY_ROWS = 50_000
# An id may be typed twice by a slip.
_NEARLY_ALL = 0.95
# Of the tests that repeat members, this share must be as a protocol has them. Others may repeat a whole pool.
_AS_IN_A_PROTOCOL = 0.75
# Wells that are numbered round and round can put a few pools inside others by chance, but seldom single tests.
_FEWEST_SINGLE_RETESTS, _FEWEST_RETESTS = 2, 8
# Fewer single tests than this may match the members of the positive pools by chance.
_FEWEST_SINGLES = 10


def _columns_that_tell_members_apart(selection: Selection, layout: Layout, pool: Ints) -> list[int]:
    """Their places in the table. A few rows decide, so that most columns are never read."""
    table = selection.table
    taken = {selection.positions.get(name) for name, option in layout.wanted().items() if option != "where"}
    allowed = set(map(cells.key, layout.allow_dependent))
    places = [
        place
        for place, title in enumerate(table.header)
        if title
        and place not in taken
        and cells.key(title) not in allowed
        and not headings.names_only(title, _NO_INDIVIDUAL)
    ]
    if not places:
        return []
    rows = np.flatnonzero(np.bincount(pool)[pool] > 1)
    rows = rows[np.isin(pool[rows], pool[rows[:_ROWS_SAMPLED]])][: 2 * _ROWS_SAMPLED]
    if not len(rows):
        return []
    sample = list(zip(pool[rows].tolist(), table.rows(selection.table_rows(rows)), strict=True))
    return [
        place
        for place in places
        if len({(own, cells.text(row[place])) for own, row in sample}) >= _NEARLY_ALL * len(sample)
    ]


def _recurring_ids(selection: Selection, place: int, fewest: float) -> Key | None:
    """The column's codes, unless no value recurs, or there are fewer than the `fewest` individuals there could be.

    A large table's ids are compared by a hash, which is much sooner.
    """
    rows = len(selection)
    if rows > _MANY_ROWS and can_use_polars():
        hashes = selection.table.texts(place).hash()
        if not fewest <= hashes.n_unique() < len(hashes):
            return None
        return np.unique(hashes.to_numpy()[selection.table_rows(np.arange(rows))], return_inverse=True)[1], rows
    try:
        codes, span = identities(selection.in_use(selection.table.columns([place])[0]))
    except InputError:
        # Its cells are not single values, so they are no ids.
        return None
    return (codes, span) if span >= fewest and np.bincount(codes).max() > 1 else None


def _lines_of_an_array(test: Ints, member: Ints, size: Ints) -> Flags:
    """By test: whether it crosses just the same pools as another does, as each column of an array crosses its rows."""
    # The sum of random marks stands for a set of pools.
    mark = np.where(size > 1, np.random.default_rng(0).integers(1, 2**24, len(size)), 0)
    of_other_pools = np.bincount(member, mark[test])[member] - mark[test]
    _, crossed, alike = np.unique(np.bincount(test, of_other_pools), return_inverse=True, return_counts=True)
    return alike[crossed] > 1


def _is_a_protocol(test: Ints, member: Ints, scope: Ints, positive: Flags) -> bool:
    """Whether the tests that repeat members are parts of positive pools, or an array's lines. `positive` is by test.

    Ids are compared within each `scope`. An individual's home is its largest test.
    """
    size, times = np.bincount(test), np.bincount(member)
    if not 1 < times.max() <= MOST_TESTS:
        return False
    largest_first = np.argsort(-size, kind="stable")
    rank = np.full(len(times), len(size))
    np.minimum.at(rank, member, np.argsort(largest_first)[test])
    home = largest_first[rank][member]

    def in_any_row(marked: Flags) -> Flags:
        return np.bincount(test, marked) > 0

    repeats_members = in_any_row(home != test)
    has_one_home = ~varies_within(test, home)
    is_mostly_retested = np.bincount(test, times[member] > 1) > size / 2
    is_part = has_one_home & in_any_row(positive[home] & is_mostly_retested[home] & (size[test] < size[home]))
    is_line = ~has_one_home & _lines_of_an_array(test, member, size)
    # Places within a pool (1, 2, 3) make small pools look like parts of large ones. But the first is in every pool.
    tests_in_scope = np.bincount(scope[np.unique(test, return_index=True)[1]])
    has_places = in_any_row(times[member] == tests_in_scope[scope])
    is_retest = (is_part | is_line) & repeats_members & ~has_places
    are_enough = is_retest.sum() >= _FEWEST_RETESTS or is_retest[size == 1].sum() >= _FEWEST_SINGLE_RETESTS
    return bool(are_enough and is_retest.sum() >= _AS_IN_A_PROTOCOL * repeats_members.sum())


def _scopes(selection: Selection, layout: Layout, codes: Ints, stratum: Ints) -> Iterator[tuple[list[str], list[Key]]]:
    """Where the ids (`codes`) may start again: on each plate that is part of a pool's id, nowhere, or by stratum."""
    if len(layout.pool_id) > 1:
        for name in layout.pool_id:
            plate = identities(selection[name])
            if varies_within(codes, plate[0])[codes].mean() > 0.5:
                yield [name], [plate]
    yield [], []
    if stratum.any():
        yield [], [(stratum, int(stratum.max()) + 1)]


def check_pools_are_independent(
    selection: Selection, layout: Layout, pool: Ints, positive: Flags, stratum: Ints, targets: Sequence[Key]
) -> None:
    """Stop where a column that no option names shows the pools to be retests. `positive` is by pool."""
    rows = len(selection)
    if len(positive) == rows:
        return
    # Retests are smaller than their pools, but for square arrays. Those alone are not worth a large table's search.
    size = np.bincount(pool)
    if rows > _MANY_ROWS and (size < size.max()).sum() < _FEWEST_SINGLE_RETESTS:
        return
    most_scopes = (int(stratum.max()) + 1) if len(layout.pool_id) == 1 else rows
    for place in _columns_that_tell_members_apart(selection, layout, pool):
        codes = _recurring_ids(selection, place, fewest=rows / (MOST_TESTS * most_scopes))
        if codes is None:
            continue
        for names, keys in _scopes(selection, layout, codes[0], stratum):
            scope = group(rows, *targets, *keys)[0]
            member = group(rows, (scope, int(scope.max()) + 1), codes)[0]
            if not _is_a_protocol(pool, member, scope, positive):
                continue
            title = selection.table.header[place]
            options = [mention("test_id", name) for name in layout.pool_id]
            options += [mention("individual_id", name) for name in (*names, title)]
            raise InputError(
                f"{selection.name} seems to hold retests, since the individuals in column {quoted(title)} are in "
                "several pools. As independent pools they would count more than once.",
                "test_id",
                f"In place of {mention('pool_id')}, give {' and '.join(options)}. If the pools share no specimen, "
                f"give {mention('allow_dependent', title)}.",
            )


def check_some_are_retested(selection: Selection, layout: Layout, size: Ints, positive: Flags) -> None:
    """For tests of which no two share an individual, as when retests got new ids. The arrays are by test."""
    name = layout.individual_id[0]
    positive_pools, singles = positive & (size > 1), size == 1
    if not positive_pools.any() or cells.key(name) in map(cells.key, layout.allow_dependent):
        return
    remedy = (
        f"A retest must have the same {' and '.join(map(quoted, layout.individual_id))} as that individual has in its "
        "pool."
    )
    # Many positives among single tests prove nothing, since the sick are often tested alone. Their number does.
    count = int(singles.sum())
    are_as_many = count >= _FEWEST_SINGLES and count == size[positive_pools].sum()
    if are_as_many and positive[singles].sum() >= positive_pools.sum() / 2:
        raise InputError(
            f"{selection.name} has no individual in two tests, but its {count:,} single tests are just as many as the "
            "members of its positive pools. If they are retests under new ids, the prevalence would be too high.",
            "individual_id",
            f"{remedy} If they are other individuals, give {mention('allow_dependent', name)}.",
        )
    selection.notices.append(
        f"No individual of {selection.name} is in two tests, so all were taken as independent pools. {remedy}"
    )
