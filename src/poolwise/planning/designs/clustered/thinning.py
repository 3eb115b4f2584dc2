"""A short list of cases that stands for a long one."""

import numpy as np

from poolwise.numerics.arrays import Floats, Ints


def thinned(chance: Floats, most: int) -> tuple[Ints, Floats]:
    """The indices of at most about `most` of the cases, and chances for them that keep means as they were.

    This is systematic sampling with probability proportional to size. A case whose chance is above the sampling
    interval is taken for certain and keeps its chance. Each of the others that is picked stands for one interval.
    """
    if len(chance) <= most:
        return np.arange(len(chance)), chance
    # With the j likeliest taken for certain, the interval is the chance that is left over the places that are left.
    falling = np.sort(chance)[::-1]
    chance_left = falling[::-1].cumsum()[::-1]
    intervals = chance_left[:most] / np.arange(most, 0, -1)
    interval = intervals[np.argmax(falling[:most] <= intervals)]

    certain = chance > interval
    midpoints_passed = np.floor(np.where(certain, 0, chance).cumsum() / interval + 0.5)
    picked = np.diff(midpoints_passed, prepend=0) > 0
    kept = np.flatnonzero(certain | picked)
    weight = np.maximum(chance[kept], interval)
    return kept, weight * (chance.sum() / weight.sum())
