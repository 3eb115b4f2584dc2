"""The shortest interval in p that holds a given posterior mass."""

import numpy as np

from poolwise.model.density import Density
from poolwise.model.likelihood import Kernel
from poolwise.model.peaks import Peaks, gamma_offset
from poolwise.model.scale import U_ONE, U_ZERO, normal_quantile, prevalence
from poolwise.numerics.arrays import Flags, Floats, Ints, Rows
from poolwise.numerics.roots import secant

_NEWTON_STEPS = 8
# Shares of the mass left out that lie below the interval. They crowd the ends, where a spike can hide a turn.
_LOGITS = np.array([0.5, 1, 1.6, 2.3, 3.1, 4, 5.2, 6.7, 8.5, 11, 15])
_SLIDE = 1 / (1 + np.exp(np.concatenate([[np.inf], _LOGITS[::-1], [0], -_LOGITS, [-np.inf]])))[:, None]
_SIDES = np.array([[-1.0], [1.0]])


def shortest_interval(density: Density, in_p: Kernel, peaks: Peaks, mass: Floats) -> Floats:
    """The two ends in u, as a (2, strata) table. `in_p` is the log density of p, and `peaks` its peaks."""
    place, _, width = peaks.highest()
    single = np.isneginf(peaks.height[1:]).all(axis=0)
    ends = np.empty((2, len(place)))
    unsolved = np.ones(len(place), dtype=bool)

    for side, edge in enumerate((U_ZERO, U_ONE)):
        touches = single & (place == edge)
        if not in_p.unimodal:
            # An imperfect test can leave the density high at an edge although it peaks inside.
            touches |= single & (in_p.value(np.full(len(place), edge)) > peaks.height[0] + np.log1p(-mass) - 2)
        if touches.any():
            rows = (touches & unsolved).nonzero()[0]
            other = density.quantile(1 - mass[rows] if side else mass[rows], rows)
            ends[side, rows], ends[1 - side, rows] = edge, other
            heights = in_p.take(rows).value(ends[:, rows].clip(U_ZERO, U_ONE))
            unsolved[rows] = (heights[side] < heights[1 - side]) & (place[rows] != edge)

    if len(rows := (unsolved & single).nonzero()[0]):
        ends[:, rows], unsolved[rows] = _equal_heights(density, in_p, rows, place[rows], width[rows], mass[rows])
    if len(rows := unsolved.nonzero()[0]):
        ends[:, rows] = _search(density, in_p, rows, mass[rows])
    return ends


def _equal_heights(
    density: Density, in_p: Kernel, rows: Ints, place: Floats, width: Floats, mass: Floats
) -> tuple[Floats, Flags]:
    """Newton's method on both ends at once, for one peak. Quick, but it may fail, and says where."""
    z = normal_quantile(0.5 + 0.5 * min(float(mass.max()), 1 - 1e-15))
    ends = place + gamma_offset(_SIDES * z * width)
    tolerance = 2e-5 * width * min(z, 1)
    failed = np.ones(len(rows), dtype=bool)
    kernel, active = in_p.take(rows), np.arange(len(rows))
    solved = ends.copy()
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            height, slope, _ = kernel.slopes(ends)
            cdf, pdf = density.cdf_and_pdf(ends, rows)
            lacking, tilt = mass - cdf[1] + cdf[0], height[0] - height[1]
            step = (lacking * slope[::-1] - tilt * pdf[::-1]) / (pdf[1] * slope[0] - pdf[0] * slope[1])
            moved = ends + step
            stays = (_SIDES * (moved - place) > 0) & (moved > U_ZERO) & (moved < U_ONE)
            ends = np.where(stays, moved, 0.5 * (ends + place))
            done = (stays & (np.abs(step) <= tolerance)).all(axis=0)
            if done.any():
                solved[:, active[done]], failed[active[done]] = ends[:, done], False
                if done.all():
                    break
                left = (~done).nonzero()[0]
                kernel, ends = kernel.take(left), ends[:, left]
                active, rows, place, mass, tolerance = (a[left] for a in (active, rows, place, mass, tolerance))
    return solved, failed


def _search(density: Density, in_p: Kernel, rows: Ints, mass: Floats) -> Floats:
    """Slide the interval from 0 to 1, and keep the shortest of those that no nudge would shorten."""
    below = _SLIDE * (1 - mass)
    above = below + mass
    above[-1] = 1
    lower, upper = (density.quantile(share, rows).clip(U_ZERO, U_ONE) for share in (below, above))
    kernel = in_p.take(rows)
    tilt = kernel.value(lower) - kernel.value(upper)
    point, column = ((tilt[:-1] < 0) & (tilt[1:] >= 0)).nonzero()

    def partner(u: Floats, active: Rows) -> Floats:
        strata = rows[column[active]]
        return density.quantile(density.cdf(u, strata) + mass[column[active]], strata).clip(U_ZERO, U_ONE)

    def imbalance(u: Floats, active: Rows) -> Floats:
        heights = kernel.take(column[active]).value(np.stack([u, partner(u, active)]))
        return heights[0] - heights[1]

    left, right = (point, column), (point + 1, column)
    root = secant(imbalance, lower[left], lower[right], (tilt[left], tilt[right]), 1e-12)
    widths = np.full((len(_SLIDE) + 1, len(rows)), np.inf)
    ends = np.stack([np.vstack([lower[:1], lower]), np.vstack([upper[:1], upper])])
    ends[0][right], ends[1][right] = root, partner(root, np.arange(len(root)))
    settled = np.zeros(widths.shape, dtype=bool)
    settled[0], settled[right], settled[-1] = tilt[0] >= 0, True, tilt[-1] < 0
    widths[settled] = (prevalence(ends[1]) - prevalence(ends[0]))[settled]
    return ends[:, widths.argmin(axis=0), np.arange(len(rows))]
