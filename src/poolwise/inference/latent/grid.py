"""A latent model's terms on a grid of segments, periods and series, which makes many overlapping curves quick.

Each term's basis is a product of curves T and loadings U. So with weights W on the grid, the part of A W A' between two
terms is the product of three small matrices:

    (T1 * T2)' W (U1 * U2)

where * gives, row by row, the product of every column of one with every column of the other. The variance of the
predictor comes from the same three, the other way round. Segments share only the shared terms, so A W A' is an
arrowhead.
"""

import copy
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from poolwise.inference.latent.terms import Term
from poolwise.model.observation import Coupling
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
    """Terms with the same loadings, as one. Its coefficients, curve by curve, are `span` of the own or shared ones.

    `term` is each curve's.
    """

    curves: Floats
    term: Ints
    loadings: Any
    shared: bool
    span: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.curves.shape[1], self.loadings.shape[1]

    def scaled(self, sds: Floats) -> "_Block":
        return replace(self, curves=self.curves * sds[self.term])


class _Pair:
    """Two blocks, of which an own one comes first."""

    def __init__(self, first: _Block, second: _Block) -> None:
        self.first, self.second = first, second
        self._loading_products = _row_products(first.loadings, second.loadings)
        self._loading_products_transposed = self._loading_products.T

    def scaled(self, sds: Floats) -> "_Pair":
        pair = copy.copy(self)
        pair.first = self.first.scaled(sds)
        pair.second = pair.first if self.first is self.second else self.second.scaled(sds)
        return pair

    @cached_property
    def curve_products(self) -> Floats:
        return _row_products(self.first.curves, self.second.curves)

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


class GridDesign:
    """Values on the grid have the axes (segment, period, series). `sites` are the rows' places on it, flattened.

    The coefficients are one vector: each segment's own, and then the shared ones.
    """

    def __init__(self, terms: Sequence[Term], segments: int, sites: tuple[Ints, Ints, Ints]) -> None:
        self.terms = terms
        self.shape = segments, len(terms[0].curves), terms[0].loadings.shape[0]
        self.sites: Ints = np.ravel_multi_index(sites, self.shape)
        self.blocks: list[_Block] = []
        own, shared = self._add_blocks(shared=False), self._add_blocks(shared=True)
        self.own, self.shared = len(own), len(shared)
        term_of = np.array(own * segments + shared)
        self.places = [np.flatnonzero(term_of == number)[:, None] for number in range(len(terms))]
        self.pairs = list(itertools.starmap(_Pair, itertools.combinations_with_replacement(self.blocks, 2)))

    def _add_blocks(self, shared: bool) -> list[int]:
        """Returns the term of each of their coefficients."""
        alike: dict[int, list[int]] = {}
        for number, term in enumerate(self.terms):
            if term.shared == shared:
                alike.setdefault(id(term.loadings), []).append(number)
        term_of: list[int] = []
        for numbers in alike.values():
            loadings, start = self.terms[numbers[0]].loadings, len(term_of)
            curves = [self.terms[number].curves for number in numbers]
            term_of_curve = np.repeat(numbers, [each.shape[1] for each in curves])
            term_of += np.repeat(term_of_curve, loadings.shape[1]).tolist()
            self.blocks.append(_Block(np.hstack(curves), term_of_curve, loadings, shared, slice(start, len(term_of))))
        return term_of

    def loadings(self, factors: Sequence[Floats]) -> "GridLoadings":
        return GridLoadings(self, np.array([factor.item() for factor in factors]))


class GridLoadings:
    """The design, with each term's curves times its SD."""

    def __init__(self, design: GridDesign, sds: Floats) -> None:
        self._design = design
        self._blocks = [block.scaled(sds) for block in design.blocks]
        self._pairs = [pair.scaled(sds) for pair in design.pairs]
        self.size = design.shape[0] * design.own + design.shared

    def _on_grid(self, by_row: Floats) -> Floats:
        values = np.zeros(self._design.shape)
        values.ravel()[self._design.sites] = by_row
        return values

    def _by_row(self, parts: Iterable[Floats]) -> Floats:
        """Their sum."""
        total = np.zeros(self._design.shape)
        for part in parts:
            total += part
        return total.ravel()[self._design.sites]

    def _of_block(self, u: Floats, block: _Block) -> Floats:
        """A view, with the axes (segment, curve, loading)."""
        segments, first_shared = self._design.shape[0], self.size - self._design.shared
        part = u[None, first_shared:] if block.shared else u[:first_shared].reshape(segments, -1)
        return part[:, block.span].reshape(-1, *block.shape)

    def predictor(self, u: Floats) -> Floats:
        return self._by_row(_sandwich(each.curves, self._of_block(u, each), each.loadings.T) for each in self._blocks)

    def projected(self, by_row: Floats) -> Floats:
        result, values = np.empty(self.size), self._on_grid(by_row)
        over_segments = values.sum(axis=0, keepdims=True)
        for block in self._blocks:
            found = _sandwich(block.curves.T, over_segments if block.shared else values, block.loadings)
            self._of_block(result, block)[...] = found
        return result

    def information(self, weight: Floats, coupling: Coupling | None) -> Arrowhead:
        assert coupling is None
        segments, own, shared = self._design.shape[0], self._design.own, self._design.shared
        matrix = Arrowhead(
            np.empty((segments, own, own)), np.empty((segments, own, shared)), np.empty((shared, shared))
        )
        weights = self._on_grid(weight)
        over_segments = weights.sum(axis=0, keepdims=True)
        for pair in self._pairs:
            found = pair.information(over_segments if pair.first.shared else weights)
            pair.part_of(matrix)[...] = found
            if pair.first is not pair.second and pair.first.shared == pair.second.shared:
                square = matrix.shared[None] if pair.first.shared else matrix.own
                square[:, pair.second.span, pair.first.span] = found.mT
        return matrix

    def variance(self, covariance: Arrowhead) -> Floats:
        return self._by_row(pair.variance(pair.part_of(covariance), pair.curve_products) for pair in self._pairs)

    def covariance_with(self, covariance: Arrowhead, other_period: Ints) -> Floats:
        """Of each row's predictor with that in another period of the same segment and series."""

        def of_pair(pair: _Pair) -> Floats:
            a, b = pair.first.curves, pair.second.curves
            both_ways = _row_products(a[other_period], b) + _row_products(a, b[other_period])
            return pair.variance(pair.part_of(covariance), both_ways / 2)

        return self._by_row(map(of_pair, self._pairs))

    def own_variance(self, covariance: Floats) -> Floats:
        """Of the sum of the own terms, for a covariance with the axes (segment, own, own)."""
        return self._by_row(
            pair.variance(covariance[:, pair.first.span, pair.second.span], pair.curve_products)
            for pair in self._pairs
            if not pair.second.shared
        )
