"""Estimates and their settings, as the columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.presets import PRESETS
from poolwise.inference.verdicts import verdicts
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats
from poolwise.output.narrative.methods import axis_name
from poolwise.output.narrative.notes import note_texts
from poolwise.output.roles import Meaning, Role, Roles, estimate_roles
from poolwise.output.table import constant
from poolwise.tables.strata.history import history
from poolwise.tables.strata.strata import Strata

Columns: TypeAlias = dict[str, NDArray[Any]]

SETTINGS = ("per", "level", "estimator", "interval", "prior", "bound", "like", "threshold")
SETTING_ROLES: Roles = {**dict.fromkeys(SETTINGS, Role.SETTING), "per": Role.SCALE}


@dataclass(frozen=True)
class Estimated:
    """Strata with their counts and their estimates."""

    strata: Strata
    counts: Counts
    found: Estimates


def prevalence_roles(per: float) -> Roles:
    return {
        **dict.fromkeys(("pools", "positives", "clusters", "history_years"), Role.COUNT),
        "individuals": Role.SAMPLE_SIZE,
        **estimate_roles("estimate", unit=axis_name(per)),
        "history": Meaning(Role.HISTORY, axis_name(per), of="estimate"),
        "usual": Meaning(Role.HISTORY, axis_name(per), of="estimate"),
        "verdict": Role.VERDICT,
        "note": Role.NOTE,
        **SETTING_ROLES,
    }


def per_column(per: float, rows: int) -> NDArray[Any]:
    return constant(int(per) if float(per).is_integer() else per, rows)


def settings_columns(method: Method, per: float, rows: int) -> Columns:
    """For rows that each sum up a method, its stand-ins included."""
    values = {
        "level": method.level,
        "estimator": method.estimator_name,
        "interval": method.interval,
        "prior": str(method.prior) if method.uses_prior else None,
    }
    if method.bound != "both":
        values["bound"] = method.bound
    if method.like:
        values["like"] = next(name for name, preset in PRESETS.items() if preset is method.like)
    return {"per": per_column(per, rows)} | {name: constant(value, rows) for name, value in values.items()}


def served_by_columns(found: Estimates, per: float) -> Columns:
    """For rows that each come from one method: its settings, with which the row can be made again."""
    settings = [settings_columns(replace(method, like=None), per, 1) for method in found.methods]
    usual = {"bound": constant("both", 1)}
    return {
        name: np.concatenate([(usual | row)[name] for row in settings])[found.served_by]
        for name in max(settings, key=len)
    }


def count_columns(counts: Counts) -> Columns:
    totals = {"pools": counts.total_pools, "positives": counts.total_positives, "individuals": counts.individuals}
    return {name: values.astype(np.int64) for name, values in totals.items()}


def estimate_columns(rows: Estimated, per: float, threshold: float | None, earlier_years: int | None) -> Columns:
    """The columns of an estimate, in their order. `threshold` is the method's, in the units of `per`."""
    strata, counts, found = rows.strata, rows.counts, rows.found
    method = found.methods[0]
    scaled = {name: found[name] * per for name in ("estimate", "lower", "upper")}
    others = {name: values for name, values in found.columns.items() if name not in scaled}
    table = count_columns(counts) | scaled | others
    if "usual" in table:
        table["usual"] = table["usual"] * per
    if earlier_years:
        table |= history(strata, scaled["estimate"], earlier_years)
    if method.threshold is not None:
        table["verdict"] = verdicts(found["lower"], found["upper"], method.threshold)
    table["note"] = note_texts(found.notes, method)
    table |= served_by_columns(found, per)
    if threshold is not None:
        table["threshold"] = constant(threshold, counts.strata)
    return table


def cluster_columns(levels: Sequence[str], clusters: NDArray[Any], iccs: Floats) -> Columns:
    """`iccs` is (levels, estimate and limits, strata)."""
    columns: Columns = {"clusters": clusters.astype(np.int64)}
    for name, (estimate, lower, upper) in zip(levels, iccs, strict=True):
        columns |= {f"icc_{name}": estimate, f"icc_{name}_lower": lower, f"icc_{name}_upper": upper}
    return columns


def interleaved(tables: list[Columns]) -> Columns:
    """One row for each estimator within each stratum. A column that a method lacks is blank there."""
    if len(tables) == 1:
        return tables[0]
    rows = len(tables[0]["pools"])
    names = dict.fromkeys(name for table in sorted(tables, key=len, reverse=True) for name in table)
    fillers = {name: constant("both" if name == "bound" else np.nan, rows) for name in names}
    return {name: np.stack([(fillers | table)[name] for table in tables], 1).ravel() for name in names}
