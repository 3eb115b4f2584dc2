"""A goal for precision as a margin, plain or relative."""

import pytest
from helpers import refused

import poolwise
from poolwise import plan

CLUSTERED = {"icc": 0.01, "pools_per_cluster": 4, "like": "poolpower"}


@pytest.mark.parametrize("survey", [{}, CLUSTERED])
@pytest.mark.parametrize(("bound", "width"), [("both", "1%"), ("upper", "0.5%")])
def test_a_margin_is_half_a_width_or_a_bounds_distance(survey, bound, width):
    options = {"prevalence": "2%", "size": 10, "bound": bound, **survey}
    expected = plan.precision(width=width, **options).to_dict()
    assert plan.precision(margin="0.5%", **options).to_dict() == expected
    assert plan.precision(relative_margin="25%", **options).to_dict() == expected


def test_single_individuals_need_the_textbook_number():
    pools = plan.precision(prevalence=0.2, relative_margin=0.1, size=1)["pools"][0]
    assert pools == pytest.approx(1.96**2 * 0.2 * 0.8 / 0.02**2, rel=0.01)


@pytest.mark.parametrize("goal", [{"width": "50%"}, {"width": 0.5}, {"margin": "50%"}, {"width": 0.5, **CLUSTERED}])
def test_a_width_that_was_meant_as_relative_stops(goal):
    with refused("give --relative-margin"):
        plan.precision(prevalence="1%", **goal)


def test_wide_goals_that_make_sense_still_run():
    assert plan.precision(prevalence="5%..20%", width="50%", size=1)["width"][0] <= 0.5
    assert plan.precision(prevalence="0.1%", width="5%", size=1)["width"][0] <= 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": "1%..2%", "relative_margin": 0.5}, "needs one prevalence.*--margin"),
        ({"prevalence": "1%", "relative_margin": 50}, "0.5 or 50%"),
        ({"prevalence": "40%", "margin": 0.5}, "every prevalence"),
        ({"prevalence": "1%", "margin": 0.005, "width": 0.01}, "--width cannot go with --margin"),
    ],
)
def test_goals_that_cannot_be_planned_for(options, message):
    with refused(message):
        plan.precision(**options)


def test_a_goal_out_of_reach_is_blamed_on_the_option_given():
    with refused(r"least width is about [\d.]+%") as caught:
        plan.precision(prevalence="1%", margin=1e-7, size=10)
    assert caught.value.option == "margin"


def test_a_goal_takes_the_place_of_a_config_files(tmp_path):
    config = tmp_path / "plan.toml"
    config.write_text('[plan.precision]\nprevalence = "2%"\nsize = 10\nrelative_margin = "25%"\n')
    for goal, width in (({}, 0.01), ({"margin": "1%"}, 0.02), ({"width": "3%"}, 0.03)):
        expected = poolwise.plan.precision(prevalence="2%", size=10, width=width)
        assert plan.precision(config=config, **goal).to_dict() == expected.to_dict()
