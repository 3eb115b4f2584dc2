"""The estimating options of any command, turned into methods."""

from collections.abc import Sequence
from dataclasses import replace

from poolwise.api.options.assay import AnyAssay
from poolwise.api.options.estimators import CLASSICAL, ESTIMATORS
from poolwise.api.options.method import MethodOptions
from poolwise.api.options.parsing import Threshold
from poolwise.api.options.protocols import MixedPoolOptions, RetestOptions
from poolwise.api.options.smoothing import ForecastOption
from poolwise.errors import InputError, mention
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.presets import PRESETS, Preset
from poolwise.inference.strata.priors import DefaultPrior, Smooth


def as_prevalence(threshold: Threshold | None, per: float) -> float | None:
    if threshold is None:
        return None
    share = threshold.value if threshold.is_percentage else threshold.value / per
    if not 0 < share < 1:
        cause = f"{mention('threshold')} is in the units of {mention('per')}, so it must be below {per:,.12g}."
        raise InputError(cause, "threshold", "For a percentage, write 0.05%.")
    return share


def methods_of(
    options: MethodOptions,
    estimators: Sequence[str] | None,
    threshold: float | None = None,
    absent: float | None = None,
    with_prior: bool = True,
) -> list[Method]:
    """One method for each estimator asked for, with the defaults filled in. Not `with_prior`, as if none were given."""
    like = PRESETS[options.like] if options.like else None
    own_prior = options.prior if with_prior else None
    has_own_prior = own_prior is not None and not isinstance(own_prior, DefaultPrior)
    if isinstance(own_prior, Smooth) and (like or absent):
        option = "like" if like else "prior_absent"
        raise InputError(f"{mention(option)} cannot go with {mention('prior', 'smooth')}.", option, "Give one of them.")
    if own_prior and own_prior.from_the_strata and isinstance(options, AnyAssay):
        options.need_known_accuracy(mention("prior", own_prior))
    if isinstance(own_prior, Smooth) and isinstance(options, RetestOptions):
        options.need_independent_pools(mention("prior", "smooth"), "Use another prior")
    prior = own_prior or (like.prior if like else None) or DefaultPrior()
    usual = "median" if isinstance(prior, Smooth) else _usual_estimator(like, has_own_prior)
    methods = []
    for name in dict.fromkeys(estimators or [usual]):
        interval = options.interval or _usual_interval(name, like, has_own_prior)
        if interval == "skew-score" and not options.interval and _has_only_a_likelihood(options):
            interval = "likelihood"
        if isinstance(prior, Smooth) and interval == "hpd" and not options.interval:
            # The shortest interval of a skewed posterior gives up its upper tail, and with it the hot spots.
            interval = "equal-tailed"
        methods.append(
            Method(ESTIMATORS[name], interval, prior, absent or 0.0, options.level, options.bound, threshold, like)
        )
    if with_prior and not any(method.uses_prior for method in methods):
        options.refuse(
            MethodOptions.prior,
            reason="has no effect on a classical estimator and interval",
            remedy=f"Leave it out, or add {mention('interval', 'hpd')}.",
        )
    if options.interval == "blaker" and options.bound != "both":
        remedy = f"For a one-sided bound use {mention('interval', 'exact')}."
        raise InputError("Blaker's interval has two sides.", "bound", remedy)
    return methods


def _has_only_a_likelihood(options: MethodOptions) -> bool:
    """With no score test to go with it."""
    return (
        (isinstance(options, AnyAssay) and options.doubt is not None)
        or (isinstance(options, RetestOptions) and options.has_retests)
        or (isinstance(options, MixedPoolOptions) and options.mixed_pools)
    )


def method_of(options: MethodOptions, estimator: str | None, threshold: float | None = None) -> Method:
    return methods_of(options, [estimator] if estimator else None, threshold)[0]


def is_smoothed(options: MethodOptions) -> bool:
    """Also refuses a forecast without smoothing."""
    if isinstance(options, ForecastOption) and options.ahead and not isinstance(options.prior, Smooth):
        options.refuse(ForecastOption.ahead, reason=f"needs {mention('prior', 'smooth')}")
    return isinstance(options.prior, Smooth)


def pair_method(options: MethodOptions, estimator: str | None) -> Method:
    """The method for a difference between two groups."""
    # Loaded here, so that the commands that compare nothing start sooner.
    from poolwise.inference.compare.pairs import check_interval

    method = method_of(options, estimator)
    if method.interval == "hpd" and not options.interval:
        method = replace(method, interval="equal-tailed")
    check_interval(method)
    return method


def _usual_estimator(like: Preset | None, has_own_prior: bool) -> str:
    if like:
        return like.estimator.name
    return "mean" if has_own_prior else "mode"


def _usual_interval(estimator: str, like: Preset | None, has_own_prior: bool) -> str:
    # The minimum infection rate is no estimate of the prevalence, so only its own interval is about it.
    if estimator == "mir":
        return "mir"
    if like:
        return like.interval
    if estimator in CLASSICAL:
        return "skew-score"
    return "hpd" if has_own_prior else "guarded"
