"""The names by which methods are asked for, in a few words that fit a table's cell."""

from poolwise.output.narrative.methods import ESTIMATOR_WORDS, INTERVAL_WORDS
from poolwise.output.narrative.priors import beta_words

_SHORTER_INTERVALS = {"guarded": "posterior limits, widened where the prior would decide", "exact": "exact limits"}
_BOUNDS = {"both": "lower and upper", "upper": "upper only", "lower": "lower only"}
_PRIORS = {
    "default": "the default, which assumes little",
    "smooth": "what other periods and places predict",
    "jeffreys": "Jeffreys's, which assumes little",
    "learn": "learned from all the strata",
    "weak": "weak priors",
}


def _prior_words(code: str) -> str:
    family, _, numbers = code.split()[0].partition(":")
    if family in ("beta", "pool-beta"):
        alpha, beta = map(float, numbers.split(",")[:2])
        return beta_words(alpha, beta, of_pools=family == "pool-beta")
    return _PRIORS.get(family, code)


def code_words(column: str, code: str) -> str:
    """`column` is estimator, interval, prior or bound."""
    if column == "prior":
        return _prior_words(code)
    words = {"estimator": ESTIMATOR_WORDS, "interval": INTERVAL_WORDS | _SHORTER_INTERVALS, "bound": _BOUNDS}
    return words[column].get(code, code).removeprefix("the ")
