import json
import re

import numpy as np
import openpyxl
import polars as pl
import pytest
from helpers import read_rows, refused

import poolwise
from poolwise import InputError, plan

LABELS = ["=1+1", "<b>bold</b>", "@cmd", "$x_$", "-5", "\x1b[31m", "https://example.org"]
ODD = {"=g": [*LABELS, "untested"], "size": [7] * 8, "result": [1, 0, 0, 1, 0, 0, 0, "pending"]}
POOLS, TRAPS, SURVEY = (poolwise.example(table=name) for name in ("pools", "traps", "survey"))
RESULTS = {
    "one sample": lambda: poolwise.estimate(positives=3, pools=24, size=7, threshold="5%"),
    "no positives": lambda: poolwise.estimate(positives=0, pools=24, size=7, prior="jeffreys", prior_absent=0.9),
    "all positive": lambda: poolwise.estimate(positives=3, pools=3, size=50),
    "odd labels": lambda: poolwise.estimate(ODD, by="=g", estimator="mode,firth", threshold=0.1),
    "nothing tested": lambda: poolwise.estimate({"size": [5], "result": ["pending"]}),
    "many strata": lambda: poolwise.estimate(
        poolwise.simulate(prevalence=0.01, pools=20, size=20, runs=1000), by="run"
    ),
    "season": lambda: poolwise.estimate(POOLS, by="zone", date="date", totals=True, history=1),
    "vector index": lambda: poolwise.vector_index(
        POOLS, traps=TRAPS, species="species", visit=["trap", "date"], date="date", threshold=0.5
    ),
    "compare": lambda: poolwise.compare(ODD, between="=g"),
    "check": lambda: poolwise.check(POOLS),
    "clusters": lambda: poolwise.estimate(SURVEY, cluster="village", per_cluster=True),
    "regress": lambda: poolwise.regress(SURVEY, formula="result ~ region + rain"),
    "predict": lambda: poolwise.regress(SURVEY, formula="result ~ region", predict={"region": ["coast"]}),
    "risk": lambda: poolwise.risk(prevalence="0.001,0.01,0.1", pools=10, size=10, estimator="mode,mle"),
    "precision": lambda: plan.precision(prevalence=0.01, pools=20),
    "clustered plan": lambda: plan.precision(prevalence=0.01, icc=0.02, catch=10, periods=1, size=10, width=0.01),
    "power": lambda: plan.power(prevalence=0.01, versus=0.05, size=10),
    "detect": lambda: plan.detect(prevalence=0.01, population=300),
    "accept": lambda: plan.accept(good=0.001, bad=0.01),
    "screen": lambda: plan.screen(prevalence=0.4),
    "prior": lambda: plan.prior(prevalence=0.01, pools=10, size=10),
    "belief": lambda: plan.prior(guess=0.01, at_most=0.03),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_in_every_format(name, tmp_path):
    result = RESULTS[name]()
    for ending in ("csv", "json", "parquet", "xlsx", "html", "png"):
        result.write(tmp_path / f"out.{ending}")
    assert pl.read_parquet(tmp_path / "out.parquet").to_dict(as_series=False) == result.to_dict()
    assert (
        len(read_rows(tmp_path / "out.csv"))
        == len(json.loads((tmp_path / "out.json").read_text()))
        == len(result.to_pandas())
        == len(result)
    )
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["Results"].max_row == len(result) + 1
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    page = (tmp_path / "out.html").read_text()
    assert "Computed with poolwise" in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert result.columns[0] in repr(result)
    assert "<table>" in result._repr_html_()


def test_files_keep_full_precision_and_blanks(tmp_path):
    result = poolwise.estimate(ODD, by="=g")
    for ending in ("csv", "json", "xlsx"):
        result.write(tmp_path / f"out.{ending}")
    upper = result.to_dict()["upper"]
    assert None in upper
    assert [float(row["upper"]) if row["upper"] else None for row in read_rows(tmp_path / "out.csv")] == upper
    assert [row["upper"] for row in json.loads((tmp_path / "out.json").read_text())] == upper
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (book.sheetnames, book["Results"].freeze_panes) == (["Results", "Skipped rows", "Method"], "A2")
    np.testing.assert_allclose(
        np.array([cell.value for cell in book["Results"]["G"][1:]], float), result["upper"], rtol=1e-15
    )
    assert [cell.value for cell in book["Skipped rows"][2]] == ["The data", 8, "pending"]


def test_users_text_stays_text(tmp_path):
    result = poolwise.estimate(ODD, by="=g")
    for ending in ("csv", "xlsx", "html", "svg", "pdf"):
        result.write(tmp_path / f"out.{ending}")
    assert {"'=1+1", "'@cmd", "-5"} < {row["'=g"] for row in read_rows(tmp_path / "out.csv")}
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx")["Results"]["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert {"=g", "=1+1"} < {cell.value for cell in cells}
    for markup in ((tmp_path / "out.html").read_text(), (tmp_path / "out.svg").read_text(), result._repr_html_()):
        assert "<b>" not in markup
        assert "&lt;b&gt;bold" in markup
    assert "\x1b" not in repr(result)


def test_results_are_immutable():
    result = poolwise.estimate(positives=3, pools=24, size=7)
    with pytest.raises(ValueError, match="read-only"):
        result["estimate"][0] = 0
    with pytest.raises(AttributeError):
        result.summary = ""
    frame = result.to_pandas()
    frame.loc[0, "estimate"] = 0.0
    assert result["estimate"][0] > 0


def test_an_input_is_never_overwritten(tmp_path):
    POOLS.write(source := tmp_path / "pools.csv")
    (tmp_path / "link.csv").symlink_to(source)
    before = source.read_bytes()
    with refused("never overwritten"):
        poolwise.estimate(source).write(tmp_path / "link.csv")
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left on device"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch, failure, raised):
    def fail(_):
        raise failure

    (target := tmp_path / "out.csv").write_text("last week")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(raised):
        POOLS.write(target)
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "last week")


def test_the_plot_fits_the_result():
    kinds = {name: type(RESULTS[name]().pictures[0]).__name__ for name in ("one sample", "many strata", "season")}
    assert kinds == {"one sample": "list", "many strata": "Forest", "season": "Season"}
    curve = poolwise.posterior(positives=3, pools=24, size=7).plot().axes[0].lines[0]
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(1, abs=0.005)
