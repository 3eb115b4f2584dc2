"""Output says what was done, replaces no input, and comes out whatever the caller's own settings."""

import copy
import os
import pickle
import shlex
import subprocess
import sys

import matplotlib
import numpy as np
import openpyxl
import polars as pl
import pytest
from helpers import cli, refused
from test_writing import POOLS, RESULTS, SURVEY

import poolwise
from poolwise.output.display import shown
from poolwise.output.figures.pictures import Season

MINE = "size,result\n10,1\n10,0\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, descriptors and quoting")


def test_every_file_with_room_names_the_filters_the_assay_and_the_command(tmp_path):
    result = poolwise.estimate(POOLS, by="zone", where={"species": ["tarsalis"]}, sensitivity=0.9)
    for ending in ("xlsx", "html", "parquet", "png", "svg", "pdf"):
        result.write(tmp_path / f"out.{ending}")
    texts = [(tmp_path / f"out.{ending}").read_text("latin-1") for ending in ("html", "png", "svg", "pdf")]
    texts.append(str(list(openpyxl.load_workbook(tmp_path / "out.xlsx")["Method"].values)))
    texts += [str(pl.read_parquet_metadata(tmp_path / "out.parquet")), result._repr_html_()]
    assert all("poolwise estimate DATA --where" in text for text in texts)
    for text in [*texts, repr(result), " ".join(line.get_text() for line in result.plot().texts)]:
        assert "Rows where species=tarsalis" in text
        assert "sensitivity 90%" in text


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        lambda: poolwise.estimate("pools.csv", config="c.toml", where={"zone!": "East"}, prior=poolwise.Beta(1, 50)),
        lambda: poolwise.estimate(positives=np.array([1, 150]), pools=400, size=[50, 100], estimator=["mle", "firth"]),
        lambda: poolwise.plan.precision(prevalence=(0.01, 0.02), pools=10, size=10),
    ],
)
def test_the_recorded_command_repeats_the_result(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POOLS.write("pools.csv")
    (tmp_path / "c.toml").write_text('where = "species=pipiens"\nby = ["zone"]\ntotals = true')
    result = call()
    result.write("out.csv")
    (tmp_path / "c.toml").unlink()
    assert cli(*shlex.split(result.record.command)[1:], "--format", "csv").stdout == (tmp_path / "out.csv").read_text()


@posix_only
@pytest.mark.parametrize(
    "line",
    [
        "poolwise estimate - -o in.csv < in.csv",
        "cat in.csv | poolwise estimate - -o in.csv",
        "poolwise example -o in.csv",
        "poolwise simulate --prevalence 1% --pools 5 --size 5 -o in.csv",
        "ln in.csv hard.csv; poolwise estimate in.csv -o hard.csv",
        "echo 'file = \"in.csv\"' > c.toml; poolwise estimate --config c.toml -o out.csv -o in.csv",
        "echo 'per = 1' > c.json; poolwise estimate in.csv --config c.json -o c.json",
        "ln -s out.csv link.xlsx; poolwise estimate in.csv -o out.csv -o link.xlsx",
        "ln in.csv table_01.csv; poolwise reproduce -o .",
        "poolwise estimate - <&-",
        "poolwise estimate in.csv >&-",
        "poolwise estimate in.csv --format csv --format json",
    ],
)
def test_a_run_that_would_lose_something_stops(line, tmp_path):
    (tmp_path / "in.csv").write_text(MINE)
    done = in_shell(line, tmp_path)
    assert (done.returncode, done.stderr[:6], (tmp_path / "in.csv").read_text()) == (2, "Error:", MINE)
    assert not (tmp_path / "out.csv").exists()


@posix_only
@pytest.mark.parametrize(
    "line",
    [
        "poolwise example -o a.csv -o a.xlsx",
        "poolwise simulate --prevalence 1% --pools 50 --size 5 --seed $$ -o a.csv",
        "cat in.csv | poolwise estimate - -o a.csv",
        "poolwise estimate in.csv -o a.csv <&- >&- 2>&-",
    ],
)
def test_a_run_replaces_its_own_earlier_output(line, tmp_path):
    (tmp_path / "in.csv").write_text(MINE)
    assert [in_shell(line, tmp_path).returncode for _ in range(2)] == [0, 0]
    assert (tmp_path / "a.csv").stat().st_size


def in_shell(line, folder):
    script = f'poolwise() {{ {shlex.quote(sys.executable)} -m poolwise "$@"; }}; {line}'
    return subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, text=True, timeout=120)


