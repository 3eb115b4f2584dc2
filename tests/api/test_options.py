"""Options that cannot go together are refused, and nothing that a user types gives a traceback."""

import io
import random

import pytest
from helpers import refused

import poolwise
from poolwise import InputError, plan

DATA = {"g": ["a", "b", "b", "a"], "x": [1.0, 2, 3, 5], "size": [5, 5, 10, 10], "result": [1, 0, 1, 0]}
TYPED = {"positives": 1, "pools": 5, "size": 5}
PIECES = [
    *"0123456789.,-+/:;= %eE!()*~`'\"\\\n\0xg",
    "beta",
    "pool-beta:",
    "inf",
    "nan",
    "1e999",
    "2024",
    "Jul",
    "T",
    "é",
    "²",
    "٣",
    "result",
    "log(",
    "..",
]


@pytest.mark.parametrize(
    ("function", "options", "flag"),
    [
        (poolwise.estimate, TYPED | {"by": "g"}, "--by"),
        (poolwise.estimate, TYPED | {"estimator": "mle", "prior": "jeffreys"}, "--prior"),
        (poolwise.estimate, TYPED | {"interval": "blaker", "bound": "upper"}, "two sides"),
        (poolwise.estimate, TYPED | {"estimator": "mir", "sensitivity": 0.9}, "mir"),
        (poolwise.estimate, TYPED | {"sensitivity": 0.5, "specificity": 0.5}, "add up"),
        (poolwise.estimate, TYPED | {"threshold": 5}, "--per"),
        (poolwise.estimate, TYPED | {"pools": "10,000"}, "thousands"),
        (poolwise.estimate, TYPED | {"size": "5,10"}, "equally long"),
        (poolwise.estimate, {"data": DATA, "period": "month"}, "--period"),
        (poolwise.estimate, {"data": DATA, "totals": True}, "--totals"),
        (poolwise.estimate, {"data": DATA, "by": "g", "history": 2}, "--history"),
        (poolwise.estimate, {"data": DATA, "by": ["g", "G"]}, "twice"),
        (poolwise.estimate, {"data": DATA, "sheet": "one"}, "--sheet"),
        (poolwise.estimate, {"data": DATA, "result": "result", "positives": "x", "pools": 9}, "--result"),
        (poolwise.estimate, {"data": DATA, "label": ["1=skip", "1=negative"]}, "--label"),
        (poolwise.estimate, {"data": DATA, "cluster": "g", "prior": "jeffreys"}, "--prior"),
        (poolwise.estimate, {"data": DATA, "cluster": "g", "interval": "exact"}, "--interval"),
        (poolwise.estimate, {"data": DATA, "per_cluster": True}, "--per-cluster"),
        (poolwise.regress, {"data": DATA, "formula": "result ~ x", "retest": "g"}, "--retest"),
        (poolwise.risk, {"prevalence": 0.1, "pools": 5, "size": 5, "seed": 1}, "--seed"),
        (poolwise.risk, {"prevalence": 0.1, "pools": 5, "size": 5, "prior": "learn"}, "learn"),
        (plan.precision, {"prevalence": 0.1, "width": 0.1, "budget": 5}, "--budget"),
        (plan.precision, {"prevalence": 0.1, "width": 0.1, "cost_cluster": 5}, "--cost-cluster"),
        (plan.power, {"prevalence": 0.1, "threshold": 0.2, "bound": "lower"}, "--bound"),
        (plan.detect, {"prevalence": 0.1, "icc": 0.1, "population": 500}, "--population"),
        (plan.prior, {"guess": 0.1, "at_most": 0.2, "pools": 5}, "--pools"),
    ],
)
def test_refused(function, options, flag):
    with refused(flag):
        function(**options)


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="levle"):
        poolwise.estimate(**TYPED, levle=0.9)


def file_of(text):
    return io.BytesIO(f"size,result\n5,1\n{text}".encode())


FUZZED = {
    "size cell": lambda text: poolwise.estimate(DATA | {"size": [text, 5, 5, 5]}),
    "result cell": lambda text: poolwise.estimate(DATA | {"result": [text, 0, 1, 0]}),
    "label cell": lambda text: poolwise.estimate(DATA | {"g": [text, "1", "2.5", None]}, by="g"),
    "date cell": lambda text: poolwise.estimate(DATA | {"g": [text] * 4}, date="g"),
    "file": lambda text: poolwise.estimate(file_of(text)),
    "prior": lambda text: poolwise.estimate(**TYPED, prior=random.Random(text).choice(["", "beta:", "beta:2,"]) + text),
    "where": lambda text: poolwise.estimate(DATA, where=random.Random(text).choice(["", "g=", "x!="]) + text),
    "merge": lambda text: poolwise.estimate(DATA, by="g", merge=text),
    "level": lambda text: poolwise.estimate(**TYPED, level=text),
    "pools": lambda text: poolwise.estimate(**TYPED | {"pools": text}),
    "formula": lambda text: poolwise.regress(DATA, formula="result ~" + text),
    "design": lambda text: poolwise.risk(prevalence=1e-9, design=text),
}


@pytest.mark.parametrize("name", FUZZED)
def test_fuzzed_text_gives_a_result_or_a_clear_error(name):
    generator, messages = random.Random(name), []
    for _ in range(700):
        try:
            assert len(FUZZED[name]("".join(generator.choices(PIECES, k=generator.randint(0, 6)))))
        except InputError as error:
            messages.append(str(error))
    assert all(message.endswith(".") and len(message) < 450 for message in messages)
