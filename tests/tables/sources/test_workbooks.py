"""A workbook's cells keep their type, digits, errors and merges."""

import datetime as dt
import io

import openpyxl
import pytest
import xlsxwriter
from helpers import FAULTS, close, only
from reading_tools import read, refusal, tally
from workbook_tools import ods, ods_cell, xls, xlsx

import poolwise
from poolwise.api.preview import HeldFile, Preview

POOLS = {"size": [10, 10], "result": [1, 0], "species": ["pipiens", "tarsalis"]}
HEADER = ["size", "result", "z"]


any_format = pytest.mark.parametrize("book", [xlsx, xls, ods])


def abundance(traps, **options):
    traps = io.BytesIO(traps) if isinstance(traps, bytes) else traps
    return poolwise.vector_index(POOLS, traps=traps, **options)["abundance"][0]


@any_format
def test_an_error_reads_as_its_text(book):
    assert "row 2, column 'result': '#REF!'" in refusal(read, book([HEADER, [10, "#REF!"], [10, 0]]))
    traps = book([["a", "b"], [100, 5], ["#N/A", 5]])
    assert abundance(traps, species="species", catch=["pipiens=a", "tarsalis=b"]) == 100


def test_errors_saved_with_their_formulas():
    assert "'#REF!' is not a known result" in refusal(poolwise.estimate, FAULTS / "error_results.xlsx")
    assert abundance(FAULTS / "error_catch.xlsx", species="species", catch=["pipiens=a", "tarsalis=b"]) == 100


@any_format
def test_a_formula_with_no_saved_value_stops_only_where_it_is_used(book):
    assert "cell B3 is a formula with no saved value" in refusal(read, book([HEADER, [10, 0], [10, "=1"]]))
    assert tally(read(book([HEADER, [10, 0, "=1"], [10, 1, "=1"]]))) == (1, 2)


def test_the_zero_that_stands_in_for_a_formula_is_no_result():
    def written(*values):
        with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, HEADER)
            for row, value in enumerate(values, 1):
                sheet.write(row, 0, 10)
                sheet.write_formula(row, 1, "=IF(C1>0,1,0)", None, value)
        return stream.getvalue()

    assert "no saved value" in refusal(read, written(0, 0))
    assert tally(read(written(1, 0))) == (1, 2)


def test_tiny_numbers_keep_their_digits():
    header, *rows = openpyxl.load_workbook(FAULTS / "tiny_numbers.xlsx").active.values
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    slope = poolwise.regress(FAULTS / "tiny_numbers.xlsx", formula="result~conc")["estimate"][1]
    assert slope == close(2.31e8, 3e-3)
    assert slope == poolwise.regress(columns, formula="result~conc")["estimate"][1]


@any_format
def test_cells_keep_their_type(book):
    assert "decimal mark or a thousands mark" in refusal(abundance, book([["catch"], ["1.250"], [0.5]]))
    assert abundance(book([["catch"], [1.125], [800]])) == 400.5625
    assert read(book([HEADER, [10, 0, 1.23456789012e-10]]), by="z")["z"].tolist() == ["1.23456789012e-10"]
    assert only(read(book([HEADER, [(0.1 + 0.2) * 10, 0]])))["individuals"] == 3


def test_text_that_may_be_thousands_stops_as_in_csv():
    for traps in (FAULTS / "text_catch.xlsx", b"catch\n1.250\n800\n", {"catch": ["1.250", "800"]}):
        assert "decimal mark or a thousands mark" in refusal(abundance, traps)


def test_booleans_count_as_positives():
    for contents in (xlsx([["y"], [True], [False]]), xls([["y"], [True], [False]]), "y\nTRUE\nFALSE\n"):
        assert tally(read(contents, positives="y", pools=1, size=5)) == (1, 2)


@any_format
def test_a_merged_value_stands_in_each_of_its_rows(book):
    rows = [HEADER, [10, 0, "North"], [10, 1], [10, 1], [10, 0, "South"]]
    assert tally(read(book(rows, [(1, 3, 2, 2)]), where="z=North")) == (2, 3)
    assert tally(read(book([HEADER, [10, 1], [10], [10, 0]], [(1, 2, 1, 1)]))) == (2, 3)
    days = book([HEADER, [10, 0, "2025-07-14"], [10, 1]], [(1, 2, 2, 2)])
    assert read(days, date="z")["period"].tolist() == ["2025-W29"]


@any_format
def test_merges_make_no_new_pools(book):
    tall = book(
        [HEADER, [None], [10, 1, "A"], [None], [10, 0, "A"]], [(r, r + 1, c, c) for r in (0, 2) for c in range(3)]
    )
    assert (tally(read(tall)), read(tall).skipped) == ((1, 2), {})
    members = book([[*HEADER, "who"], [2, 1, "P", "a"], [None, None, None, "b"]], [(1, 2, c, c) for c in range(3)])
    assert "--pool-id" in refusal(read, members)
    assert tally(read(members, pool_id="z")) == (1, 1)
    assert "Unmerge" in refusal(abundance, book([["trap", "catch"], ["a", 100], ["b"]], [(1, 2, 1, 1)]))
    heading = book([["z", "size", "result"], ["North zone"], ["a", 10, 1]], [(1, 1, 0, 2)])
    assert tally(read(heading)) == (1, 1)


