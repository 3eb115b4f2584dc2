"""Opening one table or several: a list of files, or sheets of workbooks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.tables.parsing import cells
from poolwise.tables.sources.opening import Loaded, load, open_loaded, path_of
from poolwise.tables.sources.table import Table


@dataclass
class OpenedOnce:
    """Data that several commands will read in the same way. The first opens it for them all."""

    data: Any
    table: Table | None = None


def open_stack(data: Any, wanted: Sequence[str], sheets: Sequence[str] = (), encoding: str | None = None) -> Table:
    """`sheets` are for the workbooks among the files, and `encoding` for the text files."""
    if isinstance(data, OpenedOnce):
        data.table = data.table or open_stack(data.data, wanted, sheets, encoding)
        return data.table
    sources = load_all(data if isinstance(data, list | tuple) else [data], "Table")
    if len(sources) == 1 and len(sheets) <= 1:
        return open_loaded(sources[0], wanted, sheets[0] if sheets else None, encoding)
    from poolwise.tables.sources.stack import FILE, StackedTable

    _check_each_once(sources)
    check_has_use(sources, sheets, encoding)
    titles = [name for name in wanted if cells.key(name) != FILE]
    tables: list[Table] = []
    unseen = list(sheets)
    for source in sources:
        if source.is_workbook and sheets:
            found = _open_sheets(source, titles, sheets, must_have_all=len(sources) == 1)
            tables += found.values()
            unseen = [sheet for sheet in unseen if sheet not in found]
        else:
            tables.append(open_loaded(source, titles, None, encoding if source.is_text else None))
    if unseen:
        raise InputError(f"None of the workbooks has a sheet {quoted(unseen[0])}.", "sheet", "Check its name.")
    return StackedTable(tables, names_files=len(titles) < len(wanted))


def load_all(given: Sequence[Any], noun: str) -> list[Loaded]:
    """Each under a name of its own: the file's, or else its path, or else the noun and its number."""
    sources = list(map(load, given))
    uses = Counter(source.name for source in sources)
    for place, source in enumerate(sources):
        if uses[source.name] > 1:
            sources[place] = replace(source, name=str(path_of(source.data) or f"{noun} {place + 1}"))
    total = sum(len(source.raw) for source in sources)
    return [replace(source, bytes_beside=total - len(source.raw)) for source in sources]


def check_has_use(sources: Sequence[Loaded], sheets: Sequence[str], encoding: str | None) -> None:
    if sheets and not any(source.is_workbook for source in sources):
        raise InputError("No file is a workbook, so none has sheets.", "sheet", f"Leave out {mention('sheet')}.")
    if encoding and not any(source.is_text for source in sources):
        raise InputError("No file is a text file.", "encoding", f"Leave out {mention('encoding')}.")


def _check_each_once(sources: Sequence[Loaded]) -> None:
    """A link to a file, or a copy of it, is that file again."""
    for place, source in enumerate(sources):
        for earlier in sources[:place]:
            if source.data is earlier.data or (source.raw and source.raw == earlier.raw):
                again = "is given twice" if source.name == earlier.name else f"is the same as {earlier.name}"
                raise InputError(
                    f"{source.name} {again}, so its rows would count twice.",
                    "data",
                    "Give it once. If the rows really occur twice, put them all in one table.",
                )


def _open_sheets(source: Loaded, wanted: Sequence[str], sheets: Sequence[str], must_have_all: bool) -> dict[str, Table]:
    """Those of the sheets that a workbook has, which must be one at least."""
    from poolwise.tables.sources.workbook import Workbook

    book = Workbook(source.raw, source.name)
    held = [sheet for sheet in sheets if must_have_all or book.title_for(sheet)] or sheets
    titles = list(map(book.named_title, held))
    if twice := [title for title, count in Counter(titles).items() if count > 1]:
        raise InputError(
            f"{mention('sheet')} names {listed(twice)} twice, so its rows would count twice.", "sheet", "Name it once."
        )
    return {sheet: book.table(title, wanted) for sheet, title in zip(held, titles, strict=True)}
