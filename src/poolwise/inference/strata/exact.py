"""Exact tests and intervals: Clopper-Pearson's for one pool size, and Hepworth's for several, as in binGroup2.

Outcomes are ranked by their MLE. A limit is the prevalence at which outcomes at least as extreme as the
observed one have the tail probability; mid-P counts the ties by half.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from poolwise.errors import MAX_OUTCOMES
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.one_size import clopper_pearson
from poolwise.model.counts import Counts
from poolwise.model.information import Score
from poolwise.model.scale import U_ONE, U_ZERO, prevalence, searchable
from poolwise.numerics.arrays import EVERY, Flags, Floats, Rows, pick
from poolwise.numerics.binomial import Binomial, at_least, at_most
from poolwise.numerics.normal import normal_deviates
from poolwise.numerics.roots import secant
from poolwise.progress import track

# MLEs, or scores, this close in relative terms are tied.
_TIE = 1e-10
_OUTCOMES_AT_A_TIME = 4096
# Most limits lie within this distance of the MLE, in u.
_NEAR = 1.5

Tail = Callable[[Floats, Rows], Floats]
"""The probability of the outcomes on one side of the observed one, as a function of u."""


def too_many_outcomes(counts: Counts) -> Flags:
    log_outcomes = counts.total(np.log1p(counts.pools))
    return (counts.cells > 1) & (log_outcomes > np.log(MAX_OUTCOMES + 0.5))


def _every_combination(combine: np.ufunc, vectors: list[Floats]) -> Floats:
    return reduce(lambda a, b: combine.outer(a, b).ravel(), vectors)


class _Outcomes:
    """All outcomes of one stratum with several cells.

    The cells are split into two halves with about as many outcomes each, and an outcome is a pair of the halves'.
    With a perfect test, an outcome's MLE is the higher exactly when its score at the observed MLE is positive. That
    score is a sum over the halves, so sorting one half ranks every pair without listing them.
    """

    def __init__(self, fit: Fit) -> None:
        self._counts = counts = fit.counts
        self._lengths = (counts.pools + 1).astype(int)
        self._binomial = Binomial(np.arange(self._lengths.max(), dtype=float)[:, None], counts.pools)
        self._halves: tuple[list[int], list[int]] = [], []
        for cell in np.argsort(-counts.pools):
            min(self._halves, key=lambda half: np.log1p(counts.pools[half]).sum()).append(cell)
        self._signs = self._signs_by_mle(fit) if counts.imperfect[0] else None

        weight = Score(fit.design, searchable(fit.mle)).cell_weight[:, 0]
        first, second = self._weighted_excess(weight)
        self._order = np.argsort(second)
        slack = _TIE * max(weight @ counts.positives, weight.min())
        # For each outcome of the first half, the stretch of the sorted second half that ties with the observed one.
        self._ties_from, self._ties_to = (
            np.searchsorted(second[self._order], edge - first) for edge in (-slack, slack)
        )

    def _weighted_excess(self, weight: Floats) -> list[Floats]:
        """For each outcome of each half: the sum of weight * (its positives - the observed ones)."""
        cells = zip(weight, self._lengths, self._counts.positives, strict=True)
        excess = [each * (np.arange(length) - observed) for each, length, observed in cells]
        return [_every_combination(np.add, [excess[cell] for cell in half]) for half in self._halves]

    def _signs_by_mle(self, fit: Fit) -> Floats:
        """-1, 0 or 1 for each pair. MLEs tied at 0 or 1 are ranked by the individuals in positive pools."""
        counts, cells = self._counts, np.concatenate(self._halves)
        shape = self._lengths[cells]
        mle = np.empty(shape.prod())
        for start in track(range(0, len(mle), _OUTCOMES_AT_A_TIME), "Ranking outcomes"):
            index = np.arange(start, min(start + _OUTCOMES_AT_A_TIME, len(mle)))
            positives = np.column_stack(np.unravel_index(index, shape))[:, np.argsort(cells)]
            mle[index] = Fit(Counts.of(counts.size, counts.pools, positives, counts.assay)).mle
        by_individuals = np.sign(np.add.outer(*self._weighted_excess(counts.size)))
        gap = mle.reshape(by_individuals.shape) - fit.mle
        among_ties = by_individuals if fit.mle[0] in (0, 1) else 0.0
        return np.where(np.abs(gap) <= _TIE * fit.mle, among_ties, np.sign(gap))

    def _probabilities(self, u: Floats) -> list[Floats]:
        """Of each half's outcomes."""
        table = self._binomial.pmf(*self._counts.assay.chances(self._counts.size, np.exp(u)))
        by_cell = [table[:length, cell] for cell, length in enumerate(self._lengths)]
        return [_every_combination(np.multiply, [by_cell[cell] for cell in half]) for half in self._halves]

    def tail(self, below: bool, tie_share: float) -> Tail:
        signs = self._signs
        share_counted = None if signs is None else (signs == (-1 if below else 1)) + tie_share * (signs == 0)

        def probability(u: Floats) -> float:
            first, second = self._probabilities(u)
            if share_counted is not None:
                return first @ share_counted @ second
            second = second[self._order]
            if below:
                cumulative = np.append(0, second.cumsum())
                without_ties, with_ties = cumulative[self._ties_from], cumulative[self._ties_to]
            else:
                cumulative = np.append(second[::-1].cumsum()[::-1], 0)
                without_ties, with_ties = cumulative[self._ties_to], cumulative[self._ties_from]
            return first @ (without_ties + tie_share * (with_ties - without_ties))

        return lambda u, _: np.array([probability(u)] if len(u) else [])


