"""A table of pools, checked and reduced to counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.errors import MAX_POOLS, MAX_SIZE, InputError, quoted
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints, group, sums
from poolwise.tables import pool_ids
from poolwise.tables.dependence import check_independent
from poolwise.tables.layout import Field, Layout
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.rows.identities import Key, argument, check_agreement
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.opening import open_table
from poolwise.tables.strata import Grouping, Strata, read_strata

_NO_INFORMATION = "sensitivity and specificity must add up to more than 1, or the test says nothing"
_MEANINGS = ("positive", "negative", "not tested", "pending", "inconclusive", "skip")


@dataclass(frozen=True)
class Pools:
    """The tested pools, one entry for each row still in the sheet; a number stands for every row.

    With pool ids, `pool` numbers each row's pool, and only a pool's first row counts in `pools`.
    """

    stratum: Ints
    size: Any
    pools: Any
    positives: Any
    assay: Assay
    pool: Ints | None = None

    def counts(self, unit: Ints, units: int) -> Counts:
        """Tally into cells, for rows sorted into `units` strata or clusters."""
        rows = len(unit)
        size = self.size if np.ndim(self.size) else np.full(rows, self.size)
        keys = [(unit, units), (size.astype(np.int32), int(size.max(initial=0)) + 1)]
        assay = self.assay.sensitivity, self.assay.specificity
        for values in filter(np.ndim, assay):
            distinct, codes = np.unique(values, return_inverse=True)
            keys.append((codes, max(len(distinct), 1)))
        cell, first = group(rows, *keys)
        pools, positives = (
            sums(cell, count, len(first)) if np.ndim(count) else np.bincount(cell) * count
            for count in (self.pools, self.positives)
        )
        if pools.sum() > MAX_POOLS:
            raise InputError(f"There are over {MAX_POOLS:.0e} pools, which is the limit. Check --pools.", "pools")
        se, sp = (values[first] if np.ndim(values) else np.full(len(first), values) for values in assay)
        return Counts(units, unit[first], size[first], pools, positives, se, sp)


def open_sheet(data: Any, layout: Layout, also: Mapping[str, str]) -> tuple[Selection, Field | None]:
    """The filtered rows, and where the sizes are: None if a pool's size is its number of rows."""
    wanted = layout.wanted() | dict(also)
    optional_size = layout.size is None and bool(layout.pool_id)
    default = {} if layout.size is not None or optional_size else {"size": "size"}
    if not (default or wanted):
        raise InputError("No option names a column of the data. Name one, or leave the data out.", "data")
    table = open_table(data, [*default, *wanted], layout.sheet, layout.encoding)
    if optional_size and table.has("size"):
        default = {"size": "size"}
    elif optional_size and (sizes := [title for title in table.header if headings.is_pool_size(title)]):
        raise InputError(
            f"{table.name} seems to have its pool sizes in {quoted(sizes[0])}, but without --size a pool's size is its "
            f"number of rows. Give --size {argument(sizes[0])}, or rename that column if it is something else.",
            "size",
        )
    sheet = Selection(table, default | wanted)
    size_field = "size" if default else layout.size
    dividers = [(name, option) for name, option in also.items() if option != "retest"]
    if layout.filters or dividers:
        results = _known_results(sheet, layout)
        check_independent(sheet, layout, dividers, results)
        if layout.pool_id and layout.filters:
            strata = [name for name, option in dividers if option != "formula"]
            pool_ids.check_filters(sheet, layout, strata, results, sized=size_field is not None)
    sheet.filter(layout.filters, "where")
    return sheet, size_field


def _meanings(sheet: Selection, name: str, words: Mapping[str, str]) -> list[str | None]:
    """What each distinct value of a column of results means, if that is known."""
    return [words.get(word := cells.key(value)) or cells.RESULT_WORDS.get(word) for value in sheet[name].items]


def _outcomes(meanings: Sequence[str | None]) -> Floats:
    return np.array([{"positive": 1, "negative": 0}.get(meaning or "", np.nan) for meaning in meanings], float)


def _known_results(sheet: Selection, layout: Layout) -> Floats:
    """Each row's positives, or NaN. Nothing is refused yet, since a filter may still drop the row."""
    if layout.result:
        return _outcomes(_meanings(sheet, layout.result, layout.words))[sheet[layout.result].codes]
    assert isinstance(layout.positives, str)
    return sheet.parsed_numbers(layout.positives, counting=True)[0][sheet[layout.positives].codes]


def read_results(sheet: Selection, name: str, words: Mapping[str, str]) -> tuple[Floats, dict[str, Flags]]:
    """1 for a positive row, 0 for a negative one and NaN for the rest, with the rest by reason."""
    column = sheet[name]
    meanings = _meanings(sheet, name, words)
    advice = "is not a known result. Say what it means with --label {}=positive, negative or skip"
    if None in meanings:
        items = column.items
        unknown = {code: cells.text(items[code]) for code in np.unique(column.codes).tolist() if meanings[code] is None}
        try:
            again = "is the header again. Delete the row"
            problems = {
                c: again if cells.key(w) == cells.key(name) else advice.format(quoted(w)) for c, w in unknown.items()
            }
            sheet.check_values(name, problems)
        except InputError as error:
            error.words = list({cells.key(word): word for word in unknown.values()}.values())
            raise
    reasons = {
        "labelled skip" if reason == "skip" else reason: np.array([m == reason for m in meanings])[column.codes]
        for reason in _MEANINGS[2:]
        if reason in meanings
    }
    return _outcomes(meanings)[column.codes], reasons


