"""Fitting by Newton's method, and predicting from the fit."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError, listed
from poolwise.inference.latent.model import Observations, PoolModel
from poolwise.inference.latent.random_intercept import RandomIntercept
from poolwise.model.likelihood import log_constant
from poolwise.model.links import LINKS
from poolwise.numerics.arrays import Floats
from poolwise.progress import track

_MOST_STEPS = 150
_LONGEST_STEP = 4.0
_LARGEST_SD = 15.0
# Further starts, for a likelihood that may have several maxima. Rival maxima are a trouble of small tables, so
# the starts grow fewer as the rows grow many.
_MOST_STARTS, _MOST_CLUSTERED_STARTS = 48, 12
_STARTS_TIMES_ROWS, _CLUSTERED_STARTS_TIMES_ROWS = 20_000, 2_000
_START_DISTANCES = (2.0, 6.0, 20.0)
_START_SPREADS = (2.0, 6.0, 1.0, 4.0)
# Maxima whose log likelihoods are this close are the same one.
_SAME_HEIGHT = 1e-5

Evaluate = Callable[[Floats], tuple[float, Floats, Floats]]


class Separation(Exception):
    """The likelihood keeps rising as the coefficients move along `direction`."""

    def __init__(self, direction: Floats) -> None:
        self.direction = direction


@dataclass(frozen=True)
class RegressionFit:
    """With a random intercept the last parameter is its SD, and `unclustered` the log likelihood without it."""

    link: str
    parameters: Floats
    covariance: Floats
    loglik: float
    unclustered: float | None = None

    def predict(self, x: Floats, z: float) -> Floats:
        """The prevalence for each row, averaged over clusters, and its limits by the delta method on the logit."""
        from scipy.special import expit

        sd = 0.0 if self.unclustered is None else self.parameters[-1]
        nodes = np.arange(-9, 9 + min(sd, 9), min(0.5, 0.25 / sd)) if sd else np.zeros(1)
        eta, weights = x @ self.parameters[: x.shape[1]], np.exp(-nodes * nodes / 2)
        p, q, slope, sd_slope = np.zeros((4, len(x)))
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            t, rise, _ = LINKS[self.link](eta + sd * node)
            clean = np.exp(-np.minimum(t, 600))
            p, q = p - weight * np.expm1(-t), q + weight * clean
            slope, sd_slope = slope + weight * clean * rise, sd_slope + weight * clean * rise * node
        if self.unclustered is None:
            margin = z * np.sqrt(((x @ self.covariance) * x).sum(axis=1))
            return -np.expm1(-LINKS[self.link](eta + np.array([[0], [-1], [1]]) * margin)[0])
        gradient = np.column_stack([x * slope[:, None], sd_slope]) / (p * q)[:, None]
        margin = z * np.sqrt(((gradient @ self.covariance) * gradient).sum(axis=1))
        return expit(np.log(p / q) + np.array([[0], [-1], [1]]) * margin)


@dataclass(frozen=True)
class _Climb:
    """Where Newton's method ended: at a maximum, or on a `ridge` that has no top."""

    parameters: Floats
    value: float
    hessian: Floats
    ridge: Floats | None = None


def _climb(evaluate: Evaluate, start: Floats, x: Floats, slack: float) -> _Climb:
    """`slack` is the error of the quadrature."""
    parameters, (value, gradient, hessian) = start, evaluate(start)
    for _ in track(range(_MOST_STEPS), "Fitting"):
        curvature, axes = np.linalg.eigh(-hessian)
        step = axes @ (gradient @ axes / np.maximum(np.abs(curvature), 1e-14))
        reach = max(np.abs(x @ step[: x.shape[1]]).max(), np.abs(step[x.shape[1] :]).sum())
        if curvature[0] > 1e-9 and reach < 1e-6:
            return _Climb(parameters + step, value, hessian)
        # Long steps that gain nothing mean a ridge without a top.
        if (gradient @ step < 1e-9 and (reach > 0.02 or curvature[0] <= 1e-9)) or np.abs(
            parameters[x.shape[1] :]
        ).sum() > _LARGEST_SD:
            break
        length = min(1, _LONGEST_STEP / reach)
        while (trial := evaluate(parameters + length * step))[0] < value - slack - 1e-13 * abs(
            value
        ) and length * reach > 1e-7:
            length /= 2
        parameters, (value, gradient, hessian) = parameters + length * step, trial
    return _Climb(parameters, value, hessian, step if reach > 1e-6 else axes[:, 0])


def _highest(evaluate: Evaluate, starts: list[Floats], x: Floats, slack: float = 0.0) -> _Climb:
    """The best of the climbs from each start. A ridge that rises above every maximum is the best."""
    best = _climb(evaluate, starts[0], x, slack)
    for start in starts[1:]:
        # Far from the data, chances round to 0 or 1. A climb that is lost there compares as no better.
        with np.errstate(all="ignore"):
            try:
                other = _climb(evaluate, start, x, slack)
            except np.linalg.LinAlgError:
                continue
        if other.value > best.value + _SAME_HEIGHT + slack:
            best = other
    return best


