"""`poolwise plan prior`."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from poolwise.api.commands.plan import shared
from poolwise.api.methods import signed
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.options.estimators import BAYESIAN
from poolwise.api.reading import checked_assay, context
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.priors import Beta
from poolwise.planning.designs.prior_choice import LEAST_BETA, PriorChoice, from_belief
from poolwise.report.display import counted, percent, shown
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result
from poolwise.report.table import constant

Alpha = Annotated[
    opt.Number, Option(parse.within(0, 1e6, "(]"), "A", "The prior's alpha (default: 1, or the best for a range).")
]
Family = Annotated[opt.Text, Option(parse.one_of(("beta", "pool-beta")), "NAME", "beta (the default) or pool-beta.")]
Estimator = Annotated[opt.Text, Option(parse.one_of(BAYESIAN), "NAME", f"{', '.join(BAYESIAN)} (default: mean).")]
Guess = Annotated[
    opt.Number, Option(parse.within(0, 1, "[)"), "P", "The likeliest prevalence, in place of --prevalence.")
]
AtMost = Annotated[
    opt.Number, Option(parse.prevalence, "P", "A prevalence that you are sure, to --confidence, is not exceeded.")
]


@command
def prior(
    *,
    prevalence: opt.PrevalenceRange = None,
    pools: opt.PoolCount = None,
    size: opt.PoolSize = None,
    alpha: Alpha = None,
    prior: Family = None,
    estimator: Estimator = None,
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    guess: Guess = None,
    at_most: AtMost = None,
    confidence: shared.Confidence = None,
    config: opt.Config = None,
) -> Result:
    """Choose a Beta prior, and give the text to paste after --prior.

    For one prevalence, it has the least MSE there, as in the thesis. For a range, it has the least worst-case
    MSE relative to the default method. For a guess and a limit, it is the Beta that says just that.

    >>> prior(prevalence=0.01, pools=25, size=10)["beta"].round().item()
    174.0
    """
    given = Given(**locals())
    if given.guess is not None or given.at_most is not None:
        return _from_belief(given)
    refuse(given, "confidence", "needs --guess and --at-most")
    require(given, "prevalence", "pools", "size")
    assay = checked_assay(given.sensitivity, given.specificity)
    choice = PriorChoice(
        given.pools, given.size, assay, BAYESIAN[given.estimator or "mean"], given.prior == "pool-beta"
    )
    low, high = given.prevalence
    best = (
        choice.for_range(low, high, given.alpha)
        if low < high
        else (given.alpha or 1, choice.for_prevalence(low, given.alpha or 1))
    )
    a, b = _rounded(*best)
    truths = np.geomspace(low, high, 41 if low < high else 1)
    mse = choice.mse_at(truths)
    own, default = mse(choice.method(a, b)), mse(Method(interval=None))
    below, above = choice.break_even(a, b, low, high)
    figures = {
        "mse": own.max(),
        "default_mse": default.max(),
        "mse_ratio": (own / default).max(),
        "loses_below": below,
        "loses_above": above,
    }
    flags = f"--prior {choice.prior(a, b)}" + f" --estimator {choice.estimator.name}" * (
        choice.estimator.name != "mean"
    )
    claim = (
        f"From {percent(low)} to {percent(high)}, its MSE is at most {shown(figures['mse_ratio'], 3)} of the default "
        "method's."
        if low < high
        else f"This assumes that the true prevalence is {percent(low)}: there its MSE is "
        f"{shown(figures['mse_ratio'], 3)} of the "
        "default method's. If you do not know the prevalence, give a range."
    )
    losses = " and ".join(f"{side} {percent(p)}" for side, p in (("below", below), ("above", above)) if not np.isnan(p))
    if figures["mse_ratio"] > 1:
        claim, losses = f"{claim} No prior beats the default over all of that, so prefer to leave --prior out.", ""
    notices = ("The MSE still falls as beta nears 0, so this is only the least beta that was tried.",) * bool(
        b < 1.1 * LEAST_BETA
    )

    def picture(_: Result) -> Picture:
        p = np.geomspace(low / 10, min(10 * high, 0.9), 120)
        marks = {"planned for": low} | ({"": high} if low < high else {})
        line = Line(str(choice.prior(a, b)), p, choice.ratio(a, b, p))
        return [Chart("true prevalence", "MSE over the default method's", [line], True, True, marks, {"": 1.0})]

    return Result(
        "A prior for the design",
        _row(prior=str(choice.prior(a, b)), alpha=a, beta=b, estimator=choice.estimator.name, **figures),
        summary=f"The best is {flags}. {claim}" + f" It starts to lose to the default {losses}." * bool(losses),
        method=signed(f"MSEs are exact sums over the outcomes of {counted(given.pools, 'pool')} of {given.size}."),
        _picture=picture,
        **context(given, notices=notices),
    )


def _rounded(alpha: float, beta: float) -> tuple[float, float]:
    return float(f"{alpha:.6g}"), float(f"{beta:.6g}")


def _row(**values: Any) -> dict[str, Any]:
    return {name: constant(value, 1) for name, value in values.items()}


def _from_belief(given: Given) -> Result:
    require(given, "guess", "at_most")
    refuse(given, "prevalence pools size alpha prior estimator", "cannot go with --guess, which needs no design")
    if given.sensitivity * given.specificity < 1:
        refuse(
            given,
            "sensitivity" if given.sensitivity < 1 else "specificity",
            "cannot go with --guess, which needs no design",
        )
    sure = given.confidence or 0.95
    if not given.guess < given.at_most < sure:
        refuse(given, "at_most", f"must lie above --guess, and below {sure:g}, where even a flat prior would say more")
    belief = Beta(*_rounded(*from_belief(given.guess, given.at_most, sure)))

    def picture(_: Result) -> Picture:
        from scipy.special import betaln

        p = np.linspace(0, min(2 * given.at_most, 1), 301)[1:-1]
        density = np.exp(
            (belief.alpha - 1) * np.log(p) + (belief.beta - 1) * np.log1p(-p) - betaln(belief.alpha, belief.beta)
        )
        lines = [
            Line(str(belief), p, density),
            Line(percent(sure), p[p <= given.at_most], density[p <= given.at_most], "area"),
        ]
        return [Chart("prevalence", "density", lines, x_marks={"guess": given.guess})]

    return Result(
        "A prior from a belief",
        _row(prior=str(belief), alpha=belief.alpha, beta=belief.beta, mean=belief.alpha / (belief.alpha + belief.beta)),
        summary=(
            f"Use --prior {belief}. It peaks at {percent(given.guess)}, and is {percent(sure)} sure of at most "
            f"{percent(given.at_most)}."
        ),
        method=signed("The Beta distribution with that mode and that quantile."),
        _picture=picture,
        **context(given),
    )
