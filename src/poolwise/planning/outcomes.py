"""The outcomes of a design as a batch of strata, each with its probability.

Of m pools of size k, the number that test positive is Y ~ Binomial(m, pi), where

    pi = (1 - Sp) + (Se + Sp - 1) (1 - (1 - p)^k)

and pools of different sizes are independent. So the mean of anything that a method reports is a sum over y.
`model.assay` has pi with dilution. An uncertain accuracy is drawn once for a survey, so it ties the sizes together.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from poolwise.errors import MAX_OUTCOMES, InputError, mention
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.integrated import check_pools
from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats, Ints, sums
from poolwise.numerics.binomial import Binomial, binomial_table
from poolwise.progress import track

# Outcomes listed, and counts drawn, in one part. They bound the memory.
_LISTED_AT_ONCE, _DRAWN_AT_ONCE = 2**18, 2**20
# Past this many likely counts (an SD of 800) they are thinned. A coverage is then right to 1e-4, and smooth means
# stay exact.
_MOST_COUNTS = 20_000
# The counts listed reach this many SDs from their mean. An MSE feels outcomes far rarer than a width or a power does.
_SDS_FOR_MSE, _SDS_OTHERWISE = 12.0, 7.0
# An outcome is left out if it cannot add this share to an MSE, or this share of the prevalence to another mean.
_SHARE_OF_MSE, _SHARE_OF_PREVALENCE = 1e-13, 1e-8
# The mass function floors a chance of 0, so an impossible outcome has a probability below this, and not 0.
_IMPOSSIBLE = 1e-200
_LARGEST_LOG = 700
# A stride is this fine beside the least binomial SD, among the counts that have the second probability.
_STRIDES_IN_AN_SD, _SETS_THE_STRIDE = 2, 1e-6
# A rule of this order has nodes out to 4.5 SDs. A share of positives below the second times the lowest is safe.
_ORDER_FOR_THE_LEAST, _FAR_BELOW = 9, 0.7


@dataclass(frozen=True)
class Outcomes:
    """Outcome i belongs to `case[i]`, one of `cases` combinations of a design and a true prevalence."""

    counts: Counts
    probability: Floats
    case: Ints
    cases: int

    @classmethod
    def of_one_case(cls, counts: Counts, probability: Floats) -> "Outcomes":
        return cls(counts, probability, np.zeros(counts.strata, int), 1)

    def mean(self, values: Any) -> Floats:
        """The expectation in each case, given a value for each outcome."""
        return sums(self.case, self.probability * values, self.cases)


def _negligible_in_mse(prevalence: Any, individuals: Any) -> Any:
    """A probability too small to show even with an error of 1, beside an MSE of p^2 or p / n."""
    return np.maximum(_SHARE_OF_MSE * prevalence * np.minimum(prevalence, 1 / individuals), _IMPOSSIBLE)


def _every_so_many(positives: Floats, pools: Floats, probability: Floats, assay: Assay) -> Floats:
    """Probabilities in which one count stands for its neighbours. That is the trapezoid rule, for a smooth mean.

    An upper limit leaps to 1 as the share of positives nears the sensitivity, so such a design keeps every count.
    """
    is_likely = probability > _SETS_THE_STRIDE
    variance = np.where(is_likely, positives * (1 - positives / pools), pools)
    stride = np.maximum(np.sqrt(variance.min(axis=0)) // _STRIDES_IN_AN_SD, 1)
    least_sensitivity = assay.rule(_ORDER_FOR_THE_LEAST)[1].sensitivity.min()
    stride[(is_likely & (positives > _FAR_BELOW * least_sensitivity * pools)).any(axis=0)] = 1
    return np.where(positives % stride == 0, stride * probability, 0)


def one_size(
    prevalence: Any, pools: Any, size: Any, assay: Assay, for_mse: bool = True, for_smooth_mean: bool = False
) -> Outcomes:
    """The outcomes of many designs of one size each. The arguments broadcast, one entry a case.

    An uncertain accuracy makes each outcome slow to analyse, and a smooth mean such as a width then lists fewer.
    """
    prevalence, pools, size = (a.astype(float) for a in np.broadcast_arrays(np.atleast_1d(prevalence), pools, size))
    if for_mse:
        reach, negligible = _SDS_FOR_MSE, _negligible_in_mse(prevalence, pools * size)
    else:
        reach, negligible = _SDS_OTHERWISE, _SHARE_OF_PREVALENCE * prevalence
    if assay.doubt:
        check_pools(pools)
        positives: Floats = np.arange(pools.max() + 1)[:, None] + np.zeros(len(pools))
        every = Binomial(positives, pools)
        probability = assay.averaged(lambda known: every.pmf(*known.chances(size, hazard(prevalence))))
        if for_smooth_mean:
            probability = _every_so_many(positives, pools, probability, assay)
    else:
        positives, probability = binomial_table(pools, *assay.chances(size, hazard(prevalence)), reach, _MOST_COUNTS)
    case, row = (probability > negligible).T.nonzero()
    counts = Counts.of(size[case, None], pools[case, None], positives[row, case, None], assay)
    return Outcomes(counts, probability[row, case], case, len(prevalence))


def _combinations(shape: list[int]) -> int:
    log_total = min(np.log(shape).sum(), _LARGEST_LOG)
    total = round(math.exp(log_total))
    if total > MAX_OUTCOMES:
        raise InputError(
            f"The design has about {total:.3g} outcomes that matter; the limit for exact sums is {MAX_OUTCOMES:,}.",
            "pools",
            f"Work out the risk of the method with {mention('simulate', 10000)}.",
        )
    return total


def _joint_probability(by_size: Sequence[Binomial], indices: Sequence[Ints], size: Floats, t: Any, known: Assay) -> Any:
    chances = zip(by_size, indices, *known.chances(size, t), strict=True)
    return math.prod(counts.pmf(positive, negative)[index] for counts, index, positive, negative in chances)


def _parts_of_mixed(prevalence: float, pools: Floats, size: Floats, assay: Assay) -> Iterator[tuple[Floats, Floats]]:
    """Every combination of each size's own positives, with its probability."""
    alone = [one_size(prevalence, count, k, assay) for count, k in zip(pools, size, strict=True)]
    likely = [outcomes.counts.positives for outcomes in alone]
    by_size = [Binomial(positives, count) for positives, count in zip(likely, pools, strict=True)]
    shape = [len(positives) for positives in likely]
    total = _combinations(shape)
    negligible = _negligible_in_mse(prevalence, pools @ size) / total
    for start in track(range(0, total, _LISTED_AT_ONCE), "Listing outcomes"):
        indices = np.unravel_index(np.arange(start, min(start + _LISTED_AT_ONCE, total)), shape)
        if assay.doubt:
            probability = assay.averaged(partial(_joint_probability, by_size, indices, size, hazard(prevalence)))
        else:
            probability = np.prod([own.probability[index] for own, index in zip(alone, indices, strict=True)], axis=0)
        matters = probability > negligible
        if matters.any():
            positives = np.column_stack([own[index[matters]] for own, index in zip(likely, indices, strict=True)])
            yield positives, probability[matters]


