"""A method applied to pairs of groups."""

from collections.abc import Iterator
from functools import cached_property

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
from poolwise.progress import track

_SCORE_TESTS = {
    "skew-score": ScoreTest(skew=True),
    "bc-skew-score": ScoreTest(skew=True, bias=True),
    "score": ScoreTest(),
}
_SYMMETRIC = {"wald": wald_parts, "mir": mir_parts}
PAIR_INTERVALS = ("guarded", "equal-tailed", *_SCORE_TESTS, "likelihood", *_SYMMETRIC)
MOST_PAIRS_WITH_DOUBT = 2000
_PAIRS_AT_A_TIME, _CELLS_AT_A_TIME = 1500, 2**17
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
    """A block of pairs of tested groups, whose estimates have that correlation."""

    def __init__(self, method: Method, counts: Counts, first: Ints, second: Ints, correlation: float = 0.0) -> None:
        self._correlation = correlation
        # The standard error of a difference, over that for independent groups, if the two are equally precise.
        self._error_ratio = float(np.sqrt(1 - correlation))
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
        """Two rows, where each group's estimate depends on the other's results. Otherwise NaN."""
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
        profile = profile_limit(fit, first, second, contrast, z * self._error_ratio)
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
        if self._method.interval != "guarded":
            return self.limit(DIFFERENCE, -z) > 0
        by_likelihood = profile_limit(self._fit, self._first, self._second, DIFFERENCE, -z) > 0
        return by_likelihood & (self.convolution.prob_greater() > normal_cdf(z))

    def limits(self, contrast: Contrast) -> tuple[Floats, Floats]:
        level, bound, count = self._method.level, self._method.bound, len(self._first)
        z = limit_z(level, bound)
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


def _pairs_of_one_assay(method: Method, counts: Counts, first: Ints, second: Ints) -> Iterator[tuple[Ints, Pairs]]:
    tested = ((counts.cells[first] > 0) & (counts.cells[second] > 0)).nonzero()[0]
    if len(tested) > MOST_PAIRS_WITH_DOUBT:
        cause = f"That makes {len(tested):,} pairs; with an uncertain accuracy the limit is {MOST_PAIRS_WITH_DOUBT:,}."
        raise InputError(cause, "between", f"Give {mention('reference')}, or fewer strata.")
    if len(groups := np.union1d(first[tested], second[tested])):
        shared = SharedAssay(method.fit(counts.take(groups)))
        for row in track(tested.tolist(), "Comparing"):
            yield np.array([row]), PairOfOneAssay(method, shared, *np.searchsorted(groups, [first[row], second[row]]))


def pair_blocks(method: Method, counts: Counts, first: Ints, second: Ints) -> Iterator[tuple[Ints, Pairs]]:
    """The pairs in which both groups were tested, a block at a time, with their places."""
    tested = ((counts.cells[first] > 0) & (counts.cells[second] > 0)).nonzero()[0]
    step = int(np.clip(_CELLS_AT_A_TIME // max(counts.cells.max(), 1), 1, _PAIRS_AT_A_TIME))
    for start in track(range(0, len(tested), step), "Comparing"):
        rows = tested[start : start + step]
        yield rows, Pairs(method, counts, first[rows], second[rows])


def _correlated_blocks(
    method: Method, counts: Counts, first: Ints, second: Ints, correlations: Floats
) -> Iterator[tuple[Ints, Pairs]]:
    """Likewise, but a block is one pair, since each has its own correlation."""
    tested = ((counts.cells[first] > 0) & (counts.cells[second] > 0)).nonzero()[0]
    for row in track(tested.tolist(), "Comparing"):
        rows = np.array([row])
        yield rows, Pairs(method, counts, first[rows], second[rows], correlations[row])


def compare_pairs(
    method: Method, counts: Counts, first: Ints, second: Ints, correlations: Floats | None = None
) -> dict[str, Floats]:
    names = (
        "lower",
        "upper",
        "ratio_lower",
        "ratio_upper",
        "prob_greater",
        "prior_decides",
        "saturated",
        "first",
        "second",
    )
    table = np.full((len(names), len(first)), np.nan)
    if counts.doubt:
        blocks = _pairs_of_one_assay(method, counts, first, second)
    elif correlations is None:
        blocks = pair_blocks(method, counts, first, second)
    else:
        blocks = _correlated_blocks(method, counts, first, second, correlations)
    for rows, pairs in blocks:
        prob_greater = pairs.prob_greater()
        table[:, rows] = (
            *pairs.limits(DIFFERENCE),
            *pairs.limits(RATIO),
            prob_greater,
            pairs.prior_decides(prob_greater),
            pairs.saturated,
            *pairs.joint_estimates(),
        )
    return dict(zip(names, table, strict=True))
