"""Links from a linear predictor eta to an individual's hazard t = -log(1 - p), with its derivatives in eta.

Each cuts eta to a range outside which p is 0 or 1 for every purpose, and exp would overflow.
"""

from collections.abc import Callable

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.numerics.derivatives import Derivatives

Link = Callable[[Floats], Derivatives]


def logit(eta: Floats) -> Derivatives:
    """t = log(1 + exp(eta)), so t' = p and t'' = p (1 - p)."""
    odds = np.exp(eta.clip(-100, 200))
    p = odds / (1 + odds)
    return Derivatives(np.log1p(odds), p, p / (1 + odds))


def cloglog(eta: Floats) -> Derivatives:
    """t = exp(eta)."""
    t = np.exp(eta.clip(-100, 30))
    return Derivatives(t, t, t)


def probit(eta: Floats) -> Derivatives:
    """t = -log Phi(-eta). Its slope is the inverse Mills ratio r = phi(eta) / Phi(-eta), and t'' = r (r - eta)."""
    from scipy.special import log_ndtr

    eta = eta.clip(-14, 1e3)
    t = -log_ndtr(-eta)
    mills = np.exp(t - eta * eta / 2) / np.sqrt(2 * np.pi)
    return Derivatives(t, mills, mills * (mills - eta))


LINKS: dict[str, Link] = {"logit": logit, "cloglog": cloglog, "probit": probit}
