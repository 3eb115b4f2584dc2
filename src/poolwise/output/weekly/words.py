"""What `report` says."""

import calendar
import datetime as dt
import math

from poolwise.errors import listed, mention, quoted
from poolwise.output.display import chance, counted, level_text, rounded, shown
from poolwise.output.narrative.vector_index import OVERDRAWN
from poolwise.output.notices import Topic, topic_of
from poolwise.output.table import ResultTable
from poolwise.output.weekly.period import AREA, Line, ThisPeriod
from poolwise.output.weekly.readings import Interval
from poolwise.tables.strata.grouping import AsOf

_LIKELY = 0.8
_MOST_NAMED = 5


def quantity(now: ThisPeriod) -> str:
    return "vector index" if now.has_index else "prevalence"


def title(now: ThisPeriod) -> str:
    return f"{now.unit.capitalize()}ly surveillance report"


def _day(day: dt.date) -> str:
    return f"{day.day} {calendar.month_name[day.month]} {day.year}"


def period_words(now: ThisPeriod) -> str:
    first, last = now.days(now.period)
    if now.unit != "week":
        return f"{calendar.month_name[first.month]} {first.year}" if now.unit == "month" else f"The year {first.year}"
    start = _day(first).removesuffix(f" {last.year}").removesuffix(f" {calendar.month_name[last.month]}")
    return f"Week {now.period.step} of {now.period.year}: {start} to {_day(last)}"


def _unit(now: ThisPeriod, is_rate: bool) -> str:
    if now.has_index and not is_rate:
        return ""
    return "%" if now.per == 100 else f" per {now.per:,.12g}"


def _amount(now: ThisPeriod, value: float) -> str:
    return rounded(value, now.threshold) + _unit(now, is_rate=False)


def _with_interval(now: ThisPeriod, interval: Interval, is_rate: bool = False) -> str:
    unit, limits = _unit(now, is_rate), f"{rounded(interval.lower)} to {rounded(interval.upper)}"
    value = rounded(interval.value, now.threshold)
    return f"{value}{unit} ({level_text(now.level)} interval {limits}{'%' if unit == '%' else ''})"


