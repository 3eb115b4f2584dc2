"""Pools that span several rows. No filter or stratum may cut one up, since its result came from all of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.errors import MAX_SIZE, InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import headings
from poolwise.tables.pools.layout import Layout
from poolwise.tables.pools.target_rows import TargetRows
from poolwise.tables.rows.filters import Filter, passes
from poolwise.tables.rows.identities import Key, id_column, identities, number_things, varies_within
from poolwise.tables.rows.selection import Selection

# Separate tests under one id disagree about as often as chance has it. A pool's own rows do so only by a slip.
_SHARE_OF_CHANCE = 0.5
_MOST_IDS_ADVISED = 50


def _unchecked_ids(selection: Selection, layout: Layout) -> Ints:
    columns = [id_column(selection, name, layout.day_first) for name in layout.pool_id]
    return group(len(selection), *map(identities, columns))[0]


def read_ids(selection: Selection, layout: Layout, tested: Flags) -> Ints:
    for name in layout.pool_id:
        selection.check(
            name,
            selection[name].missing() & tested,
            "is no pool id",
            f"Give each tested row one, or leave out {mention('pool_id')}.",
        )
    return number_things(
        selection, {name: id_column(selection, name, layout.day_first) for name in layout.pool_id}, "pool"
    )


def how_to_leave_out(selection: Selection, layout: Layout, rows: Flags) -> str:
    """Advice that drops the whole of each pool that has one of these rows."""
    ids = selection[layout.pool_id[0]].take(rows).used_texts()
    if len(layout.pool_id) == 1 and len(ids) <= _MOST_IDS_ADVISED:
        return f"with {mention('where', Filter(layout.pool_id[0], tuple(ids), negated=True))}"
    return "by blanking the result in all of their rows"


def check_a_row_a_member(selection: Selection, layout: Layout, lacking: Flags) -> None:
    if not lacking.any():
        return
    remedy = f"Give one row for each member, or leave out such pools {how_to_leave_out(selection, layout, lacking)}."
    if layout.mixed and not layout.has_retests:
        remedy += f" If a column counts the members that each row stands for, name it with {mention('members')}."
    selection.fail(layout.pool_id[0], lacking, "is a pool whose rows are not as many as its size", remedy)


def sizes_from_rows(selection: Selection, layout: Layout, pool: Ints, alone: Flags) -> Floats:
    """Each row's pool size, in a table with a row for each member. The rows `alone` are known to be single tests."""
    members = np.bincount(pool)
    single, pools = int((members == 1).sum() - alone.sum()), len(members) - int(alone.sum())
    if single > pools / 2 and not layout.individual_id:
        raise InputError(
            f"{selection.name} has no column 'size', and {single:,} of its {pools:,} pools have one row, so "
            "they would count as one individual each.",
            "size",
            f"Give {mention('size')}: the column of pool sizes, or a number. If each row is indeed an individual, add "
            f"a column with the size of its pool. But if some are retests, give {mention('test_id')} and "
            f"{mention('individual_id')} in place of {mention('pool_id')}.",
        )
    size = members.astype(float)[pool]
    selection.check(layout.pool_id[0], size > MAX_SIZE, f"has over {MAX_SIZE:,} rows, the limit for a pool's size")
    return size


@dataclass(frozen=True)
class _Cut:
    """One way to divide the ids: `unit` numbers each row's id, and `piece` its part of that id."""

    names: list[str]
    unit: Ints
    piece: Ints

    @property
    def of_targets(self) -> bool:
        return len(self.names) == 1 and headings.mentions(self.names[0], headings.TARGET)

    @property
    def declaration(self) -> str:
        return " and ".join(mention("pool_id", name) for name in self.names)

    def shows_separate_tests(self, results: Floats) -> bool:
        """Whether results differ within ids about as often as they would between unrelated pools."""
        tested = ~np.isnan(results)
        unit, piece, positive = self.unit[tested], self.piece[tested], results[tested].astype(np.intp)
        first = np.unique(piece, return_index=True)[1]
        pieces = np.bincount(unit[first])
        divided = pieces > 1
        if not divided.any():
            return False
        rate = positive[first][divided[unit[first]]].mean()
        expected = (1 - rate ** pieces[divided] - (1 - rate) ** pieces[divided]).sum()
        disagreeing = varies_within(unit, positive)[divided].sum()
        lone_slip = disagreeing < min(2, divided.sum())
        return bool(not lone_slip and disagreeing >= _SHARE_OF_CHANCE * expected)


def _cuts(ids: Ints, columns: Mapping[str, Key], suspects: Sequence[str]) -> list[_Cut]:
    """Each suspect with the other columns held fixed, and then all at once.

    So ids that are reused at each site cannot excuse a pool that is cut up by sex within a site.
    """
    rows = len(ids)
    dividing = [name for name in suspects if varies_within(ids, columns[name][0]).any()]
    if not dividing:
        return []
    piece = group(rows, (ids, rows), *columns.values())[0]
    cuts = []
    for name in dividing:
        others = [key for other, key in columns.items() if other != name]
        cuts.append(_Cut([name], group(rows, (ids, rows), *others)[0], piece))
    if len(columns) > 1:
        cuts.append(_Cut(dividing, ids, piece))
    return cuts


