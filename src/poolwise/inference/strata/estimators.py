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
    """The posterior mode of p.

    For y positives among m pools of k, a perfect test and a Beta(1, b) prior on p, the pools' chance at the mode is
    y / (m + (b - 1) / k). With the default prior that is Firth's estimate.
    """
    counts = fit.counts
    if fit.one_size and isinstance(fit.prior, BetaFamily) and not (fit.absent or counts.imperfect.any()):
        alpha, beta, size = fit.prior.parameters(counts)
        if alpha == 1 and np.all(beta * size > 1):
            share = counts.positives / (counts.pools + (beta * size - 1) / counts.size)
            return counts.assay.prevalence(share, counts.size)
    return fit.posterior.mode()


def mean(fit: Fit) -> Floats:
    """The Bayes estimate under squared loss: B1 of Luo (2012, equation 2.4)."""
    return fit.posterior.mean()


def median(fit: Fit) -> Floats:
    return fit.posterior.quantile(0.5)


def relative(fit: Fit) -> Floats:
    """1 / E[1/p], the Bayes estimate under the loss (p - a)^2 / p: B2 of Luo (2012, Theorem 2.1)."""
    return fit.posterior.relative()


def mle(fit: Fit) -> Floats:
    return fit.mle


def firth(fit: Fit) -> Floats:
    """Firth's bias-reduced estimate, in the form of Hepworth and Biggerstaff (2017, 2021) that PooledInfRate uses.

    It solves U = sum of v (k - 1) / (2 I), in the terms of `model.information`. Of several roots it is the first that
    the steps of `Design.onward` meet from below, and it is 0 where the MLE is.
    """
    if not fit.mle.any():
        return np.zeros(fit.counts.strata)
    counts, design = fit.counts, fit.design

    def excess_penalty(u: Floats, rows: Rows) -> Floats:
        """Scaled by t / (y + 1), to be of order 1 at any prevalence."""
        score = Score(design.take(rows), u)
        return (score.firth_term - score.value) * np.exp(u) / (1 + counts.total_positives[rows])

    # With a perfect test the score cannot fall to the penalty below this.
    below = np.log(np.maximum(counts.total_positives, 1) / (2 * counts.individuals))
    start = np.where(counts.imperfect, U_ZERO, below)
    root = next_crossing(excess_penalty, start, partial(design.onward, upward=True), upward=True)
    return np.where(fit.mle > 0, prevalence(root), 0.0)


def gart(fit: Fit) -> Floats:
    """Gart's (1991) estimate, as in PooledInfRate: the MLE less its bias b, which `model.information` defines.

    It is the MLE where that would be negative, and Firth's where the MLE is 1.
    """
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
