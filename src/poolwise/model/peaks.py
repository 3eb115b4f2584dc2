"""The peaks of a kernel, and the points at which it has fallen by a given amount."""

from dataclasses import dataclass

import numpy as np

from poolwise.model.likelihood import Kernel
from poolwise.model.scale import U_ONE, U_ZERO
from poolwise.numerics.arrays import Floats, Rows, pick, runs
from poolwise.numerics.roots import newton

# A pool's chance of being positive takes about 3 units of u to rise, however many pools there are.
_SCAN_STEP = 0.5


@dataclass(frozen=True, slots=True)
class Peaks:
    """Local maxima, ends of the range included, as (peaks, strata) tables padded with height -inf."""

    place: Floats
    height: Floats
    width: Floats

    def take(self, rows: Rows) -> "Peaks":
        return Peaks(self.place[:, rows], self.height[:, rows], self.width[:, rows])

    def highest(self) -> tuple[Floats, Floats, Floats]:
        """Place, height and width of the highest peak."""
        if len(self.place) == 1:
            return self.place[0], self.height[0], self.width[0]
        # Rounding can raise a bump on a plateau that runs on to an end of the range; the end wins.
        at_end = (self.place == U_ZERO) | (self.place == U_ONE)
        best = (self.height * np.where(at_end, 1 - 1e-14 * np.sign(-self.height), 1)).argmax(axis=0)
        return pick(self.place, best), pick(self.height, best), pick(self.width, best)


def scan_grid(scale: Floats, end: float = U_ONE) -> Floats:
    """Points (rows) close enough to show every turn of a function of `scale` individuals' results."""
    start = np.maximum(np.log(0.1 / scale), U_ZERO + 1)
    steps = np.arange(np.ceil((U_ONE - start.min()) / _SCAN_STEP) + 1)[:, None]
    inner = np.minimum(start + _SCAN_STEP * steps, U_ONE)
    return np.vstack([np.full_like(start, U_ZERO), inner, np.full_like(start, end)])


def _summit(kernel: Kernel, low: Floats | float, high: Floats | float, start: Floats, tolerance: float) -> Floats:
    def descent(u: Floats, rows: Rows) -> tuple[Floats, Floats]:
        _, first, second = kernel.take(rows).slopes(u)
        return -first, -second

    return newton(descent, low, high, start, tolerance)


def _only_peak(kernel: Kernel, end: float, tolerance: float) -> Floats:
    # The slope in u is about count - t * (rate + mass / 2) while few pools are positive.
    count = kernel.count + kernel.power
    with np.errstate(divide="ignore", invalid="ignore"):
        start = np.log(count / np.maximum(kernel.rate + 0.5 * kernel.mass, 0.5 * count))
    rising = count > 0
    falling = kernel.rate * np.exp(end) > count
    if (rising & falling).all():
        return _summit(kernel, U_ZERO, end, start, tolerance)
    falling = kernel.slopes(np.full(kernel.strata, end))[1] < 0
    place = np.where(falling, U_ZERO, end)
    inside = (rising & falling).nonzero()[0]
    place[inside] = _summit(kernel.take(inside), U_ZERO, end, start[inside], tolerance)
    return place


def _every_peak(kernel: Kernel, end: float, tolerance: float) -> tuple[Floats, Floats]:
    grid = scan_grid(kernel.scale, end)
    slope = kernel.slopes(grid)[1]
    # With a rise before the range and a fall after it, an end that is a maximum is one more turn.
    rising = np.vstack([np.ones(kernel.strata, bool), slope > 0, np.zeros(kernel.strata, bool)])
    stratum, turn = (rising[:-1] & ~rising[1:]).T.nonzero()
    before, after = np.maximum(turn - 1, 0), np.minimum(turn, len(grid) - 1)
    found = grid[before, stratum]
    inside = (before < after).nonzero()[0]
    left, right = (before[inside], stratum[inside]), (after[inside], stratum[inside])
    share = slope[left] / (slope[left] - slope[right])
    start = grid[left] + (grid[right] - grid[left]) * share
    found[inside] = _summit(kernel.take(stratum[inside]), grid[left], grid[right], start, tolerance)
    _, rank = runs(np.bincount(stratum, minlength=kernel.strata))
    place = np.tile(found[rank == 0], (rank.max() + 1, 1))
    padding = np.full(place.shape, -np.inf)
    place[rank, stratum], padding[rank, stratum] = found, 0
    return place, padding


def find_peaks(kernel: Kernel, end: float = U_ONE, tolerance: float = 1e-7) -> Peaks:
    padding: Floats
    if kernel.unimodal:
        place, padding = _only_peak(kernel, end, tolerance)[None], np.zeros(1)
    else:
        place, padding = _every_peak(kernel, end, tolerance)
    height, _, curvature = kernel.slopes(place)
    return Peaks(place, height + padding, 1 / np.sqrt(np.maximum(-curvature, 0.25)))


def gamma_offset(z_width: Floats) -> Floats:
    """About how far from its peak a Gamma-shaped kernel has fallen by z ** 2 / 2, given z * width."""
    w = np.minimum(z_width, 3.0)
    return w * (1 - w * (1 / 6 - w / 36))


def fall_point(kernel: Kernel, peaks: Peaks, z: Floats | float, upward: bool) -> Floats:
    """The highest u (or the lowest) at which the kernel is within z ** 2 / 2 of its maximum."""
    sign, end = (1.0, U_ONE) if upward else (-1.0, U_ZERO)
    if len(peaks.place) == 1:
        place, width, cut = peaks.place[0], peaks.width[0], peaks.height[0] - 0.5 * z * z
    else:
        cut = peaks.height.max(axis=0) - 0.5 * z * z
        outermost = np.where(peaks.height >= cut, sign * peaks.place, -np.inf).argmax(axis=0)
        place, width = pick(peaks.place, outermost), pick(peaks.width, outermost)
    start = place + gamma_offset(sign * z * width)
    if (at_end := (place == U_ZERO) | (place == U_ONE)).any():
        from_end = np.log(0.5 * z * z + 1e-30) - np.log(kernel.scale) if upward else -np.log(kernel.scale)
        start = np.where(at_end, from_end + np.log1p(kernel.count) * (not upward), start)
    point = np.where(z > 0, end, place)
    rows: Rows = ((kernel.value(point) < cut) & (z > 0)).nonzero()[0]
    inner, cut, place = kernel.take(rows), cut[rows], place[rows]

    def shortfall(u: Floats, active: Rows) -> tuple[Floats, Floats]:
        value, slope, _ = inner.take(active).slopes(u)
        return sign * (cut[active] - value), -sign * slope

    low, high = (place, end) if upward else (end, place)
    point[rows] = newton(shortfall, low, high, start[rows], 1e-6 * np.clip(width[rows], 1e-4, 1))
    return point
