"""The options, checks and words that the plans share."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from poolwise.api.methods import signed
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import context
from poolwise.api.registry import Given, Option, refuse
from poolwise.errors import InputError
from poolwise.numerics.arrays import Ints
from poolwise.planning.search import MOST_SATURATED, Costs, Table
from poolwise.report.display import counted, percent, shown
from poolwise.report.figures.pictures import Picture
from poolwise.report.result import Result

USUAL_MAX_SIZE = 100

MaxSize = Annotated[
    int | None, Option(parse.size, "N", f"The largest pool to consider, without --size (default: {USUAL_MAX_SIZE}).")
]
CostIndividual = Annotated[float | str, Option(parse.cost, "COST", "The cost of collecting one individual.")]
CostPool = Annotated[float | str, Option(parse.cost, "COST", "The cost of one test.")]
Confidence = Annotated[opt.Number, Option(parse.level, "P", "How sure to be (default: 0.95).")]


def costs_of(given: Given) -> Costs:
    if not (given.cost_pool or given.cost_individual):
        raise InputError("Something must cost something. Set --cost-pool or --cost-individual above 0.", "cost_pool")
    return Costs(
        given.cost_individual,
        given.cost_pool,
        getattr(given, "cost_cluster", 0) or 0,
        getattr(given, "cost_period", 0) or 0,
    )


def sizes_of(given: Given) -> Ints:
    if given.size and given.size > (given.max_size or given.size):
        refuse(given, "size", "is above --max-size")
    return np.array([given.size]) if given.size else np.arange(1, (given.max_size or USUAL_MAX_SIZE) + 1)


def only_one(given: Given, names: str) -> str | None:
    """The one of these options that was given, if any."""
    chosen = [name for name in names.split() if getattr(given, name) is not None]
    refuse(
        given,
        " ".join(chosen[1:]),
        f"cannot go with --{chosen[0].replace('_', '-')}. Give one of them" if chosen else "",
    )
    return chosen[0] if chosen else None


def design_words(table: Table) -> str:
    if "pools_per_cluster" not in table:
        return f"{counted(table['pools'][0], 'pool')} of {table['size'][0]:,}"
    each, size = (shown(table[name][0].item(), 3) for name in ("pools_per_cluster", "size"))
    pools = f"{each} {'pool' if each == '1' else 'pools'} of {size}"
    if "periods" in table:
        rule = (
            f"pools of up to {size}"
            if table["size"].dtype.kind == "i"
            else f"{each} equal {'pool' if each == '1' else 'pools'}"
        )
        pools = f"the catch of {counted(table['periods'][0], 'period')} in {rule}"
    return (
        f"{pools} from each of {counted(table['clusters'][0], 'cluster')}"
        if "clusters" in table
        else f"{pools} from each cluster"
    )


def saturation_words(chance: float) -> str:
    """For a design that the user fixed, given the chance that all of its pools are infected."""
    if chance <= MOST_SATURATED:
        return ""
    return (
        f" This design is saturated: every pool is infected {percent(chance)} of the time, and the results then set "
        "no upper limit, whatever its MSE. Use smaller pools, or more of them."
    )


def plan_result(
    given: Given, title: str, table: Table, summary: str, method: str, picture: Callable[[Result], Picture]
) -> Result:
    notices = []
    if not given.size and not given.max_size and table["size"][0] == USUAL_MAX_SIZE:
        notices.append(
            f"Pools were limited to {USUAL_MAX_SIZE}. If the test keeps its sensitivity in larger ones, raise "
            "--max-size."
        )
    test = f"The test has sensitivity {percent(given.sensitivity, 6)} and specificity {percent(given.specificity, 6)}."
    return Result(
        title, table, (), summary, signed(method, test), _picture=picture, **context(given, notices=tuple(notices))
    )


def around(count: int, most: int, points: int = 30) -> Ints:
    """Whole numbers from a fifth of a count to twice it, for a curve."""
    return np.unique(np.linspace(count / 5, min(2 * count + 4, most), points).round().clip(1).astype(np.int64))
