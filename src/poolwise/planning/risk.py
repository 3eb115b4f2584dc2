"""How a method behaves over the outcomes of a design."""

from collections.abc import Iterable, Sequence

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.numerics.arrays import Floats
from poolwise.planning.outcomes import Outcomes

MEASURES = ("bias", "mse", "coverage", "width")


def mean_squared_error(method: Method, outcomes: Outcomes, prevalence: Floats) -> Floats:
    return outcomes.mean((method.point_estimates(outcomes.counts) - prevalence[outcomes.case]) ** 2)


def moments(methods: Sequence[Method], parts: Iterable[Outcomes], prevalence: Floats) -> Floats:
    """The mean and the mean square of each measure, as (2, measures, cases, methods)."""
    total = np.zeros((2, len(MEASURES), len(prevalence), len(methods)))
    for outcomes in parts:
        truth = prevalence[outcomes.case]
        for number, method in enumerate(methods):
            found = method.fitted(outcomes.counts).apply(outcomes.counts)
            error, lower, upper = found["estimate"] - truth, found["lower"], found["upper"]
            covered = np.where((lower <= truth) & (truth <= upper), 1.0, 0.0)
            for measure, values in enumerate((error, error**2, covered, upper - lower)):
                total[:, measure, :, number] += outcomes.mean(values), outcomes.mean(values * values)
    return total
