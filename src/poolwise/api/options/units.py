"""The units that the page shows beside a number. Any other unit is its own words, such as "pools"."""

PERCENT = "%"
"""A prevalence or a width, which may well be below 1%."""
CHANCE = "chance"
"""A percentage that is never meant to be below 1, such as a sensitivity or a level."""
RISK = "risk"
"""A percentage that may be below 1, but is as often written as a share."""
IN_PER = "in per"
"""A prevalence, in the units that the option `per` gives."""
INDEX = "infected per trap night"
INDEX_OR_PER = "index or in per"
"""A vector index where there are catches, and otherwise a prevalence."""
NO_UNIT = "none"
"""For a number that has none, such as a seed."""
MONEY = "in your currency"

_OF_PER = {"1": "of 1", "100": PERCENT, "1000": "per 1,000", "100000": "per 100,000"}


def unit_words(unit: str, per: str, has_catches: bool) -> str:
    if unit == INDEX_OR_PER:
        unit = INDEX if has_catches else IN_PER
    return {CHANCE: PERCENT, RISK: PERCENT, NO_UNIT: "", IN_PER: _OF_PER.get(per, f"per {per}")}.get(unit, unit)
