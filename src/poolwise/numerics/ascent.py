"""The maximum of a smooth function of several parameters, by Newton's method with backtracking."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.progress import track

_MOST_STEPS = 150
# Lengths are measured by the problem's own `length` function.
_LONGEST_STEP = 4.0
_CONVERGED_STEP = 1e-6
_SHORTEST_TRIAL = 1e-7
# A step longer than this that gains less than _NO_GAIN is following a ridge.
_RIDGE_STEP, _NO_GAIN = 0.02, 1e-9
# Curvatures below this are flat; the step divides by no less than _LEAST_CURVATURE.
_FLAT, _LEAST_CURVATURE = 1e-9, 1e-14
_SADDLE, _ESCAPE_STEP = 1e-6, 0.1
_ROUNDING = 1e-13
# Maxima whose values are this close are the same one.
_SAME_HEIGHT = 1e-5
# Where only gradients are known: the gain at which to stop, the step of their differences, and a curvature that
# outweighs the differences' noise.
_ENOUGH_GAIN, _DIFFERENCE_STEP, _NOISE_CURVATURE = 1e-5, 5e-4, 2e-3
_START_DISTANCES = (2.0, 6.0, 20.0)


class Expansion(NamedTuple):
    """A function's value, gradient and Hessian at a point."""

    value: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True)
class Objective:
    """`length` measures a step, in units where 1 is a large change. `error` is that of the values, as from quadrature.

    The ascent gives up at parameters that are `out_of_range`. It may end once a short step promises under `enough`.
    """

    expand: Callable[[Floats], Expansion]
    length: Callable[[Floats], float]
    error: float = 0.0
    out_of_range: Callable[[Floats], bool] = lambda _: False
    enough: float = 0.0


@dataclass(frozen=True)
class Summit:
    """Where the ascent ended: at a maximum, or on a ridge that has no top and runs in the direction `ridge`."""

    parameters: Floats
    value: float
    hessian: Floats
    ridge: Floats | None = None


def _backtrack(objective: Objective, parameters: Floats, value: float, step: Floats) -> tuple[Floats, Expansion]:
    """Halve the step until it loses no more than the function's own error."""
    length = objective.length(step)
    share = min(1, _LONGEST_STEP / length)
    least = value - objective.error - _ROUNDING * abs(value)
    trial = objective.expand(parameters + share * step)
    while trial.value < least and share * length > _SHORTEST_TRIAL:
        share /= 2
        trial = objective.expand(parameters + share * step)
    return parameters + share * step, trial


def ascend(objective: Objective, start: Floats) -> Summit:
    """Each step is -H^-1 g, with the eigenvalues of -H taken by their size, so that it leads uphill at a saddle too."""
    parameters, here = start, objective.expand(start)
    for _ in track(range(_MOST_STEPS), "Fitting"):
        curvatures, axes = np.linalg.eigh(-here.hessian)
        step = axes @ (here.gradient @ axes / np.maximum(np.abs(curvatures), _LEAST_CURVATURE))
        length, is_concave = objective.length(step), curvatures[0] > _FLAT
        is_near_enough = length < _RIDGE_STEP and here.gradient @ step < objective.enough
        if is_concave and (length < _CONVERGED_STEP or is_near_enough):
            return Summit(parameters + step, here.value, here.hessian)
        gains_nothing = here.gradient @ step < _NO_GAIN
        if gains_nothing and curvatures[0] < -_SADDLE:
            # A saddle, such as an SD of exactly 0, has no gradient to leave it by.
            step = _ESCAPE_STEP * axes[:, 0] / objective.length(axes[:, 0])
        elif (gains_nothing and (length > _RIDGE_STEP or not is_concave)) or objective.out_of_range(parameters):
            break
        parameters, here = _backtrack(objective, parameters, here.value, step)
    flattest_axis = axes[:, 0]
    return Summit(parameters, here.value, here.hessian, ridge=step if length > _CONVERGED_STEP else flattest_axis)


def _bfgs_update(information: Floats, step: Floats, fall: Floats) -> Floats:
    """The gradient fell by `fall` over the step. One that shows no downward curve changes nothing."""
    if not step @ fall > 0:
        return information
    expected = information @ step
    return information + np.outer(fall, fall) / (fall @ step) - np.outer(expected, expected) / (expected @ step)


def ascend_by_gradient(
    function: Callable[[Floats], tuple[float, Floats]], start: Floats, information: Floats, error: float, most: float
) -> Summit:
    """For a function that gives its value and gradient, of parameters on a scale of 1 that stay within `most`.

    A guess at the `information` is improved by BFGS updates. The Hessian by differences then confirms the maximum.
    """
    last: tuple[Floats, Floats] | None = None

    def updated(parameters: Floats) -> Expansion:
        nonlocal last, information
        value, gradient = function(parameters)
        if np.isfinite(value):
            if last:
                information = _bfgs_update(information, parameters - last[0], last[1] - gradient)
            last = parameters, gradient
        return Expansion(value, gradient, -information)

    def by_differences(parameters: Floats) -> Expansion:
        (value, gradient), unit = function(parameters), np.eye(len(parameters))
        changes = np.array([function(parameters + _DIFFERENCE_STEP * each)[1] - gradient for each in unit])
        return Expansion(value, gradient, (changes + changes.T) / (2 * _DIFFERENCE_STEP) - _NOISE_CURVATURE * unit)

    def length(step: Floats) -> float:
        return float(np.abs(step).max())

    rough = Objective(updated, length, error, lambda parameters: length(parameters) > most, _ENOUGH_GAIN)
    return ascend(replace(rough, expand=by_differences), ascend(rough, start).parameters)


def highest_summit(objective: Objective, starts: list[Floats]) -> Summit:
    """The best of the ascents from each start. A ridge that rises above every maximum is the best."""
    return no_lower_than(ascend(objective, starts[0]), objective, starts[1:])


def no_lower_than(best: Summit, objective: Objective, starts: list[Floats]) -> Summit:
    """That summit, or a higher one that an ascent from these starts finds."""
    for start in starts:
        # A far start may overflow. An ascent that is lost there compares as no better.
        with np.errstate(all="ignore"):
            try:
                other = ascend(objective, start)
            except np.linalg.LinAlgError:
                continue
        if other.value > best.value + _SAME_HEIGHT + objective.error:
            best = other
    return best


def scattered_starts(centre: Floats, count: int) -> list[Floats]:
    """Starts at several distances from the centre, in opposite pairs. They are the same at every run."""
    generator, starts = np.random.default_rng(0), []
    for distance in itertools.islice(itertools.cycle(_START_DISTANCES), count // 2):
        direction = generator.standard_normal(len(centre))
        shift = distance * direction / np.linalg.norm(direction)
        starts += [centre + shift, centre - shift]
    return starts
