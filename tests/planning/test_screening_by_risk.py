"""Specimens of known risk, from their table to their pools."""

import itertools
import zipfile
from functools import cache

import numpy as np
import openpyxl
import pytest
import xlwt
from helpers import close, only, refused
from laboratory import enumerated, lab_test

from poolwise import plan
from poolwise.planning.screening.protocols import Pool

CLEAN = "specimen,risk\nA,0.01\nB,0.4\nC,0.02\nD,0.015\n"
POOLS = [(1, "A"), (1, "C"), (1, "D"), (2, "B")]


def pools_of(result):
    return list(zip(result["pool"].tolist(), result["specimen"].tolist(), strict=True))


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "specimens.csv"
    path.write_text(text, encoding=encoding)
    return path


def groupings(items):
    """Every way to put them in pools, in any order."""
    if not items:
        yield []
        return
    for count in range(len(items)):
        for mates in itertools.combinations(items[1:], count):
            rest = tuple(item for item in items[1:] if item not in mates)
            yield from ([(items[0], *mates), *others] for others in groupings(rest))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("table", [None, {3: 0.8, 12: 0.45}])
def test_the_pools_beat_every_other_grouping(seed, table):
    risks = np.random.default_rng(seed).beta(1, 7, 7)
    order, positive = tuple(np.argsort(risks).tolist()), lab_test(0.9, 0.95, table)

    @cache
    def tally(pool):
        tests, found, _ = enumerated(Pool(len(pool)), risks[list(pool)], positive)
        pays = len(pool) == 1 or len(pool) * np.prod(1 - risks[list(pool)]) >= 1
        return (tests if pays else np.inf), found.sum()

    def score(pools):
        tests, found = np.sum([tally(pool) for pool in pools], axis=0)
        return tests / found if table else tests

    # With dilution, only pools of neighbours in risk are searched.
    rivals = [pools for pools in groupings(order) if not table or sum(pools, ()) == order]
    result = plan.screen(risks={"risk": risks}, sensitivity=0.9, specificity=0.95, dilution=table)
    chosen = [tuple(result["row"][result["pool"] == pool] - 1) for pool in np.unique(result["pool"])]
    assert score(chosen) == close(min(map(score, rivals)), 1e-12)
    tests, found = np.sum([tally(pool) for pool in chosen], axis=0)
    figures = only(result.more_tables["Expected figures"])
    assert [figures["tests_per_individual"], figures["sensitivity"]] == close([tests / 7, found / risks.sum()], 1e-12)


@pytest.mark.parametrize(
    "accuracy", [{}, {"sensitivity": "45/50", "specificity": "0.9..1"}, {"dilution": "ct:30,4,37"}]
)
@pytest.mark.parametrize("risk", [0.01, 0.3])
def test_equal_risks_get_dorfmans_pools(risk, accuracy):
    best = next(iter(plan.screen(prevalence=risk, **accuracy)))
    result = plan.screen(risks={"risk": np.full(450 * best["size"], risk)}, **accuracy)
    assert set(result["size"]) == {best["size"]}
    figures = only(result.more_tables["Expected figures"])
    assert figures == close({name: best[name] for name in figures}, 1e-10)


def test_every_specimen_gets_one_pool():
    risks = np.append(np.random.default_rng(1).beta(0.3, 20, 9000), [0, 0, 1, 1])
    result = plan.screen(risks={"id": np.arange(len(risks)), "risk": risks}, max_size=30)
    assert sorted(map(int, result["specimen"])) == list(range(len(risks)))
    assert (risks[result["specimen"].astype(int)] == result["risk"]).all()
    assert (np.bincount(result["pool"])[result["pool"]] == result["size"]).all()
    assert result["size"].max() == 30
    assert (result["size"][result["risk"] > 0.5] == 1).all()
    assert result.pictures[0][0].lines[0].y[0] == 30


def test_each_specimen_has_the_least_sensitivity():
    risks, table = np.linspace(0.001, 0.03, 20), {3: 0.9, 12: 0.5}
    result = plan.screen(risks={"risk": risks}, dilution=table, min_sensitivity=0.75)
    assert 1 < result["size"].max() < plan.screen(risks={"risk": risks}, dilution=table)["size"].max()
    for pool in np.unique(result["pool"]):
        own = result["risk"][result["pool"] == pool]
        assert (enumerated(Pool(len(own)), own, lab_test(table=table))[1] / own).min() >= 0.75


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, {}),
        ("Risks for Monday\n\nSample ID;RISK\nA;0,01\n\nB;0,4\nC;0,02\nD;0,015\n\nMade by the lab\n", {}),
        ("id\trisk\nA\t1%\nB\t40%\nC\t2 %\nD\t1.5%\n", {}),
        (CLEAN + "Total,0.445\nMean,0.111\n", {}),
        ("tube,p (%)\nA,1\nB,40\nC,2\nD,1.5\n", {"specimen_id": "tube", "risk_column": "p (%)", "risk_per": 100}),
    ],
)
def test_a_file_reads_as_people_save_it(tmp_path, text, options):
    result = plan.screen(risks=saved(tmp_path, text, "utf-16"), **options)
    assert pools_of(result) == POOLS
    assert result["risk"] == close([0.01, 0.02, 0.015, 0.4], 1e-15)
    assert result.accounts[0].used == 4


