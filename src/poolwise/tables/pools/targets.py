"""Several targets in one table: a column of results each, or a column that names them on positive rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Ints, group
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import Labels
from poolwise.tables.pools import ids
from poolwise.tables.pools.layout import TARGET, Layout, Targets
from poolwise.tables.pools.named_targets import named_targets
from poolwise.tables.pools.results import NEGATIVE, POSITIVE, read_outcomes
from poolwise.tables.pools.target_rows import TargetRows
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import apply_filters
from poolwise.tables.rows.identities import identities
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.table import ListTable, Table
from poolwise.tables.strata.grouping import Merge
from poolwise.tables.strata.merges import merged_labels

_ANY_TARGET = "any"


def check_one_meaning(table: Table, layout: Layout, targets: Targets) -> None:
    """An option that says `target` must not be able to mean another column of the table."""
    is_own_column = cells.key(layout.positive_for) == TARGET
    if targets.called_target and table.has(TARGET) and not is_own_column:
        raise InputError(
            f"{table.name} has a column {quoted(TARGET)}, which is also the name of the stratum that several targets "
            "make.",
            "positive_for" if layout.positive_for else "result",
            "Rename that column.",
        )


def _pool_of_each_row(selection: Selection, layout: Layout, tested: Flags, strata: Sequence[str]) -> Ints:
    pool = ids.read_ids(selection, layout, tested)
    return group(len(selection), (pool, len(selection)), *(identities(selection[name]) for name in strata))[0]


def _check_names_fit_results(selection: Selection, layout: Layout, outcomes: Ints, is_named: Flags) -> None:
    assert layout.positive_for
    column, is_negative = layout.positive_for, outcomes == NEGATIVE
    selection.check(
        column,
        (outcomes == POSITIVE) & ~is_named,
        "does not say what this positive pool was positive for",
        f"Fill it in, with a name such as 'untyped' if it is not known, or leave out {mention('positive_for')}.",
    )
    # A late Ct may be named though it is past the cut-off, and a word may have been labelled negative.
    may_be_named = layout.ct_max is not None and (is_negative & ~is_named).any()
    if not may_be_named and cells.key(column) != cells.key(layout.results[0]):
        selection.check(
            column,
            is_negative & is_named,
            "is named on a negative row",
            f"If the column says what each row was tested for, give {mention('by', column)} in place of "
            f"{mention('positive_for')}; if not, correct the row.",
        )


def _from_names(
    selection: Selection, layout: Layout, size_field: Field | None, strata: Sequence[str], merges: Sequence[Merge]
) -> dict[str, Ints]:
    """A tested pool is negative for each target that it does not name."""
    assert layout.positive_for
    outcomes = read_outcomes(selection, layout.results[0], layout, size_field)
    codes = selection[layout.positive_for].codes
    naming = {name: values[codes] for name, values in named_targets(selection, layout.positive_for, merges).items()}
    if layout.pool_id:
        # A pool with two viruses may have a row for each.
        pool = _pool_of_each_row(selection, layout, outcomes <= POSITIVE, strata)
        naming = {name: np.isin(pool, pool[rows]) for name, rows in naming.items()}
    is_named = np.any([np.zeros(len(selection), dtype=bool), *naming.values()], axis=0)
    _check_names_fit_results(selection, layout, outcomes, is_named)
    if not naming:
        return dict.fromkeys(_names_if_none_was_found(selection, layout), outcomes)
    return {name: np.where((outcomes == POSITIVE) & ~rows, NEGATIVE, outcomes) for name, rows in naming.items()}


def _names_if_none_was_found(selection: Selection, layout: Layout) -> list[str]:
    assert layout.targets
    selection.notices.append(f"No pool names a target in {quoted(layout.positive_for)}, so the result holds for any.")
    asked_for = [cells.text(name) for rule in layout.targets.filters if not rule.negated for name in rule.values]
    return asked_for or [_ANY_TARGET]


def _chosen(selection: Selection, targets: Targets, names: list[str]) -> list[str]:
    """The targets that pass the filters on them."""
    if not targets.filters:
        return names
    listing = Selection(ListTable(selection.name, [targets.name], [names]), {targets.name: "where"})
    apply_filters(listing, [replace(rule, column=targets.name) for rule in targets.filters], "where")
    selection.notices += listing.notices
    return [listing[targets.name].cell(row) for row in range(len(listing))]


def _merged_names(names: list[str], target: str, merges: Sequence[Merge]) -> dict[str, list[str]]:
    """Each target, and the names that are merged into it."""
    column = Column(np.arange(len(names)), names)
    for merge in merges:
        is_about_targets = merge.column is None or cells.key(merge.column) == cells.key(target)
        if is_about_targets and Labels(column.items).match(merge.old).labels:
            column = merged_labels({target: column}, [merge], [])[target]
    merged: dict[str, list[str]] = {}
    for new, old in zip(column.items, names, strict=True):
        merged.setdefault(cells.text(new), []).append(old)
    return merged


def rows_by_target(
    selection: Selection, layout: Layout, size_field: Field | None, strata: Sequence[str], merges: Sequence[Merge]
) -> TargetRows:
    """`strata` are the other columns that divide the rows."""
    assert layout.targets
    named = _from_names(selection, layout, size_field, strata, merges) if layout.positive_for else {}
    names = list(named or layout.results)
    # Merging comes first, so that choosing WNV keeps the positives that were written another way.
    merged = _merged_names(names, layout.targets.name, merges)
    chosen = _chosen(selection, layout.targets, list(merged))
    outcomes = []
    for target in chosen:
        parts = [
            named[name] if named else read_outcomes(selection, name, layout, size_field) for name in merged[target]
        ]
        # A pool counts once for merged targets: as positive if it was for any, and only if it was tested for all.
        outcomes.append(np.max(parts, axis=0))
    # The other names stay as labels that no row has, so that the strata's own merging finds nothing amiss.
    labels = Column(np.arange(len(chosen)), list(dict.fromkeys([*chosen, *names])), categorical=True)
    option = "positive_for" if layout.positive_for else "result"
    return TargetRows(selection, layout.targets.name, option, labels, outcomes)
