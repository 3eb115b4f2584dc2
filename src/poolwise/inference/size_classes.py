"""Observed and expected positives by pool size, to show beside the test of `size_check`."""

from dataclasses import dataclass

import numpy as np

from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints, sums

_MOST_CLASSES = 12
# Keeps the largest size inside the last class, and not at the start of one more.
_JUST_UNDER_ONE = 0.999


@dataclass(frozen=True)
class SizeClasses:
    """`size` is the mean size of each class's pools."""

    size: Floats
    pools: Floats
    positives: Floats
    expected: Floats


def size_classes(counts: Counts, expected: Floats) -> SizeClasses:
    """`expected` has the expected positives of each cell of the counts."""
    member = _class_of(counts.size)
    classes = member.max() + 1
    pools = sums(member, counts.pools, classes)
    size = sums(member, counts.pools * counts.size, classes) / pools
    return SizeClasses(size, pools, sums(member, counts.positives, classes), sums(member, expected, classes))


def _class_of(size: Floats) -> Ints:
    """Each size is its own class, unless there are too many. Then the classes are equally wide in log size."""
    sizes, which = np.unique(size, return_inverse=True)
    if len(sizes) <= _MOST_CLASSES:
        return which
    classes = np.floor(_MOST_CLASSES * _JUST_UNDER_ONE * np.log(sizes / sizes[0]) / np.log(sizes[-1] / sizes[0]))
    return np.unique(classes, return_inverse=True)[1][which]
