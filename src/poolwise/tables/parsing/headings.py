"""What a column's heading suggests that it is about.

The shape of a table often cannot tell two readings apart: trap by sex looks just like trap by week. A heading then
decides whether to go on or to ask. It never chooses a column.
"""

import re

TIME = frozenset({
    "date", "datetime", "day", "night", "week", "epiweek", "wk", "month", "year", "yr", "season", "period", "round",
    "time", "visit", "datum", "fecha", "woche", "semana", "semaine",
})  # fmt: skip
SPOT = frozenset({"trap", "site", "station", "location", "village", "house", "household", "farm", "plot"})
AREA = frozenset({"zone", "region", "district", "province", "county", "state", "country", "area", "city", "town"})
SETTING = frozenset(
    {"collection", "method", "lure", "bait", "habitat", "latitude", "longitude", "lat", "lon", "address", "agency"}
)
VISIT = TIME | SPOT | AREA | SETTING
CATCH = frozenset({"species", "spp", "genus", "taxon", "sex", "gender", "stage", "instar", "parity"})
POOL = frozenset({"pool", "tube", "vial", "sample", "batch", "group", "accession"})
TARGET = frozenset({"virus", "target", "pathogen", "analyte"})
SIGNAL = frozenset({"ct", "cq", "copies", "titre", "titer"})
TOTAL = frozenset({"total", "totals", "tot", "sum", "tested", "examined", "screened", "sampled", "collected"})
_NAMING = frozenset({"id", "no", "nr", "number", "code", "name", "collection", "type"})

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words(heading: str) -> set[str]:
    """`TrapID`, `trap_id` and `Trap ID` are all "trap" and "id"."""
    return {word.lower() for word in _WORD.findall(heading)}


def mentions(heading: str, subject: frozenset[str]) -> bool:
    return not subject.isdisjoint(words(heading))


def names_only(heading: str, subject: frozenset[str]) -> bool:
    """True of `trap` and `trap_id`, but not of `trap_comments`."""
    return mentions(heading, subject) and words(heading) <= subject | _NAMING


def is_effort(heading: str) -> str | None:
    """The option that a trap table's column seems meant for."""
    found = words(heading) - {"num", "no", "n", "number", "of"}
    if found in ({"nights"}, {"trap", "nights"}, {"trapnights"}, {"nights", "set"}):
        return "nights"
    return "trap_count" if found in ({"traps"}, {"trap", "count"}) or words(heading) == {"num", "trap"} else None


def is_pool_size(heading: str) -> bool:
    found = words(heading)
    return found in ({"pool", "size"}, {"poolsize"}, {"group", "size"}, {"num", "count"}, {"num", "in", "pool"})


def is_size_of_one_pool(heading: str) -> bool:
    """True of `size` and `tested per pool`, but not of `sample size`."""
    return words(heading) == {"size"} or is_pool_size(heading) or mentions(heading, frozenset({"per", "each"}))


def names_targets(heading: str) -> bool:
    """True of `virus` and `test_target_acronym`, but not of `target_species`."""
    return mentions(heading, TARGET) and words(heading) <= TARGET | _NAMING | {"test", "tested", "acronym"}
