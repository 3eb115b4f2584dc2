"""The pictures of a prevalence: one posterior, or the estimates of many strata."""

import numpy as np

from poolwise.inference.strata.curves import posterior_log_density, prior_density
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats
from poolwise.output.display import level_text
from poolwise.output.figures.pictures import CUT, Chart, Line, Picture
from poolwise.output.figures.strata import by_strata
from poolwise.output.narrative.methods import axis_name
from poolwise.output.table import ResultTable

_POINTS = 240
# The axis spans these quantiles of the posterior, and stretches up to three times as far to show a limit or a mark.
_SPAN = (0.0005, 0.998)
_MOST_STRETCH = 3
_MARGIN = 1.05
_SPAN_IF_ALL_AT_ZERO = 1e-3


def estimate_picture(
    per: float, method: Method, counts: Counts | None, labels: list[str], result: ResultTable
) -> Picture:
    marks = {} if method.threshold is None else {"threshold": method.threshold}
    level = f"{level_text(method.level)} {'interval' if method.bound == 'both' else 'bound'}"
    if counts and len(result) == 1 and result["pools"][0] and method.rule and method.rule.bayesian:
        limits = result["lower"][0] / per, result["upper"][0] / per
        marks = {"estimate": result["estimate"][0] / per} | marks
        return [posterior_chart(method.fit(counts), per, limits, level, marks)]
    scaled = {name: mark * per for name, mark in marks.items()}
    quantity = f"smoothed {axis_name(per)}" if method.prior.per_stratum else axis_name(per)
    return by_strata(result, labels, "estimate", f"{quantity}, with {level}", scaled)


def posterior_chart(fit: Fit, per: float, limits: tuple[float, float], name: str, marks: dict[str, float]) -> Chart:
    """Prior and posterior of one stratum, with the interval of that name shaded."""
    p = _prevalences_to_draw(fit, limits, list(marks.values()))
    height = np.exp(posterior_log_density(fit.posterior, p))
    lines = [Line("posterior", p * per, height), Line("prior", p * per, prior_density(fit, p), "dashed")]
    inside = (p >= limits[0]) & (p <= limits[1])
    if inside.any():
        name += f" ({CUT})" if limits[1] > p[-1] + (p[1] - p[0]) else ""
        lines.append(Line(name, p[inside] * per, height[inside], "area"))
    scaled = {label: mark * per for label, mark in marks.items()}
    return Chart(axis_name(per), "density", lines, x_marks=scaled, shares=("x",) if per == 1 else ())


def _prevalences_to_draw(fit: Fit, limits: tuple[float, float], marks: list[float]) -> Floats:
    low, high = fit.posterior.quantile(np.array(_SPAN)[:, None])[:, 0]
    furthest = _MOST_STRETCH * high
    high = max(high, min(limits[1], furthest), *(min(mark, furthest) * _MARGIN for mark in marks))
    high = min(high, 1) or _SPAN_IF_ALL_AT_ZERO
    low = min(low, limits[0], *marks)
    edges = np.linspace(0 if low < high / 2 else low, high, _POINTS + 1)
    return (edges[1:] + edges[:-1]) / 2
