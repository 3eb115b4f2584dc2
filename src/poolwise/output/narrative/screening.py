"""A plan for screening, in words."""

import math

from poolwise.errors import mention
from poolwise.model.assay import Assay
from poolwise.output.display import counted, percent, shown
from poolwise.output.narrative.bench import bench_steps, joined
from poolwise.output.narrative.plans import PlanWords, size_limit_notice
from poolwise.planning.ranking import Table
from poolwise.planning.screening.by_risk import RiskPlan
from poolwise.planning.screening.choice import INDIVIDUAL, ScreeningPlan
from poolwise.planning.screening.protocols import Pool

_TITLE = "Plan for screening"
_EXACT = "The figures are exact, for tests that err independently given who is infected."


def _prevalence(plan: ScreeningPlan) -> str:
    ends = plan.setting.prevalences[[0, -1]]
    return "a prevalence of " + " to ".join(dict.fromkeys(map(percent, ends)))


def _saving(tests: float) -> str:
    return f"{shown(tests)} tests an individual, which saves {percent(1 - tests)} of the tests"


def _accuracy(table: Table, over_a_range: bool = False) -> str:
    sensitivity, specificity = table["sensitivity"][0], table["specificity"][0]
    if sensitivity == specificity == 1 or math.isnan(sensitivity + specificity):
        return ""
    finds = "finds at least" if over_a_range else "finds"
    return f"That {finds} {percent(sensitivity)} of the infected, and clears {percent(specificity, 5)} of the rest."


def _verdict_without_pools(plan: ScreeningPlan) -> str:
    if plan.asked is None:
        return "Each specimen is tested alone."
    goal = ""
    if plan.setting.least_sensitivity:
        goal = f" and find {percent(plan.setting.least_sensitivity)} of the infected"
    if plan.asked in ("dorfman", "best"):
        return f"Pooling does not pay{goal} at {_prevalence(plan)}: test individuals."
    return f"The {plan.asked} scheme does not pay{goal} at {_prevalence(plan)}, against testing individuals."


def _verdict(plan: ScreeningPlan, tests: float) -> str:
    best = plan.best
    is_dorfman = isinstance(best, Pool) and not best.parts
    if tests >= 1 or not plan.would_pay_if_perfect:
        pooling = f"Pooling by {best.size}" if is_dorfman else "This protocol"
        return f"{pooling} does not pay at {_prevalence(plan)}: test individuals."
    saving = _saving(tests)
    if len(plan.setting.prevalences) > 1:
        saving += f", on average over {_prevalence(plan)}"
    if plan.asked == "best":
        return f"The best scheme is {plan.schemes[0]}. It needs {saving}."
    verdict = f"Pools of {best.size} need {saving}." if is_dorfman else f"This protocol needs {saving}."
    if plan.asked not in (None, plan.schemes[0]):
        return f"Fewer stages do better here than {plan.asked}. {verdict}"
    return verdict


def _idle_first_pool(plan: ScreeningPlan) -> str:
    if not plan.first_pool_is_idle:
        return ""
    if plan.can_miss:
        return "Its first pool is so often infected that it saves tests only by missing infections: leave it out."
    return "Its first pool is so often infected that it costs more tests than it saves: leave it out."


def _schemes_without_a_row(plan: ScreeningPlan) -> str:
    absent = [scheme for scheme in plan.searched if scheme not in plan.schemes]
    if plan.asked != "best" or plan.best == INDIVIDUAL or not absent:
        return ""
    return f"No {joined(absent, 'or')} design is listed, since none is sensitive enough and pays at every stage."


def _dilution(plan: ScreeningPlan) -> str:
    limit = plan.dilution_limit
    if limit is None:
        return ""
    if limit.fewer_tests:
        return (
            f"Beyond pools of {limit.size:,}, dilution costs more than pooling saves: larger ones need fewer tests, "
            "but miss so much that each infection found costs more."
        )
    if limit.size == 1:
        return ""
    if limit.is_largest:
        return f"Up to pools of {limit.size:,}, the largest allowed, pooling saves more than dilution costs."
    return f"Beyond pools of {limit.size:,}, pooling saves no more tests, and dilution only adds to its cost."


def _basis(plan: ScreeningPlan) -> str:
    parts = [_EXACT]
    if plan.asked:
        parts.append(f"Designs are ranked by {'the cost of each infection found' if plan.by_finds else 'their tests'}.")
    if (points := len(plan.setting.prevalences)) > 1:
        parts.append(
            f"Tests, costs and infections found are means over {points} prevalences, evenly spaced on the log scale. "
            "Each accuracy is the least among them."
        )
    if not isinstance(plan.assay, Assay):
        sensitivities = joined([percent(assay.sensitivity, 6) for assay in plan.assay])
        specificities = joined([percent(assay.specificity, 6) for assay in plan.assay])
        parts.append(f"The stages have sensitivity {sensitivities}, and specificity {specificities}.")
    return " ".join(parts)


def screening_words(plan: ScreeningPlan, table: Table) -> PlanWords:
    accuracy = _accuracy(table, over_a_range=len(plan.setting.prevalences) > 1)
    if plan.best == INDIVIDUAL:
        parts = [_verdict_without_pools(plan), accuracy, _dilution(plan)]
    else:
        verdict = _verdict(plan, float(table["tests_per_individual"][0]))
        parts = [verdict, accuracy, _idle_first_pool(plan), _dilution(plan), _schemes_without_a_row(plan)]
        parts.append(f"At the bench: {bench_steps(plan.best)}")
    return PlanWords(_TITLE, " ".join(filter(None, parts)), _basis(plan))


def screening_notices(plan: ScreeningPlan) -> tuple[str, ...]:
    if plan.best == INDIVIDUAL and plan.asked not in (None, "dorfman", "best"):
        return (f"Another scheme may pay: {mention('scheme', 'best')} ranks them all.",)
    return ()


def risk_words(plan: RiskPlan, assay: Assay) -> PlanWords:
    pooled, alone = plan.sizes[plan.sizes > 1], int((plan.sizes == 1).sum())
    specimens, tests = len(plan.order), float(plan.figures["tests_per_individual"][0])
    if len(pooled):
        sizes = " to ".join(dict.fromkeys([f"{pooled.min():,}", f"{pooled.max():,}"]))
        singly = f" and {alone:,} alone" if alone else ""
        summary = (
            f"Test the {specimens:,} specimens in {counted(len(pooled), 'pool')} of {sizes}{singly}, as the table "
            "lists them. Then test each member of a positive pool alone, and report a specimen as positive only if "
            f"its own test is. Expect {shown(tests * specimens)} tests in all, or {_saving(tests)}."
        )
    else:
        summary = f"No pool of these specimens pays within the limits given: test all {specimens:,} alone."
    aim = "the least cost for each infection found" if assay.dilution else "the fewest tests"
    basis = f"{_EXACT} The specimens are sorted by risk, and cut into the pools that give {aim}."
    return PlanWords(_TITLE, f"{summary} {_accuracy(plan.figures)}".strip(), basis)


def risk_notices(plan: RiskPlan, assay: Assay, largest: int, limit_was_given: bool) -> tuple[str, ...]:
    size = int(plan.sizes.max())
    if size == largest and size == assay.largest_size:
        return (f"Larger pools may do better, but {mention('dilution')} goes no further than {size:,}.",)
    if size == largest and not limit_was_given:
        return (size_limit_notice(largest),)
    if assay.dilution and 1 < size < min(largest, len(plan.order)):
        return (f"No pool is larger than {size:,}: with dilution, larger ones do not do better.",)
    return ()
