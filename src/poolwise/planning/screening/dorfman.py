"""Dorfman's (1943) two-stage screening: test pools, then each member of a positive pool."""

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Ints
from poolwise.planning.search import Costs, Table


def screening(prevalence: float, size: Ints, assay: Assay, costs: Costs) -> Table:
    """Size 1 is plain individual testing. Both stages use the same assay, and err independently."""
    pooled = size > 1
    tests = np.where(pooled, 1 / size + assay.positive_chance(prevalence, size), 1.0)
    sensitivity = assay.sensitivity ** np.where(pooled, 2.0, 1.0)
    false_alarm = (1 - assay.specificity) * np.where(pooled, assay.positive_chance(prevalence, size - 1), 1)
    found, missed = prevalence * sensitivity, prevalence * (1 - sensitivity)
    cleared = (1 - prevalence) * (1 - false_alarm)
    return {
        "size": size,
        "tests_per_individual": tests,
        "cost_per_individual": costs.individual + costs.pool * tests,
        "sensitivity": sensitivity,
        "specificity": 1 - false_alarm,
        "positive_predictive_value": found / (found + (1 - prevalence) * false_alarm),
        "negative_predictive_value": cleared / (cleared + missed),
    }
