"""Workbooks of each format, made from rows."""

import io
import zipfile

import openpyxl
import xlwt


def xlsx(rows, merges=(), change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for top, bottom, left, right in merges:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    change(book.active)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def xls(rows, merges=(), hidden=()):
    book = xlwt.Workbook()
    for title, contents in (("old", hidden), ("S", rows)):
        sheet = book.add_sheet(title)
        sheet.visibility = int(title == "old")
        for r, row in enumerate(contents):
            for c, value in enumerate(row):
                if str(value).startswith("#"):
                    sheet.row(r).set_cell_error(c, {"#N/A": 0x2A, "#REF!": 0x17}[value])
                elif value is not None:
                    sheet.write(r, c, xlwt.Formula(value[1:]) if str(value).startswith("=") else value)
    sheet.merged_ranges.extend(merges)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods_cell(value, spans):
    if value is None:
        return "<table:table-cell/>"
    kind = (
        'office:value-type="string"' if isinstance(value, str) else f'office:value-type="float" office:value="{value}"'
    )
    if str(value).startswith("="):
        return f'<table:table-cell table:formula="of:{value}"/>'
    if str(value).startswith("#"):
        kind += ' table:formula="of:=X()" office:string-value="" calcext:value-type="error"'
    return f"<table:table-cell {kind} {spans}><text:p>{value}</text:p></table:table-cell>"


def ods(rows, merges=(), more=""):
    """As LibreOffice writes it."""
    spans = {
        (top, left): f'table:number-rows-spanned="{bottom - top + 1}" table:number-columns-spanned="{right - left + 1}"'
        for top, bottom, left, right in merges
    }
    lines = (
        "".join(ods_cell(value, spans.get((r, c), "")) for c, value in enumerate(row)) for r, row in enumerate(rows)
    )
    body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces} xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:'
            f'xmlns:calcext:1.0"><office:body><office:spreadsheet><table:table table:name="S">{body}{more}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return stream.getvalue()
