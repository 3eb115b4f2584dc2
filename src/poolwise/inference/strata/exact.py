"""Exact tests and intervals: Clopper-Pearson's for one pool size, and Hepworth's for several, as in binGroup2.

Outcomes are ranked by their MLE. A limit is the prevalence at which outcomes at least as extreme as the
observed one have the tail probability; mid-P counts the ties by half.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from poolwise.errors import MAX_OUTCOMES
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.one_size import clopper_pearson
from poolwise.inference.strata.ranking import RankedOutcomes, batches
from poolwise.model.counts import Counts
from poolwise.model.scale import U_ONE, U_ZERO, prevalence, searchable
from poolwise.numerics.arrays import EVERY, Flags, Floats, Rows, pick
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.normal import normal_deviates
from poolwise.numerics.roots import secant
from poolwise.progress import track

# Most limits lie within this distance of the MLE, in u.
_NEAR = 1.5

Tail = Callable[[Floats, Rows], Floats]
"""The probability of the outcomes on one side of the observed one, as a function of u."""


def too_many_outcomes(counts: Counts) -> Flags:
    log_outcomes = counts.total(np.log1p(counts.pools))
    return (counts.cells > 1) & (log_outcomes > np.log(MAX_OUTCOMES + 0.5))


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
        """A row for each use of the lower (True) or upper tail."""
        result = np.empty((len(uses), fit.counts.strata))
        if len(one_size := (fit.counts.cells == 1).nonzero()[0]):
            part = fit.take(one_size)
            result[:, one_size] = [use(part, self._binomial_tail(part.counts, below)) for below, use in uses]
        for strata in track(list(batches(fit.counts)), "Exact limits"):
            part = fit.take(strata)
            outcomes = RankedOutcomes(part)
            result[:, strata] = [use(part, partial(outcomes.tail, below, self.tie_share)) for below, use in uses]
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
