"""The posterior of a difference or ratio of two prevalences.

With s the contrast's scale, F the first group's CDF and f the second's density:

    P(s(p1) - s(p2) <= d) = integral of F(the p1 at which s(p1) = s(p2) + d) f(p2) dp2

Where the groups share clusters, the normal deviates of the two posteriors have a correlation r (a Gaussian copula).
F is then the first group's CDF given p2, Phi((z1 - r z2) / sqrt(1 - r^2)).
"""

import numpy as np

from poolwise.inference.compare.cdf_table import CdfTable
from poolwise.inference.compare.contrasts import DIFFERENCE, Contrast
from poolwise.model.density import Density
from poolwise.model.scale import log_hazard, prevalence
from poolwise.numerics.arrays import TINY, Floats, Ints, Rows
from poolwise.numerics.normal import normal_cdf, normal_deviates, normal_quantile
from poolwise.numerics.roots import newton

# Gauss-Legendre's rule, for each piece on which both factors are smooth.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
# The error allowed on a piece that is spared that rule: for a probability, and as a share of a limit's tail.
_SPARED, _SPARED_OF_TAIL = 1e-11, 1e-6
# The last step to a quantile, as a share of its bracket. The error that it leaves is far less.
_LAST_STEP = 2e-5
_LEAST_TAIL = 1e-15
# The arrays of so many pairs stay in the processor's cache.
_PAIRS_AT_ONCE = 700


def _shifted(contrast: Contrast, u: Floats, by: Floats) -> Floats:
    return log_hazard(contrast.back(contrast.scale(prevalence(u)) + by).clip(0, 1))


def _given_second(cdf_of_first: Floats, cdf_of_second: Floats, correlation: Floats) -> Floats:
    from scipy.special import ndtr

    first, second = (normal_deviates(cdf, _LEAST_TAIL) for cdf in (cdf_of_first, cdf_of_second))
    return ndtr((first - correlation * second) / np.sqrt(1 - correlation**2))


