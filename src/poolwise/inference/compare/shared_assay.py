"""Groups that were tested with one assay of uncertain accuracy. Its errors are the same in each, and partly cancel:

    L(p1, p2) = the integral of L1(p1, Se, Sp) L2(p2, Se, Sp) over the distributions of Se and Sp

That is a product of two tables, each of a group's prevalences by the nodes of Gauss's rule.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from poolwise.inference.compare.joint_grid import JointGrid
from poolwise.inference.compare.tiles import EVERY_ACCURACY, Box, Tiles
from poolwise.inference.strata.fit import Fit
from poolwise.model.accuracy_quadrature import ORDERS, has_settled, too_sharp
from poolwise.model.integrands import integrand_of
from poolwise.model.scale import U_ONE, U_ZERO
from poolwise.numerics.arrays import TINY, Floats, Ints, relative_exp
from poolwise.numerics.interpolation import hermite_cubic
from poolwise.numerics.normal import normal_cdf

# A group's grid: its own posterior's quantiles, and even steps of u for wherever else the likelihood may reach.
_SHARES = np.array([normal_cdf(z) for z in np.linspace(-6, 6, 241)])
_EVEN_POINTS, _UNSEEN, _APART = 160, 1e-5, 1e-9
# Each node's log likelihood is smooth, so it is worked out at every so-manyth point, and is a cubic between.
_STRIDE = 8
_MOST_NODES, _TILES_KEPT, _MATRICES_KEPT = 50_000, 20_000, 256
# A node whose best is this far below the best node's is left out. Its neighbours are looked at down to the second.
_NEGLIGIBLE, _WORTH_A_LOOK = 18.0, 24.0
_SWEEPS, _NO_GAIN = 200, 1e-6
# How far one order may lie from the next, which is then used and is far nearer.
_TOLERANCE = 0.01


def _grids(fit: Fit) -> Floats:
    """Rising values of u, with a row for each group."""
    quantiles = fit.posterior.density.quantile(_SHARES[:, None] + np.zeros(fit.counts.strata))
    even = np.linspace(np.log(_UNSEEN / fit.counts.individuals), U_ONE, _EVEN_POINTS)
    points = np.vstack([np.full(fit.counts.strata, U_ZERO), even, quantiles.clip(even[0], U_ONE)])
    return np.sort(points, axis=0).T + _APART * np.arange(len(points))


def _joint(tables: list[Floats], log_weights: Floats) -> Floats:
    """The log likelihood of two groups, with an axis for each."""
    first, first_scale = relative_exp(tables[0] + log_weights, axis=1)
    second, second_scale = relative_exp(tables[1], axis=1)
    return np.log(np.maximum(first @ second.T, TINY)) + first_scale[:, None] + second_scale


def _highest(tables: list[Floats], log_weights: Floats) -> Floats:
    """The highest log likelihood of any number of groups, whose prevalences are improved in turn."""
    best_node = np.argmax(log_weights + sum(table.max(axis=0) for table in tables))
    chosen = [table[table[:, best_node].argmax()] for table in tables]
    by_node, height = log_weights + sum(chosen), -np.inf
    for _ in range(_SWEEPS):
        before = height
        for group, table in enumerate(tables):
            of_the_others = by_node - chosen[group]
            terms, log_scale = relative_exp(of_the_others + table, axis=1)
            heights = log_scale + np.log(terms.sum(axis=1))
            chosen[group], height = table[heights.argmax()], heights.max()
            by_node = of_the_others + chosen[group]
        if height < before + _NO_GAIN:
            break
    return np.array([height])


class SharedAssay:
    """The tested groups of `fit`."""

    def __init__(self, fit: Fit) -> None:
        assert fit.counts.doubt
        self.fit, self._doubt = fit, fit.counts.doubt
        self._pools, self._grids = integrand_of(fit.counts), _grids(fit)
        self._knots = np.append(0, np.arange(1, self._grids.shape[1], _STRIDE))
        self._tiles = cache(self._tiled)
        self._on_tile = lru_cache(_TILES_KEPT)(self._evaluated)
        self._to_grid = lru_cache(_MATRICES_KEPT)(self._cubics)

    def _tiled(self, order: int) -> Tiles:
        nodes = self._doubt.nodes(order)
        if len(nodes.weights) > _MOST_NODES:
            raise too_sharp()
        return Tiles(nodes)

    def _evaluated(self, group: int, order: int, tile: int) -> Floats:
        """The log likelihood and its slope, as (2, knot, node)."""
        tiles, u = self._tiles(order), self._grids[group, self._knots]
        return np.array(self._pools(np.array([group]), u, tiles.nodes.take(tiles.members[tile])))[:, 0]

    def _at_knots(self, groups: Ints, order: int, box: Box) -> tuple[list[Floats], Floats, Box]:
        """Each group's `_evaluated`, and the log weights, for the nodes that matter; and a box around those.

        Many pools rule out most accuracies. So the search starts in a box, which grows until it surrounds them.
        """
        tiles = self._tiles(order)
        searched = tiles.touching(box)
        while True:
            chosen = searched.tolist()
            nodes = np.concatenate([tiles.members[tile] for tile in chosen])
            found = [np.dstack([self._on_tile(group, order, tile) for tile in chosen]) for group in groups.tolist()]
            log_weights = np.log(tiles.nodes.weights[nodes])
            best = log_weights + sum(values.max(axis=0) for values, _ in found)
            box = tiles.around(nodes[best > best.max() - _WORTH_A_LOOK])
            searched = np.union1d(searched, tiles.touching(box))
            if len(searched) == len(chosen):
                kept = best > best.max() - _NEGLIGIBLE
                return [table[:, :, kept] for table in found], log_weights[kept], box

    def _cubics(self, group: int) -> Floats:
        """The matrix from the values at the group's knots, and then the slopes, to the values on its whole grid."""
        u, knots = self._grids[group], len(self._knots)
        piece = np.searchsorted(self._knots[1:-1], np.arange(len(u)))
        left, right = u[self._knots[piece], None], u[self._knots[piece + 1], None]
        values, slopes = np.eye(2 * knots).reshape(2, knots, -1)[:, [piece, piece + 1]]
        return hermite_cubic(values, slopes, right - left, (u[:, None] - left) / (right - left)).value

    def _settled(self, groups: Ints, summed: Callable[[list[Floats], Floats], Floats]) -> Floats:
        before, box = None, EVERY_ACCURACY
        for order in ORDERS[1:]:
            at_knots, log_weights, box = self._at_knots(groups, order, box)
            tables = [self._to_grid(group) @ np.vstack([*its]) for group, its in zip(groups, at_knots, strict=True)]
            found = summed(tables, log_weights)
            matters = found > found.max() - _NEGLIGIBLE / 2
            if before is not None and has_settled(found[matters], before[matters], _TOLERANCE):
                return found
            before = found
        raise too_sharp()

    def pair(self, first: int, second: int) -> JointGrid:
        pair = np.array([first, second])
        counts, u = self.fit.counts.take(pair), self._grids[pair]
        log_prior = self.fit.prior.take(pair).alone(counts).tilted(power=1).value(u.T).T
        return JointGrid(u, self._settled(pair, _joint), log_prior)

    def highest(self, groups: Ints) -> float:
        """Of the joint likelihood, where each group has its own prevalence."""
        return float(self._settled(groups, _highest)[0])
