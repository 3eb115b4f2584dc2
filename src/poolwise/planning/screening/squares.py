"""Square arrays, with or without a master pool."""

import math

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Ints
from poolwise.planning.screening.performance import per_individual
from poolwise.planning.screening.protocols import Array
from poolwise.planning.screening.setting import Candidates, Setting


def array_candidates(setting: Setting, sizes: Ints, master: bool) -> Candidates:
    """Those whose largest pool has one of the sizes. The guard is that the whole would pay with a perfect test."""
    sides = [math.isqrt(size) for size in sizes.tolist() if math.isqrt(size) ** 2 == size] if master else sizes.tolist()
    arrays, tests, found = [], [], []
    for side in sides:
        array = Array(side, side, master)
        if setting.guarded and per_individual(array, setting.prevalences, Assay()).tests.mean() > 1:
            continue
        tally = per_individual(array, setting.prevalences, setting.assay)
        if setting.is_sensitive(tally.found / setting.prevalences):
            arrays.append(array)
            tests.append(tally.tests.mean())
            found.append(tally.found.mean())
    size = np.array([array.size for array in arrays], dtype=np.int64)
    return Candidates(size, np.array(tests), np.array(found), arrays.__getitem__)
