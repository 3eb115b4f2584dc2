"""The charts of a chosen prior."""

import numpy as np

from poolwise.inference.strata.priors import Beta, PoolBeta
from poolwise.output.display import percent
from poolwise.output.figures.pictures import Chart, Line, Picture
from poolwise.output.table import ResultTable
from poolwise.planning.designs.prior_choice import PriorChoice


def mse_ratio_picture(design: PriorChoice, prior: Beta | PoolBeta, low: float, high: float, _: ResultTable) -> Picture:
    """What the prior gains in the range that it was chosen for, and loses up to ten times beyond."""
    prevalence = np.geomspace(low / 10, min(10 * high, 0.9), 120)
    line = Line("this prior", prevalence, design.mse_ratio(prior.alpha, prior.beta, prevalence))
    marks = {"planned for": low}
    if low < high:
        marks[""] = high
    label = "MSE over the default method's"
    chart = Chart(
        "true prevalence", label, [line], log_x=True, log_y=True, x_marks=marks, y_marks={"": 1.0}, shares=("x",)
    )
    return [chart]


def belief_picture(belief: Beta, guess: float, at_most: float, sure: float, _: ResultTable) -> Picture:
    from scipy.special import betaln

    p = np.linspace(0, min(2 * at_most, 1), 301)[1:-1]
    alpha, beta = belief.alpha, belief.beta
    density = np.exp((alpha - 1) * np.log(p) + (beta - 1) * np.log1p(-p) - betaln(alpha, beta))
    believed = p <= at_most
    lines = [Line("this prior", p, density), Line(percent(sure), p[believed], density[believed], "area")]
    return [Chart("prevalence", "density", lines, x_marks={"guess": guess}, shares=("x",))]
