import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from helpers import CHICAGO, close, only, real_file, refused, sample
from reading_tools import read

import poolwise

CLEAN = "zone,size,result,se\nSüd,10,positive,0.9\nSüd,25,negative,0.95\nCôte,1000,negative,0.9\nCôte,5,positive,0.9\n"
COLUMNS = {
    "zone": ["Süd", "Süd", "Côte", "Côte"],
    "size": [10, 25, 1000, 5],
    "result": [1, 0, 0, 1],
    "se": [0.9, 0.95, 0.9, 0.9],
}
OPTIONS = {"by": "zone", "sensitivity": "se"}
EXPECTED = poolwise.estimate(COLUMNS, **OPTIONS).to_dict()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "cp1252 with decimal commas": EUROPEAN.encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "title": ("Pools, week 9; final\n\n;;;\n" + EUROPEAN).encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "case and spacing": CLEAN.replace("zone,size,result", " ZONE , Size,RESULT ")
    .replace("positive", " POS")
    .replace("negative", "Not  Detected")
    .replace("Süd,25", " Süd ,25")
    .encode(),
    "number spellings": CLEAN.replace("1000", '"1,000"').replace("10,", "10.0,").replace("0.95", "95%").encode(),
    "trailing separators": CLEAN.replace("e,0.9\n", "e,0.9,\n").encode(),
    "notes": CLEAN.replace("se\n", "se,note\n")
    .replace("0.95", '0.95,5" trap')
    .replace("Côte,5,", 'Côte, "5",')
    .encode(),
}


def workbook(rows, **sheets):
    book = openpyxl.Workbook()
    for sheet, contents in ((book.active, rows), *((book.create_sheet(name), more) for name, more in sheets.items())):
        for row in contents:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture(params=["small", "large"])
def either_reader(request, monkeypatch):
    """Large files go through polars; the threshold is lowered so that small ones do too."""
    if request.param == "large":
        monkeypatch.setattr("poolwise.tables.sources.delimited._SMALL_FILE", 0)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(name, either_reader):
    result = read(VARIANTS[name], **OPTIONS)
    assert result.to_dict() == EXPECTED
    assert (result.accounts[0].read, result.skipped) == (4, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("label", ["plain", "€uro", "℃", "北京"])
def test_labels_survive_their_encoding(label, encoding):
    assert only(read(f"zone,size,result\n{label},36,0\n".encode(encoding), by="zone"))["zone"] == label


def test_every_kind_of_data_gives_the_same_result(tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "p.parquet")
    (tmp_path / "p.xlsx").write_bytes(
        workbook([["Read me"]], Pools=[["A title"], [], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)])
    )
    frame = pd.DataFrame(COLUMNS)
    frames = [
        frame,
        frame.convert_dtypes(),
        frame.astype({"zone": "category"}),
        pl.DataFrame(COLUMNS).lazy().cast({"zone": pl.Categorical}),
    ]
    for data in (
        *frames,
        {name: np.array(values) for name, values in COLUMNS.items()},
        tmp_path / "p.parquet",
        str(tmp_path / "p.xlsx"),
    ):
        assert poolwise.estimate(data, **OPTIONS).to_dict() == EXPECTED


@pytest.mark.parametrize(
    "results",
    [
        [1, 0, None],
        [1.0, 0.0, np.nan],
        [True, False, pd.NA],
        np.ma.array([1, 0, 1], mask=[0, 0, 1]),
        pd.array([1, 0, None]),
    ],
)
def test_every_kind_of_blank_is_not_tested(results):
    result = poolwise.estimate({"size": [5, 5, 5], "result": results})
    assert (only(result), result.skipped) == (sample(1, 2, 5), {"not tested": 1})