class Convolution:
    """`first` and `second` index the density's strata, one entry a pair. One `correlation` may serve every pair."""

    def __init__(self, density: Density, first: Ints, second: Ints, correlation: Floats | float = 0.0) -> None:
        self._density, self._first, self._second = density, first, second
        self._correlation = np.broadcast_to(correlation, len(first))
        self._table = CdfTable(density)

    def cdf(self, contrast: Contrast, value: Floats, rows: Ints, spared: float = _SPARED) -> Floats:
        """The chance that the contrast of each of those pairs is at most its value."""
        chance = np.empty(len(rows))
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            chance[some] = self._on_panels(contrast, value[some], rows[some], spared)
        first, second = self._first[rows], self._second[rows]
        lowest = self._table.edges[second, 0]
        chance += self._density.cdf(lowest, second) * self._density.cdf(_shifted(contrast, lowest, value), first)
        return chance.clip(0, 1)

    def _pieces(self, contrast: Contrast, value: Floats, first: Ints, second: Ints) -> tuple[Floats, Ints, Ints]:
        """The second group's range, cut wherever either factor has a panel's edge, with a row for each pair.

        Also each group's panel for the piece that starts at each cut.
        """
        table = self._table
        own = table.edges[second]
        other = _shifted(contrast, table.edges[first], -value[:, None]).clip(own[:, :1], own[:, -1:])
        cuts = np.hstack([own, other])
        own_passed = (np.argsort(cuts, axis=1, kind="stable") < own.shape[1]).cumsum(axis=1)
        other_passed = np.arange(1, cuts.shape[1] + 1) - own_passed
        cuts.sort(axis=1)
        return cuts, table.panel(first[:, None], other_passed), table.panel(second[:, None], own_passed)

    def _on_panels(self, contrast: Contrast, value: Floats, rows: Ints, spared: float) -> Floats:
        """The sum over the pieces of the second group's mass there, times the mean of F."""
        table, correlation = self._table, self._correlation[rows]
        cuts, first_panel, second_panel = self._pieces(contrast, value, self._first[rows], self._second[rows])
        mass = np.diff(table.cdf(cuts, second_panel), axis=1)
        at_cuts = table.cdf(_shifted(contrast, cuts, value[:, None]), first_panel)
        # F rises, so its mean lies between its values at a piece's ends. Given p2, it may lie anywhere.
        mean, doubt = (at_cuts[:, 1:] + at_cuts[:, :-1]) / 2, np.diff(at_cuts, axis=1) / 2
        doubt[correlation != 0] = 1
        pair, piece = (mass * doubt > spared).nonzero()

        half = (cuts[pair, piece + 1] - cuts[pair, piece]) / 2
        u, second_panel = cuts[pair, piece] + half * (1 + _NODES[:, None]), second_panel[pair, piece]
        at_nodes = table.cdf(_shifted(contrast, u, value[pair]), first_panel[pair, piece])
        if correlation.any():
            at_nodes = _given_second(at_nodes, table.cdf(u, second_panel), correlation[pair])
        pdf = np.maximum(table.relative_pdf(u, second_panel), TINY)
        mean[pair, piece] = _WEIGHTS @ (pdf * at_nodes) / (_WEIGHTS @ pdf)
        return (mass * mean).sum(axis=1)

    def prob_greater(self) -> Floats:
        pairs = np.arange(len(self._first))
        return 1 - self.cdf(DIFFERENCE, np.zeros(len(pairs)), pairs)

    def _opposite_quantiles(self, contrast: Contrast, share: float) -> Floats:
        """Two rows that add up to a contrast: the first group's quantile, and minus the second's at 1 - share."""
        shares = np.full(self._density.kernel.strata, share)
        one, other = (contrast.scale(prevalence(self._density.quantile(each))) for each in (shares, 1 - shares))
        return np.stack([one[self._first], -other[self._second]])

    def limit(self, contrast: Contrast, z: float, at_least: Floats | None = None) -> Floats:
        """The quantile at the normal deviate z, on the contrast's scale; no nearer the middle than `at_least`.

        Where each group has a tail of q, the contrast has one between q^2 and 2 q. That brackets any quantile.
        Only the second holds for correlated groups, whose bracket so reaches to the other tail.
        """
        tail, sign = normal_cdf(-abs(z)), -1 if z < 0 else 1
        tails = tail / 2, (1 + tail) / 2 if self._correlation.any() else tail**0.5
        outers, inners = (self._opposite_quantiles(contrast, q if z < 0 else 1 - q) for q in tails)
        outer, inner = outers.sum(axis=0), inners.sum(axis=0)
        # The search starts as if both posteriors were normal, with the SDs that those quantiles show.
        outer_z, inner_z = (-normal_quantile(q) for q in tails)
        one, other = np.abs(outers - inners) / (outer_z - inner_z)
        sd = np.sqrt(one**2 + other**2 - 2 * self._correlation * one * other)
        start = inner + z * sd - sign * inner_z * (one + other)
        if at_least is not None:
            # Where it is in the bracket, one look there often settles the matter.
            start = np.where(sign * at_least > sign * inner, at_least, start)
            further = np.maximum if sign > 0 else np.minimum
            outer, inner = further(outer, at_least), further(inner, at_least)
        pairs = (outer != inner).nonzero()[0]
        inner[pairs] = self._solved(contrast, z, pairs, inner[pairs], outer[pairs], start[pairs], sd[pairs])
        return inner

    def _solved(
        self, contrast: Contrast, z: float, pairs: Ints, inner: Floats, outer: Floats, start: Floats, sd: Floats
    ) -> Floats:
        """The secant method on the CDF's normal deviate, whose first slope is taken to be 1 / sd."""
        spared, bracket = _SPARED_OF_TAIL * normal_cdf(-abs(z)), outer - inner
        last_share, last_excess = np.full((2, len(pairs)), np.nan)

        def excess_and_slope(share: Floats, rows: Rows) -> tuple[Floats, Floats]:
            chance = self.cdf(contrast, inner[rows] + share * bracket[rows], pairs[rows], spared)
            # asinh keeps a huge deviate far out from passing for a steep slope there.
            excess = np.arcsinh(np.sign(z) * (normal_deviates(chance) - z))
            slope = (excess - last_excess[rows]) / (share - last_share[rows])
            slope = np.where(np.isnan(last_share[rows]), np.abs(bracket[rows]) / sd[rows], slope)
            last_share[rows], last_excess[rows] = share, excess
            return excess, slope

        return inner + bracket * newton(excess_and_slope, 0.0, 1.0, (start - inner) / bracket, _LAST_STEP)
