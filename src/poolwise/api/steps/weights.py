"""Totals weighted by each stratum's population."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.api.options.declaring import Option
from poolwise.api.options.estimate import EstimateOptions
from poolwise.api.steps.targets import target_name, totalled_columns
from poolwise.errors import InputError, mention
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.notes import Note, outcome_notes
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.inference.strata.weighted import weighted_means
from poolwise.numerics.arrays import Flags, Floats, Ints, group, sums
from poolwise.output.columns.estimate import Estimated
from poolwise.output.narrative import weights as words
from poolwise.tables.parsing import headings
from poolwise.tables.strata.rollups import Rollup, roll_up, summed_over
from poolwise.tables.strata.strata import Strata

_OCCASIONS = headings.TIME | {"wave", "rounds", "visits", "timepoint"}
_AGES = frozenset({"age", "aged", "old", "birth", "born"})


@dataclass(frozen=True)
class Weighted:
    """The strata and their totals, with sentences for the headline and for the methods."""

    rows: Estimated
    is_total: Flags
    summary: str
    method: str
    notices: tuple[str, ...]


def check_weight_options(options: EstimateOptions) -> None:
    """The weighted interval is built on the default method, and on no other."""
    if not options.weight:
        return
    options.need_known_accuracy(mention("weight"))
    reason = f"cannot go with {mention('weight')}, whose totals rest on the default method"
    others: list[Option[Any, Any]] = [
        EstimateOptions.like,
        EstimateOptions.prior_absent,
        EstimateOptions.intercept_prior,
    ]
    if options.prior != DefaultPrior():
        others.append(EstimateOptions.prior)
    if options.estimator != (("median",) if options.cluster else ("mode",)):
        others.append(EstimateOptions.estimator)
    if options.interval != "guarded":
        others.append(EstimateOptions.interval)
    options.refuse(*others, reason=reason, remedy="Leave out one of them.")


def _tells_time(strata: Strata, name: str) -> bool:
    """Rounds and visits have no place on a calendar, but each is of the same people again.

    An age in years or a year of birth does divide a population.
    """
    if headings.mentions(name, _AGES):
        return False
    return strata.columns[name].time is not None or headings.mentions(name, _OCCASIONS)


def weighted_columns(options: EstimateOptions, strata: Strata) -> list[str]:
    """The columns to total over. Time is not among them, since periods do not divide a population."""
    names = [name for name in totalled_columns(options, list(strata.columns), True) if not _tells_time(strata, name)]
    if not names:
        cause = f"{mention('weight')} needs strata that divide the population, and periods of time do not."
        raise InputError(cause, "weight", f"Add them with {mention('by')}, or rename a column that is not of time.")
    return names


def with_weighted_totals(options: EstimateOptions, own: Estimated, method: Method) -> Weighted:
    """`own` has the strata alone. Columns that a total cannot have, such as an ICC, are blank there."""
    totalled, weights = weighted_columns(options, own.strata), own.strata.weights
    assert weights is not None
    rollup = roll_up(own.strata, totalled)
    size, member, into = rollup.strata.count, rollup.member, rollup.into
    counts = own.counts.take(member).merged(into, size)

    columns = {name: np.full(size, np.nan) for name in own.found.columns}
    notes = outcome_notes(counts)
    singles = into[: own.strata.count]
    notes[singles] = own.found.notes
    for name, values in own.found.columns.items():
        columns[name][singles] = values
    if "clusters" in columns:
        columns["clusters"] = np.bincount(into, own.found["clusters"][member]).astype(np.int64)
    columns["population"] = _whole_if_possible(sums(into, weights[member], size))

    members = _members(rollup, (weights > 0) & (own.counts.cells > 0))
    is_covered = np.array([len(strata) for strata in members]) == _strata_needed(rollup, own, weights, totalled)
    is_blank = rollup.is_total & ~(is_covered & (columns["population"] > 0))
    notes[is_blank] |= np.where(is_covered[is_blank], Note.NO_POPULATION, Note.PART_UNTESTED)
    totals = np.flatnonzero(rollup.is_total & ~is_blank).tolist()
    notes[totals] |= Note.WEIGHTED
    means = weighted_means(own.counts, method, weights, own.found["upper"], [members[row] for row in totals])
    for row, found in zip(totals, means, strict=True):
        for name, value in found.items():
            # A total of one stratum is that stratum.
            columns[name][row] = value if len(members[row]) > 1 else own.found[name][members[row][0]]
        # What makes a stratum's estimate doubtful does so for its totals too.
        notes[row] |= np.bitwise_or.reduce(own.found.notes[members[row]]) & (Note.ONE_CLUSTER | Note.ONE_POOL_A_CLUSTER)

    rows = Estimated(rollup.strata, counts, Estimates(columns, notes, (method,), np.zeros(size, dtype=np.intp)))
    overall = np.flatnonzero(summed_over(rollup.strata, totalled) == 2 ** len(totalled) - 1)
    kept = [name for name in own.strata.columns if name not in totalled]
    notices = words.untested_notices(int((rollup.is_total & ~is_covered).sum()))
    notices += words.shared_weight_notices(_columns_ignored(own.strata, weights, totalled))
    return Weighted(
        rows,
        rollup.is_total,
        words.summary(rows.found, overall, options.per),
        words.method_words(options.weight or "", kept, target_name(options), bool(options.cluster)),
        notices,
    )


def _whole_if_possible(values: Floats) -> Floats | Ints:
    is_whole = (values == np.floor(values)).all() and values.max() < 2**53
    return values.astype(np.int64) if is_whole else values


def _members(rollup: Rollup, among: Flags) -> list[Ints]:
    """For each row, those of its strata that are marked."""
    member, into = rollup.member[among[rollup.member]], rollup.into[among[rollup.member]]
    ends = np.bincount(into, minlength=rollup.strata.count).cumsum()
    return list(np.split(member[np.argsort(into, kind="stable")], ends[:-1]))


def _strata_needed(rollup: Rollup, own: Estimated, weights: Floats, totalled: list[str]) -> Ints:
    """How many populated strata each row should have: all that it has in any period, or for any target.

    A region that has no row in one year would otherwise drop out of that year's total unseen.
    """
    parts, part = own.strata.over(totalled)
    wholes, whole = rollup.strata.over(totalled)
    # A part that is given a population of 0 in a period is accounted for there.
    is_ever_populated = np.bincount(part, weights)[part] > 0
    counted = is_ever_populated[rollup.member]
    member, into = rollup.member[counted], rollup.into[counted]
    first = group(len(member), (whole[into], wholes.count), (part[member], parts.count))[1]
    ever = np.bincount(whole[into[first]], minlength=wholes.count)[whole]
    return ever - np.bincount(into[weights[member] == 0], minlength=rollup.strata.count)


def _columns_ignored(strata: Strata, weights: Floats, totalled: list[str]) -> list[str]:
    """Those along which the weight never changes, as when a region's population is repeated for each species."""
    ignored = []
    for name in totalled if len(totalled) > 1 else []:
        others, home = strata.over([other for other in strata.columns if other != name])
        one_of_each = np.zeros(others.count)
        one_of_each[home] = weights
        if others.count < strata.count and (weights == one_of_each[home]).all():
            ignored.append(name)
    return ignored
