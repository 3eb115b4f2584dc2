"""Weak priors for a regression, on the scale of its predictor."""

import numpy as np

from poolwise.inference.latent.spreads import SpreadPrior, Spreads
from poolwise.numerics.arrays import Floats

COEFFICIENT_SD, INTERCEPT_SD, SPREAD_SD = 2.5, 10.0, 1.5


def weak_factor(x: Floats) -> Floats:
    """F with beta = F u for standard normal u, given a row of x for each covariate.

    A covariate of two values changes the predictor with the SD 2.5, and so does a rise of two SDs in any other. The
    predictor at the covariates' means has the SD 10, which each has where there is no intercept.
    """
    ranges = np.ptp(x, axis=1)
    if ranges.all():
        return np.diag(INTERCEPT_SD / np.abs(x).max(axis=1))
    has_two = ((x == x.min(axis=1, keepdims=True)) | (x == x.max(axis=1, keepdims=True))).all(axis=1)
    intercept, units = int(np.argmin(ranges)), np.where(has_two, ranges, 2 * x.std(axis=1))
    sds = np.divide(COEFFICIENT_SD, units, out=np.zeros(len(x)), where=ranges > 0)
    factor = np.diag(sds)
    factor[intercept] = -x.mean(axis=1) * sds / x[intercept, 0]
    factor[intercept, intercept] = INTERCEPT_SD / abs(x[intercept, 0])
    return factor


def weak_spreads(spreads: Spreads) -> SpreadPrior:
    """Each entry of theta has a normal prior of SD 1.5, folded at 0 on the diagonal."""
    return SpreadPrior(spreads.is_diagonal, spreads.is_diagonal.astype(float), precision=SPREAD_SD**-2)
