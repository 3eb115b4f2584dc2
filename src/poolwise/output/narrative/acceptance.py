"""A plan for accepting lots, in words."""

from poolwise.model.assay import Assay
from poolwise.output.display import counted, percent, sentences
from poolwise.output.narrative.plans import PlanWords
from poolwise.planning.designs.acceptance import LotPlan
from poolwise.planning.ranking import Table

# The points of the curve that stand for a plan when no lots are named.
_NEARLY_ALWAYS, _SELDOM = 0.95, 0.05


def _risks(table: Table, good: float | None, bad: float | None) -> str:
    if good is None and bad is None:
        return ""
    if good is None:
        return f"A lot at {percent(bad or 0)} is then accepted {percent(table['consumer_risk'][0])} of the time."
    producer = f"A lot at {percent(good)} is then rejected {percent(table['producer_risk'][0])} of the time"
    if bad is None:
        return f"{producer}."
    return f"{producer}, and one at {percent(bad)} accepted {percent(table['consumer_risk'][0])} of the time."


def _landmarks(curve: Table) -> str:
    lots = dict(zip(curve["prob_accept"].tolist(), curve["prevalence"].tolist(), strict=True))
    if _NEARLY_ALWAYS in lots:
        passing = f"A lot at {percent(lots[_NEARLY_ALWAYS])} passes {percent(_NEARLY_ALWAYS)} of the time"
    else:
        passing = f"A clean lot passes {percent(curve['prob_accept'][0])} of the time"
    if _SELDOM in lots:
        return f"{passing}, and one at {percent(lots[_SELDOM])} only {percent(_SELDOM)}."
    if curve["prob_accept"][0] > _SELDOM:
        return f"{passing}, and even a wholly infected one over {percent(_SELDOM)}."
    return f"{passing}."


def acceptance_words(
    table: Table, assay: Assay, good: float | None, bad: float | None, curve: Table | None = None
) -> PlanWords:
    plan = LotPlan.in_row(table)
    rule = {0: "none is", 1: "at most 1 is"}.get(plan.accept, f"at most {plan.accept:,} are")
    parts = [
        f"Test {counted(plan.pools, 'pool')} of {plan.size:,}, and accept the lot if {rule} positive.",
        _risks(table, good, bad),
        _landmarks(curve) if curve else "",
    ]
    basis = "Both risks are exact binomial tails."
    if assay.doubt:
        basis += " One accuracy serves all of a lot's pools."
    return PlanWords("Plan for lot acceptance", sentences(*parts), basis)
