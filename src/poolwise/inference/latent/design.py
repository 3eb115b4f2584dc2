"""The design matrix Z of a latent Gaussian model, which is never written out.

Each term's basis is a product of curves T and loadings U. So with weights W on the grid, the part of Z'WZ between two
terms is the product of three small matrices:

    (T1 * T2)' W (U1 * U2)

where * gives, row by row, the product of every column of one with every column of the other. The variance of the
predictor comes from the same three, the other way round. Segments share only the shared terms, so Z'WZ is an arrowhead.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.inference.latent.terms import Term
from poolwise.numerics.arrays import Floats, Ints, runs
from poolwise.numerics.arrowhead import Arrowhead


def _row_products(left: Any, right: Any) -> Any:
    """left * right, which is sparse if either is."""
    from scipy.sparse import csr_array

    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
    left, right = csr_array(left), csr_array(right)
    widths = np.diff(right.indptr)
    lengths = np.diff(left.indptr) * widths
    row, place = runs(lengths)
    a, b = left.indptr[row] + place // widths[row], right.indptr[row] + place % widths[row]
    columns = left.indices[a].astype(np.intp) * right.shape[1] + right.indices[b]
    shape = left.shape[0], left.shape[1] * right.shape[1]
    return csr_array((left.data[a] * right.data[b], columns, np.append(0, lengths.cumsum())), shape=shape)


def _times(stack: Floats, matrix: Any) -> Floats:
    """stack @ matrix, as one product, which a sparse matrix needs."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])


def _sandwich(left: Floats, middle: Floats, right: Any) -> Floats:
    """left @ middle @ right for each segment, in the order that has the smaller product in between."""
    if len(left) * middle.shape[-1] <= middle.shape[-2] * right.shape[1]:
        return _times(left @ middle, right)
    return left @ _times(middle, right)


@dataclass(frozen=True)
class _Block:
    """Terms with the same loadings, as one. Its coefficients, curve by curve, are `span` of the own or shared ones."""

    curves: Floats
    loadings: Any
    shared: bool
    span: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.curves.shape[1], self.loadings.shape[1]


class _Pair:
    """Two blocks, of which an own one comes first."""

    def __init__(self, first: _Block, second: _Block) -> None:
        self.first, self.second = first, second
        self.curve_products = _row_products(first.curves, second.curves)
        self._loading_products = _row_products(first.loadings, second.loadings)
        self._loading_products_transposed = self._loading_products.T

    def part_of(self, matrix: Arrowhead) -> Floats:
        """A view, with a first axis for the segments."""
        whole = matrix.shared[None] if self.first.shared else matrix.cross if self.second.shared else matrix.own
        return whole[:, self.first.span, self.second.span]

    def information(self, weights: Floats) -> Floats:
        (i, k), (j, m) = self.first.shape, self.second.shape
        products = _sandwich(self.curve_products.T, weights, self._loading_products)
        return products.reshape(-1, i, j, k, m).swapaxes(2, 3).reshape(-1, i * k, j * m)

    def variance(self, covariance: Floats, curve_products: Floats) -> Floats:
        """What the pair adds to the variance on the grid. Two unlike blocks add their covariance twice."""
        (i, k), (j, m) = self.first.shape, self.second.shape
        by_products = covariance.reshape(-1, i, k, j, m).swapaxes(2, 3).reshape(-1, i * j, k * m)
        times = 1 if self.first is self.second else 2
        return _sandwich(times * curve_products, by_products, self._loading_products_transposed)


class LatentDesign:
    """Coefficients are one vector: each segment's own, and then the shared ones. `term_of` gives each one's term.

    Values on the grid have the axes (segment, period, series).
    """

    def __init__(self, terms: Sequence[Term], segments: int) -> None:
        self.terms = terms
        self.shape = segments, len(terms[0].curves), terms[0].loadings.shape[0]
        self._blocks: list[_Block] = []
        own, shared = self._add_blocks(shared=False), self._add_blocks(shared=True)
        self._own, self._shared = len(own), len(shared)
        self.term_of: Ints = np.array(own * segments + shared)
        self._pairs = list(itertools.starmap(_Pair, itertools.combinations_with_replacement(self._blocks, 2)))

    def _add_blocks(self, shared: bool) -> list[int]:
        """Returns the term of each of their coefficients."""
        alike: dict[int, list[int]] = {}
        for number, term in enumerate(self.terms):
            if term.shared == shared:
                alike.setdefault(id(term.loadings), []).append(number)
        term_of: list[int] = []
        for numbers in alike.values():
            loadings, start = self.terms[numbers[0]].loadings, len(term_of)
            for number in numbers:
                term_of += [number] * (self.terms[number].curves.shape[1] * loadings.shape[1])
            curves = np.hstack([self.terms[number].curves for number in numbers])
            self._blocks.append(_Block(curves, loadings, shared, slice(start, len(term_of))))
        return term_of

    def _of_block(self, coefficients: Floats, block: _Block) -> Floats:
        """A view, with the axes (segment, coefficient)."""
        segments = self.shape[0]
        own, shared = np.split(coefficients, [segments * self._own])
        return (shared[None] if block.shared else own.reshape(segments, self._own))[:, block.span]

    def predictor(self, coefficients: Floats) -> Floats:
        """Z b."""
        total = np.zeros(self.shape)
        for block in self._blocks:
            total += _sandwich(
                block.curves, self._of_block(coefficients, block).reshape(-1, *block.shape), block.loadings.T
            )
        return total

    def projected(self, values: Floats) -> Floats:
        """Z' times values on the grid."""
        result, over_segments = np.empty(len(self.term_of)), values.sum(axis=0, keepdims=True)
        for block in self._blocks:
            found = _sandwich(block.curves.T, over_segments if block.shared else values, block.loadings)
            self._of_block(result, block)[...] = found.reshape(len(found), -1)
        return result

    def information(self, weights: Floats) -> Arrowhead:
        """Z'WZ."""
        segments, own, shared = self.shape[0], self._own, self._shared
        matrix = Arrowhead(
            np.empty((segments, own, own)), np.empty((segments, own, shared)), np.empty((shared, shared))
        )
        over_segments = weights.sum(axis=0, keepdims=True)
        for pair in self._pairs:
            found = pair.information(over_segments if pair.first.shared else weights)
            pair.part_of(matrix)[...] = found
            if pair.first is not pair.second and pair.first.shared == pair.second.shared:
                square = matrix.shared[None] if pair.first.shared else matrix.own
                square[:, pair.second.span, pair.first.span] = found.mT
        return matrix

    def variance(self, covariance: Arrowhead) -> Floats:
        """Of the predictor: the diagonal of Z V Z'."""
        total = np.zeros(self.shape)
        for pair in self._pairs:
            total += pair.variance(pair.part_of(covariance), pair.curve_products)
        return total

    def covariance_with(self, covariance: Arrowhead, other_period: Ints) -> Floats:
        """Of the predictor in each period with that in another period of the same segment and series."""
        total = np.zeros(self.shape)
        for pair in self._pairs:
            a, b = pair.first.curves, pair.second.curves
            both_ways = _row_products(a[other_period], b) + _row_products(a, b[other_period])
            total += pair.variance(pair.part_of(covariance), both_ways / 2)
        return total

    def own_variance(self, covariance: Floats) -> Floats:
        """Of the sum of the own terms, for a covariance with the axes (segment, own, own)."""
        total = np.zeros(self.shape)
        for pair in self._pairs:
            if not pair.second.shared:
                total += pair.variance(covariance[:, pair.first.span, pair.second.span], pair.curve_products)
        return total
