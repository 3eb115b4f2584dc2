"""The table of intervals. Each gives limits for a block of strata; classical ones also give a test."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolwise.errors import MAX_OUTCOMES, mention
from poolwise.inference.strata import one_size
from poolwise.inference.strata.cases import Case
from poolwise.inference.strata.exact import ExactTest, too_many_outcomes
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.guarded import guarded_bound, guarded_interval
from poolwise.inference.strata.score import ScoreTest, mir_parts, wald_parts
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import TINY, Flags, Floats, Rows
from poolwise.numerics.normal import normal_cdf, normal_quantile, two_sided_z
from poolwise.numerics.roots import secant

Limit = Callable[[Fit, float], Floats]
PValue = Callable[[Fit, float, bool], Floats]

_EXTREMES = (Case.NO_POSITIVES, Case.ALL_POSITIVE)
_LARGEST_DEVIATE = 8.0


@dataclass(frozen=True)
class Need:
    """`unmet` marks the strata that an interval cannot serve. `lack` says why, and `instead` what can serve them."""

    unmet: Callable[[Counts], Flags]
    lack: str
    instead: str


@dataclass(frozen=True)
class Interval:
    """`limit(fit, z)` is the one-sided limit with the normal deviate z: upper if z > 0, else lower.

    `both(fit, level)` is the two-sided interval where that is not two such limits. `p_value(fit, p, below)`
    tests whether the prevalence is below (or above) p.
    `undefined` names the cases in which plain score limits stand in for it.
    """

    limit: Limit
    p_value: PValue | None = None
    both: Callable[[Fit, float], Any] | None = None
    need: Need | None = None
    undefined: tuple[Case, ...] = ()

    @property
    def bayesian(self) -> bool:
        return self.p_value is None

    def limits(self, fit: Fit, level: float, bound: str) -> tuple[Floats, Floats]:
        if bound == "upper":
            return np.zeros(fit.counts.strata), self.limit(fit, normal_quantile(level))
        if bound == "lower":
            return self.limit(fit, -normal_quantile(level)), np.ones(fit.counts.strata)
        if self.both:
            return self.both(fit, level)
        return self.limit(fit, -two_sided_z(level)), self.limit(fit, two_sided_z(level))


def _from_z(statistic: Callable[[Fit, float], Floats]) -> PValue:
    def p_value(fit: Fit, p: float, below: bool) -> Floats:
        from scipy.special import ndtr

        return ndtr(statistic(fit, p) * (1 if below else -1))

    return p_value


def _quantile(fit: Fit, z: float) -> Floats:
    return fit.posterior.quantile(normal_cdf(z))


def _score(test: ScoreTest) -> Interval:
    return Interval(test.limit, _from_z(test.z), undefined=_EXTREMES if test.skew else ())


def _symmetric(parts: Callable[[Fit], tuple[Floats, Floats]]) -> Interval:
    def limit(fit: Fit, z: float) -> Floats:
        estimate, error = parts(fit)
        return (estimate + z * error).clip(0, 1)

    def statistic(fit: Fit, p: float) -> Floats:
        estimate, error = parts(fit)
        return (estimate - p) / np.maximum(error, TINY)

    return Interval(limit, _from_z(statistic), undefined=_EXTREMES)


def _mir() -> Interval:
    """With only positives, score limits could lie wholly above the minimum rate, so the interval spans both."""
    wald = _symmetric(mir_parts)

    def limit(fit: Fit, z: float) -> Floats:
        found = wald.limit(fit, z)
        if len(rows := np.flatnonzero(fit.counts.total_positives == fit.counts.total_pools)):
            found[rows] = 1 if z > 0 else np.minimum(found[rows], ScoreTest().limit(fit.take(rows), z))
        return found

    return replace(wald, limit=limit, undefined=(Case.NO_POSITIVES,))


def _exact(test: ExactTest) -> Interval:
    need = Need(
        too_many_outcomes, f"has over {MAX_OUTCOMES:,} outcomes to list here", mention("interval", "skew-score")
    )

    def both(fit: Fit, level: float) -> Floats:
        return test.limits(fit, -two_sided_z(level), two_sided_z(level))

    return Interval(lambda fit, z: test.limits(fit, z)[0], test.p_value, both, need=need)


def _one_size(share: Callable[[Floats, Floats, Any], Floats], p_value: PValue | None = None) -> Interval:
    def limit(fit: Fit, z: float) -> Floats:
        counts = fit.counts
        return counts.assay.prevalence(share(counts.positives, counts.pools, z), counts.size)

    def statistic(fit: Fit, p: float) -> Floats:
        """Minus the deviate whose limit is p."""
        counts = fit.counts
        chance = counts.assay.positive_chance(p, counts.size)

        def gap(z: Floats, rows: Rows) -> Floats:
            return share(counts.positives[rows], counts.pools[rows], z) / chance[rows] - 1

        return -secant(gap, np.full(counts.strata, -_LARGEST_DEVIATE), np.full(counts.strata, _LARGEST_DEVIATE))

    instead = f"{mention('interval', 'exact')} or skew-score"
    need = Need(lambda counts: counts.cells > 1, "needs pools of one size and one assay", instead)
    return Interval(limit, p_value or _from_z(statistic), need=need)


def _unpooled_wilson(fit: Fit, z: float) -> Floats:
    """Wilson's limit for 0 positives among N individuals: z^2 / (N + z^2)."""
    return max(z, 0) ** 2 / (fit.counts.individuals + z * z)


def _wider_cut_off(fit: Fit, z: float) -> Floats:
    """The likelihood limit for half the tail."""
    return fit.likelihood_limit(float(np.copysign(normal_quantile(normal_cdf(-abs(z)) / 2), z)))


def _one_sided_centre(x: Floats, n: Floats, z: Any) -> Floats:
    """Cai's limit, centred with the deviate of twice the tail."""
    from scipy.special import ndtr, ndtri

    return one_size.cai_formula(x, n, z, ndtri(np.minimum(2 * ndtr(-np.abs(z)), 0.5)))


INTERVALS: dict[str, Interval] = {
    "guarded": Interval(guarded_bound, both=guarded_interval),
    "hpd": Interval(_quantile, both=lambda fit, level: fit.posterior.hpd(level)),
    "equal-tailed": Interval(_quantile),
    "skew-score": _score(ScoreTest(skew=True)),
    "bc-skew-score": _score(ScoreTest(skew=True, bias=True)),
    "score": _score(ScoreTest()),
    "likelihood": Interval(Fit.likelihood_limit, _from_z(Fit.likelihood_z)),
    "wald": _symmetric(wald_parts),
    "mir": _mir(),
    "exact": _exact(ExactTest(1.0)),
    "mid-p": _exact(ExactTest(0.5)),
    "blaker": _one_size(one_size.blaker, ExactTest(1.0).p_value),
    "agresti-coull": _one_size(one_size.agresti_coull),
    "soc": _one_size(one_size.second_order),
    # Other tools' own versions, which their presets choose.
    "unpooled-wilson": Interval(
        _unpooled_wilson,
        _from_z(lambda fit, p: -np.sqrt(fit.counts.individuals * p / (1 - p))),
        need=Need(
            lambda counts: counts.total_positives > 0,
            "needs a sample with no positive pool",
            mention("interval", "score"),
        ),
    ),
    "poolscreen-likelihood": Interval(_wider_cut_off, _from_z(Fit.likelihood_z)),
    "bingroup2-soc": _one_size(_one_sided_centre),
}
