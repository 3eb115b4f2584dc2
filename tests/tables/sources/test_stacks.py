"""Several files or sheets, stacked by column name."""

import io
import os
import shlex

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from helpers import FAULTS, cli, close, csv_rows, only, refused
from reading_tools import tally

import poolwise


@pytest.fixture
def files(tmp_path):
    def write(*contents):
        paths = [tmp_path / f"{letter}.csv" for letter in "abcdef"[: len(contents)]]
        for path, text in zip(paths, contents, strict=True):
            path.write_text(text)
        return paths

    return write


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_columns_in_another_order():
    done = cli("estimate", FAULTS / "first.csv", FAULTS / "second.csv", "--estimator", "mle", "--format", "csv")
    (row,) = csv_rows(done.stdout)
    assert (row["positives"], row["pools"]) == ("1", "5")
    assert float(row["estimate"]) == close(1 - 0.8**0.1, 1e-9)
    assert "first.csv: 3 rows read, 3 used.\nsecond.csv: 2 rows read, 2 used." in done.stderr


def test_each_file_keeps_its_own_marks_and_header(files):
    paths = files(
        'date,size,result\n7/8/2025,"1,000",1\n7/14/2025,20,0\n',
        "Saison 2025\n\nRESULT;Size;Date\n0;1.000;7/8/2025\n0;5,0;14/8/2025\n",
    )
    result = poolwise.estimate(paths, date="date", period="month")
    assert [(row["period"], row["individuals"]) for row in result] == [("2025-07", 1020), ("2025-08", 1005)]
    assert list(poolwise.estimate(paths, by="date")["date"]) == ["2025-07-08", "2025-07-14", "2025-08-07", "2025-08-14"]


def test_one_file_settles_nothing_for_another(files):
    paths = files("date,size,result\n14/7/2025,10,1\n", "date,size,result\n7/8/2025,10,0\n")
    with refused(r"b\.csv, row 2, column 'date'.*--month-first"):
        poolwise.estimate(paths, date="date")
    assert list(poolwise.estimate(paths, date="date", period="month", month_first=True)["period"]) == ["2025-07"]
    with refused(r"b\.csv, row 2, column 'size': '1.000' may have a decimal mark"):
        poolwise.estimate(files("size;result\n5,0;1\n", "size;result\n1.000;0\n"))


def test_a_label_is_one_under_either_decimal_mark(files):
    paths = files("dose,size,result\n0.5,10,1\n", "dose;size;result\n0,5;10;0\n")
    assert only(poolwise.estimate(paths, by="dose"))["pools"] == 2


def test_messages_name_the_file_and_its_row(files):
    with refused(r"^b\.csv, row 4, column 'result': 'maybe'"):
        poolwise.estimate(files("size,result\n10,1\n10,0\n", "Title\nresult,size\n0,10\nmaybe,10\n"))
    with refused(r"^b\.csv has no column 'zone'"):
        poolwise.estimate(files("zone,size,result\nA,10,1\n", "size,result\n10,0\n"), by="zone")


def test_sums_and_footnotes_belong_to_their_own_file(files):
    paths = files(
        "site,pools,positives\nA,10,1\nB,20,2\n\nSource: our lab\n",
        "positives,site,pools\n1,A,7\n3,B,8\n4,Total,15\n",
        "site,pools,positives\nA,5,0\n",
    )
    result = poolwise.estimate(paths, pools="pools", positives="positives", size=10)
    assert tally(result) == (7, 50)
    assert result.skipped == {"footnote": 1, "total row": 1}
    assert [list(map(list, account.skipped_rows.values())) for account in result.accounts] == [[[5]], [[4]], []]


@pytest.mark.parametrize("seed", range(8))
def test_a_table_cut_into_files_reads_as_the_whole(seed, tmp_path):
    random = np.random.default_rng(seed)
    whole = pl.DataFrame(
        {
            "zone": random.choice(["N", "S", "E"], 60),
            "size": random.integers(1, 50, 60),
            "result": random.choice(["pos", "neg", "neg", "pending"], 60),
        }
    )
    parts, sources = [whole[:15], whole[15:40], whole[40:]], []
    for number, part in enumerate(parts):
        saved = part.select(random.permutation(part.columns).tolist()).rename(random.choice([str.upper, str.lower]))
        sources.append(tmp_path / f"{number}.csv")
        saved.write_csv(sources[-1], separator=random.choice(list(",;\t")))
    sources[seed % 3] = [parts[seed % 3], parts[seed % 3].to_dict(as_series=False)][seed % 2]
    stacked = poolwise.estimate(sources, by="zone", where="zone!=E")
    assert list(stacked) == list(poolwise.estimate(whole, by="zone", where="zone!=E"))
    for account, part in zip(stacked.accounts, parts, strict=True):
        kept = part.filter(pl.col("zone") != "E")
        assert (account.read, account.filtered) == (len(part), len(part) - len(kept))
        assert account.used == (kept["result"] != "pending").sum()


