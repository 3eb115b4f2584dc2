"""How prevalence varies between clusters: a law with a given mean and ICC, as quadrature nodes on the logit."""

from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import newton, secant

FORMS = ("logit-normal", "beta")


@dataclass(frozen=True)
class Variation:
    """Clusters have hazard `t` with probability `weight`.

    `slopes` holds the weights' derivatives: along the mean prevalence, and along the spread at a fixed mean.
    """

    t: Floats
    weight: Floats
    slopes: Floats


def _expit(x: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -x))


def logit_normal(prevalence: float, icc: float) -> tuple[float, float]:
    """The mean and SD of the logit that give this mean and intra-cluster correlation."""
    logit = np.log(prevalence / (1 - prevalence))

    def centred(sd: float) -> tuple[float, float]:
        z = np.arange(-9, 9 + min(2 * sd, 9), min(0.5, 0.5 / sd))
        weight = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()

        def excess(centre: Floats, _: Rows) -> tuple[Floats, Floats]:
            p = _expit(centre + sd * z)
            return np.log([weight @ p / prevalence]), np.array([weight @ (p * (1 - p)) / (weight @ p)])

        start = np.array([max(logit - sd * sd / 2, logit * np.sqrt(1 + 0.35 * sd * sd)) if logit < 0 else logit])
        centre = newton(excess, logit - 9 * sd - 1, logit + 9 * sd + 1, start)[0]
        return centre, weight @ (_expit(centre + sd * z) - prevalence) ** 2 / (prevalence * (1 - prevalence))

    # The logit's SD is at least that of the log-normal with the same mean and variance.
    least = np.log(np.log1p(icc * (1 - prevalence) / prevalence)) / 2 - 0.1
    log_sd = secant(
        lambda x, _: np.log([centred(np.exp(x[0]))[1] / icc]), np.array([least]), np.array([4.5]), tolerance=1e-9
    )
    return centred(sd := float(np.exp(log_sd[0])))[0], sd


def variation(prevalence: float, icc: float, form: str, step: float = 0.2) -> Variation:
    """`step` is the spacing of the logits near the mean; it must resolve the likelihood of one cluster."""
    logit = np.log(prevalence / (1 - prevalence))
    if form == "beta":
        a, b = prevalence * (1 / icc - 1), (1 - prevalence) * (1 / icc - 1)
        sd = np.sqrt(1 / a + 1 / b)
        low, high = logit - 10 * sd - 40 / a, logit + 10 * sd + 40 / b
    else:
        centre, sd = logit_normal(prevalence, icc)
        low, high = centre - 9 * sd, centre + sd * (9 + min(2 * sd, 9))
    # Even steps out to the prevalences that pools can tell apart, and growing ones beyond.
    stretch = min(max(10.0, abs(logit)), 25 * sd)
    x = np.arange(
        np.arcsinh((low - logit) / stretch), np.arcsinh((high - logit) / stretch), min(step, 0.4 * sd) / stretch
    )
    eta = logit + stretch * np.sinh(x)
    log_p, t = -np.logaddexp(0, -eta), np.logaddexp(0, eta)
    if form == "beta":
        log_density, scores = a * log_p - b * t, np.stack([log_p, t])
    else:
        z = (eta - centre) / sd
        log_density, scores = -z * z / 2, np.stack([z, z * z])
    weight = np.exp(np.maximum(log_density - log_density.max(), -600)) * np.cosh(x)
    weight /= weight.sum()
    slopes = (scores.T - scores @ weight).T * weight
    moves = slopes @ (np.exp(log_p) - prevalence)
    slopes = np.stack([slopes[0] / moves[0], slopes[1] - slopes[0] * moves[1] / moves[0]])
    # Clusters too clean or too infected to differ in any pool count as one node each.
    node = np.cumsum((eta > logit - 28) & (eta < 30))
    first = np.flatnonzero(np.diff(node, prepend=-1))
    return Variation(t[first], np.add.reduceat(weight, first), np.add.reduceat(slopes, first, axis=1))
