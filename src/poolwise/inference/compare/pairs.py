"""A method applied to pairs of groups."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.compare.contrasts import DIFFERENCE, RATIO, Contrast
from poolwise.inference.compare.convolution import Convolution
from poolwise.inference.compare.profile import profile_limit, signed_root
from poolwise.inference.compare.score import score_limit
from poolwise.inference.compare.shared_assay import SharedAssay
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.score import ScoreTest, mir_parts, wald_parts
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.numerics.normal import limit_z, normal_cdf
from poolwise.progress import in_parallel, track

_SCORE_TESTS = {
    "skew-score": ScoreTest(skew=True),
    "bc-skew-score": ScoreTest(skew=True, bias=True),
    "score": ScoreTest(),
}
_SYMMETRIC = {"wald": wald_parts, "mir": mir_parts}
PAIR_INTERVALS = ("guarded", "equal-tailed", *_SCORE_TESTS, "likelihood", *_SYMMETRIC)
MOST_PAIRS_WITH_DOUBT = 2000
_TASK = "Comparing"
# A one-sided level of a half has z = 0, but the sign of z says which limit is meant.
_NEAR_ZERO = 1e-6
_PAIRS_AT_A_TIME, _CELLS_AT_A_TIME = 2500, 2**18
# How much surer than the likelihood the posterior may be. The skew of a group with one positive pool accounts for
# up to 0.25, and a group whose pools are too few to be positive at the other's prevalence brings nearly 0.5.
_MOST_UNSUPPORTED = 0.3


def check_interval(method: Method) -> None:
    if method.interval not in PAIR_INTERVALS:
        raise InputError(
            f"The {method.interval} interval is not defined for a difference.",
            "interval",
            f"Use one of {', '.join(PAIR_INTERVALS)}.",
        )


class Pairs:
    """A block of pairs of tested groups, whose estimates have those correlations."""

    def __init__(
        self, method: Method, counts: Counts, first: Ints, second: Ints, correlation: Floats | float = 0.0
    ) -> None:
        self._correlation = correlation
        # The standard error of a difference, over that for independent groups, if the two are equally precise.
        self._error_ratio: Floats | float = np.sqrt(1 - correlation)
        groups, which = np.unique(np.concatenate([first, second]), return_inverse=True)
        self._method, self._fit = method, method.fit(counts.take(groups))
        self._first, self._second = which[: len(first)], which[len(first) :]

    @cached_property
    def convolution(self) -> Convolution:
        return Convolution(self._fit.posterior.density, self._first, self._second, self._correlation)

    @cached_property
    def saturated(self) -> Flags:
        """Pairs with an MLE at an end where the normal approximations have no variance to work with."""
        at_end = (self._fit.mle == 1) | ((self._fit.mle == 0) & self._fit.counts.imperfect)
        return at_end[self._first] | at_end[self._second]

    def prob_greater(self) -> Floats:
        return self.convolution.prob_greater()

    def joint_estimates(self) -> Floats:
        """A row for each side. NaN unless each group's estimate depends on the other's results."""
        return np.full((2, len(self._first)), np.nan)

    def _signed_root(self) -> Floats:
        return signed_root(self._fit, self._first, self._second)

    def prior_decides(self, prob_greater: Floats) -> Flags:
        """Pairs in which the posterior says which group is greater, and the likelihood does not back it.

        The likelihood's own probability is Phi(r), where r is the signed root of the likelihood-ratio statistic
        for equal prevalences. With informative groups the two agree. Groups whose likelihoods both peak at 0, or
        both at 1, cannot be ordered at all.
        """
        from scipy.special import ndtr

        first, second = self._fit.mle[self._first], self._fit.mle[self._second]
        at_the_same_end = (first == second) & ((first == 0) | (first == 1))
        by_likelihood = ndtr(self._signed_root() / self._error_ratio)
        unsupported = np.sign(prob_greater - 0.5) * (prob_greater - by_likelihood)
        return at_the_same_end | (unsupported > _MOST_UNSUPPORTED)

    def limit(self, contrast: Contrast, z: float) -> Floats:
        """The upper limit for z > 0, and the lower for z < 0. A classical ratio has likelihood limits."""
        name, fit, first, second = self._method.interval, self._fit, self._first, self._second
        if name == "equal-tailed":
            return contrast.back(self.convolution.limit(contrast, z))
        if contrast is DIFFERENCE and name not in ("guarded", "likelihood"):
            return self._classical_difference(name or "", z)
        profile = profile_limit(fit, first, second, contrast, z, self._error_ratio)
        return contrast.back(self.convolution.limit(contrast, z, profile) if name == "guarded" else profile)

    def _classical_difference(self, name: str, z: float) -> Floats:
        fit, first, second = self._fit, self._first, self._second
        both_clean = ~self.saturated & (fit.mle[first] == 0) & (fit.mle[second] == 0)
        usual = ~self.saturated & ~both_clean
        limit = np.empty(len(first))
        if self.saturated.any():
            limit[self.saturated] = profile_limit(fit, first[self.saturated], second[self.saturated], DIFFERENCE, z)
        if both_clean.any():
            limit[both_clean] = score_limit(fit, first[both_clean], second[both_clean], ScoreTest(), z)
        if usual.any():
            limit[usual] = self._usual_difference(name, first[usual], second[usual], z)
        return limit

    def _usual_difference(self, name: str, first: Ints, second: Ints, z: float) -> Floats:
        if name in _SCORE_TESTS:
            return score_limit(self._fit, first, second, _SCORE_TESTS[name], z)
        estimate, error = _SYMMETRIC[name](self._fit)
        return (estimate[first] - estimate[second] + z * np.hypot(error[first], error[second])).clip(-1, 1)

    def clearly_greater(self, z: float) -> Flags:
        """Whether the difference's lower limit is above 0, found without solving for it where that can be."""
        if self._method.interval not in ("guarded", "equal-tailed"):
            return self.limit(DIFFERENCE, -z) > 0
        is_greater = self.convolution.prob_greater() > normal_cdf(z)
        if self._method.interval == "guarded":
            is_greater &= profile_limit(self._fit, self._first, self._second, DIFFERENCE, -z) > 0
        return is_greater

    def limits(self, contrast: Contrast) -> tuple[Floats, Floats]:
        level, bound, count = self._method.level, self._method.bound, len(self._first)
        z = limit_z(level, bound) or _NEAR_ZERO
        least, most = (-1.0, 1.0) if contrast is DIFFERENCE else (0.0, np.inf)
        lower = np.full(count, least) if bound == "upper" else self.limit(contrast, -z)
        return lower, np.full(count, most) if bound == "lower" else self.limit(contrast, z)


