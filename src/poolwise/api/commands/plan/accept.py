"""`poolwise plan accept`."""

from functools import partial

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option
from poolwise.api.options.inputs import Number
from poolwise.api.options.source import ConfigOption
from poolwise.api.steps.plans import DesignOptions, plan_result
from poolwise.errors import mention
from poolwise.output.figures.acceptance import acceptance_picture
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative.acceptance import acceptance_words
from poolwise.output.result import Result
from poolwise.planning.designs.acceptance import Acceptance

_RISK = parse.within(1e-9, 0.5)


class AcceptOptions(DesignOptions, ConfigOption):
    good: Option[Number, float] = Option(
        parse.within(0, 1, "[)"), "P", "A lot should pass at", "The prevalence of a lot that should pass.",
        required=True,
    )  # fmt: skip
    bad: Option[Number, float] = Option(
        parse.prevalence, "P", "A lot should fail at", "The prevalence of a lot that should fail.", required=True
    )
    producer_risk: Option[Number, float] = Option(
        _RISK, "P", "Risk of failing a good lot", "The chance of rejecting a good lot, at most.", default=0.05
    )
    consumer_risk: Option[Number, float] = Option(
        _RISK, "P", "Risk of passing a bad lot", "The chance of accepting a bad lot, at most.", default=0.05
    )


@command(AcceptOptions)
def accept(options: AcceptOptions) -> Result:
    """Find a lot's sampling plan: the pools to test, and the most that may be positive.

    >>> plan = accept(good=0.0005, bad=0.005, producer_risk=0.10, consumer_risk=0.05, size=100)
    >>> plan["pools"].item(), plan["accept"].item()
    (10, 1)
    """
    if options.bad <= options.good:
        options.refuse(AcceptOptions.bad, reason=f"must be a higher prevalence than {mention('good')}")
    lots = Acceptance(options.good, options.bad, options.producer_risk, options.consumer_risk, options.assay)
    table = lots.cheapest(options.sizes, options.costs)
    return plan_result(options, table, acceptance_words(lots, table), Plot(partial(acceptance_picture, lots)))