@dataclass(frozen=True)
class ExactTest:
    """`tie_share` is 1 for the exact method and 1/2 for mid-P."""

    tie_share: float

    def limits(self, fit: Fit, *deviates: float) -> Floats:
        """A row for each normal deviate: an upper limit where it is positive, and else a lower one."""
        return self._from_tails(fit, [(z > 0, partial(self._limit, z)) for z in deviates])

    def p_value(self, fit: Fit, p: float, below: bool) -> Floats:
        def tail_at_p(part: Fit, tail: Tail) -> Floats:
            return tail(searchable(np.full(part.counts.strata, p)), EVERY)

        return self._from_tails(fit, [(below, tail_at_p)])[0]

    def _from_tails(self, fit: Fit, uses: list[tuple[bool, Callable[[Fit, Tail], Floats]]]) -> Floats:
        """A row for each use of the lower (True) or upper tail: one-size strata together, the others one by one."""
        result = np.empty((len(uses), fit.counts.strata))
        if len(one_size := (fit.counts.cells == 1).nonzero()[0]):
            part = fit.take(one_size)
            result[:, one_size] = [use(part, self._binomial_tail(part.counts, below)) for below, use in uses]
        for stratum in track(list((fit.counts.cells > 1).nonzero()[0]), "Exact limits"):
            part = fit.take(np.array([stratum]))
            outcomes = _Outcomes(part)
            result[:, stratum] = [use(part, outcomes.tail(below, self.tie_share))[0] for below, use in uses]
        return result

    def _binomial_tail(self, counts: Counts, below: bool) -> Tail:
        with_ties, outward = (at_most, -1) if below else (at_least, 1)

        def tail(u: Floats, rows: Rows) -> Floats:
            part = counts if isinstance(rows, slice) else counts.take(rows)
            y, m, chance = part.positives, part.pools, part.assay.chances(part.size, np.exp(u))[0]
            return self.tie_share * with_ties(y, m, chance) + (1 - self.tie_share) * with_ties(y + outward, m, chance)

        return tail

    def _limit(self, z: float, fit: Fit, tail: Tail) -> Floats:
        counts = fit.counts
        if fit.one_size and self.tie_share == 1:
            return counts.assay.prevalence(clopper_pearson(counts.positives, counts.pools, z), counts.size)

        def rejection(u: Floats, rows: Rows) -> Floats:
            """On the normal scale a tail is nearly straight in u."""
            return -np.sign(z) * normal_deviates(tail(u, rows)) - z

        # The tail is monotone, so a look either side of the MLE only narrows the bracket.
        centre = np.maximum(searchable(fit.mle), -np.log(counts.individuals))
        points = (centre + np.array([[-np.inf], [-_NEAR], [_NEAR], [np.inf]])).clip(U_ZERO, U_ONE)
        values = np.stack([rejection(u, EVERY) for u in points])
        left = (values[1:3] < 0).sum(axis=0)
        ends = pick(values, left), pick(values, left + 1)
        return prevalence(secant(rejection, pick(points, left), pick(points, left + 1), ends))