class PairOfOneAssay(Pairs):
    """One pair of the groups in `shared`, whose accuracy is uncertain."""

    def __init__(self, method: Method, shared: SharedAssay, first: int, second: int) -> None:
        self._method, self._fit, self._error_ratio = method, shared.fit, 1.0
        self._first, self._second = np.array([first]), np.array([second])
        self._grid = shared.pair(first, second)

    def prob_greater(self) -> Floats:
        return np.array([self._grid.prob_greater()])

    def joint_estimates(self) -> Floats:
        return self._grid.estimates(self._method.estimator_name or "mode")[:, None]

    def _signed_root(self) -> Floats:
        gain = self._grid.log_likelihood.max() - self._grid.highest_in_common()
        return np.sign(self._fit.mle[self._first] - self._fit.mle[self._second]) * np.sqrt(2 * np.maximum(gain, 0))

    def limit(self, contrast: Contrast, z: float) -> Floats:
        limits = []
        if self._method.interval != "likelihood":
            limits.append(self._grid.quantile(contrast, z))
        if self._method.interval != "equal-tailed":
            limits.append(self._grid.profile_limit(contrast, z))
        # A group that may have every pool infected takes the contrast as far as it can go.
        driver = (self._first if z > 0 else self._second)[0]
        if self._method.interval == "guarded" and self._fit.unbounded(1 - self._method.level)[driver]:
            limits.append(self._grid.profile_limit(contrast, np.sign(z) * np.sqrt(-2 * np.log(1 - self._method.level))))
        return contrast.back(np.array([max(limits) if z > 0 else min(limits)]))


