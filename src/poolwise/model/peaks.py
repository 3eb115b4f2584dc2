"""The peaks of a kernel, and the points at which it has dropped from the highest by a given amount."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.model.kernel import Kernel
from poolwise.model.scale import U_ONE, U_ZERO
from poolwise.model.shared_points import SharedPoints
from poolwise.numerics.arrays import Floats, Rows, pick, runs
from poolwise.numerics.roots import newton

# A pool's chance of being positive takes about 3 units of u to rise, however many pools there are. So a scan in
# these steps, from where this many infected individuals are expected, sees every turn.
_SCAN_STEP, _SCAN_FROM_INFECTED = 0.5, 0.1
# A flat peak is given this curvature, and so a width of 2.
_LEAST_CURVATURE = 0.25
_ROUNDING = 1e-14
# The last Newton step to a drop point, in widths of the peak.
_DROP_TOLERANCE = 1e-6
_WIDTH_RANGE = (1e-4, 1)


class Peak(NamedTuple):
    """Its u, the kernel's value there, and 1 / sqrt(-curvature)."""

    location: Floats
    height: Floats
    width: Floats


@dataclass(frozen=True, slots=True)
class Peaks:
    """Local maxima, ends of the range included, as (peaks, strata) tables padded with height -inf."""

    location: Floats
    height: Floats
    width: Floats

    def take(self, rows: Rows) -> "Peaks":
        return Peaks(self.location[:, rows], self.height[:, rows], self.width[:, rows])

    def highest(self) -> Peak:
        if len(self.location) == 1:
            return Peak(self.location[0], self.height[0], self.width[0])
        # Rounding can raise a bump on a plateau that runs on to an end of the range; the end wins.
        at_end = (self.location == U_ZERO) | (self.location == U_ONE)
        best = (self.height * np.where(at_end, 1 + _ROUNDING * np.sign(self.height), 1)).argmax(axis=0)
        return Peak(pick(self.location, best), pick(self.height, best), pick(self.width, best))


def find_peaks(kernel: Kernel, end: float = U_ONE, tolerance: float = 1e-7) -> Peaks:
    """From U_ZERO to `end`."""
    padding: Floats | float = 0.0
    if kernel.unimodal:
        location = _only_peak(kernel, end, tolerance)[None]
    else:
        location, padding = _every_peak(kernel, end, tolerance)
    height, _, curvature = kernel.derivatives(location)
    return Peaks(location, height + padding, 1 / np.sqrt(np.maximum(-curvature, _LEAST_CURVATURE)))


def _root_of_slope(
    kernel: Kernel, low: Floats | float, high: Floats | float, start: Floats, tolerance: float
) -> Floats:
    def descent(u: Floats, rows: Rows) -> tuple[Floats, Floats]:
        _, slope, curvature = kernel.take(rows).derivatives(u)
        return -slope, -curvature

    return newton(descent, low, high, start, tolerance)


def _only_peak(kernel: Kernel, end: float, tolerance: float) -> Floats:
    """While few pools are positive, the slope in u is about shape - t * (rate + in_positives / 2)."""
    shape = kernel.positives + kernel.power
    with np.errstate(divide="ignore", invalid="ignore"):
        start = np.log(shape / np.maximum(kernel.rate + kernel.in_positives / 2, shape / 2))
    rises_from_zero = shape > 0
    surely_falls_to_end = kernel.rate * np.exp(end) > shape
    if (rises_from_zero & surely_falls_to_end).all():
        return _root_of_slope(kernel, U_ZERO, end, start, tolerance)
    falls_to_end = kernel.derivatives(np.full(kernel.strata, end)).first < 0
    location = np.where(falls_to_end, U_ZERO, end)
    inside = (rises_from_zero & falls_to_end).nonzero()[0]
    location[inside] = _root_of_slope(kernel.take(inside), U_ZERO, end, start[inside], tolerance)
    return location


