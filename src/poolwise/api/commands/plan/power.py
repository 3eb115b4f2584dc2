"""`poolwise plan power`."""

from functools import partial

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.designs import PlannedMethodOptions, PrevalenceOption
from poolwise.api.options.inputs import Number, Whole
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.units import CHANCE, PERCENT
from poolwise.api.steps import plans
from poolwise.api.steps.methods import pair_method
from poolwise.errors import InputError, mention
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.plans import clustered_picture, power_picture
from poolwise.output.narrative.plans import clustered_power_words, power_words
from poolwise.output.result import Result
from poolwise.planning.designs.clustered import plans as clustered
from poolwise.planning.designs.power.choice import plan_power
from poolwise.planning.designs.power.curve import MOST_POOLS, USUAL_POWER, PowerCurve
from poolwise.planning.designs.power.threshold import ThresholdPower
from poolwise.planning.designs.power.two_groups import TwoGroupPower
from poolwise.planning.designs.power.uncertain import UncertainPower


class PowerGoalOptions(Options):
    threshold: Option[Number, float | None] = Option(
        parse.prevalence, "T", "Threshold", "The threshold that the prevalence is to be shown below (or above).",
        unit=PERCENT,
    )  # fmt: skip
    versus: Option[Number, float | None] = Option(
        parse.prevalence, "P", "Second group's prevalence",
        f"The prevalence of a second group, in place of {mention('threshold')}.", unit=PERCENT,
    )  # fmt: skip
    power: Option[Number, float | None] = Option(
        parse.level, "P", "Power wanted", f"The power wanted (default: {USUAL_POWER}).",
        unit=CHANCE, hint="The chance of the right verdict; 80% if blank.",
    )  # fmt: skip


class PowerOptions(PrevalenceOption, PowerGoalOptions, plans.SurveyPlanOptions, PlannedMethodOptions, ConfigOption):
    pools: Option[Whole, int | None] = Option(
        parse.whole(1, MOST_POOLS), "N", "Pools already decided", "Give the power of this many pools (in each group).",
        unit="pools",
    )  # fmt: skip


def _other_prevalence(options: PowerOptions) -> float:
    """The threshold, or the second group's."""
    plans.at_most_one(options, PowerOptions.threshold, PowerOptions.versus)
    other = options.threshold or options.versus
    if other is None:
        cause = f"Give {mention('threshold')}, or a second group's prevalence with {mention('versus')}."
        raise InputError(cause, "threshold")
    if other == options.prevalence:
        reason = f"equals {mention('prevalence')}, so there is nothing to tell apart"
        remedy = "Give the prevalence that you expect."
        options.refuse(PowerOptions.threshold, PowerOptions.versus, reason=reason, remedy=remedy)
    if options.bound == ("lower" if options.prevalence < other else "upper"):
        reason = f"{options.bound} can never show that"
        options.refuse(PowerOptions.bound, reason=reason, remedy="Use the other side, or both.")
    return other


@command(PowerOptions)
def power(options: PowerOptions) -> Result:
    """Find the power of a design, or the pools needed, against a threshold or a second group.

    Power is the chance that estimate gives the right verdict, or that compare's interval excludes 0 on the
    right side. It is saw-toothed: pools is the first count that reaches it, and stable_pools the count from
    which it stays.

    >>> plan = power(prevalence=0.003, threshold=0.01, size=20, interval="exact")
    >>> plan["pools"].item(), plan["stable_pools"].item()
    (61, 69)
    """
    other, two_groups = _other_prevalence(options), options.versus is not None
    plans.at_most_one(options, PowerOptions.pools, PowerOptions.power)
    method = plans.planned_method(options, options.is_clustered)

    if options.is_clustered:
        survey = clustered.plan_power(
            plans.cluster_setting(options), options.prevalence, other, method,
            two_groups=two_groups, power=options.power, clusters=options.clusters, large_sample=options.large_sample,
        )  # fmt: skip
        words = clustered_power_words(options.prevalence, other, two_groups, survey)
        return plans.plan_result(options, survey.table, words, Plot(partial(clustered_picture, survey)))

    kind: type[PowerCurve] = UncertainPower if options.doubt else ThresholdPower
    if two_groups:
        options.need_known_accuracy(f"A plan with {mention('versus')}")
        method, kind = pair_method(options, options.estimator), TwoGroupPower
    curve: PowerCurve = kind(method, options.assay, options.prevalence, other)
    goal = options.power or USUAL_POWER
    plan = plan_power(curve, options.sizes, options.costs, goal, options.pools)
    plot = Plot(partial(power_picture, plan.curve, None if options.pools else goal))
    return plans.plan_result(options, plan.table, power_words(plan), plot)
