"""Which column seems to hold what, by its heading and its first values. A user confirms each: none is used unasked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.dates import is_serial_number, readings
from poolwise.tables.parsing.weeks import FIRST_YEAR, LAST_YEAR, written_period

# This share of a column's filled cells must fit, which leaves room for notes and slips.
_MOSTLY = 0.8
_NOT_AN_AMOUNT = {"id", "code", "pools", "positive", "positives", "pos", "week", "year", "nights", "trap", "traps"}
_NOT_A_PLACE = {"type", "date", "status", "acronym", "problem", "nights", "num", "count", "method"}


def _is_between(low: float, high: float, whole: bool = True) -> Callable[[Any], bool]:
    def holds(value: Any) -> bool:
        try:
            number = cells.number(cells.text(value), "," if "," in cells.text(value) else ".")
        except ValueError:
            return False
        return low <= number <= high and (number.is_integer() or not whole)

    return holds


def _is_result(value: Any) -> bool:
    return cells.key(value) in cells.RESULT_WORDS


def _is_date(value: Any) -> bool:
    found = readings(value)
    return bool(found.day_first or found.month_first or is_serial_number(value) or written_period(cells.text(value)))


_is_count = _is_between(0, 1e9)


@dataclass(frozen=True)
class _Look:
    """`words` are sought in a heading, the likeliest first. A heading with any of `never` is passed over."""

    words: tuple[str, ...]
    fits: Callable[[Any], bool] = lambda _: True
    never: frozenset[str] = frozenset()


_LOOKS = {
    "result": _Look(("result", "status", "outcome", "detected", "positive", "test", "pcr"), _is_result),
    "size": _Look(
        ("size", "poolsize", "mosquitoes", "individuals", "seeds", "count", "total", "tested", "n"),
        _is_count,
        frozenset(_NOT_AN_AMOUNT),
    ),
    "positives": _Look(("positives", "pos", "positive"), _is_count),
    "pools": _Look(("pools",), _is_count, frozenset({"positive", "positives", "pos"})),
    "date": _Look(("date", "datum", "fecha", "collected", "day"), _is_date),
    "year": _Look(("year", "yr", "season"), _is_between(FIRST_YEAR, LAST_YEAR)),
    "week": _Look(("week", "epiweek", "wk"), _is_between(1, 53)),
    "area": _Look(("zone", "district", "region", "area", "city", "town"), never=frozenset({"pir"})),
    "species": _Look(("species", "spp", "taxon")),
    "sex": _Look(("sex", "gender")),
    "trap": _Look(("trap", "site", "station"), never=frozenset(_NOT_A_PLACE)),
    "lat": _Look(("lat", "latitude"), _is_between(-90, 90, whole=False)),
    "lon": _Look(("lon", "longitude", "long", "lng"), _is_between(-180, 360, whole=False)),
    "catch": _Look(("catch", "caught", "count", "total"), _is_count, frozenset(_NOT_AN_AMOUNT)),
    "risk": _Look(("risk", "probability", "prob", "chance"), _is_between(0, 100, whole=False)),
}


def _mostly(fits: Callable[[Any], bool], values: Sequence[Any]) -> bool:
    filled = [value for value in values if not cells.is_missing(value)]
    return sum(map(fits, filled)) >= _MOSTLY * len(filled)


def _likeliest(look: _Look, columns: Mapping[str, Sequence[Any]]) -> str | None:
    """Of headings with the same word, the shortest: `total` before `total females`."""
    words = {title: headings.words(title) for title in columns}
    for word in look.words:
        titles = [title for title in columns if word in words[title] and look.never.isdisjoint(words[title])]
        for title in sorted(titles, key=lambda title: len(words[title])):
            if _mostly(look.fits, columns[title]):
                return title
    return None


def _holds_result_words(values: Sequence[Any]) -> bool:
    """Such as positive and negative, which need no heading to tell them. Any column may hold 0 and 1."""
    return any(cells.key(value).startswith(("pos", "neg")) for value in values) and _mostly(_is_result, values)


def likely_columns(columns: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    """By what it seems to hold, each column's heading.

    >>> likely_columns({"Pool no": [1, 2], "No. of mosquitoes": [50, 12], "WNV": ["neg", "POS"]})
    {'size': 'No. of mosquitoes', 'result': 'WNV'}
    """
    found = {kind: _likeliest(look, columns) for kind, look in _LOOKS.items()}
    found["result"] = found.pop("result") or next((t for t in columns if _holds_result_words(columns[t])), None)
    found["target"] = next((title for title in columns if headings.names_targets(title)), None)
    found["collection"] = next((t for t in columns if headings.words(t) == {"collection", "id"}), None)
    found |= {effort: title for title in columns if (effort := headings.is_effort(title))}
    return {kind: title for kind, title in found.items() if title}
