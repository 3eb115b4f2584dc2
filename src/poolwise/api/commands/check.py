"""`poolwise check`: whether positivity rises with pool size as the model says."""

from __future__ import annotations

import numpy as np

from poolwise.api.methods import assay_words, signed
from poolwise.api.options import shared as opt
from poolwise.api.reading import context, read_survey
from poolwise.api.registry import Given, command
from poolwise.inference.size_check import SizeCheck, check_sizes
from poolwise.numerics.arrays import sums
from poolwise.report.display import percent, shown
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result
from poolwise.report.table import constant

_MOST_CLASSES = 12
_METHOD = (
    "A pool of k was taken to be infected with chance 1 - exp(-t k^g), with its own t for each stratum. The usual "
    "model has g = 1, which was tested by the likelihood ratio; the limits for g are profile-likelihood limits, "
    "sought from -1 to 3 and blank if beyond. Strata with one pool size, or without both results, say nothing about g "
    "and were left out."
)


@command
def check(
    data: opt.Data = None,
    *,
    size: opt.Size = None,
    result: opt.ResultColumn = None,
    positives: opt.Positives = None,
    pools: opt.Pools = None,
    pool_id: opt.PoolId = None,
    label: opt.Label = None,
    where: opt.Where = None,
    allow_dependent: opt.AllowDependent = None,
    sheet: opt.SheetName = None,
    encoding: opt.Encoding = None,
    by: opt.By = None,
    date: opt.Date = None,
    period: opt.Period = None,
    day_first: opt.DayFirst = False,
    month_first: opt.MonthFirst = False,
    merge: opt.MergeLabels = None,
    level: opt.Level = 0.95,
    sensitivity: opt.Sensitivity = 1.0,
    specificity: opt.Specificity = 1.0,
    config: opt.Config = None,
) -> Result:
    """Test whether positivity rises with pool size as the model says.

    The exponent is 1 if it does, and less if large pools fall short, as dilution would make them.
    Strata each keep their own prevalence in one common test.

    >>> check(positives=[10, 12], pools=[100, 100], size=[5, 50])["exponent"].round(2)
    array([0.08, 0.08])
    """
    given = Given(**locals())
    survey = read_survey(given)
    found = check_sizes(survey.counts, given.level)
    counts = found.counts
    sizes, group = np.unique(counts.size, return_inverse=True)
    if len(sizes) > _MOST_CLASSES:
        classes = np.floor(_MOST_CLASSES * 0.999 * np.log(sizes / sizes[0]) / np.log(sizes[-1] / sizes[0]))
        group = np.unique(classes, return_inverse=True)[1][group]
    rows = group.max() + 1
    tested = sums(group, counts.pools, rows)
    test = {name: getattr(found, name) for name in ("exponent", "lower", "upper", "p_value")} | {"level": given.level}
    table = {
        "size": sums(group, counts.pools * counts.size, rows) / tested,
        "pools": tested.astype(np.int64),
        "positives": sums(group, counts.positives, rows).astype(np.int64),
        "expected": sums(group, found.expected, rows),
    } | {name: constant(value, rows) for name, value in test.items()}
    return Result(
        "Positivity by pool size",
        table,
        tuple(test),
        _summary(found, given.level),
        signed(_METHOD, assay_words(counts)),
        _picture=_picture,
        **context(given, *survey.sheets),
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
    return f"the exponent {value} ({percent(level, 8)} {limits})"


def _summary(found: SizeCheck, level: float) -> str:
    departs = found.p_value < 1 - level
    if not departs and np.isnan([found.lower, found.upper]).any():
        verdict = "The data cannot tell how positivity rises with pool size, for want of pools or of a range of sizes"
    elif not departs:
        verdict = "The results show no clear departure from the model"
    elif found.upper < 1 or found.exponent < 1:
        verdict = "Large pools are positive less often than the model says, as with dilution or clumped infection"
    else:
        verdict = (
            "Large pools are positive more often than the model says, as when large catches come where infection is "
            "common"
        )
    return f"{verdict}: {_exponent_words(found, level)} against 1, p = {shown(found.p_value, 2)}."


def _picture(result: Result) -> Picture:
    size, pools = result["size"], result["pools"]
    lines = [
        Line("expected", size, result["expected"] / pools),
        Line("observed", size, result["positives"] / pools, "points"),
    ]
    return [Chart("pool size", "share of pools positive", lines)]
