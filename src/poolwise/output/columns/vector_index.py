"""The table of `vector-index`: in each stratum, a row for each species and one for their total."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.inference.index_strata import VectorIndex
from poolwise.output.columns.estimate import Columns, count_columns, prevalence_roles, served_by_columns
from poolwise.output.narrative.methods import axis_name
from poolwise.output.narrative.vector_index import INDEX_UNIT, index_notes
from poolwise.output.roles import Meaning, Role, Roles, estimate_roles
from poolwise.output.table import ResultTable, constant
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.history import history
from poolwise.tables.strata.rollups import with_total
from poolwise.tables.strata.strata import Strata


def species_rows(strata: Strata, name: str, species: Column) -> Strata:
    width = len(species.values) + 1
    stratum, kind = np.divmod(np.arange(strata.count * width), width)
    rows = strata.take(stratum)
    return replace(rows, columns=rows.columns | {name: with_total(name, species, kind)})


def index_result_table(
    found: VectorIndex, rows: Strata, species: Column, per: float, threshold: float | None, earlier_years: int | None
) -> ResultTable:
    """Where the species were merged first, `rows` has one row a stratum, and there is no total to show."""
    by_species = rows.count > len(found.index)

    def flat(table: NDArray[Any]) -> NDArray[Any]:
        return table.ravel() if by_species else table[:, 0]

    tables = _measures(found, per)
    columns = {name: flat(table) for name, table in tables.items()}
    if earlier_years:
        columns |= history(rows, columns["vector_index"], earlier_years)
    if threshold:
        columns["prob_below"] = flat(found.prob_below(threshold))
        columns["verdict"] = flat(found.verdicts(threshold))
    columns["note"] = flat(index_notes(found, tables["caught"], species))
    columns |= served_by_columns(found.rates_with_totals() if by_species else found.rates, per)
    if threshold:
        columns["threshold"] = constant(threshold, rows.count)
    return ResultTable(columns, _roles(per)).with_strata(rows)


def _measures(found: VectorIndex, per: float) -> Columns:
    """Each as a (strata, species + 1) table."""
    catches = found.strata.catches
    shape = catches.strata, catches.species
    nights = np.where(catches.nights > 0, catches.nights, np.nan)[:, None]
    tables = {name: _with_sum(values.reshape(shape)) for name, values in count_columns(found.strata.counts).items()}
    tables["caught"] = np.where(np.isnan(nights), np.nan, _with_sum(catches.caught))
    tables["trap_nights"] = np.repeat(nights, catches.species + 1, axis=1)
    tables["abundance"] = tables["caught"] / nights
    for name, part in (("rate", "estimate"), ("rate_lower", "lower"), ("rate_upper", "upper")):
        tables[name] = _of_species(found.rates[part].reshape(shape) * per)
    tables |= {"vector_index": found.index, "lower": found.lower, "upper": found.upper}
    for name, scale in (("prob_rising", 1), ("usual", per), ("prob_above_usual", 1)):
        if name in found.rates.columns:
            tables[name] = _of_species(found.rates[name].reshape(shape) * scale)
    return tables


def _of_species(table: NDArray[Any]) -> NDArray[Any]:
    """What is said of each species' rate, and not of their total."""
    return np.column_stack([table, np.full(len(table), np.nan)])


def _with_sum(table: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([table, table.sum(axis=1)])


def _roles(per: float) -> Roles:
    return {
        **prevalence_roles(per),
        **dict.fromkeys(("caught", "trap_nights"), Role.COUNT),
        "abundance": Meaning(Role.VALUE, "vectors per trap night"),
        **estimate_roles("rate", "rate_lower", "rate_upper", axis_name(per)),
        **estimate_roles("vector_index", unit=INDEX_UNIT),
        "usual": Meaning(Role.HISTORY, axis_name(per), of="rate"),
        "history": Meaning(Role.HISTORY, INDEX_UNIT, of="vector_index"),
    }
