"""The logit-normal law of a cluster's prevalence: p = expit(mu + sd Z), for a standard normal Z."""

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.numerics.gaussian import Rule, trapezoid_rule

# expit has poles at a distance of pi, so a step of 1 in the logit leaves an error of exp(-2 pi^2), or 3e-9.
_LOGIT_STEP = 1.0
_LARGEST_EXPONENT = 700


def logit_normal_rule(sd: float, power: int = 1, logit_step: float = _LOGIT_STEP) -> Rule:
    """Nodes for E[p^power]. That of a rare infection comes from clusters up to power * sd standard deviations out."""
    return trapezoid_rule(logit_step / sd, shift=power * sd)


def logit_mean(mu: Floats, sd: float) -> Floats:
    """logit E[p]."""
    z, weights = logit_normal_rule(sd)
    # By symmetry only means below a half are needed, and those keep their relative precision.
    odds_against = np.exp(np.minimum(np.abs(mu) - sd * z[:, None], _LARGEST_EXPONENT))
    mean = weights @ (1 / (1 + odds_against))
    return np.copysign(np.log(mean / (1 - mean)), mu)
