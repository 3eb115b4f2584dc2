"""A plan in words. Each speaks of the first row of its table, which is the best design."""

from typing import NamedTuple

from poolwise.errors import mention
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.output.cell_text import number_text, share_text
from poolwise.output.display import counted, from_to, level_text, percent, sentences, shown
from poolwise.output.narrative.methods import INTERVAL_WORDS, assay_words, method_words
from poolwise.planning.designs.clustered.catch import CatchByNumber, CatchBySize, FixedPools
from poolwise.planning.designs.clustered.plans import ClusteredPlan
from poolwise.planning.designs.clustered.surveys import RUNS
from poolwise.planning.designs.detection import Detection
from poolwise.planning.designs.power.choice import PowerPlan
from poolwise.planning.designs.precision import Precision
from poolwise.planning.ranking import Table
from poolwise.planning.saturation import MOST_SATURATED

_PRECISION, _POWER, _DETECTION = "Plan for precision", "Plan for power", "Plan for detection"
_WHAT_IS_A_DETECTION = "A detection is an infected pool that tests positive; false positives are not counted."


class PlanWords(NamedTuple):
    """`basis` says how the figures were reached."""

    title: str
    summary: str
    basis: str


def accuracy_words(assay: Assay) -> str:
    if assay.doubt:
        return f"{assay_words(assay)} The figures are averaged over them."
    if assay.dilution:
        return assay_words(assay)
    return f"The test has sensitivity {percent(assay.sensitivity, 6)} and specificity {percent(assay.specificity, 6)}."


def dilution_notice(assay: Assay, size: int, largest: int) -> str:
    """For a plan that chose that size among those up to the largest."""
    found = percent(float(assay.at_mean.by_infected(size)[1]))
    one_infected = f"In a pool of {size:,}, one infected member is found {found} of the time."
    if size < largest:
        return f"{one_infected} Larger pools cost more, by dilution and saturation, than they save."
    if size == assay.largest_size:
        return f"{one_infected} Larger pools may do better, but {mention('dilution')} goes no further."
    return one_infected


def size_limit_notice(limit: int) -> str:
    return (
        f"Pools were limited to {limit}. If the test keeps its sensitivity in larger ones, raise {mention('max_size')}."
    )


def _design(table: Table) -> str:
    return f"{counted(table['pools'][0], 'pool')} of {table['size'][0]:,}"


def _clustered_design(plan: ClusteredPlan) -> str:
    match plan.design:
        case FixedPools(pools=pools, size=size):
            each = f"{counted(pools, 'pool')} of {size}"
        case CatchBySize(periods=periods, size=size):
            each = f"the catch of {counted(periods, 'period')} in pools of up to {size}"
        case CatchByNumber(periods=periods, pools=pools):
            each = f"the catch of {counted(periods, 'period')} in {counted(pools, 'equal pool')}"
    if plan.clusters is None:
        return f"{each} from each cluster"
    return f"{each} from each of {counted(plan.clusters, 'cluster')}"


def _saturation(chance: float) -> str:
    """For a design that the user fixed, given the chance that all of its pools are infected."""
    if chance <= MOST_SATURATED:
        return ""
    return (
        f"This design is saturated: every pool is infected {percent(chance)} of the time, and the results then set "
        "no upper limit, whatever its MSE. Use smaller pools, or more of them."
    )


def _only_nearest(plan: ClusteredPlan) -> str:
    if not plan.only_nearest:
        return ""
    return "No design of that many clusters reaches the usual goal; this one comes nearest."


def _variation(plan: ClusteredPlan) -> str:
    return f"{plan.setting.law} variation between clusters with an ICC of {plan.setting.icc:g}"


def _clustered_basis(plan: ClusteredPlan, analysis: str) -> str:
    if not plan.simulated:
        return f"The plan rests on Fisher information, a large-sample approximation, for {_variation(plan)}."
    allowance = "with no allowance" if plan.chooser.goal.model.independent else "with allowance"
    return (
        f"The figures are means over {RUNS} simulated surveys, with {_variation(plan)}, each analysed by the default "
        f"{analysis}, {allowance} for clusters. The design effect is from Fisher information."
    )


def _counts_the_tests(table: Table) -> bool:
    """Whether the cost is only their number, as it is where no costs were given."""
    pools = table["pools"][0] * (table["clusters"][0] if "clusters" in table else 1) if "pools" in table else None
    return bool(table["cost"][0] == pools)


