"""`poolwise plan accept`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np

from poolwise.api.commands.plan import shared
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.model.assay import Assay
from poolwise.numerics.binomial import at_most
from poolwise.planning.designs.acceptance import acceptance_plans
from poolwise.report.display import percent
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.result import Result

_RISK = parse.within(1e-9, 0.5)
Good = Annotated[opt.Number, Option(parse.within(0, 1, "[)"), "P", "The prevalence of a lot that should pass.")]
Bad = Annotated[opt.Number, Option(parse.prevalence, "P", "The prevalence of a lot that should fail.")]
ProducerRisk = Annotated[float | str, Option(_RISK, "P", "The chance of rejecting a good lot, at most.")]
ConsumerRisk = Annotated[float | str, Option(_RISK, "P", "The chance of accepting a bad lot, at most.")]


@command
def accept(
    *,
    good: Good = None,
    bad: Bad = None,
    producer_risk: ProducerRisk = 0.05,
    consumer_risk: ConsumerRisk = 0.05,
    size: opt.PoolSize = None,
    max_size: shared.MaxSize = None,
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    cost_individual: shared.CostIndividual = 0,
    cost_pool: shared.CostPool = 1,
    config: opt.Config = None,
) -> Result:
    """Find a lot's sampling plan: the pools to test, and the most that may be positive.

    >>> plan = accept(good=0.0005, bad=0.005, producer_risk=0.10, consumer_risk=0.05, size=100)
    >>> plan["pools"].item(), plan["accept"].item()
    (10, 1)
    """
    given = Given(**locals())
    require(given, "good", "bad")
    if given.bad <= given.good:
        refuse(given, "bad", "must be a higher prevalence than --good")
    assay = checked_assay(given.sensitivity, given.specificity)
    risks = given.producer_risk, given.consumer_risk
    table = acceptance_plans(given.good, given.bad, *risks, assay, shared.sizes_of(given), shared.costs_of(given))
    rule = (
        f"at most {table['accept'][0]:,} {'is' if table['accept'][0] == 1 else 'are'}"
        if table["accept"][0]
        else "none is"
    )
    summary = (
        f"Test {shared.design_words(table)}, and accept the lot if {rule} positive. A lot at {percent(given.good)} is "
        "then "
        f"rejected {percent(table['producer_risk'][0])} of the time, and one at {percent(given.bad)} accepted "
        f"{percent(table['consumer_risk'][0])} of the time."
    )
    picture = partial(_picture, assay, given.good, given.bad)
    return shared.plan_result(
        given, "Plan for lot acceptance", table, summary, "Both risks are exact binomial tails.", picture
    )


def _picture(assay: Assay, good: float, bad: float, result: Result) -> Picture:
    p = np.linspace(max(0, 2 * good - bad), min(bad + (bad - good) / 2, 1), 200)
    accepted = at_most(result["accept"][0], result["pools"][0], assay.positive_chance(p, result["size"][0]))
    return [
        Chart(
            "prevalence in the lot", "chance of acceptance", [Line("", p, accepted)], x_marks={"good": good, "bad": bad}
        )
    ]
