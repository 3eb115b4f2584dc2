"""The strata of a selection's rows."""

from poolwise.numerics.arrays import Ints
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.labels import case_notices, stratum_column
from poolwise.tables.strata.merges import merged_labels
from poolwise.tables.strata.strata import Strata


def label_columns(selection: Selection, grouping: Grouping) -> dict[str, Column]:
    """The columns that make the strata, not yet merged or tidied."""
    columns = {name: selection[name] for name in grouping.by}
    if grouping.date:
        from poolwise.tables.rows.dates import read_periods

        columns[PERIOD] = read_periods(selection, grouping.date, grouping.period or "epiweek", grouping.day_first)
    return columns


def read_strata(selection: Selection, grouping: Grouping) -> tuple[Strata, Ints]:
    merged = merged_labels(label_columns(selection, grouping), grouping.merges, selection.notices)
    columns = {name: stratum_column(name, column, selection.typed or name == PERIOD) for name, column in merged.items()}
    selection.notices += case_notices(columns)
    return Strata.of(columns, len(selection))
