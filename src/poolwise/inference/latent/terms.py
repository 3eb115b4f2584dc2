"""The terms of a latent model on a grid, and the bases that they are made of.

The predictor lives on a grid of segments (such as seasons), periods within a segment, and series (such as traps).
A term adds

    sum over i and k of  curves[period, i] * loadings[series, k] * b[i, k]

with independent normal coefficients b of one SD. Its penalty is thus the sum of b^2 / SD^2: any other has been
taken into the basis. A model with no time has one segment and one period.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.inference.latent.spreads import Spread
from poolwise.numerics.arrays import Floats, Ints

# With more levels than this, their indicators are kept sparse.
_MOST_DENSE_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Term:
    """A `shared` term has the same coefficients in every segment; any other has a new set in each.

    `loadings` is an array, or a sparse one. Its SD is learned, unless it is `fixed_sd`, under a Gamma prior of
    shape `sd_shape`. That is exponential at 1; a smaller shape lets the term vanish where the data do not call for it.
    """

    name: Hashable
    curves: Floats
    loadings: Any
    shared: bool
    fixed_sd: float | None = None
    sd_shape: float = 1.0

    @property
    def spread(self) -> Spread:
        return Spread.fixed(np.array([[self.fixed_sd]])) if self.fixed_sd else Spread.one_sd()


def indicators(level: Ints) -> Any:
    """A column for each level."""
    from scipy.sparse import csr_array

    matrix = csr_array((np.ones(len(level)), level, np.arange(len(level) + 1)))
    return matrix.toarray() if matrix.shape[1] <= _MOST_DENSE_LEVELS else matrix


def matern(distance: Floats, scale: float) -> Floats:
    """The Matern correlation of smoothness 3/2: (1 + r) exp(-r), with r = sqrt(3) * distance / scale."""
    r = np.sqrt(3) * distance / scale
    return (1 + r) * np.exp(-r)


def leading_basis(correlation: Floats, share: float, most: int) -> Floats:
    """A basis B with B B' near the correlation: its eigenvectors, each times the root of its eigenvalue.

    It keeps the fewest that hold that share of the variance, up to `most`.
    """
    variances, vectors = np.linalg.eigh(correlation)
    variances, vectors = variances[::-1], vectors[:, ::-1]
    count = min(int(np.searchsorted(variances.cumsum(), share * variances.sum())) + 1, most)
    return vectors[:, :count] * np.sqrt(variances[:count])
