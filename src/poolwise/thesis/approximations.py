"""The four approximate estimators of Luo (2012).

The thesis writes B'1 and B'2 as alternating sums, which cancel in floating point. They equal posterior
summaries under a Gamma(alpha, rate beta) prior on the hazard, and are integrated as such.
"""

from functools import partial

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.strata.estimators import Estimator
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.posterior import harmonic_mean
from poolwise.inference.strata.priors import BetaFamily, PoolBeta, Prior
from poolwise.model.counts import Counts
from poolwise.model.density import Density
from poolwise.model.kernel import Kernel
from poolwise.numerics.arrays import Floats


def check_case(estimator: str, prior: Prior, absent: float, counts: Counts) -> None:
    """Refuse an approximation where the thesis does not define it."""
    instead = f"Use --estimator {estimator.removesuffix('-approx')}, which is exact."
    if absent or not isinstance(prior, BetaFamily):
        raise InputError(f"{estimator} is defined for a plain beta or pool-beta prior only. {instead}", "estimator")
    if isinstance(prior, PoolBeta) and (
        counts.cells.max() > 1 or counts.imperfect.any() or (prior.size and (counts.size != prior.size).any())
    ):
        raise InputError(
            f"With a pool-beta prior, {estimator} needs a perfect test and pools all of the prior's size. {instead}",
            "estimator",
        )


def _gamma_posterior(fit: Fit) -> Kernel:
    assert isinstance(fit.prior, BetaFamily)
    alpha, beta, _ = fit.prior.parameters(fit.counts)
    return fit.likelihood.tilted(rate=beta, power=alpha)


def mean_approx(fit: Fit) -> Floats:
    """B'1 (equation 2.10), capped at 1; with a pool-beta prior, IB'1 (3.2)."""
    counts, prior = fit.counts, fit.prior
    if isinstance(prior, PoolBeta):
        share = (counts.positives + prior.alpha) / (counts.pools + prior.alpha + prior.beta)
        return counts.assay.prevalence(share, counts.size)
    return np.minimum(Density(_gamma_posterior(fit)).expectation(lambda u, _: np.exp(u)), 1)


def relative_approx(fit: Fit) -> Floats:
    """B'2 (equation 2.13); with a pool-beta prior, IB'2 (3.6), whose geometric sum has a closed form."""
    counts, prior = fit.counts, fit.prior
    if isinstance(prior, PoolBeta):
        return np.maximum(1 - 1 / (counts.positives + prior.alpha), 0) * mean_approx(fit)
    estimate = harmonic_mean(_gamma_posterior(fit))
    if len(negative := (counts.total_positives == 0).nonzero()[0]):
        estimate[negative] = fit.take(negative).posterior.relative()
    return estimate


APPROXIMATIONS = {
    name: Estimator(name, compute, bayesian=True, check=partial(check_case, name))
    for name, compute in (("mean-approx", mean_approx), ("relative-approx", relative_approx))
}
