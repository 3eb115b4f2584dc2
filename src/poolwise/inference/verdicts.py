"""An interval against a threshold."""

import numpy as np

from poolwise.numerics.arrays import Floats, Texts

ABOVE, BELOW, INCONCLUSIVE = "above", "below", "inconclusive"


def verdicts(lower: Floats, upper: Floats, threshold: float) -> Texts:
    """Above or below where the whole interval is, and None where there is no interval."""
    words = np.full(len(lower), INCONCLUSIVE, dtype=object)
    words[upper < threshold] = BELOW
    words[lower > threshold] = ABOVE
    words[np.isnan(upper)] = None
    return words
