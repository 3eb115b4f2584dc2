"""`poolwise plan accept`."""

from dataclasses import replace
from functools import partial

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option
from poolwise.api.options.inputs import Number, Whole
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.units import PERCENT, RISK
from poolwise.api.steps.plans import DesignOptions, plan_result
from poolwise.errors import InputError, mention
from poolwise.output.figures.acceptance import acceptance_picture
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative.acceptance import acceptance_words
from poolwise.output.result import Result
from poolwise.output.table import ResultTable
from poolwise.planning.designs.acceptance import MOST_POOLS, Acceptance, LotPlan, given_plan, operating_curve

_RISK, _USUAL_RISK = parse.within(1e-9, 0.5), 0.05
_IN_USE = "A plan in use"


class AcceptOptions(DesignOptions, ConfigOption):
    good: Option[Number, float | None] = Option(
        parse.within(0, 1, "[)"), "P", "A lot should pass at", "The prevalence of a lot that should pass.", unit=PERCENT
    )
    bad: Option[Number, float | None] = Option(
        parse.prevalence, "P", "A lot should fail at", "The prevalence of a lot that should fail.", unit=PERCENT
    )
    producer_risk: Option[Number, float | None] = Option(
        _RISK, "P", "Risk of failing a good lot",
        f"The chance of rejecting a good lot, at most (default: {_USUAL_RISK}).",
        unit=RISK, hint="At most; 5% if blank.",
    )  # fmt: skip
    consumer_risk: Option[Number, float | None] = Option(
        _RISK, "P", "Risk of passing a bad lot",
        f"The chance of accepting a bad lot, at most (default: {_USUAL_RISK}).",
        unit=RISK, hint="At most; 5% if blank.",
    )  # fmt: skip
    accept: Option[Whole, int | None] = Option(
        parse.whole(0, MOST_POOLS), "C", "Most positive pools",
        f"Give the risks of a plan that passes a lot with up to C positive; with {mention('pools')} and "
        f"{mention('size')}.",
        section=_IN_USE, unit="pools", hint="The most with which your plan passes a lot.",
    )  # fmt: skip
    pools: Option[Whole, int | None] = Option(
        parse.whole(1, MOST_POOLS), "N", "Pools tested", "The pools that such a plan tests.",
        needs=("accept",), section=_IN_USE, unit="pools",
    )  # fmt: skip


def _plan_in_use(options: AcceptOptions, accept: int) -> Result:
    group, pools = AcceptOptions, options.pools
    if pools is None:
        raise InputError(f"{mention('accept')} needs {mention('pools')}.", "accept")
    reason = f"cannot go with {mention('accept')}, which leaves nothing to choose"
    options.refuse(group.producer_risk, group.consumer_risk, group.max_size, reason=reason)
    if options.size is None:
        options.refuse(group.pools, reason=f"needs {mention('size')}, the individuals in each pool")
    if accept >= pools:
        options.refuse(group.accept, reason=f"must be below {mention('pools')}, or every lot would pass")
    plan, assay, lots = LotPlan(pools, int(options.sizes[0]), accept), options.assay, (options.good, options.bad)
    table = given_plan(plan, assay, options.costs, *lots)
    curve = operating_curve(plan, assay)
    words = acceptance_words(table, assay, *lots, curve)
    result = plan_result(options, table, words, Plot(partial(acceptance_picture, assay, *lots, curve)))
    return replace(result, more_tables={"Chance of acceptance": ResultTable(curve)})


@command(AcceptOptions)
def accept(options: AcceptOptions) -> Result:
    """Find a lot's sampling plan: the pools to test, and the most that may be positive. Or give the risks of one.

    >>> plan = accept(good=0.0005, bad=0.005, producer_risk=0.10, consumer_risk=0.05, size=100)
    >>> plan["pools"].item(), plan["accept"].item()
    (10, 1)
    >>> accept(pools=10, size=100, accept=1, bad=0.005)["consumer_risk"].round(4).item()
    0.05
    """
    good, bad, assay = options.good, options.bad, options.assay
    if good is not None and bad is not None and bad <= good:
        options.refuse(AcceptOptions.bad, reason=f"must be a higher prevalence than {mention('good')}")
    if options.accept is not None:
        return _plan_in_use(options, options.accept)
    if good is None or bad is None:
        missing = "good" if good is None else "bad"
        raise InputError(f"{mention(missing)} is needed.", missing)
    lots = Acceptance(good, bad, options.producer_risk or _USUAL_RISK, options.consumer_risk or _USUAL_RISK, assay)
    table = lots.cheapest(options.sizes, options.costs)
    plot = Plot(partial(acceptance_picture, assay, good, bad, None))
    return plan_result(options, table, acceptance_words(table, assay, good, bad), plot)
