"""Point estimators. Each maps a block of strata to one prevalence a stratum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.priors import BetaFamily, Prior
from poolwise.model.counts import Counts
from poolwise.model.information import Score
from poolwise.model.scale import U_ZERO, prevalence, searchable
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import next_crossing


def mode(fit: Fit) -> Floats:
    counts = fit.counts
    if fit.one_size and isinstance(fit.prior, BetaFamily) and not (fit.absent or counts.imperfect.any()):
        alpha, beta, size = fit.prior.parameters(counts)
        if alpha == 1 and np.all(beta * size > 1):
            share = counts.positives / (counts.pools + (beta * size - 1) / counts.size)
            return counts.assay.prevalence(share, counts.size)
    return fit.posterior.mode()


def mean(fit: Fit) -> Floats:
    return fit.posterior.mean()


def median(fit: Fit) -> Floats:
    return fit.posterior.quantile(0.5)


def relative(fit: Fit) -> Floats:
    return fit.posterior.relative()


def mle(fit: Fit) -> Floats:
    return fit.mle


def firth(fit: Fit) -> Floats:
    """The root of the score less Firth's bias term. Of several roots, the smallest."""
    counts, design = fit.counts, fit.design

    def excess_penalty(u: Floats, rows: Rows) -> Floats:
        score = Score(design.take(rows), u)
        return (score.firth_term - score.value) * np.exp(u) / (1 + counts.total_positives[rows])

    # With a perfect test the score cannot fall to the penalty below this.
    below = np.log(np.maximum(counts.total_positives, 1) / (2 * counts.individuals))
    start = np.where(counts.imperfect, U_ZERO, below)
    root = next_crossing(excess_penalty, start, partial(design.onward, upward=True), upward=True)
    return prevalence(root) * (fit.mle > 0)


def gart(fit: Fit) -> Floats:
    """The MLE less its first-order bias; the MLE where that is negative, and Firth's where the MLE is 1."""
    corrected = fit.mle - Score(fit.design, searchable(fit.mle)).bias
    estimate = np.where(corrected > 0, corrected, fit.mle)
    if len(saturated := (fit.mle == 1).nonzero()[0]):
        estimate[saturated] = firth(fit.take(saturated))
    return estimate


def mir(fit: Fit) -> Floats:
    """The minimum infection rate, which supposes one infected individual in each positive pool."""
    return fit.counts.total_positives / fit.counts.individuals


@dataclass(frozen=True)
class Estimator:
    """`check(prior, prior chance of absence, counts)` refuses a case for which the estimator is not defined."""

    name: str
    compute: Callable[[Fit], Floats]
    bayesian: bool
    check: Callable[[Prior, float, Counts], None] | None = None


MODE = Estimator("mode", mode, bayesian=True)
MEAN = Estimator("mean", mean, bayesian=True)
MEDIAN = Estimator("median", median, bayesian=True)
RELATIVE = Estimator("relative", relative, bayesian=True)
MLE = Estimator("mle", mle, bayesian=False)
FIRTH = Estimator("firth", firth, bayesian=False)
GART = Estimator("gart", gart, bayesian=False)
MIR = Estimator("mir", mir, bayesian=False)
ESTIMATORS = {each.name: each for each in (MODE, MEAN, MEDIAN, RELATIVE, MLE, FIRTH, GART, MIR)}
