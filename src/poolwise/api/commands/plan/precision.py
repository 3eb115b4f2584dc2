"""`poolwise plan precision`."""

from functools import partial
from typing import get_args

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.api.options.designs import PlannedMethodOptions, PrevalenceRangeOption
from poolwise.api.options.inputs import Number
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.units import MONEY, NO_UNIT
from poolwise.api.steps import plans
from poolwise.errors import InputError, mention, options_renamed
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.plans import clustered_picture, precision_picture
from poolwise.output.narrative.plans import clustered_precision_words, precision_words
from poolwise.output.result import Result
from poolwise.planning.designs.clustered.plans import plan_precision
from poolwise.planning.designs.precision import Measure, Precision, prevalences_between

_OUTLAY = f"{mention('pools')} or {mention('budget')}"
# A width of at least this, and of over so many times the prevalence, was surely meant as a share of the prevalence.
_SUSPECT_WIDTH, _SUSPECT_TIMES = 0.1, 10
_WIDTH_GOALS = ("margin", "relative_margin", "width")


class PrecisionGoalOptions(Options):
    margin: Option[Number, float | None] = Option(
        parse.share, "M", "Margin of error wanted",
        "The goal: half of the interval's expected width, or a one-sided bound's distance from the truth, at most.",
        unit="%",
    )  # fmt: skip
    relative_margin: Option[Number, float | None] = Option(
        parse.within(0, 2, "(]", ": write half of the prevalence as 0.5 or 50%"), "R",
        "Margin as a share of the prevalence", "The goal: the margin as a share of the prevalence, at most.", unit="%",
    )  # fmt: skip
    width: Option[Number, float | None] = Option(
        parse.share, "W", "Width of interval wanted", "The goal: the interval's expected width, at most.",
        unit="%", section="Costs and limits",
    )  # fmt: skip
    mse: Option[Number, float | None] = Option(
        parse.share, "MSE", "MSE wanted", "The goal: the mean squared error, at most.",
        section="Costs and limits", unit=NO_UNIT,
    )  # fmt: skip
    budget: Option[Number, float | None] = Option(
        parse.positive, "COST", "Budget", "Find the best design that costs at most this.", unit=MONEY
    )
    criterion: Option[Measure, Measure | None] = choice(
        get_args(Measure), "NAME", "What to make least",
        f"What {_OUTLAY} should make least: mse (the default) or width.", section="Costs and limits",
    )  # fmt: skip


class PrecisionOptions(
    PrevalenceRangeOption, PrecisionGoalOptions, plans.SurveyPlanOptions, PlannedMethodOptions, ConfigOption
):
    pass


def _width_wanted(options: PrecisionOptions) -> float | None:
    """However it was given. The width of a one-sided bound is its margin."""
    group, (lowest, highest) = PrecisionOptions, options.prevalence
    margins_in_a_width = 2 if options.bound == "both" else 1
    width = options.width
    if options.margin:
        width = margins_in_a_width * options.margin
    elif options.relative_margin:
        if lowest < highest:
            remedy = f"Give the lowest that is likely, which is the hardest to measure so, or give {mention('margin')}."
            options.refuse(group.relative_margin, reason="needs one prevalence, not a range", remedy=remedy)
        width = margins_in_a_width * options.relative_margin * lowest
    if width and width >= _SUSPECT_WIDTH and width > _SUSPECT_TIMES * highest:
        reason = f"asks for an interval over {_SUSPECT_TIMES} times as wide as the prevalence, which would say nothing"
        remedy = f"For a share of the prevalence, give {mention('relative_margin')} in its place."
        options.refuse(group.margin, group.width, reason=reason, remedy=remedy)
    if width and width >= 1:
        reason = "allows an interval that holds every prevalence"
        options.refuse(group.margin, group.relative_margin, reason=reason, remedy="Give a smaller one.")
    return width


def _measure(options: PrecisionOptions) -> Measure:
    group = PrecisionOptions
    goals = group.margin, group.relative_margin, group.width, group.mse
    plans.at_most_one(options, group.pools, group.budget, group.clusters)
    plans.at_most_one(options, *goals, group.pools, group.budget)
    if any(map(options.has, goals)):
        reason = f"is for {mention('pools')} and {mention('budget')}; a goal is its own criterion"
        options.refuse(group.criterion, reason=reason)
        return "mse" if options.mse else "width"
    if options.pools or options.budget or options.clusters:
        return options.criterion or "mse"
    return "width"


@command(PrecisionOptions)
def precision(options: PrecisionOptions) -> Result:
    """Find the cheapest design for a margin, width or MSE, or the most precise for a budget or a number of pools.

    The figures are exact for the method that estimate will use. Over a range of prevalences, the worst counts.

    >>> precision(prevalence=0.01, pools=10, max_size=200, estimator="mle")["size"][0].item()
    33
    """
    measure, target = _measure(options), _width_wanted(options) or options.mse
    goal = next((name for name in _WIDTH_GOALS if getattr(options, name)), "width")
    with options_renamed({"width": goal}):
        return _plan(options, measure, target)


def _plan(options: PrecisionOptions, measure: Measure, target: float | None) -> Result:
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
        goals = f"{mention('margin')} or {mention('relative_margin')}"
        raise InputError(f"Give a goal, such as {goals}, or what you can spend ({_OUTLAY}).", "margin")
    plot = Plot(partial(precision_picture, planner, measure, target))
    return plans.plan_result(options, table, precision_words(planner, table), plot)