def test_the_account_of_rows_adds_up(either_reader):
    text = "g,size,result\na,5,1\na,5,pending\na,0,NA\nb,5,0\na,,\na,5,Inconclusive\na,5,weak\na,5,lost\n"
    result = read(text, where="G = A", label=["weak=positive", "LOST=skip"])
    account = result.accounts[0]
    assert result.skipped == {"empty pool": 1, "not tested": 1, "pending": 1, "inconclusive": 1, "labelled skip": 1}
    assert (account.read, account.used, account.filtered, only(result)["positives"]) == (8, 2, 1, 2)
    assert account.skipped_rows["pending"].tolist() == [3]
    assert only(read(text, where={"g": ["b"]}))["pools"] == only(read(text, where="g!=a,c"))["pools"] == 1


def test_rows_of_sums_are_not_pools():
    text = "zone,size,y,n\nA,10,1,5\nA Total,10,1,5\nB,10,2,5\nGrand total,20,3,10\nchecked,,,\n"
    for data in (io.BytesIO(text.encode()), pd.read_csv(io.StringIO(text))):
        result = poolwise.estimate(data, positives="y", pools="n")
        assert (only(result)["pools"], result.skipped["total row"]) == (10, 2)


def test_labels_keep_their_form_and_sort_naturally():
    def labels(*values):
        return read("g,result\n" + "".join(f"{value},0\n" for value in values), by="g", size=1)["g"].tolist()

    assert labels(10, 9, "") == [9, 10, None]
    assert labels("007", 7, "010") == ["007", "7", "010"]
    assert labels("week 10", "Week 9", "NA") == ["NA", "Week 9", "week 10"]
    assert "differ only in case" in read("g,result\nAA,0\nAa,1\n", by="g", size=1).notices[0]
    assert read("level,result\na,0\n", by="level", size=1).columns[0] == "stratum_level"


def test_merged_labels_are_one_stratum():
    data = {"species": ["pipiens", "RESTUANS", "tarsalis"], "result": [1, 0, 0]}
    for merge in ("Culex=pipiens,restuans", "species:Culex=pipiens,restuans", {"Culex": ["pipiens", "restuans"]}):
        result = poolwise.estimate(data, size=5, by="species", merge=merge)
        assert (result["species"].tolist(), result["pools"].tolist()) == (["Culex", "tarsalis"], [2, 1])


def test_pool_ids():
    members = {"id": list("aaabb"), "result": [1, 1, 1, 0, 0], "sex": list("MFFMF")}
    assert only(poolwise.estimate(members, pool_id="id")) == sample([1, 0], 1, [3, 2])
    assert only(poolwise.estimate(members | {"size": [9, 9, 9, 4, 4]}, pool_id="id")) == sample([1, 0], 1, [9, 4])
    assert only(poolwise.estimate(members, size=9))["pools"] == 5
    with refused("keeps only some rows"):
        poolwise.estimate(members, pool_id="id", where="sex=F")
    reused = {"id": list("aaa"), "year": [1, 1, 2], "result": [1, 1, 0]}
    assert poolwise.estimate(reused, pool_id="id", by="year")["individuals"].tolist() == [2, 1]
    assert only(poolwise.estimate(reused, pool_id="id", where="year=1"))["individuals"] == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("n,result\n5,1\n", {}, "no column 'size' for --size.*'n', 'result'"),
        ("title\n\nsize,result\n5,1\n\n5,maybe\n", {}, "row 6, column 'result': 'maybe' is not a known result"),
        ("size,result\n5,clean\n5,sick\n", {}, "not known are 'clean', 'sick'"),
        ("day,size,result\n2025-07-15,5,1\n", {"where": "day=2025-W29"}, "a week or month of dates, write COL>=X"),
        ("size,result\n2.5,1\n", {}, "row 2, column 'size': '2.5' is not a whole number"),
        ("size,result\n-3,0\n", {}, "'-3' is not a whole number"),
        ("size,result\n,0\n", {}, "a blank is no pool size"),
        ("size,result\n1000001,0\n", {}, "the limit"),
        ("size;result\n1.000;0\n", {}, "decimal mark or a thousands mark"),
        ("size\tresult\n1.000\t0\n", {}, "decimal mark or a thousands mark"),
        ("place,size,result\nA,5,0\nB, C,5,1\n", {}, "row 3 has more cells than the header"),
        ('size,result,note\n5,0,"open\n5,1,x\n', {}, "stray quote"),
        ("size,Size ,result\n1,2,0\n", {"size": "SIZE"}, "2 columns named"),
        ("size,result\n", {}, "no rows"),
        ("", {}, "is empty"),
        ("size,result,se\n5,0,95\n", {"sensitivity": "se"}, "Write 0.95 or 95%"),
        ("size,y,n\n5,4,3\n", {"positives": "y", "pools": "n"}, "more positives than pools"),
        ("size,result,g\n5,0,a\n", {"where": "g=z"}, "leaves no rows.*holds 'a'"),
        ("size,result,id\n5,0,NA\n", {"pool_id": "id"}, "is no pool id"),
        ("size,result\n5,0\nsize,result\n", {}, "is the header again"),
    ],
)
def test_bad_input_is_named(text, options, message, either_reader):
    with refused(message):
        read(text, **options)


