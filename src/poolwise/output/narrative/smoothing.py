"""What smoothing did, and what it learned."""

import calendar
import math

import numpy as np

from poolwise.errors import listed, mention, quoted
from poolwise.inference.smoothing.groups import SmoothedRows
from poolwise.inference.smoothing.model import NOISE
from poolwise.inference.smoothing.smoothing import FEWEST_RESULTS, FEWEST_STRATA, MOST_POSITIVE_SHARE, Learned
from poolwise.inference.smoothing.terms import Source
from poolwise.inference.strata.method import Estimates
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Ints
from poolwise.output.display import BLANK, counted, percent, shown
from poolwise.output.narrative.methods import in_units
from poolwise.output.notices import Notice, Topic
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.strata.strata import Strata

BORROWING = "Each stratum borrows from the others."


def smoothing_words(totals: bool) -> str:
    """For a methods paragraph."""
    words = (
        "That prediction came from a latent Gaussian model of the log hazard, fitted by the Laplace approximation, and "
        "was given heavy tails so that a hot spot can show. The intervals' coverage is an average over strata."
    )
    return f"{words} Totals within a period were smoothed in the same way, as strata of their own." if totals else words


def _factors(learned: Learned) -> list[str]:
    """One SD of each source of variation, as a factor on the prevalence."""
    variances: dict[str, float] = {}
    for source, sd in learned.sds.items():
        if isinstance(source, Source) and source.column:
            name = f"between the labels of {quoted(source.column)}"
        elif isinstance(source, Source) and source.of_places:
            name = f"between places (which are alike within about {shown(learned.scale_km, 2)} km)"
        elif isinstance(source, Source) and source.every_season:
            continue
        elif source == NOISE:
            name = "in single strata"
        else:
            name = "between years at the same time of year" if learned.seasons > 1 else "over time"
        variances[name] = variances.get(name, 0) + sd * sd
    return [f"{math.exp(math.sqrt(variance)):.1f} {name}" for name, variance in variances.items()]


def _learned_words(learned: Learned) -> str:
    text = f"Smoothing learned from {counted(learned.strata, 'stratum')}"
    if learned.peak_step is None:
        text += "."
    else:
        peak = f"week {learned.peak_step + 1}" if learned.unit == "week" else calendar.month_name[learned.peak_step + 1]
        text += f" in {counted(learned.seasons, 'season')}. The prevalence was highest around {peak}."
    return (
        f"{text} It typically differs by a factor of {'; '.join(_factors(learned))}. Up to "
        f"{percent(learned.outbreak_share, 2)} of strata may be outbreaks that no neighbour foretells."
    )


def smoothing_notices(rows: SmoothedRows, strata: Strata) -> tuple[str, ...]:
    if rows.main is None:
        refusal = (
            f"Nothing was smoothed or forecast: that needs {FEWEST_STRATA} tested strata, {FEWEST_RESULTS} positive "
            f"pools and {FEWEST_RESULTS} negative ones beyond what the test's errors could explain, and at most "
            f"{MOST_POSITIVE_SHARE:.0%} of pools positive. Each stratum has its own default estimate."
        )
        return (Notice(refusal, Topic.NOT_SMOOTHED),)
    learned = rows.main.learned
    notices: list[str] = []
    for target, smoothing in rows.mains.items():
        text = _learned_words(smoothing.learned) if smoothing else "Too few results to smooth or forecast."
        notices.append(Notice(f"{quoted(target)}: {text}" if target else text, Topic.LEARNED_BY_SMOOTHING))
    if strata.coordinates is not None and learned.scale_km is None:
        notices.append(
            f"The strata lie in under 3 places, so coordinates were not used. Add the trap with {mention('by')}."
        )
    times = [name for name, column in strata.columns.items() if column.time and column.time.periods and name != PERIOD]
    if times and learned.unit is None:
        notices.append(
            f"The labels of {listed(times)} were taken to have no order. To smooth over time, give {mention('date')}, "
            f"or {mention('year')} and {mention('week')}."
        )
    return tuple(notices)


def smoothing_summary(strata: Strata, counts: Counts, found: Estimates, singles: Ints, per: float) -> str:
    """The last tested period's highest stratum, and its trend. `singles` are the rows that are no totals."""
    period = strata.columns[PERIOD]
    smoothed = singles[np.array([method.prior.per_stratum for method in found.methods])[found.served_by[singles]]]
    tested = smoothed[counts.cells[smoothed] > 0]
    latest = tested[period.codes[tested] == period.codes[tested].max()]
    top = latest[found["estimate"][latest].argmax()]
    place = " / ".join(column.cell(top) or BLANK for name, column in strata.columns.items() if name != PERIOD)
    subject = f"highest smoothed prevalence, in {place}," if place and len(latest) > 1 else "smoothed prevalence"
    text = f"In {period.cell(top)} the {subject} is {in_units(found['estimate'][top] * per, per)}"
    if "lower" in found.columns and "upper" in found.columns:
        text += f" ({' to '.join(in_units(found[end][top] * per, per) for end in ('lower', 'upper'))})"
    chances = {"rising": found["prob_rising"][top], "above the usual": found["prob_above_usual"][top]}
    known = [
        f"{min(max(chance, 0.01), 0.99):.0%} likely to be {what}"
        for what, chance in chances.items()
        if not np.isnan(chance)
    ]
    return f"{text}, and is {' and '.join(known)}." if known else f"{text}."
