"""The posterior of a difference or ratio of two prevalences.

With s the contrast's scale, F the first group's CDF and f the second's density:

    P(s(p1) - s(p2) <= d) = integral of F(the p1 at which s(p1) = s(p2) + d) f(p2) dp2

Where the groups share clusters, the normal deviates of the two posteriors have a correlation r (a Gaussian copula).
F is then the first group's CDF given p2, Phi((z1 - r z2) / sqrt(1 - r^2)).
"""

import numpy as np

from poolwise.inference.compare.contrasts import DIFFERENCE, Contrast
from poolwise.model.density import Density
from poolwise.model.scale import log_hazard, prevalence
from poolwise.numerics.arrays import Floats, Ints, Rows
from poolwise.numerics.normal import normal_cdf, normal_deviates
from poolwise.numerics.roots import secant

# Gauss-Legendre's rule, for each piece on which both factors are smooth.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
# As a share of the bracket.
_QUANTILE_TOLERANCE = 1e-6
_LEAST_TAIL = 1e-15


class Convolution:
    """`first` and `second` index the density's strata, one entry a pair."""

    def __init__(self, density: Density, first: Ints, second: Ints, correlation: float = 0.0) -> None:
        self._correlation = correlation
        self._density, self._first, self._second = density, first, second
        self._edges = density.edges()

    def cdf(self, contrast: Contrast, value: Floats, rows: Rows) -> Floats:
        density, first, second = self._density, self._first[rows], self._second[rows]

        def shifted(u: Floats, by: Floats) -> Floats:
            return log_hazard(contrast.back(contrast.scale(prevalence(u)) + by).clip(0, 1))

        # Cut the second group's range wherever either factor has a panel edge.
        own_edges = self._edges[:, second]
        lowest, highest = own_edges[0], own_edges[-1]
        other_edges = shifted(self._edges[:, first], -value).clip(lowest, highest)
        cuts = np.sort(np.vstack([own_edges, other_edges]), axis=0)
        piece, pair = (cuts[1:] > cuts[:-1]).nonzero()

        half = (cuts[piece + 1, pair] - cuts[piece, pair]) / 2
        u = cuts[piece, pair] + half * (1 + _NODES[:, None])
        cdf_of_second, pdf_of_second = density.cdf_and_pdf(u, second[pair])
        cdf_of_first = self._given(density.cdf_and_pdf(shifted(u, value[pair]), first[pair])[0], cdf_of_second)
        on_pieces = np.bincount(pair, half * (_WEIGHTS @ (pdf_of_second * cdf_of_first)), len(first))
        below_pieces = density.cdf(lowest, second) * density.cdf(shifted(lowest, value), first)
        return (on_pieces + below_pieces).clip(0, 1)

    def _given(self, cdf_of_first: Floats, cdf_of_second: Floats) -> Floats:
        if not self._correlation:
            return cdf_of_first
        from scipy.special import ndtr

        first, second = (normal_deviates(cdf, _LEAST_TAIL) for cdf in (cdf_of_first, cdf_of_second))
        return ndtr((first - self._correlation * second) / np.sqrt(1 - self._correlation**2))

    def prob_greater(self) -> Floats:
        pairs = np.arange(len(self._first))
        return 1 - self.cdf(DIFFERENCE, np.zeros(len(pairs)), pairs)

    def _between_quantiles(self, contrast: Contrast, share: float) -> Floats:
        """The contrast of the first group's quantile at that share, and the second's at 1 - share."""
        shares = np.full(self._density.kernel.strata, share)
        one, other = (contrast.scale(prevalence(self._density.quantile(each))) for each in (shares, 1 - shares))
        return one[self._first] - other[self._second]

    def limit(self, contrast: Contrast, z: float, at_least: Floats | None = None) -> Floats:
        """The quantile at the normal deviate z, on the contrast's scale; no nearer the middle than `at_least`.

        Where each group has a tail of q, the contrast has one between q^2 and 2 q. That brackets any quantile.
        Only the second holds for correlated groups, whose bracket so reaches to the other tail.
        """
        tail = normal_cdf(-abs(z))
        inner_tail = (1 + tail) / 2 if self._correlation else tail**0.5
        outer, inner = (self._between_quantiles(contrast, q if z < 0 else 1 - q) for q in (tail / 2, inner_tail))
        if at_least is not None:
            further = np.maximum if z > 0 else np.minimum
            outer, inner = further(outer, at_least), further(inner, at_least)
        unsettled, bracket = (outer != inner).nonzero()[0], outer - inner

        def excess(share: Floats, rows: Rows) -> Floats:
            pairs = unsettled[rows]
            chance = self.cdf(contrast, inner[pairs] + share * bracket[pairs], pairs)
            return np.sign(z) * (normal_deviates(chance) - z)

        share = secant(excess, np.zeros(len(unsettled)), np.ones(len(unsettled)), tolerance=_QUANTILE_TOLERANCE)
        inner[unsettled] += share * bracket[unsettled]
        return inner
