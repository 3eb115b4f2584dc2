"""How prevalence varies between clusters, as quadrature nodes.

A cluster's prevalence u has the mean p and the variance icc p (1 - p), which defines the intra-cluster correlation
as PoolPoweR does. Its law is one of

    beta            with the shapes a = p (1 / icc - 1) and b = (1 - p) (1 / icc - 1)
    logit-normal    whose centre and SD on the logit scale are solved for

Both are exponential families. So a node's weight w has the derivative w (T - E[T]) along the natural parameter of
each sufficient statistic T, and the Fisher information needs no finite differences.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from poolwise.model.logit_normal import logit_normal_rule
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.grids import Grid
from poolwise.numerics.roots import newton, secant

LawName: TypeAlias = Literal["logit-normal", "beta"]

# The nodes reach this many SDs, beyond which a normal law has a mass of 1e-19.
_NORMAL_REACH = 9
# The logit of a beta has exponential tails, of rates a and b. They are followed until they have fallen by e^40.
_BETA_REACH, _BETA_TAIL = 10, 40
# The nodes are evenly spaced over this many logits, as far as pools can tell prevalences apart, or so many SDs.
_EVEN_LOGITS, _EVEN_SDS = 10.0, 25
# The trapezoid rule is then exact for the law itself, to rounding.
_STEP_IN_SDS = 0.4
# Clusters this many logits below the mean, or above this logit, give the same results in any pool.
_SURELY_CLEAN, _SURELY_INFECTED = 28, 30
# No weight underflows, so that no outcome has a probability of 0.
_LEAST_LOG_WEIGHT = -600
# The logit's SD is sought up to e^4.5 = 90, which gives an ICC far above any that is allowed.
_MOST_LOG_SD, _LOG_SD_MARGIN, _LOG_SD_TOLERANCE = 4.5, 0.1, 1e-9
# E[expit(mu + sd Z)] is near expit(mu / sqrt(1 + 0.35 sd^2)), since expit is close to a normal distribution function.
_ATTENUATION = 0.35


@dataclass(frozen=True)
class Variation:
    """Clusters have that `hazard` with probability `weight`.

    `slopes` holds the weights' derivatives: along the mean prevalence, and along the spread at a fixed mean.
    """

    hazard: Floats
    weight: Floats
    slopes: Floats


@dataclass(frozen=True)
class _Law:
    """On the logit scale: its range, about its SD, and its log density and sufficient statistics at some logits."""

    low: float
    high: float
    sd: float
    at: Callable[[Floats], tuple[Floats, Floats]]


def logit(p: float) -> float:
    return np.log(p / (1 - p))


def _log_expit(x: Floats) -> Floats:
    return -np.logaddexp(0, -x)


def _centre_and_icc(prevalence: float, sd: float) -> tuple[float, float]:
    """The logit's centre that gives the mean prevalence at this SD, and the ICC that results."""
    z, weight = logit_normal_rule(sd, power=2, logit_step=0.5)

    def log_excess(centre: Floats, _: Rows) -> tuple[Floats, Floats]:
        u = np.exp(_log_expit(centre + sd * z))
        mean, slope = weight @ u, weight @ (u * (1 - u))
        return np.log([mean / prevalence]), np.array([slope / mean])

    start = middle = logit(prevalence)
    if middle < 0:
        as_if_log_normal = middle - sd**2 / 2
        start = max(as_if_log_normal, middle * np.sqrt(1 + _ATTENUATION * sd**2))
    reach = _NORMAL_REACH * sd + 1
    centre = newton(log_excess, middle - reach, middle + reach, np.array([start]))[0]
    variance = weight @ (np.exp(_log_expit(centre + sd * z)) - prevalence) ** 2
    return centre, float(variance / (prevalence * (1 - prevalence)))


def _logit_normal(prevalence: float, icc: float) -> _Law:
    def log_excess(log_sd: Floats, _: Rows) -> Floats:
        return np.log([_centre_and_icc(prevalence, np.exp(log_sd[0]))[1] / icc])

    # The logit's SD is at least that of the log-normal with the same mean and variance.
    log_normal_variance = np.log1p(icc * (1 - prevalence) / prevalence)
    least = np.log(log_normal_variance) / 2 - _LOG_SD_MARGIN
    sd = float(np.exp(secant(log_excess, np.array([least]), np.array([_MOST_LOG_SD]), tolerance=_LOG_SD_TOLERANCE)[0]))
    centre, _ = _centre_and_icc(prevalence, sd)

    def at(logits: Floats) -> tuple[Floats, Floats]:
        z = (logits - centre) / sd
        return -(z**2) / 2, np.stack([z, z**2])

    # The variance of a rare infection comes from clusters up to 2 sd standard deviations further up.
    reach_up = _NORMAL_REACH + min(2 * sd, _NORMAL_REACH)
    return _Law(centre - _NORMAL_REACH * sd, centre + reach_up * sd, sd, at)


def _beta(prevalence: float, icc: float) -> _Law:
    a, b = prevalence * (1 / icc - 1), (1 - prevalence) * (1 / icc - 1)
    sd = np.sqrt(1 / a + 1 / b)

    def at(logits: Floats) -> tuple[Floats, Floats]:
        log_u, log_clean = _log_expit(logits), _log_expit(-logits)
        return a * log_u + b * log_clean, np.stack([log_u, -log_clean])

    middle, reach = logit(prevalence), _BETA_REACH * sd
    return _Law(middle - reach - _BETA_TAIL / a, middle + reach + _BETA_TAIL / b, sd, at)


def _grid(law: _Law, middle: float, step: float) -> Grid:
    """Even steps near the middle, and growing ones beyond."""
    scale = min(max(_EVEN_LOGITS, abs(middle)), _EVEN_SDS * law.sd)
    length = np.arcsinh((law.high - middle) / scale) - np.arcsinh((law.low - middle) / scale)
    steps = int(np.ceil(length * scale / min(step, _STEP_IN_SDS * law.sd)))
    return Grid.between(law.low, law.high, middle, scale, steps + 1)


def variation(prevalence: float, icc: float, name: LawName, step: float) -> Variation:
    """`step` is the spacing of the logits near the mean; it must resolve the likelihood of one cluster."""
    law = _beta(prevalence, icc) if name == "beta" else _logit_normal(prevalence, icc)
    grid = _grid(law, logit(prevalence), step)
    logits = grid.points
    log_density, statistics = law.at(logits)
    weight = np.exp(np.maximum(log_density - log_density.max(), _LEAST_LOG_WEIGHT)) * grid.step
    weight /= weight.sum()

    # From the natural parameters to one that moves the mean by 1, and one that leaves it where it is.
    natural = (statistics - (statistics @ weight)[:, None]) * weight
    moves_mean = natural @ (np.exp(_log_expit(logits)) - prevalence)
    along_mean = natural[0] / moves_mean[0]
    along_spread = natural[1] - moves_mean[1] * along_mean
    slopes = np.stack([along_mean, along_spread])

    # A node that no pool can tell from the one before it is merged into that.
    distinct = (logits > logit(prevalence) - _SURELY_CLEAN) & (logits < _SURELY_INFECTED)
    distinct[0] = True
    starts = np.flatnonzero(distinct)
    hazard = -_log_expit(-logits[starts])
    return Variation(hazard, np.add.reduceat(weight, starts), np.add.reduceat(slopes, starts, axis=1))
