"""Strata laid out in time and place, and strata added for periods that have no rows."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from poolwise.model.positions import Calendar, Positions
from poolwise.numerics.arrays import Flags, Ints
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD, Period, Time, period_label
from poolwise.tables.parsing.weeks import first_day, following
from poolwise.tables.strata.places import series_of
from poolwise.tables.strata.strata import Strata


@dataclass(frozen=True)
class Timeline:
    """Every period from the strata's first to their last, and some beyond."""

    unit: str
    system: str | None
    periods: list[Period]

    @classmethod
    def of(cls, strata: Strata, beyond: int = 0) -> "Timeline | None":
        """None if the strata have no periods."""
        time = strata.columns[PERIOD].time if PERIOD in strata.columns else None
        if time is None or not time.periods:
            return None
        labels = set(strata.columns[PERIOD].items)
        known = {period for label, period in time.periods.items() if label in labels}
        if not known:
            return None
        periods, last = [min(known)], max(known)
        while periods[-1] < last:
            periods.append(following(time.unit, periods[-1], time.system, known))
        for _ in range(beyond):
            periods.append(following(time.unit, periods[-1], time.system))
        return cls(time.unit, time.system, periods)

    @property
    def labels(self) -> list[str]:
        return [period_label(self.unit, period) for period in self.periods]

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.unit, np.array([period.step - 1 for period in self.periods]))

    def numbers(self, strata: Strata) -> Ints:
        """Each stratum's place on the timeline, or -1 for a blank or a total."""
        number, column = {label: place for place, label in enumerate(self.labels)}, strata.columns[PERIOD]
        return np.array([number.get(str(label), -1) for label in column.items])[column.codes]

    def number_on(self, day: date) -> int:
        """The last period that had begun by that day."""
        return bisect_right(self.periods, day, key=lambda period: first_day(self.unit, period, self.system)) - 1

    def column(self, numbers: Ints) -> Column:
        labels = self.labels
        time = Time.of_calendar(self.unit, dict(zip(labels, self.periods, strict=True)), self.system)
        return Column(np.where(numbers < 0, len(labels), numbers), [*labels, None], time=time)


def dated(strata: Strata, timeline: Timeline | None) -> Flags:
    """The strata that have a place on the timeline: all, if there is none."""
    return timeline.numbers(strata) >= 0 if timeline else np.ones(strata.count, dtype=bool)


def positions_of(strata: Strata, timeline: Timeline | None) -> Positions:
    """For strata that are all `dated`."""
    series, first = series_of(strata.columns, strata.count)
    levels = {
        name: np.unique(column.codes[first], return_inverse=True)[1]
        for name, column in strata.columns.items()
        if name != PERIOD
    }
    coordinates = None if strata.coordinates is None else strata.coordinates[first]
    if timeline is None:
        return Positions(series, np.zeros(strata.count, dtype=np.intp), levels, coordinates)
    return Positions(series, timeline.numbers(strata), levels, coordinates, timeline.calendar)


def with_periods(strata: Strata, timeline: Timeline, like: Ints, periods: Ints) -> tuple[Strata, Ints]:
    """Adds strata with the labels of those `like`, in those periods. Also gives each old stratum's new place."""
    both = strata.take(np.append(np.arange(strata.count), like))
    columns = both.columns | {PERIOD: timeline.column(np.append(timeline.numbers(strata), periods))}
    longer, place = Strata.of(columns, both.count)
    if both.coordinates is not None:
        longer = replace(longer, coordinates=both.coordinates[np.argsort(place)])
    return longer, place[: strata.count]