def test_the_same_file_twice_stops(files, tmp_path):
    first, copy = files("size,result\n10,1\n", "size,result\n10,1\n")
    frame = {"size": [10], "result": [1]}
    for twice in ([first, first], [first, copy], [first, os.path.relpath(first)], [frame, frame]):
        with refused("would count twice"):
            poolwise.estimate(twice)
    with refused("Standard input holds one table only"):
        poolwise.estimate(["-", "-"])


def test_files_of_one_name_are_told_apart(tmp_path):
    for year, result in (("2024", 1), ("2025", 0)):
        (tmp_path / year).mkdir()
        (tmp_path / year / "pools.csv").write_text(f"size,result\n10,{result}\n")
    paths = sorted(tmp_path.glob("*/pools.csv"))
    assert [account.source for account in poolwise.estimate(paths).accounts] == list(map(str, paths))


def test_ids_that_start_again_in_each_file_are_not_merged(files):
    paths = files("pool,result\n1,0\n1,0\n2,1\n2,1\n", "pool,result\n1,0\n1,0\n")
    with refused(r"b\.csv, row 2.*row 2 of a\.csv.*--pool-id file"):
        poolwise.estimate(paths, pool_id="pool")
    assert tally(poolwise.estimate(paths, pool_id=["pool", "file"])) == (1, 3)
    assert list(poolwise.estimate(paths, pool_id=["pool", "file"], by="file")["pools"]) == [2, 1]


def test_sheets(tmp_path):
    rows = {"May": [["size", "result"], [10, 1]], "June": [["Result", "Size"], [0, 10], [0, 10]]}
    book = workbook(tmp_path / "book.xlsx", **rows)
    other = workbook(tmp_path / "other.xlsx", July=[["size", "result"], [10, 1]])
    assert tally(poolwise.estimate(book, sheet=["May", "june"])) == (1, 3)
    assert tally(poolwise.estimate([book, other, FAULTS / "second.csv"], sheet=["May", "July"])) == (2, 4)
    with refused("names 'May' twice"):
        poolwise.estimate(book, sheet=["May", 1])
    with refused("None of the workbooks has a sheet 'Jnue'"):
        poolwise.estimate([book, other], sheet=["May", "Jnue", "July"])
    with refused("other.xlsx has no sheet 'May'"):
        poolwise.estimate([book, other], sheet="May")


def test_trap_tables_stack_too(files):
    pools, *traps = files("size,result\n10,1\n10,0\n", "trap,catch\nA,10\nB,20\n", "Catch;Trap\n60;C\n")
    done = cli("vector-index", pools, "--traps", traps[0], "--traps", traps[1], "--format", "csv")
    assert float(csv_rows(done.stdout)[0]["abundance"]) == 30
    with refused("would count twice") as caught:
        poolwise.vector_index(pools, traps=[traps[0], traps[0]])
    assert caught.value.option == "traps"


def test_a_config_lists_files_and_the_record_repeats_them(files, tmp_path):
    paths = files("size,result\n10,1\n", "size,result\n10,0\n")
    (config := tmp_path / "years.toml").write_text('file = ["a.csv", "b.csv"]\n')
    result = poolwise.estimate(config=config)
    assert tally(result) == (1, 2)
    assert shlex.split(result.record.command, posix=os.name != "nt")[2:] == list(map(str, paths))


def test_no_input_is_overwritten(files):
    paths = files("id,size,result\n1,10,1\n", "id,size,result\n2,10,0\n", "id,zone\n1,A\n2,B\n")
    before = [path.read_text() for path in paths]
    result = poolwise.estimate(paths[:2], join=paths[2], on="id", by="zone")
    for path in paths:
        with refused("input"):
            result.write(path)
    assert cli("estimate", *paths[:2], "-o", paths[1]).returncode == 2
    assert [path.read_text() for path in paths] == before


def test_an_empty_list_is_no_table():
    with refused("Give a file"):
        poolwise.vector_index([], traps=io.StringIO("catch\n1\n"))
