"""Where and when each stratum was sampled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from poolwise.numerics.arrays import Floats, Ints, renumber

_STEPS_IN_A_YEAR = {"week": 53, "month": 12}
WEEKS_IN_A_YEAR = 365.25 / 7
_WEEKS_IN_A_PERIOD = {"week": 1.0, "month": WEEKS_IN_A_YEAR / 12, "year": WEEKS_IN_A_YEAR}


@dataclass(frozen=True)
class Calendar:
    """Consecutive weeks, months or years. `step` is each one's place in its year, from 0."""

    unit: str
    step: Ints

    @property
    def steps_in_a_year(self) -> int | None:
        """The most that a year has, or None if the periods are years."""
        return _STEPS_IN_A_YEAR.get(self.unit)

    @property
    def weeks_in_a_period(self) -> float:
        return _WEEKS_IN_A_PERIOD[self.unit]


@dataclass(frozen=True)
class Positions:
    """Stratum i is series `series[i]`, such as a trap and species, in period `period[i]` of the calendar.

    By series, `levels` numbers its label in each column, and `coordinates` has its latitude and longitude in degrees,
    or NaN. Without a calendar, every period is 0.
    """

    series: Ints
    period: Ints
    levels: Mapping[str, Ints]
    coordinates: Floats | None = None
    calendar: Calendar | None = None

    @property
    def series_count(self) -> int:
        return int(self.series.max(initial=-1)) + 1

    def take(self, strata: Ints) -> "Positions":
        """Those strata, with only the series and levels that they have."""
        series, kept = renumber(self.series[strata], self.series_count)
        levels = {name: np.unique(level[kept], return_inverse=True)[1] for name, level in self.levels.items()}
        coordinates = None if self.coordinates is None else self.coordinates[kept]
        return replace(self, series=series, period=self.period[strata], levels=levels, coordinates=coordinates)
