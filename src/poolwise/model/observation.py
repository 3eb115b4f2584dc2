"""The observation model: from each individual's hazard to the log likelihood of the test results.

A pool's exposure x is the sum of its members' hazards, and the assay turns that into pi, its chance to test
positive. For y positives among m like pools, with a = pi' / pi and b = pi' / (1 - pi):

    l   = log C(m, y) + y log pi + (m - y) log(1 - pi)
    l'  = y a - (m - y) b
    l'' = -y a (d + a) + (m - y) b (d - b)        where pi'' = -d pi', and d = 1 without dilution

This is the full likelihood, so it can be compared across assays. `kernel.Kernel` is its fast case for individuals
that share one prevalence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.model.assay import LARGEST_EXPOSURE, Assay, Response
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints, run_starts
from poolwise.numerics.binomial import log_choose
from poolwise.numerics.derivatives import Derivatives

# A positive pool with no exposure is impossible. This keeps its derivatives finite.
_LEAST_EXPOSURE = 1e-40


@dataclass(frozen=True)
class Tests:
    """Each entry is a test of one pool, or a count of tests of like pools. Only dilution needs their `size`."""

    pools: Floats
    positives: Floats
    assay: Assay
    size: Floats | None = None

    @classmethod
    def of(cls, counts: Counts) -> "Tests":
        """An entry for each cell."""
        assay = counts.assay
        return cls(counts.pools, counts.positives, Assay() if assay.perfect else assay, counts.size)

    def __len__(self) -> int:
        return len(self.pools)

    def take(self, rows: Ints) -> "Tests":
        size = None if self.size is None else self.size[rows]
        return Tests(self.pools[rows], self.positives[rows], self.assay.indexed(rows), size)

    @cached_property
    def _negatives(self) -> Floats:
        return self.pools - self.positives

    @cached_property
    def _log_orderings(self) -> Floats | float:
        return log_choose(self.pools, self.positives) if self.pools.max(initial=0) > 1 else 0.0

    def response(self, exposure: Floats) -> Response:
        largest = None if self.assay.dilution else LARGEST_EXPOSURE
        return self.assay.response(self.size, exposure.clip(_LEAST_EXPOSURE, largest))

    def log_likelihood(self, exposure: Floats) -> Derivatives:
        """l, l' and l'' in the exposure, whose last axis runs over the entries."""
        found = self.pool_by_pool(exposure)
        return found._replace(value=found.value + self._log_orderings)

    def pool_by_pool(self, exposure: Floats) -> Derivatives:
        """The same, without the binomial coefficient."""
        y, negatives, response = self.positives, self._negatives, self.response(exposure)
        a, d = response.slope / response.positive, response.decay
        of_positives = Derivatives(y * np.log(response.positive), y * a, -y * a * (d + a))
        if self.assay.perfect:
            # Then log(1 - pi) = -x and b = 1.
            return Derivatives(
                of_positives.value - negatives * exposure, of_positives.first - negatives, of_positives.second
            )
        b = response.slope / response.negative
        # With full sensitivity b = 1, and the log chance goes on falling beyond the range. Otherwise b is 0 there.
        beyond = 0 if self.assay.dilution else np.maximum(exposure - LARGEST_EXPOSURE, 0)
        log_negative = np.log(response.negative) - b * beyond
        return of_positives.plus(Derivatives(log_negative, -b, b * (d - b)).times(negatives))


class Coupling(NamedTuple):
    """Rows i and j of one pool share its result, which adds curvature * slope[i] * slope[j] to the Hessian.

    `slope` is that of each row's exposure, and `curvature` is l'' for each pool. `pool` numbers each row's.
    """

    slope: Floats
    curvature: Floats
    pool: Ints
    first_rows: Ints

    def exposure_slope(self, moves: Floats) -> Floats:
        """How far each pool's exposure goes as its rows' predictors move. The last axis runs over the rows."""
        return np.add.reduceat(moves * self.slope, self.first_rows, axis=-1)


class LogLikelihood(NamedTuple):
    """`value` is by pool. `score` and `curvature` are by row, in whatever predictor the hazards' derivatives were.

    The Hessian is diag(curvature), plus the `coupling` where pools have several rows.
    """

    value: Floats
    score: Floats
    curvature: Floats
    coupling: Coupling | None = None

    def hessian_times(self, by_row: Floats) -> Floats:
        product, coupling = self.curvature * by_row, self.coupling
        if coupling:
            product += coupling.slope * (coupling.curvature * coupling.exposure_slope(by_row))[coupling.pool]
        return product

    def made_concave(self) -> "LogLikelihood":
        """With no curvature above 0."""
        coupling = self.coupling._replace(curvature=np.minimum(self.coupling.curvature, 0)) if self.coupling else None
        return self._replace(curvature=np.minimum(self.curvature, 0), coupling=coupling)


