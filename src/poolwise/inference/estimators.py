"""Point estimators. Each maps a block of strata to one prevalence a stratum."""

from collections.abc import Callable
from functools import partial

import numpy as np

from poolwise.core.arrays import Floats, Rows
from poolwise.core.information import Score
from poolwise.core.roots import next_crossing
from poolwise.core.scale import U_ZERO, prevalence, searchable
from poolwise.inference import thesis
from poolwise.inference.fit import Fit
from poolwise.inference.priors import BetaFamily


def mode(fit: Fit) -> Floats:
    counts = fit.counts
    if fit.one_size and isinstance(fit.prior, BetaFamily) and not (fit.absent or counts.imperfect.any()):
        alpha, beta, size = fit.prior.parameters(counts)
        if alpha == 1 and np.all(beta * size > 1):
            share = counts.positives / (counts.pools + (beta * size - 1) / counts.size)
            return counts.assay.prevalence(share, counts.size)
    return fit.posterior.mode()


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


BAYESIAN: dict[str, Callable[[Fit], Floats]] = {
    "mode": mode,
    "mean": lambda fit: fit.posterior.mean(),
    "median": lambda fit: fit.posterior.quantile(0.5),
    "relative": lambda fit: fit.posterior.relative(),
    "mean-approx": thesis.mean_approx,
    "relative-approx": thesis.relative_approx,
}
CLASSICAL: dict[str, Callable[[Fit], Floats]] = {"mle": lambda fit: fit.mle, "firth": firth, "gart": gart, "mir": mir}
ESTIMATORS = BAYESIAN | CLASSICAL
