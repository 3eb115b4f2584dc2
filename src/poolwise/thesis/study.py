"""The numerical study of Luo (2012), section 4, for whole tables at once.

With alpha = 1, one size and c_j = k (m - j) + beta, the two estimators that it tabulates are running
products and sums over j = 0..y, so every outcome and every beta is one array operation.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.binomial import binomial_pmf

THESIS_RUNS = 10_000
BETAS = np.arange(1, 601)


@dataclass(frozen=True)
class Risks:
    """For one design: tables of (prevalence, beta), with the Monte Carlo error that the thesis's runs have."""

    mse: dict[str, Floats]
    error: dict[str, Floats]


def study(
    size: int, pools: int, prevalence: Floats, generator: np.random.Generator | None = None, runs: int = 0
) -> Risks:
    """Exact, or with a generator by the thesis's procedure: one set of samples scores every beta."""
    positives, assay = np.arange(pools + 1.0)[:, None], Assay()
    c = size * (pools - positives) + BETAS
    estimates = {
        "b1": -np.expm1(-np.log1p(1 / c).cumsum(axis=0)),
        "b1_approx": np.minimum((1 / c).cumsum(axis=0), 1),
        "mle": assay.prevalence(positives / pools, size),
    }
    exact = binomial_pmf(positives, pools, *assay.chances(size * hazard(prevalence))).T
    weight = generator.multinomial(runs, exact) / runs if generator else exact
    mse, error = {}, {}
    for name, estimate in estimates.items():
        squared = (estimate - prevalence[:, None, None]) ** 2
        mean, fourth = (np.einsum("py,pyb->pb", exact, moment) for moment in (squared, squared**2))
        # Two simulations each have their own error.
        share = 1 / THESIS_RUNS + (1 / runs if generator else 0)
        shape = len(prevalence), len(BETAS)
        mse[name] = np.broadcast_to(np.einsum("py,pyb->pb", weight, squared), shape)
        error[name] = np.broadcast_to(np.sqrt((fourth - mean**2) * share), shape)
    return Risks(mse, error)
