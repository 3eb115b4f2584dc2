"""Values between the points of a grid."""

import itertools

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.numerics.derivatives import Derivatives

# In the units of the values, which are log likelihoods.
_ALLOWED_OVERSHOOT = 0.1


def _lagrange_weights(nodes: Floats, targets: Floats) -> Floats:
    """For nodes x down the first axis: w[i] = product over j != i of (target - x[j]) / (x[i] - x[j])."""
    weights = np.ones(nodes.shape)
    for i, j in itertools.permutations(range(len(nodes)), 2):
        weights[i] *= (targets - nodes[j]) / (nodes[i] - nodes[j])
    return weights


def refinement(count: int, factor: int) -> tuple[Floats, Floats]:
    """Matrices onto an even grid `factor` times finer.

    The first is sinc interpolation, for masses that vanish at both ends. The second is cubic, for smooth values.
    """
    finer = np.arange((count - 1) * factor + 1) / factor
    nearest = (finer.astype(int) - 1).clip(0, count - 4) + np.arange(4)[:, None]
    cubic = np.zeros((len(finer), count))
    np.put_along_axis(cubic, nearest.T, _lagrange_weights(nearest.astype(float), finer).T, axis=1)
    return np.sinc(finer[:, None] - np.arange(count)) / factor, cubic


class Interpolation:
    """From values at each row's own rising points to values at common targets.

    It uses the cubic through the four nearest points. Beyond a row's ends it gives the value at the end, and `inside`
    holds the targets so moved.
    """

    def __init__(self, points: Floats, targets: Floats) -> None:
        rows, count = points.shape
        self.inside = np.clip(targets, points[:, :1], points[:, -1:])
        above = np.stack([np.searchsorted(row, targets) for row in points])
        first = np.clip(above - 2, 0, count - 4) + count * np.arange(rows)[:, None]
        self._nearest = first + np.arange(4)[:, None, None]
        self._weights = _lagrange_weights(points.ravel()[self._nearest], self.inside)

    def of(self, values: Floats) -> Floats:
        """From the axes (..., rows, points) to (..., rows, targets)."""
        four = values.reshape(*values.shape[:-2], -1)[..., self._nearest]
        cubic = np.einsum("...krt,krt->...rt", four, self._weights)
        # Beside a steep fall a cubic overshoots. It may pass its four points only where they show a peak.
        outer = np.maximum(four[..., 0, :, :], four[..., 3, :, :])
        inner = np.maximum(four[..., 1, :, :], four[..., 2, :, :])
        shows_peak = inner > outer + _ALLOWED_OVERSHOOT
        return np.where(shows_peak, cubic, np.minimum(cubic, np.maximum(outer, inner) + _ALLOWED_OVERSHOOT))


def hermite_cubic(values: Floats, slopes: Floats, width: Floats, share: Floats | float) -> Derivatives:
    """The cubic with those values and slopes at two ends, which are the first axis, at a share of the way between."""
    rise, (left, right) = values[1] - values[0], slopes * width
    square, cube = 3 * rise - 2 * left - right, left + right - 2 * rise
    value = values[0] + share * (left + share * (square + share * cube))
    first = (left + share * (2 * square + 3 * cube * share)) / width
    return Derivatives(value, first, (2 * square + 6 * cube * share) / width**2)
