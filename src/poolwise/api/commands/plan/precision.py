"""`poolwise plan precision`."""

from functools import partial
from typing import get_args

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.api.options.designs import PlannedMethodOptions, PrevalenceRangeOption
from poolwise.api.options.inputs import Number
from poolwise.api.options.source import ConfigOption
from poolwise.api.steps import plans
from poolwise.errors import InputError, mention
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.plans import clustered_picture, precision_picture
from poolwise.output.narrative.plans import clustered_precision_words, precision_words
from poolwise.output.result import Result
from poolwise.planning.designs.clustered.plans import plan_precision
from poolwise.planning.designs.precision import Measure, Precision, prevalences_between

_OUTLAY = f"{mention('pools')} or {mention('budget')}"


class PrecisionGoalOptions(Options):
    width: Option[Number, float | None] = Option(
        parse.share, "W", "Width of interval wanted", "The goal: the interval's expected width, at most."
    )
    mse: Option[Number, float | None] = Option(
        parse.share, "MSE", "MSE wanted", "The goal: the mean squared error, at most.", section="Costs and limits"
    )
    budget: Option[Number, float | None] = Option(
        parse.positive, "COST", "Budget", "Find the best design that costs at most this."
    )
    criterion: Option[Measure, Measure | None] = choice(
        get_args(Measure), "NAME", "What to make least",
        f"What {_OUTLAY} should make least: mse (the default) or width.", section="Costs and limits",
    )  # fmt: skip


class PrecisionOptions(
    PrevalenceRangeOption, PrecisionGoalOptions, plans.SurveyPlanOptions, PlannedMethodOptions, ConfigOption
):
    pass


def _measure(options: PrecisionOptions) -> Measure:
    group = PrecisionOptions
    plans.at_most_one(options, group.pools, group.budget, group.clusters)
    plans.at_most_one(options, group.width, group.mse, group.pools, group.budget)
    if options.width or options.mse:
        reason = f"is for {mention('pools')} and {mention('budget')}; a goal is its own criterion"
        options.refuse(group.criterion, reason=reason)
        return "width" if options.width else "mse"
    if options.pools or options.budget or options.clusters:
        return options.criterion or "mse"
    return "width"


@command(PrecisionOptions)
def precision(options: PrecisionOptions) -> Result:
    """Find the cheapest design for an expected width or MSE, or the most precise for a budget or a number of pools.

    The figures are exact for the method that estimate will use. Over a range of prevalences, the worst counts.

    >>> precision(prevalence=0.01, pools=10, max_size=200, estimator="mle")["size"][0].item()
    33
    """
    measure, target = _measure(options), options.width or options.mse
    method = plans.planned_method(options, options.is_clustered)
    prevalences = prevalences_between(*options.prevalence)

    if options.is_clustered:
        plan = plan_precision(
            plans.cluster_setting(options), prevalences, method, measure,
            target=target, clusters=options.clusters, budget=options.budget, large_sample=options.large_sample,
        )  # fmt: skip
        words = clustered_precision_words(prevalences, method, plan)
        return plans.plan_result(options, plan.table, words, Plot(partial(clustered_picture, plan)))

    planner = Precision(method, options.assay, prevalences, options.costs, options.sizes)
    if target:
        table = planner.cheapest(measure, target)
    elif options.pools:
        table = planner.best_for_pools(measure, options.pools)
    elif options.budget:
        table = planner.best_for_budget(measure, options.budget)
    else:
        cause = f"Give a goal ({mention('width')} or {mention('mse')}), or what you can spend ({_OUTLAY})."
        raise InputError(cause, "width")
    plot = Plot(partial(precision_picture, planner, measure, target))
    return plans.plan_result(options, table, precision_words(planner, table), plot)
