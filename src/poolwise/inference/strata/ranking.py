"""Every outcome of strata with several cells, ranked against the observed one by its MLE.

The cells are split in two, and an outcome is a pair of the halves' outcomes. Those of the second half are put in
order of the MLE. For each outcome of the first half, it is then enough to know the stretch of the second that ties with
what was observed: all before it rank lower, and all after it higher. So the pairs are never listed.

With a perfect test, an outcome's MLE is the higher exactly when its score at the observed MLE is positive. That score
is a sum over the cells, so it orders a half of any number of them.

With an imperfect test the likelihood may have several peaks, and the score is only a guess. But one more positive pool
multiplies the likelihood by that pool's odds, which rise with the prevalence, so it never lowers the MLE. The second
half is then a single cell, along which the stretch is searched for.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.model.counts import Counts
from poolwise.model.information import Score
from poolwise.model.scale import searchable
from poolwise.numerics.arrays import Flags, Floats, Ints, Rows
from poolwise.numerics.binomial import binomial_pmf
from poolwise.numerics.roots import first_true
from poolwise.progress import track

# MLEs, or scores, this close in relative terms are tied.
_TIE = 1e-10
_SEARCHES_AT_A_TIME = 8192
# The numbers in a batch's largest table, unless one stratum needs more.
_BATCH_ELEMENTS = 2**16
_BATCH_STRATA = 1024


def _cells_by_pools(counts: Counts) -> Ints:
    """A (strata, cells) table of cell numbers, with the most pools first. The strata have equally many cells."""
    order = np.argsort(-counts.pools.reshape(counts.strata, -1), axis=1, kind="stable")
    return counts.first_cell[:, None] + order


def batches(counts: Counts) -> Iterator[Ints]:
    """The strata with several cells, in batches that can be ranked together with little padding."""
    shape = 2 * counts.cells + counts.imperfect
    for each in np.unique(shape[counts.cells > 1]):
        strata = np.flatnonzero(shape == each)
        alike = counts.take(strata)
        lengths = alike.pools[_cells_by_pools(alike)] + 1
        order = np.lexsort(lengths.T[::-1])
        while len(order):
            padded = np.maximum.accumulate(lengths[order[:_BATCH_STRATA]])
            outcomes, longest = padded.prod(axis=1), padded[:, 0]
            half = outcomes / longest if alike.imperfect[0] else 2 * np.sqrt(outcomes)
            elements = np.maximum(half, longest * lengths.shape[1]) * np.arange(1, len(padded) + 1)
            taken = max(1, np.count_nonzero(elements <= _BATCH_ELEMENTS))
            yield strata[order[:taken]]
            order = order[taken:]


def _every_combination(combine: np.ufunc, tables: list[Floats]) -> Floats:
    """Row by row, with the last table's entries changing fastest."""
    return reduce(lambda a, b: combine(a[:, :, None], b[:, None, :]).reshape(len(a), -1), tables)


def _along_rows(table: Floats, places: Ints) -> Floats:
    return table.take(places + table.shape[1] * np.arange(len(table))[:, None])


