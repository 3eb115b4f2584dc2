"""`poolwise simulate`: pool data with a known prevalence."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from poolwise.api.methods import signed
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay
from poolwise.api.registry import Given, Option, command, require
from poolwise.errors import MAX_OUTCOMES, InputError
from poolwise.report.result import Result

Prevalences = Annotated[
    opt.Numbers, Option(parse.listed(parse.within(0, 1)), "P,...", "The true prevalence; several give a stratum each.")
]
PoolCounts = Annotated[
    opt.Numbers, Option(parse.listed(parse.whole(1, MAX_OUTCOMES)), "N,...", "Pools of each size, in each stratum.")
]
Sizes = Annotated[opt.Numbers, Option(parse.listed(parse.size), "N,...", "The pool sizes.")]
Runs = Annotated[
    int, Option(parse.whole(1, MAX_OUTCOMES), "N", "Repeat the survey N times, numbered in the column run.")
]


@command
def simulate(
    *,
    prevalence: Prevalences = None,
    pools: PoolCounts = None,
    size: Sizes = None,
    runs: Runs = 1,
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    seed: opt.Seed = None,
    config: opt.Config = None,
) -> Result:
    """Generate pools, one a row, with the columns run, prevalence, size and result.

    The same seed gives the same pools, and `estimate` reads them as they are.

    >>> len(simulate(prevalence=0.01, pools=[20, 5], size=[50, 10], runs=4, seed=1))
    100
    """
    given = Given(**locals())
    require(given, "prevalence", "pools", "size")
    if len(given.pools) not in (1, len(given.size)):
        raise InputError("--pools must be one number, or one for each --size.", "pools")
    each = np.broadcast_to(given.pools, len(given.size))
    if given.runs * len(given.prevalence) * int(each.sum()) > 5 * MAX_OUTCOMES:
        raise InputError(f"That makes over {5 * MAX_OUTCOMES:,} rows, the limit. Ask for fewer pools or runs.", "pools")
    grid = np.meshgrid(np.arange(1, given.runs + 1), given.prevalence, np.repeat(given.size, each), indexing="ij")
    run, truth, sizes = (values.ravel() for values in grid)
    chance = checked_assay(given.sensitivity, given.specificity).positive_chance(truth, sizes)
    positive = np.random.default_rng(given.seed or 0).random(len(run)) < chance
    table = {"run": run, "prevalence": truth, "size": sizes, "result": positive.astype(np.int64)}
    return Result("Simulated pools", table, method=signed(f"Generated data, from seed {given.seed or 0}."))
