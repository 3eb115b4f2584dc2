"""A normal random intercept, integrated out by adaptive Gauss-Hermite quadrature.

The predictor is x . beta + sd * z, so at each node the SD is one more coefficient, of the covariate z.
That keeps the likelihood smooth through sd = 0.

With an imperfect test a cluster's integrand can have several peaks, which nodes placed around one of them would
miss. Its nodes are then spaced evenly over the whole range of z.
"""

import itertools
from functools import cache

import numpy as np

from poolwise.inference.latent.model import Observations, PoolModel, starts
from poolwise.model.links import Link
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import newton

_ROWS_AT_A_TIME = 2500
_Z_RANGE = 8.0
# The most that one pool can say about its log hazard: x^2 / (exp(x) - 1) at its peak.
_POOL_INFORMATION = 0.65
# Past this many pools in a cluster, one sharp peak holds the integral, and even nodes would be too many.
_MOST_POOLS_FOR_EVEN_NODES = 300


@cache
def _rule(nodes: int) -> tuple[Floats, Floats]:
    """Nodes, and the log weights that integrate a function over them without the normal factor."""
    z, weight = np.polynomial.hermite_e.hermegauss(nodes)
    return z[:, None], (np.log(weight / weight.sum()) + z * z / 2)[:, None]


class _Clusters:
    """Some whole clusters."""

    def __init__(self, data: Observations, link: Link, evenly: bool) -> None:
        assert data.cluster is not None
        self._model, self._x, self._cluster = (PoolModel(data, link), np.ascontiguousarray(data.x.T), data.cluster)
        self._rows = starts(data.cluster)
        self._pool_cluster = data.cluster if self._model.pool_starts is None else data.cluster[self._model.pool_starts]
        self._pools = starts(self._pool_cluster)
        self._most_pools = float(np.add.reduceat(data.pools.total_pools, self._pools).max())
        self._evenly = evenly and self._most_pools <= _MOST_POOLS_FOR_EVEN_NODES
        self._mode: Floats = np.zeros(len(self._rows))
        self._sharpness: Floats = np.ones(len(self._rows))

    def _by_cluster(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row, self._rows, axis=-1)

    def _adapt(self, eta: Floats, sd: float) -> None:
        def descent(z: Floats, rows: Rows) -> tuple[Floats, Floats]:
            self._mode[rows] = z
            found = self._model.derivatives(eta + sd * self._mode[self._cluster])
            bend = self._by_cluster(found.bend)
            if found.lever is not None:
                bend += np.add.reduceat(found.pool_bend * self._model.by_pool(found.lever) ** 2, self._pools)
            self._sharpness = 1 - sd * sd * bend
            return (self._mode - sd * self._by_cluster(found.slope))[rows], self._sharpness[rows]

        self._mode = newton(descent, -40.0, 40.0, self._mode.copy(), 0.02 / np.sqrt(np.maximum(self._sharpness, 1)))

    def _adaptive_nodes(self, eta: Floats, sd: float, nodes: int) -> tuple[Floats, Floats]:
        """Nodes and their log weights, as (nodes, clusters) tables."""
        self._adapt(eta, sd)
        scale, (unit, log_weight) = 1 / np.sqrt(np.maximum(self._sharpness, 1)), _rule(nodes)
        return self._mode + scale * unit, log_weight + np.log(scale)

    def _even_nodes(self, spread: float) -> tuple[Floats, Floats]:
        """The trapezoid rule. With a step of a peak's SD its error is 2 exp(-2 pi^2), or 5e-9."""
        narrowest_peak = 1 / np.sqrt(1 + _POOL_INFORMATION * self._most_pools * spread**2)
        # A single pool's chance turns from 0 to 1 within a few units of the predictor.
        step = min(narrowest_peak, 0.6 / max(spread, 1))
        half = np.ceil(_Z_RANGE / step)
        z = np.tile(step * np.arange(-half, half + 1)[:, None], len(self._rows))
        return z, np.full(z.shape, np.log(step / np.sqrt(2 * np.pi)))

    def evaluate(self, beta: Floats, sd: float, spread: float, nodes: int) -> tuple[float, Floats, Floats]:
        """`spread` is the SD in logits."""
        x, eta = self._x, beta @ self._x
        z, log_weight = self._even_nodes(spread) if self._evenly else self._adaptive_nodes(eta, sd, nodes)
        at_rows = z[:, self._cluster]
        found = self._model.derivatives(eta + sd * at_rows)
        logs = np.add.reduceat(found.value, self._pools, axis=-1) - z * z / 2 + log_weight
        top = logs.max(axis=0)
        weight = np.exp(np.maximum(logs - top, -200))
        value = float((top + np.log(total := weight.sum(axis=0))).sum())
        weight /= total

        # Louis's identity: the mean Hessian over the nodes, plus the variance of the score.
        scores = np.stack(
            [*(self._by_cluster(found.slope * column) for column in x), z * self._by_cluster(found.slope)]
        )
        mean = (scores * weight).sum(axis=1)
        centred = (scores - mean[:, None]).reshape(len(scores), -1)
        hessian = (centred * weight.ravel()) @ centred.T
        bend = found.bend * weight[:, self._cluster]
        cross = x @ (bend * at_rows).sum(axis=0)
        hessian += np.block([[(x * bend.sum(axis=0)) @ x.T, cross[:, None]], [cross, np.vdot(bend, at_rows**2)]])
        if found.lever is not None:
            levers = np.stack([self._model.by_pool(found.lever * column) for column in (*x, at_rows)]).reshape(
                len(scores), -1
            )
            hessian += (levers * (found.pool_bend * weight[:, self._pool_cluster]).ravel()) @ levers.T
        return value, mean.sum(axis=1), hessian


class RandomIntercept:
    def __init__(self, data: Observations, link: Link, logits_per_unit: float, evenly: bool = False) -> None:
        assert data.cluster is not None
        first = starts(data.cluster)
        cuts = [*first[starts(first // _ROWS_AT_A_TIME)], len(data.cluster)]
        self._parts = [_Clusters(data.part(start, stop), link, evenly) for start, stop in itertools.pairwise(cuts)]
        self._logits_per_unit, self._nodes = logits_per_unit, 0

    def evaluate(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """The log likelihood, gradient and Hessian in (beta, sd)."""
        # A wide spread makes clusters' likelihoods lopsided, and those need more nodes. They never get fewer,
        # or the maximum could flicker between two rules.
        spread = abs(parameters[-1]) * self._logits_per_unit
        self._nodes = max(self._nodes, 13 if spread < 1 else 31 if spread < 2 else 75 if spread < 3.5 else 171)
        found = [part.evaluate(parameters[:-1], parameters[-1], spread, self._nodes) for part in self._parts]
        value, gradient, hessian = (np.sum(part, axis=0) for part in zip(*found, strict=True))
        return float(value), gradient, hessian
