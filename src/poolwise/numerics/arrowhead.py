"""A positive definite matrix of independent blocks that are tied together only by some shared rows and columns.

    [ D[1]             C[1] ]
    [        ...       ...  ]
    [             D[n] C[n] ]
    [ C[1]'  ... C[n]' H    ]

With A[i] = D[i]^-1 C[i], the shared part of its inverse is V = (H - sum of C[i]' A[i])^-1. The part between block i
and the shared rows is -A[i] V, and block i's own is D[i]^-1 + A[i] V A[i]'. The work is linear in the blocks.
"""

from typing import Any, NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.blas import one_blas_thread

_SMALL_BLOCK = 4
_FEWEST_FOR_SPARSE, _SPARSE_SHARE = 150, 0.02


class Arrowhead(NamedTuple):
    """`own` is D, with axes (block, own, own); `cross` is C, with axes (block, own, shared); `shared` is H.

    A vector has each block's own entries, and then the shared ones.
    """

    own: Floats
    cross: Floats
    shared: Floats

    def blocks(self, places: Ints) -> Floats:
        """The square part at each row of places, which are all own or all shared."""
        blocks, own, _ = self.cross.shape
        rows, columns = places[:, :, None], places[:, None, :]
        if places[0, 0] >= blocks * own:
            return self.shared[rows - blocks * own, columns - blocks * own]
        return self.own[rows // own, rows % own, columns % own]

    def add_to_diagonal(self, values: Floats) -> None:
        blocks, own, _ = self.cross.shape
        np.einsum("bii->bi", self.own)[...] += values[: blocks * own].reshape(blocks, own)
        np.einsum("ii->i", self.shared)[...] += values[blocks * own :]


def _inverse(matrix: Floats) -> Floats:
    """By Cholesky's factor. LAPACK gives the lower triangle, and zeros above it."""
    from scipy.linalg import lapack

    if not matrix.size:
        return matrix
    # SciPy's own BLAS may have been loaded only just now.
    with one_blas_thread():
        factor, failure = lapack.dpotrf(matrix, lower=True)
        if failure:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, np.diag(lower))
    return inverse


def _inverses(blocks: Floats) -> Floats:
    """Many small blocks are inverted in one call. Cholesky's factor is then only the check that they are definite."""
    if blocks.shape[1] > _SMALL_BLOCK:
        return np.stack([_inverse(block) for block in blocks])
    np.linalg.cholesky(blocks)
    return np.linalg.inv(blocks)


def _sparse_if_quicker(matrix: Floats) -> Any:
    """Nested clusters each meet one outer cluster, so nearly all of A is 0."""
    if matrix.shape[1] < _FEWEST_FOR_SPARSE:
        return matrix
    filled = np.flatnonzero(matrix != 0)
    if len(filled) > _SPARSE_SHARE * matrix.size:
        return matrix
    from scipy.sparse import csr_array

    return csr_array((matrix.take(filled), np.divmod(filled, matrix.shape[1])), shape=matrix.shape)


class Inverse:
    """The inverse of an arrowhead. `given_shared` is D^-1, `regression` is A, and `shared` is V."""

    def __init__(self, matrix: Arrowhead) -> None:
        self.given_shared = _inverses(matrix.own)
        self.regression = self.given_shared @ matrix.cross
        shape = len(matrix.own) * matrix.own.shape[1], len(matrix.shared)
        self._stacked = _sparse_if_quicker(self.regression.reshape(shape))
        self.shared = _inverse(matrix.shared - self._stacked.T @ matrix.cross.reshape(shape))

    def times(self, vectors: Floats) -> Floats:
        """For one vector, or a column for each."""
        columns = vectors.reshape(len(vectors), -1)
        own, shared = np.split(columns, [self._stacked.shape[0]])
        shared = self.shared @ (shared - self._stacked.T @ own)
        within_blocks = self.given_shared @ own.reshape(*self.given_shared.shape[:2], columns.shape[1])
        own = within_blocks.reshape(own.shape) - self._stacked @ shared
        return np.concatenate([own, shared]).reshape(vectors.shape)

    def log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.given_shared)[1].sum() + np.linalg.slogdet(self.shared)[1])

    def on_arrowhead(self) -> Arrowhead:
        """Its entries where the matrix has any. Those between two blocks are left out."""
        cross = -(self._stacked @ self.shared).reshape(self.regression.shape)
        return Arrowhead(self.given_shared - cross @ self.regression.mT, cross, self.shared)
