"""Adaptive quadrature that turns many unnormalised densities into distributions at once.

Each density's range is cut into panels, and a panel is halved until the density is a polynomial on it, to within
the error allowed. The density is evaluated only then: probabilities, quantiles and moments come from the polynomials.
Inside a panel, x runs from -1 to 1.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.polynomial.polynomial import polyvander

from poolwise.numerics.arrays import Flags, Floats, Ints, Rows, sums
from poolwise.numerics.roots import newton

_NODES = 20
_MOST_HALVINGS = 40
# A true feature keeps a few panels rough at each halving. Only noise keeps doubling them, up to this many.
_MOST_PANELS = 256
_QUANTILE_TOLERANCE = 1e-7
_EXP_RANGE = (-700, 50)
_FEW_POINTS = 256


def _lobatto_rule() -> tuple[Floats, Floats]:
    """The nodes are the ends and the roots of P'(x), with P the Legendre polynomial of degree n - 1.

    Their weights are 2 / (n (n - 1) P(x)^2).
    """
    polynomial = legendre.Legendre.basis(_NODES - 1)
    nodes = np.concatenate([[-1], polynomial.deriv().roots().real, [1]])
    return nodes, 2 / (_NODES * (_NODES - 1) * polynomial(nodes) ** 2)


def _chebyshev_to_powers() -> Floats:
    """Column n holds the coefficients of T[n](x) = 2 x T[n - 1](x) - T[n - 2](x)."""
    powers = np.eye(_NODES + 1)
    for degree in range(2, _NODES + 1):
        powers[:, degree] = 2 * np.roll(powers[:, degree - 1], 1) - powers[:, degree - 2]
    return powers


_X, _WEIGHTS = _lobatto_rule()
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_X, _NODES - 1))
_TO_POWERS = _chebyshev_to_powers()
_TO_INTEGRAL_AND_DENSITY = np.vstack([_TO_POWERS @ chebyshev.chebint(np.eye(_NODES), lbnd=-1), _TO_POWERS[:, :-1]])


class Panels(NamedTuple):
    """`owner` is the density that each panel belongs to. They are sorted by owner, and then by position."""

    owner: Ints
    low: Floats
    high: Floats

    def take(self, rows: Ints | Flags) -> "Panels":
        return Panels(self.owner[rows], self.low[rows], self.high[rows])

    def nodes(self) -> Floats:
        """A (nodes, panels) table."""
        half = (self.high - self.low) / 2
        nodes = half * _X[:, None]
        nodes += self.low + half
        return nodes

    def halved(self) -> "Panels":
        middle = self.low + (self.high - self.low) / 2
        return Panels(np.tile(self.owner, 2), np.concatenate([self.low, middle]), np.concatenate([middle, self.high]))


def _integrals(values: Floats) -> Floats:
    """Over x, for a (nodes, panels) table."""
    return np.einsum("n,np->p", _WEIGHTS, values)


def refined(
    panels: Panels,
    log_density: Callable[[Panels], Floats],
    allowed_error: Callable[[Panels], Floats],
    noise: Floats,
) -> tuple[Panels, Floats]:
    """Halve panels until each is smooth, and give them with the density at their nodes.

    A panel's error is taken to be the last two terms of its Chebyshev series. `noise` is each density's own relative
    error, which no halving can smooth.
    """
    settled = []
    for halvings in range(_MOST_HALVINGS + 1):
        values = log_density(panels)
        np.exp(values.clip(*_EXP_RANGE, out=values), out=values)
        error = np.abs(np.einsum("sn,np->sp", _TO_SERIES[-2:], values)).sum(axis=0)
        rough = error * (panels.high - panels.low) / 2 > allowed_error(panels)
        rough &= error > noise[panels.owner] * values.max(axis=0)
        if len(rough) > _MOST_PANELS:
            rough &= np.bincount(panels.owner)[panels.owner] <= _MOST_PANELS
        if halvings == _MOST_HALVINGS or not rough.any():
            break
        settled.append((*panels.take(~rough), values[:, ~rough]))
        panels = panels.take(rough).halved()
    if not settled:
        return panels, values
    owner, low, high, values = (np.concatenate(part, axis=-1) for part in zip(*settled, (*panels, values), strict=True))
    order = np.lexsort((low, owner))
    return Panels(owner, low, high).take(order), values[:, order]


class PanelDistributions:
    """The distributions that refined panels describe. `mass_below` lies before each one's first panel.

    `values` are taken over, and changed. Methods take arrays whose last axis runs over `rows` of the distributions.
    """

    def __init__(self, panels: Panels, values: Floats, mass_below: Floats) -> None:
        self._panels, count = panels, len(mass_below)
        self._half = (panels.high - panels.low) / 2
        self._middle = panels.low + self._half
        lengths = np.bincount(panels.owner, minlength=count)
        self._first = lengths.cumsum() - lengths
        self._last = self._first + lengths - 1

        # These tables have a column for each distribution. Row 0 is the mass below, and row i its i-th panel.
        row = np.arange(len(panels.owner)) - self._first[panels.owner] + 1
        masses = np.zeros((lengths.max() + 1, count))
        masses[0] = mass_below
        masses[row, panels.owner] = _integrals(values) * self._half
        self._starts = np.full(masses.shape, np.inf)
        self._starts[row, panels.owner] = panels.low
        cumulative = masses.cumsum(axis=0)

        self.integral: Floats = cumulative[-1]
        self._masses, self._cumulative = masses / self.integral, cumulative / self.integral
        self._density_in_x = np.multiply(values, self._half / self.integral[panels.owner], out=values)
        self._mass_before = self._cumulative[row - 1, panels.owner]
        self._coefficients = np.empty((0, 2, _NODES + 1))
        self._place_of_coefficients = np.full(len(row), -1)

    @property
    def probability_below(self) -> Floats:
        return self._masses[0]

    def _polynomials(self, panel: Ints) -> Floats:
        """The coefficients of the powers of x in each panel's mass so far, and in its density.

        They are worked out when first asked for, which for most panels is never.
        """
        place = self._place_of_coefficients[panel]
        if place.min(initial=0) < 0:
            new = np.bincount(panel[place < 0]).nonzero()[0]
            # Going through the Chebyshev series, which decays, keeps the power form well conditioned.
            series = _TO_SERIES @ self._density_in_x.take(new, axis=1)
            coefficients = (series.T @ _TO_INTEGRAL_AND_DENSITY.T).reshape(-1, 2, _NODES + 1)
            self._place_of_coefficients[new] = len(self._coefficients) + np.arange(len(new))
            self._coefficients = np.concatenate([self._coefficients, coefficients])
            place = self._place_of_coefficients[panel]
        return self._coefficients.take(place, axis=0)

    def _mass_and_density(self, panel: Ints, x: Floats) -> tuple[Floats, Floats]:
        """Within a panel: the mass from -1 to x, and the density of x."""
        both = np.einsum("...ij,...j->i...", self._polynomials(panel), _powers(x))
        return both[0], both[1]

    def _locate(self, point: Floats, rows: Rows) -> tuple[Ints, Floats]:
        """The last panel that starts before each point, or else the first; and the point's x there."""
        passed = (_against(self._starts[2:, rows], point) <= point).sum(axis=0)
        panel = np.minimum(self._first[rows] + passed, self._last[rows])
        return panel, (point - self._middle[panel]) / self._half[panel]

    def cdf_and_pdf(self, point: Floats, rows: Rows) -> tuple[Floats, Floats]:
        panel, x = self._locate(point, rows)
        inside = np.minimum(np.maximum(x, -1), 1)
        mass, density = self._mass_and_density(panel, inside)
        return self._mass_before[panel] + mass, density * (x == inside) / self._half[panel]

    def mass_above(self, point: Floats, rows: Rows) -> Floats:
        """Summed from the top, so that a small one keeps its precision."""
        panel, x = self._locate(point, rows)
        owner = self._panels.owner[panel]
        from_panel_on = self._masses[::-1].cumsum(axis=0)[::-1][panel - self._first[owner] + 1, owner]
        return (from_panel_on - self._mass_and_density(panel, x.clip(-1, 1))[0]).clip(0, 1) * (x < 1)

    def quantile(self, probability: Floats, rows: Rows) -> Floats:
        passed = (_against(self._cumulative[1:, rows], probability) < probability).sum(axis=0)
        panel = np.minimum(self._first[rows] + passed, self._last[rows]).ravel()
        wanted = probability.ravel() - self._mass_before[panel]
        mass_to_node = (_WEIGHTS[:, None] * self._density_in_x[:, panel]).cumsum(axis=0)
        start = _X[np.minimum((mass_to_node < wanted).sum(axis=0), _NODES - 1)]
        x = np.where(wanted <= 0, -1.0, 1.0)
        inside = ((wanted > 0) & (wanted < mass_to_node[-1])).nonzero()[0]

        def excess(x: Floats, unsolved: Rows) -> tuple[Floats, Floats]:
            mass, density = self._mass_and_density(panel[inside[unsolved]], x)
            return mass - wanted[inside[unsolved]], density

        x[inside] = newton(excess, -1.0, 1.0, start[inside], _QUANTILE_TOLERANCE)
        return (self._middle[panel] + self._half[panel] * x).reshape(probability.shape)

    @cached_property
    def _nodes(self) -> Floats:
        return self._panels.nodes()

    def expectation(self, function: Callable[[Floats, Ints], Floats]) -> Floats:
        """The integral of function(point, owner) times the density, over the panels."""
        owner = self._panels.owner
        return sums(owner, _integrals(function(self._nodes, owner) * self._density_in_x), len(self._first))

    def edges(self) -> Floats:
        """The panels' edges, (edges, distributions), with each one's last repeated to fill its column."""
        end = self._panels.high[self._last]
        return np.vstack([np.minimum(self._starts[1:], end), end])


def _powers(x: Floats) -> Floats:
    """Along a new last axis. `vander` works point by point, and `polyvander` power by power."""
    if x.size > _FEW_POINTS:
        return polyvander(x, _NODES)
    return np.vander(x.ravel(), _NODES + 1, increasing=True).reshape(*x.shape, _NODES + 1)


def _against(table: Floats, points: Floats) -> Floats:
    """A (panels, distributions) table, shaped to compare with one point, or several, for each distribution."""
    return table if points.ndim == 1 else table[:, None]
