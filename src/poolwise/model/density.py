"""A kernel made into a distribution: adaptive quadrature for many strata at once.

The range of u is cut into panels, on each of which the density is a polynomial to within the
tolerance. The kernel is evaluated once; probabilities, quantiles and moments come from the panels.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev, legendre

from poolwise.model.likelihood import Kernel
from poolwise.model.peaks import find_peaks
from poolwise.model.scale import U_END, U_ZERO
from poolwise.numerics.arrays import EVERY, Floats, Ints, Rows, sums
from poolwise.numerics.roots import newton

_NODES = 20
_TOLERANCE = 4e-8
_MOST_SPLITS, _MOST_PANELS = 40, 256
# The first panels' edges, in widths of the peak. Tails are long on the left and short on the right.
_LEFT = np.array([250, 60, 25, 12, 6, 2.5, 0])[:, None, None]
_RIGHT = np.array([2.5, 6, 12, 25, 60, 1000])[:, None, None]


def _panel_rule() -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Gauss-Lobatto nodes and weights, and the maps from values to series and on to integrals."""
    highest = legendre.Legendre.basis(_NODES - 1)
    nodes = np.concatenate([[-1], highest.deriv().roots().real, [1]])
    weights = 2 / (_NODES * (_NODES - 1) * highest(nodes) ** 2)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1))
    to_powers = np.eye(_NODES + 1)
    for degree in range(2, _NODES + 1):
        to_powers[:, degree] = 2 * np.roll(to_powers[:, degree - 1], 1) - to_powers[:, degree - 2]
    return (
        nodes[:, None],
        weights,
        to_series,
        to_powers[:, :-1],
        to_powers @ chebyshev.chebint(np.eye(_NODES), lbnd=-1),
    )


_X, _WEIGHTS, _TO_SERIES, _TO_POWERS, _TO_INTEGRAL = _panel_rule()
_TO_POLYNOMIALS = np.vstack([_TO_INTEGRAL, _TO_POWERS])


# BLAS spreads larger products over threads, which on a busy machine costs many times what it saves.
_PANELS_AT_A_TIME = 256


def _integrals(values: Floats) -> Floats:
    return np.einsum("n,np->p", _WEIGHTS, values)


