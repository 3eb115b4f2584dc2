"""A plan for screening, in words."""

import math
from collections.abc import Sequence

from poolwise.errors import mention
from poolwise.model.assay import Assay
from poolwise.model.dilution import CtDilution
from poolwise.output.display import counted, from_to, percent, sentences, shown
from poolwise.output.narrative.bench import bench_steps, joined
from poolwise.output.narrative.plans import PlanWords, size_limit_notice
from poolwise.planning.costs import ROUNDING_SLACK
from poolwise.planning.ranking import Table
from poolwise.planning.screening.by_risk import RiskPlan
from poolwise.planning.screening.choice import INDIVIDUAL, Absence, ScreeningPlan
from poolwise.planning.screening.protocols import Array, Pool, Protocol
from poolwise.planning.screening.setting import SHARE_TO_KEEP, sensitivity_alone

_TITLE = "Plan for screening"
_EXACT = "The figures are exact, for tests that err independently given who is infected."
_ABSENCES: dict[Absence, str] = {
    "size": "none can be made with pools of the size allowed",
    "sensitivity": "none is sensitive enough",
    "waste": "none pays at every stage",
    "simpler": "a design of fewer stages does as well",
}


def _prevalence(plan: ScreeningPlan) -> str:
    low, high = plan.setting.prevalences[[0, -1]]
    return f"a prevalence of {from_to(percent(low), percent(high))}"


def _saving(tests: float) -> str:
    return f"{shown(tests)} tests an individual, which saves {percent(1 - tests)} of the tests"


def _accuracy(table: Table, over_a_range: bool = False) -> str:
    sensitivity, specificity = table["sensitivity"][0], table["specificity"][0]
    if sensitivity == specificity == 1 or math.isnan(sensitivity + specificity):
        return ""
    finds = "finds at least" if over_a_range else "finds"
    return f"That {finds} {percent(sensitivity)} of the infected, and clears {percent(specificity, 5)} of the rest."


def _fixed_ct(assay: Assay, protocols: Sequence[Protocol]) -> str:
    """An array retests on a lone positive line, which independent tests give more often than a fixed Ct does."""
    pooled = [protocol for protocol in protocols if protocol.stages > 1]
    if not isinstance(assay.dilution, CtDilution) or not pooled:
        return ""
    parts = ["These figures give a specimen a new Ct at each test, but a real one keeps its Ct."]
    if any(isinstance(protocol, Pool) for protocol in pooled):
        parts.append(
            "So for pools that are split, the sensitivity is a lower bound, and the tests are a little too few."
        )
    if any(isinstance(protocol, Array) for protocol in pooled):
        parts.append("For an array, the sensitivity and the tests may be too low or too high.")
    return " ".join(parts)


def _verdict_without_pools(plan: ScreeningPlan) -> str:
    if plan.asked is None:
        return "Each specimen is tested alone."
    if plan.absent.get(plan.asked) == "size":
        return f"{_schemes_without_a_row(plan)} Test individuals."
    goal = ""
    if plan.setting.least_sensitivity:
        goal = f", if it must find {percent(plan.setting.least_sensitivity)} of the infected"
    elif plan.demoted:
        goal = f", if it must find {percent(plan.default_floor)} of the infected"
    if plan.asked in ("dorfman", "best"):
        return f"Pooling does not pay at {_prevalence(plan)}{goal}: test individuals."
    return f"The {plan.asked} scheme does not pay against testing individuals at {_prevalence(plan)}{goal}."


def _is_dorfman(protocol: Protocol) -> bool:
    return isinstance(protocol, Pool) and not protocol.parts


def _single_test(plan: ScreeningPlan) -> Assay:
    return plan.assay if isinstance(plan.assay, Assay) else plan.assay[-1]


def _rejection(plan: ScreeningPlan, table: Table) -> str:
    """The advice is to test individuals, so each figure must say which design it is of."""
    pooling = f"Pooling by {plan.best.size}" if _is_dorfman(plan.best) else "This protocol"
    parts = [f"{pooling} does not pay at {_prevalence(plan)}: test individuals."]
    tests = float(table["tests_per_individual"][0])
    rejected = f"The table is of the rejected design, which would need {shown(tests)} tests an individual"
    if plan.can_miss:
        parts.append(f"Testing each alone finds {percent(sensitivity_alone(_single_test(plan)))} of the infected.")
        rejected += f" and find {percent(table['sensitivity'][0])}"
    parts.append(f"{rejected}.")
    if tests < 1:
        parts.append("It saves tests only by missing infections.")
    return " ".join(parts)


def _verdict(plan: ScreeningPlan, tests: float) -> str:
    best, saving = plan.best, _saving(tests)
    if len(plan.setting.prevalences) > 1:
        saving += f", on average over {_prevalence(plan)}"
    if plan.asked == "best":
        return f"The best scheme is {plan.schemes[0]}. It needs {saving}."
    verdict = f"Pools of {best.size} need {saving}." if _is_dorfman(best) else f"This protocol needs {saving}."
    if plan.asked in (None, plan.schemes[0]):
        return verdict
    among = ""
    if plan.setting.least_sensitivity:
        among = f", among designs that find {percent(plan.setting.least_sensitivity)} of the infected"
    return f"Fewer stages do better here than {plan.asked}{among}. {verdict}"


def _end_of_saving(plan: ScreeningPlan) -> str:
    if (limit := plan.stops_paying_at) is None:
        return ""
    highest = plan.setting.prevalences[-1:]
    tests = float(plan.at(highest)["tests_per_individual"][0])
    there = f"needs {shown(tests)} tests an individual" if tests >= 1 else "saves tests only by missing infections"
    return f"It stops paying above a prevalence of {percent(limit)}, and at {percent(highest[0])} it {there}."


