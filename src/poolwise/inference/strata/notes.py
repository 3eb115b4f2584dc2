"""What a reader must know about a stratum's estimate. A stratum's notes are the bits of one integer."""

from enum import IntFlag, auto

import numpy as np

from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Ints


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
    WEIGHTED = auto()
    PART_UNTESTED = auto()
    """A weighted total lacks a stratum."""
    NO_POPULATION = auto()


def outcome_notes(counts: Counts) -> Ints:
    positives, pools = counts.total_positives, counts.total_pools
    notes = np.zeros(counts.strata, dtype=np.intp)
    notes[positives == 0] = Note.NO_POSITIVES
    notes[positives == pools] = Note.ALL_POSITIVE
    notes[pools == 0] = Note.NOT_TESTED
    return notes
