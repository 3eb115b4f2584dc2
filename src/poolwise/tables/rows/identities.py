"""Rows that belong together by an id, as a pool's members, a trap's visit or a cluster's pools do."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from poolwise.errors import mention, quoted
from poolwise.numerics.arrays import Flags, Ints, group, renumber
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.rows.selection import Selection

Key: TypeAlias = tuple[Ints, int]
"""A code for each row, and a number that every code is below."""

_DATE_WITH_YEAR = re.compile(r"(19|20)\d\d[-/.]\d\d?[-/.]\d|\w[-/., ]+\w+[-/., ]+(19|20)\d\d\b")
_DATES_SAMPLED = 20
# A gap between two numbers matters: 1_11 is not 11_1.
_GAP_BESIDE_A_LETTER = re.compile(r"(?<![ _-])[ _-]+(?=[^\W\d_])|(?<=[^\W\d_])[ _-]+(?=\d)")
_GAP_BETWEEN_NUMBERS = re.compile(r"(?<=\d)[ _-]+(?=\d)")
_CLOSING_STOP = re.compile(r"(?<=\w)\.$", re.MULTILINE)
_NEEDLESS_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)|(?<=\d)[.,]0+$", re.MULTILINE)


def _used(column: Column) -> Column:
    """The column without the values of rows that have been left out."""
    codes, used = renumber(column.codes, len(column.values))
    items = column.items
    return Column(codes, [items[code] for code in used.tolist()])


def _key(column: Column, labels: Sequence[Any]) -> Key:
    same = Column.of(labels)
    return same.codes[column.codes], max(len(same.values), 1)


def identities(column: Column) -> Key:
    """Codes for ids, which match exactly but for the amount of spacing."""
    if column.numeric:
        return column.codes, len(column.values)
    column = _used(column)
    return _key(column, [cells.text(value) for value in column.values])


def loose_identities(column: Column) -> Key:
    """Codes that are equal for ids which may be one: T1, t1, T-1, T01 and T1., or 7 and 7.0, or Rio and Río."""
    if column.numeric or not len(column.codes):
        return identities(column)
    column = _used(column)
    # Ids can run to millions, so they are all rewritten as one text, an id a line.
    lines = cells.unaccented("\n".join(cells.texts(column.values))).casefold()
    lines = _CLOSING_STOP.sub("", lines)
    lines = _GAP_BETWEEN_NUMBERS.sub("-", _GAP_BESIDE_A_LETTER.sub("", lines))
    return _key(column, _NEEDLESS_ZEROS.sub("", lines).split("\n"))


def holds_dates(column: Column) -> bool:
    return not column.numeric and any(_DATE_WITH_YEAR.match(cells.text(v)) for v in column.values[:_DATES_SAMPLED])


def spells_a_day_twice(name: str, column: Column) -> bool:
    if not (holds_dates(column) or headings.mentions(name, headings.TIME)):
        return False
    texts = column.used_texts()
    if len(texts) < 2:
        return False
    from poolwise.tables.parsing.dates import readings

    found = [readings(text) for text in texts]
    day_first = [each.day_first for each in found if each.day_first]
    month_first = [each.month_first for each in found if each.month_first]
    return len(set(day_first)) < len(day_first) or len(set(month_first)) < len(month_first)


def id_column(selection: Selection, name: str, day_first: bool | None) -> Column:
    """The column as it is, or as dates where a day has several spellings."""
    if not spells_a_day_twice(name, selection[name]):
        return selection[name]
    from poolwise.tables.rows.dates import read_dates

    return read_dates(selection, name, day_first)


def varies_within(unit: Ints, values: Ints) -> Flags:
    """For each unit, whether its rows hold more than one of the values."""
    units = int(unit.max(initial=-1)) + 1
    some_value = np.zeros(units, dtype=values.dtype)
    some_value[unit] = values
    return np.bincount(unit[values != some_value[unit]], minlength=units) > 0


def number_things(selection: Selection, columns: dict[str, Column], thing: str, can_merge: bool = False) -> Ints:
    """Number the things that the columns identify together. Stop where two differ only in an id's spelling."""
    join = "spell them alike"
    if can_merge:
        join += f" or join them with {mention('merge', 'NEW=OLD,OLD')}"
    alike, first = group(len(selection), *map(loose_identities, columns.values()))
    for name, column in columns.items():
        if (column.codes == column.codes[first[alike]]).all():
            continue
        codes = identities(column)[0]
        if (differs := codes != codes[first[alike]]).any():
            other = first[alike[differs.argmax()]]
            selection.fail(
                name,
                differs,
                f"may be the {thing} written {quoted(selection[name].cell(other))} in row "
                f"{row_number(selection, other)}",
                f"If they are one, {join}; if they are two, give one of them another name.",
            )
    return alike


def row_number(selection: Selection, row: int) -> str:
    """To follow the word row: its number and, if there are several files, its file."""
    file, number = selection.locate(row)
    return f"{number} of {file}" if len(selection.table.files()) > 1 else str(number)


def check_one_file(selection: Selection, name: str, first: Ints) -> None:
    """Each row must be in the file of the row `first` of its pool, since ids often start again each year."""
    if len(selection.table.files()) == 1:
        return
    file = selection.file_of_rows()
    if (elsewhere := file != file[first]).any():
        selection.fail(
            name,
            elsewhere,
            f"is also the id in row {row_number(selection, first[elsewhere.argmax()])}",
            f"If they are separate pools, add {mention('pool_id', 'file')}; if they are one, put its rows in one file.",
        )


def check_agreement(selection: Selection, name: str, first: Ints, thing: str, option: str, **fields: Any) -> None:
    """Each row must match the row `first` in these fields, blanks included. `option` names the ids' columns."""
    for what, values in fields.items():
        if not np.ndim(values):
            continue
        both_blank = np.isnan(values) & np.isnan(values[first])
        differs = (values != values[first]) & ~both_blank
        if not differs.any():
            continue
        row = differs.argmax()
        other = row_number(selection, first[row])
        if np.isnan(values[[row, first[row]]]).any():
            cause = f"its {what} is missing here or in row {other}"
            remedy = f"Repeat it in all of the {thing}'s rows."
        else:
            cause = f"has another {what} in row {other}"
            remedy = f"Make its rows agree, or add the column that tells them apart with another {mention(option)}."
        selection.fail(name, differs, f"is one {thing}, but {cause}", remedy)
