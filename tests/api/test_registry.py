"""One declaration of each option and command serves Python, type checkers, the command line and the page."""

import ast
import inspect
import os
import re
import subprocess
import sys
from typing import Any, Literal, get_args, get_origin

import pytest
from helpers import ROOT

import poolwise
from poolwise.api.options.declaring import Options, Repeated, Switch, options_of
from poolwise.api.options.source import DataOption
from poolwise.api.options.strata import StrataOptions
from poolwise.api.registry import COMMANDS

SOURCE = ROOT / "src" / "poolwise"
FUNCTIONS = [*(entry.function for entry in COMMANDS), poolwise.posterior]
every_command = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)


def groups(base=Options):
    return {found for group in base.__subclasses__() for found in (group, *groups(group))}


def literals(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {name for part in get_args(annotation) for name in literals(part)}


@every_command
def test_help_and_signature_have_every_keyword(function):
    parameters = inspect.signature(function).parameters
    assert list(parameters) == list(options_of(function))
    assert re.findall(r"^(\w+) : .+\n    \S", function.__doc__, re.MULTILINE) == list(parameters)
    assert not re.search(r"--[a-z]", function.__doc__.partition("\nParameters\n")[2])


@every_command
def test_labels_tell_a_commands_options_apart(function):
    labels = [option.label for option in options_of(function).values()]
    assert len(set(labels)) == len(labels)


def valued_options():
    found = []
    for group in sorted(groups(), key=lambda group: group.__name__):
        for name, annotation in inspect.get_annotations(group, eval_str=True).items():
            option, case = getattr(group, name), f"{group.__name__}.{name}"
            if not isinstance(option, Switch | Repeated):
                found.append(pytest.param(option, annotation, id=case))
    assert len(found) > 60
    return found


@pytest.mark.parametrize(("option", "annotation"), valued_options())
def test_an_annotation_agrees_with_its_default_and_choices(option, annotation):
    passed, parsed = get_args(annotation)
    may_be_none = option.default is None and not option.required
    assert parsed is Any or (type(None) in get_args(parsed)) == may_be_none
    assert not literals(passed) or literals(passed) == set(option.choices)
    assert all(option.checked(value) is not None for value in option.choices)


def test_every_mention_and_need_names_an_option():
    options = [option for function in FUNCTIONS for option in options_of(function).values()]
    named = {name for option in options for name in (*option.needs, option.column_of, option.sheet_of) if name}
    for path in SOURCE.rglob("*.py"):
        named.update(re.findall(r"mention\(['\"](\w+)", path.read_text(encoding="utf-8")))
    assert len(named) > 30
    assert named - {option.name for option in options} <= {"format"}


def test_type_checkers_see_every_public_name():
    imports = [
        node for node in ast.walk(ast.parse((SOURCE / "__init__.py").read_text())) if isinstance(node, ast.alias)
    ]
    assert {node.asname for node in imports if node.asname == node.name} == {*poolwise.__all__, "__version__"}


def test_a_group_is_parsed_and_frozen():
    group = type("Strata", (StrataOptions, DataOption), {})(data="a.csv", by="zone")
    assert (group.by, group.date, group.day_first) == (("zone",), None, False)
    with pytest.raises(AttributeError, match="frozen"):
        group.by = ()


def test_an_error_is_worded_with_keywords():
    with pytest.raises(poolwise.InputError) as caught:
        poolwise.estimate(positives=1, pools=9, size=5, interval="blaker", bound="upper")
    error = caught.value
    assert (error.option, error.cause) == ("bound", "Blaker's interval has two sides.")
    assert error.remedy == "For a one-sided bound use interval='exact'."


def test_the_list_of_commands_loads_none_of_them():
    script = (
        "import sys, poolwise.cli.commands as c; c.root(['-h'], standalone_mode=False); print('numpy' in sys.modules)"
    )
    listing = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "vector-index" in listing
    assert listing.endswith("False\n")


USERS_SCRIPT = """
from pathlib import Path
from typing import assert_type

import numpy as np

import poolwise

fit = poolwise.regress(poolwise.example(table="survey"), formula="result ~ rain", cluster="village")
assert_type(fit, poolwise.Regression)
assert_type(fit.predict({"rain": [1.0]}, level="90%", per=1000), poolwise.Result)
fit.lr_test(poolwise.regress("survey.csv", formula="result ~ 1"))
assert_type(poolwise.regress("survey.csv", formula="result ~ rain", predict="new.csv"), poolwise.Result)
assert_type(poolwise.regress(config=Path("fit.toml")), poolwise.Result)
poolwise.estimate(positives=np.array([1, 2]), pools=[10, 20], size="5,10", estimator=["mle", "firth"], per=np.int64(9))
poolwise.estimate(Path("a.csv"), by=["zone", "year"], where={"year": [2024]}, label="weak=positive", prior=None)
poolwise.vector_index("a.csv", traps="b.csv", catch={"tarsalis": "T"}, period="month", history="2", totals=True)
poolwise.compare(data="a.csv", between="year", reference=2024, like="pooltestr")
sample = poolwise.posterior(positives=3, pools=24, size=7, prior=poolwise.Beta(1, 176))
assert_type(sample.mean(), float)
poolwise.plan.precision(prevalence=(0.01, 0.02), width="1%", estimator="mle")
poolwise.risk(prevalence=np.linspace(0.01, 0.02), pools=25, size=[5, 10])
poolwise.estimate(estimator="mlee")  # wrong
poolwise.estimate(estimator=["mle", "frith"])  # wrong
poolwise.estimate(levle=0.9)  # wrong
poolwise.estimate("a.csv", "size")  # wrong
poolwise.check(level=[0.9])  # wrong
poolwise.regress("a.csv", formula="y ~ x", link="log")  # wrong
poolwise.regress("a.csv", formula="y ~ x", predict="b.csv").aic  # wrong
poolwise.estimat  # wrong
"""


def test_a_users_mypy_accepts_right_calls_and_rejects_wrong_ones(tmp_path):
    pytest.importorskip("mypy", reason="needs mypy, from the lint extra")
    script = tmp_path / "analysis.py"
    script.write_text(USERS_SCRIPT)
    # The project's own settings and cache serve, which saves checking the libraries again.
    command = [sys.executable, "-m", "mypy", str(script)]
    environment = os.environ | {"MYPYPATH": str(SOURCE.parent)}
    report = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(USERS_SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert {int(number) for number in re.findall(r"analysis\.py:(\d+): error", report)} == wrong, report
