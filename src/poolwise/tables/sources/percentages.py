"""The cells of a sheet that are shown with a % sign, which the workbook library does not tell.

Each comes with what its saved number is out of. A percentage format shows 0.02 as 2%, so that is 1. A format that only
writes the sign after the number, as 0"%" does, shows 2 as 2%, so that is 100.
"""

import re
import zipfile
from xml.etree import ElementTree

from poolwise.tables.sources.markup import OFFICE, PARAGRAPH, TABLE, Cell, column_number, ods_run, sheet_path

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_PLAIN_TEXT = re.compile(r'"[^"]*"|\\.')
_PADDING = re.compile(r"[_*].")


def _out_of(number_format: str) -> float | None:
    """
    >>> [_out_of(code) for code in ("0.0%", '0.0" %"', "0.0_%", "General")]
    [1, 100, None, None]
    """
    if "%" in _PADDING.sub("", _PLAIN_TEXT.sub("", number_format)):
        return 1
    return 100 if any("%" in text for text in _PLAIN_TEXT.findall(number_format)) else None


def _xlsx_styles(archive: zipfile.ZipFile) -> list[float | None]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = _BUILT_IN_FORMATS | own
    return [_out_of(formats.get(style.get("numFmtId", "0"), "")) for style in styles.iterfind("{*}cellXfs/{*}xf")]


def xlsx_percentages(archive: zipfile.ZipFile, title: str) -> dict[Cell, float]:
    by_style = {str(style): out_of for style, out_of in enumerate(_xlsx_styles(archive)) if out_of}
    if not by_style:
        return {}
    found, row = {}, -1
    with archive.open(sheet_path(archive, ElementTree.fromstring(archive.read("xl/workbook.xml")), title)) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.rpartition("}")[2] != "row":
                continue
            # A row or cell that does not say where it is follows the last.
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_number(letters.encode()) if letters else column + 1
                if out_of := by_style.get(cell.get("s", "0")):
                    found[row, column] = out_of
            element.clear()
    return found


def _ods_out_of(cell: ElementTree.Element) -> float | None:
    kind = cell.get(OFFICE + "value-type")
    if kind == "percentage":
        return 1
    shown = "".join(text for paragraph in cell.iter(PARAGRAPH) for text in paragraph.itertext())
    return 100 if kind == "float" and shown.endswith("%") else None


def ods_percentages(archive: zipfile.ZipFile, title: str) -> dict[Cell, float]:
    found: dict[Cell, float] = {}
    rows = range(0)
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == TABLE + "table-row":
                rows = ods_run(element, "rows", rows.stop)
                columns = range(0)
                for cell in element:
                    columns = ods_run(cell, "columns", columns.stop)
                    if out_of := _ods_out_of(cell):
                        found |= {(row, column): out_of for row in rows for column in columns}
                element.clear()
            elif element.tag == TABLE + "table":
                if element.get(TABLE + "name") == title:
                    break
                found, rows = {}, range(0)
    return found
