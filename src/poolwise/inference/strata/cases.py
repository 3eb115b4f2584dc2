"""The kinds of sample for which a method, or another tool, has a rule of its own."""

from enum import Enum, auto

from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags


class Case(Enum):
    UNPOOLED = auto()
    NO_POSITIVES = auto()
    ALL_POSITIVE = auto()
    MIXED_RESULTS = auto()

    def holds(self, counts: Counts) -> Flags:
        """For each stratum."""
        positives, pools = counts.total_positives, counts.total_pools
        match self:
            case Case.UNPOOLED:
                return counts.individuals == pools
            case Case.NO_POSITIVES:
                return positives == 0
            case Case.ALL_POSITIVE:
                return positives == pools
            case Case.MIXED_RESULTS:
                return (positives > 0) & (positives < pools)
