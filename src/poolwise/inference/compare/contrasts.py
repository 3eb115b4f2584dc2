"""The two ways to set one prevalence against another, as differences on some scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Floats


@dataclass(frozen=True)
class Contrast:
    """The contrast is `back(scale(first) - scale(second))`."""

    scale: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


def _log(p: Floats) -> Floats:
    # Finite, so that 0 against 0 is no NaN, yet so low that any ratio to it overflows or vanishes.
    return np.where(p > 0, np.log(np.maximum(p, 1e-300)), -2000.0)


def _exp(x: Floats) -> Floats:
    return np.where(x > 700, np.inf, np.exp(np.minimum(x, 700)))


DIFFERENCE = Contrast(np.asarray, np.asarray)
RATIO = Contrast(_log, _exp)
