"""The two ways to set one prevalence against another, as differences on some scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import TINY, Floats


@dataclass(frozen=True)
class Contrast:
    """The contrast is `back(scale(first) - scale(second))`."""

    scale: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


# Finite, so that 0 against 0 is no NaN, yet so low that any ratio to it overflows or vanishes.
_LOG_ZERO = -2000.0
_LARGEST_LOG = 700


def _log(p: Floats) -> Floats:
    return np.where(p > 0, np.log(np.maximum(p, TINY)), _LOG_ZERO)


def _exp(x: Floats) -> Floats:
    return np.where(x > _LARGEST_LOG, np.inf, np.exp(np.minimum(x, _LARGEST_LOG)))


DIFFERENCE = Contrast(np.asarray, np.asarray)
RATIO = Contrast(_log, _exp)
