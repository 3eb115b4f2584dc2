"""The numerical study of Luo (2012, section 4): the MSE of three estimators, for every beta from 1 to 600.

For y positives among m pools of k, a Beta(1, beta) prior and c_j = k (m - j) + beta, its equations 2.4 and 2.10 become

    B1 = 1 - product over j = 0..y of c_j / (c_j + 1)        B'1 = sum over j = 0..y of 1 / c_j

beside the MLE, 1 - (1 - y / m)^(1/k). The MSE is the mean of (estimate - p)^2 over y ~ Binomial(m, 1 - (1 - p)^k).
A mean over R simulated runs has the Monte Carlo error sqrt(Var[(estimate - p)^2] / R).
"""

from dataclasses import dataclass

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.binomial import binomial_pmf

THESIS_RUNS = 10_000
BETAS = np.arange(1, 601)
STUDIED = ("b1", "b1_approx", "mle")


@dataclass(frozen=True)
class Study:
    """For one design and each estimator, tables of (prevalence, beta).

    `error` is the standard error of the difference between `mse` and the thesis's simulated value.
    """

    mse: dict[str, Floats]
    error: dict[str, Floats]


def _estimates(size: int, pools: int) -> dict[str, Floats]:
    """Tables of (y, beta). The MLE has one column, for all betas."""
    positives = np.arange(pools + 1.0)[:, None]
    c = size * (pools - positives) + BETAS
    log_product = -np.log1p(1 / c).cumsum(axis=0)
    return {
        "b1": -np.expm1(log_product),
        "b1_approx": np.minimum((1 / c).cumsum(axis=0), 1),
        "mle": Assay().prevalence(positives / pools, size),
    }


def _mean(weight: Floats, values: Floats) -> Floats:
    """Over y, from weights of (prevalence, y) and values of (prevalence, y, beta)."""
    means = np.einsum("py,pyb->pb", weight, values)
    return np.broadcast_to(means, (len(weight), len(BETAS)))


def study(
    size: int, pools: int, prevalence: Floats, generator: np.random.Generator | None = None, runs: int = 0
) -> Study:
    """Exact, or with a generator by the thesis's procedure: one set of samples scores every beta."""
    probability = binomial_pmf(np.arange(pools + 1.0)[:, None], pools, *Assay().chances(size, hazard(prevalence))).T
    weight, inverse_runs = probability, 1 / THESIS_RUNS
    if generator:
        weight = generator.multinomial(runs, probability) / runs
        # Two simulations each have their own error.
        inverse_runs += 1 / runs
    mse, error = {}, {}
    for name, estimate in _estimates(size, pools).items():
        loss = (estimate - prevalence[:, None, None]) ** 2
        variance = _mean(probability, loss**2) - _mean(probability, loss) ** 2
        mse[name] = _mean(weight, loss)
        error[name] = np.sqrt(variance * inverse_runs)
    return Study(mse, error)
