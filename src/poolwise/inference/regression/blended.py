"""A regression's likelihood at many values of the accuracy at once, where each row is a pool of its own.

The chance of a pool's result is linear in the sensitivity and in the specificity, with or without dilution. So at any
node it is a weighted mean of its values at the corners of the nodes' range, and so are its derivatives. The observation
model is needed only at those corners, and the rest is products of matrices:

    l = log L        l' = L' / L        l'' = L'' / L - l'^2
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from poolwise.inference.regression.linear_model import LinearModel
from poolwise.model.accuracy import Nodes
from poolwise.numerics.arrays import Floats, relative_exp
from poolwise.numerics.binomial import log_choose

# Of nodes times results, so that their tables stay in cache.
_TERMS_AT_ONCE, _FEWEST_AT_ONCE = 2**15, 64


def _ends(values: Floats | None, nodes: int) -> list[tuple[float | None, Floats]]:
    """The least and the greatest of one figure, each with its weight at every node. A known figure has one end."""
    if values is None:
        return [(None, np.ones(nodes))]
    low, high = values.min(), values.max()
    if low == high:
        return [(low, np.ones(nodes))]
    return [(low, (high - values) / (high - low)), (high, (values - low) / (high - low))]


class BlendedPools:
    """`values` has the log likelihood at each node. A row with both positive and negative pools is two results."""

    def __init__(self, model: LinearModel, nodes: Nodes, beta: Floats) -> None:
        tests = model.observations.tests
        pools_by_result = np.stack([tests.pools - tests.positives, tests.positives])
        is_positive, row = pools_by_result.nonzero()
        self._pools, self._x = pools_by_result[is_positive, row], model.x[:, row]
        single = replace(tests.take(row), pools=np.ones(len(row)), positives=is_positive.astype(float))
        exposure = model.link(beta @ self._x).times(model.observations.individuals[row])

        weights, corners = [], []
        ends = (_ends(figure, len(nodes.weights)) for figure in (nodes.sensitivity, nodes.specificity))
        for (se, se_weight), (sp, sp_weight) in itertools.product(*ends):
            known = replace(single, assay=single.assay.at(se, sp))
            corners.append(known.pool_by_pool(exposure.value).through(exposure))
            weights.append(se_weight * sp_weight)
        # The axes are (node, corner) and (corner, result).
        self._blend = np.column_stack(weights)
        logs, first, second = np.array(corners).swapaxes(0, 1)
        self._chance, log_scale = relative_exp(logs, axis=0)
        self._first, self._second = self._chance * first, self._chance * (second + first**2)

        orderings = log_choose(tests.pools, tests.positives).sum() if tests.pools.max() > 1 else 0.0
        self.values: Floats = np.full(len(nodes.weights), orderings + log_scale @ self._pools)
        for part, chance in self._chances():
            self.values += np.log(chance, out=chance) @ self._pools[part]

    def _chances(self) -> Iterator[tuple[slice, Floats]]:
        """Some of the results at a time, with their L at every node."""
        at_once = max(_TERMS_AT_ONCE // len(self._blend), _FEWEST_AT_ONCE)
        for start in range(0, len(self._pools), at_once):
            part = slice(start, start + at_once)
            yield part, self._blend @ self._chance[:, part]

    def derivatives(self, shares: Floats) -> tuple[Floats, Floats]:
        """The score at each node, and the mean of the Hessians with these weights."""
        scores, curvature = np.zeros((len(shares), len(self._x))), np.empty(len(self._pools))
        weighted_x, weighted_blend = self._x * self._pools, self._blend.T * shares
        for part, chance in self._chances():
            inverse = np.reciprocal(chance, out=chance)
            slope = self._blend @ self._first[:, part]
            slope *= inverse
            scores += slope @ weighted_x[:, part].T
            curvature[part] = ((weighted_blend @ inverse) * self._second[:, part]).sum(axis=0) - shares @ slope**2
        return scores, (weighted_x * curvature) @ self._x.T
