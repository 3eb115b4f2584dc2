"""A plan for screening, in words."""

from poolwise.model.assay import Assay
from poolwise.output.display import percent, shown
from poolwise.output.narrative.plans import PlanWords
from poolwise.planning.screening.dorfman import ScreeningPlan


def screening_words(prevalence: float, assay: Assay, plan: ScreeningPlan) -> PlanWords:
    table = plan.table
    size, tests = table["size"][0], float(table["tests_per_individual"][0])
    if plan.pays:
        summary = (
            f"Pools of {size} need {shown(tests)} tests an individual, which saves {percent(1 - tests)} of the tests."
        )
    else:
        pooling = f"Pooling by {size}" if size > 1 else "Pooling"
        summary = f"{pooling} does not pay at a prevalence of {percent(prevalence)}: test individuals."
    if not assay.perfect:
        summary += (
            f" That finds {percent(table['sensitivity'][0])} of the infected, and clears "
            f"{percent(table['specificity'][0], 5)} of the rest."
        )
    basis = "Dorfman's two-stage screening: each member of a positive pool is tested alone, and errors are independent."
    return PlanWords("Plan for screening", summary, basis)
