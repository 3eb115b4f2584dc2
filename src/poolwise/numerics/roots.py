"""Roots and maxima of many functions at once, always inside a bracket.

A function is called as f(x, rows), where `rows` selects the problems that are still unsolved.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from poolwise.numerics.arrays import EVERY, Flags, Floats, Ints, Rows, pick

_MOST_STEPS = 200


def newton(
    function: Callable[[Floats, Rows], tuple[Floats, Floats]], low: Any, high: Any, start: Floats, tolerance: Any = 1e-7
) -> Floats:
    """Where a function, which returns (value, slope), rises through zero between `low` and `high`.

    Newton's method, with bisection whenever a step leaves the bracket or fails to shrink. It stops
    after a step below `tolerance`, so the error is near the square of that.
    """
    x = np.minimum(np.maximum(start, low), high)
    root = np.empty_like(x)
    rows: Rows = EVERY
    last: Any = np.inf
    before = last
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS if len(x) else 0):
            value, slope = function(x, rows)
            below = value < 0
            low, high = np.where(below, x, low), np.where(below, high, x)
            step = value / slope
            size = np.abs(step)
            x = x - step
            trusted = (x >= low) & (x <= high) & (size + size <= before) & (slope < np.inf)
            done = size <= tolerance
            if not trusted.all():
                x = np.where(trusted, x, np.where(value == 0, high, 0.5 * (low + high)))
                size = np.where(trusted, size, 0.5 * (high - low))
                done = np.where(trusted, done, (size <= 1e-15 + 4e-16 * np.abs(x)) | (value == 0))
            root[rows] = x
            before, last = last, size
            finished = np.count_nonzero(done)
            if finished == len(x):
                break
            if finished:
                left = (~done).nonzero()[0]
                rows = left if isinstance(rows, slice) else rows[left]
                x, low, high, last, before, tolerance = (
                    a[left] if np.ndim(a) else a for a in (x, low, high, last, before, tolerance)
                )
    return root


def secant(
    function: Callable[[Floats, Rows], Floats],
    low: Floats,
    high: Floats,
    ends: tuple[Floats, Floats] | None = None,
    tolerance: Any = 1e-10,
) -> Floats:
    """`newton` for a function without a derivative. An end is returned where the root lies beyond it.

    `ends` holds the function at `low` and `high`, if the caller has it.
    """
    # asinh keeps a huge value at a far end from passing for a steep slope at the root.
    at_low, at_high = np.arcsinh(ends or (function(low, EVERY), function(high, EVERY)))
    root = np.where(at_low >= 0, low, high)
    inside = ((at_low < 0) & (at_high > 0)).nonzero()[0]
    low, high, at_low, at_high = (a[inside] for a in (low, high, at_low, at_high))
    at_low, at_high = np.maximum(at_low, -750), np.minimum(at_high, 750)
    nearer = -at_low < at_high
    last_x, last_value = np.where(nearer, low, high), np.where(nearer, at_low, at_high)
    everyone = len(inside) == len(root)

    def with_slope(x: Floats, rows: Rows) -> tuple[Floats, Floats]:
        value = np.arcsinh(function(x, rows if everyone else inside[rows]))
        slope = (value - last_value[rows]) / (x - last_x[rows])
        last_x[rows], last_value[rows] = x, value
        return value, slope

    start = low + (high - low) * at_low / (at_low - at_high)
    root[inside] = newton(with_slope, low, high, start, tolerance[inside] if np.ndim(tolerance) else tolerance)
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
        rows = rows[~crossed & (far[rows] != near[rows])]
    (low, at_low), (high, at_high) = ((near, at_near), (far, at_far))[::sign]
    root = secant(function, low, high, (at_low, at_high), tolerance=1e-8)
    return np.where(sign * at_near < 0, root, start)


def first_true(holds: Callable[[Ints, Ints], Flags], low: Ints, high: Ints, guess: Ints) -> Ints:
    """The least whole number in [low, high] from which a condition holds, or high + 1.

    Strides double outward from the guess and then bisect, so a good guess costs two calls.
    """
    fails, passes = low - 1, high + 1
    probe = np.clip(guess, low, high)
    stride = 1
    while len(rows := (passes - fails > 1).nonzero()[0]):
        true = holds(probe[rows], rows)
        passes[rows[true]], fails[rows[~true]] = probe[rows[true]], probe[rows[~true]]
        probe = np.where(fails < low, passes - stride, np.where(passes > high, fails + stride, (fails + passes) // 2))
        probe = np.clip(probe, fails + 1, passes - 1)
        stride *= 2
    return passes


def maximise(function: Callable[[Floats], Floats], low: Floats, high: Floats, points: int = 9) -> tuple[Floats, Floats]:
    """The place and value of a smooth maximum. `function` maps (points, problems) tables.

    A grid over the whole range, ends included, picks the peak; parabolas on finer steps then close in.
    """
    step = (high - low) / (points - 1)
    places = low + step * np.arange(points)[:, None]
    values = function(places)
    middle = values.argmax(axis=0).clip(1, points - 2)
    centre, three = pick(places, middle), np.stack([pick(values, middle + side) for side in (-1, 0, 1)])
    for offsets in ([-1, 0, 1], [-1, 0, 1], [0]):
        with np.errstate(all="ignore"):
            bend = three[0] - 2 * three[1] + three[2]
            shift = np.where(bend < 0, 0.5 * (three[0] - three[2]) / bend, np.sign(three[2] - three[0]))
        centre = centre + step * np.nan_to_num(shift).clip(-2, 2)
        step = step / 6
        centre = centre.clip(low + step * offsets[-1], high - step * offsets[-1])
        probes = centre + step * np.array(offsets)[:, None]
        three = function(probes)
        places, values = np.vstack([places, probes]), np.vstack([values, three])
    best = values.argmax(axis=0)
    return pick(places, best), pick(values, best)
