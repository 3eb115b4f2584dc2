"""Filters and strata that follow the result, as a virus's name or a Ct does, and so would choose the answer."""

from collections.abc import Sequence
from math import lgamma, log

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints, group
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.pools.layout import Layout
from poolwise.tables.rows.filters import passes
from poolwise.tables.rows.identities import identities
from poolwise.tables.rows.selection import Selection

# These are real labels, except in a column of viruses or Cts.
_NO_SIGNAL = frozenset({"0", "no", "false"})
# A row's outcome is 0 (negative), 1 (positive) or this.
_LEFT_OUT = 2
_OUTCOMES = 3
_UNTESTED = ("pending", "inconclusive", "not tested")

# How rarely chance must give a pattern. Labels that foretell the result need the most evidence, since an honest
# stratum can be all positive; a stratum needs more than a filter, since it hides no rows.
_RARE_EXACT_BLANKS = log(0.1)
_RARE_BLANKS = log(0.01)
_RARE_FOR_A_FILTER = log(1e-3)
_RARE_FOR_A_STRATUM = log(1e-7)
# A pattern with a few slips in it counts only in a table of some size.
_NEARLY_ALL = 0.9
_ENOUGH_ROWS = 10
# A column named for a Ct follows the result if it explains this share of it, or is this many SDs beyond chance.
_SIGNAL_SHARE = 0.5
_SIGNAL_SDS = 8


def _log_chance_all_from(chosen: int, kind: int, rows: int) -> float:
    """The chance that `chosen` of the rows, drawn at random, are all among the `kind`."""
    return lgamma(kind + 1) - lgamma(kind - chosen + 1) - lgamma(rows + 1) + lgamma(rows - chosen + 1)


def filled_only_for(filled: Ints, blank: Ints, of_the_test: bool) -> str | None:
    """The result for which alone a column is filled in. Both tallies are (negative, positive)."""
    rows = int(filled.sum() + blank.sum())
    for result, other, word in ((1, 0, "positive"), (0, 1, "negative")):
        if not filled[result] or not blank[other]:
            continue
        is_positive, alike = result == 1, filled[result] + blank[result]
        nearly = filled[result] >= _NEARLY_ALL * alike and blank[other] >= _NEARLY_ALL * (rows - alike)
        if nearly and min(filled[result], blank[other]) >= _ENOUGH_ROWS:
            return word
        if filled[other]:
            continue
        log_chance = _log_chance_all_from(filled[result], alike, rows)
        exact = not blank[result] and blank[other] > 1
        if exact and (is_positive or log_chance < _RARE_EXACT_BLANKS):
            return word
        if is_positive and (of_the_test or log_chance < _RARE_BLANKS):
            return word
    return None


def _foretells(tally: Ints, rare: float) -> bool:
    """Whether each label has one result only, beyond chance. `tally` is (labels, negative and positive)."""
    if tally.min(axis=1).any():
        return False
    rows = tally.sum(axis=1)
    log_negative, log_positive = np.log(tally.sum(axis=0) / tally.sum())
    return bool(np.logaddexp(rows * log_negative, rows * log_positive).sum() < rare)


def _is_associated(tally: Ints) -> bool:
    """By Pearson's chi-squared, which is the rows times the share of the results' variance between labels."""
    within = (tally.prod(axis=1) / tally.sum(axis=1)).sum()
    share = 1 - within / (tally.sum(axis=0).prod() / tally.sum())
    degrees = len(tally) - 1
    return bool(share >= _SIGNAL_SHARE or share * tally.sum() > degrees + 1 + _SIGNAL_SDS * np.sqrt(2 * degrees))


def _dependence(name: str, column: Column, outcome: Ints, rare: float | None) -> str | None:
    """How the column follows the outcome (0 negative, 1 positive, 2 left out), if it does.

    With no `rare`, only its blanks are looked at.
    """
    labels = len(column.values)
    cell = np.multiply(column.codes, _OUTCOMES, dtype=np.intp)
    cell += outcome
    tally = np.bincount(cell, minlength=labels * _OUTCOMES).reshape(labels, _OUTCOMES)[:, :_LEFT_OUT]
    if not tally.sum(axis=0).all():
        return None
    of_a_signal = headings.mentions(name, headings.SIGNAL)
    of_the_test = of_a_signal or headings.mentions(name, headings.TARGET)
    if column.numeric:
        blank = column.blank_values() | ((column.values == 0) & of_the_test)
    else:
        placeholders = cells.PLACEHOLDERS | _NO_SIGNAL if of_the_test else cells.PLACEHOLDERS
        words = "\n".join(cells.texts(column.values)).replace(" ", "").casefold().split("\n")
        blank = np.fromiter(map(placeholders.__contains__, words), bool, labels)
    if word := filled_only_for(tally[~blank].sum(axis=0), tally[blank].sum(axis=0), of_the_test):
        return f"is filled in only for {word} pools"
    tally = tally[tally.any(axis=1)]
    if rare is None or headings.mentions(name, headings.VISIT):
        return None
    if _foretells(tally, rare) or (of_a_signal and _is_associated(tally)):
        return "tells the result of the pools"
    return None