def mixed_sizes(prevalences: Floats, pools: Floats, size: Floats, assay: Assay) -> Iterator[Outcomes]:
    """The outcomes of one design with several sizes, a part at a time. Each prevalence is a case.

    Cases share a part where they fit, since a method works out only once an outcome that several of them have.
    """
    waiting: list[tuple[Floats, Floats, Ints]] = []

    def as_one() -> Outcomes:
        positives, probability, case = map(np.concatenate, zip(*waiting, strict=True))
        waiting.clear()
        return Outcomes(Counts.of(size, pools, positives, assay), probability, case, len(prevalences))

    for case, prevalence in enumerate(prevalences):
        for positives, probability in _parts_of_mixed(prevalence, pools, size, assay):
            waiting.append((positives, probability, np.full(len(probability), case)))
            if sum(len(part[1]) for part in waiting) >= _LISTED_AT_ONCE:
                yield as_one()
    if waiting:
        yield as_one()


def simulated(prevalence: float, pools: Floats, size: Floats, assay: Assay, runs: int, seed: int) -> Iterator[Outcomes]:
    """Random outcomes of one design, each with its share of the runs, a part at a time."""
    generator = np.random.default_rng(seed)
    runs_at_once = max(1, _DRAWN_AT_ONCE // len(size))
    for start in track(range(0, runs, runs_at_once), "Simulating"):
        shape = min(runs_at_once, runs - start), len(size)
        chance = assay.drawn(generator, (shape[0], 1)).positive_chance(prevalence, size)
        positives = generator.binomial(pools.astype(np.int64), chance, shape)
        repeats: Any = np.ones(len(positives))
        if len(size) == 1:
            positives, repeats = np.unique(positives, return_counts=True)
        counts = Counts.of(size, pools, positives.reshape(-1, len(size)), assay)
        yield Outcomes.of_one_case(counts, repeats / runs)
