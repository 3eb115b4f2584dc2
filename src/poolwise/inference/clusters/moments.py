"""The mean and the mean square of p = expit(logit + sd Z).

They depend on no data, and every fit needs them at thousands of points. So they are worked out once, at knots of
log(1 + sd^2) and on a grid of the logit, and their logs are interpolated.
"""

from functools import cache

import numpy as np

from poolwise.inference.clusters.innermost import LOGIT_REACH
from poolwise.inference.clusters.smoother import Smoother
from poolwise.model.logit_normal import logit_mean, logit_normal_rule
from poolwise.numerics.arrays import TINY, Floats, Rows
from poolwise.numerics.grids import STENCIL, Focus, Grid

_KNOT_STEP = 0.1


@cache
def moment_grid() -> Grid:
    return Grid.dense_at(-LOGIT_REACH, LOGIT_REACH, [Focus(centre=-6.0, scale=8.0, step=0.35)])


@cache
def _at_knot(knot: int) -> Floats:
    """Two rows on the grid: logit E[p] and log E[p^2]."""
    from scipy.special import expit

    sd, logits = max(np.sqrt(np.expm1(knot * _KNOT_STEP)), TINY), moment_grid().points
    z, weights = logit_normal_rule(sd, power=2)
    mean_square = weights @ expit(logits + sd * z[:, None]) ** 2
    return np.stack([logit_mean(logits, sd), np.log(np.maximum(mean_square, TINY))])


def _knots_for(sds: Floats) -> tuple[Floats, Floats]:
    """Their weights, as (SD, knot), and the two tables of `_at_knot`, as (knot, logit)."""
    position = np.log1p(sds**2) / _KNOT_STEP
    knots = np.arange(max(int(position.max()) + STENCIL // 2 + 2, STENCIL))
    weights = Smoother(Grid(knots.astype(float), np.ones(len(knots))), position).interpolation().T
    return weights, np.array([_at_knot(knot) for knot in knots.tolist()]).swapaxes(0, 1)


def logit_of_mean(logits: Floats, sds: Floats) -> Floats:
    """logit E[p], with the axes of `sds` and then that of `logits`."""
    weights, (at_knots, _) = _knots_for(sds.ravel())
    at_logits = at_knots @ Smoother(moment_grid(), logits).interpolation()
    return (weights @ at_logits).reshape(*sds.shape, len(logits))


def moments_on_grid(sds: Floats, points: Rows) -> Floats:
    """E[p^2], E[p] and E[1 - p], each as (SD, logit), at those points of the grid."""
    from scipy.special import expit, log_expit

    weights, tables = _knots_for(sds)
    logit, log_mean_square = tables[:, :, points]
    # The variance is a small difference of the first two, so they are interpolated on one scale.
    logs = weights @ np.stack([log_mean_square, log_expit(logit)])
    return np.stack([*np.exp(np.minimum(logs, 0)), expit(-weights @ logit)])