def _scattered(centre: Floats, count: int) -> list[Floats]:
    """Starts at several distances from the centre, in opposite pairs. They are the same at every run."""
    generator, starts = np.random.default_rng(0), []
    for distance in itertools.islice(itertools.cycle(_START_DISTANCES), count // 2):
        direction = generator.standard_normal(len(centre))
        shift = distance * direction / np.linalg.norm(direction)
        starts += [centre + shift, centre - shift]
    return starts


def _fit_without_clusters(data: Observations, link: str, start: Floats) -> _Climb:
    starts = [start]
    if data.imperfect:
        starts += _scattered(start, min(_MOST_STARTS, max(2, _STARTS_TIMES_ROWS // len(data.x))))
    return _highest(PoolModel(data, LINKS[link]).evaluate, starts, data.x)


def _fit_with_clusters(data: Observations, link: str, start: Floats, unclustered: _Climb) -> _Climb:
    assert data.cluster is not None
    logits_per_unit = 2.5 if link == "probit" else 1.0
    slack = 1e-5 * np.sqrt(data.cluster[-1] + 1)
    near = unclustered.parameters if unclustered.ridge is None else start
    adaptive = RandomIntercept(data, LINKS[link], logits_per_unit)
    first_start = np.append(near, 0.5 / logits_per_unit)
    best = _climb(adaptive.evaluate, first_start, data.x, slack)
    if not data.imperfect:
        return best
    # Adaptive nodes are quick, but may miss part of the integral. Their maximum is only a start for even ones.
    starts = [best.parameters if best.ridge is None else first_start]
    if count := min(_MOST_CLUSTERED_STARTS, _CLUSTERED_STARTS_TIMES_ROWS // len(data.x)):
        for coefficients, spread in zip([start, *_scattered(start, count)], itertools.cycle(_START_SPREADS)):
            starts.append(np.append(coefficients, spread / logits_per_unit))
    even = RandomIntercept(data, LINKS[link], logits_per_unit, evenly=True)
    best = _highest(even.evaluate, starts, data.x, slack)
    # The model without clusters is this one with an SD of 0, so its ridge is one here too.
    if unclustered.ridge is not None and unclustered.value > best.value - slack:
        return unclustered
    return best


def _whitening(x: Floats, names: list[str]) -> Floats:
    """A matrix that makes the covariates orthonormal on average, so that their units do not matter."""
    triangle = np.asarray(np.linalg.qr(x, mode="r"))
    lengths, kept = np.linalg.norm(triangle, axis=0), np.zeros(len(names))
    kept[: len(triangle)] = np.abs(np.diag(triangle))
    if (redundant := kept <= 1e-9 * lengths).any():
        last = int(np.argmax(redundant))
        mix = np.abs(np.linalg.solve(triangle[:last, :last], triangle[:last, last])) * lengths[:last]
        others = [name for name, share in zip(names, mix, strict=False) if share > 1e-6 * lengths[last]]
        cause = f"is collinear with {listed(others)}" if others else "is 0 in every row"
        raise InputError(
            f"The term {names[last]!r} {cause}, so its effect cannot be estimated. Drop it from the formula.", "formula"
        )
    return np.linalg.inv(triangle) * np.sqrt(len(x))


def fit_regression(data: Observations, names: list[str], link: str) -> RegressionFit:
    back = _whitening(data.x, names)
    data = replace(data, x=(back.T @ data.x.T).T)
    pools, count = data.pools, len(names)
    share = (pools.positives.sum() + 0.5) / (pools.pools.sum() + 1)
    hazard = -np.log1p(-share) * pools.strata / data.weight.sum()
    grid = np.linspace(-30, 5, 141)
    start = data.x.mean(axis=0) * np.interp(np.log(hazard), np.log(LINKS[link](grid)[0]), grid)
    constant = log_constant(pools).sum() + (log_constant(data.retests).sum() if data.retests else 0)
    best = _fit_without_clusters(data, link, start)
    unclustered = None
    if data.cluster is not None and (best.ridge is None or data.imperfect):
        unclustered = best.value + constant
        best = _fit_with_clusters(data, link, start, best)
    if best.ridge is not None:
        raise Separation(np.append(back @ best.ridge[:count], best.ridge[count:]))
    if unclustered is not None:
        back = np.block([[back, np.zeros((count, 1))], [np.zeros(count), np.copysign(1, best.parameters[-1])]])
    covariance = back @ np.linalg.inv(-best.hessian) @ back.T
    return RegressionFit(link, back @ best.parameters, covariance, best.value + constant, unclustered)
