"""The mean of the logit-normal law: P = E[expit(mu + sd Z)], for a standard normal Z."""

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.numerics.grids import Interpolation

_EXACT_SDS = 48


def _logit_mean_at(mu: Floats, sd: float) -> Floats:
    # The trapezoid rule's error is about exp(-2 pi^2 / (sd * step)). The mean of a rare infection comes from
    # clusters up to sd standard deviations out.
    z = np.arange(-7, 7.5 + min(sd, 13), min(0.7, 1 / sd))
    weight = np.exp(-z * z / 2)
    # By symmetry only means below a half are needed, and those keep their relative precision.
    mean = weight @ (1 / (1 + np.exp(np.minimum(np.abs(mu) - sd * z[:, None], 700)))) / weight.sum()
    return np.copysign(np.log(mean / (1 - mean)), mu)


def logit_mean(mu: Floats, sd: Floats) -> Floats:
    """logit P, with the axes of `sd` and then that of `mu`. Among many SDs, it is interpolated."""
    if sd.ndim == 1:
        return np.stack([_logit_mean_at(mu, value) for value in sd.tolist()])
    knots = np.linspace(np.arcsinh(sd.min()), np.arcsinh(sd.max()), _EXACT_SDS)
    exact = logit_mean(mu, np.sinh(knots))
    between = Interpolation(knots[None], np.arcsinh(sd).ravel())
    return between.of(exact.T[:, None])[:, 0].T.reshape(*sd.shape, len(mu))
