"""Normal approximations. They start the searches, and do not decide a plan unless its report says so."""

from typing import Any

from poolwise.model.assay import Assay
from poolwise.model.information import pool_information
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.normal import limit_z


def variance_per_pool(prevalence: Any, size: Any, assay: Assay) -> Floats:
    """The large-sample variance of the MLE of p, times the number of pools.

    By the delta method it is (dp/dt)^2 / I(t) = (1 - p)^2 / I(t), for one pool's information I about the hazard t.
    """
    return (1 - prevalence) ** 2 / pool_information(assay, size, hazard(prevalence))


def width_in_errors(level: float, bound: str) -> float:
    """An interval's width, or a one-sided bound's distance from the truth, in standard errors."""
    z = limit_z(level, bound)
    return 2 * z if bound == "both" else z
