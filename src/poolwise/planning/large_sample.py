"""Normal approximations. They start the searches, and do not decide a plan unless its report says so."""

from typing import Any

from poolwise.model.accuracy import Doubt
from poolwise.model.assay import Assay
from poolwise.model.information import pool_information, pool_response
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.normal import limit_z

MOST_POOLS_WITH_DOUBT = 10_000
"""That a plan will search up to, where the accuracy is uncertain."""


def variance_per_pool(prevalence: Any, size: Any, assay: Assay) -> Floats:
    """The large-sample variance of the MLE of p, times the number of pools.

    By the delta method it is (dp/dt)^2 / I(t) = (1 - p)^2 / I(t), for one pool's information I about the hazard t.
    """
    return (1 - prevalence) ** 2 / pool_information(assay.at_mean, size, hazard(prevalence))


def variance_from_accuracy(prevalence: Any, size: Any, assay: Assay) -> Floats:
    """What an uncertain accuracy gives to a pool's chance of testing positive, which is linear in Se and in Sp."""
    doubt = assay.doubt or Doubt()
    se_error, sp_error = (each.sd if each else 0.0 for each in (doubt.sensitivity, doubt.specificity))
    found, clean = assay.at(1.0, 1.0).positive_chance(prevalence, size), Assay().chances(size, hazard(prevalence))[1]
    return (se_error * found) ** 2 + (sp_error * clean) ** 2


def lasting_variance(prevalence: Any, size: Any, assay: Assay) -> Floats:
    """That of the estimate of p from endless pools: the accuracy's, over (d pi / dp)^2."""
    slope = size * pool_response(assay.at_mean, size, hazard(prevalence)).slope / (1 - prevalence)
    return variance_from_accuracy(prevalence, size, assay) / slope**2


def width_in_errors(level: float, bound: str) -> float:
    """An interval's width, or a one-sided bound's distance from the truth, in standard errors."""
    z = limit_z(level, bound)
    return 2 * z if bound == "both" else z
