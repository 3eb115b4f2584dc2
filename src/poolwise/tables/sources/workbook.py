"""Excel and OpenDocument workbooks: which sheet to read, and its cells as they were saved."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.tables.parsing import cells
from poolwise.tables.sources.header import find_header
from poolwise.tables.sources.markup import Cell, Markup, cell_name, ods_markup, xlsx_markup
from poolwise.tables.sources.percentages import ods_percentages, xlsx_percentages
from poolwise.tables.sources.table import Table
from poolwise.tables.sources.worksheet import Worksheet

MAX_UNPACKED = 10**9
# The library holds every cell up to a sheet's far corner, at 32 bytes each. A larger area must be well filled.
_LARGEST_SPARSE_AREA = 5 * 10**6
_LEAST_FILLED = 0.05
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, OSError, RuntimeError, KeyError)
# In an xls file: the DATEMODE record set to 1904, and a stream that spreadsheets write but xlwt does not.
_XLS_1904 = b"\x22\x00\x02\x00\x01\x00"
_XLS_PROPERTIES = "SummaryInformation".encode("utf-16-le")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A panic in the library's Rust has no class that can be imported.
        if not isinstance(error, (*_DAMAGE, ValueError, StopIteration)) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{name} cannot be read as a workbook: it is damaged, cut off or locked.",
            "data",
            "Save it again as .xlsx or CSV, with no password.",
        ) from None


def _check_area(name: str, corner: Cell, filled: int) -> None:
    area = (corner[0] + 1) * (corner[1] + 1)
    if area > _LARGEST_SPARSE_AREA and filled < _LEAST_FILLED * area:
        raise InputError(
            f"{name} reaches as far as cell {cell_name(corner)}, but is nearly all empty.",
            "data",
            "Delete the stray cells far from the table, or copy the table to a new workbook.",
        )


class Workbook:
    def __init__(self, raw: bytes, name: str) -> None:
        self._raw, self._name = raw, name
        self._sheets: dict[str, Worksheet] = {}
        self._ods: dict[str, Markup] = {}
        with _reading(name):
            self._archive = zipfile.ZipFile(io.BytesIO(raw)) if raw.startswith(b"PK") else None
            if self._archive:
                self._check_archive(self._archive)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]

    def _check_archive(self, archive: zipfile.ZipFile) -> None:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{self._name} unpacks to over 1 GB, the limit for a workbook.", remedy="Save it as CSV.")
        parts = archive.namelist()
        if "content.xml" in parts:
            # The library loads every sheet of an ods file as it opens it.
            self._ods = ods_markup(archive)
            for title, markup in self._ods.items():
                _check_area(self._sheet_name(title), markup.corner, markup.filled)
                markup.spell_out_repeats()
        elif "word/document.xml" in parts:
            raise InputError(f"{self._name} is a Word document.", "data", "Copy its table to a workbook or CSV file.")
        elif not any(part.startswith("xl/") for part in parts):
            raise InputError(f"{self._name} is a zip archive, not a workbook.", "data", "Unpack it first.")

    def _sheet_name(self, title: str) -> str:
        return f"{self._name} (sheet {quoted(title)})"

    def _markup(self, title: str) -> Markup:
        if self._archive is None:
            return Markup(counts_from_1904=_XLS_1904 in self._raw)
        if "xl/workbook.xml" in self._archive.namelist():
            return xlsx_markup(self._archive, title)
        return self._ods.get(title, Markup())

    def _percentages(self, title: str) -> dict[Cell, float] | None:
        with _reading(self._name):
            if self._archive and "xl/workbook.xml" in self._archive.namelist():
                return xlsx_percentages(self._archive, title)
            return ods_percentages(self._archive, title) if self._archive and self._ods else None

    def _load(self, title: str) -> Worksheet:
        name, markup = self._sheet_name(title), self._markup(title)
        _check_area(name, markup.corner, markup.filled)
        sheet = self._book.get_sheet_by_name(title, load_merged_cells=not self._ods)
        if not self._ods:
            markup.merges = sheet.merged_cell_ranges
        if sheet.end and not markup.filled and sheet.height * sheet.width > _LARGEST_SPARSE_AREA:
            _check_area(name, sheet.end, sum(len(row) - row.count("") for row in sheet.iter_rows()))
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        if self._archive is None and _XLS_PROPERTIES not in self._raw:
            # A program that writes xls cannot calculate, and saves empty text for each formula.
            markup.unsaved = [(r, c) for r, row in enumerate(rows) for c, value in enumerate(row) if value == ""]
        return Worksheet(name, rows, markup)

    def _sheet(self, title: str) -> Worksheet:
        if title not in self._sheets:
            with _reading(self._name):
                self._sheets[title] = self._load(title)
        return self._sheets[title]

    def _fit(self, title: str, wanted: Sequence[str]) -> tuple[int, bool]:
        """How many of the wanted columns a sheet has, and whether it has rows below them."""
        sheet = self._sheet(title)
        (names, _), index = find_header(sheet.head(), wanted)
        return names, sheet.has_rows_below(index)

    def _holding(self, titles: list[str], wanted: Sequence[str]) -> list[str]:
        complete = len(set(map(cells.key, wanted))), True
        return [title for title in titles if wanted and self._fit(title, wanted) == complete]

    def ranked_titles(self, wanted: Sequence[str]) -> list[str]:
        """The visible sheets in their order, but with the first that best fits the wanted columns in front."""
        if not self.visible:
            raise InputError(f"{self._name} has no visible sheet.", "data")
        best = max(self.visible, key=lambda title: self._fit(title, wanted))
        return [best, *(title for title in self.visible if title != best)]

    def title_for(self, sheet: str) -> str | None:
        """A sheet by its name, or by its number among the tabs that a user sees."""
        titles = self.visible + self.hidden
        if sheet in titles:
            return sheet
        alike = [title for title in titles if cells.key(title) == cells.key(sheet)]
        if len(alike) == 1:
            return alike[0]
        by_number = {str(number): title for number, title in enumerate(self.visible, 1)}
        return by_number.get(sheet.lstrip("0"))

    def named_title(self, sheet: str) -> str:
        if (title := self.title_for(sheet)) is None:
            titles = listed(self.visible + self.hidden)
            raise InputError(f"{self._name} has no sheet {quoted(sheet)}. Its sheets are {titles}.", "sheet")
        return title

    def only_title(self, wanted: Sequence[str]) -> str:
        """The one visible sheet that holds the wanted columns, or else the nearest to it."""
        holding = self._holding(self.visible, wanted)
        if len(holding) > 1:
            raise InputError(
                f"{self._name} has the named columns in several sheets: {listed(holding)}.",
                "sheet",
                f"Name one with {mention('sheet')}.",
            )
        if not holding and (hidden := self._holding(self.hidden, wanted)):
            raise InputError(
                f"{self._name} has the named columns only in a hidden sheet: {listed(hidden)}.",
                "sheet",
                f"To read it, name it with {mention('sheet')}.",
            )
        return holding[0] if holding else self.ranked_titles(wanted)[0]

    def table(self, title: str, wanted: Sequence[str]) -> Table:
        sheet = self._sheet(title)
        if not sheet.has_rows_below(-1):
            raise InputError(
                f"{self._sheet_name(title)} is empty.", "data", "It needs a header row, and rows below that."
            )
        return sheet.table(find_header(sheet.head(), wanted)[1], partial(self._percentages, title))


def open_workbook(raw: bytes, name: str, wanted: Sequence[str], sheet: str | None) -> Table:
    book = Workbook(raw, name)
    return book.table(book.only_title(wanted) if sheet is None else book.named_title(sheet), wanted)
