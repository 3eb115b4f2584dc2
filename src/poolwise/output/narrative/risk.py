"""The words of `risk` and `simulate`."""

from collections.abc import Callable

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.output.cell_text import chance_text, share_text
from poolwise.output.display import from_to, level_text
from poolwise.output.narrative.methods import method_words, signed
from poolwise.output.narrative.plans import accuracy_words
from poolwise.output.table import ResultTable
from poolwise.planning.risk import Simulation

RISK_TITLE = "Risk of the method"
SIMULATION_TITLE = "Simulated pools"


def _span(values: Floats, written: Callable[[float], str]) -> str:
    known = values[~np.isnan(values)]
    if not len(known):
        return "unknown"
    return from_to(written(known.min()), written(known.max()))


def risk_summary(table: ResultTable) -> str:
    coverage, level = table["coverage"], level_text(table["level"][0])
    text = (
        f"the estimate is typically off by {_span(np.sqrt(table['mse']), share_text)}, and the {level} interval holds "
        f"the true prevalence {_span(coverage, chance_text)} of the time."
    )
    worst = int(np.nan_to_num(coverage, nan=np.inf).argmin())
    case = f"a prevalence of {share_text(table['prevalence'][worst])}"
    if len(table) == 1:
        return f"At {case}, {text}"
    return f"Over the {len(table):,} cases, {text} It holds it least often at {case}."


def risk_method(methods: list[Method], simulation: Simulation | None, assay: Assay) -> str:
    how = "exact sums over the outcomes"
    if simulation:
        how = f"means over {simulation.runs:,} simulated surveys (seed {simulation.seed})"
    return signed(method_words(methods), f"The figures are {how}.", "" if assay.perfect else accuracy_words(assay))


def simulation_method(seed: int) -> str:
    return signed(f"Generated data, from seed {seed}.")
