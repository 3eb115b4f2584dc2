"""A kernel made into a distribution of u, for many strata at once.

From U_ZERO to U_END it is integrated on panels that start from its peaks. Below U_ZERO every factor is a power of t,
so the density is proportional to exp(order * u) there, where `order` is the kernel's slope.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poolwise.model.kernel import Kernel
from poolwise.model.peaks import Peak, Peaks, find_peaks
from poolwise.model.scale import U_END, U_ZERO
from poolwise.model.shared_points import SharedPoints
from poolwise.model.terms import MANY_POOLS
from poolwise.numerics.arrays import EVERY, TINY, Floats, Ints, Rows
from poolwise.numerics.panels import PanelDistributions, Panels, refined


class Accuracy(NamedTuple):
    """`tolerance` is the error estimate that a panel may have, as a share of the least tail of interest.

    The first panels' edges are in widths of a peak. Tails are long on the left. On the right they are short in u, so
    the edges there are spaced in t.
    """

    tolerance: float
    left_edges: tuple[float, ...]
    right_edges: tuple[float, ...]
    least_tail: float = 0.0


FULL = Accuracy(4e-8, (250, 60, 25, 12, 6, 2.5, 0), (2.5, 6, 12, 25, 60, 1000))
ROUGH = Accuracy(0.05, (40, 5, 0), (8, 400), least_tail=0.02)
"""To about five digits, in a quarter of the time: for a prior that is itself an approximation."""

# The peaks only place those edges.
_PEAK_TOLERANCE = 1e-3
# The second moment may have this many times the tolerance.
_MOMENT_SLACK = 30
# A panel whose whole mass is this share of its allowed error is left out.
_NEGLIGIBLE_SHARE = 1e-3
# The kernel's own rounding: absolute, and relative to the size of its terms.
_LEAST_NOISE, _ROUNDING = 1e-13, 4e-15
# A kernel this far below its peak at U_ZERO has no mass there to speak of.
_NO_LOWER_TAIL = -60


class Density:
    """The distributions of u with densities proportional to exp(kernel).

    In full, tail probabilities down to `tail` are right to about 1e-9 of their size, as are the first two
    moments of the prevalence. Methods take arrays whose last axis runs over `rows` of the strata.
    """

    def __init__(self, kernel: Kernel, tail: float = 0.02, accuracy: Accuracy = FULL) -> None:
        self.kernel, self._tail, self._tolerance = kernel, max(tail, accuracy.least_tail), accuracy.tolerance
        peaks = find_peaks(kernel, U_END, _PEAK_TOLERANCE)
        self._peak: Peak = peaks.highest()
        self._top = peaks.height.max(axis=0)
        # A rough density would show in its fifth digit that its panels had been moved.
        self._shares_panels = accuracy == FULL and kernel.has_kinds
        edges = _first_edges(_rounded(peaks) if self._shares_panels else peaks, accuracy)
        heights = self._heights(edges)

        self._order = np.ones(kernel.strata)
        if heights[0].max() > _NO_LOWER_TAIL:
            self._order = np.maximum(kernel.derivatives(edges[0]).first, TINY)
        mass_below = np.exp(heights[0]) / self._order

        panels = self._panels(edges, heights, peaks)
        panels, values = refined(panels, self._log_density, self._allowed_error, self._noise())
        self._distributions = PanelDistributions(panels, values, mass_below)
        self.log_integral: Floats = self._top + np.log(self._distributions.integral)

    def _panels(self, edges: Floats, heights: Floats, peaks: Peaks) -> Panels:
        """Those that hold any mass. Unless a peak lies inside one, it is highest at one of its edges."""
        highest = np.maximum(heights[:-1], heights[1:])
        if self._shares_panels:
            for location in peaks.location:
                highest[(edges[:-1] < location) & (location < edges[1:])] = 0
        stratum, edge = (edges[1:] > edges[:-1]).T.nonzero()
        panels = Panels(stratum, edges[edge, stratum], edges[edge + 1, stratum])
        most_mass = np.exp(highest[edge, stratum]) * (panels.high - panels.low)
        return panels.take(most_mass > _NEGLIGIBLE_SHARE * self._allowed_error(panels))

    def _heights(self, edges: Floats) -> Floats:
        if not self._shares_panels:
            return self.kernel.value(edges) - self._top
        points = SharedPoints.among(edges, np.arange(self.kernel.strata), lambda strata: edges[:, strata])
        return self.kernel.shared_value(points) - self._top

    def _log_density(self, panels: Panels) -> Floats:
        if self._shares_panels:
            ends = np.stack([panels.low, panels.high])
            points = SharedPoints.among(ends, panels.owner, lambda rows: panels.take(rows).nodes())
            logs = self.kernel.shared_value(points)
        else:
            logs = self.kernel.take(panels.owner).value(panels.nodes())
        logs -= self._top[panels.owner]
        return logs

    def _allowed_error(self, panels: Panels) -> Floats:
        """A far bump of little mass can still carry the variance, so errors there count by the square of p."""
        # log p is about u, up to 0.
        log_ratio = np.minimum(self._peak.location, 0)[panels.owner] - np.minimum(panels.high, 0)
        for_moments = _MOMENT_SLACK * np.exp(2 * np.minimum(log_ratio, 0))
        return self._tolerance * self._peak.width[panels.owner] * np.minimum(self._tail, for_moments)

    def _noise(self) -> Floats:
        """Each positive pool adds some rounding, up to the number at which `Terms` takes more care."""
        kernel = self.kernel
        magnitude = np.abs(self._top) + kernel.rate * np.exp(self._peak.location)
        magnitude += np.minimum(np.abs(kernel.positives), MANY_POOLS)
        return _LEAST_NOISE + _ROUNDING * magnitude + kernel.error

    def cdf_and_pdf(self, u: Floats, rows: Rows = EVERY) -> tuple[Floats, Floats]:
        """For u between U_ZERO and U_END."""
        return self._distributions.cdf_and_pdf(u, rows)

    def cdf(self, u: Floats, rows: Rows = EVERY) -> Floats:
        in_lower_tail = self._distributions.probability_below[rows] * np.exp(
            self._order[rows] * np.minimum(u - U_ZERO, 0)
        )
        on_panels = self.cdf_and_pdf(u, rows)[0].clip(0, 1)
        return np.where(u < U_ZERO, in_lower_tail, np.where(u < U_END, on_panels, 1))

    def sf(self, u: Floats, rows: Rows = EVERY) -> Floats:
        """1 - cdf, without the cancellation."""
        above = self._distributions.mass_above(u, rows)
        return np.where(above < 0.5, above, 1 - self.cdf(u, rows))

    def quantile(self, probability: Floats, rows: Rows = EVERY) -> Floats:
        u, below = self._distributions.quantile(probability, rows), self._distributions.probability_below[rows]
        with np.errstate(all="ignore"):
            u = np.where(probability <= below, U_ZERO + np.log(probability / below) / self._order[rows], u)
        return np.where(probability <= 0, -np.inf, np.where(probability >= 1, U_END, u))

    def expectation(self, function: Callable[[Floats, Ints], Floats]) -> Floats:
        """The mean of function(u, stratum), which is taken to be constant below U_ZERO."""
        strata = self.kernel.strata
        at_zero = function(np.full(strata, U_ZERO), np.arange(strata))
        return self._distributions.expectation(function) + self._distributions.probability_below * at_zero

    def edges(self) -> Floats:
        """The panels' edges, (edges, strata), with each stratum's last repeated to fill its column."""
        return self._distributions.edges()


def _rounded(peaks: Peaks) -> Peaks:
    """Widths to a power of 2 and locations to a multiple of that, so that strata which are alike get equal panels."""
    width = np.exp2(np.rint(np.log2(peaks.width)))
    return Peaks(width * np.rint(peaks.location / width), peaks.height, width)


def _first_edges(peaks: Peaks, accuracy: Accuracy) -> Floats:
    """A (edges, strata) table that rises from U_ZERO to U_END, with an edge on each of the peaks."""
    left = peaks.location - np.multiply.outer(accuracy.left_edges, peaks.width)
    right = peaks.location + np.log1p(np.multiply.outer(accuracy.right_edges, peaks.width))
    inner = np.concatenate([left, right]).reshape(-1, peaks.location.shape[1]).clip(U_ZERO, U_END)
    ends = np.ones_like(inner[:1])
    edges = np.concatenate([U_ZERO * ends, inner, U_END * ends])
    if len(peaks.location) > 1:
        edges.sort(axis=0)
    return edges
