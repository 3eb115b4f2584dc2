"""The individuals of a table that has a row for each test and member. There, the test's id is the layout's pool id."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from poolwise.errors import mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.pools.layout import Layout
from poolwise.tables.rows.filters import passes
from poolwise.tables.rows.identities import Key, id_column, identities, number_things, row_number, varies_within
from poolwise.tables.rows.selection import Selection

MOST_TESTS = 24
"""Of one individual. Halving a pool of 2,000, with every test run twice, takes as many."""
_BATCH = frozenset({"file", "plate", "array", "batch", "tray", "rack", "lab"})


def _if_ids_recur(column: str | None = None) -> str:
    which = mention("individual_id", column) if column else f"their column with another {mention('individual_id')}"
    return f"If ids start again for other individuals, add {which}."


def _numbered(selection: Selection, layout: Layout, names: tuple[str, ...]) -> Ints:
    """Without a check of their spelling."""
    return group(len(selection), *(identities(id_column(selection, name, layout.day_first)) for name in names))[0]


def _largest(unit: Ints, size: Ints) -> Ints:
    """For each row, the largest size among the rows of its unit."""
    largest = np.zeros(unit.max() + 1, dtype=size.dtype)
    np.maximum.at(largest, unit, size)
    return largest[unit]


def _is_time(selection: Selection, name: str) -> bool:
    return selection.wanted.get(name) in ("date", "week", "year") or headings.names_only(name, headings.TIME)


def _give_it_one(selection: Selection, name: str) -> str:
    if _is_time(selection, name):
        return "In all of its rows, give the date on which its specimen was collected, and not that of the test."
    return f"Give it one {quoted(name)} in all of its rows, as that of its specimen."


def _if_they_are_others(selection: Selection, layout: Layout, individual: Ints, name: str, codes: Ints) -> str:
    """Advice to tell individuals apart by the column, unless that would part retests from their pools."""
    if _is_time(selection, name):
        return "If it was sampled again, give each specimen its own id."
    test = _numbered(selection, layout, layout.pool_id)
    size = np.bincount(test)[test]
    part = group(len(selection), (individual, len(selection)), (codes, int(codes.max()) + 1))[0]
    only_in_smaller_tests = _largest(part, size) < _largest(individual, size)
    divided = varies_within(individual, codes).sum()
    return "" if len(np.unique(individual[only_in_smaller_tests])) > divided / 2 else _if_ids_recur(name)


def check_same_in_all_rows(selection: Selection, layout: Layout, individual: Ints, columns: Mapping[str, Any]) -> None:
    """`columns` has codes for what describes an individual, such as its stratum or a covariate."""
    first = group(len(selection), (individual, len(selection)))[1][individual]
    for name, codes in columns.items():
        if (differs := codes != codes[first]).any():
            otherwise = _if_they_are_others(selection, layout, individual, name, codes)
            selection.fail(
                layout.individual_id[0],
                differs,
                f"is one individual, but has another {quoted(name)} in row "
                f"{row_number(selection, first[differs.argmax()])}",
                f"{_give_it_one(selection, name)} {otherwise}".strip(),
            )


def read_individuals(
    selection: Selection, layout: Layout, tested: Flags, labels: Mapping[str, Key], targets: list[Key]
) -> Ints:
    """A number for each row's individual, which is another under each target. `labels` are what made the strata."""
    for name in layout.individual_id:
        selection.check(name, selection[name].missing() & tested, "is no individual's id", "Give each tested row one.")
    columns = {name: id_column(selection, name, layout.day_first) for name in layout.individual_id}
    rows = len(selection)
    # A row with no result is about to be skipped, and stands alone until then.
    untested = np.where(tested, 0, 1 + np.arange(rows)), rows + 1
    individual = group(rows, untested, *targets, (number_things(selection, columns, "individual"), rows))[0]
    check_same_in_all_rows(selection, layout, individual, {name: codes for name, (codes, _) in labels.items()})
    return individual


