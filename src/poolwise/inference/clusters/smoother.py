"""Gaussian averages of a function that is known on a grid."""

import numpy as np

from poolwise.numerics.arrays import NEGLIGIBLE_LOG, Flags, Floats
from poolwise.numerics.grids import STENCIL, Grid

# A grid resolves a Gaussian of at least this many steps to 2e-7.
_RESOLVED = 0.9
_NORMAL_MOMENTS = np.array([1.0, 0, 1, 0, 3, 0, 15, 0, 105])


def _lagrange_polynomials(nodes: Floats) -> Floats:
    """From (node, set) to (power, node, set): the polynomial that is 1 at that node, and 0 at the rest of its set."""
    count = len(nodes)
    # The product of x - node over all the nodes, from the highest power down.
    product = np.zeros((count + 1, nodes.shape[1]))
    product[0] = 1
    for node in nodes:
        product[1:] -= node * product[:-1]
    # Long division takes each node's own factor out again, and Horner's rule gives what is left at that node.
    quotients, at_own_node = [np.ones(nodes.shape)], np.ones(nodes.shape)
    for coefficient in product[1:count]:
        quotients.append(coefficient + nodes * quotients[-1])
        at_own_node = quotients[-1] + nodes * at_own_node
    return np.array(quotients[::-1]) / at_own_node


class Smoother:
    """Matrices that take a function on a grid to E[f(target + sd * Z)] at each target.

    That is the trapezoid rule on the grid's own points. A Gaussian too narrow for it is applied to the polynomial
    through the nearest points instead, whose expectation follows from the normal moments.
    """

    def __init__(self, grid: Grid, targets: Floats) -> None:
        self._grid, self._targets = grid, targets
        count = len(grid.points)
        nearest = np.interp(targets, grid.points, np.arange(count)).round().astype(int)
        self._step = grid.step[nearest]
        self._stencil = (nearest - STENCIL // 2).clip(0, count - STENCIL) + np.arange(STENCIL)[:, None]
        # In powers of the distance from the target.
        in_steps = _lagrange_polynomials((grid.points[self._stencil] - targets) / self._step)
        self._polynomials = in_steps / self._step ** np.arange(STENCIL)[:, None, None]

    def is_narrow(self, sds: Floats) -> Flags:
        """Where the grid cannot resolve the Gaussian, with the axes (SD, target)."""
        return sds[:, None] < _RESOLVED * self._step

    def interpolation(self) -> Floats:
        """The matrix for an SD of 0, with the axes (point, target)."""
        matrix = np.zeros((len(self._grid.points), len(self._targets)))
        matrix[self._stencil, np.arange(len(self._targets))] = self._polynomials[0]
        return matrix

    def matrices(self, sds: Floats) -> Floats:
        """For SDs that rise, with the axes (SD, point, target)."""
        points, step, is_narrow = self._grid.points, self._grid.step, self.is_narrow(sds)
        matrices = np.empty((len(sds), len(points), len(self._targets)))
        always_narrow = np.count_nonzero(is_narrow.all(axis=1))
        matrices[:always_narrow] = 0

        exponent = -0.5 * (points[:, None] - self._targets) ** 2
        for index in range(always_narrow, len(sds)):
            # Worked out in place, one at a time, which keeps a matrix in the processor's cache.
            weights = np.multiply(exponent, sds[index] ** -2, out=matrices[index])
            np.exp(np.maximum(weights, NEGLIGIBLE_LOG, out=weights), out=weights)
            weights *= np.outer(step, ~is_narrow[index] / (step @ weights))

        moments = _NORMAL_MOMENTS * sds[:, None] ** np.arange(STENCIL)
        of_polynomials = np.tensordot(moments, self._polynomials, axes=1)
        sd, target = is_narrow.nonzero()
        matrices[sd, self._stencil[:, target], target] = of_polynomials[sd, :, target].T
        return matrices
