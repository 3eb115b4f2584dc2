"""Every key of a config file is used, overridden, passed over with a word, or refused."""

import shutil

import pytest
from helpers import FAULTS, ROOT, cli, only, refused

import poolwise
from poolwise import plan

POOLS = 'file = "pools.csv"\n'
TYPED = {"positives": 3, "pools": 24, "size": 7}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for home in (ROOT / "src" / "poolwise" / "examples", ROOT / "tests" / "configs"):
        shutil.copytree(home, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def config(folder):
    def written(text):
        (folder / "c.toml").write_text(text)
        return "c.toml"

    return written


TRAPS = {"data": "pools.csv", "traps": "traps.csv", "species": "species", "visit": ["trap", "date"], "date": "date"}
TARSALIS = {"data": "pools.csv", "where": "species=tarsalis", "date": "date"}


@pytest.mark.parametrize(
    ("name", "function", "options"),
    [
        ("weekly", poolwise.vector_index, TRAPS | {"by": "zone", "history": 1, "threshold": 0.75}),
        ("tables", poolwise.estimate, TARSALIS | {"by": "zone", "per": 1000}),
        ("tables", poolwise.vector_index, TRAPS | TARSALIS | {"traps_where": "species=tarsalis"}),
        ("tables", poolwise.compare, TARSALIS | {"between": "zone", "period": "year"}),
        ("plans", plan.power, {"prevalence": 0.003, "threshold": 0.02, "size": 10, "sensitivity": 0.9}),
        ("plans", poolwise.risk, {"prevalence": [0.01, 0.02], "pools": 10, "size": 10, "sensitivity": 0.9}),
        ("bare_plan", plan.detect, {"prevalence": 0.01, "size": 10, "sensitivity": 0.9}),
    ],
)
def test_a_released_config_still_opens(folder, name, function, options):
    assert function(config=f"{name}.toml").to_dict() == function(**options).to_dict()


def test_filters_add_up_and_replace_only_on_their_own_column(config):
    file = config(POOLS + 'where = ["species=tarsalis", "zone=East"]\n[estimate]\nwhere = {date = "2025-08-12"}')
    expected = poolwise.estimate("pools.csv", where=["species=tarsalis", "date=2025-08-12", "zone!=East"])
    assert only(poolwise.estimate(config=file, where="Zone!=East")) == only(expected)
    assert only(poolwise.estimate(config=file, where=[])) == only(poolwise.estimate("pools.csv"))


def test_trap_filters_add_up(config):
    tables = {"data": {"size": [20, 20], "result": [1, 0]}}
    tables["traps"] = {"method": list("LLGL"), "week": [33, 33, 33, 32], "catch": [40, 60, 500, 900]}
    found = poolwise.vector_index(**tables, config=config('traps_where = ["method=L"]'), traps_where="week=33")
    assert found["abundance"][0] == 50


def test_labels_and_merges_add_up(config):
    data = {"g": list("abcd"), "size": [5] * 4, "result": ["weak", "lost", "odd", "0"]}
    file = config('label = ["weak=positive", "odd=positive"]\nmerge = ["ab=a,b", "x=c"]')
    found = poolwise.estimate(data, by="g", config=file, label=["lost=negative", "odd=negative"], merge="cd=c,d")
    assert [(row["g"], row["positives"], row["pools"]) for row in found] == [("ab", 1, 2), ("cd", 0, 2)]


def test_the_plan_table_serves_every_plan(config):
    assert plan.detect(prevalence="1%", size=10, config=FAULTS / "plan_table.toml")["pools"][0] == 44
    file = config("[plan]\nsensitivity = 0.7\npower = 0.9\n[plan.detect]\nsensitivity = 0.9")
    assert plan.detect(prevalence="1%", size=10, config=file)["pools"][0] == 34


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[plan.detct]\nsize = 5", "mean 'detect'"),
        ("[estimat]\nper = 5", "mean 'estimate'"),
        ("sensitivty = 0.5", "mean 'sensitivity'"),
        ("[plan]\nwhere = 'a=b'", "no plan takes"),
        ("[plan.detect]\nwidth = 0.1", "does not take"),
        ("max-size = 20\nmax_size = 30", "twice"),
        ("config = 'other.toml'", "no command takes"),
    ],
)
def test_what_nothing_takes_stops(config, text, message):
    with refused(message):
        plan.detect(prevalence=0.01, config=config(text))


def test_other_commands_keys_are_passed_over_with_a_word(config):
    file = config(POOLS + "per = 1000\n[serve]\nport = 9000")
    assert poolwise.estimate(config=file)["per"][0] == 1000
    assert "passed over 'per'" in poolwise.check(config=file).notices[0]
    assert "passed over 'per'" in poolwise.regress(config=file, formula="result ~ zone").notices[0]


def test_a_key_is_not_passed_over_where_the_answer_would_change(config):
    with refused("'cluster'"):
        poolwise.check("survey.csv", config=config('cluster = "village"'))
    assert len(poolwise.compare("survey.csv", between="region", config=config('[estimate]\ncluster = "village"')))
    file = config("per = 1000\nthreshold = 0.5")
    with refused("units of 'per'"):
        plan.power(prevalence=0.001, size=10, config=file)
    assert len(plan.power(prevalence=0.001, size=10, config=file, threshold="5%"))
    with refused("--threshold as well"):
        poolwise.estimate(**TYPED, config=file, per=100)
    assert poolwise.estimate(**TYPED, config=file, per=100, threshold=0.05)["verdict"][0] == "above"


def test_another_commands_threshold_and_files_are_left_alone(folder):
    done = cli("estimate", "--config", "weekly.toml", "--format", "csv")
    assert "verdict" not in done.stdout
    done = cli("estimate", "--config", "weekly.toml")
    assert (done.returncode, "'threshold', 'output'" in done.stderr, list(folder.glob("report.*"))) == (0, True, [])


DATED = {"data": {"d": ["03/04/2025"], "size": [5], "result": [0]}, "date": "d", "period": "month"}
COUNTED = {"data": {"size": [5], "y": [2]}, "positives": "y", "pools": 9}


@pytest.mark.parametrize(
    ("text", "function", "options"),
    [
        ("month_first = true", poolwise.estimate, DATED | {"day_first": True}),
        ('result = "r"\nlabel = "weak=positive"', poolwise.estimate, COUNTED),
        ('estimator = "mir"', poolwise.estimate, TYPED | {"like": "pooledinfrate"}),
        ('prior = "jeffreys"', poolwise.estimate, TYPED | {"estimator": "mle"}),
        ('estimator = "mle"', poolwise.estimate, TYPED | {"prior": "jeffreys"}),
        ("width = 0.01", plan.precision, {"prevalence": 0.02, "size": 10, "budget": 30}),
        ("confidence = 0.99", plan.detect, {"prevalence": 0.02, "size": 10, "pools": 30}),
        ("pools = 5\nsize = 5", poolwise.risk, {"prevalence": 0.02, "design": "3x10"}),
    ],
)
def test_a_flag_overrides_a_key_that_it_cannot_go_with(config, text, function, options):
    assert function(**options, config=config(text)).to_dict() == function(**options).to_dict()


def test_a_tables_output_overrides_the_format_at_the_top(config, folder):
    assert cli("estimate", "--config", config(POOLS + 'format = "json"\n[estimate]\noutput = "out.csv"')).stdout == ""
    assert (folder / "out.csv").read_text().startswith("pools,positives")
