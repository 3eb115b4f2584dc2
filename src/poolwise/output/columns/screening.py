"""The tables of plans for screening."""

import numpy as np

from poolwise.output.roles import Role, Roles
from poolwise.output.table import ResultTable
from poolwise.planning.ranking import Table
from poolwise.planning.screening.by_risk import RiskPlan
from poolwise.planning.screening.choice import ScreeningPlan
from poolwise.tables.specimens import Specimens

_SPECIMEN_ROLES: Roles = {"specimen": Role.STRATUM}


def protocol_table(plan: ScreeningPlan, named: bool) -> Table:
    """`size` is that of the largest pool. It says all there is to say of Dorfman's, so those need not be `named`."""
    table: Table = {}
    if named:
        table["scheme"] = np.array(plan.schemes, dtype=object)
        table["protocol"] = np.array(list(map(str, plan.protocols)), dtype=object)
    table["size"] = np.array([protocol.size for protocol in plan.protocols])
    return table | plan.figures()


def range_table(plan: ScreeningPlan) -> ResultTable:
    prevalences = plan.setting.prevalences
    return ResultTable({"prevalence": prevalences.copy(), **plan.at(prevalences)}, {"prevalence": Role.STRATUM})


def specimen_table(specimens: Specimens, plan: RiskPlan) -> ResultTable:
    """A row for each specimen, pool by pool, and within a pool in the order of the file."""
    pool = np.repeat(np.arange(1, len(plan.sizes) + 1), plan.sizes)
    order = plan.order[np.lexsort([plan.order, pool])]
    table: Table = {"pool": pool, "size": np.repeat(plan.sizes, plan.sizes)}
    if specimens.ids is not None:
        table["specimen"] = specimens.ids[order]
    return ResultTable(table | {"row": specimens.rows[order], "risk": specimens.risks[order]}, _SPECIMEN_ROLES)
