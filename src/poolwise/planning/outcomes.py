"""The outcomes of a design as a batch of strata, each with its probability."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.errors import MAX_OUTCOMES, InputError
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats, Ints, sums
from poolwise.numerics.binomial import binomial_table
from poolwise.progress import track

_AT_A_TIME = 2**18
# Past this many likely counts (an SD of 800), a coverage is right to 1e-4; smooth means stay exact.
_MOST_COUNTS = 20_000


@dataclass(frozen=True)
class Outcomes:
    """Outcome i belongs to `case[i]`, one of `cases` combinations of a design and a true prevalence."""

    counts: Counts
    probability: Floats
    case: Ints
    cases: int

    def mean(self, values: Any) -> Floats:
        return sums(self.case, self.probability * values, self.cases)


def _check_limit(outcomes: float) -> None:
    if outcomes > MAX_OUTCOMES:
        raise InputError(
            f"The design has about {outcomes:.3g} outcomes that matter; the limit for exact sums is {MAX_OUTCOMES:,}. "
            "Use poolwise risk with --simulate 10000.",
            "pools",
        )


def _negligible(prevalence: Any, individuals: Any) -> Any:
    """A probability too small to show in the MSE, even for an estimate of 1."""
    return 1e-13 * prevalence * np.minimum(prevalence, 1 / individuals)


def one_size(prevalence: Any, pools: Any, size: Any, assay: Assay, for_mse: bool = True) -> Outcomes:
    """The outcomes of many designs of one size each. The arguments broadcast, one entry a case.

    An MSE feels outcomes far rarer than any that a width or a power does.
    """
    prevalence, pools, size = (a.astype(float) for a in np.broadcast_arrays(np.atleast_1d(prevalence), pools, size))
    chances = assay.chances(size * hazard(prevalence))
    positives, pmf = binomial_table(pools, *chances, 12.0 if for_mse else 7.0, _MOST_COUNTS)
    floor = _negligible(prevalence, pools * size) if for_mse else 1e-8 * prevalence
    case, row = (pmf > floor).T.nonzero()
    counts = Counts.of(size[case][:, None], pools[case][:, None], positives[row, case][:, None], assay)
    return Outcomes(counts, pmf[row, case], case, len(prevalence))


def mixed_sizes(prevalence: float, pools: Floats, size: Floats, assay: Assay) -> Iterator[Outcomes]:
    """The outcomes of one design with several sizes, a part at a time."""
    cells = [one_size(prevalence, count, k, assay) for count, k in zip(pools, size, strict=True)]
    shape = [cell.counts.strata for cell in cells]
    _check_limit(total := float(np.exp(min(np.log(shape).sum(), 700)).round()))
    for start in track(range(0, int(total), _AT_A_TIME), "Listing outcomes"):
        index = np.unravel_index(np.arange(start, min(start + _AT_A_TIME, int(total))), shape)
        probability = np.prod([cell.probability[i] for cell, i in zip(cells, index, strict=True)], axis=0)
        matters = probability > _negligible(prevalence, pools @ size) / total
        positives = np.column_stack([cell.counts.positives[i[matters]] for cell, i in zip(cells, index, strict=True)])
        if len(positives):
            yield Outcomes(
                Counts.of(size, pools, positives, assay), probability[matters], np.zeros(len(positives), int), 1
            )


def simulated(prevalence: float, pools: Floats, size: Floats, assay: Assay, runs: int, seed: int) -> Iterator[Outcomes]:
    """Random outcomes of one design, each with its share of the runs, a part at a time."""
    generator, step = np.random.default_rng(seed), max(1, 4 * _AT_A_TIME // len(size))
    for start in track(range(0, runs, step), "Simulating"):
        shape = min(step, runs - start), len(size)
        positives = generator.binomial(pools.astype(np.int64), assay.positive_chance(prevalence, size), shape)
        repeats: Any = np.ones(len(positives))
        if len(size) == 1:
            positives, repeats = np.unique(positives, return_counts=True)
        counts = Counts.of(size, pools, positives.reshape(-1, len(size)), assay)
        yield Outcomes(counts, repeats / runs, np.zeros(counts.strata, int), 1)
