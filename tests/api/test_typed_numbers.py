"""A number typed in an option has one reading, or is refused with a spelling that has."""

import random

import pytest
from helpers import only, refused, sample
from web_helpers import Client

import poolwise
from poolwise import plan

TYPED = {"positives": 3, "pools": 24, "size": 7}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (("1,150", "2,400", "10"), "Write 1150"),
        (("1,150", "2,400", "50,100"), "Write 1150"),
        (("1,2", "24", "5,10"), "such as 24,24"),
        (("1150", "2400", "10"), "1,150 of 2,400 pools"),
        (("1, 150", "2, 400", "10"), "151 of 402 pools"),
        (("1, 150", "2, 400", "5,10"), "151 of 402 pools"),
        (("1,2", "24,24", "50, 100"), "3 of 48 pools"),
    ],
)
def test_the_calculator(fields, expected):
    query = dict(zip(TYPED, fields, strict=True))
    client = Client()
    problem = client.problem("calculator", query)
    assert (problem is None) == (" pools" in expected)
    assert expected in (problem[1] if problem else client.answer("calculator", query))


def test_a_python_list_takes_one_number_for_all():
    assert sample([1, 2], 24, [5, 10]) == sample("1,2", "24,24", "5,10")


def test_no_count_with_a_thousands_mark_is_read_as_a_list():
    generator = random.Random(1)
    for _ in range(200):
        positives, pools = sorted(generator.randrange(1000, 10 ** generator.randint(4, 8)) for _ in range(2))
        with refused():
            sample(f"{positives:,}", f"{pools:,}", 10)


@pytest.mark.parametrize("name", ["level", "sensitivity", "specificity"])
def test_a_decimal_comma_is_one_in_every_option(name):
    assert sample(**TYPED, **{name: "0,95"}) == sample(**TYPED, **{name: 0.95})


def test_a_list_is_not_made_of_a_decimal():
    assert only(poolwise.simulate(prevalence="0,01", pools=1, size=5))["prevalence"] == 0.01
    assert poolwise.simulate(prevalence="0, 1", pools=1, size=5)["prevalence"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (plan.precision, {"prevalence": "0.1%...2%"}, "two dots"),
        (plan.precision, {"prevalence": "0.5%-2%"}, "two dots"),
        (plan.precision, {"prevalence": "0.01..2%"}, "on each"),
        (poolwise.risk, {"prevalence": "0,5%"}, "Write 0.5%"),
        (poolwise.risk, {"prevalence": "0.5,1%"}, "on each"),
        (poolwise.simulate, {"prevalence": "0,1"}, "Write 0.1"),
        (poolwise.estimate, TYPED | {"per": "1.000"}, "Write 1 or 1000"),
        (poolwise.estimate, TYPED | {"pools": "24.000"}, "Write 24 or 24000"),
        (poolwise.estimate, TYPED | {"size": "50 100"}, "without spaces"),
        (poolwise.estimate, TYPED | {"prior": "beta:1,050"}, "thousands"),
        (poolwise.estimate, TYPED | {"positives": {1, 2}}, "no order"),
        (poolwise.vector_index, {"threshold": "5%"}, "not a percentage"),
    ],
)
def test_two_readings_stop(function, options, message):
    with refused(message):
        function(**options)
