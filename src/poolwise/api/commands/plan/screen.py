"""`poolwise plan screen`."""

from __future__ import annotations

import numpy as np

from poolwise.api.commands.plan import shared
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, command, require
from poolwise.model.assay import Assay
from poolwise.planning.screening.dorfman import screening
from poolwise.planning.search import OPTIONS_SHOWN, rows_of
from poolwise.report.display import percent, shown
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result

_METHOD = "Dorfman's two-stage screening: each member of a positive pool is tested alone, and errors are independent."


@command
def screen(
    *,
    prevalence: opt.Prevalence = None,
    size: opt.PoolSize = None,
    max_size: shared.MaxSize = None,
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    cost_individual: shared.CostIndividual = 0,
    cost_pool: shared.CostPool = 1,
    config: opt.Config = None,
) -> Result:
    """Find the pool size for two-stage screening, in which each member of a positive pool is retested.

    >>> plan = screen(prevalence=0.01)
    >>> plan["size"][0].item(), plan["tests_per_individual"][0].round(4).item()
    (11, 0.1956)
    """
    given = Given(**locals())
    require(given, "prevalence")
    assay, costs = checked_assay(given.sensitivity, given.specificity), shared.costs_of(given)
    every = screening(given.prevalence, shared.sizes_of(given), assay, costs)
    # Huge pools are nearly all infected, and save tests only by the infections that they miss.
    sound = screening(given.prevalence, every["size"], Assay(), costs)["tests_per_individual"] <= 1
    options = every if given.size else rows_of(every, sound)
    table = rows_of(options, np.argsort(options["tests_per_individual"], kind="stable")[:OPTIONS_SHOWN])
    pool_size, tests = table["size"][0], float(table["tests_per_individual"][0])
    if tests >= 1 or not sound.any():
        summary = (
            f"Pooling{f' by {pool_size}' * bool(pool_size > 1)} does not pay at a prevalence of "
            f"{percent(given.prevalence)}: test individuals."
        )
    else:
        summary = (
            f"Pools of {pool_size} need {shown(tests)} tests an individual, which saves {percent(1 - tests)} of the "
            "tests."
        )
    if not assay.perfect:
        summary += (
            f" That finds {percent(table['sensitivity'][0])} of the infected, and clears "
            f"{percent(table['specificity'][0], 5)} of the rest."
        )

    def picture(_: Result) -> Picture:
        curve = screening(given.prevalence, np.union1d([1, 2], shared.around(2 * pool_size, 10**6, 200)), assay, costs)
        line = Line("", curve["size"], curve["tests_per_individual"])
        return [Chart("pool size", "tests per individual", [line], x_marks={"this plan": pool_size}, y_marks={"": 1.0})]

    return shared.plan_result(given, "Plan for screening", table, summary, _METHOD, picture)
