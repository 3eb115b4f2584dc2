"""The estimating options of any command, turned into methods; and those methods put into words."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise import __version__
from poolwise.api.options.estimators import CLASSICAL, ESTIMATORS
from poolwise.api.registry import Given, refuse
from poolwise.errors import InputError
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.presets import PRESETS
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Texts
from poolwise.report.display import percent, shown
from poolwise.report.narrative.priors import prior_description
from poolwise.report.roles import Meaning, Role, Roles, estimate_roles
from poolwise.report.table import constant

SETTINGS = ("per", "level", "estimator", "interval", "prior", "bound", "like", "threshold")

ESTIMATOR_WORDS = {
    "mode": "the posterior mode",
    "mean": "the posterior mean",
    "median": "the posterior median",
    "relative": "the Bayes estimate under relative squared loss, 1 / E[1/p]",
    "mean-approx": "Luo's approximation to the posterior mean",
    "relative-approx": "Luo's approximation to the Bayes estimate under relative squared loss",
    "mle": "maximum likelihood",
    "firth": "Firth's bias-reduced maximum likelihood",
    "gart": "Gart's bias-corrected maximum likelihood",
    "mir": "the minimum infection rate",
}
_INTERVALS = {
    "guarded": (
        "highest posterior density limits, widened to the likelihood-ratio limit and to the exact bound from the "
        "negative pools alone, so that the prior supplies no bound that the data do not"
    ),
    "hpd": "highest posterior density limits",
    "equal-tailed": "posterior quantiles",
    "skew-score": "skewness-corrected score limits",
    "bc-skew-score": "bias- and skewness-corrected score limits",
    "score": "score limits",
    "likelihood": "likelihood-ratio limits",
    "wald": "Wald limits",
    "mir": "Wald limits on the minimum infection rate",
    "exact": "exact limits (Clopper-Pearson for one pool size, Hepworth's for several)",
    "mid-p": "mid-P exact limits",
    "blaker": "Blaker's exact limits",
    "agresti-coull": "Agresti-Coull limits",
    "soc": "Cai's second-order corrected limits",
    "unpooled-wilson": "Wilson's limits, as if each individual had been tested alone",
    "poolscreen-likelihood": "likelihood-ratio limits at PoolScreen's wider cut-off",
    "bingroup2-soc": "Cai's second-order corrected limits, centred as in binGroup2",
}


def threshold_of(given: Given) -> float | None:
    """As a prevalence."""
    if given.threshold is None:
        return None
    value, is_percentage = given.threshold
    if not 0 < (share := value if is_percentage else value / given.per) < 1:
        raise InputError(
            f"--threshold is in the units of --per, so it must be below {given.per:,.12g}. "
            "For a percentage, write 0.05%.",
            "threshold",
        )
    return share


def methods_of(given: Given, threshold: float | None = None) -> list[Method]:
    """One method for each estimator asked for, with the defaults filled in."""
    like = PRESETS.get(getattr(given, "like", None) or "")
    chosen = None if isinstance(given.prior, DefaultPrior) else given.prior
    prior = given.prior or (like and like.prior) or DefaultPrior()
    estimators = (given.estimator,) if isinstance(given.estimator, str) else given.estimator
    methods = []
    for estimator in dict.fromkeys(estimators or [like.estimator.name if like else "mean" if chosen else "mode"]):
        usual = "skew-score" if estimator in CLASSICAL else "hpd" if chosen else "guarded"
        if like:
            usual = like.interval
        # The minimum infection rate is no estimate of the prevalence, so only its own interval is about it.
        interval = given.interval or ("mir" if estimator == "mir" else usual)
        absent = getattr(given, "prior_absent", None) or 0.0
        methods.append(
            Method(ESTIMATORS[estimator], interval, prior, absent, given.level, given.bound, threshold, like)
        )
    if not any(method.uses_prior for method in methods):
        refuse(
            given, "prior", "has no effect on a classical estimator and interval. Leave it out, or add --interval hpd"
        )
    if given.interval == "blaker" and given.bound != "both":
        raise InputError("Blaker's interval has two sides. For a one-sided bound use --interval exact.", "bound")
    return methods


def settings_columns(method: Method, per: float, rows: int) -> dict[str, NDArray[Any]]:
    """For rows that each sum up a method, its stand-ins included."""
    values = {
        "per": int(per) if float(per).is_integer() else per,
        "level": method.level,
        "estimator": method.estimator_name,
        "interval": method.interval,
        "prior": str(method.prior) if method.uses_prior else None,
    }
    if method.bound != "both":
        values["bound"] = method.bound
    if method.like:
        values["like"] = next(name for name, preset in PRESETS.items() if preset is method.like)
    return {name: constant(value, rows) for name, value in values.items()}


def served_by_columns(found: Estimates, per: float) -> dict[str, NDArray[Any]]:
    """For rows that each come from one method: its settings, with which the row can be made again."""
    settings = [settings_columns(replace(method, like=None), per, 1) for method in found.methods]
    usual = {"bound": constant("both", 1)}
    return {
        name: np.concatenate([(usual | row)[name] for row in settings])[found.served_by]
        for name in max(settings, key=len)
    }


def prevalence_roles(per: float) -> Roles:
    return {
        **dict.fromkeys(("pools", "positives", "clusters", "history_years"), Role.COUNT),
        "individuals": Role.SAMPLE_SIZE,
        **estimate_roles("estimate", unit=axis_name(per)),
        "history": Meaning(Role.HISTORY, axis_name(per), of="estimate"),
        **dict.fromkeys(("prob_below", "p_value", "prob_absent"), Role.PROBABILITY),
        "verdict": Role.VERDICT,
        "note": Role.NOTE,
        **dict.fromkeys(SETTINGS, Role.SETTING),
        "per": Role.SCALE,
    }


def count_columns(counts: Counts) -> dict[str, NDArray[Any]]:
    totals = {"pools": counts.total_pools, "positives": counts.total_positives, "individuals": counts.individuals}
    return {name: values.astype(np.int64) for name, values in totals.items()}


def verdicts(lower: Floats, upper: Floats, threshold: float) -> Texts:
    words = np.array(["inconclusive", "below", "above", None], dtype=object)
    return words[np.where(np.isnan(upper), 3, (upper < threshold) + 2 * (lower > threshold))]


def in_units(value: float, per: float) -> str:
    """A prevalence already scaled by `per`, for a sentence."""
    return percent(value / per) if per in (1, 100) else f"{shown(float(value), 3)} per {per:,.12g}"


def axis_name(per: float) -> str:
    return "prevalence" if per == 1 else f"prevalence per {per:,.12g}"


def interval_words(method: Method, lower: str, upper: str) -> str:
    sides = {"both": f"interval {lower} to {upper}", "upper": f"upper bound {upper}", "lower": f"lower bound {lower}"}
    return f"{percent(method.level, 8)} {sides[method.bound]}"


def assay_words(counts: Counts) -> str:
    if not counts.imperfect.any():
        return "The test was taken to be perfect."
    spans = [
        " to ".join(dict.fromkeys(percent(end, 6) for end in (v.min(), v.max())))
        for v in (counts.sensitivity, counts.specificity)
    ]
    return "The test's sensitivity ({}) and specificity ({}) were taken as known.".format(*spans)


def _method_phrase(method: Method) -> str:
    estimator = ESTIMATOR_WORDS[method.estimator_name or ""]
    if method.interval is None:
        return f"{estimator}, with no limits"
    kind = "interval has" if method.bound == "both" else f"one-sided {method.bound} bound comes from"
    return f"{estimator}; its {percent(method.level, 8)} {kind} {_INTERVALS[method.interval]}"


def method_words(methods: list[Method]) -> str:
    """Sentences for a methods section."""
    first, *others = dict.fromkeys(map(_method_phrase, methods))
    sentences = [f"Prevalence was estimated from the pooled results by {first}."]
    sentences += [f"In the rows that say so, it was estimated by {phrase}." for phrase in others]
    if bayesian := next((method for method in methods if method.uses_prior), None):
        priors = dict.fromkeys(prior_description(method.prior) for method in methods if method.uses_prior)
        prior = ", or in the rows that say so ".join(priors)
        absent = f", with prior probability {bayesian.absent:g} on a prevalence of 0" * bool(bayesian.absent)
        sentences.append(
            f"The posterior used {prior}{absent}, and was integrated numerically (after S. Luo, Bayesian Estimation "
            "of Small Proportions Using Binomial Group Test, MS thesis, Florida International University, 2012)."
        )
    return " ".join(sentences)


def signed(*sentences: str) -> str:
    return " ".join([*filter(None, sentences), f"Computed with poolwise {__version__}."])
