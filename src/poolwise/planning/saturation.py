"""A survey is saturated when every pool is infected.

The results then set no upper limit, and a finite estimate is a constant. A pool size that makes that constant land
near the truth would look precise, so no design is advised in which saturation is likely.
"""

from typing import Any

import numpy as np

from poolwise.numerics.arrays import Floats

MOST_SATURATED = 0.05
# Keeps the logarithm below finite and away from 0.
_LEAST_CHANCE = 1e-15


def fewest_unsaturated(any_clean: Any) -> Floats:
    """The least n with (1 - any_clean)^n <= MOST_SATURATED.

    It counts pools or clusters, each of which has a clean pool with chance `any_clean`.
    """
    any_clean = np.clip(any_clean, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.ceil(np.log(MOST_SATURATED) / np.log1p(-any_clean))
