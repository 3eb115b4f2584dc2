"""A plan for accepting lots, in words."""

from poolwise.output.display import counted, percent
from poolwise.output.narrative.plans import PlanWords
from poolwise.planning.designs.acceptance import Acceptance
from poolwise.planning.ranking import Table


def acceptance_words(lots: Acceptance, table: Table) -> PlanWords:
    accept = int(table["accept"][0])
    rule = {0: "none is", 1: "at most 1 is"}.get(accept, f"at most {accept:,} are")
    design = f"{counted(table['pools'][0], 'pool')} of {table['size'][0]:,}"
    summary = (
        f"Test {design}, and accept the lot if {rule} positive. A lot at {percent(lots.good)} is then "
        f"rejected {percent(table['producer_risk'][0])} of the time, and one at {percent(lots.bad)} accepted "
        f"{percent(table['consumer_risk'][0])} of the time."
    )
    return PlanWords("Plan for lot acceptance", summary, "Both risks are exact binomial tails.")
