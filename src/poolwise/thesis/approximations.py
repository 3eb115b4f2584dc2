"""The four approximate estimators of Luo (2012), for y positives among m pools of k.

With a Beta(alpha, beta) prior on p, the thesis replaces B(c, alpha) by Gamma(alpha) c^-alpha. Writing

    S(a) = sum over j = 0..y of (-1)^j C(y, j) (k (m - y + j) + beta)^-a

it gets B'1 = alpha S(alpha + 1) / S(alpha) (equation 2.10), and a like ratio for B'2 (2.11 to 2.13). Those
alternating sums cancel in floating point. They equal E[t] and 1 / E[1/p] under a Gamma(alpha, rate beta) prior on the
hazard t, and are integrated as such.

With a Beta prior on the chance that a pool is positive, IB'1 and IB'2 have closed forms.
"""

from functools import partial

import numpy as np

from poolwise.errors import InputError, mention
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
    remedy = f"Use {mention('estimator', estimator.removesuffix('-approx'))}, which is exact."
    if absent or not isinstance(prior, BetaFamily):
        raise InputError(f"{estimator} is defined for a plain beta or pool-beta prior only.", "estimator", remedy)
    if not isinstance(prior, PoolBeta):
        return
    several_sizes = counts.cells.max() > 1
    another_size = prior.size and (counts.size != prior.size).any()
    if several_sizes or another_size or counts.imperfect.any():
        raise InputError(
            f"With a pool-beta prior, {estimator} needs a perfect test and pools all of the prior's size.",
            "estimator",
            remedy,
        )


def _gamma_posterior(fit: Fit) -> Kernel:
    assert isinstance(fit.prior, BetaFamily)
    alpha, beta, _ = fit.prior.parameters(fit.counts)
    return fit.likelihood.tilted(rate=beta, power=alpha)


def mean_approx(fit: Fit) -> Floats:
    """B'1, capped at 1. With a pool-beta prior, IB'1 = 1 - (1 - (y + alpha) / (m + alpha + beta))^(1/k) (3.2)."""
    counts, prior = fit.counts, fit.prior
    if isinstance(prior, PoolBeta):
        share = (counts.positives + prior.alpha) / (counts.pools + prior.alpha + prior.beta)
        return counts.assay.prevalence(share, counts.size)
    mean_hazard = Density(_gamma_posterior(fit)).expectation(lambda u, _: np.exp(u))
    return np.minimum(mean_hazard, 1)


def relative_approx(fit: Fit) -> Floats:
    """B'2. With a pool-beta prior, IB'2 (3.6), whose geometric sum comes to (1 - 1 / (y + alpha)) IB'1."""
    counts, prior = fit.counts, fit.prior
    if isinstance(prior, PoolBeta):
        return np.maximum(1 - 1 / (counts.positives + prior.alpha), 0) * mean_approx(fit)
    estimate = harmonic_mean(_gamma_posterior(fit))
    # With no positive pool the thesis needs no approximation, and B'2 is B2 itself (2.12).
    all_negative = np.flatnonzero(counts.total_positives == 0)
    if len(all_negative):
        estimate[all_negative] = fit.take(all_negative).posterior.relative()
    return estimate


APPROXIMATIONS = {
    name: Estimator(name, compute, bayesian=True, check=partial(check_case, name))
    for name, compute in (("mean-approx", mean_approx), ("relative-approx", relative_approx))
}
