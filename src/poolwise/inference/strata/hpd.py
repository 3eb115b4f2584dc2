"""The shortest interval in p that holds a given posterior mass.

Such an interval either has the same density at both ends, or stops at 0 or 1 where the density is higher. The
cheap cases are tried first: an interval at an edge, then Newton's method around a single peak. A search over all
intervals of that mass takes the rest.
"""

import numpy as np

from poolwise.model.density import Density
from poolwise.model.kernel import Kernel
from poolwise.model.peaks import Peaks, gamma_offset
from poolwise.model.scale import U_ONE, U_ZERO, prevalence
from poolwise.numerics.arrays import Flags, Floats, Ints, Rows
from poolwise.numerics.normal import normal_quantile
from poolwise.numerics.roots import secant

_NEWTON_STEPS = 8
# Newton's last step, in widths of the peak; and the search's, in u.
_NEWTON_TOLERANCE, _SEARCH_TOLERANCE = 2e-5, 1e-12
# An edge is tried if its density is at least (1 - mass) * exp(-2) of the peak's.
_EDGE_MARGIN = 2
# Shares of the mass left out that lie below the interval. They crowd the ends, where a spike can hide a turn.
_LOGITS = np.array([0.5, 1, 1.6, 2.3, 3.1, 4, 5.2, 6.7, 8.5, 11, 15])
_SHARES_BELOW = 1 / (1 + np.exp(np.concatenate([[np.inf], _LOGITS[::-1], [0], -_LOGITS, [-np.inf]])))[:, None]
_LOWER, _UPPER = 0, 1
_OUTWARD = np.array([[-1.0], [1.0]])


def shortest_interval(density: Density, in_p: Kernel, peaks: Peaks, mass: Floats) -> Floats:
    """The two ends in u, as a (2, strata) table. `in_p` is the log density of p, and `peaks` its peaks."""
    mode, height, width = peaks.highest()
    has_one_peak = np.isneginf(peaks.height[1:]).all(axis=0)
    ends = np.empty((2, len(mode)))
    unsolved = np.ones(len(mode), dtype=bool)

    for side, edge in ((_LOWER, U_ZERO), (_UPPER, U_ONE)):
        may_touch = mode == edge
        if not in_p.unimodal:
            # An imperfect test can leave the density high at an edge although it peaks inside.
            may_touch |= in_p.value(np.full(len(mode), edge)) > height + np.log1p(-mass) - _EDGE_MARGIN
        if len(rows := (may_touch & has_one_peak & unsolved).nonzero()[0]):
            ends[side, rows] = edge
            ends[1 - side, rows] = density.quantile(mass[rows] if side == _LOWER else 1 - mass[rows], rows)
            heights = in_p.take(rows).value(ends[:, rows].clip(U_ZERO, U_ONE))
            unsolved[rows] = (heights[side] < heights[1 - side]) & (mode[rows] != edge)

    if len(rows := (unsolved & has_one_peak).nonzero()[0]):
        ends[:, rows], unsolved[rows] = _equal_heights(density, in_p, rows, mode[rows], width[rows], mass[rows])
    if len(rows := unsolved.nonzero()[0]):
        ends[:, rows] = _search(density, in_p, rows, mass[rows])
    return ends


def _equal_heights(
    density: Density, in_p: Kernel, rows: Ints, mode: Floats, width: Floats, mass: Floats
) -> tuple[Floats, Flags]:
    """Newton's method on both ends (a, b) at once, for one peak. Quick, but it may fail, and says where.

    With F the CDF and h the log density of p, it solves F(b) - F(a) = mass and h(a) = h(b).
    """
    z = normal_quantile(min((1 + float(mass.max())) / 2, np.nextafter(1, 0)))
    ends = mode + gamma_offset(_OUTWARD * z * width)
    tolerance = _NEWTON_TOLERANCE * width * min(z, 1)
    solution, failed = ends.copy(), np.ones(len(rows), dtype=bool)
    kernel, active = in_p.take(rows), np.arange(len(rows))
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            height, slope, _ = kernel.derivatives(ends)
            cdf, pdf = density.cdf_and_pdf(ends, rows)
            mass_lacking, height_gap = mass - cdf[_UPPER] + cdf[_LOWER], height[_LOWER] - height[_UPPER]
            # Cramer's rule, in which each end's step takes the other end's slope and density.
            determinant = pdf[_UPPER] * slope[_LOWER] - pdf[_LOWER] * slope[_UPPER]
            step = (mass_lacking * slope[::-1] - height_gap * pdf[::-1]) / determinant
            moved = ends + step
            on_its_side = (_OUTWARD * (moved - mode) > 0) & (moved > U_ZERO) & (moved < U_ONE)
            ends = np.where(on_its_side, moved, (ends + mode) / 2)

            done = (on_its_side & (np.abs(step) <= tolerance)).all(axis=0)
            if done.any():
                solution[:, active[done]], failed[active[done]] = ends[:, done], False
                if done.all():
                    break
                left = (~done).nonzero()[0]
                kernel, ends = kernel.take(left), ends[:, left]
                active, rows, mode, mass, tolerance = (each[left] for each in (active, rows, mode, mass, tolerance))
    return solution, failed


def _search(density: Density, in_p: Kernel, rows: Ints, mass: Floats) -> Floats:
    """Slide the interval from 0 to 1, and keep the shortest of those that no nudge would shorten.

    Sliding up shortens it while its lower end has the lower density, so those are where that gap turns positive.
    """
    mass_below = _SHARES_BELOW * (1 - mass)
    mass_to_upper = mass_below + mass
    mass_to_upper[-1] = 1
    lower, upper = (density.quantile(share, rows).clip(U_ZERO, U_ONE) for share in (mass_below, mass_to_upper))
    kernel = in_p.take(rows)
    gap = kernel.value(lower) - kernel.value(upper)
    position, column = ((gap[:-1] < 0) & (gap[1:] >= 0)).nonzero()

    def upper_end(lower_end: Floats, turns: Rows) -> Floats:
        strata = rows[column[turns]]
        return density.quantile(density.cdf(lower_end, strata) + mass[column[turns]], strata).clip(U_ZERO, U_ONE)

    def height_gap(lower_end: Floats, turns: Rows) -> Floats:
        heights = kernel.take(column[turns]).value(np.stack([lower_end, upper_end(lower_end, turns)]))
        return heights[_LOWER] - heights[_UPPER]

    before, after = (position, column), (position + 1, column)
    root = secant(height_gap, lower[before], lower[after], (gap[before], gap[after]), _SEARCH_TOLERANCE)

    # The candidates: the interval from 0 in the first row, the one to 1 in the last, and each turn in between.
    candidates = np.stack([np.vstack([lower[:1], lower]), np.vstack([upper[:1], upper])])
    candidates[_LOWER][after], candidates[_UPPER][after] = root, upper_end(root, np.arange(len(root)))
    is_candidate = np.zeros(candidates.shape[1:], dtype=bool)
    is_candidate[0], is_candidate[-1] = gap[0] >= 0, gap[-1] < 0
    is_candidate[after] = True
    widths = np.where(is_candidate, prevalence(candidates[_UPPER]) - prevalence(candidates[_LOWER]), np.inf)
    return candidates[:, widths.argmin(axis=0), np.arange(len(rows))]
