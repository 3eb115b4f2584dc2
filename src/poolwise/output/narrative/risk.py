"""The words of `risk` and `simulate`."""

from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.output.narrative.methods import method_words, signed
from poolwise.output.narrative.plans import accuracy_words
from poolwise.planning.risk import Simulation

RISK_TITLE = "Risk of the method"
SIMULATION_TITLE = "Simulated pools"


def risk_method(methods: list[Method], simulation: Simulation | None, assay: Assay) -> str:
    how = "exact sums over the outcomes"
    if simulation:
        how = f"means over {simulation.runs:,} simulated surveys (seed {simulation.seed})"
    return signed(method_words(methods), f"The figures are {how}.", "" if assay.perfect else accuracy_words(assay))


def simulation_method(seed: int) -> str:
    return signed(f"Generated data, from seed {seed}.")
