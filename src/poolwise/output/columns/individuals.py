"""A row for each individual."""

from collections.abc import Mapping

import numpy as np

from poolwise.numerics.arrays import Floats, sums
from poolwise.output.columns.estimate import Columns
from poolwise.output.columns.regression import row_columns
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable
from poolwise.tables.pools.members import Members
from poolwise.tables.strata.labels import label_array, stratum_column


def individuals_table(members: Members, values: Mapping[str, Floats]) -> ResultTable:
    """In the order of the file. Individuals that have no id are known by their row and pool."""
    protocol, selection, order = members.protocol, members.selection, members.row.argsort()
    rows, layout = members.row[order], members.layout
    counted: Columns = {
        "tests": np.bincount(protocol.member),
        "positives": sums(protocol.member, protocol.positive[protocol.test], protocol.individuals).astype(np.int64),
    }
    columns = {name: each[order] for name, each in (counted | dict(values)).items()}
    labels: Columns = {} if layout.individual_id else row_columns(selection, rows)
    for name in layout.individual_id or layout.pool_id:
        title = f"id_{name}" if name in labels or name in columns else name
        labels[title] = label_array(stratum_column(name, selection[name].take(rows), selection.typed))
    roles = dict.fromkeys(labels, Role.STRATUM) | dict.fromkeys(counted, Role.COUNT)
    return ResultTable(labels | columns, roles)
