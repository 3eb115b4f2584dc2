"""Exact tests and intervals: Clopper-Pearson's for one pool size, Hepworth's (1996) for several.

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
from poolwise.numerics.binomial import at_least, at_most, binomial_pmf
from poolwise.numerics.roots import secant
from poolwise.progress import track

_TIE = 1e-10

Tail = Callable[[Floats, Rows], Floats]


def too_many_outcomes(counts: Counts) -> Flags:
    return (counts.cells > 1) & (counts.total(np.log1p(counts.pools)) > np.log(MAX_OUTCOMES) + 1e-12)


def _flat(combine: np.ufunc, vectors: list[Floats]) -> Floats:
    return reduce(lambda a, b: combine.outer(a, b).ravel(), vectors)


class _Outcomes:
    """All outcomes of one stratum with several cells, as pairs of outcomes of two halves of the cells."""

    def __init__(self, fit: Fit) -> None:
        self._counts = counts = fit.counts
        self._ranges = [np.arange(pools + 1) for pools in counts.pools]
        self._halves: tuple[list[int], list[int]] = [], []
        for cell in np.argsort(-counts.pools):
            min(self._halves, key=lambda half: np.log1p(counts.pools[half]).sum()).append(cell)
        self._sides = self._ranked_by_mle(fit) if counts.imperfect[0] else None
        # With a perfect test an outcome's MLE is the higher exactly when its score at the observed
        # MLE is positive, and that score is a sum over the halves.
        weight = Score(fit.design, searchable(fit.mle)).cell_weight[:, 0]
        first, second = self._excess(weight)
        self._order = np.argsort(second)
        slack = _TIE * max(weight @ counts.positives, weight.min())
        self._ties = [np.searchsorted(second[self._order], -first + edge) for edge in (-slack, slack)]

    def _excess(self, weight: Floats) -> list[Floats]:
        gaps = [w * (r - x) for w, r, x in zip(weight, self._ranges, self._counts.positives, strict=True)]
        return [_flat(np.add, [gaps[cell] for cell in half]) for half in self._halves]

    def _ranked_by_mle(self, fit: Fit) -> Floats:
        """-1, 0 or 1 for each outcome. MLEs tied at 0 or 1 are ranked by the individuals in positive pools."""
        counts, cells = self._counts, np.concatenate(self._halves)
        shape = (counts.pools[cells] + 1).astype(int)
        total, step = int(shape.prod()), 4096
        mle = np.empty(total)
        for start in track(range(0, total, step), "Ranking outcomes"):
            index = np.arange(start, min(start + step, total))
            positives = np.column_stack(np.unravel_index(index, shape))[:, np.argsort(cells)]
            mle[index] = Fit(Counts.of(counts.size, counts.pools, positives, counts.assay)).mle
        by_individuals = np.sign(np.add.outer(*self._excess(counts.size)))
        gap = mle.reshape(by_individuals.shape) - fit.mle
        tied = by_individuals if fit.mle[0] in (0, 1) else 0.0
        return np.where(np.abs(gap) <= _TIE * fit.mle, tied, np.sign(gap))

    def tail(self, below: bool, tie_share: float) -> Tail:
        counts, sides = self._counts, self._sides
        counted = None if sides is None else (sides == (-1 if below else 1)) + tie_share * (sides == 0)

        def probability(u: Floats) -> float:
            cells = zip(self._ranges, counts.pools, *counts.assay.chances(counts.size * np.exp(u)), strict=True)
            pmfs = [binomial_pmf(*cell) for cell in cells]
            first, second = (_flat(np.multiply, [pmfs[cell] for cell in half]) for half in self._halves)
            if counted is not None:
                return first @ counted @ second
            second = second[self._order]
            if below:
                without, with_ties = (np.append(0, second.cumsum())[edge] for edge in self._ties)
            else:
                with_ties, without = (np.append(second[::-1].cumsum()[::-1], 0)[edge] for edge in self._ties)
            return first @ (without + tie_share * (with_ties - without))

        return lambda u, _: np.array([probability(u)] if len(u) else [])


@dataclass(frozen=True)
class ExactTest:
    """`tie_share` is 1 for the exact method and 1/2 for mid-P."""

    tie_share: float

    def _binomial_tail(self, counts: Counts, below: bool) -> Tail:
        side, step = (at_most, -1) if below else (at_least, 1)

        def tail(u: Floats, rows: Rows) -> Floats:
            part = counts if isinstance(rows, slice) else counts.take(rows)
            x, n, chance = part.positives, part.pools, part.assay.chances(part.size * np.exp(u))[0]
            return self.tie_share * side(x, n, chance) + (1 - self.tie_share) * side(x + step, n, chance)

        return tail

    def _each(self, fit: Fit, uses: list[tuple[bool, Callable[[Fit, Tail], Floats]]]) -> Floats:
        """One row for each (below, use): the one-size strata together, and the others one by one."""
        result = np.empty((len(uses), fit.counts.strata))
        if len(plain := (fit.counts.cells == 1).nonzero()[0]):
            part = fit.take(plain)
            result[:, plain] = [use(part, self._binomial_tail(part.counts, below)) for below, use in uses]
        for stratum in track(list((fit.counts.cells > 1).nonzero()[0]), "Exact limits"):
            outcomes = _Outcomes(part := fit.take(np.array([stratum])))
            result[:, stratum] = [use(part, outcomes.tail(below, self.tie_share))[0] for below, use in uses]
        return result

    def _solved(self, z: float, fit: Fit, tail: Tail) -> Floats:
        from scipy.special import ndtri

        counts = fit.counts
        if fit.one_size and self.tie_share == 1:
            return counts.assay.prevalence(clopper_pearson(counts.positives, counts.pools, z), counts.size)

        def rejection(u: Floats, rows: Rows) -> Floats:
            return -np.sign(z) * ndtri(tail(u, rows).clip(1e-300, 1 - 1e-16)) - z

        # The tail is monotone, so a look either side of the MLE only narrows the bracket.
        near = np.maximum(searchable(fit.mle), -np.log(counts.individuals)) + np.array([[-1.5], [1.5]])
        places = np.vstack([np.full(counts.strata, U_ZERO), near.clip(U_ZERO, U_ONE), np.full(counts.strata, U_ONE)])
        values = np.stack([rejection(u, EVERY) for u in places])
        left = (values[1:3] < 0).sum(axis=0)
        ends = pick(values, left), pick(values, left + 1)
        return prevalence(secant(rejection, pick(places, left), pick(places, left + 1), ends))

    def limits(self, fit: Fit, *deviates: float) -> Floats:
        return self._each(fit, [(z > 0, partial(self._solved, z)) for z in deviates])

    def p_value(self, fit: Fit, p: float, below: bool) -> Floats:
        return self._each(fit, [(below, lambda part, tail: tail(searchable(np.full(part.counts.strata, p)), EVERY))])[0]
