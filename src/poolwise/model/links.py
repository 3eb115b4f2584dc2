"""Links between a linear predictor and an individual's prevalence, as the hazard and its two derivatives."""

from collections.abc import Callable

import numpy as np

from poolwise.model.likelihood import Slopes
from poolwise.numerics.arrays import Floats

Link = Callable[[Floats], Slopes]


def _logit(eta: Floats) -> Slopes:
    odds = np.exp(eta.clip(-100, 200))
    p = odds / (1 + odds)
    return np.log1p(odds), p, p / (1 + odds)


def _cloglog(eta: Floats) -> Slopes:
    t = np.exp(eta.clip(-100, 30))
    return t, t, t


def _probit(eta: Floats) -> Slopes:
    from scipy.special import log_ndtr

    eta = eta.clip(-14, 1e3)
    t = -log_ndtr(-eta)
    rate = np.exp(t - eta * eta / 2) / np.sqrt(2 * np.pi)
    return t, rate, rate * (rate - eta)


LINKS: dict[str, Link] = {"logit": _logit, "cloglog": _cloglog, "probit": _probit}