def _precision_summary(prevalences: Floats, method: Method, design: str, table: Table) -> str:
    truth = from_to(percent(prevalences[0]), percent(prevalences[-1]))
    advice = f"At a prevalence of {truth}, test {design}"
    if "width" not in table:
        return f"{advice}."
    if not _counts_the_tests(table):
        advice += f", at a cost of {shown(float(table['cost'][0]), 6)}"
    mse, width, at_most = number_text(table["mse"][0]), table["width"][0], "at most " if len(prevalences) > 1 else ""
    if method.bound == "both":
        margin = share_text(width / 2)
        reach = f"interval is expected to be {at_most}{share_text(width)} wide, a margin of about {margin} each way"
    else:
        reach = f"bound is expected to lie {at_most}{share_text(width)} from the truth"
    return f"{advice}. The {level_text(method.level)} {reach}. The mean squared error is {mse}."


def precision_words(planner: Precision, table: Table) -> PlanWords:
    summary = sentences(
        _precision_summary(planner.prevalences, planner.method, _design(table), table),
        _saturation(float(planner.saturation(table["pools"][0], table["size"][0]))),
    )
    basis = f"{method_words([planner.method])} The plan sums exactly over the outcomes of each design."
    return PlanWords(_PRECISION, summary, basis)


def clustered_precision_words(prevalences: Floats, method: Method, plan: ClusteredPlan) -> PlanWords:
    effect = shown(float(plan.table["design_effect"][0]), 3)
    summary = sentences(
        _precision_summary(prevalences, method, _clustered_design(plan), plan.table),
        f"The design effect is {effect} against testing independent individuals, by Fisher information.",
        _saturation(plan.saturation),
    )
    return PlanWords(_PRECISION, summary, _clustered_basis(plan, "estimate"))


def _power_claim(design: str, power: float, prevalence: float, other: float, two_groups: bool) -> str:
    side = "below" if prevalence < other else "above"
    against = percent(other)
    if two_groups:
        design, against = f"{design} in each group", f"a second group's {against}"
    return (
        f"Testing {design} has power {percent(power)} to show that a prevalence of {percent(prevalence)} is {side} "
        f"{against}"
    )


def _decision_rule(table: Table) -> str:
    if "least_positives" in table and "most_positives" in table:
        return f"{table['least_positives'][0]:,} to {counted(table['most_positives'][0], 'positive pool')}"
    if "least_positives" in table:
        return f"at least {counted(table['least_positives'][0], 'positive pool')}"
    return f"at most {counted(table['most_positives'][0], 'positive pool')}"


def power_words(plan: PowerPlan) -> PlanWords:
    table, curve = plan.table, plan.curve
    two_groups, power = curve.groups == 2, table["power"][0]
    summary = _power_claim(_design(table), power, curve.prevalence, curve.other, two_groups)
    if power > 0 and not two_groups:
        summary += f", which takes {_decision_rule(table)}"
    if "stable_pools" in table and table["stable_pools"][0] > table["pools"][0]:
        summary += f". A few more pools can have less power; from {table['stable_pools'][0]:,} on it stays at the goal"
    interval = f"{level_text(curve.method.level)} interval of {INTERVAL_WORDS[curve.method.interval or '']}"
    return PlanWords(_POWER, f"{summary}.", f"Power is summed exactly over the outcomes, for the {interval}.")


def clustered_power_words(prevalence: float, other: float, two_groups: bool, plan: ClusteredPlan) -> PlanWords:
    claim = _power_claim(_clustered_design(plan), plan.table["power"][0], prevalence, other, two_groups)
    if not plan.simulated:
        claim += ", by a large-sample formula that can be far too hopeful"
    summary = sentences(f"{claim}.", _only_nearest(plan), _saturation(plan.saturation))
    return PlanWords(_POWER, summary, _clustered_basis(plan, "comparison" if two_groups else "estimate"))


def _detection_summary(prevalence: float, design: str, table: Table) -> str:
    confidence, false_alarm = percent(table["confidence"][0], 4), table["prob_false_alarm"][0]
    summary = f"Testing {design} finds a prevalence of {percent(prevalence)} with {confidence} confidence."
    if false_alarm > 0:
        summary += f" With no infection, the chance of a false alarm is {percent(false_alarm)}."
    return summary


def detection_words(detection: Detection, table: Table) -> PlanWords:
    summary = _detection_summary(detection.prevalence, _design(table), table)
    if detection.population:
        summary += f" The population of {detection.population:,} holds {detection.infected:,} infected."
    return PlanWords(_DETECTION, summary, _WHAT_IS_A_DETECTION)


def clustered_detection_words(prevalence: float, plan: ClusteredPlan) -> PlanWords:
    summary = sentences(_detection_summary(prevalence, _clustered_design(plan), plan.table), _only_nearest(plan))
    basis = f"{_WHAT_IS_A_DETECTION} The plan rests on an exact average, for {_variation(plan)}."
    return PlanWords(_DETECTION, summary, basis)
