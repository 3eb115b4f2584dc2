"""The forms: that they reach every option, read numbers in their units, and put each message beside its field."""

import io
import re

import openpyxl
import pytest
from helpers import FAULTS, csv_rows, real_file
from web_helpers import EXAMPLES, FLAG, Client, text_of

import poolwise
from poolwise.api.registry import COMMANDS
from poolwise.web.tasks import TASKS

COLUMNS = {"size": "size", "result": "result"}
TRAPS = {"catch.0.right": "catch", "visit": ["trap", "date"]}
SAMPLE = {"positives": "3", "pools": "24", "size": "7"}
WORKING = {
    "calculator": SAMPLE,
    "estimate": {},
    "compare": {"between": "zone"},
    "check": {},
    "vector-index": TRAPS,
    "report": {**TRAPS, "date": "date", "per": "1000"},
    "backtest": {"date": "date", "by": "zone"},
    "regress": {"formula": "result ~ zone"},
    "risk": {"prevalence": "1", "pools": "10", "size": "10"},
    "simulate": {"prevalence": "1", "pools": "10", "size": "10"},
    "plan-precision": {"prevalence": "1", "margin": "0.5", "size": "20"},
    "plan-power": {"prevalence": "0.2", "threshold": "1", "size": "20"},
    "plan-detect": {"prevalence": "1"},
    "plan-accept": {"good": "0.1", "bad": "1", "size": "50"},
    "plan-screen": {"prevalence": "1"},
    "plan-prior": {"guess": "0.5", "at_most": "2"},
}


@pytest.fixture(scope="module")
def client():
    return Client()


@pytest.fixture(scope="module")
def working(client):
    pools, traps = (client.upload((EXAMPLES / name).read_bytes(), name) for name in ("pools.csv", "traps.csv"))

    def entries(task):
        tables = {"data": pools, "traps": traps, **COLUMNS} if TASKS[task].reads_pools else {}
        return tables | WORKING[task]

    return entries


def chosen(form, name):
    selects = re.findall(rf'<select [^>]*name="{name}".*?</select>', form, re.DOTALL)
    return [value for select in selects for value in re.findall(r'value="([^"]+)" selected', select)]


def test_every_command_that_analyses_or_plans_is_offered():
    left_out = {entry.name for entry in COMMANDS} - {task.entry.name for task in TASKS.values()}
    assert left_out == {"reproduce", "example", "serve"}


@pytest.mark.parametrize("task", TASKS)
def test_every_option_has_a_field_in_plain_words_and_the_answer_names_no_flag(client, working, task):
    form = client.form(task, working(task))
    offered = set(re.findall(r'data-option="(\w+)"', form))
    assert offered == {name for name, option in TASKS[task].options.items() if not option.sheet_of}
    assert not FLAG.search(text_of(form))
    assert not re.search(r"COL\b|NAME\b", text_of(form))
    assert not FLAG.search(text_of(client.answer(task, working(task))))


@pytest.mark.parametrize("task", TASKS)
def test_every_number_has_a_unit(task):
    for name, control in TASKS[task].controls.items():
        is_number = re.fullmatch(r"(COL\|)?([NPTWRAC]|COST|MEAN|VAR|MSE)(,.*|\|LOW.*)?", control.option.metavar or "")
        if is_number and control.kind != "choice":
            assert control.option.unit, name


@pytest.mark.parametrize("task", TASKS)
def test_a_mistake_in_any_field_is_told_beside_it_in_its_own_words(client, working, task):
    for name, control in TASKS[task].controls.items():
        if control.option.unit and control.kind in ("text", "columns"):
            entry = name + ".number" * (control.kind == "columns")
            for mistake in ("2o", "-3", "1e30"):
                beside, message = client.problem(task, working(task) | {entry: mistake})
                assert (beside, control.option.label in message) == (name, True), message
                assert not FLAG.search(message)
                assert not re.search(r"\de[+-]\d|column|file", message), message


@pytest.mark.parametrize("path", sorted(FAULTS.glob("*.*")), ids=lambda path: path.name)
def test_no_message_about_a_faulty_file_names_a_flag(client, path):
    entries = {"data": client.upload(path.read_bytes(), path.name)}
    form = client.form("estimate", entries)
    entries |= {name: chosen(form, name) for name in ("size", "result", "positives", "pools", "sheet")}
    problem = client.problem("estimate", entries)
    words = problem[1] if problem else text_of(client.answer("estimate", entries))
    assert not FLAG.search(words), words
    assert "calamine" not in words.lower()


def test_numbers_are_read_in_the_unit_beside_them(client):
    def row(task, **entries):
        return csv_rows(client.file(task, entries).text)[0]

    lot = {"positives": "1", "pools": "10", "size": "100", "threshold": "0.05"}
    assert '<span class="unit">%</span>' in re.search(r'<input id="threshold".*', client.form("calculator", lot))[0]
    assert row("calculator", **lot, per="100")["verdict"] != "below"
    assert (
        int(row("plan-detect", prevalence="0.05", size="10")["pools"])
        == poolwise.plan.detect(prevalence=0.0005, size=10)["pools"][0]
    )
    expected = row("calculator", **SAMPLE, sensitivity="90%")
    for spelling in ("90", "0.9", "0,90", "90 %", "90,0"):
        assert row("calculator", **SAMPLE, sensitivity=spelling) == expected
    assert "1% or 100%" in client.problem("calculator", SAMPLE | {"sensitivity": "1"})[1]
    assert row("calculator", **SAMPLE, sensitivity="85..95") == row("calculator", **SAMPLE, sensitivity="0.85..0.95")


