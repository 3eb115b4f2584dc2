"""The terms whose sum is a stratum's log hazard. Each is used only where the strata have the columns for it.

    The same in every season                    New in each season
    -----------------------------------------   ------------------------------------------------
    a level, a yearly wave and a curve          a level, a wave, a curve and independent periods
    each column's levels, and their own curves  each column's levels, and their own curves
    a field over the places                     a field, and one that changes through the season

Each stratum also has independent noise. Curves and fields are Matern processes, cut to their leading eigenvectors.
Their scales are fixed, or follow the places' extent; the data choose how much each term counts.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.inference.latent.terms import Term, indicators, leading_basis, matern
from poolwise.inference.smoothing.seasons import Seasons
from poolwise.inference.smoothing.space import Field
from poolwise.model.positions import WEEKS_IN_A_YEAR, Positions
from poolwise.numerics.arrays import Floats

MOST_LEVELS = 5000
# Scales, in weeks. With months or years they are at least as many quarters of a period.
_SEASON_SCALE, _YEAR_SCALE, _LOCAL_SCALE = 10, 6, 5
# The share of its variance that a basis keeps: for the curves that all strata follow, and for any other.
_MAIN_SHARE, _MINOR_SHARE = 0.995, 0.9
# The work grows with the cube of a season's coefficients. So a column gets curves only if it can have a few within
# this many coefficients, and new levels in each season only if it has no more than this. For traps, the field and the
# noise then take their place: on two programmes' held-out pools that changed the log loss by at most 0.0002.
_COEFFICIENTS_A_TERM, _FEWEST_CURVES = 60, 3
_BROAD_PATTERNS = 10
_OVERALL_SD, _WAVE_SD = 3.0, 3.0
ROUGHNESS_SHAPE = 0.1
"""Terms that roughen the course of a season may vanish. If they could not, a steady rise would look doubtful."""
# Where the fit starts: the curves that all strata follow are usually the largest terms.
_FIRST_SDS = {"season": 0.4, "year": 0.5, "other": 0.25}


class Shape(Enum):
    LEVEL = auto()
    WAVE = auto()
    """One rise and fall a year. It carries a season on beyond the data, where a curve would return to the mean."""
    CURVE = auto()
    JITTER = auto()
    """Independent from one period to the next."""


class Source(NamedTuple):
    """What a term describes: a shape in time, for all strata, for a column's levels, or for places."""

    shape: Shape
    every_season: bool
    column: str | None = None
    of_places: bool = False

    @property
    def sd_shape(self) -> float:
        return ROUGHNESS_SHAPE if self.shape in (Shape.CURVE, Shape.JITTER) else 1.0

    @property
    def first_sd(self) -> float:
        if self.shape is not Shape.CURVE or self.column or self.of_places:
            return _FIRST_SDS["other"]
        return _FIRST_SDS["season" if self.every_season else "year"]


class _Builder:
    def __init__(self, positions: Positions, seasons: Seasons) -> None:
        self._weeks, self._calendar = seasons.weeks, positions.calendar
        self.has_time, self.recurs = len(seasons.weeks) > 1, seasons.count > 1
        self.flat = np.ones((len(seasons.weeks), 1))
        self.terms: list[Term] = []

    def curves(self, scale: float, share: float, most: int | None = None, cyclic: bool = False) -> Floats:
        """A cyclic curve measures distance along the chord of the year's circle."""
        assert self._calendar
        distance = np.abs(self._weeks[:, None] - self._weeks)
        if cyclic and self._calendar.steps_in_a_year:
            distance = WEEKS_IN_A_YEAR / np.pi * np.abs(np.sin(np.pi * distance / WEEKS_IN_A_YEAR))
        scale *= max(1, self._calendar.weeks_in_a_period / 4)
        return leading_basis(matern(distance, scale), share, most or len(distance))

    def add(self, source: Source, curves: Floats, loadings: Any, fixed_sd: float | None = None) -> None:
        self.terms.append(Term(source, curves, loadings, source.every_season, fixed_sd, source.sd_shape))

    def add_overall(self, series: int) -> None:
        everything = np.ones((series, 1))
        self.add(Source(Shape.LEVEL, True), self.flat, everything, _OVERALL_SD)
        if self.recurs:
            self.add(Source(Shape.LEVEL, False), self.flat, everything)
        if self.has_time and self._calendar and self._calendar.steps_in_a_year:
            angle = 2 * np.pi * self._weeks / WEEKS_IN_A_YEAR
            wave = np.column_stack([np.cos(angle), np.sin(angle)])
            wave -= wave.mean(axis=0)
            self.add(Source(Shape.WAVE, True), wave, everything, _WAVE_SD)
            if self.recurs:
                self.add(Source(Shape.WAVE, False), wave, everything)
        if self.has_time:
            self.add(Source(Shape.CURVE, True), self.curves(_SEASON_SCALE, _MAIN_SHARE, cyclic=True), everything)
            self.add(Source(Shape.CURVE, False), self.curves(_YEAR_SCALE, _MAIN_SHARE), everything)
            self.add(Source(Shape.JITTER, False), np.eye(len(self.flat)), everything)

    def add_column(self, column: str, loadings: Any) -> None:
        most_curves = _COEFFICIENTS_A_TERM // loadings.shape[1]
        self.add(Source(Shape.LEVEL, True, column), self.flat, loadings)
        if self.recurs and most_curves:
            self.add(Source(Shape.LEVEL, False, column), self.flat, loadings)
        if self.has_time and most_curves >= _FEWEST_CURVES:
            self.add(Source(Shape.CURVE, False, column), self.curves(_LOCAL_SCALE, _MINOR_SHARE, most_curves), loadings)
            if self.recurs:
                curves = self.curves(_SEASON_SCALE, _MINOR_SHARE, most_curves, cyclic=True)
                self.add(Source(Shape.CURVE, True, column), curves, loadings)

    def add_field(self, basis: Floats) -> None:
        self.add(Source(Shape.LEVEL, True, of_places=True), self.flat, basis)
        broad = basis[:, :_BROAD_PATTERNS]
        if self.recurs:
            self.add(Source(Shape.LEVEL, False, of_places=True), self.flat, broad)
        if self.has_time:
            self.add(Source(Shape.CURVE, False, of_places=True), self.curves(_LOCAL_SCALE, _MINOR_SHARE), broad)


def terms_for(positions: Positions, seasons: Seasons, field: Field | None) -> list[Term]:
    builder = _Builder(positions, seasons)
    builder.add_overall(positions.series_count)
    for column, level in positions.levels.items():
        levels = int(level.max()) + 1
        # A column that tells every stratum apart is the noise itself.
        if levels in (1, len(positions.series)):
            continue
        if levels > MOST_LEVELS:
            raise InputError(
                f"{mention('prior', 'smooth')} takes up to {MOST_LEVELS:,} labels in a column, and {quoted(column)} "
                f"has {levels:,}.",
                "by",
                "Use a coarser column, or smooth each region by itself.",
            )
        builder.add_column(column, indicators(level))
    if field:
        builder.add_field(field.basis)
    return builder.terms
