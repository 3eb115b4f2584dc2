"""The joint likelihood of two prevalences on a grid, and the estimates and limits that are read off it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.errors import mention
from poolwise.inference.compare.contrasts import DIFFERENCE, Contrast
from poolwise.model.assay import needs_known_accuracy
from poolwise.model.scale import U_ZERO, log_hazard, prevalence
from poolwise.numerics.arrays import Floats, relative_exp
from poolwise.numerics.normal import normal_cdf
from poolwise.numerics.roots import secant

_QUANTILE_TOLERANCE = 1e-9
# In the log likelihood.
_LEVEL_WITH, _NEAR_THE_PEAK = 2e-3, 0.03


@dataclass(frozen=True)
class JointGrid:
    """`u` and `log_prior` have a row for each of two groups, and `log_likelihood` an axis."""

    u: Floats
    log_likelihood: Floats
    log_prior: Floats

    @cached_property
    def _mass_below(self) -> Floats:
        """The posterior mass at each u of the second group, below each u of the first, by the trapezoid rule.

        The step from U_ZERO is far too long for that, and the density falls as fast as exp(u) along it.
        """
        density = relative_exp(self.log_likelihood + self.log_prior[0][:, None] + self.log_prior[1])[0]
        steps = np.diff(self.u)
        steps[:, 0] = 2
        along_second = (np.append(steps[1], 0) + np.append(0, steps[1])) / 2
        below = np.cumsum((density[1:] + density[:-1]) / 2 * steps[0][:, None], axis=0) * along_second
        return np.vstack([np.zeros(len(along_second)), below]) / below[-1].sum()

    def cdf(self, contrast: Contrast, value: float) -> float:
        reach = log_hazard(contrast.back(contrast.scale(prevalence(self.u[1])) + value).clip(0, 1))
        return float(self._along(self._mass_below, reach).sum())

    def _along(self, table: Floats, first: Floats) -> Floats:
        """A table on the grid, at a u of the first group for each u of the second."""
        position = np.interp(first, self.u[0], np.arange(self.u.shape[1]))
        row, column = np.minimum(position.astype(np.intp), len(position) - 2), np.arange(len(position))
        return table[row, column] + (position - row) * (table[row + 1, column] - table[row, column])

    def highest_in_common(self) -> float:
        """Of the log likelihood, if the two share one prevalence."""
        return float(self._along(self.log_likelihood, self.u[1]).max())

    def _peak(self, logs: Floats) -> Floats:
        """The prevalences at which a table is highest. A paraboloid through its highest points refines them."""
        # On a level stretch that runs to an end of the range, the end wins.
        at_ends = np.zeros(len(logs))
        at_ends[[0, -1]] = _LEVEL_WITH
        best = np.unravel_index(np.argmax(logs + at_ends[:, None] + at_ends), logs.shape)
        peak, near = self.u[[0, 1], best], np.nonzero(logs > logs[best] - _NEAR_THE_PEAK)
        free = [side for side in (0, 1) if not at_ends[best[side]]]
        on_the_edge = np.all([near[side] == best[side] for side in (0, 1) if side not in free], axis=0)
        offsets = [(self.u[side, near[side]] - peak[side])[on_the_edge].ravel() for side in free]
        if free and min(len(np.unique(each)) for each in offsets) > 2:
            squares = [one * other for one in offsets for other in offsets]
            terms = np.column_stack([np.ones(len(offsets[0])), *offsets, *squares])
            fitted = np.linalg.lstsq(terms, logs[near][on_the_edge].ravel())[0]
            hessian = 2 * fitted[1 + len(free) :].reshape(len(free), -1)
            step = -np.linalg.lstsq(hessian, fitted[1 : 1 + len(free)])[0]
            peak[free] += step.clip([each.min() for each in offsets], [each.max() for each in offsets])
        return prevalence(np.where(peak < self.u[:, 1], U_ZERO, peak))

    def estimates(self, name: str) -> Floats:
        """Of both groups. Each one's results say something of the test, and so of the other's prevalence."""
        if name == "relative":
            raise needs_known_accuracy(f"A comparison with {mention('estimator', name)}", "Use mean or the default.")
        if name == "mle":
            return self._peak(self.log_likelihood)
        if name == "mode":
            # From the density of u to that of p.
            log_prior = self.log_prior - self.u + np.exp(self.u)
            return self._peak(self.log_likelihood + log_prior[0][:, None] + log_prior[1])
        p, total = prevalence(self.u), self._mass_below
        masses = np.array([np.gradient(total.sum(axis=1)), total[-1]])
        if name == "mean":
            return (masses * p).sum(axis=1)
        return np.array([np.interp(0.5, mass.cumsum() - mass / 2, each) for mass, each in zip(masses, p, strict=True)])

    def prob_greater(self) -> float:
        return 1 - self.cdf(DIFFERENCE, 0.0)

    def quantile(self, contrast: Contrast, z: float) -> float:
        """On the contrast's scale, at the normal deviate z."""
        first, second = contrast.scale(prevalence(self.u[:, [1, -1]]))

        def excess(value: Floats, _: object) -> Floats:
            return np.array([self.cdf(contrast, value[0]) - normal_cdf(z)])

        low, high = first[:1] - second[1], first[1:] - second[0]
        return float(secant(excess, low, high, tolerance=_QUANTILE_TOLERANCE * prevalence(self.u[:, 1]).max())[0])

    def profile_limit(self, contrast: Contrast, z: float) -> float:
        """The furthest contrast, on its scale, at which the log likelihood has fallen by z^2 / 2."""
        headroom = self.log_likelihood - self.log_likelihood.max() + z * z / 2
        first, second = contrast.scale(prevalence(self.u))
        values = np.sign(z) * (first[:, None] - second)
        furthest = values[headroom >= 0].max()
        # The edge of that region, between neighbours in each direction. A prevalence of 0 has no neighbour.
        for room, value in ((headroom[1:], values[1:]), (headroom.T[1:], values.T[1:])):
            crosses = (room[:-1] >= 0) != (room[1:] >= 0)
            share = room[:-1][crosses] / (room[:-1] - room[1:])[crosses]
            furthest = (value[:-1][crosses] + share * np.diff(value, axis=0)[crosses]).max(initial=furthest)
        return float(np.sign(z) * furthest)
