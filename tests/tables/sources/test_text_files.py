"""A text file has one reading, whatever its size."""

import csv
import gzip
import io
import random

import pytest
from helpers import FAULTS, only
from reading_tools import read, refusal, tally

import poolwise
from poolwise.tables.sources import delimited, scanning

CELLS = [
    "10",
    "0",
    "1",
    "",
    "",
    "Süd",
    "x^",
    "a b",
    "b ",
    "#",
    '"q"',
    '""',
    '"a,b;c"',
    '"say ""x"""',
    '" "',
    "\\",
    "\t",
]
MESSY = [
    '5"',
    '"',
    ' "s"',
    '"s" ',
    '"a"b',
    " x",
    " ",
    "\0",
    "\ufeff",
    "\ufeffz",
    '"1\n2"',
    '"1\r2"',
    '","',
    "\x0c",
    "\x85",
]
LINE_ENDS = ["\n", "\r\n", "\r", "\r\r\n", "\n\n", "\r\n\r\n"]


def messy_file(rng):
    separator, mess, width = rng.choice(",;\t|"), rng.choice([0, 0, 0.03, 0.3]), rng.randint(1, 4)
    usual_end = rng.choice(LINE_ENDS[:2])

    def end():
        return rng.choice(LINE_ENDS) if rng.random() < mess + 0.05 else usual_end

    text = rng.choice(["", "", "\ufeff", "Title\r", "Title\r\r\n", '"A\ntitle"\n'])
    text += separator.join(["size", "result", "zone", "note"][:width]) + end()
    for _ in range(rng.randint(0, 6)):
        count = width if rng.random() < 0.8 else rng.randint(0, width + 3)
        row = [rng.choice(MESSY if rng.random() < mess else CELLS) for _ in range(count)]
        text += separator.join(cell if place < width or rng.random() < 0.3 else "" for place, cell in enumerate(row))
        text += end()
    return (text.rstrip("\r\n") if rng.random() < 0.3 else text).encode()


def reading(raw):
    try:
        table = delimited.open_delimited(raw, "f", ["size"], "utf-8")
    except poolwise.InputError as error:
        return None, str(error)
    columns = table.columns(list(range(len(table.header))))
    cells = [[column.items[code] for code in column.codes] for column in columns]
    head = [list(row) for row in table.head(3)]
    return type(table), (table.header, table.first_row, cells, head)


@pytest.mark.parametrize("seed", range(3))
def test_polars_takes_only_what_it_reads_as_the_csv_module_does(seed, monkeypatch):
    rng, scanned = random.Random(seed), 0
    for _ in range(300):
        raw = messy_file(rng)
        monkeypatch.setattr(delimited, "_SMALL_FILE", 10**9)
        small = reading(raw)[1]
        monkeypatch.setattr(delimited, "_SMALL_FILE", 0)
        monkeypatch.setattr(scanning, "_PART", rng.choice([0, 10, 1000]))
        kind, large = reading(raw)
        assert large == small, raw
        scanned += kind is scanning.ScannedText
    assert 60 < scanned < 240


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("Title\rsize,result,note\n10,1,\n10,1,\n", 2),
        ("Title\r\r\nsize,result,note\r\r\n10,1,\n10,1,\n", 2),
        ('size,result,note\n10,1,tube 5"\n', 1),
        ("size,result,note\r\n10,1,\r10,1,\n10,1,\r\n", 3),
        ("size,result,note\n10,1," + "long" * 50_000 + "\n", 1),
    ],
    ids=["cr", "cr cr lf", "inch mark", "mixed line ends", "long cell"],
)
@pytest.mark.parametrize("filler", [1, 50_000])
def test_size_changes_no_reading(start, expected, filler):
    assert tally(read(start + f"10,0,{'x' * 100}\n" * filler)) == (expected, expected + filler)


@pytest.mark.parametrize("filler", [1, 50_000])
def test_a_cell_past_an_empty_extra_one_stops(filler):
    assert "row 2 has more cells" in refusal(read, "size,result,n\n10,1,,,1\n" + f"10,0,{'x' * 100}\n" * filler)


@pytest.mark.parametrize(
    "text",
    [
        (FAULTS / "ditto.csv").read_text(),
        'size,result,note\n10,0,"\n10,1,"\n',
        'note,size,result\nwet,10,0\n",10,1\n",10,1\n',
        'size;note;result\r\n10;"big;neg\r\n10;;pos\r\n10;5";neg\r\n',
        'zone,species,size,result\nA,p,10,0\n",",10,1\n',
        'size,result,"note\n10,1,\n10,1,x"\n10,0,\n',
        'size,result,note\n10,0,"\n10,1\n10,1\n10,0,"\n',
    ],
)
def test_stray_quotes_swallow_no_rows(text):
    assert "stray quote" in refusal(read, text)
    assert tally(read(text.replace('"', "x")))[0] >= 1


@pytest.mark.parametrize(
    "note", ["wet\nwindy", "wet, windy,\ncold, dark, late", "\nsee tubes 3, 4, and 5\n", "a\r\n\r\nb", "1\n2"]
)
@pytest.mark.parametrize("names", [("size", "result", "note"), ("note", "size", "result"), ("size", "note", "result")])
def test_a_note_may_take_several_lines(note, names):
    writer = csv.DictWriter(stream := io.StringIO(), names)
    writer.writeheader()
    writer.writerows({"size": 10, "result": result, "note": note} for result in (1, 0, 0))
    assert tally(read(stream.getvalue())) == (1, 3)


def test_a_file_that_was_cut_off_stops():
    assert "cut off" in refusal(read, "zone,size,result\nA,10,1\nA,1")
    assert read("zone,size,result\nA,10,1\nA,1\n").skipped == {"not tested": 1}
    assert tally(read("size,result,note\n10,1,wet\n10,0")) == (1, 2)
    assert tally(read("zone,size,result\nA,10,1\nchecked by Jo")) == (1, 1)


def test_a_ditto_mark_in_a_lone_column():
    assert "stray quote" in refusal(read, 'result\n0\n"\n1\n"\n', size=5)


def test_a_title_may_be_a_columns_name():
    assert tally(read("Result\n\nid,result\na,1\nb,0\n", size=5)) == (1, 2)


def test_a_filter_does_not_hide_a_second_table():
    assert "second table" in refusal(read, "z,size,result\nA,10,1\nresult,size,z\n1,10,A\n", where="z=A")


def test_a_late_accent_decides_the_encoding():
    text = "zone,size,result\n" + "A,10,0\n" * 50_000 + "Süd,10,1\n"
    for encoding in ("utf-8", "cp1252"):
        assert read(text.encode(encoding), by="zone")["zone"].tolist() == ["A", "Süd"]
    assert only(read("zone,size,result\nЮжный,5,0\n".encode("cp1251"), by="zone", encoding="cp1251"))["zone"] == "Южный"


@pytest.mark.parametrize(
    ("contents", "kind"),
    [
        ((FAULTS / "pools.RData").read_bytes(), "an R data file"),
        (b"%PDF-1.4\nsize,result\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "a picture"),
        (gzip.compress(b"size,result\n10,1\n", mtime=0), "a compressed file"),
        (b"<!DOCTYPE html><table>", "a web page"),
    ],
    ids=range(6),
)
def test_a_file_of_another_kind_is_named(contents, kind):
    assert f"is {kind}" in refusal(read, contents)


def test_a_header_may_start_like_another_kind_of_file():
    assert tally(read("BMI,size,result\n22,10,1\n")) == (1, 1)
