"""Methods, units and intervals in words, for any command's summary and methods paragraph."""

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.model.accuracy import Doubt, Uncertain
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.dilution import CtDilution, Dilution, DilutionTable
from poolwise.numerics.arrays import Floats
from poolwise.output.display import from_to, level_text, percent, shown
from poolwise.output.narrative.priors import prior_description
from poolwise.output.narrative.protocols import RETESTS_METHOD
from poolwise.output.narrative.tested import has_retests
from poolwise.version import __version__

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
INTERVAL_WORDS = {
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


def in_units(value: float, per: float) -> str:
    """A prevalence already scaled by `per`, for a sentence."""
    return percent(value / per) if per in (1, 100) else f"{shown(float(value), 3)} per {per:,.12g}"


def axis_name(per: float) -> str:
    if per == 1:
        return "prevalence"
    return "prevalence (%)" if per == 100 else f"prevalence per {per:,.12g}"


def interval_words(method: Method, lower: str, upper: str) -> str:
    sides = {"both": f"interval {lower} to {upper}", "upper": f"upper bound {upper}", "lower": f"lower bound {lower}"}
    return f"{level_text(method.level)} {sides[method.bound]}"


def _uncertain_words(accuracy: Uncertain) -> str:
    if accuracy.alpha == accuracy.beta == 1:
        return f"uniform from {percent(accuracy.low, 6)} to {percent(accuracy.high, 6)}"
    beta = f"Beta({accuracy.alpha:g}, {accuracy.beta:g})"
    return f"{accuracy}, as {beta}" if "/" in str(accuracy) else beta


def dilution_words(dilution: Dilution | None) -> str:
    if isinstance(dilution, DilutionTable):
        points = zip(dilution.dilutions, dilution.sensitivities, strict=True)
        table = ", ".join(f"{percent(sensitivity, 6)} at 1 in {d:,g}" for d, sensitivity in points)
        return f"Its sensitivity fell with dilution: {table}, and linearly in the log of the dilution between."
    if isinstance(dilution, CtDilution):
        return (
            f"Its sensitivity fell with dilution: single positive specimens had normal Cts of mean "
            f"{dilution.mean:g} and SD {dilution.sd:g}, each halving added a cycle, and Cts above "
            f"{dilution.limit:g} were missed."
        )
    return ""


def assay_words(tested: Counts | Assay) -> str:
    if isinstance(tested, Assay):
        return _accuracy_words(tested)
    accuracy = _accuracy_words(tested.assay)
    return f"{RETESTS_METHOD} {accuracy}" if has_retests(tested) else accuracy


def _accuracy_words(assay: Assay) -> str:
    if assay.perfect:
        return "The test was taken to be perfect."
    doubt = assay.doubt or Doubt()
    sensitivity, specificity = (
        _uncertain_words(uncertain) if uncertain else _span(np.atleast_1d(known))
        for known, uncertain in ((assay.sensitivity, doubt.sensitivity), (assay.specificity, doubt.specificity))
    )
    treatment = "integrated out, with one test for all pools" if assay.doubt else "taken as known"
    accuracy = f"The test's sensitivity ({sensitivity}) and specificity ({specificity}) were {treatment}."
    return f"{accuracy} {dilution_words(assay.dilution)}".strip()


def _span(shares: Floats) -> str:
    return from_to(percent(shares.min(), 6), percent(shares.max(), 6))


def _method_phrase(method: Method) -> str:
    estimator = ESTIMATOR_WORDS.get(method.estimator_name or "", "no single value")
    if method.interval is None:
        return f"{estimator}, with no limits"
    kind = "interval has" if method.bound == "both" else f"one-sided {method.bound} bound comes from"
    return f"{estimator}; its {level_text(method.level)} {kind} {INTERVAL_WORDS[method.interval]}"


def method_words(methods: list[Method]) -> str:
    """Sentences for a methods section."""
    first, *others = dict.fromkeys(map(_method_phrase, methods))
    sentences = [f"Prevalence was estimated from the pooled results by {first}."]
    sentences += [f"In the rows that say so, it was estimated by {phrase}." for phrase in others]
    if bayesian := next((method for method in methods if method.uses_prior), None):
        priors = dict.fromkeys(prior_description(method.prior) for method in methods if method.uses_prior)
        prior = ", or in the rows that say so ".join(priors)
        absent = f", with prior probability {bayesian.absent:g} on a prevalence of 0" if bayesian.absent else ""
        sentences.append(
            f"The posterior used {prior}{absent}, and was integrated numerically (after S. Luo, Bayesian Estimation "
            "of Small Proportions Using Binomial Group Test, MS thesis, Florida International University, 2012)."
        )
    return " ".join(sentences)


def signed(*sentences: str) -> str:
    return " ".join([*filter(None, sentences), f"Computed with poolwise {__version__}."])
