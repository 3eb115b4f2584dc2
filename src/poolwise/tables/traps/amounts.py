"""The catch and the effort in each row of a trap table."""

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Flags, Floats
from poolwise.tables.parsing import cells, headings
from poolwise.tables.rows.fields import read_field
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.table import Table
from poolwise.tables.traps.layout import TrapLayout

# Within these, a catch per unit of effort and its square are finite.
_LEAST_EFFORT, _MOST_EFFORT = 1e-12, 1e12


def unknown_catch(selection: Selection, layout: TrapLayout, counts: Floats, species: str | None) -> Flags:
    """The rows that lack the count of a species caught elsewhere. Their visits cannot count as a catch of 0."""
    if species:
        codes = selection[species].codes
        return np.isnan(counts[0]) & np.isin(codes, codes[counts[0] > 0]) & ~selection[species].missing()
    blank = np.stack([selection[name].blank_values()[selection[name].codes] for _, name in layout.catches])
    zeros = blank & ~np.isnan(counts).all(axis=0)
    if zeros.any():
        advice = "Write 0 where none was caught, and NA where the catch is unknown."
        for (_, name), count, rows in zip(layout.catches, counts, zeros, strict=True):
            if (count == 0).any():
                selection.check(name, rows, "may be no catch or an unknown one, as the column also has zeros", advice)
        selection.check(
            layout.catches[0][1],
            np.asarray(blank.all(axis=0)),
            "may be an empty trap or one that was not counted",
            advice,
        )
        selection.notices.append(
            f"{selection.name}: blank catches beside counted ones ({zeros.sum():,}) were read as 0. "
            "Write NA if unknown."
        )
    return np.asarray((np.isnan(counts) & ~blank).any(axis=0) & layout.wide)


def read_amounts(selection: Selection, layout: TrapLayout, species_column: str | None) -> tuple[Floats, Floats, Flags]:
    """The catches as (columns, rows), each row's effort, and which rows were counted."""
    counts = np.stack([selection.numbers(name, counting=True) for _, name in layout.catches])
    for (_, name), count in zip(layout.catches, counts, strict=True):
        selection.check(name, count < 0, "is not a catch of 0 or more", "Correct it.")
    nameless = selection[species_column].missing() if species_column else False
    counted = np.asarray(~np.isnan(counts).all(axis=0) | nameless)
    effort = np.ones(len(selection))
    for field in (layout.nights, layout.trap_count):
        values = read_field(selection, field, whole=False, among=counted)
        if isinstance(field, str):
            selection.check(field, counted & ~(values >= 0), "is no effort", selection.or_leave_out("Fill it in"))
            is_absurd = (values > _MOST_EFFORT) | ((values > 0) & (values < _LEAST_EFFORT))
            selection.check(field, counted & is_absurd, "is no possible effort", selection.or_leave_out("Correct it"))
        effort *= np.where(counted, values, 1)
    return counts, effort, counted


def check_no_effort_ignored(table: Table) -> None:
    for position, title in enumerate(table.header):
        option = headings.is_effort(title)
        if option and set(map(cells.text, table.columns([position])[0].items)) - {"", "1"}:
            raise InputError(
                f"{table.name} seems to have its effort in {quoted(title)}, but each visit counts as one trap night "
                "unless you say otherwise.",
                option,
                f"Give {mention(option, title)}, or {mention(option, 1)} to ignore it.",
            )