def check_memberships(selection: Selection, layout: Layout, test: Ints, individual: Ints) -> None:
    name, rows = layout.individual_id[0], len(selection)
    entry, first = group(rows, (test, rows), (individual, rows))
    if (again := first[entry] != np.arange(rows)).any():
        row = int(again.argmax())
        selection.fail(
            name,
            again,
            f"is in the test {quoted(selection[layout.pool_id[0]].cell(row))} twice, here and in row "
            f"{row_number(selection, first[entry[row]])}",
            f"Delete one of the rows or, if the test was run again, give that run its own id. {_if_ids_recur()}",
        )
    too_often = (np.bincount(individual) > MOST_TESTS)[individual]
    selection.check(name, too_often, f"is in over {MOST_TESTS} tests, which is the limit", _if_ids_recur())
    _check_ids_do_not_start_again(selection, layout, individual)


def _check_ids_do_not_start_again(selection: Selection, layout: Layout, individual: Ints) -> None:
    """Where the tests' names start again on each plate, so that it takes a column to tell them apart, wells may too."""
    rows = len(selection)
    batches = [name for name in layout.pool_id if headings.mentions(name, _BATCH | headings.VISIT)]
    for name in batches if len(layout.pool_id) > 1 else ():
        others = _numbered(selection, layout, tuple(other for other in layout.pool_id if other != name))
        entry = group(rows, (others, rows), (individual, rows))[0]
        recurs = varies_within(entry, identities(selection[name])[0])[entry]
        if recurs.mean() > 0.5:
            selection.fail(
                layout.individual_id[0],
                recurs,
                f"is in tests of one name under more than one {quoted(name)}",
                f"{_if_ids_recur(name)} If those tests are of the same specimens, give the tests one column of ids.",
            )


def _chooses_tests(layout: Layout, name: str) -> bool:
    """Whether a filter on this column is plainly meant to choose among an individual's tests."""
    names_tests = len(layout.pool_id) == 1 and cells.key(name) == cells.key(layout.pool_id[0])
    return names_tests or _is_allowed(layout, name) or headings.names_targets(name)


def _is_allowed(layout: Layout, name: str) -> bool:
    return cells.key(name) in map(cells.key, layout.allow_dependent)


def check_filters_keep_individuals(selection: Selection, layout: Layout, results: Floats) -> None:
    """Before filtering: a filter keeps all of an individual's tests or none, unless it is meant to choose tests."""
    test, individual = (_numbered(selection, layout, names) for names in (layout.pool_id, layout.individual_id))
    size, tested = np.bincount(test)[test], ~np.isnan(results)
    passing = [(rule.column, passes(selection, rule)) for rule in layout.filters]
    kept = np.all([tested, *(passed for _, passed in passing)], axis=0)
    chosen = np.all([tested, *(passed for name, passed in passing if _chooses_tests(layout, name))], axis=0)
    largest_kept = _largest(individual, np.where(kept, size, 0))
    is_kept = largest_kept > 0
    for name, passed in passing:
        if _is_allowed(layout, name):
            continue
        # Individuals are retested for being in a positive pool, which must then stay with them.
        earlier = tested & ~passed & is_kept & (size > largest_kept)
        if earlier.any() and results[earlier].all():
            selection.fail(
                layout.pool_id[0],
                earlier,
                f"is a positive pool that {mention('where')} drops while it keeps its retests, which would raise the "
                "prevalence",
                f"Leave that filter out or, if you mean it, give {mention('allow_dependent', name)}.",
            )
        selection.check(
            layout.individual_id[0],
            chosen & ~passed & is_kept,
            f"is an individual of whose tests {mention('where')} on {quoted(name)} keeps some and drops this one",
            f"{_give_it_one(selection, name)} If the filter is meant to choose among an individual's tests, give "
            f"{mention('allow_dependent', name)}.",
        )
