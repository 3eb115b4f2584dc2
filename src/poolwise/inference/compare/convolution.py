"""The posterior of a difference or ratio, by integrating one posterior's CDF against the other's density."""

import numpy as np

from poolwise.inference.compare.contrasts import DIFFERENCE, Contrast
from poolwise.model.density import Density
from poolwise.model.scale import log_hazard, normal_cdf, prevalence
from poolwise.numerics.arrays import Floats, Ints, Rows
from poolwise.numerics.roots import secant

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Convolution:
    """`first` and `second` index the density's strata, one entry a pair."""

    def __init__(self, density: Density, first: Ints, second: Ints) -> None:
        self._density, self._first, self._second = density, first, second
        self._edges = density.edges()

    def cdf(self, contrast: Contrast, value: Floats, rows: Rows) -> Floats:
        """P(scale(first) - scale(second) <= value)."""
        density, first, second = self._density, self._first[rows], self._second[rows]

        def shifted(u: Floats, by: Floats) -> Floats:
            return log_hazard(contrast.back(contrast.scale(prevalence(u)) + by).clip(0, 1))

        # Cut wherever either factor has a panel edge, so that both are smooth on every piece.
        own = self._edges[:, second]
        cuts = np.sort(np.vstack([own, shifted(self._edges[:, first], -value).clip(own[0], own[-1])]), axis=0)
        piece, pair = (cuts[1:] > cuts[:-1]).nonzero()
        half = (cuts[piece + 1, pair] - cuts[piece, pair]) / 2
        u = cuts[piece, pair] + half * (1 + _NODES[:, None])
        weight = density.cdf_and_pdf(u, second[pair])[1] * half
        below = density.cdf_and_pdf(shifted(u, value[pair]), first[pair])[0]
        at_zero = density.cdf(own[0], second) * density.cdf(shifted(own[0], value), first)
        return (np.bincount(pair, _WEIGHTS @ (weight * below), len(first)) + at_zero).clip(0, 1)

    def prob_greater(self) -> Floats:
        pairs = np.arange(len(self._first))
        return 1 - self.cdf(DIFFERENCE, np.zeros(len(pairs)), pairs)

    def limit(self, contrast: Contrast, z: float, at_least: Floats | None = None) -> Floats:
        """The quantile at the normal deviate z, on the contrast's scale; no nearer the middle than `at_least`."""
        from scipy.special import ndtri

        def paired(share: float) -> Floats:
            shares = np.full(self._density.kernel.strata, share)
            one, other = (contrast.scale(prevalence(self._density.quantile(s))) for s in (shares, 1 - shares))
            return one[self._first] - other[self._second]

        # These bracket the quantile whatever the two shapes are.
        tail = normal_cdf(-abs(z))
        outer, inner = (paired(share if z < 0 else 1 - share) for share in (tail / 2, tail**0.5))
        if at_least is not None:
            further = np.maximum if z > 0 else np.minimum
            outer, inner = further(outer, at_least), further(inner, at_least)
        open_ = (outer != inner).nonzero()[0]

        def excess(x: Floats, rows: Rows) -> Floats:
            pairs = open_[rows]
            chance = self.cdf(contrast, inner[pairs] + x * (outer - inner)[pairs], pairs)
            return np.sign(z) * (ndtri(chance.clip(1e-300, 1 - 1e-16)) - z)

        inner[open_] += (
            secant(excess, np.zeros(len(open_)), np.ones(len(open_)), tolerance=1e-6) * (outer - inner)[open_]
        )
        return inner