def test_merged_zone():
    assert tally(poolwise.estimate(FAULTS / "merged_zone.xlsx", where="z=North")) == (2, 3)


def test_a_hidden_sheet_is_read_only_by_name():
    path = FAULTS / "hidden_sheet.xlsx"
    assert tally(poolwise.estimate(path)) == tally(poolwise.estimate(path, sheet="1")) == (0, 2)
    assert tally(poolwise.estimate(path, sheet="old")) == (2, 3)
    assert tally(read(xls([HEADER, [10, 0]], hidden=[HEADER, [10, 1]]))) == (0, 1)
    only_hidden = xls([["Notes"]], hidden=[HEADER, [10, 1]])
    assert "hidden sheet: 'old'" in refusal(read, only_hidden)
    assert tally(read(only_hidden, sheet="old")) == (1, 1)


def test_an_empty_template_is_no_rival_sheet():
    contents = xlsx([HEADER, [10, 1]], change=lambda sheet: sheet.parent.create_sheet("Template", 0).append(HEADER))
    assert tally(read(contents)) == (1, 1)


def test_hidden_rows_and_percent_formats_read_as_in_csv():
    def change(sheet):
        sheet.row_dimensions[2].hidden = True
        sheet["C2"].number_format = sheet["C3"].number_format = "0%"

    contents = xlsx([HEADER, [10, 1, 0.9], [10, 0, 0.9]], change=change)
    options = {"sensitivity": "z", "where": "z=90%"}
    assert only(read(contents, **options)) == only(read("size,result,z\n10,1,90%\n10,0,90%\n", **options))


def test_dates_that_count_from_1904():
    def change(sheet):
        sheet.parent.epoch = openpyxl.utils.datetime.MAC_EPOCH

    dated = xlsx([HEADER, [10, 1, dt.date(2025, 7, 14)]], change=change)
    assert read(dated, date="z")["period"].tolist() == ["2025-W29"]
    assert "1904" in refusal(read, xlsx([HEADER, [10, 1, 44390]], change=change), date="z")


def test_a_far_cell_stops_before_the_sheet_is_loaded():
    assert "GS1048576" in refusal(poolwise.estimate, FAULTS / "far_cell.xlsx")
    gap = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    far = (
        f'<table:table-row><table:table-cell table:number-columns-repeated="200"/>{ods_cell("x", "")}</table:table-row>'
    )
    assert "nearly all empty" in refusal(read, ods([HEADER, [10, 1]], more=gap + far))
    assert tally(read(ods([HEADER, [10, 1]], more=gap))) == (1, 1)
    styled = xlsx([HEADER, [10, 1]], change=lambda sheet: setattr(sheet["GS1048576"], "number_format", "0%"))
    assert tally(read(styled)) == (1, 1)


@any_format
def test_a_workbook_that_was_cut_off_stops(book):
    contents = book([HEADER, *[[10, 1, f"site {number}"] for number in range(500)]])
    for share in (0.01, 0.2, 0.5, 0.9):
        assert "cannot be read as a workbook" in refusal(read, contents[: int(share * len(contents))])


def held(name):
    return HeldFile(name, (FAULTS / name).read_bytes())


def preview(file):
    return Preview([file], file.sheets[:1], None, None)


def test_the_preview_shows_what_a_command_reads():
    assert preview(held("notes_beside.xlsx")).columns == ["zone", "species", "size", "result"]
    assert tally(poolwise.estimate(FAULTS / "notes_beside.xlsx")) == (1, 8)
    assert held("blank_first_sheet.xlsx").sheets == ["Pools", "Sheet1"]
    assert preview(held("blank_first_sheet.xlsx")).columns == ["zone", "size", "result"]
    assert held("hidden_sheet.xlsx").sheets == ["Data"]
    assert "is empty" in refusal(preview, HeldFile("f", xlsx([])))


def test_the_preview_finds_a_header_of_any_names():
    rows = [["Pools of 2025"], ["Ort", "Anzahl", "Befund"], *[["Nord", 10, "neg"]] * 5]
    rows.insert(4, ["Süd", 10, "pos", None, "retested", "ask Jo", "late"])
    assert preview(HeldFile("f", xlsx(rows))).columns == ["Ort", "Anzahl", "Befund"]


def test_a_merged_id_and_result_are_not_counted_for_each_row():
    rows = [["Pool ID", "animal", "size", "result"], [1, "a", 2, 1], [None, "b", 2], [2, "c", 2, 0], [None, "d", 2]]
    book = xlsx(rows, [(top, top + 1, column, column) for top in (1, 3) for column in (0, 3)])
    assert "--pool-id" in refusal(read, book)
    assert tally(read(book, pool_id="Pool ID")) == (1, 2)
