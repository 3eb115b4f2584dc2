"""The likelihood of strata at each node of an uncertain accuracy.

All strata share the points and the nodes, so the work is one product of matrices.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.model.accuracy_quadrature import Integrand
from poolwise.model.assay import LARGEST_EXPOSURE, needs_known_accuracy
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints

# A protocol's coefficients are found again at each node. At the usual order they may take this many numbers. One
# uncertain figure allows more groups than two, and their sharper likelihood takes a higher order.
_MOST_PROTOCOL_WORK, _USUAL_ORDER_FOR_ONE, _USUAL_ORDER_FOR_TWO = 4 * 10**10, 162, 21


@dataclass(frozen=True)
class IndependentPools:
    """The integrand for strata of counts. Pools of one size and assay are a kind, whose chances all strata share."""

    counts: Counts

    @cached_property
    def _kinds(self) -> tuple[Counts, Floats]:
        """A cell for each kind, and each stratum's positives and then its negatives of each."""
        counts = self.counts
        if counts.strata == 1:
            return counts, np.stack([counts.positives, counts.pools - counts.positives])[:, None]
        kind, first = counts.kinds(np.zeros(counts.strata, dtype=np.intp), 1)
        results = np.zeros((2, counts.strata, len(first)))
        np.add.at(results[0], (counts.stratum, kind), counts.positives)
        np.add.at(results[1], (counts.stratum, kind), counts.pools - counts.positives)
        return counts.merged(np.zeros(counts.strata, dtype=np.intp), 1), results

    @property
    def cost(self) -> int:
        return 2 * len(self._kinds[0].size)

    def __call__(self, rows: Ints, u: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        kinds, results = self._kinds
        used = np.flatnonzero(results[:, rows].any(axis=(0, 1)))
        positives, negatives = results[:, rows[:, None], used]
        assay, size = kinds.assay.indexed((used, None, None)), kinds.size[used, None, None]
        exposure = np.minimum(assay.saturating_size(size) * np.exp(u)[:, None], LARGEST_EXPOSURE)
        exposure = exposure * size / assay.saturating_size(size)
        response = assay.at(nodes.sensitivity, nodes.specificity).response(size, exposure)
        chances, shape = np.stack([response.positive, response.negative]), (len(rows), len(u), len(nodes.weights))
        # The chance of a negative falls as fast as that of a positive rises.
        slopes = np.hstack([positives, -negatives]) @ (response.slope * exposure / chances).reshape(2 * len(used), -1)
        logs = np.hstack([positives, negatives]) @ np.log(chances, out=chances).reshape(2 * len(used), -1)
        return logs.reshape(shape), slopes.reshape(shape)


def integrand_of(counts: Counts) -> Integrand:
    if not counts.polynomials:
        return IndependentPools(counts)
    assert counts.doubt
    order = _USUAL_ORDER_FOR_TWO if counts.doubt.sensitivity and counts.doubt.specificity else _USUAL_ORDER_FOR_ONE
    if counts.polynomials.coefficients.work * len(counts.doubt.nodes(order).weights) > _MOST_PROTOCOL_WORK:
        raise needs_known_accuracy("The likelihood of so many large arrays or retested pools")
    return counts.polynomials.at_nodes