@dataclass(frozen=True)
class Observations:
    """Rows of individuals that are alike, sorted by pool. `individuals` is how many a row has in its pool.

    `tests` has an entry for each pool. `pool` numbers each row's pool, and is None where each row is one.
    The rows `retested` were also tested alone, with the results `retests`.
    """

    individuals: Floats
    tests: Tests
    pool: Ints | None = None
    retested: Ints | None = None
    retests: Tests | None = None

    @property
    def imperfect(self) -> bool:
        """A test that errs puts a floor under each result's chance, so the likelihood can have several maxima."""
        return not all(tests.assay.perfect for tests in (self.tests, self.retests) if tests)

    @cached_property
    def first_rows(self) -> Ints:
        """Each pool's first row."""
        return np.arange(len(self.individuals)) if self.pool is None else run_starts(self.pool)

    def by_pool(self, by_row: Floats) -> Floats:
        """Sums over the last axis."""
        return by_row if self.pool is None else np.add.reduceat(by_row, self.first_rows, axis=-1)

    def at_each(self, nodes: Nodes) -> Iterator["Observations"]:
        """With the accuracy known to be each node's in turn."""
        for assay in self.tests.assay.at_each(nodes):
            yield replace(self, tests=replace(self.tests, assay=assay))

    @property
    def at_mean(self) -> "Observations":
        return replace(self, tests=replace(self.tests, assay=self.tests.assay.at_mean))

    def part(self, start: int, stop: int) -> "Observations":
        """The rows from `start` to `stop`, which must be whole pools."""
        tests = self.tests.take(np.arange(*np.searchsorted(self.first_rows, [start, stop])))
        pool = None if self.pool is None else self.pool[start:stop] - self.pool[start]
        if self.retested is not None and self.retests:
            inside = np.arange(*np.searchsorted(self.retested, [start, stop]))
            if len(inside):
                retested, retests = self.retested[inside] - start, self.retests.take(inside)
                return Observations(self.individuals[start:stop], tests, pool, retested, retests)
        return Observations(self.individuals[start:stop], tests, pool)

    def log_likelihood(self, hazard: Derivatives) -> LogLikelihood:
        """`hazard` is each row's, with its derivatives in a predictor. It may have leading axes, as for nodes."""
        exposure, of_retests = hazard.times(self.individuals), None
        if self.retests:
            of_retests = self._apply_retests(exposure, self.retests)
        of_pools = self.tests.log_likelihood(self.by_pool(exposure.value))
        if self.pool is None:
            found = of_pools.through(exposure)
            return LogLikelihood(*(found.plus(of_retests) if of_retests else found))
        slope = of_pools.first[..., self.pool]
        value, score, curvature = of_pools.value, slope * exposure.first, slope * exposure.second
        if of_retests:
            value = value + self.by_pool(of_retests.value)
            score, curvature = score + of_retests.first, curvature + of_retests.second
        return LogLikelihood(
            value, score, curvature, Coupling(exposure.first, of_pools.second, self.pool, self.first_rows)
        )

    def _apply_retests(self, exposure: Derivatives, retests: Tests) -> Derivatives:
        """The retests' own log likelihood l(t), by row. Also updates `exposure`, on which the pools are then judged.

        By Bayes's rule a member is clean, given its retest, with chance exp(-t) L(0) / L(t). So its hazard becomes
        t + l(t) - l(0), unless the retest cannot err that way and leaves no doubt.
        """
        before = Derivatives(*(part[..., self.retested] for part in exposure))
        own = retests.log_likelihood(before.value).through(before)
        after = before.plus(own._replace(value=own.value - self._retests_if_clean))
        if_certain = LARGEST_EXPOSURE * retests.positives, 0, 0
        by_row = Derivatives(*np.zeros((3, *exposure.value.shape)))
        for order in range(3):
            exposure[order][..., self.retested] = np.where(self._retests_are_certain, if_certain[order], after[order])
            by_row[order][..., self.retested] = own[order]
        return by_row

    @cached_property
    def _retests_if_clean(self) -> Floats:
        assert self.retests
        return self.retests.log_likelihood(np.zeros(len(self.retests))).value

    @cached_property
    def _retests_are_certain(self) -> Flags:
        assert self.retests
        assay = self.retests.assay
        return np.where(self.retests.positives > 0, assay.specificity, assay.sensitivity) == 1
