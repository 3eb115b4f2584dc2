"""Choosing a Beta prior: for a known prevalence (as the thesis does), for a range, or from a belief."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.inference.strata.estimators import Estimator
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.priors import Beta, BetaFamily, PoolBeta
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import secant
from poolwise.planning.outcomes import one_size

_RANGE_POINTS = 21
LEAST_BETA = 0.01


def _least(function: Callable[[float], float], low: float, high: float, tolerance: float) -> tuple[float, float]:
    """The place and value of the minimum, sought on the log scale."""
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(
        lambda x: function(np.exp(x)), bounds=np.log([low, high]), method="bounded", options={"xatol": tolerance}
    )
    return float(np.exp(found.x)), float(found.fun)


@dataclass(frozen=True)
class PriorChoice:
    pools: int
    size: int
    assay: Assay
    estimator: Estimator
    on_pools: bool = False

    def prior(self, alpha: float, beta: float) -> BetaFamily:
        return PoolBeta(alpha, beta, self.size) if self.on_pools else Beta(alpha, beta)

    def method(self, alpha: float, beta: float) -> Method:
        return Method(self.estimator, None, self.prior(alpha, beta))

    def mse_at(self, prevalence: Floats) -> Callable[[Method], Floats]:
        outcomes = one_size(prevalence, self.pools, self.size, self.assay)
        solved, twin = outcomes.counts.distinct()
        counts, which = outcomes.counts.take(solved), np.searchsorted(solved, twin)
        return lambda method: outcomes.mean(
            (method.fitted(counts).point_estimates(counts)[which] - prevalence[outcomes.case]) ** 2
        )

    def _beta_range(self, alpha: float, low: float, high: float) -> tuple[float, float]:
        scale = self.size if self.on_pools else 1
        return max(LEAST_BETA, alpha / (high * scale) / 1000), min(1e12, max(100 * (alpha + 1) / (low * scale), 10))

    def for_prevalence(self, prevalence: float, alpha: float) -> float:
        """The beta of least MSE."""
        mse = self.mse_at(np.array([prevalence]))
        return _least(
            lambda beta: mse(self.method(alpha, beta))[0], *self._beta_range(alpha, prevalence, prevalence), 1e-6
        )[0]

    def for_range(self, low: float, high: float, alpha: float | None) -> tuple[float, float]:
        """The alpha (unless given) and beta whose worst ratio of MSE to the default method's is least."""
        mse = self.mse_at(np.geomspace(low, high, _RANGE_POINTS))
        default = mse(Method(interval=None))

        def best_beta(alpha: float) -> tuple[float, float]:
            return _least(
                lambda beta: (mse(self.method(alpha, beta)) / default).max(), *self._beta_range(alpha, low, high), 1e-4
            )

        alpha = alpha or _least(lambda alpha: best_beta(alpha)[1], 0.05, 1000, 0.02)[0]
        return alpha, best_beta(alpha)[0]

    def ratio(self, alpha: float, beta: float, prevalence: Floats) -> Floats:
        """The prior's MSE over the default method's."""
        mse = self.mse_at(prevalence)
        return mse(self.method(alpha, beta)) / mse(Method(interval=None))

    def break_even(self, alpha: float, beta: float, low: float, high: float) -> tuple[float, float]:
        """The nearest prevalences below and above the range at which the prior starts to lose; NaN for none."""
        ends = []
        for grid in (np.geomspace(low, low / 1e4, 41), np.geomspace(high, max(high, 0.99), 41)):
            loses = self.ratio(alpha, beta, grid) > 1
            step = int(np.argmax(loses))

            def excess(x: Floats, _: Rows, near: float = grid[step - 1], far: float = grid[step]) -> Floats:
                return np.log(self.ratio(alpha, beta, near + x * (far - near)))

            share = secant(excess, np.zeros(1), np.ones(1), tolerance=1e-6)[0] if step else 1
            ends.append(grid[step - 1] + share * (grid[step] - grid[step - 1]) if loses.any() else np.nan)
        return ends[0], ends[1]


def from_belief(guess: float, at_most: float, confidence: float) -> tuple[float, float]:
    """The Beta whose mode is the guess, and which puts `confidence` below `at_most`."""
    from scipy.special import betainc

    def shapes(log_weight: Floats) -> tuple[Floats, Floats]:
        return 1 + np.exp(log_weight) * guess, 1 + np.exp(log_weight) * (1 - guess)

    weight = secant(lambda x, _: betainc(*shapes(x), at_most) - confidence, np.array([-20.0]), np.array([27.0]))
    alpha, beta = shapes(weight)
    return float(alpha[0]), float(beta[0])
