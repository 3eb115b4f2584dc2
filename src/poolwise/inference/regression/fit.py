"""Fitting by Newton's method, and predicting from the fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from poolwise.core.arrays import Floats
from poolwise.core.errors import InputError, listed
from poolwise.core.likelihood import log_constant
from poolwise.core.progress import track
from poolwise.inference.regression.links import LINKS
from poolwise.inference.regression.model import Observations, PoolModel
from poolwise.inference.regression.random_intercept import RandomIntercept

_MOST_STEPS = 150
_LONGEST_STEP = 4.0
_LARGEST_SD = 15.0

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


def _maximised(evaluate: Evaluate, start: Floats, x: Floats, slack: float = 0.0) -> tuple[Floats, float, Floats]:
    """The parameters, log likelihood and Hessian at the maximum. `slack` is the error of the quadrature."""
    parameters, (value, gradient, hessian) = start, evaluate(start)
    for _ in track(range(_MOST_STEPS), "Fitting"):
        curvature, axes = np.linalg.eigh(-hessian)
        step = axes @ (gradient @ axes / np.maximum(np.abs(curvature), 1e-14))
        reach = max(np.abs(x @ step[: x.shape[1]]).max(), np.abs(step[x.shape[1] :]).sum())
        if curvature[0] > 1e-9 and reach < 1e-6:
            return parameters + step, value, hessian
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
    raise Separation(step if reach > 1e-6 else axes[:, 0])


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
    unclustered = None
    try:
        parameters, value, hessian = _maximised(PoolModel(data, LINKS[link]).evaluate, start, data.x)
        if data.cluster is not None:
            unclustered, logits_per_unit = value + constant, 2.5 if link == "probit" else 1.0
            model = RandomIntercept(data, LINKS[link], logits_per_unit)
            start = np.append(parameters, 0.5 / logits_per_unit)
            parameters, value, hessian = _maximised(model.evaluate, start, data.x, 1e-5 * np.sqrt(data.cluster[-1] + 1))
            back = np.block([[back, np.zeros((count, 1))], [np.zeros(count), np.copysign(1, parameters[-1])]])
    except Separation as found:
        raise Separation(np.append(back @ found.direction[:count], found.direction[count:])) from None
    return RegressionFit(
        link, back @ parameters, back @ np.linalg.inv(-hessian) @ back.T, value + constant, unclustered
    )