def test_workbook_cells():
    with refused("row 1503, column 'size': 'ten'"):
        read(workbook([[], ["size", "result"], *[[5, 0]] * 1500, ["ten", 1]]))
    days = workbook([["day", "size", "result"], [dt.date(2025, 7, 13), 5, True], ["2025-07-13", "5", "neg"]])
    assert only(read(days, by="day", where="day=2025-07-13"))["pools"] == 2
    two = workbook([["size", "result"], [5, 0]], Later=[["size", "result"], [7, 1]])
    with refused(r"several sheets.*--sheet"):
        read(two)
    assert only(read(two, sheet="later"))["individuals"] == 7


def test_files_past_the_limits_are_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(4 * 10**9 + 1)
    with refused("over 4 GB"):
        poolwise.estimate(tmp_path / "huge.csv")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("xl/sheet.xml", "x")
        archive.infolist()[0].file_size = 2 * 10**9
    with refused("over 1 GB"):
        read(buffer.getvalue())
    with refused("cannot be read as a workbook"):
        read(b"PK\x03\x04 damaged")


def test_chicago():
    path = real_file("chicago-portal/wnv.csv")
    result = poolwise.estimate(path, **CHICAGO, by=["SEASON YEAR", "WEEK", "SPECIES"], per=1000)
    assert (
        len(result),
        result["pools"].sum(),
        result["positives"].sum(),
        (result["note"] == "no positives").sum(),
    ) == (827, 25_295, 2121, 550)
    assert only(poolwise.estimate(path, **CHICAGO, estimator="mle", per=1000))["estimate"] == close(7.3147, 1e-5)
    by_date = poolwise.estimate(path, **CHICAGO, date="TEST DATE", period="year")
    assert by_date["pools"].tolist() == poolwise.estimate(path, **CHICAGO, by="SEASON YEAR")["pools"].tolist()


@pytest.mark.parametrize(
    ("pattern", "options", "pools", "positives"),
    [
        ("fort-collins-2025/wnv-s*", {"size": "total", "result": "test_code"}, 18_143, 1189),
        ("fort-collins-2025/weekly*", {"size": "Total", "result": "Test Result (CSU Enters)"}, 138, 26),
        (
            "fort-collins-2014*/pools*",
            {"size": "Total", "result": "Test Result (CSU enters)", "date": "Trap Date"},
            245,
            5,
        ),
        ("vectorsurv-sample/sample_pools.csv", {"size": "num_count", "result": "test_status_name"}, 2495, 33),
        ("frozen*/*.csv", {"size": 5, "pools": 13, "positives": "numPos"}, 37_050, 114),
        ("bats*/*.xlsx", {"size": 3, "result": "Coronavirus detected"}, 721, 107),
    ],
)
def test_real_files_read_as_they_are(pattern, options, pools, positives):
    row = only(poolwise.estimate(real_file(pattern), **options))
    assert (row["pools"], row["positives"]) == (pools, positives)
