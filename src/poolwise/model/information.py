"""The score of a stratum, with its variance (Fisher's information) and skewness, and the bias of the MLE.

For cells of m pools of k with y positive, and pi' = d pi / dt, the weight of a cell is w = pi' / (pi (1 - pi)):

    score        U = sum of w (y - m pi)
    information  I = sum of v,                where v = m pi'^2 / (pi (1 - pi))
    skewness     gamma = sum of v w (1 - 2 pi) / I^(3/2)
    bias of p    b = (1 - p) * sum of v (k d - 1) / (2 I^2),    where d is the response's decay: 1 without dilution

With a perfect test these are Gart's (1991) formulas, as PooledInfRate uses them, moved from p to the hazard t.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.model.assay import Assay, Response
from poolwise.model.counts import Counts
from poolwise.model.scale import U_ONE, U_ZERO
from poolwise.numerics.arrays import EVERY, Floats, Ints, Rows, columns_of, weighted_sum

SATURATED = 60.0
"""Once the smallest pools have this exposure, a higher prevalence changes nothing that can be seen."""

# Larger pools are cut to this exposure, at which their information is negligible beside that, and yet not 0.
_OVERSATURATED = 150.0
# The score cannot turn within this step of u, nor where fewer infected individuals than this are expected.
_SEARCH_STEP, _FEWEST_INFECTED = 0.5, 0.02


def pool_response(assay: Assay, size: Floats, t: Floats | float) -> Response:
    if assay.dilution:
        return assay.response(size, size * t)
    return assay.response(size, np.minimum(size * t, _OVERSATURATED))


def pool_information(assay: Assay, size: Floats, t: Floats | float) -> Floats:
    """Fisher's information about the hazard in one pool."""
    return size * size * pool_response(assay, size, t).information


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
        counts.assay.check_known()
        fields = [(counts.size, 1.0), (counts.pools, 0.0), (counts.positives, 0.0)]
        if counts.imperfect.any():
            fields += [(counts.sensitivity, 1.0), (counts.specificity, 1.0)]
        size, pools, positives, *accuracy = counts.padded(counts.pools > 0, *fields)
        return cls(size, pools, positives, counts.assay.at(*accuracy or (1.0, 1.0)), counts.individuals)

    def take(self, rows: Rows) -> "Design":
        if rows is EVERY:
            return self
        size, pools, positives = (columns_of(table, rows) for table in (self.size, self.pools, self.positives))
        return Design(size, pools, positives, self.assay.indexed((slice(None), rows)), self.individuals[rows])

    @cached_property
    def negatives(self) -> Floats:
        return self.pools - self.positives

    @cached_property
    def members(self) -> Floats:
        return self.pools * self.size

    @cached_property
    def saturation(self) -> Floats:
        """The hazard beyond which nothing changes."""
        return SATURATED / self.assay.saturating_size(self.size[0])

    def onward(self, u: Floats, rows: Ints, upward: bool) -> Floats:
        """The next point of a search: short steps where the score can turn, long ones where it cannot."""
        floor, ceiling = np.log(_FEWEST_INFECTED / self.individuals[rows]), np.log(self.saturation[rows])
        if upward:
            return np.where(u < ceiling, np.clip(u + _SEARCH_STEP, floor, U_ONE), U_ONE)
        return np.clip(u - np.maximum(_SEARCH_STEP, floor - u), U_ZERO, ceiling)


class Score:
    """The quantities above, at one u for each stratum. `cell_weight` is w."""

    def __init__(self, design: Design, u: Floats) -> None:
        self._design = design
        self._t = np.minimum(np.exp(u), design.saturation)
        self._response = pool_response(design.assay, design.size, self._t)
        self.cell_weight = design.size * self._response.score_weight
        self._cell_information = design.members * self._response.slope * self.cell_weight
        self.information: Floats = self._cell_information.sum(axis=0)

    @cached_property
    def value(self) -> Floats:
        """U. Writing y - m pi as y (1 - pi) - (m - y) pi keeps its precision where pi is near 1."""
        design, response = self._design, self._response
        excess = design.positives * response.negative - design.negatives * response.positive
        return weighted_sum(self.cell_weight, excess)

    @property
    def standardised(self) -> Floats:
        return self.value / np.sqrt(self.information)

    @property
    def skewness(self) -> Floats:
        asymmetry = self._response.negative - self._response.positive
        third_cumulant = weighted_sum(self._cell_information, self.cell_weight * asymmetry)
        return third_cumulant / self.information / np.sqrt(self.information)

    @property
    def firth_term(self) -> Floats:
        """What Firth's method takes from U: sum of v (k d - 1) / (2 I)."""
        excess = self._design.size * self._response.decay - 1
        return weighted_sum(self._cell_information, excess) / (2 * self.information)

    @property
    def standard_error(self) -> Floats:
        """Of the MLE of p: (dp / dt) / sqrt(I)."""
        return np.exp(-self._t) / np.sqrt(self.information)

    @property
    def bias(self) -> Floats:
        """b."""
        return np.exp(-self._t) * self.firth_term / self.information
