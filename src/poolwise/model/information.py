"""The score of a stratum's design, with its variance (Fisher information), skewness and bias."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.model.scale import U_ONE, U_ZERO
from poolwise.numerics.arrays import Floats, Ints, Rows

# Once the smallest pools are this surely infected, a higher prevalence changes nothing that we can see.
_SATURATED = 60.0
_STEP = 0.5


def pool_information(assay: Assay, size: Floats, t: Floats | float) -> Floats:
    """Fisher information about the hazard in one pool."""
    exposure = np.minimum(size * t, 2.5 * _SATURATED)
    positive, negative = assay.chances(exposure)
    slope = assay.youden * size * np.exp(-exposure)
    return slope * slope / (positive * negative)


@dataclass(frozen=True)
class Design:
    """Every cell of a batch, as (cells, strata) tables. Sizes rise down each column."""

    size: Floats
    pools: Floats
    positives: Floats
    assay: Assay
    individuals: Floats

    @classmethod
    def of(cls, counts: Counts) -> "Design":
        fields = [(counts.size, 1.0), (counts.pools, 0.0), (counts.positives, 0.0)]
        if counts.imperfect.any():
            fields += [(counts.sensitivity, 1.0), (counts.specificity, 1.0)]
        size, pools, positives, *assay = counts.padded(counts.pools > 0, *fields)
        return cls(size, pools, positives, Assay(*assay), counts.individuals)

    def take(self, rows: Rows) -> "Design":
        se, sp = self.assay.sensitivity, self.assay.specificity
        assay = Assay(se[:, rows], sp[:, rows]) if np.ndim(se) else self.assay
        tables = self.size[:, rows], self.pools[:, rows], self.positives[:, rows]
        return Design(*tables, assay, self.individuals[rows])

    def onward(self, u: Floats, rows: Ints, upward: bool) -> Floats:
        """The next point of a search: short steps where the score can turn, long ones where it cannot."""
        floor, ceiling = np.log(0.02 / self.individuals[rows]), np.log(_SATURATED / self.size[0, rows])
        if upward:
            return np.where(u < ceiling, np.clip(u + _STEP, floor, U_ONE), U_ONE)
        return np.clip(u - np.maximum(_STEP, floor - u), U_ZERO, ceiling)


class Score:
    """The score in the hazard t, and its moments, at one u for each stratum."""

    def __init__(self, design: Design, u: Floats) -> None:
        self._design = design
        self._t = np.minimum(np.exp(u), _SATURATED / design.size[0])
        exposure = np.minimum(design.size * self._t, 2.5 * _SATURATED)
        self._positive, self._negative = design.assay.chances(exposure)
        slope = design.assay.youden * design.size * np.exp(-exposure)
        self.cell_weight = slope / (self._positive * self._negative)
        self._variance = design.pools * slope * self.cell_weight
        self.information: Floats = self._variance.sum(axis=0)

    @cached_property
    def value(self) -> Floats:
        design = self._design
        excess = design.positives * self._negative - (design.pools - design.positives) * self._positive
        return (self.cell_weight * excess).sum(axis=0)

    @property
    def standardised(self) -> Floats:
        return self.value / np.sqrt(self.information)

    @property
    def skewness(self) -> Floats:
        third = (self._variance * self.cell_weight * (self._negative - self._positive)).sum(axis=0)
        return third / self.information / np.sqrt(self.information)

    @property
    def firth_term(self) -> Floats:
        """What Firth's method takes from the score: half the information-weighted mean of size - 1."""
        return (self._variance * (self._design.size - 1)).sum(axis=0) / (2 * self.information)

    @property
    def standard_error(self) -> Floats:
        """Of the maximum likelihood estimate of p."""
        return np.exp(-self._t) / np.sqrt(self.information)

    @property
    def bias(self) -> Floats:
        """The first-order bias of the maximum likelihood estimate of p."""
        return np.exp(-self._t) * self.firth_term / self.information