def _stop(selection: Selection, name: str, option: str, finding: str) -> None:
    if headings.mentions(name, headings.SIGNAL):
        way_on = f"If it holds Ct values, give {mention('result', name)} and their cut-off with {mention('ct_max')}."
    elif finding.endswith("positive pools"):
        way_on = (
            f"If it names what they were positive for, give {mention('positive_for', name)}, which counts every tested "
            "pool for each name."
        )
    else:
        way_on = (
            f"To count one of its labels among all pools, make it the result: {mention('result', name)}, with "
            f"{mention('label', 'WORD=positive')} or WORD=negative for each label ({mention('label', '=negative')} for "
            "a blank)."
        )
    raise InputError(
        f"{selection.name}: column {quoted(name)} {finding}, so choosing or grouping pools by it would decide the "
        "prevalence.",
        option,
        f"{way_on} To use the column as it is, give {mention('allow_dependent', name)}.",
    )


def check_independent(selection: Selection, layout: Layout, strata: Sequence[tuple[str, str]], results: Floats) -> None:
    """Before filtering: stop at a filter, or a stratum column (given with its option), that follows the result."""
    allowed = set(map(cells.key, layout.allow_dependent))
    result_keys = set(map(cells.key, layout.results or [layout.positives]))
    tested = ~np.isnan(results)
    outcome = np.where(tested, results > 0, np.int8(_LEFT_OUT))
    passing = [passes(selection, rule) for rule in layout.filters]

    def finding(name: str, among: Flags, rare: float | None) -> str | None:
        if layout.pool_id:
            among = _one_row_a_pool(selection, [*layout.pool_id, name], among)
        return _dependence(
            name, selection[name], outcome if among is tested else np.where(among, outcome, _LEFT_OUT), rare
        )

    for name, option in strata:
        if layout.results and cells.key(name) in result_keys - allowed and option != "formula":
            cause = f"{mention(option)} {quoted(name)} would sort the pools by their result."
            raise InputError(cause, option, f"Leave it out or, to do that, give {mention('allow_dependent', name)}.")
    for place, rule in enumerate(layout.filters):
        name, dropped = rule.column, tested & ~passing[place]
        if cells.key(name) in allowed or not dropped.any():
            continue
        if cells.key(name) in result_keys:
            raise InputError(
                f"{mention('where')} on {quoted(name)} drops tested pools for their result, which would decide the "
                "prevalence.",
                "where",
                f"Leave that filter out or, if you mean it, give {mention('allow_dependent', name)}.",
            )
        others = np.all([tested, *passing[:place], *passing[place + 1 :]], axis=0)
        rare = None if _drops_only_untested(selection[name], dropped) else _RARE_FOR_A_FILTER
        if found := finding(name, tested, rare) or (len(passing) > 1 and finding(name, others, rare)):
            _stop(selection, name, "where", found)
    kept = np.all([tested, *passing], axis=0) if passing else tested
    for name, option in strata:
        if cells.key(name) in allowed:
            continue
        # Clusters are expected to be alike within, and a fit reports a covariate that separates the results.
        rare = None if option in ("cluster", "formula") else _RARE_FOR_A_STRATUM
        if found := finding(name, kept, rare):
            _stop(selection, name, option, found)


def _drops_only_untested(column: Column, dropped: Flags) -> bool:
    """As a filter on a column of statuses does, which is no choice by result."""
    return all(cells.RESULT_WORDS.get(cells.key(text)) in _UNTESTED for text in column.take(dropped).used_texts())


def _one_row_a_pool(selection: Selection, names: Sequence[str], among: Flags) -> Flags:
    """A pool's rows share its result, so together they are one piece of evidence."""
    first = group(len(selection), (among.astype(np.intp), 2), *(identities(selection[name]) for name in names))[1]
    is_first = np.zeros(len(selection), dtype=bool)
    is_first[first] = True
    return among & is_first
