"""The observation model: from each individual's hazard to the log likelihood of the test results.

A pool's exposure x is the sum of its members' hazards, and the assay turns that into pi, its chance to test
positive. For y positives among m like pools, with a = pi' / pi and b = pi' / (1 - pi):

    l   = log C(m, y) + y log pi + (m - y) log(1 - pi)
    l'  = y a - (m - y) b
    l'' = -y a (d + a) + (m - y) b (d - b)        where pi'' = -d pi', and d = 1 without dilution

This is the full likelihood, so it can be compared across assays. `kernel.Kernel` is its fast case for individuals
that share one prevalence, and `protocols` takes it on to tests that share individuals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.model.assay import LARGEST_EXPOSURE, Assay, Response
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints, run_starts
from poolwise.numerics.binomial import log_choose
from poolwise.numerics.derivatives import Derivatives

LEAST_EXPOSURE = 1e-40
"""A positive pool with no exposure is impossible. This keeps its derivatives finite."""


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
        return self.assay.response(self.size, exposure.clip(LEAST_EXPOSURE, largest))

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
    Where tests link pools, `between` multiplies by the rest of the Hessian in the pools' exposures. Pools that are
    linked lie in one cluster.
    """

    slope: Floats
    curvature: Floats
    pool: Ints
    first_rows: Ints
    between: Callable[[Floats], Floats] | None = None

    def exposure_slope(self, moves: Floats) -> Floats:
        """How far each pool's exposure goes as its rows' predictors move. The last axis runs over the rows."""
        return np.add.reduceat(moves * self.slope, self.first_rows, axis=-1)

    def hessian_times(self, by_pool: Floats) -> Floats:
        """In the pools' exposures."""
        product = self.curvature * by_pool
        return product + self.between(by_pool) if self.between else product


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
            product += coupling.slope * coupling.hessian_times(coupling.exposure_slope(by_row))[..., coupling.pool]
        return product

    def made_concave(self) -> "LogLikelihood":
        """With no curvature above 0, and none between pools."""
        coupling = self.coupling
        if coupling:
            coupling = coupling._replace(curvature=np.minimum(coupling.curvature, 0), between=None)
        return self._replace(curvature=np.minimum(self.curvature, 0), coupling=coupling)


@dataclass(frozen=True)
class Observations:
    """Rows of individuals that are alike, sorted by pool. `individuals` is how many a row has in its pool.

    `tests` has an entry for each pool. `pool` numbers each row's pool, and is None where each row is one.
    """

    individuals: Floats
    tests: Tests
    pool: Ints | None = None

    @property
    def imperfect(self) -> bool:
        """A test that errs puts a floor under each result's chance, so the likelihood can have several maxima."""
        return not self.tests.assay.perfect

    @property
    def mean_size(self) -> float:
        return float(self.individuals.sum() / len(self.tests))

    @property
    def has_retests(self) -> bool:
        return False

    @cached_property
    def first_rows(self) -> Ints:
        """Each pool's first row."""
        return np.arange(len(self.individuals)) if self.pool is None else run_starts(self.pool)

    def by_pool(self, by_row: Floats) -> Floats:
        """Sums over the last axis."""
        return by_row if self.pool is None else np.add.reduceat(by_row, self.first_rows, axis=-1)

    def response(self, hazard: Floats) -> Response:
        """Each pool's, given each row's hazard."""
        return self.tests.response(self.by_pool(hazard * self.individuals))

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
        return Observations(self.individuals[start:stop], tests, pool)

    def log_likelihood(self, hazard: Derivatives) -> LogLikelihood:
        """`hazard` is each row's, with its derivatives in a predictor. It may have leading axes, as for nodes."""
        exposure = hazard.times(self.individuals)
        of_pools = self.tests.log_likelihood(self.by_pool(exposure.value))
        if self.pool is None:
            return LogLikelihood(*of_pools.through(exposure))
        slope = of_pools.first[..., self.pool]
        coupling = Coupling(exposure.first, of_pools.second, self.pool, self.first_rows)
        return LogLikelihood(of_pools.value, slope * exposure.first, slope * exposure.second, coupling)
