"""The season of each line of a report, over the range of earlier years."""

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.output.figures.pictures import Course, Plot
from poolwise.output.narrative.methods import axis_name
from poolwise.output.weekly.period import AREA, Line, ThisPeriod
from poolwise.output.weekly.readings import Cell
from poolwise.output.weekly.words import quantity

MOST_AREAS = 11
# The axis that all share holds this much of the seasons' values and of the earlier years' highest, with some room.
_SHARE_SHOWN, _SHARE_OF_EARLIER, _ROOM = 0.99, 0.75, 1.15


def _drawn(now: ThisPeriod) -> list[Line]:
    """All together, and then the areas. Of many, the highest."""
    highest = sorted(now.lines[:-1], key=lambda line: (line.kind == AREA, -np.nan_to_num(now.measured(line).value)))
    kept = highest[:MOST_AREAS]
    return [now.overall, *(line for line in now.lines if line in kept)]


def _values(now: ThisPeriod, line: Line, length: int) -> tuple[Floats, Floats, Floats]:
    """The measured figure by season and slot, this season's smoothed one, and the forecast with its limits."""
    this_season, this_slot = now.slots[now.period]
    measured = np.full((this_season + 1, length), np.nan)
    smoothed, forecast = np.full(length, np.nan), np.full((3, length), np.nan)
    for period, (season, slot) in now.slots.items():
        measured[season, slot] = line.readings.measured(Cell(line.area, period)).value
        if season == this_season:
            smoothed[slot] = line.readings.smoothed(Cell(line.area, period)).value
    for slot, period in enumerate(now.ahead, this_slot + 1):
        forecast[:, slot] = line.readings.forecast(now.cell(line), period)
    return measured, smoothed, forecast


def _quantile(values: list[Floats], share: float) -> float:
    known = np.concatenate([each[np.isfinite(each)] for each in values])
    return float(np.quantile(known, share, method="higher")) if len(known) else 0.0


def course_plots(now: ThisPeriod) -> list[Plot]:
    steps = {slot: period.step for period, (_, slot) in now.slots.items()}
    steps |= {slot: period.step for slot, period in enumerate(now.ahead, now.slots[now.period][1] + 1)}
    lines = _drawn(now)
    measured, smoothed, forecast = zip(*(_values(now, line, max(steps) + 1) for line in lines), strict=True)
    earlier = [[how.reduce(each[:-1], initial=np.nan) for how in (np.fmin, np.fmax)] for each in measured]
    this_season = [*(each[-1] for each in measured), *smoothed, *(each[0] for each in forecast)]
    highest = _quantile(this_season, _SHARE_SHOWN), _quantile([high for _, high in earlier], _SHARE_OF_EARLIER)
    top = _ROOM * max(*highest, now.threshold or 0) or np.nan_to_num(now.measured(now.overall).upper) or 1.0
    is_percent = now.per == 100 and not now.has_index
    axis = quantity(now) if now.has_index or is_percent else axis_name(now.per)
    plots = []
    for number, line in enumerate(lines):
        course = Course(
            name=line.name, steps=steps, unit=now.unit, measured=measured[number][-1], smoothed=smoothed[number],
            forecast=forecast[number], earlier=np.array(earlier[number]), threshold=now.threshold, top=float(top),
            axis=axis, is_percent=is_percent,
        )  # fmt: skip
        plots.append(Plot.of(course, f"{line.name}: {quantity(now)} to {now.label(now.period)}"))
    return plots
