"""The thesis's 19 printed tables, each beside our values. k is the pool size, m the pools and p the prevalence.

A gap is the printed MSE less ours, in Monte Carlo standard errors. In the tables of the optimal beta it is what the
printed beta adds to the MSE, in those errors.
"""

from dataclasses import dataclass
from importlib import resources

import numpy as np

from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.ranking import Table, rows_of, stacked
from poolwise.planning.risk import Simulation
from poolwise.thesis.study import BETAS, STUDIED, study

# A right value lies further off than this by chance in one cell of 16,000, if its error is normal.
AGREEING_ERRORS = 4
FIGURE_DESIGNS = {
    1: [(5, 10)],
    2: [(5, 20)],
    3: [(5, 10), (5, 20)],
    4: [(10, 10)],
    5: [(5, 10), (10, 10)],
}
"""The (k, m) whose optimal betas each of the thesis's figures shows."""


@dataclass(frozen=True)
class Recomputed:
    """By their numbers: the optimal betas (tables 1-3), the MSE against beta (4-7) and at the optimal beta (8-19)."""

    optimal_betas: dict[int, Table]
    beta_sweeps: dict[int, Table]
    least_mses: dict[int, Table]

    @property
    def by_number(self) -> dict[int, Table]:
        return self.optimal_betas | self.beta_sweeps | self.least_mses

    def betas_of(self, designs: list[tuple[int, int]]) -> Table:
        """Our optimal betas and the printed ones, for these (k, m)."""
        every = stacked(list(self.optimal_betas.values()))
        wanted = np.array([design in designs for design in zip(every["k"], every["m"], strict=True)])
        return {name: every[name][wanted] for name in ("k", "m", "p", "beta", "printed_beta")}

    @property
    def agreement(self) -> Table:
        """How well each table agrees."""
        gaps = [_gaps(table) for table in self.by_number.values()]
        return {
            "table": np.array(list(self.by_number)),
            "cells": np.array([len(gap) for gap in gaps]),
            f"within_{AGREEING_ERRORS}_errors": np.array([(gap <= AGREEING_ERRORS).sum() for gap in gaps]),
            "largest_gap": np.array([gap.max() for gap in gaps]),
        }

    @property
    def least_mse_gaps(self) -> Floats:
        return np.concatenate([_gaps(table) for table in self.least_mses.values()])

    @property
    def largest_beta_gap(self) -> int:
        return max(int(np.abs(table["beta"] - table["printed_beta"]).max()) for table in self.optimal_betas.values())


def _gaps(table: Table) -> Floats:
    return np.abs(np.concatenate([table[f"gap_{name}"] for name in STUDIED if f"gap_{name}" in table]))


def _printed(name: str) -> Table:
    with (resources.files("poolwise") / "data" / f"thesis_{name}.csv").open() as stream:
        table = np.genfromtxt(stream, delimiter=",", names=True, dtype=None)
    return {column: table[column] for column in table.dtype.names or ()}


class _AllDesigns:
    """The study of every k, m and p in a printed table, to be looked up for the rows of any."""

    def __init__(self, printed: Table, simulation: Simulation | None) -> None:
        self._axes = {name: np.unique(printed[name]) for name in ("k", "m", "p")}
        generator = np.random.default_rng(simulation.seed) if simulation else None
        runs = simulation.runs if simulation else 0
        studies = [[study(k, m, self._axes["p"], generator, runs) for m in self._axes["m"]] for k in self._axes["k"]]
        self._mse = {name: np.array([[one.mse[name] for one in row] for row in studies]) for name in STUDIED}
        self._error = {name: np.array([[one.error[name] for one in row] for row in studies]) for name in STUDIED}

    def _cells(self, rows: Table) -> tuple[Ints, ...]:
        return tuple(np.searchsorted(values, rows[name]) for name, values in self._axes.items())

    def optimal_beta(self, rows: Table) -> Ints:
        """The beta at which B1 has the least MSE."""
        return BETAS[self._mse["b1"][self._cells(rows)].argmin(axis=-1)]

    def mse_and_error(self, estimator: str, rows: Table, beta: Ints) -> tuple[Floats, Floats]:
        index = (*self._cells(rows), np.searchsorted(BETAS, beta))
        return self._mse[estimator][index], self._error[estimator][index]


def _by_number(printed: Table, ours: Table) -> dict[int, Table]:
    table = {name: printed[name] for name in ("k", "m", "p")} | ours
    return {number: rows_of(table, printed["table"] == number) for number in np.unique(printed["table"]).tolist()}


def _beside_betas(designs: _AllDesigns, printed: Table) -> dict[int, Table]:
    beta = designs.optimal_beta(printed)
    least, error = designs.mse_and_error("b1", printed, beta)
    at_printed, _ = designs.mse_and_error("b1", printed, printed["beta"])
    ours = {"beta": beta, "printed_beta": printed["beta"], "mse_b1": least, "gap_b1": (at_printed - least) / error}
    return _by_number(printed, ours)


def _beside_mses(designs: _AllDesigns, printed: Table, beta: Ints) -> dict[int, Table]:
    ours: Table = {"beta": beta}
    for name in STUDIED:
        if f"mse_{name}" in printed:
            mse, error = designs.mse_and_error(name, printed, beta)
            ours[f"mse_{name}"] = mse
            ours[f"printed_{name}"] = printed[f"mse_{name}"]
            ours[f"gap_{name}"] = (printed[f"mse_{name}"] - mse) / error
    return _by_number(printed, ours)


def recomputed(simulation: Simulation | None = None) -> Recomputed:
    betas, sweeps, mses = _printed("optimal_beta"), _printed("beta_sweep"), _printed("mse")
    designs = _AllDesigns(betas, simulation)
    return Recomputed(
        optimal_betas=_beside_betas(designs, betas),
        beta_sweeps=_beside_mses(designs, sweeps, sweeps["beta"]),
        least_mses=_beside_mses(designs, mses, designs.optimal_beta(mses)),
    )