def check_filters(selection: Selection, layout: Layout, strata: Sequence[str], results: Floats, sized: bool) -> None:
    """Before filtering: a filter keeps all of a pool's rows or none, unless they are plainly separate tests."""
    passing = [(rule.column, passes(selection, rule)) for rule in layout.filters]
    kept = np.all([passed for _, passed in passing], axis=0)
    # Where the size is given, an untested row says nothing of its pool, and may go.
    matters = ~np.isnan(results) if sized else np.ones(len(selection), dtype=bool)
    ids = _unchecked_ids(selection, layout)
    nameless = np.any([selection[name].missing() for name in layout.pool_id], axis=0)
    ids = group(
        len(selection), (np.where(nameless, np.arange(len(selection)), 0), len(selection)), (ids, len(selection))
    )[0]
    filtered = list(dict.fromkeys(name for name, _ in passing))
    columns = {name: identities(selection[name]) for name in (*filtered, *strata)}
    for cut in _cuts(ids, columns, filtered):
        dropped = matters & ~np.all([passed for name, passed in passing if name in cut.names], axis=0)
        partial = kept & matters & np.isin(cut.unit, cut.unit[dropped])
        if not partial.any() or cut.of_targets or cut.shows_separate_tests(results):
            continue
        undivided = [name for name in cut.names if name not in strata]
        if layout.mixed:
            advice = "Remove that filter"
            if undivided:
                advice += ", add " + " and ".join(mention("by", name) for name in undivided)
            advice += ", and read the row that you want"
        else:
            whole_pools = how_to_leave_out(selection, layout, partial)
            advice = (
                f"Leave out whole pools instead, {whole_pools}. For one kind of member, remove that filter, and "
                f"read its row under {mention('by', cut.names[0])} and {mention('mixed_pools')} in poolwise estimate"
            )
        # The user has said that pools mix the strata. Only ids that start again at each visit are left in doubt.
        may_be_separate = not layout.mixed or any(headings.mentions(name, headings.VISIT) for name in undivided)
        if may_be_separate and not selection[cut.names[0]].missing()[dropped].all():
            advice += f". If the rows are separate pools or tests that share an id, add {cut.declaration}"
        selection.fail(
            layout.pool_id[0],
            partial,
            f"is a pool of which {mention('where')} keeps only some rows, though its result came from all",
            f"{advice}.",
        )


def check_strata(
    selection: Selection, layout: Layout, ids: Ints, strata: Mapping[str, Key], results: Floats, size: Floats | float
) -> None:
    """An id stands in one stratum, unless its rows are plainly separate tests."""
    for cut in _cuts(ids, strata, list(strata)):
        divided = varies_within(cut.unit, cut.piece)[cut.unit] & ~np.isnan(results)
        if not divided.any():
            continue
        columns = " and ".join(map(quoted, cut.names))
        if not (cut.of_targets or cut.shows_separate_tests(results)):
            selection.fail(
                layout.pool_id[0],
                divided,
                f"is a pool with rows in several groups of {columns}, though its result came from all of them",
                f"If it is one mixed pool, say so with {mention('mixed_pools')} when you estimate prevalence, or do "
                "not divide by that column (a regression can compare a pool's members). If the rows are separate pools "
                f"or tests that share an id, add {cut.declaration}.",
            )
        if layout.totals and not _are_other_pools(cut, size):
            selection.fail(
                layout.pool_id[0],
                divided,
                f"may be one pool, tested once for each {columns}, which {mention('totals')} would count several times",
                f"Leave out {mention('totals')}. If the rows are separate pools that share an id, add "
                f"{cut.declaration}.",
            )


def check_not_reused(
    selection: Selection, layout: Layout, pool: Ints, results: Floats, size: Floats | float | None
) -> None:
    """Where all results are alike, nothing contradicts an id that is reused on each date or at each site.

    Rows are taken for one pool's members if they are as many as its size or, without sizes, stand together.
    """
    rows = np.bincount(pool)
    tested = results[~np.isnan(results)]
    if rows.max() == 1 or not len(tested) or np.ptp(tested) > 0:
        return
    in_order = pool
    if isinstance(selection, TargetRows):
        in_order = pool[np.argsort(selection[selection.target].codes, kind="stable")]
    stretches = np.bincount(in_order[np.diff(in_order, prepend=-1) != 0])
    unexplained = stretches > 1 if size is None else np.bincount(pool, rows[pool] != size) > 0
    for name, column in zip(selection.table.header, selection.every_column(), strict=True):
        if not headings.names_only(name, headings.TIME | headings.SPOT | headings.AREA):
            continue
        divided = varies_within(pool, identities(column)[0]) & unexplained
        if divided.sum() > (rows > 1).sum() / 2:
            as_one = "sort the table by its id" if size is None else "keep one of its rows"
            selection.fail(
                layout.pool_id[0],
                divided[pool],
                f"has rows that differ in {quoted(name)}",
                f"If they are separate pools that share an id, add {mention('pool_id', name)}; if they are one pool, "
                f"{as_one}.",
            )


def _are_other_pools(cut: _Cut, size: Floats | float) -> bool:
    """Whether separate tests under one id were of different individuals, and not for different targets."""
    if any(headings.mentions(name, headings.TARGET) for name in cut.names):
        return False
    if all(headings.mentions(name, headings.VISIT) for name in cut.names):
        return True
    return isinstance(size, np.ndarray) and bool(varies_within(cut.unit, np.nan_to_num(size).astype(np.intp)).any())
