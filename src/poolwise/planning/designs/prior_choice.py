"""Choosing a Beta prior: for a known prevalence, for a range, or from a belief.

For a known p, the best beta has the least MSE there: the criterion of Luo (2012, section 4), with an exact sum in
place of simulation. For a range, the prior is minimax against the default method. It makes least

    max over p of  MSE(prior, p) / MSE(default, p)
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.inference.strata.estimators import Estimator
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.priors import Beta, PoolBeta
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import secant
from poolwise.planning.outcomes import one_size

_DEFAULT_METHOD = Method(interval=None)
# A range is searched at so many prevalences, and then reported on a finer grid.
_SEARCH_POINTS, _REPORT_POINTS = 21, 41
_ALPHA_RANGE = 0.05, 1000.0
_LEAST_BETA, _MOST_BETA = 0.01, 1e12
# A search that ends within this factor of the least beta has found no minimum.
_AT_THE_EDGE = 1.1
# Relative tolerances. The worst ratio over a range is flat in alpha, and each alpha costs a search for beta.
_BETA_TOLERANCE, _RANGE_BETA_TOLERANCE, _ALPHA_TOLERANCE, _BREAK_EVEN_TOLERANCE = 1e-6, 1e-4, 0.02, 1e-6
# A prior's losses are sought down to this share of the range's low end, and up to this prevalence.
_LOWEST_SHARE, _HIGHEST_PREVALENCE = 1e-4, 0.99
# From a flat prior to one worth 5e11 individuals.
_LOG_WEIGHT_RANGE = -20.0, 27.0


def _as_typed(shape: float) -> float:
    """Rounded as it is printed, so that the figures reported are those of the prior that the user pastes."""
    return float(f"{shape:.6g}")


def _minimum(function: Callable[[float], float], low: float, high: float, tolerance: float) -> tuple[float, float]:
    """The place and value of the minimum, sought on the log scale."""
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(
        lambda x: function(np.exp(x)), bounds=np.log([low, high]), method="bounded", options={"xatol": tolerance}
    )
    return float(np.exp(found.x)), float(found.fun)


@dataclass(frozen=True)
class ChosenPrior:
    """The MSEs and their ratio are the worst over the range.

    Beyond `loses_below` and `loses_above` the default method has the smaller MSE; they are NaN where it never has.
    """

    prior: Beta | PoolBeta
    mse: float
    default_mse: float
    mse_ratio: float
    loses_below: float
    loses_above: float

    @property
    def at_least_beta(self) -> bool:
        return self.prior.beta < _AT_THE_EDGE * _LEAST_BETA


@dataclass(frozen=True)
class PriorChoice:
    """The prior is on the prevalence, or with `on_pools` on the chance that a pool is infected."""

    pools: int
    size: int
    assay: Assay
    estimator: Estimator
    on_pools: bool = False

    def prior(self, alpha: float, beta: float) -> Beta | PoolBeta:
        return PoolBeta(alpha, beta, self.size) if self.on_pools else Beta(alpha, beta)

    def method(self, alpha: float, beta: float) -> Method:
        return Method(self.estimator, None, self.prior(alpha, beta))

    def mse_at(self, prevalence: Floats) -> Callable[[Method], Floats]:
        """A function that gives any method's MSE at these prevalences."""
        outcomes = one_size(prevalence, self.pools, self.size, self.assay)
        # The prevalences share their outcomes, and each is estimated once.
        distinct, same_as = outcomes.counts.distinct()
        counts, index = outcomes.counts.take(distinct), np.searchsorted(distinct, same_as)
        blocks = counts.blocks(np.arange(counts.strata))
        fits = [_DEFAULT_METHOD.fit(counts.take(block)) for block in blocks]

        def mse(method: Method) -> Floats:
            assert method.estimator
            estimate, prior = np.empty(counts.strata), method.fitted(counts).prior
            for block, fit in zip(blocks, fits, strict=True):
                estimate[block] = method.estimator.compute(fit.with_prior(prior))
            return outcomes.mean((estimate[index] - prevalence[outcomes.case]) ** 2)

        return mse

    def mse_ratio(self, alpha: float, beta: float, prevalence: Floats) -> Floats:
        """The prior's MSE over the default method's."""
        mse = self.mse_at(prevalence)
        return mse(self.method(alpha, beta)) / mse(_DEFAULT_METHOD)

    def _beta_range(self, alpha: float, low: float, high: float) -> tuple[float, float]:
        """The prior's mean is about alpha / beta. Let it run from 1/100 of `low` to 1,000 times `high`."""
        if self.on_pools:
            low, high = low * self.size, high * self.size
        least, most = alpha / high / 1000, max(100 * (alpha + 1) / low, 10)
        return max(least, _LEAST_BETA), min(most, _MOST_BETA)

    def best_beta(self, prevalence: float, alpha: float) -> float:
        """The beta of least MSE at a known prevalence."""
        mse = self.mse_at(np.array([prevalence]))
        least, most = self._beta_range(alpha, prevalence, prevalence)
        return _minimum(lambda beta: mse(self.method(alpha, beta))[0], least, most, _BETA_TOLERANCE)[0]

    def _minimax(self, low: float, high: float, alpha: float | None) -> tuple[float, float]:
        mse = self.mse_at(np.geomspace(low, high, _SEARCH_POINTS))
        default = mse(_DEFAULT_METHOD)

        def beta_and_ratio(alpha: float) -> tuple[float, float]:
            def worst_ratio(beta: float) -> float:
                return (mse(self.method(alpha, beta)) / default).max()

            return _minimum(worst_ratio, *self._beta_range(alpha, low, high), _RANGE_BETA_TOLERANCE)

        if alpha is None:
            alpha, _ = _minimum(lambda alpha: beta_and_ratio(alpha)[1], *_ALPHA_RANGE, _ALPHA_TOLERANCE)
        return alpha, beta_and_ratio(alpha)[0]

    def _break_even(self, alpha: float, beta: float, start: float, end: float) -> float:
        """The first prevalence on the way from `start` to `end` at which the prior loses; NaN for none."""
        grid = np.geomspace(start, end, _REPORT_POINTS)
        loses = self.mse_ratio(alpha, beta, grid) > 1
        if not loses.any():
            return np.nan
        if loses[0]:
            return start
        first_loss = int(np.argmax(loses))
        near, far = grid[first_loss - 1], grid[first_loss]

        def log_ratio(share: Floats, _: Rows) -> Floats:
            return np.log(self.mse_ratio(alpha, beta, near + share * (far - near)))

        share = secant(log_ratio, np.zeros(1), np.ones(1), tolerance=_BREAK_EVEN_TOLERANCE)[0]
        return near + share * (far - near)

    def chosen(self, low: float, high: float, alpha: float | None) -> ChosenPrior:
        """For one prevalence, where `low` equals `high`, alpha is 1 unless it is given."""
        if low < high:
            alpha, beta = self._minimax(low, high, alpha)
        else:
            alpha = alpha or 1.0
            beta = self.best_beta(low, alpha)
        alpha, beta = _as_typed(alpha), _as_typed(beta)
        mse = self.mse_at(np.geomspace(low, high, _REPORT_POINTS if low < high else 1))
        own, default = mse(self.method(alpha, beta)), mse(_DEFAULT_METHOD)
        return ChosenPrior(
            self.prior(alpha, beta),
            mse=own.max(),
            default_mse=default.max(),
            mse_ratio=(own / default).max(),
            loses_below=self._break_even(alpha, beta, low, low * _LOWEST_SHARE),
            loses_above=self._break_even(alpha, beta, high, max(high, _HIGHEST_PREVALENCE)),
        )


def from_belief(guess: float, at_most: float, confidence: float) -> Beta:
    """The Beta whose mode is the guess, and which puts `confidence` below `at_most`.

    Beta(1 + w guess, 1 + w (1 - guess)) has that mode for every weight w, so only w is sought.
    """
    from scipy.special import betainc

    def shapes(log_weight: Floats) -> tuple[Floats, Floats]:
        weight = np.exp(log_weight)
        return 1 + weight * guess, 1 + weight * (1 - guess)

    def excess(log_weight: Floats, _: Rows) -> Floats:
        return betainc(*shapes(log_weight), at_most) - confidence

    least, most = _LOG_WEIGHT_RANGE
    alpha, beta = shapes(secant(excess, np.array([least]), np.array([most])))
    return Beta(_as_typed(alpha[0]), _as_typed(beta[0]))