class Density:
    """The distributions of u with densities proportional to exp(kernel).

    Tail probabilities down to `tail` are right to about 1e-9 of their size, as are the first two
    moments of the prevalence. Methods take arrays whose last axis runs over `rows` of the strata.
    """

    def __init__(self, kernel: Kernel, tail: float = 0.02) -> None:
        self.kernel = kernel
        owner, low, high, highest, top = self._first_panels()
        owner, low, high, values = self._refined(owner, low, high, highest, top, tail)
        half = 0.5 * (high - low)
        self._owner, self._middle, self._half = owner, low + half, half
        lengths = np.bincount(owner, minlength=kernel.strata)
        self._first = lengths.cumsum() - lengths
        self._last = self._first + lengths - 1
        slot = np.arange(len(owner)) - self._first[owner] + 1, owner

        masses = np.zeros((lengths.max() + 1, kernel.strata))
        masses[0], masses[slot] = self._floor_mass, _integrals(values) * half
        cumulative = masses.cumsum(axis=0)
        total = cumulative[-1]
        self.log_integral = top + np.log(total)
        self._values = values * (half / total[owner])
        self._masses, self._cumulative = masses / total, cumulative / total
        self._before = self._cumulative[slot[0] - 1, owner]
        self._starts = np.full(masses.shape, np.inf)
        self._starts[slot] = low

    def _first_panels(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        """Panels between which the kernel has no peak, so that each is highest at one of its ends."""
        kernel = self.kernel
        peaks = find_peaks(kernel, U_END, 1e-3)
        place, width = peaks.place, peaks.width
        edges = np.concatenate([place - _LEFT * width, place + np.log1p(_RIGHT * width)]).reshape(-1, kernel.strata)
        ends = np.ones((1, kernel.strata))
        edges = np.concatenate([U_ZERO * ends, edges.clip(U_ZERO, U_END), U_END * ends])
        if len(place) > 1:
            edges.sort(axis=0)
        top = peaks.height.max(axis=0)
        heights = kernel.value(edges) - top
        # Below U_ZERO the density is a pure power of t.
        self._floor_mass = np.exp(heights[0])
        self._order = np.ones(kernel.strata)
        if heights[0].max() > -60:
            self._order = np.maximum(kernel.slopes(edges[0])[1], 1e-300)
            self._floor_mass /= self._order
        self._centre, self._width = peaks.highest()[::2]
        owner, panel = (edges[1:] > edges[:-1]).T.nonzero()
        highest = np.maximum(heights[:-1], heights[1:])[panel, owner]
        return owner, edges[panel, owner], edges[panel + 1, owner], highest, top

    def _refined(
        self, owner: Ints, low: Floats, high: Floats, highest: Floats, top: Floats, tail: float
    ) -> tuple[Ints, Floats, Floats, Floats]:
        """Halve panels until the last terms of each one's series are negligible."""
        # A far bump of little mass can still carry the variance, so errors there count for more.
        reach = np.minimum(self._centre, 0)

        def allowed(owner: Ints, high: Floats) -> Floats:
            leverage = np.exp(2 * (reach[owner] - np.minimum(high, 0)).clip(max=0))
            return _TOLERANCE * self._width[owner] * np.minimum(tail, 30 * leverage)

        matters = np.exp(highest) * (high - low) > 1e-3 * allowed(owner, high)
        owner, low, high = owner[matters], low[matters], high[matters]
        # The kernel's own rounding, which no halving can smooth. Each pool adds some, up to where `Terms` takes care.
        magnitude = np.abs(top) + self.kernel.rate * np.exp(self._centre) + np.minimum(np.abs(self.kernel.count), 1e6)
        noise = 1e-13 + 4e-15 * magnitude + self.kernel.error
        settled = []
        for splits_left in range(_MOST_SPLITS, -1, -1):
            half = 0.5 * (high - low)
            middle = low + half
            values = self.kernel.take(owner).value(middle + half * _X)
            values -= top[owner]
            np.exp(values.clip(-700, 50, out=values), out=values)
            error = np.abs(np.einsum("sn,np->sp", _TO_SERIES[-2:], values)).sum(axis=0)
            rough = (error * half > allowed(owner, high)) & (error > noise[owner] * values.max(axis=0))
            # A true feature keeps a few panels rough at each halving; only noise keeps doubling them.
            if len(owner) > _MOST_PANELS:
                rough &= np.bincount(owner)[owner] <= _MOST_PANELS
            if not splits_left or not rough.any():
                settled.append((owner, low, high, values))
                break
            smooth = ~rough
            settled.append((owner[smooth], low[smooth], high[smooth], values[:, smooth]))
            owner = np.tile(owner[rough], 2)
            low, high = (np.concatenate([low[rough], middle[rough]]), np.concatenate([middle[rough], high[rough]]))
        if len(settled) == 1:
            return settled[0]
        owner, low, high, values = (np.concatenate(part, axis=-1) for part in zip(*settled, strict=True))
        order = np.lexsort((low, owner))
        return owner[order], low[order], high[order], values[:, order]

    @cached_property
    def _polynomials(self) -> Floats:
        """For each panel, the powers of x in its mass so far and in its density."""
        # Going through the Chebyshev series, which decays, keeps the power form well conditioned.
        parts = (
            self._values[:, start : start + _PANELS_AT_A_TIME]
            for start in range(0, len(self._owner), _PANELS_AT_A_TIME)
        )
        return np.concatenate([(_TO_SERIES @ part).T @ _TO_POLYNOMIALS.T for part in parts]).reshape(-1, 2, _NODES + 1)

    def _within(self, panel: Ints, x: Floats) -> tuple[Floats, Floats]:
        powers = np.empty((*x.shape, _NODES + 1))
        powers[..., 0], powers[..., 1:] = 1, x[..., None]
        np.multiply.accumulate(powers, axis=-1, out=powers)
        both = np.einsum("...ij,...j->i...", self._polynomials[panel], powers)
        return both[0], both[1]

    def _locate(self, u: Floats, rows: Rows) -> tuple[Ints, Floats]:
        starts = self._starts[2:, rows]
        panel = self._first[rows] + ((starts if u.ndim == 1 else starts[:, None]) <= u).sum(axis=0)
        panel = np.minimum(panel, self._last[rows])
        return panel, (u - self._middle[panel]) / self._half[panel]

    def cdf_and_pdf(self, u: Floats, rows: Rows = EVERY) -> tuple[Floats, Floats]:
        panel, x = self._locate(u, rows)
        inside = np.minimum(np.maximum(x, -1), 1)
        mass, density = self._within(panel, inside)
        return self._before[panel] + mass, density * (x == inside) / self._half[panel]

    def cdf(self, u: Floats, rows: Rows = EVERY) -> Floats:
        floor = self._masses[0, rows] * np.exp(self._order[rows] * np.minimum(u - U_ZERO, 0))
        return np.where(u < U_ZERO, floor, np.where(u < U_END, self.cdf_and_pdf(u, rows)[0].clip(0, 1), 1))

    def sf(self, u: Floats, rows: Rows = EVERY) -> Floats:
        """1 - cdf, without the cancellation."""
        panel, x = self._locate(u, rows)
        owner = self._owner[panel]
        onward = self._masses[::-1].cumsum(axis=0)[::-1][panel - self._first[owner] + 1, owner]
        upper = (onward - self._within(panel, x.clip(-1, 1))[0]).clip(0, 1) * (x < 1)
        return np.where(upper < 0.5, upper, 1 - self.cdf(u, rows))

    def quantile(self, probability: Floats, rows: Rows = EVERY) -> Floats:
        cumulative = self._cumulative[1:, rows]
        passed = ((cumulative if probability.ndim == 1 else cumulative[:, None]) < probability).sum(axis=0)
        panel = np.minimum(self._first[rows] + passed, self._last[rows]).ravel()
        wanted = probability.ravel() - self._before[panel]
        partial = (_WEIGHTS[:, None] * self._values[:, panel]).cumsum(axis=0)
        start = _X[np.minimum((partial < wanted).sum(axis=0), _NODES - 1), 0]
        x = np.where(wanted <= 0, -1.0, 1.0)
        inside = ((wanted > 0) & (wanted < partial[-1])).nonzero()[0]

        def excess(x: Floats, active: Rows) -> tuple[Floats, Floats]:
            mass, density = self._within(panel[inside[active]], x)
            return mass - wanted[inside[active]], density

        x[inside] = newton(excess, -1.0, 1.0, start[inside], 1e-7)
        u = (self._middle[panel] + self._half[panel] * x).reshape(probability.shape)
        floor = self._masses[0, rows]
        with np.errstate(all="ignore"):
            u = np.where(probability <= floor, U_ZERO + np.log(probability / floor) / self._order[rows], u)
        return np.where(probability <= 0, -np.inf, np.where(probability >= 1, U_END, u))

    def expectation(self, function: Callable[[Floats, Ints], Floats]) -> Floats:
        """The mean of function(u, stratum)."""
        strata = self.kernel.strata
        inside = _integrals(function(self._middle + self._half * _X, self._owner) * self._values)
        floor = self._masses[0] * function(np.full(strata, U_ZERO), np.arange(strata))
        return sums(self._owner, inside, strata) + floor

    def edges(self) -> Floats:
        """The panels' edges, (edges, strata), with each stratum's last repeated to fill its column."""
        end = (self._middle + self._half)[self._last]
        return np.vstack([np.minimum(self._starts[1:], end), end])
