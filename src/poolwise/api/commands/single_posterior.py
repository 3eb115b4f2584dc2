"""`poolwise.posterior`: one posterior, with the method names of scipy's distributions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from poolwise.api.methods import axis_name
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Option, command
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.posterior import Posteriors
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.model.counts import Counts
from poolwise.model.scale import U_END, U_ZERO, log_hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.floats import usual_floats
from poolwise.report.display import shown
from poolwise.report.figures.pictures import Chart, Line
from poolwise.tables.pools.given_counts import typed_counts
from poolwise.tables.pools.layout import Layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMALLEST_TAIL = 1e-30
_LEVEL = Option(parse.level, "P", "")


def log_density(posterior: Posteriors, p: Floats) -> Floats:
    """Of the part of one stratum's posterior that is not at 0."""
    u = log_hazard(p.clip(0, 1)).clip(-700, U_END)[:, None]
    height = posterior.in_p.value(u)[:, 0]
    # At the ends the density is 0, infinite, or flat at its limit.
    for end, place, outward in ((0, U_ZERO, -1), (1, U_END, 1)):
        slope = outward * posterior.in_p.derivatives(np.array([place]))[1][0]
        limit = posterior.in_p.value(np.array([place]))[0] if abs(slope) < 1e-9 else np.copysign(np.inf, slope)
        height[p == end] = limit
    height += np.log(posterior.prob_present[0]) - posterior.density.log_integral[0]
    return np.where((p < 0) | (p > 1), -np.inf, height)


def posterior_chart(fit: Fit, per: float, span: tuple[float, float], name: str, marks: dict[str, float]) -> Chart:
    """Prior and posterior of one stratum, with an interval shaded."""
    posterior, counts = fit.posterior, fit.counts
    low, high = posterior.quantile(np.array([[0.0005], [0.998]]))[:, 0]
    high = min(max(high, min(span[1], 3 * high), *(min(mark, 3 * high) * 1.05 for mark in marks.values())), 1) or 1e-3
    low = min(low, span[0], *marks.values())
    p = np.linspace(0 if low < 0.5 * high else low, high, 241)
    p = (p[1:] + p[:-1]) / 2
    height = np.exp(log_density(posterior, p))
    prior = (
        fit.prior.alone(counts).tilted(rate=-1).value(log_hazard(p)[:, None])[:, 0] - fit.prior.log_integral(counts)[0]
    )
    inside = (p >= span[0]) & (p <= span[1])
    lines = [Line("posterior", p * per, height), Line("prior", p * per, np.exp(prior) * (1 - fit.absent), "dashed")]
    lines += [Line(name, p[inside] * per, height[inside], "area")] * bool(inside.any())
    return Chart(axis_name(per), "density", lines, x_marks={label: mark * per for label, mark in marks.items()})


class Posterior:
    """The posterior of the prevalence in one sample. Arguments may be numbers or arrays."""

    def __init__(self, counts: Counts, prior: Any, absent: float) -> None:
        self._fit = Fit(counts, prior, absent, _SMALLEST_TAIL)
        self._posterior = self._fit.posterior

    @staticmethod
    @usual_floats
    def _each(function: Any, values: ArrayLike) -> Any:
        array = np.asarray(values, dtype=float)
        result = np.where(np.isnan(array.ravel()), np.nan, function(np.nan_to_num(array.ravel(), nan=0.5)))
        return result.reshape(array.shape) if array.ndim else float(result[0])

    def logpdf(self, p: ArrayLike) -> Any:
        return self._each(lambda p: log_density(self._posterior, p), p)

    def pdf(self, p: ArrayLike) -> Any:
        """The density. With `prior_absent`, it integrates to 1 - prob_absent."""
        return self._each(lambda p: np.exp(log_density(self._posterior, p)), p)

    def cdf(self, p: ArrayLike) -> Any:
        return self._each(lambda p: self._posterior.cdf(p.clip(0, 1)[:, None])[:, 0] * (p >= 0), p)

    def sf(self, p: ArrayLike) -> Any:
        def above(p: Floats) -> Floats:
            u = log_hazard(p.clip(0, 1))[:, None]
            return np.where(p < 0, 1, self._posterior.prob_present * self._posterior.density.sf(u)[:, 0])

        return self._each(above, p)

    def ppf(self, probability: ArrayLike) -> Any:
        def quantile(q: Floats) -> Floats:
            parts = [
                self._posterior.quantile(part[:, None])[:, 0]
                for part in np.array_split(q.clip(0, 1), len(q) // 8192 + 1)
            ]
            return np.where((q < 0) | (q > 1), np.nan, np.concatenate(parts))

        return self._each(quantile, probability)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        """Random draws. `random_state` is a seed or a NumPy generator."""
        generator = random_state if hasattr(random_state, "uniform") else np.random.default_rng(random_state)
        return self.ppf(generator.uniform(size=size))

    @usual_floats
    def mean(self) -> float:
        return float(self._posterior.mean()[0])

    def median(self) -> float:
        return self.ppf(0.5)

    @usual_floats
    def mode(self) -> float:
        return float(self._posterior.mode()[0])

    @usual_floats
    def std(self) -> float:
        return float(self._posterior.std()[0])

    def var(self) -> float:
        return self.std() ** 2

    def interval(self, confidence: float | str = 0.95) -> tuple[float, float]:
        """The equal-tailed interval."""
        level = _LEVEL.checked("level", confidence)
        return self.ppf((1 - level) / 2), self.ppf((1 + level) / 2)

    @usual_floats
    def hpd(self, confidence: float | str = 0.95) -> tuple[float, float]:
        """The shortest interval with that probability."""
        lower, upper = self._posterior.hpd(_LEVEL.checked("level", confidence))[:, 0].tolist()
        return lower, upper

    @usual_floats
    def log_evidence(self) -> float:
        """The log of the marginal probability of the counts, binomial coefficients included."""
        return float(self._posterior.log_evidence()[0])

    @usual_floats
    def prob_absent(self) -> float:
        """The probability that the prevalence is exactly 0, which needs `prior_absent`."""
        return float(self._posterior.prob_absent[0])

    @usual_floats
    def plot(self) -> Figure:
        from poolwise.report.figures.plots import draw

        return draw([posterior_chart(self._fit, 1, self.hpd(), "95% HPD interval", {})], "Prior and posterior")

    def __repr__(self) -> str:
        lower, upper = map(shown, self.hpd())
        return (
            f"Posterior(mean {shown(self.mean())}, mode {shown(self.mode())}, 95% HPD {lower} to {upper}, prior "
            f"{self._fit.prior})"
        )


@command
def posterior(
    *,
    positives: opt.Positives = None,
    pools: opt.Pools = None,
    size: opt.Size = None,
    prior: opt.Prior = None,
    prior_absent: opt.PriorAbsent = None,
    sensitivity: opt.Sensitivity = 1.0,
    specificity: opt.Specificity = 1.0,
) -> Posterior:
    """The posterior of the prevalence, given counts of pools of one size or (as lists) of several.

    >>> sample = posterior(positives=3, pools=24, size=7, prior="beta:1,176")
    >>> round(sample.mean(), 6), round(sample.cdf(0.02), 4)
    (0.011911, 0.9032)
    """
    given: dict[str, Any] = locals()
    counts = typed_counts(
        Layout(**{name: given[name] for name in ("size", "positives", "pools", "sensitivity", "specificity")})
    )
    checked_assay(counts.sensitivity.min(), counts.specificity.min())
    return Posterior(counts, (given["prior"] or DefaultPrior()).fitted(counts), given["prior_absent"] or 0.0)