class RankedOutcomes:
    """For one of `batches`. Tables have a row for each stratum; outcomes that only pad it have probability 0."""

    def __init__(self, fit: Fit) -> None:
        counts, cell = fit.counts, _cells_by_pools(fit.counts)
        self._counts, self._cell, self._mle = counts, cell, fit.mle
        self._size, self._pools, self._positives = counts.size[cell], counts.pools[cell], counts.positives[cell]
        self._assay = counts.assay.indexed(cell)
        self._lengths = self._pools.max(axis=0).astype(int) + 1
        self._halves = self._split(counts.imperfect[0])

        weight = Score(fit.design, searchable(fit.mle)).cell_weight.T.take(cell)
        first, second = self._weighted_excess(weight)
        self._order = np.argsort(second, axis=1, kind="stable")
        second = _along_rows(second, self._order)
        slack = _TIE * np.maximum((weight * self._positives).sum(axis=1), weight.min(axis=1))[:, None]
        self._ties_from = np.array(list(map(np.searchsorted, second, -slack - first)))
        self._ties_to = np.array(list(map(np.searchsorted, second, slack - first)))
        if counts.imperfect[0]:
            self._order = np.broadcast_to(np.arange(second.shape[1]), second.shape)
            self._search_for_ties()

    def _split(self, imperfect: bool) -> tuple[list[int], list[int]]:
        cells = list(range(len(self._lengths)))
        if imperfect:
            return cells[1:], cells[:1]
        halves: tuple[list[int], list[int]] = [], []
        for cell in cells:
            min(halves, key=lambda half: np.log(self._lengths[half]).sum()).append(cell)
        # The second half is the one that is sorted and summed, so it should have the fewer outcomes.
        fewer, more = sorted(halves, key=lambda half: np.log(self._lengths[half]).sum())
        return more, fewer

    def _weighted_excess(self, weight: Floats) -> list[Floats]:
        """For each outcome of each half: the sum of weight * (its positives - the observed ones)."""
        excess = [
            weight[:, [cell]] * (np.arange(length) - self._positives[:, [cell]])
            for cell, length in enumerate(self._lengths)
        ]
        return [_every_combination(np.add, [excess[cell] for cell in half]) for half in self._halves]

    def _search_for_ties(self) -> None:
        """Replaces the stretches that the score suggests with those of the MLEs themselves."""
        for start in track(range(0, self._ties_from.size, _SEARCHES_AT_A_TIME), "Ranking outcomes"):
            place = np.arange(start, min(start + _SEARCHES_AT_A_TIME, self._ties_from.size))
            stratum, outcome = np.divmod(place, self._ties_from.shape[1])
            others = np.column_stack(np.unravel_index(outcome, self._lengths[1:]))
            is_real = (others <= self._pools[stratum, 1:]).all(axis=1)
            place = place[is_real]
            stretch = self._tied_stretch(stratum[is_real], others[is_real], self._ties_from.flat[place])
            self._ties_from.flat[place], self._ties_to.flat[place] = stretch

    def _tied_stretch(self, stratum: Ints, others: Ints, guess: Ints) -> tuple[Ints, Ints]:
        """Given the other cells' positives: the fewest in the first that rank no lower, and that rank higher."""
        most = self._pools[stratum, 0].astype(np.intp)
        has_tie = np.zeros(len(stratum), dtype=bool)

        def rank(positives: Ints, rows: Ints) -> Floats:
            return self._rank(stratum[rows], np.column_stack([positives, others[rows]]))

        def is_no_lower(positives: Ints, rows: Ints) -> Flags:
            found = rank(positives, rows)
            has_tie[rows[found == 0]] = True
            return found >= 0

        # The search always tries the count that it settles on, so it meets a tie wherever there is one.
        start = first_true(is_no_lower, np.zeros_like(most), most, guess)
        stop, tied = start.copy(), np.flatnonzero(has_tie)
        beyond = start[tied] + 1
        stop[tied] = first_true(lambda positives, rows: rank(positives, tied[rows]) > 0, beyond, most[tied], beyond)
        return start, stop

    def _rank(self, stratum: Ints, positives: Ints) -> Floats:
        """-1, 0 or 1 for each outcome. MLEs tied at 0 or 1 are ranked by the individuals in positive pools."""
        observed, excess = self._mle[stratum], positives - self._positives[stratum]
        # Where no pool was positive, every other outcome ranks higher, whether or not its MLE is above 0.
        mle, sought = np.zeros(len(stratum)), np.flatnonzero(self._counts.total_positives[stratum] > 0)
        if len(sought):
            in_order_of_size = np.argsort(self._cell, axis=1)[stratum[sought]]
            of_cells = _along_rows(positives[sought].astype(float), in_order_of_size).ravel()
            mle[sought] = Fit(replace(self._counts.take(stratum[sought]), positives=of_cells)).mle
        by_individuals = np.sign((excess * self._size[stratum]).sum(axis=1))
        among_ties = np.where((observed == 0) | (observed == 1), by_individuals, 0)
        is_tied = (np.abs(mle - observed) <= _TIE * observed) | ~excess.any(axis=1)
        return np.where(is_tied, among_ties, np.sign(mle - observed))

    def _probabilities(self, u: Floats, rows: Rows) -> list[Floats]:
        """Of each half's outcomes."""
        positive, negative = self._assay.indexed(rows).chances(self._size[rows], np.exp(u)[:, None])
        counts = np.arange(self._lengths.max(), dtype=float)
        table = binomial_pmf(counts, self._pools[rows, :, None], positive[..., None], negative[..., None])
        by_cell = [table[:, cell, :length] for cell, length in enumerate(self._lengths)]
        return [_every_combination(np.multiply, [by_cell[cell] for cell in half]) for half in self._halves]

    def tail(self, below: bool, tie_share: float, u: Floats, rows: Rows) -> Floats:
        """The probability of the outcomes that rank below (or above) the observed one, and of a share of its ties."""
        if not len(u):
            return u
        first, second = self._probabilities(u, rows)
        second = _along_rows(second, self._order[rows])
        cumulative = np.zeros((len(second), second.shape[1] + 1))
        if below:
            cumulative[:, 1:] = second.cumsum(axis=1)
            without_ties, with_ties = self._ties_from, self._ties_to
        else:
            cumulative[:, :-1] = second[:, ::-1].cumsum(axis=1)[:, ::-1]
            without_ties, with_ties = self._ties_to, self._ties_from

        def probability(edge: Ints) -> Floats:
            return np.einsum("so,so->s", first, _along_rows(cumulative, edge[rows]))

        if tie_share == 1:
            return probability(with_ties)
        return tie_share * probability(with_ties) + (1 - tie_share) * probability(without_ties)
