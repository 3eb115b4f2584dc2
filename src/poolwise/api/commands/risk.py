"""`poolwise risk`: how a method behaves on a design."""

import itertools
from typing import Any

import numpy as np

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayOptions
from poolwise.api.options.declaring import Option, Repeated
from poolwise.api.options.inputs import Names, Numbers
from poolwise.api.options.method import AbsenceOption, EstimatorsOption, MethodOptions
from poolwise.api.options.simulation import SimulationOptions
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.units import PERCENT
from poolwise.api.steps.methods import methods_of
from poolwise.api.steps.outcomes import refuse_learned_prior, simulation_of
from poolwise.errors import MAX_POOLS, InputError, mention
from poolwise.output.columns.plans import risk_table
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.risk import risk_picture
from poolwise.output.narrative.risk import RISK_TITLE, risk_method, risk_summary
from poolwise.output.result import Result
from poolwise.planning.risk import PoolDesign, risks

_MOST_ROWS = 10**6
_POOLS = parse.whole(1, MAX_POOLS)


def _design(value: Any) -> PoolDesign:
    parts = [part.split("x") for part in str(value).lower().replace(",", "+").split("+")]
    if any(len(part) != 2 for part in parts):
        raise ValueError("must be POOLSxSIZE+POOLSxSIZE, as in 5x50+10x10")
    return PoolDesign.of([_POOLS(pools) for pools, _ in parts], [parse.size(size) for _, size in parts])


class RiskOptions(EstimatorsOption, MethodOptions, AbsenceOption, AssayOptions, SimulationOptions, ConfigOption):
    prevalence: Option[Numbers, tuple[float, ...]] = Option(
        parse.listed(parse.within(0, 1, "[)")), "P,...", "Prevalences", "The true prevalences.",
        required=True, unit=PERCENT, hint="One, or several as 0.5, 1, 2.",
    )  # fmt: skip
    pools: Option[Numbers, tuple[int, ...] | None] = Option(
        parse.listed(_POOLS), "N,...", "Numbers of pools", "The numbers of pools.", unit="pools"
    )
    size: Option[Numbers, tuple[int, ...] | None] = Option(
        parse.listed(parse.size), "N,...", "Pool sizes", "The pool sizes.", unit="individuals"
    )
    design: Repeated[Names, PoolDesign] = Repeated(
        _design, "5x50+10x10", "Designs of mixed sizes",
        f"A design of mixed sizes, as pools x size, in place of {mention('pools')} and {mention('size')}.",
    )  # fmt: skip


def _designs(options: RiskOptions) -> list[PoolDesign]:
    pools, sizes = options.pools or (), options.size or ()
    if options.design:
        reason = f"cannot go with {mention('design')}, which gives both"
        options.refuse(RiskOptions.pools, RiskOptions.size, reason=reason)
    elif not (pools and sizes):
        missing = "size" if pools else "pools"
        raise InputError(f"{mention(missing)} is needed.", missing)
    if len(options.prevalence) * (len(options.design) + len(pools) * len(sizes)) > _MOST_ROWS:
        cause = f"That makes over {_MOST_ROWS:,} combinations, the limit."
        raise InputError(cause, "prevalence", "Give shorter lists.")
    return [*options.design, *(PoolDesign.of([count], [size]) for count, size in itertools.product(pools, sizes))]


@command(RiskOptions)
def risk(options: RiskOptions) -> Result:
    """Give a method's exact expectation, bias, MSE, coverage and mean width, by summing over outcomes.

    There is one row for each combination of prevalence, pools, size and estimator.

    >>> mse = risk(prevalence=0.01, pools=25, size=10, estimator="mle,mean", prior="beta:1,176")["mse"]
    >>> float((mse[1] / mse[0]).round(2))
    0.39
    """
    designs, simulation = _designs(options), simulation_of(options)
    refuse_learned_prior(options)
    methods = methods_of(options, options.estimator, absent=options.prior_absent)
    assay = options.assay
    assay.check_sizes(np.concatenate([design.size for design in designs]))
    found = risks(methods, designs, np.array(options.prevalence), assay, simulation)
    table = risk_table(found, methods)
    return Result(
        RISK_TITLE,
        table,
        summary=risk_summary(table),
        method=risk_method(methods, simulation, assay),
        figures=(Plot(risk_picture),),
    )
