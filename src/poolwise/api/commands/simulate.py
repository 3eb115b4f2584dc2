"""`poolwise simulate`: pool data with a known prevalence."""

import numpy as np

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayOptions
from poolwise.api.options.declaring import Option
from poolwise.api.options.inputs import Numbers, Whole
from poolwise.api.options.simulation import SimulationOptions
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.units import PERCENT
from poolwise.errors import MAX_OUTCOMES
from poolwise.output.narrative.risk import SIMULATION_TITLE, simulation_method
from poolwise.output.result import Result
from poolwise.output.table import ResultTable
from poolwise.planning.simulation import simulated_pools

_COUNT = parse.whole(1, MAX_OUTCOMES)


class SimulateOptions(AssayOptions, ConfigOption):
    prevalence: Option[Numbers, tuple[float, ...]] = Option(
        parse.listed(parse.within(0, 1)), "P,...", "Prevalences", "The true prevalence; several give a stratum each.",
        required=True, unit=PERCENT,
    )  # fmt: skip
    pools: Option[Numbers, tuple[int, ...]] = Option(
        parse.listed(_COUNT), "N,...", "Pools", "Pools of each size, in each stratum.", required=True, unit="pools"
    )
    size: Option[Numbers, tuple[int, ...]] = Option(
        parse.listed(parse.size), "N,...", "Pool sizes", "The pool sizes.", required=True, unit="individuals"
    )
    runs: Option[Whole, int] = Option(
        _COUNT, "N", "Runs", "Repeat the survey N times, numbered in the column run.", default=1, unit="surveys"
    )
    seed: Option[Whole, int | None] = SimulationOptions.seed.but(needs=())


@command(SimulateOptions)
def simulate(options: SimulateOptions) -> Result:
    """Generate pools, one a row, with the columns run, prevalence, size and result.

    The same seed gives the same pools, and `estimate` reads them as they are.

    >>> len(simulate(prevalence=0.01, pools=[20, 5], size=[50, 10], runs=4, seed=1))
    100
    """
    assay, seed = options.assay, options.seed or 0
    assay.check_sizes(np.array(options.size))
    pools = simulated_pools(options.prevalence, options.pools, options.size, assay, options.runs, seed)
    return Result(SIMULATION_TITLE, ResultTable(pools), method=simulation_method(seed))
