"""Roots and maxima of many functions at once, always inside a bracket.

A function is called as f(x, rows), where `rows` selects the problems that are still unsolved. scipy's
`elementwise.find_root` gives the same answers in 2 to 3 times the time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from poolwise.numerics.arrays import EVERY, Flags, Floats, Ints, Rows, pick

# Bisection alone would reach the last bit of any bracket in fewer.
_MOST_STEPS = 200
# A bracket this short, absolutely plus relatively, cannot be halved again in floating point.
_LEAST_BRACKET, _TWO_ULPS = 1e-15, 4e-16
# Beyond asinh of the largest float, so that it only replaces an infinity.
_LARGEST_ASINH = 750.0
_CROSSING_TOLERANCE = 1e-8
# Each parabola is fitted to points this many times closer than the last.
_ZOOM = 6


def newton(
    function: Callable[[Floats, Rows], tuple[Floats, Floats]], low: Any, high: Any, start: Floats, tolerance: Any = 1e-7
) -> Floats:
    """Where a function, which returns (value, slope), rises through zero between `low` and `high`.

    Newton's step x - f / f' is taken if it stays in the bracket and is at most half the step before last. Otherwise
    the bracket is halved. It stops after a Newton step below `tolerance`, so the error is near the square of that.
    """
    x = np.minimum(np.maximum(start, low), high)
    root = np.empty_like(x)
    rows: Rows = EVERY
    last_length: Any = np.inf
    length_before_last: Any = np.inf
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS if len(x) else 0):
            value, slope = function(x, rows)
            is_left = value < 0
            low, high = np.where(is_left, x, low), np.where(is_left, high, x)

            step = value / slope
            x, length = x - step, np.abs(step)
            is_trusted = (x >= low) & (x <= high) & (2 * length <= length_before_last) & (slope < np.inf)
            done = length <= tolerance
            if not is_trusted.all():
                at_root = value == 0
                x = np.where(is_trusted, x, np.where(at_root, high, (low + high) / 2))
                length = np.where(is_trusted, length, (high - low) / 2)
                done = np.where(is_trusted, done, at_root | (length <= _LEAST_BRACKET + _TWO_ULPS * np.abs(x)))
            root[rows] = x
            length_before_last, last_length = last_length, length

            solved = np.count_nonzero(done)
            if solved == len(x):
                break
            if solved:
                unsolved = (~done).nonzero()[0]
                rows = unsolved if isinstance(rows, slice) else rows[unsolved]
                state = x, low, high, last_length, length_before_last, tolerance
                x, low, high, last_length, length_before_last, tolerance = (_among(each, unsolved) for each in state)
    return root


def _among(values: Any, rows: Ints) -> Any:
    """Those rows of an array; a number serves every row."""
    return values[rows] if np.ndim(values) else values


def secant(
    function: Callable[[Floats, Rows], Floats],
    low: Floats,
    high: Floats,
    ends: tuple[Floats, Floats] | None = None,
    tolerance: Any = 1e-10,
) -> Floats:
    """`newton` with the slope through the last two points. An end is returned where the root lies beyond it.

    `ends` holds the function at `low` and `high`, if the caller has it.
    """
    # asinh has the same root, and keeps a huge value at a far end from passing for a steep slope there.
    at_low, at_high = np.arcsinh(ends or (function(low, EVERY), function(high, EVERY)))
    root = np.where(at_low >= 0, low, high)
    bracketed = ((at_low < 0) & (at_high > 0)).nonzero()[0]
    all_bracketed = len(bracketed) == len(root)
    low, high = low[bracketed], high[bracketed]
    at_low, at_high = np.maximum(at_low[bracketed], -_LARGEST_ASINH), np.minimum(at_high[bracketed], _LARGEST_ASINH)
    low_is_nearer = -at_low < at_high
    last_x, last_value = np.where(low_is_nearer, low, high), np.where(low_is_nearer, at_low, at_high)

    def with_slope(x: Floats, rows: Rows) -> tuple[Floats, Floats]:
        value = np.arcsinh(function(x, rows if all_bracketed else bracketed[rows]))
        slope = (value - last_value[rows]) / (x - last_x[rows])
        last_x[rows], last_value[rows] = x, value
        return value, slope

    false_position = low + (high - low) * at_low / (at_low - at_high)
    root[bracketed] = newton(with_slope, low, high, false_position, _among(tolerance, bracketed))
    return root


def next_crossing(
    function: Callable[[Floats, Rows], Floats], start: Floats, onward: Callable[[Floats, Ints], Floats], upward: bool
) -> Floats:
    """The nearest point above (or below) `start` at which a function rises through zero.

    `onward` gives the next point to try, and stands still at the end of the range. Without a crossing,
    the answer is that end if the root lies beyond it, and `start` if the root lies behind.
    """
    sign = 1 if upward else -1
    near, at_near = start.copy(), function(start, EVERY)
    far, at_far = near.copy(), at_near.copy()
    rows = np.arange(len(start))
    while len(rows):
        near[rows], at_near[rows] = far[rows], at_far[rows]
        far[rows] = onward(near[rows], rows)
        at_far[rows] = function(far[rows], rows)
        crossed = (sign * at_near[rows] < 0) & (sign * at_far[rows] >= 0)
        at_end = far[rows] == near[rows]
        rows = rows[~crossed & ~at_end]
    if upward:
        root = secant(function, near, far, (at_near, at_far), _CROSSING_TOLERANCE)
    else:
        root = secant(function, far, near, (at_far, at_near), _CROSSING_TOLERANCE)
    return np.where(sign * at_near < 0, root, start)


def first_true(holds: Callable[[Ints, Ints], Flags], low: Ints, high: Ints, guess: Ints) -> Ints:
    """The least whole number in [low, high] from which a condition holds, or high + 1.

    Strides double outward from the guess and then bisect, so a good guess costs two calls.
    """
    fails, passes = low - 1, high + 1
    probe = np.clip(guess, low, high)
    stride = 1
    while len(rows := (passes - fails > 1).nonzero()[0]):
        is_true = holds(probe[rows], rows)
        passes[rows[is_true]] = probe[rows[is_true]]
        fails[rows[~is_true]] = probe[rows[~is_true]]
        none_failed, none_passed = fails < low, passes > high
        probe = np.where(none_failed, passes - stride, np.where(none_passed, fails + stride, (fails + passes) // 2))
        probe = np.clip(probe, fails + 1, passes - 1)
        stride *= 2
    return passes


def _vertex(three: Floats) -> Floats:
    """The top of the parabola through three evenly spaced values, in steps from the middle one.

    It is (f(-1) - f(1)) / (2 f''), held to two steps. With no top, it is one step uphill.
    """
    left, middle, right = three
    with np.errstate(all="ignore"):
        curvature = left - 2 * middle + right
        shift = np.where(curvature < 0, (left - right) / (2 * curvature), np.sign(right - left))
    return np.nan_to_num(shift).clip(-2, 2)


def maximise(function: Callable[[Floats], Floats], low: Floats, high: Floats, points: int = 9) -> tuple[Floats, Floats]:
    """The location and value of a smooth maximum. `function` maps (points, problems) tables.

    A grid over the whole range, ends included, picks the peak; three parabolas on finer steps then close in.
    """
    step = (high - low) / (points - 1)
    locations = low + step * np.arange(points)[:, None]
    values = function(locations)
    middle = values.argmax(axis=0).clip(1, points - 2)
    centre, around = pick(locations, middle), np.stack([pick(values, middle + side) for side in (-1, 0, 1)])
    # The last vertex is only evaluated, so it needs no neighbours.
    for reach in (1, 1, 0):
        centre = centre + step * _vertex(around)
        step = step / _ZOOM
        centre = centre.clip(low + reach * step, high - reach * step)
        probes = centre + step * np.arange(-reach, reach + 1)[:, None]
        around = function(probes)
        locations, values = np.vstack([locations, probes]), np.vstack([values, around])
    best = values.argmax(axis=0)
    return pick(locations, best), pick(values, best)
