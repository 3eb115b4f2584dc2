"""Roots and maxima of functions whose answers are known in closed form."""

import numpy as np
import pytest

from poolwise.numerics.ascent import Expansion, Objective, ascend, highest_summit
from poolwise.numerics.roots import first_true, maximise, newton, next_crossing, secant

ROOTS = np.random.default_rng(0).uniform(-20, 20, 200)


def test_newton_survives_a_function_on_which_plain_steps_diverge():
    def arctangent(x, rows):
        return np.arctan(x - ROOTS[rows]), 1 / (1 + (x - ROOTS[rows]) ** 2)

    assert newton(arctangent, -50.0, 50.0, np.zeros(200)) == pytest.approx(ROOTS, abs=1e-12)


def test_newton_bisects_where_there_is_no_slope():
    found = newton(lambda x, rows: (np.sign(x - ROOTS[rows]), np.zeros(len(x))), -50.0, 50.0, np.zeros(200))
    assert found == pytest.approx(ROOTS, abs=1e-13)


def test_secant_is_not_misled_by_huge_values_at_an_end():
    found = secant(lambda x, rows: np.expm1(10 * (x - ROOTS[rows])), np.full(200, -40.0), np.full(200, 40.0))
    assert found == pytest.approx(ROOTS, abs=1e-9)


def test_secant_gives_the_end_beyond_which_the_root_lies():
    found = secant(lambda x, rows: x - ROOTS[rows], np.full(200, -5.0), np.full(200, 5.0))
    assert found == pytest.approx(ROOTS.clip(-5, 5), abs=1e-12)


@pytest.mark.parametrize(("upward", "start", "root"), [(True, -1.0, 0), (True, 4.0, 2 * np.pi), (False, 1.0, 0)])
def test_the_next_crossing_is_the_nearest(upward, start, root):
    def onward(x, _):
        return (x + (0.7 if upward else -0.7)).clip(-30, 30)

    assert next_crossing(lambda x, _: np.sin(x), np.array([start]), onward, upward) == pytest.approx([root], abs=1e-10)


def test_first_true_from_any_guess():
    answers, guesses = np.random.default_rng(1).integers(0, 1100, (2, 300))
    found = first_true(lambda n, rows: n >= answers[rows], np.full(300, 10), np.full(300, 1000), guesses)
    assert found.tolist() == answers.clip(10, 1001).tolist()


def test_maximise_inside_and_at_an_end():
    peaks = np.array([0.3, 1.7, 2.5, 4.0])
    location, value = maximise(lambda x: np.cos(x - peaks), np.zeros(4), np.full(4, 3.0))
    assert location == pytest.approx(peaks.clip(0, 3), abs=1e-5)
    assert value == pytest.approx([1, 1, 1, np.cos(1)], abs=1e-10)


def objective(function, gradient, hessian):
    def expand(x):
        return Expansion(function(*x), np.array(gradient(*x)), np.array(hessian(*x)))

    return Objective(expand, lambda step: np.abs(step).max())


TWO_HILLS = objective(
    lambda x, y: x * x / 2 - x**4 / 4 - y * y,
    lambda x, y: [x - x**3, -2 * y],
    lambda x, y: [[1 - 3 * x * x, 0], [0, -2]],
)


def test_an_ascent_leaves_a_saddle():
    summit = ascend(TWO_HILLS, np.array([0.0, 3.0]))
    assert summit.ridge is None
    assert np.abs(summit.parameters) == pytest.approx([1, 0], abs=1e-9)


def test_a_ridge_is_reported_with_its_direction():
    rising = objective(lambda x: -np.exp(-x), lambda x: [np.exp(-x)], lambda x: [[-np.exp(-x)]])
    assert ascend(rising, np.zeros(1)).ridge[0] > 0


def test_the_highest_of_several_summits():
    tilted = objective(lambda x: np.cos(x) + x / 2, lambda x: [0.5 - np.sin(x)], lambda x: [[-np.cos(x)]])
    summit = highest_summit(tilted, [np.array([0.0]), np.array([6.0]), np.array([-6.0])])
    assert summit.parameters == pytest.approx([2 * np.pi + np.pi / 6])
