"""`poolwise risk`: how a method behaves on a design."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api import methods as words
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import checked_assay, context
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.errors import MAX_POOLS, InputError
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.planning.outcomes import mixed_sizes, one_size, simulated
from poolwise.planning.risk import MEASURES, moments
from poolwise.progress import track
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.figures.strata import row_names
from poolwise.report.result import Result
from poolwise.report.table import ResultTable

_MOST_ROWS = 10**6
Design = tuple[Floats, Floats]


def _design(value: Any) -> Design:
    """5x50+10x10 as (pools, sizes), with the sizes distinct and rising."""
    parts = [part.split("x") for part in str(value).lower().replace(",", "+").split("+")]
    if any(len(part) != 2 for part in parts):
        raise ValueError("must be POOLSxSIZE+POOLSxSIZE, as in 5x50+10x10")
    sizes, which = np.unique([parse.size(size) for _, size in parts], return_inverse=True)
    return np.bincount(which, [parse.whole(1, MAX_POOLS)(pools) for pools, _ in parts]) * 1.0, sizes * 1.0


Prevalences = Annotated[opt.Numbers, Option(parse.listed(parse.within(0, 1, "[)")), "P,...", "The true prevalences.")]
PoolCounts = Annotated[opt.Numbers, Option(parse.listed(parse.whole(1, MAX_POOLS)), "N,...", "The numbers of pools.")]
Sizes = Annotated[opt.Numbers, Option(parse.listed(parse.size), "N,...", "The pool sizes.")]
Designs = Annotated[
    opt.Names,
    Option(_design, "5x50+10x10", "A design of mixed sizes, as pools x size, in place of --pools and --size.", True),
]


def planned_methods(given: Given) -> list[Method]:
    if str(given.prior) == "learn":
        raise InputError(
            "--prior learn needs the strata of a file, so it cannot be planned for. Give beta:A,B.", "prior"
        )
    return words.methods_of(given)


@command
def risk(
    *,
    prevalence: Prevalences = None,
    pools: PoolCounts = None,
    size: Sizes = None,
    design: Designs = None,
    estimator: opt.Estimators = None,
    interval: opt.Interval = None,
    prior: opt.Prior = None,
    prior_absent: opt.PriorAbsent = None,
    level: opt.Level = 0.95,
    bound: opt.Bound = "both",
    sensitivity: opt.TestSensitivity = 1.0,
    specificity: opt.TestSpecificity = 1.0,
    like: opt.Like = None,
    simulate: opt.Simulate = None,
    seed: opt.Seed = None,
    config: opt.Config = None,
) -> Result:
    """Give a method's exact expectation, bias, MSE, coverage and mean width, by summing over outcomes.

    There is one row for each combination of prevalence, pools, size and estimator.

    >>> mse = risk(prevalence=0.01, pools=25, size=10, estimator="mle,mean", prior="beta:1,176")["mse"]
    >>> float((mse[1] / mse[0]).round(2))
    0.39
    """
    given = Given(**locals())
    require(given, "prevalence", *(() if given.design else ("pools", "size")))
    if given.design:
        refuse(given, "pools size", "cannot go with --design, which gives both")
    if not given.simulate:
        refuse(given, "seed", "needs --simulate")
    methods, assay = planned_methods(given), checked_assay(given.sensitivity, given.specificity)
    if len(given.prevalence) * (len(given.design) or len(given.pools) * len(given.size)) > _MOST_ROWS:
        raise InputError(f"That makes over {_MOST_ROWS:,} combinations, the limit. Give shorter lists.", "prevalence")
    designs = given.design or [
        (np.array([m * 1.0]), np.array([k * 1.0])) for m, k in itertools.product(given.pools, given.size)
    ]
    truths = np.array(given.prevalence)
    found = [
        np.concatenate(list(_moments(given, methods, assay, truths, d)), axis=2) for d in track(designs, "Designs")
    ]
    mean, square = np.stack(found, axis=3).reshape(2, len(MEASURES), -1)

    def per_row(values: Any, inner: int) -> NDArray[Any]:
        return np.resize(np.repeat(values, inner), mean.shape[1])

    mixed = any(len(sizes) > 1 for _, sizes in designs)
    sizes = [
        np.array("+".join(f"{m:.0f}x{k:.0f}" for m, k in zip(*d, strict=True)), object) if mixed else int(d[1][0])
        for d in designs
    ]
    settings = [words.settings_columns(method, 1, 1) for method in methods]
    described = {name: per_row(np.concatenate([s[name] for s in settings]), 1) for name in settings[0] if name != "per"}
    table = {
        "prevalence": per_row(truths, len(designs) * len(methods)),
        "pools": per_row([int(d[0].sum()) for d in designs], len(methods)),
        "size": per_row(np.stack(sizes), len(methods)),
        "estimator": described["estimator"],
    }
    table |= {"expectation": table["prevalence"] + mean[0]} | dict(zip(MEASURES, mean, strict=True))
    table["coverage"] = np.minimum(table["coverage"], 1)
    if given.simulate:
        errors = np.sqrt(np.maximum(square - mean**2, 0) / (given.simulate - 1))
        table |= {f"{name}_se": error for name, error in zip(MEASURES, errors, strict=True)}
    how = (
        f"means over {given.simulate:,} simulated surveys (seed {given.seed or 0})"
        if given.simulate
        else "exact sums over the outcomes"
    )
    return Result(
        "Risk of the method",
        table | described,
        ("level", "interval", "prior", "bound"),
        method=words.signed(words.method_words(methods), f"The figures are {how}."),
        _picture=_picture,
        **context(given),
    )


def _moments(given: Given, methods: list[Method], assay: Assay, truths: Floats, design: Design) -> Iterator[Floats]:
    pools, size = design
    if len(size) == 1 and not given.simulate:
        step = int(2**20 / min(12 * np.sqrt(pools[0]) + 60, 2**15)) or 1
        for part in np.split(truths, range(step, len(truths), step)):
            yield moments(methods, [one_size(part, pools[0], size[0], assay)], part)
        return
    for truth in truths:
        exact = mixed_sizes(truth, pools, size, assay)
        parts = simulated(truth, pools, size, assay, given.simulate, given.seed or 0) if given.simulate else exact
        yield moments(methods, parts, np.array([truth]))


def _picture(result: ResultTable) -> Picture:
    varied = [name for name in ("prevalence", "pools", "size", "estimator") if len(set(result[name].tolist())) > 1]
    x = next((name for name in varied if result[name].dtype != object), "prevalence")
    others = [name for name in varied if name != x] or ["estimator"]
    series = np.array(row_names(result, others, np.ones(len(result), dtype=bool)))
    order = np.argsort(result[x], kind="stable")
    spread_out = result[x].min() > 0 and result[x].max() > 20 * result[x].min()
    charts = []
    for measure in MEASURES:
        rows = {name: order[series[order] == name] for name in list(dict.fromkeys(series))[:30]}
        lines = [Line(name, result[x][r], result[measure][r]) for name, r in rows.items()]
        marks = {"coverage": {"": result["level"][0]}, "bias": {"": 0.0}}.get(measure, {})
        charts.append(Chart(x, measure, lines, spread_out, measure == "mse" and result["mse"].min() > 0, y_marks=marks))
    return charts