def test_a_file_that_was_passed_open_is_an_input_too(tmp_path):
    (source := tmp_path / "in.csv").write_text(MINE)
    with source.open("rb") as stream:
        result = poolwise.estimate(stream)
    with refused("never overwritten"):
        result.write(source)


def by_labels(column, labels, **options):
    data = {column: labels, "size": [10] * len(labels), "result": [0] * len(labels)}
    return poolwise.estimate(data, by=column, **options)


@pytest.mark.parametrize("column", ["period", "age_months", "week"])
@pytest.mark.parametrize(
    "labels",
    [[-1, 0, 1], ["0", "3", "6", "12+"], ["1", "01", "2", "3"], ["0-4", "5-9", "10-14"], ["1-2-3", "W", "2-", "²"]],
)
def test_a_plot_has_every_stratum(column, labels, tmp_path):
    result = by_labels(column, labels)
    result.write(tmp_path / "x.html")
    picture = result.pictures[0]
    drawn = set(picture.periods) if isinstance(picture, Season) else picture.names
    assert len(drawn) == len(labels)


def test_a_plot_says_what_has_no_place_in_it():
    figure = by_labels("week", [1, 2, 3, None], totals=True).plot()
    assert any("not drawn: 2 rows of totals or with no week" in text.get_text() for text in figure.texts)


def test_rounding_up_to_a_power_of_ten():
    assert [shown(999.99, 3), shown(99.7, 2), shown(9999.9), shown(-999.99, 3)] == ["1,000", "100", "10,000", "-1,000"]


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_under_strict_numpy_and_after_pickling(name):
    with np.errstate(all="raise"):
        result = RESULTS[name]()
        for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
            assert (repr(twin), twin.record) == (repr(result), result.record)
            assert not twin[twin.columns[0]].flags.writeable
        assert twin.plot().axes


def test_a_posterior_under_strict_numpy_from_a_fresh_start():
    script = """
import numpy, pickle
numpy.seterr(all="raise")
import poolwise
sample = pickle.loads(pickle.dumps(poolwise.posterior(positives=300, pools=2400, size=70, prior_absent=0.5)))
for name in "pdf logpdf cdf sf ppf interval hpd".split(): getattr(sample, name)(0.9)
for name in "mean median mode std var rvs log_evidence prob_absent plot".split(): getattr(sample, name)()
print(numpy.geterr()["under"])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "raise\n"


def test_a_fit_of_an_open_file_pickles_and_still_predicts(tmp_path):
    SURVEY.write(tmp_path / "survey.csv")
    with (tmp_path / "survey.csv").open("rb") as stream:
        fit = poolwise.regress(stream, formula="result ~ log(rain)")
    assert list(pickle.loads(pickle.dumps(fit)).predict({"rain": [50]})) == list(fit.predict({"rain": [50]}))


def test_a_users_matplotlib_settings_change_no_plot(tmp_path):
    result = poolwise.estimate(POOLS, by="zone", where="species=pipiens")
    result.write(tmp_path / "plain.png")
    theirs = {"text.usetex": True, "figure.constrained_layout.use": True, "font.family": "None Such"}
    with matplotlib.rc_context(theirs | {"savefig.bbox": "tight", "axes.facecolor": "black"}):
        result.write(tmp_path / "theirs.png")
        result.plot().savefig(tmp_path / "saved_by_them.png")
        assert matplotlib.rcParams["text.usetex"]
    assert (tmp_path / "theirs.png").read_bytes() == (tmp_path / "plain.png").read_bytes()
