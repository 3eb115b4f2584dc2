"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

from poolwise.core.errors import InputError, listed, quoted
from poolwise.tables import cells
from poolwise.tables.table import HEADER_SEARCH_ROWS, PolarsTable, Table, find_header

MAX_UNPACKED = 10**9


def _unreadable(name: str, error: Exception) -> InputError:
    cause = str(error).splitlines()[0][:120] if str(error) else "damaged"
    return InputError(
        f"{name} cannot be read as a workbook ({cause}). Save it again as .xlsx or CSV, with no password."
    )


def _opened(raw: bytes, name: str) -> Any:
    import fastexcel

    try:
        if raw.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(raw)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                    raise InputError(f"{name} unpacks to over 1 GB, the limit for a workbook. Save it as CSV.")
        return fastexcel.read_excel(raw)
    except (zipfile.BadZipFile, NotImplementedError, fastexcel.FastExcelError) as error:
        raise _unreadable(name, error) from None


def sheet_names(raw: bytes, name: str) -> list[str]:
    return _opened(raw, name).sheet_names


def open_workbook(raw: bytes, name: str, wanted: Sequence[str], sheet: str | None) -> Table:
    """The named sheet, or else the first that holds the wanted columns."""
    import fastexcel

    book = _opened(raw, name)
    titles: list[str] = book.sheet_names
    if sheet is not None:
        named = [title for title in titles if cells.key(title) == cells.key(sheet)]
        if not named and not (sheet.isdecimal() and 1 <= int(sheet) <= len(titles)):
            raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {listed(titles)}.", "sheet")
        titles = [sheet] if sheet in named else named[:1] or [titles[int(sheet) - 1]]

    def load(title: str, rows: int | None) -> Any:
        # As text, or a word that comes late in a column of numbers would silently become a blank.
        try:
            return book.load_sheet(title, header_row=None, skip_rows=0, n_rows=rows, dtypes="string").to_polars()
        except fastexcel.FastExcelError as error:
            raise _unreadable(name, error) from None

    if not titles:
        raise InputError(f"{name} has no sheets.")
    others: list[str] = []
    if len(titles) > 1:
        fits = {title: find_header(load(title, HEADER_SEARCH_ROWS).rows(), wanted)[0] for title in titles}
        complete = [title for title in titles if wanted and fits[title][0] == len(set(map(cells.key, wanted)))]
        titles, others = (
            complete or [max(titles, key=lambda title: min(fits[title], (fits[title][0], 1)))],
            complete[1:],
        )
    frame = load(titles[0], None)
    head = frame.head(HEADER_SEARCH_ROWS).rows() or [()]
    index = find_header(head, wanted)[1]
    header = [title or "" for title in head[index]]
    table = PolarsTable(f"{name} (sheet {quoted(titles[0])})", header, frame.slice(index + 1), index + 2, False)
    if others:
        table.notices.append(f"Read sheet {quoted(titles[0])} only; for {listed(others)}, give --sheet.")
    return table
