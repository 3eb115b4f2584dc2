"""What the XML of an xlsx or ods file says that the workbook library does not, or says too late."""

import re
import zipfile
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

Cell = tuple[int, int]
"""A row and a column, both from 0."""
Block = tuple[Cell, Cell]
"""The first and last cells of a merged range."""

# A sheet with no cell past column Z or row 99,999 is small enough to load, whatever it holds.
_DISTANT_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{6})')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>(?!</)')
_FORMULA_MARKS = (b"</f>", b":f>")
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c (?P<attributes>[^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>(?P<formula>[^<]*)</[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>/]*>(?P<value>[^<]*))?"
)
_REFERENCE = re.compile(rb'\br="([A-Z]{1,3})(\d+)"')
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"


class _Repeated(NamedTuple):
    """An ods cell that stands in all of these rows and columns, with its error if any, and the cells that it spans."""

    rows: range
    columns: range
    error: str | None
    height: int
    width: int


@dataclass
class Markup:
    """One sheet. `corner` is the last row and column of its `filled` cells, where they were counted.

    `unsaved` are the formulas with no saved value, and `errors` the error cells that the library does not report.
    """

    corner: Cell = (0, 0)
    filled: int = 0
    unsaved: list[Cell] = field(default_factory=list)
    errors: dict[Cell, str] = field(default_factory=dict)
    merges: list[Block] = field(default_factory=list)
    counts_from_1904: bool = False
    repeats: list[_Repeated] = field(default_factory=list)

    def spell_out_repeats(self) -> None:
        """As errors and merges. Only once the sheet's area has been checked, since a repeat may be vast."""
        for rows, columns, error, height, width in self.repeats:
            if height * width > 1:
                self.merges += [((row, columns[0]), (row + height - 1, columns[0] + width - 1)) for row in rows]
            if error:
                self.errors |= {(row, column): error for row in rows for column in columns}


def cell_name(cell: Cell) -> str:
    """
    >>> cell_name((9, 27))
    'AB10'
    """
    letters, rest = "", cell[1] + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{cell[0] + 1}"


def column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def sheet_path(archive: zipfile.ZipFile, workbook: ElementTree.Element, title: str) -> str:
    sheet = next(sheet for sheet in workbook.iterfind(".//{*}sheet") if sheet.get("name") == title)
    link = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    path = "xl/" + target.removeprefix("/").removeprefix("xl/")
    return next(name for name in archive.namelist() if name.lower() == path.lower())


def _is_set(workbook: ElementTree.Element, tag: str, attribute: str) -> bool:
    return any(element.get(attribute) in ("1", "true") for element in workbook.iterfind("{*}" + tag))


def _read_formulas(xml: bytes, markup: Markup, never_calculated: bool) -> None:
    zeros: list[Cell] = []
    has_results = False
    for found in _FORMULA_CELL.finditer(xml):
        if not (reference := _REFERENCE.search(found["attributes"])):
            continue
        cell = int(reference[2]) - 1, column_number(reference[1])
        if found["formula"] == b"NA()":
            # The usual way to write "not available". It has one value, whatever was saved with it.
            markup.errors[cell] = "#N/A"
        elif found["value"] == b"0":
            zeros.append(cell)
        elif found["value"]:
            has_results = True
        elif never_calculated or b't="str"' not in found["attributes"]:
            markup.unsaved.append(cell)
    # XlsxWriter saves 0 for every formula, and asks that the workbook be calculated when it is opened.
    if never_calculated and not has_results:
        markup.unsaved += zeros


def xlsx_markup(archive: zipfile.ZipFile, title: str) -> Markup:
    """Patterns find the few cells that matter several times faster than an XML parser visits them all."""
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    xml = archive.read(sheet_path(archive, workbook, title))
    markup = Markup(counts_from_1904=_is_set(workbook, "workbookPr", "date1904"))
    if _DISTANT_CELL.search(xml) and (filled := _FILLED_CELL.findall(xml)):
        last_row = max(map(int, {row for _, row in filled})) - 1
        last_column = max(map(column_number, {letters for letters, _ in filled}))
        markup.corner, markup.filled = (last_row, last_column), len(filled)
    if any(mark in xml for mark in _FORMULA_MARKS):
        _read_formulas(xml, markup, _is_set(workbook, "calcPr", "fullCalcOnLoad"))
    return markup


def ods_run(element: ElementTree.Element, axis: str, start: int) -> range:
    """The rows or columns (the `axis`) that an element stands for."""
    repeats = int(element.get(f"{TABLE}number-{axis}-repeated", 1))
    if repeats < 1:
        raise ValueError("not a number of repeats")
    return range(start, start + repeats)


def _read_ods_row(element: ElementTree.Element, rows: range, markup: Markup) -> None:
    column = 0
    for cell in element:
        columns = ods_run(cell, "columns", column)
        column = columns.stop
        kind, has_formula = cell.get(OFFICE + "value-type"), TABLE + "formula" in cell.attrib
        shown = cell.findtext(PARAGRAPH)
        if kind is None and shown is None and not has_formula:
            continue
        markup.corner = rows[-1], max(markup.corner[1], columns[-1])
        # Repeats count once, so that a small file cannot ask for a vast sheet.
        markup.filled += 1
        height, width = (int(cell.get(f"{TABLE}number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
        error = None
        if cell.get(_CALC + "value-type") == "error" or (has_formula and shown and shown.startswith("#")):
            error = shown or "#VALUE!"
        elif has_formula and kind is None and shown is None:
            markup.unsaved.append((rows[0], columns[0]))
        if error or height * width > 1:
            markup.repeats.append(_Repeated(rows, columns, error, height, width))


def ods_markup(archive: zipfile.ZipFile) -> dict[str, Markup]:
    """Every sheet, by its title."""
    sheets, markup, row = {}, Markup(), 0
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == TABLE + "table-row":
                rows = ods_run(element, "rows", row)
                _read_ods_row(element, rows, markup)
                row = rows.stop
                element.clear()
            elif element.tag == TABLE + "table":
                sheets[element.get(TABLE + "name", "")] = markup
                markup, row = Markup(), 0
    return sheets
