"""Roughly how many times its sampling so far would take an interval clear of a threshold, if the estimate stays.

On a scale where the variance does not depend on the truth, a limit's distance from the estimate falls as the root
of the sample's size. So the sampling must grow by

    times = (distance to the limit / distance to the threshold)^2

That scale is the arcsine of the root of a pool's chance of being positive, and for an index its square root.
"""

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.planning.large_sample import lasting_variance, variance_per_pool

MOST_TIMES = 50
"""Beyond this, the answer turns on digits of the estimate that are only noise."""
# The rule is a large-sample one, and positives come in whole numbers.
_ALLOWANCE = 1.25


def _times(estimate: Floats, limit: Floats, threshold: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        times = _ALLOWANCE * ((limit - estimate) / (threshold - estimate)) ** 2
    return np.where(np.isnan(times), np.inf, np.maximum(times, _ALLOWANCE))


def times_for_an_index(estimate: Floats, limit: Floats, threshold: Floats) -> Floats:
    """`limit` is the one on the threshold's side of the estimate."""
    return _times(np.sqrt(estimate), np.sqrt(limit), np.sqrt(threshold))


def times_for_a_prevalence(
    estimate: Floats, limit: Floats, threshold: Floats, *, pools: Floats, size: Floats, assay: Assay
) -> tuple[Floats, Floats]:
    """With the test's accuracy as uncertain as it is, and if all of the interval's width were due to sampling."""
    size = np.round(size)

    def steady(prevalence: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.arcsin(np.sqrt(assay.at_mean.positive_chance(np.nan_to_num(prevalence), size)))

    times = _times(steady(estimate), steady(limit), steady(threshold))
    if not assay.doubt:
        return times, times
    # The variance must fall to 1 / times of what it is, and only the share that is due to sampling can fall.
    lasting = lasting_variance(threshold, size, assay)
    of_sampling = 1 - lasting / (lasting + variance_per_pool(threshold, size, assay) / pools)
    room = np.maximum(1 / times - (1 - of_sampling), 0)
    with np.errstate(divide="ignore"):
        return of_sampling / room, np.maximum(times * of_sampling, _ALLOWANCE)