def _scan_points(individuals: Floats, end: float) -> Floats:
    """The same for all strata, and always on multiples of the step, so that no stratum moves another's."""
    start = max(np.log(_SCAN_FROM_INFECTED / individuals.max()), U_ZERO + 1)
    inner = _SCAN_STEP * np.arange(np.floor(start / _SCAN_STEP), U_ONE / _SCAN_STEP)
    return np.concatenate([[U_ZERO], inner, [U_ONE, end]])


def _every_peak(kernel: Kernel, end: float, tolerance: float) -> tuple[Floats, Floats]:
    """The locations, and what to add to their heights: -inf where a stratum has fewer peaks than others."""
    points = _scan_points(kernel.individuals, end)
    slope = kernel.shared_slope(SharedPoints.for_all(points, kernel.strata))
    # With a rise before the range and a fall after it, an end that is a maximum is one more turn.
    rising = np.vstack([np.ones(kernel.strata, bool), slope > 0, np.zeros(kernel.strata, bool)])
    stratum, turn = (rising[:-1] & ~rising[1:]).T.nonzero()
    before, after = np.maximum(turn - 1, 0), np.minimum(turn, len(points) - 1)
    found = points[before]

    inside = (before < after).nonzero()[0]
    low, high = points[before[inside]], points[after[inside]]
    rise, fall = slope[before[inside], stratum[inside]], slope[after[inside], stratum[inside]]
    start = low + (high - low) * rise / (rise - fall)
    found[inside] = _root_of_slope(kernel.take(stratum[inside]), low, high, start, tolerance)

    _, rank = runs(np.bincount(stratum, minlength=kernel.strata))
    location = np.tile(found[rank == 0], (rank.max() + 1, 1))
    padding = np.full(location.shape, -np.inf)
    location[rank, stratum], padding[rank, stratum] = found, 0
    return location, padding


def gamma_offset(z_width: Floats) -> Floats:
    """About how far from its peak a Gamma-shaped kernel has dropped by z^2 / 2, given w = z * width.

    The offset d solves exp(d) - 1 - d = w^2 / 2, whose series is w - w^2 / 6 + w^3 / 36. That serves up to w = 3.
    """
    w = np.minimum(z_width, 3.0)
    return w * (1 - w * (1 / 6 - w / 36))


def drop_point(kernel: Kernel, peaks: Peaks, z: Floats | float, upward: bool) -> Floats:
    """The highest u (or the lowest) at which the kernel is within z^2 / 2 of its maximum."""
    sign, end = (1.0, U_ONE) if upward else (-1.0, U_ZERO)
    drop = z * z / 2
    if len(peaks.location) == 1:
        location, width, level = peaks.location[0], peaks.width[0], peaks.height[0] - drop
    else:
        level = peaks.height.max(axis=0) - drop
        outermost = np.where(peaks.height >= level, sign * peaks.location, -np.inf).argmax(axis=0)
        location, width = pick(peaks.location, outermost), pick(peaks.width, outermost)

    start = location + gamma_offset(sign * z * width)
    if (at_end := (location == U_ZERO) | (location == U_ONE)).any():
        # From 0 the kernel falls like -individuals * t. From 1, a guess of the minimum infection rate will do.
        infected = np.maximum(drop, np.exp(U_ZERO)) if upward else 1 + kernel.positives
        start = np.where(at_end, np.log(infected / kernel.individuals), start)

    point = np.where(z > 0, end, location)
    rows = ((kernel.value(point) < level) & (z > 0)).nonzero()[0]
    dropping, level, location = kernel.take(rows), level[rows], location[rows]

    def shortfall(u: Floats, unsolved: Rows) -> tuple[Floats, Floats]:
        value, slope, _ = dropping.take(unsolved).derivatives(u)
        return sign * (level[unsolved] - value), -sign * slope

    low, high = (location, end) if upward else (end, location)
    point[rows] = newton(shortfall, low, high, start[rows], _DROP_TOLERANCE * np.clip(width[rows], *_WIDTH_RANGE))
    return point
