"""Whatever is typed for an option gives a value or an InputError, and a value that is written out reads back."""

import datetime as dt
import random
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from helpers import refused

import poolwise
from poolwise.api import registry
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import options_of
from poolwise.planning.screening.protocols import read_protocol
from poolwise.tables.formula.parser import parse_formula
from poolwise.tables.parsing import cells
from poolwise.tables.rows.filters import Filter

OPTIONS = {
    f"{entry.function_name}.{name}": option
    for entry in registry.BY_FUNCTION_NAME.values()
    for name, option in options_of(entry.function).items()
}
# One option for each parser.
DISTINCT = list({option.parser: name for name, option in OPTIONS.items()}.values())

VALID = [
    "0.95", "95%", "1,000", "5,10,25", "0.1%..2%", "45/50", "beta:1,100", "pool-beta:1,9,25", "10=0.93,50=0.8",
    "ct:25,4,40", "5x50+10x10", "24/6", "10/4+3+3", "96/8x12", "zone=A,B", 'zone!="A, B",C', "size>=10",
    "date<2025-08-14", "2025-W33", "14 Aug 2025", "weak=positive", "zone:N=NE,NW", "year=same", "column:2024",
    "y ~ a * log(b) - 1 + C(c, 'x') + I(d^2)", "y ~ s(week, k=5, cyclic=52) + (1 + x | a/b)",
]  # fmt: skip
PIECES = [
    *"0123456789.,;:/=<>!%+-*^~|()`'\" \t\n\r\0xeW_", "..", "00", "1e308", "1e-320", "1e999", "nan", "inf", "NA",
    "\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT THREE}", "\N{FULLWIDTH DIGIT FIVE}", "\N{EN DASH}", "\xa0",
    "\N{VULGAR FRACTION ONE HALF}", "9" * 30, "9" * 5000,
]  # fmt: skip
OBJECTS = [
    True, 0, -1, 10**400, 0.5, float("nan"), float("inf"), 1j, b"5", Decimal("0.5"), Decimal("sNaN"),
    Fraction(1, 3), dt.date.min, dt.datetime.max, (), [], {}, set(), [[]], [None], (1, 2), ("a", None), ("a", 1),
    [("a", "b")], {"a": {}}, {1: 2}, {10: None}, {"a>": []}, range(3), np.array(0.5), np.array([]), np.ones((2, 2)),
    np.float32(0.5), np.datetime64("NaT"), object(), int,
]  # fmt: skip
# What Python says of its own accord means nothing to a user.
PYTHONS_WORDS = re.compile("unpack|invalid literal|could not convert|set_int_max|truth value|zip\\(|not iterable")


def mutated(rng, text):
    for _ in range(rng.randint(0, 3)):
        start = rng.randint(0, len(text))
        text = text[:start] + rng.choice(["", *PIECES]) + text[start + rng.choice([0, 0, 1, 3]) :]
    return text


def parsed(name, value):
    """None for a value that is refused."""
    try:
        return OPTIONS[name].checked(value)
    except poolwise.InputError as error:
        message = str(error)
    assert not PYTHONS_WORDS.search(message), message
    return None


@pytest.mark.parametrize("name", DISTINCT)
def test_only_input_errors_come_out(name):
    rng = random.Random(name)
    fitting = [text for text in VALID if parsed(name, text) is not None]
    for value in [*OBJECTS, *PIECES, *(mutated(rng, rng.choice(fitting or VALID)) for _ in range(100))]:
        parsed(name, value)


@pytest.mark.parametrize("name", ["estimate.size", "estimate.sensitivity", "estimate.where", "estimate.per"])
@pytest.mark.parametrize("unit", ["1", " ", "<", "1.", ',"'])
def test_a_long_text_is_judged_without_backtracking(name, unit):
    """A pattern that tried each way to divide this text would take minutes."""
    parsed(name, unit * 100_000 + "x=1")


def test_filters_read_back():
    rng = random.Random(1)
    for _ in range(500):
        words = ["".join(rng.choices('ab1, "=<', k=rng.randint(0, 5))) for _ in range(rng.randint(1, 3))]
        # A label that opens with a quote cannot always be told from a quoted one.
        labels = [cells.text(word.lstrip('" ')) for word in words]
        rule = Filter("zone", tuple(labels), negated=rng.random() < 0.5)
        assert parse.row_filter(str(rule)) == rule


@pytest.mark.parametrize("labels", ['C, "A, B"', '"A, B" , C', '"A, B",\nC'])
def test_spacing_around_a_quoted_label(labels):
    table = {"zone": ["A, B", "C", "A", "D"], "size": [1, 2, 4, 8], "result": [0] * 4}
    assert poolwise.estimate(table, where=f"zone={labels}")["individuals"][0] == 3


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("estimate.prior", ["beta:1,100", "pool-beta:1,9,25", "beta:0.5,1e3"]),
        ("risk.design", ["5x50+10x10"]),
        ("estimate.sensitivity", ["45/50", "0.6..0.95", "beta:9,2"]),
    ],
)
def test_a_value_reads_back_from_its_text(name, texts):
    rng = random.Random(name)
    values = [parsed(name, mutated(rng, rng.choice(texts))) for _ in range(600)]
    for value in values:
        for entry in value if name == "risk.design" and value else [value]:
            if entry is not None and not isinstance(entry, str | tuple):
                again = parsed(name, str(entry))
                assert str(again[0] if name == "risk.design" else again) == str(entry)


def test_protocols_read_back():
    rng, read = random.Random(1), 0
    for _ in range(1000):
        try:
            protocol = read_protocol(mutated(rng, rng.choice(["24/6", "10/4+3+3", "96/8x12", "12/7+5/4+3+2+2+1"])))
        except ValueError:
            continue
        assert read_protocol(str(protocol)) == protocol
        read += 1
    assert read > 200


@pytest.mark.parametrize("setting", ["k=0.5", "k=5.5", "cyclic=" + "9" * 400])
def test_a_smooth_takes_no_setting_that_it_would_change(setting):
    with refused("should be"):
        parse_formula(f"y ~ s(x, {setting})")