def test_a_spelling_means_the_same_in_every_field(client):
    counts = [("calculator", SAMPLE, "pools"), ("plan-detect", {"prevalence": "1"}, "population")]
    counts += [("plan-detect", {"prevalence": "1"}, "size"), ("risk", WORKING["risk"], "pools")]
    for task, entries, name in counts:
        beside, message = client.problem(task, entries | {name: "10,000"})
        assert (beside, "10000" in message) == (name, True), message
    ranges = [("plan-precision", {"margin": "1"}, "prevalence"), ("plan-screen", {}, "prevalence")]
    for task, entries, name in [*ranges, ("calculator", SAMPLE, "specificity")]:
        for mistake in ("0.5%-2%", "0.1%...2%", "0.5-2"):
            assert "two dots" in client.problem(task, entries | {name: mistake})[1]


@pytest.mark.parametrize(
    ("folder", "pools", "traps", "expected"),
    [
        (
            "chicago-portal",
            "wnv.csv",
            None,
            {
                "size": ["NUMBER OF MOSQUITOES"],
                "result": ["RESULT"],
                "week": ["WEEK"],
                "date": [],
                "trap": ["TRAP"],
                "lon": ["LONGITUDE"],
            },
        ),
        (
            "fort-collins-2025",
            "wnv-s_database_update.csv",
            "culex_database_update.csv",
            {
                "size": ["total"],
                "result": ["test_code"],
                "by": ["zone"],
                "species": ["spp"],
                "catch.0.right": ["total"],
                "visit": ["trap_id", "trap_date"],
            },
        ),
        (
            "fort-collins-2014-cdc-addin",
            "pools.derived.csv",
            "traps.derived.csv",
            {"size": ["Total"], "date": ["Trap Date"], "year": [], "visit": ["Trap Number", "Trap Date"]},
        ),
        (
            "vectorsurv-sample",
            "sample_pools.csv",
            "sample_collections.csv",
            {
                "size": ["num_count"],
                "result": ["test_status_name"],
                "nights": ["trap_nights"],
                "trap_count": ["num_trap"],
            },
        ),
    ],
)
def test_real_programmes_columns_are_suggested(client, folder, pools, traps, expected):
    files = {
        name: client.upload(real_file(f"{folder}/{file}").read_bytes())
        for name, file in (("data", pools), ("traps", traps))
        if file
    }
    form = client.form("report", files)
    assert {name: chosen(form, name) for name in expected} == expected


def test_a_choice_stands_against_a_suggestion_unless_the_file_lacks_it(client):
    data = client.upload(b"zone,n,size,result,year,week,date\nA,1,2,0,2025,3,2025-01-15\n")
    form = client.form("report", {"data": data, "size": "n", "by": "", "date": "date", "result": "gone", "lat": "gone"})
    assert [chosen(form, name) for name in ("size", "by", "week", "result", "lat")] == [
        ["n"],
        [],
        [],
        ["result"],
        ["gone"],
    ]
    assert "gone (not in this table)" in form


def test_a_size_column_headed_by_a_number_is_the_column(client):
    entries = {"data": client.upload(b"2024,result\n10,1\n10,0\n"), "size": "2024", "result": "result"}
    assert csv_rows(client.file("estimate", entries).text)[0]["individuals"] == "20"
    assert "--size column:2024" in client.answer("estimate", entries)


@pytest.mark.parametrize(
    ("task", "entries"),
    [("compare", {"between": "zone"}), ("vector-index", {"species": "species"}), ("estimate", {"cluster": "trap"})],
)
def test_a_stratum_may_also_be_compared_or_be_the_species_or_cluster(client, working, task, entries):
    (column,) = entries.values()
    doubled = client.file(task, working(task) | entries | {"by": column}).text
    assert doubled == client.file(task, working(task) | entries | {"per_cluster": "on"}).text


def test_the_sheet_that_is_shown_is_the_one_that_is_used(client):
    book = openpyxl.Workbook()
    book.create_sheet("Pools").append(["Number tested", "Outcome"])
    for row in ([10, "positive"], [10, "negative"]):
        book["Pools"].append(row)
    book.save(contents := io.BytesIO())
    form = client.form("estimate", entries := {"data": client.upload(contents.getvalue(), "a.xlsx")})
    entries |= {name: chosen(form, name) for name in ("sheet", "size", "result")}
    assert entries["sheet"] == ["Pools"]
    assert csv_rows(client.file("estimate", entries).text)[0]["individuals"] == "20"
    openpyxl.Workbook().save(contents := io.BytesIO())
    assert "is empty" in client.form("estimate", {"data": client.upload(contents.getvalue(), "empty.xlsx")})
    damaged = text_of(client.form("estimate", {"data": client.upload(contents.getvalue()[:900], "cut.xlsx")}))
    assert "cut.xlsx cannot be read as a workbook: it is damaged" in damaged


