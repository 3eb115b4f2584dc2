"""The strata of a selection's rows."""

from dataclasses import replace

from poolwise.numerics.arrays import Floats, Ints
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.grouping import Grouping
from poolwise.tables.strata.labels import case_notices, stratum_column
from poolwise.tables.strata.merges import merged_labels
from poolwise.tables.strata.places import PLACE, place_labels, read_coordinates, stratum_coordinates
from poolwise.tables.strata.strata import Strata
from poolwise.tables.strata.weights import read_weights, weighed


def label_columns(selection: Selection, grouping: Grouping) -> dict[str, Column]:
    """The columns that make the strata, not yet merged or tidied."""
    columns = {name: selection[name] for name in grouping.by}
    if grouping.time_column:
        from poolwise.tables.strata.times import read_periods

        columns[PERIOD] = read_periods(selection, grouping)
    return columns


def keep_known_rows(selection: Selection, grouping: Grouping) -> None:
    if grouping.as_of:
        from poolwise.tables.strata.times import leave_out_later

        leave_out_later(selection, grouping, grouping.as_of)


def row_coordinates(selection: Selection, grouping: Grouping) -> Floats | None:
    return read_coordinates(selection, grouping.lat, grouping.lon) if grouping.lat and grouping.lon else None


def placed(strata: Strata, stratum: Ints, coordinates: Floats | None) -> Strata:
    """The strata with their coordinates, from those of the rows."""
    if coordinates is None:
        return strata
    return replace(strata, coordinates=stratum_coordinates(strata.columns, strata.count, stratum, coordinates))


def read_strata(selection: Selection, grouping: Grouping) -> tuple[Strata, Ints]:
    """With coordinates and no other labels, each place is a stratum."""
    merged = merged_labels(label_columns(selection, grouping), grouping.merges, selection.notices)
    columns = {name: stratum_column(name, column, selection.typed or name == PERIOD) for name, column in merged.items()}
    selection.notices += case_notices(columns)
    coordinates = row_coordinates(selection, grouping)
    if coordinates is not None and set(grouping.by) <= {grouping.target}:
        columns = {PLACE: place_labels(coordinates)} | columns
    strata, stratum = Strata.of(columns, len(selection))
    if grouping.weight:
        strata = weighed(strata, stratum, read_weights(selection, grouping, stratum))
    return placed(strata, stratum, coordinates), stratum
