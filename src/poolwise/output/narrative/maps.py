"""The words on a map and beneath it."""

from collections.abc import Sequence

from poolwise.output.display import counted, first_few, percent, shown
from poolwise.tables.parsing.periods import NO_YEAR, Period

SURFACE = "Shading between places is plain interpolation, for the eye only."
NO_COORDINATES = "No row has coordinates, so there is no map."
_MOST_NAMED = 4


def title(quantity: str, where: str, unit: str, period: Period | None) -> str:
    if period is None:
        return f"{quantity} by {where}"
    if period.year != NO_YEAR:
        return f"{quantity} by {where}, {unit} {period.step} of {period.year}"
    return f"{quantity} by {where}, {period.step}" if unit == "year" else f"{quantity} by {where}, {unit} {period.step}"


def amount(value: float, is_share: bool, digits: int = 2) -> str:
    return percent(value, digits) if is_share else shown(float(value), max(digits, 3) if value >= 10 else digits)


def unplaced(names: Sequence[str], positive: int, are_areas: bool) -> str:
    lack = "no boundary" if are_areas else "no coordinates"
    count = counted(len(names), "tested area" if are_areas else "tested place")
    order = ", highest first" if positive and len(names) > 1 else ""
    return f"Not drawn: {count} with {lack} ({positive or 'none'} positive){order}: {first_few(names, _MOST_NAMED)}."


def far_off(names: Sequence[str], distances_km: Sequence[float], amounts: Sequence[str]) -> str:
    parts = zip(names, distances_km, amounts, strict=True)
    places = [f"{name} ({km:,.0f} km away; {state})" for name, km, state in parts]
    return f"Beyond the edge: {first_few(places, _MOST_NAMED)}."


def shared(columns: Sequence[str], are_areas: bool) -> str:
    return f"Each {'area' if are_areas else 'place'} shows the highest of its rows by {' and '.join(columns)}."