def test_the_header_row_can_be_picked(client):
    data = client.upload(b"Lab,Town,Officer\n2023,2024,2025\n10,1,A\n10,0,A\n")
    assert "Officer</option>" in client.form("estimate", {"data": data})
    entries = {"data": data, "data.header": "1", "size": "2023", "result": "2024"}
    assert "Officer</option>" not in client.form("estimate", entries)
    assert csv_rows(client.file("estimate", entries).text)[0]["pools"] == "2"


def test_the_columns_are_listed_in_the_encoding_that_is_given(client):
    data = client.upload("strefa łąk,size,result\nA,10,1\n".encode("cp1250"))
    assert "strefa łąk</option>" in client.form("estimate", {"data": data, "encoding": "cp1250"})
    assert 'data-option="encoding"' in client.form("estimate", {"data": data, "encoding": "nonsense"})


def test_a_filter_left_unfinished_stops_the_run_and_a_label_may_hold_a_comma(client):
    data = client.upload(b'town,size,result\n"Ely, NV",10,1\nEly,10,0\nNV,10,0\nReno,10,0\n')
    entries = {"data": data, **COLUMNS, "where.0.column": "town"}
    assert client.problem("estimate", entries)[0] == "where"
    entries |= {"where.0.labels": ["Ely, NV", "Reno"]}
    assert csv_rows(answer := client.file("estimate", entries).text)[0]["pools"] == "2"
    saved = {"file": (io.BytesIO(client.file("estimate", entries, "toml").data), "a.toml")}
    loaded = [
        tuple(entry)
        for name, each in client.post("/estimate/settings", saved).json.items()
        if name != "data"
        for entry in each
    ]
    assert client.file("estimate", [("data", data), *loaded]).text == answer


def test_tables_are_stacked_and_joined(client):
    parts = [client.upload(b"trap,size,result\nT1,10,%d\nT2,10,0\n" % result, f"{result}.csv") for result in (0, 1)]
    entries = {"data": parts, "join": client.upload(b"site,zone\nT1,N\nT2,S\n", "traps.csv"), **COLUMNS}
    assert '<option value="zone"' in client.form("estimate", entries)
    rows = csv_rows(client.file("estimate", entries | {"on.0.left": "trap", "on.0.right": "site", "by": "zone"}).text)
    assert [(row["zone"], row["pools"], row["positives"]) for row in rows] == [("N", "2", "1"), ("S", "2", "0")]


def test_several_viruses_are_not_added_up_unasked(client):
    data = client.upload(b"virus,size,result\nWNV,10,1\nSLEV,12,0\nWNV,7,0\n")
    assert chosen(client.form("estimate", {"data": data}), "where.0.column") == ["virus"]
    assert client.problem("estimate", {"data": data, "where.0.column": "virus"})[0] == "where"
    assert not chosen(client.form("estimate", {"data": data, "by": "virus"}), "where.0.column")


def test_every_species_needs_its_column_of_catches(client):
    pools = client.upload(b"species,size,result\npipiens,10,1\ntarsalis,10,0\n")
    files = {"data": pools, "traps": client.upload(b"trap,Cx pipiens,Cx tarsalis\nA,30,20\n")}
    form = client.form("vector-index", files)
    assert [chosen(form, f"catch.{row}.right") for row in (0, 1)] == [["Cx pipiens"], ["Cx tarsalis"]]
    one = files | {"species": "species", "catch.0.left": "tarsalis", "catch.0.right": "Cx tarsalis"}
    beside, message = client.problem("vector-index", one)
    assert (beside, "with a line for 'pipiens'" in message) == ("catch", True)


def test_a_risk_below_one_needs_its_sign(client):
    assert "0.5% or 50%" in client.problem("plan-accept", WORKING["plan-accept"] | {"producer_risk": "0.5"})[1]
    assert client.problem("plan-accept", WORKING["plan-accept"] | {"producer_risk": "0.5%"}) is None


def test_a_regression_needs_no_formula(client):
    data = client.upload((EXAMPLES / "survey.csv").read_bytes().replace(b"rain", b"rain (mm)"))
    ticked = client.file("regress", {"data": data, "result": "result", "formula.terms": ["region", "rain (mm)"]}).text
    assert ticked == client.file("regress", {"data": data, "formula": "result ~ region + `rain (mm)`"}).text


def test_a_sex_written_by_its_initial_is_asked_about(client):
    data = client.upload(b"sex,size,result\nFemale,10,1\nF,10,0\nM,10,0\n")
    entries = {"data": data, "where.0.column": "sex", "where.0.labels": "Female"}
    assert "spelled another way" in client.problem("estimate", entries)[1]
    assert client.problem("estimate", entries | {"where.0.labels": ["Female", "F"]}) is None
