"""What a reader must know about a stratum's estimate. A stratum's notes are the bits of one integer."""

from enum import IntFlag, auto

import numpy as np

from poolwise.model.accuracy import Doubt
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.binomial import at_most

_SUSPECT_SDS, _IMPLAUSIBLE = 2.0, 1e-3


class Note(IntFlag):
    NO_POSITIVES = auto()
    ALL_POSITIVE = auto()
    NOT_TESTED = auto()
    PREDICTED = auto()
    """It was not tested, and its neighbours stand in."""
    FORECAST = auto()
    NO_INTERVAL = auto()
    """The interval that was asked for is not defined for this stratum."""
    MISFIT = auto()
    """The results contradict the sensitivity and specificity, so likelihood limits stand in."""
    ONE_CLUSTER = auto()
    ONE_POOL_A_CLUSTER = auto()
    MIXED = auto()
    """It shares pools with other strata."""
    NOT_TOLD_APART = auto()
    """They could stand in for it, so that its likelihood has no one peak."""
    WEIGHTED = auto()
    PART_UNTESTED = auto()
    """A weighted total lacks a stratum."""
    NO_POPULATION = auto()
    UNBOUNDED = auto()
    """With a sensitivity that is in doubt, every pool may be infected."""
    TOO_FEW_POSITIVES = auto()
    """The results belie the validation of the specificity."""
    OUTSIDE = auto()
    """The estimate lies outside the limits, which another method gave."""


def _too_few_positives(counts: Counts, doubt: Doubt) -> Ints:
    """The strata in which false alarms alone would nearly always have given more."""
    positives, pools = counts.total_positives, counts.total_pools
    expected = counts.total(counts.pools * (1 - counts.specificity))
    if not len(suspects := np.flatnonzero(positives < expected - _SUSPECT_SDS * np.sqrt(expected))):
        return suspects

    def as_few(known: Assay) -> Floats:
        return at_most(positives[suspects], pools[suspects], 1 - known.specificity)

    return suspects[Assay(doubt=doubt).averaged(as_few) < _IMPLAUSIBLE]


def outcome_notes(counts: Counts) -> Ints:
    positives, pools = counts.total_positives, counts.total_pools
    notes = np.zeros(counts.strata, dtype=np.intp)
    notes[positives == 0] = Note.NO_POSITIVES
    notes[positives == pools] = Note.ALL_POSITIVE
    notes[pools == 0] = Note.NOT_TESTED
    if counts.doubt and counts.doubt.specificity:
        notes[_too_few_positives(counts, Doubt(specificity=counts.doubt.specificity))] |= Note.TOO_FEW_POSITIVES
    return notes
