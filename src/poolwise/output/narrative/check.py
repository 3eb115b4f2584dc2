"""What `check` says."""

import numpy as np

from poolwise.errors import mention
from poolwise.inference.size_check import SizeCheck
from poolwise.output.cell_text import p_words
from poolwise.output.display import level_text

TITLE = "Positivity by pool size"
TITLE_WITH_CLUSTERING = "Clustering, and positivity by pool size"
SIZES_UNCHECKED = "The effect of pool size was not tested: no stratum has several sizes and both results."
SIZES_IN_DOUBT = "The test of pool size takes the pools as independent, so clustering can mislead it."
METHOD = (
    "A pool of k was taken to be infected with chance 1 - exp(-t k^g), with its own t for each stratum. The usual "
    "model has g = 1, which was tested by the likelihood ratio; the limits for g are profile-likelihood limits, "
    "sought from -1 to 3 and blank if beyond. Strata with one pool size, or without both results, say nothing about g "
    "and were left out."
)


def _exponent_words(found: SizeCheck, level: float) -> str:
    has_lower, has_upper = np.isfinite([found.lower, found.upper])
    if has_lower and has_upper:
        limits = f"interval {found.lower:.2f} to {found.upper:.2f}"
    elif has_lower:
        limits = f"interval from {found.lower:.2f}, with no upper limit found"
    elif has_upper:
        limits = f"interval up to {found.upper:.2f}, with no lower limit found"
    else:
        limits = "interval with neither limit found"
    value = "has no estimate" if np.isnan(found.exponent) else f"is {found.exponent:.2f}"
    return f"the exponent {value} ({level_text(level)} {limits})"


def _large_pools_fall_short(found: SizeCheck) -> bool:
    """The exponent may have a limit but no estimate."""
    return found.upper < 1 or found.exponent < 1


def summary(found: SizeCheck, level: float) -> str:
    departs = found.p_value < 1 - level
    if not departs and np.isnan([found.lower, found.upper]).any():
        verdict = "The data cannot tell how positivity rises with pool size, for want of pools or of a range of sizes"
    elif not departs:
        verdict = "The results show no clear departure from the model"
    elif _large_pools_fall_short(found):
        verdict = "Large pools are positive less often than the model says, as with dilution or clumped infection"
    else:
        verdict = (
            "Large pools are positive more often than the model says, as when large catches come where infection is "
            "common"
        )
    return f"{verdict}: {_exponent_words(found, level)} against 1, {p_words(found.p_value)}."


def dilution_notices(found: SizeCheck | None, level: float) -> tuple[str, ...]:
    if not found or found.p_value >= 1 - level or not _large_pools_fall_short(found):
        return ()
    if found.counts.dilution:
        return (f"Large pools fall short by more than {mention('dilution')} allows for.",)
    return (
        f"If the test loses sensitivity in large pools, give its validation figures as {mention('dilution')}, and "
        "check again. Left out, dilution makes the prevalence look too low.",
    )