class Findings(NamedTuple):
    """One entry a pair, and NaN where a group was not tested. The flags are 0 or 1. See `Pairs` for their meanings."""

    lower: Floats
    upper: Floats
    ratio_lower: Floats
    ratio_upper: Floats
    prob_greater: Floats
    prior_decides: Floats
    saturated: Floats
    first_estimate: Floats
    second_estimate: Floats


def _findings(pairs: Pairs) -> Floats:
    """A row for each field of `Findings`."""
    prob_greater = pairs.prob_greater()
    limits = *pairs.limits(DIFFERENCE), *pairs.limits(RATIO)
    flags = pairs.prior_decides(prob_greater), pairs.saturated
    return np.array([*limits, prob_greater, *flags, *pairs.joint_estimates()])


def _tested(counts: Counts, first: Ints, second: Ints) -> Ints:
    """The pairs in which both groups were tested.

    They come in squares of the table of all pairs, so that a block has few groups whose posteriors it must work out.
    """
    pairs, side = ((counts.cells[first] > 0) & (counts.cells[second] > 0)).nonzero()[0], math.isqrt(_PAIRS_AT_A_TIME)
    return pairs[np.lexsort((second[pairs] // side, first[pairs] // side))]


def _blocks(counts: Counts, pairs: Ints) -> list[Ints]:
    step = int(np.clip(_CELLS_AT_A_TIME // max(counts.cells.max(), 1), 1, _PAIRS_AT_A_TIME))
    return [pairs[start : start + step] for start in range(0, len(pairs), step)]


def pair_blocks(method: Method, counts: Counts, first: Ints, second: Ints) -> Iterator[tuple[Ints, Pairs]]:
    """The pairs in which both groups were tested, a block at a time, with their places."""
    for rows in track(_blocks(counts, _tested(counts, first, second)), _TASK):
        yield rows, Pairs(method, counts, first[rows], second[rows])


def _of_one_assay(method: Method, counts: Counts, first: Ints, second: Ints) -> Iterator[Floats]:
    if len(first) > MOST_PAIRS_WITH_DOUBT:
        cause = f"That makes {len(first):,} pairs; with an uncertain accuracy the limit is {MOST_PAIRS_WITH_DOUBT:,}."
        raise InputError(cause, "between", f"Give {mention('reference')}, or fewer strata.")
    groups = np.union1d(first, second)
    shared = SharedAssay(method.fit(counts.take(groups)))

    def of_pair(pair: list[int]) -> Floats:
        return _findings(PairOfOneAssay(method, shared, *pair))

    return in_parallel(of_pair, np.searchsorted(groups, np.column_stack([first, second])).tolist(), _TASK)


def compare_pairs(
    method: Method, counts: Counts, first: Ints, second: Ints, correlations: Floats | None = None
) -> Findings:
    def of_block(rows: Ints) -> Floats:
        correlation = 0.0 if correlations is None else correlations[rows]
        return _findings(Pairs(method, counts, first[rows], second[rows], correlation))

    table = np.full((len(Findings._fields), len(first)), np.nan)
    tested = _tested(counts, first, second)
    if not len(tested):
        return Findings(*table)
    if counts.doubt:
        found = _of_one_assay(method, counts, first[tested], second[tested])
    else:
        found = in_parallel(of_block, _blocks(counts, tested), _TASK)
    table[:, tested] = np.hstack(list(found))
    return Findings(*table)
