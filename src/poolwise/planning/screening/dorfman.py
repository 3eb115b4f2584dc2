"""Two-stage screening: test pools, then each member of a positive pool alone.

The scheme is Dorfman's (1943), known here through its description in Luo (2012, section 1). With pi(k) the chance
that a pool of k tests positive, and tests that err independently:

    tests an individual      1 / k + pi(k)
    sensitivity              Se^2                   its pool and its own test must both be positive
    1 - specificity          (1 - Sp) pi(k - 1)     its pool is positive through the others, and its own test errs

Size 1 is plain individual testing, with one stage.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Ints
from poolwise.planning.costs import Costs
from poolwise.planning.ranking import OPTIONS_SHOWN, Table, rows_of


def operating_characteristics(prevalence: float, size: Ints, assay: Assay, costs: Costs) -> Table:
    pooled = size > 1
    tests = np.where(pooled, 1 / size + assay.positive_chance(prevalence, size), 1.0)
    sensitivity = np.where(pooled, assay.sensitivity**2, assay.sensitivity)
    clean_one_is_tested = np.where(pooled, assay.positive_chance(prevalence, size - 1), 1.0)
    false_alarm = (1 - assay.specificity) * clean_one_is_tested

    true_positive, false_negative = prevalence * sensitivity, prevalence * (1 - sensitivity)
    false_positive, true_negative = (1 - prevalence) * false_alarm, (1 - prevalence) * (1 - false_alarm)
    return {
        "size": size,
        "tests_per_individual": tests,
        "cost_per_individual": costs.individual + costs.pool * tests,
        "sensitivity": sensitivity,
        "specificity": 1 - false_alarm,
        "positive_predictive_value": true_positive / (true_positive + false_positive),
        "negative_predictive_value": true_negative / (true_negative + false_negative),
    }


@dataclass(frozen=True)
class ScreeningPlan:
    """The sizes that need fewest tests, best first, and whether the best beats testing individuals."""

    table: Table
    pays: bool


def best_sizes(prevalence: float, sizes: Ints, assay: Assay, costs: Costs) -> ScreeningPlan:
    table = operating_characteristics(prevalence, sizes, assay, costs)
    # Huge pools are nearly all infected, and save tests only by the infections that they miss. So a size is sound
    # only if it would save tests with a perfect assay too. A size that the user fixed is shown anyway.
    sound = operating_characteristics(prevalence, sizes, Assay(), costs)["tests_per_individual"] <= 1
    if len(sizes) > 1:
        table = rows_of(table, sound)
    table = rows_of(table, np.argsort(table["tests_per_individual"], kind="stable")[:OPTIONS_SHOWN])
    return ScreeningPlan(table, pays=bool(sound.any() and table["tests_per_individual"][0] < 1))
