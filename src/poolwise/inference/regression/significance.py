"""Limits and tests for a fitted regression.

A variance of 0 lies on the boundary of its range. There the likelihood-ratio statistic for adding it is no
chi-square, but an even mixture of those on df and df - 1 degrees of freedom.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.regression.bayes import quantiles
from poolwise.inference.regression.plain import RegressionFit
from poolwise.numerics.arrays import Floats
from poolwise.numerics.normal import two_sided_z

# A fitted SD below this is on its way to 0, which Newton's method never quite reaches.
_LEAST_SD = 1e-6
# A column is a combination of others if what is left of it is below this share of its largest entry.
_SPANNED = 1e-6


@dataclass(frozen=True)
class Terms:
    """One entry a parameter. The last `spreads` are SDs and correlations."""

    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    spreads: int

    def odds_ratios(self) -> Floats:
        """exp of the estimates and of each limit, as three rows. They are odds ratios under the logit link."""
        with np.errstate(over="ignore"):
            odds = np.exp([self.estimate, self.lower, self.upper])
        odds[:, len(self.estimate) - self.spreads :] = np.nan
        return odds


def terms_of(fit: RegressionFit, level: float) -> Terms:
    """The limits b -+ z se and the p-value 2 Phi(-|b| / se), with se from the inverse of the observed information.

    SDs and correlations keep to their range, and only a lone SD is tested, by the likelihood ratio. A Bayesian fit
    gives the posterior's SD and equal-tailed limits, and no p-value.
    """
    from scipy.special import ndtr

    estimate, spreads = fit.parameters.copy(), len(fit.is_correlation)
    se = np.where(np.isnan(estimate), np.nan, np.sqrt(np.diag(fit.covariance)))
    if fit.samples:
        tails = np.array([1 - level, 1 + level]) / 2
        lower, upper = np.array([quantiles(*sample, tails) for sample in fit.samples]).T
        return Terms(estimate, se, lower, upper, np.full(len(se), np.nan), spreads)
    if fit.profile:
        z, places = two_sided_z(level), range(len(estimate))
        lower, upper = np.array([[fit.profile.limit(place, side) for place in places] for side in (-z, z)])
        return Terms(estimate, se, lower, upper, np.array(list(map(fit.profile.p_value, places))), spreads)
    margin, coefficients = two_sided_z(level) * se, len(estimate) - spreads
    lower, upper = estimate - margin, estimate + margin
    p_value = np.append(2 * ndtr(-np.abs(estimate / se)[:coefficients]), np.full(spreads, np.nan))
    for place, is_correlation in enumerate(fit.is_correlation, coefficients):
        ends = (-1, 1) if is_correlation else (0, np.inf)
        lower[place], upper[place] = np.clip([lower[place], upper[place]], *ends)
        if is_correlation and 1 - abs(estimate[place]) < _LEAST_SD:
            # On its boundary, a correlation has no Wald limits.
            se[place] = lower[place] = upper[place] = np.nan
    if fit.unclustered is not None:
        if estimate[-1] <= _LEAST_SD:
            estimate[-1] = 0
        # Half the upper tail of a chi-square on 1 df.
        p_value[-1] = ndtr(-np.sqrt(2 * max(fit.loglik - fit.unclustered, 0)))
    return Terms(estimate, se, lower, upper, p_value, spreads)


def aic(fit: RegressionFit) -> float:
    """2 x parameters - 2 x log likelihood."""
    return float(2 * len(fit.parameters) - 2 * fit.loglik)


@dataclass(frozen=True)
class LikelihoodRatio:
    statistic: float
    df: int
    p_value: float


def likelihood_ratio(small: RegressionFit, large: RegressionFit) -> LikelihoodRatio:
    """2 (l_large - l_small), against a chi-square on as many degrees of freedom as parameters were added."""
    from scipy.special import chdtrc

    df = len(large.parameters) - len(small.parameters)
    statistic = 2 * max(large.loglik - small.loglik, 0)
    p_value = chdtrc(df, statistic)
    adds_a_variance = len(large.is_correlation) > len(small.is_correlation)
    if adds_a_variance:
        on_the_boundary = chdtrc(df - 1, statistic) if df > 1 else 0
        p_value = (p_value + on_the_boundary) / 2
    return LikelihoodRatio(statistic, df, float(p_value))


def spans(large: Floats, small: Floats) -> bool:
    """Whether each column of the small model matrix is a combination of the large one's."""
    residual = small - large @ np.linalg.lstsq(large, small, rcond=None)[0]
    return bool((np.abs(residual).max(axis=0) <= _SPANNED * np.abs(small).max(axis=0)).all())