@pytest.mark.parametrize(
    ("cells", "per"),
    [
        ([(0.01, "0%"), (0.4, "0%"), (0.02, "0.00%"), (0.015, "0.0%")], 100),
        ([(0.01, "0%"), (0.4, "0%"), (0.02, "0.00%"), (0.015, "0.0%")], None),
        ([(1, "General"), (0.4, "0%"), ("2", "0%"), ("1.5%", "@")], 100),
        ([(1, '0"%"'), (40, r"0\%"), (0.02, "0%"), (1.5, '0.0" %"')], None),
        ([(10, "0_%"), (0.4, "0%"), (20, "0"), (15, "0")], 1000),
    ],
)
def test_a_workbooks_cell_is_read_as_it_shows(tmp_path, cells, per):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Monday")
    for row in (["Risks"], [], ["id", "risk %"]):
        sheet.append(row)
    for row, name, (value, number_format) in zip((4, 6, 7, 8), "ABCD", cells, strict=True):
        sheet.cell(row, 1, name)
        sheet.cell(row, 2, value).number_format = number_format
    book.save(tmp_path / "risks.xlsx")
    result = plan.screen(risks=tmp_path / "risks.xlsx", risk_column="risk %", risk_per=per)
    assert pools_of(result) == POOLS
    assert result["risk"] == close([0.01, 0.02, 0.015, 0.4], 1e-15)


def test_an_ods_percentage_is_not_divided_again(tmp_path):
    def row(kind, value, shown, repeats=1):
        cell = f'<table:table-cell office:value-type="{kind}" office:value="{value}"><text:p>{shown}</text:p>'
        return f'<table:table-row table:number-rows-repeated="{repeats}">{cell}</table:table-cell></table:table-row>'

    header = '<table:table-cell office:value-type="string"><text:p>risk</text:p></table:table-cell>'
    rows = row("percentage", 0.01, "1%", 2) + row("float", 2, "2") + row("percentage", 0.5, "50%")
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile(tmp_path / "risks.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="A">'
            f"<table:table-row>{header}</table:table-row>{rows}"
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert plan.screen(risks=tmp_path / "risks.ods", risk_per=100)["risk"] == close([0.01, 0.01, 0.02, 0.5], 1e-15)


def test_a_workbook_whose_formats_are_unknown_is_not_guessed_at(tmp_path):
    book, path = xlwt.Workbook(), tmp_path / "risks.xls"
    sheet = book.add_sheet("A")
    for row, value in enumerate(["risk", 0.01, 0.5]):
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str="0%"))
    book.save(path)
    with refused("leave out --risk-per"):
        plan.screen(risks=path, risk_per=100)
    assert plan.screen(risks=path)["risk"].tolist() == [0.01, 0.5]


def test_the_limit_on_size_is_put_down_to_its_cause():
    options = {"risks": {"risk": np.linspace(0.001, 0.03, 200)}, "dilution": "ct:30,4,37"}
    free, held, slack = (plan.screen(**options, min_sensitivity=least) for least in (None, 0.8, 0.3))
    assert held["size"].max() < free["size"].max() == slack["size"].max()
    assert "because of `min_sensitivity`" in held.notices[0]
    assert "this dilution" in slack.notices[0]
    assert "`min_sensitivity`" in free.notices[1]
    assert "lower bound" in free.summary


def test_a_specimen_without_an_id_is_known_by_its_row(tmp_path):
    result = plan.screen(risks=saved(tmp_path, "Title,\nrisk,ward\n0.5,x\n,\n0.01,y\n0.01,y\n"))
    assert (result["row"].tolist(), result["pool"].tolist()) == ([5, 6, 3], [1, 1, 2])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN + "E,\n", {}, "row 6, column 'risk': a blank is no risk"),
        (CLEAN + "E,high\n", {}, "'high' is not a number. Write a risk"),
        (CLEAN + "E,12\n", {}, "not a chance from 0 to 1.*--risk-per 100"),
        (CLEAN + "A,0.1\n", {}, "row 6.*also the id of an earlier row"),
        (CLEAN + ",0.1\n", {}, "is no id"),
        (CLEAN + "Total,0.9\n", {}, "labelled as a total"),
        ("id,risk %\nA,0.5\n", {"risk_column": "risk %"}, "--risk-per 100 if 2 means 2%"),
        ("id,p\nA,0.5\n", {}, "no column 'risk' for --risk-column"),
        (CLEAN, {"risks_sheet": "one"}, "Leave out --risks-sheet"),
        (CLEAN, {"prevalence": 0.01}, "--prevalence cannot go with --risks"),
        (CLEAN, {"scheme": "array"}, "unless it is dorfman"),
        (CLEAN, {"size": 5}, "Give --max-size"),
        (CLEAN, {"sensitivity": 0.8, "min_sensitivity": 0.9}, "alone finds 80%"),
    ],
)
def test_bad_input_is_refused(tmp_path, text, options, message):
    with refused(message):
        plan.screen(risks=saved(tmp_path, text), **options)