def _joined(parts: list[str]) -> str:
    if len(parts) > _MOST_NAMED + 1:
        parts = [*parts[:_MOST_NAMED], f"{len(parts) - _MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _ranked(now: ThisPeriod, lines: list[Line]) -> list[Line]:
    return sorted((line for line in lines if now.measured(line).is_known), key=lambda line: -now.measured(line).value)


def _named(now: ThisPeriod, line: Line) -> str:
    """A bare number would read as a figure."""
    return f"{now.readings.record.area_columns[0]} {line.name}" if line.name[0].isdigit() else line.name


def _count(now: ThisPeriod, column: str) -> int:
    return int(now.readings.record.get(now.cell(now.overall), column))


def _level(now: ThisPeriod) -> str:
    positives, measured = _count(now, "positives"), now.measured(now.overall)
    how_many = f"{positives:,}" if positives else "None"
    pools = f"{how_many} of {counted(_count(now, 'pools'), 'pool')} tested positive"
    overall = "the overall" if len(now.lines) > 1 else "the"
    if measured.is_known:
        return f"{pools}, and {overall} {quantity(now)} is {_with_interval(now, measured)}."
    rate = _with_interval(now, now.readings.rate(now.cell(now.overall)), is_rate=True)
    return f"{pools}, an infection rate of {rate}. There is no vector index without this {now.unit}'s trap catches."


def _hottest(now: ThisPeriod, hot_spots: ResultTable | None) -> str:
    if not hot_spots or not _count(now, "positives"):
        return ""
    top = next(iter(hot_spots))
    rate = _with_interval(now, Interval(top["smoothed"], top["smoothed_lower"], top["smoothed_upper"]), is_rate=True)
    return f"The trap with the highest smoothed rate is {top['trap']}, at {rate}."


def _highest(now: ThisPeriod) -> str:
    ranked = _ranked(now, [line for line in now.lines if line.kind == AREA])
    if len(ranked) < 2 or not _count(now, "positives") or not now.measured(ranked[0]).value:
        return ""
    top = now.measured(ranked[0])
    tied = [_named(now, line) for line in ranked if math.isclose(now.measured(line).value, top.value)]
    amount = _with_interval(now, top) if len(tied) == 1 else _amount(now, top.value)
    return f"It is highest in {_joined(tied)}, at {amount}."


def _judged(probability: float, high: str, low: str, neither: str) -> str:
    if probability >= _LIKELY:
        return f"probably {high} ({chance(probability)} likely)"
    if probability <= 1 - _LIKELY:
        return f"probably {low} ({chance(1 - probability)} likely)"
    return f"{neither} ({chance(probability)} likely to be {high.split()[0]})"


def _trend(now: ThisPeriod) -> str:
    rising, above = (now.readings.change(now.cell(now.overall), name) for name in ("prob_rising", "prob_above_usual"))
    parts = []
    if not math.isnan(rising):
        parts.append(_judged(rising, "rising", "falling", "not clearly rising or falling"))
    if not math.isnan(above):
        usual = "the usual" if now.unit == "year" else f"the usual for this {now.unit}"
        parts.append(_judged(above, f"above {usual}", f"below {usual}", f"not clearly different from {usual}"))
    subject = "infection rate" if now.has_index else "prevalence"
    return f"{'Overall, the' if len(now.lines) > 1 else 'The'} {subject} is {', and '.join(parts)}." if parts else ""


def _threshold(now: ThisPeriod) -> str:
    if not (limit := now.threshold):
        return ""
    ranked = _ranked(now, now.lines)
    # An index that lacks a part can show that the threshold is passed, but not that it is not.
    ranked = [line for line in ranked if now.measured(line).value >= limit or not now.is_incomplete(line, now.period)]
    if not ranked:
        return ""
    threshold = f"the threshold of {shown(float(limit), 6)}{_unit(now, is_rate=False)}"
    chances = {line: now.prob_over(line) for line in ranked}

    def where(line: Line) -> str:
        return "overall" if line is now.overall else f"in {_named(now, line)}"

    def details(line: Line) -> str:
        truly = "" if math.isnan(chances[line]) else f"; {chance(chances[line])} likely to be truly over"
        figures = f"({_amount(now, now.measured(line).value)}{truly})"
        return f"{where(line)} {figures}" if len(now.lines) > 1 else figures

    if over := [line for line in ranked if now.measured(line).value >= limit]:
        return f"The {quantity(now)} is at or over {threshold} {_joined([details(line) for line in over])}."
    text = f"The {quantity(now)} is under {threshold}"
    if len(ranked) < len(now.lines):
        text += " wherever it was measured in full"
    elif len(ranked) > 1:
        text += " everywhere"
    if not (known := [line for line in ranked if not math.isnan(chances[line])]):
        return f"{text}."
    nearest = max(known, key=lambda line: chances[line])
    highest = f"highest {where(nearest)}, at " if len(now.lines) > 1 else ""
    return f"{text}. The chance that it is truly over is {highest}{chance(chances[nearest])}."


def caveats(now: ThisPeriod) -> tuple[str, ...]:
    """What the first screen must not be read without."""
    areas, found = [line for line in now.lines if line.kind == AREA] or now.lines, []
    waiting = [(line, count) for line in areas if (count := now.readings.rates.pending_pools(now.cell(line)))]
    if waiting:
        where = f", from {_joined([_named(now, line) for line, _ in waiting])}" if len(now.lines) > 1 else ""
        found.append(
            f"Results are pending for {counted(sum(n for _, n in waiting), 'pool')} of this {now.unit}{where}."
        )
    if untested := [line for line in areas if not line.readings.record.get(now.cell(line), "pools", 0)]:
        found.append(f"There is no result this {now.unit} from {_joined([_named(now, line) for line in untested])}.")
    tested = [line for line in areas if line not in untested]
    if len(now.lines) > 1 and (untrapped := [_named(now, line) for line in tested if not now.measured(line).is_known]):
        found.append(f"There is no {quantity(now)} for {_joined(untrapped)}.")
    short = [line for line in tested if now.is_incomplete(line, now.period)]
    overdrawn = [line for line in short if OVERDRAWN in (now.note(line, now.cell(line)) or "")]
    for lines, lack in (
        (overdrawn, "rests on a catch that is smaller than the number tested"),
        ([line for line in short if line not in overdrawn], "lacks a species that was caught but has no result"),
    ):
        if lines:
            where = f" in {_joined([_named(now, line) for line in lines])}" if len(now.lines) > 1 else ""
            found.append(f"The index{where} {lack}, so it may be too low.")
    if _count(now, "positives") == _count(now, "pools"):
        found.append("Every pool was positive, so the true level may be far higher than any figure here.")
    return tuple(found)


def headline(now: ThisPeriod, hot_spots: ResultTable | None) -> tuple[str, ...]:
    return tuple(filter(None, (_level(now), _highest(now) or _hottest(now, hot_spots), _trend(now), _threshold(now))))


def disagreements(now: ThisPeriod) -> tuple[str, ...]:
    """Where the two figures lie on opposite sides of the threshold, or one is outside the other's interval."""
    found = []
    for line in now.lines:
        measured, smoothed = now.measured(line), line.readings.smoothed(now.cell(line))
        if not measured.is_known or not smoothed.is_known:
            continue
        both = f"{line.name}: measured {_amount(now, measured.value)} and smoothed {_amount(now, smoothed.value)}"
        if now.threshold and (measured.value >= now.threshold) != (smoothed.value >= now.threshold):
            found.append(f"{both} lie on opposite sides of the threshold.")
        # A smoothed interval never reaches 0.
        elif measured.excludes(smoothed.value) or (measured.value and smoothed.excludes(measured.value)):
            found.append(f"{both} differ, and one is outside the other's interval.")
    return tuple(found)


def checks(now: ThisPeriod, silent: ResultTable | None, unplaced: list[str]) -> tuple[str, ...]:
    pending = now.readings.rates.pending_rows
    found = [
        f"Pending, and in no figure: {counted(pending, 'row')} of the pool table."
        if pending
        else "No result is pending."
    ]
    if silent is not None and len(now.season) > 1:
        missing = "catch on record" if now.has_index else "result"
        number = f"{counted(len(silent), 'regular trap')} with no {missing} this {now.unit}"
        found.append(f"Did not report: {number}." if len(silent) else "Every regular trap reported.")
    if unplaced:
        found.append(f"Counted, but with no coordinates and so not on the map: {', '.join(unplaced)}.")
    return tuple(found)


def lateness(now: ThisPeriod, as_of: AsOf | None) -> list[str]:
    """That the report is of an earlier period than its reader may expect, or of a part of one."""
    record, this = now.readings.record, f"so this report is of {now.label(now.period)}."
    if later := sorted({cell.period for cell in record.cells.values() if cell.period > now.period}):
        return [f"There are no results yet for {listed(map(now.label, later))}, {this}"]
    if as_of and as_of.last_day(record.system) > now.days(now.period)[1]:
        return [f"There are no later results up to {_day(as_of.last_day(record.system))}, {this}"]
    if as_of and as_of.last_day(record.system) < now.days(now.period)[1]:
        return [f"This {now.unit} is reported up to {_day(as_of.last_day(record.system))} only."]
    return []


def no_trap_column(column: str) -> str:
    return (
        f"Single traps were not checked, as {quoted(column)} could not name them. Name a column with {mention('trap')}."
    )


def smoothing_refusal(now: ThisPeriod) -> list[str]:
    notices = now.readings.smoothed_rates.result.notices
    return [notice for notice in notices if topic_of(notice) is Topic.NOT_SMOOTHED]


def method(now: ThisPeriod) -> str:
    parts = ["The measured figures rest on each period's own pools, and are the figures of record."]
    if now.threshold and now.readings.chances is not now.readings.record:
        parts.append("The chance of being over the threshold is that of the default method.")
    if not smoothing_refusal(now):
        parts.append(
            "The smoothed figures are posterior medians that also draw on the other periods, areas and years, as do "
            "the forecasts and the chances of a rise. Their intervals hold the truth on average over all areas and "
            "periods, and less often in a hot spot."
        )
    if now.has_index and now.ahead:
        parts.append("A forecast index is the smoothed one times the forecast change in the infection rate.")
    return " ".join([*parts, now.readings.record.result.method])
