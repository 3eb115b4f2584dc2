"""`poolwise reproduce`: the tables and figures of Luo's thesis, recomputed."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api.methods import signed
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.options.estimators import ESTIMATORS
from poolwise.api.registry import Given, Option, command, refuse
from poolwise.errors import InputError, listed
from poolwise.inference.strata.estimators import MEAN, MLE
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.planning.designs.prior_choice import PriorChoice
from poolwise.planning.search import Table, rows_of
from poolwise.progress import track
from poolwise.report.figures.pictures import Chart, Line, Picture
from poolwise.report.files.writing import replacing
from poolwise.report.result import Result
from poolwise.thesis.study import BETAS, study

Folder = Annotated[
    str | os.PathLike[str] | None,
    Option(parse.anything, "DIR", "The folder for the tables, the figures and index.html."),
]

_INDEX = "index.html"
_FIGURES = [[(5, 10)], [(5, 20)], [(5, 10), (5, 20)], [(10, 10)], [(5, 10), (10, 10)]]
_EIGHT = {
    f"{family}b{number}{'_approx' * approx}": (estimator + "-approx" * approx, family == "i")
    for family in ("", "i")
    for number, estimator in ((1, "mean"), (2, "relative"))
    for approx in (False, True)
}
_SOURCE = (
    "S. Luo, Bayesian Estimation of Small Proportions Using Binomial Group Test, MS thesis, Florida International "
    "University, 2012. k is the pool size, m the number of pools and p the prevalence."
)


def _printed(name: str) -> Table:
    with (resources.files("poolwise") / "data" / f"thesis_{name}.csv").open() as stream:
        table = np.genfromtxt(stream, delimiter=",", names=True, dtype=None)
    return {column: table[column] for column in table.dtype.names or ()}


def thesis_tables(runs: int | None = None, seed: int = 0) -> tuple[Table, Table, Table]:
    """The optimal betas (tables 1-3), the sweeps over beta (4-7) and the MSEs (8-19), beside the printed values."""
    betas, sweeps, errors = map(_printed, ("optimal_beta", "beta_sweep", "mse"))
    sizes, counts, prevalences = (np.unique(betas[name]) for name in "kmp")
    generator = np.random.default_rng(seed) if runs else None
    studies = [[study(k, m, prevalences, generator, runs or 0) for m in counts] for k in sizes]
    mse, error = (
        {name: np.array([[getattr(s, kind)[name] for s in row] for row in studies]) for name in studies[0][0].mse}
        for kind in ("mse", "error")
    )
    best = mse["b1"].argmin(axis=-1)

    def cells(table: Table) -> tuple[NDArray[Any], ...]:
        return tuple(
            np.searchsorted(values, table[name])
            for values, name in zip((sizes, counts, prevalences), "kmp", strict=True)
        )

    def beside(table: Table, beta: NDArray[Any]) -> Table:
        result, at = (
            {name: table[name] for name in ("table", "k", "m", "p")} | {"beta": BETAS[beta]},
            (*cells(table), beta),
        )
        for name in (name for name in mse if f"mse_{name}" in table):
            printed = table[f"mse_{name}"]
            result |= {
                f"mse_{name}": mse[name][at],
                f"printed_{name}": printed,
                f"gap_{name}": (printed - mse[name][at]) / error[name][at],
            }
        return result

    ours, theirs = ((*cells(betas), beta) for beta in (best[cells(betas)], betas["beta"] - BETAS[0]))
    optimal = beside(betas, ours[-1]) | {"printed_beta": betas["beta"], "mse_b1": mse["b1"][ours]}
    optimal["gap_b1"] = (mse["b1"][theirs] - mse["b1"][ours]) / error["b1"][ours]
    return optimal, beside(sweeps, sweeps["beta"] - BETAS[0]), beside(errors, best[cells(errors)])


def _chart(lines: list[Line], y_label: str, **settings: Any) -> Callable[[Result], Picture]:
    return lambda _: [Chart("prevalence", y_label, lines, **settings)]


def _figure(number: int, optimal: Table) -> Result:
    chosen = [(optimal["k"] == k) & (optimal["m"] == m) for k, m in _FIGURES[number - 1]]
    lines = []
    for (k, m), rows in zip(_FIGURES[number - 1], chosen, strict=True):
        lines.append(Line(f"k = {k}, m = {m}", optimal["p"][rows], optimal["beta"][rows]))
        lines.append(Line(f"k = {k}, m = {m}, as printed", optimal["p"][rows], optimal["printed_beta"][rows], "points"))
    table = rows_of({name: optimal[name] for name in ("k", "m", "p", "beta", "printed_beta")}, np.any(chosen, axis=0))
    return Result(f"Figure {number}: the optimal beta", table, _picture=_chart(lines, "optimal beta"))


def _claims() -> dict[str, Result]:
    """What the thesis says without showing, for 25 pools of 10."""
    choice, truths = partial(PriorChoice, 25, 10, Assay()), np.array([0.005, 0.01, 0.02, 0.05, 0.1])
    mle = Method(MLE, None)
    others = {"p": truths, "mse_mle": choice(MEAN).mse_at(truths)(mle)}
    for name, kind in track(list(_EIGHT.items()), "Other estimators"):
        chooser = choice(ESTIMATORS[kind[0]], kind[1])
        least = [chooser.mse_at(np.array([p]))(chooser.method(1, chooser.for_prevalence(p, 1)))[0] for p in truths]
        others[name] = least / others["mse_mle"]
    grid, b1 = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1]), choice(MEAN)
    mse = b1.mse_at(grid)
    wrong = {f"beta_for_{p:g}": mse(b1.method(1, b1.for_prevalence(p, 1))) / mse(mle) for p in (0.005, 0.01, 0.05)}
    looks: dict[str, Any] = {"y_label": "MSE over the MLE's", "log_x": True, "y_marks": {"the MLE": 1.0}}
    return {
        "other_estimators": Result(
            "All eight estimators against the MLE",
            others,
            summary=(
                "Each column is an estimator's MSE over the MLE's, for 25 pools of 10, alpha = 1 and its own best beta."
            ),
            _picture=_chart([Line(name, truths, others[name]) for name in ("b1", "b2", "ib1", "ib2")], **looks),
        ),
        "wrong_beta": Result(
            "When beta was chosen for the wrong prevalence",
            {"p": grid} | wrong,
            summary=(
                "B1's MSE over the MLE's at the true p, for 25 pools of 10 and the beta that is best for another "
                "prevalence."
            ),
            _picture=_chart(
                [Line(name.replace("_", " "), grid, ratio) for name, ratio in wrong.items()], log_y=True, **looks
            ),
        ),
    }


def _check_nothing_else_is_replaced(folder: Path, names: list[str]) -> None:
    """Files of these names are ours to replace only in a folder that an earlier run filled."""
    index = folder / _INDEX
    if index.is_file() and b"thesis, recomputed</title>" in index.read_bytes():
        return
    if taken := [name for name in (_INDEX, *names) if os.path.lexists(folder / name)]:
        raise InputError(
            f"{str(folder)!r} already holds {listed(taken, 3)}, which reproduce did not write. Choose another folder.",
            "output",
        )


def _save(folder: Path, tables: dict[int, Result], optimal: Table, introduction: str) -> None:
    from poolwise.report.files.html import collection

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {str(folder)!r}: {error.strerror}. Choose another.", "output"
        ) from None
    figures, claims = {number: _figure(number, optimal) for number in range(1, 6)}, _claims()
    files = (
        {f"table_{n:02}.csv": r for n, r in tables.items()}
        | {f"figure_{n}.png": r for n, r in figures.items()}
        | {f"{n}.csv": r for n, r in claims.items()}
    )
    _check_nothing_else_is_replaced(folder, list(files))
    page = collection("Luo's thesis, recomputed", introduction, [*figures.values(), *claims.values(), *tables.values()])
    # The index goes first, so that a run that was cut short can be repeated.
    with replacing(folder / _INDEX) as stream:
        stream.write(page.encode())
    for name, result in files.items():
        result.write(folder / name)


@command
def reproduce(
    *, output: Folder = None, simulate: opt.Simulate = None, seed: opt.Seed = None, config: opt.Config = None
) -> Result:
    """Recompute the 19 tables and 5 figures of Luo's thesis, each beside its printed values.

    A gap is the printed MSE less ours, in the standard errors of the thesis's 10,000 runs; for tables 1 to 3,
    it is what the printed beta adds to the MSE. The result says how well each table agrees.

    >>> int(reproduce()["cells"][7:].sum())
    675
    """
    given = Given(**locals())
    if not given.simulate:
        refuse(given, "seed", "needs --simulate")
    parts = thesis_tables(given.simulate, given.seed or 0)
    subjects = ("the optimal beta", "MSE against beta", "MSE at the optimal beta")
    tables = {
        number: Result(
            f"Table {number}: {subject}",
            {n: v for n, v in rows_of(part, part["table"] == number).items() if n != "table"},
        )
        for part, subject in zip(parts, subjects, strict=True)
        for number in np.unique(part["table"]).tolist()
    }
    gaps = [np.abs(np.concatenate([t[name] for name in t.columns if name.startswith("gap")])) for t in tables.values()]
    agreement = {
        "table": np.array(list(tables)),
        "cells": np.array([len(gap) for gap in gaps]),
        "within_4_errors": np.array([(gap <= 4).sum() for gap in gaps]),
        "largest_gap": np.array([gap.max() for gap in gaps]),
    }
    how = f"from {given.simulate:,} simulated runs" if given.simulate else "by exact sums"
    summary = (
        f"Computed {how}. Of the {agreement['cells'][7:].sum()} MSEs printed in tables 8 to 19, "
        f"{agreement['within_4_errors'][7:].sum()} "
        f"lie within 4 Monte Carlo standard errors of ours, and every printed beta is within "
        f"{np.abs(parts[0]['beta'] - parts[0]['printed_beta']).max()} of ours."
    )
    if given.output:
        gap = (
            "A gap is the printed MSE less ours (in tables 1 to 3, what the printed beta adds to the MSE), in those "
            "standard errors."
        )
        _save(Path(given.output).expanduser(), tables, parts[0], f"{_SOURCE} {summary} {gap}")
        summary += f" See {Path(given.output) / 'index.html'}."
    return Result("Agreement with the thesis", agreement, summary=summary, method=signed(_SOURCE))
