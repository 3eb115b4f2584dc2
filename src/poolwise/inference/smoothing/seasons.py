"""Cutting time into seasons, each of which has a level and curves of its own.

The cut falls in the middle of the longest time of year in which nothing was ever tested, so a southern summer stays
whole. Where sampling never stops, any cut would part neighbours. Time is then cut in two ways, half a year apart, and
each period is read from the one whose cuts are further from it.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.model.positions import Calendar, Positions
from poolwise.numerics.arrays import Flags, Floats, Ints, group, runs

# A shorter pause is no off-season; a longer one within a season is not filled with predictions.
_SHORTEST_OFF_SEASON_WEEKS, _LONGEST_PAUSE_WEEKS = 8, 13
# A series tested in less than this share of a season's periods, as a rare species is, was seldom tested.
_SELDOM = 0.25


@dataclass(frozen=True)
class Seasons:
    """By period: its `season`, and its `slot`, which is the same at the same time of year. `weeks` is by slot.

    `is_central` marks the periods to be read from this cut.
    """

    season: Ints
    slot: Ints
    weeks: Floats
    is_central: Flags

    @property
    def count(self) -> int:
        return int(self.season.max()) + 1


def _cut_at(calendar: Calendar, first_step: int, used: Ints, is_central: Flags) -> Seasons:
    """Only the seasons and slots that the periods `used` span are numbered."""
    assert calendar.steps_in_a_year
    slot = (calendar.step - first_step) % calendar.steps_in_a_year
    season = np.append(0, np.cumsum(np.diff(slot) < 0))
    seasons, first, last = np.unique(season[used]), slot[used].min(), slot[used].max()
    # Week 53 is seldom there, so it takes up no time.
    step = (np.arange(first, last + 1) + first_step) % calendar.steps_in_a_year
    weeks = np.cumsum(np.where(np.isin(step, (52, 0)) & (calendar.unit == "week"), 0.5, calendar.weeks_in_a_period))
    numbered = np.searchsorted(seasons, season).clip(max=len(seasons) - 1)
    return Seasons(numbered, (slot - first).clip(0, last - first), weeks, is_central)


def _longest_pause(calendar: Calendar, tested: Ints) -> tuple[int, int]:
    """The first step of the longest time of year with no test, and its length."""
    assert calendar.steps_in_a_year
    steps = np.unique(calendar.step[tested])
    pauses = np.diff(steps, append=steps[0] + calendar.steps_in_a_year) - 1
    return int(steps[pauses.argmax()]) + 1, int(pauses.max())


def cuts_of(calendar: Calendar | None, tested: Ints, used: Ints) -> list[Seasons]:
    """One way to cut the calendar, or two. `tested` are the periods with pools, and `used` all that are wanted."""
    if calendar is None:
        return [Seasons(np.zeros(1, np.intp), np.zeros(1, np.intp), np.zeros(1), np.ones(1, bool))]
    every = np.ones(len(calendar.step), dtype=bool)
    year = calendar.steps_in_a_year
    if year is None:
        years = np.arange(used.max() + 1)
        return [Seasons(np.zeros_like(years), years, years * calendar.weeks_in_a_period, every)]
    pause_from, pause = _longest_pause(calendar, tested)
    forecast = used[used > tested.max()]
    # A forecast into the off-season belongs to the season before it.
    into_pause = (calendar.step[forecast] - pause_from) % year + 1
    reach = int(into_pause[into_pause <= pause].max(initial=0))
    first_step = (pause_from + max(reach, pause // 2)) % year
    if pause * calendar.weeks_in_a_period >= _SHORTEST_OFF_SEASON_WEEKS and reach < pause:
        return [_cut_at(calendar, first_step, used, every)]
    slot = (calendar.step - first_step) % year
    is_central = (slot >= year // 4) & (slot < year // 4 + year // 2)
    other_step = (first_step + year // 2) % year
    return [_cut_at(calendar, first_step, used, is_central), _cut_at(calendar, other_step, used, ~is_central)]


def season_numbers(calendar: Calendar, tested: Ints) -> Ints:
    """Each period's season, by the first cut."""
    return cuts_of(calendar, tested, tested)[0].season


def missing_strata(positions: Positions, is_tested: Flags, ahead: int) -> tuple[Ints, Ints]:
    """The series and periods that deserve a prediction, and are not among the strata.

    A series that was tested in a season gets all of that season's periods or, if it was seldom tested, those
    between its own first and last. One that was tested in the last season (or in the last year, if sampling never
    stops) also gets the `ahead` periods after the last test.
    """
    calendar = positions.calendar
    assert calendar
    series, period = positions.series[is_tested], positions.period[is_tested]
    tested = np.unique(period)
    longest_pause = max(_LONGEST_PAUSE_WEEKS / calendar.weeks_in_a_period, 1)
    resumes = (np.diff(tested) - 1 > longest_pause) | (np.diff(season_numbers(calendar, tested)[tested]) > 0)
    stretch = np.append(0, resumes.cumsum())
    first = tested[np.append(True, resumes)]
    last = tested[np.append(resumes, True)]
    # Where sampling runs on over a cut, the periods up to the cut are filled too, and its series go on.
    runs_on = (first[1:] - last[:-1] - 1) * calendar.weeks_in_a_period < _SHORTEST_OFF_SEASON_WEEKS
    last[:-1] = np.where(runs_on, first[1:] - 1, last[:-1])
    last[-1] += ahead

    of_stratum = stretch[np.searchsorted(tested, period)]
    if len(runs_on) and runs_on[-1]:
        carried = (of_stratum == len(first) - 2) & (period >= first[-1] - longest_pause)
        series, of_stratum = np.append(series, series[carried]), np.append(of_stratum, of_stratum[carried] + 1)
        period = np.append(period, period[carried])
    pair_of, pairs = group(len(series), (series, positions.series_count), (of_stratum, len(first)))
    start, end = first[of_stratum[pairs]], last[of_stratum[pairs]]
    own_first, own_last = np.full(len(pairs), period.max()), np.zeros(len(pairs), dtype=np.intp)
    np.minimum.at(own_first, pair_of, period)
    np.maximum.at(own_last, pair_of, period)
    is_seldom = np.bincount(pair_of) < _SELDOM * (np.minimum(end, tested[-1]) - start + 1)
    start = np.where(is_seldom, np.maximum(own_first, start), start)
    end = np.where(is_seldom & (end < last[-1]), own_last, end)
    pair, place = runs(end - start + 1)
    series, period = series[pairs][pair], start[pair] + place
    periods = len(calendar.step)
    is_new = ~np.isin(series * periods + period, positions.series * periods + positions.period)
    return series[is_new], period[is_new]
