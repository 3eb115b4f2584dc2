"""The scales of prevalence: p, the hazard t = -log(1 - p), and u = log t.

A pool of k is clean with chance exp(-kt), so formulas are written in t. Searches and integrals run in
u, where a step is a relative change and 1e-9 is as easy as 0.5.
"""

import numpy as np
from numpy.typing import ArrayLike

from poolwise.numerics.arrays import Floats

# Searches stop at U_ZERO and U_ONE, which stand for prevalences of 0 and 1.
U_ZERO = -80.0
U_ONE = float(np.log(40.0))
# A prior with a spike at p = 1 has mass at hazards that p cannot tell apart; integrals run on to here.
U_END = 30.0


def hazard(p: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return -np.log1p(-np.asarray(p, dtype=float))


def prevalence(u: Floats) -> Floats:
    return -np.expm1(-np.exp(u)) * (u != U_ZERO)


def log_hazard(p: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(hazard(p))


def searchable(p: ArrayLike) -> Floats:
    """The log hazard, with prevalences of 0 and 1 at the ends of the search range."""
    return np.clip(log_hazard(p), U_ZERO, U_ONE)
