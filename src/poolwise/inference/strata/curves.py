"""The densities of one stratum's prior and posterior, on the scale of the prevalence."""

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.posterior import Posteriors
from poolwise.model.scale import U_END, U_ZERO, log_hazard
from poolwise.numerics.arrays import Floats

# The exponential of anything much lower underflows.
_LOWEST_LOG_HAZARD = -700
# A log density whose slope at an end of the range is below this has levelled off there.
_FLAT_SLOPE = 1e-9


def posterior_log_density(posterior: Posteriors, p: Floats) -> Floats:
    """log f(p) = log(likelihood x prior) - log(its integral) + log P(p > 0), for the part that is not at 0."""
    u = log_hazard(p.clip(0, 1)).clip(_LOWEST_LOG_HAZARD, U_END)
    height = posterior.in_p.value(u[:, None])[:, 0]
    height[p == 0] = _limit(posterior, U_ZERO, outward=-1)
    height[p == 1] = _limit(posterior, U_END, outward=1)
    height += np.log(posterior.prob_present[0]) - posterior.density.log_integral[0]
    return np.where((p < 0) | (p > 1), -np.inf, height)


def _limit(posterior: Posteriors, end: float, outward: int) -> float:
    """At an end of the range the density is 0, infinite, or flat at its limit."""
    place = np.array([end])
    slope = outward * posterior.in_p.derivatives(place)[1][0]
    return posterior.in_p.value(place)[0] if abs(slope) < _FLAT_SLOPE else np.copysign(np.inf, slope)


def prior_density(fit: Fit, p: Floats) -> Floats:
    """Of the part that is not at 0, for p strictly between 0 and 1."""
    kernel = fit.prior.alone(fit.counts).tilted(rate=-1)
    log_density = kernel.value(log_hazard(p)[:, None])[:, 0] - fit.prior.log_integral(fit.counts)[0]
    return np.exp(log_density) * (1 - fit.absent)