def _demoted(plan: ScreeningPlan) -> str:
    if not plan.demoted:
        return ""
    last = "The last row falls" if plan.demoted == 1 else f"The last {plan.demoted} rows fall"
    return (
        f"Only designs that give every specimen a sensitivity of {percent(plan.default_floor)} are ranked first, which "
        f"is {percent(SHARE_TO_KEEP)} of what the best Dorfman design gives. {last} short of that."
    )


def _idle_first_pool(plan: ScreeningPlan) -> str:
    if not plan.first_pool_is_idle:
        return ""
    if plan.can_miss:
        return "Its first pool is so often infected that it saves tests only by missing infections: leave it out."
    return "Its first pool is so often infected that it costs more tests than it saves: leave it out."


def _schemes_without_a_row(plan: ScreeningPlan) -> str:
    by_reason: dict[str, list[str]] = {}
    for scheme, absence in plan.absent.items():
        reason = _ABSENCES[absence]
        if absence == "size" and scheme == "array-master":
            reason = "only square arrays are searched, and none has a master pool of the size allowed"
        elif absence == "waste" and plan.setting.least_sensitivity:
            reason = "none that is sensitive enough pays at every stage"
        elif absence == "simpler" and plan.setting.least_sensitivity:
            reason = "none that is sensitive enough beats a design of fewer stages"
        by_reason.setdefault(reason, []).append(scheme)
    return " ".join(f"No {joined(schemes, 'or')} design is listed, since {why}." for why, schemes in by_reason.items())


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
    fixed_ct = _fixed_ct(plan.setting.assay, plan.protocols)
    if plan.best == INDIVIDUAL:
        parts = [_verdict_without_pools(plan), accuracy, _demoted(plan), fixed_ct, _dilution(plan)]
    elif not plan.pays:
        parts = [_rejection(plan, table), fixed_ct]
    else:
        parts = [
            _verdict(plan, float(table["tests_per_individual"][0])),
            accuracy,
            _end_of_saving(plan),
            fixed_ct,
            _demoted(plan),
            _idle_first_pool(plan),
            _dilution(plan),
            _schemes_without_a_row(plan),
            f"At the bench: {bench_steps(plan.best)}",
        ]
    return PlanWords(_TITLE, sentences(*parts), _basis(plan))


def _low_sensitivity(table: Table, assay: Assay, fixed_by: str | None = None) -> list[str]:
    """`fixed_by` is the option, if any, that leaves no other design to choose."""
    sensitivity, alone = table["sensitivity"][0], sensitivity_alone(assay)
    if math.isnan(sensitivity) or sensitivity >= SHARE_TO_KEEP * alone - ROUNDING_SLACK:
        return []
    instead = f", in place of {mention(fixed_by)}" if fixed_by else ""
    return [
        f"This design finds {percent(sensitivity)} of the infected, where a single test finds {percent(alone)}. "
        f"For one that misses fewer, set the least that you accept with {mention('min_sensitivity')}{instead}."
    ]


def screening_notices(plan: ScreeningPlan, table: Table, size_was_given: bool) -> tuple[str, ...]:
    fixed_by = None
    if size_was_given:
        fixed_by = "size"
    elif plan.asked is None:
        fixed_by = "protocol"

    notices = []
    if plan.best == INDIVIDUAL:
        if plan.asked not in (None, "dorfman", "best"):
            notices.append(f"Another scheme may pay: {mention('scheme', 'best')} ranks them all.")
    # A search takes one accuracy for all stages, so it is no remedy where they differ.
    elif isinstance(plan.assay, Assay):
        if plan.pays:
            notices += _low_sensitivity(table, plan.assay, fixed_by)
        elif fixed_by:
            notices.append(f"Another design may pay: leave out {mention(fixed_by)} to search for one.")
    if plan.demoted and not notices:
        notices.append(f"To rank the designs with a least sensitivity of your own, give {mention('min_sensitivity')}.")
    return tuple(notices)


def risk_words(plan: RiskPlan, assay: Assay) -> PlanWords:
    pooled, alone = plan.sizes[plan.sizes > 1], int((plan.sizes == 1).sum())
    specimens, tests = len(plan.order), float(plan.figures["tests_per_individual"][0])
    if len(pooled):
        sizes = from_to(f"{pooled.min():,}", f"{pooled.max():,}")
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
    parts = [summary, _accuracy(plan.figures), _fixed_ct(assay, [Pool(int(plan.sizes.max()))])]
    return PlanWords(_TITLE, sentences(*parts), basis)


def _largest_pool(plan: RiskPlan, assay: Assay, largest: int, limit_was_given: bool) -> tuple[str, ...]:
    size = int(plan.sizes.max())
    if size == largest and size == assay.largest_size:
        return (f"Larger pools may do better, but {mention('dilution')} goes no further than {size:,}.",)
    if size == largest and not limit_was_given:
        return (size_limit_notice(largest),)
    if plan.held_by_floor:
        return (
            f"No pool is larger than {size:,}, because of {mention('min_sensitivity')}: without it, some would be.",
        )
    if assay.dilution and 1 < size < min(largest, len(plan.order)):
        return (f"No pool is larger than {size:,}: at these risks and this dilution, larger ones do not do better.",)
    return ()


def risk_notices(plan: RiskPlan, assay: Assay, largest: int, limit_was_given: bool) -> tuple[str, ...]:
    return (*_largest_pool(plan, assay, largest, limit_was_given), *_low_sensitivity(plan.figures, assay))