def read_field(sheet: Selection, where: Field | None, whole: bool, among: Flags | bool = True) -> Any:
    return sheet.numbers(where, whole, among) if isinstance(where, str) else where[0] if where else 1.0


def _check(sheet: Selection, fields: Sequence[Field | None], where: Any, problem: str) -> None:
    """Blame the first of the fields that is a column."""
    if np.any(where):
        for name in fields:
            if isinstance(name, str):
                sheet.fail(name, np.broadcast_to(where, len(sheet)), problem)


def _read_assay(sheet: Selection, layout: Layout) -> Assay:
    found = []
    for option in ("sensitivity", "specificity"):
        found.append(values := read_field(sheet, where := getattr(layout, option), False))
        if isinstance(where, str):
            sheet.check(where, ~((values > 0) & (values <= 1)), f"is not a {option} from 0 to 1. Write 0.95 or 95%")
    assay = Assay(*found)
    _check(sheet, (layout.sensitivity, layout.specificity), assay.youden <= 0, f"is too low: {_NO_INFORMATION}")
    return assay


def stratum_keys(strata: Strata, stratum: Ints, layout: Layout, grouping: Grouping) -> dict[str, Key]:
    """Each row's labels, under the table's own names for the columns. Only pool ids need them."""
    if not layout.pool_id:
        return {}
    keys = {name: (column.codes[stratum], len(column.values)) for name, column in strata.columns.items()}
    if grouping.date:
        periods = keys.pop(PERIOD)
        keys.setdefault(grouping.date, periods)
    return keys


def read_pools(
    sheet: Selection, layout: Layout, size_field: Field | None, stratum: Ints, labels: Mapping[str, Key]
) -> Pools:
    """Check the rows, and skip those that are untested or empty. `labels` are what made the strata."""
    pools: Any
    if layout.result:
        positives, reasons = read_results(sheet, layout.result, layout.words)
        tested, pools = positives == positives, 1.0
    else:
        positives = read_field(sheet, layout.positives, True) + np.zeros(len(sheet))
        tested = positives == positives
        pools, reasons = read_field(sheet, layout.pools, True, tested), {"not tested": ~tested}
        _check(sheet, [layout.pools], tested & (pools != pools), "is no number of pools. Fill it in")
        _check(
            sheet, [layout.positives, layout.pools], positives > pools, "gives more positives than pools. Correct it"
        )
    size = read_field(sheet, size_field, True, tested)
    if isinstance(size_field, str):
        sheet.check(
            size_field, tested & (size != size), "is no pool size. Fill it in, or leave the row out with --where"
        )
        sheet.check(size_field, tested & (size > MAX_SIZE), f"is over {MAX_SIZE:,}, the limit for a pool's size")
        sheet.check(
            size_field, (size == 0) & (positives > 0), "is the size of a positive pool. Correct the size or the result"
        )
    if layout.pool_id:
        ids = pool_ids.read_ids(sheet, layout, tested)
        pool_ids.check_strata(sheet, layout, ids, labels, positives, size)
        pool, first = group(len(sheet), (stratum, int(stratum.max()) + 1), (ids, len(sheet)))
        check_agreement(sheet, layout.pool_id[0], first[pool], "pool", "--pool-id", result=positives, size=size)
        pool_ids.check_not_reused(sheet, layout, pool, positives, None if size_field is None else size)
    if np.any(empty := (size == 0) | (pools == 0)):
        reasons = {"empty pool": np.broadcast_to(empty, len(sheet))} | reasons
    if reasons and not (keep := sheet.skip(reasons)).all():
        stratum, positives = stratum[keep], positives[keep]
        if layout.pool_id:
            pool = pool[keep]
        size, pools = (values[keep] if np.ndim(values) else values for values in (size, pools))
    assay = _read_assay(sheet, layout)
    if not layout.pool_id or not len(sheet):
        return Pools(stratum, size, pools, positives, assay)
    pool, first = group(len(sheet), (pool, len(first)))
    accuracy = {"sensitivity": assay.sensitivity, "specificity": assay.specificity}
    check_agreement(sheet, layout.pool_id[0], first[pool], "pool", "--pool-id", **accuracy)
    if size_field is None:
        size = pool_ids.sizes_from_rows(sheet, layout, pool)
    pools = (first[pool] == np.arange(len(pool))).astype(float)
    return Pools(stratum, size, pools, positives * pools, assay, pool)


def read_table(
    data: Any, layout: Layout, grouping: Grouping, also: Mapping[str, str] | None = None
) -> tuple[Selection, Strata, Pools]:
    sheet, size_field = open_sheet(data, layout, grouping.wanted() | dict(also or {}))
    strata, stratum = read_strata(sheet, grouping)
    labels = stratum_keys(strata, stratum, layout, grouping)
    return sheet, strata, read_pools(sheet, layout, size_field, stratum, labels)
